"""Prints what was measured, and remembers which targets were missed."""

import contextlib
import math
import statistics
import tempfile
from collections.abc import Iterator, Mapping

from harness.processes import Lab

Readings = Mapping[str, list[float]]
missed: list[str] = []


@contextlib.contextmanager
def new_lab() -> Iterator[Lab]:
    with tempfile.TemporaryDirectory() as directory, Lab(directory) as lab:
        yield lab


def mean_and_margin(values: list[float]) -> tuple[float, float]:
    """The 95% confidence interval. Student's t comes from its series, which is within 1% from five values on."""
    freedom = len(values) - 1
    if freedom == 0:
        return values[0], math.inf
    t = 1.96 + 2.372 / freedom + 2.823 / freedom**2 + 2.556 / freedom**3
    return statistics.mean(values), t * statistics.stdev(values) / math.sqrt(len(values))


def show(measure: str, readings: Readings, with_means: bool = False) -> dict[str, float]:
    """Returns the medians."""
    print(measure)
    for name, values in readings.items():
        spread = f"({min(values):.2f} to {max(values):.2f})"
        mean = "   mean {:.2f} ± {:.2f}".format(*mean_and_margin(values)) if with_means else ""
        print(f"    {name:24}{statistics.median(values):10.2f}   {spread}{mean}", flush=True)
    return {name: statistics.median(values) for name, values in readings.items()}


def judge(what: str, value: float, at_most: float) -> None:
    print(f"  {'met' if value <= at_most else 'MISSED'}: {what} is {value:.3g}; the target is {at_most:g}", flush=True)
    if not value <= at_most:
        missed.append(what)


def judge_at_least(what: str, value: float, least: float) -> None:
    print(
        f"  {'met' if value >= least else 'MISSED'}: {what} is {value:.3g}; the target is {least:g} or more", flush=True
    )
    if not value >= least:
        missed.append(what)


def judge_ratio(what: str, medians: Mapping[str, float], at_most: float, rival: str = "async-profiler") -> None:
    ratio = medians["Sidelight"] / medians[rival] if medians[rival] > 0 else float("nan")
    judge(f"{what}, as a ratio to {rival},", ratio, at_most)


def judge_rounds(what: str, rounds: list[float], at_most: float) -> None:
    """Where noise is as large as the figure, a mean within the target is not enough."""
    mean, margin = mean_and_margin(rounds)
    verdict = "met" if mean + margin <= at_most else "unclear" if mean <= at_most else "MISSED"
    print(f"  {verdict}: {what} is {mean:.2f} ± {margin:.2f}; the target is {at_most:g}", flush=True)
    if mean > at_most:
        missed.append(what)


def judge_ratio_of_rounds(what: str, ours: list[float], theirs: list[float], at_most: float) -> None:
    """The ratio of the means. Its margin comes from how far each round is from that ratio."""
    base = statistics.mean(theirs)
    ratio = statistics.mean(ours) / base
    judge_rounds(what, [ratio + (own - ratio * other) / base for own, other in zip(ours, theirs, strict=True)], at_most)
