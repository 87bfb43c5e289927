"""The quick form of ./run accuracy, with the same targets."""

import itertools
import os
import shutil
import subprocess
from dataclasses import replace

import pytest

from harness import accuracy, places
from harness.accuracy import hold_to_target, live_rounds, method_rounds, process_rounds, truth_stacks
from harness.pprof import MARKS, names
from harness.processes import Jvm, eventually

pytestmark = pytest.mark.alone

FIRST_JDK_WITH_SAMPLER, FIRST_JDK_WITH_FAIR_SAMPLER = 11, 25


def test_totals_match_the_jvms_own(lab, jdk):
    jvm = lab.jvm(jdk=jdk)
    sidecar = lab.attach(
        jvm, *accuracy.FINE, "--wall-interval", "10ms", "--alloc-interval", "64KiB", "--frame-buffer", "16MiB"
    )
    if jdk >= FIRST_JDK_WITH_SAMPLER:
        hold_to_target(live_rounds(jvm, sidecar, 200, 64 << 10))  # 3,200 samples: a standard error of 1.8%
        hold_to_target(method_rounds(jvm, sidecar, "alloc", 2))
    for command, seconds in [("phases", 2), ("lock", 1), ("wall", 2), ("busy", 1)]:
        hold_to_target(method_rounds(jvm, sidecar, command, seconds))
    assert not sidecar.past("lock").under("Truth.awaitWork")


@pytest.mark.parametrize("jdk", [8, 17, 25])
def test_totals_match_at_the_default_settings(lab, jdk):
    jvm = lab.jvm(jdk=jdk)
    sidecar = lab.attach(jvm, governed=True)
    if jdk >= FIRST_JDK_WITH_SAMPLER:
        hold_to_target(live_rounds(jvm, sidecar, 300, 4 << 20, leaks=2))
    if jdk >= FIRST_JDK_WITH_FAIR_SAMPLER:
        hold_to_target(method_rounds(jvm, sidecar, "alloc", 5))
    if jdk >= FIRST_JDK_WITH_SAMPLER:
        hold_to_target(method_rounds(jvm, sidecar, "flood", 6))
        assert "to stay within budget" in sidecar.log
    for command, seconds in [("storm", 4), ("lock", 2), ("phases", 5)]:
        hold_to_target(method_rounds(jvm, sidecar, command, seconds))


@pytest.mark.parametrize("jdk", [each for each in places.JDKS if each >= FIRST_JDK_WITH_SAMPLER])
def test_threads_that_allocate_little_and_exit_get_their_share(lab, jdk):
    jvm = lab.jvm(jdk=jdk)
    # 3,900 samples for each figure: a standard error of 1.6%.
    hold_to_target(method_rounds(jvm, lab.attach(jvm), "smallAllocators", 20000))


@pytest.mark.parametrize("workload", ["stubs", "sql"])
def test_stacks_are_whole(lab, jdk, workload):
    hold_to_target(truth_stacks(lab, jdk, workload, 4))


def test_stacks_are_whole_at_the_default_settings(lab):
    hold_to_target(truth_stacks(lab, 21, "sql", 5, governed=True, samples=1000))


@pytest.mark.parametrize("jdk", [8, 25])
def test_stacks_are_whole_after_a_late_attach(lab, jdk):
    hold_to_target(truth_stacks(lab, jdk, "sql", 3, warm_up=3))


@pytest.mark.parametrize("jdk", [8, 21])
def test_stacks_of_javac_are_whole(lab, jdk):
    hold_to_target(accuracy.javac_stacks(lab, jdk, "linear"))


def test_spring_controller_shows_under_tomcat_and_spring(lab):
    sidecar, rounds = accuracy.spring_shop(lab, 17, 6)
    hold_to_target(rounds)
    profile = sidecar.past("profile")
    layers = [
        "org.apache.catalina.core.StandardWrapperValve.invoke",
        "org.springframework.web.servlet.DispatcherServlet.doDispatch",
        "shop.Shop.offers",
    ]
    assert profile.total("shop.Shop.offers") > 0
    for sample in profile.under("shop.Shop.offers"):
        found = [name for name in reversed(names(sample)) if name in layers]
        # Stacks that end in a mark have been counted above. What they do show must be true.
        assert found == (layers[-len(found) :] if names(sample)[-1] in MARKS else layers)


