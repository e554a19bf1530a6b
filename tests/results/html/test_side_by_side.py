"""The view that sets two agents side by side."""

import pytest

from drb_async.metrics.race.arithmetic import CriterionScore
from tests.fakes.runs import building, cited


@pytest.fixture(autouse=True)
def two_versions(tmp_path):
    """`new` gains on tasks 1 to 12, loses on 13, and has no report on 14."""
    with building(tmp_path, ["race", "fact"]) as run:
        run.note("baseline", "old")
        for id in range(1, 15):
            for agent, score in (("old", 0.4), ("<i>new", 0.3 if id == 13 else 0.5 + id / 100))[
                : 2 - id // 14
            ]:
                run.report(agent, id, f"{agent} says this.")
                marks = CriterionScore("insight", "Goes deep", 1, f"Why {agent} got it.", 10 * score, 5)
                run.race(agent, id, score, criteria=(marks,), readability=0.5)
                run.citations(
                    agent, id, [cited("supported", f"{agent} says this.", evidence=f"For {agent}.")]
                )


def test_every_figure_has_its_difference_from_the_baseline_and_tasks_are_won_and_lost(view):
    viewer = view().go("compare")
    race = "section:first-of-type"
    assert viewer.texts("h1") == ["<i>new against old"]
    gaps = dict(
        zip(
            viewer.texts(f"{race} .differences th.label")[1:],
            viewer.texts(f"{race} .differences .gap"),
            strict=True,
        )
    )
    assert (gaps["Overall"], gaps["Insight"], gaps["Readability"]) == ("+10.57", "+10.57", "-3.57")
    assert viewer.texts(f"{race} h3") == ["Won 12 tasks", "Lost 2 tasks"]
    assert viewer.texts(f"{race} .lost td") == ["-40.00", "40.00", "no report", "-10.00", "40.00", "30.00"]
    viewer.page.get_by_text("Show all 12").click()
    assert viewer.texts(f"{race} .won .task b") == [str(id) for id in range(12, 0, -1)]

    viewer.page.locator("[data-control=From]").select_option("<i>new")
    viewer.wait_for(f"{race} h3", "Won 2 tasks")
    assert viewer.texts(f"{race} .headline .gap") == ["-10.57"]


@pytest.mark.parametrize("width", [1280, 390])
def test_a_task_shows_both_reports_with_their_criteria_and_verdicts(view, width):
    viewer = view(viewport={"width": width, "height": 800}).go("compare")
    assert viewer.page.evaluate("document.documentElement.scrollWidth") == width
    viewer.page.locator(".lost .task a").nth(1).click()
    viewer.wait_for(".analysis", "Why old got it.")
    assert viewer.texts(".halves .analysis") == ["Why old got it.", "Why <i>new got it."]
    viewer.page.get_by_role("link", name="Report", exact=True).click()
    viewer.page.locator(".halves button.sign").last.click()
    viewer.page.locator("aside.open").wait_for()
    [evidence] = viewer.texts("aside")
    assert "For <i>new." in evidence
    assert viewer.page.evaluate("document.documentElement.scrollWidth") == width
    viewer.page.keyboard.press("Escape")
    viewer.page.locator("aside.open").wait_for(state="detached")


def test_a_missing_report_and_a_wrong_name_are_said_plainly(view):
    viewer = view().go("compare", 14, a="old", b="<i>new")
    assert viewer.texts(".halves .notice") == ["This run holds no report by this agent for this task."]
    assert "no agent “oak”" in viewer.go("compare", a="oak").texts(".notice")[0]
