"""The page's views of one real JVM."""

import re
import subprocess
import time
from dataclasses import dataclass
from datetime import datetime

import pytest
from playwright.sync_api import expect

from harness import places
from harness.browser import PrefixProxy
from harness.pprof import Profile
from harness.processes import Jvm, Sidecar, eventually
from support.page import (
    MARKUP,
    axis_of,
    button,
    column,
    download,
    drag,
    enter,
    follow_link,
    jvm_row,
    matched_share,
    press,
    section,
    shown_range,
    table,
    view_state,
    visit,
    watched_tab,
)

# Waits for a line, lets a thread with the service's name contend for a monitor, and goes on as Truth.
MARKED = """
public class Marked {
    public static void main(String[] args) throws Exception {
        System.in.read();
        Thread waiter = new Thread(() -> { synchronized (Marked.class) {} }, System.getProperty("otel.service.name"));
        synchronized (Marked.class) {
            waiter.start();
            while (waiter.getState() != Thread.State.BLOCKED) Truth.nap(1);
            Truth.nap(50);
        }
        waiter.join();
        Truth.main(args);
    }
}
"""


@dataclass
class Scene:
    """One JVM that has spun, compressed, contended and leaked, and one that refuses the attach."""

    sidecar: Sidecar
    jvm: Jvm
    refused: Jvm
    spinning: tuple[float, float]
    compressing: tuple[float, float]


def middle_of(jvm, command):
    start = time.time()
    jvm.ask(command)
    return start + 0.3, time.time() - 0.3


@pytest.fixture(scope="module")
def scene(browser, shared_lab):
    source = shared_lab.directory / "Marked.java"
    source.write_text(MARKED)
    subprocess.run([places.java_home(17) / "bin/javac", "-cp", places.compiled("java"), source], check=True)
    refused = shared_lab.jvm("-XX:+DisableAttachMechanism")
    jvm = shared_lab.jvm(f"-Dotel.service.name={MARKUP}", jars=[source.parent], main="Marked", ready=False)
    sidecar = shared_lab.attach(jvm, "--pid", refused.pid)
    sidecar.target(refused.pid, "refused")
    jvm.ask("")
    periods = middle_of(jvm, "cpu 2"), middle_of(jvm, "native 2")
    jvm.ask("lock 1")
    jvm.ask("leak 30")
    jvm.ask("idle 20")
    eventually(lambda: sidecar.past("heap").total("Truth.leakKept", value="inuse_space"), "the leak")
    return Scene(sidecar, jvm, refused, *periods)


@pytest.fixture
def page(tab, scene):
    visit(tab, f"{scene.sidecar.url}/#tab=profile&span=1h")
    return tab


def methods(page):
    return {row["method"]: row for row in table(page)}


def summary(page):
    return page.locator(".summary").inner_text()


def test_it_opens_on_the_findings_with_the_jvms_and_their_cures(tab, scene):
    visit(tab, scene.sidecar.url)
    expect(button(tab, "Findings")).to_have_attribute("aria-pressed", "true")
    expect(section(tab, "Findings")).to_contain_text(re.compile(r"from \d.* to \d"))
    expect(jvm_row(tab, scene.jvm).locator(".state")).to_have_text("profiling")
    expect(jvm_row(tab, scene.jvm)).to_contain_text("Java 17")
    expect(jvm_row(tab, scene.refused).locator(".state")).to_have_text("refused")
    expect(jvm_row(tab, scene.refused)).to_contain_text("-agentpath")
    events = [
        "CPU",
        "Wall time",
        "Allocation",
        "Lock waits",
        "Live heap",
        "Lock holders",
        "Exceptions",
        "Off-heap memory",
    ]
    expect(tab.locator(".timelines button")).to_have_text(["Resident memory", "Pauses", "Throttling", *events])
    for track in ("memory", "pauses", "cpu"):
        expect(tab.locator(f"[data-track={track}] > .status")).to_contain_text("up to")
    for event in events:
        press(tab, event)
        expect(tab.locator(".summary")).to_contain_text(re.compile(r"\([\d,]+ samples?\b"))


def test_drag_shows_a_range_and_a_second_one_compares(page, scene):
    enter(page, "Thread name", "main")
    drag(page, scene.compressing)
    expect(page.locator(".flame canvas")).to_be_visible()
    assert matched_share(page, "Truth.compress") > 80
    assert matched_share(page, "Truth.spin") == 0

    press(page, "Compare")
    drag(page, scene.spinning)
    expect(page.locator(".summary")).to_contain_text("against the base")
    page.get_by_label("Search frames").fill("")
    press(page, "Methods")
    assert methods(page)["Truth.compress"]["total change"].startswith("+")
    assert methods(page)["Truth.spin"]["total change"].startswith("-")

    press(page, "Compare")
    expect(page.locator("th")).to_have_text(["self", "total", "method"])


