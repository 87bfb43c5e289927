"""The chart's three ways of adding the sidecar, judged by a real API server that enforces the restricted standard."""

import copy
import json
import re
import shutil

import pytest
import yaml

from harness import places
from harness.processes import eventually
from support.cluster import (
    CHART,
    Cluster,
    Refused,
    documented,
    follow,
    named,
    patch_for,
    patched,
    pod_of,
    render,
    run,
    tool,
)
from support.manifests import container, template, user, workload

OPTION = "-agentpath:/opt/sidelight-agent/libsidelight.so=wait=2s,uid="
PRELOAD = {"sidelight/mode": "preload", "sidelight/variable": "_JAVA_OPTIONS"}
BURSTABLE = {"requests": {"cpu": "100m"}, "limits": {"cpu": "1", "memory": "1Gi"}}
GUARANTEED = {"requests": {"cpu": "1000m", "memory": "1024Mi"}, "limits": {"cpu": 1, "memory": "1Gi"}}
FROM_CONFIG_MAP = {"name": "_JAVA_OPTIONS", "valueFrom": {"configMapKeyRef": {"name": "jvm", "key": "options"}}}
SECRETS = {"token": {"name": "profiler", "key": "token"}, "otlpHeaders": {"name": "otlp", "key": "headers"}}
RELEASES = {
    "native": {},
    "anyuid": {"omitSeccompProfile": True},
    "plain": {"native": False, "scrapeAnnotations": True, "secrets": SECRETS, "settings": {"match": '^"a\\.b"$'}},
}


def labelled(pod):
    made = pod_of(copy.deepcopy(pod), "shop")
    made["metadata"]["labels"]["sidelight/inject"] = "true"
    return made


def all_containers(pod):
    return pod["spec"]["containers"] + pod["spec"].get("initContainers", [])


def sidecar_of(pod):
    return named(all_containers(pod), "sidelight")


def environment(of, referenced=None):
    """As a kubelet makes it: in order, with $(NAME) expanded. Any valueFrom yields `referenced`, or is missing."""
    found = {}
    for entry in of.get("env", []):
        if "valueFrom" not in entry:
            found[entry["name"]] = re.sub(r"\$\((\w+)\)", lambda use: found.get(use[1], use[0]), entry.get("value", ""))
        elif referenced is not None:
            found[entry["name"]] = referenced
    return found


class Ways:
    """Adds the sidecar to a pod template, and returns the pod that the API server admits."""

    def __init__(self, lab):
        self.cluster = Cluster(lab)
        for release, values in RELEASES.items():
            selector = {"matchLabels": {"kubernetes.io/metadata.name": self.cluster.namespace(release)}}
            self.cluster.install(values | {"injection": {"enabled": True, "namespaceSelector": selector}}, release)
        for release in RELEASES:
            eventually(lambda at=release: len(all_containers(self.policy(template(), at))) == 2, "the policy")
        self.parent = lab.directory / "parent"
        shutil.copytree(CHART, self.parent / "charts/sidelight")
        (self.parent / "Chart.yaml").write_text("{apiVersion: v2, name: shop, version: 1.0.0}")
        (self.parent / "templates").mkdir()
        (self.parent / "templates/pod.yaml").write_text(
            '{{ include "sidelight.inject" (dict "pod" .Values.pod "chart" .Subcharts.sidelight) }}'
        )

    def policy(self, pod, release="native"):
        return self.cluster.admit(labelled(pod), release)

    def patch(self, pod, release="native"):
        changed = patched(workload(pod), RELEASES[release])
        return self.cluster.admit(pod_of(changed["spec"]["template"], "shop"), release)

    def templates(self, pod, release="native"):
        (changed,) = render({"pod": pod, "sidelight": RELEASES[release]}, chart=self.parent)
        return self.cluster.admit(pod_of(changed, "shop"), release)


@pytest.fixture(scope="module")
def ways(shared_lab):
    return Ways(shared_lab)


