"""A newcomer's first commands, on a Debian 13 that has only apt and sudo, as a user who is not root."""

import os
import shutil
import subprocess

import pytest

from harness import places
from support.cluster import Refused, run
from support.roots import inside, make_debian

pytestmark = pytest.mark.timeout(3600)

# The unit tests also run under the sanitizers of the release's own clang.
SELECTION = ["tests/unit", "tests/test_layers.py", "tests/serving/test_pull.py", "tests/deployment/test_tarball.py"]
OWN_PROCESSES = ["--pid", "--fork", "--kill-child", "--mount-proc"]
AS_USER = ["runuser", "--user", "ada", "--", "env", "--chdir=/home/ada/sidelight"]


class System:
    def __init__(self, root):
        self.root = make_debian(root, "trixie", "--variant=apt", "--include=ca-certificates,iproute2,passwd,sudo")
        # It trusts whom this machine trusts, which matters behind a proxy.
        shutil.copytree(
            "/usr/local/share/ca-certificates", root / "usr/local/share/ca-certificates", dirs_exist_ok=True
        )
        (root / "etc/sudoers.d/ada").write_text("ada ALL=NOPASSWD: ALL\n")
        names = run(["git", "ls-files", "--cached", "--others", "--exclude-standard"], cwd=places.ROOT).splitlines()
        for name in names:
            if (places.ROOT / name).exists():
                (root / "etc/skel/sidelight" / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(places.ROOT / name, root / "etc/skel/sidelight" / name)
        self.online("sh", "-c", "update-ca-certificates && useradd --create-home ada")

    def run(self, namespaces, *words):
        pip = [f"{name}={value}" for name, value in os.environ.items() if name.startswith("PIP_")]
        clean = ["env", "--ignore-environment", "PATH=/usr/sbin:/usr/bin", "LANG=C.UTF-8", *pip]
        return run([*inside(self.root, *OWN_PROCESSES, *namespaces), *clean, *words])

    def online(self, *words):
        return self.run([], *words)

    def offline(self, *words):
        return self.run(["--net"], "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *words)


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    root = tmp_path_factory.mktemp("trixie")
    yield System(root)
    subprocess.run(["rm", "--recursive", "--one-file-system", root], check=True)


def test_the_demo_sets_itself_up(system):
    # It reads its argument last, so this only sets up. The demo then has a network, and port 6060, to itself.
    with pytest.raises(Refused, match=r"usage: \./run demo"):
        system.online(*AS_USER, "./run", "demo", "never")
    assert "Truth.spin" in system.offline(*AS_USER, "./run", "demo", "4")


def test_the_tests_set_themselves_up(system):
    system.online(*AS_USER, "./run", "test", "--version")
    print(system.offline(*AS_USER, "./run", "test", "--quiet", *SELECTION))


def test_its_own_package_installs(system):
    package, _ = system.online(*AS_USER, "./run", "package").splitlines()[-2:]
    system.online(*AS_USER, "sudo", "apt-get", "install", "--yes", f"./{package}")
    assert system.offline("/usr/bin/sidelight", "--version") == run([places.SIDELIGHT, "--version"])
