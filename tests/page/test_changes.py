"""The page says nothing untrue when JVMs, probes and the sidecar come and go."""

import json
import re
import signal
import time

import pytest
from playwright.sync_api import expect

from harness import places
from harness.browser import PrefixProxy
from harness.processes import eventually, free_port
from support.page import (
    axis_of,
    button,
    column,
    enter,
    jvm_row,
    matched_share,
    press,
    section,
    settle,
    shown_range,
    table,
    view_state,
    visit,
)

FOR_PROGRAMS = re.compile(r"POST|DELETE|/api/|[Hh]eader|Authorization")


def spun(lab, *flags):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, *flags)
    jvm.ask("cpu 1")
    return jvm, sidecar


def open_profile(page, url):
    visit(page, f"{url}/#tab=profile")
    expect(page.locator(".flame canvas")).to_be_visible()


def choose(page, jvm):
    jvm_row(page, jvm).get_by_role("button").first.click()


def chosen_rows(page):
    return page.locator("#targets li", has=page.locator("[aria-pressed=true]"))


def test_another_jvm_never_stands_in(lab, tab):
    first, second = lab.jvm("-Dotel.service.name=first"), lab.jvm("-Dotel.service.name=second")
    sidecar = lab.attach(first, "--pid", second.pid)
    sidecar.target(second.pid)
    first.tell("cpu 1")
    second.ask("native 2")
    first.answer()
    visit(tab, f"{sidecar.url}/#target=gone")
    expect(tab.get_by_role("alert")).to_contain_text("does not know the JVM gone")
    assert (chosen_rows(tab).count(), tab.locator(".flame").count()) == (0, 0)

    late = []
    tab.route(
        re.compile(f"target={sidecar.target(first.pid)['id']}"), lambda route: late.append((route, route.fetch()))
    )
    choose(tab, first)
    eventually(
        lambda: tab.wait_for_timeout(10) or [route for route, _ in late if "pprof" in route.request.url], "a request"
    )
    choose(tab, second)
    expect(tab.locator(".flame canvas")).to_be_visible()
    for route, response in late:
        route.fulfill(response=response)
    tab.unroute_all(behavior="wait")
    assert matched_share(tab, "Truth.cpu") == 0 < matched_share(tab, "Truth.compress")

    second.stop(signal.SIGKILL)
    expect(chosen_rows(tab)).to_contain_text(re.compile(r"second.*exited.* at \d"))
    expect(tab.locator(".exit.own")).to_be_visible()
    assert matched_share(tab, "Truth.cpu") == 0 < matched_share(tab, "Truth.compress")


def test_a_restart_keeps_the_range_and_drops_what_is_gone(lab, tab):
    listen = ["--listen", f"127.0.0.1:{free_port()}"]
    jvm, sidecar = spun(lab, *listen)
    open_profile(tab, sidecar.url)
    enter(tab, "From", "-30s")
    chosen = shown_range(tab)
    sidecar.stop()
    press(tab, "Wall time")
    expect(tab.locator("#lost")).to_contain_text("cannot be reached")
    expect(jvm_row(tab, jvm).locator(".state")).to_have_text("unknown")
    press(tab, "CPU")
    lab.attach(jvm, *listen)
    expect(tab.locator("#viewer [role=alert]")).to_contain_text("Nothing is recorded in that range")
    expect(tab.get_by_text("cannot be reached")).to_have_count(0)
    assert shown_range(tab) == chosen
    assert tab.locator(".flame").count() == 0
    eventually(lambda: axis_of(tab)[0] >= chosen[1], "timelines that begin with the new sidecar")


def test_a_hung_sidecar_and_a_failing_proxy_are_reported(lab, tab):
    _, sidecar = spun(lab)
    with PrefixProxy(sidecar.port) as proxy:
        open_profile(tab, proxy.url)
        for body in (b"", b"<html><h1>Bad Gateway</h1>by nginx</html>"):
            proxy.failure = body
            press(tab, "Refresh")
            expect(tab.locator("#viewer [role=alert]")).to_contain_text(
                "A proxy answered in the sidecar's place, with 502"
            )
            assert "nginx" not in tab.locator("body").inner_text()
        expect(tab.locator("#lost")).to_contain_text("502")
        proxy.failure = None
        expect(tab.locator(".flame canvas")).to_be_visible()
        expect(tab.get_by_role("alert")).to_have_count(0)

        sidecar.popen.send_signal(signal.SIGSTOP)
        expect(tab.locator("#lost")).to_contain_text("does not answer")
        sidecar.popen.send_signal(signal.SIGCONT)
        expect(tab.get_by_role("alert")).to_have_count(0)
        tab.close()


