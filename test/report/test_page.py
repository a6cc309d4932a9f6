"""report.html in a real browser."""

import base64
import json
import re
from itertools import combinations

import pandas as pd
import pytest
from matplotlib import colormaps

from indoor_rem.core import AccessPoint, FloorPlan, Pose, Reading, Survey
from indoor_rem.report.export import export
from support.browser import Browser
from support.firefox import Firefox
from support.mapping import lattice, survey_of
from support.report import NEIGHBOUR, SPARE, WEST, WEST_5, hall

HOSTILE = "</script><img src=x onerror=alert(1)>$\\frac{$ '\"{{7*7}} 网/../"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    survey = Survey.concatenate([hall(neighbour=HOSTILE), hall(neighbour=HOSTILE, floor=1, louder_db=-9)])
    survey.samples["receiver"], survey.samples["z"] = HOSTILE, 0.75
    survey.samples["stamp"] = 1.8e9 + survey.samples["seq"] * 100
    plan = survey.floor_plans[1]  # the same plan, stored upside down
    turned = FloorPlan(plan.values, plan.resolution, Pose(20.5, 4.5, 3.14159265))
    return export(
        survey,
        tmp_path_factory.mktemp("report"),
        floor_plans={1: turned},
        networks=["lab", HOSTILE],
        ap_positions={ap: AccessPoint(ap, position=(0.0, 2.0), name=HOSTILE) for ap in (WEST, WEST_5)},
        title=HOSTILE,
        left_out=[HOSTILE],
    ).page


@pytest.fixture
def page(browser, report):
    browser.open(report)
    yield browser
    assert not browser.faults


def point_at(page, x, y):
    """Moves the mouse there; gives the text beside it and the colour under it."""
    left, top, colour = page.run(f"""{{
        ui.map.scrollIntoView();
        const [box, at] = [ui.map.getBoundingClientRect(), toScreen().transformPoint({{x: {x}, y: {y}}})];
        const pixel = ui.map.getContext("2d").getImageData(at.x, at.y, 1, 1).data;
        [box.left + at.x, box.top + at.y, [...pixel].slice(0, 3)]
    }}""")
    page.move_mouse(left, top)
    return page.text("#pointer").replace("−", "-"), colour


def shows(page, x, y, dbm):
    text, colour = point_at(page, x, y)
    assert float(text.split()[0]) == pytest.approx(dbm, abs=1.5), text
    assert colour == pytest.approx([255 * part for part in colormaps["viridis"]((dbm + 90) / 60)[:3]], abs=14)


def click_ap(page, bssid):
    page.run(f"[...document.querySelectorAll('[data-ap]')].find((a) => a.innerText == '{bssid}').click()")
    page.settle()


def switches(page):
    return page.run("[ui.floor, ui.network, ui.band, ui.layer, ui.ap].map((s) => s.selectedOptions[0].text)")


def type_filter(page, text):
    page.run(f"ui.filter.value = {json.dumps(text)}; ui.filter.dispatchEvent(new Event('input'))")


def test_it_loads_nothing_and_answers_first(page, report):
    asked = [request["request"]["url"] for request in page.seen("Network.requestWillBeSent")]
    assert [url for url in asked if not url.startswith("data:")] == [report.as_uri()]
    assert page.run("[...document.images].map((image) => image.naturalWidth > 500)") == [True] * 8
    assert page.text("main h2") == "Summary"
    assert re.search(r"0\s+lab\s+any band\s+6[2-7]%\s+5[4-8]\sm²\s+2[2-6]\sm²", page.text("#summary table"))
    assert "2027-01-15 to 2027-01-16" in page.text("header")
    assert "0.75 m" in page.text("#method") and re.search(r"by \d\.\d dB", page.text("#error"))


def test_the_switches_change_the_map_and_the_value_under_the_pointer(page):
    shows(page, 4, 1, -52)
    assert "x 4.0 m, y 1.0 m" in point_at(page, 4, 1)[0]
    assert point_at(page, 18, 1) == ("not surveyed\nx 18.0 m, y 1.0 m", [255, 255, 255])
    page.choose("band", "5")
    shows(page, 4, 1, -61)
    page.choose("floor", "1")
    shows(page, 4, 1, -70)
    assert point_at(page, 18, 1)[1] == [255, 255, 255] != point_at(page, 18, 4.4)[1]
    page.choose("network", HOSTILE)
    shows(page, 4, 3, -50)
    page.choose("ap", "02:00:00:00:02:10")
    shows(page, 4, 1, -78)


def test_the_other_layers_and_zooming_keep_the_pointer_true(page):
    page.choose("layer", "Second")
    assert re.search(r"Second-strongest AP: -(68|69|70)", point_at(page, 4, 1)[0])
    page.choose("layer", "Serving")
    assert WEST in page.text("#legend")
    page.choose("layer", "Strongest")
    page.run('ui["zoom-in"].click()')
    shows(page, 8, 1, -64)


