"""Scrapers: Prometheus, and those of Alloy and Parca."""

import json
import shutil
import subprocess
import urllib.parse
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from harness import accuracy, places
from harness.backends import HttpBackend
from harness.pprof import Profile
from harness.processes import eventually, fetch, free_port, is_listening

pytestmark = pytest.mark.alone

CONFIG = places.ROOT / "config"


def promtool(*arguments, **options):
    result = subprocess.run(
        [places.program("promtool"), *arguments], capture_output=True, text=True, check=False, **options
    )
    assert result.returncode == 0, result.stdout + result.stderr


def test_example_files_are_valid_and_the_alerts_fire():
    promtool("check", "config", CONFIG / "prometheus.yaml")
    promtool("test", "rules", places.ROOT / "tests/serving/alert_cases.yaml")
    subprocess.run([places.SIDELIGHT, "serve", "--check", "--config", CONFIG / "sidelight-pyroscope.yaml"], check=True)
    assert yaml.safe_load((CONFIG / "parca.yaml").read_text())["scrape_configs"]


def test_real_prometheus_scrapes_discovers_and_answers_the_dashboard(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, "--window", "1s", "--otlp-endpoint", HttpBackend(lab).url)
    jvm.ask("leak 10")
    jvm.tell("lock 120")
    promtool("check", "metrics", input=sidecar.ok("/metrics").text)
    config = yaml.safe_load(
        (CONFIG / "prometheus.yaml").read_text().replace(":6060", f":{sidecar.port}").replace("15s", "500ms")
    )
    config["scrape_configs"].append(
        {
            "job_name": "discovered",
            "scrape_interval": "1s",
            "http_sd_configs": [{"url": f"{sidecar.url}/api/v1/discovery"}],
        }
    )
    (lab.directory / "prometheus.yaml").write_text(yaml.dump(config))
    shutil.copy(CONFIG / "alerts.yaml", lab.directory)
    port = free_port()
    lab.start(
        [
            places.program("prometheus"),
            "--config.file=prometheus.yaml",
            "--storage.tsdb.path=data",
            f"--web.listen-address=127.0.0.1:{port}",
        ]
    )
    eventually(lambda: is_listening(port) and fetch(f"http://127.0.0.1:{port}/-/ready").status == 200, "Prometheus")

    def values(expression):
        answer = json.loads(
            fetch(f"http://127.0.0.1:{port}/api/v1/query?{urllib.parse.urlencode({'query': expression})}").body
        )
        assert answer["status"] == "success", answer
        return [float(series["value"][1]) for series in answer["data"]["result"] if series["value"][1] != "NaN"]

    eventually(lambda: values("up") == [1, 1], "both jobs")
    assert (
        values(f'sidelight_samples_total{{job="sidelight",pid="{jvm.pid}",service_name="Truth",event="lock"}}')[0] > 0
    )
    assert values(f'sidelight_frame_buffer_usage_ratio{{instance="{sidecar.target(jvm.pid)["id"]}"}}')[0] > 0
    for panel in json.loads((CONFIG / "grafana-dashboard.json").read_text())["panels"]:
        for target in panel["targets"]:
            expression = target["expr"].replace("$service", "Truth").replace("$__rate_interval", "1m")
            eventually(lambda expression=expression: values(expression), expression)


class Subtractor:
    """As Alloy does it: a sample is its addresses and labels, and a total that shrinks is lost."""

    def __init__(self, sidecar, path, value):
        self.scrape = lambda: sidecar.ok(f"/debug/pprof/{path}")
        self.value, self.last, self.names, self.sums = value, None, {}, Counter()

    def step(self):
        response = self.scrape()
        assert response.headers["Content-Type"] == "application/octet-stream"
        profile, totals = Profile(response.body), Counter()
        assert profile.duration == 0
        for sample in profile.samples:
            totals[tuple(frame.address for frame in sample.frames), frozenset(sample.labels.items())] += sample.values[
                self.value
            ]
            for frame in sample.frames:
                assert frame.address
                assert self.names.setdefault(frame.address, frame) == frame
        if self.last is not None:
            assert not self.last - totals, "a total has shrunk"
            self.sums += totals - self.last
        self.last = totals

    def total(self, name, **_):
        return sum(
            value for (stack, _), value in self.sums.items() if name in [self.names[address].name for address in stack]
        )


