"""The JVM comes to no harm, whatever happens to it or to the sidecar."""

import re
import shutil
import signal
import subprocess
import time
import zipfile
from pathlib import Path

import pytest

from harness import accuracy, places, soaking
from harness.backends import HttpBackend
from harness.processes import eventually

pytestmark = pytest.mark.alone

# POSIX does not list pthread_getspecific, but glibc documents it as safe, and HotSpot's own handlers call it.
SIGNAL_SAFE = {
    "pthread_getspecific",
    "__errno_location",
    "clock_gettime",
    "memcmp",
    "memcpy",
    "memset",
    "pread",
    "pread64",
    "raise",
    "sigaction",
    "strnlen",
    "syscall",
}


def output_of(*command):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout


def jcmd(jvm, *words, jdk=17):
    return output_of(places.java_home(jdk) / "bin/jcmd", jvm.pid, *words)


def test_handlers_call_only_what_is_safe_and_the_agent_needs_no_library():
    listing = output_of("nm", places.BUILD / "agent/libhandlers.a")
    symbols = [line.split()[-2:] for line in listing.splitlines() if " " in line]
    called = {name for kind, name in symbols if kind == "U"} - {name for kind, name in symbols if kind != "U"}
    assert ["T", "cpu_handle_timer_sigsafe"] in symbols
    assert "_sigsafe.c" not in (places.ROOT / "agent/meson.build").read_text().partition("shared_module")[2]
    assert called - {"agent", "frame_buffer", "threads", "_GLOBAL_OFFSET_TABLE_"} <= SIGNAL_SAFE
    headers = output_of("readelf", "--dynamic", "--program-headers", places.BUILD / "agent/libsidelight.so")
    assert not re.search(r"NEEDED|VERNEED|INIT|TLS", headers)
    assert "NODELETE" in headers


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "stopped"])
def test_agent_goes_dormant_without_its_sidecar_and_a_new_one_takes_over(lab, how):
    jvm = lab.jvm()
    first = lab.attach(jvm, "--frame-buffer", "64k", "--alloc-interval", "4k")
    first.popen.send_signal(how)
    jvm.tell("alloc 1")
    eventually(jvm.is_dormant, "the agent to go dormant", patience=5)
    jvm.answer()
    Path(f"/tmp/.java_pid{jvm.pid}").unlink()
    second = lab.attach(jvm)
    jvm.ask("lock 1")
    assert second.past("lock").under("Truth.enterReentrant")
    assert jvm.noise + jvm.log == ""


def test_sidecar_that_was_stopped_claims_no_time_that_it_did_not_sample(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, "--window", "1s")
    sidecar.popen.send_signal(signal.SIGSTOP)
    eventually(jvm.is_dormant, "the agent to go dormant")
    time.sleep(2)
    sidecar.popen.send_signal(signal.SIGCONT)
    eventually(lambda: sidecar.log.count(": profiling") == 2, "the sidecar to attach again")
    wall = sidecar.past("wall")
    assert wall.duration > 2e9
    assert abs(wall.total("Truth.main") - wall.duration) <= 5 * wall.period


@pytest.mark.parametrize("jdk", [8, 25])
def test_two_hundred_sidecars_leak_nothing(lab, jdk):
    jvm = lab.jvm("-Xms64m", "-Xmx64m", "-XX:+AlwaysPreTouch", "-Xint", "-XX:+UseSerialGC", jdk=jdk)

    def footprint_after(cycles):
        for cycle in range(cycles):
            sidecar = lab.attach(jvm)
            jvm.ask("smallAllocators 2")
            sidecar.stop(signal.SIGKILL if cycle % 2 else signal.SIGTERM)
        eventually(jvm.is_dormant, "the agent to go dormant")
        code = re.findall(r"total_blobs=\d+", jcmd(jvm, "Compiler.codecache", jdk=jdk)) if jdk > 8 else None
        mappings = Path(f"/proc/{jvm.pid}/maps").read_text()
        counts = (
            len(jvm.thread_names()),
            len(list(Path(f"/proc/{jvm.pid}/fd").iterdir())),
            mappings.count("libsidelight"),
            code,
        )
        return counts, jvm.status("RssAnon") + jvm.status("RssShmem")

    footprint_after(10)
    (counts, memory), (later_counts, later_memory) = footprint_after(10), footprint_after(200)
    assert later_counts == counts
    assert later_memory - memory < 1024


@pytest.mark.parametrize("jdk", [8, 11])
def test_blocked_threads_are_never_woken(lab, jdk):
    shutil.copy(places.BUILD / "tests/libguest.so", lab.directory)
    jvm = lab.jvm(jdk=jdk)
    sidecar = lab.attach(jvm, *soaking.FINEST)
    waits = jvm.ask("timeouts 3")
    assert waits["shortest"] >= 299e6
    jvm.ask("library")
    assert jvm.ask("guest 2")["interrupted"] == 0
    assert sidecar.past("wall").total("Hazards.timeouts") >= 0.8e9


def test_beside_a_library_that_handles_sigprof(lab):
    shutil.copy(places.BUILD / "tests/libguest.so", lab.directory)
    jvm = lab.jvm()
    jvm.ask("library")
    jvm.ask("signals")
    sidecar = lab.attach(jvm, *accuracy.FINE)
    before = jvm.ask("signals")["signals"]
    totals = accuracy.cpu_totals(jvm, sidecar, 2)
    for total in totals:
        total.check()
    assert jvm.ask("signals")["signals"] - before > sum(total.true for total in totals) / 1e7 / 2


