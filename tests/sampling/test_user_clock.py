"""cpu.engine: auto gives perf's clock to the threads whose timers would fall into step with the kernel's tick."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import accuracy, places
from harness.processes import clean_environment, eventually

pytestmark = pytest.mark.alone


@pytest.fixture(autouse=True)
def need_perf():
    places.need_root("use perf events")
    if os.uname().machine != "x86_64" or "Seccomp:\t0" not in Path("/proc/self/status").read_text():
        raise places.Missing("needs x86-64, and no seccomp filter")


def clocks(sidecar):
    sidecar.catch_up()
    return sidecar.metric("perf_clock_threads")


def perf_mappings(jvm):
    return Path(f"/proc/{jvm.pid}/maps").read_text().count("[perf_event]")


def test_short_work_is_counted_right_with_no_idle_core(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, governed=True)
    accuracy.hold_to_target(accuracy.method_rounds(jvm, sidecar, "crowded", 10))
    eventually(lambda: jvm.ask("crowded 1") and clocks(sidecar) > 0, "a clock")
    profile = sidecar.past("profile")
    assert profile.total() == pytest.approx(jvm.cpu_nanoseconds(), rel=0.05)
    assert profile.total("[unsampled]") < profile.total() * 0.03


def test_the_clock_ends_no_wait_and_system_calls_are_still_sampled(lab):
    shutil.copy(places.BUILD / "tests/libguest.so", lab.directory)
    jvm = lab.jvm()
    jvm.ask("library")
    sidecar = lab.attach(jvm, "--cpu-interval", "7ms")
    eventually(lambda: jvm.ask("bursts 1") and clocks(sidecar) > 0, "a clock")
    assert jvm.ask("bursts 5")["interrupted"] == 0
    profile = sidecar.past("profile")
    # Perf's clock sees none of it. It is half, but the timer that samples it is in step with this rhythm.
    assert 0.1 < profile.total("guest_read_zeros") / profile.total(thread="main") < 0.9


def test_a_jvm_with_budget_to_spare_gets_the_clock_for_brief_runs(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, governed=True)
    jvm.tell("briefRuns 100")
    eventually(lambda: clocks(sidecar) >= 8, "a clock for each thread")


def test_a_small_budget_does_not_pay_for_the_clock_in_brief_runs(lab):
    jvm = lab.jvm()
    jvm.tell("briefRuns 100")
    sidecar = lab.attach(jvm, "--budget", "0.1%", governed=True)
    before = jvm.cpu_nanoseconds()
    eventually(lambda: jvm.cpu_nanoseconds() > before + 1.5e9, "each thread's second review")
    assert clocks(sidecar) <= 2  # a compiler may have one


@pytest.mark.parametrize("governed", [False, True])
def test_threads_that_switch_often_keep_their_timers(lab, governed):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, "--events", "cpu", governed=governed)
    jvm.tell("storm 100")
    eventually(lambda: sidecar.metric("samples_total", event="cpu") > 200, "samples")
    assert clocks(sidecar) <= 2  # a compiler may have one


def test_a_seccomp_filter_is_not_put_to_the_test(lab):
    jvm = lab.jvm(prefix=[places.BUILD / "tests/strict"])
    sidecar = lab.attach(jvm)
    jvm.ask("crowded 2")
    assert clocks(sidecar) == 0
    assert sidecar.past("profile").under("Rhythms.beforeSleeping")
    sidecar.stop()
    eventually(jvm.is_dormant, "the agent to go dormant")
    jvm.tell("cpu 100")
    command = [places.SIDELIGHT, "-d", "1", "-o", "collapsed", str(jvm.pid)]
    assert "Truth.cpuLarge" in subprocess.check_output(command, text=True, env=clean_environment())
    assert jvm.alive


def test_the_clocks_hold_no_descriptor_and_go_with_the_sidecar(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm)
    jvm.tell("crowded 100")
    eventually(lambda: perf_mappings(jvm), "a clock")
    eventually(
        lambda: not any("perf_event" in str(link.resolve()) for link in Path(f"/proc/{jvm.pid}/fd").iterdir()),
        "its descriptor to be closed",
    )
    sidecar.stop()
    eventually(lambda: jvm.is_dormant() and not perf_mappings(jvm), "the clocks to go")
