"""The aarch64 build, and JVMs and sidecars that run it under qemu-user."""

import fcntl
import functools
import shlex
import subprocess
from unittest import mock

from harness import accuracy, places
from harness.processes import Jvm

BUILD = places.BUILD / "arm64"
RELEASES = {17: "bookworm", 21: "trixie", 25: "trixie"}


def root(jdk=17):
    return places.extra(f"arm64-{RELEASES[jdk]}")


def run(*command):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@functools.cache
def build(target):
    """Cross-builds a file, and returns its path."""
    places.program("aarch64-linux-gnu-g++")
    BUILD.mkdir(parents=True, exist_ok=True)
    with open(BUILD / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # tests run two at a time
        if not (BUILD / "build.ninja").exists():
            (BUILD / "sysroot.ini").write_text(f"[constants]\nsysroot = '{root()}'\n")
            files = ["--cross-file", BUILD / "sysroot.ini", "--cross-file", places.ROOT / "tests/arm64/cross.ini"]
            run("meson", "setup", BUILD, places.ROOT, *files, "-Dtests=true", f"-Djdk_home={places.java_home(17)}")
        run("ninja", "-C", BUILD, target)
    return BUILD / target


def qemu(jdk=17, *options):
    """What runs a program. qemu's -L would also change what / means, so the loader is told where libraries are."""
    libraries = root(jdk) / "usr/lib/aarch64-linux-gnu"
    cpu = "max,pauth-impdef=on,sve=off"  # with pointer authentication, by a cipher that is quick to emulate
    loader = [libraries / "ld-linux-aarch64.so.1", "--library-path", libraries]
    return [places.program("qemu-aarch64"), "-cpu", cpu, *options, *loader]


def java(jdk, *options):
    return [*qemu(jdk, *options), root(jdk) / f"usr/lib/jvm/java-{jdk}-openjdk-arm64/bin/java"]


def jvm(lab, jdk, *flags, jars=(), main="Truth", every_instruction=False):
    """qemu delivers a signal only between two blocks of instructions, unless each block is a single one."""
    command = java(jdk, "-singlestep") if every_instruction else java(jdk)
    process = lab.start([*command, *lab.java_command(*flags, jars=jars, main=main)[1:]], Jvm)
    process.answer()
    return process


def attach(lab, process, *flags):
    return lab.attach(process, *flags, prefix=qemu(), binary=build("sidelight"))


def wholeness(lab, profile, jdk, thread, roots):
    """As accuracy.wholeness, against the bytecode of this very JDK."""
    launcher = lab.directory / "jdk/bin/java"
    launcher.parent.mkdir(parents=True, exist_ok=True)
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, java(jdk)))} -Xint "$@"\n')
    launcher.chmod(0o755)
    with mock.patch.object(places, "java_home", return_value=launcher.parents[1]):
        return accuracy.wholeness(thread, profile, jdk, [], thread, roots)
