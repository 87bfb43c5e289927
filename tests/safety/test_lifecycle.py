"""How the sidecar starts and ends beside an application: run, keep-alive, exit-with-jvm, and a preloaded agent."""

import re
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import places
from harness.backends import HttpBackend
from harness.pprof import names
from harness.processes import Jvm, Sidecar, clean_environment, eventually, fetch, free_port, is_listening


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def run(*arguments, **options):
    command = [places.SIDELIGHT, "run", "--listen", "127.0.0.1:0", *arguments]
    return subprocess.run(command, env=clean_environment(), capture_output=True, text=True, check=False, **options)


def test_run_profiles_its_own_jvm_alone_and_delivers_the_last_window(lab):
    bystander, backend, port = lab.jvm(), HttpBackend(lab), free_port()
    settings = ["--listen", f"127.0.0.1:{port}", "--otlp-endpoint", backend.url, "--window", "1h"]
    script = ["sh", "-c", '"$@"; exit 7', "sh", *lab.java_command()]
    wrapper = lab.start([places.SIDELIGHT, "run", *settings, "--", *script], Jvm)
    wrapper.answer()
    eventually(lambda: "(Truth): profiling" in wrapper.log, "the attach")
    wrapper.ask("cpu 1")
    assert fetch(f"http://127.0.0.1:{port}/api/v1/targets").text.count('"pid"') == 1
    wrapper.tell("exit")
    assert wrapper.popen.wait(60) == 7
    assert any(b"cpuLarge" in request.body for request in backend.requests)
    assert not bystander.has_agent()
    assert not is_listening(port)


def test_run_passes_on_signals(lab):
    script = "trap 'exit 41' USR1; echo {\\\"ready\\\":1}; while :; do sleep 0.05; done"
    for sent, status in [(signal.SIGUSR1, 41), (signal.SIGTERM, -signal.SIGTERM)]:
        wrapper = lab.start([places.SIDELIGHT, "run", "--listen", "127.0.0.1:0", "--", "sh", "-c", script], Jvm)
        wrapper.answer()
        assert wrapper.stop(sent) == status


def test_run_leaves_the_program_its_arguments_streams_and_signals():
    script = 'cat; echo "$1"; grep -E "SigIgn|SigBlk" /proc/self/status'
    plain = subprocess.check_output(["sh", "-c", script, "sh", "--help"], input="in\n", text=True)
    assert run("--", "sh", "-c", script, "sh", "--help", input="in\n").stdout == plain


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--", "/no/such"], 127, "cannot run /no/such"),
        (["--window", "x", "--", "true"], 0, "not a duration"),
        (["--window", "x", "--keep-alive", "--", "sleep", "0.5"], 0, "not a duration"),
        (["true"], 2, "-- COMMAND"),
    ],
)
def test_run_explains_what_is_wrong(arguments, status, words):
    result = run(*arguments)
    assert result.returncode == status
    assert words in result.stderr


def test_keep_alive_starts_a_dead_worker_again(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, "--keep-alive", "--listen", f"127.0.0.1:{free_port()}")
    [worker] = children(sidecar.pid)
    subprocess.run(["kill", "-KILL", str(worker)], check=True)
    eventually(lambda: sidecar.log.count("(Truth): profiling") == 2, "the second worker")
    assert "died of signal 9" in sidecar.log
    assert sidecar.target(jvm.pid)
    assert sidecar.stop() == 0
    eventually(jvm.is_dormant, "the agent to rest")


def test_keep_alive_idles_on_a_wrong_file_until_it_is_mended(lab):
    jvm, settings = lab.jvm(), lab.directory / "settings.yaml"
    good = f'listen: "127.0.0.1:{free_port()}"\nkeep-alive: true # always\npid: {jvm.pid}\n'
    settings.write_text("windw: [\n" + good)
    sidecar = lab.start([places.SIDELIGHT, "serve", "--config", settings], Sidecar)
    assert "settings.yaml:" in sidecar.log
    assert (sidecar.metric("config_valid"), sidecar.get("/healthz").status) == (0, 200)
    assert sidecar.get("/api/v1/targets").status == 503
    assert not jvm.has_agent()
    settings.write_text(good)
    eventually(lambda: "(Truth): profiling" in sidecar.log, "the attach")
    assert sidecar.metric("config_valid") == 1


