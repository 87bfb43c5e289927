"""Bad requests, limits, rights and TLS."""

import base64
import http.client
import json
import shutil
import socket
import ssl
import time
import urllib.request

import pytest

from harness import places
from harness.backends import Certificates, raw_connections
from harness.processes import eventually, fetch
from support.reports import sidelight

NOBODY = ["--match", "^no JVM has this name$"]


@pytest.fixture(scope="module")
def sidecar(shared_lab):
    return shared_lab.attach(shared_lab.jvm())


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("profile?seconds=abc", 400, "seconds"),
        ("profile?seconds=0", 400, "0.001 to 3600"),
        ("profile?seconds=-1", 400, "seconds"),
        ("profile?seconds=3601", 400, "3600"),
        ("profile?seconds=99999999999999999999999", 400, "3600"),
        ("profile?second=1", 400, 'did you mean "seconds"'),
        ("profile?seconds=1&from=-1m", 400, "one or the other"),
        ("profile?from=yesterday", 400, "RFC 3339"),
        ("profile?from=-5", 400, "-5m"),
        ("profile?from=now&to=-1m", 400, "before"),
        ("profile?from=-1m&format=png", 400, "collapsed"),
        ("heap?value=cpu", 400, "inuse_space"),
        ("heap?threads=maybe", 400, "neither"),
        ("heap?target=" + "x" * 3000, 400, "2048"),
        ("heap?target=a%00b", 400, "zero"),
        ("heap?" + "&".join(["gc=1"] * 100), 400, "64 parameters"),
        ("heap?target=%0D%0ASet-Cookie:%20a%3Cb%3E%FF", 404, r"\x0d\x0aSet-Cookie: a<b>\xff"),
        ("nothing", 404, "goroutine"),
        ("cache-misses", 404, "events setting"),
        ("profile?from=1000&to=2000", 404, "oldest"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_request_names_its_cause(sidecar, path, status, words):
    response = sidecar.get(f"/debug/pprof/{path}")
    assert response.status == status
    assert words in response.text
    assert response.text.count("\n") == 1
    assert response.headers["X-Go-Pprof"]
    assert response.headers["Content-Type"].startswith("text/plain")
    assert response.headers["X-Content-Type-Options"] == "nosniff"
    assert "Set-Cookie" not in response.headers


def test_without_a_jvm_it_is_healthy_and_says_so(lab):
    alone = lab.sidecar(*NOBODY)
    assert alone.ok("/healthz").text == "ok\n"
    assert alone.targets() == alone.windows() == []
    assert alone.get("/debug/pprof/heap").status == 503
    assert alone.get("/healthz", method="DELETE").status == 405
    assert "/debug/pprof/wall" in alone.ok("/debug/pprof/").text
    second = lab.start([places.SIDELIGHT, "serve", *NOBODY, "--listen", f"127.0.0.1:{alone.port}"])
    assert second.popen.wait() == 1
    assert "Address already in use" in second.log
    assert alone.stop() == 0


def test_waiting_requests_have_a_limit_and_a_hang_up_frees_one(sidecar):
    with raw_connections(sidecar.port, 64) as waiting:
        for client in waiting:
            client.sendall(b"GET /debug/pprof/profile?seconds=3600 HTTP/1.1\r\nHost: localhost\r\n\r\n")
        # A probe of our own would take one of the places.
        eventually(lambda: sidecar.status("Threads") >= 64, "the requests to arrive")
        time.sleep(1)
        refusal = sidecar.get("/debug/pprof/heap")
        assert (refusal.status, refusal.headers["Retry-After"]) == (429, "1")
        assert sidecar.get("/healthz").status == sidecar.get("/metrics").status == 200
        waiting[0].close()
        eventually(lambda: sidecar.get("/debug/pprof/heap").status == 200, "the place to be freed")


def test_slow_clients_cannot_keep_others_out(sidecar):
    with raw_connections(sidecar.port, 600) as slow:
        slow[-1].sendall(b"GET /metrics HTTP/1.1\r\n")
        assert sidecar.get("/healthz").status == sidecar.get("/metrics").status == 200
        eventually(lambda: sidecar.status("Threads") < 270, "the oldest to be closed")
        slow[-1].settimeout(1)

        def is_cut_off():
            try:
                slow[-1].sendall(b"Trickle: on\r\n")
                return slow[-1].recv(1) == b""
            except TimeoutError:
                return False
            except ConnectionError:
                return True

        eventually(is_cut_off, "the deadline for a request")


def test_pause_resume_and_detach(lab):
    jvm = lab.jvm()
    own = lab.attach(jvm)
    assert own.control(jvm.pid, "pause")["state"] == "paused"
    assert {value for name, _, value in own.series() if name == "sidelight_event_active"} == {0}
    eventually(lambda: jvm.timers() == 0, "the timers to stop")
    jvm.ask("alloc 1")
    assert own.get("/debug/pprof/profile", seconds=1).status == 409
    assert own.control(jvm.pid, "resume")["state"] == "profiling"
    assert not own.past("allocs").under("Truth.allocTiny")
    assert own.control(jvm.pid, "detach")["reason"] == "detached"
    eventually(jvm.is_dormant, "the agent to go dormant")
    own.control(jvm.pid, "resume")
    own.target(jvm.pid)
    jvm.ask("alloc 1")
    assert own.past("allocs").under("Truth.allocTiny")


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://evil.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "evil.example", "Origin": "http://evil.example"},
    ],
)
def test_another_sites_page_cannot_control(sidecar, headers):
    path = f"/api/v1/targets/{sidecar.targets()[0]['id']}/pause"
    assert sidecar.get(path, method="POST", headers=headers).status == 403
    assert sidecar.get(path).status == 405
    assert sidecar.targets()[0]["state"] == "profiling"


