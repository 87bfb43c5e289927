"""What a profiler adds to a busy JVM.

A shared machine's speed drifts, and two JVMs differ, each by more than a profiler costs. So twins do the same work at
the same time, and the profiler is on in one and then in the other. Each twin has one core for all that belongs to it.
"""

import contextlib
import math
import os
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass
from pathlib import Path

from figures import judge_ratio_of_rounds, judge_rounds, new_lab, show
from profilers import WINDOW_SECONDS, Profiler, SidelightAtDefaults, cpu_seconds
from rivals import RIVALS
from services import Service, Work

ONE_CORE = "-XX:ActiveProcessorCount=1"
SETTLING_SECONDS = 1
SWAP_SECONDS = 0.1
WARM_UP_LIMIT_SECONDS = 300
LARGEST_RATIOS = {"JFR": 0.6, "async-profiler": 0.25}
WARM_COMPILERS = 0.01  # of a core


def threads_of(pid: int) -> list[int]:
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return [int(name) for name in os.listdir(f"/proc/{pid}/task")]
    return []


@dataclass
class Twin:
    service: Service
    profiler: Profiler

    def move_to(self, core: int) -> None:
        for pid in filter(None, [*self.profiler.processes(), self.service.client]):
            for thread in threads_of(pid):
                with contextlib.suppress(ProcessLookupError):
                    os.sched_setaffinity(thread, {core})

    def work(self, seconds: int) -> tuple[Work, list[float]]:
        """With the CPU time that it took in the JVM, and in a sidecar if there is one."""
        before = {pid: cpu_seconds(pid) for pid in self.profiler.processes()}
        return self.service.work(seconds), [cpu_seconds(pid) - then for pid, then in before.items()]

    def compilers_seconds(self) -> float:
        total = 0
        for thread in threads_of(self.service.jvm.pid):
            task = Path(f"/proc/{self.service.jvm.pid}/task/{thread}")
            with contextlib.suppress(OSError):
                total += int((task / "schedstat").read_text().split()[0]) * ("Compiler" in (task / "comm").read_text())
        return total / 1e9


@dataclass
class Comparison:
    """Ratios of one twin to the other."""

    cost: float
    throughput: float
    p99: float
    cores: float  # the other's use
    sidecar: float  # likewise in cores


def compare(one: Twin, other: Twin, seconds: int) -> Comparison:
    """They keep swapping cores, since one core may be slower than the other."""
    cores = sorted(os.sched_getaffinity(0))[:2]
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(each.work, seconds) for each in (one, other)]
        while not all(run.done() for run in runs):
            cores.reverse()
            for twin, core in sorted(zip((one, other), cores, strict=True), key=lambda pair: pair[1]):
                twin.move_to(core)
            time.sleep(SWAP_SECONDS)
    (work, cpu), (others_work, others_cpu) = (run.result() for run in runs)
    cost = sum(cpu) / work.operations / (sum(others_cpu) / others_work.operations)
    p99 = work.p99 and work.p99 / others_work.p99
    return Comparison(cost, work.rate / others_work.rate, p99, sum(others_cpu) / seconds, sum(cpu[1:]) / seconds)


def warm_up(twins: list[Twin], limit: int = WARM_UP_LIMIT_SECONDS) -> None:
    """Until the JIT compilers rest. Their work would be taken for the profiler's, or for a gain."""
    for twin in twins:
        twin.profiler.resume()
    deadline = time.monotonic() + limit
    while time.monotonic() < deadline:
        before = [twin.compilers_seconds() for twin in twins]
        for _ in range(2):
            compare(twins[0], twins[1], WINDOW_SECONDS // 2)
        compiled = max(twin.compilers_seconds() - then for twin, then in zip(twins, before, strict=True))
        if compiled < WARM_COMPILERS * WINDOW_SECONDS:
            break
    for twin in twins:
        twin.profiler.pause()


def profile_each(twins: list[Twin]) -> Comparison:
    """In the geometric mean of both turns, what differs between the twins cancels."""
    turns = []
    for profiled, other in (twins, twins[::-1]):
        profiled.profiler.resume()
        compare(profiled, other, SETTLING_SECONDS)
        turns.append(astuple(compare(profiled, other, WINDOW_SECONDS)))
        profiled.profiler.pause()
    return Comparison(*(math.sqrt(first * second) for first, second in zip(*turns, strict=True)))


def under_load(kind: type[Service], rounds: int) -> None:
    added, sidecars, lost, delayed = defaultdict(list), defaultdict(list), defaultdict(list), defaultdict(list)
    with new_lab() as lab:
        pairs = {}
        for profiler in (*RIVALS, SidelightAtDefaults):
            services = [kind(lab, ONE_CORE) for _ in range(2)]
            pairs[profiler.name] = [Twin(service, profiler(lab, service.jvm)) for service in services]
            warm_up(pairs[profiler.name])
        for who, twins in [*pairs.items()] * rounds:
            result = profile_each(twins)
            added[who].append(1000 * result.cores * (result.cost - 1))
            lost[who].append(100 * (1 - result.throughput))
            if result.sidecar:
                sidecars[who].append(1000 * result.sidecar)
            if result.p99:
                delayed[who].append(100 * (result.p99 - 1))
    name, defaults = kind.name, SidelightAtDefaults.name
    show(f"CPU added for the same work, {name}, ms/s", added, with_means=True)
    show("Of that in the sidecar", sidecars)
    for rival, most in LARGEST_RATIOS.items():
        judge_ratio_of_rounds(
            f"the CPU added to {name}, as a ratio to {rival},", added["Sidelight"], added[rival], most
        )
    show(f"Throughput lost, {name}, %", lost, with_means=True)
    judge_rounds(f"throughput lost by {name}, in %,", lost[defaults], 1)
    if delayed:
        show(f"Rise of p99 latency, {name}, %", delayed, with_means=True)
        judge_rounds(f"the rise of p99 in {name}, in %,", delayed[defaults], 3)
