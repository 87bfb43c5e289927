"""The tables of ./run accuracy on incidents: what is found when one is planted, and when none is."""

import re
import sys
import time
import zipfile
from collections.abc import Iterator

from harness import places, spans, virtual
from harness.incidents import INCIDENTS, PINNING, Incident, findings, leads, logged_pauses, pause_errors, plant
from harness.processes import Lab, Sidecar
from services import Kafka, Spring, Sql

Figure = tuple[str, str, bool]  # the row, the cell, and whether it is on target
Range = dict[str, str]

HEALTHY_MINUTES = 10
WARM_UP_SECONDS = 20
# The job, and the endpoint that takes the same lock for 10 ms.
HOLDERS = {
    "monitor": ("java.lang.Object", "service.Incidents.syncStock", "service.Shop.reserve"),
    "lock": (
        "java.util.concurrent.locks.ReentrantLock$NonfairSync",
        "service.Incidents.syncOrders",
        "service.Shop.place",
    ),
}


def first_finding(sidecar: Sidecar, incident: Incident, period: Range, standing: str = "") -> Figure:
    """Leaves out the kind that the service has all the time."""
    found = [each for each in findings(sidecar, **period) if each["kind"] != standing]
    print(
        f"  {incident.name}:", *(f"{each['kind']}: {each['message']}" for each in found), sep="\n    ", file=sys.stderr
    )
    return f"{incident.name}: first finding", found[0]["kind"] if found else "none", leads(found, incident)


def holders(sidecar: Sidecar, incident: Incident, period: Range) -> Iterator[Figure]:
    leaf, *code = HOLDERS[incident.name]
    profile = sidecar.profile("holders", **period)
    share = sum(profile.total(leaf, method) for method in code) / profile.total(leaf)
    innocent = profile.total("service.Incidents.tidyUp")
    yield f"{incident.name}: waiting charged to a true holder", f"{share:.1%}", share >= 0.9
    yield f"{incident.name}: to the innocent job", f"{innocent}", innocent == 0


def exceptions(sidecar: Sidecar, made: int, period: Range) -> Figure:
    error = sidecar.profile("exceptions", **period).total("service.Incidents.parseCoupon") / made - 1
    return "exceptions: count at their place", f"{error:+.1%}", abs(error) <= 0.1


def pauses(sidecar: Sidecar, logged: list[tuple[float, float]], period: Range) -> Figure:
    listed = [each for each in spans.listed(sidecar, "pauses", **period) if each["kind"] == "gc"]
    within = [(end, length) for end, length in logged if listed[0]["start"] <= end <= listed[-1]["end"] + 0.002]
    errors = sorted(pause_errors(listed, within))
    share = sum(error <= 0.001 for error in errors) / len(errors)
    print(f"  {len(errors)} pauses; the largest errors are {errors[-3:]}", file=sys.stderr)
    return "pauses within 1 ms of -Xlog:gc", f"{share:.1%}", share >= 0.99


def comparison(sidecar: Sidecar, base: Range, period: Range) -> Figure:
    asked = period | {"base_from": base["from_"], "base_to": base["to"]}
    summary = sidecar.ok("/debug/pprof/profile", format="summary", **asked).text
    print(summary[: summary.find("\n\n", summary.find("the application's own code"))], file=sys.stderr)
    leader = re.findall(r"the application's own code.*\n.* (\S+)\n", summary)[0]
    return "regex: leads the comparison", leader.rpartition(".")[2], leader == "service.Incidents.matchRow"


def planted(on_virtual_threads: bool, lab: Lab, jdk: int) -> Iterator[Figure]:
    if jdk < 21:
        return
    log = lab.directory / "gc.log"
    flags = [f"-Xlog:gc:file={log}:timemillis", "-XX:+UseG1GC", *(virtual.SERVICE_FLAGS if on_virtual_threads else [])]
    service = spans.Service(lab, *flags, jdk=jdk)
    sidecar = spans.follow(lab, service.jvm, governed=True)
    service.serve(WARM_UP_SECONDS)
    calm = plant(service, PINNING)
    standing = PINNING.kind if on_virtual_threads and jdk < 24 else ""
    if standing:
        yield "pinning: first finding", *first_finding(sidecar, PINNING, calm)[1:]
    yield comparison(sidecar, calm, plant(service, Incident("regex", "", ())))
    for incident in INCIDENTS:
        before = service.plant("nothing")
        period = plant(service, incident)
        yield first_finding(sidecar, incident, period, standing)
        if incident.name in HOLDERS:
            yield from holders(sidecar, incident, period)
        elif incident.name == "exceptions":
            yield exceptions(sidecar, service.plant("nothing") - before, period)
    yield pauses(sidecar, logged_pauses(log), {"from_": calm["from_"]})


def no_findings(name: str, sidecar: Sidecar, found: list[dict[str, str]]) -> Figure:
    """Those of each five minutes along the way, and of the whole time."""
    found += findings(sidecar, from_="-1h")
    print(*{f"  {name}: {each['message']}\n" for each in found}, end="", file=sys.stderr)
    return (
        f"findings in {HEALTHY_MINUTES} minutes: {name}",
        ", ".join({each["kind"] for each in found}) or "none",
        not found,
    )


def healthy_service(lab: Lab, jdk: int) -> Iterator[Figure]:
    service, found = spans.Service(lab, jdk=jdk), []
    service.serve(WARM_UP_SECONDS)
    sidecar = spans.follow(lab, service.jvm, governed=True)
    for _ in range(2 * HEALTHY_MINUTES):
        service.serve(30)
        found += findings(sidecar)
    yield no_findings("the service", sidecar, found)


def healthy(kind: type[Sql | Kafka | Spring], lab: Lab, _: int) -> Iterator[Figure]:
    """These run on JDK 17."""
    service, found = kind(lab), []
    sidecar = lab.attach(service.jvm, governed=True)
    for _ in range(2 * HEALTHY_MINUTES):
        service.work(30)
        found += findings(sidecar)
    yield no_findings(kind.name, sidecar, found)


def healthy_javac(lab: Lab, jdk: int) -> Iterator[Figure]:
    """One JVM compiles a library again and again, as a build tool's daemon does."""
    with zipfile.ZipFile(places.extra("sources.jar")) as jar:
        jar.extractall(lab.directory / "sources")
    (lab.directory / "files").write_text("\n".join(map(str, (lab.directory / "sources").rglob("*.java"))))
    jvm, found = lab.jvm(jdk=jdk), []
    sidecar = lab.attach(jvm, governed=True)
    deadline = time.monotonic() + 60 * HEALTHY_MINUTES
    while time.monotonic() < deadline:
        jvm.ask("javac 25")
        found += findings(sidecar)
    yield no_findings("javac", sidecar, found)
