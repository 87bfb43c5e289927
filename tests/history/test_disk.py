"""History in history.dir outlives the JVM and the sidecar, and whatever happens to the disk."""

import contextlib
import fcntl
import json
import random
import shutil
import signal
import sqlite3
import subprocess
import time

import pytest

from harness import places
from harness.memory import account, leaky_jvm, regions
from harness.pprof import Profile
from harness.processes import eventually
from harness.spans import follow, listed, traced_jvm
from support.reports import collapsed_total, sidelight

FIXTURE = places.ROOT / "tests/history/fixtures/format_1"
STORED = ["--history-dir", "history", "--window", "1s"]


def await_windows(sidecar, more, outcome="written"):
    wanted = sidecar.metric("history_disk_windows_total", outcome=outcome) + more
    eventually(lambda: sidecar.metric("history_disk_windows_total", outcome=outcome) >= wanted, f"windows {outcome}")


def await_stored(lab, moment):
    eventually(lambda: query(lab, "SELECT coalesce(max(end_unix), 0) FROM windows")[0][0] > moment * 1e9, "that window")


def alone(lab, *flags):
    """A sidecar with no JVM."""
    return lab.sidecar("--match", "^nobody$", *STORED, *flags)


def query(lab, sql):
    with contextlib.closing(sqlite3.connect(lab.directory / "history/history.db", timeout=30)) as database, database:
        return database.execute(sql).fetchall()


def record(lab, *flags, seconds=3):
    """Returns the id of a JVM that has come and gone, and the CPU time that was sampled of it."""
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, *STORED, *flags)
    jvm.ask(f"cpu {seconds}")
    jvm.tell("exit")
    target = sidecar.target(jvm.pid, "exited")["id"]
    total = sidecar.profile("profile", from_="-1h", target=target).total()
    assert sidecar.stop() == 0
    return target, total


def test_a_range_is_the_same_after_a_restart_and_with_no_sidecar(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, *STORED)
    jvm.ask("lock 1")
    began = time.time()
    jvm.ask("wall 2")
    period = {"from_": f"{began - 0.5:.3f}", "to": f"{time.time() - 0.5:.3f}", "format": "collapsed", "threads": "true"}
    await_windows(sidecar, 1)
    await_stored(lab, time.time())

    def read(sidecar):
        return {
            name: sidecar.ok(f"/debug/pprof/{name}", **period).text for name in ("profile", "wall", "lock", "allocs")
        }

    before = read(sidecar)
    assert "Truth.wallLongSleep" in before["wall"]
    sidecar.stop(signal.SIGKILL)
    words = ["--from", period["from_"], "--to", period["to"], "-t", "-o", "collapsed", "--total"]
    assert sidelight(lab, "report", "history", "-e", "wall", *words).stdout == before["wall"]
    sidecar = lab.attach(jvm, *STORED)
    assert read(sidecar) == before
    assert [each["state"] for each in sidecar.targets()] == ["profiling"]
    assert (lab.directory / "history/history.db").stat().st_mode & 0o077 == 0


def test_a_jvm_that_has_gone_is_served_by_the_next_sidecar(lab):
    jvm = leaky_jvm(lab)
    sidecar = lab.attach(jvm, *STORED, "--service-version", "7")
    jvm.ask("idle 3")
    jvm.ask("leak 50")
    eventually(lambda: jvm.ask("directLeak 1") and sidecar.profile("heap").under("Truth.leakKept"), "the live heap")
    await_windows(sidecar, 2)
    jvm.stop(signal.SIGKILL)
    target = sidecar.target(jvm.pid, "exited")

    def read(sidecar):
        totals = [sidecar.profile(name, target=jvm.pid).total() for name in ("heap", "offheap", "goroutine")]
        return totals, account(sidecar, from_="-1h"), account(sidecar)

    before = read(sidecar)
    assert all(before[0])
    assert sidecar.stop() == 0
    sidecar = alone(lab)
    assert [read(sidecar)[0], regions(account(sidecar))] == [before[0], regions(before[2])]
    assert [regions(each) for each in read(sidecar)[1]["series"]] == [regions(each) for each in before[1]["series"]]
    (restored,) = sidecar.targets()
    same = ("id", "pid", "name", "service_version", "state", "exit_cause", "java_version")
    assert [restored[key] for key in same] == [target[key] for key in same]
    assert "from=" in sidecar.get("/debug/pprof/lock", target=jvm.pid).text
    assert "pid=" not in sidecar.ok("/metrics").text
    assert json.loads(sidecar.ok("/api/v1/timeline").body)
    assert "direct_buffers" in sidelight(lab, "memory", "--from", "-1h", "history").stdout
    assert "Leaks.leakSlowly" in sidelight(lab, "report", "history", "-e", "offheap").stdout


