"""The real image, in pods from the chart's own output. Podman has no native sidecars, so these have the plain form."""

import contextlib
import json
import re
import signal
from pathlib import Path

import pytest

from harness import otlp, places
from harness.backends import Certificates, HttpBackend
from harness.browser import chromium
from harness.incidents import findings
from harness.memory import account, regions
from harness.processes import eventually
from harness.spans import listed
from support.cluster import CHART, named, patched, pod_of, render
from support.page import column, follow_link, matched_share, open_evidence, section, visit, watched_tab
from support.pods import BASE, IMAGE, Podman, PodSidecar, network_of

PORT = 4318
TOKEN = {"Authorization": "Bearer opensesame"}
DEMO = ["java", "-Xmx96m", "-cp", "/demo", "Demo"]
# Podman has no values for these.
KUBELET_FIELDS = {"metadata.namespace": "retail", "spec.nodeName": "node-1"}
# What each profile must show of the demo.
EXPECTED = {
    "profile": "Demo.priceOrder",
    "wall": "Demo.pause",
    "allocs": "Demo.printReceipt",
    "heap": "Demo.printReceipt",
    "mutex": "Demo.fileReceipt",
    "block": "Demo.takePayment",
    "goroutine": "Demo.serve",
}
# Nearly every sample has a stack of its own, so history and the spool fill in seconds instead of hours.
MAZE = """
public class Demo {
    static volatile Object escape;
    static void left(long way) { if (way == 1) work(); else if (way % 2 == 0) left(way / 2); else right(way / 2); }
    static void right(long way) { if (way == 1) work(); else if (way % 2 == 0) left(way / 2); else right(way / 2); }
    static void work() { escape = new byte[1 << 17]; }
    public static void main(String[] args) throws Exception {
        for (var random = new java.util.Random(); ; Thread.sleep(1)) left(random.nextLong() >>> 2 | 1L << 62);
    }
}
"""
SPIN = """
public class Demo {
    public static void main(String[] args) {
        while (true) Thread.onSpinWait();
    }
}
"""
LEAK = """
public class Demo {
    static final java.util.List<Object> CACHE = new java.util.ArrayList<>();
    static void cachePage() { CACHE.add(java.nio.ByteBuffer.allocateDirect(1 << 20)); }
    public static void main(String[] args) throws Exception {
        while (!new java.io.File("/gate/open").exists()) Thread.sleep(50);
        for (; ; Thread.sleep(25)) cachePage();
    }
}
"""
BRIEF = """
public class Demo {
    static volatile long sink;
    static void warmUp() { for (long end = System.nanoTime() + 2_000_000_000L; System.nanoTime() < end; ) sink++; }
    public static void main(String[] args) { warmUp(); }
}
"""


@pytest.fixture(scope="module")
def podman(shared_lab):
    return Podman(shared_lab)


@pytest.fixture(scope="module")
def shop_image(podman, shared_lab):
    """An application's image, with JVM options of its own."""
    context = shared_lab.directory / "shop"
    context.mkdir()
    (context / "Demo.java").write_text((CHART / "files/Demo.java").read_text())
    steps = [
        "COPY Demo.java /demo/",
        "RUN javac /demo/Demo.java",
        "ENV JAVA_TOOL_OPTIONS=-Dotel.resource.attributes=from=image",
    ]
    return podman.derive("shop", "\n".join([f"FROM {BASE}", *steps]), context)


def chart_values(image=BASE, settings=None, **values):
    repository, tag = IMAGE.split(":")
    return {
        "image": {"repository": repository, "tag": tag, "pullPolicy": "Never"},
        "native": False,
        "variable": "_JAVA_OPTIONS",
        "demo": {"enabled": True, "image": image},
        "settings": {"window": "1s", "otlp": {"endpoint": f"http://127.0.0.1:{PORT}"}} | (settings or {}),
    } | values


def play(podman, lab, template, *others):
    """Changes only what podman would get wrong."""
    pod = pod_of(template, "shop")
    pod["spec"]["restartPolicy"] = "Never"  # It would restart init containers too.
    for container in pod["spec"]["containers"]:
        container["imagePullPolicy"] = "Never"
        container.pop("ports", None)  # It would publish them on this machine.
        for entry in container.get("env", []):
            if value := KUBELET_FIELDS.get(entry.get("valueFrom", {}).get("fieldRef", {}).get("fieldPath")):
                del entry["valueFrom"]
                entry["value"] = value
    return podman.play(lab, pod, *others)


def demo_objects(values, source=None):
    config_map, deployment = render(values)
    if source:
        config_map["data"]["Demo.java"] = source
    return deployment["spec"]["template"], config_map


