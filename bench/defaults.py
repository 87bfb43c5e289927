"""How many samples the default settings take of a busy service, and what one costs the sidecar."""

from figures import judge, judge_at_least, new_lab
from harness.processes import Sidecar
from profilers import cpu_seconds
from services import Kafka, Large, Service, Spring, Sql
from strains import attach

MINUTE = 60
# The large application goes on compiling for much longer.
MINUTES = {Sql: 1, Spring: 2, Kafka: 2, Large: 4}


def cpu_samples(sidecar: Sidecar) -> float:
    sidecar.catch_up()
    return float(sidecar.metric("samples_total", event="cpu"))


def sample_rate(kind: type[Service], minutes: int) -> None:
    """The first minute has the service's warm-up, and the sidecar's."""
    with new_lab() as lab:
        service = kind(lab)
        sidecar = attach(lab, service.jvm, "--budget", "1%")
        for minute in range(1, minutes + 1):
            before = cpu_samples(sidecar), cpu_seconds(service.jvm.pid), sidecar.metric("overhead_cpu_seconds_total")
            service.work(MINUTE)
            used = cpu_seconds(service.jvm.pid) - before[1]
            rate = (cpu_samples(sidecar) - before[0]) / used
            cost = (sidecar.metric("overhead_cpu_seconds_total") - before[2]) / max(used, MINUTE)
            wall, lock = (sidecar.metric("sampling_interval_seconds", event=event) for event in ("wall", "lock"))
            print(
                f"{kind.name}, minute {minute}: {rate:.0f} samples a CPU second, {used / MINUTE:.1f} cores,"
                f" cost {cost:.2%}; wall {1000 * wall:g} ms for {sidecar.metric('wall_thread_ratio'):.0%} of threads,"
                f" alloc {sidecar.metric('sampling_interval_bytes') / 1024:.0f} KiB, lock {1000 * lock:.0f} ms;"
                f" RSS {sidecar.status('VmRSS') / 1024:.0f} MiB",
                flush=True,
            )
    judge_at_least(f"CPU samples a CPU second of {kind.name}", rate, 95)


def sample_rates() -> None:
    for kind, minutes in MINUTES.items():
        sample_rate(kind, minutes)


def sidecar_per_sample() -> None:
    """The whole process, with the pushing, once the JVM and the sidecar have had a minute to warm up."""
    with new_lab() as lab:
        sql = Sql(lab)
        sidecar = attach(lab, sql.jvm, "--events", "cpu")
        sql.work(MINUTE)
        samples = cpu_samples(sidecar)
        before = cpu_seconds(sidecar.pid)
        sql.work(MINUTE)
        used = cpu_seconds(sidecar.pid) - before
        judge("the sidecar's CPU for a CPU sample of sql, in us,", 1e6 * used / (cpu_samples(sidecar) - samples), 20)
