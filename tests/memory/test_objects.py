"""The paths to a class's instances, and the instances themselves."""

import json

import pytest

from support.reports import sidelight

SESSION = "Sessions$Session"
MAP = "java.util.concurrent.ConcurrentHashMap"


def ask(sidecar, jvm, **parameters):
    return json.loads(sidecar.ok(f"/api/v1/targets/{jvm.pid}/heap", method="POST", **parameters).body)


@pytest.mark.parametrize(
    ("jdk", "collector", "count"),
    [(8, "Parallel", 100), (11, "G1", 40_000), (17, "G1", 1_000_000), (21, "Z", 100), (27, "G1", 40_000)],
)
def test_every_instance_has_its_path(lab, jdk, collector, count):
    jvm = lab.jvm(
        f"-XX:+Use{collector}GC",
        "-Xcheck:jni",
        "-XX:+IgnoreUnrecognizedVMOptions",
        "-XX:+EnableDynamicAgentLoading",
        jdk=jdk,
    )
    jvm.ask(f"sessions {count}")
    answer = ask(lab.attach(jvm), jvm, paths=SESSION)
    assert answer["instances"] == count + count // 2 + 3
    by_start = {}
    for path in answer["paths"]:
        by_start.setdefault(tuple(path["chain"][:2]), []).append(path)
    assert by_start.pop(("Sessions.ALL", f"{MAP}.table")) == [
        {"instances": count, "chain": ["Sessions.ALL", f"{MAP}.table", f"{MAP}$Node[]", f"{MAP}$Node.val", SESSION]}
    ]
    assert by_start.pop(("Sessions.waiting", "Sessions$Link.session"))[0]["instances"] == 3
    cached = [path for paths in by_start.values() for path in paths]
    assert sum(path["instances"] for path in cached) == count // 2
    for path in cached:
        assert "Sessions$Cache.recent" in path["chain"]
        assert path["chain"][-2:] == ["java.util.LinkedHashMap$Entry.value", SESSION]
    assert "WARNING" not in jvm.log + jvm.noise


def test_pointers_back_to_parents_and_owners_lose_no_path(lab):
    jvm = lab.jvm()
    jvm.ask("customers 600000")
    (path,) = ask(lab.attach(jvm), jvm, paths="Sessions$Cart")["paths"]
    assert path["instances"] == 600_000
    assert (path["chain"][0], path["chain"][-2]) == ("Sessions.CUSTOMERS", "Sessions$Customer.cart")


def test_instances_come_largest_first_with_their_stacks(lab):
    jvm = lab.jvm("-Xcheck:jni")
    sidecar = lab.attach(jvm)
    jvm.ask("sessions 200000")
    arrays = ask(sidecar, jvm, instances="long[]", gc="true", limit=5)["objects"]
    assert (arrays[0]["bytes"], arrays[0]["length"]) == (16 + (32 << 20), 4 << 20)
    assert arrays[0]["allocated_by"][0].startswith("Sessions.fill:")
    assert [each["bytes"] for each in arrays] == sorted((each["bytes"] for each in arrays), reverse=True)
    assert len(arrays) == 5
    assert ask(sidecar, jvm, instances=SESSION)["instances"] == 300_003
    table = sidelight(lab, "heap", "--instances", "long[]", jvm.pid).stdout
    assert "4194304  Sessions.fill:" in table
    assert "secret-content" not in sidelight(lab, "heap", "--instances", "String", "--limit", "1000", jvm.pid).stdout
    assert "WARNING" not in jvm.log + jvm.noise


def test_the_command_needs_no_sidecar_and_a_bad_question_gets_its_reason(lab):
    jvm = lab.jvm()
    jvm.ask("sessions 10")
    assert f"10  Sessions.ALL -> {MAP}.table -> " in sidelight(lab, "heap", "--paths", SESSION, jvm.pid).stdout
    assert 'no class "Sesion"' in sidelight(lab, "heap", "--paths", "Sesion", jvm.pid, status=1).stderr
    assert "instances" in sidelight(lab, "heap", "--paths", SESSION, "--instances", SESSION, jvm.pid, status=1).stderr
    closed = lab.attach(jvm, "--http-control", "off")
    assert closed.get(f"/api/v1/targets/{jvm.pid}/heap", method="POST", paths=SESSION).status == 403