def test_the_threshold_is_drawn_where_the_level_crosses_it(page):
    outlined = page.run("""Array.from({length: 600}, (_, step) => 1 + step / 50).filter((x) => {
        const at = toScreen().transformPoint({x, y: 0.5});
        return ui.map.getContext("2d").getImageData(at.x, at.y, 1, 1).data[0] > 160;
    })""")
    assert outlined and outlined == pytest.approx([9] * len(outlined), abs=0.4)


def test_a_name_stays_text_everywhere(page, report):
    for selector in ("h1", ".headlines", ".left-out", "#summary table", "#findings", "#inventory", "#method"):
        assert HOSTILE in page.text(selector), selector
    assert HOSTILE in point_at(page, 4, 1)[0]
    assert page.run("[document.scripts.length, document.querySelectorAll('[onerror]').length]") == [2, 0]
    assert all(re.fullmatch(r"[a-z0-9_.-]+", path.name) for path in report.parent.iterdir())


def test_the_inventory_leads_to_an_aps_map(page):
    click_ap(page, NEIGHBOUR)
    shows(page, 9, 2, -45)


def test_printing_unfolds_every_map_and_fits_the_paper(page):
    page.run("""addEventListener("beforeprint", () =>
        (window.folded = document.querySelectorAll("details:not([open])").length))""")
    pdf = base64.b64decode(page.print())
    assert page.run("window.folded") == 0
    assert 3 <= len(re.findall(rb"/Type /Page\b", pdf)) <= 12


def test_600_bssids_stay_small_and_searchable(browser, tmp_path):
    def hear(x, y):
        return [Reading(f"ap{n:03}", -40 - 5 * abs(x - n % 7) - n / 30) for n in range(600)]

    report = export(survey_of(lattice(6, 2, 1.0), hear), tmp_path).page
    assert report.stat().st_size < 2_000_000
    browser.open(report)
    type_filter(browser, "AP59")
    assert sorted(re.findall(r"ap\d+", browser.text("#inventory tbody"))) == [f"ap59{n}" for n in range(10)]
    browser.choose("ap", "ap599")
    shows(browser, 2, 1, -70)
    assert not browser.faults


def test_the_readout_follows_the_switches_without_the_pointer_moving(page):
    point_at(page, 4, 1)
    page.choose("floor", "1")
    assert float(page.text("#pointer").replace("−", "-").split()[0]) == pytest.approx(-61, abs=1.5)


def test_the_switches_describe_an_ap_of_another_band_or_network(page):
    page.choose("band", "5")
    click_ap(page, NEIGHBOUR)
    assert switches(page)[1:4] == [HOSTILE, "2.4 GHz", "This AP’s signal"]
    page.choose("ap", "Whole")
    assert switches(page)[1:4] == ["lab", "5 GHz", "Strongest signal"]


def test_after_back_the_switches_and_the_map_agree(page, report):
    page.choose("band", "5")
    page.open(report.with_name("heatmap.png"), afresh=False)
    page.back()
    assert switches(page)[2] == "5 GHz"
    shows(page, 4, 1, -61)


def test_firefox_explores_goes_back_and_prints(report, tmp_path):
    # Marionette can reach the page's own variables only through eval, which its policy forbids.
    copy = tmp_path / "report.html"
    copy.write_bytes(report.read_bytes().replace(b"script-src ", b"script-src 'unsafe-eval' ", 1))
    firefox = Firefox(tmp_path)
    try:
        firefox.open(copy)
        shows(firefox, 4, 1, -52)
        firefox.choose("band", "5")
        firefox.choose("floor", "1")
        firefox.call("Navigate", url="about:blank")
        firefox.back()
        assert switches(firefox)[:3] == ["1", "lab", "5 GHz"]
        shows(firefox, 4, 1, -70)
        firefox.run("""addEventListener("beforeprint", () =>
            (window.folded = document.querySelectorAll("details:not([open])").length)); 0""")
        assert len(base64.b64decode(firefox.print())) > 100_000
        assert firefox.run("window.folded") == 0
    finally:
        firefox.close()


def test_explore_and_the_table_agree_on_every_cell(page, report):
    table = pd.read_csv(report.with_name("floor0_lab.csv"))
    texts = page.run(f"{table[['x', 'y']].to_numpy().tolist()}.map(([x, y]) => scene.describe(x, y)[0])")
    assert [float(text.replace("−", "-").split()[0]) for text in texts] == table["strongest_dbm"].tolist()
    weak_m2 = pd.read_csv(report.with_name("findings.csv"))["weak_m2"][0]
    assert (table["strongest_dbm"] < -67).sum() == round(weak_m2 * 100)


