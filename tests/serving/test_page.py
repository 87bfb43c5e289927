"""The page at /, in Chromium against a real JVM, and the reports that open in a browser."""

import json
import re
import subprocess
import time
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from harness import places
from harness.browser import VIEWPORT, PrefixProxy, chromium, write_report
from harness.pprof import Profile
from harness.processes import TIMEOUT, Jvm, Sidecar, eventually

MARKUP = "</script><script>alert()</script><img src=x onerror=alert()>]]>"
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
STACKS = {
    ("app.Main.main", "app.Orders.load", "app.Codec.parse"): 50,
    ("app.Main.main", "app.Prices.load", "app.Codec.parse"): 10,
    ("app.Main.main", "app.Prices.load"): 10,
    ("app.Main.main", MARKUP): 30,
}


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
def browser():
    expect.set_options(timeout=TIMEOUT * 1000)
    with chromium() as own:
        yield own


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
    eventually(lambda: sidecar.past("heap").total("Truth.leakKept", value="inuse_space"), "the leak")
    return Scene(sidecar, jvm, refused, *periods)


@pytest.fixture
def tab(browser):
    """Fails the test on a console error, an alert, or a request to anywhere but where the tab went first."""
    own = browser.new_page(viewport=VIEWPORT)
    own.set_default_timeout(TIMEOUT * 1000)
    problems, urls = [], []
    own.on("console", lambda message: message.type == "error" and problems.append(message.text))
    own.on("pageerror", lambda error: problems.append(error))
    own.on("dialog", lambda dialog: dialog.type == "alert" and (problems.append("an alert"), dialog.dismiss()))
    own.on("request", lambda request: urls.append(request.url))
    yield own
    own.close()
    assert problems == []
    assert [url for url in urls if not url.startswith(urls[0])] == []


@pytest.fixture
def page(tab, scene):
    tab.goto(scene.sidecar.url)
    wait_for_profile(tab)
    return tab


def wait_for_profile(page):
    expect(page.locator("#viewer")).to_have_attribute("aria-busy", "false")


def button(parent, name):
    return parent.get_by_role("button", name=name, exact=True)


def jvm_row(page, jvm):
    return page.locator("#targets li", has_text=re.compile(rf"pid {jvm.pid}(?!\d)"))


def view_state(page):
    return dict(parse_qsl(urlsplit(page.evaluate("location.href")).fragment))


def table_rows(page):
    """By the name in the last column."""
    expect(page.locator("tbody:visible")).to_be_visible()
    cells = page.locator("tbody:visible tr").evaluate_all(
        "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent))"
    )
    return {row[-1]: row[:-1] for row in cells}


def matched_share(page, text):
    page.get_by_label("Search frames").fill(text)
    return float(page.get_by_text("% matches").inner_text().partition("%")[0])


def freeze_timelines(page, scene):
    """Keeps the time axis from moving under the pointer, and returns its ends."""
    steps = json.loads(scene.sidecar.ok("/api/v1/timeline", target=scene.jvm.pid).body)
    page.route("**/api/v1/timeline?*", lambda route: route.fulfill(json=steps))
    page.reload()
    wait_for_profile(page)
    expect(page.locator("#axis span")).to_have_count(5)
    return steps[0]["start"], steps[-1]["end"]


def drag(page, axis, period):
    box = page.locator("[data-event=cpu] canvas").bounding_box()
    start, end = (box["x"] + box["width"] * (moment - axis[0]) / (axis[1] - axis[0]) for moment in period)
    page.mouse.move(start, box["y"] + 10)
    page.mouse.down()
    page.mouse.move(end, box["y"] + 10, steps=2)
    with page.expect_response("**/debug/pprof/profile?*"):
        page.mouse.up()
    wait_for_profile(page)


def filter_threads(page, name):
    page.get_by_label("Thread name").fill(name)
    page.keyboard.press("Enter")
    wait_for_profile(page)


def test_jvms_are_listed_with_their_state_and_cure(page, scene):
    expect(jvm_row(page, scene.jvm).locator(".state")).to_have_text("profiling")
    expect(jvm_row(page, scene.jvm)).to_contain_text("Java 17")
    expect(jvm_row(page, scene.refused).locator(".state")).to_have_text("refused")
    expect(jvm_row(page, scene.refused)).to_contain_text("-agentpath")
    expect(page.locator("#timelines button")).to_have_text(
        ["CPU", "Wall time", "Allocation", "Lock waits", "Live heap", "Lock holders", "Exceptions", "Off-heap memory"]
    )


