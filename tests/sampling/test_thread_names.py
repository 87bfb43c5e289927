"""A sample has the name that its thread had then."""

import pytest

TASKS = ("reading", "writing")
FINE = ["--cpu-interval", "4ms", "--wall-interval", "10ms"]
FIRST_JDK_WITH_SILENT_RENAMES = 21


def misnamed_share(profile, *frames):
    total = sum(profile.total(f"Tasks.{task}", *frames) for task in TASKS)
    assert all(profile.total(f"Tasks.{task}", *frames) for task in TASKS)
    return 1 - sum(profile.total(f"Tasks.{task}", *frames, thread=task) for task in TASKS) / total


@pytest.mark.parametrize("command", ["tasksNameThemselves", "tasksAreNamed"])
def test_every_event_has_the_tasks_name(lab, jdk, command):
    jvm = lab.jvm("-Xcheck:jni", jdk=jdk)
    sidecar = lab.attach(jvm, *FINE)
    answer = jvm.ask(f"{command} 2")
    for name in ["mutex", "block"] + ["allocs"] * (jdk >= 11):
        assert misnamed_share(sidecar.past(name)) == 0, name
    # Where the JVM does not tell of a rename, another thread looks the name up a moment after the sample.
    silent = command == "tasksAreNamed" and jdk >= FIRST_JDK_WITH_SILENT_RENAMES
    assert misnamed_share(sidecar.past("profile")) <= (0.08 if silent else 0)
    wall = sidecar.past("wall")
    for task in TASKS:
        assert wall.total(thread=task) == pytest.approx(answer[task], rel=0.2)
    assert "WARNING" not in jvm.noise


@pytest.mark.parametrize("engine", ["timer", "perf"])
def test_a_silent_rename_is_noticed_with_the_cpu_event_alone(lab, engine):
    jvm = lab.jvm(jdk=25)
    sidecar = lab.attach(jvm, *FINE, "--events", "cpu", "--cpu-engine", engine)
    jvm.ask("tasksAreNamed 3")
    assert misnamed_share(sidecar.past("profile")) <= 0.08


def test_probed_calls_have_the_tasks_name(lab):
    jvm = lab.jvm(jdk=25)
    jvm.ask("tasksAreNamed 0")
    sidecar = lab.attach(jvm, "--events", "cpu")
    sidecar.ok("/api/v1/collections/calls/start", method="POST", events="Tasks.work")
    sidecar.catch_up()
    jvm.ask("tasksAreNamed 1")
    sidecar.ok("/api/v1/collections/calls/stop", method="POST")
    assert misnamed_share(sidecar.profile("calls", collection="calls")) == 0
