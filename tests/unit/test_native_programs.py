"""The unit tests, plain and under ASan and UBSan; the fuzzers, briefly; and the sanitized sidecar on a real JVM."""

import subprocess

import pytest

from harness import places
from harness.backends import HttpBackend
from harness.processes import clean_environment
from harness.spans import follow, listed, traced_jvm
from support import fuzzing, reports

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
    pushes = [
        "--otlp-endpoint",
        backend.url,
        "--pyroscope-url",
        backend.url,
        "--spool-dir",
        "spool",
        "--history-dir",
        "history",
    ]
    sidecar = lab.attach(jvm, "--window", "1s", *pushes, binary=places.SANITIZED / "sidelight", env=STRICT)
    for command in ("soak 2", "leak 20", "native 1", "deadlocks", "slowHolder 1", "pacedExceptions 1"):
        jvm.ask(command)
    for name in ("profile", "wall", "heap", "lock", "holders", "exceptions", "goroutine"):
        for form in ("pprof", "otlp", "jfr", "threads", *reports.TOTAL_READERS):
            sidecar.ok(f"/debug/pprof/{name}", from_="-1m", format=form)
        sidecar.ok(f"/debug/pprof/{name}", from_="-2s", base_from="-1m", format="svg", group="class", exclude="*.nap")
        sidecar.ok(f"/debug/pprof/{name}", seconds=0.05)
    sidecar.ok("/api/v1/probes", method="POST", methods="Truth.tick", name="own", flow="true")
    sidecar.ok("/api/v1/collections/own/start", method="POST", events="cpu,Truth.calls")
    jvm.ask("calls 5")
    for form in ("json", "table", "timeline", "sequence"):
        sidecar.ok("/api/v1/probes/own", format=form)
    sidecar.ok(f"/api/v1/targets/{jvm.pid}/heap", method="POST", gc="true", references="true")
    for route in ("/", "/api/v1/classes", "/api/v1/timeline", "/api/v1/collections", "/api/v1/memory?from=-1m"):
        sidecar.ok(route)
    assert "gc" in {pause["kind"] for pause in listed(sidecar, "pauses")}
    assert sidecar.past("lock").under("Troubles$Stock")
    assert sidecar.past("allocs").samples
    assert listed(sidecar, "findings")
    assert sidecar.series()
    assert sidecar.windows()
    for action in ("pause", "detach", "resume"):
        sidecar.control(jvm.pid, action)
    jvm.tell("exit")
    sidecar.target(jvm.pid, "exited")
    assert sidecar.stop() == 0, sidecar.log
    stored = lab.start([places.SANITIZED / "sidelight", "report", "history", "-e", "cpu,live"], env=STRICT)
    assert stored.popen.wait() == 0, stored.log


def test_following_requests_has_no_memory_error_or_leak(lab):
    backend, jvm = HttpBackend(lab), traced_jvm(lab, "sdk")
    pushes = ["--otlp-endpoint", backend.url, "--pyroscope-url", backend.url]
    settings = ["--window", "1s", "--spans-slow", "5ms", "--spans-methods", "Traced.handleJob", *pushes]
    sidecar = follow(lab, jvm, *settings, binary=places.SANITIZED / "sidelight", env=STRICT)
    for command in ("requests 2", "jobs 10", "endpoints 600", "begin", "compute 100"):
        jvm.ask(command)
    sidecar.catch_up()
    (slowest,) = listed(sidecar, "requests", limit=1)
    assert listed(sidecar, "endpoints")
    for form in ("pprof", "otlp", "jfr", *reports.TOTAL_READERS):
        sidecar.ok("/debug/pprof/wall", span_id=slowest["span_id"], format=form)
        sidecar.ok("/debug/pprof/profile", slower_than="5ms", endpoint="GET*", format=form)
    assert sidecar.stop() == 0, sidecar.log
