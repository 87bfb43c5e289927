"""Measures profiles against what the JVM itself knows. The tests run these briefly, and the benchmark at length."""

import math
import re
import subprocess
import zipfile
from collections import Counter
from dataclasses import dataclass, field

from . import places
from .call_sites import CallSites, java_frames
from .pprof import names
from .processes import eventually, fetch, free_port, is_listening

FEWEST_SAMPLES = 100
FINE = ["--cpu-interval", "4ms", "--history-memory", "256MiB"]
SIGMAS = 4.5
THREAD_ROOTS = ["java.lang.Thread.run", "java.lang.Thread.exit"]  # the JVM calls both


@dataclass
class Total:
    what: str
    measured: float
    true: float
    samples: float  # independent ones; infinite where nothing is left to chance
    target: float

    @property
    def error(self):
        return self.measured / self.true - 1

    def check(self):
        allowed = self.target + SIGMAS / math.sqrt(self.samples)
        assert abs(self.error) <= allowed, f"{self}: off by {self.error:+.1%}, where {allowed:.1%} is allowed"


@dataclass
class Wholeness:
    what: str
    samples: int = 0
    faults: Counter = field(default_factory=Counter)

    @property
    def share(self):
        return 1 - self.faults.total() / self.samples

    def check(self):
        expected = self.samples / 1000
        assert self.samples >= FEWEST_SAMPLES
        assert self.faults.total() <= expected + SIGMAS * math.sqrt(expected) + 1, f"of {self.samples}: {self.faults}"


def wholeness(what, profile, jdk, jars, thread, roots):
    """Of the samples in the threads that match: each must reach one of the roots over true call sites."""
    sites, result = CallSites(profile, jdk, jars), Wholeness(what)
    for sample in profile.samples:
        frames = names(sample)
        if not re.fullmatch(thread, sample.labels.get("thread.name", "")):
            continue
        result.samples += sample.values["samples"]
        outside_java = not java_frames(sample) and not frames[-1].startswith(("[unwind", "[truncated"))
        fault = sites.fault(sample) if frames[-1] in roots or outside_java else f"{frames[0]} ends at {frames[-1]}"
        if fault:
            result.faults[fault] += sample.values["samples"]
    return result


def profile_of(jvm, sidecar, command, name, **parameters):
    """What one command cost by the JVM's account, and the profile of all that has been sampled."""
    answer = jvm.ask(command)
    return answer, sidecar.past(name, **parameters)


def truth_stacks(lab, jdk, workload, seconds, *flags, warm_up=0):
    jars = [places.extra("h2.jar")] if workload == "sql" else []
    jvm = lab.jvm(*flags, jdk=jdk, jars=jars)
    if warm_up:
        jvm.ask(f"{workload} {warm_up}")
    _, profile = profile_of(jvm, lab.attach(jvm, *FINE), f"{workload} {seconds}", "profile")
    return wholeness(f"{workload}, late attach" if warm_up else workload, profile, jdk, jars, "main", ["Truth.main"])


def javac_stacks(lab, jdk, packages=""):
    with zipfile.ZipFile(places.extra("sources.jar")) as jar:
        jar.extractall(lab.directory / "sources")
    files = (lab.directory / "sources/org/apache/commons/math3" / packages).rglob("*.java")
    (lab.directory / "files").write_text("\n".join(map(str, files)))
    (lab.directory / "classes").mkdir()
    home = places.java_home(jdk)
    javac = lab.start(
        [home / "bin/javac", "-encoding", "UTF-8", "-nowarn", "-sourcepath", "sources", "-d", "classes", "@files"]
    )
    sidecar = lab.attach(javac, *FINE)
    assert javac.popen.wait(240) == 0, javac.log
    sidecar.target(javac.pid, "exited")
    roots = ["com.sun.tools.javac.Main.main", "sun.launcher.LauncherHelper.checkAndLoadMain"]
    return wholeness("javac", sidecar.past("profile"), jdk, [home / "lib/tools.jar"], "main", roots)


