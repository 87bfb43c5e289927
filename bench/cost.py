"""./run bench: what the default settings cost, as the table of docs/cost.md. Fails if a target is missed."""

import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

from support import places
from support.backends import HttpBackend
from support.processes import Jvm, Lab, eventually

SECONDS = 30
SIDECAR_MEMORY_TARGET_MIB = 25
DISCOVERY_TARGET_SECONDS = 0.25
WORKLOADS = {"idle": ("cpu 0", None), "1,000 idle threads": ("idle 1000", None), "sql": ("sql 15", f"sql {SECONDS}")}


def measure_workload(lab: Lab, name: str, preparation: str, command: str | None) -> bool:
    jvm = lab.jvm(jars=[places.extra("h2.jar")])
    sidecar = lab.attach(jvm, "--otlp-endpoint", HttpBackend(lab).url)
    jvm.ask(preparation)
    time.sleep(2)

    def overheads() -> list[float]:
        return [sidecar.metric("overhead_cpu_seconds_total", side=side) for side in ("jvm", "sidecar")]

    before = overheads()
    if command:
        jvm.ask(command)
    else:
        time.sleep(SECONDS)
    agent, own = ((now - then) / SECONDS for now, then in zip(overheads(), before, strict=True))
    memory = sidecar.status("VmHWM") / 1024
    print(f"| {name} | {agent:.2%} | {own:.2%} | {memory:.0f} MiB |", flush=True)
    return bool(memory <= SIDECAR_MEMORY_TARGET_MIB)


def measure_discovery(lab: Lab) -> bool:
    jar = lab.unique_jar()
    sidecar = lab.sidecar("--match", re.escape(jar.name))
    delays = []
    for _ in range(10):
        jvm = lab.start([places.java_home(17) / "bin/java", "-jar", jar], Jvm)
        maps = Path(f"/proc/{jvm.pid}/maps")
        eventually(lambda maps=maps: "libjvm.so" in maps.read_text(), "the JVM")
        began = time.monotonic()
        while jvm.pid not in [target["pid"] for target in sidecar.targets()]:
            time.sleep(0.005)
        delays.append(time.monotonic() - began)
        jvm.close()
    print(f"\nA new JVM is found after {statistics.median(delays):.3f} s; the slowest of ten took {max(delays):.3f} s.")
    return max(delays) <= DISCOVERY_TARGET_SECONDS


def main() -> int:
    print("| workload | agent, of a core | sidecar, of a core | sidecar's peak RSS |\n|---|---|---|---|")
    results = []
    for name, (preparation, command) in WORKLOADS.items():
        with tempfile.TemporaryDirectory() as directory, Lab(directory) as lab:
            results.append(measure_workload(lab, name, preparation, command))
    with tempfile.TemporaryDirectory() as directory, Lab(directory) as lab:
        results.append(measure_discovery(lab))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
