"""Applications that serve requests, and what a sidecar says of those against what they know themselves."""

import json
import math
import re
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from . import places
from .accuracy import Total
from .pprof import Profile, names
from .processes import TIMEOUT, Jvm, eventually, fetch, free_port, is_listening

RATE = 250
# The compilers can give an instruction to the inlined method beside its own, which would be another lane.
OWN_FRAMES = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,lanes.Lanes::lane*"]
# The jars that a tracer must not see, or Spring Boot would set another one up.
LEFT_OUT = {
    "agent": "actuator|micrometer-tracing|brave|zipkin|opentelemetry",
    "micrometer-otel": "brave|zipkin",
    "micrometer-brave": "opentelemetry|bridge-otel",
}


def agent_flags(traces_to=None):
    export = [f"-Dotel.exporter.otlp.endpoint={traces_to}"] if traces_to else ["-Dotel.traces.exporter=none"]
    quiet = ["-Dotel.metrics.exporter=none", "-Dotel.logs.exporter=none"]
    return [f"-javaagent:{places.extra('opentelemetry-javaagent.jar')}", *quiet, *export]


def service_jars(left_out="^$"):
    return [jar for jar in sorted(places.extra("service").glob("*.jar")) if not re.search(left_out, jar.name)]


def own_classes(folder, **options):
    return places.compiled(folder, f"{places.extra('service')}/*:{places.compiled('java')}", **options)


def traced_jvm(lab, tracer, *flags, jdk=17, first=(), tracer_jars="opentelemetry|brave"):
    """Traced, with the tracer "agent", "sdk" or "brave", or with "none". first goes before its class path."""
    jars = [jar for jar in service_jars() if re.match(tracer_jars, jar.name)]
    flags = [f"-Dtracer={tracer}", *OWN_FRAMES, *flags, *(agent_flags() if tracer == "agent" else [])]
    return lab.jvm(*flags, jdk=jdk, jars=[*first, own_classes("traced", for_java_8=True), *jars], main="Traced")


def spans_status(sidecar, state="active"):
    def probe():
        return next((each["spans"] for each in sidecar.targets() if each["spans"]["state"] == state), None)

    try:
        return eventually(probe, f"spans to be {state}")
    except AssertionError as error:
        raise AssertionError(f"{error}: {sidecar.targets()}\n{sidecar.log}") from None


def follow(lab, jvm, *flags, **options):
    sidecar = lab.attach(jvm, "--spans-enabled", *flags, **options)
    spans_status(sidecar)
    return sidecar


def listed(sidecar, what, **parameters):
    """The endpoints, or the slow requests."""
    return json.loads(sidecar.ok(f"/api/v1/{what}", **parameters).body)


class Service:
    """The shop of workloads/service, with its clients and its downstream."""

    def __init__(self, lab, *flags, jdk=17, tracer="agent", traces_to=None):
        classes, self.port = own_classes("service"), free_port()
        self.load = lab.start(
            lab.java_command("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", jars=[classes], main="service.Load"), Jvm
        )
        flags = [*OWN_FRAMES, *flags, *(agent_flags(traces_to) if tracer == "agent" else [])]
        jars = [classes, *service_jars(LEFT_OUT[tracer])]
        options = {"server.address": "127.0.0.1", "server.port": self.port}
        options["downstream"] = f"http://127.0.0.1:{self.load.answer()['downstream']}"
        command = lab.java_command(*flags, jdk=jdk, jars=jars, main="service.Service")
        self.jvm = lab.start([*command, *(f"--{name}={value}" for name, value in options.items())])
        eventually(lambda: is_listening(self.port) or not self.jvm.alive, "the service", 180)
        assert self.jvm.alive, self.jvm.log
        self.truth()

    def serve(self, seconds, rate=RATE, slow_percent=10, order="random"):
        """Returns the number of requests."""
        self.load.tell(f"{self.port} {seconds} {rate} {slow_percent} {order}")
        return self.load.answer(seconds + 3 * TIMEOUT)["requests"]

    def plant(self, incident):
        """One of those in Incidents.java, in place of the last. Returns the exceptions that were planted so far."""
        return json.loads(fetch(f"http://127.0.0.1:{self.port}/truth/plant/{incident}").body)["exceptions"]

    def truth(self):
        """All since the last time."""
        return json.loads(fetch(f"http://127.0.0.1:{self.port}/truth").body)


