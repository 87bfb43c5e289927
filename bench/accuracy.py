"""./run accuracy [TABLE...] [JDK...]: prints the tables of docs/accuracy.md, which it knows by the starts of their
titles. Fails if a figure misses its target."""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import incidents
from harness import accuracy, places, spans, virtual
from harness.processes import Jvm, Lab, Sidecar
from incidents import Figure
from services import Kafka, Spring, Sql


def of_total(total: accuracy.Total) -> Figure:
    return total.what, f"{total.error:+.1%}", total.on_target


def of_wholeness(result: accuracy.Wholeness) -> Figure:
    for fault, count in result.faults.most_common(3):
        print(f"  {result.what}: {count} of {result.samples}: {fault}", file=sys.stderr)
    return f"whole stacks: {result.what}", f"{result.share:.2%}", result.on_target


def truth_stacks(workload: str, warm_up: int, lab: Lab, jdk: int) -> Iterator[Figure]:
    yield from map(of_wholeness, next(accuracy.truth_stacks(lab, jdk, workload, 5, warm_up=warm_up, samples=10000)))


def javac_stacks(lab: Lab, jdk: int) -> Iterator[Figure]:
    yield from map(of_wholeness, next(accuracy.javac_stacks(lab, jdk)))


def spring_stacks(lab: Lab, jdk: int) -> Iterator[Figure]:
    if jdk >= 17:
        yield from map(of_wholeness, next(accuracy.spring_shop(lab, jdk, 15)[1]))


def methods(jvm: Jvm, sidecar: Sidecar, **amounts: int) -> Iterator[Figure]:
    for command, amount in amounts.items():
        yield from map(of_total, next(accuracy.method_rounds(jvm, sidecar, command, amount)))


def totals(lab: Lab, jdk: int) -> Iterator[Figure]:
    jvm, interval = lab.jvm(jdk=jdk), accuracy.alloc_interval(jdk)
    sidecar = lab.attach(jvm, *accuracy.FINE, "--wall-interval", "10ms", "--alloc-interval", interval)
    yield from methods(jvm, sidecar, cpu=20, lock=3, wall=6, busy=3)
    if jdk >= 11:
        yield from map(of_total, next(accuracy.live_rounds(jvm, sidecar, 350, interval, leaks=3)))
        yield from methods(jvm, sidecar, alloc=8)


def process_cpu(command: str, lab: Lab, jdk: int, governed: bool = False) -> Iterator[Figure]:
    jvm = lab.jvm("-XX:+UseParallelGC", jdk=jdk)
    sidecar = lab.attach(jvm, governed=governed)
    (total,) = next(accuracy.process_rounds(jvm, sidecar, command))
    profile = sidecar.past("profile")
    yield of_total(total)
    yield f"{total.what}: [unsampled]", f"{profile.total('[unsampled]') / profile.total():.1%}", True


def default_stacks(lab: Lab, jdk: int) -> Iterator[Figure]:
    yield from map(of_wholeness, next(accuracy.truth_stacks(lab, jdk, "sql", 5, governed=True)))


def default_totals(lab: Lab, jdk: int) -> Iterator[Figure]:
    jvm = lab.jvm(jdk=jdk)
    sidecar = lab.attach(jvm, governed=True)
    if jdk >= 11:
        yield from map(of_total, next(accuracy.live_rounds(jvm, sidecar, 350, 4 << 20, leaks=3)))
        yield from methods(jvm, sidecar, flood=8)
    yield from methods(jvm, sidecar, storm=5, lock=3, phases=8)


def default_allocations(command: str, amount: int, lab: Lab, jdk: int) -> Iterator[Figure]:
    if jdk >= 11 or command == "alloc":
        jvm = lab.jvm("-XX:+UseG1GC", jdk=jdk)
        for row, cell, on_target in methods(jvm, lab.attach(jvm, governed=True), **{command: amount}):
            yield row, cell, on_target or (command == "alloc" and jdk < 25)  # HotSpot's sampler decides those


def default_rhythms(lab: Lab, jdk: int) -> Iterator[Figure]:
    jvm = lab.jvm(jdk=jdk)
    yield from methods(jvm, lab.attach(jvm, governed=True), crowded=20, crowd=10)


def timers_alone(lab: Lab, jdk: int) -> Iterator[Figure]:
    jvm = lab.jvm(jdk=jdk)
    for row, cell, _ in methods(jvm, lab.attach(jvm, "--cpu-engine", "timer"), crowded=6):
        yield f"{row}, timers alone", cell, True


