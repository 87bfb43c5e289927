"""The real image, and pods under podman, in a store of their own that is removed afterwards."""

import contextlib
import ctypes
import json
import re
import subprocess
import tempfile
import time
from pathlib import Path

import yaml

from harness import places
from harness.processes import TIMEOUT, Sidecar, clean_environment, eventually, is_listening

from .cluster import Refused, run

BASE = "localhost/base:test"
IMAGE = "localhost/sidelight:test"
CLONE_NEWNET = 0x40000000

STORAGE_CONF = """
[storage]
driver = "overlay"
graphroot = "{home}/storage"
runroot = "{home}/run"
"""
CONTAINERS_CONF = """
[containers]
default_ulimits = []
default_sysctls = []
http_proxy = false
log_driver = "k8s-file"
[network]
network_config_dir = "{home}/net"
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
runtime = "runc"
tmp_dir = "{home}/libpod"
lock_type = "file"
"""


class Podman:
    def __init__(self, lab):
        places.need_root("run containers")
        for name in ("podman", "runc", "catatonit"):
            places.program(name)
        base = places.extra("debian-base.tar")
        # Podman takes no long path for its sockets, and pytest's are long.
        self.home = Path(tempfile.mkdtemp(prefix="pods", dir="/tmp"))
        lab.callback(self.home.rmdir)
        # On a disk, filling and removing the store takes as long as the tests.
        run(["mount", "--types", "tmpfs", "--options", "size=4g", "tmpfs", self.home])
        lab.callback(run, ["umount", "--lazy", self.home])
        self.environment = {"TMPDIR": str(self.home)}
        for variable, text in (("CONTAINERS_STORAGE_CONF", STORAGE_CONF), ("CONTAINERS_CONF", CONTAINERS_CONF)):
            path = self.home / variable.lower()
            path.write_text(text.format(home=self.home))
            self.environment[variable] = str(path)
        self("import", "--change", "ENV PATH=/usr/sbin:/usr/bin", base, BASE)
        self.build(IMAGE, places.ROOT, "--file", places.ROOT / "container/Containerfile", "--build-arg", f"BASE={BASE}")

    def __call__(self, *words, text=None):
        # After an OOM kill, conmon leaves a file in its working directory.
        return run(["podman", *words], text, self.environment, self.home)

    def kill(self, name):
        with contextlib.suppress(Refused):  # It may have ended by itself.
            self("kill", name)
        eventually(lambda: not self.inspect(name)["State"]["Running"], f"{name} to end")
        self("container", "cleanup", name)

    def remove(self, name):
        self.kill(name)
        self("rm", name)

    def remove_pods(self):
        """The infra container goes last: a forced removal fails if a container ends meanwhile with its namespace."""
        for container in sorted(json.loads(self("ps", "--format", "json")), key=lambda each: each["IsInfra"]):
            self.kill(container["Id"])
        for pod in self("pod", "rm", "--all", "--force").split():
            # With hybrid cgroups, podman leaves empty ones behind.
            for group in sorted(Path("/sys/fs/cgroup").glob(f"*/libpod_parent/{pod}/**"), reverse=True):
                with contextlib.suppress(OSError):
                    group.rmdir()
        self("volume", "rm", "--all", "--force")

    def build(self, tag, context, *flags):
        self("build", "--pull-never", "--network", "none", "--layers=false", "--tag", tag, *flags, context)
        return tag

    def derive(self, name, instructions, context):
        (context / "Containerfile").write_text(instructions)
        return self.build(f"localhost/{name}:test", context)

    def inspect(self, name):
        return json.loads(self("inspect", name))[0]

    def container(self, lab, name, *words):
        """Starts one that is as confined as the restricted standard asks."""
        confined = ["--read-only", "--read-only-tmpfs=false", "--cap-drop=ALL", "--security-opt=no-new-privileges"]
        self("run", "--detach", "--pull=never", "--name", name, *confined, *words)
        lab.callback(self.remove, name)
        return Container(self, name)

    def play(self, lab, pod, *others):
        """Starts the pod, and moves this thread into its network, which has only loopback, until the lab closes."""
        name = pod["metadata"]["name"]
        path = lab.directory / f"{name}.yaml"
        path.write_text(yaml.safe_dump_all([*others, pod]))
        lab.callback(self.remove_pods)
        self("kube", "play", "--network", "none", path)
        containers = {each["name"]: Container(self, f"{name}-{each['name']}") for each in pod["spec"]["containers"]}
        lab.enter_context(network_of(Container(self, self.inspect(name)["InfraContainerID"]).pid))
        return containers


