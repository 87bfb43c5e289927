"""Prints what was measured, and remembers which targets were missed."""

import contextlib
import statistics
import tempfile
from collections.abc import Iterator, Mapping

from support.processes import Lab

Readings = Mapping[str, list[float]]
missed: list[str] = []


@contextlib.contextmanager
def new_lab() -> Iterator[Lab]:
    with tempfile.TemporaryDirectory() as directory, Lab(directory) as lab:
        yield lab


def show(measure: str, readings: Readings) -> dict[str, float]:
    """Returns the medians."""
    print(measure)
    for name, values in readings.items():
        print(f"    {name:24}{statistics.median(values):10.2f}   ({min(values):.2f} to {max(values):.2f})", flush=True)
    return {name: statistics.median(values) for name, values in readings.items()}


def judge(what: str, value: float, at_most: float) -> None:
    print(f"  {'met' if value <= at_most else 'MISSED'}: {what} is {value:.3g}; the target is {at_most:g}", flush=True)
    if not value <= at_most:
        missed.append(what)


def judge_ratio(what: str, medians: Mapping[str, float], at_most: float, rival: str = "async-profiler") -> None:
    ratio = medians["Sidelight"] / medians[rival] if medians[rival] > 0 else float("nan")
    judge(f"{what}, as a ratio to {rival},", ratio, at_most)


def judge_rounds(what: str, rounds: list[float], at_most: float) -> None:
    """Where noise can exceed the figure, a median within the target proves nothing unless every round is."""
    median = statistics.median(rounds)
    if median <= at_most < max(rounds):
        print(f"  unclear: {what} is {median:.3g}, but up to {max(rounds):.3g}; the target is {at_most:g}", flush=True)
    else:
        judge(what, median, at_most)