def test_exit_with_jvm_delivers_first(lab):
    jvm, backend = lab.jvm(), HttpBackend(lab)
    sidecar = lab.attach(jvm, "--exit-with-jvm", "--keep-alive=yes", "--otlp-endpoint", backend.url)
    jvm.ask("cpu 1")
    jvm.tell("exit")
    assert sidecar.popen.wait(60) == 0
    assert any(b"cpuLarge" in request.body for request in backend.requests)


@pytest.mark.parametrize("jdk", [8, 25])
def test_wait_lets_the_start_be_profiled(lab, jdk):
    jvm = lab.jvm(f"{lab.agentpath()}=what,wait=50s", jdk=jdk, ready=False)
    assert not select.select([jvm.popen.stdout], [], [], 1)[0], "main has not waited"
    sidecar = lab.attach(jvm, "--cpu-interval", "1ms", "--wall-interval", "1ms")
    jvm.answer(20)
    start = [frame for sample in sidecar.past("wall").samples for frame in names(sample)]
    assert {"sun.launcher.LauncherHelper.checkAndLoadMain", "Truth.<clinit>"} & set(start)


def test_wait_ends_without_a_sidecar(lab):
    began = time.monotonic()
    jvm = lab.jvm(f"{lab.agentpath()}=wait=700ms")
    assert time.monotonic() - began >= 0.7
    assert jvm.is_dormant()
    assert jvm.noise + jvm.log == ""


@pytest.mark.parametrize("jdk", [8, 17, 27])
def test_jdk_tools_never_wait(lab, jdk):
    home, option = places.java_home(jdk), f"{lab.agentpath()}=wait=60s"
    commands = [
        ["jcmd", lab.jvm(jdk=jdk).pid, "VM.version"],
        ["keytool", "-help"],
        ["javac", "-version"],
        ["java", "-version"],
    ]
    for tool, *arguments in commands:
        process = lab.start([home / "bin" / tool, *arguments], env={"JAVA_TOOL_OPTIONS": option})
        assert process.popen.wait(45) == 0, process.log
        assert option in process.log


def test_application_waits_however_it_is_named(lab):
    (lab.directory / "Hello.java").write_text("class Hello { public static void main(String[] words) {} }")
    jar = lab.unique_jar().rename(lab.directory / "java.jar")
    for arguments in (["Hello.java"], ["-jar", jar.name]):
        jvm = lab.start([places.java_home(17) / "bin/java", f"{lab.agentpath()}=wait=60s", *arguments])
        with pytest.raises(subprocess.TimeoutExpired):
            jvm.popen.wait(2)


def test_preloaded_jvm_is_found_across_pid_namespaces(lab):
    places.need_root("make PID namespaces")
    apart, jar = ["unshare", "--pid", "--mount-proc", "--kill-child"], lab.unique_jar()
    sidecar = lab.sidecar("--match", re.escape(jar.name), prefix=apart)

    def states():
        """The JVMs of other tests are hidden from it too, and it lists one refusal for them."""
        return [each["state"] for each in sidecar.targets() if each["name"] == jar.name]

    for runs in (1, 2):
        jvm = lab.start([*apart, places.java_home(17) / "bin/java", lab.agentpath(), "-jar", jar], Jvm)
        jvm.answer()
        target = sidecar.target(1)
        assert target["name"] == jar.name
        jvm.ask("native 1")
        assert sidecar.past("profile", target=target["id"]).under("Truth.compress", "deflate")
        jvm.tell("exit")
        eventually(lambda runs=runs: states() == ["exited"] * runs, "the exit")
