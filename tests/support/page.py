"""What a user does on the web page, and what it then shows."""

import contextlib
import re
from datetime import datetime
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from harness.browser import VIEWPORT, chromium
from harness.processes import TIMEOUT

MARKUP = "</script><script>alert()</script><img src=x onerror=alert()>]]>"
# How many of the flame graph's pixels have that colour.
COUNT_PIXELS = """(canvas, [red, green, blue]) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return data.filter((_, at) => at % 4 === 0 && data[at] === red && data[at + 1] === green && data[at + 2] === blue
    && data[at + 3] === 255).length;
}"""
FOUND = [0xEE, 0x66, 0xFF]


@pytest.fixture(scope="module")
def browser():
    with chromium() as own:
        yield own


@contextlib.contextmanager
def watched_tab(browser):
    """Fails on an error in a script, an alert, or a request to any host but the first."""
    expect.set_options(timeout=TIMEOUT * 1000)
    own = browser.new_page(viewport=VIEWPORT)
    own.set_default_timeout(TIMEOUT * 1000)
    problems, urls = [], []

    def note_message(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            problems.append(message.text)

    own.on("console", note_message)
    own.on("pageerror", lambda error: problems.append(error.stack))
    own.on("dialog", lambda dialog: dialog.type == "alert" and (problems.append("an alert"), dialog.dismiss()))
    own.on("request", lambda request: request.url.startswith("data:") or urls.append(request.url))
    yield own
    own.close()
    assert problems == []
    assert len({urlsplit(url).netloc for url in urls}) <= 1


@pytest.fixture
def tab(browser):
    with watched_tab(browser) as own:
        yield own


def settle(page):
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")


def visit(page, url):
    page.goto("about:blank")
    page.goto(url)
    settle(page)


def button(parent, name):
    return parent.get_by_role("button", name=name, exact=True)


def press(page, *names):
    for name in names:
        button(page, name).first.click()
        settle(page)


def follow_link(page, name, within=None):
    (within or page).get_by_role("link", name=name).first.click()
    settle(page)


def enter(page, field, text):
    page.get_by_label(field, exact=True).fill(text)
    page.keyboard.press("Enter")
    settle(page)


def jvm_row(page, jvm):
    return page.locator("#targets li", has_text=re.compile(rf"pid {jvm.pid}(?!\d)"))


def finding(page, kind, naming=""):
    return page.locator(f".finding[data-kind={kind}]", has_text=naming).first


def open_evidence(page, kind, naming=""):
    finding(page, kind, naming).get_by_role("link").click()
    settle(page)


def view_state(page):
    return dict(parse_qsl(urlsplit(page.evaluate("location.href")).fragment))


def shown_range(page, prefix=""):
    return [datetime.fromisoformat(view_state(page)[prefix + end]).timestamp() for end in ("from", "to")]


def table(parent):
    """Its rows, each by the titles of the columns."""
    shown = parent.locator("table").first
    expect(shown).to_be_visible()
    titles, *rows = shown.evaluate(
        "(table) => [...table.rows].map((row) => [...row.cells].map((cell) => cell.textContent))"
    )
    return [dict(zip(titles, row, strict=True)) for row in rows]


def column(parent, title):
    return [row[title] for row in table(parent)]


def section(page, title):
    return page.get_by_role("region", name=title, exact=True)


def share(cell):
    """Of a cell such as "3 s ±1 s 75.0%"."""
    return float(cell.split()[-1].removesuffix("%"))


def matched_share(page, text):
    page.get_by_label("Search frames").fill(text)
    words = page.locator(".matches").inner_text()
    return 0 if words.startswith("Nothing") else float(re.search(r"([\d.]+)% matches", words)[1])


def pixels(page, colour):
    return page.locator(".flame canvas").first.evaluate(COUNT_PIXELS, colour)


def axis_of(page):
    return [float(end) for end in page.locator(".timelines").get_attribute("data-axis").split()]


def drag(page, period, track="cpu"):
    """The axis stands still from the moment that the button is down, so that is when it is read."""
    box = page.locator(f"[data-track={track}] .track").bounding_box()

    def place(moment, axis):
        return box["x"] + box["width"] * (moment - axis[0]) / (axis[1] - axis[0]), box["y"] + 10

    while True:
        axis = axis_of(page)
        page.mouse.move(*place(period[0], axis))
        page.mouse.down()
        if axis == axis_of(page):
            break
        page.mouse.up()
    page.mouse.move(*place(period[1], axis), steps=2)
    page.mouse.up()
    settle(page)


def download(page, name):
    with page.expect_download() as started:
        page.locator(".downloads").get_by_role("link", name=name, exact=True).click()
    return started.value
