"""Backends on loopback: one that records HTTP, one for gRPC, a proxy, and certificates for them."""

import contextlib
import gzip
import json
import re
import select
import socket
import ssl
import struct
import subprocess
import threading
import time
import urllib.parse
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc

from . import otlp, places
from .pprof import Profile, fields, one
from .processes import eventually, fetch, free_port, is_listening

HANG = "hang"


@dataclass
class Received:
    path: str
    headers: dict
    body: bytes
    time: float
    status: object = 200


class Recorder:
    def __init__(self):
        self.requests = []

    def accepted(self, kind):
        return [request for request in list(self.requests) if kind in request.path.lower() and request.status == 200]

    def profiles(self):
        found = [otlp.profiles_of(request.body) for request in self.accepted("profiles")]
        assert all(len(profiles) == 1 for profiles in found), (
            "one profile a request, so that a retry cannot count twice"
        )
        return [profiles[0] for profiles in found]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_POST(self):
        backend, length = self.server.backend, int(self.headers["Content-Length"])
        body = self.rfile.read(length)
        if len(body) < length:
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Received(
            self.path,
            headers,
            gzip.decompress(body) if headers.get("content-encoding") == "gzip" else body,
            time.monotonic(),
        )
        request.status, extra_headers, answer = backend.answer(request)
        backend.requests.append(request)
        if request.status == HANG:
            self.close_connection = True
            self.rfile.read(1)
            return
        self.send_response(request.status)
        for name, value in (extra_headers | {"Content-Length": len(answer)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer)

    def do_CONNECT(self):
        host, port = self.path.rsplit(":", 1)
        assert host in ("127.0.0.1", "localhost")
        self.server.backend.requests.append(Received(self.path, {}, b"", time.monotonic()))
        self.close_connection = True
        with socket.create_connection(("127.0.0.1", int(port))) as upstream:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            ends = {upstream: self.connection, self.connection: upstream}
            while data := (ready := select.select(list(ends), [], [])[0][0]).recv(65536):
                ends[ready].sendall(data)


class QuietServer(ThreadingHTTPServer):
    def handle_error(self, *_):
        """Sidecars are killed in mid-request on purpose."""


class HttpBackend(Recorder):
    """Set answer to a function from a request to (status, headers, body). It is a proxy for CONNECT too."""

    def __init__(self, lab, port=0, certificates=None):
        super().__init__()
        self.answer = lambda _: (200, {}, b"")
        server = QuietServer(("127.0.0.1", port), Handler)
        server.backend = self
        if certificates:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificates.cert)
            context.verify_mode = ssl.CERT_REQUIRED
            context.load_cert_chain(certificates.cert, certificates.key)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        self.url = f"{'https' if certificates else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        lab.callback(server.server_close)
        lab.callback(server.shutdown)


class GrpcBackend(Recorder, grpc.GenericRpcHandler):
    """Set answer to a function from a request and its context to the reply's bytes."""

    def __init__(self, lab, certificates=None):
        super().__init__()
        self.answer = lambda *_: b""
        server = grpc.server(ThreadPoolExecutor(4), [self])
        if certificates:
            pair = certificates.key.read_bytes(), certificates.cert.read_bytes()
            port = server.add_secure_port(
                "127.0.0.1:0", grpc.ssl_server_credentials([pair], pair[1], require_client_auth=True)
            )
        else:
            port = server.add_insecure_port("127.0.0.1:0")
        self.url = f"{'https' if certificates else 'http'}://127.0.0.1:{port}"
        server.start()
        lab.callback(server.stop, 0)

    def service(self, details):
        def handle(body, context):
            request = Received(details.method, dict(details.invocation_metadata), body, time.monotonic(), None)
            self.requests.append(request)
            reply = self.answer(request, context)
            request.status = 200
            return reply

        return grpc.unary_unary_rpc_method_handler(handle)


class RealCollector:
    """An OpenTelemetry Collector with the example configuration."""

    def __init__(self, lab):
        ports = {"http/protobuf": free_port(), "grpc": free_port()}
        self.directory = lab.directory
        self.urls = {protocol: f"http://127.0.0.1:{port}" for protocol, port in ports.items()}
        addresses = {"OTLP_HTTP": f"127.0.0.1:{ports['http/protobuf']}", "OTLP_GRPC": f"127.0.0.1:{ports['grpc']}"}
        config = places.ROOT / "config/otel-collector.yaml"
        self.process = lab.start(
            [places.extra("otelcol"), "--feature-gates=service.profilesSupport", "--config", config], env=addresses
        )
        eventually(lambda: all(map(is_listening, ports.values())) or not self.process.alive, "the Collector")
        assert self.process.alive, self.process.log

    def written(self, signal):
        """Stops it, and gives the messages in that signal's file."""
        self.process.stop()
        data, at = (self.directory / f"{signal}.pb").read_bytes(), 0
        while at < len(data):
            (length,) = struct.unpack_from(">I", data, at)
            yield data[at + 4 : at + 4 + length]
            at += 4 + length


