"""`sidelight report` on the recordings of the JDK and of async-profiler."""

import json
import re
import struct
import subprocess
from collections import Counter
from types import SimpleNamespace

import pytest

from harness import places
from harness.memory import leaky_jvm
from harness.pprof import Profile
from harness.processes import TIMEOUT
from support import recordings, reports
from support.reports import collapsed_stacks, sidelight

MILLISECOND = 10**6
JDKS = [8, 11, 17, 21, 25]
DEPTH = 4


def finish(jvms, *commands):
    """All work at the same time, and write their recordings as they exit."""
    for jvm in jvms:
        for command in (*commands, "exit"):
            jvm.tell(command)
    for jvm in jvms:
        assert jvm.popen.wait(TIMEOUT) == 0, jvm.log


def stacks(lab, file, event, *options):
    return collapsed_stacks(sidelight(lab, "report", file, "-e", event, "-o", "collapsed", *options).stdout)


def jcmd(jvm, *words):
    subprocess.run([places.java_home(17) / "bin/jcmd", str(jvm.pid), *words], check=True, stdout=subprocess.DEVNULL)


@pytest.fixture(scope="module")
def by_jdk(shared_lab):
    jvms = []
    for version in JDKS:
        # The JDK's own settings, but for waits as short as Truth's.
        settings = next(places.java_home(version).glob("**/lib/jfr/profile.jfc")).read_text()
        (shared_lab.directory / f"{version}.jfc").write_text(
            re.sub(r'(ion-threshold"|ing-threshold")>10 ms', r"\1>1 ms", settings)
        )
        more = ",jdk.CPUTimeSample#enabled=true,method-trace=Truth::enterMonitor" if version == 25 else ""
        start = f"-XX:StartFlightRecording=settings=./{version}.jfc,filename={version}.jfr{more}"
        jvms.append(shared_lab.jvm(start, "-XX:TieredStopAtLevel=1", jdk=version, ready=False))
    finish(jvms, "lock 1", "alloc 1", "stubs 1")
    return {version: shared_lab.directory / f"{version}.jfr" for version in JDKS}


def top_of(event):
    """The innermost frames, as we name them."""
    frames = (event["stackTrace"] or {"frames": []})["frames"]
    names = [(frame["method"]["type"]["name"], frame["method"]["name"]) for frame in reversed(frames)]
    return tuple(
        re.sub(r"(\$\$Lambda).*|[+./](0x|\d).*", r"\1", owner).replace("/", ".") + "." + name for owner, name in names
    )


def tops(found, skipped=0):
    summed = Counter()
    for stack, value in found.items():
        summed[tuple(frame for frame in stack[: len(stack) - skipped] if not frame.startswith("["))[-DEPTH:]] += value
    return +summed


@pytest.mark.parametrize("version", JDKS)
def test_the_jdks_recordings_have_the_stacks_and_totals_that_jfr_prints(by_jdk, lab, version):
    file, printed = by_jdk[version], {}
    types = "jdk.ExecutionSample,jdk.CPUTime*,jdk.ObjectAllocation*,jdk.JavaMonitorEnter,jdk.ThreadPark"
    for event in reports.jfr_events(file, types, DEPTH):
        printed.setdefault(event["type"].removeprefix("jdk."), []).append(event["values"])

    cpu = Counter()
    for event in printed["CPUTimeSample" if version == 25 else "ExecutionSample"]:
        cpu[top_of(event)] += reports.nanoseconds(event["samplingPeriod"]) if version == 25 else 10 * MILLISECOND
    assert tops(stacks(lab, file, "cpu", "--total", "-X", "[dropped]")) == cpu

    allocated = sum(each["tlabSize"] for each in printed.get("ObjectAllocationInNewTLAB", []))
    allocated += sum(each["allocationSize"] for each in printed.get("ObjectAllocationOutsideTLAB", []))
    allocated += sum(each["weight"] for each in printed.get("ObjectAllocationSample", []))
    report = json.loads(sidelight(lab, "report", file, "-e", "alloc", "-o", "json").stdout)
    earlier = re.search(r"also counts ([\d.]+)(\w+) that was allocated before", " ".join(report["notes"]))
    earlier_bytes = float(earlier[1]) * {"B": 1, "KiB": 1 << 10, "MiB": 1 << 20}[earlier[2]] if earlier else 0
    assert allocated - report["total"] == pytest.approx(earlier_bytes, rel=0.01)
    assert ["long[]", "class"] in report["frames"]

    waits = Counter()
    locked = [each for each in printed["ThreadPark"] if "Reentrant" in (each["parkedClass"] or {"name": ""})["name"]]
    assert 0 < len(locked) < len(printed["ThreadPark"]), "a thread has also waited for a queue"
    for event in locked + printed["JavaMonitorEnter"]:
        waits[top_of(event)] += reports.nanoseconds(event["duration"])
    # The JDK rounds both ends of a wait to nanoseconds.
    assert tops(stacks(lab, file, "lock", "--total"), skipped=1) == pytest.approx(
        waits, abs=2 * len(printed["ThreadPark"]) + 1000
    )


