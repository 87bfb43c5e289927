"""Runs the command line, and reads the total out of each kind of report."""

import json
import re
import subprocess
import zipfile
from collections import Counter
from decimal import Decimal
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


def jfr_events(path, types="*", depth=1):
    command = [
        places.java_home(17) / "bin/jfr",
        "print",
        "--json",
        "--stack-depth",
        str(depth),
        "--events",
        types,
        path,
    ]
    return json.loads(subprocess.check_output(command))["recording"]["events"]


def converted(path, *options):
    """The stacks that async-profiler's converter finds in a recording, without its marks of their kinds."""
    output = path.with_suffix(".converted")
    java = [places.java_home(17) / "bin/java", "-XX:TieredStopAtLevel=1", "-jar", places.extra("jfr-converter.jar")]
    subprocess.run([*java, "-o", "collapsed", "--dot", *options, path, output], check=True, stdout=subprocess.DEVNULL)
    return collapsed_stacks(re.sub(r"_\[[01ijk]\](?=[; ])", "", output.read_text()))


def mission_control_events(path):
    jars = ":".join(str(places.extra(f"{name}.jar")) for name in ("jmc-common", "jmc-flightrecorder", "lz4"))
    command = [places.java_home(17) / "bin/java", "-cp", f"{places.compiled('jmc', jars)}:{jars}", "ListEvents", path]
    return [line.split(";") for line in subprocess.check_output(command, text=True).splitlines()]


def nanoseconds(duration):
    """Of a duration as `jfr print --json` has it."""
    return int(Decimal(duration.strip("PTS")) * 10**9)


def async_profiler(lab):
    """The JVM's option that loads it."""
    with zipfile.ZipFile(places.extra("async-profiler.jar")) as jar:
        return "-agentpath:" + jar.extract("linux-x64/libasyncProfiler.so", lab.directory)
