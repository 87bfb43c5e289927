"""What following requests costs: a switch of the context, a listed method, and the throughput of a service."""

import statistics
from collections import defaultdict

from figures import judge, judge_rounds, new_lab, show
from harness import spans
from harness.processes import Jvm
from load import ONE_CORE, SETTLING_SECONDS, TURN_SECONDS, Twin, compare, mean_of_turns, show_each, warm_up
from profilers import SidelightAtDefaults
from services import Service

ROUNDS = 10
FIRST_WARM_UP_SECONDS, RECOMPILING_SECONDS = 90, 20


def nanoseconds(jvm: Jvm, command: str) -> float:
    """The first half of the rounds is for the compilers."""
    return float(statistics.median([jvm.ask(command)["nanos"] for _ in range(2 * ROUNDS)][ROUNDS:]))


def added(tracer: str, jdk: int, commands: dict[str, str], *flags: str) -> dict[str, float]:
    with new_lab() as lab:
        jvm = spans.traced_jvm(lab, tracer, jdk=jdk)
        before = {name: nanoseconds(jvm, command) for name, command in commands.items()}
        spans.spans_status(lab.attach(jvm, *flags, governed=True))
        return {name: nanoseconds(jvm, command) - before[name] for name, command in commands.items()}


def calls() -> None:
    hooks = {"a switch": "switches 1000000", "a request": "roots 100000"}
    listed = {"a listed method": "trifles 500000", "one inside another": "nestedTrifles 1000000"}
    readings = defaultdict(list)
    for jdk in (17, 21, 25):
        for tracer in ("agent", "sdk", "brave"):
            for name, cost in added(tracer, jdk, hooks, "--spans-enabled").items():
                readings[f"{name}, {tracer}"].append(cost)
        for name, cost in added("none", jdk, listed, "--spans-methods=Traced.trifle*", "--probes-budget=off").items():
            readings[name].append(cost)
    show("Time added on JDK 17, 21 and 25, ns", readings)
    judge("the cost of a switch, in ns,", max(max(costs) for name, costs in readings.items() if "switch" in name), 50)


class Following(SidelightAtDefaults):
    """Its sidecar is always on. Only following is switched, which takes another sidecar."""

    def replace_sidecar(self, follows: bool) -> None:
        if self.started:
            self.sidecar.stop()
        self.flags = (*SidelightAtDefaults.flags, *["--spans-enabled"] * follows)
        self.start()
        spans.spans_status(self.sidecar, "active" if follows else "off")


def throughput(kind: type[Service], rounds: int) -> None:
    """Hooks stay while a sidecar is paused. So in each pair of twins one follows, and then the other."""
    results = []
    with new_lab() as lab:
        services = [kind(lab, ONE_CORE) for _ in range(2)]
        profilers = [Following(lab, service.jvm) for service in services]
        twins = [Twin(*pair) for pair in zip(services, profilers, strict=True)]
        warm_up(twins, FIRST_WARM_UP_SECONDS)
        for _ in range(rounds):
            turns = []
            for following in range(2):
                for number, profiler in enumerate(profilers):
                    profiler.replace_sidecar(number == following)
                warm_up(twins, RECOMPILING_SECONDS)
                for profiler in profilers:
                    profiler.resume()
                pair = twins[following], twins[1 - following]
                compare(*pair, SETTLING_SECONDS)
                turns.append(compare(*pair, TURN_SECONDS))
            results.append(mean_of_turns(*turns))
    rounds_of = {kind.name: results}
    show_each("CPU use of the JVM and its sidecar, cores", rounds_of, lambda it: it.cores)
    show_each("CPU added to a request by following it, %", rounds_of, lambda it: 100 * (it.cost - 1))
    lost = show_each("Throughput lost by following requests, %", rounds_of, lambda it: 100 * (1 - it.throughput))
    judge_rounds(f"the further throughput lost by {kind.name}, in %,", lost[kind.name], 0.5)