def test_the_converter_finds_the_same_allocations_in_a_recording_of_the_jdk(by_jdk, lab):
    with_stacks = stacks(lab, by_jdk[11], "alloc", "-X", "[unwind failed]")  # it drops the others
    assert with_stacks.total() == reports.converted(by_jdk[11], "--alloc", "--total").total() > 0


def test_what_was_allocated_before_a_recording_is_left_out(lab):
    jvm = lab.jvm()
    before = 2 * jvm.ask("leak 128")["leakKept"]
    jcmd(jvm, "JFR.start", "filename=late.jfr", "settings=profile")
    jcmd(jvm, "JFR.start")  # which begins another chunk, before the thread's first sample
    finish([jvm], "leak 32")
    assert (
        sum(
            each["values"]["weight"]
            for each in reports.jfr_events(lab.directory / "late.jfr", "jdk.ObjectAllocationSample")
        )
        > before
    )
    assert 0 < stacks(lab, "late.jfr", "alloc", "--thread", "main").total() < 70 << 20


@pytest.fixture(scope="module")
def theirs(shared_lab):
    agent = reports.async_profiler(shared_lab)
    exact = "event=ctimer,interval=5ms,wall=20ms,alloc,lock=0,nativelock=0,nativemem=0"
    settings = {
        "exact": exact,
        "usual": "all,event=ctimer",
        "with_jdk": "event=ctimer,wall=20ms,nobatch,trace=Truth.enterMonitor,jfrsync=default",
    }
    jvms = [leaky_jvm(shared_lab, f"{agent}=start,{each},file={name}.jfr") for name, each in settings.items()]
    for jvm in jvms:
        jvm.ask("leaky")
    finish(jvms, "leak 64", "mallocs 40", "mutexes 1", "lock 1", "native 1", "collect")
    return SimpleNamespace(**{name: shared_lab.directory / f"{name}.jfr" for name in settings})


def in_our_words(converted):
    named = Counter()
    for stack, value in converted.items():
        frames = (re.sub(r"(\$\$Lambda)\$\d+", r"\1", re.sub(r"^/.*/(.*)", r"[\1]", frame)) for frame in stack)
        named[tuple(frames)] += value
    return named


@pytest.mark.parametrize(
    ("event", "ours", "options"),
    [
        ("cpu", [], []),
        ("wall", [], []),
        ("alloc", [], ["--total"]),
        ("lock", [], []),
        ("nativelock", [], []),
        ("nativemem", ["--nofree"], ["--total"]),
        ("nativemem", [], ["--total", "--leak", "--tail", "0"]),
    ],
)
def test_async_profilers_recordings_have_the_stacks_and_totals_that_its_converter_finds(
    theirs, lab, event, ours, options
):
    found = stacks(lab, theirs.exact, event, *ours)
    assert found.total() > 0
    assert found == in_our_words(reports.converted(theirs.exact, f"--{event}", "--norm", *options))


