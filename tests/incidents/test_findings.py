"""The service under load, at the default budget. ./run accuracy plants every incident, on more JVMs."""

import dataclasses
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from harness import places
from harness.incidents import INCIDENTS, Incident, findings, names_it, plant
from harness.processes import Sidecar, eventually
from harness.spans import Service, follow, listed
from support.page import (
    FOUND,
    column,
    enter,
    finding,
    follow_link,
    matched_share,
    open_evidence,
    pixels,
    press,
    section,
    settle,
    table,
    visit,
)

pytestmark = pytest.mark.alone

PLANTED = [dataclasses.replace(each, seconds=8) for each in INCIDENTS if each.name in ("monitor", "pool", "gc")]


@dataclasses.dataclass
class Scene:
    service: Service
    sidecar: Sidecar
    directory: Path
    calm: dict[str, str]
    regex: dict[str, str]


def run(*words):
    return subprocess.run([places.SIDELIGHT, *words], check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="module")
def scene(shared_lab):
    service = Service(shared_lab, jdk=25)
    directory = shared_lab.directory / "the history"
    sidecar = follow(shared_lab, service.jvm, "--history-dir", directory, governed=True)
    service.serve(3)
    missing = list(PLANTED)

    def plant_the_missing():
        """The last two take a window's time, after which a finding is final."""
        for incident in missing:
            plant(service, incident)
        # In so short a time, a young service's governor would leave the costlier method about four samples.
        sidecar.ok("/api/v1/collections/fine/start", method="POST", events="cpu", **{"cpu.interval": "4ms"})
        periods = [plant(service, Incident(name, "", (), 5)) for name in ("nothing", "regex")]
        sidecar.ok("/api/v1/collections/fine/stop", method="POST")
        missing[:] = [each for each in PLANTED if not names_it(findings(sidecar, from_="-1h"), each)]
        return not missing and periods

    return Scene(service, sidecar, directory, *eventually(plant_the_missing, "the findings", 240))


@pytest.fixture
def page(tab, scene):
    visit(tab, f"{scene.sidecar.url}/#tab=findings&span=1h")
    return tab


def type_range(page, period, names=("From", "To")):
    for name, end in zip(names, ("from_", "to"), strict=True):
        enter(page, name, period[end])


def test_a_request_notes_the_pause_that_it_sat_through(scene):
    def has_sat_through_a_collection():
        """Those that were under way, since a pause holds new requests back before they begin."""
        for request in listed(scene.sidecar, "requests", from_="-40s", limit=1000):
            notes = scene.sidecar.profile("wall", trace_id=request["trace_id"]).comments
            if [note for note in notes if re.match(r"it sat through .* GC pause \(System.gc\(\)\)", note)]:
                return True
        plant(scene.service, PLANTED[-1])
        return False

    eventually(has_sat_through_a_collection, "a request that notes its pause")


def test_the_page_leads_from_the_slow_endpoint_to_one_requests_wait(page, scene):
    press(page, "Requests")
    type_range(page, scene.calm)
    latencies = {row["endpoint"]: row["p99"] for row in table(section(page, "Endpoints"))}
    assert re.fullmatch(r"[2-9]\d\d ms|[\d.]+ s", latencies["GET /quotes/{id}"])
    follow_link(page, "GET /quotes/{id}")
    assert set(column(section(page, "Slow requests"), "endpoint")) == {"GET /quotes/{id}"}
    slowest = table(section(page, "Slow requests"))[0]
    follow_link(page, slowest["trace"])
    assert matched_share(page, "Shop.askDownstream") > 50
    shown = page.locator(".summary").inner_text()

    visit(page, f"{scene.sidecar.url}/#tab=requests")
    enter(page, "Trace id", f" 00-{slowest['trace'].upper()}-00f067aa0ba902b7-01 ")
    expect(page.locator(".summary")).to_have_text(shown)
    expect(page.get_by_text("GET /quotes/{id} took")).to_be_visible()


def test_the_page_leads_from_contention_to_the_holder_and_the_time_lost(page):
    open_evidence(page, "lock_contention", "service.Incidents.syncStock")
    assert pixels(page, FOUND) > 0
    assert matched_share(page, "Incidents.syncStock") > 0 == matched_share(page, "Incidents.tidyUp")
    press(page, "Lock waits")
    expect(page.locator(".summary strong")).to_have_text(re.compile(r"[\d.]+ s of waiting"))
    assert matched_share(page, "Shop.reserve") > 50


def test_the_page_shows_who_waits_for_the_pool(page):
    open_evidence(page, "pool_exhaustion", "service.Shop.cheapest")
    assert pixels(page, FOUND) > 0
    press(page, "Methods")
    follow_link(page, "service.Shop.cheapest")
    assert column(section(page, "Calls"), "method")[0] == "com.zaxxer.hikari.HikariDataSource.getConnection"


def test_the_page_shows_each_pause_with_its_cause_and_its_caller(page):
    expect(finding(page, "gc_pauses")).to_contain_text("service.Incidents.refreshCatalogue")
    open_evidence(page, "gc_pauses")
    for title in ("By cause", "Each pause"):
        causes = column(section(page, title), "cause")
        assert "GC pause: System.gc(), called in service.Incidents.refreshCatalogue" in causes


def test_the_costlier_method_leads_the_pages_comparison(page, scene):
    press(page, "CPU")
    type_range(page, scene.regex)
    press(page, "Compare", "Methods")
    type_range(page, scene.calm, ("Base from", "Base to"))
    page.get_by_label("Own code").check()
    settle(page)
    assert column(page, "method")[0] == "service.Incidents.matchRow"


def test_the_findings_are_found_again_in_the_stored_history(scene):
    for each in findings(scene.sidecar, from_="-1h"):
        scene.sidecar.ok(each["evidence"])

    def diagnosis():
        """Once the windows have been written."""
        text = run("diagnose", "--from", "-1h", scene.directory)
        return all(re.search(rf": {each.kind}, .*\n.*{re.escape(each.code[0])}", text) for each in PLANTED) and text

    commands = re.findall(r"^  \$ sidelight (.*)", eventually(diagnosis, "the findings"), re.MULTILINE)
    shown = "".join(run(*shlex.split(command)) for command in commands)
    for evidence in ("service.Incidents.syncStock", "service.Shop.cheapest", "System.gc()"):
        assert evidence in shown
