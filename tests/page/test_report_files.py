"""The reports that open in a browser."""

import re

from playwright.sync_api import expect

from harness.browser import write_report
from support.page import FOUND, MARKUP, button, column, matched_share, pixels, section, share, table

STACKS = {
    ("app.Main.main", "app.Orders.load", "app.Codec.parse"): 50,
    ("app.Main.main", "app.Prices.load", "app.Codec.parse"): 10,
    ("app.Main.main", "app.Prices.load"): 10,
    ("app.Main.main", MARKUP): 30,
}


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


def test_tall_svg_opens_at_its_root_with_the_search_on_top(tab, tmp_path):
    tab.goto(write_report({("app.Main.descend",) * 200: 1}, tmp_path / "tall.svg").as_uri())
    expect(tab.locator("#frames > g").first).to_be_in_viewport()
    expect(tab.locator("#search")).to_be_in_viewport()
    tab.once("dialog", lambda prompt: prompt.accept("descend"))
    tab.locator("#search").click()
    expect(tab.locator("#search")).to_contain_text("100.0% matches")


def test_empty_svg_has_no_share(tab, tmp_path):
    open_report(tab, tmp_path / "empty.svg", "--include", "nothing")
    tab.once("dialog", lambda prompt: prompt.accept("all"))
    tab.locator("#search").click()
    expect(tab.locator("#search")).to_contain_text("Nothing matches")
    assert "NaN" not in tab.locator("svg").evaluate(
        "(svg) => [...svg.querySelectorAll('text, title')].map((each) => each.textContent).join()"
    )


def test_counts_are_written_as_words(tab, tmp_path):
    open_report(tab, tmp_path / "flame.html")
    expect(tab.locator(".summary strong")).to_have_text("100 samples")


def test_method_sums_its_callers_and_callees_and_counts_recursion_once(tab, tmp_path):
    stacks = STACKS | {("app.Main.main", "app.Prices.load", "app.Prices.load", "app.Codec.parse"): 100}
    tab.goto(write_report(stacks, tmp_path / "flame.html").as_uri())

    def shares(title):
        return {row["method"]: share(row["total"]) for row in table(section(tab, title))}

    button(tab, "Methods").click()
    tab.get_by_role("link", name="app.Codec.parse").click()
    assert shares("Called by") == {"app.Prices.load": 55, "app.Orders.load": 25}
    section(tab, "Called by").get_by_role("link", name="app.Prices.load").click()
    assert shares("Called by") == {"app.Main.main": 60}
    assert shares("Calls") == {"app.Prices.load": 50, "app.Codec.parse": 5}
    assert [share(cell) for cell in column(section(tab, "Hottest lines"), "total")] == [60]
    expect(tab.locator(".flame canvas")).to_have_count(2)


def test_matches_are_in_view_however_deep_or_narrow(tab, tmp_path):
    deep = ("app.Main.descend",) * 200
    stacks = {(*deep, "app.Deep.find"): 10**4, ("app.Wide.work",): 10**5}
    stacks |= {("app.Many.run", f"app.Many.step{number}", "app.Thin.find"): 10 for number in range(1000)}
    tab.goto(write_report(stacks, tmp_path / "flame.html").as_uri())
    expect(tab.locator(".flame canvas")).to_be_visible()
    assert pixels(tab, FOUND) == 0
    for callers in (False, True):
        tab.get_by_label("Callers").set_checked(callers)
        for name in ("Deep.find", "Thin.find", "step999$"):
            assert matched_share(tab, name) > 0
            assert pixels(tab, FOUND) > 0, name

    tab.get_by_label("Callers").uncheck()
    tab.get_by_label("Search frames").fill("")
    tab.locator(".flame").focus()
    for key in ("ArrowUp", "Enter"):
        tab.keyboard.press(key)
    assert matched_share(tab, "Thin.find") == 8.3
    expect(tab.locator(".matches")).to_contain_text("all of it outside the zoom")
    tab.get_by_role("link", name="Zoom out").click()
    expect(tab.locator(".matches")).to_have_text("8.3% matches")


def test_the_keyboards_frame_shows_in_dark_colours(tab, tmp_path):
    tab.emulate_media(color_scheme="dark")
    open_report(tab, tmp_path / "flame.html")
    tab.locator(".flame").focus()
    tab.keyboard.press("ArrowUp")
    assert pixels(tab, [255, 255, 255]) > tab.locator(".flame canvas").bounding_box()["width"]