def test_a_pause_leaves_no_stale_word_and_no_false_change(lab, tab):
    jvm, sidecar = spun(lab)

    def leak(mebibytes):
        jvm.ask(f"leak {mebibytes}")
        eventually(
            lambda: sidecar.profile("heap").total("Truth.leakKept", value="inuse_space") > mebibytes << 19, "the leak"
        )

    leak(128)
    visit(tab, f"{sidecar.url}/#tab=memory")
    press(tab, "Look again")
    expect(button(tab, "live change")).to_be_visible()
    row = jvm_row(tab, jvm)
    box = button(row, "Pause").bounding_box()
    tab.mouse.move(box["x"] + box["width"] / 2, box["y"] + 5)
    for count in (1, 2):
        tab.mouse.down(click_count=count)
        tab.mouse.up(click_count=count)
        expect(button(row, "Resume")).to_be_enabled()
    classes = section(tab, "The heap by class")
    expect(classes).to_contain_text("This JVM is paused. Press Resume")
    assert [each["state"] for each in sidecar.targets()] == ["paused"]
    assert not FOR_PROGRAMS.search(tab.locator("main").inner_text())

    button(row, "Resume").click()
    expect(row.locator(".state")).to_have_text("profiling")
    expect(tab.get_by_text("is paused")).to_have_count(0)
    expect(button(tab, "Look again")).to_be_visible()
    assert button(tab, "live change").count() == 0
    leak(10)
    press(tab, "Look again")
    expect(classes.locator("tbody tr").first).to_contain_text(re.compile(r"\+[\d.]+ MiB.*byte\[\]"))


def test_each_jvm_keeps_its_own_last_look(lab, tab):
    leaking, other = lab.jvm(), lab.jvm()
    sidecar = lab.attach(leaking, "--pid", other.pid)
    sidecar.target(other.pid)
    leaking.ask("leak 64")
    eventually(
        lambda: sidecar.profile("heap", target=leaking.pid).total("Truth.leakKept", value="inuse_space") > 32 << 20,
        "the leak",
    )
    visit(tab, f"{sidecar.url}/#tab=memory")
    for jvm in (leaking, other):
        choose(tab, jvm)
        press(tab, "Look again")
        expect(tab.get_by_text("The change is since the last look")).to_be_visible()
    choose(tab, leaking)
    rows = section(tab, "The heap by class").locator("tbody tr", has_text="byte[]")
    expect(button(tab, "live change")).to_be_visible()
    expect(rows.first).not_to_contain_text(re.compile(r"\+[\d.]+ MiB"))


def test_a_refused_jvm_claims_no_samples_and_tells_of_a_retry(lab, tab):
    jvm = lab.jvm("-XX:+DisableAttachMechanism")
    sidecar = lab.sidecar("--pid", jvm.pid, "--spans-enabled")
    sidecar.target(jvm.pid, "refused")
    assert sidecar.get("/api/v1/classes", target=jvm.pid).status == 503
    visit(tab, sidecar.url)
    for name in ("Findings", "Profile", "Requests", "Memory", "Pauses", "Probes"):
        press(tab, name)
        text = tab.locator("main").inner_text()
        assert "is not being profiled" in text, name
        assert not re.search(r"Estimated|Nothing wrong|No pause", text) and not FOR_PROGRAMS.search(text), name
    press(tab, "Retry")
    expect(jvm_row(tab, jvm)).to_contain_text(re.compile(r"tried again at .* still refused"))


def test_it_opens_on_an_event_that_is_on(lab, tab):
    open_profile(tab, spun(lab, "--events", "alloc,wall")[1].url)
    expect(button(tab, "Wall time")).to_have_attribute("aria-pressed", "true")


def test_the_timeline_shows_no_leak_before_it_began(lab):
    jvm, sidecar = spun(lab)
    began = time.time()
    jvm.ask("leak 50")

    def leaking_steps():
        steps = json.loads(sidecar.ok("/api/v1/timeline", step="100ms").body)
        return [step for step in steps if step["totals"].get("live", {}).get("weight", 0) > 25 << 20]

    assert eventually(leaking_steps, "the leak")[0]["end"] > began


