"""A profile covers the time that it says, and that was asked for."""

import json
import time
from concurrent.futures import ThreadPoolExecutor


def test_the_gaps_of_a_collection_are_not_counted_however_often_it_is_resumed(lab):
    sidecar = lab.attach(lab.jvm())
    path, at_most = "/api/v1/collections/mine", 0.0
    for run in range(12):
        began = time.monotonic()
        sidecar.ok(f"{path}/{'resume' if run else 'start'}", method="POST")
        while run == 0 and json.loads(sidecar.ok(path).body)["seconds"] == 0:
            sidecar.catch_up()
        sidecar.ok(f"{path}/stop", method="POST")
        at_most += time.monotonic() - began + 0.002
        time.sleep(1 if run == 0 else 0)
    assert 0 < json.loads(sidecar.ok(path).body)["seconds"] <= at_most


def test_a_request_during_the_attach_gets_all_its_seconds_or_an_error(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm)

    def first_profile(_):
        while (response := sidecar.get("/debug/pprof/profile", seconds=0.2)).status != 200:
            assert response.status in (409, 503), response.text
        return float(response.headers["X-Sidelight-To"]) - float(response.headers["X-Sidelight-From"])

    with ThreadPoolExecutor(4) as pool:
        for _ in range(5):
            sidecar.control(jvm.pid, "detach")
            lengths = pool.map(first_profile, range(4))
            sidecar.control(jvm.pid, "resume")
            assert [round(length, 2) for length in lengths] == [0.2] * 4
