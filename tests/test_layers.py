"""Includes point down, and make no circle: neither between folders nor inside one."""

import graphlib
import re

import pytest

from harness import places

# From the top. Folders in one group may not include each other.
LAYERS = [
    ["src"],
    ["src/cli", "src/http"],
    ["src/daemon"],
    ["src/query"],
    ["src/metrics"],
    ["src/findings"],
    ["src/session"],
    ["src/probes"],
    ["src/bytecode", "src/attach"],
    ["src/unwind"],
    ["exporters/readers"],
    ["src/hotspot"],
    ["exporters/push"],
    ["exporters/formats"],
    ["src/store"],
    ["src/model"],
    ["config"],
    ["src/base"],
]
AGENT_LAYERS = [
    ["agent"],
    ["agent/locks"],
    ["agent/requests", "agent/virtual", "agent/native"],
    ["agent/spans"],
    ["agent/events"],
    ["agent/core"],
]
SHARED_WITH_THE_AGENT = {"agent/protocol", "agent/sources"}


def read_modules(root):
    """A module is a header with the source of the same name, and with its *_sigsafe.c."""
    modules = {}
    for path in (path for top in ("src", "exporters", "config", "agent") for path in (root / top).rglob("*.[ch]")):
        own = path.relative_to(root).with_suffix("").as_posix().removesuffix("_sigsafe")
        for name in re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE):
            homes = [path.parent, root / "src", root]
            found = next((home / name for home in homes if (home / name).exists()), None)
            assert found or name.endswith(".pb-c.h"), f"{path} includes {name}"
            used = found and found.resolve().relative_to(root).with_suffix("").as_posix()
            modules.setdefault(own, set()).update({used} - {None, own})
    return modules


def faults(modules):
    levels = {
        folder: level for layers in (LAYERS, AGENT_LAYERS) for level, group in enumerate(layers) for folder in group
    }
    found = []
    for own, used in ((own, used) for own, all_used in modules.items() for used in all_used - SHARED_WITH_THE_AGENT):
        user, home = own.rpartition("/")[0], used.rpartition("/")[0]
        if user.startswith("agent") != home.startswith("agent") or (user != home and levels[home] <= levels[user]):
            found.append(f"{own} includes {used}")
    try:
        graphlib.TopologicalSorter(modules).prepare()
    except graphlib.CycleError as error:
        found.append(f"a circle: {' <- '.join(error.args[1])}")
    return found


def test_includes_point_down_and_make_no_circle():
    modules = read_modules(places.ROOT)
    assert len(modules) > 100
    assert faults(modules) == []


@pytest.mark.parametrize(
    ("own", "used", "words"),
    [
        ("src/model/window", "src/store/history", "includes"),
        ("src/cli/serve", "src/http/server", "includes"),
        ("src/session/ring", "agent/core/state", "includes"),
        ("src/model/frame", "src/model/window", "a circle"),
    ],
)
def test_a_wrong_include_is_found(own, used, words):
    modules = read_modules(places.ROOT)
    modules[own].add(used)
    assert any(words in fault for fault in faults(modules))
