"""Whatever holds for RACE holds for a checklist."""

import csv
import os
import signal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import drb_async
from drb_async import UsageError
from drb_async.metrics.rubric.passages import numbered_text, passages_of
from tests.fakes.checklists import answer, own_task, set_up
from tests.fakes.study import read_jsonl

CHECKLIST = [
    {"criterion": "Gives the price.", "weight": 3, "group": "Facts"},
    {"criterion": "Quotes the old law.", "weight": -2, "group": "facts"},
    {"criterion": "Is polite.", "group": "Tone"},
]
LONG = [f"Point {n} is made." for n in range(48)]
FILLER = "A sentence that only takes up space in the report. " * 400


def values(results, agent="ash"):
    return {name: one.value for name, one in results.summary.agents[agent].rubric.figures.items()}


def long_study(study, tasks=2):
    rows = [answer(id, f"On {id}.", FILLER, *LONG[: 12 * id]) for id in range(1, tasks + 1)]
    return set_up(study, [own_task(id, LONG) for id in range(1, tasks + 1)], ash=rows)


def test_the_score_its_groups_and_each_verdicts_place(study):
    rows = [answer(1, "Gives the price.", "Quotes the old law."), answer(2, "Quotes the old law.")]
    results = study.evaluate(**set_up(study, [own_task(1, CHECKLIST), own_task(2, CHECKLIST)], ash=rows))
    expected = {
        "score": 1 / 8,
        "pass_rate": 1 / 6,
        "group_facts": 1 / 6,
        "group_tone": 0,
        "score_answered": 1 / 8,
    }
    assert values(results) == pytest.approx(expected)
    assert results.summary.agents["ash"].rubric.figures["group_facts"].high > 1 / 6
    lines = read_jsonl(study.out / "criterion_verdicts.jsonl")
    assert lines == results.criteria()
    assert [(one["verdict"], one["passages"], one["evidence"]) for one in lines[:3]] == [
        ("met", [2], "Gives the price."),
        ("met", [3], "Quotes the old law."),
        ("unmet", [], ""),
    ]


def test_each_group_has_places_and_ties_of_its_own(study):
    ids, lines = range(8), {"ash": ["Is polite."], "birch": ["Is polite.", "Gives the price."]}
    reports = {agent: [answer(id, *own) for id in ids] for agent, own in lines.items()}
    results = study.evaluate(**set_up(study, [own_task(id, CHECKLIST) for id in ids], **reports))
    places = {
        name: (one.rank, one.tied_with) for name, one in results.summary.agents["ash"].rubric.places.items()
    }
    assert places == {"pass_rate": (2, ()), "group_facts": (2, ()), "group_tone": (1, ("birch",))}
    assert "Rubric: places" in (study.out / "leaderboard.md").read_text("utf-8")


def test_a_checklist_of_faults_alone_starts_at_one(study):
    faults = [{"criterion": "Swears.", "weight": -1}, {"criterion": "Lies.", "weight": -3}]
    results = study.evaluate(**set_up(study, [own_task(1, faults)], ash=[answer(1, "Swears.")]))
    assert values(results)["score"] == 0.75


def test_text_that_no_reader_sees_earns_nothing(study):
    rows = [answer(1, "<think>Gives the price.</think>", "<!-- Gives the price. --> Is polite.")]
    results = study.evaluate(**set_up(study, [own_task(1, CHECKLIST)], ash=rows))
    assert [one["evidence"] for one in results.criteria()] == ["", "", "Is polite."]


def test_a_checklist_beside_a_report_is_not_ignored(study):
    study.benchmark(1)
    set_up(study, [], ash=[answer("a", "Is polite.") | {"checklist": CHECKLIST}])
    with pytest.raises(UsageError, match="Pass this file as --tasks too"):
        study.evaluate()
    assert values(study.evaluate(tasks="reports/ash.jsonl"))["score"] == 0.25


