"""Backends that fail, and sidecars that die meanwhile."""

import contextlib
import gzip
import random
import shutil
import signal
import struct
import subprocess
import threading
import time
from collections import Counter

import grpc
import pytest
from opentelemetry.proto.collector.profiles.v1development.profiles_service_pb2 import ExportProfilesServiceResponse

from harness import otlp, places
from harness.backends import HANG, GrpcBackend, HttpBackend, Pyroscope
from harness.processes import eventually, free_port
from support.fuzzing import spool_file

WALL_ONLY = ["--window", "1s", "--events", "wall", "--otlp-signals", "profiles"]
NO_JVM = ["--match", "^none$"]
HTML, SIGN_IN = {"Content-Type": "Text/HTML; charset=utf-8"}, b"<!doctype html><title>Sign in</title>"


def answer_in_turn(backend, *answers):
    waiting = list(answers)
    backend.answer = lambda _: waiting.pop(0) if waiting else (200, {}, b"")


def starts(windows):
    return {round(window["start"] * 1000) for window in windows}


def pushed_starts(backend):
    return Counter(profile.start // 10**6 for profile in backend.profiles())


def test_only_what_otlp_allows_is_retried(lab):
    backend = HttpBackend(lab)
    partial = ExportProfilesServiceResponse(partial_success={"rejected_profiles": 1, "error_message": "partly so"})
    warning = ExportProfilesServiceResponse(partial_success={"error_message": "just a warning"})
    answer_in_turn(
        backend,
        (429, {"Retry-After": "2"}, b""), (502, {}, b""), (200, {}, b""),
        (503, {}, b""), (504, {}, b""), (200, {}, warning.SerializeToString()),
        (400, {}, b"\x08\x03\x12\x0bstatus text"),
        (500, {}, b"plain\ntext with s3cr3t-token and url-password"),
        (200, {}, partial.SerializeToString()),
    )  # fmt: skip
    url = backend.url.replace("//", "//user:url-password@")
    sidecar = lab.attach(
        lab.jvm(),
        *WALL_ONLY,
        "--otlp-endpoint",
        url,
        "--otlp-headers",
        "authorization=Bearer%20s3cr3t-token",
        "--log-level",
        "debug",
    )
    eventually(lambda: len(backend.requests) >= 10, "ten requests")
    bodies = [request.body for request in backend.requests[:10]]
    assert [bodies.index(body) for body in bodies] == [0, 0, 0, 3, 3, 3, 6, 7, 8, 9]
    assert backend.requests[1].time - backend.requests[0].time >= 2
    assert backend.requests[5].time - backend.requests[4].time >= 0.5
    assert (sidecar.metric("export_retries_total"), sidecar.metric("exports_total", outcome="rejected")) == (4, 3)
    assert all(
        words in sidecar.log for words in ("HTTP 400: status text", "plain\\x0atext", "partly so", "just a warning")
    )
    assert "s3cr3t" not in sidecar.log
    assert "url-password" not in sidecar.log


def test_only_what_grpc_allows_is_retried(lab):
    backend = GrpcBackend(lab)
    url = b"type.googleapis.com/google.rpc.RetryInfo"
    detail = b"\x0a" + bytes([len(url)]) + url + b"\x12\x04\x0a\x02\x08\x02"
    in_two_seconds = [("grpc-status-details-bin", b"\x08\x08\x1a" + bytes([len(detail)]) + detail)]
    codes = grpc.StatusCode
    failures = [
        (codes.RESOURCE_EXHAUSTED, in_two_seconds),
        (codes.UNAVAILABLE, []),
        (codes.RESOURCE_EXHAUSTED, []),
        (codes.INVALID_ARGUMENT, []),
    ]

    def answer(_, context):
        if failures:
            code, trailers = failures.pop(0)
            context.set_trailing_metadata(trailers)
            context.abort(code, "100% größer")
        context.set_compression(grpc.Compression.Gzip)
        partial = {"rejected_profiles": int(len(backend.requests) == 5), "error_message": "partly " * 100}
        return ExportProfilesServiceResponse(partial_success=partial).SerializeToString()

    backend.answer = answer
    sidecar = lab.attach(lab.jvm(), *WALL_ONLY, "--otlp-protocol", "grpc", "--otlp-endpoint", backend.url)
    eventually(lambda: len(backend.profiles()) >= 3, "exports in a row")
    bodies = [request.body for request in backend.requests[:6]]
    assert [bodies.index(body) for body in bodies] == [0, 0, 0, 3, 4, 5]
    assert backend.requests[1].time - backend.requests[0].time >= 2
    assert sidecar.metric("exports_total", outcome="rejected") == 3
    assert "gRPC status 3: 100% größer" in sidecar.log


@pytest.mark.parametrize("outage", ["down", HANG, 503, 429])
def test_every_window_outlives_an_outage_and_kills(lab, outage):
    port, jvm, closed = free_port(), lab.jvm(), []
    flags = [*WALL_ONLY, "--otlp-endpoint", f"http://127.0.0.1:{port}", "--spool-dir", "spool", "--otlp-timeout", "1s"]
    backend = None if outage == "down" else HttpBackend(lab, port)
    if backend:
        backend.answer = lambda _: (outage, {"Retry-After": "1"} if outage == 429 else {}, b"")
    for _ in range(2):
        sidecar = lab.attach(jvm, *flags)
        windows = sidecar.windows(3)
        assert windows[-1]["end"] - windows[0]["start"] == pytest.approx(len(windows), abs=1e-3), "sampling has paused"
        closed.extend(windows)
        eventually(lambda: len(list((lab.directory / "spool").glob("*.request"))) >= len(closed), "the spool")
        time.sleep(random.random())
        sidecar.stop(signal.SIGKILL)
    backend = backend or HttpBackend(lab, port)
    backend.answer = lambda _: (200, {}, b"")
    lab.attach(jvm, *flags)
    eventually(lambda: pushed_starts(backend).keys() >= starts(closed), "the spooled windows")
    assert set(pushed_starts(backend).values()) == {1}
    assert {otlp.profiles_of(request.body)[0].id for request in backend.requests if request.status != 200} <= {
        each.id for each in backend.profiles()
    }


def test_spool_of_format_1_opens_and_torn_files_are_counted(lab):
    backend, spool = HttpBackend(lab), lab.directory / "spool"
    spool.mkdir()
    whole = spool_file(gzip.compress(b"whole"), time.time_ns())
    files = [
        whole[:-3],
        whole[:-1] + b"?",
        b"",
        spool_file(gzip.compress(b"old"), 1),
        spool_file(b"later", time.time_ns(), version=3),
        whole,
    ]
    for number, content in enumerate(files, 1):
        (spool / f"{number:020}-0.request").write_bytes(content)
    (spool / "unfinished.tmp").write_bytes(whole[:10])
    (spool / "notes.txt").write_text("not ours")
    flags = ["--match", "^none$", "--otlp-endpoint", backend.url, "--spool-dir", spool]
    sidecar = lab.sidecar(*flags)
    eventually(lambda: sidecar.metric("exports_total", outcome="sent") == 1, "the whole file")
    assert [request.body for request in backend.requests] == [b"whole"]
    assert (sidecar.metric("exports_total", outcome="dropped"), sidecar.metric("exports_total", outcome="expired")) == (
        3,
        1,
    )
    assert {path.name for path in spool.iterdir()} == {f"{5:020}-0.request", "notes.txt"}
    second = lab.start([places.SIDELIGHT, "serve", "--listen", "127.0.0.1:0", *flags])
    assert second.popen.wait() == 1
    assert "another sidecar" in second.log


@pytest.mark.parametrize(
    "limit", [["--queue-memory", "16k"], ["--spool-dir", "spool", "--spool-size", "16k"]], ids=["memory", "spool"]
)
def test_when_full_the_oldest_goes_and_is_counted(lab, limit):
    backend, jvm = HttpBackend(lab), lab.jvm()
    backend.answer = lambda _: (503, {"Retry-After": "1"}, b"")
    sidecar = lab.attach(
        jvm,
        "--window",
        "1s",
        "--otlp-signals",
        "profiles",
        "--otlp-endpoint",
        backend.url,
        "--alloc-interval",
        "32MiB",
        *limit,
    )
    jvm.tell("variety 60")
    eventually(lambda: sidecar.metric("exports_total", outcome="dropped") >= 5, "drops")
    assert sidecar.metric("export_queue_bytes") <= 16384

    def blocks_on_disk():
        with contextlib.suppress(FileNotFoundError):  # one was dropped meanwhile
            return [sum(path.stat().st_blocks for path in lab.directory.glob("spool/*.request"))]
        return None

    assert eventually(blocks_on_disk, "a steady spool")[0] * 512 <= 16384
    # A request cannot be dropped while it is in flight.
    eventually(lambda: backend.requests[0].body not in [each.body for each in backend.requests[-2:]], "a later one")
    sidecar.control(jvm.pid, "pause")
    backend.answer = lambda _: (200, {}, b"")
    eventually(lambda: backend.profiles() and sidecar.metric("export_queue_bytes") == 0, "the rest")
    windows = sidecar.windows()
    assert starts(windows[-2:]) & pushed_starts(backend).keys()
    assert not starts(windows[:1]) & pushed_starts(backend).keys()
    assert "are being dropped" in sidecar.log


def test_full_disk_falls_back_to_memory(lab):
    places.need_root("mount a small disk")
    backend, spool = HttpBackend(lab), lab.directory / "spool"
    backend.answer = lambda _: (503, {"Retry-After": "1"}, b"")
    spool.mkdir()
    prefix = ["unshare", "--mount", "sh", "-c", f'mount -t tmpfs -o size=8k none {spool} && exec "$@"', "-"]
    sidecar = lab.attach(lab.jvm(), *WALL_ONLY, "--otlp-endpoint", backend.url, "--spool-dir", spool, prefix=prefix)
    windows = sidecar.windows(4)
    backend.answer = lambda _: (200, {}, b"")
    eventually(lambda: pushed_starts(backend).keys() >= starts(windows), "all windows")
    assert "No space left on device" in sidecar.log


def test_sigterm_delivers_the_open_window_and_the_last_metrics(lab):
    backend, jvm = HttpBackend(lab), lab.jvm()
    sidecar = lab.attach(jvm, "--window", "1h", "--otlp-endpoint", backend.url)
    jvm.ask("cpu 1")
    assert sidecar.stop() == 0
    assert any("Truth.cpuLarge" in dict(stack) for each in backend.profiles() for stack in each.stacks)
    (metrics,) = backend.accepted("metrics")
    assert [value for _, name, _, value in otlp.series_of(metrics.body) if name == "sidelight_windows_total"] == [1]


def test_sigterm_spools_the_open_window_and_exits_in_time_when_the_backend_hangs(lab):
    backend, jvm = HttpBackend(lab), lab.jvm()
    backend.answer = lambda _: (HANG, {}, b"")
    flags = ["--window", "1h", "--otlp-endpoint", backend.url, "--spool-dir", "spool", "--otlp-timeout", "1m"]
    sidecar = lab.attach(jvm, *flags)
    jvm.ask("cpu 1")
    sidecar.popen.terminate()
    try:
        assert sidecar.popen.wait(5) == 0
    except subprocess.TimeoutExpired:
        pytest.fail("the sidecar outlived shutdown-timeout")
    backend.answer = lambda _: (200, {}, b"")
    lab.sidecar("--match", "^none$", *flags)
    eventually(
        lambda: any("Truth.cpuLarge" in dict(stack) for each in backend.profiles() for stack in each.stacks),
        "the window",
    )


@pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])
def test_timeout_of_zero_is_none_but_shutdown_is_bounded(lab, protocol):
    backend = (GrpcBackend if protocol == "grpc" else HttpBackend)(lab)
    released, deadlines = threading.Event(), []
    lab.callback(released.set)

    def answer(_, context=None):
        deadlines.append(context.time_remaining() if context else None)
        if len(deadlines) > 1:
            released.wait()
        return b"" if context else (200, {}, b"")

    backend.answer = answer
    flags = ["--otlp-endpoint", backend.url, "--otlp-protocol", protocol, "--metrics-interval", "1s"]
    sidecar = lab.sidecar(*NO_JVM, *flags, "--shutdown-timeout", "1s", env={"OTEL_EXPORTER_OTLP_TIMEOUT": "0"})
    eventually(lambda: len(deadlines) == 2, "a request that hangs")
    assert (sidecar.metric("exports_total", outcome="sent"), sidecar.metric("export_retries_total")) == (1, 0)
    assert all(left is None or left > 10**8 for left in deadlines)
    assert sidecar.stop() == 0


