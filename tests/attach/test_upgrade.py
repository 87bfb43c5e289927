"""A JVM that has the agent of another version. TEST_OTHER_BINARY may name a real one; else a copy stands in for it."""

import os
import re
from pathlib import Path

import pytest

from harness import places
from harness.processes import Jvm, eventually
from support.attaching import assert_refused, in_private_mounts

COLLECTION = "/api/v1/collections/ticks"
EVENTS = ["--events", "cpu,wall,alloc,live,lock,page-faults"]


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    if "TEST_OTHER_BINARY" in os.environ:
        return Path(os.environ["TEST_OTHER_BINARY"])
    copy = tmp_path_factory.mktemp("other") / "sidelight"
    changed, count = re.subn(rb"sidelight\.agent-\d\.", b"sidelight.agent-0.", places.SIDELIGHT.read_bytes())
    assert count >= 2, "the sidecar and its agent each have the socket's name"
    copy.write_bytes(changed)
    copy.chmod(0o755)
    return copy


def await_both_dormant(jvm):
    eventually(lambda: sum("sidelight" in name for name in jvm.thread_names()) == 2, "one thread of each agent")


def assert_every_event_works(jvm, sidecar, jdk=17):
    sidecar.ok(f"{COLLECTION}/start", method="POST", events="Truth.tick")
    sidecar.catch_up()
    for command in ("calls 10", "lock 1", "faults 16", "leak 16", "alloc 1"):
        jvm.ask(command)
    sidecar.ok(f"{COLLECTION}/stop", method="POST")
    assert sidecar.profile("calls", collection="ticks").total() == 10
    sidecar.ok(COLLECTION, method="DELETE")
    assert sidecar.past("block").under("Truth.enterReentrant")
    for name in ["profile", "wall", "mutex", "page-faults", "allocs"]:
        assert sidecar.past(name).total() > 0, name
    if jdk > 8:
        eventually(lambda: jvm.ask("alloc 1") and sidecar.profile("heap").under("Truth.leak"), "the live heap")
    assert jdk == 8 or "unavailable" not in sidecar.log


@pytest.mark.parametrize("jdk", [8, 17, 25])
def test_every_event_works_beside_a_dormant_agent(lab, other, jdk):
    places.need_root("use perf events")
    jvm = lab.jvm("-Xcheck:jni", *(["-XX:+EnableDynamicAgentLoading"] if jdk > 17 else []), jdk=jdk)
    first = lab.attach(jvm, *EVENTS, binary=other)
    assert_every_event_works(jvm, first, jdk)
    second = lab.sidecar("--pid", jvm.pid, *EVENTS)
    assert_refused(second, jvm.pid, "owned", "another version")
    first.stop()
    second.target(jvm.pid)
    assert_every_event_works(jvm, second, jdk)
    second.stop()
    await_both_dormant(jvm)
    assert jvm.noise + jvm.log == ""


@pytest.mark.skipif("TEST_OTHER_BINARY" in os.environ, reason="released versions may not know of later ones")
def test_two_versions_take_turns(lab, other):
    places.need_root("use perf events")
    jvm = lab.jvm()
    for binary in (other, places.SIDELIGHT, other):
        sidecar = lab.attach(jvm, *EVENTS, binary=binary)
        assert_every_event_works(jvm, sidecar)
        sidecar.stop()
    await_both_dormant(jvm)


def test_an_agent_that_came_from_memory_gives_way_too(lab, other):
    noexec = "for place in /tmp /var/tmp /dev/shm; do mount -t tmpfs -o noexec none $place; done"
    prefix = in_private_mounts(f"mount --bind {places.compiled('java')} /mnt && {noexec}")
    jvm = lab.jvm(prefix=prefix, jars=["/mnt"], cwd="/proc")
    first = lab.attach(jvm, *EVENTS, binary=other)
    assert "memfd:libsidelight" in Path(f"/proc/{jvm.pid}/maps").read_text()
    first.stop()
    assert_every_event_works(jvm, lab.attach(jvm, *EVENTS))


def test_code_from_before_the_other_agent_still_counts_as_older(lab, other):
    jvm = lab.jvm()
    jvm.ask("cpu 1")
    lab.attach(jvm, binary=other).stop()
    sidecar = lab.attach(jvm)
    jvm.ask("cpu 1")
    sidecar.catch_up()
    assert sidecar.target(jvm.pid)["older_code"]["share"] > 0


def preload(lab, binary):
    writer = lab.start([binary, "agent", lab.directory / "agent"])
    assert writer.popen.wait() == 0
    return f"-agentpath:{lab.directory}/agent/libsidelight.so"


def test_where_no_second_agent_can_be_loaded_the_refusal_names_the_cure(lab, other):
    jvm = lab.jvm(preload(lab, other), "-XX:+DisableAttachMechanism")
    assert_refused(lab.sidecar("--pid", jvm.pid), jvm.pid, "attach_disabled", "another version of Sidelight; write")


def test_so_does_the_log_for_a_jvm_in_another_pid_namespace(lab, other):
    places.need_root("make PID namespaces")
    apart, jar = ["unshare", "--pid", "--mount-proc", "--kill-child"], lab.unique_jar()
    # A network of their own keeps the agents of other tests out of sight.
    command = [places.java_home(17) / "bin/java", preload(lab, other), "-jar", jar]
    jvm = lab.start(["unshare", "--net", *apart, *command], Jvm)
    jvm.answer()
    beside = ["nsenter", f"--net=/proc/{jvm.pid}/ns/net", *apart]
    sidecar = lab.sidecar("--match", re.escape(jar.name), "--listen", "0.0.0.0:0", prefix=beside)
    eventually(lambda: "another version of Sidelight; write" in sidecar.log, "the cure")
