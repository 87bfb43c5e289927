"""A profiled JVM writes CDS archives and AOT caches that work, and that have nothing of ours."""

import re
import subprocess

import pytest

from harness import places
from harness.processes import Jvm, clean_environment, eventually

OUR_CLASSES = re.compile(rb"Sidelight|sidelight[/.][A-Z]")
USE_CDS, USE_AOT = ["-Xshare:on", "-XX:SharedArchiveFile=archive"], ["-XX:AOTMode=on", "-XX:AOTCache=archive"]


class Training:
    """A JVM that has been profiled with every event, and has been asked to take a probe."""

    def __init__(self, lab, jdk, *flags):
        self.lab, self.jdk, self.jar = lab, jdk, lab.unique_jar()
        self.jvm = lab.start([places.java_home(jdk) / "bin/java", "-Xmx256m", *flags, "-jar", self.jar], Jvm)
        self.jvm.answer()
        sidecar = lab.attach(self.jvm)
        self.probing = sidecar.get("/api/v1/probes", method="POST", methods="Truth.spin", name="test")
        self.jvm.ask("lock 1")
        assert sidecar.past("lock").under("Truth.enterReentrant")

    def run(self, tool, *arguments):
        command = [places.java_home(self.jdk) / "bin" / tool, *map(str, arguments)]
        result = subprocess.run(
            command, cwd=self.lab.directory, env=clean_environment(), input=b"exit\n", capture_output=True, check=False
        )
        output = result.stdout + result.stderr
        assert result.returncode == 0, output
        assert not OUR_CLASSES.search(output)
        return output.decode()

    def finish(self):
        self.jvm.tell("exit")
        output = self.jvm.noise.encode() + self.jvm.popen.stdout.read()
        assert self.jvm.popen.wait() == 0
        assert not OUR_CLASSES.search(output), output

    def check_archive(self, *flags):
        assert not OUR_CLASSES.search((self.lab.directory / "archive").read_bytes())
        loaded = self.run("java", "-Xmx256m", *flags, "-Xlog:class+load", "-jar", self.jar)
        assert "] Truth source: shared objects file" in loaded


@pytest.mark.parametrize(("jdk", "preloaded"), [(25, False), (25, True), (27, False)])
def test_aot_cache(lab, jdk, preloaded):
    agent = [f"{lab.agentpath()}=probes"] if preloaded else []
    training = Training(lab, jdk, "-XX:AOTCacheOutput=archive", *agent)
    assert (training.probing.status, "AOTCacheOutput" in training.probing.text) == (409, True)
    training.finish()
    training.check_archive(*USE_AOT, *agent)


def test_aot_cache_in_two_steps(lab):
    training = Training(lab, 25, "-XX:AOTMode=record", "-XX:AOTConfiguration=recorded")
    training.finish()
    create = ["-XX:AOTMode=create", "-XX:AOTConfiguration=recorded", "-XX:AOTCache=archive", lab.agentpath()]
    training.run("java", "-Xmx256m", *create, "-jar", training.jar)
    training.check_archive(*USE_AOT)


def test_archive_at_exit(lab):
    training = Training(lab, 17, "-XX:ArchiveClassesAtExit=archive")
    training.finish()
    training.check_archive(*USE_CDS)


def test_automatic_archive_takes_probes_once_it_is_written(lab):
    flags = ["-XX:+AutoCreateSharedArchive", "-XX:SharedArchiveFile=archive"]
    training = Training(lab, 21, *flags)
    training.finish()
    training.check_archive(*USE_CDS)
    jvm = lab.start([places.java_home(21) / "bin/java", "-Xmx256m", *flags, "-jar", training.jar], Jvm)
    jvm.answer()
    lab.attach(jvm).ok("/api/v1/probes", method="POST", methods="Truth.spin", name="test")


@pytest.mark.parametrize("kind", ["static", "dynamic"])
def test_archive_by_jcmd(lab, kind):
    training = Training(lab, 25, *(["-XX:+RecordDynamicDumpInfo"] if kind == "dynamic" else []))
    assert training.probing.status == (409 if kind == "dynamic" else 200)
    training.run("jcmd", training.jvm.pid, "VM.cds", f"{kind}_dump", lab.directory / "archive")
    training.check_archive(*USE_CDS)


@pytest.mark.parametrize("jdk", [11, 25])
def test_class_list(lab, jdk):
    training = Training(lab, jdk, "-XX:DumpLoadedClassList=list", lab.agentpath())
    training.finish()
    assert not OUR_CLASSES.search((lab.directory / "list").read_bytes())
    dump = ["-Xshare:dump", "-XX:SharedClassListFile=list", "-XX:SharedArchiveFile=archive"]
    training.run("java", "-Xmx256m", *dump, "-cp", training.jar)
    training.check_archive(*USE_CDS)


def test_jvm_that_only_writes_an_archive_is_left_alone(lab):
    pause = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+PauseAtStartup", "-XX:PauseAtStartupFile=paused"]
    jvm = lab.start([places.java_home(17) / "bin/java", *pause, "-Xshare:dump", "-XX:SharedArchiveFile=archive"])
    eventually((lab.directory / "paused").exists, "the JVM")
    assert lab.sidecar("--pid", jvm.pid).target(jvm.pid, "refused")["reason"] == "writes_archive"
    (lab.directory / "paused").unlink()
    assert jvm.popen.wait(120) == 0, jvm.log
