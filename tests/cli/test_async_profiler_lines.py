"""The command lines of async-profiler 4, with `sidelight` in place of `asprof`."""

import itertools
import json
import re
import shlex
import signal
import time
from pathlib import Path

import pytest

from harness.memory import leaky_jvm
from harness.processes import eventually
from support.reports import collapsed_total, sidelight

# With those that the tests below try, these are all the options that asprof 4.5 parses.
RUN_AS_THEY_ARE = """-e cpu -i 5ms -j 30 -t -s -n -g -a --threads --simple --norm --sig --ann --dot -I Truth.* -X *park*
    --title a --width 1000 --height 20 --minwidth 0.5 --reverse --samples --total --all-user --cstack vmx --alloc 500k
    --lock 10ms --wall 100ms --nativemem 1m --nativelock 5ms --live --nofree --all"""
WITH_A_WARNING = """-l --lib -L debug --log warn -F vtable,comptask --features stats --inverted --sched --record-cpu
    --proc 10s --tlab --nobatch --signal 27/28 --clock tsc --memlimit 128m --ratelimit cpu:1000 --chunksize 100m
    --chunktime 1h --jfropts mem --libpath /lib.so --fdtransfer -j 200/40"""


@pytest.fixture
def busy(lab):
    jvm = lab.jvm()
    jvm.tell("cpu 300")
    return jvm


def asprof(lab, line, jvm, status=0):
    return sidelight(lab, *shlex.split(line), jvm.pid, status=status)


def described(lab, file, event="cpu"):
    return json.loads(sidelight(lab, "report", file, "-e", event, "-o", "json").stdout)


def has_background(jvm):
    return re.search(rf"@sidelight\.background\.\S*\b{jvm.pid}\b", Path("/proc/net/unix").read_text())


def test_all_options_run_and_those_without_effect_say_so(lab, busy):
    assert "has no effect" not in asprof(lab, f"{RUN_AS_THEY_ARE} -d 0.3 -f all.html", busy).stderr
    events = {"cpu", "wall", "alloc", "live", "lock", "nativemem", "nativelock"}
    assert {file.name for file in lab.directory.glob("all*")} == {f"all-{event}.html" for event in events}
    result = asprof(lab, f"{WITH_A_WARNING} -d 0.5 -o collapsed", busy)
    assert collapsed_total(result.stdout, "Truth.spin") > 0
    assert len(re.findall(r"has no effect in Sidelight: \S", result.stderr)) == sum(
        word[0] == "-" for word in WITH_A_WARNING.split()
    )


def test_loop_writes_a_file_for_each_round_until_stop(lab, busy):
    lab.attach(busy, "--events", "wall")  # the other tests have a temporary sidecar
    assert asprof(lab, "--loop 1s -f profile-%n-%t.jfr", busy).stdout == "Started [cpu] profiling\n"
    assert "started already" in asprof(lab, "--loop 1s -f other-%t.jfr", busy, status=1).stderr
    eventually(lambda: list(lab.directory.glob("profile-1-*")), "two rounds")
    assert asprof(lab, "stop", busy).stdout == ""
    assert not has_background(busy)
    assert "not active" in asprof(lab, "status", busy).stdout
    files = sorted(lab.directory.glob("profile-*"), key=lambda file: int(file.name.split("-")[1]))
    assert [int(file.name.split("-")[1]) for file in files] == list(range(len(files)))
    assert len({file.name.split("-", 2)[2] for file in files}) == len(files) >= 2
    rounds = [described(lab, file) for file in files]
    assert all(each["total"] > 0 for each in rounds[:2])
    assert all(first["to"] <= second["from"] + 0.002 for first, second in itertools.pairwise(rounds))


def test_timeout_ends_a_loop_whose_numbers_come_round(lab, busy):
    asprof(lab, "--loop 1 --timeout 3 -f %p-%n{2}.collapsed", busy)
    assert has_background(busy)
    eventually(lambda: not has_background(busy), "the timeout")
    assert {file.name for file in lab.directory.glob("*.collapsed")} <= {f"{busy.pid}-{n}.collapsed" for n in (0, 1)}
    assert sum(collapsed_total(file.read_text(), "Truth.spin") for file in lab.directory.glob("*.collapsed")) > 0
    eventually(busy.is_dormant, "the agent to rest")


def test_timeout_at_a_time_of_day_keeps_the_samples_for_stop(lab, busy):
    asprof(lab, "check", busy)
    due = int(time.time()) + 4
    asprof(lab, time.strftime("start --timeout %H:%M:%S", time.localtime(due)), busy)
    eventually(lambda: "kept for resume" in asprof(lab, "status", busy).stdout, "the timeout")
    report = json.loads(asprof(lab, "dump -o json", busy).stdout)
    assert report["total"] > 0
    assert report["to"] > due - 0.1


def test_dump_leaves_it_running_and_the_file_of_start_is_written_at_stop(lab, busy):
    asprof(lab, "start -e alloc,cpu -i 20ms -f app.jfr", busy)

    def count_dumped():
        asprof(lab, "dump -f so-far.jfr", busy)
        return described(lab, "so-far.jfr")["total"]

    dumped = eventually(count_dumped, "samples")
    assert "is running" in asprof(lab, "status", busy).stdout
    assert not (lab.directory / "app.jfr").exists()
    time.sleep(0.3)
    asprof(lab, "stop", busy)
    report = described(lab, "app.jfr")
    assert report["total"] > dumped
    assert report["intervals"]["finest"] == 20_000_000