def test_subtracting_scrapes_as_alloy_does_gives_truths_totals(lab):
    jvm = lab.jvm(jdk=25)
    sidecar = lab.attach(jvm, "--window", "1s")
    allocs, mutex, block = scrapers = [
        Subtractor(sidecar, *each) for each in (("allocs", "alloc_space"), ("mutex", "delay"), ("block", "delay"))
    ]

    def scrape():
        # This one waits, and must hold up none of the others.
        assert sidecar.profile("profile", seconds=0.3).duration == 3 * 10**8
        for scraper in scrapers:
            scraper.step()

    scrape()
    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(lambda: jvm.ask("alloc 2") | jvm.ask("lock 2"))
        while not working.done():
            scrape()
    scrape()
    answer = working.result()
    totals = accuracy.against_answer(
        answer, allocs, [("Truth", f"alloc{size}") for size in ("Tiny", "Medium", "Huge")], 512 << 10, 0.05
    )
    totals += accuracy.against_answer(answer, mutex, [("Truth", "enterMonitor")], 1, 0.05)
    totals += accuracy.against_answer(answer, block, [("Truth", "enterReentrant")], 1, 0.05)
    for total in totals:
        total.check()


@pytest.mark.parametrize(("jdk", "collector"), [(8, "Parallel"), (17, "G1"), (25, "Serial")])
def test_jvm_metrics_agree_with_jstat(lab, jdk, collector):
    jvm = lab.jvm(f"-XX:+Use{collector}GC", jdk=jdk)
    sidecar = lab.attach(jvm, "--events", "cpu")
    jvm.ask("leak 60")

    def jstat(option):
        lines = subprocess.check_output(
            [places.java_home(jdk) / "bin/jstat", option, str(jvm.pid)], text=True
        ).splitlines()
        return {name: float(value) for name, value in zip(*map(str.split, lines), strict=False) if value[0].isdigit()}

    gc, classes = jstat("-gc"), jstat("-class")
    for pool, used, committed in (
        ("old", gc["OU"], gc["OC"]),
        ("metaspace", gc["MU"], gc["MC"]),
        ("eden", gc["EU"], gc["EC"]),
    ):
        assert sidecar.metric("jvm_memory_used_bytes", jvm_memory_pool_name=pool) == pytest.approx(used * 1024, abs=103)
        assert sidecar.metric("jvm_memory_committed_bytes", jvm_memory_pool_name=pool) == pytest.approx(
            committed * 1024, abs=103
        )
    assert sidecar.metric("jvm_memory_limit_bytes", jvm_memory_type="heap") == pytest.approx(512 << 20, rel=0.25)
    assert sidecar.metric("jvm_gc_duration_seconds_count") == gc["YGC"] + gc["FGC"] + gc.get("CGC", 0) > 0
    assert sidecar.metric("jvm_gc_duration_seconds_sum") == pytest.approx(gc["GCT"], abs=0.001)
    assert sidecar.metric("jvm_class_loaded_total") == classes["Loaded"]
    assert sidecar.metric("jvm_jit_compilations_total") == jstat("-compiler")["Compiled"]
    assert sidecar.metric("jvm_memory_rss_bytes") == pytest.approx(jvm.status("VmRSS") * 1024, rel=0.02)
    threads = sidecar.metric("jvm_thread_count")
    jvm.ask("idle 7")
    assert sidecar.metric("jvm_thread_count") == threads + 7


def test_jvm_metrics_need_no_shared_file_and_can_be_renamed_or_off(lab):
    for setting, expected in (("otel", {"jvm_memory_used_bytes"}), ("off", set())):
        sidecar = lab.attach(lab.jvm("-XX:+PerfDisableSharedMem"), "--metrics-jvm", setting)
        assert {name for name, _, _ in sidecar.series() if "jvm_memory_used" in name} == expected


def test_container_metrics_come_from_the_jvms_own_cgroup(lab):
    places.need_root("make a mount namespace")
    files = "echo 1000 >memory.current; echo 4096 >memory.max; "
    files += "printf 'nr_periods 9\\nnr_throttled 3\\nthrottled_usec 2500000\\n' >cpu.stat"
    script = (
        f'mount -t tmpfs none /sys/fs/cgroup && (cd /sys/fs/cgroup; {files}; ln -s . memory; ln -s . cpu) && exec "$@"'
    )
    sidecar = lab.attach(lab.jvm(prefix=["unshare", "--mount", "sh", "-c", script, "-"]))
    names = [
        "memory_usage_bytes",
        "memory_limit_bytes",
        "cpu_periods_total",
        "cpu_throttled_periods_total",
        "cpu_throttled_seconds_total",
    ]
    assert [sidecar.metric(f"container_{name}") for name in names] == [1000, 4096, 9, 3, 2.5]