def test_drag_shows_a_range_and_a_second_one_compares(page, scene):
    axis = freeze_timelines(page, scene)
    filter_threads(page, "main")
    drag(page, axis, scene.compressing)
    expect(page.locator(".flame canvas")).to_be_visible()
    assert matched_share(page, "Truth.compress") > 80
    assert matched_share(page, "Truth.spin") == 0

    button(page, "Compare").click()
    drag(page, axis, scene.spinning)
    expect(page.locator(".summary")).to_contain_text("against the base")
    page.get_by_label("Search frames").fill("")
    button(page, "Methods").click()
    rows = table_rows(page)
    assert rows["Truth.compress"][3].startswith("+")
    assert rows["Truth.spin"][3].startswith("-")

    button(page, "Compare").click()
    expect(page.locator("th")).to_have_text(["self", "total", "method"])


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
    button(page, "Methods").click()
    page.get_by_label("Search frames").fill("Truth.(run|cpu|cpuLarge)$")
    button(page, "total").click()
    assert list(table_rows(page)) == ["Truth.run", "Truth.cpu", "Truth.cpuLarge"]
    button(page, "total").click()
    assert list(table_rows(page)) == ["Truth.cpuLarge", "Truth.cpu", "Truth.run"]
    button(page, "method").click()
    assert list(table_rows(page)) == ["Truth.cpu", "Truth.cpuLarge", "Truth.run"]


def test_thread_filter_and_lock_histograms(page):
    button(page, "Lock waits").click()
    button(page, "Waits").click()
    expect(page.locator("figcaption", has_text="Truth$Ledger")).to_be_visible()
    filter_threads(page, "reentrant")
    button(page, "Methods").click()
    assert {"Truth.enterReentrant", "Truth.enterMonitor"} & set(table_rows(page)) == {"Truth.enterReentrant"}


def test_empty_profile_waits_for_its_first_samples(page, scene):
    button(page, "Wall time").click()
    filter_threads(page, "pool-")
    expect(page.get_by_text("There are no samples here")).to_be_visible()
    scene.jvm.ask("idle 1")
    expect(page.locator(".flame canvas")).to_be_visible()


def test_names_with_markup_stay_text(page, scene):
    expect(jvm_row(page, scene.jvm).get_by_role("button").first).to_have_text(MARKUP)
    button(page, "Lock waits").click()
    button(page, "Waits").click()
    expect(page.locator("figcaption", has_text=MARKUP)).to_be_visible()
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)


def test_downloads_hold_what_is_shown(page, scene):
    drag(page, freeze_timelines(page, scene), scene.spinning)
    files = {}
    for link in page.locator("#downloads a").all():
        with page.expect_download() as started:
            link.click()
        files[started.value.suggested_filename] = started.value.path().read_bytes()
    profile = Profile(files["cpu.pb.gz"])
    assert profile.total("Truth.spin") > 0 == profile.total("Truth.compress")
    assert files.pop("cpu.jfr").startswith(b"FLR\0")
    for name in ("cpu.html", "cpu.svg", "cpu.collapsed", "cpu.txt"):
        assert b"Truth.spin" in files[name]
        assert b"Truth.compress" not in files[name]


def test_url_holds_the_view(page, scene):
    drag(page, freeze_timelines(page, scene), scene.spinning)
    filter_threads(page, "main")
    page.get_by_label("Colours").select_option("dark")
    page.get_by_label("Search frames").fill("Truth.cpu")
    button(page, "Methods").click()
    button(page, "method").click()
    shown = page.locator("#viewer").inner_text()
    assert view_state(page)["target"] == scene.sidecar.target(scene.jvm.pid)["id"]

    page.reload()
    wait_for_profile(page)
    assert page.locator("#viewer").inner_text() == shown
    expect(page.get_by_label("Thread name")).to_have_value("main")
    expect(page.locator("body")).to_have_css("background-color", "rgb(21, 24, 29)")
    page.go_back()
    page.go_back()
    expect(page.locator(".flame canvas")).to_be_visible()


def test_keyboard_chooses_a_range_and_zooms(page, scene):
    axis = freeze_timelines(page, scene)
    button(page, "CPU").focus()
    for key in ["Tab", *["ArrowLeft"] * 46, *["Shift+ArrowRight"] * 20, "Enter"]:
        page.keyboard.press(key)
    wait_for_profile(page)
    chosen = [datetime.fromisoformat(view_state(page)[end]).timestamp() for end in ("from", "to")]
    assert chosen == pytest.approx([axis[0], sum(axis) / 2], abs=0.01, rel=0)

    filter_threads(page, "main")
    page.locator(".flame").focus()
    for key in ("ArrowUp", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".flame + .status")).to_contain_text("Truth.main")
    assert view_state(page)["zoom"]
    page.keyboard.press("Escape")
    assert "zoom" not in view_state(page)
    page.keyboard.press("/")
    expect(page.get_by_label("Search frames")).to_be_focused()


