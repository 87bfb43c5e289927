"""The unit tests, plain and under ASan and UBSan; the fuzzers, briefly; and the sanitized sidecar on a real JVM."""

import subprocess

import pytest

from support import fuzzing, places
from support.backends import HttpBackend
from support.processes import clean_environment

UNITS = sorted(path.stem for path in (places.ROOT / "tests/unit").glob("*_test.c"))
STRICT = {"G_SLICE": "always-malloc", "G_DEBUG": "fatal-criticals"}


@pytest.mark.parametrize("build", [places.BUILD, places.SANITIZED], ids=["plain", "sanitized"])
@pytest.mark.parametrize("unit", UNITS)
def test_unit(build, unit):
    result = subprocess.run(
        [build / "tests" / unit], env=clean_environment(STRICT), capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "\nok 1 " in result.stdout


@pytest.fixture(scope="module")
def snapshot(shared_lab):
    return fuzzing.record_snapshot(shared_lab)


@pytest.mark.parametrize("target", fuzzing.TARGETS)
def test_fuzzer_finds_nothing(lab, snapshot, target):
    assert fuzzing.fuzz(lab, target, snapshot, "-seed=1", "-runs=2000") >= 2000


def test_sidecar_has_no_memory_error_or_leak(lab):
    backend, jvm = HttpBackend(lab), lab.jvm()
    pushes = ["--otlp-endpoint", backend.url, "--pyroscope-url", backend.url, "--spool-dir", "spool"]
    sidecar = lab.attach(jvm, "--window", "1s", *pushes, binary=places.SANITIZED / "sidelight", env=STRICT)
    for command in ("soak 2", "leak 20", "native 1"):
        jvm.ask(command)
    for name in ("profile", "wall", "heap", "lock", "goroutine"):
        for form in ("pprof", "otlp", "summary", "collapsed"):
            sidecar.ok(f"/debug/pprof/{name}", from_="-1m", format=form)
        sidecar.ok(f"/debug/pprof/{name}", seconds=0.05)
    assert sidecar.series()
    assert sidecar.windows()
    for action in ("pause", "detach", "resume"):
        sidecar.control(jvm.pid, action)
    jvm.tell("exit")
    sidecar.target(jvm.pid, "exited")
    assert sidecar.stop() == 0, sidecar.log
