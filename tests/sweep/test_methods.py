import json

import pytest

import drb_async
from drb_async import UsageError
from tests.fakes.study import read_jsonl, write_jsonl

GEMINI = "gemini:gemini-3.5-flash-lite"


def test_rerun_uses_the_remembered_judge_and_a_forgotten_key_is_an_error(study, monkeypatch):
    study.fill().evaluate(judge=GEMINI, metrics="fact", limit=1)
    assert study.evaluate().complete
    assert {call.service for call in study.provider.calls} == {"gemini"}
    monkeypatch.delenv("GEMINI_API_KEY")
    with pytest.raises(UsageError, match="GEMINI_API_KEY"):
        study.evaluate()


@pytest.mark.parametrize("change", [{"judge": GEMINI}, {"effort": "high"}, {"evidence": "whole"}])
def test_another_method_takes_rejudge_which_keeps_pages_and_ledger(study, change):
    spent = study.fill().evaluate(metrics="fact").summary.spent_usd
    with pytest.raises(UsageError, match="--rejudge"):
        study.evaluate(**change)
    results = study.evaluate(**change, rejudge=True, agents=["ash"])
    assert results.summary.agents["birch"].fact.tasks == 0  # one table never mixes two methods
    assert results.summary.spent_usd >= spent
    assert set(study.web.hits.values()) == {1}


def test_rejudge_with_a_wrong_key_loses_nothing(study, monkeypatch):
    study.fill().evaluate(metrics="fact")
    monkeypatch.setenv("GEMINI_API_KEY", "not-the-right-key")
    with pytest.raises(UsageError, match="Nothing has been changed"):
        study.evaluate(judge=GEMINI, rejudge=True)
    assert drb_async.load().summary.common_tasks == 3


def test_model_that_never_answered_is_not_remembered(study):
    with pytest.raises(UsageError, match=r"gpt-5\.4-mimi"):
        study.fill().evaluate(judge="openai:gpt-5.4-mimi", price=["gpt-5.4-mimi=1/1"], metrics="fact")
    assert study.evaluate().complete


def test_force_buys_again_and_resumes_rather_than_starting_over(study):
    provider = study.fill().provider
    study.evaluate()
    before = provider.count
    provider.fault = lambda call: "too_long" if "Survey 2 by ash" in call.prompt else None
    assert study.evaluate(force=True, metrics="race").exit_status == 4
    provider.fault = None
    results = study.evaluate(force=True, metrics="race")
    assert provider.count - before == 6 + 1
    assert results.summary.agents["ash"].fact.tasks == 3


def test_replicates_are_bought_apart_and_measure_noise(study):
    study.fill().evaluate()
    once = study.provider.count
    results = study.evaluate(replicates=3)
    assert study.provider.count == 3 * once
    assert results.summary.agents["ash"].race.noise is not None


def test_every_beginning_of_the_order_is_spread_over_languages(study):
    study.fill(agents=1, tasks=24, sources=1)
    for limit in (2, 6, 12):
        rows = study.evaluate(limit=limit, metrics="race").reports()
        languages = [row["language"] for row in rows if "race_overall_score" in row]
        assert languages.count("zh") == languages.count("en") == limit // 2


def test_selection_by_language_topic_and_id(study):
    rows = (
        study.fill(agents=1, tasks=12)
        .evaluate(language="zh", topics=["topic 1"], ids="1-9", metrics="race")
        .reports()
    )
    assert [row["id"] for row in rows if "race_overall_score" in row] == [4]
    with pytest.raises(UsageError, match='Did you mean "ash"'):
        study.evaluate(agents=["ashh"])


def test_nearly_matching_prompt_is_refused_for_race_only(study):
    study.benchmark(1)
    study.save("ash", [study.report("ash", 1) | {"prompt": study.prompt(1).replace("survey", "surveys")}])
    with pytest.raises(UsageError, match="nearly matches"):
        study.evaluate()
    assert study.requests() == 0
    assert study.evaluate(metrics="fact").complete


