"""Readers of a full history change nothing, and share a budget."""

import gzip
import http.client
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from harness.processes import eventually
from support import reports
from support.generated import wide_application

CHART_LIMIT = 96 << 20


@pytest.fixture(scope="module")
def full(shared_lab):
    """History is full at its default size, and holds still."""
    jvm = shared_lab.jvm(jars=[wide_application(shared_lab.directory)], main="Wide")
    sidecar = shared_lab.attach(jvm, "--window", "1s", "--events", "alloc", "--alloc-interval", "64k")
    while "sampled again" not in sidecar.ok("/debug/pprof/allocs", from_="-6h", format="summary").text:
        jvm.ask("1000")
    sidecar.control(jvm.pid, "pause")
    time.sleep(1.5)  # history is trimmed once a second
    assert 0.8 < sidecar.metric("history_usage_ratio") <= 1
    return SimpleNamespace(sidecar=sidecar, total=sidecar.profile("allocs", from_="-6h").total())


def test_reads_change_nothing(full):
    sidecar = full.sidecar

    def state():
        plain = gzip.decompress(sidecar.ok("/debug/pprof/allocs", from_="-6h").body)
        return sidecar.windows(), sidecar.metric("history_usage_ratio"), plain

    def read(_):
        return sidecar.ok("/debug/pprof/allocs", from_="-6h", format="html", signatures="", annotate="").text

    before, end = state(), time.monotonic() + 3
    with ThreadPoolExecutor(2) as pool:
        while time.monotonic() < end:
            assert {reports.viewer_total(text) for text in pool.map(read, range(2))} == {full.total}
    assert state() == before


def start_download(lab, sidecar, path):
    connection = http.client.HTTPConnection("127.0.0.1", sidecar.port, timeout=120)
    connection.sock = socket.socket()
    connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.sock.connect(("127.0.0.1", sidecar.port))
    lab.callback(connection.close)
    connection.request("GET", path)
    return connection.getresponse()


def test_slow_downloads_share_a_budget_and_arrive_whole(full, lab):
    sidecar = full.sidecar
    starts = [window["start"] for window in sidecar.windows()]
    paths = {f"/debug/pprof/allocs?from={start:.3f}&format=collapsed": start for start in starts}
    large = next(path for path in paths if sidecar.get(path).status == 200)
    downloads = []
    while (response := start_download(lab, sidecar, large)).status == 200:
        downloads.append(response)
        assert len(downloads) < 50
    assert (response.status, response.headers["Retry-After"]) == (429, "1")
    assert len(downloads) >= 3
    assert int(downloads[0].headers["Content-Length"]) > 16 << 20
    for path in ("/healthz", "/metrics", "/api/v1/timeline", "/debug/pprof/allocs?from=-6h&format=summary"):
        sidecar.ok(path)
    assert (
        reports.collapsed_total(downloads[0].read().decode())
        == sidecar.profile("allocs", from_=f"{paths[large]:.3f}").total()
    )
    eventually(lambda: sidecar.get(large).status == 200, "room for another")
    assert sidecar.status("VmHWM") << 10 < CHART_LIMIT


@pytest.mark.parametrize("form", ["pprof", "otlp", "jfr", "summary", "flat", "traces", "svg", "json"])
def test_no_shape_of_a_report_takes_the_sidecar_past_its_limit(full, form):
    sidecar = full.sidecar
    shape = {"from_": "-6h", "format": form, "limit": 1000}
    sidecar.ok("/debug/pprof/allocs", **shape)
    for more in ({"reverse": "", "threads": "", "annotate": "", "minwidth": "0.001"}, {"depth": 45, "simple": ""}):
        answer = sidecar.get("/debug/pprof/allocs", **shape | more)
        assert answer.status == 200 or (answer.status == 400 and "shorter range" in answer.text), answer.text
    assert sidecar.status("VmHWM") << 10 < CHART_LIMIT
    assert json.loads(sidecar.ok("/debug/pprof/allocs", from_="-6h", format="json").body)["total"] == full.total