def test_the_chosen_range_lies_over_the_bars(page, scene):
    drag(page, scene.spinning)
    band = page.locator(".band.range")
    page.add_style_tag(content=".band { pointer-events: auto }")
    is_on_top = """(band) => {
      const { x, width } = band.getBoundingClientRect();
      const { bottom } = document.querySelector("[data-track=cpu] .track").getBoundingClientRect();
      return document.elementFromPoint(x + width / 2, bottom - 2) === band;
    }"""
    assert band.evaluate(is_on_top)
    expect(band).to_have_css("border-left-width", "2px")


def test_tree_opens_to_what_is_searched_for(page):
    button(page, "Call tree").click()
    page.get_by_label("Search frames").fill("cpuMedium")
    found = page.get_by_role("treeitem").filter(has_text="Truth.cpuMedium").first
    found.press("ArrowLeft")
    expect(found).to_have_attribute("aria-expanded", "false")
    level = int(found.get_attribute("aria-level"))
    found.click()
    expect(found.locator("+ div")).to_contain_text("Truth.spin")
    expect(found.locator("+ div")).to_have_attribute("aria-level", str(level + 1))


def test_table_sorts_and_searches(page):
    press(page, "Methods")
    page.get_by_label("Search frames").fill("Truth.(run|cpu|cpuLarge)$")
    press(page, "total")
    assert list(methods(page)) == ["Truth.run", "Truth.cpu", "Truth.cpuLarge"]
    press(page, "total")
    assert list(methods(page)) == ["Truth.cpuLarge", "Truth.cpu", "Truth.run"]
    press(page, "method")
    assert list(methods(page)) == ["Truth.cpu", "Truth.cpuLarge", "Truth.run"]


def test_a_method_has_its_callers_callees_and_lines(page):
    press(page, "Methods")
    page.get_by_role("link", name="Truth.cpu", exact=True).click()
    assert column(section(page, "Called by"), "method") == ["Truth.run"]
    assert column(section(page, "Calls"), "method")[0] == "Truth.cpuLarge"
    file, _, line = column(section(page, "Hottest lines"), "line")[0].partition(":")
    assert "cpuLarge()" in (places.ROOT / "workloads/java" / file).read_text().splitlines()[int(line) - 1]


def test_lock_histograms_and_a_lock_leads_to_its_holders(page):
    press(page, "Lock waits", "Waits")
    follow_link(page, "Who held it?", page.locator("figcaption", has_text="Truth$Ledger"))
    expect(button(page, "Lock holders")).to_have_attribute("aria-pressed", "true")
    expect(button(page, "Only stacks with Truth$Ledger")).to_be_visible()
    assert matched_share(page, "Truth$Ledger") == 100
    page.go_back()
    enter(page, "Thread name", "*reentrant*")
    press(page, "Methods")
    assert {"Truth.enterReentrant", "Truth.enterMonitor"} & set(methods(page)) == {"Truth.enterReentrant"}


def test_thread_filter_takes_whole_names_and_offers_them(page):
    def wall_seconds():
        return float(re.match(r"([\d.]+) s of wall time", summary(page))[1])

    press(page, "Wall time")
    page.get_by_label("Idle threads").check()
    eventually(
        lambda: press(page, "Refresh") or page.locator("datalist option[value=pool-1-thread-19]").count(), "the names"
    )
    enter(page, "From", "-1s")
    enter(page, "Thread name", "pool-1-thread-1")
    expect(page.get_by_text(re.compile(r"keeps 1 of \d+ thread names"))).to_be_visible()
    one = wall_seconds()
    enter(page, "Thread name", "pool-1-thread-1*")
    expect(page.get_by_text(re.compile(r"keeps 11 of \d+ thread names"))).to_be_visible()
    assert wall_seconds() == pytest.approx(11 * one, rel=0.02)
    enter(page, "Thread name", "pool")
    expect(page.get_by_text("*pool* finds a part")).to_be_visible()


