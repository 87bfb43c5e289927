"""Headless Chromium, a proxy that adds a path prefix, and made-up profiles for the reports."""

import contextlib
import gzip
import http.client
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import sync_playwright

from . import places

VIEWPORT = {"width": 1280, "height": 900}


@contextlib.contextmanager
def chromium():
    path = places.program("chromium")
    with (
        sync_playwright() as playwright,
        contextlib.closing(playwright.chromium.launch(executable_path=path, args=["--no-proxy-server"])) as browser,
    ):
        yield browser


class PrefixProxy(ThreadingHTTPServer):
    """Serves a loopback port under a prefix, and nothing outside it, as an ingress does."""

    PREFIX = "/tools/profiler"

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), Forwarder)
        self.upstream_port = port
        self.failure = None  # or the body of a 502, which it then gives for everything
        self.url = f"http://127.0.0.1:{self.server_port}{self.PREFIX}"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Forwarder(BaseHTTPRequestHandler):
    def forward(self):
        if not self.path.startswith(PrefixProxy.PREFIX):
            self.send_error(404)
            return
        if (failure := self.server.failure) is not None:
            self.send_response(502)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(failure)
            return
        headers = {name: value for name, value in self.headers.items() if name.lower() != "host"}
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.server.upstream_port)) as upstream:
            upstream.request(self.command, self.path.removeprefix(PrefixProxy.PREFIX) or "/", headers=headers)
            response = upstream.getresponse()
            self.send_response_only(response.status)
            for name, value in response.getheaders():
                self.send_header(name, value)
            with contextlib.suppress(ConnectionError):
                self.end_headers()
                self.wfile.write(response.read())

    do_GET = do_POST = forward

    def log_message(self, *_):
        pass


def varint(number):
    data = bytearray()
    while number >= 0x80:
        data.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*data, number])


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def cpu_pprof(stacks):
    """Ten seconds of CPU profile, from the samples of each stack. A stack is a tuple of names, the root first."""
    period = 10**7
    strings = ["", "samples", "count", "cpu", "nanoseconds", "Made.java"]
    samples, cpu = field(1, 1) + field(2, 2), field(1, 3) + field(2, 4)
    parts = [field(1, samples), field(1, cpu), field(9, 17 * 10**17), field(10, 10**10)]
    parts += [field(11, cpu), field(12, period)]
    ids = {}
    for number, name in enumerate(sorted({name for stack in stacks for name in stack}), 1):
        ids[name] = varint(number)
        parts.append(field(4, field(1, number) + field(4, field(1, number) + field(2, 1))))
        parts.append(field(5, field(1, number) + field(2, len(strings)) + field(4, 5)))
        strings.append(name)
    for stack, count in stacks.items():
        locations = b"".join(ids[name] for name in reversed(stack))
        parts.append(field(2, field(1, locations) + field(2, varint(count) + varint(count * period))))
    return gzip.compress(b"".join(parts + [field(6, text.encode()) for text in strings]), 1)


def write_report(stacks, path, *options):
    """What `sidelight report` makes of those stacks."""
    saved = path.with_suffix(".pb.gz")
    saved.write_bytes(cpu_pprof(stacks))
    subprocess.run([places.SIDELIGHT, "report", saved, "-f", path, *options], check=True)
    return path
