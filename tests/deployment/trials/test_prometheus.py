"""OTLP metrics, in a real Prometheus 3."""

import json

import pytest

from harness import places
from harness.backends import Prometheus3
from harness.processes import eventually


def key_of(name, labels):
    """Prometheus adds job and instance, drops an empty label, and spells numbers in its own way."""
    own = {key: value for key, value in labels.items() if value and key not in ("__name__", "job", "instance")}
    return name, frozenset((key, float(value) if key == "le" else value) for key, value in own.items())


def test_prometheus_3_makes_the_scraped_series_of_the_pushed_metrics(lab):
    prometheus, jvm = Prometheus3(lab), lab.jvm()
    pushing = [f"--otlp-endpoint={prometheus.url}/api/v1/otlp", "--otlp-signals=metrics", "--metrics-interval=1s"]
    sidecar = lab.attach(jvm, "--window=1s", "--probes-methods=Truth.tick", *pushing)
    eventually(lambda: "probed for" in sidecar.log, "the probe")
    for command in ("calls 10", "leak 10", "lock 1"):
        jvm.ask(command)
    for panel in json.loads((places.ROOT / "config/grafana-dashboard.json").read_text())["panels"]:
        for target in panel["targets"]:
            expression = target["expr"].replace("$service", "Truth").replace("$__rate_interval", "1m")
            eventually(lambda expression=expression: prometheus.query(expression), expression)

    instance = sidecar.target(jvm.pid)["id"]
    sidecar.control(jvm.pid, "pause")
    assert (sidecar.metric("exports_total", outcome="rejected"), sidecar.metric("export_retries_total")) == (0, 0)
    scraped = {key_of(name, labels): value for name, labels, value in sidecar.series()}
    assert sidecar.stop() == 0
    # A series that has ended stays visible for a while, so this asks for those of the last push.
    names = {labels["__name__"] for labels, _ in prometheus.query('{__name__=~"sidelight_.+"}')}
    ((_, last),) = prometheus.query("timestamp(sidelight_build_info)")
    series = {name: prometheus.query(f"{name} and timestamp({name}) > {last - 0.001}") for name in names}
    stored = {key_of(name, labels): value for name in names for labels, value in series[name]}
    assert stored.keys() == scraped.keys()
    settled = [key for key in scraped if key[0].split("_")[1].startswith(("sample", "lock", "windows", "probe"))]
    assert [stored[key] for key in settled] == pytest.approx([scraped[key] for key in settled])
    ((labels, calls),) = series["sidelight_probe_duration_seconds_count"]
    assert (labels["job"], labels["instance"], calls) == ("Truth", instance, 10)