class Prometheus3:
    """A real one that scrapes nothing, and takes OTLP."""

    def __init__(self, lab):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        (lab.directory / "prometheus.yml").touch()
        flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address=127.0.0.1:{port}"]
        self.process = lab.start([places.extra("prometheus3"), "--web.enable-otlp-receiver", *flags])
        eventually(lambda: is_listening(port) and fetch(f"{self.url}/-/ready").status == 200, "Prometheus")

    def query(self, expression):
        """The labels and the value of each series."""
        answer = json.loads(fetch(f"{self.url}/api/v1/query?{urllib.parse.urlencode({'query': expression})}").body)
        assert answer["status"] == "success", answer
        return [(series["metric"], float(series["value"][1])) for series in answer["data"]["result"]]


class PyroscopeReceiver:
    """Pyroscope's own service and messages, with no store behind them."""

    def __init__(self, lab):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.process = lab.start([places.extra("pyroscope-receiver"), f"127.0.0.1:{port}"])
        eventually(lambda: is_listening(port), "the receiver")

    def pushes(self):
        """The labels and the profile of each. A field that is zero is left out."""
        pushes = map(json.loads, self.process.log.split("\n")[:-1])
        return [({pair["name"]: pair["value"] for pair in each["labels"]}, each["profile"]) for each in pushes]


class Certificates:
    """One self-signed certificate, which serves as authority, server and client."""

    def __init__(self, lab, name="tls", host="IP:127.0.0.1"):
        self.cert, self.key = lab.directory / f"{name}.crt", lab.directory / f"{name}.key"
        command = [
            places.program("openssl"),
            "req",
            "-x509",
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
            "-nodes",
        ]
        subject = ["-subj", f"/CN={name}", "-addext", f"subjectAltName={host}", "-days", "2"]
        subprocess.run([*command, *subject, "-out", self.cert, "-keyout", self.key], check=True, capture_output=True)


class Pyroscope(HttpBackend):
    """Takes its own API and OTLP. While its writers are down, it answers 500."""

    def __init__(self, lab):
        super().__init__(lab)
        self.writers_are_down = False
        self.answer = self.answer_as_pyroscope

    def answer_as_pyroscope(self, request):
        if self.writers_are_down:
            return 500, {"Content-Type": "application/json"}, b'{"code":"unknown","message":"service is unavailable"}'
        return 200, {"Content-Type": request.headers["content-type"]}, b""

    def pushes(self):
        """What it has kept, which is one profile for each series and millisecond, as pyroscope_push gives them."""
        pushes = map(pyroscope_push, self.accepted("push"))
        return list({(frozenset(each[0].items()), each[1].time // 10**6): each for each in pushes}.values())

    def profiles(self):
        """The same of OTLP."""
        sent = super().profiles()
        return list(
            {(frozenset(each.resource.items()), each.type, each.start // 10**6): each for each in sent}.values()
        )


def pyroscope_push(request):
    """Applies Pyroscope's default limits, and returns the series' labels, its profile and its profile type ids."""
    assert request.path.endswith("/push.v1.PusherService/Push")
    assert request.headers["content-type"] == "application/proto"
    series = fields(one(fields(request.body), 1))
    pairs = [(one(label, 1).decode(), one(label, 2).decode()) for label in map(fields, series[1])]
    labels, profile = dict(pairs), Profile(one(fields(one(series, 2)), 1))
    internal_labels = 6
    assert len(labels) == len(pairs)
    assert all(re.fullmatch(r"[A-Za-z_]\w*", name) and len(value) <= 2048 for name, value in pairs)
    assert labels["service_name"]
    assert labels["__delta__"] == "false"
    assert profile.size <= 2 << 20
    assert 0 < len(profile.samples) <= 16000
    assert -600 < time.time() - profile.time / 1e9 < 3600
    for sample in profile.samples:
        assert len(sample.frames) <= 1000
        assert len(labels) + len(sample.labels) + internal_labels <= 30
    return (
        labels,
        profile,
        {":".join([labels["__name__"], *sample_type, *profile.period_type]) for sample_type in profile.sample_types},
    )


@contextlib.contextmanager
def raw_connections(port, count):
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(socket.create_connection(("127.0.0.1", port))) for _ in range(count)]
