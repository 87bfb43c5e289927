"""Plants the service's incidents, and judges what a sidecar makes of them."""

import re
import time
from dataclasses import dataclass

from .spans import listed


@dataclass(frozen=True)
class Incident:
    name: str  # as in Incidents.java
    kind: str
    code: tuple[str, ...]  # that the finding must name
    seconds: int = 20


INCIDENTS = [
    Incident("monitor", "lock_contention", ("service.Incidents.syncStock", "service.Shop.reserve")),
    Incident("lock", "lock_contention", ("service.Incidents.syncOrders", "service.Shop.place")),
    Incident("pool", "pool_exhaustion", ("service.Shop.cheapest", "GET /products/{id}")),
    Incident("exceptions", "exception_storm", ("NumberFormatException", "service.Incidents.parseCoupon")),
    Incident("offheap", "offheap_leak", ("service.Incidents.keepBuffer",), 60),
    Incident("heap", "heap_leak", ("service.Incidents.keepSession",), 120),
    Incident("gc", "gc_pauses", ("System.gc()", "service.Incidents.refreshCatalogue"), 60),
    Incident("deadlock", "deadlock", ("service.Incidents.transfer", "service.Incidents.restock"), 15),
]
PINNING = Incident("nothing", "pinning", ("service.Shop.reserve",))


def findings(sidecar, **parameters):
    return listed(sidecar, "findings", **parameters)


def plant(service, incident):
    """Serves requests with that incident, and returns the range as parameters."""
    began = time.time()
    service.plant(incident.name)
    service.serve(incident.seconds)
    ended = time.time()
    service.plant("nothing")
    return {"from_": f"{began:.3f}", "to": f"{ended:.3f}"}


def names_it(found, incident):
    text = " ".join(each["message"] for each in found if each["kind"] == incident.kind)
    return all(code in text for code in incident.code)


def leads(found, incident):
    return bool(found) and found[0]["kind"] == incident.kind and names_it(found, incident)


def logged_pauses(log):
    """From -Xlog:gc,gc+phases with timemillis: the end and the length of each, in seconds."""
    lines = re.findall(r"^\[(\d+)ms\] GC\(\d+\) (?:[yYO]: )?Pause (.*) ([\d.]+)ms$", log.read_text(), re.MULTILINE)
    pauses, last = [], ""
    for end, name, length in lines:
        # Some collectors begin a full collection with a young one, and the threads stand still for both.
        joined = name.startswith("Full (System.gc())") and last.startswith("Young (System.gc())")
        pauses.append((int(end) / 1e3, float(length) / 1e3 + (pauses.pop()[1] if joined else 0)))
        last = name
    return pauses


def pause_errors(pauses, logged):
    """For each, the larger of the errors in its length and in its end, less the rounding of that to milliseconds."""
    return [
        max(abs(pause["duration_seconds"] - length), abs(pause["end"] - end) - 0.0015)
        for pause, (end, length) in zip(pauses, logged, strict=True)
    ]
