"""The page's figures are the run's, and what is not a figure does not look like one."""

import json

import pytest

from drb_async.errors import Cause
from drb_async.metrics.race.arithmetic import CriterionScore
from drb_async.records.calls import Attempt, Bill, Job
from drb_async.records.reports import Origin
from drb_async.results.harness import import_results
from drb_async.results.remedies import REMEDIES, RUN_AGAIN
from drb_async.store import ledger, unchecked
from tests.fakes.runs import SCORES, building, cited, fill


def test_the_leaderboards_marks_stand_where_its_figures_are_on_the_scale(tmp_path, view):
    fill(tmp_path, agents=3, tasks=6, claims=10, sources=5)
    viewer = view()
    summary = json.loads((tmp_path / "summary.json").read_text())
    table = viewer.page.locator("table.ranking").first
    low, *_, high = map(float, table.locator("thead text").all_text_contents())
    for row, agent in zip(table.locator("tbody tr").all(), summary["rankings"]["race"]["order"], strict=True):
        found = summary["agents"][agent]["race"]["figures"]["overall_score"]
        assert row.inner_text().split()[1:3] == [agent, f"{found['value'] * 100:.2f}"]
        for field, shape, end in (
            ("value", "circle", "cx"),
            ("low", ".interval", "x1"),
            ("high", ".interval", "x2"),
        ):
            share = float(row.locator(shape).get_attribute(end).rstrip("%")) / 100
            assert low + share * (high - low) == pytest.approx(found[field] * 100, abs=0.01)
    assert viewer.texts("figure h3") == [
        "RACE by dimension",
        "Citation accuracy against effective citations",
        "From a working link to a supported claim",
    ]


def test_depths_of_one_model_are_charted_and_joined(tmp_path, view):
    with building(tmp_path, ["fact"]) as run:
        for model, depth, verdicts in (
            ("m", 10, ["supported", "absent"]),
            ("m", 2, ["supported"]),
            ("n", 2, ["absent"]),
        ):
            run.report(f"{model}{depth}", 1, origin=Origin(model, depth))
            run.citations(f"{model}{depth}", 1, verdicts)
    chart = view().page.locator("figure", has_text="against search depth")
    rows = [text.split()[-2:] for text in chart.locator("tbody tr").all_inner_texts()]
    assert rows == [["100.0", "2"], ["50.0", "10"], ["0.0", "2"]]
    assert chart.locator(".reference").count() == 1


def test_unfinished_work_a_missing_report_and_a_zero_all_look_different(tmp_path, view):
    with building(tmp_path, ["race"]) as run:
        for id in (1, 2, 3, 4):
            run.race("ash", id, 0.5)
        run.race("elm", 1, Cause.GARBAGE)
        run.report("elm", 2)
        run.race("elm", 3, 0.0)
    viewer = view()
    assert "Some work is unfinished" in viewer.texts(".notice")[0]
    assert viewer.go("tasks").texts(".grid td:last-child") == [
        "unfinished",
        "unfinished",
        "0.00",
        "no report",
    ]
    assert viewer.go("agent", agent="elm").texts(".task b") == ["4", "3", "1", "2"]
    assert viewer.go("failures").texts(".failure h2") == ["No usable reply from the judge", "Not begun"]
    assert viewer.go("report", 1, agent="elm", tab="criteria").texts(".big") == ["unfinished"]


def test_the_criteria_that_cost_the_most_come_first_and_lead_to_their_analysis(tmp_path, view):
    criteria = (
        CriterionScore("insight", "Far behind", 0.1, "Thin.", 2, 8),
        CriterionScore("insight", "Ahead", 0.4, "Good.", 9, 8),
        CriterionScore("readability", "Weighty", 0.5, "Muddled.", 6, 8),
    )
    with building(tmp_path, ["race"]) as run:
        run.race("ash", 1, 0.46, criteria=criteria)
    viewer = view().go("agent", agent="ash")
    assert viewer.texts(".losses :is(.cost, a)") == ["−1.00", "Weighty", "−0.60", "Far behind"]
    viewer.page.get_by_role("link", name="Weighty").click()
    viewer.wait_for(".criterion.marked", "Muddled.")
    assert viewer.texts(".criterion.marked .marks > b") == ["6", "8"]
    viewer.page.get_by_role("link", name="Reference", exact=True).click()
    viewer.wait_for("article", "A reference.")


def test_own_tasks_stand_apart_and_an_absolute_score_is_not_called_race(tmp_path, view):
    with building(tmp_path, ["race"]) as run:
        run.race("ash", 1, 0.5)
        run.task(2, suite="own", reference=None)
        run.race("ash", 2, 7.0, criteria=(CriterionScore("insight", "Depth", 1, "Fair.", 7, None),))
    viewer = view()
    assert viewer.texts("section:has(.ranking) > h2") == [
        "DeepResearch Bench tasks: RACE, on 1 task",
        "Own tasks: Absolute score (not RACE), on 1 task",
    ]
    assert viewer.go("tasks").texts(".grid td") == ["50.00"]
    viewer.go("report", 2, agent="ash", tab="criteria")
    assert viewer.texts(".summary :is(dt, .big)") == ["Absolute score (not RACE)", "7.00"]
    assert viewer.texts(".losses .note") == ["7 of 10"]


