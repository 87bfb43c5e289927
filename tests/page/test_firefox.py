"""The main path in Debian's Firefox: from a finding to its flame graph, on to a method, and to another range."""

import time

from marionette_driver import By, Keys

from harness.firefox import firefox
from harness.incidents import findings
from harness.processes import eventually
from support.page import COUNT_PIXELS, FOUND


def test_from_a_finding_to_its_flame_graph_a_method_and_another_range(lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, "--window", "1s", governed=True)
    jvm.tell("slowHolder 8")
    with firefox(lab) as page:

        def find(path):
            page.find_element(By.CSS_SELECTOR, "main[aria-busy=false]")
            return page.find_element(By.XPATH, path)

        def click(name):
            find(f"//*[self::a or self::button][.='{name}']").click()

        jvm.answer()
        eventually(
            lambda: "holdStock" in str(findings(sidecar, to="-2s")) or not jvm.ask("slowHolder 2"), "the finding"
        )
        page.navigate(sidecar.url)
        find("//li[@data-kind='lock_contention'][contains(., 'Troubles.holdStock')]//a").click()
        canvas = find("//canvas")
        eventually(lambda: page.execute_script(f"return ({COUNT_PIXELS})(...arguments)", [canvas, FOUND]), "the match")
        click("Methods")
        click("Truth.nap")
        click("Troubles.holdStock")
        assert find("//section[@aria-label='Calls']//a").text == "Truth.nap"

        began = time.time()
        jvm.ask("native 3")
        for name in ("Flame graph", "CPU", "Refresh"):
            click(name)
        find("//input[@aria-label='Thread name']").send_keys("main", Keys.ENTER)
        search = find("//input[@type='search']")
        search.clear()
        search.send_keys("Truth.compress")
        track = find("//div[@data-track='cpu']/div").rect
        start, end = map(float, find("//div[@data-axis]").get_attribute("data-axis").split())
        left, right = (
            int(track["x"] + track["width"] * share) for share in ((began + 0.5 - start) / (end - start), 0.99)
        )
        mouse = page.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        mouse.pointer_move(left, int(track["y"]) + 10).pointer_down().pointer_move(
            right, int(track["y"]) + 10
        ).pointer_up().perform()
        find("//div[@class='band range ']")
        assert float(find("//span[@class='matches']").text.partition("%")[0]) > 80
