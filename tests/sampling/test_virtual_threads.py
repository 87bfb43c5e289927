"""Virtual threads, mounted and not."""

import pytest

from harness import accuracy, virtual
from harness.accuracy import hold_to_target
from harness.pprof import names
from harness.processes import eventually
from harness.spans import follow, traced_jvm

FINE = [*accuracy.FINE, "--wall-interval", "10ms"]
SETS_TIMER = "java.lang.VirtualThread.scheduleUnpark"


def event_state(sidecar, event):
    return sidecar.targets()[0]["events"][event]["state"]


@pytest.mark.parametrize(
    ("jdk", "flags"),
    [
        *[
            pytest.param(jdk, flags, id=f"{jdk}-{name}")
            for jdk in (21, 25)
            for name, flags in virtual.COLLECTORS.items()
        ],
        pytest.param(21, ["-XX:+UseZGC", "-Xcheck:jni"], id="21-old-ZGC-checked"),
        pytest.param(21, ["-Xint", "-XX:-UseCompressedOops"], id="21-interpreted-wide"),
        pytest.param(25, ["-XX:+UseShenandoahGC", "-XX:+UseCompactObjectHeaders"], id="25-Shenandoah-compact"),
        pytest.param(27, [], id="27"),
    ],
)
def test_frames_on_the_heap_agree_with_the_jvms_own_trace(lab, jdk, flags):
    jvm = lab.jvm("-Xmx128m", "-XX:+EnableDynamicAgentLoading", *flags, jdk=jdk)
    sidecar = lab.attach(jvm, *FINE)
    hold_to_target(virtual.frozen_rounds(lab, jvm, sidecar, 2))
    for name, value in (("allocs", "alloc_space"), ("wall", "wall")):
        assert virtual.agreement(lab, sidecar.past(name), value).share > 0.5
    assert sidecar.past("wall", state="waiting").under("Virtuals.bottom", virtual.ROOT)
    assert "WARNING" not in jvm.log + jvm.noise


@pytest.mark.parametrize("jdk", [21, 25])
def test_a_virtual_thread_has_its_own_name_and_id(lab, jdk):
    jvm = lab.jvm(jdk=jdk)
    sidecar = lab.attach(jvm, *FINE)
    own = jvm.ask("frozen 1")["id"]
    for name, value in (("profile", "cpu"), ("allocs", "alloc_space"), ("wall", "wall")):
        # The live objects in allocs are a snapshot, which has names but no ids.
        samples = [
            each for each in sidecar.past(name, threads="true").under("Virtuals.afterPark") if each.values[value]
        ]
        seen = {(each.labels["thread.name"], each.labels.get("thread.virtual_id")) for each in samples}
        # A look during a collection may know neither.
        assert seen - {("virtual", None), (f"virtual #{own}", str(own))} == {("tief-ä世", str(own))}
    jvm.ask("turns 1")
    assert {each.labels["thread.name"] for each in sidecar.past("wall").under("Virtuals.sleepAWhile")} <= {
        "virtual #N",
        "virtual",
    }
    # An idle carrier is in a thread dump, but has no wall time.
    assert sidecar.profile("goroutine").under("java.util.concurrent.ForkJoinPool.awaitWork")
    assert not sidecar.past("wall", state="waiting").under("java.util.concurrent.ForkJoinPool.awaitWork")


@pytest.mark.alone
@pytest.mark.parametrize("jdk", [21, 25])
def test_the_waits_of_a_hundred_match_at_the_default_settings(lab, jdk):
    jvm = lab.jvm(jdk=jdk)
    sidecar = lab.attach(jvm, governed=True)
    hold_to_target(accuracy.method_rounds(jvm, sidecar, "turns", 3))
    block = sidecar.past("block")
    assert {names(each)[0] for each in block.under("Virtuals.awaitPermit")} == {
        "java.util.concurrent.Semaphore$FairSync"
    }
    # A sleep is no wait for a lock, but setting its timer can be.
    assert all(SETS_TIMER in names(each) for each in block.under("Virtuals.sleepAWhile"))


