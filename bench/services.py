"""The applications that the benchmark keeps busy."""

import re
import subprocess
import time
from dataclasses import dataclass

import large_application
from harness import places, spans
from harness.processes import Jvm, Lab, Process, eventually, fetch, free_port, is_listening

CLUSTER_ID = "sidelight-benchmark-00"
FIXED_HEAP = ("-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch")


@dataclass
class Work:
    operations: int
    rate: float
    p99: float = 0


class Service:
    """A JVM, and a way to keep it busy."""

    name: str
    jvm: Process
    client: int | None = None

    def __init__(self, lab: Lab, *flags: str) -> None:
        raise NotImplementedError

    def work(self, seconds: int) -> Work:
        raise NotImplementedError


class Sql(Service):
    name = "sql"

    def __init__(self, lab: Lab, *flags: str) -> None:
        self.jvm = self.truth = lab.jvm(*FIXED_HEAP, *flags, jars=[places.extra("h2.jar")])

    def work(self, seconds: int) -> Work:
        queries = self.truth.ask(f"sql {seconds}")["queries"]
        return Work(queries, queries / seconds)


class Thrower(Sql):
    name = "sql with 100,000 exceptions a second"

    def work(self, seconds: int) -> Work:
        self.truth.ask(f"exceptionsBeside {seconds}")
        return super().work(seconds)


class Spring(Service):
    name = "Spring Boot"

    def __init__(self, lab: Lab, *flags: str) -> None:
        jars, port = f"{places.extra('spring')}/*", free_port()
        command = lab.java_command(*FIXED_HEAP, *flags, jars=[jars, places.compiled("spring", jars)], main="shop.Shop")
        self.jvm = lab.start([*command, "--server.address=127.0.0.1", f"--server.port={port}"])
        self.url = f"http://127.0.0.1:{port}/offers"
        eventually(lambda: is_listening(port) and fetch(self.url).status == 200, "the service", 120)

    def work(self, seconds: int) -> Work:
        command = ["wrk", "-t1", "-c8", "--latency", f"-d{seconds}s", self.url]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
            self.client = wrk.pid
            report = wrk.communicate()[0]
            self.client = None
        p99, unit = re.findall(r"99% +([\d.]+)(\w+)", report)[0]
        requests, rate = (re.findall(pattern, report)[0] for pattern in (r"(\d+) requests in", r"Requests/sec: +(\S+)"))
        return Work(int(requests), float(rate), float(p99) * {"us": 1e-6, "ms": 1e-3, "s": 1}[unit])


class TracedShop(Service):
    """Under the OpenTelemetry agent, with all its endpoints as busy as 64 clients can keep them. They take
    turns, since a mix that is left to chance varies by more than a profiler costs."""

    name = "the traced shop"

    def __init__(self, lab: Lab, *flags: str) -> None:
        self.service = spans.Service(lab, *FIXED_HEAP, *flags, jdk=25)
        self.jvm, self.client = self.service.jvm, self.service.load.pid

    def work(self, seconds: int) -> Work:
        began = time.monotonic()
        requests = self.service.serve(seconds, rate=10**6, slow_percent=0, order="turns")
        return Work(requests, requests / (time.monotonic() - began))


class CachedShop(Spring):
    """The same shop's shortest request: one query, whose result the database has cached."""

    name = "the traced shop's cached query"

    def __init__(self, lab: Lab, *flags: str) -> None:
        service = spans.Service(lab, *FIXED_HEAP, *flags, jdk=25)
        self.jvm, self.url = service.jvm, f"http://127.0.0.1:{service.port}/products/7"


class Kafka(Service):
    name = "Kafka"

    def __init__(self, lab: Lab, *flags: str) -> None:
        jars, port, controller = f"{places.extra('kafka')}/*", free_port(), free_port()
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "listeners": f"PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@127.0.0.1:{controller}",
            "log.dirs": lab.directory / f"kafka-{port}",
            "log.cleaner.enable": "false",
            "num.partitions": 8,
        }
        file = lab.directory / f"kafka-{port}.properties"
        file.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        storage = lab.java_command(jars=[jars], main="kafka.tools.StorageTool")
        subprocess.run([*storage, "format", "-t", CLUSTER_ID, "-c", file], check=True, capture_output=True)
        self.jvm = lab.start([*lab.java_command(*FIXED_HEAP, *flags, jars=[jars], main="kafka.Kafka"), file])
        eventually(lambda: is_listening(port), "the broker", 120)
        traffic = lab.java_command(jars=[jars, places.compiled("kafka", jars)], main="Traffic")
        self.traffic = lab.start([*traffic, f"127.0.0.1:{port}"], Jvm)
        self.traffic.answer()
        self.client = self.traffic.pid

    def work(self, seconds: int) -> Work:
        records = self.traffic.ask(f"send {seconds}")["records"]
        return Work(records, records / seconds)


class Large(Service):
    name = "the large application"

    def __init__(self, lab: Lab, *flags: str) -> None:
        self.jvm = self.large = lab.jvm(*FIXED_HEAP, *flags, jars=[large_application.compiled()], main="Large")

    def work(self, seconds: int) -> Work:
        requests = self.large.ask(f"serve {seconds}")["requests"]
        return Work(requests, requests / seconds)
