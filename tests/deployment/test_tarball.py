"""The tarball, in a root that has nothing else: no shell, no C library and no /etc."""

import subprocess
from pathlib import Path

import pytest

from harness.backends import Certificates, HttpBackend
from harness.processes import eventually
from support.cluster import run
from support.roots import inside, pack

HOME = "my tools/profiler"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root, tarball = tmp_path_factory.mktemp("bare"), pack("tarball", tmp_path_factory.mktemp("packages"))
    (root / HOME).mkdir(parents=True)
    run(["tar", "--extract", "--strip-components=1", "--file", tarball, "--directory", root / HOME])
    (root / "link").symlink_to(f"{HOME}/bin/sidelight")
    return root


def test_it_profiles_a_jvm_and_pushes_over_tls_with_only_its_own_files(root, lab):
    tls = Certificates(lab, host="DNS:localhost")
    for file in (tls.cert, tls.key):
        (root / file.name).write_bytes(file.read_bytes())
    backend, jvm = HttpBackend(lab, certificates=tls), lab.jvm()
    settings = ["--window=1s", f"--otlp-endpoint={backend.url.replace('127.0.0.1', 'localhost')}"]
    identity = ["--otlp-ca-file=/tls.crt", "--otlp-cert-file=/tls.crt", "--otlp-key-file=/tls.key"]
    sidecar = lab.attach(jvm, *settings, *identity, prefix=inside(root), binary="/link")
    jvm.ask("cpu 1")
    assert sidecar.past("profile").total("Truth.spin") > 0
    eventually(lambda: any("Truth.spin" in each.frame_types for each in backend.profiles()), "a push")
    assert Path(f"/proc/{sidecar.pid}/comm").read_text() == "sidelight\n"


def test_a_command_starts_a_sidecar_of_its_own(root, lab):
    jvm = lab.jvm()
    jvm.tell("cpu 120")
    assert "Truth.spin" in run([*inside(root), "/link", "-d", "1", "-o", "collapsed", jvm.pid])


def test_its_libraries_and_those_of_the_application_stay_apart(root, lab):
    (lab.directory / "libz.so.1").write_text("an application's own, which would not load")
    own = {"LD_LIBRARY_PATH": str(lab.directory)}
    seen = run([root / "link", "run", "--listen=127.0.0.1:0", "--", "env"], env=own).splitlines()
    assert [line for line in seen if line.startswith("LD_")] == [f"LD_LIBRARY_PATH={lab.directory}"]


def test_a_path_that_the_loader_would_split_is_refused(root, lab):
    run(["cp", "--archive", root / HOME, lab.directory / "a:b"])
    done = subprocess.run([lab.directory / "a:b/bin/sidelight", "--version"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert f"cannot run from {lab.directory}/a:b" in done.stderr


def test_it_has_the_licence_of_each_library_and_the_manual(root):
    assert {"libc6", "libiberty-dev", "zlib1g"} < {
        path.parent.name for path in (root / HOME).glob("share/doc/*/copyright")
    }
    assert list((root / HOME).glob("share/doc/libstdc++*/copyright"))
    assert (root / HOME / "share/man/man1/sidelight.1").exists()
