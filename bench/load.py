"""What a profiler adds to a busy JVM.

A shared machine's speed drifts, and two JVMs differ, each by more than a profiler costs. So twins do the same work at
the same time, and the profiler is on in one and then in the other. Each twin has one core for all that belongs to it.
"""

import contextlib
import math
import os
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass
from pathlib import Path

from figures import Readings, judge_ratio_of_rounds, judge_rounds, new_lab, show
from profilers import WINDOW_SECONDS, Profiler, SidelightAtDefaults, cpu_seconds
from rivals import RIVALS
from services import Service, Work

ONE_CORE = "-XX:ActiveProcessorCount=1"
SETTLING_SECONDS = 6  # for about so long after a resume, the looks at the locks are at their fastest
TURN_SECONDS = 2 * WINDOW_SECONDS
SWAP_SECONDS = 0.1
WARM_UP_LIMIT_SECONDS = 300
LARGEST_RATIOS = {"JFR": 0.6, "async-profiler": 0.25}
ROUNDS_FOR_A_SMALL_COST = 2  # times as many
WARM_COMPILERS = 0.01  # of a core


def threads_of(pid: int) -> list[int]:
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return [int(name) for name in os.listdir(f"/proc/{pid}/task")]
    return []


@dataclass
class Twin:
    service: Service
    profiler: Profiler

    def threads(self) -> tuple[list[int], list[int]]:
        """Those of its sidecar, and those that do the work."""
        jvm, *sidecars = self.profiler.processes()
        working = threads_of(jvm) + (threads_of(self.service.client) if self.service.client else [])
        return [thread for pid in sidecars for thread in threads_of(pid)], working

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


def place(twins: dict[int, Twin]) -> None:
    """The twin that moves first waits until the other has left its core. A sidecar must not make that longer."""
    threads = {core: twins[core].threads() for core in sorted(twins)}
    for group in range(2):
        for core, groups in threads.items():
            for thread in groups[group]:
                with contextlib.suppress(ProcessLookupError):
                    os.sched_setaffinity(thread, {core})


def compare(one: Twin, other: Twin, seconds: int) -> Comparison:
    """They keep swapping cores, since one core may be slower than the other."""
    cores = sorted(os.sched_getaffinity(0))[:2]
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(each.work, seconds) for each in (one, other)]
        while not all(run.done() for run in runs):
            cores.reverse()
            place(dict(zip(cores, (one, other), strict=True)))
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


def mean_of_turns(one: Comparison, other: Comparison) -> Comparison:
    """In the geometric mean of both turns, what differs between the twins cancels."""
    return Comparison(*(math.sqrt(first * second) for first, second in zip(astuple(one), astuple(other), strict=True)))


def profile_each(twins: list[Twin]) -> Comparison:
    turns = []
    for profiled, other in (twins, twins[::-1]):
        profiled.profiler.resume()
        compare(profiled, other, SETTLING_SECONDS)
        turns.append(compare(profiled, other, TURN_SECONDS))
        profiled.profiler.pause()
    return mean_of_turns(*turns)


def measure(kind: type[Service], profilers: Sequence[type[Profiler]], rounds: int) -> dict[str, list[Comparison]]:
    results = defaultdict(list)
    with new_lab() as lab:
        pairs = {}
        for profiler in profilers:
            services = [kind(lab, ONE_CORE) for _ in range(2)]
            pairs[profiler.name] = [Twin(service, profiler(lab, service.jvm)) for service in services]
            warm_up(pairs[profiler.name])
        for who, twins in [*pairs.items()] * rounds:
            results[who].append(profile_each(twins))
    return results


def show_each(what: str, results: dict[str, list[Comparison]], figure: Callable[[Comparison], float]) -> Readings:
    readings = {who: list(map(figure, rounds)) for who, rounds in results.items()}
    show(what, readings, with_means=True)
    return readings


def beside_rivals(kind: type[Service], rounds: int) -> None:
    name, results = kind.name, measure(kind, RIVALS, rounds)
    added = show_each(f"CPU added for the same work, {name}, ms/s", results, lambda it: 1000 * it.cores * (it.cost - 1))
    show_each("Of that in the sidecar", results, lambda it: 1000 * it.sidecar)
    show_each(f"Throughput lost, {name}, %", results, lambda it: 100 * (1 - it.throughput))
    for rival, most in LARGEST_RATIOS.items():
        judge_ratio_of_rounds(
            f"the CPU added to {name}, as a ratio to {rival},", added["Sidelight"], added[rival], most
        )


def at_defaults(kind: type[Service], rounds: int) -> None:
    name, who = kind.name, SidelightAtDefaults.name
    results = measure(kind, [SidelightAtDefaults], rounds * ROUNDS_FOR_A_SMALL_COST)
    show_each(f"CPU of the sidecar, {name}, ms/s", results, lambda it: 1000 * it.sidecar)
    show_each(f"CPU added to the same work, {name}, %", results, lambda it: 100 * (it.cost - 1))
    lost = show_each(f"Throughput lost, {name}, %", results, lambda it: 100 * (1 - it.throughput))
    judge_rounds(f"throughput lost by {name}, in %,", lost[who], 1)
    if results[who][0].p99:
        delayed = show_each(f"Rise of p99 latency, {name}, %", results, lambda it: 100 * (it.p99 - 1))
        judge_rounds(f"the rise of p99 in {name}, in %,", delayed[who], 3)
