"""Incidents of small programs, worked through the page alone. incidents/test_findings.py has the service's."""

import concurrent.futures
import re
import signal
import time

import pytest
from playwright.sync_api import expect

from support.page import (
    FOUND,
    button,
    column,
    finding,
    follow_link,
    matched_share,
    open_evidence,
    pixels,
    press,
    section,
    table,
    visit,
)

LEAK_ROUNDS = 50


@pytest.fixture(scope="module", autouse=True)
def leaks(shared_lab):
    """A leak takes most of a minute to be one, so it grows during the other tests. Gives its sidecar's URL."""
    jvm = shared_lab.jvm("-XX:+UseSerialGC")
    sidecar = shared_lab.attach(jvm, "--window", "2s", governed=True)

    def leak():
        for _ in range(LEAK_ROUNDS):
            jvm.ask("directBuffers 2")
            jvm.ask("leak 2")
            time.sleep(1)
        return sidecar.url

    with concurrent.futures.ThreadPoolExecutor() as pool:
        yield pool.submit(leak)


def attached(lab, tab, **options):
    """Findings are by whole windows, so in long ones a brief incident would be a blip."""
    jvm = lab.jvm(**options)
    visit(tab, lab.attach(jvm, "--window", "1s", governed=True).url)
    return jvm


def test_nothing_and_then_deadlocks(lab, tab):
    jvm = attached(lab, tab)
    jvm.ask("cpu 1")
    expect(section(tab, "Findings")).to_contain_text("Nothing wrong was found from")
    jvm.ask("deadlocks")
    expect(tab.locator(".finding.critical[data-kind=deadlock]")).to_have_count(3)
    open_evidence(tab, "deadlock")
    expect(tab.locator("pre", has_text=re.compile(r"waits for a .* held by .*, deadlock \d"))).to_have_count(6)
    jvm.stop(signal.SIGKILL)
    expect(tab.locator(".state.exited")).to_be_visible()
    press(tab, "Findings", "Refresh")
    text = tab.locator(".findings").inner_text()
    assert (text.count("waits for a"), text.count("[unknown class]")) == (6, 0)


def test_an_exception_storm(lab, tab):
    attached(lab, tab).ask("pacedExceptions 2")
    expect(finding(tab, "exception_storm")).to_contain_text(re.compile(r"BadCoupon was made about \d+ times a second"))
    expect(tab.locator("[data-track=exceptions] > .status")).to_contain_text(re.compile(r"up to [\d,]+/s"))
    open_evidence(tab, "exception_storm")
    expect(tab.locator(".summary strong")).to_have_text(re.compile(r"[\d,]+ exceptions"))
    assert pixels(tab, FOUND) > 0
    assert matched_share(tab, "Troubles.parseOften") > 50


def test_virtual_threads_that_wait_compute_and_pin(lab, tab):
    jvm = attached(lab, tab, jdk=21)
    for command in ("turns 2", "frozen 1", "pinned 3"):
        jvm.ask(command)
    expect(finding(tab, "pinning")).to_contain_text("pinned by Virtuals.holdsMonitor")
    open_evidence(tab, "pinning")
    assert matched_share(tab, "[pinned by Virtuals.holdsMonitor]") > 90
    press(tab, "Only the state pinned", "Refresh")
    tab.get_by_label("Idle threads").check()
    assert matched_share(tab, "Virtuals.(sleepAWhile|awaitPermit)") > 50
    press(tab, "CPU")
    assert matched_share(tab, "java.lang.VirtualThread.run$") > 10 * matched_share(tab, r"\[truncated\]")


def test_leaks_on_the_heap_and_outside_it(tab, leaks):
    visit(tab, leaks.result())
    open_evidence(tab, "offheap_leak", "Leaks.keepBuffer")
    expect(tab.locator(".summary strong")).to_have_text(re.compile(r"[\d.]+ MiB in use"))
    assert matched_share(tab, "Leaks.keepBuffer") > 90
    tab.go_back()
    open_evidence(tab, "heap_leak", "Truth.leakKept")
    assert matched_share(tab, "Truth.leakKept") > 80

    press(tab, "Memory")
    changes = {row["region"]: row["change"] for row in table(section(tab, "Regions"))}
    assert re.fullmatch(r"\+\d{2,3}(\.\d)? MiB", changes["direct_buffers"])
    follow_link(tab, "Paths", tab.locator("tr", has_text="byte[]").first)
    button(tab, "Pause the JVM and walk its heap").click()
    press(tab, "path", "instances")
    assert column(section(tab, "What keeps byte[] alive"), "path")[0].startswith("Truth.retained → ")
