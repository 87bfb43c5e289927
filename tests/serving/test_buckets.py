"""A bucket's bound is a label, so a rounded one would be another series than the one that OTLP makes."""

import math

from harness.processes import eventually


def test_the_bounds_of_a_histogram_are_scraped_with_all_their_digits(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, "--events=cpu", "--probes-methods=Truth.tick")
    eventually(lambda: "probed for" in sidecar.log, "the probe")
    buckets = [labels for name, labels, _ in sidecar.series() if name == "sidelight_probe_duration_seconds_bucket"]
    assert [float(each["le"]) for each in buckets] == [128 * 4**step / 1e9 for step in range(15)] + [math.inf]
