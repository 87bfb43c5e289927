"""The main job, as a user meets it: pprof, windows, history and the API."""

import itertools
import json
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from harness import places
from harness.pprof import Profile, names
from harness.processes import clean_environment, eventually

pytestmark = pytest.mark.alone


@pytest.fixture(scope="module", params=[17, 25])
def profiled(request, shared_lab):
    jvm = shared_lab.jvm(jdk=request.param)
    sidecar = shared_lab.attach(jvm, "--window", "1s")
    for command in ("cpu 2", "alloc 1", "lock 1", "wall 2"):
        jvm.ask(command)
    sidecar.catch_up()
    return jvm, sidecar


SHOWN = {
    "profile?from=-1m": ["Truth.cpuLarge", "Truth.cpuMedium", "Truth.cpuSmall"],
    "wall?from=-1m": ["Truth.wallLongSleep", "Truth.wallShortSleep"],
    "allocs": ["Truth.allocTiny", "Truth.allocMedium", "Truth.allocHuge", "byte[]", "int[]", "long[]"],
    "mutex": ["Truth.enterMonitor", "Truth$Ledger"],
    "block": ["Truth.enterReentrant", "java.util.concurrent.locks.ReentrantLock$FairSync"],
    "lock": ["Truth.enterMonitor", "Truth.enterReentrant"],
    "goroutine": ["Truth.main"],
}


@pytest.mark.parametrize("path", SHOWN)
def test_go_pprof_opens_each_profile_from_its_url(profiled, tmp_path, path):
    command = [places.extra("pprof"), "-top", "-nodefraction=0", f"{profiled[1].url}/debug/pprof/{path}"]
    top = subprocess.run(
        command, env=clean_environment({"PPROF_TMPDIR": str(tmp_path)}), capture_output=True, text=True, check=True
    )
    assert set(SHOWN[path]) <= set(top.stdout.split())
    assert "symboliz" not in top.stderr.lower()


def test_frames_have_files_lines_and_classes(profiled):
    sidecar = profiled[1]
    source = (places.ROOT / "workloads/java/Truth.java").read_text().splitlines()
    for sample in sidecar.profile("allocs").under("Truth.allocHuge"):
        if sample.frames[1].name == "Truth.allocHuge" and sample.values["alloc_space"] >= 4 << 20:
            assert sample.frames[0].name == "byte[]"
            assert sample.frames[1].file == "Truth.java"
            assert "new byte[4 << 20]" in source[sample.frames[1].line - 1]
    assert not sidecar.profile("mutex").under("Truth.enterReentrant", "jdk.internal.misc.Unsafe.park")
    assert not sidecar.profile("block").under("Truth.enterMonitor")
    assert {sample.labels["thread.name"] for sample in sidecar.profile("mutex").under("Truth$Ledger")} == {"monitor-N"}
    assert {sample.labels["thread.name"] for sample in sidecar.past("mutex", threads="true").under("Truth$Ledger")} == {
        "monitor-0",
        "monitor-1",
    }


def test_windows_have_no_gap_and_add_up_to_the_totals(profiled):
    sidecar = profiled[1]
    windows = sidecar.windows(5)
    assert all(earlier["end"] == later["start"] for earlier, later in itertools.pairwise(windows))
    assert all(window["end"] - window["start"] == pytest.approx(1, abs=1e-4) for window in windows)
    middle = f"{windows[1]['start'] + 0.5:.3f}"
    assert sidecar.ok("/debug/pprof/cpu", from_=middle).headers["X-Sidelight-From"] == middle
    response = sidecar.ok("/debug/pprof/cpu", from_=f"{windows[1]['start']:.3f}", to=f"{windows[3]['end']:.3f}")
    assert float(response.headers["X-Sidelight-From"]) == windows[1]["start"]
    assert float(response.headers["X-Sidelight-To"]) == windows[3]["end"]
    profile = Profile(response.body)
    assert profile.total() == sum(window["totals"]["cpu"]["weight"] for window in windows[1:4]) > 0
    assert (profile.duration, profile.period) == (3 * 10**9, 10**7)
    dated = {
        name: datetime.fromtimestamp(windows[index][edge], UTC).isoformat()
        for name, index, edge in (("from_", 1, "start"), ("to", 3, "end"))
    }
    assert sidecar.profile("cpu", **dated).total() == profile.total()
    assert sidecar.past("lock").total() == sidecar.profile("lock").total()


def test_text_formats_agree_with_pprof(profiled):
    sidecar = profiled[1]
    period = {"from_": "-1h", "to": f"{sidecar.windows(3)[2]['end']:.3f}"}
    profile = sidecar.profile("profile", **period)
    lines = dict(
        line.rsplit(" ", 1)
        for line in sidecar.ok("/debug/pprof/profile", format="collapsed", **period).text.splitlines()
    )
    assert sum(map(int, lines.values())) == profile.total()
    assert set(lines) == {";".join(reversed(names(sample))) for sample in profile.samples}
    counts = sidecar.ok("/debug/pprof/profile", format="collapsed", value="samples", **period).text
    assert sum(int(line.rsplit(" ", 1)[1]) for line in counts.splitlines()) == profile.total(value="samples")
    summary = sidecar.ok("/debug/pprof/profile", format="summary", **period).text
    assert re.search(rf" {100 * profile.total('Truth.cpuLarge') / profile.total():.1f}%  Truth.cpuLarge", summary)


