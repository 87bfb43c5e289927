"""The governor on real JVMs. The budget is one that no machine meets at the set rates; ./run bench shows it held."""

import statistics
import time

import pytest

from harness.accuracy import hold_to_target, method_rounds, process_rounds
from harness.processes import eventually

pytestmark = pytest.mark.alone

TIGHT = ["--budget", "0.3%"]


def test_a_flood_of_allocations_is_sampled_less_with_true_totals(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, *TIGHT, "--events", "alloc", "--alloc-interval", "64KiB")
    hold_to_target(method_rounds(jvm, sidecar, "flood", 10))
    assert sidecar.metric("sampling_interval_bytes") > 64 << 10
    assert "to stay within budget" in sidecar.log
    eventually(lambda: sidecar.metric("sampling_interval_bytes") == 64 << 10, "the set rate to return")


def test_the_agents_upkeep_is_not_billed_to_allocation(lab):
    sidecar = lab.attach(lab.jvm(), "--events", "alloc,live")

    def live_share_of_a_second():
        def costs():
            live = sidecar.metric("agent_cpu_seconds_total", event="live")
            return live, sidecar.metric("overhead_cpu_seconds_total", side="jvm")

        before = costs()
        time.sleep(1)
        live, total = (new - old for old, new in zip(before, costs(), strict=True))
        return live / total

    assert statistics.median(live_share_of_a_second() for _ in range(3)) < 0.04


def test_over_budget_few_collections_wake_the_sidecar(lab):
    def wakes_a_second(*budget):
        jvm = lab.jvm("-Xmn8m", "-XX:+UseSerialGC")
        sidecar = lab.attach(jvm, *budget, "--events", "cpu", "--cpu-interval", "1ms")
        jvm.tell("flood 100")
        eventually(lambda: not budget or sidecar.metric("sampling_interval_seconds") > 0.001, "a longer interval")
        began, before = time.monotonic(), sidecar.sleeps("collector")
        time.sleep(2)
        wakes = (sidecar.sleeps("collector") - before) / (time.monotonic() - began)
        jvm.stop()
        return wakes

    # Five drains and both ends of one collection, against one or both ends of 25.
    assert wakes_a_second(*TIGHT) < 15 < wakes_a_second()


def test_deep_stacks_are_sampled_less_with_true_totals(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, *TIGHT, "--events", "cpu", "--cpu-interval", "1ms")
    hold_to_target(process_rounds(jvm, sidecar, "deep 5"))
    assert sidecar.metric("sampling_interval_seconds", event="cpu") > 0.001
    # The total would also be true if the samples weighed too little, and the rest were [unsampled].
    profile = sidecar.past("profile")
    assert profile.total("Shapes.descend") == pytest.approx(profile.total(), rel=0.1)


def test_many_threads_are_sampled_less_with_true_wall_totals(lab):
    jvm = lab.jvm()
    jvm.ask("idle 1000")
    sidecar = lab.attach(jvm, "--events", "wall,cpu", "--wall-interval", "5ms", governed=True)
    hold_to_target(method_rounds(jvm, sidecar, "phases", 6), most=3)
    assert sidecar.metric("sampling_interval_seconds", event="wall") > 0.005


def test_a_storm_of_waits_is_timed_only_at_times_with_true_totals(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, *TIGHT, "--events", "lock", "--lock-interval", "10us")
    hold_to_target(method_rounds(jvm, sidecar, "storm", 10))
    assert sidecar.metric("lock_timing_ratio") < 1


def test_a_collection_gets_the_set_rate(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, *TIGHT, "--events", "alloc", "--alloc-interval", "64KiB")
    jvm.tell("flood 100")
    eventually(lambda: sidecar.metric("sampling_interval_bytes") > 64 << 10, "a longer interval")
    sidecar.ok("/api/v1/collections/mine/start", method="POST", events="alloc")
    eventually(lambda: sidecar.metric("sampling_interval_bytes") == 64 << 10, "the set rate")


def test_a_pause_keeps_the_rates(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, *TIGHT, "--events", "alloc", "--alloc-interval", "64KiB")
    jvm.tell("flood 100")
    eventually(lambda: sidecar.metric("sampling_interval_bytes") > 64 << 10, "a longer interval")
    sidecar.control(jvm.pid, "pause")
    sidecar.target(jvm.pid, "paused")
    time.sleep(0.5)
    interval = sidecar.metric("sampling_interval_bytes")
    time.sleep(3)
    assert sidecar.metric("sampling_interval_bytes") == interval > 64 << 10


def test_without_a_budget_the_rates_stay(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, "--events", "alloc", "--alloc-interval", "64KiB")
    jvm.ask("flood 3")
    assert sidecar.metric("sampling_interval_bytes") == 64 << 10
