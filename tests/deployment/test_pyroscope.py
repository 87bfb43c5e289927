"""Pushes to Pyroscope, as its own service and messages read them."""

from collections import Counter

from harness.backends import PyroscopeReceiver
from harness.processes import eventually


def stacks_of(profile, sample_type):
    """As harness.pprof has them."""
    strings, totals = profile["string_table"], Counter()
    functions = {each["id"]: strings[each["name"]] for each in profile["function"]}
    lines = {each["id"]: each["line"] for each in profile["location"]}
    types = [strings[each["type"]] for each in profile["sample_type"]]
    for sample in profile["sample"] if sample_type in types else []:
        frames = [line for number in sample["location_id"] for line in lines[number]]
        stack = tuple((functions[line["function_id"]], line.get("line", 0)) for line in frames)
        totals[stack] += sample["value"][types.index(sample_type)]
    return +totals


def test_pyroscopes_own_messages_hold_the_stacks_and_totals(lab):
    receiver, jvm = PyroscopeReceiver(lab), lab.jvm()
    sidecar = lab.attach(jvm, "--window=1s", f"--pyroscope-url={receiver.url}", "--labels=team=caf\u00e9")
    for command in ("cpu 1", "leak 50", "lock 1"):
        jvm.ask(command)
    end = sidecar.windows(len(sidecar.windows()) + 2)[-2]["end"]
    eventually(lambda: sidecar.metric("export_queue_bytes") == 0, "the queue to empty")
    assert (sidecar.metric("exports_total", outcome="rejected"), sidecar.metric("export_retries_total")) == (0, 0)
    pushes = [each for each in receiver.pushes() if each[1]["time_nanos"] // 10**6 < round(end * 1000)]
    assert {(labels["service_name"], labels["team"]) for labels, _ in pushes} == {("Truth", "caf\u00e9")}
    for name, route, sample_type in (
        ("process_cpu", "profile", "cpu"),
        ("wall", "wall", "wall"),
        ("memory", "allocs", "alloc_space"),
        ("mutex", "mutex", "delay"),
        ("block", "block", "delay"),
    ):
        served = sidecar.profile(route, to=f"{end:.3f}").stacks(sample_type)
        parts = [stacks_of(profile, sample_type) for labels, profile in pushes if labels["__name__"] == name]
        assert served
        assert sum(parts, Counter()) == served