def spring_profile(lab, jdk, seconds):
    jars = [f"{places.extra('spring')}/*"]
    jars.append(places.compiled("spring", jars[0]))
    port = free_port()
    command = lab.java_command(jdk=jdk, jars=jars, main="shop.Shop")
    shop = lab.start([*command, "--server.address=127.0.0.1", f"--server.port={port}"])
    sidecar = lab.attach(shop, *FINE)
    url = f"http://127.0.0.1:{port}/offers"
    eventually(lambda: is_listening(port) and fetch(url).status == 200, "the service", 120)
    subprocess.run([places.program("wrk"), "-t1", "-c8", f"-d{seconds}s", url], check=True, capture_output=True)
    profile = sidecar.past("profile")
    return profile, wholeness("spring", profile, jdk, jars, r"http-nio.*-exec-N", THREAD_ROOTS)


def against_answer(answer, profile, methods, interval, target, value=None):
    return [
        Total(name, profile.total(f"{owner}.{name}", value=value), answer[name], answer[name] / interval, target)
        for owner, name in methods
    ]


def cpu_totals(jvm, sidecar, seconds):
    methods = [("Truth", f"cpu{size}") for size in ("Large", "Medium", "Small")]
    return against_answer(*profile_of(jvm, sidecar, f"cpu {seconds}", "profile"), methods, 4e6, 0.05)


def lock_totals(jvm, sidecar, seconds):
    answer, profile = profile_of(jvm, sidecar, f"lock {seconds}", "lock")
    assert not profile.under("Truth.awaitWork")
    # Each of these waits is longer than the interval, and so is measured.
    return against_answer(answer, profile, [("Truth", "enterMonitor"), ("Truth", "enterReentrant")], 1, 0.05)


def wall_totals(jvm, sidecar, seconds, interval):
    methods = [("Truth", f"wall{part}") for part in ("LongSleep", "ShortSleep", "Busy")]
    return against_answer(*profile_of(jvm, sidecar, f"wall {seconds}", "wall"), methods, interval, 0.1)


def busy_totals(jvm, sidecar, seconds, interval):
    return against_answer(
        *profile_of(jvm, sidecar, f"busy {seconds}", "wall"), [("Shapes", "busyThread")], interval, 0.1
    )


def alloc_interval(jdk):
    """Before 25, HotSpot's own sampler is biased at its default."""
    return 512 << 10 if jdk >= 25 else 64 << 10


def alloc_totals(jvm, sidecar, seconds, interval):
    methods = [("Truth", f"alloc{size}") for size in ("Tiny", "Medium", "Huge")]
    return against_answer(*profile_of(jvm, sidecar, f"alloc {seconds}", "allocs"), methods, interval, 0.05)


def live_totals(jvm, sidecar, mebibytes, interval):
    answer = jvm.ask(f"leak {mebibytes}")
    # A sweep in mid-leak is followed by one after the last collection.
    sidecar.profile("lock", seconds=1.5)
    profile = eventually(lambda: (heap := sidecar.profile("heap")).total("Truth.leakKept") and heap, "the live heap")
    assert profile.total("Truth.leakDropped") <= 2 * interval
    samples = min(answer["leakKept"] / interval, 1000)
    return [Total("leakKept", profile.total("Truth.leakKept"), answer["leakKept"], samples, 0.1)]


def process_total(lab, jdk, command):
    """The CPU profile against the kernel's count, and the profile's part that is [unsampled]."""
    jvm = lab.jvm("-XX:+UseParallelGC", jdk=jdk)
    sidecar = lab.attach(jvm)
    before, sampled_before = jvm.cpu_nanoseconds(), sidecar.past("profile").total()
    answer = jvm.ask(command)
    sidecar.profile("lock", seconds=0.3)
    profile, used = sidecar.past("profile"), jvm.cpu_nanoseconds() - before
    total = Total(f"process, {command.split()[0]}", profile.total() - sampled_before, used, used / 1e7, 0.03)
    assert total.error >= -total.target, f"chance can add samples, but what is missing must be [unsampled]: {total}"
    return total, profile, answer
