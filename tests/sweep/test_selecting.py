"""A task that was not asked for is neither a 0 nor unfinished."""

import pytest

from drb_async.results.leaderboard import tables
from drb_async.sweep.status import read_status


@pytest.fixture
def run(study):
    study.benchmark(6)
    study.agent("whole", range(1, 7))
    study.agent("early", (1, 3, 5))

    def run(agent="", metrics="race", **options):
        reports = study.folder / "reports" / (agent and f"{agent}.jsonl")
        return study.evaluate([reports], metrics=metrics, **options).summary

    return run


def coverage(summary, metric="race"):
    early = summary.agents["early"].on(metric)
    assert not any(agent.on(metric).unfinished for agent in summary.agents.values())
    return early.ranked_tasks, early.missing


@pytest.mark.parametrize("choice", [{"ids": "1,3,5"}, {"language": "en"}, {"limit": 3}])
@pytest.mark.parametrize("early_first", [True, False])
def test_a_checkpoint_is_ranked_on_the_tasks_that_were_selected(run, choice, early_first):
    commands = [("early", choice), ("whole", {})]
    for agent, options in commands if early_first else commands[::-1]:
        summary = run(agent, **options)
    assert coverage(summary) == (3, 0)
    assert "3 of 6 tasks left out as not selected: 3 for early." in tables(summary)[0].footnotes


def test_a_selected_task_with_no_report_scores_zero(run, study):
    assert coverage(run(ids="1-2")) == (2, 1)
    assert read_status(study.out).left == {"early": 0, "whole": 0}
    assert coverage(run(ids="3-4")) == (4, 2)
    assert coverage(run()) == (6, 3)
    assert coverage(run(ids="1", force=True)) == (6, 3)
    assert coverage(run(ids="1,3,5")) == (3, 0)


def test_an_agent_or_a_metric_that_was_not_selected_holds_back_no_ranking(run):
    summary = run(agents="whole")
    assert (summary.rankings["race"].order, summary.rankings["race"].tasks) == (("whole",), 6)
    assert "No task was selected for early." in tables(summary)[0].footnotes
    run()
    summary = run(metrics="fact", ids="1")
    assert (coverage(summary), coverage(summary, "fact")) == ((6, 3), (1, 0))
