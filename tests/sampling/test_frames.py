"""What frames are called, and that they stay right while the JVM changes under the reader."""

import os
import re
import shutil
import signal
import time
from collections import defaultdict

import pytest

from harness import accuracy, places
from harness.pprof import names
from harness.processes import eventually

pytestmark = pytest.mark.alone

HIDDEN_FRAMES = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+ShowHiddenFrames"]


def collapsed(sidecar, name, **parameters):
    sidecar.catch_up()
    return sidecar.ok(f"/debug/pprof/{name}", format="collapsed", from_="-1h", **parameters).text


@pytest.mark.parametrize("late", [False, True], ids=["early", "late"])
def test_thread_stacks_equal_the_jvms_own_traces(lab, jdk, late):
    jvm = lab.jvm(*HIDDEN_FRAMES, "-Xbatch", jdk=jdk)
    if late:
        jvm.ask("traces")
    sidecar = lab.attach(jvm)
    if not late:
        jvm.ask("traces")
    expected = defaultdict(list)
    for thread, owner, method, line in map(str.split, (lab.directory / "traces.txt").read_text().splitlines()):
        expected[thread].append(
            (re.sub(r"(\$\$Lambda).*", r"\1", owner) + "." + method, int(line) if int(line) < 1 << 16 else 0)
        )
    threads = sidecar.profile("goroutine", threads="true")
    assert len(expected) == 8
    for thread, frames in expected.items():
        (sample,) = threads.under(thread=thread)
        assert [(frame.name, frame.line) for frame in sample.frames] == frames
        assert sample.labels["thread.state"] == "waiting"
    annotated = sidecar.ok("/debug/pprof/goroutine", format="collapsed", annotate="true").text
    assert re.search(r"Shapes\.\w+_\[i\]", annotated), "no inlined frame was put to the test"


def test_deadlocked_and_running_threads_are_in_the_snapshot(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, "--events", "alloc")
    jvm.ask("deadlock")
    jvm.tell("cpu 30")
    threads = eventually(lambda: (now := sidecar.profile("threads")).under("Truth.spin") and now, "the running thread")
    assert [(sample.labels["thread.state"], sample.frames[0].name) for sample in threads.under("Shapes.embrace")] == [
        ("blocked", "Shapes.embrace")
    ] * 2
    assert threads.duration == 0
    assert threads.total() == threads.total(value="goroutine") >= 5


def test_generated_and_odd_names_are_stable_text(lab, jdk):
    jvm = lab.jvm(jdk=jdk)
    sidecar = lab.attach(jvm)
    jvm.ask("names 1")
    samples = sidecar.past("profile", threads="true").under("Shapes.größe日本")
    assert {sample.labels["thread.name"] for sample in samples} == {'a;b "<c>"\n\\ \ufffd \ufffd 日本😀'}
    seen = {name for sample in samples for name in names(sample)}
    assert {"Shapes$$Lambda.invoke", "com.sun.proxy.$Proxy.run" if jdk < 17 else "jdk.proxy.$Proxy.run"} <= seen
    seen.discard("I2C/C2I adapters")  # HotSpot's own name for a stub
    assert not [name for name in seen if re.search(r"0x|Lambda\$\d|Proxy\d|Accessor\d|/", name)]
    lines = [line for line in collapsed(sidecar, "profile", threads="true").splitlines() if "größe" in line]
    assert lines
    assert all(re.fullmatch(r'\[a\\x3bb "<c>"\\x0a[^;]*\];java.lang.Thread.run;.* \d+', line) for line in lines)


def test_native_frames_of_late_libraries_and_of_the_jvms_threads(lab):
    shutil.copy(places.BUILD / "tests/libguest.so", lab.directory)
    jvm = lab.jvm("-Xbatch", "-XX:TieredStopAtLevel=1")  # so that compress is compiled in its only call
    sidecar = lab.attach(jvm, *accuracy.FINE)
    for command in ("native 1", "library", "guest 1", "garbage 1"):
        jvm.ask(command)
    profile = sidecar.past("profile")
    assert (
        profile.total("Truth.compress", "Java_java_util_zip_Deflater_deflateBytesBytes", "deflate")
        > profile.total("Truth.compress") * 0.8
    )
    assert profile.under("Truth.main", "Hazards.guestWork", "Java_Hazards_guestWork", "guest_leaf")
    # That frame is larger than all the bytes that are copied of a stack, and the Java frames are still there.
    assert profile.under("Truth.main", "Hazards.guestWork", "[unknown native]", "guest_large_frame", "guest_leaf")
    assert profile.under("Thread::call_run", "GangWorker::run")
    text = collapsed(sidecar, "profile", annotate="true")
    for kind in ("Truth.main_[0]", "Truth.compress_[j]", "guest_leaf_[n]", "Thread::call_run_[c]"):
        assert kind in text


