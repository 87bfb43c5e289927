"""What a report says of its samples, its errors and the time that it covers."""

import json
import re
import signal
import time
from types import SimpleNamespace

import pytest

from harness import otlp
from harness.pprof import Profile
from harness.processes import eventually
from support import reports
from support.reports import sidelight

MILLISECOND = 10**6


def span(start, end, prefix=""):
    return {f"{prefix}from": f"{start:.3f}", f"{prefix}to": f"{end:.3f}"}


def total_samples(text):
    return int(re.search(r"^Total samples +: (\d+)$", text, re.MULTILINE)[1])


@pytest.fixture(scope="module")
def mixed(shared_lab):
    """A stretch of one open window, sampled mostly at 80 ms and for a moment at 4 ms."""
    jvm = shared_lab.jvm()
    sidecar = shared_lab.attach(jvm, "--cpu-interval", "80ms", "--window", "1h")
    jvm.ask("cpu 1")
    early = span(0, time.time())
    time.sleep(0.05)  # times are rounded to milliseconds
    sidecar.ok("/api/v1/collections/fine/start", method="POST", seconds=0.2, **{"cpu.interval": "4ms"})
    jvm.ask("cpu 3")
    whole = span(0, time.time())
    sidecar.catch_up()

    def get(period=whole, **parameters):
        return sidecar.ok("/debug/pprof/cpu", **period | parameters)

    return SimpleNamespace(
        get=get, early=early, jvm=jvm, sidecar=sidecar, taken=total_samples(get(format="summary").text)
    )


def test_total_samples_are_those_really_taken_and_never_change(mixed):
    sidecar, profile = mixed.sidecar, Profile(mixed.get().body)
    assert 0 < mixed.taken < profile.total() / (4 * MILLISECOND) / 5
    seen = profile.total(value="samples") - profile.total("[unsampled]", value="samples")
    assert seen == pytest.approx(mixed.taken, abs=2)
    assert profile.total(value="samples") * profile.period == pytest.approx(profile.total(), abs=profile.period)
    before = [mixed.get(period, format="summary").text for period in (mixed.early, span(0, profile.time / 1e9 + 3))]
    assert "at an interval of 80ms" in before[0]
    sidecar.ok("/api/v1/collections/finer/start", method="POST", seconds=0.2, **{"cpu.interval": "1ms"})
    mixed.jvm.ask("cpu 1")
    sidecar.control(mixed.jvm.pid, "pause")
    after = [mixed.get(period, format="summary").text for period in (mixed.early, span(0, profile.time / 1e9 + 3))]
    for first, second in zip(before, after, strict=True):
        assert re.findall(r"(?m)^(?:Total|Samples).*", first) == re.findall(r"(?m)^(?:Total|Samples).*", second)
    for event in ("cpu", "wall"):
        summary = sidecar.ok(f"/debug/pprof/{event}", from_="-1h", format="summary").text
        assert total_samples(summary) == sidecar.metric("samples_total", event=event)


def test_every_report_gives_its_samples_intervals_and_errors(mixed):
    words = f"{mixed.taken} taken, at intervals from 4ms to 80ms"
    for form in ("summary", "flat", "traces", "svg"):
        text = mixed.get(format=form).text
        assert words in " ".join(re.sub(r"</?tspan[^>]*>", "", text).split())
        assert re.search(r"±[1-9].*\n?.*Truth", text)
    assert any(words in comment for comment in Profile(mixed.get().body).comments)
    report = json.loads(mixed.get(format="json").body)
    assert report["samples"] == mixed.taken
    assert report["intervals"] == {"finest": 4 * MILLISECOND, "coarsest": 80 * MILLISECOND, "unit": "nanoseconds"}
    # Coarse samples have nearly all of the weight, and the error of n samples is one over its root.
    error = sum(each**2 for each in report["deviations"]) ** 0.5 / report["total"]
    assert error == pytest.approx((80 * MILLISECOND / report["total"]) ** 0.5, rel=0.35)
    for form in ("collapsed", "jfr", "otlp"):
        headers = mixed.get(format=form).headers
        assert headers["X-Sidelight-Samples"] == str(mixed.taken)
        assert headers["X-Sidelight-Intervals"] == "4000000, 80000000"
    (pushed,) = otlp.profiles_of(mixed.get(format="otlp").body)
    assert pushed.stacks.total() * pushed.period == pytest.approx(report["total"], abs=4 * MILLISECOND)


def test_a_jfr_file_and_a_saved_file_follow_the_samples_taken(mixed, lab):
    profile = Profile(mixed.get().body)
    (lab.directory / "a.jfr").write_bytes(mixed.get(format="jfr").body)
    events = len(reports.jfr_events(lab.directory / "a.jfr", "jdk.ExecutionSample"))
    assert events - profile.total("[unsampled]", value="samples") == pytest.approx(mixed.taken, abs=2)
    (lab.directory / "a.pprof").write_bytes(mixed.get().body)
    saved = sidelight(lab, "report", "a.pprof", "-o", "summary", "--total").stdout
    original = mixed.get(format="summary").text
    for line in ("Samples", "Time", "Total samples"):
        assert re.findall(rf"(?m)^{line}.*", saved) == re.findall(rf"(?m)^{line}.*", original)