READS = ["/", "/debug/pprof/", "/api/v1/targets", "/api/v1/discovery"]
OPEN = ["/healthz", "/metrics"]


def statuses(port, paths, host, source="127.0.0.1", destination="127.0.0.1", method="GET", headers=None):
    found = set()
    for path in paths:
        client = http.client.HTTPConnection(destination, port, source_address=(source, 0))
        client.request(method, path, headers={"Host": host} | (headers or {}))
        found.add(client.getresponse().status)
        client.close()
    return found


def may_control(port, *client):
    """There is no such JVM, which only a client with the right is told."""
    (status,) = statuses(port, ["/api/v1/targets/1/pause"], *client, method="POST")
    return {404: True, 403: False}[status]


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *[(own, 200) for own in ("localhost", "LocalHost:9000", "127.0.0.1:6060", "[::1]:6060", "10.1.2.3")],
        *[(other, 403) for other in ("evil.example:6060", "localhost.evil.example", "127.0.0.1.evil.example")],
        *[(malformed, 403) for malformed in ("[evil.example]", "[::1", "localhost:1@evil.example", "")],
    ],
)
def test_a_name_that_was_pointed_at_loopback_cannot_read(sidecar, host, status):
    assert statuses(sidecar.port, [*READS, "/debug/pprof/heap"], host) == {status}
    assert statuses(sidecar.port, OPEN, host) == {200}


@pytest.mark.parametrize("listen", [":0", "0.0.0.0:0"])
@pytest.mark.parametrize("read", ["any", "loopback"])
def test_a_loopback_client_has_localhost_at_both_ends_and_as_its_host(lab, listen, read):
    port = lab.sidecar(*NOBODY, "--listen", listen, *["--http-read", read] * (read != "any")).port
    for client, is_loopback in [
        (("localhost:16060", "127.0.0.1", "127.0.0.1"), True),  # kubectl port-forward
        (("127.0.0.1", "127.0.0.1", "127.0.0.1"), True),
        (("localhost", "127.0.0.6", "127.0.0.1"), False),  # Istio's source
        (("localhost", "127.0.0.1", "127.0.0.2"), False),
        (("10.1.2.3:6060", "127.0.0.1", "127.0.0.1"), False),  # a proxy in the pod
        (("shop.retail.svc", "127.0.0.1", "127.0.0.1"), False),
    ]:
        assert may_control(port, *client) == is_loopback, client
        assert statuses(port, READS, *client) == {200 if is_loopback or read == "any" else 403}, client
        assert statuses(port, OPEN, *client) == {200}, client


def test_a_token_reads_from_anywhere_and_by_any_name(lab):
    (lab.directory / "token").write_text("opensesame")
    port = lab.sidecar(*NOBODY, "--http-read", "loopback", "--http-token-file", "token").port
    assert statuses(port, READS, "profiler.example", "127.0.0.6", headers={"Authorization": "Bearer opensesame"}) == {
        200
    }
    assert statuses(port, READS, "localhost") == {401}


