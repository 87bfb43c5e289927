"""`sidelight report` on collapsed stacks, as tools write them and as people save them."""

import gzip
import json
import re

import pytest

from harness.pprof import Profile
from harness.processes import TIMEOUT
from support import reports
from support.fuzzing import pprof_seed
from support.reports import collapsed_stacks, collapsed_total, sidelight

CLEAN = "a.Café.run;a.B.add 30\na.Café.run;itable stub 12\na.Café.run;operator new;malloc 1200\n"
AS_SAVED = {
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "no last newline": CLEAN.rstrip().encode(),
    "empty lines": ("\n \n" + CLEAN.replace("\n", "\n\n\t\n")).encode(),
    "blanks": CLEAN.replace("\n", "  \n  ").replace(";", "; ").encode(),
    "tabs": re.sub(r" (\d+)", r"\t\1", CLEAN).encode(),
    "last semicolon": re.sub(r" (\d+)", r"; \1", CLEAN).encode(),
    "comments": ("# from host 7\n#\n" + CLEAN).encode(),
    "byte order marks": b"".join(line.encode("utf-8-sig") for line in CLEAN.splitlines(keepends=True)),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "zipped": gzip.compress(CLEAN.encode()),
    "repeated": (CLEAN.replace(" 30", " 10") + "a.Café.run;a.B.add 20\na.B.never 0\n").encode(),
    "slashes and marks": CLEAN.replace("a.B.add", "a/B.add_[i]").replace("a.Café.run", "a/Café.run_[j]").encode(),
}


def report(lab, content, *options, status=0):
    (lab.directory / "stacks").write_bytes(content if isinstance(content, bytes) else content.encode())
    return sidelight(lab, "report", "stacks", *options, status=status)


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_file_as_people_save_it_gives_the_clean_result(lab, form):
    assert report(lab, AS_SAVED[form], "-o", "collapsed").stdout == CLEAN


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a;b 1\r\n\r\na;c\r\n", 'line 3: "a;c" stands at the end'),
        ("a;b 1\na;c 1.5\n", 'line 2: "1.5" stands'),
        ("a;b 1\na;c 1,500\n", 'line 2: "1,500" stands'),
        ("a;b 1\na;c 1 500\n", 'line 2: "1 500" may be one number or two'),
        ("a;b 1\na;c -4\n", 'line 2: "-4" stands'),
        ("a;b 1\n\0\0\0", "line 2: it is no text"),
        (f"a;b {2**62}\na;c {2**62}\n", 'line 2: "4611686018427387904" makes the total too large'),
        ("a;b 1 2\na;c 3 4\n", "it is a comparison itself"),
        ("<!DOCTYPE html>\n", "it is not a pprof file, a flight recording or collapsed stacks; line 1"),
        ("\n\n", "it has no stack"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_refused_with_its_line(lab, text, words):
    assert words in report(lab, text, status=1).stderr


def test_names_stay_text_and_a_deep_stack_keeps_its_weight(lab):
    odd = "a\\x3bb;</script><b>;worker 7;c\\x0ad 5\nz 1\n"
    assert report(lab, odd, "-o", "collapsed").stdout == odd
    assert ["a;b", "native"] in json.loads(report(lab, odd, "-o", "json").stdout)["frames"]
    assert "<b>" not in report(lab, odd, "-o", "svg").stdout
    ((stack, value),) = collapsed_stacks(report(lab, "a;" * 200_000 + "b 3\n", "-o", "collapsed").stdout).items()
    assert (stack[0], stack[-1], len(stack), value) == ("[truncated]", "b", 131_073, 3)


@pytest.mark.parametrize(
    "options", [[], ["--total"], ["-e", "wall", "-i", "7ms"], ["-e", "alloc"], ["-e", "live"], ["-e", "lock"]]
)
def test_the_numbers_are_shown_as_they_are(lab, options):
    totals = {
        form: read(report(lab, CLEAN, *options, "-o", form).stdout) for form, read in reports.TOTAL_READERS.items()
    }
    assert totals == dict.fromkeys(totals, 1242)


def test_time_is_never_made_up(lab):
    assert "give that with -i" in report(lab, CLEAN, "-f", "out.pprof", status=1).stderr
    report(lab, CLEAN, "-i", "5ms", "-f", "out.pprof")
    profile = Profile((lab.directory / "out.pprof").read_bytes())
    assert (profile.total(value="samples"), profile.total(value="cpu")) == (1242, 1242 * 5_000_000)


def test_it_is_merged_and_compared_with_a_pprof_file(lab):
    (lab.directory / "new").write_bytes(pprof_seed("samples/count", "cpu/nanoseconds", value=20_000))
    alone = collapsed_total(sidelight(lab, "report", "new", "-o", "collapsed").stdout)
    assert collapsed_total(report(lab, CLEAN, "new", "-o", "collapsed").stdout) == alone + 1242
    (lab.directory / "old").write_text("a/B.run;a/B.run 100\na/B.gone 300\n")
    compared = sidelight(lab, "report", "new", "--base", "old", "-o", "collapsed").stdout.splitlines()
    assert {"a.B.gone 15 0", "a.B.run;a.B.run 5 20"} <= set(compared)
    assert "--scale total" in sidelight(lab, "report", "new", "--base", "old", "--scale", "time", status=1).stderr


def test_async_profilers_stacks_get_our_names(lab):
    agent = reports.async_profiler(lab)
    settings = {"wall": "event=wall,threads,ann,sig,lib", "alloc": "event=alloc,total"}
    jvms = [lab.jvm(f"{agent}=start,{each},file={name}.collapsed") for name, each in settings.items()]
    for jvm in jvms:
        for command in ("leak 16", "lock 1", "exit"):
            jvm.tell(command)
    found = {}
    for jvm, name in zip(jvms, settings, strict=True):
        jvm.popen.wait(TIMEOUT)
        found[name] = sidelight(lab, "report", f"{name}.collapsed", "-e", name, "-t", "-o", "collapsed").stdout
        assert collapsed_total(found[name]) == collapsed_total((lab.directory / f"{name}.collapsed").read_text())
    assert re.search(
        r"^\[?monitor-0\]?;java.lang.Thread.run;Truth\$\$Lambda.run;.*;Truth.nap;java.lang.Thread.sleep;JVM_Sleep;",
        found["wall"],
        re.MULTILINE,
    )
    assert "Truth.main;Truth.run;Truth.leak;Truth.leakDropped;byte[] " in found["alloc"]
    assert "Truth.nap(long)" in sidelight(lab, "report", "wall.collapsed", "-g", "-o", "collapsed").stdout
    flat = sidelight(lab, "report", "alloc.collapsed", "-e", "alloc", "-o", "flat=1").stdout
    assert flat.split()[-1].startswith("Truth.leak")