@pytest.fixture(params=["policy", "patch", "templates"])
def add(request, ways):
    return getattr(ways, request.param)


def test_the_server_enforces_the_restricted_standard(ways):
    tracer = container(ids={"capabilities": {"drop": ["ALL"], "add": ["SYS_PTRACE"]}})
    with pytest.raises(Refused, match='violates PodSecurity "restricted'):
        ways.policy(template(tracer))


@pytest.mark.parametrize("release", ["native", "plain"])
@pytest.mark.parametrize("mode", ["attach", "preload"])
def test_every_variant_is_admitted(add, mode, release):
    before = template(
        notes=PRELOAD | {"sidelight/mode": mode}, ids=user(1000, 2000), initContainers=[container("migrate")]
    )
    pod = add(before, release)
    spec, sidecar = pod["spec"], sidecar_of(pod)
    writer = ["sidelight-agent"] * (mode == "preload")
    native, plain = (["sidelight"], []) if release == "native" else ([], ["sidelight"])
    assert [each["name"] for each in spec["initContainers"]] == ["migrate", *writer, *native]
    assert [each["name"] for each in spec["containers"]] == ["shop", *plain]
    assert sidecar.get("restartPolicy") == ("Always" if native else None)
    assert spec.get("shareProcessNamespace", False) == (mode == "attach")
    assert environment(spec["containers"][0]) == ({"_JAVA_OPTIONS": f"{OPTION}1000"} if writer else {})
    assert not [field for field in sidecar if field.endswith("Probe")]
    assert sidecar["securityContext"]["readOnlyRootFilesystem"]
    assert pod["metadata"]["labels"]["sidelight/profiled"] == "true"
    assert pod["metadata"]["annotations"].get("prometheus.io/port") == (None if native else "6060")

    settings = environment(sidecar)
    mounts = {mount["mountPath"]: named(spec["volumes"], mount["name"]) for mount in sidecar["volumeMounts"]}
    assert settings["SIDELIGHT_KEEP_ALIVE"] == "true"
    assert "SIDELIGHT_EXIT_WITH_JVM" not in settings, "it would be restarted with a back-off, and unready the pod"
    assert settings["SIDELIGHT_HTTP_CONTROL"] == ("off" if native else "token")
    assert settings.get("SIDELIGHT_HTTP_READ") == ("loopback" if native else None)
    assert "emptyDir" in mounts[settings["SIDELIGHT_HISTORY_DIR"].removesuffix("/history")]
    assert ("/opt/sidelight-agent" in mounts) == bool(writer)
    if plain:
        assert settings["SIDELIGHT_MATCH"] == RELEASES["plain"]["settings"]["match"]
        assert (
            mounts[settings["SIDELIGHT_HTTP_TOKEN_FILE"].removesuffix("/token")]["secret"]["secretName"] == "profiler"
        )


@pytest.mark.parametrize(
    ("pod", "expected"),
    [
        (template(container(ids=user(7, 0)), ids=user(1000, 2000), notes={"sidelight/uid": "9"}), (7, 0)),
        (template(ids={"runAsUser": 1000680000}, notes={"sidelight/gid": "185"}), (1000680000, 185)),
        (template(notes={"sidelight/uid": "185", "sidelight/gid": "0"}), (185, 0)),
        (template(container("proxy"), container(ids=user(5, 6)), notes={"sidelight/container": "shop"}), (5, 6)),
        (template(), (None, None)),
    ],
    ids=["container", "pod", "annotations", "second container", "unknown"],
)
def test_the_sidecar_gets_the_ids_of_the_application(add, pod, expected):
    sidecar = sidecar_of(add(pod))
    assert tuple(map(sidecar["securityContext"].get, ("runAsUser", "runAsGroup"))) == expected
    assert environment(sidecar)["K8S_CONTAINER_NAME"] == "shop"


def test_a_value_leaves_the_seccomp_profile_to_the_pod(add):
    def profiles(release):
        added = add(template(notes=PRELOAD), release)["spec"]["initContainers"]
        return [each["securityContext"].get("seccompProfile") for each in added]

    assert profiles("native") == [{"type": "RuntimeDefault"}] * 2
    assert profiles("anyuid") == [None, None]


