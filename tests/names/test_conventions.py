"""What other tools expect of a profile: paths that pprof finds, and OpenTelemetry's semantic conventions."""

import re
import shutil

import pytest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest

from harness import otlp, places
from harness.backends import HttpBackend
from harness.pprof import Profile
from harness.processes import Jvm, eventually
from support.natives import run

HOT = "shop.cart.Prices$Tax.add"
PATH = "shop/cart/Prices.java"


def test_pprof_lists_the_source_of_a_class_in_a_package(lab):
    (lab.directory / "src/shop/cart").mkdir(parents=True)
    shutil.copy(places.ROOT / "workloads/names/Prices.java", lab.directory / "src" / PATH)
    jvm = lab.jvm("-Xint", jars=[places.compiled("names")], main="shop.cart.Prices")
    sidecar = lab.attach(jvm)
    eventually(lambda: sidecar.past("profile").total(HOT, value="samples") > 20, "samples")
    sidecar.control(jvm.pid, "pause")
    jvm.close()

    def served(**parameters):
        return sidecar.ok("/debug/pprof/profile", from_="-1h", **parameters).body

    saved = lab.directory / "cpu.pb.gz"
    for shaping in ({"simple": "true"}, {"signatures": "true", "annotate": "true"}, {}):
        saved.write_bytes(served(**shaping))
        listing = run(places.extra("pprof"), "-source_path=src", "-list", r"Tax\.add", saved, cwd=lab.directory)
        assert re.search(r"^ +\S+s +\S+s +\d+: +for .* // the hot line$", listing, re.MULTILINE), listing
    assert (HOT, PATH, "") in otlp.profiles_of(served(format="otlp"))[0].files
    run(places.SIDELIGHT, "report", saved, "-f", lab.directory / "again.pb.gz")
    again = Profile((lab.directory / "again.pb.gz").read_bytes())
    assert again.under(HOT)[0].frames[0][:4] in {sample.frames[0][:4] for sample in Profile(served()).under(HOT)}


@pytest.mark.parametrize("version", [8, 17, 27])
def test_thread_states_are_those_that_java_tells(lab, version):
    jvm = lab.jvm(jdk=version, jars=[places.compiled("names")], main="States")
    told = eventually(lambda: list((states := jvm.ask("")).values()).count("runnable") == 1 and states, "the waits")
    sidecar = lab.attach(jvm)

    def probe():
        sidecar.catch_up()
        pushed = otlp.profiles_of(sidecar.ok("/debug/pprof/wall", from_="-1h", format="otlp").body)
        found = {
            each["thread.name"]: each for profile in pushed for each in profile.attributes if "thread.name" in each
        }
        return found.keys() >= told.keys() and found

    found = eventually(probe, "a sample of each thread")
    untold = {"waits-a-while": None, "waits-zero": None}  # their stacks are the same
    assert {name: found[name].get("jvm.thread.state") for name in told} == told | untold
    assert set(told.values()) == {"runnable", "blocked", "waiting", "timed_waiting"}
    assert [found[name]["thread.state"] for name in ("main", "sleeps", "enters")] == ["native", "waiting", "blocked"]


def test_daemon_is_a_boolean_and_the_executable_is_the_file(lab):
    backend, alias = HttpBackend(lab), lab.directory / "started-by-another-name"
    alias.symlink_to(places.java_home(17) / "bin/java")
    jvm = lab.start([alias, *lab.java_command()[1:]], Jvm)
    jvm.answer()
    assert "started-by-anot" in jvm.thread_names()
    sidecar = lab.attach(jvm, "--otlp-endpoint", backend.url)
    assert sidecar.metric("jvm_thread_count", jvm_thread_daemon="false") == 1
    assert sidecar.stop() == 0
    (_, resource) = ExportMetricsServiceRequest.FromString(backend.accepted("metrics")[-1].body).resource_metrics
    assert otlp.key_values(resource.resource.attributes)["process.executable.name"] == "java"
    (threads,) = [each for each in resource.scope_metrics[0].metrics if each.name.endswith("jvm.thread.count")]
    counts = {otlp.key_values(each.attributes)["jvm.thread.daemon"]: each.as_double for each in threads.sum.data_points}
    assert counts[False] == 1 < counts[True]
