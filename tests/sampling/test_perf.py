import os
from pathlib import Path

import pytest

from harness import accuracy, places
from harness.processes import eventually

pytestmark = pytest.mark.alone


def need_perf():
    places.need_root("sample the kernel")
    if tuple(map(int, os.uname().release.split(".")[:2])) < (6, 1):
        raise places.Missing("perf events need Linux 6.1")


def fault_rounds(jvm, sidecar, mebibytes, times=1):
    def faults():
        return int(Path(f"/proc/{jvm.pid}/stat").read_text().rpartition(")")[2].split()[7])

    sampled_before, before = sidecar.past("page-faults").total(), faults()
    while True:
        for _ in range(times):
            jvm.ask(f"faults {mebibytes}")
        counted, sampled = faults() - before, sidecar.past("page-faults").total() - sampled_before
        yield [accuracy.Total("page faults", sampled, counted, counted, 0.05)]


def test_a_counter_keeps_its_total_at_the_default_budget(lab):
    need_perf()
    jvm = lab.jvm("-XX:MaxDirectMemorySize=256m")
    sidecar = lab.attach(jvm, "--events", "page-faults", "--perf-period", "8", governed=True)
    eventually(lambda: jvm.ask("faults 64") and "to stay within budget" in sidecar.log, "a longer period")
    accuracy.hold_to_target(fault_rounds(jvm, sidecar, 64, times=40))


def test_perf_engine_adds_kernel_frames_and_counts_events(lab):
    need_perf()
    jvm = lab.jvm("-XX:MaxDirectMemorySize=1g")
    events = "cpu,page-faults,context-switches,cache-misses"
    sidecar = lab.attach(jvm, "--cpu-engine", "perf", "--cpu-interval", "4ms", "--events", events, "--perf-period", "1")

    accuracy.hold_to_target(fault_rounds(jvm, sidecar, 32))
    profile = sidecar.past("page-faults")
    assert profile.total("Shapes.faults") > profile.total() / 2 - profile.total("[dropped]")
    jvm.ask("wall 1")
    assert sidecar.past("context-switches").under("Truth.wallLongSleep", "schedule")
    assert (
        "schedule_[k]"
        in sidecar.ok("/debug/pprof/context-switches", from_="-1h", format="collapsed", annotate="1").text
    )
    misses = sidecar.target(jvm.pid)["events"]["cache-misses"]
    assert misses["state"] == "active" or "no such counter" in misses["message"]


def test_perf_engine_gives_true_cpu_totals(lab):
    need_perf()
    jvm = lab.jvm("-XX:MaxDirectMemorySize=1g")
    sidecar = lab.attach(jvm, "--cpu-engine", "perf", "--cpu-interval", "4ms")
    accuracy.hold_to_target(accuracy.method_rounds(jvm, sidecar, "phases", 3))
    jvm.ask("faults 512")
    sidecar.catch_up()
    text = sidecar.ok("/debug/pprof/profile", from_="-1h", format="collapsed", annotate="1").text
    assert any("Shapes.faults" in line and "_[k]" in line for line in text.splitlines())


def test_refused_perf_names_the_setting_and_timers_go_on(lab):
    places.need_root("drop the JVM's capabilities")
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 2:
        raise places.Missing("this kernel lets everybody use perf events")
    jvm = lab.jvm(prefix=[places.program("setpriv"), "--bounding-set=-all"])
    sidecar = lab.attach(jvm, "--cpu-engine", "perf", "--events", "cpu,context-switches")
    jvm.ask("cpu 1")
    events = sidecar.target(jvm.pid)["events"]
    assert (events["cpu"]["state"], events["context-switches"]["state"]) == ("active", "unavailable")
    assert "kernel.perf_event_paranoid" in events["cpu"]["message"]
    assert sidecar.past("profile").under("Truth.cpuLarge")
