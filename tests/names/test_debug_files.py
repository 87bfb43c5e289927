"""Stripped libraries get their names from debug files, which only the JVM's own mounts show."""

import lzma
import os
import shutil
from pathlib import Path

import pytest

from harness import accuracy, places
from harness.pprof import names
from harness.processes import eventually
from support.natives import Natives, build_id, build_worker, run


@pytest.fixture(scope="module")
def natives(shared_lab):
    places.need_root("give the JVM mounts of its own")
    (shared_lab.directory / "debug").mkdir()
    script = 'mount --bind debug /usr/lib/debug && exec "$@"'
    return Natives(shared_lab, prefix=["unshare", "--mount", "sh", "-c", script, "-"])


class Stripped:
    """A library of its own name and build id, and its debug file, which is in no place yet."""

    def __init__(self, directory, debug_directory, has_id):
        self.path, self.debug = directory / f"lib{os.urandom(2).hex()}.so", directory / "kept/worker.debug"
        self.debug.parent.mkdir(parents=True)
        build_worker(self.path, f"-Wl,--build-id={'0x' + os.urandom(20).hex() if has_id else 'none'}")
        run("objcopy", "--only-keep-debug", self.path, self.debug)
        run("strip", self.path)
        own = build_id(self.path) if has_id else ""
        self.places = {
            "build id": debug_directory / f".build-id/{own[:2]}/{own[2:]}.debug",
            "beside": directory / self.debug.name,
            ".debug": directory / ".debug" / self.debug.name,
            "debug directory": debug_directory / directory.relative_to("/") / self.debug.name,
        }

    def link(self):
        run("objcopy", f"--add-gnu-debuglink={self.debug}", self.path)

    def place(self, where):
        self.places[where].parent.mkdir(parents=True, exist_ok=True)
        return self.places[where]

    def embed(self, packed):
        self.debug.write_bytes(packed)
        run("objcopy", "--add-section", f".gnu_debugdata={self.debug}", self.path)


@pytest.fixture
def strip(shared_lab, tmp_path):
    return lambda has_id=True, folder=".": Stripped(tmp_path / folder, shared_lab.directory / "debug", has_id)


def is_named(natives, library):
    leaf, caller = natives.stack_in(library.path, library.path.name, 2)
    assert caller.name == "work"
    assert leaf.name in ("hidden_leaf", f"[{library.path.name}]")
    return leaf.name == "hidden_leaf"


def test_build_id_finds_the_file_of_a_deleted_library(natives, strip):
    library = strip()
    shutil.copy(library.debug, library.place("build id"))
    natives.sidecar.control(natives.jvm.pid, "pause")
    natives.jvm.ask(str(library.path))
    library.path.unlink()
    natives.sidecar.control(natives.jvm.pid, "resume")
    assert is_named(natives, library)


@pytest.mark.parametrize(("where", "has_id"), [("beside", True), (".debug", False), ("debug directory", True)])
def test_debuglink_is_followed(natives, strip, where, has_id):
    library = strip(has_id)
    library.link()
    shutil.copy(library.debug, library.place(where))
    assert is_named(natives, library)


def test_mini_debug_info_adds_to_the_exported_names(natives, strip):
    library = strip()
    run("objcopy", "--strip-all", "--keep-symbol=hidden_leaf", library.debug)
    run("xz", "--keep", library.debug)
    library.embed(Path(f"{library.debug}.xz").read_bytes())
    assert is_named(natives, library)


@pytest.mark.parametrize("has_id", [True, False], ids=["build id", "checksum"])
def test_file_of_another_build_is_not_used(natives, strip, has_id):
    library, other = strip(has_id), strip(folder="other")
    library.link()
    for where in ("beside", "build id") if has_id else ("beside",):
        shutil.copy(other.debug, library.place(where))
    assert not is_named(natives, library)


def test_links_stay_inside_the_jvms_root_and_pipes_are_not_opened(natives, strip):
    library = strip()
    library.link()
    library.place("build id").symlink_to(f"/proc/{os.getpid()}/root{library.debug}")
    os.mkfifo(library.place("beside"))
    assert not is_named(natives, library)


def test_files_beyond_the_limits_are_left_alone(natives, strip):
    library = strip(has_id=False)
    library.link()
    os.truncate(shutil.copy(library.debug, library.place("beside")), 1 << 40)
    library.embed(lzma.compress(library.debug.read_bytes() + bytes(16 << 20), preset=0))
    assert not is_named(natives, library)
    library.place("beside").unlink()


def test_debians_libc_gets_its_names_from_libc6_dbg(lab):
    own = build_id(run("cc", "-print-file-name=libc.so.6").strip())
    if not Path(f"/usr/lib/debug/.build-id/{own[:2]}/{own[2:]}.debug").exists():
        raise places.Missing("libc6-dbg is not installed")
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, *accuracy.FINE)
    collecting = eventually(
        lambda: accuracy.profile_of(jvm, sidecar, "garbage 1", "profile")[1].under("Thread::call_run"), "a collection"
    )
    assert {tuple(names(sample)[-2:]) for sample in collecting} == {("start_thread", "clone3")}