def test_times_follow_async_profilers_intervals(theirs, lab):
    for file, event, interval in [
        (theirs.exact, "cpu", 5),
        (theirs.exact, "wall", 20),
        (theirs.usual, "cpu", 10),
        (theirs.usual, "wall", 50),
    ]:
        assert stacks(lab, file, event, "--total").total() == stacks(lab, file, event).total() * interval * MILLISECOND
    waited = reports.converted(theirs.exact, "--lock", "--total").total()
    assert stacks(lab, theirs.exact, "lock", "--total").total() == pytest.approx(waited, rel=1e-5)
    assert any("Truth.enterMonitor" in stack for stack in stacks(lab, theirs.exact, "wall", "--state", "blocked"))


def test_a_sampled_object_or_block_stands_for_its_interval(theirs, lab):
    printed = reports.jfr_events(theirs.usual, "profiler.LiveObject,profiler.Malloc")
    for event, options, field in [("live", [], "allocationSize"), ("nativemem", ["--nofree"], "size")]:
        sizes = [each["values"][field] for each in printed if field in each["values"]]
        assert (
            stacks(lab, theirs.usual, event, *options).total() == sum(max(size, (512 << 10) - 1) for size in sizes) > 0
        )
    leaked = reports.collapsed_total(
        sidelight(lab, "report", theirs.usual, "-e", "live", "-o", "collapsed").stdout, "Truth.leak"
    )
    assert leaked == pytest.approx(64 << 20, rel=0.5)


def test_chunks_of_the_jdk_and_of_async_profiler_cover_their_time_once(theirs, lab):
    report = json.loads(sidelight(lab, "report", theirs.with_jdk, "-o", "json").stdout)
    assert report["total"] == reports.converted(theirs.with_jdk, "--cpu").total() > 0
    assert report["sampled_seconds"] <= report["to"] - report["from"] + 0.002


def test_traced_calls_and_wall_samples_of_the_older_kind(theirs, by_jdk, lab):
    assert stacks(lab, theirs.with_jdk, "wall").total() == reports.converted(theirs.with_jdk, "--wall").total() > 0
    calls = {theirs.with_jdk: reports.converted(theirs.with_jdk, "--trace").total()}
    calls[by_jdk[25]] = len(reports.jfr_events(by_jdk[25], "jdk.MethodTrace"))
    for file, count in calls.items():
        assert stacks(lab, file, "calls").total() == count > 0
        assert {stack[-2:] for stack in stacks(lab, file, "calls")} == {("Truth.lambda$lock$2", "Truth.enterMonitor")}


def test_joined_or_zipped_recordings_add_up(by_jdk, theirs, lab):
    files = [by_jdk[8], theirs.exact, by_jdk[21]]
    (lab.directory / "joined.jfr").write_bytes(b"".join(file.read_bytes() for file in files))
    subprocess.run(["gzip", lab.directory / "joined.jfr"], check=True)
    apart = sum((stacks(lab, file, "cpu", "--total") for file in files), Counter())
    assert stacks(lab, "joined.jfr.gz", "cpu", "--total") == apart


def test_report_says_which_events_a_recording_has(theirs, by_jdk, lab):
    assert (
        "-e chooses another: wall, alloc, lock, live, nativemem, nativelock"
        in sidelight(lab, "report", theirs.usual).stderr
    )
    assert (
        "no profile of wall, only of cpu, alloc, lock"
        in sidelight(lab, "report", by_jdk[17], "-e", "wall", status=1).stderr
    )
    sidelight(lab, "report", theirs.usual, "-e", "cpu,alloc", "-f", "two.pprof")
    assert (
        Profile((lab.directory / "two-cpu.pprof").read_bytes()).total()
        == stacks(lab, theirs.usual, "cpu", "--total").total()
    )