@dataclass
class Share:
    """How many of some things are as they should be."""

    what: str
    target: float
    count: int = 0
    faults: Counter = field(default_factory=Counter)

    @property
    def share(self):
        return 1 - self.faults.total() / self.count if self.count else 0

    @property
    def on_target(self):
        return self.share >= self.target

    def __str__(self):
        return f"{self.what}: {self.faults.total()} of {self.count} are not: {self.faults.most_common(5)}"


def lane_of(sample):
    return next((name[-1] for name in names(sample) if name.startswith("lanes.Lanes.lane")), None)


def attribution(profile, value, route_of):
    """Of the samples in a lane, those that have the endpoint of their stack, and a trace of that lane. Wall time is
    counted from tick to tick, and has no trace where that reaches beyond its request."""
    result = Share("samples with the right request", 0.999)
    for sample in profile.samples:
        if (lane := lane_of(sample)) and sample.values[value]:
            result.count += sample.values[value]
            endpoint, trace = sample.labels.get("endpoint", ""), sample.labels.get("trace_id", lane * (value == "wall"))
            if not endpoint.endswith(route_of(sample)) or not trace.endswith(lane):
                result.faults[f"lane {lane} as {endpoint!r}, {trace!r} in {names(sample)[0]}"] += sample.values[value]
    return result


ROUTES = {"product": "products", "search": "search", "cart": "cart", "order": "orders", "quote": "quotes"}


def shop_route(sample):
    return next(f"/{route}/{{id}}" for method, route in ROUTES.items() if f"service.Shop.{method}" in names(sample))


ENDPOINT_FIELDS = {"cpu": ("cpu_seconds", 1e9), "alloc": ("alloc_bytes", 1), "lock": ("lock_seconds", 1e9)}


def endpoint_totals(endpoints, routes):
    """routes is the truth. The waits of an endpoint with no planted lock are too few to have a share."""
    totals = []
    for route, true in sorted(routes.items()):
        (own,) = [each for each in endpoints if each["endpoint"].endswith(route)]
        totals.append(Total(f"{route} requests", own["requests"], true["requests"], math.inf, 0))
        for name, (key, scale) in ENDPOINT_FIELDS.items():
            samples = (2 * own[key] / own[f"{key}_error"]) ** 2 if own[f"{key}_error"] else math.inf
            totals += [Total(f"{route} {name}", own[key] * scale, true[name], samples, 0.1)] if true[name] else []
    return totals


def judge_slow_requests(sidecar, durations, result):
    """Those over 200 ms that waited for the downstream, each by its own wall profile."""
    for trace, duration in durations.items():
        if duration < 200e6:
            continue
        result.count += 1
        reply = sidecar.get("/debug/pprof/wall", trace_id=trace)
        if reply.status != 200:
            result.faults["not found"] += 1
            continue
        profile = Profile(reply.body)
        leader = max(profile.samples, key=lambda sample: sample.values["wall"])
        if abs(profile.total() / duration - 1) > 0.2:
            result.faults["off by over 20%"] += 1
        elif not {"service.Shop.askDownstream", "service.Shop.reserve", "service.Shop.place"} & set(names(leader)):
            result.faults[f"led by {names(leader)[0]}"] += 1


def service_rounds(service, sidecar, seconds):
    """For a sidecar that has seen no request of the service yet."""
    routes = defaultdict(Counter)
    slow, right = Share("slow requests with a true profile", 0.95), Share("samples with the right request", 0.999)
    service.truth()
    while True:
        began = time.time()
        service.serve(seconds)
        truth = service.truth()
        for route, costs in truth["routes"].items():
            routes[route].update(costs)
        sidecar.catch_up()
        judge_slow_requests(sidecar, truth["slow"], slow)
        latest = attribution(sidecar.profile("profile", from_=f"{began:.3f}"), "samples", shop_route)
        right.count, right.faults = right.count + latest.count, right.faults + latest.faults
        yield [*endpoint_totals(listed(sidecar, "endpoints", from_="-1h"), routes), slow, right]