@pytest.mark.alone
def test_a_wait_for_the_jdks_timer_queue_is_counted(lab):
    """JDK 21 takes that lock in the carrier's name, while JVMTI still names the virtual thread."""
    jvm = lab.jvm(jdk=21)
    sidecar = lab.attach(jvm, "--lock-interval", "1us")
    jvm.tell("turns 100")
    waits = eventually(lambda: sidecar.past("block").under(SETS_TIMER), "a wait", 90)
    assert {names(each)[0] for each in waits} == {"java.util.concurrent.locks.ReentrantLock$NonfairSync"}


@pytest.mark.parametrize(("jdk", "collector", "count"), [(21, "ZGC", 100), (25, "Parallel", 100_000), (27, "G1", 100)])
def test_a_thread_dump_has_the_unmounted(lab, jdk, collector, count):
    jvm = lab.jvm(*virtual.COLLECTORS[collector], jdk=jdk)
    jvm.ask(f"throng {count}")
    sidecar = lab.attach(jvm, governed=True)
    threads = {"Virtuals.awaitPermit": count * 2 // 5, "Virtuals.awaitDismissal": count * 3 // 5}
    eventually(lambda: sidecar.profile("goroutine").under("Virtuals.awaitDismissal"), "the threads")
    hold_to_target(virtual.steady_rounds(sidecar, 2, threads, virtual.waiting_in))
    dump = sidecar.profile("goroutine", state="waiting")
    for method, true in threads.items():
        assert dump.total(method) == pytest.approx(true, rel=0 if count <= 100 else 0.1)
    assert sidecar.metric("jvm_virtual_threads") == count
    assert any("contentions does not count them" in comment for comment in sidecar.past("block").comments)
    jvm.ask("disperse")
    eventually(lambda: not sidecar.profile("goroutine").under(virtual.ROOT), "an empty dump")


def test_each_endpoint_has_the_waits_of_a_hundred_thousand_requests(lab):
    jvm = traced_jvm(lab, "sdk", jdk=25)
    sidecar = follow(lab, jvm, governed=True)
    jvm.ask("waiting 100000")
    hold_to_target(virtual.steady_rounds(sidecar, 3, {"GET /few": 25_000, "GET /many": 75_000}, virtual.waiting_of))


@pytest.mark.alone
@pytest.mark.parametrize("jdk", [21, 25])
def test_a_slow_request_on_a_virtual_thread_has_its_own_waits(lab, jdk):
    jvm = traced_jvm(lab, "sdk", jdk=jdk)
    sidecar = follow(lab, jvm, "--wall-interval", "20ms")
    jvm.ask("virtualSlow 20")  # loads the classes
    slow = jvm.ask("virtualSlow 1600")
    sidecar.catch_up()
    wall = sidecar.profile("wall", trace_id=slow["trace_id"])
    assert wall.total() == pytest.approx(slow["duration"], rel=0.1)
    for wait in ("shortWait", "longWait"):
        assert wall.total(f"Traced.{wait}") == pytest.approx(slow[wait], rel=0.2)


@pytest.mark.parametrize("jdk", [21, 25])
def test_the_subtasks_of_structured_concurrency_are_found(lab, jdk):
    jvm = lab.jvm("--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED", jdk=jdk)
    sidecar = lab.attach(jvm)
    jvm.tell("flock 60")
    eventually(lambda: sidecar.profile("goroutine").total(thread="subtask") == 3, "the subtasks")


@pytest.mark.parametrize(
    ("jdk", "flags", "command", "method"),
    [
        (21, ["-Xint"], "pinned 1", "Virtuals.holdsMonitor"),
        (21, ["-Xcomp", "-XX:CompileOnly=Virtuals::*"], "pinned 1", "Virtuals.holdsMonitor"),
        (25, [], "initialises", "Virtuals$Slow.<clinit>"),
        (25, [], "pinned 1", None),
    ],
)
def test_pinned_time_names_the_frame_that_pins(lab, jdk, flags, command, method):
    jvm = lab.jvm(*flags, jdk=jdk)
    sidecar = lab.attach(jvm, *FINE)
    jvm.ask(command)
    wall = sidecar.past("wall")
    waits = wall.under("Virtuals.callsOut", "java.lang.VirtualThread.parkNanos") or wall.under("Truth.nap")
    longest = max(waits, key=lambda each: each.values["wall"])
    assert longest.labels["thread.state"] == ("pinned" if method else "waiting")
    assert not method or names(longest)[0] == f"[pinned by {method}]"


def notifies_jvmti(jvm):
    """Whether the JVM has been asked for an environment, by a variable that only its symbols name."""
    return jvm.read_symbol("_ZN27JvmtiVTMSTransitionDisabler25_VTMS_notify_jvmti_eventsE", 1) != b"\0"


@pytest.mark.parametrize("jdk", [21, 25])
def test_cpu_and_wall_take_no_environment_until_an_event_needs_one(lab, jdk):
    jvm = lab.jvm("-Xcheck:jni", "-XX:+EnableDynamicAgentLoading", jdk=jdk)
    sidecar = lab.attach(jvm, "--events", "cpu,wall", *FINE)
    jvm.ask("brief 2000")
    hold_to_target(accuracy.method_rounds(jvm, sidecar, "wall", 2))
    hold_to_target(virtual.frozen_rounds(lab, jvm, sidecar, 1))
    assert not notifies_jvmti(jvm)
    sidecar.ok("/api/v1/collections/more/start", method="POST", events="alloc")
    eventually(lambda: jvm.ask("frozen 1") and sidecar.profile("allocs", collection="more").samples, "allocations")
    assert notifies_jvmti(jvm)
    assert "WARNING" not in jvm.log + jvm.noise


def test_with_no_environment_the_last_moments_are_kept(lab):
    jvm = lab.jvm(jdk=25)
    sidecar = lab.attach(jvm, "--events", "cpu", *accuracy.FINE)
    jvm.tell("cpu 1")
    jvm.popen.stdin.close()
    sidecar.target(jvm.pid, "exited")
    assert sidecar.past("profile").under("Truth.cpuLarge")
    assert sidecar.metric("stacks_total", outcome="failed") < sidecar.metric("stacks_total", outcome="complete") / 20


@pytest.mark.alone
@pytest.mark.parametrize("collector", virtual.COLLECTORS)
def test_jdk_21_with_many_new_threads_gets_its_events_another_way(lab, collector):
    jvm = lab.jvm(*virtual.COLLECTORS[collector], jdk=21)
    sidecar = lab.attach(jvm, "--wall-interval", "10ms")
    jvm.ask("frozen 1")
    assert event_state(sidecar, "live") == "active"
    jvm.ask("churn 3600")
    states = {"live": "unavailable", "alloc": "active", "lock": "partial"}
    eventually(lambda: {name: event_state(sidecar, name) for name in states} == states, "the events to give way")
    hold_to_target(accuracy.method_rounds(jvm, sidecar, "alloc", 2))
    hold_to_target(accuracy.method_rounds(jvm, sidecar, "lock", 2))
    accuracy.check_allocated_classes(sidecar.past("allocs"))
    assert sidecar.past("heap").total(value="inuse_space") == 0


def test_a_thread_that_outlives_its_request_does_not_wait_for_its_endpoint(lab):
    jvm = traced_jvm(lab, "sdk", jdk=25)
    sidecar = follow(lab, jvm)
    jvm.ask("leaves")
    waits = eventually(lambda: sidecar.profile("wall", seconds=0.5).under("Truth.nap"), "its wait")
    assert not any("endpoint" in each.labels for each in waits)
