"""Files that `sidelight report` must refuse, with little memory and whatever their size."""

import gzip
import shlex
import subprocess

import pytest

from harness import places
from harness.processes import TIMEOUT, clean_environment
from support.fuzzing import pprof_seed
from support.reports import collapsed_total

PROFILE = pprof_seed("samples/count", "cpu/nanoseconds")
PAST_THE_LIMIT = "larger than the limit of 256 MiB"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("saved")
    (directory / "good").write_bytes(PROFILE)
    (directory / "good.gz").write_bytes(gzip.compress(PROFILE))
    (directory / "torn.gz").write_bytes(gzip.compress(PROFILE)[:-9])
    (directory / "empty").touch()
    (directory / "wall").write_bytes(pprof_seed("samples/count", "wall/nanoseconds"))
    (directory / "long-line").write_bytes(b"a;" * (9 << 20) + b"b 1\n")
    sparse_files = [("zeros", b"", 3 << 30), ("padded", PROFILE, 3 << 30), ("fewer", b"", 250 << 20)]
    for name, start, size in [*sparse_files, ("huge.jfr", b"FLR\0", 3 << 30), ("huge.txt", b"a;b 1\n", 3 << 30)]:
        with (directory / name).open("wb") as sparse:
            sparse.write(start)
            sparse.truncate(size)
    zeros = gzip.compress(bytes(1 << 20))
    (directory / "zeros.gz").write_bytes(zeros * 3072)
    (directory / "padded.gz").write_bytes(gzip.compress(PROFILE) + zeros * 3072)
    (directory / "empty-samples.gz").write_bytes(gzip.compress(b"\x12\x00" * (8 << 20)))
    return directory


def run(files, line):
    report = f"prlimit --as=200000000 {shlex.quote(str(places.SIDELIGHT))} report -o collapsed"
    return subprocess.run(
        line.replace("report", report),
        shell=True,
        cwd=files,
        env=clean_environment(),
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
        check=False,
    )


@pytest.mark.parametrize(
    ("line", "words"),
    [
        *[(f"report {name}", PAST_THE_LIMIT) for name in ("zeros", "zeros.gz", "padded", "padded.gz", "/dev/zero")],
        ("report good --base zeros.gz", f"zeros.gz: it is {PAST_THE_LIMIT}"),
        ("cat zeros | report -", PAST_THE_LIMIT),
        ("cat padded.gz | report -", PAST_THE_LIMIT),
        ("report huge.txt", PAST_THE_LIMIT),
        ("report huge.jfr", "larger than the limit of 1 GiB for a flight recording"),
        ("report long-line", "line 1: it is longer than the limit of 16 MiB"),
        ("cat good wall | report -", "it joins a profile of wall to one of cpu"),
        ("cat good good.gz | report -", "damaged"),
        ("(cat good.gz; echo more) | report -", "damaged"),
        ("report good wall", "wall: it has no profile of cpu, only of wall"),
        ("report fewer", "not a pprof file"),
        ("report empty", "not a pprof file"),
        ("report empty-samples.gz", "not enough memory"),
        ("report torn.gz", "cut short"),
        ("report .", "is a directory, but no history.dir"),
    ],
)
def test_refusal_names_its_cause_within_200_mb_of_addresses(files, line, words):
    result = run(files, line)
    assert result.returncode == 1, result.stderr
    assert words in result.stderr


def test_plain_or_zipped_from_a_file_or_a_pipe_is_the_same(files):
    lines = ["report good", "report good.gz", "report - <good.gz", "cat good | report -", "cat good.gz | report -"]
    (stacks,) = {run(files, line).stdout for line in lines}
    assert stacks


@pytest.mark.parametrize("joined", ["cat good good", "cat good.gz good.gz", "cat good.gz good", "cat good good | gzip"])
def test_joined_files_are_merged(files, joined):
    assert run(files, f"{joined} | report -").stdout == run(files, "report good good").stdout
    assert collapsed_total(run(files, f"{joined} | report - --total").stdout) == 2 * (7 + 5000)
