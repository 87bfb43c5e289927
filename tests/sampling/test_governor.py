"""The governor on real JVMs. The budget is one that no machine meets at the set rates; ./run bench shows it held."""

import math
import statistics
import time

import pytest

from harness.accuracy import Total, hold_to_target, method_rounds, once, process_rounds
from harness.processes import eventually

pytestmark = pytest.mark.alone

TIGHT = ["--budget", "0.3%"]


def wakes_a_second(process, thread_name):
    began, before = time.monotonic(), process.sleeps(thread_name)
    time.sleep(2)
    return (process.sleeps(thread_name) - before) / (time.monotonic() - began)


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
            sidecar.catch_up()
            live = sidecar.metric("agent_cpu_seconds_total", event="live")
            return live, sidecar.metric("overhead_cpu_seconds_total", side="jvm")

        before = costs()
        time.sleep(1)
        live, total = (new - old for old, new in zip(before, costs(), strict=True))
        return live / total

    assert statistics.median(live_share_of_a_second() for _ in range(3)) < 0.04


def test_steady_work_seldom_wakes_the_sidecar(lab):
    """Not even with dozens of collections a second."""
    jvm = lab.jvm("-Xmn8m", "-XX:+UseSerialGC")
    sidecar = lab.attach(jvm, "--events", "cpu")
    jvm.tell("flood 100")
    eventually(lambda: wakes_a_second(sidecar, "collector") < 3, "a quiet sidecar")


def test_cpu_and_wall_keep_their_rates_in_a_flood(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, "--budget", "2%", "--alloc-interval", "16KiB")
    jvm.ask("flood 8")
    assert sidecar.metric("sampling_interval_bytes") > 16 << 10
    assert [sidecar.metric("sampling_interval_seconds", event=event) for event in ("cpu", "wall")] == [0.01, 0.1]


def test_deep_stacks_are_sampled_less_with_true_totals(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, "--budget", "0.05%", "--events", "cpu", "--cpu-interval", "1ms")

    def rounds():
        """The total would also be true if the samples weighed too little, and the rest were [unsampled]."""
        for figures in process_rounds(jvm, sidecar, "deep 5"):
            profile = sidecar.past("profile")
            yield [*figures, Total("descend", profile.total("Shapes.descend"), profile.total(), math.inf, 0.1)]

    hold_to_target(once(lambda: sidecar.metric("sampling_interval_seconds", event="cpu") > 0.001, rounds()))


def test_many_threads_take_turns_with_true_wall_totals(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, *TIGHT, "--events", "wall")
    rounds = method_rounds(jvm, sidecar, "crowd", 15)
    hold_to_target(once(lambda: sidecar.metric("wall_thread_ratio") < 1, rounds, most=12))
    now = {(name, labels.get("event")): value for name, labels, value in sidecar.series()}
    threads_in_a_tick = 400 * now["sidelight_wall_thread_ratio", None]
    assert threads_in_a_tick < 400
    # Where waking up alone is over this budget, the threads run out before the cost does.
    assert now["sidelight_sampling_interval_seconds", "wall"] == 0.1 or threads_in_a_tick < 2


def test_few_threads_get_a_longer_tick_with_true_wall_totals(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, "--budget", "0.2%", "--events", "wall,cpu", "--wall-interval", "1ms")
    rounds = method_rounds(jvm, sidecar, "phases", 6)
    hold_to_target(once(lambda: sidecar.metric("sampling_interval_seconds", event="wall") > 0.001, rounds))


def test_a_storm_of_waits_is_timed_only_at_times_with_true_totals(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, *TIGHT, "--events", "lock", "--lock-interval", "10us")
    hold_to_target(once(lambda: sidecar.metric("lock_timing_ratio") < 1, method_rounds(jvm, sidecar, "storm", 10)))


def test_a_pause_ends_the_slices_in_which_waits_are_timed(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, *TIGHT, "--events", "lock", "--lock-interval", "10us")
    jvm.tell("storm 100")
    eventually(lambda: sidecar.metric("lock_timing_ratio") < 1, "slices")
    sidecar.control(jvm.pid, "pause")
    # The kernel knows both of the agent's threads by this name. Their upkeep takes 13 a second, and slices 7 more.
    eventually(lambda: 0 < wakes_a_second(jvm, "sidelight") < 16, "a quiet agent")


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
