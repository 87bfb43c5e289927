"""Sidelight alone: the governor under strain, ten times the work, a large JVM's sample rate, and a full history."""

import re
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from figures import judge, new_lab, show
from harness import places
from harness.backends import HttpBackend
from harness.processes import Jvm, Lab, eventually
from profilers import cpu_seconds
from services import Spring

SETTLING_SECONDS = 20
SECONDS = 40
CORES = 64
INTERPRETED_FRAME_BYTES = 96  # of Strains.dive
RATES = (6_400, 25_600, 102_400)
STRAINS = {
    "allocation": ("cpu 0", "flood"),
    "short lock waits": ("cpu 0", "storm"),
    "1,000 frames": ("size 1000", "dive"),
    "10,000 threads": ("idle 10000", "cpu"),
}
# What is multiplied, from how much, and what then runs.
GROWTHS = {"threads": ("idle", 500, "wall"), "frames": ("size", 100, "dive"), "stacks": ("size", 100, "branches")}


def own_cost(sidecar: Any, work: Callable[[], object]) -> float:
    """Of both sides, in ms/s."""
    began, before = time.monotonic(), sidecar.metric("overhead_cpu_seconds_total")
    work()
    return float(1000 * (sidecar.metric("overhead_cpu_seconds_total") - before) / (time.monotonic() - began))


def attach(lab: Lab, jvm: Any, *flags: str) -> Any:
    return lab.attach(jvm, "--otlp-endpoint", HttpBackend(lab).url, *flags)


def governed(name: str, preparation: str, command: str) -> None:
    with new_lab() as lab:
        jvm = lab.jvm()
        jvm.ask(preparation)
        sidecar = attach(lab, jvm, "--budget", "1%")
        jvm.ask(f"{command} {SETTLING_SECONDS}")
        before, answer = jvm.cpu_nanoseconds(), {}
        cost = own_cost(sidecar, lambda: answer.update(jvm.ask(f"{command} {SECONDS}")))
        cores = max((jvm.cpu_nanoseconds() - before) / 1e9 / SECONDS, 1)
        cpu, wall = (1000 * sidecar.metric("sampling_interval_seconds", event=event) for event in ("cpu", "wall"))
        print(
            f"{name}: {answer.get('flood', 0) / 1e9 / SECONDS:.1f} GB/s, {answer.get('turns', 0) // SECONDS} waits/s;"
            f" cpu {cpu:g} ms, wall {wall:g} ms for {sidecar.metric('wall_thread_ratio'):.0%} of threads,"
            f" alloc {sidecar.metric('sampling_interval_bytes') / 1024:.0f} KiB,"
            f" {sidecar.metric('lock_timing_ratio'):.0%} of waits timed"
        )
        judge(f"the cost under {name}, in % of the JVM's CPU,", cost / 10 / cores, 1)


def governor() -> None:
    for name, (preparation, command) in STRAINS.items():
        governed(name, preparation, command)


def cost_and_memory(preparation: str, command: str, jvm_count: int = 1) -> tuple[float, float]:
    with new_lab() as lab:
        jvms = [lab.jvm() for _ in range(jvm_count)]
        for jvm in jvms:
            jvm.ask(preparation)
        sidecar = lab.sidecar("--pid", ",".join(str(jvm.pid) for jvm in jvms))
        for jvm in jvms:
            sidecar.target(jvm.pid)
        jvms[0].ask(f"{command} 2")
        return own_cost(sidecar, lambda: jvms[0].ask(f"{command} 5")), sidecar.status("VmHWM") / 1024


def scaling() -> None:
    pairs = {
        name: [cost_and_memory(f"{setting} {size * factor}", command) for factor in (1, 10)]
        for name, (setting, size, command) in GROWTHS.items()
    }
    pairs["JVMs"] = [cost_and_memory("idle 50", "wall", count) for count in (1, 10)]
    for name, (small, large) in pairs.items():
        print(f"Ten times the {name}: {small[0]:.1f} to {large[0]:.1f} ms/s, {small[1]:.0f} to {large[1]:.0f} MiB")
        judge(f"the growth with the {name}", max(large[0] / small[0], large[1] / small[1]), 10)