def wait_for_all_profiles(sidecar, target):
    for name, frame in EXPECTED.items():
        span = {"from_": "-1h"} if name in ("profile", "wall") else {}

        def shows_it(name=name, frame=frame, span=span):
            return sidecar.profile(name, target=target["id"], **span).total(frame) > 0

        sidecar.wait_for(f"{frame} in {name}", shows_it)


def wait_for_push(sidecar, receiver, target, types):
    def probe():
        own = [each for each in receiver.profiles() if each.resource["service.instance.id"] == target["id"]]
        return own if set(types) <= {each.type for each in own} else None

    return sidecar.wait_for(f"{types} at the receiver", probe)


def test_the_image_is_small_and_works_as_any_user(podman, lab):
    image = podman.inspect(IMAGE)
    assert image["Size"] <= 40_000_000
    assert image["Config"]["User"] == "65532:65532"
    container = podman.container(lab, "alone", "--network=none", "--user=1000680000:0", "--passwd=false", IMAGE)
    container.assert_restricted(1000680000, 0)
    assert container.read("root/etc/ssl/certs/ca-certificates.crt").count("BEGIN CERTIFICATE") > 100
    lab.enter_context(network_of(container.pid))
    sidecar = PodSidecar(container)
    sidecar.wait_for("its advice", lambda: "no_shared_pid_namespace" in sidecar.ok("/api/v1/targets").text)

    tls = Certificates(lab)
    tls.key.chmod(0o644)
    receiver = HttpBackend(lab, certificates=tls)
    files = [f"--volume={tls.cert}:/etc/ssl/certs/ca-certificates.crt", f"--volume={tls.key}:/key"]
    settings = ["--listen=127.0.0.1:0", "--metrics-interval=1s", f"--otlp-endpoint={receiver.url}"]
    identity = ["--otlp-cert-file=/etc/ssl/certs/ca-certificates.crt", "--otlp-key-file=/key"]
    podman.container(lab, "trusting", "--network=container:alone", *files, IMAGE, "serve", *settings, *identity)
    sidecar.wait_for("a push to a receiver that the image's bundle vouches for", lambda: receiver.accepted("metrics"))


@pytest.mark.parametrize("mode", ["attach", "preload"])
def test_a_restricted_pod_is_profiled_through_restarts(podman, lab, shop_image, mode):
    template, config_map = demo_objects(chart_values(shop_image, {"metrics": {"interval": "1s"}}, mode=mode))
    containers = play(podman, lab, template, config_map)
    receiver, sidecar = HttpBackend(lab, PORT), PodSidecar(containers["sidelight"])
    first = sidecar.profiled()
    for container in containers.values():
        container.assert_restricted(1000, 1000)
    namespaces = {Path(f"/proc/{container.pid}/ns/pid").readlink() for container in containers.values()}
    assert len(namespaces) == (1 if mode == "attach" else 2)
    wait_for_all_profiles(sidecar, first)
    pushed = wait_for_push(sidecar, receiver, first, [name for name, _ in otlp.PERIOD_TYPES])
    assert pushed[0].resource.items() >= {
        ("service.name", "sidelight-demo"),
        ("service.version", template["metadata"]["labels"]["app.kubernetes.io/version"]),
        ("k8s.pod.name", "shop"),
        ("k8s.namespace.name", "retail"),
        ("k8s.node.name", "node-1"),
        ("k8s.deployment.name", "sidelight-demo"),
        ("k8s.container.name", "demo"),
        ("from", "image"),
    }
    sidecar.wait_for("metrics at the receiver", lambda: receiver.accepted("metrics"))
    assert sidecar.get(f"/api/v1/targets/{first['id']}/pause", "POST").status == 403
    stranger = {"Host": "10.1.2.3:6060"}
    assert [sidecar.get(path, headers=stranger).status for path in ("/debug/pprof/heap", "/metrics")] == [403, 200]

    containers["demo"].crash_and_restart()
    second = sidecar.profiled(other_than=first["id"])
    wait_for_push(sidecar, receiver, second, ["samples"])

    containers["sidelight"].crash_and_restart()
    sidecar = PodSidecar(containers["sidelight"])
    receiver.requests.clear()
    assert sidecar.profiled()["id"] == second["id"]
    wait_for_all_profiles(sidecar, second)
    wait_for_push(sidecar, receiver, second, ["samples"])


