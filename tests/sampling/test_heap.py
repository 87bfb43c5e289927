"""Memory by class, against a program that knows what it holds."""

import json
import re
import subprocess

import pytest

from harness import places
from harness.processes import TIMEOUT, clean_environment, eventually

OBJECT_BYTES = 32
KEPT, DROPPED = 2_000_000, 3_000_000
CARS = {"Holders$Car": 1, "Holders$Engine": 1, "Holders$Wheel": 5, "Holders$Wheel[]": 1}
CAR_REFERENCES = {
    ("Holders", "Holders$Car", True): 1,
    ("Holders$Car", "Holders$Engine", False): 1,
    ("Holders$Car", "Holders$Wheel", False): 2,
    ("Holders$Car", "Holders$Wheel[]", False): 1,
    ("Holders$Wheel[]", "Holders$Wheel", False): 3,
}


def heap_command(lab, *words):
    command = [places.SIDELIGHT, "heap", *map(str, words)]
    return subprocess.run(
        command,
        cwd=lab.directory,
        env=clean_environment(),
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
        check=False,
    )


def heap_text(lab, *words):
    result = heap_command(lab, *words)
    assert result.returncode == 0, result.stderr
    return result.stdout


def heap_json(lab, *words):
    return json.loads(heap_text(lab, "-o", "json", *words))


def count_heap(sidecar, jvm, **parameters):
    return json.loads(sidecar.ok(f"/api/v1/targets/{jvm.pid}/heap", method="POST", **parameters).body)


def by_class(heap):
    return {row["class"]: row for row in heap["classes"]}


def car_parts(heap):
    return {name: row["live_instances"] for name, row in by_class(heap).items() if name in CARS}


def car_references(heap):
    rows = (row for row in heap["references"] if CARS.keys() & {row["from"], row["to"]})
    return {(row["from"], row["to"], row["static"]): row["count"] for row in rows}


def with_eleven_cars(lab, *flags, jdk=17):
    """Its young generation is so large that only a request collects the ten that are dropped."""
    jvm = lab.jvm("-Xms512m", "-Xmn256m", *flags, jdk=jdk, main="Holders")
    jvm.ask("cars 11")
    return jvm


@pytest.mark.parametrize("jdk", [8, 25])
def test_command_counts_one_of_eleven_and_its_references(lab, jdk):
    jvm = with_eleven_cars(lab, "-Xcheck:jni", jdk=jdk)
    assert car_parts(heap_json(lab, "--exact", jvm.pid)) == {name: count * 11 for name, count in CARS.items()}
    heap = heap_json(lab, "--exact", "--gc", "--references", jvm.pid)
    assert car_parts(heap) == CARS
    assert car_references(heap) == CAR_REFERENCES
    table = heap_text(lab, "--references", "-I", "Holders$Car", jvm.pid)
    assert re.search(r"^ +1 +32 ?B  Holders\$Car$", table, re.MULTILINE), table
    assert "2  Holders$Car -> Holders$Wheel\n" in table
    assert "1  Holders (static) -> Holders$Car\n" in table
    assert "java.lang.String" not in table
    jvm.ask("cars 1")
    assert "WARNING in native" not in jvm.noise
    assert "WARNING: JNI" not in jvm.noise


@pytest.mark.parametrize(
    ("jdk", "collector"),
    [(8, "Parallel"), (11, "G1"), (17, "Serial"), (21, "Shenandoah"), (25, "G1"), (25, "Z"), (27, "G1")],
)
def test_route_counts_one_of_eleven_and_its_references(lab, jdk, collector):
    jvm = with_eleven_cars(lab, f"-XX:+Use{collector}GC", jdk=jdk)
    sidecar = lab.attach(jvm)
    heap = count_heap(sidecar, jvm, gc="true", references="true", limit=100000)
    assert (heap["exact"], heap["collected_first"]) == (True, True)
    assert car_parts(heap) == CARS
    assert car_references(heap) == CAR_REFERENCES
    sizes = [row["live_bytes"] for row in heap["classes"]]
    assert sizes == sorted(sizes, reverse=True)
    assert heap["bytes"] == sum(sizes)
    assert heap["instances"] == sum(row["live_instances"] for row in heap["classes"])
    few = count_heap(sidecar, jvm, include="Holders$Wheel*", limit=1)
    assert (list(by_class(few)), few["references"]) == (["Holders$Wheel"], [])


def test_counting_is_a_control_route_and_estimates_are_not(lab):
    jvm = with_eleven_cars(lab)
    path = f"/api/v1/targets/{jvm.pid}/heap"
    closed = lab.attach(jvm, "--http-control", "off")
    assert closed.get(path, method="POST", gc="true").status == 403
    assert closed.get("/api/v1/classes").status == 200
    assert "http.control is off" in heap_command(lab, "--exact", "--gc", closed.url).stderr
    assert closed.stop() == 0
    sidecar = lab.attach(jvm)
    assert sidecar.get(path, gc="true").status == 405
    assert sidecar.get(path, method="POST", headers={"Origin": "http://other.example"}, gc="true").status == 403
    for wrong in ({"gc": "perhaps"}, {"limit": 0}, {"references": "true", "colour": "red"}):
        assert sidecar.get(path, method="POST", **{"gc": "true"} | wrong).status == 400
    assert sidecar.get("/api/v1/targets/nobody/heap", method="POST").status == 404
    assert car_parts(count_heap(sidecar, jvm))["Holders$Car"] == 11, "a refused request has collected"


