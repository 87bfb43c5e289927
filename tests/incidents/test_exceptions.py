"""Exceptions by class and place."""

import math
from collections import Counter

import pytest

from harness.accuracy import Total, hold_to_target, once
from harness.incidents import findings
from harness.pprof import names

COUPON = "Troubles$BadCoupon"


def rounds(jvm, sidecar, command):
    made = Counter()
    while True:
        made.update(jvm.ask(command))
        profile = sidecar.past("exceptions")
        assert sidecar.metric("jvm_exceptions_total", exception_type=COUPON) == made["parseOften"] + made["parseSeldom"]
        yield [
            Total(place, profile.total(f"Troubles.{place}", COUPON), made[place], math.inf, 0.1)
            for place in ("parseOften", "parseSeldom")
        ]


def test_counts_are_exact_and_places_true(lab, jdk):
    jvm = lab.jvm("-Xcheck:jni", jdk=jdk)
    sidecar = lab.attach(jvm)
    assert not [name for name, _, _ in sidecar.series() if name == "sidelight_jvm_exceptions_total"]
    hold_to_target(rounds(jvm, sidecar, "pacedExceptions 1"))
    profile = sidecar.past("exceptions")
    assert profile.sample_types == [("exceptions", "count")]
    assert {tuple(names(sample)[:2]) for sample in profile.under(COUPON) if "[unwind failed]" not in names(sample)} == {
        (COUPON, "Troubles.parseOften"),
        (COUPON, "Troubles$Voucher.<init>"),
    }
    assert profile.under("java.lang.UnsupportedOperationException", "Troubles.parseRarely")
    assert "JNI" not in jvm.noise + jvm.log


@pytest.mark.parametrize(
    ("jdk", "flags"),
    [
        (8, ""),
        (17, "-XX:-UseCompressedClassPointers"),
        (21, "-XX:+UseZGC -XX:+ZGenerational"),
        (25, "-XX:+UseShenandoahGC -XX:+UseCompactObjectHeaders"),
        (27, ""),
    ],
)
def test_classes_are_told_apart_with_each_kind_of_header(lab, jdk, flags):
    """The check of JNI in the other test keeps the agent from reading headers."""
    jvm = lab.jvm("-Xmx64m", *flags.split(), jdk=jdk)
    sidecar = lab.attach(jvm, "--events", "exceptions")
    made = Counter()
    for _ in range(2):
        made.update(jvm.ask("exceptions 1"))
    sidecar.catch_up()
    assert sidecar.metric("jvm_exceptions_total", exception_type=COUPON) == made["parseOften"] + made["parseSeldom"]
    assert sidecar.metric("jvm_exceptions_total", exception_type="java.lang.UnsupportedOperationException") == 2
    assert sidecar.past("exceptions").total(COUPON) == pytest.approx(made["parseOften"] + made["parseSeldom"], rel=0.1)


def test_a_storm_is_sampled_less_and_is_a_finding(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, "--events", "exceptions", "--budget", "0.3%")
    storm = rounds(jvm, sidecar, "pacedExceptions 4")
    hold_to_target(once(lambda: sidecar.metric("sampling_interval_events") > 1, storm))
    assert "to stay within budget" in sidecar.log
    (finding,) = findings(sidecar)
    assert (finding["kind"], finding["severity"]) == ("exception_storm", "critical")
    assert f"{COUPON} was made about" in finding["message"]
    assert "Troubles.parseOften (Troubles.java:" in finding["message"]
    assert "parseOften" in sidecar.ok(finding["evidence"]).text
