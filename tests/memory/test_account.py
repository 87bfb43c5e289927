"""Where the resident memory is, and why a JVM has gone."""

import json
import signal
import time

import pytest

from harness.memory import JEMALLOC, account, leaky_jvm, regions, tracked
from harness.processes import eventually
from support.reports import sidelight

MIB = 1 << 20
TOUCHED = ["-Xms512m", "-XX:+AlwaysPreTouch", "-XX:NativeMemoryTracking=summary"]


def settled_regions(jvm, sidecar, direct_bytes):
    def probe():
        answer = account(sidecar)
        found = regions(answer)
        assert sum(found.values()) == answer["resident_bytes"]
        is_rss = answer["resident_bytes"] == pytest.approx(jvm.status("VmRSS") << 10, rel=0.02)
        return is_rss and found["direct_buffers"] == pytest.approx(direct_bytes, abs=MIB) and found

    return eventually(probe, "an account with the buffers")


@pytest.mark.parametrize(
    ("jdk", "collector"),
    [(8, "Parallel"), (11, "G1"), (17, "Serial"), (21, "Shenandoah"), (25, "G1"), (27, "G1")],
)
def test_regions_agree_with_native_memory_tracking(lab, jdk, collector):
    jvm = leaky_jvm(lab, *TOUCHED, f"-XX:+Use{collector}GC", jdk=jdk)
    sidecar = lab.attach(jvm, "--events", "cpu")
    jvm.ask("idle 200")
    found = settled_regions(jvm, sidecar, jvm.ask("directBuffers 100")["keepBuffer"])
    mapped, _ = tracked(jvm, jdk)
    assert found["java_heap"] == pytest.approx(mapped["Java Heap"], rel=0.02)
    # What is committed need not have been used yet.
    assert 0.1 * mapped["Code"] < found["code_cache"] <= mapped["Code"]
    assert MIB <= found["gc_tables"] <= mapped["GC"]
    assert 0 < found["metaspace"] <= mapped["Class"] + mapped.get("Metaspace", 0)
    assert 200 * (8 << 10) < found["thread_stacks"] < 200 * MIB / 4
    assert found["other"] < 0.02 * sum(found.values())


@pytest.mark.parametrize(
    ("flags", "env"), [(["-XX:+UseZGC"], {}), (["-XX:-UsePerfData"], {}), ([], {"LD_PRELOAD": JEMALLOC})]
)
def test_a_leak_of_buffers_grows_its_region_alone(lab, flags, env):
    jvm = leaky_jvm(lab, "-Xms512m", "-XX:+AlwaysPreTouch", *flags, jdk=25, env=env)
    sidecar = lab.attach(jvm, "--events", "cpu")
    found = settled_regions(jvm, sidecar, jvm.ask("directBuffers 100")["keepBuffer"])
    assert found["java_heap"] == pytest.approx(512 * MIB, rel=0.02)
    assert sidecar.metric("jvm_memory_resident_bytes", region="direct_buffers") == pytest.approx(100 * MIB, rel=0.02)


def test_a_vast_mapping_is_neither_searched_nor_taken_for_the_heap(lab):
    jvm = leaky_jvm(lab, "-Xms512m")
    sidecar = lab.attach(jvm, "--events", "cpu")
    jvm.ask("leaky")
    before = regions(account(sidecar))
    used = jvm.ask("reserve 8192")["reserved"]
    eventually(lambda: regions(account(sidecar))["other"] >= used > 0, "the mapping's pages")
    assert regions(account(sidecar))["java_heap"] == pytest.approx(before["java_heap"], abs=used / 10)


def test_a_librarys_leak_is_mallocs(lab):
    jvm = leaky_jvm(lab)
    sidecar = lab.attach(jvm, "--events", "cpu")
    jvm.ask("leaky")
    before = regions(account(sidecar))
    jvm.ask("deflaters 2000")
    after = regions(account(sidecar))
    grown = sum(after.values()) - sum(before.values())
    assert grown > 100 * MIB
    assert after["malloc"] - before["malloc"] > 0.9 * grown