def test_that_value_holds_for_the_demo_too():
    assert "seccomp" not in json.dumps(render({"omitSeccompProfile": True, "demo": {"enabled": True, "image": "jdk"}}))


def test_the_sidecar_of_a_root_application_is_not_root():
    pod = template(ids=user(0, 0), notes=PRELOAD)
    changed = patched(workload(pod), {})["spec"]["template"]
    assert [each["securityContext"]["runAsUser"] for each in changed["spec"]["initContainers"]] == [65532, 65532]
    assert environment(changed["spec"]["containers"][0]) == {"_JAVA_OPTIONS": f"{OPTION}65532"}


@pytest.mark.parametrize("qos", ["BestEffort", "Burstable", "Guaranteed"])
def test_the_qos_class_is_kept(add, qos):
    resources = {"BestEffort": {}, "Burstable": BURSTABLE, "Guaranteed": GUARANTEED}[qos]
    pod = add(template(container(resources=resources), notes=PRELOAD))
    assert pod["status"]["qosClass"] == qos
    requested = sidecar_of(pod)["resources"].get("requests", {}).get("cpu")
    assert requested == {"BestEffort": None, "Burstable": "20m", "Guaranteed": "200m"}[qos]


def test_the_sidecar_shares_the_resources_that_are_set_for_the_whole_pod(add):
    whole = {"requests": {"cpu": "100m", "memory": "1Gi"}, "limits": {"cpu": "1", "memory": "1Gi"}}
    assert sidecar_of(add(template(container(resources=BURSTABLE), resources=whole)))["resources"] == {}


def test_the_policy_stays_within_its_cost_on_a_large_pod(ways):
    env = [{"name": f"NAME_{number}", "value": "x" * 100} for number in range(300)]
    many = [container(f"shop-{number}", env=env, resources=BURSTABLE) for number in range(20)]
    assert len(all_containers(ways.policy(template(*many, notes=PRELOAD)))) == 22


def test_jvm_options_of_the_pod_spec_are_kept(add):
    def options(*env, **notes):
        pod = add(template(container(env=list(env)), notes=PRELOAD | notes, ids=user(1, 1)))
        return environment(pod["spec"]["containers"][0], "-Xss2m")

    heap, tool_options = {"name": "HEAP", "value": "1g"}, {"name": "JAVA_TOOL_OPTIONS", "value": "-Xms$(HEAP)"}
    both = options(heap, {"name": "_JAVA_OPTIONS", "value": "-Xmx$(HEAP)"}, tool_options)
    assert both == {"HEAP": "1g", "JAVA_TOOL_OPTIONS": "-Xms1g", "_JAVA_OPTIONS": f"-Xmx1g {OPTION}1"}
    assert options(FROM_CONFIG_MAP)["_JAVA_OPTIONS"] == f"-Xss2m {OPTION}1"
    chosen = options(heap, tool_options, **{"sidelight/variable": "JAVA_TOOL_OPTIONS"})
    assert chosen == {"HEAP": "1g", "JAVA_TOOL_OPTIONS": f"-Xms1g {OPTION}1"}


@pytest.mark.parametrize(
    "prior", [{"name": "_JAVA_OPTIONS", "value": "-Xss2m"}, FROM_CONFIG_MAP], ids=["value", "from"]
)
def test_a_variable_that_refers_to_the_jvm_options_still_gets_them(add, prior):
    pod = add(template(container(env=[prior, {"name": "FOR_CHILD", "value": "$(_JAVA_OPTIONS)"}]), notes=PRELOAD))
    assert environment(pod["spec"]["containers"][0], "-Xss2m")["FOR_CHILD"].split()[0] == "-Xss2m"


