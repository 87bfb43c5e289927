"""One profile from the command line: alone, beside a sidecar, and by a sidecar's URL."""

import json
import os
import pty
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import places
from harness.pprof import Profile
from harness.processes import TIMEOUT, clean_environment, eventually
from support import reports
from support.reports import collapsed_stacks, collapsed_total, sidelight

pytestmark = pytest.mark.alone


@pytest.fixture
def busy(lab):
    jvm = lab.jvm()
    jvm.tell("cpu 300")
    return jvm


def test_the_familiar_commands_run_one_after_another(lab):
    jvm = lab.jvm()
    jvm.tell("alloc 300")
    summary = sidelight(lab, "-e", "cpu", "-d", 1, "-o", "summary", jvm.pid).stdout
    assert int(re.search(r"Total samples +: (\d+)", summary)[1]) > 0
    assert "Frame buffer usage" in summary
    sidelight(lab, "-e", "cpu", "-d", 1, "-f", "cpu.html", jvm.pid)
    sidelight(lab, "-e", "alloc", "-d", 1, "-f", "alloc.svg", jvm.pid)
    sidelight(lab, "-e", "wall", "-t", "-d", 1, "-f", "wall.svg", jvm.pid)
    assert reports.viewer_total((lab.directory / "cpu.html").read_text()) > 0
    assert "Truth.allocMedium" in (lab.directory / "alloc.svg").read_text()
    assert "Reference Handler" in (lab.directory / "wall.svg").read_text()
    assert {"cpu", "itimer", "alloc", "lock", "wall", "live"} <= set(sidelight(lab, "list", jvm.pid).stdout.split())
    eventually(jvm.is_dormant, "the agent to rest")


def test_a_command_does_not_meet_the_one_before_on_its_way_out(lab, busy):
    for _ in range(15):
        assert sidelight(lab, "check", busy.pid).stdout == "OK\n"


def test_options_shape_the_profile(lab, busy):
    sidelight(lab, "-d", 1, "-i", 20_000_000, "-b", 1 << 20, "-f", "%p-%t.pb.gz", busy.pid)
    (saved,) = lab.directory.glob(f"{busy.pid}-2*.pb.gz")
    assert Profile(saved.read_bytes()).period == 20_000_000
    options = ["-j", 2, "-I", "Truth.cpuLarge", "-g", "--cstack", "no", "--all-user", "-o", "collapsed"]
    stacks = collapsed_stacks(sidelight(lab, "-d", 1, *options, busy.pid).stdout)
    assert stacks.most_common(1)[0][0] == ("[truncated]", "Truth.cpuLarge()", "Truth.spin(int)")


def test_resume_keeps_what_was_collected_and_start_does_not(lab, busy):
    def stop():
        return collapsed_total(sidelight(lab, "stop", "-o", "collapsed", busy.pid).stdout, "Truth.spin")

    assert "not active" in sidelight(lab, "status", busy.pid).stdout
    assert "nothing has been started" in sidelight(lab, "stop", busy.pid, status=1).stderr
    sidelight(lab, "start", busy.pid)
    assert "is running" in sidelight(lab, "status", busy.pid).stdout
    time.sleep(2)
    first = stop()
    eventually(busy.is_dormant, "the agent to rest")
    sidelight(lab, "resume", busy.pid)
    time.sleep(0.5)
    assert stop() > first > 0
    sidelight(lab, "start", busy.pid)
    assert stop() < first


def has_temporary_sidecar(jvm):
    return f"@sidelight.stand-in.{jvm.pid}." in Path("/proc/net/unix").read_text()


def test_what_stop_has_reported_goes_with_the_jvm(lab, busy):
    sidelight(lab, "start", busy.pid)
    sidelight(lab, "stop", busy.pid)
    assert has_temporary_sidecar(busy)
    busy.stop(signal.SIGKILL)
    eventually(lambda: not has_temporary_sidecar(busy), "the temporary sidecar to exit")


def test_what_start_collected_outlives_the_jvm_until_stop(lab, busy):
    sidelight(lab, "start", busy.pid)
    time.sleep(1)
    busy.stop(signal.SIGKILL)
    time.sleep(1)
    assert collapsed_total(sidelight(lab, "stop", "-o", "collapsed", busy.pid).stdout, "Truth.spin") > 0
    eventually(lambda: not has_temporary_sidecar(busy), "the temporary sidecar to exit")
    assert "there is no process" in sidelight(lab, "stop", busy.pid, status=1).stderr