def test_the_first_click_after_typing_counts_and_has_the_filter(page):
    press(page, "Lock waits")
    page.get_by_label("Thread name").fill("*reentrant*")
    text = download(page, "collapsed").path().read_text()
    assert ("Truth.enterReentrant" in text, "Truth.enterMonitor" in text) == (True, False)
    page.get_by_label("Thread name").fill("*monitor*")
    button(page, "Methods").click(delay=300)
    assert {"Truth.enterReentrant", "Truth.enterMonitor"} & set(methods(page)) == {"Truth.enterMonitor"}


def test_the_first_click_after_typing_counts_on_what_is_about_to_change(page):
    press(page, "Methods")
    page.get_by_label("Thread name").fill("main")
    page.get_by_role("link", name="Truth.spin", exact=True).click(delay=300)
    assert (view_state(page)["thread"], view_state(page)["method"]) == ("main", "Truth.spin")
    page.get_by_label("From", exact=True).fill("noon")
    button(page, "Call tree").click(delay=300)
    expect(page.locator(".tree")).to_be_visible()


def test_a_link_with_no_range_says_so_and_leads_on(page, scene):
    for times in ("from=garbage", "from=25:00", "from=-1s&to=-2s", "base_to=yesterday"):
        visit(page, f"{scene.sidecar.url}/#{times}&span=99999999999d")
        expect(page.get_by_role("alert")).to_contain_text("is no range of the past")
    follow_link(page, "Show the present")
    expect(page.locator(".flame canvas")).to_be_visible()


def test_an_answer_that_is_slower_than_the_polls_is_shown(tab, scene):
    held = []
    tab.route("**/api/v1/findings?*", lambda route: held.append(route))
    tab.goto(scene.sidecar.url)
    for _ in range(2):
        tab.wait_for_event("response", lambda response: "/api/v1/timeline" in response.url)
    for route in held[:2]:
        route.continue_()
    expect(section(tab, "Findings")).to_contain_text(re.compile(r"from \d.* to \d"))
    tab.unroute_all(behavior="ignoreErrors")


def test_empty_profile_waits_for_its_first_samples(page, scene):
    enter(page, "Thread name", "worker-*")
    expect(page.get_by_text("There are no samples here")).to_be_visible()
    scene.jvm.ask("busyHolders 1")
    expect(page.locator(".flame canvas")).to_be_visible()


def test_names_with_markup_stay_text(page, scene):
    expect(jvm_row(page, scene.jvm).get_by_role("button").first).to_have_text(MARKUP)
    press(page, "Lock waits", "Waits")
    expect(page.locator("figcaption", has_text=MARKUP)).to_be_visible()
    press(page, "Stacks")
    expect(page.locator("pre", has_text=MARKUP)).to_be_visible()
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)


def test_downloads_hold_what_is_shown(page, scene):
    drag(page, scene.spinning)
    saved = [download(page, name) for name in page.locator(".downloads a").all_inner_texts()]
    files = {each.suggested_filename: each.path().read_bytes() for each in saved}
    profile = Profile(files["cpu.pb.gz"])
    assert profile.total("Truth.spin") > 0 == profile.total("Truth.compress")
    assert files.pop("cpu.jfr").startswith(b"FLR\0")
    for name in ("cpu.html", "cpu.svg", "cpu.collapsed", "cpu.txt"):
        assert b"Truth.spin" in files[name]
        assert b"Truth.compress" not in files[name]


def test_html_download_is_the_screen_also_with_a_typed_base(page, scene, browser, tmp_path):
    drag(page, scene.spinning)
    press(page, "Compare")
    enter(page, "Base from", "-2s")
    page.get_by_label("Callers").check()
    search = f'Truth.spin|"{MARKUP}'
    page.get_by_label("Search frames").fill(search)
    shown = summary(page), page.locator(".matches").inner_text()
    scene.jvm.ask("cpu 1")
    download(page, "html").save_as(tmp_path / "saved.html")
    with watched_tab(browser) as saved:
        saved.goto((tmp_path / "saved.html").as_uri())
        assert (summary(saved), saved.locator(".matches").inner_text()) == shown
        expect(saved.get_by_label("Callers")).to_be_checked()
        expect(saved.get_by_label("Search frames")).to_have_value(search)


def test_a_link_has_absolute_times_and_its_jvm(page, scene, browser):
    assert {"target", "from", "to"} <= set(view_state(page))
    scene.jvm.ask("cpu 1")
    enter(page, "From", "-2s")
    assert shown_range(page) == pytest.approx([time.time() - 2, time.time()], abs=5, rel=0)
    assert view_state(page)["target"] == scene.sidecar.target(scene.jvm.pid)["id"]
    shown = summary(page)
    scene.jvm.ask("native 2")
    with watched_tab(browser) as later:
        visit(later, page.url)
        assert summary(later) == shown