def test_a_jvm_stays_listed_when_memory_has_let_it_go(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, *STORED, "--history-duration", "1s")
    jvm.ask("cpu 2")
    jvm.tell("exit")
    eventually(lambda: f'pid="{jvm.pid}"' not in sidecar.ok("/metrics").text, "its windows to leave memory")
    assert sidecar.target(jvm.pid, "exited")["exit_cause"] in ("exited", "unknown")
    assert sidecar.profile("profile", from_="-1h", target=jvm.pid).total("Truth.cpu") > 0


def test_slow_requests_are_stored(lab):
    jvm = traced_jvm(lab, "sdk")
    sidecar = follow(lab, jvm, *STORED)
    slow = jvm.ask("slow 600")
    sidecar.catch_up()
    wall = sidecar.profile("wall", trace_id=slow["trace_id"]).total()
    assert sidecar.stop() == 0
    assert slow["trace_id"] in sidelight(lab, "requests", "history").stdout
    words = ["-e", "wall", "--total", "--trace-id", slow["trace_id"], "-o", "collapsed"]
    assert collapsed_total(sidelight(lab, "report", "history", *words).stdout) == wall > 0
    assert [each["trace_id"] for each in listed(alone(lab, "--spans-enabled"), "requests")] == [slow["trace_id"]]


def test_releases_and_jvms_are_compared(lab):
    old, _ = record(lab, "--service-version", "1.0")
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, *STORED, "--service-version", "2.0")
    jvm.ask("native 2")
    sidecar.control(jvm.pid, "pause")
    changes = [
        sidecar.profile("profile", scale="total", **choice)
        for choice in (
            {"base_version": "1.0"},
            {"version": "2.0", "base_version": "1.0"},
            {"target": jvm.pid, "base_target": old},
        )
    ]
    words = ["--service-version", "2.0", "--base-version", "1.0", "--scale", "total", "-f", "change.pprof"]
    sidelight(lab, *words, sidecar.url)
    changes.append(Profile((lab.directory / "change.pprof").read_bytes()))
    assert len({(each.total("Truth.compress"), each.total("Truth.cpu")) for each in changes}) == 1
    assert changes[0].total("Truth.compress") > 0 > changes[0].total("Truth.cpu")
    assert changes[0].total() == 0
    assert {each.labels["service.version"] for each in sidecar.profile("profile", from_="-1h").samples} == {
        "1.0",
        "2.0",
    }
    assert not sidecar.profile("profile", version="1.0").under("Truth.compress")
    for choice, status, reason in [
        ({"base_version": "3"}, 404, 'the base: no JVM has the service.version "3"'),
        ({"base_target": "nobody"}, 404, "no target"),
        ({"base_version": "2.0"}, 400, "name what to compare"),
        ({"base_version": "2.0", "target": jvm.pid}, 400, "the base has no other JVM"),
    ]:
        reply = sidecar.get("/debug/pprof/profile", **choice)
        assert (reply.status, reason in reply.text) == (status, True), reply.text
    assert "--target" in sidelight(lab, "--from", "-1h", "--target", "nobody", "history", status=1).stderr


