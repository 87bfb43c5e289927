"""Who holds a lock while others wait for it, and who waits for ever."""

import itertools
import math
import os
import re
import subprocess
import time

import pytest

from harness import places
from harness.accuracy import Total, hold_to_target
from harness.incidents import findings
from harness.pprof import names
from harness.processes import eventually

VIRTUAL = "-Dvirtual=true"
# Carriers that are pinned must not keep the other threads from running.
CARRIERS = "-Djdk.virtualThreadScheduler.parallelism=12"
JVMS = [
    *((jdk, []) for jdk in places.JDKS),
    (21, [VIRTUAL, CARRIERS]),
    (25, [VIRTUAL]),
    (27, [VIRTUAL]),
    (25, ["-XX:+UseZGC", "-XX:+UseCompactObjectHeaders"]),
]
STOCK, LOCK = "Troubles$Stock", "java.util.concurrent.locks.ReentrantLock$"


def holder_rounds(jvm, sidecar):
    waited = {"holdStock": 0, "holdOrders": 0}
    while True:
        answer = jvm.ask("slowHolder 2")
        profile = sidecar.past("holders")
        assert not profile.under("Troubles.rest")
        assert not profile.under(thread="innocent-job")
        waited = {method: amount + answer[method] for method, amount in waited.items()}
        yield [
            Total(method, profile.total(f"Troubles.{method}", leaf), waited[method], math.inf, 0.1)
            for method, leaf in (("holdStock", STOCK), ("holdOrders", f"{LOCK}FairSync"))
        ]


def deadlocked(sidecar):
    """Each thread's name, with that of the thread that it waits for."""
    samples = sidecar.profile("goroutine", threads="true").samples
    return {each.labels["thread.name"]: each.labels["lock.holder"] for each in samples if "deadlock" in each.labels}


@pytest.mark.parametrize(("jdk", "flags"), JVMS, ids=lambda value: "".join(value) if isinstance(value, list) else value)
def test_holders_are_charged_and_deadlocks_found(lab, jdk, flags):
    jvm = lab.jvm("-Xcheck:jni", *flags, jdk=jdk)
    sidecar = lab.attach(jvm, "--events", "lock", "--holders-interval", "20ms")
    jvm.ask("slowHolder 0")
    hold_to_target(holder_rounds(jvm, sidecar))
    assert sidecar.metric("jvm_deadlocked_threads") == 0

    jvm.ask("deadlocks")
    time.sleep(0.5)
    jvm.ask("collect")  # it moves the locks, and changes how an unmounted thread refers to them
    eventually(lambda: sidecar.metric("jvm_deadlocked_threads") == 6, "the deadlocks")
    pairs = itertools.product(["monitors", "locks", "both"], itertools.permutations(["left", "right"]))
    expected = {f"{cycle}-{own}": f"{cycle}-{other}" for cycle, (own, other) in pairs}
    eventually(lambda: deadlocked(sidecar) == expected, "a thread dump that has them")
    eventually(lambda: sidecar.metric("finding_active", kind="deadlock") == 1, "the alert")
    for own, other in expected.items():
        told = rf'"{own}" waits for a \S+ that "{other}" holds, in Troubles.take \(Troubles.java:'
        eventually(lambda told=told: re.search(told, " ".join(each["message"] for each in findings(sidecar))), told)
    assert findings(sidecar)[0]["kind"] == "deadlock"
    assert "JNI" not in jvm.noise + jvm.log


@pytest.mark.parametrize(("jdk", "flags"), [(8, []), (21, [VIRTUAL]), (25, [])])
def test_a_running_holder_is_charged_only_inside_the_lock(lab, jdk, flags):
    jvm = lab.jvm(*flags, "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Troubles::*side*", jdk=jdk)
    sidecar = lab.attach(jvm, "--events", "lock", "--holders-interval", "20ms")

    def has_both():
        jvm.ask("busyHolders 1")
        profile = sidecar.past("holders")
        assert not profile.under("Troubles.outside", STOCK)
        assert not profile.under("Troubles.outside", f"{LOCK}FairSync")
        assert not profile.under("Troubles.insideLock", STOCK)
        assert not profile.under("Troubles.insideMonitor", f"{LOCK}FairSync")
        return profile.under("Troubles.insideMonitor", STOCK) and profile.under("Troubles.insideLock")

    eventually(has_both, "samples inside both locks")


