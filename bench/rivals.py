"""Sidelight beside async-profiler, JFR and no profiler. Each has a JVM of its own, and they take turns."""

import re
import statistics
import time
from collections import defaultdict

from figures import judge, judge_ratio, new_lab, show
from harness import places
from profilers import (
    WINDOW_SECONDS,
    AsyncProfiler,
    EmptyAgent,
    FlightRecorder,
    Profiler,
    Sidelight,
    SidelightAtDefaults,
    SidelightForTime,
)
from services import FIXED_HEAP

RIVALS = (Sidelight, AsyncProfiler, FlightRecorder)
WARM_UP_SECONDS = 15
FRAME_BUFFER_KIB = 4096


def time_in_jvm_per_sample(rounds: int) -> None:
    """Sidelight times its signal handler. async-profiler times its stack walks, and prints the mean when it stops."""
    readings = defaultdict(list)
    with new_lab() as lab:
        ours, theirs = (lab.jvm(*FIXED_HEAP, jars=[places.extra("h2.jar")]) for _ in range(2))
        rival = AsyncProfiler(lab, theirs)
        rival.options = "event=ctimer,interval=4ms,features=stats"
        sidecar = lab.attach(ours, "--events", "cpu", "--cpu-interval", "4ms")
        for seconds in (WARM_UP_SECONDS, *[5] * rounds):
            before = [sidecar.metric(name, event="cpu") for name in ("agent_cpu_seconds_total", "samples_total")]
            ours.ask(f"sql {seconds}")
            spent = sidecar.metric("agent_cpu_seconds_total", event="cpu") - before[0]
            readings["Sidelight"].append(1e6 * spent / (sidecar.metric("samples_total", event="cpu") - before[1]))
            rival.start()
            theirs.ask(f"sql {seconds}")
            rival.stop()
        theirs.ask("cpu 0")
        means = re.findall(r"avg time = (\d+) ns", theirs.noise + theirs.log)
        readings["async-profiler"] = [int(mean) / 1000 for mean in means]
    warm = {name: values[-rounds:] for name, values in readings.items()}
    judge_ratio("time per sample", show("Time inside the JVM per CPU sample, sql, us", warm), 0.2)


def attach_and_memory(rounds: int) -> None:
    delays, pauses, memory = defaultdict(list), defaultdict(list), defaultdict(list)
    for kind in (Profiler, *RIVALS) * rounds:
        with new_lab() as lab:
            jvm = lab.jvm(*FIXED_HEAP)
            profiler = kind(lab, jvm)
            jvm.ask("alloc 1")
            before = jvm.status("VmRSS")
            jvm.tell("hiccups 1")
            time.sleep(0.1)
            began = time.time()
            profiler.start()
            delays[kind.name].append(1000 * (profiler.started_at() - began))
            pauses[kind.name].append(jvm.answer()["longest"] / 1e6)
            for command in ("alloc 1", "lock 1"):
                jvm.ask(command)
            untouched = max(FRAME_BUFFER_KIB - jvm.status("RssShmem"), 0) if kind is Sidelight else 0
            memory[kind.name].append((jvm.status("VmRSS") - before + untouched) / 1024)
    judge_ratio("time to attach", show("From attach to sampling, ms", delays), 1)
    judge("the longest pause, in ms,", show("Longest pause of a thread meanwhile, ms", pauses)["Sidelight"], 10)
    growth = show("Growth of the JVM's RSS, MiB", memory)
    judge_ratio("memory added", {name: grown - growth["none"] for name, grown in growth.items()}, 0.35)


def parked_threads(rounds: int) -> None:
    readings = defaultdict(list)
    with new_lab() as lab:
        jvms = {kind: lab.jvm() for kind in (Profiler, *RIVALS)}
        profilers = [kind(lab, jvm) for kind, jvm in jvms.items()]
        for jvm, profiler in zip(jvms.values(), profilers, strict=True):
            jvm.ask("idle 1000")
            profiler.start()
        time.sleep(3)
        for _ in range(rounds):
            before = [profiler.cpu_seconds() for profiler in profilers]
            time.sleep(WINDOW_SECONDS)
            used = [profiler.cpu_seconds() - then for profiler, then in zip(profilers, before, strict=True)]
            for profiler, seconds in zip(profilers[1:], used[1:], strict=True):
                readings[profiler.name].append(1000 * (seconds - used[0]) / WINDOW_SECONDS)
    judge_ratio("CPU with parked threads", show("CPU added with 1,000 parked threads, ms/s", readings), 0.1)


def virtual_threads(rounds: int) -> None:
    for jdk in (21, 25):
        readings = defaultdict(list)
        for _ in range(rounds):
            with new_lab() as lab:
                kinds = (Profiler, SidelightForTime, EmptyAgent, SidelightAtDefaults, AsyncProfiler)
                jvms = {kind: lab.jvm(*FIXED_HEAP, jdk=jdk) for kind in kinds}
                for kind, jvm in jvms.items():
                    kind(lab, jvm).start()
                times = defaultdict(list)
                for kind, jvm in [*jvms.items()] * 5:
                    began = time.monotonic()
                    jvm.ask("switches 1000000")
                    times[kind.name].append(time.monotonic() - began)
                for name, turns in times.items():
                    readings[name].append(statistics.median(turns))
        medians = show(f"A million virtual threads, JDK {jdk}, s", readings)
        for own, other in ((SidelightAtDefaults, EmptyAgent), (SidelightForTime, Profiler)):
            judge(f"{own.name} on {jdk}, as a ratio to {other.name},", medians[own.name] / medians[other.name], 1.1)