def test_the_policy_guesses_no_variable_and_asks_for_one(ways):
    pod = ways.policy(template(notes={"sidelight/mode": "preload"}))
    (application,) = all_containers(pod)
    assert "env" not in application
    assert "sidelight/variable" in pod["metadata"]["annotations"]["sidelight/skipped"]
    with pytest.raises(Refused, match="needs the value variable"):
        ways.cluster.install({"mode": "preload", "injection": {"enabled": True}}, "default")


def test_profiles_can_be_exposed():
    sidecar = sidecar_of(patched(workload(template()), {"exposeProfiles": True})["spec"]["template"])
    assert environment(sidecar)["SIDELIGHT_HTTP_READ"] == "any"


@pytest.mark.parametrize(
    ("values", "has_spool"),
    [
        ({}, False),
        ({"settings": {"otlp": {"profiles": {"endpoint": "http://a"}}}}, True),
        ({"settings": {"pyroscope.url": "http://a"}}, True),
        ({"env": [{"name": "OTEL_EXPORTER_OTLP_ENDPOINT", "value": "http://a"}]}, True),
    ],
)
def test_a_pod_that_may_push_has_a_spool(values, has_spool):
    sidecar = sidecar_of(patch_for(workload(template()), values)["spec"]["template"])
    mounted = [mount["mountPath"] for mount in sidecar["volumeMounts"]]
    assert (environment(sidecar).get("SIDELIGHT_SPOOL_DIR") in mounted) == has_spool


def test_optional_jvm_options_never_leave_a_reference_for_the_jvm_to_choke_on(ways):
    optional = copy.deepcopy(FROM_CONFIG_MAP)
    optional["valueFrom"]["configMapKeyRef"]["optional"] = True
    pod = template(container(env=[optional]), notes=PRELOAD)
    assert environment(ways.policy(pod)["spec"]["containers"][0]) == {"_JAVA_OPTIONS": f" {OPTION}65532"}
    with pytest.raises(Refused, match="choose another variable"):
        ways.patch(pod)


def test_a_plain_sidecar_lets_a_job_finish(add):
    pod = add(template(restartPolicy="Never"), "plain")
    assert environment(sidecar_of(pod))["SIDELIGHT_EXIT_WITH_JVM"] == "true"


def test_the_scrape_annotations_of_the_application_stay(add):
    own = {"prometheus.io/scrape": "true", "prometheus.io/port": "8080"}
    assert add(template(notes=own), "plain")["metadata"]["annotations"] == own


def test_the_policy_leaves_other_pods_alone(ways):
    assert len(all_containers(ways.cluster.admit(pod_of(template(), "shop"), "native"))) == 1
    assert len(all_containers(ways.policy(template(notes={"sidelight/container": "absent"})))) == 1
    assert len(all_containers(ways.policy(patched(workload(template()), {})["spec"]["template"]))) == 2


def test_the_policy_copes_with_pods_that_the_standard_would_refuse(ways):
    cluster = ways.cluster
    label = ["label", "--overwrite", "namespace", "native"]
    cluster.kubectl(*label, "pod-security.kubernetes.io/enforce=privileged")
    try:
        for shared in ("hostPID", "hostNetwork"):
            assert len(all_containers(ways.policy(template(**{shared: True})))) == 1
        assert sidecar_of(ways.policy(template(ids=user(0, 0))))["securityContext"]["runAsUser"] == 65532
    finally:
        cluster.kubectl(*label, "pod-security.kubernetes.io/enforce=restricted")


def test_the_policy_ignores_wrong_annotations_and_names_the_deployment(ways):
    pod = labelled(template(notes={"sidelight/uid": "root", "sidelight/mode": "eager"}))
    pod["metadata"] |= {"name": "", "generateName": "web-shop-5d8f7-"}
    pod["metadata"]["labels"]["pod-template-hash"] = "5d8f7"
    admitted = ways.cluster.admit(pod, "native")
    assert admitted["spec"]["shareProcessNamespace"]
    assert "runAsUser" not in sidecar_of(admitted)["securityContext"]
    assert environment(sidecar_of(admitted))["K8S_DEPLOYMENT_NAME"] == "web-shop"


