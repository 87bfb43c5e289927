"""Measures profiles against what the JVM itself knows. The tests run these briefly, and the benchmark at length."""

import itertools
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
# Four times the samples that timers can give. Where perf is refused, timers go on.
DENSE = ["--cpu-engine", "perf", "--cpu-interval", "1ms", "--history-memory", "256MiB", "--frame-buffer", "16MiB"]
SIGMAS = 4.5
WHOLE = 0.999
THREAD_ROOTS = ["java.lang.Thread.run", "java.lang.Thread.exit"]  # the JVM calls both


@dataclass
class Total:
    what: str
    measured: float
    true: float
    samples: float  # independent ones, for check()
    target: float

    @property
    def error(self):
        return self.measured / self.true - 1

    @property
    def on_target(self):
        return abs(self.error) <= self.target

    def __str__(self):
        return f"{self.what} is {self.measured} for {self.true}: {self.error:+.1%}, with a target of {self.target:.0%}"

    def check(self):
        """For a test of something else, whose few samples can only show that a total is not far off."""
        allowed = self.target + SIGMAS / math.sqrt(self.samples)
        assert abs(self.error) <= allowed, f"{self}, and {allowed:.1%} allowed"


@dataclass
class Wholeness:
    what: str
    samples: int = 0
    faults: Counter = field(default_factory=Counter)

    @property
    def share(self):
        return 1 - self.faults.total() / self.samples

    @property
    def on_target(self):
        return self.samples >= FEWEST_SAMPLES and self.share >= WHOLE

    def __str__(self):
        return f"{self.what}: {self.faults.total()} of {self.samples} stacks are not whole: {self.faults}"

    def check(self):
        """Likewise rough: of 1,000 samples it lets 6 pass."""
        expected = self.samples / 1000
        assert self.samples >= FEWEST_SAMPLES
        assert self.faults.total() <= expected + SIGMAS * math.sqrt(expected) + 1, f"of {self.samples}: {self.faults}"


def hold_to_target(rounds, most=30):
    """Each round does more of the same work, and gives the figures of all rounds so far. They must meet their targets,
    with nothing added for chance: a miss by chance shrinks with more rounds, and a fault stays. Most figures
    need one round. The limit is for those with few samples in a round, such as allocations in a flood."""
    figures = []
    for figures in itertools.islice(rounds, most):
        if all(figure.on_target for figure in figures):
            return
    raise AssertionError("; ".join(str(figure) for figure in figures if not figure.on_target) or "no round counted")


def once(has_happened, rounds, most=30):
    """Leaves out the rounds before something, such as the governor's step, whose time depends on the machine."""
    return (figures for figures in itertools.islice(rounds, most) if has_happened())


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


def truth_stacks(lab, jdk, workload, seconds, *flags, warm_up=0, governed=False, samples=2000):
    jars = [places.extra("h2.jar")] if workload == "sql" else []
    jvm = lab.jvm(*flags, jdk=jdk, jars=jars)
    if warm_up:
        jvm.ask(f"{workload} {warm_up}")
    sidecar = lab.attach(jvm, *([] if governed else DENSE), governed=governed)
    what = f"{workload}, late attach" if warm_up else workload
    while True:
        _, profile = profile_of(jvm, sidecar, f"{workload} {seconds}", "profile")
        assert profile.under("Truth.main")
        if profile.total(thread="main", value="samples") >= samples:
            yield [wholeness(what, profile, jdk, jars, "main", ["Truth.main"])]


def javac_stacks(lab, jdk, packages=""):
    with zipfile.ZipFile(places.extra("sources.jar")) as jar:
        jar.extractall(lab.directory / "sources")
    files = (lab.directory / "sources/org/apache/commons/math3" / packages).rglob("*.java")
    (lab.directory / "files").write_text("\n".join(map(str, files)))
    home, runs = places.java_home(jdk), Wholeness("javac")
    roots = ["com.sun.tools.javac.Main.main", "sun.launcher.LauncherHelper.checkAndLoadMain"]
    for number in itertools.count():
        (classes := lab.directory / f"classes{number}").mkdir()
        javac = lab.start(
            [home / "bin/javac", "-encoding", "UTF-8", "-nowarn", "-sourcepath", "sources", "-d", classes, "@files"]
        )
        sidecar = lab.attach(javac, *DENSE)
        assert javac.popen.wait(240) == 0, javac.log
        sidecar.target(javac.pid, "exited")
        run = wholeness("javac", sidecar.past("profile"), jdk, [home / "lib/tools.jar"], "main", roots)
        runs.samples += run.samples
        runs.faults += run.faults
        yield [runs]