def test_deleted_library_keeps_its_exported_names(lab):
    shutil.copy(places.BUILD / "tests/libguest.so", lab.directory)
    jvm = lab.jvm()
    jvm.ask("library")
    (lab.directory / "libguest.so").unlink()
    _, profile = accuracy.profile_of(jvm, lab.attach(jvm), "guest 1", "profile")
    assert profile.under("Truth.main", "Java_Hazards_guestWork", "[libguest.so]")


def test_stacks_stay_right_through_unloading_and_code_reuse(lab, jdk):
    jvm = lab.jvm("-XX:ReservedCodeCacheSize=8m", jdk=jdk)
    sidecar = lab.attach(jvm, *accuracy.FINE)
    _, profile = accuracy.profile_of(jvm, sidecar, "unload 3", "profile")
    result, guests = accuracy.wholeness("unload", profile, jdk, [], "main", ["Truth.main"]), set()
    for sample in profile.samples:
        found = re.search(
            r"(?:Guest(\w+)\.work(\w+) )?Hazards\$Guest(\w+)\.applyAsLong Hazards\.call(\w+)", " ".join(names(sample))
        )
        if found:
            guests.add(found[3])
            # A stale name would be that of another class, half of which the other caller calls.
            assert {found[1], found[2]} <= {found[3], None}
            number = ord(found[3][0]) - ord("a") + 26 * (ord(found[3][1]) - ord("a"))
            assert found[4] == ("Even", "Odd")[number.bit_count() % 2]
    assert len(guests) >= 10
    assert sidecar.metric("jvm_class_unloaded_total") > 0
    # A class that is gone before its sample is read can no longer be named, and is marked so.
    assert all(fault.endswith("[unwind failed]") for fault in result.faults), result.faults


def test_dead_code_does_not_take_the_names_of_its_successor(lab, jdk):
    """Up to JDK 17, unloaded code stays in place for a while, and points at memory that the next class gets."""
    jvm = lab.jvm("-XX:TieredStopAtLevel=1", "-XX:-Inline", jdk=jdk)
    jvm.ask("keep 300")
    sidecar = lab.attach(jvm, *accuracy.FINE)
    jvm.ask("keep 20")
    sidecar.catch_up()
    os.kill(sidecar.pid, signal.SIGSTOP)
    try:
        jvm.ask("keep 400")
        jvm.ask("replace")
    finally:
        os.kill(sidecar.pid, signal.SIGCONT)
    profile = sidecar.past("profile")
    frames = " ".join(name for sample in profile.samples for name in names(sample))
    assert set(re.findall(r"Guest(\w+)\.work", frames)) <= {"kept"}
    assert profile.total("Hazards.keep") + profile.total("[unwind failed]") > 100e6


def test_a_redefinition_counts_as_a_loaded_class(lab, jdk):
    """The sidecar trusts the methods that it knows for as long as that count stays."""
    jvm = lab.jvm(f"-javaagent:{lab.unique_jar()}", jdk=jdk)
    sidecar = lab.attach(jvm)
    jvm.ask("redefine 1")
    before = sidecar.metric("jvm_class_loaded_total")
    redefinitions = jvm.ask("redefine 1")["redefinitions"]
    assert sidecar.metric("jvm_class_loaded_total") - before >= redefinitions > 0


def test_the_last_moments_of_a_killed_jvm_have_names(lab):
    """Its samples have been waiting for up to a second, and then it does something new."""
    jvm = lab.jvm("-XX:TieredStopAtLevel=1")
    sidecar = lab.attach(jvm, "--events", "cpu")
    jvm.ask("cpu 4")
    sidecar.catch_up()
    jvm.tell("stubs 10")
    time.sleep(0.7)
    jvm.stop(signal.SIGKILL)
    sidecar.target(jvm.pid, "exited")
    profile = sidecar.profile("profile", from_="-1h")
    assert profile.total("Truth.stubs") > 2 * profile.total("[unwind failed]")


def test_stacks_stay_right_through_redefinition_and_deoptimisation(lab, jdk):
    jvm = lab.jvm(f"-javaagent:{lab.unique_jar()}", jdk=jdk)
    answer, profile = accuracy.profile_of(jvm, lab.attach(jvm, *accuracy.FINE), "redefine 3", "profile")
    assert answer["redefinitions"] >= 10
    result = accuracy.wholeness("redefine", profile, jdk, [], "runner", accuracy.THREAD_ROOTS)
    assert all(fault.endswith("[unwind failed]") for fault in result.faults), result.faults
    assert profile.total("java.lang.Thread.run", "Hazards$GuestXXXX.applyAsLong") > profile.total(thread="runner") * 0.8


