"""The names of native libraries and of their functions, and their build ids."""

import re
import zipfile
from pathlib import Path

import pytest

from harness import otlp, places
from harness.pprof import Profile
from harness.processes import clean_environment
from support.natives import Natives, build_id, build_worker, run

UNPACKED = {
    "zstd": "libzstd-jni.so",
    "snappy": "libsnappyjava.so",
    "lz4": "liblz4-java.so",
    "netty": "libnetty_transport_native_epoll_x86_64.so",
    "rocksdb": "librocksdbjni.so",
    "sqlite": "libsqlitejdbc.so",
}


@pytest.fixture(scope="module")
def natives(shared_lab):
    jar = shared_lab.directory / "worker.jar"
    with zipfile.ZipFile(jar, "w") as archive:
        archive.write(build_worker(shared_lab.directory / "packed.so"), "linux-x86-64/libpacked.so")
    return Natives(shared_lab, [jar])


def mapped(jvm):
    return Path(f"/proc/{jvm.pid}/maps").read_text()


@pytest.mark.parametrize(("library", "name"), UNPACKED.items())
def test_unpacked_library_has_a_stable_name(natives, library, name):
    assert natives.stack_in(library, name)[0].library.file == name
    assert f"/{name}" not in mapped(natives.jvm)


def test_jnas_libraries_are_told_apart_though_their_files_are_not(natives, shared_lab):
    own = build_id(shared_lab.directory / "packed.so")
    name = f"jna-{own[:8]}.so"
    assert [frame.name for frame in natives.stack_in("packed", name, 2)] == [f"[{name}]", "work"]
    assert natives.stack_in("packed", "libjnidispatch.so")[-1].name == "Java_com_sun_jna_Native_invokeVoid"
    assert len(set(re.findall(r"/jna\d+\.tmp \(deleted\)", mapped(natives.jvm)))) == 2


@pytest.mark.parametrize(
    ("scheme", "expected"),
    [
        (
            "legacy",
            [
                "shop::prices::sum_in_cents",
                "shop::work::{{closure}}",
                "<shop::prices::Cart<T> as shop::prices::Total>::total",
            ],
        ),
        (
            "v0",
            [
                "shop::prices::sum_in_cents::<100000>",
                "shop::work::{closure#0}",
                "<shop::prices::Cart<shop::work::{closure#0}> as shop::prices::Total>::total",
            ],
        ),
    ],
)
def test_rust_is_demangled(natives, tmp_path, scheme, expected):
    library = tmp_path / f"lib{scheme}.so"
    flags = ["--crate-type=cdylib", "--crate-name=shop", "-Clinker=cc", "-Zunstable-options"]
    flags += [f"-Csymbol-mangling-version={scheme}", "-o", library, places.ROOT / "tests/native/worker.rs"]
    run(places.extra("rust") / "bin/rustc", *flags, env=clean_environment({"RUSTC_BOOTSTRAP": "1"}))
    assert re.search(rf" {'_R' if scheme == 'v0' else '_ZN'}\w+sum_in_cents", run("nm", library))
    frames = natives.stack_in(library, library.name, 4)
    assert [frame.name for frame in frames[-4:]] == [*expected, "work"]
    grouped = natives.sidecar.past("profile", group="package", include="shop::*")
    assert {sample.frames[0].name for sample in grouped.samples} == {"[native]"}


def test_no_part_of_libiberty_is_linked_whose_licence_binds_the_program():
    def defined_in(path):
        return set(re.findall(r" [TRD] (\w+)", run("nm", "--defined-only", path)))

    libiberty, runtime = (
        defined_in(run("cc", f"-print-file-name=lib{name}.a").strip()) for name in ("iberty", "supc++")
    )
    linked = defined_in(places.BUILD / "sidelight") & (libiberty - runtime)
    assert linked == {"rust_demangle", "rust_demangle_callback", "_sch_istable"}


def test_mappings_have_build_ids_in_pprof_otlp_and_history(lab, tmp_path):
    natives = Natives(lab)
    with_id = build_worker(tmp_path / "libwith.so")
    without = build_worker(tmp_path / "libwithout.so", "-Wl,--build-id=none")
    for library in (with_id, without):
        natives.stack_in(library, library.name, 2)
    natives.stack_in("netty", "libc.so.6")
    libc = re.search(r"/\S+/libc\.so\.6", mapped(natives.jvm))[0]
    expected = {"libwith.so": build_id(with_id), "libc.so.6": build_id(libc), "libwithout.so": "", "jvm": ""}
    cpu = tmp_path / "cpu.pb.gz"
    cpu.write_bytes(natives.sidecar.ok("/debug/pprof/profile", from_="-1h").body)
    raw = run(places.extra("pprof"), "-raw", cpu).partition("\nMappings\n")[2]
    assert dict(re.findall(r"^\d+: \S+ (\S+) (\w*) \[FN\]", raw, re.MULTILINE)).items() >= expected.items()

    (pushed,) = otlp.profiles_of(natives.sidecar.ok("/debug/pprof/profile", from_="-1h", format="otlp").body)
    assert {("hidden_leaf", "libwith.so", expected["libwith.so"]), ("hidden_leaf", "libwithout.so", "")} <= pushed.files

    assert natives.sidecar.stop() == 0
    run(places.SIDELIGHT, "report", lab.directory / "history", "-f", tmp_path / "stored.pb.gz")
    stored = Profile((tmp_path / "stored.pb.gz").read_bytes())
    assert {frame.library for sample in stored.samples for frame in sample.frames} >= set(expected.items())