def test_an_imported_score_shows_its_dimensions_and_says_that_it_has_no_text(tmp_path, view):
    source = tmp_path / "harness"
    (source / "race/ash").mkdir(parents=True)
    row = {"id": 1, "prompt": "Question 1?", **dict.fromkeys(SCORES, 0.4), "insight": 0.25}
    (source / "race/ash/raw_results.jsonl").write_text(json.dumps(row))
    (source / "race/elm").mkdir()
    (source / "race/elm/raw_results.jsonl").write_text(json.dumps(row | {"id": 2, "prompt": "Question 2?"}))
    import_results(source, tmp_path, {}, [])
    viewer = view()
    assert viewer.go("failures").texts(".remedy") == ["Import files that have these results."]
    assert "leaves out what the imported results cost" in viewer.go("spending").texts(".lead")[0]
    assert "without the report's text" in viewer.go("report", 1, agent="ash").texts(".notice")[0]
    viewer.go("report", 1, agent="ash", tab="criteria")
    assert viewer.texts(".big") == ["40.00", "40.00", "25.00", "40.00", "40.00"]


def test_spending_keeps_settled_money_apart_from_what_is_reserved_or_may_have_been_billed(tmp_path, view):
    with building(tmp_path, ["race"]) as run:
        run.race("ash", 1, 0.5)
        for id, bill in enumerate((Bill(1_250_000), Bill(None, problem="timeout"))):
            attempt = Attempt(key=str(id), job=Job("ash", "t", "race"), model="m", worst_case=2_000_000)
            ledger.reserve(run.db, id, attempt)
            ledger.settle(run.db, id, bill)
        ledger.reserve(
            run.db, 2, Attempt(key="2", job=Job("ash", "t", "race"), model="m", worst_case=500_000)
        )
    viewer = view().go("spending")
    assert viewer.texts(".big") == ["$1.25", "$2.00", "$0.50"]
    assert viewer.texts("tbody tr")[0].startswith("ash 3 $1.25 up to $2.50")
    assert viewer.go("failures").texts("tbody tr") == ["timeout 1"]


def test_a_real_lead_is_said_and_a_tie_is_in_sight_on_a_phone(tmp_path, view):
    first, second, third = (f"a-very-long-name-of-a-research-agent-{end}" for end in ("v1", "v2", "v3"))
    with building(tmp_path, ["race"]) as run:
        run.note("baseline", third)
        for id in range(1, 13):
            run.race(first, id, 0.6 + id / 1000)
            run.race(second, id, 0.401 + (-1) ** id / 50)
            run.race(third, id, 0.4)
    viewer = view(viewport={"width": 390, "height": 800})
    assert viewer.texts(".leads li")[0].startswith(f"{first} leads on RACE. The lead is real")
    names = viewer.page.locator("table:is(.ranking, :has(th:text-is('Won'))) tbody th")
    ties = names.evaluate_all("all => all.map((th) => getComputedStyle(th, '::after').content)")
    assert ties == ["none", '"tied: places 2–3"', '"tied: places 2–3"', '"better"', '"tied"']
    cut = "all => all.filter((n) => n.scrollWidth > n.clientWidth || n.getBoundingClientRect().right > 390)"
    assert viewer.page.locator(".ranking tbody th, .row .name").evaluate_all(cut) == []
    assert f"20.65 behind {first}" in viewer.go("agent", agent=third).texts(".cards dd")


def test_a_missing_report_and_one_without_citations_are_the_weakest(tmp_path, view):
    with building(tmp_path, ["fact"]) as run:
        for id, verdicts in enumerate((["supported"], [], ["absent"], [Cause.BUDGET]), 1):
            run.citations("ash", id, verdicts)
        run.citations("elm", 5, ["supported"])
    viewer = view().go("agent", agent="ash")
    assert viewer.texts(".task b") == ["5", "2", "3", "1", "4"]
    assert viewer.go("report", 5, agent="ash").texts(".big") == ["no report"]
    assert viewer.texts(".notice") == ["This run holds no report by this agent for this task."]


def test_each_failure_has_its_own_remedy_and_its_pages(tmp_path, view):
    with building(tmp_path, ["race", "fact"]) as run:
        run.race("ash", 1, Cause.TOO_LONG)
        run.race("ash", 2, Cause.PROVIDER)
        for id, cause in ((1, Cause.OFFLINE), (2, Cause.SITE)):
            run.citations("ash", id, [cited(cause, url=f"https://{cause}.example/")])
            unchecked.note(run.db, f"https://{cause}.example/", cause, "Why.")
    viewer = view().go("failures")
    shown = [
        (one.locator(".remedy").inner_text(), one.locator(".address").all_inner_texts())
        for one in viewer.page.locator(".failure").all()
    ]
    assert shown == [
        (REMEDIES[Cause.OFFLINE], ["https://offline.example/"]),
        (RUN_AGAIN, []),
        (REMEDIES[Cause.SITE], ["https://site.example/"]),
        (REMEDIES[Cause.TOO_LONG], []),
    ]


def test_no_view_is_wider_than_a_phone(tmp_path, view):
    agent = "a-long-name" + "_and_more" * 8
    with building(tmp_path) as run:
        run.report(agent, 1, f"https://example.org/{'x' * 300}\n\n{'|cell' * 20}\n{'|-' * 20}")
        run.race(agent, 1, 0.5, criteria=(CriterionScore("insight", "x" * 200, 1, "y" * 200, 1, 2),))
        run.citations(agent, 1, ["supported"])
    viewer = view(viewport={"width": 340, "height": 700})
    views = [(name, {}) for name in ("leaderboard", "tasks", "agent", "claims", "failures", "spending")]
    for name, query in [*views, ("report", {"claim": 0}), ("report", {"tab": "criteria"})]:
        viewer.go(name, 1, agent=agent, **query)
        assert viewer.page.evaluate("document.documentElement.scrollWidth") == 340, name
