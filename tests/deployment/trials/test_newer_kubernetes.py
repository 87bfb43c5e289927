"""The chart on the API server of Kubernetes 1.36, where injection needs no flag."""

import json
import sys

import pytest

from harness import places
from support.cluster import Cluster, run

pytestmark = pytest.mark.timeout(2400)


@pytest.fixture(autouse=True)
def newer_server(monkeypatch):
    monkeypatch.setenv("TEST_API_SERVER", str(places.extra("kube-apiserver-1.36")))


def test_injection_uses_the_stable_api(lab):
    cluster = Cluster(lab)
    assert json.loads(cluster.kubectl("get", "--raw", "/version"))["gitVersion"].startswith("v1.36.")
    cluster.install({"injection": {"enabled": True}}, "default")
    (policy,) = cluster.get("mutatingadmissionpolicies", "default")["items"]
    assert policy["apiVersion"] == "admissionregistration.k8s.io/v1"


def test_all_tests_of_the_chart_pass(tmp_path):
    flags = ["--quiet", "--no-skips", f"--basetemp={tmp_path}/inner"]
    assert " passed" in run([sys.executable, "-m", "pytest", *flags, "tests/deployment/test_chart.py"], cwd=places.ROOT)
