"""What the hooks add to malloc, and what history on disk costs."""

import contextlib
import sqlite3
import statistics
import time

from figures import judge, judge_ratio, new_lab, show
from harness.memory import leaky_jvm
from harness.processes import Jvm
from profilers import AsyncProfiler, Profiler, SidelightAtDefaults
from services import Spring
from strains import attach

PAIRS = 5_000_000
DISK_BYTES = 256 << 20


class SidelightHooks(SidelightAtDefaults):
    name = "Sidelight"
    flags = ("--budget", "1%", "--events", "nativemem")


class AsyncProfilerHooks(AsyncProfiler):
    options = "nativemem=256k,jfr,file=%p.jfr"


def nanoseconds_a_pair(jvm: Jvm) -> float:
    return float(statistics.median(jvm.ask(f"mallocPairs {PAIRS}")["picoseconds"] for _ in range(9)) / 1000)


def hooks(rounds: int) -> None:
    added: dict[str, list[float]] = {}
    kinds: list[type[Profiler]] = [SidelightHooks, AsyncProfilerHooks]
    for kind in kinds * rounds:
        with new_lab() as lab:
            jvm = leaky_jvm(lab)
            jvm.ask("leaky")
            alone = nanoseconds_a_pair(jvm)
            kind(lab, jvm).start()
            added.setdefault(kind.name, []).append(nanoseconds_a_pair(jvm) - alone)
    medians = show("Time added to a malloc and its free, ns", added)
    judge("the time added to a malloc and its free, in ns,", medians["Sidelight"], 15)
    judge_ratio("that time", medians, 1)


def fill_with_copies(path: str) -> int:
    """Copies of the recording, each as another JVM's and earlier, stand in for the hours that would fill the disk."""
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        last, used, span = database.execute(
            "SELECT max(id), sum(bytes), max(end_unix) - min(start_unix) FROM windows"
        ).fetchone()
        copies = DISK_BYTES // used
        for table in ("windows", "contents"):
            database.execute(f"UPDATE {table} SET id = id + ?", [copies * last])
        for copy in range(1, copies):
            moved = {"first": copies * last, "ids": copy * last, "time": copy * span, "copy": copy}
            database.execute(
                "INSERT INTO windows SELECT id - :ids, jvm || :copy, start_unix - :time, end_unix - :time,"
                " start_monotonic, end_monotonic, sampled, tier, 1, bytes FROM windows WHERE id > :first",
                moved,
            )
            database.execute("INSERT INTO contents SELECT id - :ids, data FROM contents WHERE id > :first", moved)
        return int(copies * span // 10**9)


def disk_history() -> None:
    """After a restart, all five minutes come from the disk."""
    with new_lab() as lab:
        shop = Spring(lab)
        flags = ("--budget", "1%", "--history-dir", "history")
        sidecar = attach(lab, shop.jvm, *flags)
        shop.work(305)
        resident = sidecar.status("VmRSS")
        period = {"from_": f"{time.time() - 303:.3f}", "to": f"{time.time() - 3:.3f}"}
        sidecar.stop()
        print(f"history.disk holds {fill_with_copies(str(lab.directory / 'history/history.db')) / 3600:.1f} h of it")
        sidecar, readings = attach(lab, shop.jvm, *flags), []
        for _ in range(5):
            shop.work(5)
            began = time.monotonic()
            sidecar.ok("/debug/pprof/profile", **period)
            readings.append(1000 * (time.monotonic() - began))
        median = show("A five-minute CPU profile from disk, ms", {"Sidelight": readings})["Sidelight"]
        judge("a five-minute profile from disk, in ms,", median, 200)
        judge("the sidecar's RSS with history on disk, in MiB,", max(resident, sidecar.status("VmHWM")) / 1024, 40)