def test_the_keyboard_reaches_pans_and_reads_the_map(page):
    def press(key, times=1):
        for _ in range(times):
            page.call(
                "Input.dispatchKeyEvent",
                type="keyDown",
                key=key,
                code=key,
                windowsVirtualKeyCode=9 * (key == "Tab"),
            )
        return re.search(r"(\S+) dBm.*x (\S+) m", page.text("#pointer").replace("−", "-"), re.DOTALL).groups()

    page.run('ui["zoom-fit"].focus()')
    assert press("Tab")[1] == "10.0"
    dbm, x = map(float, press("ArrowLeft", 20))
    assert x < 7 and dbm == pytest.approx(-40 - 3 * x, abs=1.5)


def test_a_phone_shows_the_shares_and_pinches_and_drags_the_map(page):
    page.call("Emulation.setDeviceMetricsOverride", width=390, height=800, deviceScaleFactor=1, mobile=True)
    page.call("Emulation.setTouchEmulationEnabled", enabled=True)

    def touch(start, end):
        for step in range(6):
            points = [
                {"x": a[0] + (b[0] - a[0]) * step / 5, "y": a[1] + (b[1] - a[1]) * step / 5}
                for a, b in zip(start, end, strict=True)
            ]
            page.call(
                "Input.dispatchTouchEvent", type="touchMove" if step else "touchStart", touchPoints=points
            )
        page.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
        page.settle()
        return page.run("camera ?? fitted()")

    try:
        shares = "[...document.querySelectorAll('.shares b')].map((b) => b.getBoundingClientRect().right)"
        assert max(page.run(shares)) < 390
        fitted = page.run("ui.map.scrollIntoView(); fitted()")
        page.settle()
        zoomed = touch([(170, 200), (220, 200)], [(100, 200), (290, 200)])
        assert zoomed["zoom"] > 2 * fitted["zoom"]
        assert touch([(190, 150)], [(190, 300)])["y"] - zoomed["y"] > 100 / zoomed["zoom"]
    finally:
        page.call("Emulation.clearDeviceMetricsOverride")
        page.call("Emulation.setTouchEmulationEnabled", enabled=False)


@pytest.mark.parametrize("typed", ["02-00-00-00-02-10", "0200.0000.0210", "020000000210", "00:02:1"])
def test_the_filter_finds_any_spelling_of_an_address(page, typed):
    type_filter(page, typed)
    assert re.findall(r"02:\S+", page.text("#inventory tbody")) == [SPARE]


def test_a_filter_does_not_trim_the_printout_whose_maps_fill_the_width(page):
    type_filter(page, SPARE)
    page.call("Emulation.setEmulatedMedia", media="print")
    try:
        assert len(re.findall(r"02:\S+", page.text("#inventory tbody"))) == 4
        assert page.run("document.images[0].width / document.body.clientWidth") > 0.95
    finally:
        page.call("Emulation.setEmulatedMedia", media="")


def test_the_headline_names_the_floor_of_the_largest_zone(page):
    assert re.search(r"the largest is \d+\sm², on floor 0\.", page.text(".headlines"))


def test_an_ap_opens_on_the_floor_that_it_serves_or_says_why_it_has_no_map(browser, tmp_path):
    def downstairs(x, y):  # a faulty receiver hears it at one spot, louder than it ever is
        return [
            Reading("own", -50),
            *[Reading("upper", -5)] * int(x == y == 2),
            *[Reading("rare", -80)] * int(x == y == 4),
        ]

    floors = [
        survey_of(lattice(6, 6), downstairs),
        survey_of(lattice(6, 6), lambda x, y: [Reading("upper", -55)], 1),
    ]
    floors.append(survey_of([(4, 4)] * 9, lambda x, y: [Reading("own", -50)]))
    browser.open(export(Survey.concatenate(floors), tmp_path).page)
    click_ap(browser, "upper")
    assert switches(browser)[0] == "1" and not browser.run("ui.note.textContent")
    assert re.search(r"upper\s+1\s+−55 dBm", browser.text("#inventory tbody"))
    click_ap(browser, "rare")
    assert switches(browser)[0] == "0" and "too seldom" in browser.text("#note")


def test_many_serving_aps_have_a_key_and_labels_that_keep_apart(browser, tmp_path):
    def hear(x, y):
        return [Reading(f"ap{n}", -40 - 4 * abs(x - n)) for n in range(15)]

    listed = {f"ap{n}": AccessPoint(f"ap{n}", position=(n / 5, 1.0), name=f"Name {n}") for n in range(15)}
    browser.open(export(survey_of(lattice(14, 2), hear), tmp_path, ap_positions=listed).page)
    browser.choose("layer", "Serving")
    assert len(re.findall(r"\d+: Name", browser.text("#legend"))) == 15
    boxes = browser.run("scene.boxes.map((box) => [box.left, box.top, box.right, box.bottom])")
    assert len(boxes) > 20
    for one, other in combinations(boxes, 2):
        assert one[2] < other[0] or other[2] < one[0] or one[3] < other[1] or other[3] < one[1]
