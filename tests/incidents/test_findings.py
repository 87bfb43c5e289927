"""The service under load, at the default budget. ./run accuracy plants every incident, on more JVMs."""

import dataclasses
import re
import shlex
import subprocess

import pytest

from harness import places
from harness.incidents import INCIDENTS, findings, names_it, plant
from harness.processes import eventually
from harness.spans import Service, follow, listed

pytestmark = pytest.mark.alone


def run(*words):
    return subprocess.run([places.SIDELIGHT, *words], check=True, capture_output=True, text=True).stdout


def test_incidents_are_found_with_their_code_and_again_in_the_stored_history(lab):
    service = Service(lab, jdk=25)
    directory = lab.directory / "the history"
    sidecar = follow(lab, service.jvm, "--history-dir", directory, governed=True)
    service.serve(3)
    incidents = [dataclasses.replace(each, seconds=8) for each in INCIDENTS if each.name in ("monitor", "pool", "gc")]
    for incident in incidents:

        def is_found(own=incident):
            plant(service, own)
            return names_it(findings(sidecar), own)

        eventually(is_found, incident.name, 120)

    def has_sat_through_a_collection():
        """Those that were under way, since a pause holds new requests back before they begin."""
        for request in listed(sidecar, "requests", from_="-20s", limit=300):
            notes = sidecar.profile("wall", trace_id=request["trace_id"]).comments
            if [note for note in notes if re.match(r"it sat through .* GC pause \(System.gc\(\)\)", note)]:
                return True
        plant(service, incidents[-1])
        return False

    eventually(has_sat_through_a_collection, "a request that notes its pause")
    for finding in findings(sidecar):
        sidecar.ok(finding["evidence"])
    assert sidecar.stop() == 0

    text = run("diagnose", directory)
    for incident in incidents:
        assert re.search(rf": {incident.kind}, .*\n.*{re.escape(incident.code[0])}", text), text
    shown = "".join(run(*shlex.split(command)) for command in re.findall(r"^  \$ sidelight (.*)", text, re.MULTILINE))
    for evidence in ("service.Incidents.syncStock", "service.Shop.cheapest", "System.gc()"):
        assert evidence in shown