@contextlib.contextmanager
def network_of(pid):
    def enter(namespace):
        assert ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWNET) == 0

    with open("/proc/thread-self/ns/net") as own, open(f"/proc/{pid}/ns/net") as other:
        enter(other)
        try:
            yield
        finally:
            enter(own)


@contextlib.contextmanager
def own_network():
    """Gives this thread, and what it starts, a network that has only loopback."""
    places.need_root("make a network namespace")
    with network_of("thread-self"):
        assert ctypes.CDLL(None).unshare(CLONE_NEWNET) == 0
        run(["ip", "link", "set", "lo", "up"])
        yield


class Container:
    def __init__(self, podman, name):
        self.podman, self.name = podman, name

    @property
    def state(self):
        return self.podman.inspect(self.name)["State"]

    @property
    def pid(self):
        state = self.state
        assert state["Running"], self.log
        return state["Pid"]

    @property
    def log(self):
        environment = clean_environment(self.podman.environment)
        return subprocess.check_output(
            ["podman", "logs", self.name], stderr=subprocess.STDOUT, text=True, env=environment
        )

    def read(self, name):
        """Its first process's /proc/self/NAME."""
        return Path(f"/proc/{self.pid}/{name}").read_text()

    def assert_restricted(self, uid, gid):
        status = {name: value.split() for name, value in re.findall(r"^(\w+):(.*)$", self.read("status"), re.MULTILINE)}
        assert uid != 0
        assert (status["Uid"], status["Gid"]) == ([str(uid)] * 4, [str(gid)] * 4)
        assert [int(status[name][0], 16) for name in ("CapPrm", "CapEff", "CapBnd", "CapAmb")] == [0] * 4
        assert (status["NoNewPrivs"], status["Seccomp"]) == (["1"], ["2"])
        assert re.search(r"^\S+ / \S+ ro,", self.read("mounts"), re.MULTILINE)

    def memory(self):
        """Its cgroup's limit, the most that it has been charged, and its OOM kills."""
        groups = dict(re.findall(r"^\d+:([^:]*):(.*)$", self.read("cgroup"), re.MULTILINE))
        if "memory" in groups:
            group, files = f"memory{groups['memory']}", ("limit_in_bytes", "max_usage_in_bytes", "oom_control")
        else:
            group, files = f".{groups['']}", ("max", "peak", "events")
        limit, peak, events = (Path("/sys/fs/cgroup", group, f"memory.{name}").read_text() for name in files)
        return int(limit), int(peak), int(re.search(r"oom_kill (\d+)", events)[1])

    def crash_and_restart(self):
        """The pod's namespaces and volumes stay, as they do under a kubelet."""
        self.podman.kill(self.name)
        self.podman("start", self.name)

    def exit_status(self):
        eventually(lambda: not self.state["Running"], f"{self.name} to exit")
        return self.state["ExitCode"]


class PodSidecar(Sidecar):
    """A sidecar in a container whose network this thread has entered."""

    def __init__(self, container, port=6060):
        self.container, self.url = container, f"http://127.0.0.1:{port}"
        self.wait_for("its port", lambda: is_listening(port))

    @property
    def log(self):
        return self.container.log

    def wait_for(self, what, probe, patience=TIMEOUT, pause=0.1):
        """The pause spares a sidecar whose CPU is limited."""
        try:
            return eventually(lambda: probe() or time.sleep(pause), what, patience)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.log[-3000:]}") from None

    def profiled(self, other_than=None):
        """The target that is being profiled."""

        def probe():
            return [each for each in self.targets() if each["state"] == "profiling" and each["id"] != other_than]

        (target,) = self.wait_for("a JVM", probe)
        return target