@pytest.mark.parametrize(("jdk", "flags"), [(8, []), (25, []), (25, [VIRTUAL])])
def test_retaking_a_lock_in_await_is_contention_and_the_await_is_not(lab, jdk, flags):
    jvm = lab.jvm(*flags, jdk=jdk)
    sidecar = lab.attach(jvm, "--events", "lock", "--holders-interval", "20ms")

    def rounds():
        waited = 0
        while True:
            waited += jvm.ask("retake 1")["awaitReady"]
            yield [
                Total("the wait", sidecar.past("lock").total("Troubles.awaitReady"), waited, math.inf, 0.1),
                Total("the holder", sidecar.past("holders").total("Troubles.retake"), waited, math.inf, 0.1),
            ]

    hold_to_target(rounds())


@pytest.mark.parametrize("jdk", [8, 25])
def test_workers_that_have_been_signalled_and_lack_a_core_wait_for_no_lock(lab, jdk):
    jvm = lab.jvm(jdk=jdk, prefix=["taskset", "-c", str(min(os.sched_getaffinity(0)))])
    sidecar = lab.attach(jvm, "--events", "lock", "--holders-interval", "10ms", "--lock-interval", "1us")
    jvm.ask("handOver 4")
    unheld, waited = sidecar.past("holders").total("[no holder]"), sidecar.past("lock").total()
    assert unheld <= 2 * waited + 0.2e9


def test_waits_that_time_out_are_no_deadlock(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, "--events", "lock")
    jvm.ask("crossings 7")
    samples = sidecar.past("holders").under("Troubles.tryBriefly")
    assert samples
    assert not [sample for sample in samples if "deadlock" in sample.labels]


def test_a_deadlock_from_before_the_attach_is_diagnosed_with_no_sidecar(lab):
    jvm = lab.jvm()
    jvm.ask("deadlocks")
    command = [places.SIDELIGHT, "diagnose", "-d", "6", str(jvm.pid)]

    def diagnosis():
        text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        return text.count("critical: deadlock") == 3 and text

    assert '"monitors-left" waits for a Troubles$Stock that "monitors-right" holds' in eventually(
        diagnosis, "all three"
    )


def test_thread_dumps_and_flight_recordings_name_the_holder(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, "--holders-interval", "20ms")
    jvm.ask("idle 3")
    jvm.tell("slowHolder 100")
    waits = 'blocked\n    waits for a Troubles$Stock held by "stock-job"\n    at Troubles.needStock (Troubles.java:'
    for debug, shown in ((1, f'3 threads "buyer-N", {waits}'), (2, f'1 thread "buyer-2", {waits}')):
        eventually(
            lambda debug=debug, shown=shown: shown in sidecar.ok("/debug/pprof/goroutine", debug=debug).text, shown
        )
    text = sidecar.ok("/debug/pprof/goroutine", debug=1).text
    assert re.match(r"Total +\d+ threads\n", text)
    assert '3 threads "pool-N-thread-N", waiting, idle\n' in text

    def owners():
        file = lab.directory / "locks.jfr"
        file.write_bytes(sidecar.ok("/debug/pprof/mutex", format="jfr", from_="-1h", include="*needStock").body)
        command = [places.java_home(17) / "bin/jfr", "print", "--events", "jdk.JavaMonitorEnter", file]
        return re.findall(r'previousOwner = "(.*?)"', subprocess.check_output(command, text=True))

    eventually(lambda: "stock-job" in owners(), "an owner")
    assert not {"orders-job", "innocent-job"} & set(owners())
    assert {names(sample)[0] for sample in sidecar.past("holders").under("Troubles.holdStock")} == {STOCK}
