"""One agent binary for each architecture loads under glibc 2.17, and under musl."""

import pytest

from harness import places
from support import arm64
from support.arm64 import run

ENTRY_POINTS = ["Agent_OnLoad", "Agent_OnAttach"]
# The agent names no library, so it can use only those that every libjvm loads.
LIBRARIES = ["libc.so.6", "libdl.so.2", "libpthread.so.0"]
LOADER = places.ROOT / "tests/native/open_library.c"


@pytest.fixture(params=["x86_64", "aarch64"])
def architecture(request):
    return request.param


@pytest.fixture
def agent(architecture):
    name = "agent/libsidelight.so"
    return arm64.build(name) if architecture == "aarch64" else places.BUILD / name


@pytest.fixture
def old_glibc(architecture):
    return places.extra(f"glibc-{architecture}") / f"{architecture}-conda-linux-gnu/sysroot/lib64"


def dynamic_symbols(library, defined):
    rows = [line.split() for line in run("readelf", "--wide", "--dyn-syms", library).splitlines()]
    return {row[7] for row in rows if len(row) > 7 and row[4] in ("GLOBAL", "WEAK") and (row[6] != "UND") == defined}


def test_agent_imports_only_what_glibc_2_17_has(agent, old_glibc):
    exported = {name.partition("@")[0] for each in LIBRARIES for name in dynamic_symbols(old_glibc / each, True)}
    imported = dynamic_symbols(agent, False)
    assert "pthread_create" in imported
    assert imported - exported == set()
    assert "No version information" in run("readelf", "--version-info", agent)
    assert "NEEDED" not in run("readelf", "--dynamic", agent)


def test_agent_loads_under_glibc_2_17(tmp_path, architecture, agent, old_glibc):
    start = old_glibc.parent / "usr/lib64"
    parts = [start / "Scrt1.o", start / "crti.o", LOADER, *(old_glibc / name for name in LIBRARIES)]
    parts += [start / "libc_nonshared.a", start / "crtn.o"]
    compiler, program = places.program(f"{architecture}-linux-gnu-gcc"), tmp_path / "open_library"
    run(compiler, "-nostdlib", f"-Wl,--no-as-needed,-rpath-link,{old_glibc}", "-o", program, *parts)
    emulator = [places.program("qemu-aarch64")] if architecture == "aarch64" else []
    loader = [old_glibc / "ld-2.17.so", "--library-path", old_glibc]
    assert run(*emulator, *loader, program, agent, *ENTRY_POINTS) == "loaded\n"


def test_agent_loads_under_musl(tmp_path, architecture, agent):
    program = tmp_path / "open_library"
    if architecture == "x86_64":
        run(places.program("musl-gcc"), "-o", program, LOADER)
        command = [program]
    else:
        musl = arm64.root() / "usr/lib/aarch64-linux-musl"
        parts = [musl / "Scrt1.o", musl / "crti.o", LOADER, musl / "libc.so", musl / "crtn.o"]
        run("aarch64-linux-gnu-gcc", "-nostdlib", "-o", program, *parts)
        command = [places.program("qemu-aarch64"), musl / "libc.so", program]
    assert run(*command, agent, *ENTRY_POINTS) == "loaded\n"
