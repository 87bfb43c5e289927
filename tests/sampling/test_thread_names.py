"""A sample has the name that its thread had then."""

import math
from collections import Counter

import pytest

from harness.accuracy import Total, hold_to_target

TASKS = ("reading", "writing")
FINE = ["--cpu-interval", "4ms", "--wall-interval", "10ms"]
FIRST_JDK_WITH_SILENT_RENAMES = 21


def named_rightly(profile, target=0):
    assert all(profile.total(f"Tasks.{task}") for task in TASKS)
    right = sum(profile.total(f"Tasks.{task}", thread=task) for task in TASKS)
    return Total(
        "what is named rightly", right, sum(profile.total(f"Tasks.{each}") for each in TASKS), math.inf, target
    )


def task_rounds(jvm, sidecar, command, silent, has_wall=True):
    """Where the JVM does not tell of renames, it takes a while to notice the first. After that, another thread looks
    the name up a moment after each sample."""
    true = Counter()
    while True:
        true.update(jvm.ask(f"{command} 2"))
        wall = has_wall and sidecar.past("wall")
        totals = [Total(task, wall.total(thread=task), true[task], math.inf, 0.2) for task in TASKS if wall]
        yield [named_rightly(sidecar.past("profile"), 0.08 if silent else 0), *totals]


@pytest.mark.parametrize("command", ["tasksNameThemselves", "tasksAreNamed"])
def test_every_event_has_the_tasks_name(lab, jdk, command):
    jvm = lab.jvm("-Xcheck:jni", jdk=jdk)
    sidecar = lab.attach(jvm, *FINE)
    silent = command == "tasksAreNamed" and jdk >= FIRST_JDK_WITH_SILENT_RENAMES
    hold_to_target(task_rounds(jvm, sidecar, command, silent), most=5)
    for name in ["mutex", "block"] + ["allocs"] * (jdk >= 11):
        assert named_rightly(sidecar.past(name)).error == 0, name
    assert "WARNING" not in jvm.noise


@pytest.mark.parametrize("engine", ["timer", "perf"])
def test_a_silent_rename_is_noticed_with_the_cpu_event_alone(lab, engine):
    jvm = lab.jvm(jdk=25)
    sidecar = lab.attach(jvm, *FINE, "--events", "cpu", "--cpu-engine", engine)
    hold_to_target(task_rounds(jvm, sidecar, "tasksAreNamed", silent=True, has_wall=False), most=5)


def test_probed_calls_have_the_tasks_name(lab):
    jvm = lab.jvm(jdk=25)
    jvm.ask("tasksAreNamed 0")
    sidecar = lab.attach(jvm, "--events", "cpu")
    sidecar.ok("/api/v1/collections/calls/start", method="POST", events="Tasks.work")
    sidecar.catch_up()
    jvm.ask("tasksAreNamed 1")
    sidecar.ok("/api/v1/collections/calls/stop", method="POST")
    assert named_rightly(sidecar.profile("calls", collection="calls")).error == 0
