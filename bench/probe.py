"""What a probe adds to a call, in its thread's CPU time: the figures of docs/probes.md."""

import contextlib
import json
import statistics
import tempfile
import time
from collections.abc import Iterator

from figures import judge
from harness import places
from harness.processes import Jvm, Lab, Sidecar

CALL_COST_TARGET_NS = 100
ROUTE = "/api/v1/probes"
METHOD = "Probed$Work.tiny"
CALLS = 2_000_000
# So few that neither the frame buffer nor the set's list of calls fills, which would make them cheaper.
KEPT_CALLS = 4_000
# So few that each gets its stack.
STACKED_CALLS = 50
ROUNDS = 5


@contextlib.contextmanager
def attached(jdk: int) -> Iterator[tuple[Jvm, Sidecar]]:
    with tempfile.TemporaryDirectory() as directory, Lab(directory) as lab:
        jvm = lab.jvm(jdk=jdk, main="Probed")
        yield jvm, lab.attach(jvm, "--probes-budget", "off")


def time_call(jvm: Jvm, calls: int, pause: float = 0) -> float:
    """Calls the method 2 * ROUNDS * calls times. The first half is for the compilers."""
    times = []
    for _ in range(2 * ROUNDS):
        time.sleep(pause)
        times.append(jvm.ask(f"hot {calls}")["value"] / calls)
    return float(statistics.median(times[ROUNDS:]))


def call_cost_ns(jdk: int = 17) -> float:
    """For a call that is counted and timed."""
    with attached(jdk) as (jvm, sidecar):
        plain = time_call(jvm, CALLS)
        sidecar.ok(ROUTE, method="POST", methods=METHOD)
        probed = time_call(jvm, CALLS)
        assert json.loads(sidecar.ok(ROUTE).body)[0]["calls"] == 2 * ROUNDS * CALLS
        return probed - plain


def report_cost_ns(jdk: int = 17) -> float:
    """What it costs on top of that to keep the call for a timeline."""
    with attached(jdk) as (jvm, sidecar):
        sidecar.ok(ROUTE, method="POST", methods=METHOD)
        counted = time_call(jvm, CALLS)
        sidecar.ok(ROUTE, method="POST", methods=METHOD, name="flow", flow="true")
        kept = time_call(jvm, KEPT_CALLS)
        timeline = json.loads(sidecar.ok(f"{ROUTE}/flow", format="timeline").body)
        assert timeline["otherData"]["shown"] == 2 * ROUNDS * KEPT_CALLS, timeline["otherData"]
        return kept - counted


def stack_cost_ns(jdk: int = 17) -> float:
    """What it costs on top of that to take the call's stack, which is four frames deep."""
    with attached(jdk) as (jvm, sidecar):
        sidecar.ok(ROUTE, method="POST", methods=METHOD)
        time_call(jvm, CALLS)
        counted = time_call(jvm, STACKED_CALLS)
        sidecar.ok("/api/v1/collections/stacks/start", method="POST", events=METHOD)
        return time_call(jvm, STACKED_CALLS, pause=0.1) - counted


def main() -> None:
    print("| JDK | a probed call | keeping it for a timeline | taking its stack |\n|---|---|---|---|")
    costs = []
    for jdk in places.JDKS:
        costs.append(call_cost_ns(jdk))
        print(
            f"| {jdk} | {costs[-1]:.0f} ns | {report_cost_ns(jdk):.0f} ns | {stack_cost_ns(jdk):.0f} ns |", flush=True
        )
    judge("the cost of a probed call, in ns,", max(costs), CALL_COST_TARGET_NS)