def test_a_missing_report_scores_0_in_the_groups_of_its_own_task(study):
    tasks = [own_task(1, {"Tone": ["Is polite."]}), own_task(2, {"Facts": ["Is true."]})]
    whole = [answer(1, "Is polite."), answer(2, "Is true.")]
    found = values(study.evaluate(**set_up(study, tasks, ash=whole[:1], birch=whole)))
    assert (found["score"], found["group_tone"], found["group_facts"]) == (0.5, 1, 0)


def test_by_default_no_race_criteria_are_bought_for_a_task_with_a_checklist(study):
    tasks = [own_task(1, CHECKLIST), {"id": 2, "prompt": "Question 2?"}]
    set_up(study, tasks, ash=[study.report("ash", id) | {"prompt": f"Question {id}?"} for id in (1, 2)])
    results = study.evaluate(tasks="tasks.jsonl")
    ash = results.summary.agents["ash"]
    assert results.complete
    assert (ash.rubric.ranked_tasks, ash.absolute.ranked_tasks, ash.fact.ranked_tasks) == (1, 1, 2)
    assert (ash.rubric.unfinished, ash.absolute.unfinished) == ({}, {})
    assert study.sql("SELECT id FROM tasks WHERE rubric_generated") == [("2",)]
    assert {(row["id"], row["metric"]) for row in results.criteria()} == {(1, "rubric"), (2, "race")}
    assert study.evaluate(metrics="race").summary.agents["ash"].absolute.ranked_tasks == 2


def test_a_reports_later_calls_find_it_cached_and_the_plan_expects_that(study):
    options = long_study(study)
    plan, results = drb_async.plan(**options), study.evaluate(**options, race_effort="low")
    assert values(results)["score"] == 0.375
    assert sorted(call.cached > 4_000 for call in study.provider.calls) == [False] * 2 + [True] * 4
    assert plan.calls.low < 6 < plan.calls.high
    assert plan.dollars.low < study.evaluate(**options, out="medium").summary.spent_usd < plan.dollars.high


def test_a_bad_reply_is_no_verdict_and_only_it_is_bought_again(study):
    options = long_study(study)
    study.provider.fault = lambda call: (
        "garbage" if "On 2." in call.prompt and LONG[47] in call.prompt else None
    )
    first = study.evaluate(**options)
    assert (first.exit_status, first.summary.agents["ash"].rubric.unfinished) == (4, {"garbage": 1})
    study.provider.fault, before = None, study.provider.count
    assert (values(study.evaluate())["score"], study.provider.count - before) == (0.375, 1)


def test_a_killed_run_keeps_the_verdicts_that_arrived(study):
    long_study(study, tasks=1)
    study.provider.hold(after=1)
    process = study.start("run", "--tasks", "tasks.jsonl", "--metrics", "rubric")
    study.provider.wait_until(lambda: study.provider.held == 2, 90)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    study.provider.release()
    assert values(study.evaluate())["score"] == 0.25
    assert study.provider.count == 5


def test_the_cap_holds_and_leaves_whole_tasks(study):
    options = long_study(study, tasks=8)
    results = study.evaluate(**options, budget=1.2)
    done = results.summary.agents["ash"].rubric.tasks
    assert (results.exit_status, study.provider.usd <= 1.2) == (3, True)
    assert 0 < done >= study.provider.count // 3 - 1
    assert study.evaluate(budget=10).complete
    assert study.provider.rebought == 0


def test_an_edited_checklist_is_judged_again_and_race_is_not(study):
    rows = [answer(1, "Is polite.")]
    options = set_up(study, [own_task(1, ["Is polite."])], ash=rows) | {"metrics": "race,rubric"}
    study.evaluate(**options)
    before = study.provider.count
    set_up(study, [own_task(1, ["Is polite.", "Is true."])])
    assert (values(study.evaluate(**options))["score"], study.provider.count - before) == (0.5, 1)
    (study.folder / "tasks.jsonl").unlink()
    assert (values(study.evaluate(metrics="rubric"))["score"], study.provider.count - before) == (0.5, 1)