def test_the_documented_patch_changes_a_live_deployment(ways):
    cluster = ways.cluster
    cluster.create(workload(template(container(ids=user(1000, 1000)))), cluster.namespace("live"))
    follow(cluster, documented("kubectl patch"), "live")
    pod = cluster.admit(pod_of(cluster.get("deployment/shop", "live")["spec"]["template"], "shop"), "live")
    assert sidecar_of(pod)["securityContext"]["runAsUser"] == 1000
    assert environment(sidecar_of(pod))["K8S_DEPLOYMENT_NAME"] == "shop"


def test_the_documented_ephemeral_container_is_admitted(ways):
    cluster = ways.cluster
    cluster.create(pod_of(template(container(ids=user(1000, 1000))), "shop"), cluster.namespace("running"))
    follow(cluster, documented("kubectl debug"), "running")
    (added,) = cluster.get("pod/shop", "running")["spec"]["ephemeralContainers"]
    assert (added["targetContainerName"], added["securityContext"]["runAsGroup"]) == ("shop", 1000)
    assert "command" not in added, "the image's own serves on loopback"


@pytest.mark.parametrize("kind", ["Deployment", "CronJob"])
def test_kustomize_applies_the_patch_as_kubectl_does(tmp_path, kind):
    env = [{"name": "FIRST", "value": "1"}, FROM_CONFIG_MAP]
    pod = template(container("proxy"), container(env=env), notes=PRELOAD | {"sidelight/container": "shop"})
    base = workload(pod, kind)
    (tmp_path / "base.yaml").write_text(json.dumps(base))
    (tmp_path / "patch.yaml").write_text(yaml.safe_dump(patch_for(base, {"native": False})))
    (tmp_path / "kustomization.yaml").write_text("{resources: [base.yaml], patches: [{path: patch.yaml}]}")
    assert yaml.safe_load(run([tool("kubectl"), "kustomize", tmp_path])) == patched(base, {"native": False})


