"""The real image and the chart on a real kubelet, in namespaces that enforce the restricted standard.

The budget is off throughout: an emulated signal costs so much that the governor would all but stop the sampling.
"""

import json
import re
import shutil

import pytest

from harness import places
from harness.backends import HttpBackend
from harness.processes import Lab, Sidecar, is_listening
from support.cluster import CHART, documented, follow, named, pod_of, run, tool
from support.machine import HOST
from support.manifests import container, template, user, workload
from support.node import NAME, PAUSE, Node, slowly
from support.pods import IMAGE, Podman

pytestmark = pytest.mark.timeout(2400)

# What containerd makes of the name in the docs and in the chart's values.
CHART_IMAGE = "docker.io/library/sidelight:0.1.0"
SHOP_IMAGE = "localhost/shop:test"
# It waits for the test, and then works a little and ends.
BATCH = """
public class Batch {
    static volatile long sink;
    static void finish() { for (long end = System.nanoTime() + 3_000_000_000L; System.nanoTime() < end; ) sink++; }
    public static void main(String[] args) throws Exception {
        while (!new java.io.File("/tmp/go").exists()) Thread.sleep(200);
        finish();
    }
}
"""


def small_java(root):
    """A whole JDK would take minutes to import."""
    tools = places.java_home(17) / "bin"
    run([tools / "jlink", "--add-modules=java.base", "--output", root / "jre"])
    (root.parent / "Batch.java").write_text(BATCH)
    run([tools / "javac", "-d", root / "shop", CHART / "files/Demo.java", root.parent / "Batch.java"])
    needed = run(["ldd", root / "jre/bin/java", root / "jre/lib/server/libjvm.so"])
    for library in {*re.findall(r"(/\S+) \(0x", needed)}:
        if not library.startswith(str(root)):
            run(["cp", "--parents", "--dereference", library, root])
    (root / "tmp").mkdir()


def save_images(directory):
    with Lab(directory) as lab:
        podman = Podman(lab)
        podman("tag", IMAGE, CHART_IMAGE)
        for name in ("pause", "shop"):
            (directory / name / "root").mkdir(parents=True)
        shutil.copy(places.program("catatonit"), directory / "pause/root")
        podman.derive("pause", 'FROM scratch\nCOPY root /\nUSER 65535\nCMD ["/catatonit", "-P"]', directory / "pause")
        small_java(directory / "shop/root")
        podman.derive("shop", "FROM scratch\nCOPY root /", directory / "shop")
        podman("save", "--multi-image-archive", "--output", directory / "images.tar", CHART_IMAGE, PAUSE, SHOP_IMAGE)
    return directory / "images.tar"


@pytest.fixture(scope="module")
def node(shared_lab):
    return Node(shared_lab, save_images(shared_lab.directory))


class Forwarded(Sidecar):
    """The sidecar behind kubectl port-forward."""

    def __init__(self, lab, shop, what):
        command = [tool("kubectl"), "port-forward", "--namespace", shop.name, what, "6060"]
        slowly(lambda: "listening on" in shop.log(what), "the sidecar")
        self.log_path = lab.start(command, env=shop.cluster.environment).log_path
        self.url = "http://localhost:6060"
        slowly(lambda: is_listening(6060), "the forward")

    def profiled(self, other_than=None, **options):
        def probe():
            targets = json.loads(self.ok("/api/v1/targets", **options).body)
            return [each for each in targets if each["state"] == "profiling" and each["id"] != other_than]

        (target,) = slowly(probe, "a JVM")
        return target

    def wait_for_frames(self, target):
        for route, frame in {"profile": "Demo.priceOrder", "allocs": "Demo.printReceipt"}.items():
            slowly(lambda at=route, of=frame: self.profile(at, target=target["id"], from_="-1h").total(of), frame)


class Shop:
    """One test's namespace."""

    def __init__(self, node, name):
        self.cluster, self.machine, self.name = node.cluster, node.machine, node.cluster.namespace(name)

    def kubectl(self, *words):
        return self.cluster.kubectl("--namespace", self.name, *words)

    def pod_template(self, main="Demo", **options):
        java = ["/jre/bin/java", "-Xmx96m", "-cp", "/shop", main]
        mounts = [{"name": "tmp", "mountPath": "/tmp"}]
        ids = user(1000, 1000) | {"readOnlyRootFilesystem": True}
        application = container(ids=ids, image=SHOP_IMAGE, command=java, volumeMounts=mounts)
        return template(application, volumes=[{"name": "tmp", "emptyDir": {}}], **options)

    def inject(self, pod, values):
        selector = {"matchLabels": {"kubernetes.io/metadata.name": self.name}}
        self.cluster.install(values | {"injection": {"enabled": True, "namespaceSelector": selector}}, self.name)
        pod["metadata"]["labels"]["sidelight/inject"] = "true"
        slowly(lambda: "initContainers" in self.cluster.admit(pod_of(pod, "trial"), self.name)["spec"], "the policy")
        return pod

    def running_pod(self, other_than=None):
        def probe():
            pods = self.cluster.get("pods", self.name)["items"]
            return len(pods) == 1 and pods[0]["metadata"]["name"] != other_than and is_ready(pods[0]) and pods[0]

        return slowly(probe, "one pod that is ready")

    def log(self, what):
        return self.kubectl("logs", what, "--container=sidelight")

    def pid_of(self, status):
        """That of the container's first process, on the node."""
        tasks = self.machine("ctr --namespace k8s.io tasks list")
        return int(re.search(rf"{status['containerID'].removeprefix('containerd://')} +(\d+)", tasks)[1])

    def assert_confined(self, status):
        seen = self.machine(f"cd /proc/{self.pid_of(status)}; cat status attr/current")
        for line in (
            "Uid:\t1000\t",
            "CapBnd:\t0000000000000000",
            "NoNewPrivs:\t1",
            "Seccomp:\t2",
            "apparmor.d (enforce)",
        ):
            assert line in seen


