"""--until-decided, with a metric that pays for one call on each report."""

import asyncio
import json
import re
from random import Random

import msgspec
import pytest

import drb_async
from drb_async import UsageError
from drb_async.results.headlines import headlines
from drb_async.results.leaderboard import tables
from drb_async.sweep.status import read_status

TASKS = 40
broken = set()


class Reply(msgspec.Struct):
    read: bool


@drb_async.metric
async def marks(report, context):
    """The report states its own score."""
    await context.ask("Read it.", report.article, reply=Reply)
    score = float(re.search(r"scores (\S+) ", report.article)[1])
    if (report.agent, context.job.rank) in broken:
        raise ValueError("not today")
    await asyncio.sleep(0.02 * (score > 0.6))  # good reports finish last
    return {"score": score}


def agent(study, name, gain, ids=range(TASKS)):
    def row(id):
        score = 0.6 + gain + Random(id).gauss(0, 0.05) + Random(f"{name}{id}").gauss(0, 0.04)
        return {"id": id, "prompt": f"Question {id}?", "article": f"{name} scores {score:.4f} on {id}."}

    study.save(name, map(row, ids))


@pytest.fixture
def decide(study):
    agent(study, "old", 0)
    agent(study, "bad", -0.2)
    broken.clear()
    return lambda **more: study.evaluate(metrics=[marks], baseline="old", until_decided=True, **more)


def judged(results):
    return {name: one.marks.tasks for name, one in results.summary.agents.items()}


def printed(results):
    return str([*headlines(results.summary), results.message])


def test_a_decided_agent_stops_while_another_goes_on_and_a_repeat_buys_nothing(study, decide):
    agent(study, "same", 0)
    results = decide()
    bad, same = results.summary.decisions.values()
    assert results.complete
    assert (bad.outcome, same.outcome, same.tasks) == ("worse", "undecided", TASKS)
    assert bad.difference.low < -0.2 < bad.difference.high <= 0
    assert judged(results) == {"bad": pytest.approx(bad.tasks + 2, abs=2), "old": TASKS, "same": TASKS}
    assert bad.tasks < 15
    assert printed(results).count("bad is worse than old") == 1
    assert printed(results).count("rules out a gain of more than") == 1
    assert not any(read_status(study.out).left.values())
    assert results.summary.agents["bad"].marks.from_baseline.differences["score"] == bad.difference
    assert (
        drb_async.compare(study.out, study.out, agent_a="old", agent_b="bad").shifts[0].change
        == bad.difference
    )
    assert json.loads((study.out / "summary.json").read_bytes())["decisions"]["bad"]["outcome"] == "worse"

    gap = next(
        gap for gap in results.summary.rankings["marks"].gaps if (gap.ahead, gap.behind) == ("old", "bad")
    )
    assert gap.difference.high == -bad.difference.low

    calls = study.provider.count
    assert decide().summary.decisions == results.summary.decisions
    assert study.provider.count == calls


@pytest.mark.parametrize("way", [{"tier": "batch"}, {"concurrency": 1}])
def test_the_decision_is_the_same_however_the_calls_are_made(decide, way):
    usual, other = decide(out="usual"), decide(**way)
    assert other.complete
    assert other.summary.decisions == usual.summary.decisions
    assert max(judged(other).values()) <= 20


def test_a_capped_run_resumes_to_the_same_decision(study, decide):
    usual = decide(out="usual")
    capped = decide(budget=usual.summary.spent_usd / 2)
    assert (capped.exit_status, capped.summary.decisions["bad"].outcome) == (3, "undecided")
    resumed = decide()
    assert resumed.summary.decisions == usual.summary.decisions
    assert resumed.summary.spent_usd < 1.3 * usual.summary.spent_usd


def test_a_failed_task_is_waited_for_and_never_skipped(study, decide):
    usual = decide(out="usual")
    broken.add(("bad", 3))
    held = decide()
    assert (held.exit_status, held.summary.decisions["bad"].tasks) == (4, 3)
    assert max(judged(held).values()) < 20
    broken.clear()
    assert decide().summary.decisions == usual.summary.decisions


def test_a_stored_baseline_is_reused_and_a_whole_run_later_gives_the_usual_interval(study, decide):
    study.evaluate(metrics=[marks], agents=["old"])
    (study.folder / "reports/old.jsonl").unlink()
    results = decide()
    assert study.provider.count == TASKS + judged(results)["bad"] < TASKS + 15
    pair = study.evaluate(metrics=[marks]).summary.agents["bad"].marks.from_baseline
    assert (pair.tasks, pair.lost, pair.stopped_early) == (TASKS, TASKS, False)


def test_missing_reports_score_zero_and_cost_nothing(study, decide):
    agent(study, "bad", 0.02, ids=[7])
    results = decide()
    assert results.summary.decisions["bad"].outcome == "worse"
    assert study.provider.count < 20


def test_checkpoints_are_one_table_of_differences(study, decide):
    agent(study, "good", 0.1)
    summary = study.evaluate(metrics=[marks], baseline="old").summary
    table = next(one for one in tables(summary) if "difference from old" in one.title)
    assert [(row[0], row[3], row[-1]) for row in table.rows] == [
        ("good", "better", "40"),
        ("bad", "worse", "40"),
    ]
    assert "Difference from good" in study.command("report", "--baseline", "good").stdout


def test_plan_says_how_many_tasks_a_gain_needs(study, decide):
    assert drb_async.plan(metrics=[marks]).power is None
    study.evaluate(metrics=[marks])
    power = drb_async.plan(metrics=[marks]).power
    assert power.spread == pytest.approx(0.04 * 2**0.5, rel=0.25)
    tasks = {need.gain: need.usual_tasks for need in power.needs}
    assert tasks[0.02] > tasks[0.05] > tasks[0.1] > 8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs --baseline"),
        ({"baseline": "olt"}, 'mean "old"'),
        ({"baseline": "old", "agents": ["old"]}, "no other"),
    ],
)
def test_bad_usage_buys_nothing(study, decide, options, message):
    with pytest.raises(UsageError, match=message):
        study.evaluate(metrics=[marks], until_decided=True, **options)
    assert study.provider.count == 0


@pytest.mark.parametrize("cluster", [None, "local:1"])
def test_the_first_metric_decides_and_the_others_cover_the_same_tasks(study, cluster):
    study.fill(tasks=16, sources=1)
    study.agent("birch", [1], sources=1)
    results = study.evaluate(metrics="fact,race", baseline="ash", until_decided=True, cluster=cluster)
    assert (results.complete, results.summary.decisions["birch"].measure) == (True, "fact")
    assert results.summary.agents["ash"].race.tasks == results.summary.agents["ash"].fact.tasks


def test_of_two_suites_the_larger_decides_and_the_other_is_not_left_unfinished(study):
    study.benchmark(4)
    for name in ("ash", "birch"):
        own = {"id": "mine", "prompt": "Why do kettles sing?", "article": "Steam."}
        study.save(name, [*(study.report(name, id, 1) for id in range(1, 5)), own])
    results = study.evaluate(metrics="race", baseline="ash", until_decided=True)
    decision = results.summary.decisions["birch"]
    assert (results.complete, decision.suite, decision.tasks) == (True, "benchmark", 4)
    assert "too few to rule anything out" in printed(results)
    assert not any(read_status(study.out).left.values())