@pytest.mark.parametrize("in_benchmark", [True, False])
def test_agent_does_not_score_zero_for_another_spelling_of_a_prompt(study, in_benchmark):
    if in_benchmark:
        study.benchmark(2)
    for name, ending in (("ash", ""), ("birch", " ?")):
        study.save(
            name, [study.report(name, 1), study.report(name, 2) | {"prompt": study.prompt(2) + ending}]
        )
        done = study.command("run", f"reports/{name}.jsonl", "--metrics", "fact")
    assert done.returncode == 0
    assert "slightly different prompts under id 2" in done.stderr
    assert "lowest score" not in done.stderr
    assert "(prompts differ)" in done.stdout
    summary = json.loads((study.out / "summary.json").read_text())
    assert (summary["common_tasks"], [a["fact"]["missing"] for a in summary["agents"].values()]) == (
        1,
        [0, 0],
    )


def own_study(study):
    prompts = {1: "Why do kettles sing?", 2: "如何挑选一把好雨伞？"}
    for name in ("ash", "birch"):
        study.save(name, [study.report(name, id) | {"prompt": prompt} for id, prompt in prompts.items()])
    study.benchmark(2)
    return study


def test_own_tasks_get_criteria_once_and_an_absolute_score_that_is_not_race(study):
    results = own_study(study).evaluate(metrics="race")
    assert study.provider.count == 2 * (5 + 1) + 4
    assert not any("The reference on task" in call.prompt for call in study.provider.calls)
    assert all(
        "absolute_overall_score" in row and "race_overall_score" not in row for row in results.reports()
    )
    for row in read_jsonl(study.out / "criteria.jsonl"):
        assert sum(row["dimension_weight"].values()) == pytest.approx(1)
        assert [sum(c["weight"] for c in each) for each in row["criterions"].values()] == pytest.approx(
            [1] * 4
        )


def test_exported_criteria_can_be_edited_and_given_back(study):
    own_study(study).evaluate(metrics="race")
    rows, before = read_jsonl(study.out / "criteria.jsonl"), study.provider.count
    rows[0]["criterions"]["insight"][0]["explanation"] = "Explains the physics."
    write_jsonl(study.folder / "mine.jsonl", rows)
    study.evaluate(tasks="mine.jsonl")
    assert study.provider.count - before == 2
    (study.folder / "mine.jsonl").unlink()
    study.evaluate()
    assert study.provider.count - before == 2


def test_reference_agent_stands_at_a_half_unjudged_and_is_remembered(study):
    results = study.fill().evaluate(metrics="race", reference="birch")
    assert results.summary.agents["birch"].race.figures["overall_score"].value == 0.5
    assert study.provider.count == 3
    assert all("by birch" in call.prompt and "[1]" not in call.prompt for call in study.provider.calls)
    study.evaluate()
    assert study.provider.count == 3
    study.evaluate(reference="benchmark")
    assert study.provider.count == 3 + 6


def test_benchmark_and_own_tasks_get_separate_tables(study):
    study.benchmark(2)
    study.save("ash", [study.report("ash", 1), study.report("ash", 2) | {"prompt": "Why do kettles sing?"}])
    summary = study.evaluate(metrics="fact").summary
    assert (summary.agents["ash"].fact.tasks, summary.own_tasks.agents["ash"].fact.tasks) == (1, 1)


def test_own_reports_take_the_examples_place_and_not_the_other_way(study):
    assert study.evaluate(example=True).complete
    summary = study.fill().evaluate().summary
    assert (list(summary.agents), summary.common_tasks, summary.own_tasks) == (["ash", "birch"], 3, None)
    with pytest.raises(UsageError, match="results of your own"):
        study.evaluate(example=True)


def test_force_works_again_after_a_forced_run_was_finished_without_it(study):
    provider = study.fill(agents=1, tasks=2).provider
    provider.script("too_long")
    assert not study.evaluate(force=True, metrics="race").complete
    assert study.evaluate().complete
    before = provider.count
    study.evaluate(force=True)
    assert provider.count == before + 2