@pytest.mark.parametrize("jdk", [11, 25])
def test_beside_a_jfr_recording(lab, jdk):
    cpu_time = ",jdk.CPUTimeSample#enabled=true" if jdk == 25 else ""
    jvm = lab.jvm(f"-XX:StartFlightRecording=settings=profile,filename=recording.jfr{cpu_time}", jdk=jdk)
    for total in accuracy.cpu_totals(jvm, lab.attach(jvm, *accuracy.FINE), 2):
        total.check()
    jvm.tell("exit")
    assert jvm.popen.wait() == 0
    event = "jdk.CPUTimeSample" if cpu_time else "jdk.ExecutionSample"
    assert "Truth.spin" in output_of(
        places.java_home(jdk) / "bin/jfr", "print", "--events", event, lab.directory / "recording.jfr"
    )


def test_beside_the_opentelemetry_agent(lab):
    quiet = [f"-Dotel.{kind}.exporter=none" for kind in ("traces", "metrics", "logs")]
    jvm = lab.jvm(f"-javaagent:{places.extra('opentelemetry-javaagent.jar')}", *quiet, "-Dotel.service.name=traced")
    sidecar = lab.attach(jvm, *accuracy.FINE)
    for total in accuracy.cpu_totals(jvm, sidecar, 2) + accuracy.lock_totals(jvm, sidecar, 1):
        total.check()
    assert sidecar.target(jvm.pid)["service_name"] == "traced"


def test_beside_async_profiler_which_owns_an_event_for_a_while(lab):
    with zipfile.ZipFile(places.extra("async-profiler.jar")) as jar:
        library = jar.extract("linux-x64/libasyncProfiler.so", lab.directory)
    jvm = lab.jvm(f"-agentpath:{library}=start,event=ctimer,alloc,lock,jfr,file=theirs.jfr")
    sidecar = lab.attach(jvm, *accuracy.FINE)
    events = sidecar.target(jvm.pid)["events"]
    assert events["alloc"]["state"] == "unavailable"
    assert "another agent" in events["alloc"]["message"]
    assert "Unsafe.park" in events["lock"]["message"]
    assert events["lock"]["state"] == "partial"
    for total in accuracy.cpu_totals(jvm, sidecar, 2):
        total.check()
    jcmd(jvm, "JVMTI.agent_load", library, "stop")
    assert "Truth.spin" in output_of(
        places.java_home(17) / "bin/jfr", "print", "--events", "jdk.ExecutionSample", lab.directory / "theirs.jfr"
    )
    eventually(lambda: sidecar.target(jvm.pid)["events"]["alloc"]["state"] == "active", "the event to come back")
    jvm.ask("alloc 1")
    assert sidecar.past("allocs").under("Truth.allocTiny")


@pytest.mark.parametrize("end", ["exit", "crash", "kill"])
def test_last_moments_of_a_jvm_are_kept_served_and_pushed(lab, end):
    backend = HttpBackend(lab)
    jvm = lab.jvm("-XX:-CreateCoredumpOnCrash")
    sidecar = lab.attach(jvm, "--window", "1h", "--otlp-endpoint", backend.url, *accuracy.FINE)
    accuracy.live_totals(jvm, sidecar, 50, 512 << 10)
    answer = jvm.ask("cpu 1")
    jvm.popen.kill() if end == "kill" else jvm.tell(end)
    target = sidecar.target(jvm.pid, "exited")["id"]
    profile = sidecar.profile("profile", from_="-1h")
    worked = sum(answer[f"cpu{size}"] for size in ("Large", "Medium", "Small"))
    assert profile.total("Truth.cpu") >= worked - 250e6
    assert sidecar.profile("heap", target=target).under("Truth.leakKept")
    pushed = eventually(
        lambda: (
            (found := {each.type: each for each in backend.profiles()}).keys() >= {"samples", "inuse_space"} and found
        ),
        "the pushes",
    )
    assert pushed["samples"].stacks == profile.stacks("samples")
    assert any(("Truth.leakKept" in dict(stack)) for stack in pushed["inuse_space"].stacks)


def test_starved_sidecar_keeps_the_totals_true(lab):
    jvm = lab.jvm(jdk=25)
    sidecar = lab.attach(jvm, "--frame-buffer", "64k", *accuracy.FINE)
    before = sidecar.past("profile").total(), sidecar.past("allocs").total(), jvm.cpu_nanoseconds()
    jvm.tell("alloc 3")
    for _ in range(6):
        sidecar.popen.send_signal(signal.SIGSTOP)
        time.sleep(0.5)
        sidecar.popen.send_signal(signal.SIGCONT)
        time.sleep(0.02)
    answer = jvm.answer()
    sidecar.profile("lock", seconds=0.3)
    cpu, allocs, used = sidecar.past("profile"), sidecar.past("allocs"), jvm.cpu_nanoseconds() - before[2]
    allocated = sum(answer[f"alloc{size}"] for size in ("Tiny", "Medium", "Huge"))
    assert allocs.total("[dropped]") > allocated / 2
    assert cpu.total("[dropped]") > 0
    accuracy.Total("alloc", allocs.total() - before[1], allocated, allocated / (512 << 10), 0.05).check()
    accuracy.Total("cpu", cpu.total() - before[0], used, used / 1e6, 0.03).check()
    assert sidecar.metric("samples_dropped_total", event="alloc", reason="buffer_full") > 0
    assert sidecar.metric("frame_buffer_usage_ratio") > 0.9


def test_short_soak(lab, jdk):
    result = soaking.soak(lab, jdk, 6)
    assert all(result.rounds[chore] > 0 for chore in ("unloading", "overflows", "churning", "contending"))
    assert result.stacks["failed"] < result.stacks["complete"] / 100
    assert not re.search(r"Exception|Error|#", result.jvm_output)
    assert result.sidecar_status == 0
