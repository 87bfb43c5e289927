"""Idle threads, and what the reports for people lead with."""

import re
import time


def test_threads_that_wait_for_work_are_idle_and_those_that_wait_in_it_are_not(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm)
    jvm.ask("idle 20")
    jvm.ask("pool 2")
    sidecar.catch_up()
    end = f"{time.time() - 0.01:.3f}"
    whole, busy = sidecar.past("wall", to=end), sidecar.past("wall", to=end, idle="false")
    for frame in (
        "java.util.concurrent.ThreadPoolExecutor.getTask",
        "Truth.awaitWork",
        "java.lang.ref.Reference$ReferenceHandler.run",
    ):
        assert [sample for sample in whole.under(frame) if sample.labels["thread.state"] == "waiting"]
        assert not [sample for sample in busy.under(frame) if sample.labels["thread.state"] == "waiting"]
    assert busy.total("Troubles.query") == whole.total("Troubles.query") > whole.total("Troubles.borrow") > 0

    summary = sidecar.ok("/debug/pprof/wall", format="summary", from_="-1h", to=end).text
    assert f"({whole.total()} nanoseconds)" in summary
    idle = float(re.search(r"^Idle .* \((.*)%\) is threads that wait for work", summary, re.MULTILINE)[1])
    assert abs(idle - 100 * (1 - busy.total() / whole.total())) < 0.06
    own, rest = summary.split("the application's own code")[1].split("by self")
    assert "Troubles.borrow" in own
    assert "java.util" not in own
    assert "getTask" not in rest
    assert "ThreadPoolExecutor.runWorker" not in rest
    assert "Truth.awaitWork" in sidecar.ok("/debug/pprof/wall", format="summary", from_="-1h", idle="true").text
    flat = sidecar.ok("/debug/pprof/wall", format="flat", from_="-1h").text
    assert re.search(r"^ +0\S* +±0\S* +0.00% +[\d.]+s ±[\d.]+m?s +[\d.]+%  Troubles.borrow$", flat, re.MULTILINE), flat
