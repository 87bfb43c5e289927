"""`sidelight run` starts its command and passes on its status, whatever is wrong with the sidecar."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import places
from harness.processes import TIMEOUT, Process, clean_environment, eventually

COMMAND = ["--", "sh", "-c", "echo hi; exit 7"]
# Goes on once the test has seen what it waits for.
PATIENT_COMMAND = ["--", "sh", "-c", "read -r _; echo hi; exit 7"]
RUN = [places.SIDELIGHT, "run", "--listen", "127.0.0.1:0"]


def complaints_of(command, env=None, **options):
    result = subprocess.run(
        command, env=clean_environment(env), capture_output=True, text=True, timeout=TIMEOUT, check=False, **options
    )
    assert (result.returncode, result.stdout) == (7, "hi\n"), result.stderr
    return result.stderr


def finish(wrapper):
    wrapper.popen.stdin.write(b"\n")
    assert wrapper.popen.wait(TIMEOUT) == 7
    assert wrapper.popen.stdout.read() == b"hi\n"


@pytest.mark.parametrize(
    ("flags", "env", "words"),
    [
        ([], {"OTEL_EXPORTER_OTLP_PROTOCOL": "http/json"}, "OTEL_EXPORTER_OTLP_PROTOCOL is ignored"),
        ([], {"OTEL_EXPORTER_OTLP_CERTIFICATE": "/no/such"}, "cannot read /no/such"),
        ([], {"SIDELIGHT_WINDOW": "soon"}, "not a duration"),
        (["--windwo", "5s"], {}, "did you mean --window"),
        (["--config", "/no/such"], {}, "cannot read the settings file"),
        (["--http-token-file", "/dev/null"], {}, "is empty"),
    ],
)
def test_wrong_setting_is_told_once_even_if_the_command_is_brief(flags, env, words):
    assert complaints_of([*RUN, *flags, *COMMAND], env).count(words) == 1


@pytest.mark.parametrize("broken", ["listen", "spool.dir"])
def test_sidecar_that_cannot_start(lab, broken):
    taken = lab.enter_context(socket.create_server(("127.0.0.1", 0)))
    flags = {"listen": f"--listen=127.0.0.1:{taken.getsockname()[1]}", "spool.dir": "--spool-dir=/dev/null/spool"}
    wrapper = lab.start([*RUN, flags[broken], *PATIENT_COMMAND], Process, talks=True)
    eventually(lambda: f"{broken}: cannot" in wrapper.log, "the complaint")
    finish(wrapper)


def test_settings_file_that_never_opens(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "was killed" in complaints_of([*RUN, "--config", tmp_path / "pipe", *COMMAND])


def test_sidecar_that_hangs_at_the_end(lab):
    wrapper = lab.start([*RUN, "--shutdown-timeout", "0s", *PATIENT_COMMAND], Process, talks=True)
    eventually(lambda: "listening on" in wrapper.log, "the sidecar")

    def children(pid):
        return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]

    (worker,) = [grandchild for child in children(wrapper.pid) for grandchild in children(child)]
    os.kill(worker, signal.SIGSTOP)
    finish(wrapper)
    assert "was killed" in wrapper.log


@pytest.mark.parametrize("processes", [1, 2, 3])
def test_the_command_gets_the_last_process_that_the_limit_allows(lab, processes):
    places.need_root("take a user that has no other process")
    home = Path(lab.enter_context(tempfile.TemporaryDirectory()))
    home.chmod(0o755)
    user = 3_000_000 + os.getpid() * 4 + processes
    limited = ["prlimit", f"--nproc={processes}", shutil.copy(places.SIDELIGHT, home)]
    complaints = complaints_of([*limited, *RUN[1:], *COMMAND], user=user, group=user, cwd=home)
    assert processes > 1 or "runs without a sidecar" in complaints