def test_memory_by_class(page):
    button(page, "Memory").click()
    name, cells = next(iter(table_rows(page).items()))
    assert (name, cells[0][-3:]) == ("byte[]", "MiB")
    button(page, "Look again").click()
    expect(button(page, "live change")).to_be_visible()


def test_probes_count_calls(page, scene):
    button(page, "Probes").click()
    page.get_by_label("Methods to probe").fill("Truth.tick")
    page.keyboard.press("Enter")
    expect(page.locator("#probes td.name")).to_have_text("Truth.tick")
    scene.jvm.ask("calls 10")
    eventually(lambda: table_rows(page)["Truth.tick"][4:] == ["10", "2"], "the calls and the exceptions")
    button(page, "Remove all").click()
    expect(page.get_by_text("No method is probed")).to_be_visible()


@pytest.mark.parametrize("slash", ["", "/"], ids=["bare", "slash"])
def test_pause_resume_and_detach_under_a_path_prefix(tab, scene, slash):
    with PrefixProxy(scene.sidecar.port) as proxy:
        tab.goto(proxy.url + slash)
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


def open_report(tab, path, *options):
    tab.context.set_offline(True)
    tab.goto(write_report(STACKS, path, "--title", MARKUP, *options).as_uri())


def test_html_report_zooms_searches_and_reverses(tab, tmp_path):
    def click_frame(row, share):
        box = tab.locator(".flame canvas").bounding_box()
        tab.mouse.click(box["x"] + box["width"] * share, box["y"] + 18 * row + 9)
        return tab.locator(".flame + .status").inner_text()

    open_report(tab, tmp_path / "flame.html")
    expect(tab.locator("h1")).to_have_text(MARKUP)
    assert matched_share(tab, "Codec") == 60
    assert click_frame(1, 0.9).startswith("app.Prices.load (")
    assert click_frame(0, 0.1).endswith(", 10.0%)")
    tab.keyboard.press("Escape")
    assert click_frame(1, 0.1).startswith(MARKUP)
    tab.get_by_label("Callers").check()
    assert re.fullmatch(r"app.Codec.parse \(.*, 60.0%\)", click_frame(1, 0.5))


def test_tree_report_expands_searches_and_reverses(tab, tmp_path):
    open_report(tab, tmp_path / "tree.html", "-o", "tree")
    names = tab.locator(".tree .name")
    expect(names).to_have_text(
        ["all", "app.Main.main", "app.Orders.load", "app.Codec.parse", MARKUP, "app.Prices.load"]
    )
    tab.get_by_role("treeitem").first.focus()
    for key in ("ArrowDown", "ArrowLeft"):
        tab.keyboard.press(key)
    expect(names).to_have_count(2)
    assert matched_share(tab, "parse") == 60
    expect(tab.locator(".tree .found")).to_have_count(2)
    tab.get_by_label("Callers").check()
    assert names.all_inner_texts()[:3] == ["all", "app.Codec.parse", "app.Orders.load"]


def test_svg_report_zooms_searches_and_reverses(tab, tmp_path):
    def frame(name):
        return tab.locator("#frames > g", has=tab.locator("title", has_text=name))

    def box(name):
        return frame(name).locator("rect").bounding_box()

    open_report(tab, tmp_path / "flame.svg", "--width", "500")
    assert frame(MARKUP).count() == tab.locator("script").count() == 1
    label = frame("app.Prices.load").locator("text")
    expect(label).to_have_text("Prices.load")
    frame("app.Prices.load").click()
    assert box("app.Prices.load")["width"] == box("app.Main.main")["width"]
    expect(label).to_have_text("app.Prices.load")
    expect(frame("app.Orders.load")).to_be_hidden()
    tab.keyboard.press("Escape")
    expect(label).to_have_text("Prices.load")
    tab.once("dialog", lambda prompt: prompt.accept("codec"))
    tab.locator("#search").click()
    expect(tab.locator("#search")).to_contain_text("60.0% matches")

    open_report(tab, tmp_path / "flame.svg", "--reverse")
    assert box("app.Codec.parse")["y"] < box("app.Orders.load")["y"]
    assert box("app.Codec.parse")["width"] > box("app.Orders.load")["width"]


def test_tall_svg_opens_at_its_root_with_the_search_in_sight(tab, tmp_path):
    tab.goto(write_report({("app.Main.descend",) * 200: 1}, tmp_path / "tall.svg").as_uri())
    expect(tab.locator("#frames > g").first).to_be_in_viewport()
    expect(tab.locator("#search")).to_be_in_viewport()
