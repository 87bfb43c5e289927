"""The aarch64 agent and sidecar, cross-built, on Debian's arm64 JDKs. All of them run under qemu-user."""

import pytest

from harness import accuracy, places
from harness.pprof import names
from support import arm64

# These take a minute each under qemu, and have nothing of the architecture in them.
SIMULATIONS = {"governor_test", "history_test", "disk_history_test"}
UNITS = sorted({path.stem for path in (places.ROOT / "tests/unit").glob("*_test.c")} - SIMULATIONS)
WALL_INTERVAL, ALLOC_INTERVAL = 10e6, accuracy.alloc_interval(17)
EDGES = ["-XX:-Inline", "-XX:CompileCommand=exclude,Edges::interpreted*"]
# No stack can be walked while a deoptimisation rewrites it, and under qemu that takes long.
NO_DEOPTIMISATION = ["-XX:PerMethodTrapLimit=0", "-XX:PerBytecodeTrapLimit=0"]


@pytest.mark.parametrize("unit", UNITS)
def test_unit(unit):
    assert "\nok 1 " in arm64.run(*arm64.qemu(), arm64.build(f"tests/{unit}"))


def test_preloaded_agent_gives_the_jvms_own_totals(lab):
    jvm = arm64.jvm(lab, 17, f"-agentpath:{arm64.build('agent/libsidelight.so')}")
    sidecar = arm64.attach(lab, jvm, *accuracy.FINE, "--wall-interval", "10ms", "--alloc-interval", ALLOC_INTERVAL)
    totals = accuracy.cpu_totals(jvm, sidecar, 2)
    totals += accuracy.wall_totals(jvm, sidecar, 2, WALL_INTERVAL)
    totals += accuracy.alloc_totals(jvm, sidecar, 1, ALLOC_INTERVAL)
    totals += accuracy.live_totals(jvm, sidecar, 50, ALLOC_INTERVAL)
    for total in totals:
        total.check()
    for name, methods in {
        "profile": ["Truth.main", "Truth.run", "Truth.cpu", "Truth.cpuLarge", "Truth.spin"],
        "wall": ["Truth.main", "Truth.run", "Truth.wall", "Truth.wallLongSleep", "Truth.nap", "java.lang.Thread.sleep"],
        "allocs": ["Truth.main", "Truth.run", "Truth.alloc", "Truth.allocHuge", "byte[]"],
    }.items():
        samples = sidecar.past(name).under(*methods[3:])
        assert samples
        assert all(names(sample)[::-1][: len(methods)] == methods for sample in samples), name
    # Truth times all of lock(), which under qemu is more than its wait. So only the stacks are checked.
    _, waits = accuracy.profile_of(jvm, sidecar, "lock 1", "lock")
    for method in ("Truth.enterMonitor", "Truth.enterReentrant"):
        assert {names(sample)[-1] for sample in waits.under(method)} == {"java.lang.Thread.run"}


@pytest.mark.parametrize(
    ("jdk", "flags"),
    [(17, []), (21, ["-XX:TieredStopAtLevel=1", "-XX:UseBranchProtection=standard"]), (25, [])],
    ids=["jdk17", "jdk21-c1-signed", "jdk25"],
)
def test_stacks_are_whole_at_every_instruction(lab, jdk, flags):
    jvm = arm64.jvm(lab, jdk, *EDGES, *NO_DEOPTIMISATION, *flags, main="Edges", every_instruction=True)
    sidecar = arm64.attach(lab, jvm, *accuracy.FINE)
    jvm.ask("calls 5")
    _, profile = accuracy.profile_of(jvm, sidecar, "throws 2", "profile")
    # The compilers' threads have native frames only. In JDK 21 and 25 those sign their return addresses.
    result = arm64.wholeness(lab, profile, jdk, "main|C.*Compiler.*", ["Edges.main"])
    print(f"{result.share:.2%} of {result.samples} are whole: {result.faults}")
    result.check()
    assert all(fault.endswith("[unwind failed]") for fault in result.faults), result.faults
    assert profile.under("Thread::call_run", "CompileBroker::compiler_thread_loop")
    # Bytecode cannot show that a frame is missing right below a stub.
    sines = [sample for sample in profile.under("Edges.main") if names(sample)[0] in ("dsin", "libmDsin")]
    assert {names(sample)[1] for sample in sines} == {"Edges$Copying.apply"}
    assert profile.under("Edges.inner", "Edges$Crossing.apply", "Edges.interpretedMiddle")
