"""How long a browser takes to open a flame graph of 50,000 distinct stacks."""

import random
import statistics
import tempfile
import time
from pathlib import Path

from figures import judge
from harness.browser import VIEWPORT, chromium, write_report

STACKS = 50_000
METHODS = 5_000
RUNS = 3
TARGET_SECONDS = 1.0
# The second frame starts only after the first has been painted.
PAINTED = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def distinct_stacks() -> dict[tuple[str, ...], int]:
    """Stacks of 20 to 60 frames. Each branches off an earlier one, as those of a real service do."""
    chance = random.Random(1)
    names = [f"com.acme.module{number % 40}.Service{number // 10}.method{number}" for number in range(METHODS)]
    stacks = [tuple(names[:20])]
    samples = {stacks[0]: 1}
    while len(stacks) < STACKS:
        trunk = chance.choice(stacks)[: chance.randint(8, 45)]
        stack = (*trunk, *chance.choices(names, k=max(chance.randint(1, 15), 20 - len(trunk))))
        if stack not in samples:
            samples[stack] = int(chance.paretovariate(1.5))
            stacks.append(stack)
    return samples


def open_seconds() -> float:
    """From asking for the html report until its graph is painted: the median of a few runs, each in a new tab."""
    times = []
    with tempfile.TemporaryDirectory() as directory, chromium() as browser:
        report = write_report(distinct_stacks(), Path(directory) / "flame.html")
        for _ in range(RUNS):
            page = browser.new_page(viewport=VIEWPORT)
            start = time.monotonic()
            page.goto(report.as_uri())
            page.evaluate(PAINTED)
            times.append(time.monotonic() - start)
            if not page.locator(".flame canvas").is_visible():
                raise RuntimeError("the report drew no flame graph")
            page.close()
    return statistics.median(times)


def main() -> None:
    judge(f"the time to open a flame graph of {STACKS:,} stacks, in s,", open_seconds(), TARGET_SECONDS)
