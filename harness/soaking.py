"""Profiles a JVM at the finest rates while it does all that has crashed profilers, and watches both sides."""

import time
from dataclasses import dataclass

FINEST = ["--cpu-interval", "1ms", "--wall-interval", "1ms", "--alloc-interval", "1KiB", "--lock-interval", "1us"]
FINEST += ["--offheap-interval", "1KiB", "--nativemem-interval", "16KiB", "--nativelock-interval", "1us"]
FINEST += ["--holders-interval", "1ms"]
# The heap is touched at start, so that any later growth is native memory.
STRAINED = ["-Xms128m", "-Xmx128m", "-XX:+AlwaysPreTouch", "-XX:ReservedCodeCacheSize=8m", "-Xss512k"]
# With no profiler too, a JVM grows in steps, as the C library keeps the compilers' freed arenas and as idle monitors
# pile up. These give both back at once, so that what is left to grow is a leak.
PROMPT_FREEING = {"MALLOC_ARENA_MAX": "1", "MALLOC_MMAP_THRESHOLD_": "16384", "MALLOC_TRIM_THRESHOLD_": "16384"}
PROMPT_DEFLATION = [
    "-XX:+IgnoreUnrecognizedVMOptions",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:AvgMonitorsPerThreadEstimate=1",
]


@dataclass
class Soak:
    rounds: dict
    jvm_kib: list
    sidecar_kib: list
    stacks: dict
    jvm_output: str
    sidecar_status: int


def soak(lab, jdk, seconds, collector=None, settings=()):
    """With the flags of a collector, virtual threads run too."""
    flags = [*STRAINED, *PROMPT_DEFLATION, "-XX:+EnableDynamicAgentLoading", *(collector or [])]
    jvm = lab.jvm(*flags, jdk=jdk, env=PROMPT_FREEING)
    history = ["--window", "1s", "--history-memory", "2MiB", "--history-duration", "1m"]
    sidecar = lab.attach(jvm, *FINEST, *history, *settings)
    if collector:
        jvm.ask(f"swarm {seconds}")
    jvm.tell(f"soak {seconds}")
    jvm_kib, sidecar_kib = [], []
    for end in [time.monotonic() + second for second in range(1, seconds + 1)]:
        time.sleep(max(0, end - time.monotonic()))
        assert jvm.alive, jvm.log
        jvm_kib.append(jvm.status("RssAnon"))
        sidecar_kib.append(sidecar.status("RssAnon"))
        sidecar.ok("/metrics")
        if len(jvm_kib) % 5 == 0:
            sidecar.ok("/debug/pprof/" + ["profile", "wall", "heap", "holders"][len(jvm_kib) // 5 % 4], from_="-3s")
    rounds = jvm.answer()
    stacks = {
        outcome: int(sidecar.metric("stacks_total", outcome=outcome)) for outcome in ("complete", "truncated", "failed")
    }
    return Soak(rounds, jvm_kib, sidecar_kib, stacks, jvm.noise + jvm.log, sidecar.stop())
