"""A JVM at one of its limits is left alone, and is attached once that has passed."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import places
from harness.processes import eventually
from support.attaching import as_user, assert_refused, assert_undisturbed, in_private_mounts, start_java

# With these, a JVM starts no thread after its first answer.
STEADY = ["-Xint", "-XX:+UseSerialGC"]
# Nobody else has threads under it.
USER = 100_000 + os.getpid()
CGROUPS = Path("/sys/fs/cgroup")


def set_limit(process, name, soft):
    """As its own user, who needs no capability for that. Returns what puts the limit back."""
    user = as_user(process.status("Uid"), process.status("Gid")) if process.status("Uid") != os.getuid() else []
    prlimit = [*user, "prlimit", f"--pid={process.pid}"]
    before = subprocess.check_output([*prlimit, f"--{name}", "--noheadings", "--output=SOFT"], text=True).strip()
    subprocess.run([*prlimit, f"--{name}={soft}:"], check=True)
    return lambda: subprocess.run([*prlimit, f"--{name}={before}:"], check=True)


def make_cgroup(lab, parent):
    """Make it before its processes, so that it is removed after them."""
    places.need_root("make a cgroup")
    group = parent / f"sidelight-test-{os.urandom(6).hex()}"
    group.mkdir()
    lab.callback(eventually, lambda: (group / "cgroup.procs").read_text() == "" and not group.rmdir(), "its end")
    return group


def top_cgroup(controller):
    return CGROUPS / controller if (CGROUPS / controller).exists() else CGROUPS


def inside(group):
    return ["sh", "-c", f'echo $$ >{group}/cgroup.procs && exec "$@"', "-"]


def assert_left_alone_until(relief, sidecar, jvm, cause):
    assert_refused(sidecar, jvm.pid, "no_resources", cause)
    assert_undisturbed(jvm)
    assert "Attach Listener" not in jvm.thread_names()
    relief()
    sidecar.target(jvm.pid)


@pytest.mark.parametrize(("free", "same_user"), [(0, False), (3, False), (9, True)])
def test_limit_on_the_users_threads(open_lab, free, same_user):
    jvm = start_java(open_lab, as_user(USER, USER), *STEADY)
    relief = set_limit(jvm, "nproc", jvm.status("Threads") + free)
    # The threads of a sidecar of the same user count too.
    sidecar = open_lab.sidecar(
        "--pid", jvm.pid, prefix=as_user(USER, USER) if same_user else [], binary=open_lab.binary
    )
    assert_left_alone_until(relief, sidecar, jvm, "RLIMIT_NPROC")


def test_threads_that_the_user_has_in_another_container_count(open_lab):
    neighbour = start_java(open_lab, as_user(USER, USER), *STEADY)
    jvm = start_java(open_lab, as_user(USER, USER), *STEADY)
    set_limit(jvm, "nproc", jvm.status("Threads") + neighbour.status("Threads"))
    hiding = in_private_mounts(f"mount -t tmpfs none /proc/{neighbour.pid}")
    assert_left_alone_until(neighbour.close, open_lab.sidecar("--pid", jvm.pid, prefix=hiding), jvm, "all containers")


@pytest.mark.parametrize(("jdk", "level"), [(8, "own"), (25, "above"), (27, "own")])
def test_pids_max(lab, jdk, level):
    pod = make_cgroup(lab, top_cgroup("pids"))
    container = make_cgroup(lab, pod) if level == "above" else pod
    jvm = lab.jvm(*STEADY, jdk=jdk, prefix=inside(container))
    (pod / "pids.max").write_text(str(jvm.status("Threads")))
    sidecar = lab.sidecar("--pid", jvm.pid)
    assert_left_alone_until(lambda: (pod / "pids.max").write_text("max"), sidecar, jvm, "cgroup's pids.max")


def test_pids_max_of_a_pod_that_no_container_can_see(lab):
    pod = make_cgroup(lab, top_cgroup("pids"))
    hiding = in_private_mounts(f"mount -t tmpfs none {CGROUPS}")
    jvm = lab.jvm(*STEADY, prefix=[*inside(pod), *hiding])
    jvm.popen.send_signal(signal.SIGSTOP)
    sidecar = lab.sidecar("--pid", jvm.pid, prefix=[*inside(pod), *hiding])
    eventually(lambda: "stopped" in sidecar.target(jvm.pid, "attaching")["message"], "the sidecar's threads")
    (pod / "pids.max").write_text(str(int((pod / "pids.current").read_text()) + 3))
    jvm.popen.send_signal(signal.SIGCONT)
    eventually(lambda: "its pod" in sidecar.log, "the trial, which leaves no thread for a request")
    assert_left_alone_until(lambda: (pod / "pids.max").write_text("max"), sidecar, jvm, "its pod")


def test_pids_max_in_version_2(lab):
    """A machine has the controller in one version only, so these files are made up."""
    pod = lab.directory / "cgroups/pod"
    (pod / "app").mkdir(parents=True)
    for group, limit in ((pod, "60\n"), (pod / "app", "max\n")):
        (group / "pids.max").write_text(limit)
        (group / "pids.current").write_text("58\n")
    (lab.directory / "cgroup").write_text("0::/pod/app\n")
    jvm = lab.jvm(*STEADY)
    prefix = in_private_mounts(f"mount --bind cgroups {CGROUPS} && mount --bind cgroup /proc/{jvm.pid}/cgroup")
    sidecar = lab.sidecar("--pid", jvm.pid, prefix=prefix)
    assert_left_alone_until(lambda: (pod / "pids.current").write_text("40\n"), sidecar, jvm, "pids.max of 60")


def test_preloaded_agent_takes_no_last_thread(open_lab):
    jvm = start_java(open_lab, as_user(USER, USER), *STEADY, open_lab.agentpath())
    relief = set_limit(jvm, "nproc", jvm.status("Threads") + 1)
    sidecar = open_lab.sidecar("--pid", jvm.pid)
    assert_refused(sidecar, jvm.pid, "no_resources", "RLIMIT_NPROC")
    eventually(jvm.is_dormant, "the agent to start no thread")
    relief()
    sidecar.target(jvm.pid)


@pytest.mark.parametrize(("limit", "field"), [("as", "VmSize"), ("data", "VmData")])
def test_limit_on_memory(lab, limit, field):
    jvm = lab.jvm(*STEADY)
    jvm.ask("cpu 0")
    relief = set_limit(jvm, limit, (jvm.status(field) + 512) << 10)
    assert_left_alone_until(relief, lab.sidecar("--pid", jvm.pid), jvm, f"RLIMIT_{limit.upper()}")


@pytest.mark.parametrize("preloaded", [False, True], ids=["attached", "preloaded"])
def test_jvm_out_of_descriptors(lab, preloaded):
    jvm = lab.jvm(*([lab.agentpath()] if preloaded else []))
    relief = set_limit(jvm, "nofile", len(os.listdir(f"/proc/{jvm.pid}/fd")))
    sidecar = lab.sidecar("--pid", jvm.pid)
    assert_refused(sidecar, jvm.pid, "no_resources", "open files")
    relief()
    sidecar.target(jvm.pid)
    jvm.ask("cpu 0")
    assert jvm.noise + jvm.log == ""


def test_sidecar_out_of_descriptors_misses_no_jvm_and_lists_none_twice(lab):
    jar = lab.unique_jar()
    first, sidecar = lab.jar_jvm(jar), lab.sidecar("--match", re.escape(jar.name))
    sidecar.target(first.pid)
    relief = set_limit(sidecar, "nofile", 8)
    second = lab.jar_jvm(jar)
    second.ask("idle 1")
    relief()
    sidecar.target(second.pid)
    assert [target["pid"] for target in sidecar.targets()] == [first.pid, second.pid]


def test_sidecar_out_of_threads(open_lab):
    sidecar = open_lab.sidecar(
        "--match", re.escape(open_lab.jar.name), prefix=as_user(USER, USER), binary=open_lab.binary
    )
    relief = set_limit(sidecar, "nproc", 1)
    jvm = start_java(open_lab, as_user(USER, USER))
    eventually(lambda: "cannot start a thread" in sidecar.log, "the refusal")
    relief()
    sidecar.target(jvm.pid)


def test_failed_load_is_tried_again(lab):
    """At first the JVM has no place for the library: its directories are noexec, and it cannot see the sidecar's."""
    noexec = "for place in /tmp /var/tmp /dev/shm; do mount -t tmpfs -o noexec none $place; done"
    prefix = in_private_mounts(f"mount --bind {places.compiled('java')} /mnt && {noexec}")
    jvm = lab.jvm(prefix=prefix, jars=["/mnt"], cwd="/proc")
    jvm.popen.send_signal(signal.SIGSTOP)
    sidecar = lab.sidecar("--pid", jvm.pid)
    mount = ["nsenter", f"--mount=/proc/{jvm.pid}/ns/mnt", "mount", "-t", "tmpfs", "none"]
    subprocess.run([*mount, f"/proc/{sidecar.pid}"], check=True)
    jvm.popen.send_signal(signal.SIGCONT)
    assert_refused(sidecar, jvm.pid, "load_failed", "could not load")
    subprocess.run([*mount, "/var/tmp"], check=True)
    sidecar.target(jvm.pid)


def test_frozen_jvm_is_attached_once_it_thaws_and_dumps_no_threads(lab):
    group = make_cgroup(lab, top_cgroup("freezer"))
    file, frozen, thawed = (
        ("freezer.state", "FROZEN", "THAWED") if group.parent != CGROUPS else ("cgroup.freeze", "1", "0")
    )
    jvm = lab.jvm(prefix=inside(group))
    lab.callback((group / file).write_text, thawed)
    (group / file).write_text(frozen)
    sidecar = lab.sidecar("--pid", jvm.pid)
    assert_refused(sidecar, jvm.pid, "no_answer", "attach socket")
    (group / file).write_text(thawed)
    sidecar.target(jvm.pid)
    jvm.ask("cpu 0")
    assert jvm.noise == ""
    assert not Path(f"/tmp/.attach_pid{jvm.pid}").exists()