@pytest.mark.parametrize("jdk", [17, 25])
def test_estimates_tell_the_kept_from_the_dropped(lab, jdk):
    jvm = lab.jvm(jdk=jdk, main="Holders")
    # The buffer holds every sample, however late the sidecar reads it.
    sidecar = lab.attach(jvm, "--alloc-interval", "32KiB", "--frame-buffer", "32MiB")

    def estimates():
        return by_class(json.loads(sidecar.ok("/api/v1/classes").body))

    # A thread takes up the interval at its next sample.
    eventually(lambda: jvm.ask("cars 10000") and "Holders$Wheel" in estimates(), "the first samples")
    jvm.ask(f"keep {KEPT}")
    jvm.ask(f"drop {DROPPED}")
    heap = heap_json(lab, "--gc", jvm.pid)
    assert not heap["exact"]
    assert "[dropped]" not in by_class(heap)
    assert heap["classes"][0]["class"] == "Holders$Kept"
    truths = {
        "Holders$Kept": {"allocated": KEPT, "live": KEPT, "collected": 0},
        "Holders$Dropped": {"allocated": DROPPED, "live": 0, "collected": DROPPED},
    }
    for name, truth in truths.items():
        row = by_class(heap)[name]
        # 2,000 samples have a standard error of 2.2%.
        error = truth["allocated"] * 0.15
        for fate, count in truth.items():
            assert row[f"{fate}_instances"] == pytest.approx(count, abs=error), row
            assert row[f"{fate}_bytes"] == pytest.approx(count * OBJECT_BYTES, abs=error * OBJECT_BYTES), row
    assert by_class(heap)["Holders$Dropped"]["live_instances"] == 0
    assert re.search(r"allocated +live +collected  class\n.* Holders\$Kept\n", heap_text(lab, jvm.pid))
    jvm.ask("forget")
    kept = by_class(count_heap(sidecar, jvm, exact="false", gc="true"))["Holders$Kept"]
    assert (kept["live_bytes"], kept["collected_bytes"]) == (0, kept["allocated_bytes"])
    assert estimates()["Holders$Kept"] == kept


COLLECTORS = [
    (11, "ConcMarkSweep"),
    (11, "Z"),
    (17, "Serial"),
    (17, "Parallel"),
    (17, "G1"),
    (17, "Shenandoah"),
    (21, "Z"),
    (25, "G1"),
    (25, "Z"),
    (25, "Shenandoah"),
]


@pytest.mark.parametrize(("jdk", "collector"), COLLECTORS)
def test_all_that_is_kept_is_live_after_one_collection(lab, jdk, collector):
    # With a concurrent collector, the checks' own look at a weak reference keeps its object for that cycle.
    checks = ["-Xcheck:jni"] if collector in ("Serial", "Parallel", "G1") else []
    jvm = lab.jvm("-XX:+UnlockExperimentalVMOptions", f"-XX:+Use{collector}GC", *checks, jdk=jdk, main="Holders")
    sidecar = lab.attach(jvm, "--alloc-interval", "8KiB", "--frame-buffer", "32MiB")
    jvm.ask("drop 300000")  # a thread takes up the interval at its next sample
    count_heap(sidecar, jvm, exact="false", gc="true")  # with those gone, the agent has room to watch all that follow
    jvm.ask("keepAndCollect 500000")

    def all_is_live():
        sidecar.catch_up()
        kept = by_class(json.loads(sidecar.ok("/api/v1/classes").body))["Holders$Kept"]
        # A sample that is being taken while a collection begins belongs to the next one.
        return kept["live_instances"] >= 0.995 * kept["allocated_instances"] and kept

    # 2,000 samples have a standard error of 2.2%.
    assert eventually(all_is_live, "the survivors", 10)["live_instances"] == pytest.approx(500_000, rel=0.12)
    assert "WARNING" not in jvm.noise


def test_command_samples_for_a_while_where_no_sidecar_runs(lab):
    jvm = lab.jvm(main="Holders")
    command = lab.start([places.SIDELIGHT, "heap", "-d", "1", "--gc", "-f", "heap.json", jvm.pid])
    eventually(lambda: jvm.ask("keep 50000") and jvm.ask("drop 200000") and not command.alive, "the command")
    assert command.popen.returncode == 0, command.log
    classes = by_class(json.loads((lab.directory / "heap.json").read_text()))
    assert classes["Holders$Kept"]["live_bytes"] > 0
    assert classes["Holders$Dropped"]["collected_bytes"] > classes["Holders$Dropped"]["live_bytes"]
    eventually(jvm.is_dormant, "the agent to go dormant")


def test_jdk_8_has_no_estimates_and_is_told_of_exact_counts(lab):
    result = heap_command(lab, lab.jvm(jdk=8, main="Holders").pid)
    assert result.returncode == 1
    assert "JDK 11" in result.stderr
    assert "an exact count needs none" in result.stderr


def test_no_estimate_is_an_error_and_collects_nothing(lab):
    jvm = with_eleven_cars(lab)
    sidecar = lab.attach(jvm, "--events", "cpu")

    def assert_refused(cause):
        path = f"/api/v1/targets/{jvm.pid}/heap"
        for response in (sidecar.get("/api/v1/classes"), sidecar.get(path, method="POST", exact="false", gc="true")):
            assert response.status == 409
            assert cause in response.text
        assert car_parts(count_heap(sidecar, jvm))["Holders$Car"] == 11

    assert_refused("not in the events setting")
    assert sidecar.stop() == 0
    sidecar = lab.attach(jvm)
    sidecar.control(jvm.pid, "pause")
    assert_refused("is paused")