def test_a_missing_token_is_asked_for_in_a_browsers_terms(lab):
    (token := lab.directory / "token").write_text("secret\n")
    sidecar = lab.sidecar("--match", "^no such program$", "--http-token-file", token)
    refusal = sidecar.get("/")
    assert (refusal.status, "password" in refusal.text) == (401, True)
    assert not FOR_PROGRAMS.search(refusal.text)


def test_probes_are_removed_one_by_one_and_others_sets_stay(lab, tab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, "--probes-methods", "Truth.nap")
    trace = lab.start([places.SIDELIGHT, "trace", "-d", "600", "Truth.calls", sidecar.url])
    visit(tab, f"{sidecar.url}/#tab=probes")
    for patterns in ("Truth.tick", "Truth.tic*", "Truth.spin"):
        expect(button(tab, "Probe")).to_be_enabled()
        enter(tab, "Methods to probe", patterns)
        expect(section(tab, patterns)).to_contain_text("counting")
    jvm.ask("calls 10")
    for patterns in ("Truth.tick", "Truth.tic*"):
        eventually(
            lambda own=patterns: (
                [(row["calls"], row["exceptions"]) for row in table(section(tab, own))] == [("10", "2")]
            ),
            "the calls",
        )
    expect(section(tab, "Truth.nap")).to_contain_text("from the setting probes.methods")
    expect(section(tab, "Truth.calls")).to_contain_text("from sidelight trace")

    button(section(tab, "Truth.tick"), "Remove").click()
    expect(tab.locator(".probes")).to_have_count(4)
    press(tab, "Remove all that the page added")
    expect(tab.locator(".probes")).to_have_count(2)
    assert {row["method"] for row in json.loads(sidecar.ok("/api/v1/probes").body)} == {"Truth.nap", "Truth.calls"}
    assert trace.alive

    press(tab, "Detach")
    expect(tab.get_by_text("This JVM is detached")).to_be_visible()
    expect(tab.get_by_text("counting")).to_have_count(0)


@pytest.fixture
def hour_later(lab):
    """Variables that set a sidecar's clock ahead of the browser's."""
    (offset := lab.directory / "offset").symlink_to("3600")
    return {"LD_PRELOAD": str(places.BUILD / "tests/libstepped_clock.so"), "CLOCK_OFFSET_LINK": str(offset)}


def test_jvms_that_exited_long_ago_open_and_compare_and_stay_out_of_the_way(lab, tab, hour_later):
    jar = lab.unique_jar()
    flags = ["--match", jar.name, "--history-dir", "history"]

    def release(version):
        return lab.jar_jvm(jar, f"-Dotel.resource.attributes=service.version={version}")

    sidecar = lab.sidecar(*flags)
    gone = [release("1.0"), *(release("0.9") for _ in range(6))]
    for jvm in gone:
        sidecar.target(jvm.pid)
    gone[0].ask("cpu 2")
    for jvm in gone:
        jvm.tell("exit")
    for jvm in gone:
        sidecar.target(jvm.pid, "exited")
    assert sidecar.stop() == 0
    running = release("2.0")
    sidecar = lab.sidecar(*flags, env=hour_later)
    sidecar.target(running.pid)
    running.ask("native 3")

    open_profile(tab, sidecar.url)
    expect(tab.locator("#targets li:visible")).to_have_count(1)
    assert matched_share(tab, "Truth.compress") > 0
    press(tab, "Compare")
    for base in ("release 1.0", f"{sidecar.target(gone[0].pid, 'exited')['service_name']} 1.0, pid {gone[0].pid}"):
        tab.get_by_label("Compare with").select_option(label=base)
        expect(tab.locator(".summary")).to_contain_text(re.compile(rf"against {re.escape(base)},? from .* samples"))
    tab.get_by_label("Search frames").fill("")
    tab.get_by_label("Scale").select_option("total")
    press(tab, "Methods", "total change")
    changes = dict(zip(column(tab, "method"), column(tab, "total change"), strict=True))
    assert re.fullmatch(r"\+[^~]*", changes["Truth.compress"]) and re.fullmatch(r"-[^~]*", changes["Truth.cpu"])
    assert tab.locator("td .noise").count() > 0

    tab.get_by_text("7 JVMs that have exited").click()
    choose(tab, gone[0])
    settle(tab)
    assert "base_target" not in view_state(tab)
    assert "Truth.cpu" in column(tab, "method")
    expect(tab.locator(".exit.own")).to_contain_text("exited at")
