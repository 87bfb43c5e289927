"""What is pushed, and how it travels."""

import base64
from collections import Counter

import pytest

from harness import otlp, places
from harness.backends import Certificates, GrpcBackend, HttpBackend, Pyroscope, RealCollector
from harness.processes import eventually

FAST = ["--window", "1s", "--metrics-interval", "1s"]


def work(jvm, sidecar):
    """Returns closed windows that hold all kinds of samples, once they have been sent."""
    for command in ("cpu 1", "leak 50", "lock 1"):
        jvm.ask(command)
    windows = sidecar.windows(len(sidecar.windows()) + 2)[:-1]
    eventually(lambda: sidecar.metric("export_queue_bytes") == 0, "the queue to empty")
    return windows


@pytest.mark.parametrize("jdk", [17, 25])
def test_otlp_has_the_stacks_and_totals_of_the_pprof(lab, jdk):
    backend = HttpBackend(lab)
    jvm = lab.jvm(jdk=jdk, env={"OTEL_SERVICE_NAME": "own-name", "OTEL_RESOURCE_ATTRIBUTES": "team=own,zone=a%2Cb"})
    surroundings = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"{backend.url}/base/",
        "K8S_POD_NAME": "pod-1",
        "K8S_APP_NAME": "label",
    }
    sidecar = lab.attach(jvm, *FAST, "--labels", "team=set", "--service-version", "1.2", env=surroundings)
    jvm.ask("calls 5")
    jvm.ask("slowHolder 1")
    windows = work(jvm, sidecar)
    pushed = backend.profiles()
    otlp.check_against_pprof(sidecar, pushed, windows)
    assert {each.type for each in pushed} == {"holders delay", "exceptions"} | {name for name, _ in otlp.PERIOD_TYPES}
    assert len({each.id for each in pushed}) == len(pushed)
    assert {each.period for each in pushed if each.type == "samples"} == {10**7}
    assert {each.duration for each in pushed if each.type.startswith("inuse")} == {0}
    assert {each.duration for each in pushed if not each.type.startswith("inuse")} == {10**9}
    assert {each.frame_types.get("Truth.spin", "jvm") for each in pushed} == {"jvm"}
    assert any(each.frame_types.get("Thread::call_run") == "native" for each in pushed)
    target = sidecar.target(jvm.pid)
    assert pushed[0].resource.items() >= {
        "service.name": "own-name", "service.version": "1.2", "service.instance.id": target["id"], "team": "set",
        "zone": "a,b", "process.pid": jvm.pid, "process.runtime.version": target["java_version"],
        "k8s.pod.name": "pod-1",
    }.items()  # fmt: skip
    assert {request.path for request in backend.requests} == {"/base/v1development/profiles", "/base/v1/metrics"}
    assert {(request.headers["content-type"], request.headers["content-encoding"]) for request in backend.requests} == {
        ("application/x-protobuf", "gzip")
    }
    served = otlp.profiles_of(sidecar.ok("/debug/pprof/lock", format="otlp").body)
    assert [each.type for each in served] == ["contentions", "delay"]


def test_pushed_metrics_become_the_scraped_series(lab):
    backend, jvm = HttpBackend(lab), lab.jvm()
    sidecar = lab.attach(jvm, "--window", "1s", "--otlp-endpoint", backend.url, "--probes-methods", "Truth.tick")
    eventually(lambda: "probed for" in sidecar.log, "the probe")
    jvm.ask("calls 10")
    jvm.ask("lock 1")
    assert sidecar.metric("probe_duration_seconds_count") == 10
    sidecar.control(jvm.pid, "pause")
    scraped = {
        (name, frozenset(labels.items())): value
        for name, labels, value in sidecar.series()
        if not name.endswith("_bucket")
    }
    assert sidecar.stop() == 0
    (request,) = backend.accepted("metrics")
    series = otlp.series_of(request.body)
    pushed = {(name, frozenset(labels.items())): value for _, name, labels, value in series}
    assert pushed.keys() == scraped.keys()
    settled = [key for key in scraped if key[0].split("_")[1].startswith(("sample", "lock", "windows", "probe"))]
    assert [pushed[key] for key in settled] == pytest.approx([scraped[key] for key in settled])
    assert len({resource["service.instance.id"] for resource, *_ in series}) == 2


@pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])
def test_real_collector_writes_the_same_stacks_and_totals(lab, protocol):
    collector, jvm = RealCollector(lab), lab.jvm()
    sidecar = lab.attach(jvm, *FAST, "--otlp-protocol", protocol, "--otlp-endpoint", collector.urls[protocol])
    windows = work(jvm, sidecar)
    assert sidecar.metric("exports_total", outcome="rejected") == 0
    assert sidecar.metric("export_retries_total") == 0
    written = [each for message in collector.written("profiles") for each in otlp.relayed_profiles_of(message)]
    otlp.check_against_pprof(sidecar, written, windows)
    assert "sidelight_samples_total" in {
        name for message in collector.written("metrics") for _, name, *_ in otlp.series_of(message)
    }


@pytest.mark.parametrize("proxied", [False, True], ids=["direct", "proxied"])
@pytest.mark.parametrize(("protocol", "compression"), [("http/protobuf", "none"), ("grpc", "gzip"), ("grpc", "none")])
def test_mutual_tls_headers_and_proxies(lab, protocol, compression, proxied):
    tls, proxy, secrets = Certificates(lab), HttpBackend(lab), lab.directory / "headers"
    backend = (GrpcBackend if protocol == "grpc" else HttpBackend)(lab, certificates=tls)
    secrets.write_text("# rotated\r\nAuthorization: Bearer first\r\n")
    options = {
        "ENDPOINT": backend.url,
        "PROTOCOL": protocol,
        "COMPRESSION": compression,
        "CERTIFICATE": tls.cert,
        "CLIENT_CERTIFICATE": tls.cert,
        "CLIENT_KEY": tls.key,
        "HEADERS": "x-team=a%20b+c",
        "METRICS_HEADERS": "x-team=metrics",
    }
    env = {f"OTEL_EXPORTER_OTLP_{name}": str(value) for name, value in options.items()} | (
        {"https_proxy": proxy.url} if proxied else {}
    )
    sidecar = lab.attach(lab.jvm(), *FAST, "--otlp-headers-file", secrets, env=env)
    eventually(lambda: backend.profiles() and backend.accepted("metrics"), "both signals")
    (rotated := secrets.with_suffix(".new")).write_text("authorization=Bearer second")
    rotated.replace(secrets)
    eventually(lambda: backend.requests[-1].headers["authorization"] == "Bearer second", "the new header")
    assert backend.requests[0].headers["authorization"] == "Bearer first"
    assert {request.headers["x-team"] for request in backend.accepted("profiles")} == {"a b+c"}
    assert {request.headers["x-team"] for request in backend.accepted("metrics")} == {"metrics"}
    assert bool(proxy.requests) == proxied
    assert sidecar.metric("export_retries_total") == 0


def test_untrusted_certificate_gets_nothing(lab):
    tls = Certificates(lab)
    backend = HttpBackend(lab, certificates=tls)
    sidecar = lab.attach(
        lab.jvm(), *FAST, "--otlp-endpoint", backend.url, "--otlp-cert-file", tls.cert, "--otlp-key-file", tls.key
    )
    eventually(lambda: "certificate" in sidecar.log, "the complaint")
    assert not backend.requests


