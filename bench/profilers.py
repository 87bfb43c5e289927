"""The profilers that are compared, each switched on and off in a running JVM at the same events and rates."""

import os
import re
import signal
import socket
import time
import zipfile
from datetime import datetime
from pathlib import Path

from harness import places
from harness.backends import HttpBackend
from harness.processes import Lab, Process, eventually

WINDOW_SECONDS = 10
JFR_SETTINGS = (
    "settings=none +jdk.ExecutionSample#enabled=true +jdk.ExecutionSample#period=10ms"
    " +jdk.NativeMethodSample#enabled=true +jdk.NativeMethodSample#period=100ms"
    " +jdk.ObjectAllocationSample#enabled=true +jdk.ObjectAllocationSample#throttle=300/s"
    " +jdk.ObjectAllocationSample#stackTrace=true"
) + "".join(
    f" +jdk.{event}#enabled=true +jdk.{event}#threshold=1ms +jdk.{event}#stackTrace=true"
    for event in ("JavaMonitorEnter", "ThreadPark")
)


def cpu_seconds(pid: int) -> float:
    """Of a whole process, by its CPU clock."""
    return time.clock_gettime(~pid << 3 | 2)


def attach_command(jvm: Process, *words: str) -> str:
    """Speaks HotSpot's attach protocol, as jcmd does at the price of starting a JVM."""
    address, trigger = Path(f"/tmp/.java_pid{jvm.pid}"), Path(f"/proc/{jvm.pid}/cwd/.attach_pid{jvm.pid}")
    with socket.socket(socket.AF_UNIX) as line:
        if line.connect_ex(str(address)) != 0:
            trigger.touch()
            os.kill(jvm.pid, signal.SIGQUIT)
            while line.connect_ex(str(address)) != 0:
                time.sleep(0.001)
            trigger.unlink()
        line.sendall("".join(f"{word}\0" for word in ["1", *words, "", "", ""][:5]).encode())
        status, _, reply = line.makefile().read().partition("\n")
    assert status == "0" and (words[0] != "load" or reply.strip().endswith(" 0")), reply
    return reply


def backend_on_one_core(lab: Lab) -> HttpBackend:
    """Twins swap their cores, so both bear its work alike. Left alone, it would run where the sidecar wakes it."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        return HttpBackend(lab)
    finally:
        os.sched_setaffinity(0, cores)


class Profiler:
    """No profiler at all."""

    name = "none"

    def __init__(self, lab: Lab, jvm: Process) -> None:
        self.lab, self.jvm = lab, jvm

    def start(self) -> None:
        pass

    def started_at(self) -> float:
        """To be asked right after the start."""
        return time.time()

    def stop(self) -> None:
        pass

    def resume(self) -> None:
        self.start()

    def pause(self) -> None:
        self.stop()

    def processes(self) -> list[int]:
        return [self.jvm.pid]

    def cpu_seconds(self) -> float:
        return sum(map(cpu_seconds, self.processes()))


class Sidelight(Profiler):
    name = "Sidelight"
    flags: tuple[str, ...] = ("--events", "cpu,wall,alloc,lock")

    def __init__(self, lab: Lab, jvm: Process) -> None:
        super().__init__(lab, jvm)
        self.backend = backend_on_one_core(lab)
        self.started = self.sampling = False

    def start(self) -> None:
        self.sidecar = self.lab.attach(self.jvm, "--otlp-endpoint", self.backend.url, *self.flags)
        self.started = self.sampling = True

    def started_at(self) -> float:
        line = eventually(lambda: re.search(r"^(\S+) .*: profiling$", self.sidecar.log, re.MULTILINE), "the log")
        return datetime.fromisoformat(line[1]).timestamp()

    def resume(self) -> None:
        if not self.started:
            self.start()
        self.sidecar.control(self.jvm.pid, "resume")
        self.sampling = True

    def pause(self) -> None:
        """The sidecar keeps its caches, as it does in production."""
        self.sidecar.control(self.jvm.pid, "pause")
        self.sampling = False

    def processes(self) -> list[int]:
        return [self.jvm.pid, self.sidecar.pid] if self.sampling else [self.jvm.pid]


class SidelightAtDefaults(Sidelight):
    name = "Sidelight, defaults"
    flags: tuple[str, ...] = ("--budget", "1%")


class SidelightForTime(Sidelight):
    name = "Sidelight, cpu and wall"
    flags = ("--budget", "1%", "--events", "cpu,wall")


class AsyncProfiler(Profiler):
    name = "async-profiler"
    options = f"event=ctimer,interval=10ms,wall=100ms,alloc=512k,lock=1ms,jfr,loop={WINDOW_SECONDS}s,file=%p-%n.jfr"

    def __init__(self, lab: Lab, jvm: Process) -> None:
        super().__init__(lab, jvm)
        if home := os.environ.get("ASYNC_PROFILER_HOME"):
            self.library = str(Path(home).resolve() / "lib/libasyncProfiler.so")
        else:
            with zipfile.ZipFile(places.extra("async-profiler.jar")) as jar:
                self.library = jar.extract("linux-x64/libasyncProfiler.so", lab.directory / str(jvm.pid))

    def start(self) -> None:
        attach_command(self.jvm, "load", self.library, "true", f"start,{self.options}")

    def stop(self) -> None:
        attach_command(self.jvm, "load", self.library, "true", "stop")


class FlightRecorder(Profiler):
    """It has no wall event and throttles allocation samples by rate, so it does less than the others."""

    name = "JFR"

    def start(self) -> None:
        assert "Started" in attach_command(self.jvm, "jcmd", f"JFR.start name=bench {JFR_SETTINGS}")

    def stop(self) -> None:
        attach_command(self.jvm, "jcmd", "JFR.stop name=bench")


class EmptyAgent(Profiler):
    name = "empty agent"

    def start(self) -> None:
        attach_command(self.jvm, "load", str(places.BUILD / "tests/libempty_agent.so"), "true")
