"""A JVM that stands still holds nothing up, and a sidecar that is stuck says so and can be ended."""

import contextlib
import json
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import places
from harness.processes import TIMEOUT, clean_environment, eventually, fetch, free_port, is_listening

PAUSE = "Probed$Work.pause"


def test_a_pause_of_a_stopped_jvm_with_probes_stops_neither_discovery_nor_shutdown(lab):
    jar = lab.unique_jar()
    jvm = lab.jar_jvm(jar)
    sidecar = lab.sidecar("--match", jar.stem)
    sidecar.target(jvm.pid)
    sidecar.ok("/api/v1/collections/mine/start", method="POST", events="Truth.cpuLarge")
    jvm.popen.send_signal(signal.SIGSTOP)
    assert sidecar.control(jvm.pid, "pause")["state"] == "paused"
    eventually(lambda: json.loads(sidecar.ok("/api/v1/probes").body) == [], "the probes to end")
    sidecar.target(lab.jar_jvm(jar).pid)
    sidecar.ok("/healthz")
    assert sidecar.stop() == 0


@pytest.mark.parametrize(
    ("path", "parameters"), [("/api/v1/probes", {"methods": "Probed$Work.*"}), ("/api/v1/targets/{}/heap", {})]
)
def test_a_request_to_a_stopped_jvm_ends_and_the_jvm_is_restored_and_attached_again(lab, path, parameters):
    jvm = lab.jvm(main="Probed")
    sidecar = lab.attach(jvm)
    sidecar.ok("/api/v1/probes", method="POST", methods=PAUSE)
    assert jvm.ask("changed")["value"] == 1
    jvm.popen.send_signal(signal.SIGSTOP)
    answer = sidecar.get(path.format(jvm.pid), method="POST", **parameters)
    assert (answer.status, "may be stopped" in answer.text) == (503, True), answer.text
    sidecar.target(jvm.pid, "attaching")
    jvm.popen.send_signal(signal.SIGCONT)
    sidecar.target(jvm.pid)
    eventually(lambda: jvm.ask("changed")["value"] == 0, "the original code")
    sidecar.ok("/api/v1/probes", method="POST", methods=PAUSE)


def stick_the_main_loop(lab):
    """A sidecar that idles on a wrong file reads it again now and then. Opening a pipe waits for its writer."""
    path = lab.directory / "settings.yaml"
    path.write_text("window: never")
    sidecar = lab.sidecar("--pid", os.getpid(), "--keep-alive", "--config", path)
    sidecar.ok("/healthz")
    os.mkfifo(lab.directory / "pipe")
    (lab.directory / "pipe").rename(path)
    return sidecar.url, sidecar.popen, "main loop"


def stick_a_sampling_thread(lab):
    """Nobody reads the log, and a pause is logged."""
    jvm, port = lab.jvm(), free_port()
    reader, writer = os.pipe()
    lab.callback(os.close, reader)
    lab.callback(os.close, writer)
    command = [places.SIDELIGHT, "serve", f"--pid={jvm.pid}", f"--listen=127.0.0.1:{port}", "--shutdown-timeout=1s"]
    popen = lab.enter_context(subprocess.Popen(command, stderr=writer, env=clean_environment()))
    lab.callback(popen.kill)
    url = f"http://127.0.0.1:{port}"
    eventually(lambda: is_listening(port) and '"profiling"' in fetch(f"{url}/api/v1/targets").text, "the attach")
    filler = os.open(f"/proc/self/fd/{writer}", os.O_WRONLY | os.O_NONBLOCK)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(filler, b"\n")
    os.close(filler)
    fetch(f"{url}/api/v1/targets/{jvm.pid}/pause", "POST")
    return url, popen, f"samples JVM {jvm.pid}"


def test_health_notices_a_stuck_loop_and_sigterm_still_ends_the_sidecar(lab):
    def check(url, popen, words):
        eventually(lambda: fetch(f"{url}/healthz").status == 503, "health to fail")
        assert words in fetch(f"{url}/healthz").text
        popen.terminate()
        popen.wait(TIMEOUT)

    cases = [stick_the_main_loop(lab), stick_a_sampling_thread(lab)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(check, *zip(*cases, strict=True)))
