"""Uses the pages that it is given, and compares them with what other commands print."""
import json
import os
import re
import subprocess
import sys
from pathlib import Path

from browser import Browser


def ibsmctl(*words):
    return json.loads(subprocess.run(["ibsmctl", "--json", *words], stdout=subprocess.PIPE,
                                     check=False).stdout)


def places(page):
    """The middle of each switch, by name."""
    return dict(page.each(".switch", "{ const r = e.getBoundingClientRect();"
                          "return [e.textContent, [r.x + r.width / 2, r.y + r.height / 2]]; }"))


def cables_drawn(page, layer=".cables"):
    return "".join(page.each(f"{layer} path", "e.getAttribute('d')")).count("M")


def found_by(page, query):
    page.type("#search", query)
    return page.each("#matches a")


def check_tree(page):
    nodes = {node["name"]: node for node in ibsmctl("nodes", "--dump", "tree.topo")}
    at = places(page)
    assert len(at) == 12 and len({y for _, y in at.values()}) == 2
    assert at["spine00"][1] < at["leaf00"][1] and at["leaf00"][0] < at["leaf01"][0]
    assert cables_drawn(page) == 31
    assert len(set(page.each(".cables path", "e.getAttribute('stroke')"))) > 1

    (finding,) = ibsmctl("doctor", "--dump", "tree.topo")
    assert page.each("#findings li") == [finding["text"] + " Show"]
    assert page.each(".switch.warning") == [finding["at"]["name"]]
    busiest = page.each("#details tbody tr", "e.lastChild.textContent")[0]
    assert int(busiest) == ibsmctl("route", "tree.topo")["max_link_load"]

    page.click("#findings a")
    assert page.each("#details h3") == page.each(".switch.selected") == [finding["at"]["name"]]
    assert cables_drawn(page, ".chosen") == 3
    page.click(f"[data-guid='{nodes['spine02']['guid']}'] .switch")
    assert page.each("#details h3") == ["spine02"]
    page.press("Escape")
    assert not page.each(".switch.selected")

    host = nodes["node00013 HCA-1"]
    (route,) = ibsmctl("routes", "leaf00", "--to", "node00013", "--dump", "tree.topo")
    for query in ("NODE00013", " hca 00013 ", host["guid"], host["guid"][-9:], str(route["lid"])):
        page.type("#search", query)
        page.press("Enter")
        assert page.each("#details h3") == [host["name"]], query
        assert page.each(".switch.match.selected") == ["leaf03"], query
        page.press("Escape")
    page.type("#search", "nothing")
    assert page.each("#matches") == ["0 matches"]

    page.each("#threshold", "(e.value = 1, e.dispatchEvent(new Event('input')))")
    assert 0 < cables_drawn(page) < 31
    page.click("#zoom-in")
    wider = places(page)
    assert wider["leaf07"][0] - wider["leaf00"][0] > 1.9 * (at["leaf07"][0] - at["leaf00"][0])


def check_odd(page):
    names = [node["name"] for node in ibsmctl("nodes", "--dump", "odd.topo")]
    assert sorted(places(page)) == sorted(names[:12])
    assert sum("<script>" in name for name in names) == 3
    for name in names:
        if not name.startswith(("leaf", "spine", "node")):
            page.type("#search", name)
            page.press("Enter")
            assert page.each("#details h3") == [name]
    assert len(page.each("script")) == 2 and not page.each("img")
    assert page.evaluate("window.hacked") is None


def check_torus(page):
    assert len(set(map(tuple, places(page).values()))) == 20 and cables_drawn(page) == 40
    assert "no tree" in page.each("#caption")[0]
    assert "credit loop" in page.each("#findings li")[0]


def check_pods(page):
    at = places(page)
    assert len({y for _, y in at.values()}) == 3
    pods = [name[:3] for name in sorted(at, key=at.get) if not name.startswith("core")]
    assert pods == sorted(pods) and len(pods) == 16


def check_pair(page):
    page.type("#search", "left")
    page.press("Enter")
    assert page.each("#details td a") == ["1", "right HCA-1"]


def check_narrow(page):
    assert cables_drawn(page, ".faulty") == 1
    page.click("#findings a")
    assert sorted(page.each(".switch.selected")) == ["leaf06", "spine00"]
    assert cables_drawn(page, ".picked") == 1 and cables_drawn(page, ".chosen") == 0
    (row,) = page.each("tr.selected.warning")
    assert "1xEDR" in row and page.can_see("tr.selected")

    page.press("Escape")
    at = places(page)
    page.click_at(*(0.9 * a + 0.1 * b for a, b in zip(at["leaf00"], at["spine03"])))
    assert sorted(page.each(".switch.selected")) == ["leaf00", "spine03"]
    assert page.each("tr.selected td a") == ["8", "spine03"]
    page.evaluate("history.back()")
    page.settle()
    page.settle()
    assert not page.each(".switch.selected")

    for width, height in ((900, 700), (400, 650)):
        page.resize(width, height)
        for _ in range(2):
            page.evaluate("scrollTo(0, document.body.scrollHeight)")
            page.click("#findings a")
            assert page.can_see(".switch.selected") and page.can_see("tr.selected"), width