def test_a_range_begins_with_the_account_that_held_then(lab):
    jvm = leaky_jvm(lab)
    sidecar = lab.attach(jvm, "--window", "1s")
    account(sidecar)
    for _ in range(8):
        time.sleep(0.3)
        start = time.time() - 0.1
        assert account(sidecar, from_=f"{start:.3f}")["series"][0]["time"] <= start + 0.001


def test_the_course_and_the_last_snapshots_outlast_the_jvm(lab):
    jvm = leaky_jvm(lab)
    sidecar = lab.attach(jvm, "--window", "1s")
    jvm.ask("idle 3")
    jvm.ask("leak 50")
    seen = set()
    while len(seen) < 3 or sidecar.profile("offheap").total("Leaks.leakSlowly") < 40 * MIB:
        jvm.ask("directLeak 1")
        seen.add(regions(account(sidecar))["direct_buffers"])
    eventually(lambda: sidecar.profile("heap").under("Truth.leakKept"), "the live heap")
    jvm.stop(signal.SIGKILL)
    target = sidecar.target(jvm.pid, "exited")
    answer = account(sidecar, from_="-1h")
    course = [regions(each)["direct_buffers"] for each in answer["series"]]
    assert course == sorted(course)
    assert len(set(course)) >= 3
    assert {key: answer[key] for key in answer["series"][-1]} == answer["series"][-1]
    assert account(sidecar, target=jvm.pid)["time"] == answer["time"]
    first = answer["series"][0]
    assert account(sidecar, to=f"{first['time'] + 0.002:.3f}")["regions"] == first["regions"]
    for name in (jvm.pid, target["id"]):
        assert sidecar.profile("heap", target=name).under("Truth.leakKept")
        assert sidecar.profile("offheap", target=name).total("Leaks.leakSlowly") > 20 * MIB
        assert sidecar.profile("goroutine", target=name).total("Truth.awaitWork") == 3
    table = sidelight(lab, "memory", "--from", "-1h", sidecar.url).stdout
    assert "growth" in table
    assert "It has exited" in table


def test_the_command_needs_no_sidecar(lab):
    jvm = leaky_jvm(lab)
    kept = jvm.ask("directBuffers 64")["keepBuffer"]
    answer = json.loads(sidelight(lab, "memory", "-o", "json", jvm.pid).stdout)
    assert regions(answer)["direct_buffers"] >= kept
    assert abs(answer["time"] - time.time()) < 60
    assert "  direct_buffers\n" in sidelight(lab, "memory", jvm.pid).stdout


def test_a_bad_question_gets_its_reason(lab):
    sidecar = lab.attach(lab.jvm())
    for parameters, status, words in [
        ({"form": "-1h"}, 400, "from"),
        ({"from_": "-1s", "to": "-2s"}, 400, "from must be before to"),
        ({"target": "nobody"}, 404, "no target"),
        ({"to": "-1h"}, 404, "nothing is recorded"),
    ]:
        reply = sidecar.get("/api/v1/memory", **parameters)
        assert (reply.status, words in reply.text) == (status, True), reply.text


@pytest.mark.parametrize(
    ("end", "cause"), [("exit", "exited"), ("term", "exited"), ("crash", "crashed"), ("kill", "signal")]
)
def test_an_exit_has_its_cause(lab, end, cause):
    jvm = lab.jvm("-XX:-CreateCoredumpOnCrash")
    sidecar = lab.attach(jvm, "--service-version", "1.2")
    running = sidecar.target(jvm.pid)
    assert (running["exit_cause"], running["service_version"]) == (None, "1.2")
    signals = {"term": signal.SIGTERM, "kill": signal.SIGKILL}
    jvm.popen.send_signal(signals[end]) if end in signals else jvm.tell(end)
    assert sidecar.target(jvm.pid, "exited")["exit_cause"] == cause