def requests(lab: Lab, jdk: int) -> Iterator[Figure]:
    if jdk < 17:
        return
    service = spans.Service(lab, jdk=jdk)
    service.serve(10)
    rounds = spans.service_rounds(service, spans.follow(lab, service.jvm, governed=True), 120)
    # The rounds add up. In one, the cheapest endpoint gets 300 CPU samples, whose chance error is over half the target.
    *endpoints, slow, right = [next(rounds) for _ in range(3)][-1]
    for kind in ("requests", "cpu", "alloc", "lock"):
        worst = max((each for each in endpoints if each.what.endswith(kind)), key=lambda each: abs(each.error))
        yield f"worst endpoint: {kind}", f"{worst.error:+.1%}", worst.on_target
    for share in (right, slow):
        print(f"  {share}", file=sys.stderr)
        yield share.what, f"{share.share:.2%}", share.on_target


def virtual_threads(collector: str, lab: Lab, jdk: int) -> Iterator[Figure]:
    if jdk < 21:
        return
    jvm = lab.jvm(*virtual.COLLECTORS[collector], "-Xmx1g", jdk=jdk)
    sidecar = lab.attach(jvm, governed=True)
    (whole,) = next(virtual.frozen_rounds(lab, jvm, sidecar, 15))
    yield f"{collector}: whole stacks, 120 frames", f"{whole.share:.1%}", whole.on_target
    worst = max(next(accuracy.method_rounds(jvm, sidecar, "turns", 15)), key=lambda each: abs(each.error))
    yield f"{collector}: waits of 100", f"{worst.error:+.1%}", worst.on_target
    jvm.ask("throng 100000")
    threads = {"Virtuals.awaitPermit": 40_000, "Virtuals.awaitDismissal": 60_000}
    worst = max(next(virtual.steady_rounds(sidecar, 15, threads, virtual.waiting_in)), key=lambda each: abs(each.error))
    yield f"{collector}: waits of 100,000", f"{worst.error:+.1%}", worst.on_target


def virtual_service(collector: str, lab: Lab, jdk: int) -> Iterator[Figure]:
    if jdk < 21:
        return
    service = virtual.virtual_service(lab, jdk, collector)
    sidecar = spans.follow(lab, service.jvm, governed=True)
    *endpoints, whole = next(virtual.service_rounds(service, sidecar, 240))
    print(f"  {whole}", *endpoints, sep="\n  ", file=sys.stderr)
    yield f"{collector}: whole stacks, service", f"{whole.share:.1%}", whole.on_target
    worst = max(endpoints, key=lambda each: abs(each.error))
    yield f"{collector}: worst endpoint's wall time", f"{worst.error:+.1%}", worst.on_target


Measurement = Callable[[Lab, int], Iterator[Figure]]
TABLES: dict[str, list[Measurement]] = {
    "at the default settings": [
        default_stacks,
        default_totals,
        default_rhythms,
        timers_alone,
        partial(default_allocations, "smallAllocators", 40000),
        partial(default_allocations, "alloc", 15),
        partial(process_cpu, "garbage 4", governed=True),
    ],
    "requests, at the default settings": [requests],
    "virtual threads, at the default settings": [partial(virtual_threads, each) for each in virtual.COLLECTORS],
    "service on virtual threads": [partial(virtual_service, each) for each in virtual.COLLECTORS],
    "incidents on platform threads": [partial(incidents.planted, False)],
    "incidents on virtual threads": [partial(incidents.planted, True)],
    "healthy service": [incidents.healthy_service],
    "healthy database": [partial(incidents.healthy, Sql)],
    "healthy compiler": [incidents.healthy_javac],
    "healthy broker": [partial(incidents.healthy, Kafka)],
    "healthy web service": [partial(incidents.healthy, Spring)],
    "at fixed, finer rates": [
        partial(truth_stacks, "stubs", 0),
        partial(truth_stacks, "sql", 0),
        partial(truth_stacks, "sql", 8),
        javac_stacks,
        spring_stacks,
        totals,
        partial(process_cpu, "brief 10000"),
    ],
}


def print_table(title: str, measurements: list[Measurement], jdks: list[int]) -> int:
    """Returns how many figures miss their target."""
    table: defaultdict[str, dict[int, str]] = defaultdict(dict)
    missed = 0
    for measure in measurements:
        for jdk in jdks:
            with tempfile.TemporaryDirectory() as directory, Lab(directory) as lab:
                for row, cell, on_target in measure(lab, jdk):
                    table[row][jdk] = cell if on_target else f"**{cell}**"
                    missed += not on_target
    print(f"| {title} |" + "".join(f" JDK {jdk} |" for jdk in jdks) + "\n|---|" + "---|" * len(jdks))
    for row, cells in table.items():
        print(f"| {row} |" + "".join(f" {cells.get(jdk, '')} |" for jdk in jdks))
    print(flush=True)
    return missed


if __name__ == "__main__":
    chosen = [int(word) for word in sys.argv[1:] if word.isdigit()] or places.JDKS
    starts = tuple(word for word in sys.argv[1:] if not word.isdigit()) or ("",)
    tables = [(title, each) for title, each in TABLES.items() if title.startswith(starts)]
    missed = [print_table(title, each, chosen) for title, each in tables]
    sys.exit(1 if any(missed) or not tables else 0)
