"""Runs clang-tidy on the files that have not passed it as they are now. Its analyzer takes minutes for them all."""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def inputs(entry: dict[str, str]) -> list[bytes]:
    """The compiler's flags, and each file that it reads."""
    words = shlex.split(entry["command"])
    compiler_and_flags = words[: words.index("-MD")]
    rule = subprocess.check_output([*compiler_and_flags, "-M", entry["file"]], cwd=entry["directory"], text=True)
    paths = shlex.split(rule.replace("\\\n", " "))[1:]
    return [" ".join(words).encode(), *(Path(entry["directory"], path).read_bytes() for path in paths)]


def main(build: Path, passes: Path, *sources: Path) -> int:
    entries = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        entries[Path(entry["directory"], entry["file"]).resolve()].append(entry)
    version = subprocess.check_output(["clang-tidy", "--version"]).partition(b"Host CPU")[0]
    linter = [version, Path(".clang-tidy").read_bytes()]
    passes.mkdir(parents=True, exist_ok=True)

    def check(source: Path) -> bool:
        own = entries[source.resolve()]
        parts = linter + [part for entry in own for part in inputs(entry)]
        mark = passes / hashlib.sha256(b"\0".join(parts)).hexdigest()
        if mark.exists():
            return True
        done = subprocess.run(["clang-tidy", "--quiet", "-p", build, source], capture_output=True, text=True)
        if done.returncode:
            print(done.stdout + done.stderr, flush=True)
        elif own:  # what a file outside the build includes is not known
            mark.touch()
        return done.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if all(list(pool.map(check, sources))) else 1


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