@pytest.mark.parametrize("mode", ["attach", "preload"])
def test_the_demo_and_the_network_policy_install(ways, mode):
    cluster, peers = ways.cluster, [{"podSelector": {"matchLabels": {"app": "prometheus"}}}]
    policy = {"enabled": True, "from": peers, "podsAreIsolated": mode == "attach"}
    values = {"mode": mode, "demo": {"enabled": True, "image": "jdk"}, "networkPolicy": policy}
    values |= {"variable": "JAVA_TOOL_OPTIONS"} if mode == "preload" else {}
    assert "port-forward" in cluster.install(values, cluster.namespace(mode))
    pod = cluster.admit(pod_of(cluster.get("deployment/sidelight-demo", mode)["spec"]["template"], "demo"), mode)
    rules = cluster.get("networkpolicy/sidelight", mode)["spec"]
    assert rules["podSelector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()
    assert rules["ingress"][0] == {"from": peers, "ports": [{"protocol": "TCP", "port": 6060}]}
    others = [port for rule in rules["ingress"][1:] for port in rule["ports"] if port["protocol"] == "TCP"]
    assert [(port["port"], port["endPort"]) for port in others] == [(1, 6059), (6061, 65535)] * (mode != "attach")


@pytest.mark.parametrize(("served", "used"), [(["v1beta1"], "v1beta1"), (["v1", "v1beta1"], "v1"), (["v1"], "v1")])
def test_injection_uses_the_newest_api_that_is_served(served, used):
    flags = [f"--api-versions=admissionregistration.k8s.io/{each}/MutatingAdmissionPolicy" for each in served]
    objects = render({"injection": {"enabled": True}}, *flags)
    assert [each["apiVersion"] for each in objects] == [f"admissionregistration.k8s.io/{used}"] * 2


def test_the_pod_monitor_selects_the_sidecar():
    (monitor,) = render({"podMonitor": {"enabled": True, "endpoint": {"interval": "15s"}}})
    pod = patched(workload(template()), {})["spec"]["template"]
    (endpoint,) = monitor["spec"]["podMetricsEndpoints"]
    assert monitor["spec"]["selector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()
    assert (named(sidecar_of(pod)["ports"], endpoint["port"])["containerPort"], endpoint["interval"]) == (6060, "15s")


def test_the_sidecar_understands_every_variable_of_the_chart(lab):
    uses = json.loads((CHART / "values.schema.json").read_text())["properties"]["secrets"]["properties"]
    settings = {"events": ["cpu", "wall"], "history.memory": 8388608, "labels": {"team": "a b"}}
    settings["otlp"] = {"headers": {"x-tenants": "a, b"}, "endpoint": "http://127.0.0.1:1"}
    values = {"native": False, "settings": settings, "secrets": {use: {"name": "a", "key": "b"} for use in uses}}
    sidecar = sidecar_of(patch_for(workload(template(restartPolicy="Never"), "Job"), values)["spec"]["template"])
    variables = environment(sidecar)
    assert (variables["SIDELIGHT_EVENTS"], variables["SIDELIGHT_HISTORY_MEMORY"]) == ("cpu,wall", "8388608")
    assert (variables["SIDELIGHT_LABELS"], variables["SIDELIGHT_OTLP_HEADERS"]) == ("team=a b", "x-tenants=a%2C%20b")
    files = [name for name in variables if name.endswith("_FILE")]
    assert len(files) == len(uses)
    manual = (places.ROOT / "docs/settings.md").read_text()
    known = {
        re.sub(r"[.-]", "_", f"SIDELIGHT_{key}").upper() for key in re.findall(r"^\| `(\S+)`", manual, re.MULTILINE)
    }
    assert set(files) <= known
    without_secrets = variables | dict.fromkeys([*files, "SIDELIGHT_HTTP_CONTROL"], "")
    check = lab.start([places.SIDELIGHT, "serve", "--check"], env=without_secrets)
    assert check.popen.wait() == 0, check.log
    assert "warn" not in check.log.lower()


@pytest.mark.parametrize(
    ("values", "pod", "complaint"),
    [
        ({"mode": "eager"}, template(), "/mode"),
        ({"mode": "preload"}, template(), "needs the value variable"),
        ({}, template(notes={"sidelight/mode": "preload"}), "needs the value variable"),
        ({}, template(container(env=[{"name": "A"}] * 2), notes=PRELOAD), "A twice"),
        ({"settings": {"http.read": "any"}}, template(), "exposeProfiles"),
        ({"setings": {}}, template(), "setings"),
        ({"uid": 0}, template(), "/uid"),
        ({"secrets": {"token": {"name": "a"}}}, template(), "key"),
        ({"settings": {"http": {"control": "loopback"}}}, template(), "SIDELIGHT_HTTP_CONTROL"),
        ({"settings": {"labels": {"team": "a,b"}}}, template(), "comma"),
        ({"networkPolicy": {"enabled": True}}, template(), "podsAreIsolated"),
        ({"injection": {"enabled": True}}, template(), "no MutatingAdmissionPolicy API"),
        ({"demo": {"enabled": True}}, template(), "demo.image"),
        ({}, template(notes={"sidelight/container": "absent"}), "no container named absent"),
        ({}, template(notes={"sidelight/uid": "root"}), "sidelight/uid"),
        ({}, template(container("sidelight")), "already has"),
        ({}, template(hostPID=True), "hostPID"),
    ],
)
def test_mistakes_are_named(values, pod, complaint):
    with pytest.raises(Refused, match=f"Error: (?s:.*){complaint}"):
        patch_for(workload(pod), values)


def test_the_chart_is_clean_and_has_the_version_of_the_program():
    assert "0 chart(s) failed" in run([tool("helm"), "lint", "--strict", CHART])
    assert render({}) == [], "as a dependency, it adds no object of its own"
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert f"version: '{chart['appVersion']}'" in (places.ROOT / "meson.build").read_text()