@pytest.mark.alone
def test_a_comparison_tells_a_change_from_noise(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, "--budget", "1%")
    jvm.ask("uneven 1")
    periods = []
    for commands in (["uneven 3"], ["uneven 3"], ["uneven 2", "native 1"]):
        began = time.time()
        for command in commands:
            jvm.ask(command)
        periods.append((began, time.time()))

    def compare(number, form):
        parameters = span(*periods[number]) | span(*periods[0], "base_")
        return sidecar.ok("/debug/pprof/cpu", format=form, thread="main", scale="total", **parameters).text

    same = compare(1, "summary")
    assert "no significant change" in same, same
    assert len(re.findall(r"%.*~  \S", same)) == len(re.findall(r"±.*%", same)) > 3
    saturations = [set(re.findall(r"hsl\(\d+,(\d+)%", compare(number, "svg"))) for number in (1, 2)]
    assert saturations == [{"0"}, {"0", "85"}]
    changed = compare(2, "summary")
    leader = changed.partition("by self\n")[2].splitlines()[0]
    assert re.search(r"\+\d.*[^~]  .*(libz|deflate|longest_match)", leader), changed


def test_a_thread_has_exactly_the_wall_time_of_the_range(lab):
    """The ticks are further apart than the windows, and than most of the ranges."""
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, "--window", "1s", "--wall-interval", "1280ms")
    sidecar.windows(1)
    began = time.time()
    jvm.ask("wall 2")
    jvm.ask("cpu 1")
    for number in range(12):
        start = began + 0.2 * number
        profile = sidecar.profile("wall", thread="main", **span(start, start + 0.403))
        assert profile.total() == profile.duration == pytest.approx(403 * MILLISECOND, abs=MILLISECOND)
    for window in sidecar.windows(3)[1:]:
        assert sidecar.profile("wall", thread="main", **span(window["start"], window["end"])).total() == 10**9
    assert sidecar.profile("wall", thread="main", seconds=0.05).total() == 50 * MILLISECOND
    sidecar.ok("/api/v1/collections/running/start", method="POST", events="wall")
    time.sleep(0.2)
    running = sidecar.profile("wall", thread="main", collection="running")
    assert running.total() == running.duration > 0


def test_wall_time_is_neither_lost_nor_doubled_when_the_jvm_stands_still(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, "--window", "1s")
    began = time.time() + 0.3
    time.sleep(0.5)
    jvm.popen.send_signal(signal.SIGSTOP)
    time.sleep(1.5)
    jvm.popen.send_signal(signal.SIGCONT)
    time.sleep(0.3)
    for start, end in ((began, time.time()), (began + 0.5, began + 0.6), (began + 1.6, began + 1.9)):
        profile = sidecar.profile("wall", thread="main", **span(start, end))
        assert profile.total("Truth.main") == profile.duration


def test_a_widened_range_says_so_and_may_not_overlap_its_base(lab):
    jvm = lab.jvm()
    flood = ["--history-memory", "1MiB", "--alloc-interval", "16k", "--events", "alloc"]
    sidecar = lab.attach(jvm, "--window", "2s", *flood)
    jvm.tell("alloc 60")
    first, second = sidecar.windows(2)[:2]
    jvm.close()
    sidecar.target(jvm.pid, "exited")

    def part(window, offset, prefix=""):
        return span(window["start"] + offset, window["start"] + offset + 0.5, prefix)

    def get(form, **parameters):
        return sidecar.get("/debug/pprof/allocs", format=form, **part(second, 0.2) | parameters)

    eventually(lambda: get("collapsed").headers["X-Sidelight-Widened"], "the times of the samples to go")
    base = part(first, 1, "base_")
    for form in ("summary", "flat", "traces", "svg", "html"):
        text = " ".join(re.sub(r"</?tspan[^>]*>", "", get(form, **base).text).split())
        assert "the range was widened" in text
        assert "the base was widened" in text
    assert sum("was widened" in comment for comment in Profile(get("pprof", **base).body).comments) == 2
    bounds = [second["start"], second["end"], first["start"], first["end"]]
    report, headers = json.loads(get("json", **base).body), get("collapsed", **base).headers
    assert [report[key] for key in ("from", "to", "base_from", "base_to")] == bounds
    assert [float(headers[f"X-Sidelight-{key}"]) for key in ("From", "To", "Base-From", "Base-To")] == bounds
    options = [word for key, value in part(second, 0.2).items() for word in (f"--{key}", value)]
    assert "widened" in sidelight(lab, "-e", "alloc", "-o", "collapsed", *options, sidecar.url).stderr
    refused = get("summary", **part(second, 1.2, "base_"))
    assert (refused.status, "overlap" in refused.text) == (400, True)


def test_the_live_heap_and_its_classes_have_samples_and_errors(lab):
    jvm = lab.jvm(jdk=25)
    sidecar = lab.attach(jvm)
    jvm.ask("leak 100")
    top = json.loads(sidecar.ok(f"/api/v1/targets/{jvm.pid}/heap", method="POST", exact="false", gc="true").body)[
        "classes"
    ][0]
    assert top["live_samples"] == pytest.approx(top["live_bytes"] / (512 << 10), rel=0.05)
    assert top["live_bytes_error"] == pytest.approx(1.96 * top["live_bytes"] / top["live_samples"] ** 0.5, rel=0.05)
    assert total_samples(sidecar.ok("/debug/pprof/heap", format="summary").text) >= top["live_samples"] > 100


def test_an_interval_below_the_kernels_tick_is_shown_as_it_really_was(lab):
    coarse_monotonic_clock = 6
    tick = -(-round(time.clock_getres(coarse_monotonic_clock) * 1e9) // MILLISECOND) * MILLISECOND
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, "--cpu-interval", "1ms")
    jvm.ask("cpu 1")
    assert sidecar.past("profile").period == tick
    report = json.loads(sidecar.ok("/debug/pprof/profile", from_="-1h", format="json").body)
    assert (report["intervals"]["finest"], report["intervals"]["coarsest"]) == (tick, tick)
