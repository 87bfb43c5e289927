"""Attaching, and refusing to."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import places
from harness.processes import Jvm, eventually
from support.attaching import as_user, assert_refused, assert_undisturbed, in_private_mounts, start_java
from support.reports import sidelight

OTHER = 61234


def jvm_with_own_tmp(lab, script, namespaces=()):
    """The checkout may itself be under /tmp, so the classes get another place first."""
    prefix = in_private_mounts(f"mount --bind {places.compiled('java')} /mnt && {script}")
    return lab.jvm(prefix=[*namespaces, *prefix], jars=["/mnt"], cwd="/proc")


def test_jvm_that_has_just_started_is_not_harmed(lab, jdk):
    jar = lab.unique_jar()
    sidecar = lab.sidecar("--match", re.escape(jar.name))
    for flags in ([], ["-XX:-UsePerfData"]) * 2:
        jvm = lab.start([places.java_home(jdk) / "bin/java", "-Xmx64m", *flags, "-jar", jar], Jvm)
        own = lab.sidecar("--pid", jvm.pid) if flags else sidecar  # and so two race for one JVM
        jvm.answer()
        eventually(jvm.has_agent, "the agent")
        jvm.ask("cpu 0")
        assert jvm.noise == ""
        assert len(set(re.findall(r"\S*libsidelight\S*", Path(f"/proc/{jvm.pid}/maps").read_text()))) == 1
        assert own.alive
        jvm.close()


def test_attach_leaves_no_file_and_prints_nothing(lab, jdk):
    jvm = lab.jvm("-Xcheck:jni", *(["-XX:+EnableDynamicAgentLoading"] if jdk >= 21 else []), jdk=jdk)
    sidecar = lab.attach(jvm)
    for command in ("lock 1", "leak 20"):
        jvm.ask(command)
    assert sidecar.stop() == 0
    eventually(jvm.is_dormant, "the agent to go dormant")
    jvm.ask("cpu 0")
    assert jvm.noise + jvm.log == ""
    (library,) = set(re.findall(r"\S*libsidelight\S*", Path(f"/proc/{jvm.pid}/maps").read_text()))
    assert not Path(library).exists()
    assert not Path(f"/tmp/.attach_pid{jvm.pid}").exists()


def test_preloaded_agent_is_dormant_until_it_is_met(lab, jdk):
    jvm = lab.jvm(lab.agentpath(), "-XX:+DisableAttachMechanism", jdk=jdk)
    assert jvm.is_dormant()
    sidecar = lab.attach(jvm)
    jvm.ask("lock 1")
    assert sidecar.past("lock").under("Truth.enterReentrant")
    assert jvm.noise + jvm.log == ""


@pytest.mark.parametrize(
    "route",
    [
        "flag",
        "JAVA_TOOL_OPTIONS",
        "JDK_JAVA_OPTIONS",
        "_JAVA_OPTIONS",
        "@file",
        "VMOptionsFile",
        "Flags",
        "vanished file",
    ],
)
def test_disabled_attach_is_respected_by_any_route(lab, route):
    disable, file = "-XX:+DisableAttachMechanism", lab.directory / "options"
    file.write_text("+DisableAttachMechanism\n" if route == "Flags" else f'"{disable}"\n')
    flags = {
        "flag": [disable],
        "@file": ["@options"],
        "VMOptionsFile": ["-XX:VMOptionsFile=options"],
        "Flags": ["-XX:Flags=options"],
    }.get(route, [])
    # Where the file has gone, only the JVM's own counters tell.
    flags += ["@options"] if route == "vanished file" else ["-XX:-UsePerfData"]
    jvm = lab.jvm(*flags, env={route: disable} if route.endswith("OPTIONS") else {})
    if route == "vanished file":
        file.unlink()
    assert_refused(lab.sidecar("--pid", jvm.pid), jvm.pid, "attach_disabled", "-agentpath")
    assert_undisturbed(jvm)


def test_xrs_jvm_is_never_signalled(lab):
    with_socket, without = lab.jvm("-Xrs"), lab.jvm("-Xrs")
    eventually(Path(f"/tmp/.java_pid{without.pid}").exists, "the socket")
    Path(f"/tmp/.java_pid{without.pid}").unlink()
    sidecar = lab.sidecar("--pid", with_socket.pid, "--pid", without.pid)
    sidecar.target(with_socket.pid)
    assert_refused(sidecar, without.pid, "no_signal_handler", "-Xrs")
    assert_undisturbed(without)


@pytest.mark.parametrize("field", ["SigCgt", "NSpid"])
def test_field_that_proc_lacks_is_named(lab, field):
    places.need_root("make namespaces")
    outer = lab.jvm(prefix=["unshare", "--pid", "--mount-proc", "--kill-child"] if field == "NSpid" else [])
    pid = int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text() or outer.pid)
    without = in_private_mounts(f"grep -v {field} /proc/{pid}/status >status && mount --bind status /proc/{pid}/status")
    sidecar = lab.sidecar("--pid", pid, prefix=without)
    assert_refused(sidecar, pid, "incomplete_proc", f"no {field} field")
    assert "Xrs" not in sidecar.log
    assert_undisturbed(outer)
    if field == "SigCgt":
        cured = lab.jvm("-XX:+StartAttachListener")
        status = f"/proc/{cured.pid}/status"
        lab.attach(cured, prefix=in_private_mounts(f"grep -v {field} {status} >cured && mount --bind cured {status}"))


@pytest.mark.parametrize("jdk", [8, 26, 27])
def test_every_event_is_active_and_has_samples(lab, jdk):
    jvm = lab.jvm(jdk=jdk)
    sidecar = lab.attach(jvm)
    working = {"cpu", "wall", "lock", "holders", "alloc", "exceptions", "offheap"} | ({"live"} if jdk > 8 else set())
    events = sidecar.target(jvm.pid)["events"]
    assert {name for name, event in events.items() if event["state"] == "active" and not event["message"]} == working
    jvm.ask("lock 1")
    assert sidecar.past("lock").under("Truth.enterReentrant")
    assert sidecar.past("wall").under("Truth.enterReentrant")
    jvm.ask("alloc 1")
    assert sidecar.past("allocs").under("Truth.main")


@pytest.mark.parametrize(
    ("libraries", "reason"),
    [([], "not_a_jvm"), (["libjvm.so", "libj9vm29.so"], "not_hotspot"), (["libjvm.so"], "not_a_jvm")],
)
def test_what_is_no_hotspot_gets_no_signal(lab, libraries, reason):
    paths = [shutil.copy(places.BUILD / "tests/libguest.so", lab.directory / name) for name in libraries]
    impostor = lab.start([shutil.copy(places.BUILD / "tests/impostor", lab.directory / "java"), *paths], Jvm)
    impostor.answer()
    assert_refused(lab.sidecar("--pid", impostor.pid), impostor.pid, reason, "")
    assert impostor.alive


def test_script_that_becomes_the_jvm_is_profiled_under_its_name(lab):
    jvm = lab.jvm(prefix=["sh", "-c", 'read go; exec "$@"', "-"], ready=False)
    sidecar = lab.sidecar("--pid", jvm.pid)
    assert_refused(sidecar, jvm.pid, "not_a_jvm", "script")
    jvm.ask("go")
    assert sidecar.target(jvm.pid)["name"] == "Truth"


def test_reused_pid_gets_no_signal(lab):
    places.need_root("make a PID namespace")
    java = " ".join(map(str, lab.java_command()))
    script = f"""
        mkfifo input; {java} <input >/dev/null & jvm=$!
        exec 3>input
        {places.SIDELIGHT} serve --listen 127.0.0.1:0 --pid $jvm 2>log & sidecar=$!
        until grep -q profiling log; do sleep 0.1; done
        kill -STOP $sidecar; kill -KILL $jvm; wait $jvm
        echo $((jvm - 1)) >/proc/sys/kernel/ns_last_pid
        {places.BUILD}/tests/impostor <input >/dev/null & heir=$!
        kill -CONT $sidecar
        until grep -q exited log; do sleep 0.1; done
        sleep 1; test $heir = $jvm && grep -q sleeping /proc/$heir/status"""
    shell = lab.start(["unshare", "--pid", "--mount-proc", "--kill-child", "sh", "-c", script])
    assert shell.popen.wait(120) == 0, shell.log


def test_the_id_of_a_thread_is_not_taken_for_its_jvm(lab):
    jvm, other = lab.jvm(), lab.jvm()
    threads = [task.name for task in Path(f"/proc/{jvm.pid}/task").iterdir() if task.name != str(jvm.pid)]
    sidecar = lab.sidecar("--pid", ",".join([*threads, str(other.pid)]))
    sidecar.target(other.pid)
    assert [target["pid"] for target in sidecar.targets()] == [other.pid]
    assert "threads" in sidelight(lab, "check", threads[0], status=1).stderr
    assert_undisturbed(jvm)


def test_dynamic_loading_off_is_explained(lab):
    jvm = lab.jvm("-XX:-EnableDynamicAgentLoading", jdk=21)
    assert_refused(lab.sidecar("--pid", jvm.pid), jvm.pid, "dynamic_loading_off", "-agentpath")
    assert_undisturbed(jvm)


def test_stale_socket_is_no_obstacle(lab):
    jvm = lab.jvm()
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(f"/tmp/.java_pid{jvm.pid}")
    assert lab.attach(jvm).profile("goroutine").under("Truth.main")


def test_stale_socket_of_another_user_is_named(open_lab):
    jvm = start_java(open_lab, as_user(OTHER, OTHER))
    path = Path(f"/tmp/.java_pid{jvm.pid}")
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(path))
    sidecar = open_lab.sidecar("--pid", jvm.pid)
    assert_refused(sidecar, jvm.pid, "no_answer", "remove that file")
    path.unlink()
    sidecar.target(jvm.pid)


def test_stopped_jvm_is_attached_once_it_runs(lab):
    jvm = lab.jvm()
    jvm.popen.send_signal(signal.SIGSTOP)
    sidecar = lab.sidecar("--pid", jvm.pid)
    eventually(lambda: "stopped" in sidecar.target(jvm.pid, "attaching")["message"], "the reason")
    jvm.popen.send_signal(signal.SIGCONT)
    sidecar.target(jvm.pid)
    jvm.ask("cpu 0")
    assert jvm.noise == ""


def test_second_sidecar_names_the_owner_and_takes_over(lab):
    jvm = lab.jvm()
    first = lab.attach(jvm)
    second = lab.sidecar("--pid", jvm.pid)
    assert_refused(second, jvm.pid, "owned", first.url)
    first.stop()
    second.target(jvm.pid)


def test_noexec_tmp(lab):
    jvm = jvm_with_own_tmp(lab, "for place in /tmp /var/tmp /dev/shm; do mount -t tmpfs -o noexec none $place; done")
    assert lab.attach(jvm).profile("goroutine").under("Truth.main")


def test_read_only_tmp_is_explained(lab):
    jvm = jvm_with_own_tmp(lab, "mount -t tmpfs -o ro none /tmp")
    assert_refused(lab.sidecar("--pid", jvm.pid), jvm.pid, "read_only_tmp", "emptyDir")
    assert_undisturbed(jvm)


def test_across_pid_mount_and_network_namespaces(lab):
    outer = jvm_with_own_tmp(
        lab, "mount -t tmpfs none /tmp", ["unshare", "--pid", "--net", "--mount-proc", "--kill-child"]
    )
    pid = int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text())
    sidecar = lab.sidecar("--pid", pid)
    sidecar.target(pid)
    outer.ask("native 1")
    assert sidecar.past("profile").under("Truth.compress", "deflate")


def test_sidecar_alone_in_its_pid_namespace_says_so(lab):
    places.need_root("make a PID namespace")
    # Like a pod, it has a network of its own, in which no other JVM's agent listens.
    pod = ["unshare", "--pid", "--net", "--mount-proc", "--kill-child"]
    sidecar = lab.sidecar("--listen", "0.0.0.0:0", prefix=pod)
    inside = ["nsenter", f"--net=/proc/{sidecar.pid}/ns/net"]
    subprocess.run([*inside, places.program("ip"), "link", "set", "lo", "up"], check=True)
    ask = [*inside, places.program("curl"), "-s", "--noproxy", "*", f"127.0.0.1:{sidecar.port}/api/v1/targets"]
    (target,) = eventually(lambda: json.loads(subprocess.check_output(ask)), "the refusal")
    assert (target["pid"], target["state"], target["reason"]) == (0, "refused", "no_shared_pid_namespace")
    assert "shareProcessNamespace" in target["message"]
    assert sidecar.log.count("shareProcessNamespace") == 1


def test_same_unprivileged_user(open_lab):
    jvm = start_java(open_lab, as_user(OTHER, OTHER))
    sidecar = open_lab.attach(jvm, prefix=as_user(OTHER, OTHER), binary=open_lab.binary)
    jvm.ask("native 1")
    assert sidecar.status("CapEff") == 0
    assert sidecar.past("profile").under("Truth.compress", "deflate")


@pytest.mark.parametrize(
    ("uid", "gid", "reason"), [(OTHER + 1, OTHER, "uid_mismatch"), (OTHER, OTHER + 1, "gid_mismatch")]
)
def test_other_identity_is_explained(open_lab, uid, gid, reason):
    jvm = start_java(open_lab, as_user(OTHER, OTHER))
    sidecar = open_lab.sidecar("--pid", jvm.pid, prefix=as_user(uid, gid), binary=open_lab.binary)
    assert_refused(sidecar, jvm.pid, reason, f"runAsUser: {OTHER} and runAsGroup: {OTHER}")
    assert_undisturbed(jvm)


def test_preloaded_agent_admits_the_user_that_it_is_told_to(open_lab):
    jvm = start_java(open_lab, as_user(OTHER, OTHER), f"{open_lab.agentpath()}=uid={OTHER + 1}")
    stranger = open_lab.sidecar("--pid", jvm.pid, prefix=as_user(OTHER + 2, OTHER), binary=open_lab.binary)
    assert_refused(stranger, jvm.pid, "uid_mismatch", f"=uid={OTHER + 2}")
    sidecar = open_lab.attach(jvm, prefix=as_user(OTHER + 1, OTHER + 1), binary=open_lab.binary)
    jvm.ask("native 1")
    assert sidecar.past("profile").under("Truth.compress", "deflate")


def test_jvm_that_hides_its_files_is_explained(open_lab):
    privileged = [*as_user(OTHER, OTHER), "--inh-caps=+net_bind_service", "--ambient-caps=+net_bind_service"]
    jvm = start_java(open_lab, privileged)
    sidecar = open_lab.sidecar("--pid", jvm.pid, prefix=as_user(OTHER, OTHER), binary=open_lab.binary)
    assert_refused(sidecar, jvm.pid, "not_dumpable", "setcap")
    assert_undisturbed(jvm)


def test_root_attaches_to_another_user_and_stays_inside_its_root(open_lab):
    """The JVM's /tmp is an absolute symlink, to a path that is another directory for the sidecar."""
    root, bait = open_lab.directory / "root", Path(tempfile.mkdtemp(dir="/var/tmp"))
    open_lab.callback(shutil.rmtree, bait)
    bait.chmod(0o1777)
    (root / str(bait)[1:]).mkdir(parents=True)
    (root / str(bait)[1:]).chmod(0o1777)
    (root / "tmp").symlink_to(bait)
    shutil.copy(open_lab.jar, root / "truth.jar")
    for name in ("usr", "etc", "proc", "dev"):
        (root / name).mkdir()
    for name in ("lib", "lib64"):
        (root / name).symlink_to(f"usr/{name}")
    untouched = bait.stat().st_mtime_ns
    prefix = in_private_mounts(f"for name in usr etc proc dev; do mount --rbind /$name {root}/$name; done")
    open_lab.java[-1] = "/truth.jar"
    jvm = start_java(open_lab, [*prefix, "chroot", f"--userspec={OTHER}:{OTHER}", root])
    sidecar = open_lab.attach(jvm)
    assert sidecar.profile("goroutine").under("Truth.main")
    assert bait.stat().st_mtime_ns == untouched
    assert os.listdir(root / str(bait)[1:]) == [f".java_pid{jvm.pid}"]
    assert {status.partition("Uid:")[2].split()[1] for status in sidecar.thread_files("status")} == {"0"}


def test_brake_holds_after_two_crashes_until_resume(lab):
    jar = lab.unique_jar()
    sidecar = lab.sidecar("--match", re.escape(jar.name))

    def end_a_jvm(how):
        jvm = lab.jar_jvm(jar, "-XX:-CreateCoredumpOnCrash")
        sidecar.target(jvm.pid)
        jvm.popen.kill() if how == "kill" else jvm.tell(how)
        jvm.popen.wait()
        return sidecar.target(jvm.pid, "exited")["message"]

    ends = ["kill", "kill", "crash", "exit", "crash", "crash"]
    assert [end_a_jvm(how) == "it crashed" for how in ends] == [how == "crash" for how in ends]
    spared = lab.jar_jvm(jar)
    assert_refused(sidecar, spared.pid, "crash_brake", "resume")
    assert_undisturbed(spared)
    sidecar.control(spared.pid, "resume")
    sidecar.target(spared.pid)