def test_twenty_overlapping_requests_get_their_own_answers(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, "--window", "1s")

    def request(number):
        time.sleep(number / 20)
        seconds, began = 1 + number % 3, time.monotonic()
        profile = sidecar.profile("wall", seconds=seconds)
        return seconds, time.monotonic() - began, profile

    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(request, range(20)))
    for seconds, took, profile in answers:
        assert seconds <= took < seconds + 1
        assert profile.duration == seconds * 10**9
        assert abs(profile.total("Truth.main") - profile.duration) <= 2 * profile.period
    assert len({profile.time for _, _, profile in answers}) > 10
    windows = sidecar.windows(3)
    assert all(earlier["end"] == later["start"] for earlier, later in itertools.pairwise(windows))


def test_rotate_takes_one_event_a_window_and_rests_between(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, "--schedule", "rotate", "--window", "1s", "--rest", "500ms", "--events", "cpu,alloc,live")
    jvm.tell("alloc 60")
    windows = sidecar.windows(3)[:3]
    assert [set(window["totals"]) for window in windows] == [{"cpu", "live"}, {"alloc", "live"}, {"cpu", "live"}]
    assert windows[1]["start"] - windows[0]["end"] == pytest.approx(0.5, abs=1e-4)
    period = {"from_": f"{windows[0]['start']:.3f}", "to": f"{windows[2]['end']:.3f}"}
    assert sidecar.profile("profile", **period).duration == 2 * 10**9
    assert sidecar.profile("allocs", **period).duration == 10**9
    assert sidecar.metric("sampled_seconds_total", event="live") >= 4
    off = sidecar.profile("wall", seconds=0.1)
    assert not off.samples
    assert "not in the events setting" in off.comments[0]


def test_request_wakes_a_resting_event(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, "--window", "1s", "--rest", "1h", "--events", "cpu")
    sidecar.windows(1)
    eventually(lambda: jvm.timers() == 0, "the timers to stop")
    assert sidecar.target(jvm.pid)["events"]["cpu"]["state"] == "resting"
    jvm.tell("cpu 30")
    assert sidecar.profile("profile", seconds=1).under("Truth.cpuLarge")
    assert len(sidecar.windows()) == 1


def test_history_is_bounded_by_memory_and_totals_only_grow(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(
        jvm, "--window", "1s", "--history-memory", "1MiB", "--alloc-interval", "2MiB", "--events", "alloc"
    )
    jvm.ask("variety 1")
    early, first = sidecar.profile("allocs").stacks("alloc_space"), sidecar.windows(1)[0]
    jvm.ask("variety 3")
    eventually(lambda: sidecar.windows()[0]["start"] > first["start"], "the oldest window to go")
    eventually(lambda: sidecar.metric("history_usage_ratio") <= 1, "history to fit")
    late = sidecar.profile("allocs")
    assert not early - late.stacks("alloc_space")
    assert late.total("[other]") > 0
    gone = sidecar.get("/debug/pprof/allocs", from_="-1h", to=f"{first['end']:.3f}")
    assert gone.status == 404
    assert "oldest" in gone.text


def test_jvms_are_found_at_start_later_and_after_a_restart(lab):
    jar = lab.unique_jar()
    first, bystander = lab.jar_jvm(jar, "-Dotel.service.name=from-property"), lab.jvm()
    sidecar = lab.sidecar("--match", re.escape(jar.name))
    second = lab.jar_jvm(jar, env={"OTEL_RESOURCE_ATTRIBUTES": "team=a,service.name=from%20attributes"})
    preloaded = lab.jar_jvm(jar, lab.agentpath(), "-XX:+DisableAttachMechanism")
    services = [sidecar.target(jvm.pid)["service_name"] for jvm in (first, second, preloaded)]
    assert services == ["from-property", "from attributes", jar.stem]
    first.ask("cpu 1")
    preloaded.ask("alloc 1")
    assert {sample.labels["pid"] for sample in sidecar.past("wall").under("Truth.main")} == {
        str(jvm.pid) for jvm in (first, second, preloaded)
    }
    assert sidecar.profile("allocs", pid=preloaded.pid).under("Truth.allocTiny")
    assert not sidecar.past("profile", target=second.pid).under("Truth.cpu")

    first.tell("exit")
    exited = sidecar.target(first.pid, "exited")
    again = lab.jar_jvm(jar)
    assert sidecar.target(again.pid)["id"] != exited["id"]
    assert abs(exited["exited_at"] - time.time()) < 60
    assert sidecar.past("profile", target=exited["id"]).under("Truth.cpuLarge")
    assert str(first.pid) not in {sample.labels["pid"] for sample in sidecar.profile("goroutine").samples}
    assert not bystander.has_agent()
    listed = json.loads(sidecar.ok("/api/v1/discovery").body)
    assert {entry["labels"]["pid"] for entry in listed} == {str(jvm.pid) for jvm in (second, preloaded, again)}


def test_demo_prints_the_hottest_methods_and_ends():
    demo = subprocess.run(
        ["examples/demo.sh", "2"], cwd=places.ROOT, capture_output=True, text=True, check=True, timeout=120
    )
    assert "Truth.spin" in demo.stdout
    assert "/debug/pprof/profile" in demo.stdout