def test_the_file_of_start_is_written_when_the_jvm_ends(lab, busy):
    asprof(lab, "start -f last.jfr", busy)
    eventually(lambda: asprof(lab, "dump -o collapsed", busy).stdout, "samples")
    busy.stop(signal.SIGKILL)
    eventually(lambda: not has_background(busy), "the file")
    assert described(lab, "last.jfr")["total"] > 0


def test_stop_fails_if_the_file_of_start_cannot_be_written(lab, busy):
    (lab.directory / "gone").mkdir()
    asprof(lab, "start -f gone/app.jfr", busy)
    (lab.directory / "gone").rmdir()
    rescue = re.search(
        r"cannot write gone/app.jfr: .*the result is in (\S+)", asprof(lab, "stop", busy, status=1).stderr
    )
    Path(rescue[1]).unlink()


def test_live_nativemem_nativelock_and_trace_sample_what_they_name(lab):
    jvm = leaky_jvm(lab)
    jvm.ask("leaky")
    started = asprof(lab, "start -e alloc --live --nativemem 0 --nativelock 5ms --trace Truth.nap:6ms", jvm).stdout
    assert started == "Started [nativemem,nativelock,live,Truth.nap] profiling\n"
    for command in ("leak 16", "mallocs 40", "mutexes 1", "lock 1", "collect"):
        jvm.ask(command)
    asprof(lab, "stop -f held.collapsed", jvm)
    asprof(lab, "stop --nofree -f taken.collapsed", jvm)

    def total(name, frame):
        return collapsed_total((lab.directory / f"{name}.collapsed").read_text(), frame)

    assert total("held-live", "Truth.leak") > 0
    assert total("held-nativemem", "leaky_keep") > total("held-nativemem", "leaky_drop")
    assert total("taken-nativemem", "leaky_drop") > total("held-nativemem", "leaky_drop")
    assert total("held-nativelock", "leaky_wait") > 0
    assert total("held-calls", "Truth.enterMonitor") > 0


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--ttsp", "Sidelight has no --ttsp: `sidelight pauses`"),
        ("--begin a --end b", "no --begin: `sidelight start`"),
        ("--end b", "no --end"),
        ("--nostop", "no --nostop"),
        ("-e wall --filter 120-127,132", "no --filter: --thread"),
        ("--target-cpu 3", "no --target-cpu"),
        ("--jfrsync profile -f a.jfr", "JFR.start"),
        ("metrics", "no action metrics: a sidecar serves"),
        ("jcmd 1 Thread.print -l", "no action jcmd"),
        ("inspectheap", "`sidelight heap --exact`"),
        ("-e malloc", 'no event "malloc": nativemem'),
        ("-e mprotect", "`sidelight memory`"),
        ("-e Java_java_lang_Throwable_fillInStackTrace", ": exceptions"),
        ("-e G1CollectedHeap::humongous_obj_allocate", "alloc samples every large object"),
        ("-e LLC-load-misses", "cache-misses"),
        ("-e r4d2", "raw counters"),
        ("-e cpu/event=0xd2,umask=4/", "raw counters"),
        ("-e syscalls:sys_enter_open", "tracepoints"),
        ("-e uprobe:/usr/lib64/libc-2.17.so+0x114790", "tracepoints"),
        ("-e deflate", "A native function is none"),
        ("--frobnicate", "unknown option --frobnicate; `sidelight --help`"),
        ("--spool-dir x", "a setting of `sidelight serve`"),
        ("--exact", "of `sidelight heap`"),
        ("--loop 1h", "--loop needs -f"),
        ("--loop 25:00 -f %t.jfr", "nor a time of day"),
        ("--timeout 0", "from 1s to 365d"),
        ("-f %{NO_SUCH_VARIABLE}.jfr", "a variable that is not set"),
        ("-f %n{many}.jfr", "needs a number of files"),
        ("--trace a.b:1ms --trace a.c:2ms", "one threshold"),
    ],
)
def test_what_we_lack_says_so_and_names_what_does_its_job(lab, line, words):
    said = asprof(lab, line, lab.start(["sleep", "100"]), status=2).stderr
    assert words in said
    assert "did you mean" not in said


@pytest.mark.parametrize(
    ("line", "idle"),
    [
        ("--width 500 -o flat", "--width"),
        ("--title a -o collapsed", "--title"),
        ("--reverse -f a.jfr", "--reverse"),
        ("--scale total", "--scale"),
        ("--nofree", "--nofree"),
        ("--threshold 1ms", "--threshold"),
        ("stop -i 1ms", "--interval"),
    ],
)
def test_an_option_without_effect_gets_a_warning(lab, line, idle):
    assert f"{idle} has no effect: " in asprof(lab, line, lab.start(["sleep", "100"]), status=1).stderr


def test_a_files_name_takes_a_variable(lab, monkeypatch):
    monkeypatch.setenv("POD", "shop-1")
    (lab.directory / "stacks").write_text("a 1\n")
    sidelight(lab, "report", "stacks", "-f", "%{POD}-100%%-%x.folded")
    assert (lab.directory / "shop-1-100%-%x.folded").read_text() == "a 1\n"
