"""The chart, and a real API server on loopback. Its pods start only if it is given a node."""

import json
import os
import re
import subprocess

import yaml

from harness import places
from harness.backends import Certificates
from harness.processes import clean_environment, eventually, free_port

CHART = places.ROOT / "helm/sidelight"
# What Kubernetes 1.34 and 1.35 need for injection.
POLICY_FLAGS = [
    "--feature-gates=MutatingAdmissionPolicy=true",
    "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
]


class Refused(Exception):
    pass


def run(command, text=None, env=None, cwd=None):
    words = [str(word) for word in command]
    done = subprocess.run(words, input=text, capture_output=True, text=True, env=clean_environment(env), cwd=cwd)
    if done.returncode != 0:
        raise Refused(f"{' '.join(words)}: {done.stdout[-3000:]}{done.stderr[-3000:]}")
    return done.stdout


def tool(name):
    return places.extra("kubernetes") / "bin" / name


def render(values, *flags, chart=CHART):
    command = [tool("helm"), "template", "sidelight", chart, "--values", "-", *flags]
    return [each for each in yaml.safe_load_all(run(command, json.dumps(values), {"KUBECONFIG": os.devnull})) if each]


def patch_for(workload, values):
    return render(values | {"patch": {"workload": json.dumps(workload)}}, "--show-only", "templates/patch.yaml")[0]


def patched(workload, values):
    patch = json.dumps(patch_for(workload, values))
    command = [tool("kubectl"), "patch", "--local", "--filename", "-", "--patch", patch, "--output", "json"]
    return json.loads(run(command, json.dumps(workload), {"KUBECONFIG": os.devnull}))


def pod_of(template, name):
    metadata = template.get("metadata", {}) | {"name": name}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}


def named(entries, name):
    (found,) = [entry for entry in entries if entry["name"] == name]
    return found


class Cluster:
    def __init__(self, lab):
        self.directory = lab.directory
        self.environment = {"KUBECONFIG": str(lab.directory / "kubeconfig"), "HOME": str(lab.directory)}
        tls, token, port = Certificates(lab), os.urandom(16).hex(), free_port()
        self.tls, self.token, self.port = tls, token, port
        (lab.directory / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
        (lab.directory / "kubeconfig").touch(0o600)
        (lab.directory / "kubeconfig").write_text(self.kubeconfig({"server": f"https://127.0.0.1:{port}"}, tls.cert))
        store = f"http://127.0.0.1:{free_port()}"
        lab.start(
            [
                tool("etcd"),
                f"--listen-client-urls={store}",
                f"--advertise-client-urls={store}",
                "--listen-peer-urls=http://127.0.0.1:0",
            ]
        )
        newer = os.environ.get("TEST_API_SERVER")
        server = lab.start(
            [
                *([newer] if newer else [tool("kube-apiserver"), *POLICY_FLAGS]),
                f"--etcd-servers={store}",
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                f"--secure-port={port}",
                "--endpoint-reconciler-type=none",
                f"--tls-cert-file={tls.cert}",
                f"--tls-private-key-file={tls.key}",
                "--token-auth-file=tokens.csv",
                "--authorization-mode=RBAC",
                "--service-cluster-ip-range=10.0.0.0/24",
                "--service-account-issuer=test",
                f"--service-account-key-file={tls.cert}",
                f"--service-account-signing-key-file={tls.key}",
            ]
        )
        eventually(lambda: not server.alive or self.is_ready(), "the API server", 120)
        assert server.alive, server.log

    def kubeconfig(self, server, authority):
        config = {
            "clusters": [{"name": "test", "cluster": server | {"certificate-authority": str(authority)}}],
            "users": [{"name": "test", "user": {"token": self.token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        return yaml.safe_dump(config)

    def is_ready(self):
        try:
            return self.kubectl("get", "--raw", "/readyz")
        except Refused:
            return False

    def kubectl(self, *words, text=None):
        return run([tool("kubectl"), *words], text, self.environment)

    def namespace(self, name):
        """Makes one that enforces the restricted standard."""
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}, name)
        self.kubectl("create", "serviceaccount", "default", "--namespace", name)
        return name

    def create(self, manifest, namespace, *flags):
        words = ["create", "--namespace", namespace, "--filename", "-", "--output", "json", *flags]
        return json.loads(self.kubectl(*words, text=json.dumps(manifest)))

    def admit(self, pod, namespace):
        """The pod as it would be stored. Only pods are refused; a workload that breaks the standard gets a warning."""
        return self.create(pod, namespace, "--dry-run=server")

    def get(self, what, namespace):
        return json.loads(self.kubectl("get", what, "--namespace", namespace, "--output", "json"))

    def install(self, values, namespace):
        command = [tool("helm"), "install", "sidelight", CHART, "--namespace", namespace, "--values", "-"]
        return run(command, json.dumps(values), self.environment)


def documented(word):
    """The commands of the block in the docs that has the word."""
    blocks = re.findall(
        r"^ *```sh\n(.*?)```", (places.ROOT / "docs/kubernetes.md").read_text(), re.DOTALL | re.MULTILINE
    )
    (block,) = [each for each in blocks if word in each]
    return block


def follow(cluster, commands, namespace):
    (cluster.directory / namespace).mkdir()
    (cluster.directory / namespace / "helm").symlink_to(CHART.parent)
    cluster.kubectl("config", "set-context", "--current", "--namespace", namespace)
    path = {"PATH": f"{tool('')}:/usr/bin:/bin", "REPOSITORY": "sidelight", "POD": "shop"}
    script = f"cd {namespace}\n{commands}"
    run(["env", "-C", cluster.directory, "bash", "-euo", "pipefail", "-c", script], env=cluster.environment | path)