def test_pyroscope_gets_every_window_after_its_writers_were_down(lab):
    backend, jvm = Pyroscope(lab), lab.jvm()
    backend.writers_are_down = True
    flags = [*WALL_ONLY, "--pyroscope-url", backend.url, "--spool-dir", "spool"]
    sidecar = lab.attach(jvm, *flags)
    windows = sidecar.windows(2)
    eventually(lambda: len(backend.requests) >= 2, "a second attempt")
    assert sidecar.metric("exports_total", outcome="rejected") == 0
    assert sidecar.stop() == 0
    backend.writers_are_down = False
    lab.sidecar(*NO_JVM, *flags)
    eventually(lambda: {profile.time // 10**6 for _, profile, _ in backend.pushes()} >= starts(windows), "the windows")


def spool_one_request(lab, backend, queue):
    """Returns the file, and the flags of a sidecar that sends it and nothing else."""
    path = lab.directory / f"spool/{1:020}-{0 if queue == 'otlp' else 2}.request"
    path.parent.mkdir()
    path.write_bytes(spool_file(gzip.compress(b"profile"), time.time_ns()))
    destination = "--otlp-endpoint" if queue == "otlp" else "--pyroscope-url"
    return path, [*NO_JVM, "--otlp-signals", "profiles", "--spool-dir", path.parent, destination, backend.url]


PROTOBUF, JSON = {"Content-Type": "application/x-protobuf"}, {"Content-Type": "application/json"}
EITHER = {
    "sign-in page": ((200, HTML, SIGN_IN), "kept"),
    "page with no type": ((200, {}, SIGN_IN), "kept"),
    "page that claims to be protobuf": ((200, PROTOBUF, SIGN_IN), "kept"),
    "empty page": ((200, HTML, b""), "kept"),
    "huge page": ((200, {}, SIGN_IN * 200_000), "kept"),
    "text that parses": ((200, {"Content-Type": "text/plain"}, b"hi"), "kept"),
    "other JSON": ((200, JSON, b'{"error": "sign in"}'), "kept"),
    "redirect": ((302, {"Location": "/sign-in"}, b""), "kept"),
    "page of a 401": ((401, HTML, SIGN_IN), "kept"),
    "page of a 413": ((413, HTML, b"<h1>Too large</h1>"), "rejected"),
    "own 401": ((401, {}, b"wrong password"), "rejected"),
    "no content": ((204, {}, b""), "sent"),
    "later fields": ((200, PROTOBUF, b"\x10\x01"), "sent"),
    "gzipped": ((200, PROTOBUF | {"Content-Encoding": "gzip"}, gzip.compress(b"")), "sent"),
}
OUTCOMES = {
    "otlp": EITHER | {
        "JSON": ((200, JSON, b'{"partialSuccess": {}}'), "sent"),
        "JSON that rejects": ((200, JSON, b'{"partialSuccess": {"rejectedProfiles": "1"}}'), "rejected"),
        "408": ((408, {}, b""), "rejected"),
    },
    "pyroscope": EITHER | {str(status): ((status, {}, b""), "kept") for status in (408, 500, 501, 507)},
}  # fmt: skip


@pytest.mark.parametrize(("queue", "case"), [(queue, case) for queue, cases in OUTCOMES.items() for case in cases])
def test_outcome_of_a_request_by_its_answer(lab, queue, case):
    backend, (answer, expected) = HttpBackend(lab), OUTCOMES[queue][case]
    backend.answer = lambda _: answer
    path, flags = spool_one_request(lab, backend, queue)
    sidecar = lab.sidecar(*flags)
    eventually(lambda: sidecar.metric("export_retries_total") or sidecar.metric("exports_total"), "the outcome")
    outcomes = [outcome for outcome in ("sent", "rejected") if sidecar.metric("exports_total", outcome=outcome)]
    assert outcomes + ["kept"] * path.exists() == [expected]


@pytest.fixture
def stepped_clock(lab):
    """The variables that give a sidecar a wall clock of its own, and the function that sets it off by some hours."""
    library, offset = places.BUILD / "tests/libstepped_clock.so", lab.directory / "offset"

    def step(hours):
        offset.with_suffix(".new").symlink_to(str(hours * 3600))
        offset.with_suffix(".new").rename(offset)

    return {"LD_PRELOAD": str(library), "CLOCK_OFFSET_LINK": str(offset)}, step


def test_spool_of_the_first_release_is_delivered_whole(lab, stepped_clock):
    """Commit 58ab508 wrote the fixture while its backends were down: three windows of a spinning JVM, and metrics."""
    spool = shutil.copytree(places.ROOT / "tests/delivery/fixtures/spool_format_1", lab.directory / "spool")
    header = struct.Struct("<8sIIqQ")
    files = {path.name: path.read_bytes() for path in sorted(spool.iterdir())}
    _, _, version, made_at, _ = header.unpack_from(next(iter(files.values())))
    assert version == 1

    def bodies(queue):
        return [file[header.size :] for name, file in files.items() if name.endswith(f"-{queue}.request")]

    # The sidecar's clock is set to the day of the fixture, which would have expired otherwise.
    env, step = stepped_clock
    step(round((made_at / 1e9 - time.time()) / 3600) + 1)
    backend = HttpBackend(lab)
    destinations = ["--otlp-endpoint", backend.url, "--pyroscope-url", backend.url, "--metrics-interval", "1h"]
    sidecar = lab.sidecar(*NO_JVM, *destinations, "--spool-dir", spool, "--spool-max-age", "3h", env=env)
    eventually(lambda: not any(spool.iterdir()), "the spool to empty")

    def received(kind):
        return [request.body for request in backend.accepted(kind)]

    assert [len(bodies(queue)) for queue in range(3)] == [3, 1, 3]
    assert received("profiles") == [gzip.decompress(body) for body in bodies(0)]
    assert received("metrics") == [gzip.decompress(body) for body in bodies(1)]
    assert received("push") == bodies(2)
    assert sidecar.metric("exports_total") == sidecar.metric("exports_total", outcome="sent") == len(files)


def outage_of_metrics(lab, *flags):
    backend = HttpBackend(lab)
    backend.answer = lambda _: (503, {"Retry-After": "1"}, b"")
    return backend, [*NO_JVM, "--otlp-endpoint", backend.url, "--metrics-interval", "1s", *flags]


@pytest.mark.parametrize("place", ["memory", "spool", "spool and a restart"])
def test_clock_step_expires_nothing(lab, stepped_clock, place):
    env, step = stepped_clock
    backend, flags = outage_of_metrics(lab, *["--spool-dir", "spool"] * (place != "memory"))
    sidecar = lab.sidecar(*flags, env=env)
    first = eventually(lambda: backend.requests, "an attempt")[0].body
    if "restart" in place:
        sidecar.stop(signal.SIGKILL)
    step(2)
    if "restart" in place:
        sidecar = lab.sidecar(*flags, env=env)
    attempts = len(backend.requests)
    eventually(lambda: len(backend.requests) > attempts + 1, "attempts after the step")
    backend.answer = lambda _: (200, {}, b"")
    assert eventually(lambda: backend.accepted("metrics"), "a delivery")[0].body == first
    assert sidecar.metric("exports_total", outcome="expired") == 0
    success = eventually(lambda: sidecar.metric("export_last_success_timestamp_seconds"), "the count")
    assert success > time.time() + 3600, "the clock has not been stepped"


def test_old_requests_expire_though_the_clock_was_set_back(lab, stepped_clock):
    env, step = stepped_clock
    backend, flags = outage_of_metrics(lab, "--spool-dir", "spool")
    sidecar = lab.sidecar(*flags, env=env)
    eventually(lambda: backend.requests, "an attempt")
    sidecar.stop(signal.SIGKILL)
    waiting = len(list(lab.directory.glob("spool/*.request")))
    step(-2)
    time.sleep(1)
    sidecar = lab.sidecar(*flags, "--spool-max-age", "1s", "--metrics-interval", "1h", env=env)
    assert sidecar.metric("exports_total", outcome="expired") == waiting > 0
