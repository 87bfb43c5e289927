"""The routes, the command and the pushes that tell of requests."""

import json
import re
import time
from collections import Counter

import pytest

from harness import otlp
from harness.backends import HttpBackend, Pyroscope
from harness.pprof import Profile
from harness.spans import follow, listed, traced_jvm
from support.reports import collapsed_total, sidelight

pytestmark = pytest.mark.alone

UNKNOWN = "1" * 32


@pytest.fixture(scope="module")
def served(shared_lab):
    """A sidecar at its defaults, and three slow requests that it has seen, slowest first."""
    jvm = traced_jvm(shared_lab, "sdk")
    sidecar = follow(shared_lab, jvm, governed=True)
    jvm.ask("slow 20")
    slow = [jvm.ask(command) for command in ("slow 1600", "handsOver 800", "named GET /a*b")]
    sidecar.catch_up()
    return sidecar, slow


def test_slow_requests_are_listed_with_their_durations(served):
    sidecar, slow = served
    # The first request, which loads the tracer's classes, can be slow too.
    spans = {each["span_id"] for each in slow}
    requests = [each for each in listed(sidecar, "requests", slower_than="110ms") if each["span_id"] in spans]
    assert [(each["trace_id"], each["span_id"]) for each in requests] == [
        (each["trace_id"], each["span_id"]) for each in slow
    ]
    assert [each["endpoint"] for each in requests] == ["GET /slow", "GET /slow", "GET /a*b"]
    for own, true in zip(requests, slow, strict=True):
        assert true["shortWait"] + true["longWait"] < own["duration_seconds"] * 1e9 < true["duration"]
        assert 0 < time.time() - own["start"] < 600
    assert listed(sidecar, "requests", limit=1) == listed(sidecar, "requests", slower_than="1.5s") == requests[:1]
    assert listed(sidecar, "requests", endpoint="=GET /a*b") == requests[2:]
    assert listed(sidecar, "requests", span_id=slow[1]["span_id"]) == requests[1:2]


def test_an_endpoint_has_its_count_and_latencies(served):
    sidecar, slow = served
    (endpoint,) = listed(sidecar, "endpoints", endpoint="*slow")
    assert endpoint["requests"] == 3
    assert endpoint["p50_seconds"] == pytest.approx(slow[1]["duration"] / 1e9, rel=1 / 8)
    assert endpoint["p99_seconds"] == pytest.approx(slow[0]["duration"] / 1e9, rel=1 / 8)
    cpu = sidecar.past("profile", endpoint="GET /slow")
    assert endpoint["cpu_seconds"] * 1e9 == pytest.approx(cpu.total())
    assert cpu.total("Traced.compute") > cpu.total() / 2


def test_one_requests_wall_profile_has_its_duration_and_its_waits(served):
    sidecar, (slow, *_) = served
    wall = sidecar.profile("wall", trace_id=slow["trace_id"])
    assert wall.total() == pytest.approx(slow["duration"], rel=0.1)
    for wait in ("shortWait", "longWait"):
        assert wall.total(f"Traced.{wait}") == pytest.approx(slow[wait], rel=0.2)
    assert {(each.labels["endpoint"], each.labels["span_id"]) for each in wall.samples} == {
        ("GET /slow", slow["span_id"])
    }
    assert any("GET /slow took" in comment for comment in wall.comments)
    # As people paste it.
    assert sidecar.profile("wall", trace_id=f" {slow['trace_id'].upper()}\n").total() == wall.total()


def test_a_request_has_the_time_of_the_threads_that_help_it(served):
    sidecar, (_, helped, _) = served
    wall = sidecar.profile("wall", span_id=helped["span_id"])
    assert wall.total(thread="main") == pytest.approx(helped["duration"], rel=0.2)
    assert wall.total("Traced.longWait") == pytest.approx(helped["longWait"], rel=0.2)


def test_slower_than_sums_those_requests(served):
    sidecar, slow = served
    each = [sidecar.profile("wall", span_id=request["span_id"]).total() for request in slow[:2]]
    assert sidecar.profile("wall", slower_than="700ms").total() == sum(each)


@pytest.mark.parametrize(
    ("route", "parameters", "status", "message"),
    [
        ("/debug/pprof/wall", {"trace_id": "xyz"}, 400, "32 hexadecimal digits"),
        ("/debug/pprof/wall", {"span_id": UNKNOWN}, 400, "16 hexadecimal digits"),
        ("/debug/pprof/wall", {"trace_id": UNKNOWN}, 404, "no sample has that id"),
        ("/debug/pprof/wall", {"slower_than": "10ms"}, 400, "at least spans.slow"),
        ("/debug/pprof/goroutine", {"trace_id": UNKNOWN}, 400, "filter it by endpoint"),
        ("/api/v1/requests", {"limit": "0"}, 400, "limit"),
        ("/api/v1/requests", {"slower_than": "soon"}, 400, "slower_than"),
        ("/api/v1/endpoints", {"from_": "-1s", "to": "-2s"}, 400, "from must be before to"),
        ("/api/v1/endpoints", {"endpont": "x"}, 400, "endpoint"),
    ],
)
def test_a_bad_question_gets_its_reason(served, route, parameters, status, message):
    reply = served[0].get(route, **parameters)
    assert (reply.status, message in reply.text) == (status, True), reply.text