@pytest.mark.parametrize("tls", [False, True], ids=["http", "https"])
def test_a_command_is_a_loopback_client_of_a_sidecar_that_listens_everywhere(lab, tls):
    pair, jvm = Certificates(lab, host=f"DNS:{socket.gethostname()}"), lab.jvm()
    secure = ["--http-tls-cert-file", pair.cert, "--http-tls-key-file", pair.key] * tls
    own = lab.sidecar("--pid", jvm.pid, "--listen", ":0", "--http-read", "loopback", *secure)
    eventually(lambda: "(Truth): profiling" in own.log, "the attach")
    sidelight(lab, "start", "--ca-file", pair.cert, jvm.pid)
    jvm.ask("cpu 1")
    assert "Truth.spin" in sidelight(lab, "stop", "-o", "collapsed", "--ca-file", pair.cert, jvm.pid).stdout


def test_a_command_refuses_a_token_that_is_not_utf_8(lab, sidecar):
    (lab.directory / "token").write_text("opensesame", encoding="utf-16-le")
    assert "not UTF-8" in sidelight(lab, "status", "--token-file", "token", sidecar.url, status=1).stderr


def test_control_can_be_off(lab):
    assert lab.sidecar(*NOBODY, "--http-control", "off").get("/api/v1/targets/1/pause", method="POST").status == 403


def test_token_guards_all_but_health_and_metrics_and_can_rotate(lab):
    token = lab.directory / "token"
    token.write_text("\ufefffirst-secret\r\n")
    guarded = lab.sidecar(*NOBODY, "--http-token-file", token, "--http-control", "token")

    def status(path, secret, method="GET"):
        return guarded.get(path, method, {"Authorization": f"Bearer {secret}"}).status

    assert guarded.get("/healthz").status == guarded.get("/metrics").status == 200
    assert {
        guarded.get(path).status for path in ("/", "/api/v1/targets", "/api/v1/discovery", "/debug/pprof/heap")
    } == {401}
    assert (status("/", "first-secret"), status("/", "first-secre")) == (200, 401)
    assert (
        status("/api/v1/targets/1/pause", "first-secret", "POST"),
        status("/api/v1/targets/1/pause", "", "POST"),
    ) == (404, 401)
    token.write_text("second-secret")
    assert (status("/", "first-secret"), status("/", "second-secret")) == (401, 200)
    token.write_text("")
    assert status("/", "") == 401
    assert "secret" not in guarded.log


def test_token_is_also_the_password_of_any_user(lab):
    token = lab.directory / "token"
    token.write_text("open:sesäme")
    guarded = lab.sidecar(*NOBODY, "--http-token-file", token)

    def status(credentials):
        return guarded.get("/", "GET", {"Authorization": f"Basic {credentials}"}).status

    def status_of_pair(pair):
        return status(base64.b64encode(pair.encode()).decode())

    assert {status_of_pair(f"{user}:open:sesäme") for user in ("", "me", "ann", "anne")} == {200}
    assert {status_of_pair(pair) for pair in ("open:sesäme", "me:open", "me:", "me", "")} == {401}
    assert {status(broken) for broken in ("=", "====", "!!!!", "A")} == {401}


def test_tls_picks_up_a_rotated_certificate(lab):
    served, first, second = (Certificates(lab, name) for name in ("served", "first", "second"))
    shutil.copy(first.cert, served.cert)
    shutil.copy(first.key, served.key)
    secure = lab.sidecar(*NOBODY, "--http-tls-cert-file", served.cert, "--http-tls-key-file", served.key)

    def status_trusting(certificates):
        handler = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=certificates.cert))
        return fetch(
            f"{secure.url}/healthz", opener=urllib.request.build_opener(urllib.request.ProxyHandler({}), handler)
        ).status

    assert status_trusting(first) == 200
    shutil.copy(second.cert, served.cert)
    assert status_trusting(first) == 200, "half a rotation must leave the old pair in use"
    shutil.copy(second.key, served.key)
    assert status_trusting(second) == 200


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_a_jvms_names_stay_text_in_every_output(lab, log_format):
    service = 'a"b\\c\nd} 1\n<script>\x1b[2J'
    jar = lab.unique_jar().rename(lab.directory / 'x"\n\x1b[31m;.jar')
    jvm = lab.jar_jvm(jar, f"-Dotel.service.name={service}")
    own = lab.attach(jvm, "--log-format", log_format)
    target = own.target(jvm.pid)
    assert (target["name"], target["service_name"]) == (jar.name, service)
    assert own.metric("target_info", service_name='a\\"b\\\\c\\nd} 1\\n<script>\x1b[2J') == 1
    summary = own.ok("/debug/pprof/goroutine", format="summary").text
    assert "\x1b" not in summary + own.log
    assert "\\x0a<script>" in summary
    lines = own.log.splitlines()
    if log_format == "json":
        assert any(jar.name in json.loads(line)["message"] for line in lines)
    else:
        assert all(line[:4].isdigit() for line in lines)
