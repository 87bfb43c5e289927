"""Makes a cluster whole: its controllers, its scheduler, and a kubelet with containerd in a virtual machine."""

import json
import time

from harness.processes import eventually

from .cluster import Cluster, tool
from .machine import HOST, PATIENCE, Machine

# The API server finds the kubelet by this name, at a port that leads to the machine.
NAME, KUBELET_PORT = "localhost", 10250
PAUSE = "localhost/pause:test"

CONTAINERD = f"""
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{PAUSE}"
cni = {{ bin_dir = "/usr/lib/cni", conf_dir = "/etc/cni/net.d" }}
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {{ SystemdCgroup = true }}
"""
ADDRESSES = {"type": "host-local", "subnet": "10.244.0.0/24"}
BRIDGE = {"type": "bridge", "isDefaultGateway": True, "ipMasq": True, "ipam": ADDRESSES}
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "cgroupDriver": "systemd",
    "runtimeRequestTimeout": "10m",
}


def slowly(probe, what):
    """Each try is a program, and the machine needs the cores."""
    return eventually(lambda: probe() or time.sleep(2), what, PATIENCE)


class Node:
    def __init__(self, lab, images):
        """The images are a file that podman has saved, and include PAUSE."""
        self.machine = Machine(lab, KUBELET_PORT)
        self.cluster = Cluster(lab)
        common = [f"--kubeconfig={self.cluster.environment['KUBECONFIG']}", "--leader-elect=false", "--secure-port=0"]
        controllers = "--controllers=deployment,replicaset,job,garbagecollector,root-ca-cert-publisher"
        lab.start([tool("kube-controller-manager"), *common, controllers, f"--root-ca-file={self.cluster.tls.cert}"])
        lab.start([tool("kube-scheduler"), *common])
        lab.callback(lambda: (lab.directory / "journal.log").write_text(self.machine.attempt("journalctl") or ""))
        self.start_containerd(images)
        self.start_kubelet()

    def start_containerd(self, images):
        machine = self.machine
        machine.write("/etc/containerd/config.toml", CONTAINERD)
        network = {"cniVersion": "1.0.0", "name": "pods", "plugins": [BRIDGE]}
        machine.write("/etc/cni/net.d/pods.conflist", json.dumps(network))
        machine.copy(images, "/root/images.tar")
        machine("echo 1 >/proc/sys/kernel/yama/ptrace_scope")  # as on Ubuntu's nodes
        machine("systemctl restart containerd && ctr --namespace k8s.io images import /root/images.tar")

    def start_kubelet(self):
        machine, cluster = self.machine, self.cluster
        server = {"server": f"https://{HOST}:{cluster.port}", "tls-server-name": "127.0.0.1"}
        machine.copy(tool("kubelet"), "/usr/local/bin/kubelet")
        machine.copy(cluster.tls.cert, "/etc/kubernetes/ca.crt")
        machine.write("/etc/kubernetes/kubeconfig", cluster.kubeconfig(server, "/etc/kubernetes/ca.crt"))
        machine.write("/etc/kubernetes/kubelet.json", json.dumps(KUBELET))
        files = "--config=/etc/kubernetes/kubelet.json --kubeconfig=/etc/kubernetes/kubeconfig"
        machine(f"systemd-run --unit=kubelet kubelet {files} --hostname-override={NAME} --node-ip=10.0.2.15")
        condition = '--output=jsonpath={.items[*].status.conditions[?(@.type=="Ready")].status}'
        slowly(lambda: cluster.kubectl("get", "nodes", condition) == "True", "the node")
        # The controller that would do this would also evict the pods of a node that is slow.
        cluster.kubectl("taint", "node", NAME, "node.kubernetes.io/not-ready-")