def test_after_an_oom_kill_and_a_restart_the_cause_the_course_and_the_leak_can_be_read(podman, lab):
    template, config_map = demo_objects(chart_values(), LEAK)
    (gate := lab.directory / "gate").mkdir()
    template["spec"]["volumes"].append({"name": "gate", "hostPath": {"path": str(gate)}})
    demo = named(template["spec"]["containers"], "demo")
    demo["volumeMounts"].append({"name": "gate", "mountPath": "/gate"})
    demo["resources"] = {"limits": {"memory": "320Mi"}}
    demo["env"] = [*demo.get("env", []), {"name": "JDK_JAVA_OPTIONS", "value": "-XX:MaxDirectMemorySize=4g"}]
    containers = play(podman, lab, template, config_map)
    sidecar = PodSidecar(containers["sidelight"])
    target = sidecar.profiled()
    (gate / "open").touch()
    assert containers["demo"].exit_status() == 128 + signal.SIGKILL
    assert sidecar.target(target["pid"], "exited")["exit_cause"] == "oom_killed"
    podman("stop", containers["sidelight"].name)
    containers["sidelight"].crash_and_restart()
    # podman gives a pod a new network once all of its containers have ended.
    lab.enter_context(network_of(containers["sidelight"].pid))
    sidecar = PodSidecar(containers["sidelight"])
    assert sidecar.target(target["pid"], "exited")["exit_cause"] == "oom_killed"
    memory = account(sidecar, target=target["id"], from_="-1h")
    assert memory["limit_bytes"] == 320 << 20
    first, last = (regions(memory["series"][end]) for end in (0, -1))
    assert max(last, key=last.get) == "direct_buffers"
    assert last["direct_buffers"] - first["direct_buffers"] > 64 << 20
    assert sidecar.profile("offheap", target=target["pid"]).total("Demo.cachePage") > 64 << 20
    first = findings(sidecar, target=target["id"])[0]
    assert (first["kind"], first["severity"]) == ("near_memory_limit", "critical")
    assert re.search(r"killed for lack of memory.*direct_buffers grew most.*Demo.cachePage", first["message"])

    with chromium() as browser, watched_tab(browser) as page:
        visit(page, sidecar.url)
        open_evidence(page, "near_memory_limit", "killed for lack of memory")
        assert "was killed for lack of memory" in page.locator(".exit.own").inner_text()
        assert page.locator("[data-track=memory] > .status").inner_text().endswith("of 320 MiB")
        assert column(section(page, "Regions"), "region")[0] == "direct_buffers"
        follow_link(page, "Off-heap memory, by stack")
        assert matched_share(page, "Demo.cachePage") > 90


def test_a_cpu_limit_that_holds_the_jvm_back_is_listed_and_found(podman, lab):
    template, config_map = demo_objects(chart_values(), SPIN)
    named(template["spec"]["containers"], "demo")["resources"] = {"limits": {"cpu": "400m"}}
    sidecar = PodSidecar(play(podman, lab, template, config_map)["sidelight"])
    sidecar.profiled()
    eventually(lambda: [each for each in findings(sidecar) if each["kind"] == "cpu_throttling"], "the finding")
    throttled = [each for each in listed(sidecar, "pauses") if each["kind"] == "throttled"]
    assert 1 < sum(each["duration_seconds"] for each in throttled) <= throttled[-1]["end"] - throttled[0]["start"]
    assert sum(each["count"] for each in throttled) <= sidecar.metric("container_cpu_throttled_periods_total")
    steps = listed(sidecar, "timeline", to=throttled[-1]["end"])
    assert sum(step["paused_seconds"].get("throttled", 0) for step in steps) > 1


def test_a_job_of_another_user_is_profiled_from_its_start_and_finishes(podman, lab):
    values = chart_values(settings={"window": "1h", "otlp": {"endpoint": f"http://shop:{PORT}"}}, mode="preload")
    application = {
        "name": "job",
        "image": BASE,
        "command": ["sh", "-c", "until [ -e /demo/go ]; do sleep 0.1; done; exec java /demo/Demo.java"],
        "securityContext": {"readOnlyRootFilesystem": True},
        "volumeMounts": [{"name": "source", "mountPath": "/demo"}],
    }
    source = lab.directory / "source"
    source.mkdir()
    (source / "Demo.java").write_text(BRIEF)
    volume = {"name": "source", "hostPath": {"path": str(source)}}
    spec = {"restartPolicy": "Never", "containers": [application], "volumes": [volume]}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job"}, "spec": {"template": {"spec": spec}}}
    containers = play(podman, lab, patched(job, values)["spec"]["template"])
    receiver, _ = HttpBackend(lab, PORT), PodSidecar(containers["sidelight"])
    containers["sidelight"].assert_restricted(65532, 65532)
    (source / "go").touch()
    assert [container.exit_status() for container in containers.values()] == [0, 0]
    frames = {
        name for each in receiver.profiles() if each.type == "samples" for stack in each.stacks for name, _ in stack
    }
    assert {"Demo.warmUp", "com.sun.tools.javac.launcher.Main.compile"} <= frames


