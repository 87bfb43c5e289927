"""Measures the profiles of virtual threads against what the JVM itself knows."""

import math
import time

from .accuracy import Total
from .call_sites import java_frames
from .pprof import names
from .spans import Service, Share, listed

ROOT = "jdk.internal.vm.Continuation.enter"
# A pinned request keeps its carrier, so there are more of those than cores.
SERVICE_FLAGS = ["-Dspring.threads.virtual.enabled=true", "-Djdk.virtualThreadScheduler.parallelism=6"]
COLLECTORS = {
    "G1": ["-XX:+UseG1GC"],
    "Parallel": ["-XX:+UseParallelGC"],
    # Before JDK 24 there were two.
    "ZGC": ["-XX:+UseZGC", "-XX:+IgnoreUnrecognizedVMOptions", "-XX:+ZGenerational"],
}


def own_frames(sample):
    frames = [(frame.name, frame.line) for frame in java_frames(sample)]
    return [frame for frame in frames if frame[0].startswith("Virtuals.") and "$$" not in frame[0]]


def agreement(lab, profile, value):
    """Of the samples below Virtuals.bottom, those whose callers are those of the JVM's own trace, line by line. Any
    other must be marked."""
    lines = [line.split() for line in (lab.directory / "trace").read_text().splitlines()]
    true = [(name, int(line)) for name, line in lines if name.startswith("Virtuals.")][1:]
    result = Share("whole stacks of virtual threads", 0.99)
    for sample in profile.samples:
        if "Virtuals.afterPark" not in names(sample) and "Virtuals.bottom" not in names(sample):
            continue
        result.count += sample.values[value]
        if names(sample)[-1] in ("[truncated]", "[unwind failed]"):
            result.faults[f"{names(sample)[0]} ends at {names(sample)[-1]}"] += sample.values[value]
            continue
        frames = own_frames(sample)
        callers = frames[[name for name, _ in frames].index("Virtuals.bottom") + 1 :]
        assert (callers, names(sample)[-1]) == (true, ROOT), (names(sample), callers[:4], len(callers), len(true))
    return result


def frozen_rounds(lab, jvm, sidecar, seconds):
    while True:
        jvm.ask(f"frozen {seconds}")
        yield [agreement(lab, sidecar.past("profile"), "samples")]


def steady_rounds(sidecar, seconds, threads, measure):
    """For threads that all stay where they are. threads has their numbers, by what measure() is to look for."""
    began = time.time()
    while True:
        time.sleep(seconds)
        parameters = {"from_": f"{began:.3f}", "to": f"{(now := time.time()):.3f}"}
        yield [
            Total(what, measure(sidecar, what, parameters), count * (now - began) * 1e9, math.inf, 0.1)
            for what, count in threads.items()
        ]


def waiting_in(sidecar, method, parameters):
    return sidecar.profile("wall", **parameters).total(method)


def waiting_of(sidecar, endpoint, parameters):
    return sum(each["wall_seconds"] for each in listed(sidecar, "endpoints", endpoint=endpoint, **parameters)) * 1e9


def virtual_service(lab, jdk, collector):
    return Service(lab, *SERVICE_FLAGS, *COLLECTORS[collector], jdk=jdk)


def service_rounds(service, sidecar, seconds):
    """The wall time of the endpoints that wait, and the whole stacks of the CPU samples."""
    true = {}
    service.truth()
    while True:
        service.serve(seconds)
        for route, costs in service.truth()["routes"].items():
            true[route] = true.get(route, 0) + costs["wall"]
        whole = Share("whole stacks of virtual threads", 0.99)
        for sample in sidecar.past("profile").samples:
            if sample.labels.get("thread.name", "").startswith("tomcat-handler"):
                whole.count += sample.values["samples"]
                if names(sample)[-1].startswith("["):
                    whole.faults[f"{names(sample)[0]} ends at {names(sample)[-1]}"] += sample.values["samples"]
        totals = [
            Total(route, waiting_of(sidecar, f"*{route}", {"from_": "-1h"}), wall, math.inf, 0.1)
            for route, wall in sorted(true.items())
            if route.startswith(("/cart", "/orders", "/quotes"))
        ]
        yield [*totals, whole]
