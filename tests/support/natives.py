"""Builds native libraries, and profiles a JVM in them."""

import functools
import io
import lzma
import re
import struct
import subprocess
import tempfile
import zipfile
from pathlib import Path

from harness import accuracy, places
from harness.processes import Jvm, eventually


class Natives:
    """A profiled JVM that works in native libraries on request."""

    def __init__(self, lab, jars=(), prefix=()):
        class_path = f"{places.extra('natives')}/*"
        class_path = ":".join(map(str, [places.compiled("natives", class_path), class_path, *jars]))
        temporary = [f"-D{key}={lab.directory}" for key in ("java.io.tmpdir", "jna.tmpdir")]
        self.jvm = lab.start(
            [*prefix, places.java_home(17) / "bin/java", *temporary, "-cp", class_path, "Natives"], Jvm
        )
        self.jvm.answer()
        self.sidecar = lab.attach(self.jvm, *accuracy.FINE, "--window", "1s", "--history-dir", "history")

    def stack_in(self, library, file, depth=1):
        """Works in the library until a sample has so many frames in that file. Returns them, with the leaf first."""

        def probe():
            profile = accuracy.profile_of(self.jvm, self.sidecar, str(library), "profile")[1]
            samples = sorted(profile.under("Natives.work"), key=lambda sample: -sample.values["cpu"])
            stacks = ([frame for frame in sample.frames if frame.file == file] for sample in samples)
            return next((frames for frames in stacks if len(frames) >= depth), None)

        return eventually(probe, f"a frame in {file}")


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def build_worker(path, *flags):
    run("cc", "-O1", "-g", "-shared", "-fPIC", *flags, "-o", path, places.ROOT / "tests/native/worker.c")
    return path


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "--notes", path))[1]


def as_loaded(library):
    """The fuzzer's memory is the file as it is, so the dynamic section's address becomes its offset."""
    image = bytearray(library.read_bytes().ljust(1 << 15, b"\0"))
    (first,), (count,) = struct.unpack_from("<Q", image, 32), struct.unpack_from("<H", image, 56)
    for at in range(first, first + 56 * count, 56):
        if struct.unpack_from("<I", image, at) == (2,):
            image[at + 16 : at + 24] = image[at + 8 : at + 16]
    return bytes(image)


@functools.cache
def fuzzing_seeds():
    """For fuzz_modules.c: a library with each way to its symbols, and a jar."""
    seeds, jar = [], io.BytesIO()
    with zipfile.ZipFile(jar, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("META-INF/MANIFEST.MF", "Start-Class: a.B\r\n")
        archive.writestr("BOOT-INF/classes/application.yml", "spring.application:\n  name: a\n")
    with tempfile.TemporaryDirectory() as directory:
        library, debug, packed = (Path(directory, name) for name in ("library.so", "other", "packed"))
        for own_id, option in [
            ("0xc0ffee", "--strip-all"),
            ("0xdecade", f"--add-gnu-debuglink={debug}"),
            ("none", f"--add-gnu-debuglink={debug}"),
            ("none", f"--add-section=.gnu_debugdata={packed}"),
        ]:
            build_worker(library, "-g0", f"-Wl,--build-id={own_id},-soname,libworker.so")
            whole = as_loaded(library)
            run("objcopy", "--only-keep-debug", library, debug)
            packed.write_bytes(lzma.compress(debug.read_bytes(), check=lzma.CHECK_NONE, preset=0))
            run("objcopy", "--strip-all", option, library)
            seeds.append(as_loaded(library) + debug.read_bytes())
    return [*seeds, whole + jar.getvalue()]
