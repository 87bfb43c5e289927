"""A virtual machine with Debian 12 and systemd. It has a kernel of its own, and its disk is thrown away."""

import contextlib
import shlex
import subprocess

from harness import places
from harness.processes import eventually

from .cluster import Refused, run
from .pods import own_network

# The machine reaches the test's loopback at this address, and nothing else.
HOST = "10.0.2.2"
# Its processor is emulated, so that it runs where there is no KVM, and is ten times slower.
PATIENCE = 600


class Machine:
    def __init__(self, lab, *ports):
        """Moves this thread into a new network until the lab closes. There, those ports lead to the machine."""
        files = places.extra("machine")
        lab.enter_context(own_network())
        forwards = ",".join(f"hostfwd=tcp:127.0.0.1:{port}-:{port}" for port in (22, *ports))
        qemu = lab.start(
            [
                places.program("qemu-system-x86_64"),
                *("-accel", "tcg", "-cpu", "Westmere", "-smp", "2", "-m", "3G"),
                *("-nodefaults", "-no-reboot", "-display", "none", "-serial", "stdio"),
                *("-kernel", files / "vmlinuz", "-initrd", files / "initrd.img"),
                *("-append", "root=/dev/vda rw console=ttyS0 quiet mitigations=off"),
                *("-drive", f"file={files}/disk.img,format=raw,if=virtio,snapshot=on"),
                *("-nic", f"user,model=virtio-net-pci,ipv6=off,{forwards}"),
            ]
        )
        options = {
            "BatchMode": "yes",
            "ConnectTimeout": 60,
            "HostKeyAlias": "machine",
            "IdentitiesOnly": "yes",
            "IdentityAgent": "none",
            "IdentityFile": files / "key",
            "UserKnownHostsFile": files / "known_hosts",
        }
        self.ssh = ["ssh", "-F", "none", *(f"-o{name}={value}" for name, value in options.items()), "root@127.0.0.1"]
        eventually(lambda: not qemu.alive or self.attempt("echo up"), "the machine", PATIENCE)
        assert qemu.alive, qemu.log

    def __call__(self, script, text=None):
        return run([*self.ssh, f"bash -euo pipefail -c {shlex.quote(script)}"], text or "")

    def attempt(self, script):
        """Its output, or None if it fails."""
        with contextlib.suppress(Refused):
            return self(script)

    def until(self, script):
        return eventually(lambda: self.attempt(script), script, PATIENCE)

    def write(self, path, text):
        self(f"install -D -m 644 /dev/stdin {path}", text)

    def copy(self, file, path):
        with open(file, "rb") as source:
            subprocess.run([*self.ssh, f"install -D /dev/stdin {path}"], stdin=source, check=True)
