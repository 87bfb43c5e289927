"""What the tests of attaching and of refusing to have in common."""

import time
from pathlib import Path

import pytest

from harness import places
from harness.processes import Jvm, eventually


def assert_refused(sidecar, pid, reason, cure):
    def probe():
        return next(
            (target for target in sidecar.targets() if target["pid"] == pid and target["reason"] == reason), None
        )

    try:
        target = eventually(probe, reason)
    except AssertionError:
        pytest.fail(str(sidecar.targets()))
    sidecar.target(pid, "refused")
    assert cure in target["message"]
    time.sleep(0.6)  # for a few more attempts
    assert sidecar.log.count(target["message"]) == 1


def assert_undisturbed(jvm):
    jvm.ask("cpu 0")
    assert "Full thread dump" not in jvm.noise
    assert not jvm.has_agent()


def in_private_mounts(script):
    places.need_root("make a mount namespace")
    return ["unshare", "--mount", "sh", "-c", f'{script} && exec "$@"', "-"]


def as_user(uid, gid):
    return ["setpriv", f"--reuid={uid}", f"--regid={gid}", "--clear-groups"]


def start_java(lab, prefix, *flags):
    jvm = lab.start([*prefix, lab.java[0], *flags, *lab.java[1:]], Jvm)
    jvm.answer()
    socket = Path(f"/tmp/.java_pid{jvm.pid}")
    socket.unlink(missing_ok=True)  # a JVM that was killed may have had that pid
    lab.callback(socket.unlink, missing_ok=True)
    return jvm
