"""Memory outside the Java heap is traced to the stacks that hold it, and waits for native locks to those that wait."""

import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import otlp, places
from harness.accuracy import Total, hold_to_target
from harness.backends import Pyroscope
from harness.memory import JEMALLOC, await_freed, freeing, held_rounds, leaky_jvm
from harness.pprof import names
from harness.processes import eventually
from support.reports import sidelight

GOVERNED_ROUNDS = 150
NATIVE = ["--events", "nativemem,nativelock"]
ALLOCATORS = pytest.mark.parametrize("env", [{}, {"LD_PRELOAD": JEMALLOC}], ids=["glibc", "jemalloc"])


def hooked_entries(jvm):
    """How many words in the libraries' data point into the agent's code."""
    lines = [line.split() for line in Path(f"/proc/{jvm.pid}/maps").read_text().splitlines()]
    ranges = [(*(int(end, 16) for end in line[0].split("-")), line[1], line[5]) for line in lines if len(line) > 5]
    (low, high), count = next(each[:2] for each in ranges if "libsidelight" in each[3] and "x" in each[2]), 0
    with Path(f"/proc/{jvm.pid}/mem").open("rb", buffering=0) as memory:
        for begin, end, rights, path in ranges:
            if re.search(r"/lib(leaky|zip|java)\.so", path) and rights in ("r--p", "rw-p"):
                memory.seek(begin)
                count += sum(low <= word < high for word in memoryview(memory.read(end - begin)).cast("Q"))
    return count


@pytest.mark.parametrize("jdk", [8, 11, 21, 27])
def test_a_leak_of_direct_buffers_at_the_default_settings(lab, jdk):
    jvm = leaky_jvm(lab, "-Xcheck:jni", "-XX:+EnableDynamicAgentLoading", jdk=jdk)
    sidecar = lab.attach(jvm, governed=True)
    release = freeing(jvm, "forgetBuffers", sidecar, "offheap", "Leaks.keepBuffer")
    rounds = held_rounds(jvm, sidecar, "offheap", "directBuffers 100", "Leaks.keepBuffer", release)
    hold_to_target(rounds, GOVERNED_ROUNDS)
    await_freed(sidecar, "offheap", "Leaks.dropBuffer")
    release()
    assert "WARNING" not in jvm.log + jvm.noise


@pytest.mark.parametrize("jdk", [17, 25])
def test_a_leak_of_nettys_pooled_buffers(lab, jdk):
    jvm = leaky_jvm(lab, jdk=jdk, jars=[places.extra(f"netty-{part}.jar") for part in ("buffer", "common")])
    sidecar = lab.attach(jvm, governed=True)
    hold_to_target(held_rounds(jvm, sidecar, "offheap", "nettyBuffers 128", "Leaks.nettyBuffers"), most=3)


def test_more_blocks_than_the_agent_keeps_have_their_total(lab):
    jvm = leaky_jvm(lab)
    sidecar = lab.attach(jvm, "--offheap-interval", "4KiB", "--frame-buffer", "64MiB")
    hold_to_target(held_rounds(jvm, sidecar, "offheap", "directBuffers 200", "Leaks.keepBuffer"), most=8)


@ALLOCATORS
@pytest.mark.parametrize("jdk", [8, 25])
def test_leaks_through_malloc_in_libraries_that_come_later(lab, jdk, env):
    jvm = leaky_jvm(lab, jdk=jdk, env=env)
    sidecar = lab.attach(jvm, *NATIVE, governed=True)
    jvm.ask("leaky")
    if env:  # there a library shows which allocator it uses only by its first call
        jvm.ask("mallocPairs 1")
        eventually(lambda: jvm.ask("mallocs 4") and sidecar.past("nativemem").under("leaky_keep"), "the hooks")
        jvm.ask("freeMallocs")
    for command, method, undo, frames in (
        ("mallocs 400", "leaky_keep", "freeMallocs", []),
        ("deflaters 500", "Leaks.keepDeflater", "forgetBuffers", ["Java_java_util_zip_Deflater_init"]),
    ):
        release = freeing(jvm, undo, sidecar, "nativemem", method, *frames)
        hold_to_target(held_rounds(jvm, sidecar, "nativemem", command, method, release), GOVERNED_ROUNDS)
    kept = sidecar.profile("nativemem").under("leaky_keep")
    assert {tuple(names(each)[:4]) for each in kept} == {
        ("leaky_keep", "Java_Leaks_leak", "Leaks.leak", "Leaks.mallocs")
    }
    jvm.ask("freeMallocs")
    # The JVM keeps what it allocates itself for linking Deflater's methods.
    for frames in (["leaky_drop"], ["Leaks.endDeflater", "Java_java_util_zip_Deflater_init"], ["leaky_keep"]):
        await_freed(sidecar, "nativemem", *frames)


