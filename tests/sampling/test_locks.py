"""Histograms of waits for Java's locks, and the native frames of a thread that waits for a mutex."""

import json
import re
import shutil

import pytest

from harness import places
from harness.pprof import names
from harness.processes import eventually

pytestmark = pytest.mark.alone

DOOR, GATE = "Holders$Door", "java.util.concurrent.locks.ReentrantLock$NonfairSync"
# Each time is far above a power of two of nanoseconds.
WAITS = [("door", 25, "ann"), ("door", 25, "bob"), ("door", 200, "ann"), ("gate", 50, "bob"), ("gate", 100, "cy-1")]


def assert_holds(histogram, waits):
    """Each wait is a pair: how long the lock was held against it, and what the waiting thread measured around it."""
    lengths = [length for length, count in enumerate(histogram["counts"]) for _ in range(count)]
    least, most = (sorted(times) for times in zip(*waits, strict=True))
    assert len(lengths) == len(waits)
    for length, low, high in zip(lengths, least, most, strict=True):
        assert low.bit_length() <= length <= high.bit_length()
    assert sum(least) * 0.9 <= histogram["delay"] <= sum(most)


@pytest.mark.parametrize("jdk", [8, 25, 26, 27])
def test_waits_are_counted_by_class_and_by_thread(lab, jdk):
    jvm = lab.jvm(jdk=jdk, main="Holders")
    sidecar = lab.attach(jvm)
    sidecar.catch_up()
    waits = [(held * 10**6, jvm.ask(f"{lock} {held} {thread}")["waited"]) for lock, held, thread in WAITS]
    sidecar.catch_up()
    for period in ({}, {"from_": "-1h"}):
        asked = {"include": "Holders.enter*"} | period
        report = json.loads(sidecar.ok("/debug/pprof/lock", format="json", **asked).body)
        by_class, by_thread = ({row["name"]: row for row in report[f"waits_by_{key}"]} for key in ("class", "thread"))
        assert (by_class.keys(), by_thread.keys()) == ({DOOR, GATE}, {"ann", "bob", "cy-N"})
        assert_holds(by_class[DOOR], waits[:3])
        assert_holds(by_class[GATE], waits[3:])
        assert_holds(by_thread["ann"], [waits[0], waits[2]])
        assert_holds(by_thread["bob"], [waits[1], waits[3]])
        assert_holds(by_thread["cy-N"], waits[4:])

        summary = sidecar.ok("/debug/pprof/lock", format="summary", **asked).text
        sections = summary.partition("Waits by lock class\n")[2].split("\nWaits by thread\n")
        for section, histograms in zip(sections, (by_class, by_thread), strict=True):
            shown = re.findall(r"^  (\S+): (\d+) waits?, .*\n((?: .* to .*\n)+)", section, re.MULTILINE)
            assert [name for name, _, _ in shown] == list(histograms), summary
            for name, total, bars in shown:
                counts = histograms[name]["counts"]
                used = [length for length, count in enumerate(counts) if count]
                assert int(total) == sum(counts)
                assert [int(bar.split()[3]) for bar in bars.splitlines()] == counts[used[0] : used[-1] + 1]
    assert "  cy-1: 1 wait, " in sidecar.ok("/debug/pprof/lock", format="summary", threads="true", from_="-1h").text


def test_thread_that_waits_for_a_mutex_has_native_and_java_frames(lab, jdk):
    shutil.copy(places.BUILD / "tests/libturnstile.so", lab.directory)
    jvm = lab.jvm(jdk=jdk, main="Holders")
    sidecar = lab.attach(jvm, "--wall-interval", "10ms")
    jvm.ask("close")
    eventually(lambda: sidecar.past("wall").under("turnstile_wait"), "a sample in the library", patience=10)
    samples = sidecar.profile("wall", seconds=0.2).under(thread="at-turnstile")
    samples += sidecar.profile("goroutine").under(thread="at-turnstile")
    assert len(samples) >= 2
    for sample in samples:
        stack = names(sample)
        in_libc, callers = stack[: stack.index("turnstile_wait")], stack[stack.index("turnstile_wait") + 1 :]
        assert "pthread_mutex_lock" in in_libc[-1]
        assert callers[:3] == ["Java_Holders_passTurnstile", "Holders.passTurnstile", "Holders.enterTurnstile"]
        assert callers[-1] == "Holders$Waiter.run"
        assert sample.labels["thread.state"] == "native"
    assert jvm.ask("open")["waited"] > 0
