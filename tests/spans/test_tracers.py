"""Samples know their request, under each tracer. The traced application is small, and has no web server."""

import signal

import pytest

from harness import places
from harness.pprof import names
from harness.processes import eventually
from harness.spans import attribution, follow, lane_of, listed, spans_status, traced_jvm

EVENTS = {"profile": "samples", "wall": "wall", "allocs": "alloc_space", "lock": "delay"}
LINK = "pyroscope.profile.id"
# Under JDK 8's other collectors, what the first compiler's code allocates is [unsampled].
SAMPLES_ALL_CODE = "-XX:+UseG1GC"


def check_requests(jvm, sidecar, command, events=EVENTS, may_lack=0):
    done = jvm.ask(f"{command} 2")
    sidecar.catch_up()
    counted = {each["endpoint"]: each["requests"] for each in listed(sidecar, "endpoints")}
    assert counted == {route: count for route, count in done.items() if route.startswith("GET")}
    for name in events:
        profile = sidecar.past(name)
        result = attribution(profile, EVENTS[name], lambda sample: f"GET /lane{lane_of(sample)}")
        assert result.count > 0, name
        assert all(" as '', '' " in fault for fault in result.faults), f"{name}: {result}"
        assert result.faults.total() <= may_lack * result.count, f"{name}: {result}"
        assert not any("endpoint" in sample.labels for sample in profile.under("Traced.betweenRequests"))
    assert sidecar.past("allocs" if "allocs" in events else "profile").under("Traced.helpOut")


@pytest.mark.parametrize(
    ("tracer", "jdk", "flags"),
    [
        ("sdk", 8, [SAMPLES_ALL_CODE]),
        *[("sdk", jdk, []) for jdk in (11, 21, 27)],
        ("sdk", 17, ["-Dunsampled=true"]),
        ("agent", 17, []),
        ("agent", 25, ["-Dunsampled=true"]),
        ("brave", 8, [SAMPLES_ALL_CODE]),
        ("brave", 25, ["-Dunsampled=true"]),
    ],
)
def test_every_event_knows_its_request_across_executors(lab, tracer, jdk, flags):
    jvm = traced_jvm(lab, tracer, *flags, jdk=jdk)
    jvm.ask("requests 1")
    sidecar = follow(lab, jvm, "--cpu-interval", "4ms", "--wall-interval", "20ms")
    check_requests(jvm, sidecar, "requests")


@pytest.mark.parametrize(
    ("tracer", "jdk", "flags"),
    [
        ("agent", 21, []),
        ("sdk", 21, ["-XX:+UseZGC", "-XX:+ZGenerational"]),
        ("sdk", 21, ["-XX:+UseZGC"]),
        ("brave", 25, ["-XX:+UseZGC"]),
        ("sdk", 27, []),
    ],
)
def test_a_virtual_thread_takes_its_request_from_carrier_to_carrier(lab, tracer, jdk, flags):
    jvm = traced_jvm(lab, tracer, *flags, jdk=jdk)
    # JDK 21 keeps a virtual thread's id only on the heap, where a collector can hide it for a moment.
    sidecar = follow(lab, jvm, "--cpu-interval", "4ms")
    check_requests(jvm, sidecar, "virtual", ["profile", "allocs"], may_lack=0.05 if jdk == 21 else 0)


@pytest.mark.parametrize("tracer", ["sdk", "brave"])
def test_two_requests_of_one_trace_are_kept_apart(lab, tracer):
    jvm = traced_jvm(lab, tracer)
    sidecar = follow(lab, jvm)
    outer = jvm.ask("callsItself 500")
    profile = sidecar.past("profile")
    for method, endpoint in (("outerWork", "GET /outer"), ("innerWork", "GET /inner")):
        samples = profile.under(f"Traced.{method}")
        assert {(each.labels["endpoint"], each.labels["trace_id"]) for each in samples} == {
            (endpoint, outer["trace_id"])
        }
    alone = sidecar.profile("profile", span_id=outer["span_id"])
    assert alone.under("Traced.outerWork")
    assert not alone.under("Traced.innerWork")
    assert len(listed(sidecar, "requests", trace_id=outer["trace_id"])) == 2


@pytest.mark.parametrize("tracer", ["sdk", "brave"])
def test_a_tracer_that_is_set_up_later_is_found(lab, tracer):
    jvm = traced_jvm(lab, tracer, "-Dlate=true")
    sidecar = lab.attach(jvm, "--spans-enabled")
    eventually(lambda: "spans.methods" in spans_status(sidecar, "waiting")["message"], "the advice")
    jvm.ask("setUp")
    spans_status(sidecar)
    jvm.ask("slow 120")
    sidecar.catch_up()
    assert [each["endpoint"] for each in listed(sidecar, "requests")] == ["GET /slow"]


@pytest.mark.parametrize(("tracer", "name"), [("agent", "OpenTelemetry"), ("brave", "Brave"), ("none", "")])
def test_with_spans_off_a_loaded_tracer_gets_advice(lab, tracer, name):
    jvm = traced_jvm(lab, tracer)
    sidecar = lab.attach(jvm)
    status = spans_status(sidecar, "off")
    summary = sidecar.ok("/debug/pprof/wall", seconds=0.3, format="summary").text
    assert status["tracer"] == name
    assert ("spans.enabled" in status["message"]) == ("spans.enabled" in summary) == bool(name)
    for route in ("/api/v1/requests", "/api/v1/endpoints", "/debug/pprof/wall?endpoint=x"):
        reply = sidecar.get(route)
        assert (reply.status, "spans.enabled" in reply.text) == (409, True)


def has_hooks(jvm):
    """Whether a switch of the context reaches our class."""
    return jvm.ask("hooked")["value"] == 1


