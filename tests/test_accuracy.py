"""The quick form of ./run accuracy. Tolerances are the targets plus what chance allows at the sample count."""

import os
import shutil
import subprocess

import pytest

from support import accuracy, places
from support.pprof import names
from support.processes import Jvm

pytestmark = pytest.mark.alone

WALL_INTERVAL = 10e6


def test_totals_match_the_jvms_own(lab, jdk):
    jvm = lab.jvm(jdk=jdk)
    interval = accuracy.alloc_interval(jdk)
    sidecar = lab.attach(jvm, *accuracy.FINE, "--wall-interval", "10ms", "--alloc-interval", interval)
    totals = accuracy.cpu_totals(jvm, sidecar, 2) + accuracy.lock_totals(jvm, sidecar, 1)
    totals += accuracy.wall_totals(jvm, sidecar, 2, WALL_INTERVAL) + accuracy.busy_totals(
        jvm, sidecar, 1, WALL_INTERVAL
    )
    if jdk >= 11:
        totals += accuracy.alloc_totals(jvm, sidecar, 2, interval) + accuracy.live_totals(jvm, sidecar, 200, interval)
    for total in totals:
        total.check()


@pytest.mark.parametrize("workload", ["stubs", "sql"])
def test_stacks_are_whole(lab, jdk, workload):
    accuracy.truth_stacks(lab, jdk, workload, 4).check()


@pytest.mark.parametrize("jdk", [8, 25])
def test_stacks_are_whole_after_a_late_attach(lab, jdk):
    accuracy.truth_stacks(lab, jdk, "sql", 3, warm_up=3).check()


@pytest.mark.parametrize("jdk", [8, 21])
def test_stacks_of_javac_are_whole(lab, jdk):
    accuracy.javac_stacks(lab, jdk, "linear").check()


def test_spring_controller_shows_under_tomcat_and_spring(lab):
    profile, wholeness = accuracy.spring_profile(lab, 17, 6)
    wholeness.check()
    layers = [
        "org.apache.catalina.core.StandardWrapperValve.invoke",
        "org.springframework.web.servlet.DispatcherServlet.doDispatch",
        "shop.Shop.offers",
    ]
    assert profile.total("shop.Shop.offers") > 0
    for sample in profile.under("shop.Shop.offers"):
        assert [name for name in reversed(names(sample)) if name in layers] == layers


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
    accuracy.truth_stacks(lab, jdk, "sql", 3, *flags.split()).check()


@pytest.mark.parametrize("jdk", [8, 25])
def test_collectors_cpu_adds_up_to_the_kernels_count(lab, jdk):
    total, profile, _ = accuracy.process_total(lab, jdk, "garbage 3")
    total.check()
    collecting = sum(
        sample.values["cpu"] for sample in profile.samples if any("Task" in name for name in names(sample))
    )
    assert collecting > total.true / 2
    assert profile.total("[unsampled]") < total.true / 10


@pytest.mark.parametrize("jdk", [8, 25])
def test_brief_threads_cpu_adds_up_to_the_kernels_count(lab, jdk):
    total, profile, answer = accuracy.process_total(lab, jdk, "brief 2000")
    total.check()
    accuracy.against_answer(answer, profile, [("Shapes", "briefThread")], 1e7, 0.05)[0].check()


def test_stripped_libjvm_gives_whole_stacks_and_named_stubs(lab):
    original, home = places.java_home(17), lab.directory / "jdk"
    shutil.copytree(original, home, copy_function=os.symlink, ignore_dangling_symlinks=True)
    for name in ("bin/java", "lib/libjli.so", "lib/server/libjvm.so"):
        (home / name).unlink()
        subprocess.run([places.program("strip"), "-o", home / name, original / name], check=True)
    jvm = lab.start([home / "bin/java", *lab.java_command()[1:]], Jvm)
    jvm.answer()
    _, profile = accuracy.profile_of(jvm, lab.attach(jvm, *accuracy.FINE), "stubs 2", "profile")
    accuracy.wholeness("stripped", profile, 17, [], "main", ["Truth.main"]).check()
    assert profile.under("Truth.stubs", "[libjvm.so]")
    assert any("arraycopy" in names(sample)[0] for sample in profile.under("Truth.stubs"))
