"""What a profiler adds to a busy JVM.

A shared machine's speed drifts, and two JVMs differ, each by more than a profiler costs. So a twin with no profiler
does the same work at the same time, and the JVM's ratio to it is compared with that ratio just before and after.
"""

import os
import re
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from figures import judge_rounds, new_lab, show
from profilers import WINDOW_SECONDS, Profiler, SidelightAtDefaults
from rivals import FIXED_HEAP, RIVALS
from support import places
from support.processes import Lab, Process, eventually, fetch, free_port, is_listening

WARM_UP_RUNS = 6
SETTLING_SECONDS = 2
SWAP_SECONDS = 0.05


@dataclass
class Work:
    operations: int
    p99: float = 0


Load = Callable[[int], Work]


def start_sql(lab: Lab) -> tuple[Process, Load]:
    jvm = lab.jvm(*FIXED_HEAP, jars=[places.extra("h2.jar")])
    return jvm, lambda seconds: Work(jvm.ask(f"sql {seconds}")["queries"])


def start_spring(lab: Lab) -> tuple[Process, Load]:
    jars, port = f"{places.extra('spring')}/*", free_port()
    command = lab.java_command(*FIXED_HEAP, jars=[jars, places.compiled("spring", jars)], main="shop.Shop")
    shop = lab.start([*command, "--server.address=127.0.0.1", f"--server.port={port}"])
    url = f"http://127.0.0.1:{port}/offers"
    eventually(lambda: is_listening(port) and fetch(url).status == 200, "the service", 120)

    def load(seconds: int) -> Work:
        report = subprocess.check_output(["wrk", "-t1", "-c8", "--latency", f"-d{seconds}s", url], text=True)
        p99, unit = re.findall(r"99% +([\d.]+)(\w+)", report)[0]
        rate = float(re.findall(r"Requests/sec: +([\d.]+)", report)[0])
        return Work(round(rate * seconds), float(p99) * {"us": 1e-6, "ms": 1e-3, "s": 1}[unit])

    return shop, load


@dataclass
class Subject:
    profiler: Profiler
    load: Load

    def main_thread(self) -> int:
        pid = self.profiler.jvm.pid
        tasks = (task for task in Path(f"/proc/{pid}/task").iterdir() if task.name != str(pid))
        return int(next(task.name for task in tasks if (task / "comm").read_text() == "java\n"))

    def work(self, seconds: int) -> tuple[Work, float]:
        """With the CPU time that it took."""
        before = self.profiler.cpu_seconds()
        return self.load(seconds), self.profiler.cpu_seconds() - before


@dataclass
class Comparison:
    """Ratios to the twin."""

    cost: float
    throughput: float
    p99: float
    cores: float  # the subject's own use


def compare(subject: Subject, twin: Subject, seconds: int) -> Comparison:
    """The main threads keep swapping cores, since one core may be slower than the other."""
    threads, cores = [subject.main_thread(), twin.main_thread()], sorted(os.sched_getaffinity(0))[:2]
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(each.work, seconds) for each in (subject, twin)]
        while not all(run.done() for run in runs):
            cores.reverse()
            for thread, core in zip(threads, cores, strict=True):
                os.sched_setaffinity(thread, {core})
            time.sleep(SWAP_SECONDS)
    for thread in threads:
        os.sched_setaffinity(thread, os.sched_getaffinity(0))
    (work, cpu), (twins_work, twins_cpu) = (run.result() for run in runs)
    throughput = work.operations / twins_work.operations
    return Comparison(cpu / twins_cpu / throughput, throughput, work.p99 and work.p99 / twins_work.p99, cpu / seconds)


def under_load(name: str, start: Callable[[Lab], tuple[Process, Load]], rounds: int) -> None:
    added, lost, delayed = defaultdict(list), defaultdict(list), defaultdict(list)
    with new_lab() as lab:
        subjects = []
        for kind in (Profiler, *RIVALS, SidelightAtDefaults):
            jvm, load = start(lab)
            subjects.append(Subject(kind(lab, jvm), load))
        twin = subjects.pop(0)
        for subject in subjects:
            subject.profiler.start()
            # In runs as short as those that are measured, so that their starts and ends are warm too.
            for _ in range(WARM_UP_RUNS):
                compare(subject, twin, WINDOW_SECONDS // 2)
            subject.profiler.stop()
        for subject in subjects * rounds:
            usual = [compare(subject, twin, WINDOW_SECONDS // 2)]
            subject.profiler.start()
            compare(subject, twin, SETTLING_SECONDS)
            profiled = compare(subject, twin, WINDOW_SECONDS)
            subject.profiler.stop()
            usual.append(compare(subject, twin, WINDOW_SECONDS // 2))
            who, mean = subject.profiler.name, statistics.mean
            added[who].append(1000 * profiled.cores * (1 - mean(each.cost for each in usual) / profiled.cost))
            lost[who].append(100 * (1 - profiled.throughput / mean(each.throughput for each in usual)))
            if profiled.p99:
                delayed[who].append(100 * (profiled.p99 / mean(each.p99 for each in usual) - 1))
    show(f"CPU added for the same work, {name}, ms/s", added)
    excess = [ours - theirs for ours, theirs in zip(added["Sidelight"], added["async-profiler"], strict=True)]
    judge_rounds(f"the CPU added to {name} beyond async-profiler's, in ms/s,", excess, 0)
    show(f"Throughput lost, {name}, %", lost)
    judge_rounds(f"throughput lost by {name}, in %,", lost[SidelightAtDefaults.name], 1)
    if delayed:
        show(f"Rise of p99 latency, {name}, %", delayed)
        judge_rounds(f"the rise of p99 in {name}, in %,", delayed[SidelightAtDefaults.name], 3)
