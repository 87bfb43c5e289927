"""The processes that a test starts. Each is ended by its own id when the lab closes."""

import contextlib
import itertools
import json
import os
import re
import select
import signal
import socket
import subprocess
import time
import urllib.error
import urllib.parse
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from . import places
from .pprof import Profile

TIMEOUT = 60
FIRST_PORT, PORT_RANGES, PORTS_IN_RANGE = 12_000, 20, 1000
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def eventually(probe, what, patience=TIMEOUT):
    """Returns the probe's first true result."""
    deadline = time.monotonic() + patience
    while not (result := probe()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.03)
    return result


def own_ports():
    """Below those that the kernel hands out, and apart from those of pytest's other workers."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    first = FIRST_PORT + worker % PORT_RANGES * PORTS_IN_RANGE
    for number in itertools.count(os.getpid()):
        yield first + number % PORTS_IN_RANGE


PORTS = own_ports()


def free_port():
    for port in itertools.islice(PORTS, PORTS_IN_RANGE):
        with contextlib.suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
            return port
    raise AssertionError("no port is free")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def clean_environment(added=None):
    foreign = re.compile(r"OTEL_|SIDELIGHT_|K8S_|_?JAVA_|JDK_JAVA|\w+_proxy$", re.IGNORECASE)
    return {name: value for name, value in os.environ.items() if not foreign.match(name)} | (added or {})


@dataclass
class Response:
    status: int
    headers: object
    body: bytes

    @property
    def text(self):
        return self.body.decode()


def fetch(url, method="GET", headers=None, opener=DIRECT):
    try:
        with opener.open(urllib.request.Request(url, method=method, headers=headers or {}), timeout=120) as response:
            return Response(response.status, response.headers, response.read())
    except urllib.error.HTTPError as error:
        return Response(error.code, error.headers, error.read())


class Process:
    def __init__(self, command, log_path, env=None, talks=False, **options):
        self.log_path = log_path
        with open(log_path, "wb") as log:
            self.popen = subprocess.Popen(
                [str(word) for word in command],
                stdin=subprocess.PIPE if talks else subprocess.DEVNULL,
                stdout=subprocess.PIPE if talks else log,
                stderr=log,
                bufsize=0,
                env=clean_environment(env),
                **options,
            )
        self.pid = self.popen.pid

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    @property
    def alive(self):
        return self.popen.poll() is None

    def status(self, field):
        """A number from /proc/PID/status."""
        return int(re.search(rf"^{field}:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text(), re.MULTILINE)[1])

    def thread_files(self, name):
        """The text of that file in /proc, for each thread that does not end meanwhile."""
        texts = []
        for task in Path(f"/proc/{self.pid}/task").iterdir():
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                texts.append((task / name).read_text(errors="replace"))
        return texts

    def sleeps(self, thread_name):
        """How often the threads of that name have gone to sleep."""
        own = [status for status in self.thread_files("status") if status.startswith(f"Name:\t{thread_name}\n")]
        return sum(int(re.search(r"^voluntary_ctxt_switches:\s*(\d+)", status, re.MULTILINE)[1]) for status in own)

    def cpu_nanoseconds(self):
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) * 10**9 // os.sysconf("SC_CLK_TCK")

    def stop(self, how=signal.SIGTERM):
        self.popen.send_signal(how)
        return self.popen.wait(TIMEOUT)

    def close(self):
        self.stop(signal.SIGKILL)
        for pipe in (self.popen.stdin, self.popen.stdout):
            if pipe:
                with contextlib.suppress(BrokenPipeError):
                    pipe.close()


class Jvm(Process):
    """Truth, or anything else that answers lines with JSON. What else it prints is kept in noise."""

    def __init__(self, command, log_path, **options):
        super().__init__(command, log_path, talks=True, **options)
        self.noise = ""

    def answer(self, patience=TIMEOUT * 3):
        while True:
            assert select.select([self.popen.stdout], [], [], patience)[0], "the JVM hangs"
            line = self.popen.stdout.readline().decode(errors="replace")
            assert line, f"the JVM has ended: {self.noise[:3000]}{self.log[:3000]}"
            if line.startswith('{"'):
                return json.loads(line)
            self.noise += line

    def tell(self, command):
        self.popen.stdin.write(command.encode() + b"\n")

    def ask(self, command):
        self.tell(command)
        return self.answer()

    def timers(self):
        return Path(f"/proc/{self.pid}/timers").read_text().count("ID:")

    def thread_names(self):
        return [name.strip() for name in self.thread_files("comm")]

    def has_agent(self):
        return "libsidelight" in Path(f"/proc/{self.pid}/maps").read_text()

    def read_symbol(self, symbol, length):
        """The bytes of a variable in libjvm.so."""
        first = next(
            line.split() for line in Path(f"/proc/{self.pid}/maps").read_text().splitlines() if "libjvm.so" in line
        )
        symbols = subprocess.run(["nm", first[-1]], check=True, capture_output=True, text=True).stdout
        offset = int(re.search(rf"^(\w+) . {symbol}$", symbols, re.MULTILINE)[1], 16)
        with Path(f"/proc/{self.pid}/mem").open("rb", buffering=0) as memory:
            return os.pread(memory.fileno(), length, int(first[0].split("-")[0], 16) + offset)

    def is_dormant(self):
        buffer = "sidelight-frames" in Path(f"/proc/{self.pid}/maps").read_text()
        return not buffer and self.timers() == 0 and sum("sidelight" in name for name in self.thread_names()) == 1


class Sidecar(Process):
    def __init__(self, command, log_path, **options):
        super().__init__(command, log_path, **options)
        found = eventually(
            lambda: re.search(r"listening on (https?://[^\s\"]+)", self.log) or not self.alive, "the sidecar"
        )
        assert self.alive, self.log
        self.url = found[1]
        self.port = int(self.url.rpartition(":")[2])

    def get(self, path, method="GET", headers=None, **parameters):
        query = urllib.parse.urlencode({name.rstrip("_"): value for name, value in parameters.items()})
        return fetch(f"{self.url}{path}{'?' if query else ''}{query}", method, headers)

    def ok(self, path, **options):
        response = self.get(path, **options)
        assert response.status == 200, f"{response.status}: {response.text}\n{self.log}"
        return response

    def profile(self, name, **parameters):
        return Profile(self.ok(f"/debug/pprof/{name}", **parameters).body)

    def past(self, name, **parameters):
        """All that has been sampled until now."""
        self.catch_up()
        return self.profile(name, **{"from_": "-1h"} | parameters)

    def catch_up(self):
        self.get("/debug/pprof/lock", seconds=0.001)

    def targets(self):
        return json.loads(self.ok("/api/v1/targets").body)

    def target(self, pid, state="profiling"):
        def probe():
            return next((each for each in self.targets() if each["pid"] == pid and each["state"] == state), None)

        try:
            return eventually(probe, f"{pid} to be {state}")
        except AssertionError as error:
            raise AssertionError(f"{error}: {self.targets()}\n{self.log}") from None

    def windows(self, at_least=0):
        def probe():
            windows = json.loads(self.ok("/api/v1/windows").body)
            return [windows] if len(windows) >= at_least else None

        return eventually(probe, f"{at_least} windows")[0]

    def control(self, target, action):
        return json.loads(self.ok(f"/api/v1/targets/{target}/{action}", method="POST").body)

    def series(self):
        lines = re.findall(r"^(\w+)(?:\{(.*)\})? (\S+)$", self.ok("/metrics").text, re.MULTILINE)
        return [
            (name, dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels)), float(value))
            for name, labels, value in lines
        ]

    def metric(self, name, **labels):
        """The sum of the series that have those labels, of which there must be one."""
        values = [
            value for own, has, value in self.series() if own == f"sidelight_{name}" and labels.items() <= has.items()
        ]
        assert values, f"no series {name} {labels}"
        return sum(values)


class Lab(contextlib.ExitStack):
    def __init__(self, directory):
        super().__init__()
        self.directory = Path(directory)
        self.count = 0

    def start(self, command, kind=Process, **options):
        self.count += 1
        process = kind(
            command, self.directory / f"{kind.__name__}{self.count}.log", **{"cwd": self.directory} | options
        )
        self.callback(process.close)
        return process

    def java_command(self, *flags, jdk=17, jars=(), main="Truth"):
        class_path = ":".join(map(str, [places.compiled("java"), *jars]))
        return [places.java_home(jdk) / "bin/java", "-Xmx512m", *flags, "-cp", class_path, main]

    def jvm(self, *flags, jdk=17, jars=(), main="Truth", prefix=(), ready=True, **options):
        jvm = self.start([*prefix, *self.java_command(*flags, jdk=jdk, jars=jars, main=main)], Jvm, **options)
        if ready:
            jvm.answer()
        return jvm

    def sidecar(self, *flags, prefix=(), binary=places.SIDELIGHT, governed=False, **options):
        """Rates are fixed, so that a test gets the samples that it counts on, unless it is governed or has a budget."""
        assert {"--pid", "--match"} & set(flags) or "--pid" in prefix, "tests attach only to their own JVMs"
        fixed = ["--listen", "127.0.0.1:0", *([] if governed else ["--budget", "off"])]
        return self.start([*prefix, binary, "serve", *fixed, *flags], Sidecar, **options)

    def attach(self, jvm, *flags, **options):
        sidecar = self.sidecar("--pid", jvm.pid, *flags, **options)
        sidecar.target(jvm.pid)
        return sidecar

    def unique_jar(self):
        """A jar with Truth's classes and a name that only this lab uses, for --match."""
        jar = self.directory / f"truth-{os.urandom(6).hex()}.jar"
        manifest = self.directory / "manifest.txt"
        manifest.write_text(
            "Main-Class: Truth\nPremain-Class: Hazards\nCan-Redefine-Classes: true\nCan-Retransform-Classes: true\n"
        )
        subprocess.run(
            [places.java_home(17) / "bin/jar", "cfm", jar, manifest, "-C", places.compiled("java"), "."], check=True
        )
        return jar

    def jar_jvm(self, jar, *flags, **options):
        jvm = self.start([places.java_home(17) / "bin/java", "-Xmx256m", *flags, "-jar", jar], Jvm, **options)
        jvm.answer()
        return jvm

    def agentpath(self):
        return subprocess.check_output([places.SIDELIGHT, "agent", self.directory / "agent"], text=True).strip()
