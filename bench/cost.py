"""./run bench [--rounds N] [PART...]: the figures of docs/cost.md. Fails if a target is missed."""

import argparse
import sys
from collections.abc import Callable

import defaults
import figures
import flame
import load
import memory
import prices
import probe
import rivals
import services
import spans
import strains

PARTS: dict[str, Callable[[int], None]] = {
    "sample": rivals.time_in_jvm_per_sample,
    "attach": rivals.attach_and_memory,
    "parked": rivals.parked_threads,
    "rates": lambda _: defaults.sample_rates(),
    "sidecar": lambda _: defaults.sidecar_per_sample(),
    "prices": prices.main,
    "sql": lambda rounds: load.beside_rivals(services.Sql, rounds),
    "spring": lambda rounds: load.beside_rivals(services.Spring, rounds),
    "sql-defaults": lambda rounds: load.at_defaults(services.Sql, rounds),
    "exceptions": lambda rounds: load.at_defaults(services.Thrower, rounds),
    "spring-defaults": lambda rounds: load.at_defaults(services.Spring, rounds),
    "spans": lambda _: spans.calls(),
    "traced": lambda rounds: spans.throughput(services.TracedShop, rounds),
    "cached": lambda rounds: spans.throughput(services.CachedShop, rounds),
    "virtual": rivals.virtual_threads,
    "governor": lambda _: strains.governor(),
    "scaling": lambda _: strains.scaling(),
    "large": lambda _: strains.large_jvm(),
    "history": lambda _: strains.long_profile(),
    "rss": lambda _: strains.full_history(),
    "disk": lambda _: memory.disk_history(),
    "hooks": memory.hooks,
    "discovery": lambda _: strains.discovery(),
    "flame": lambda _: flame.main(),
    "probe": lambda _: probe.main(),
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run bench")
    parser.add_argument("--rounds", type=int, default=5, help="turns that each profiler gets (5)")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)} (all)")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}; choose from {', '.join(PARTS)}")
    for part in arguments.parts or PARTS:
        PARTS[part](arguments.rounds)
    print(f"\n{len(figures.missed)} targets missed")
    return 1 if figures.missed else 0


if __name__ == "__main__":
    sys.exit(main())
