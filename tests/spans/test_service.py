"""The service under load, at the default budget: incidents in which an endpoint waits on its downstream."""

import time

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from harness import otlp
from harness.accuracy import hold_to_target
from harness.backends import RealCollector
from harness.processes import eventually
from harness.spans import Service, attribution, follow, listed, service_rounds, shop_route

pytestmark = pytest.mark.alone


def test_endpoints_and_slow_requests_match_the_services_truth(lab):
    """Totals within 10% take minutes of samples, which ./run accuracy gives them."""
    service = Service(lab, jdk=25)
    service.serve(5)
    sidecar = follow(lab, service.jvm, governed=True)
    rounds = service_rounds(service, sidecar, 8)
    hold_to_target(figures[-2:] for figures in rounds)
    for total in next(rounds)[:-2]:
        total.check()

    def slowest_lately():
        began = time.time()
        service.serve(3)
        return max(listed(sidecar, "endpoints", from_=f"{began:.3f}"), key=lambda each: each["p99_seconds"])["endpoint"]

    # After a stall of the machine, the requests that queue for a lock really are the slowest.
    eventually(lambda: slowest_lately() == "GET /quotes/{id}", "the endpoint that waits on its downstream to lead")


def await_ends(sidecar, sent):
    """A client has its answer before the server's span has ended, and has its final name."""
    eventually(
        lambda: sum(each["requests"] for each in listed(sidecar, "endpoints", endpoint="*{id}")) == sent, "the count"
    )


@pytest.mark.parametrize(
    ("tracer", "jdk", "flags"),
    [("micrometer-otel", 17, []), ("micrometer-brave", 25, ["-Dspring.threads.virtual.enabled=true"])],
)
def test_micrometer_over_either_bridge(lab, tracer, jdk, flags):
    service = Service(lab, *flags, jdk=jdk, tracer=tracer)
    sidecar = follow(lab, service.jvm, governed=True)
    sent = service.serve(3, rate=100)
    await_ends(sidecar, sent)
    result = attribution(sidecar.past("profile"), "samples", shop_route)
    assert result.count > 0
    assert not result.faults, result


def test_a_real_collector_gets_profiles_and_traces_whose_ids_join(lab):
    collector = RealCollector(lab)
    service = Service(lab, jdk=25, traces_to=collector.urls["http/protobuf"])
    sidecar = follow(
        lab, service.jvm, "--spans-link", "--otlp-endpoint", collector.urls["http/protobuf"], governed=True
    )
    await_ends(sidecar, service.serve(3, rate=100))
    service.jvm.stop()
    assert sidecar.stop() == 0
    roots = {
        (span.trace_id.hex(), span.span_id.hex()): span
        for message in collector.written("traces")
        for resource in ExportTraceServiceRequest.FromString(message).resource_spans
        for scope in resource.scope_spans
        for span in scope.spans
        if span.kind == span.SPAN_KIND_SERVER
    }
    profiles = [each for message in collector.written("profiles") for each in otlp.relayed_profiles_of(message)]
    assert {each.type for each in profiles if each.links} >= {"samples", "wall", "alloc_space"}
    for profile in profiles:
        for link, attributes in zip(profile.sample_links, profile.attributes, strict=True):
            if link:
                assert roots[link].name == attributes["endpoint"]
                assert {each.key: each.value.string_value for each in roots[link].attributes}[
                    "pyroscope.profile.id"
                ] == link[1]