def test_pyroscope_gets_grafanas_profile_types_while_otlp_hangs(lab):
    pyroscope, hanging, jvm = Pyroscope(lab), HttpBackend(lab), lab.jvm()
    hanging.answer = lambda _: ("hang", {}, b"")
    (lab.directory / "password").write_text("pa:ss\n")
    credentials = [
        "--pyroscope-tenant",
        "team-a",
        "--pyroscope-username",
        "user",
        "--pyroscope-password-file",
        "password",
    ]
    sidecar = lab.attach(
        jvm,
        *FAST,
        "--pyroscope-url",
        pyroscope.url,
        *credentials,
        "--otlp-endpoint",
        hanging.url,
        "--labels",
        "a.b-c=d",
    )
    for command in ("cpu 1", "leak 50", "lock 1"):
        jvm.ask(command)
    end = sidecar.windows(len(sidecar.windows()) + 2)[-2]["end"]
    eventually(lambda: sidecar.metric("export_queue_bytes", backend="pyroscope") == 0, "the queue to empty")
    pushes = pyroscope.pushes()
    assert set().union(*(ids for _, _, ids in pushes)) >= {
        "process_cpu:cpu:nanoseconds:cpu:nanoseconds",
        "wall:wall:nanoseconds:wall:nanoseconds",
        "goroutine:goroutine:count:goroutine:count",
        *(
            f"memory:{kind}_{value}:space:bytes"
            for kind in ("alloc", "inuse")
            for value in ("objects:count", "space:bytes")
        ),
        *(
            f"{name}:{value}:contentions:count"
            for name in ("mutex", "block")
            for value in ("contentions:count", "delay:nanoseconds")
        ),
    }
    for name, served, value in (
        ("process_cpu", "profile", "cpu"),
        ("memory", "allocs", "alloc_space"),
        ("mutex", "mutex", "delay"),
        ("block", "block", "delay"),
    ):
        parts = [
            profile.stacks(value)
            for labels, profile, _ in pushes
            if labels["__name__"] == name and profile.time // 10**6 < round(end * 1000)
        ]
        assert sum(parts, Counter()) == sidecar.profile(served, to=f"{end:.3f}").stacks(value)
    assert pushes[0][0].items() >= {"service_name": "Truth", "a_b_c": "d"}.items()
    assert pyroscope.requests[0].headers["x-scope-orgid"] == "team-a"
    assert pyroscope.requests[0].headers["authorization"] == "Basic " + base64.b64encode(b"user:pa:ss").decode()
    assert sidecar.metric("exports_total", backend="otlp", outcome="sent") == 0


def test_large_window_is_split_to_fit_with_its_totals_intact(lab):
    backend, jvm = Pyroscope(lab), lab.jvm()
    pushes = ["--otlp-endpoint", backend.url, "--pyroscope-url", backend.url, "--queue-memory", "64MiB"]
    sidecar = lab.attach(
        jvm,
        *pushes,
        "--window",
        "30m",
        "--alloc-interval",
        "256k",
        "--history-memory",
        "1GiB",
        "--frame-buffer",
        "64MiB",
    )
    jvm.ask("threadNames 200")
    jvm.ask("deep 1")
    while sidecar.metric("samples_total", event="alloc") < 18000:
        jvm.ask("variety 1")
    sidecar.control(jvm.pid, "pause")
    served = sidecar.profile("allocs", from_="-1h")
    assert len(served.samples) > 16000
    totals = sidecar.windows(1)[0]["totals"]
    assert sidecar.stop() == 0
    pprofs, pushed = backend.pushes(), backend.profiles()
    assert sum(
        (profile.stacks("alloc_space") for labels, profile, _ in pprofs if labels["__name__"] == "memory"), Counter()
    ) == served.stacks("alloc_space")
    assert sum((each.stacks for each in pushed if each.type == "alloc_space"), Counter()) == served.stacks(
        "alloc_space"
    )
    assert max(len(request.body) for request in backend.accepted("profiles")) <= 1 << 20
    assert len({each.id for each in pushed}) == len(pushed)
    (cpu,) = [each for each in pushed if each.type == "samples"]
    deep = [stack for stack in cpu.stacks if "Truth.spin" in dict(stack) and len(stack) > 900]
    assert deep
    assert {(len(stack), stack[-1][0]) for stack in deep} == {(1000, "[truncated]")}
    (wall,) = [each for each in pushed if each.type == "wall"]
    assert wall.stacks.total() == totals["wall"]["weight"]
    threads = {attributes.get("thread.name") for each in pushed for attributes in each.attributes} - {None}
    assert "[other]" in threads
    assert len(threads) == 65


def test_container_id_comes_from_the_jvms_cgroup(lab):
    places.need_root("make a mount namespace")
    container, backend = "0123456789abcdef" * 4, HttpBackend(lab)
    (lab.directory / "cgroup").write_text(f"0::/kubepods.slice/cri-containerd-{container}.scope\n")
    jvm = lab.jvm(prefix=["unshare", "--mount", "sh", "-c", 'mount --bind cgroup /proc/$$/cgroup && exec "$@"', "-"])
    lab.attach(jvm, *FAST, "--otlp-endpoint", backend.url)
    assert eventually(backend.profiles, "a push")[0].resource["container.id"] == container
