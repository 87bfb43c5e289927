"""Every report of one stretch of history, and the parameters that cut and shape it."""

import gzip
import json
import re
import subprocess
import time
from collections import Counter
from types import SimpleNamespace

import pytest

from harness import otlp, places
from harness.pprof import Profile
from support import reports
from support.reports import collapsed_stacks, collapsed_total, sidelight

VALUES = {"profile": "cpu", "wall": "wall", "allocs": "alloc_space", "lock": "delay"}


@pytest.fixture(scope="module")
def past(shared_lab):
    jvm = shared_lab.jvm()
    sidecar = shared_lab.attach(jvm, "--window", "2s", "--wall-interval", "20ms")
    periods = {}
    for command in ("cpu 2", "alloc 1", "lock 1", "native 1"):
        began = time.time()
        jvm.ask(command)
        periods[command.split()[0]] = began, time.time()
    sidecar.catch_up()
    time.sleep(0.3)
    sidecar.catch_up()
    periods["all"] = periods["cpu"][0], periods["native"][1]

    def span(period):
        return [f"{moment:.3f}" for moment in periods[period]]

    def get(name, period="all", **parameters):
        start, end = span(period)
        return sidecar.ok(f"/debug/pprof/{name}", **{"from_": start, "to": end} | parameters)

    def stacks(name, period="all", **parameters):
        return collapsed_stacks(get(name, period, format="collapsed", **parameters).text)

    return SimpleNamespace(get=get, stacks=stacks, span=span, sidecar=sidecar)


def frames_of(stacks):
    return {frame for stack in stacks for frame in stack}


@pytest.mark.parametrize(("name", "value"), VALUES.items())
def test_every_format_has_the_same_total(past, name, value):
    total = Profile(past.get(name).body).total(value=value)
    assert total > 0
    totals = {form: read(past.get(name, format=form, value=value).text) for form, read in reports.TOTAL_READERS.items()}
    assert totals == dict.fromkeys(totals, total)
    pushed = otlp.profiles_of(past.get(name, format="otlp").body)
    if value == "cpu":
        assert sum(each.stacks.total() * each.period for each in pushed) == pytest.approx(total, abs=pushed[0].period)
    else:
        assert sum(each.stacks.total() for each in pushed if each.type == value) == total


def test_include_and_exclude_split_the_total(past):
    whole = past.stacks("profile")
    for pattern in ("Truth.cpuLarge", "*.cpuL*", "java/util/zip/*", "java.util.zip.*"):
        kept, rest = past.stacks("profile", include=pattern), past.stacks("profile", exclude=pattern)
        assert kept and rest
        assert kept + rest == whole


def test_thread_and_state_choose_samples(past):
    monitor = frames_of(past.stacks("wall", "lock", thread="monitor-*"))
    assert "Truth.enterMonitor" in monitor
    assert "Truth.enterReentrant" not in monitor
    by_state = [past.stacks("wall", state=state) for state in ("runnable", "native", "blocked", "waiting")]
    assert "Truth.enterMonitor" in frames_of(by_state[2])
    assert sum(by_state, Counter()) == past.stacks("wall")


def test_a_range_is_cut_inside_a_window(past):
    start, end = map(float, past.span("cpu"))
    middle = f"{start + 0.777:.3f}"
    before, after = past.stacks("profile", "cpu", to=middle), past.stacks("profile", "cpu", from_=middle)
    whole = past.stacks("profile", "cpu")
    assert before and after
    assert (before + after).total() == pytest.approx(whole.total(), rel=1e-6)
    assert "Truth.alloc" not in frames_of(past.stacks("profile", "cpu", to=f"{end - 0.001:.3f}"))
    assert "Truth.cpuLarge" not in frames_of(past.stacks("profile", "alloc"))


@pytest.mark.parametrize(
    ("parameters", "frame"),
    [
        ({"group": "class"}, "Truth"),
        ({"group": "package"}, "java.util.zip"),
        ({"simple": "true"}, "Deflater.deflate"),
        ({"signatures": "true"}, "Truth.cpu(long)"),
        ({"annotate": "true"}, "Truth.main_[0]"),
        ({"depth": 1}, "Truth.spin"),
    ],
)
def test_shaping_keeps_the_total(past, parameters, frame):
    shaped = past.stacks("profile", **parameters)
    assert frame in frames_of(shaped)
    assert shaped.total() == past.stacks("profile").total()


def test_two_periods_are_compared(past):
    base = dict(zip(("base_from", "base_to"), past.span("cpu"), strict=True))
    report = json.loads(past.get("profile", "native", format="json", scale="total", **base).body)
    assert report["base_total"] == pytest.approx(report["total"], rel=0.001)
    table = past.get("profile", "native", format="flat", limit=1000, **base).text
    assert re.search(r" -\d.*Truth\.spin$", table, re.MULTILINE)
    assert re.search(r" \+\d.*Deflater\.deflate$", table, re.MULTILINE)
    hues = set(re.findall(r"hsl\((\d+),", past.get("profile", format="svg", scale="total", **base).text))
    assert hues == {"0", "215"}


def test_a_title_stays_text(past):
    title = "</script><b>&]]>"
    for form in ("svg", "html", "tree"):
        text = past.get("profile", format=form, title=title).text
        assert "<b>&" not in text
        assert reports.TOTAL_READERS[form](text) > 0


def test_saved_files_give_the_same_reports(past, lab):
    for period in ("cpu", "native"):
        (lab.directory / f"{period}.pb.gz").write_bytes(past.get("profile", period).body)
    merged = sidelight(lab, "report", "cpu.pb.gz", "native.pb.gz", "-o", "collapsed", "--value", "cpu").stdout
    assert collapsed_stacks(merged) == past.stacks("profile", "cpu", value="cpu") + past.stacks(
        "profile", "native", value="cpu"
    )
    assert collapsed_total(merged, "Truth.cpuLarge") > 0
    rewrite = [places.extra("pprof"), "-proto", "-symbolize=none", lab.directory / "native.pb.gz"]
    ours, gos = (lab.directory / "cpu.pb.gz").read_bytes(), subprocess.check_output(rewrite)
    for joined in (ours + (lab.directory / "native.pb.gz").read_bytes(), ours + gos, gos + ours):
        (lab.directory / "joined").write_bytes(joined)
        assert sidelight(lab, "report", "joined", "-o", "collapsed", "--value", "cpu").stdout == merged
    sidelight(lab, "report", "native.pb.gz", "-f", "again.pb.gz")
    build_ids = [
        set(re.findall(rb"[0-9a-f]{40}", gzip.decompress((lab.directory / name).read_bytes())))
        for name in ("native.pb.gz", "again.pb.gz")
    ]
    assert build_ids[0] == build_ids[1] != set()
    compared = sidelight(lab, "report", "native.pb.gz", "--base", "cpu.pb.gz", "--scale", "total", "-o", "json")
    report = json.loads(compared.stdout)
    assert report["base_total"] == pytest.approx(report["total"], rel=0.05)
    (lab.directory / "torn.pb.gz").write_bytes(past.get("profile").body[:100])
    assert "torn.pb.gz" in sidelight(lab, "report", "torn.pb.gz", status=1).stderr