def check_worn(page):
    page.each("#findings details", "e.open = true")
    page.settle()
    shares = [int(has) / int(usual) for has, usual in re.findall(
        r"has (\d+) cables to switches where similar ones have (\d+)",
        " ".join(page.each("#findings li")))]
    assert len(set(shares)) > 1 and shares == sorted(shares)


def check_large(page, name="p13-leaf06"):
    page.type("#search", name)
    page.press("Enter")
    assert name in page.each(".labels text")[0]
    for _ in range(4):
        page.click("#zoom-in")
        assert page.can_see(".switch.selected")
    selected = page.each(".switch.selected")
    x, y = places(page)[selected[0]]
    page.drag(x + 40, y - 100, 150, 0)
    assert page.each(".switch.selected") == selected
    assert abs(places(page)[selected[0]][0] - x - 150) < 2
    page.drag(x, y - 100, 800, 0)
    assert not page.can_see(".switch.selected")
    page.click("#matches a")
    assert page.can_see(".switch.selected")


def check_split(page):
    assert len(set(page.each("#drawing .name"))) == len(places(page)) == 6
    page.click("#findings a[href$=':part']")
    part = ["Quantum Mellanox Technologies #" + digits for digits in ("0050", "0060")]
    assert sorted(page.each(".switch.selected")) == sorted(page.each(".switch.critical")) == part
    assert sorted(page.each("#details td a")) == part
    assert found_by(page, "#0060") == part[1:]


def check_lids(page):
    for query in ("H-0002c90300000030", '"H-0002c90300000030"[1]', "fe80::2:c903:0:31",
                  "fe80:0000:0000:0000:0002:c903:0000:0031"):
        assert found_by(page, query) == ["node00002 HCA-1"], query
    assert found_by(page, "S-0002c9020000002…") == ["leaf01"]
    assert found_by(page, "LID 65335") == ["node00000 HCA-1"]
    assert sorted(found_by(page, "lid: 0x7")) == ["node00001 HCA-1", "node00002 HCA-1"]
    assert sum("the dump has 7" in text for text in page.each("#matches li")) == 1
    found_by(page, "node00000")
    page.press("Enter")
    assert "reassigned for this page; the dump has 65335" in page.each("#details p")[0]


def check_live(page):
    assert "live fabric" in page.each("#origin")[0]
    assert page.each("#measure", "e.value") == ["traffic"] and page.can_see("#measure")
    rows = page.each("#details tbody tr", "[...e.cells].map((cell) => cell.textContent)")
    assert [row[0] for row in rows[:2]] == ["leaf01 port\xa06", "node00009 HCA-1 port\xa01"], rows
    # The lab adds to its counters once a second, so two readings may catch a step more or less.
    assert 35 < float(rows[0][3]) < 165 and 7 < float(rows[1][3]) < 33, rows
    page.click("#details td a")
    assert f"{rows[0][3]} Gb/s to spine01, 0" in " ".join(page.each("#details p"))

    page.each("#measure", "(e.value = 'load', e.dispatchEvent(new Event('change')))")
    assert page.each("#details th")[-1] == "Load"
    page.click("#findings a[href$=':5'], #findings a[href$=':7']")
    assert sorted(page.each(".switch.selected")) == ["leaf06", "spine00"]
    (port,) = json.loads(Path("port.json").read_text())
    assert found_by(page, f"LID {port['lid'] + 1}") == ["node00013 HCA-1"]


def check_selene(page):
    at = places(page)
    assert len(at) == 666 and len({y for _, y in at.values()}) == 3
    assert page.evaluate("document.querySelectorAll('*').length") < 5000
    page.type("#search", "luna-0287")
    assert len(page.each("#matches a")) == len(page.each(".switch.match")) == 8
    page.click("#findings details:not([open]) summary")
    assert len(page.each("#findings li")) > 30
    assert len(found_by(page, "LID 5745")) == 1 and found_by(page, "H-0c42…")
    check_large(page, "LG27-01")


with Browser() as browser:
    for path in map(Path, sys.argv[1:]):
        browser.resize(1440, 900)
        browser.open(path)
        try:
            globals()[f"check_{path.stem}"](browser)
        finally:
            if "IBSM_SCREENSHOTS" in os.environ:
                browser.screenshot(Path(os.environ["IBSM_SCREENSHOTS"], f"{path.stem}.png"))
        assert not browser.seen("Runtime.exceptionThrown", "Log.entryAdded"), browser.events
        assert len(browser.seen("Network.requestWillBeSent")) == 1, "it loads something else"
