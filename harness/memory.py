"""Measures memory outside the Java heap against what the JVM and its libraries know."""

import json
import math
import re
import shutil
import subprocess

from . import places
from .accuracy import Total
from .processes import eventually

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


def held_rounds(jvm, sidecar, name, command, method):
    """Each round leaks more. The agent tells of what is held about once a second."""
    true = 0
    while True:
        true += jvm.ask(command)[method.rpartition(".")[2]]
        sidecar.profile("lock", seconds=1.3)
        yield [Total(method, sidecar.past(name).total(method), true, math.inf, 0.1)]


def await_freed(sidecar, name, *frames):
    assert sidecar.past(name).total(*frames, value="alloc_space") > 0
    eventually(lambda: sidecar.past(name).total(*frames, value="inuse_space") == 0, f"{frames} to hold nothing")