@pytest.mark.parametrize("jdk", [21, 25])
def test_stubs_are_not_given_the_callers_of_earlier_calls(lab, jdk):
    """SHA-256's stubs leave return addresses in each other's frames, and a poll's stub starts with none of its own."""
    apart = [f"-XX:CompileCommand=dontinline,java.security.MessageDigest::{name}" for name in ("update", "digest")]
    polls = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+SafepointALot", "-XX:GuaranteedSafepointInterval=1"]
    jvm = lab.jvm(*apart, *polls, "-XX:CompileThresholdScaling=0.05", jdk=jdk)
    sidecar = lab.attach(jvm, *accuracy.FINE)

    def sample_more():
        _, profile = accuracy.profile_of(jvm, sidecar, "stubs 3", "profile")
        profile.samples = [each for each in profile.samples if re.match("SafepointBlob|sha256", names(each)[0])]
        result = accuracy.wholeness("stubs", profile, jdk, [], "main", ["Truth.main"])
        return result.samples >= accuracy.FEWEST_SAMPLES and result

    # A processor with SHA instructions spends little time there.
    result = eventually(sample_more, "enough samples in those stubs")
    assert all(fault.endswith("[unwind failed]") for fault in result.faults), result.faults
    del result.faults["SafepointBlob ends at [unwind failed]"]
    result.check()


@pytest.mark.parametrize(
    ("limit", "most"), [(["--max-depth", "10"], 10), ([], 2048), (["--max-stack-bytes", "4k"], 256)]
)
def test_deep_stack_keeps_its_leaf_end(lab, jdk, limit, most):
    jvm = lab.jvm(jdk=jdk)
    sidecar = lab.attach(jvm, *limit)
    _, profile = accuracy.profile_of(jvm, sidecar, "deep 1", "profile")
    samples = profile.under("Truth.spin")
    assert any(names(sample)[0] == "Truth.spin" for sample in samples)
    for sample in samples:
        callers = set(names(sample)[names(sample).index("Truth.spin") + 1 : -1])
        assert names(sample)[-1] == "[truncated]"
        assert callers <= {"Shapes.descend"}
        assert len(sample.frames) <= most + 1
        # A call into the JVM can use up a small limit by itself, with its frames or its saved registers.
        if not limit or names(sample)[0] == "Truth.spin":
            assert callers
            assert len(sample.frames) > most / 16
    assert sidecar.metric("stacks_total", outcome="truncated") > 0


@pytest.mark.parametrize("jdk", [21, 25, 27])
def test_virtual_threads_get_their_own_frames(lab, jdk):
    jvm = lab.jvm("-Djdk.virtualThreadScheduler.parallelism=3", jdk=jdk)
    sidecar = lab.attach(jvm, *accuracy.FINE)
    answer, cpu = accuracy.profile_of(jvm, sidecar, "virtual 3", "profile")
    ends = {"jdk.internal.vm.Continuation.enter", "[truncated]"}
    for samples in (cpu.under("Truth.spin"), sidecar.past("allocs").under("byte[]", "Shapes.virtualWorker")):
        assert all("Shapes.virtualWorker" in names(sample) and names(sample)[-1] in ends for sample in samples)
        whole = [sample for sample in samples if names(sample)[-1] != "[truncated]"]
        assert {names(sample).count("Shapes.virtualWorker") for sample in whole} == {41}
    accuracy.against_answer(answer, sidecar.past("mutex"), [("Shapes", "virtualWaiter")], 1e6, 0.05)[0].check()


def test_share_of_older_code_is_reported_with_its_cure(lab):
    warm, prepared = lab.jvm(), lab.jvm("-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints")
    for jvm, is_older in ((warm, True), (prepared, False)):
        jvm.ask("cpu 1")
        lab.attach(jvm).stop()  # the next sidecar must still know which code is older
        sidecar = lab.attach(jvm)
        jvm.ask("cpu 1")
        summary = sidecar.ok("/debug/pprof/profile", from_="-1h", format="summary").text
        older = sidecar.target(jvm.pid)["older_code"]
        assert ("-XX:+DebugNonSafepoints" in summary) == ("-XX:+DebugNonSafepoints" in older["message"]) == is_older
        assert (older["share"] > 0) == is_older


def test_jdk8_says_why_it_has_no_live_heap(lab):
    jvm = lab.jvm(jdk=8)
    sidecar = lab.attach(jvm)
    target, heap = sidecar.target(jvm.pid), sidecar.profile("heap")
    assert target["java_version"].startswith("1.8.0_")
    assert {name: event["state"] for name, event in target["events"].items()} == {
        "cpu": "active", "wall": "active", "lock": "active", "alloc": "active", "live": "unavailable",
        "holders": "active", "exceptions": "active", "offheap": "active", "nativemem": "off", "nativelock": "off",
    }  # fmt: skip
    assert heap.total(value="inuse_space") == 0
    assert [comment.split()[0] for comment in heap.comments if "JDK 11" in comment] == ["live"]