def test_url_holds_the_view(page, scene):
    enter(page, "Thread name", "main")
    page.locator(".flame").focus()
    for key in ("ArrowUp", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    zoom = view_state(page)["zoom"]
    page.get_by_label("Colours").select_option("dark")
    page.get_by_label("Search frames").fill("Truth.cpu")
    press(page, "Methods", "method", "Memory", "class", "Profile")
    drag(page, scene.spinning)
    assert (view_state(page)["zoom"], view_state(page)["sort"]) == (zoom, "method")
    shown = page.locator("#viewer").inner_text()

    visit(page, page.url)
    assert page.locator("#viewer").inner_text() == shown
    expect(page.get_by_label("Thread name")).to_have_value("main")
    expect(page.locator("body")).to_have_css("background-color", "rgb(21, 24, 29)")
    press(page, "Flame graph")
    expect(page.locator(".flame + .status")).to_contain_text("Truth.main")
    page.go_back()
    expect(page.locator("table")).to_be_visible()


@pytest.mark.parametrize("zone", ["UTC", "Pacific/Kiritimati", "America/St_Johns"])
def test_times_are_typed_as_the_page_shows_them(browser, scene, zone):
    page = browser.new_page(timezone_id=zone)
    visit(page, f"{scene.sidecar.url}/#tab=profile")
    start = int(scene.spinning[0])
    clock = page.evaluate("(time) => new Date(time * 1000).toLocaleTimeString('en-GB')", start)
    day = page.evaluate("(time) => new Date(time * 1000).toLocaleDateString('sv')", start)
    for text in (clock, f"{day} {clock}", str(start), datetime.fromtimestamp(start).astimezone().isoformat()):
        press(page, "Refresh")
        enter(page, "From", text)
        assert shown_range(page)[0] == start, text
    tick = page.locator(".axis span").last.inner_text()
    enter(page, "To", tick)
    expect(page.get_by_label("To", exact=True)).to_have_value(tick)
    before = shown_range(page)
    enter(page, "From", "noon")
    expect(page.get_by_role("alert")).to_contain_text("“noon” is no time")
    assert shown_range(page) == before
    page.close()


def test_keyboard_chooses_a_range_and_zooms(page):
    button(page, "CPU").focus()
    for key in ["Tab", *["ArrowLeft"] * 46, *["Shift+ArrowRight"] * 20]:
        page.keyboard.press(key)
    axis = axis_of(page)
    page.keyboard.press("Enter")
    assert shown_range(page) == pytest.approx([axis[0], sum(axis) / 2], abs=0.01, rel=0)

    enter(page, "Thread name", "main")
    page.locator(".flame").focus()
    for key in ("ArrowUp", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".flame + .status")).to_contain_text("Truth.main")
    assert view_state(page)["zoom"]
    page.keyboard.press("Escape")
    assert "zoom" not in view_state(page)
    page.keyboard.press("/")
    expect(page.get_by_label("Search frames")).to_be_focused()


def test_a_class_leads_to_the_stacks_that_allocate_it(page):
    press(page, "Memory")
    assert "java_heap" in column(section(page, "Regions"), "region")
    first = table(section(page, "The heap by class"))[0]
    assert (first["class"], first["live"][-3:]) == ("byte[]", "MiB")
    press(page, "Look again")
    expect(button(page, "live change")).to_be_visible()
    follow_link(page, "byte[]")
    assert matched_share(page, "byte[]") == 100
    assert matched_share(page, "Truth.leak(Kept|Dropped)") > 50


@pytest.mark.parametrize("slash", ["", "/"], ids=["bare", "slash"])
def test_pause_resume_and_detach_under_a_path_prefix(tab, scene, slash):
    with PrefixProxy(scene.sidecar.port) as proxy:
        visit(tab, proxy.url + slash)
        press(tab, "Profile")
        expect(tab.locator(".flame canvas")).to_be_visible()
        row = jvm_row(tab, scene.jvm)
        action, state = ("Detach", "detached") if slash else ("Pause", "paused")
        button(row, action).click()
        expect(row.locator(".state")).to_have_text(state)
        expect(row.get_by_role("button").first).to_have_attribute("aria-pressed", "true")
        eventually(lambda: scene.jvm.timers() == 0, "the timers to stop")
        button(row, "Resume").click()
        expect(row.locator(".state")).to_have_text("profiling")
        tab.close()
