"""A user's metric is ranked from its stored rows alone."""

import pickle

import pytest
from pytest import approx

import drb_async
from drb_async.errors import UsageError
from drb_async.metrics import registry
from drb_async.metrics.custom import OwnFigures
from drb_async.records.calls import Job
from drb_async.results.leaderboard import tables
from drb_async.results.summary import summarise
from drb_async.store import scores
from tests.fakes.runs import building


def stored(out, **by_agent):
    with building(out, ["tone"]) as run:
        for agent, results in by_agent.items():
            for id, figures in enumerate(results):
                run.report(agent, id)
                job = Job(agent, run.tasks[id].key, "tone")
                scores.begin(run.db, job, {"tone": ""})
                scores.finish(run.db, job, {"tone": OwnFigures(figures)})
        return summarise(run.db)


def test_a_missing_report_is_zero_and_a_figure_not_given_enters_no_mean(tmp_path):
    whole = [{"calm": 0.6, "tasks": 30}, {"calm": 0.6, "tasks": None}, {"calm": 0.6, "tasks": 10}]
    summary = stored(tmp_path, whole=whole, picky=[{"calm": 0.9}])
    assert summary.rankings["tone"].order == ("whole", "picky")
    assert summary.agents["picky"].tone.figures["calm"].value == approx(0.3)
    assert summary.agents["whole"].tone.figures["tasks"].value == 20
    assert pickle.loads(pickle.dumps(summary.agents)) == summary.agents


def test_leaving_a_report_out_never_beats_a_score_below_zero(tmp_path):
    summary = stored(tmp_path, whole=[{"mood": -2}, {"mood": -6}], picky=[{"mood": -3}])
    assert summary.rankings["tone"].order == ("whole", "picky")
    assert (
        "A missing or empty report scores -6.00, the lowest score of any report: 1 for picky."
        in tables(summary)[0].footnotes
    )


def test_length_is_set_against_the_other_reports_on_a_task(tmp_path):
    with building(tmp_path, ["race"]) as run:
        for id in range(1, 7):
            for agent, size in (("short", 1), ("long", 1 + id)):
                run.report(agent, id, "word " * size * 3**id)
                run.race(agent, id, 0.9 - id / 10 + size / 100)
        assert summarise(run.db).rankings["race"].length_correlation == 1


def test_figures_have_no_bounds_and_small_ones_keep_their_digits(tmp_path):
    summary = stored(tmp_path, a=[{"mood": -40 - n, "risk": 0.0012} for n in range(5)])
    mood = summary.agents["a"].tone.figures["mood"]
    assert mood.low < mood.value == -42 < mood.high < 0
    table = tables(summary)[0]
    assert table.rows[0][table.columns.index("risk")] == "0.00120"


def test_two_runs_are_compared_on_the_headline(tmp_path):
    for name, drop in (("a", 0), ("b", 5)):
        stored(tmp_path / name, x=[{"mood": n % 3 + n * drop / 100 - drop} for n in range(9)])
    assert drb_async.compare(tmp_path / "a", tmp_path / "b").conclusion == "B is worse than A."


def test_no_metric_can_take_the_name_of_another_key_in_the_summary(tmp_path):
    async def function(report, context): ...

    for key in stored(tmp_path, a=[{"calm": 1}]).agents["a"].keys() - {"tone"}:
        function.__name__ = key
        with pytest.raises(UsageError, match="is taken"):
            registry.find([str(drb_async.metric(function))])


def test_the_combined_score_is_refused_without_its_parts(study):
    with pytest.raises(UsageError, match="--combined needs race"):
        study.fill().evaluate(metrics="fact", combined=(0.5, 0.5))