def test_a_token_from_a_secret_opens_the_control_routes(podman, lab):
    values = chart_values(secrets={"token": {"name": "profiler", "key": "token"}})
    template, config_map = demo_objects(values)
    # Podman mounts no Secret, and a ConfigMap's volume looks the same from inside.
    volume = named(template["spec"]["volumes"], "sidelight-token")
    volume["configMap"] = {"name": volume.pop("secret")["secretName"]}
    secret = config_map | {"metadata": {"name": "profiler"}, "data": {"token": "opensesame"}}
    sidecar = PodSidecar(play(podman, lab, template, config_map, secret)["sidelight"])
    assert sidecar.get("/api/v1/targets").status == 401
    sidecar.wait_for("a JVM", lambda: 'state="profiling"' in sidecar.ok("/metrics").text)
    (target,) = json.loads(sidecar.ok("/api/v1/targets", headers=TOKEN).body)
    assert sidecar.get(f"/api/v1/targets/{target['id']}/pause", "POST", TOKEN).status == 200


def test_a_typo_in_the_settings_stops_no_container(podman, lab):
    containers = play(podman, lab, *demo_objects(chart_values(settings={"window": "ten"}, mode="preload")))
    sidecar = PodSidecar(containers["sidelight"])
    assert sidecar.metric("config_valid") == 0
    assert "SIDELIGHT_WINDOW" in sidecar.log
    tasks = Path(f"/proc/{containers['demo'].pid}/task")

    def is_serving():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            return any(name.read_text() == "clerk-1\n" for name in tasks.glob("*/comm"))

    sidecar.wait_for("the application", is_serving)
    assert [each.state["Running"] for each in containers.values()] == [True, True]


def test_a_long_outage_stays_within_the_memory_limit(podman, lab):
    settings = {"spool.size": "512KiB", "alloc.interval": "32KiB", "budget": "off"}
    template, config_map = demo_objects(chart_values(settings=settings), MAZE)
    container = play(podman, lab, template, config_map)["sidelight"]
    receiver, sidecar = HttpBackend(lab, PORT), PodSidecar(container)
    receiver.answer = lambda _: (503, {"Retry-After": "1"}, b"")
    target = sidecar.profiled()

    def everything_is_full():
        dropped = sidecar.metric("exports_total", signal="profiles", outcome="dropped")
        return dropped and sidecar.metric("history_usage_ratio") > 0.9 and sidecar.metric("windows_total") >= 30

    sidecar.wait_for("history and the spool to fill", everything_is_full, patience=180, pause=1)
    assert sidecar.profile("allocs", from_="-1h").total("Demo.work", value="alloc_space") > 0
    assert "Demo.work" in sidecar.ok("/debug/pprof/allocs", from_="-1h", format="collapsed").text
    limit, peak, kills = container.memory()
    print(f"peak of {peak >> 20} MiB")
    assert f"{limit >> 20}Mi" == named(template["spec"]["containers"], "sidelight")["resources"]["limits"]["memory"]
    assert (kills, peak < limit) == (0, True)
    receiver.requests.clear()
    receiver.answer = lambda _: (200, {}, b"")
    wait_for_push(sidecar, receiver, target, ["alloc_space"])


def test_a_container_that_joins_a_running_one_attaches(podman, lab, shop_image):
    """This is what kubectl debug --target asks of a runtime."""
    shop = podman.container(lab, "shop", "--network=none", "--user=1000:1000", "--tmpfs=/tmp", shop_image, *DEMO)
    joined = ["--pid=container:shop", "--network=container:shop", "--user=1000:1000"]
    debugger = podman.container(lab, "debugger", *joined, IMAGE)
    lab.enter_context(network_of(shop.pid))
    sidecar = PodSidecar(debugger)
    target = sidecar.profiled()
    assert target["pid"] == 1
    wait_for_all_profiles(sidecar, target)
    debugger.assert_restricted(1000, 1000)


def test_it_runs_in_the_image_of_the_application(podman, lab, shop_image):
    manual = (places.ROOT / "docs/kubernetes.md").read_text()
    steps = re.search(r"```dockerfile\n(.*?)```", manual, re.DOTALL)[1]
    steps = re.sub(r"--from=\S+", f"--from={IMAGE}", steps).replace(
        '"java", "-jar", "shop.jar"', json.dumps(DEMO)[1:-1]
    )
    image = podman.derive("own", f"FROM {shop_image}\n{steps}", lab.directory)
    container = podman.container(lab, "own", "--network=none", "--user=1000:1000", "--tmpfs=/tmp", image)
    lab.enter_context(network_of(container.pid))
    sidecar = PodSidecar(container)
    wait_for_all_profiles(sidecar, sidecar.profiled())
    podman("stop", container.name)
    assert container.exit_status() == 128 + 15, "the JVM's own status after SIGTERM"