def test_todays_profile_is_compared_with_a_saved_recording(theirs, by_jdk, lab):
    jvm = lab.jvm()
    sidelight(lab, "start", "-e", "cpu,lock", jvm.pid)
    for command in ("cpu 1", "lock 1"):
        jvm.ask(command)
    sidelight(lab, "stop", "-f", "today.pprof", jvm.pid)

    def compared(event, base):
        text = sidelight(lab, "report", f"today-{event}.pprof", "--base", base, "--total", "-o", "collapsed").stdout
        return {
            stack: (int(then), int(now)) for stack, then, now in (line.rsplit(" ", 2) for line in text.splitlines())
        }

    for base in (theirs.exact, *by_jdk.values()):
        waits = compared("lock", base)
        ((then, now),) = [
            values
            for stack, values in waits.items()
            if stack.endswith(";Truth.enterMonitor;Truth$Ledger") and values[1]
        ]
        # The frames below the lambda are those of another JDK.
        assert now > 0
        assert then > 0 or base in (by_jdk[21], by_jdk[25])
    table = sidelight(lab, "report", "today-cpu.pprof", "--base", theirs.exact, "--total", "-o", "flat").stdout
    assert re.search(r" \+\d.*Truth\.spin$", table, re.MULTILINE)
    assert re.search(r" -\d.*Truth\.compress$", table, re.MULTILINE)


def with_word(recording, index, number):
    return recording[: 8 * index] + struct.pack(">q", number) + recording[8 * index + 8 :]


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda whole: whole[:30], "it is cut short"),
        (lambda whole: whole[:-1], "it is cut short, or is still being written"),
        (lambda whole: with_word(whole, 3, 0), "still being written"),
        (lambda whole: whole + whole[:5000], "are whole chunks, which `head -c` can keep, but then it is cut short"),
        (lambda whole: whole + b"\n", "no chunk of a flight recording"),
        (lambda whole: whole[:4] + b"\0\0\0\x09" + whole[8:], "version 0.9 of the format"),
        (lambda whole: with_word(whole, 7, 0), "impossible header"),
        (lambda whole: with_word(whole, 3, 68), "it is damaged"),
        (lambda whole: whole[:68] + bytes(8) + whole[76:], "an event has an impossible size"),
    ],
)
def test_a_damaged_recording_is_refused_with_its_cause(by_jdk, lab, damage, words):
    (lab.directory / "bad.jfr").write_bytes(damage(by_jdk[17].read_bytes()))
    assert words in sidelight(lab, "report", "bad.jfr", status=1).stderr


@pytest.mark.parametrize(
    ("types", "words"),
    [
        ({"Loop": "again:Loop"}, "a type contains itself"),
        ({"Loop": "all:[T0", "T9": ""} | {f"T{n}": f"a:T{n + 1} " * 30 for n in range(9)}, "too much work"),
        ({"Loop": ""} | {f"T{n}": "" for n in range(70_000)}, "limit of 65,536 types"),
    ],
)
def test_types_that_would_take_for_ever_are_refused(lab, types, words):
    (lab.directory / "bad.jfr").write_bytes(recordings.chunk(types, {"Loop": [[1]]}, []))
    assert words in sidelight(lab, "report", "bad.jfr", status=1).stderr


def test_a_recording_without_its_settings_has_counts_but_no_time(lab):
    samples = [("jdk.ExecutionSample", 1, 1, 1, 0)] * 3 + [("jdk.ExecutionSample", 2, 2, 2, 0)]
    (lab.directory / "bare.jfr").write_bytes(recordings.recording(*samples))
    assert stacks(lab, "bare.jfr", "cpu", "-t") == {
        ("[main]", "a.B$$Lambda.run", "a.B.run"): 3,
        ("[t2]", "[truncated]", "a.B.run"): 1,
    }
    assert "give that with -i" in sidelight(lab, "report", "bare.jfr", "--total", status=1).stderr
    assert stacks(lab, "bare.jfr", "cpu", "--total", "-i", "20ms").total() == 80 * MILLISECOND
    (lab.directory / "other.jfr").write_bytes(recordings.recording(*samples, by_async_profiler=True, event="LLC-loads"))
    assert "samples of LLC-loads, which are left out" in sidelight(lab, "report", "other.jfr", status=1).stderr