def test_kills_in_the_middle_of_writing_lose_nothing_that_was_written(lab):
    jvm, written = lab.jvm(), 0
    jvm.tell("alloc 100")
    for _ in range(6):
        sidecar = lab.attach(jvm, *STORED, "--alloc-interval", "64KiB")
        await_windows(sidecar, 1)
        written += sidecar.metric("history_disk_windows_total", outcome="written")
        journal = lab.directory / "history/history.db-journal"
        seen, end = journal.stat().st_mtime_ns, time.monotonic() + 3
        while journal.stat().st_mtime_ns == seen and time.monotonic() < end:
            pass
        time.sleep(random.random() / 2000)
        sidecar.stop(signal.SIGKILL)
        assert "history.dir" not in sidecar.log
    assert "left out" not in sidelight(lab, "report", "history", "-e", "alloc").stdout
    assert query(lab, "PRAGMA integrity_check") == [("ok",)]
    assert query(lab, "SELECT count(*) FROM windows JOIN contents USING (id) WHERE tier = 0")[0][0] >= written


@pytest.mark.parametrize(
    "damage", ["UPDATE contents SET data = substr(data, 1, 100) WHERE id = {}", "DELETE FROM contents WHERE id = {}"]
)
def test_a_damaged_window_is_left_out_and_said_to_be(lab, damage):
    target, total = record(lab, seconds=5)
    query(lab, "DELETE FROM windows WHERE tier = 1")
    sidecar = alone(lab)
    busy = [
        (each, weight)
        for each, start, end in query(lab, "SELECT id, start_unix / 1e9, end_unix / 1e9 FROM windows")
        if (weight := sidecar.profile("profile", from_=f"{start:.3f}", to=f"{end:.3f}").total()) > total / 100
    ]
    query(lab, damage.format(min(busy, key=lambda each: each[1])[0]))
    profile = sidecar.profile("profile", from_="-1h", target=target)
    assert 0 < profile.total() < total
    assert any("1 stored windows or more are left out" in each for each in profile.comments)


@pytest.mark.parametrize("damage", ["cut short", "header", "index"])
def test_a_damaged_file_is_replaced_with_what_can_be_read(lab, damage):
    target, _ = record(lab)
    path = lab.directory / "history/history.db"
    data = bytearray(path.read_bytes())
    if damage == "cut short":
        del data[-100 - 4096 :]
    else:
        page = (
            1
            if damage == "header"
            else query(lab, "SELECT rootpage FROM sqlite_master WHERE name = 'sqlite_sequence'")[0][0]
        )
        data[(page - 1) * 4096 : page * 4096] = b"\xff" * 4096
    path.write_bytes(data)
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, *STORED)
    await_windows(sidecar, 1)
    assert "windows that could be read" in sidecar.log
    assert sidecar.stop() == 0
    assert query(lab, "PRAGMA integrity_check") == [("ok",)]
    assert (target in {each["id"] for each in alone(lab).targets()}) == (damage != "header")
    assert path.with_suffix(".db.damaged").exists() == (damage == "header")


def test_a_full_disk_keeps_the_newest(lab):
    places.need_root("mount a small file system")
    directory = lab.directory / "history"
    directory.mkdir()
    subprocess.run(["mount", "--types", "tmpfs", "--options", "size=256k", "tmpfs", directory], check=True)
    lab.callback(subprocess.run, ["umount", "--lazy", directory], check=True)
    filler = directory / "filler"
    filler.write_bytes(bytes(256 << 10))
    jvm = lab.jvm(jars=[places.extra("h2.jar")])
    sidecar = lab.attach(jvm, *STORED)
    jvm.tell("sql 100")
    await_windows(sidecar, 1, "dropped")
    filler.unlink()
    eventually(
        lambda: query(lab, "SELECT name FROM sqlite_master") and query(lab, "SELECT min(id) > 2 FROM windows")[0][0],
        "evictions",
    )
    assert (directory / "history.db-journal").stat().st_size >= 128 << 10
    recent = time.time()
    await_stored(lab, recent + 2)
    assert sidecar.past("profile").under("Truth.sql")
    assert sidecar.stop() == 0
    assert "Truth.sql" in sidelight(lab, "report", "history", "--from", f"{recent:.3f}", "-o", "collapsed").stdout


