"""Measures memory outside the Java heap against what the JVM and its libraries know."""

import itertools
import json
import math
import re
import shutil
import subprocess

from . import places
from .accuracy import Total
from .processes import eventually

ROUNDS_BETWEEN_RELEASES = 10
JEMALLOC = "libjemalloc.so.2"


def leaky_jvm(lab, *flags, **options):
    for name in ("libleaky.so", "libplugin.so"):
        shutil.copy(places.BUILD / "tests/libleaky.so", lab.directory / name)
    return lab.jvm("-XX:MaxDirectMemorySize=2g", "-XX:+IgnoreUnrecognizedVMOptions", *flags, **options)


def account(sidecar, **parameters):
    return json.loads(sidecar.ok("/api/v1/memory", **parameters).body)


def regions(answer):
    return {each["name"]: each["resident_bytes"] for each in answer["regions"]}


def tracked(jvm, jdk):
    """The bytes that Native Memory Tracking counts as committed in mappings, and as taken from malloc, by category."""
    command = [places.java_home(jdk) / "bin/jcmd", str(jvm.pid), "VM.native_memory", "summary"]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    mapped, malloced = {}, {}
    for name, body in re.findall(r"^- +([\w ]+?) \((.*?)(?=^-|\Z)", text, re.MULTILINE | re.DOTALL):
        mapped[name] = sum(map(int, re.findall(r"mmap: reserved=\d+KB, committed=(\d+)KB", body))) << 10
        malloced[name] = sum(map(int, re.findall(r"malloc=(\d+)KB", body))) << 10
    return mapped, malloced


def held_rounds(jvm, sidecar, name, command, method, release=None):
    """Each round leaks more. The agent tells of what is held about once a second.

    The governor may leave a round only a dozen samples. So that there can be enough rounds, `release` frees the leak
    after every few, and the figures of those count on."""
    true = released = 0
    for number in itertools.count(1):
        true += jvm.ask(command)[method.rpartition(".")[2]]
        sidecar.profile("lock", seconds=1.3)
        held = released + sidecar.past(name).total(method)
        yield [Total(method, held, true, math.inf, 0.1)]
        if release and number % ROUNDS_BETWEEN_RELEASES == 0:
            release()
            released = held


def freeing(jvm, command, sidecar, name, *frames):
    """A `release` for held_rounds."""

    def release():
        jvm.ask(command)
        await_freed(sidecar, name, *frames)

    return release


def await_freed(sidecar, name, *frames):
    assert sidecar.past(name).total(*frames, value="alloc_space") > 0
    eventually(lambda: sidecar.past(name).total(*frames, value="inuse_space") == 0, f"{frames} to hold nothing")
