"""Pauses, against the JVM's own log."""

import json
import re
import signal
import subprocess
import time

import pytest

from harness import places
from harness.incidents import logged_pauses, pause_errors
from harness.processes import eventually
from harness.spans import listed


@pytest.mark.parametrize(
    ("jdk", "collector"), [(11, "G1"), (17, "Parallel"), (21, "Serial"), (25, "G1"), (25, "Z"), (27, "G1")]
)
def test_every_collection_is_listed_with_its_length_and_cause(lab, jdk, collector):
    log = lab.directory / "gc.log"
    jvm = lab.jvm(f"-XX:+Use{collector}GC", "-Xms512m", f"-Xlog:gc,gc+phases:file={log}:timemillis", jdk=jdk)
    sidecar = lab.attach(jvm)
    before = len(logged_pauses(log))
    jvm.ask("alloc 1")
    jvm.ask("collect")

    def both():
        logged = logged_pauses(log)[before:]
        pauses = [each for each in listed(sidecar, "pauses") if each["kind"] == "gc"][-len(logged) :]
        return len(pauses) == len(logged) == len(logged_pauses(log)) - before and (pauses, logged)

    pauses, logged = eventually(both, "as many pauses as the log has")
    errors = sorted(pause_errors(pauses, logged))
    # The JVM's clock and ours are read a moment apart, and its thread may lose its core in between.
    assert errors[(len(errors) - 1) // 2] < 0.001, errors
    assert {each["caller"] for each in pauses if each["cause"] == "System.gc()"} == {"Troubles.collect"}
    assert not any(each["caller"] for each in pauses if each["cause"] != "System.gc()")
    buckets = [
        (labels["le"], value)
        for name, labels, value in sidecar.series()
        if name == "sidelight_jvm_gc_duration_seconds_bucket"
    ]
    assert sum(value for bound, value in buckets if bound == "10") >= len(pauses)
    assert len({bound for bound, _ in buckets}) == 13


def test_a_pause_is_listed_although_samples_have_filled_the_frame_buffer(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, "--frame-buffer", "64k", "--wall-interval", "1ms")
    sidecar.popen.send_signal(signal.SIGSTOP)
    time.sleep(0.5)  # the ticks are as small as a pause, so they leave no gap for one
    jvm.ask("collect")
    sidecar.popen.send_signal(signal.SIGCONT)
    sidecar.catch_up()
    assert [each for each in listed(sidecar, "pauses") if each["cause"] == "System.gc()"]


def test_a_collection_is_listed_on_java_8_and_with_no_environment(lab):
    for jdk in (8, 25):
        jvm = lab.jvm(jdk=jdk)
        sidecar = lab.attach(jvm, "--events", "cpu")
        began = time.time()
        jvm.ask("collect")
        ended = time.time()
        pauses = eventually(
            lambda own=sidecar: [each for each in listed(own, "pauses") if each["cause"] == "System.gc()"], "the pause"
        )
        assert 0 < sum(each["duration_seconds"] for each in pauses) <= ended - began + 0.001


def test_a_long_safepoint_is_listed_and_pauses_are_in_every_output(lab):
    jvm = lab.jvm("-XX:+UseSerialGC")
    sidecar = lab.attach(jvm)
    jvm.ask("idle 1500")

    def safepoints():
        subprocess.run(
            [places.java_home(17) / "bin/jcmd", str(jvm.pid), "Thread.print", "-l"], check=True, capture_output=True
        )
        return [each for each in listed(sidecar, "pauses") if each["kind"] == "safepoint"]

    assert min(each["duration_seconds"] for each in eventually(safepoints, "a long safepoint")) >= 0.01
    jvm.ask("collect")
    command = [places.SIDELIGHT, "pauses", sidecar.url]
    assert re.search(
        r"Z +\S+s +1  gc +System.gc\(\).*; called in Troubles.collect\n", subprocess.check_output(command, text=True)
    )
    asked = [
        each for each in json.loads(subprocess.check_output([*command, "-o", "json"])) if each["cause"] == "System.gc()"
    ]
    file = lab.directory / "both.jfr"
    subprocess.run([places.SIDELIGHT, "-e", "cpu,alloc", "--from", "-1h", "-f", file, sidecar.url], check=True)
    printed = subprocess.check_output(
        [places.java_home(17) / "bin/jfr", "print", "--events", "jdk.GarbageCollection,sidelight.Pause", file],
        text=True,
    )
    assert printed.count('cause = "System.gc()"') == len(asked) == 1
    assert 'kind = "safepoint"' in printed
