"""Runs the command line, and reads the total out of each kind of report."""

import json
import re
import subprocess
from collections import Counter
from xml.etree import ElementTree

from harness import places
from harness.processes import TIMEOUT, clean_environment


def sidelight(lab, *arguments, status=0):
    result = subprocess.run(
        [places.SIDELIGHT, *map(str, arguments)],
        cwd=lab.directory,
        env=clean_environment(),
        capture_output=True,
        text=True,
        timeout=TIMEOUT * 2,
        check=False,
    )
    assert result.returncode == status, result.stderr
    return result


def collapsed_stacks(text):
    stacks = Counter()
    for line in text.splitlines():
        stack, _, value = line.rpartition(" ")
        stacks[tuple(stack.split(";"))] += int(value)
    return stacks


def collapsed_total(text, frame=None):
    return sum(value for stack, value in collapsed_stacks(text).items() if frame is None or frame in stack)


def heading_total(text):
    """The exact figure stands in brackets after a rounded one."""
    line = re.search(r"^Total {3}(.*)", text, re.MULTILINE)[1]
    return int(re.search(r"\((\d+)|^(\d+) \w+$", line)[0].strip("(").split()[0])


def svg_total(text):
    root = ElementTree.fromstring(text).find(".//*[@data-depth='0']")
    return int(root.get("data-total"))


def viewer_total(text):
    """Of a JSON report, alone or inside a page. The calls are triples that end with the self value."""
    report, _ = json.JSONDecoder().raw_decode(text, text.index('{"title":'))
    assert sum(report["calls"][2::3]) == report["total"]
    return report["total"]


TOTAL_READERS = {
    "summary": heading_total,
    "flat": heading_total,
    "traces": heading_total,
    "collapsed": collapsed_total,
    "svg": svg_total,
    "html": viewer_total,
    "tree": viewer_total,
    "json": viewer_total,
}


def jfr_events(path, jdk=17):
    printed = subprocess.check_output([places.java_home(jdk) / "bin/jfr", "print", "--json", path])
    return json.loads(printed)["recording"]["events"]


def mission_control_events(path):
    jars = ":".join(str(places.extra(f"{name}.jar")) for name in ("jmc-common", "jmc-flightrecorder", "lz4"))
    command = [places.java_home(17) / "bin/java", "-cp", f"{places.compiled('jmc', jars)}:{jars}", "ListEvents", path]
    return [line.split(";") for line in subprocess.check_output(command, text=True).splitlines()]