def own_storage(lab):
    services = lab.directory / "classes/META-INF/services"
    services.mkdir(parents=True)
    (services / "io.opentelemetry.context.ContextStorageProvider").write_text("OwnStorage\n")
    return [lab.directory / "classes"]


@pytest.mark.parametrize(
    ("tracer", "flags", "first", "why"),
    [
        ("sdk", [], own_storage, "a storage of its own"),
        ("brave", ["-DownStorage=true"], lambda _: [], "a storage of its own, BraveTracer$OwnStorage"),
        ("sdk", [], lambda _: [f"{places.extra('old-otel')}/*"], "its version is unknown"),
    ],
    ids=["otel-storage", "brave-storage", "old-otel"],
)
def test_what_cannot_be_followed_is_reported_and_left_alone(lab, tracer, flags, first, why):
    is_old = "version" in why
    jvm = traced_jvm(lab, tracer, *flags, first=first(lab), tracer_jars="brave" if is_old else "opentelemetry|brave")
    sidecar = lab.attach(jvm, "--spans-enabled")
    assert why in spans_status(sidecar, "unavailable")["message"]
    jvm.ask("requests 1")
    assert not has_hooks(jvm)
    assert not any("endpoint" in sample.labels for sample in sidecar.past("profile").samples)
    assert why in sidecar.ok("/debug/pprof/profile", from_="-1m", format="summary").text
    assert why in sidecar.log
    assert jvm.log + jvm.noise == ""


@pytest.mark.parametrize(("tracer", "jdk"), [("sdk", 8), ("brave", 17), ("sdk", 25)])
def test_losing_the_sidecar_restores_the_classes_and_the_next_starts_afresh(lab, tracer, jdk):
    jvm = traced_jvm(lab, tracer, *(["-XX:+EnableDynamicAgentLoading"] if jdk >= 21 else []), jdk=jdk)
    sidecar = follow(lab, jvm)
    eventually(lambda: has_hooks(jvm), "the hooks")
    jvm.ask("begin")
    jvm.tell("requests 2")
    sidecar.stop(signal.SIGKILL)
    jvm.answer()
    eventually(lambda: not has_hooks(jvm) and jvm.is_dormant(), "the original code")
    sidecar = follow(lab, jvm)
    jvm.ask("end GET /began-before")
    jvm.ask("compute 300")
    assert not any("endpoint" in each.labels for each in sidecar.past("profile").under("Traced.compute"))
    check_requests(jvm, sidecar, "requests", ["profile"])
    assert jvm.log + jvm.noise == ""


@pytest.mark.parametrize("tracer", ["sdk", "brave"])
@pytest.mark.parametrize("links", [False, True])
def test_only_spans_link_marks_the_root_span(lab, tracer, links):
    jvm = traced_jvm(lab, tracer)
    follow(lab, jvm, *["--spans-link"] * links)
    root = jvm.ask("slow 4")["span_id"]
    assert jvm.ask(f"attribute {LINK}")["value"] == (root if links else "null")


def test_probes_and_hooks_share_a_class(lab):
    jvm = traced_jvm(lab, "sdk")
    sidecar = follow(lab, jvm)
    sidecar.ok("/api/v1/probes", method="POST", methods="io.opentelemetry.sdk.trace.SdkSpan.end", name="own")
    jvm.ask("slow 120")
    assert sidecar.metric("probe_duration_seconds_count") == 1
    sidecar.ok("/api/v1/probes/own", method="DELETE")
    jvm.ask("slow 120")
    sidecar.catch_up()
    assert len(listed(sidecar, "requests")) == 2


def test_listed_methods_are_requests_with_no_tracer(lab, jdk):
    jvm = traced_jvm(lab, "none", jdk=jdk)
    sidecar = lab.attach(jvm, "--spans-methods", "Traced.handle*")
    spans_status(sidecar)
    jvm.ask("jobs 40")
    profile = sidecar.past("profile")
    (endpoint,) = listed(sidecar, "endpoints")
    assert (endpoint["endpoint"], endpoint["requests"]) == ("Traced.handleJob", 40)
    assert {each.labels.get("endpoint") for each in profile.under("Traced.handleStep", "Truth.spin")} == {
        "Traced.handleJob"
    }
    assert not any("endpoint" in each.labels for each in profile.under("Traced.betweenRequests"))
    slow = listed(sidecar, "requests", slower_than="150ms")
    assert len(slow) >= 4
    wall = sidecar.profile("wall", span_id=slow[0]["span_id"])
    assert wall.total() == pytest.approx(slow[0]["duration_seconds"] * 1e9, rel=0.2)
    assert any("Traced.handleJob" in names(each) for each in wall.samples)


def test_listed_methods_that_break_the_budget_are_restored(lab):
    jvm = traced_jvm(lab, "none")
    sidecar = lab.attach(jvm, "--spans-methods", "Traced.trifle")
    spans_status(sidecar)
    eventually(lambda: jvm.ask("trifles 2000000") and "probes.budget" in sidecar.log, "the restoring")
    assert "probes.budget" in spans_status(sidecar, "unavailable")["message"]
    sidecar.catch_up()
    before = listed(sidecar, "endpoints")[0]["requests"]
    jvm.ask("trifles 1000")
    sidecar.catch_up()
    assert listed(sidecar, "endpoints")[0]["requests"] == before


@pytest.mark.parametrize("flags", [[], ["-Dunsampled=true"]])
def test_a_span_of_a_tracer_that_is_off_does_not_end_its_request(lab, flags):
    jvm = traced_jvm(lab, "sdk", *flags)
    sidecar = follow(lab, jvm)
    jvm.ask("switchedOff 200")
    sidecar.catch_up()
    assert [each["endpoint"] for each in listed(sidecar, "requests")] == ["GET /slow"]
