"""./run accuracy [JDK...]: prints the table of docs/accuracy.md, and fails if a figure misses its target."""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

from support import accuracy, places
from support.processes import Lab

WHOLE = 0.999
Figure = tuple[str, str, bool]  # the row, the cell, and whether it is on target


def of_total(total: accuracy.Total) -> Figure:
    return total.what, f"{total.error:+.1%}", abs(total.error) <= total.target


def of_wholeness(result: accuracy.Wholeness) -> Figure:
    for fault, count in result.faults.most_common(3):
        print(f"  {result.what}: {count} of {result.samples}: {fault}", file=sys.stderr)
    return f"whole stacks: {result.what}", f"{result.share:.2%}", result.share >= WHOLE


def truth_stacks(workload: str, warm_up: int, lab: Lab, jdk: int) -> Iterator[Figure]:
    yield of_wholeness(accuracy.truth_stacks(lab, jdk, workload, 15, warm_up=warm_up))


def javac_stacks(lab: Lab, jdk: int) -> Iterator[Figure]:
    runs = accuracy.Wholeness("javac")
    for number in range(3):
        (lab.directory / str(number)).mkdir()
        with Lab(lab.directory / str(number)) as own:
            run = accuracy.javac_stacks(own, jdk)
        runs.samples += run.samples
        runs.faults += run.faults
    yield of_wholeness(runs)


def spring_stacks(lab: Lab, jdk: int) -> Iterator[Figure]:
    if jdk >= 17:
        yield of_wholeness(accuracy.spring_profile(lab, jdk, 15)[1])


def totals(lab: Lab, jdk: int) -> Iterator[Figure]:
    jvm, interval = lab.jvm(jdk=jdk), accuracy.alloc_interval(jdk)
    sidecar = lab.attach(jvm, *accuracy.FINE, "--wall-interval", "10ms", "--alloc-interval", interval)
    found = accuracy.cpu_totals(jvm, sidecar, 20) + accuracy.lock_totals(jvm, sidecar, 3)
    found += accuracy.wall_totals(jvm, sidecar, 6, 1e7) + accuracy.busy_totals(jvm, sidecar, 3, 1e7)
    if jdk >= 11:
        found += accuracy.alloc_totals(jvm, sidecar, 8, interval) + accuracy.live_totals(jvm, sidecar, 350, interval)
    yield from map(of_total, found)


def process_cpu(command: str, lab: Lab, jdk: int) -> Iterator[Figure]:
    total, profile, _ = accuracy.process_total(lab, jdk, command)
    yield of_total(total)
    yield f"{total.what}: [unsampled]", f"{profile.total('[unsampled]') / profile.total():.1%}", True


def biases_of_the_jvm(lab: Lab, jdk: int) -> Iterator[Figure]:
    """These have no target: HotSpot's sampler decides them."""
    if jdk < 11:
        return
    jvm = lab.jvm("-XX:+UseParallelGC", jdk=jdk)
    sidecar = lab.attach(jvm)
    answer, profile = accuracy.profile_of(jvm, sidecar, "smallAllocators 10000", "allocs")
    error = profile.total("Shapes.smallAllocator") / answer["smallAllocator"] - 1
    yield "threads that allocate 100 KiB and exit", f"{error:+.0%}", True
    errors = [f"{total.error:+.0%}" for total in accuracy.alloc_totals(jvm, sidecar, 6, 512 << 10)]
    yield "Parallel at 512KiB: tiny, medium, huge", " ".join(errors), True


MEASUREMENTS: list[Callable[[Lab, int], Iterator[Figure]]] = [
    partial(truth_stacks, "stubs", 0),
    partial(truth_stacks, "sql", 0),
    partial(truth_stacks, "sql", 8),
    javac_stacks,
    spring_stacks,
    totals,
    partial(process_cpu, "garbage 4"),
    partial(process_cpu, "brief 10000"),
    biases_of_the_jvm,
]


def main(jdks: list[int]) -> int:
    table: defaultdict[str, dict[int, str]] = defaultdict(dict)
    missed = 0
    for measure in MEASUREMENTS:
        for jdk in jdks:
            with tempfile.TemporaryDirectory() as directory, Lab(directory) as lab:
                for row, cell, on_target in measure(lab, jdk):
                    table[row][jdk] = cell if on_target else f"**{cell}**"
                    missed += not on_target
    print("| |" + "".join(f" JDK {jdk} |" for jdk in jdks) + "\n|---|" + "---|" * len(jdks))
    for row, cells in table.items():
        print(f"| {row} |" + "".join(f" {cells.get(jdk, '')} |" for jdk in jdks))
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main([int(word) for word in sys.argv[1:]] or places.JDKS))