def paced_jvm(stack_kib: int) -> float:
    """Nearly every allocation of 64 paced threads is sampled. Returns the sidecar's microseconds for a sample."""
    with new_lab() as lab:
        jvm = lab.jvm("-XX:CompileCommand=exclude,Strains::dive")
        sidecar = lab.attach(jvm, "--events", "alloc", "--alloc-interval", "1KiB")
        jvm.ask(f"size {RATES[0] // CORES}")
        jvm.ask(f"depth {(stack_kib << 10) // INTERPRETED_FRAME_BYTES}")
        before = cpu_seconds(sidecar.pid)
        jvm.ask("paced 10")
        sidecar.catch_up()
        taken, dropped = (sidecar.metric(f"{name}_total", event="alloc") for name in ("samples", "samples_dropped"))
        reading, share = 1e6 * (cpu_seconds(sidecar.pid) - before) / taken, 100 * dropped / (taken + dropped)
        print(
            f"A JVM's {CORES} threads, {stack_kib} KiB deep: {taken / 10:,.0f} samples a second, {reading:.1f} us each"
        )
        judge(f"what a JVM drops at {stack_kib} KiB, in %,", share, 5)
        return float(reading)


def large_jvm() -> None:
    """64 busy cores give 6,400 CPU samples a second. The higher rates are for other events on top."""
    for stack_kib in (2, 16, 64):
        reading = paced_jvm(stack_kib)
        for rate in RATES:
            arguments = (CORES, rate, stack_kib << 10, round(reading * 1000))
            output = subprocess.check_output([places.BUILD / "tests/writers", *map(str, arguments)], text=True)
            read, dropped = map(int, output.split())
            print(f"    synthetic writers, {rate:7,} a second: {dropped / (read + dropped):7.2%} dropped")
            if rate == RATES[0]:
                judge(f"what they drop at {stack_kib} KiB, in %,", 100 * dropped / (read + dropped), 5)


def long_profile() -> None:
    with new_lab() as lab:
        shop = Spring(lab)
        sidecar = attach(lab, shop.jvm, "--budget", "1%")
        shop.work(300)
        readings: dict[str, list[float]] = {"-30s": [], "-5m": []}
        for start in [*readings] * 5:
            began = time.monotonic()
            sidecar.ok("/debug/pprof/profile", from_=start)
            readings[start].append(1000 * (time.monotonic() - began))
        medians = show("A CPU profile from history, ms", readings)
        judge("a five-minute profile, in ms,", medians["-5m"], 100)
        judge("the growth with the history", medians["-5m"] / medians["-30s"], 10)


def full_history() -> None:
    """Fine rates and short windows fill the history in minutes."""
    with new_lab() as lab:
        shop = Spring(lab)
        sidecar = attach(lab, shop.jvm, "--cpu-interval", "4ms", "--alloc-interval", "64KiB", "--window", "2s")
        eventually(lambda: shop.work(5) and sidecar.metric("history_usage_ratio") > 0.95, "a full history", 900)
        shop.work(15)
        print(", ".join(f"{part} {sidecar.status(part) / 1024:.1f} MiB" for part in ("RssAnon", "RssFile", "RssShmem")))
        print(", ".join(f"{sidecar.metric('cache_entries', cache=each):.0f} of {each}" for each in ("methods", "code")))
        judge("the sidecar's RSS with full history, in MiB,", sidecar.status("VmRSS") / 1024, 32)


def discovery() -> None:
    with new_lab() as lab:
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
    print(f"A new JVM is found after {statistics.median(delays):.3f} s")
    judge("the slowest of ten discoveries, in s,", max(delays), 0.25)
