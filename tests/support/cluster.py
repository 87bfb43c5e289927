"""The chart, and a real API server on loopback. With no kubelet and no controllers, its pods never start."""

import json
import os
import subprocess

import yaml

from harness import places
from harness.backends import Certificates
from harness.processes import clean_environment, eventually, free_port

CHART = places.ROOT / "helm/sidelight"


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
        (lab.directory / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
        self.write_kubeconfig(f"https://127.0.0.1:{port}", tls, token)
        store = f"http://127.0.0.1:{free_port()}"
        lab.start(
            [
                tool("etcd"),
                f"--listen-client-urls={store}",
                f"--advertise-client-urls={store}",
                "--listen-peer-urls=http://127.0.0.1:0",
            ]
        )
        server = lab.start(
            [
                tool("kube-apiserver"),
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
                "--feature-gates=MutatingAdmissionPolicy=true",
                "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
            ]
        )
        eventually(lambda: not server.alive or self.is_ready(), "the API server", 120)
        assert server.alive, server.log

    def write_kubeconfig(self, url, tls, token):
        config = {
            "clusters": [{"name": "test", "cluster": {"server": url, "certificate-authority": str(tls.cert)}}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        path = self.directory / "kubeconfig"
        path.touch(0o600)
        path.write_text(yaml.safe_dump(config))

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
