"""Where the build and the extras are. A missing extra raises Missing, which the tests turn into a skip."""

import functools
import hashlib
import os
import shutil
import subprocess
import threading
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
SANITIZED = BUILD / "sanitized"
SIDELIGHT = Path(os.environ.get("TEST_BINARY", BUILD / "sidelight"))
EXTRAS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "sidelight"
JDKS = [8, 11, 17, 21, 25, 26, 27]


class Missing(Exception):
    pass


def extra(name):
    path = EXTRAS / name
    if not path.exists():
        raise Missing(f"{name} is not installed; ./run extras installs it")
    return path


def program(name):
    path = shutil.which(name)
    if not path:
        raise Missing(f"{name} is not installed; ./run extras installs it")
    return path


def need_root(why):
    if os.geteuid() != 0:
        raise Missing(f"needs root, to {why}")


def java_home(version):
    """17 is the distribution's own if it has one, and else the one that ./run test has unpacked."""
    if version == 17:
        for root in (Path("/"), EXTRAS / "jdk17"):
            for javac in sorted(root.glob("usr/lib/jvm/java-17-openjdk*/bin/javac")):
                return javac.parents[1]
        raise Missing("JDK 17 is not installed; ./run test installs it")
    if version >= 26:
        return extra("amd64-unstable") / f"usr/lib/jvm/java-{version}-openjdk-amd64"
    prefix = extra(f"jdk{version}")
    return prefix if version == 8 else prefix / "lib/jvm"


def public_java_home():
    """The distribution's own, which every user can read."""
    home = java_home(17)
    return Path("/usr/lib/jvm/default-java") if home.is_relative_to(EXTRAS) else home


@functools.cache
def compiled(folder, class_path="", for_java_8=False):
    """The classes of workloads/FOLDER. Those that need no jars are always for Java 8."""
    sources = sorted((ROOT / "workloads" / folder).glob("*.java"))
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:12]
    classes = BUILD / f"classes-{folder}-{digest}"
    if not classes.exists():
        fresh = BUILD / f"classes-{threading.get_native_id()}"
        options = ["-cp", class_path] if class_path else []
        options += ["-source", "8", "-target", "8"] if for_java_8 or not class_path else []
        javac = [java_home(17) / "bin/javac", "-encoding", "UTF-8", "-nowarn", "-d", fresh, *options, *sources]
        subprocess.run(javac, check=True, capture_output=True)
        try:
            fresh.rename(classes)
        except OSError:
            if not classes.exists():  # else another thread or process was quicker
                raise
            shutil.rmtree(fresh)
    return classes