def is_ready(pod):
    return any(each["type"] == "Ready" and each["status"] == "True" for each in pod["status"].get("conditions", []))


@pytest.fixture
def shop(node, lab):
    shop = Shop(node, re.sub("[^a-z0-9]+", "-", lab.directory.name))
    yield shop
    print(shop.kubectl("get", "events"), shop.kubectl("get", "pods", "--output=yaml"))
    shop.kubectl("delete", "deployments,jobs,pods", "--all", "--wait=false")


def test_the_documented_steps_lead_from_a_deployment_to_a_flame_graph(shop, lab):
    shop.cluster.create(workload(shop.pod_template()), shop.name)
    before = shop.running_pod()["metadata"]["name"]
    follow(shop.cluster, documented("kubectl patch").replace("--set ", "--set settings.budget=off --set "), shop.name)
    status = shop.running_pod(other_than=before)["status"]
    own, application = named(status["initContainerStatuses"], "sidelight"), named(status["containerStatuses"], "shop")
    assert own["state"]["running"]["startedAt"] <= application["state"]["running"]["startedAt"]
    shop.assert_confined(own)

    sidecar = Forwarded(lab, shop, "deployment/shop")
    first = sidecar.profiled()
    sidecar.wait_for_frames(first)
    run([places.SIDELIGHT, "collect", "-d", "10", "-f", "cpu.html", sidecar.url], cwd=lab.directory)
    assert "Demo.priceOrder" in (lab.directory / "cpu.html").read_text()
    from_the_node = f"curl --silent --output /dev/null --write-out '%{{http_code}}' http://{status['podIP']}:6060"
    assert [shop.machine(from_the_node + path) for path in ("/metrics", "/debug/pprof/heap")] == ["200", "403"]

    shop.machine(f"kill -KILL {shop.pid_of(application)}")
    sidecar.wait_for_frames(sidecar.profiled(other_than=first["id"]))
    assert named(shop.running_pod()["status"]["initContainerStatuses"], "sidelight")["restartCount"] == 0


def test_an_injected_sidecar_reads_its_secret_and_pushes_under_the_names_of_the_pod(shop, lab):
    backend, token = HttpBackend(lab), {"Authorization": "Bearer opensesame"}
    shop.kubectl("create", "secret", "generic", "profiler", "--from-literal=token=opensesame")
    values = {
        "secrets": {"token": {"name": "profiler", "key": "token"}},
        "settings": {"budget": "off", "otlp.endpoint": backend.url.replace("127.0.0.1", HOST)},
    }
    shop.cluster.create(workload(shop.inject(shop.pod_template(), values)), shop.name)
    pod = shop.running_pod()["metadata"]
    sidecar = Forwarded(lab, shop, "deployment/shop")
    assert sidecar.get("/api/v1/targets").status == 401
    sidecar.profiled(headers=token)
    pushed, *_ = slowly(lambda: [each for each in backend.profiles() if "Demo.serve" in each.frame_types], "a push")
    assert pushed.resource.items() >= {
        ("service.name", "shop"),
        ("k8s.pod.name", pod["name"]),
        ("k8s.pod.uid", pod["uid"]),
        ("k8s.namespace.name", shop.name),
        ("k8s.node.name", NAME),
        ("k8s.deployment.name", "shop"),
        ("k8s.container.name", "shop"),
    }


@pytest.mark.parametrize("mode", ["attach", "preload"])
def test_a_job_finishes_and_its_last_moments_are_pushed(shop, lab, mode):
    backend = HttpBackend(lab)
    settings = {"budget": "off", "window": "1h", "otlp.endpoint": backend.url.replace("127.0.0.1", HOST)}
    values = {"mode": mode, "variable": "JAVA_TOOL_OPTIONS", "settings": settings}
    shop.cluster.create(
        workload(shop.inject(shop.pod_template("Batch", restartPolicy="Never"), values), "Job"), shop.name
    )
    (application,) = shop.running_pod()["status"]["containerStatuses"]
    slowly(lambda: ": profiling" in shop.log("job/shop"), "the attach")
    assert not backend.profiles()
    shop.machine(f"touch /proc/{shop.pid_of(application)}/root/tmp/go")
    shop.kubectl("wait", "--for=condition=Complete", "--timeout=10m", "job/shop")
    (pod,) = shop.cluster.get("pods", shop.name)["items"]
    assert named(pod["status"]["initContainerStatuses"], "sidelight")["state"]["terminated"]["exitCode"] == 0
    assert any(each.type == "samples" and "Batch.finish" in each.frame_types for each in backend.profiles())


def test_the_documented_kubectl_debug_profiles_a_pod_that_is_running(shop, lab):
    shop.cluster.create(pod_of(shop.pod_template(), "shop"), shop.name)
    shop.running_pod()
    follow(
        shop.cluster, documented("kubectl debug").replace("--target", "--env=SIDELIGHT_BUDGET=off --target"), shop.name
    )

    def started():
        added = shop.cluster.get("pod/shop", shop.name)["status"].get("ephemeralContainerStatuses", [])
        return [each for each in added if "running" in each["state"]]

    shop.assert_confined(*slowly(started, "the ephemeral container"))
    sidecar = Forwarded(lab, shop, "pod/shop")
    target = sidecar.profiled()
    assert target["pid"] == 1
    sidecar.wait_for_frames(target)
    assert sidecar.control(target["id"], "detach")["reason"] == "detached"
    assert shop.running_pod()["status"]["containerStatuses"][0]["restartCount"] == 0
