"""Java that native code has called back keeps its callers, and the native frames between them or a mark."""

import re
import shutil

import pytest

from harness import accuracy, places
from harness.pprof import names
from harness.processes import eventually
from support import arm64

MAIN = r"(.* )?\w+\.call Callbacks\.serve \w+\.main"
DOWNCALL = rf"(nep_invoker_blob )?{MAIN}"
CALLERS = {
    "caller_outer": rf"caller_inner caller_outer {DOWNCALL}",
    "caller_opaque": rf"caller_inner caller_outer caller_opaque \[unknown native\] {DOWNCALL}",
    "caller_in_thread": r"caller_inner caller_outer caller_thread( \S+){1,3}",
    "jni": rf"caller_by_jni Java_Callbacks_callByJni Callbacks\.callByJni {MAIN}",
}
# What runs only on the way into a callback, or in it. The JVM also makes calls of its own through the stub.
OWN_CALL = r" JavaCalls::call_helper JavaCalls::call_(virtual|static|special)"
INSIDE = re.compile(
    rf"Callbacks\.called|\bupcall_stub|UpcallLinker::|^call_stub(?!{OWN_CALL})|caller_inner|caller_by_jni"
)
MUCH_WORK = 5000


def upcall_flags(lab, jdk):
    preview = ["--enable-preview"] if jdk == 21 else []
    source, classes = places.ROOT / "workloads/foreign/Upcalls.java", places.compiled("java")
    arm64.run(
        places.java_home(jdk) / "bin/javac", *preview, f"--release={jdk}", "-cp", classes, "-d", lab.directory, source
    )
    return preview


def check_callers(profile, way):
    """A stack that is not whole must say so."""
    result = accuracy.Wholeness(way)
    for sample in profile.samples:
        stack = " ".join(names(sample))
        if INSIDE.search(stack):
            result.samples += sample.values.get("samples", 1)
            if not re.fullmatch(rf"(.* )?{CALLERS[way]}", stack):
                assert stack.endswith("[unwind failed]"), stack
                result.faults[stack] += sample.values.get("samples", 1)
    return result


def check_way(jvm, sidecar, way):
    """With no work, the samples fall in the stubs and the JVM's code between the two sides."""
    jvm.ask(f"{way} 1 {MUCH_WORK}")

    def sample_more():
        jvm.ask(f"{way} 1 0")
        result = check_callers(sidecar.past("profile"), way)
        return result.samples >= accuracy.FEWEST_SAMPLES and result

    eventually(sample_more, "enough samples").check()


@pytest.mark.parametrize(
    ("jdk", "way"),
    [(21, "caller_outer"), (25, "caller_outer"), (27, "caller_outer"), (21, "caller_opaque"), (25, "caller_in_thread")],
)
def test_upcalls_of_the_foreign_function_api(lab, jdk, way):
    shutil.copy(places.BUILD / "tests/libcaller.so", lab.directory)
    jvm = lab.jvm(*upcall_flags(lab, jdk), jdk=jdk, jars=[lab.directory], main="Upcalls")
    sidecar = lab.attach(jvm, *accuracy.FINE)
    check_way(jvm, sidecar, way)
    allocations = check_callers(sidecar.past("allocs"), way)
    assert allocations.samples > allocations.faults.total()


@pytest.mark.parametrize(("jdk", "mode"), [(8, "-Xmixed"), (27, "-Xint")])
def test_callbacks_by_jni(lab, jdk, mode):
    shutil.copy(places.BUILD / "tests/libcaller.so", lab.directory)
    jvm = lab.jvm(mode, jdk=jdk, main="Callbacks")
    check_way(jvm, lab.attach(jvm, *accuracy.FINE), "jni")


def test_a_thread_that_is_slow_to_reach_java_is_found_with_no_environment(lab):
    shutil.copy(places.BUILD / "tests/libcaller.so", lab.directory)
    jvm = lab.jvm(jdk=25, main="Callbacks")
    jvm.ask("idle 0 400")  # with so many, all threads are looked over only every 9 s
    sidecar = lab.attach(jvm, "--events", "cpu,wall")
    jvm.ask("late 0 0")
    assert sidecar.past("wall").total("Callbacks.rest") > 1.5e9


def test_upcalls_on_aarch64(lab):
    shutil.copy(arm64.build("tests/libcaller.so"), lab.directory)
    jvm = arm64.jvm(
        lab, 21, "-Xint", *upcall_flags(lab, 21), jars=[lab.directory], main="Upcalls", every_instruction=True
    )
    check_way(jvm, arm64.attach(lab, jvm, *accuracy.FINE), "caller_outer")
