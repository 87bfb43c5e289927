"""Our flight recordings, as the JDK, Mission Control, async-profiler's converter and `sidelight report` read them."""

import re
import subprocess
from collections import Counter
from types import SimpleNamespace

import pytest

from harness import places
from harness.memory import leaky_jvm
from support import reports
from support.reports import collapsed_stacks, sidelight


@pytest.fixture(scope="module")
def recorded(shared_lab):
    """All events in one file, with native frames and classes that have no package; and each as pprof."""
    jvm = leaky_jvm(shared_lab)
    jvm.ask("leaky")
    sidecar = shared_lab.attach(jvm, "--events", "cpu,page-faults")
    sidelight(shared_lab, "start", "--all", "-e", "cpu,exceptions", jvm.pid)
    for command in ("leak 8", "mallocs 40", "mutexes 1", "lock 1", "native 1", "collect", "pacedExceptions 1"):
        jvm.ask(command)
    sidelight(shared_lab, "stop", "-f", "all.jfr", jvm.pid)
    sidelight(shared_lab, "stop", "-f", "all.pprof", jvm.pid)

    def stacks(event, *options, file=None):
        name = file or f"all-{event}.pprof"
        found = collapsed_stacks(sidelight(shared_lab, "report", name, "-e", event, "-o", "collapsed", *options).stdout)
        assert found.total() > 0
        return +found

    return SimpleNamespace(file=shared_lab.directory / "all.jfr", stacks=stacks, sidecar=sidecar)


def assert_same(found, wanted, rounded):
    """A count is a share of the time, and two formats round each stack's in their own way."""
    if rounded:
        assert found.total() == wanted.total()
        ours, theirs = ([n for stack, n in each.items() if "Truth.compress" in stack] for each in (wanted, found))
        assert theirs
        assert sum(theirs) == pytest.approx(sum(ours), abs=len(ours) + len(theirs))
    else:
        assert found == wanted


@pytest.mark.parametrize(
    ("event", "more"),
    [(event, []) for event in ("cpu", "wall")]
    + [(event, ["--total"]) for event in ("alloc", "live", "lock", "nativelock", "nativemem")]
    + [("nativemem", ["--total", "--leak"])],
)
def test_the_converter_finds_each_events_stacks_and_totals(recorded, event, more):
    found = reports.converted(recorded.file, f"--{event}", *more)
    assert_same(found, recorded.stacks(event, *more[:1]), rounded=not more)


def test_the_converter_tells_threads_and_states_apart(recorded):
    found = reports.converted(recorded.file, "--state", "blocked", "--threads")
    assert {re.sub(r" tid=\d+", "", stack[0]) for stack in found if "Truth.enterMonitor" in stack} <= {
        "[monitor-0]",
        "[monitor-1]",
    }
    assert any("Truth.enterMonitor" in stack for stack in found)
    assert not any("Truth.compress" in stack for stack in found)


@pytest.mark.parametrize("event", ["cpu", "wall", "alloc", "live", "lock", "nativemem", "nativelock", "exceptions"])
def test_report_reads_it_back(recorded, event):
    rounded = event in ("cpu", "wall")
    options = [] if rounded else ["--total"]
    assert_same(recorded.stacks(event, *options, file="all.jfr"), recorded.stacks(event, *options), rounded)


def test_a_value_that_a_recording_lacks_is_never_shown(recorded, lab):
    assert (
        "has no values of contentions"
        in sidelight(lab, "report", recorded.file, "-e", "lock", "--value", "contentions", status=1).stderr
    )
    assert " of delay " in sidelight(lab, "report", recorded.file, "-e", "lock").stdout


def test_the_jdk_and_mission_control_find_the_same_totals(recorded):
    events = reports.jfr_events(recorded.file)

    def values(*types):
        return [each["values"] for each in events if each["type"] in types]

    assert len(values("jdk.ExecutionSample")) == recorded.stacks("cpu").total()
    assert len(values("profiler.WallClockSample")) == recorded.stacks("wall").total()
    assert sum(each["weight"] for each in values("jdk.ObjectAllocationSample")) == recorded.stacks("alloc").total()
    waits = values("jdk.JavaMonitorEnter", "jdk.ThreadPark")
    assert sum(reports.nanoseconds(each["duration"]) for each in waits) == recorded.stacks("lock", "--total").total()

    listed = reports.mission_control_events(recorded.file)
    assert Counter(each[0] for each in listed) == Counter(each["type"] for each in events)
    in_zlib = sum(each[0] == "jdk.ExecutionSample" and "Truth.compress" in each for each in listed)
    assert (
        in_zlib
        == sum(n for stack, n in recorded.stacks("cpu", file="all.jfr").items() if "Truth.compress" in stack)
        > 0
    )


@pytest.mark.parametrize("version", [8, 11, 17, 25])
def test_jfr_prints_as_text(recorded, version):
    printed = subprocess.check_output([places.java_home(version) / "bin/jfr", "print", recorded.file], text=True)
    for expected in ("Truth.compress(", ".deflate()", "objectClass = byte[]", "monitorClass = Truth$Ledger"):
        assert expected in printed
    assert "null." not in printed


def test_two_views_of_one_time_keep_their_own_stacks_when_joined(recorded, lab):
    parts = [
        recorded.sidecar.ok("/debug/pprof/cpu", from_="0", format="jfr", pauses="false", **{how: "Truth.compress"}).body
        for how in ("include", "exclude")
    ]
    for name, content in (("first.jfr", parts[0]), ("both.jfr", b"".join(parts))):
        (lab.directory / name).write_bytes(content)
    command = [places.java_home(17) / "bin/jfr", "print", "--stack-depth", "64"]
    first, both = (subprocess.check_output([*command, lab.directory / name]) for name in ("first.jfr", "both.jfr"))
    assert first.count(b"Truth.compress(") == both.count(b"Truth.compress(") > 0


def test_cpu_and_perf_samples_are_not_mixed_in_one_recording(recorded, lab):
    sidelight(lab, "-e", "cpu,page-faults", "--from", "-1m", "-f", "both.jfr", recorded.sidecar.url)
    assert len(list(lab.directory.glob("both*.jfr"))) == 2
