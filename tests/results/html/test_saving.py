"""Tables and charts leave the page whole."""

import csv
from xml.etree import ElementTree

import pytest

from tests.fakes.runs import building

FORMULA, QUOTED = "=1+1", '"@甲", <b>'


@pytest.fixture
def viewer(tmp_path, view):
    with building(tmp_path) as run:
        for id in range(1, 13):
            for agent, score, verdict in ((FORMULA, 0.6, "supported"), (QUOTED, 0.4, "absent")):
                run.race(agent, id, score + id / 1000)
                run.citations(agent, id, ["supported", verdict])
    return view(viewport={"width": 390, "height": 800}, color_scheme="dark", permissions=["clipboard-read"])


def saved(viewer, button):
    with viewer.page.expect_download() as download:
        viewer.page.get_by_role("button", name=button).first.click()
    return download.value.path().read_bytes()


def rows_in(file):
    assert file.startswith(b"\xef\xbb\xbf")
    return list(csv.reader(file.decode("utf-8-sig").splitlines()))


def test_a_table_is_copied_and_saved_cell_for_cell_and_holds_no_formula(viewer):
    head, *rows = table = rows_in(saved(viewer, "CSV: RACE, on 12 tasks"))
    assert head[:5] == ["#", "Agent", "Overall", "95%", "Tied"]
    assert [[*row[:3], row[-1]] for row in rows] == [
        ["1", f"'{FORMULA}", "60.65", "12 of 12"],
        ["2", f"'{QUOTED}", "40.65", "12 of 12"],
    ]
    viewer.page.get_by_role("button", name="Copy: RACE, on 12 tasks").click()
    copied = viewer.page.evaluate("navigator.clipboard.readText()")
    assert [line.split("\t") for line in copied.split("\n")] == table


def test_folded_rows_are_saved_too_and_signed_numbers_stay_numbers(viewer):
    viewer.go("compare", a=FORMULA, b=QUOTED)
    assert [row[1] for row in rows_in(saved(viewer, "CSV: Lost 12 tasks"))[1:]] == ["-20.00"] * 12


def test_a_table_selected_by_hand_is_copied_a_row_to_a_line(viewer):
    viewer.page.set_viewport_size({"width": 1280, "height": 800})
    viewer.page.evaluate("getSelection().selectAllChildren(document.querySelector('.ranking'))")
    viewer.page.keyboard.press("ControlOrMeta+c")
    lines = viewer.page.evaluate("navigator.clipboard.readText()").strip().split("\n")
    assert [line.split("\t")[1] for line in lines] == ["Agent", FORMULA, QUOTED]


@pytest.mark.parametrize(
    ("chart", "dots"), [("RACE, on", 2), ("RACE by", 8), ("Citation accuracy against", 2)]
)
def test_a_chart_is_saved_with_its_names_and_in_dark_ink_on_white(viewer, chart, dots):
    svg = ElementTree.fromstring(saved(viewer, f"SVG: {chart}"))
    title, *_ = texts = svg.findall(".//{*}text")
    assert title.text.startswith(chart)
    assert all(any(name in text.text for text in texts) for name in (FORMULA, QUOTED))
    assert len(svg.findall(".//{*}circle")) == dots
    assert (svg[0].get("fill"), title.get("fill")) == ("white", "rgb(31, 35, 40)")