def test_status_names_a_sidecar_that_came_after_stop(lab, busy):
    sidelight(lab, "start", busy.pid)
    assert "sidecar" not in sidelight(lab, "status", busy.pid).stdout
    sidelight(lab, "stop", busy.pid)
    eventually(busy.is_dormant, "the agent to rest")
    sidecar = lab.attach(busy)
    status = sidelight(lab, "status", busy.pid).stdout
    assert "kept for resume" in status
    assert sidecar.url in status


def test_a_longer_interval_than_the_sidecars_gets_a_warning(lab, busy):
    lab.attach(busy, "--events", "cpu")
    assert "cpu has an interval of 10ms and not 50ms" in sidelight(lab, "-i", "50ms", "-d", 1, busy.pid).stderr
    assert sidelight(lab, "-e", "wall", "-i", "500ms", "-d", 1, busy.pid).stderr == ""


def test_a_terminal_gets_progress_and_an_interrupt_writes_what_there_is(lab, busy):
    ours, theirs = pty.openpty()
    lab.callback(os.close, ours)
    command = [places.SIDELIGHT, "-d", "200", "-o", "collapsed", str(busy.pid)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env=clean_environment(), text=True)
    lab.callback(process.kill)
    os.close(theirs)
    shown = b""
    while shown.count(b"\r") < 6:
        shown += os.read(ours, 4096)
    process.send_signal(signal.SIGINT)
    assert collapsed_total(process.communicate(timeout=TIMEOUT)[0], "Truth.spin") > 0
    assert process.returncode == 0


@pytest.mark.parametrize("by", ["pid", "url"])
def test_a_running_sidecar_is_used_and_not_disturbed(lab, busy, by):
    sidecar = lab.attach(busy, "--events", "cpu", "--window", "1s")
    target = busy.pid if by == "pid" else sidecar.url
    before = busy.cpu_nanoseconds()
    began = time.time()
    assert collapsed_total(sidelight(lab, "-e", "wall", "-d", 1, "-o", "collapsed", target).stdout, "Truth.spin") > 0
    assert collapsed_total(sidelight(lab, "-i", "5ms", "-d", 3, "-o", "collapsed", target).stdout, "Truth.spin") > 0
    used, ended = busy.cpu_nanoseconds() - before, time.time()
    assert sidecar.past("profile", from_=f"{began:.3f}", to=f"{ended:.3f}").total() == pytest.approx(used, rel=0.05)
    assert sidecar.past("wall").total() == 0
    assert sidecar.log.count(": profiling") == 1


def test_check_prints_the_cure(lab):
    closed, old = lab.jvm("-XX:+DisableAttachMechanism"), lab.jvm(jdk=8)
    assert "-agentpath" in sidelight(lab, "check", closed.pid, status=1).stderr
    assert "JDK 11" in sidelight(lab, "check", "-e", "live", old.pid, status=1).stderr


def test_check_waits_for_a_jvm_that_is_slow_to_answer(lab):
    old = lab.jvm(jdk=8)
    sidecar = lab.attach(old, "--events", "cpu")
    old.popen.send_signal(signal.SIGSTOP)
    check = lab.start([places.SIDELIGHT, "check", "-e", "live", sidecar.url])
    eventually(
        lambda: [each for each in json.loads(sidecar.ok("/api/v1/collections").body) if each["seconds"] > 0.5],
        "the trial",
    )
    old.popen.send_signal(signal.SIGCONT)
    assert check.popen.wait(TIMEOUT) == 1
    assert "JDK 11" in check.log


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--cstack", "lbr"], "use dwarf"),
        (["-e", "aloc"], "alloc"),
        (["-o", "flamme"], "flamme"),
        (["-d", "soon"], "soon"),
        (["-i", "fast"], "fast"),
        (["--widht", "5"], "--width"),
        (["--rev"], "unknown option --rev;"),
        (["-total"], "did you mean --total?"),
        (["-reverse"], "did you mean --reverse?"),
        (["--threads=3"], "--threads takes no value"),
        (["--title two"], "two arguments"),
        (["-z"], "unknown option -z;"),
        (["-ealoc"], 'unknown event "aloc"'),
    ],
)
def test_a_wrong_option_is_named_before_anything_is_attached(lab, arguments, words):
    idle = lab.start(["sleep", "100"])
    assert words in sidelight(lab, *arguments, idle.pid, status=2).stderr