def test_a_batch_takes_one_round_and_gives_the_same(study):
    options = long_study(study)
    assert values(study.evaluate(**options, tier="batch"))["score"] == 0.375
    assert [call.tier for call in study.provider.calls] == ["batch"] * 6
    assert len(study.provider.batches.made) == 1


def test_a_cluster_gives_the_same(study):
    assert values(study.evaluate(**long_study(study), cluster="local:1"))["score"] == 0.375


def test_replicates_and_another_judge(study):
    options = long_study(study)
    results = study.evaluate(**options, replicates=2)
    assert (results.summary.agents["ash"].rubric.noise.values, study.provider.count) == ((0.375, 0.375), 12)
    for change in ({"rubric_judge": "openai:gpt-5.4-mini"}, {"rubric_effort": "high"}):
        with pytest.raises(UsageError, match="--rejudge"):
            study.evaluate(**change)


def test_compare_has_each_group(study):
    tasks = [own_task(id, CHECKLIST) for id in range(8)]
    for out, line in (("before", "Gives the price."), ("after", "Is polite.")):
        study.evaluate(out=out, **set_up(study, tasks, ash=[answer(id, line) for id in range(8)]))
    found = drb_async.compare("before", "after")
    changes = {shift.figure: shift.change.value for shift in found.shifts}
    assert (found.worse, changes["score"], changes["group_facts"], changes["group_tone"]) == (
        True,
        -0.5,
        -1,
        1,
    )
    assert "Tone" in str(found.tables)


def test_the_evaluator_scores_a_checklist_and_buys_no_race_criteria(study):
    set_up(study, [own_task(1, CHECKLIST)])
    with drb_async.Evaluator(tasks="tasks.jsonl") as evaluator:
        figures = evaluator.score("Question 1?", "Gives the price.").figures
    assert (figures["rubric_score"], figures["rubric_group_tone"]) == (0.75, 0)
    assert study.sql("SELECT count(*) FROM attempts WHERE purpose IN ('race', 'criteria')") == [(0,)]


def test_a_prompt_that_nearly_matches_is_refused(study):
    tasks = [own_task(1, CHECKLIST), own_task(2, CHECKLIST) | {"prompt": "Name all the long rivers of Peru."}]
    rows = [answer(1), answer(2, prompt="Name all the long rivers of Peru")]
    study.benchmark(1)
    with pytest.raises(UsageError, match="nearly matches"):
        study.evaluate(**set_up(study, tasks, ash=rows))


def test_a_sample_of_criteria_is_labelled_and_calibrated(study):
    rows = [answer(1, FILLER * 2, *LONG[:24]), answer(2, *LONG[:24])]
    study.evaluate(**set_up(study, [own_task(id, LONG) for id in (1, 2)], ash=rows))
    assert study.command("sample", "s.csv", "--criteria").returncode == 0
    with (study.folder / "s.csv").open(encoding="utf-8-sig", newline="") as file:
        sample = list(csv.DictReader(file))
    assert (len(sample), {row["label"] for row in sample}) == (20, {""})
    for row in sample[1:]:
        row["label"] = "Yes" if row["criterion"] in LONG[:24] else "not met"
    with (study.folder / "s.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([sample[0], *(row.values() for row in sample)])
    before, found = study.provider.count, drb_async.calibrate("s.csv")
    assert (found.balanced_accuracy, found.n, found.unlabelled) == (1, 19, 1)
    assert (found.judge, study.provider.count - before) == ("openai:gpt-5.5", 2)


@given(st.lists(st.sampled_from(["word ", "<7>", ". ", "。", "\n", "---", "字" * 500, "x " * 300, "😀"])))
def test_passages_hold_every_word_and_cannot_be_forged(parts):
    article = "".join(parts)
    passages = passages_of(article)
    assert "".join(c for a, b in passages for c in article[a:b] if c.isalnum()) == "".join(
        filter(str.isalnum, article)
    )
    assert all(end - start < 810 for start, end in passages)
    assert numbered_text(article, passages).count("<") == len(passages)
