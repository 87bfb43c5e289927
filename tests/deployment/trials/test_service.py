"""The .deb: what it depends on, and its life under systemd."""

import json
import shutil

import pytest

from harness import places
from support.cluster import CHART, run
from support.machine import Machine
from support.roots import inside, make_debian, pack

pytestmark = pytest.mark.timeout(2400)

TOKEN = "--token-file /etc/sidelight/token"
TARGETS = 'curl --fail --silent --user ":$(cat /etc/sidelight/token)" http://127.0.0.1:6060/api/v1/targets'
# As services are run: by another user, and with a /tmp of its own.
SHOP = "systemd-run --unit=shop -p DynamicUser=true java -Xmx96m -cp /opt/shop Demo"


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return pack("deb", tmp_path_factory.mktemp("packages"))


def test_apt_brings_all_that_it_needs_to_a_minimal_debian(package, lab):
    root = make_debian(lab.directory / "root", "bookworm", "--variant=apt")
    lab.callback(run, ["rm", "--recursive", "--one-file-system", root])
    shutil.copy(package, root / "sidelight.deb")
    run([*inside(root), "sh", "-c", "apt-get update && apt-get install --yes --no-install-recommends /sidelight.deb"])
    jvm = lab.jvm()
    jvm.tell("cpu 120")
    assert "Truth.spin" in run([*inside(root), "sidelight", "-d", "1", "-o", "collapsed", jvm.pid])


def test_the_service_from_its_installation_to_its_purge(package, lab):
    run([places.java_home(17) / "bin/javac", "-d", lab.directory, CHART / "files/Demo.java"])
    machine = Machine(lab)
    machine.copy(lab.directory / "Demo.class", "/opt/shop/Demo.class")
    machine.copy(package, "/root/sidelight.deb")
    machine(SHOP)
    pid = int(machine("systemctl show --value --property=MainPID shop"))

    def service(field):
        return machine(f"systemctl show --value --property={field} sidelight").strip()

    def profiled():
        machine.until(f"{TARGETS} | grep '\"profiling\"'")
        assert [each["pid"] for each in json.loads(machine(TARGETS))] == [pid]
        return "Demo.priceOrder" in machine(f"sidelight {TOKEN} -d 10 -o collapsed {pid}")

    machine("dpkg --install sidelight.deb && systemd-analyze verify --man=no sidelight.service")
    assert (service("ActiveState"), service("UnitFileState")) == ("inactive", "disabled")
    assert machine("stat --format '%U %a %s' /etc/sidelight/token") == "root 600 33\n"

    # An emulated signal costs so much that the governor would all but stop the sampling.
    machine("echo 'budget: off' >>/etc/sidelight/sidelight.yaml && systemctl enable --now sidelight")
    assert profiled()
    assert machine("curl --silent --output /dev/null --write-out '%{http_code}' 127.0.0.1:6060/api/v1/targets") == "401"

    first, token = service("MainPID"), machine("cat /etc/sidelight/token")
    machine("echo 'window: 5s' >>/etc/sidelight/sidelight.yaml && dpkg --install sidelight.deb")
    assert service("MainPID") not in (first, "0"), "an upgrade restarts it"
    assert machine("cat /etc/sidelight/token && tail -1 /etc/sidelight/sidelight.yaml") == f"{token}window: 5s\n"
    assert profiled()

    machine("echo 'windw: 5s' >>/etc/sidelight/sidelight.yaml && systemctl restart sidelight")
    machine.until("systemctl is-failed sidelight")
    assert (service("NRestarts"), "windw" in machine("journalctl --unit=sidelight")) == ("0", True)
    machine("sed -i /windw/d /etc/sidelight/sidelight.yaml && systemctl restart sidelight")
    assert "Demo.priceOrder" in machine("sidelight report /var/lib/sidelight/history -o collapsed")

    machine("dpkg --purge sidelight")
    assert service("ActiveState") == "inactive"
    assert machine("find /etc /usr /var/lib -name '*sidelight*'") == ""
    assert int(machine("systemctl show --value --property=MainPID shop")) == pid