MODES = [
    (8, "-XX:+UseG1GC"),
    (8, "-Xint"),
    (11, "-XX:+UseSerialGC -XX:TieredStopAtLevel=1"),
    (11, "-XX:+UnlockExperimentalVMOptions -XX:+UseZGC"),
    (17, "-XX:+UseZGC"),
    (17, "-XX:+UseShenandoahGC"),
    (17, "-XX:+UseParallelGC -XX:+PreserveFramePointer"),
    (21, "-XX:+UseZGC -XX:+ZGenerational"),
    (21, "-XX:-TieredCompilation"),
    (25, "-XX:+UseZGC"),
    (25, "-XX:+UseShenandoahGC -XX:+UseCompactObjectHeaders"),
    (25, "-Xint"),
]


@pytest.mark.parametrize(("jdk", "flags"), MODES)
def test_stacks_are_whole_in_every_mode(lab, jdk, flags):
    hold_to_target(truth_stacks(lab, jdk, "sql", 3, *flags.split()))


@pytest.mark.parametrize(("jdk", "governed"), [(8, False), (25, True)])
def test_collectors_cpu_adds_up_to_the_kernels_count(lab, jdk, governed):
    jvm = lab.jvm("-XX:+UseParallelGC", jdk=jdk)
    sidecar = lab.attach(jvm, governed=governed)
    hold_to_target(process_rounds(jvm, sidecar, "garbage 3"))
    profile = sidecar.past("profile")
    collecting = sum(
        sample.values["cpu"] for sample in profile.samples if any("Task" in name for name in names(sample))
    )
    assert collecting > profile.total() / 2
    assert profile.total("[unsampled]") < profile.total() / 10


@pytest.mark.parametrize(("jdk", "governed"), [(8, True), (25, False)])
def test_brief_threads_cpu_adds_up_to_the_kernels_count(lab, jdk, governed):
    jvm = lab.jvm("-XX:+UseParallelGC", jdk=jdk)
    sidecar = lab.attach(jvm, governed=governed)
    # This one has no target: without an idle core, a part of such threads' time is [unsampled].
    answer, profile = accuracy.profile_of(jvm, sidecar, "brief 2000", "profile")
    accuracy.against_answer(answer, profile, [("Shapes", "briefThread")], 1e7, 0.05)[0].check()
    hold_to_target(process_rounds(jvm, sidecar, "brief 2000"))


def test_stripped_libjvm_gives_whole_stacks_and_named_stubs(lab):
    original, home = places.java_home(17), lab.directory / "jdk"
    shutil.copytree(original, home, copy_function=os.symlink, ignore_dangling_symlinks=True)
    for name in ("bin/java", "lib/libjli.so", "lib/server/libjvm.so"):
        (home / name).unlink()
        subprocess.run([places.program("strip"), "-o", home / name, original / name], check=True)
    jvm = lab.start([home / "bin/java", *lab.java_command()[1:]], Jvm)
    jvm.answer()
    sidecar = lab.attach(jvm, *accuracy.DENSE)
    profiles = (accuracy.profile_of(jvm, sidecar, "stubs 2", "profile")[1] for _ in itertools.count())
    hold_to_target([accuracy.wholeness("stripped", each, 17, [], "main", ["Truth.main"])] for each in profiles)
    profile = sidecar.past("profile")
    assert profile.under("Truth.stubs", "[libjvm.so]")
    assert any("arraycopy" in names(sample)[0] for sample in profile.under("Truth.stubs"))


@pytest.mark.parametrize("collector", ["Parallel", "G1", "ConcMarkSweep"])
def test_jdk_8_has_allocations_by_the_collectors_own_functions(lab, collector):
    jvm = lab.jvm(f"-XX:+Use{collector}GC", jdk=8)
    sidecar = lab.attach(jvm, governed=True)
    if collector == "G1":
        rounds = accuracy.method_rounds(jvm, sidecar, "alloc", 2)
        hold_to_target([replace(total, target=0.1) for total in totals] for totals in rounds)
        accuracy.check_allocated_classes(sidecar.past("allocs"))
    else:  # their generated code takes large objects by itself, which is [unsampled]
        answer, profile = accuracy.profile_of(jvm, sidecar, "alloc 3", "allocs")
        assert profile.total() == pytest.approx(sum(answer.values()), rel=0.1)
        assert profile.under("Truth.allocTiny", "long[]")
    assert sidecar.stop() == 0
    eventually(jvm.is_dormant, "the agent to go dormant")
    sidecar = lab.attach(jvm)
    jvm.ask("alloc 1")
    assert sidecar.past("allocs").under("Truth.allocTiny")