def test_calls_are_counted_exactly_and_waits_are_timed(lab):
    jvm = leaky_jvm(lab)
    jvm.ask("leaky")
    sidecar = lab.attach(jvm, *NATIVE)
    jvm.ask("mallocs 15")  # 320 blocks kept, and 320 dropped, in five ways
    waited = 0

    def rounds():
        nonlocal waited
        while True:
            waited += jvm.ask("mutexes 100")["waitForMutex"]
            yield [Total("waits", sidecar.past("nativelock").total("Leaks.contend", "leaky_wait"), waited, 100, 0.05)]

    hold_to_target(rounds())
    eventually(lambda: 'function="aligned_alloc"' in sidecar.ok("/metrics").text, "the counts")
    assert sidecar.metric("native_calls_total", function="aligned_alloc") == 128


@ALLOCATORS
def test_forks_and_plugins_that_come_and_go_are_unharmed(lab, env):
    jvm = leaky_jvm(lab, env=env)
    jvm.ask("leaky")
    jvm.ask("mallocPairs 1")
    sidecar = lab.attach(jvm, *NATIVE, "--nativemem-interval", "1KiB")
    jvm.ask("mallocs 4")
    assert jvm.ask("forks 20")["children"] == 20
    assert jvm.ask("plugins 2")["loads"] > 0
    assert sidecar.past("nativemem").total("Leaks.forks", "leaky_keep", value="alloc_space") == 0
    assert jvm.log + jvm.noise == ""


@pytest.mark.parametrize("how", ["stopped", "killed"])
def test_the_hooks_are_only_on_request_and_go_again(lab, how):
    jvm = leaky_jvm(lab)
    jvm.ask("leaky")
    sidecar = lab.attach(jvm)
    assert hooked_entries(jvm) == 0
    sidecar.ok("/api/v1/collections/mine/start", method="POST", events="nativemem,nativelock")
    eventually(lambda: jvm.ask("mallocs 4") and sidecar.profile("nativemem", collection="mine").samples, "samples")
    assert hooked_entries(jvm) >= 10
    sidecar.stop(signal.SIGKILL) if how == "killed" else sidecar.ok("/api/v1/collections/mine/stop", method="POST")
    eventually(lambda: hooked_entries(jvm) == 0, "the hooks to go")
    jvm.ask("freeMallocs")
    assert jvm.ask("mutexes 2")["waitForMutex"] > 0


def test_the_jvms_dlsym_keeps_its_caller():
    code = subprocess.check_output(
        ["objdump", "--disassemble=hooked_dlsym", places.BUILD / "agent/libsidelight.so"], text=True
    )
    assert not re.search(r"\bret\b", code), code
    assert "hook_new_libraries" in code


def test_it_is_pushed_and_saved_apart_from_the_java_heap(lab):
    backend, jvm = Pyroscope(lab), leaky_jvm(lab)
    sidecar = lab.attach(jvm, "--otlp-endpoint", backend.url, "--pyroscope-url", backend.url)
    hold_to_target(held_rounds(jvm, sidecar, "offheap", "directBuffers 100", "Leaks.keepBuffer"), most=15)
    held = sidecar.profile("offheap").total("Leaks.keepBuffer")
    (lab.directory / "saved.pprof").write_bytes(sidecar.ok("/debug/pprof/offheap").body)
    (lab.directory / "heap.pprof").write_bytes(sidecar.ok("/debug/pprof/heap").body)
    assert "Leaks.keepBuffer" in sidelight(lab, "report", "saved.pprof").stdout
    assert "offheap" in sidelight(lab, "report", "saved.pprof", "heap.pprof", status=1).stderr
    assert {each.type for each in otlp.profiles_of(sidecar.ok("/debug/pprof/offheap", format="otlp").body)} == {
        f"offheap {fate}_{what}" for fate in ("alloc", "inuse") for what in ("objects", "space")
    }
    assert sidecar.stop() == 0
    pushed = [profile for labels, profile, _ in backend.pushes() if labels["__name__"] == "offheap"]
    assert pushed[-1].total("Leaks.keepBuffer") >= held
    assert "offheap inuse_space" in {each.type for each in backend.profiles()}