@pytest.mark.alone
def test_sampling_does_not_wait_for_a_stuck_disk(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, *STORED, "--shutdown-timeout", "1s")
    await_windows(sidecar, 1)
    with (lab.directory / "history/history.db").open("r+b") as file:
        fcntl.lockf(file, fcntl.LOCK_EX)
        closed = sidecar.metric("windows_total")
        await_windows(sidecar, 2, "dropped")
        assert sidecar.metric("windows_total") >= closed + 3
        assert sidecar.profile("wall", seconds=0.5).samples
        assert sidecar.stop() == 0


def test_a_write_that_hangs_leaves_memory_readable(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, *STORED, env={"LD_PRELOAD": str(places.BUILD / "tests/libhanging_disk.so")})
    await_windows(sidecar, 1)
    (lab.directory / "hang").touch()
    eventually((lab.directory / "hanging").exists, "a write")
    jvm.ask("cpu 1")
    profile = sidecar.profile("profile", from_="-1h")
    assert profile.under("Truth.cpu")
    assert any("the disk does not answer" in each for each in profile.comments)
    (lab.directory / "hang").unlink()
    await_stored(lab, time.time())
    assert sidecar.metric("history_disk_windows_total", outcome="dropped") == 0


def test_a_jvm_that_is_not_attached_again_keeps_its_history(lab):
    jvm = lab.jvm()
    first = lab.attach(jvm, *STORED)
    jvm.ask("cpu 1")
    first.catch_up()
    assert first.stop() == 0
    lab.attach(jvm)
    sidecar = lab.sidecar("--pid", str(jvm.pid), *STORED)
    sidecar.target(jvm.pid, "refused")
    for choice in ({}, {"target": jvm.pid}):
        assert sidecar.profile("profile", from_="-1h", **choice).under("Truth.cpu")
    assert account(sidecar, from_="-1h")["series"]


def test_a_directory_that_cannot_be_used_gets_its_reason(lab):
    first = alone(lab)
    serve = ["serve", "--match", "^nobody$", "--listen", "127.0.0.1:0", "--history-dir"]
    assert "another sidecar is using history" in sidelight(lab, *serve, "history", status=1).stderr
    assert "cannot write to /proc/history" in sidelight(lab, *serve, "/proc/history", status=1).stderr
    (lab.directory / "empty").mkdir()
    assert "no history.dir" in sidelight(lab, "report", "empty", status=1).stderr
    assert first.stop() == 0
    assert "has no JVM" in sidelight(lab, "report", "history", status=1).stderr
    query(lab, "PRAGMA user_version = 2")
    assert "has format 2" in sidelight(lab, "report", "history", status=1).stderr
    before = (lab.directory / "history/history.db").read_bytes()
    sidecar = lab.attach(lab.jvm(), *STORED)
    await_windows(sidecar, 1, "dropped")
    assert "has format 2" in sidecar.log
    assert (lab.directory / "history/history.db").read_bytes() == before


def test_format_1_opens_whole(lab):
    shutil.copytree(FIXTURE, lab.directory / "history")
    expected = json.loads((FIXTURE / "expected.json").read_text())
    sidecar = alone(lab, "--spans-enabled")
    (target,) = sidecar.targets()
    assert {key: target[key] for key in expected["target"]} == expected["target"]
    for name, total in expected["totals"].items():
        assert sidecar.profile(name, from_=0).total() == total > 0, name
    assert regions(account(sidecar)) == expected["regions"]
    assert [each["trace_id"] for each in listed(sidecar, "requests", from_=0)] == expected["traces"]