def test_the_command_leads_from_the_list_to_a_flame_graph(served, lab):
    sidecar, (slow, *_) = served
    table = sidelight(lab, "requests", sidecar.url).stdout
    assert re.search(r"^ +3 .* GET /slow$", table, re.MULTILINE)
    assert table.index(slow["trace_id"]) < table.index("GET /a*b", table.index("duration"))
    suggested = table.rpartition("flame graph: sidelight ")[2].split()
    sidelight(lab, *suggested)
    assert "longWait" in (lab.directory / "request.html").read_text()
    words = ["-e", "wall", "--total", "--trace-id", slow["trace_id"], "-o", "collapsed", sidecar.url]
    assert collapsed_total(sidelight(lab, *words).stdout) == sidecar.profile("wall", trace_id=slow["trace_id"]).total()
    as_json = json.loads(sidelight(lab, "requests", "-o", "json", "--slower-than", "1500ms", sidecar.url).stdout)
    assert [each["trace_id"] for each in as_json["requests"]] == [slow["trace_id"]]


def test_span_names_stay_text(lab):
    jvm = traced_jvm(lab, "sdk")
    sidecar = follow(lab, jvm)
    odd = ['<script>alert("x")</script>', "a;b 1\t\x1b[31m\\", "Größe \U0001f600", "=*"]
    for name in [*odd, "", "é" * 300]:
        jvm.ask(f"named {name}")
    sidecar.catch_up()
    expected = {*odd, "[unnamed]", "é" * 95}
    assert {each["endpoint"] for each in listed(sidecar, "endpoints")} == expected
    for name in expected:
        (request,) = listed(sidecar, "requests", endpoint=f"={name}")
        wall = sidecar.profile("wall", span_id=request["span_id"])
        assert {each.labels["endpoint"] for each in wall.samples} == {name}
        for form in ("html", "svg", "summary"):
            text = sidecar.ok("/debug/pprof/wall", span_id=request["span_id"], format=form).text
            assert "\x1b" not in text
            assert form == "summary" or odd[0] not in text
    assert "\x1b" not in sidelight(lab, "requests", sidecar.url).stdout


def test_endpoints_past_the_bound_are_other(lab):
    jvm = traced_jvm(lab, "sdk")
    sidecar = follow(lab, jvm)
    jvm.ask("endpoints 600")
    jvm.ask("slow 400")
    sidecar.catch_up()
    counts = {each["endpoint"]: each["requests"] for each in listed(sidecar, "endpoints")}
    assert counts == {f"GET /{number}": 1 for number in range(500)} | {"[other]": 101}
    assert {each.labels["endpoint"] for each in sidecar.past("profile").under("Traced.compute")} == {"[other]"}


def test_a_request_that_spans_windows_has_its_final_name_everywhere(lab):
    backend, jvm = HttpBackend(lab), traced_jvm(lab, "sdk")
    sidecar = follow(lab, jvm, "--window", "1s", "--otlp-endpoint", backend.url)
    jvm.ask("begin")
    jvm.ask("compute 2500")
    assert {each.labels["endpoint"] for each in sidecar.past("profile").under("Traced.compute")} == {"GET /lasting"}
    jvm.ask("end GET /final")
    served = sidecar.past("profile")
    assert {each.labels["endpoint"] for each in served.under("Traced.compute")} == {"GET /final"}
    assert sidecar.stop() == 0
    pushed = Counter(
        attributes.get("endpoint")
        for each in backend.profiles()
        if each.type == "samples"
        for attributes in each.attributes
    )
    assert pushed.keys() == {None, "GET /final"}


@pytest.mark.parametrize("with_traces", [False, True])
def test_pushes_carry_ids_as_each_backend_wants_them(lab, with_traces):
    backend, jvm = Pyroscope(lab), traced_jvm(lab, "sdk")
    pushes = ["--otlp-endpoint", backend.url, "--pyroscope-url", backend.url, *["--pyroscope-trace-ids"] * with_traces]
    sidecar = follow(lab, jvm, *pushes)
    slow = jvm.ask("slow 800")
    served = sidecar.past("profile")
    (discovered,) = json.loads(sidecar.ok("/api/v1/discovery").body)
    scraped = sidecar.past("profile", ids=discovered["labels"].get("__param_ids", "all"))
    keys = {key for each in sidecar.past("profile", ids="none").samples for key in each.labels}
    assert keys == {"pid", "target", "thread.name", "endpoint"}
    linked = otlp.profiles_of(sidecar.ok("/debug/pprof/profile", from_="-1h", format="otlp").body)[0].links
    assert sidecar.stop() == 0
    (pushed,) = [profile for labels, profile, _ in backend.pushes() if labels["__name__"] == "process_cpu"]
    for profile in (scraped, pushed):
        assert {(each.labels["span_id"], each.labels.get("trace_id")) for each in profile.under("Traced.compute")} == {
            (slow["span_id"], slow["trace_id"] if with_traces else None)
        }
    in_request = sum(each.values["samples"] for each in served.samples if "span_id" in each.labels)
    (cpu,) = [each for each in backend.profiles() if each.type == "samples"]
    assert cpu.links == linked == {(slow["trace_id"], slow["span_id"]): in_request}
    assert not any({"trace_id", "span_id"} & attributes.keys() for attributes in cpu.attributes)


def test_a_saved_profile_keeps_its_endpoints(served, lab):
    sidecar, _ = served
    body = sidecar.ok("/debug/pprof/profile", from_="-1h").body
    (lab.directory / "saved.pprof").write_bytes(body)
    report = sidelight(lab, "report", "saved.pprof", "--endpoint", "GET /slow", "--total", "-o", "collapsed").stdout
    true = sum(each.values["cpu"] for each in Profile(body).samples if each.labels.get("endpoint") == "GET /slow")
    assert collapsed_total(report) == true > 0
