"""./run soak [MINUTES] [JDK...]: fails if a JVM crashes or hangs, or if memory keeps growing on either side."""

import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

from harness.processes import Lab
from harness.soaking import soak
from harness.virtual import COLLECTORS

ALLOWED_GROWTH_KIB = 2048
AT_ONCE = 4


def quarters(readings: list[int]) -> list[int]:
    size = len(readings) // 4
    return [int(statistics.median(readings[i * size : (i + 1) * size])) for i in range(4)]


def run(jdk: int, collector: str, events: str, seconds: int) -> bool:
    with tempfile.TemporaryDirectory() as directory, Lab(directory) as lab:
        result = soak(lab, jdk, seconds, COLLECTORS.get(collector), [f"--events={events}"] if events else [])
    jvm, sidecar = quarters(result.jvm_kib), quarters(result.sidecar_kib)
    flat = all(side[3] - side[2] < ALLOWED_GROWTH_KIB for side in (jvm, sidecar))
    print(f"JDK {jdk} {collector} {events}: {result.rounds}\n  stacks: {result.stacks}")
    print(f"  anonymous KiB, median of each quarter: JVM {jvm}, sidecar {sidecar}: {'flat' if flat else 'GROWING'}")
    return flat and result.sidecar_status == 0


def main(arguments: list[str]) -> int:
    seconds = int(60 * float(arguments[0])) if arguments else 20 * 60
    jdks = [int(word) for word in arguments[1:]] or [8, 17, 21, 25]
    runs = [(jdk, collector, "") for jdk in jdks for collector in (COLLECTORS if jdk >= 21 else [""])]
    # With no JVMTI environment, nothing tells the agent that a thread ends.
    runs += [(jdk, "G1", "cpu,wall") for jdk in jdks if jdk >= 21]
    runs += [(jdk, "", "cpu,wall,alloc,lock,offheap,nativemem,nativelock") for jdk in jdks]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        return 0 if all(list(pool.map(lambda each: run(each[0], each[1], each[2], seconds), runs))) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
