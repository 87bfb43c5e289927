"""Probes in every method of real libraries, judged by the JVM's own verifier."""

import io
import struct
import subprocess
import zipfile
from collections import Counter

import pytest

from harness import places
from harness.processes import clean_environment


def classes_in(jars):
    classes = {}
    for path in jars:
        with zipfile.ZipFile(path) as jar:
            for name in jar.namelist():
                if name.endswith(".class") and not name.startswith(("META-INF/", "module-info")):
                    classes[name.removesuffix(".class")] = jar.read(name)
    return classes


def rewrite(classes):
    """Returns the new classes, and the number of methods with each verdict."""
    given = b"".join(struct.pack(">I", len(file)) + file for file in classes.values())
    result = subprocess.run([places.BUILD / "tests/rewrite_classes"], input=given, capture_output=True, check=True)
    out = io.BytesIO(result.stdout)
    rewritten = {name: out.read(int.from_bytes(out.read(4), "big")) for name in classes}
    return rewritten, Counter(result.stderr.decode().splitlines())


def link(lab, classes, names, jdk):
    """Returns the errors by class."""
    path = lab.directory / "classes.jar"
    with zipfile.ZipFile(path, "w") as jar:
        for name, file in classes.items():
            jar.writestr(f"{name}.class", file)
    lines = subprocess.check_output(
        [*lab.java_command("-XX:TieredStopAtLevel=1", jdk=jdk, main="Linker"), path],
        input="".join(f"{name.replace('/', '.')}\n" for name in names),
        env=clean_environment(),
        text=True,
    ).splitlines()
    return {name: line for name, line in zip(names, lines, strict=True) if line != "linked"}


def check(lab, classes, jdk):
    """Returns the number of classes that were linked."""
    rewritten, verdicts = rewrite(classes)
    errors = link(lab, rewritten, list(classes), jdk)
    # A class that needs an optional dependency fails in the same way without probes.
    errors_before = link(lab, classes, list(errors), jdk)
    assert {name: error for name, error in errors.items() if kind(error) != kind(errors_before.get(name, ""))} == {}
    assert verdicts["probed"] > verdicts.total() * 0.99, verdicts
    assert sum(b"SidelightProbe" in file for file in rewritten.values()) > len(classes) * 0.8
    print(f"{len(classes) - len(errors)} of {len(classes)} classes linked; methods: {dict(verdicts)}")
    return len(classes) - len(errors)


def kind(error):
    return error.partition(":")[0]


@pytest.fixture(scope="module")
def h2():
    return classes_in([places.extra("h2.jar")])


@pytest.mark.parametrize("jdk", [8, 25])
def test_h2_passes_the_verifier(lab, h2, jdk):
    assert check(lab, h2, jdk) > len(h2) * 0.95


def test_spring_boot_passes_the_verifier(lab):
    classes = classes_in(sorted(places.extra("spring").glob("*.jar")))
    assert check(lab, classes, 21) > len(classes) * 0.85


@pytest.mark.parametrize("version", [49, 50])
def test_old_class_files_pass_the_old_verifier(lab, h2, version):
    """Those with lambdas or default methods cannot be made old."""
    needs_java_8 = link(lab, {name: aged(file, version) for name, file in h2.items()}, list(h2), 17)
    classes = {name: file if name in needs_java_8 else aged(file, version) for name, file in h2.items()}
    assert len(needs_java_8) < len(h2) * 0.9
    assert check(lab, classes, 17) > len(h2) * 0.95


def aged(file, version):
    return file[:6] + struct.pack(">H", version) + file[8:]


def test_a_wrong_probe_would_be_noticed(lab, h2):
    name = "org/h2/util/MathUtils"
    probed = rewrite({name: h2[name]})[0][name]
    errors = link(lab, h2 | {name: probed.replace(b"(JJI)V", b"(JJF)V")}, [name], 17)
    assert kind(errors[name]) == "java.lang.VerifyError"