def spring_shop(lab, jdk, seconds):
    """Returns the sidecar, and the rounds."""
    jars = [f"{places.extra('spring')}/*"]
    jars.append(places.compiled("spring", jars[0]))
    port = free_port()
    command = lab.java_command(jdk=jdk, jars=jars, main="shop.Shop")
    shop = lab.start([*command, "--server.address=127.0.0.1", f"--server.port={port}"])
    sidecar = lab.attach(shop, *DENSE)
    url = f"http://127.0.0.1:{port}/offers"
    eventually(lambda: is_listening(port) and fetch(url).status == 200, "the service", 120)

    def rounds():
        while True:
            subprocess.run([places.program("wrk"), "-t1", "-c8", f"-d{seconds}s", url], check=True, capture_output=True)
            yield [wholeness("spring", sidecar.past("profile"), jdk, jars, r"http-nio.*-exec-N", THREAD_ROOTS)]

    return sidecar, rounds()


# For each command: the profile, the class, its methods, and their target.
TARGETS = {
    "cpu": [("profile", "Truth", ["cpuLarge", "cpuMedium", "cpuSmall"], 0.05)],
    "phases": [
        ("profile", "Truth", ["computeFirst", "computeSecond", "computeThird"], 0.05),
        ("wall", "Truth", ["sleepFirst", "sleepSecond"], 0.1),
    ],
    "crowded": [("profile", "Rhythms", ["afterWaking", "beforeSleeping"], 0.1)],
    "crowd": [("wall", "Rhythms", ["longNap", "shortNap"], 0.1)],
    "lock": [("lock", "Truth", ["enterMonitor", "enterReentrant"], 0.05)],
    "storm": [("block", "Strains", ["takeTurns"], 0.05)],
    "wall": [("wall", "Truth", ["wallLongSleep", "wallShortSleep", "wallBusy"], 0.1)],
    "busy": [("wall", "Shapes", ["busyThread"], 0.1)],
    "alloc": [("allocs", "Truth", ["allocTiny", "allocMedium", "allocHuge"], 0.05)],
    "turns": [
        ("wall", "Virtuals", ["sleepAWhile", "awaitPermit"], 0.1),
        ("block", "Virtuals", ["awaitPermit"], 0.1),
    ],
    "flood": [("allocs", "Strains", ["flood"], 0.05)],
    "smallAllocators": [("allocs", "Shapes", ["smallAllocator", "starterOfAllocators"], 0.05)],
}


def method_rounds(jvm, sidecar, command, amount):
    """For a command that the sidecar has not seen yet."""
    sums = Counter()
    while True:
        sums.update(jvm.ask(f"{command} {amount}"))
        totals = []
        for name, owner, methods, target in TARGETS[command]:
            totals += against_answer(sums, sidecar.past(name), [(owner, each) for each in methods], 1, target)
        yield totals


def live_rounds(jvm, sidecar, mebibytes, interval, leaks=1):
    """The interval is the longest that may be in force."""
    measured = true = 0
    while True:
        for _ in range(leaks):
            jvm.ask("release")
            (total,) = live_totals(jvm, sidecar, mebibytes, interval)
            measured, true = measured + total.measured, true + total.true
        yield [Total(total.what, measured, true, math.inf, total.target)]


def process_rounds(jvm, sidecar, command):
    """The CPU profile against the kernel's count."""
    before, sampled_before = jvm.cpu_nanoseconds(), sidecar.past("profile").total()
    while True:
        jvm.ask(command)
        sidecar.profile("lock", seconds=0.3)
        sampled, used = sidecar.past("profile").total() - sampled_before, jvm.cpu_nanoseconds() - before
        yield [Total(f"process, {command.split()[0]}", sampled, used, math.inf, 0.03)]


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


def check_allocated_classes(profile):
    """Of the command "alloc": each method's class, and the size of its objects."""
    for method, leaf, size in (
        ("allocTiny", "long[]", 32),
        ("allocMedium", "int[]", 1 << 18),
        ("allocHuge", "byte[]", 4 << 20),
    ):
        space = profile.total(f"Truth.{method}", leaf, value="alloc_space")
        assert space > 0.95 * profile.total(f"Truth.{method}", value="alloc_space"), method
        assert abs(space / profile.total(f"Truth.{method}", leaf, value="alloc_objects") / size - 1) < 0.1, method
