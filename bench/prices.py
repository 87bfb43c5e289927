"""What the kernel and the JVM spend on reaching the agent, which the agent cannot time. The governor adds these."""

import os
from collections.abc import Callable

from figures import new_lab, show
from harness.processes import Sidecar

SECONDS = 2
# From the counts of a command with the sidecar paused and sampling, and from what the sidecar has seen.
Price = Callable[[float, float, dict[str, float]], float]


def totals(sidecar: Sidecar, event: str) -> dict[str, float]:
    sidecar.catch_up()
    samples = sidecar.metric("samples_total", event=event) + sidecar.metric("samples_dropped_total", event=event)
    return {"samples": samples, "timed": 1e9 * sidecar.metric("agent_cpu_seconds_total", event=event)}


def measure(rounds: int, command: str, event: str, flags: list[str], price: Price) -> list[float]:
    prices = []
    with new_lab() as lab:
        jvm = lab.jvm(prefix=["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))])
        sidecar = lab.attach(jvm, "--events", event, *flags)
        jvm.ask(f"{command} {SECONDS}")
        for _ in range(rounds):
            sidecar.control(jvm.pid, "pause")
            paused = jvm.ask(f"{command} {SECONDS}")[command]
            sidecar.control(jvm.pid, "resume")
            before = totals(sidecar, event)
            sampled = jvm.ask(f"{command} {SECONDS}")[command]
            seen = {name: total - before[name] for name, total in totals(sidecar, event).items()}
            prices.append(price(paused, sampled, seen) / 1000)
    return prices


def lost(paused: float, sampled: float, seen: dict[str, float]) -> float:
    """The nanoseconds that a command has lost, beyond those that the agent has timed."""
    return 1e9 * SECONDS * (1 - sampled / paused) - seen["timed"]


def main(rounds: int) -> None:
    def per_allocation(paused: float, sampled: float, seen: dict[str, float]) -> float:
        return sampled - paused - seen["timed"] / seen["samples"]

    def per_turn(paused: float, sampled: float, seen: dict[str, float]) -> float:
        return lost(paused, sampled, seen) / sampled

    def per_signal(paused: float, sampled: float, seen: dict[str, float]) -> float:
        return (sampled - paused - seen["timed"]) / seen["samples"]

    def per_exception(paused: float, sampled: float, _: dict[str, float]) -> float:
        return (sampled - paused) / 1000

    prices = {
        "exception": measure(
            rounds, "exceptionCost", "exceptions", ["--exceptions-interval", "1000000"], per_exception
        ),
        "signal": measure(rounds, "gaps", "cpu", ["--cpu-engine", "timer", "--cpu-interval", "4ms"], per_signal),
        "sampled allocation": measure(rounds, "coldAllocations", "alloc", ["--alloc-interval", "1KiB"], per_allocation),
        "contended monitor": measure(rounds, "handovers", "lock", [], per_turn),
        "park": measure(rounds, "parks", "lock", [], per_turn),
        "switch, perf's clock": measure(rounds, "yields", "cpu", ["--cpu-engine", "perf"], per_turn),
    }
    show("What the agent cannot time, us", prices)
