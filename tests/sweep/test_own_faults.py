"""An exception in our own code costs one report, and no paid call."""

import logging

import pytest

import drb_async
from drb_async import UsageError
from drb_async.errors import Cause, Unfinished
from drb_async.metrics.citations import estimate
from drb_async.metrics.race import judging
from drb_async.reports.markdown import extraction
from drb_async.store import scores
from drb_async.sweep import references


def break_once_given(monkeypatch, module, name, words):
    """The function raises whenever its arguments hold all the words."""
    real = getattr(module, name)
    # run.log and run.db must take the lone surrogate below, but pytest's workers cannot pass it on.
    monkeypatch.setattr(logging.getLogger("drb_async"), "propagate", False)

    def broken(*args, **kwargs):
        if all(word in repr(args) for word in words):
            raise ZeroDivisionError("planted \ud800")
        return real(*args, **kwargs)

    monkeypatch.setattr(module, name, broken)


@pytest.mark.parametrize(
    ("module", "name", "words"),
    [
        (extraction, "extract", ["Survey 2 by ash"]),
        (scores, "save_claims", ["ash notes", "counted 201"]),
        (scores, "save_checked", ["agent='ash'", "rank=1"]),
        (scores, "finish", ["agent='ash'", "rank=1", "RaceScore"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_exception_leaves_one_report_unfinished_and_abandons_no_call(study, monkeypatch, module, name, words):
    provider = study.fill().provider
    provider.latency = 0.05
    with monkeypatch.context() as fault:
        break_once_given(fault, module, name, words)
        results = study.evaluate()
    assert results.exit_status == 4
    assert "1 of 6 reports are unfinished" in results.message
    assert study.sql("SELECT DISTINCT agent, unfinished FROM results WHERE unfinished NOT NULL") == [
        ("ash", "internal")
    ]
    assert study.sql("SELECT DISTINCT state FROM attempts") == [("settled",)]
    assert "Traceback" in (study.out / "run.log").read_text("utf-8")

    assert study.evaluate().complete
    assert provider.rebought == 0


def test_exception_in_reading_a_reply_keeps_its_bill(study, monkeypatch):
    break_once_given(monkeypatch, judging, "race_score", [])
    results = study.fill(agents=1, tasks=1).evaluate()
    assert (results.exit_status, results.summary.spending.unknown) == (4, 0)
    assert results.summary.spent_usd == pytest.approx(study.provider.usd, rel=0.001)


def test_exception_in_an_estimate_costs_no_result(study, monkeypatch):
    break_once_given(monkeypatch, estimate, "expected_load", ["ash notes", "counted 201"])
    assert study.fill().evaluate().complete


def test_plan_names_the_report_that_will_fail(study, monkeypatch):
    study.fill()
    break_once_given(monkeypatch, extraction, "extract", ["Survey 2 by ash"])
    (problem,) = drb_async.plan().problems
    assert problem.startswith("ash, report 2: ")


def test_evaluator_outlives_a_report_that_it_fails_on(study, monkeypatch):
    break_once_given(monkeypatch, extraction, "extract", ["Survey 2 by ash"])
    bad, good = (study.report("ash", id) for id in (2, 3))
    with drb_async.Evaluator(metrics="fact", allow_private_hosts=True, fetcher="direct") as evaluator:
        with pytest.raises(Unfinished) as failure:
            evaluator.score(bad["prompt"], bad["article"])
        assert failure.value.cause is Cause.INTERNAL
        assert len(evaluator.score(good["prompt"], good["article"]).claims) == 3


def test_reference_that_we_fail_on_is_named_before_anything_is_bought(study, monkeypatch):
    break_once_given(monkeypatch, references, "clean", ["Survey 2 by ash"])
    with pytest.raises(UsageError, match="Reference 2"):
        study.fill().evaluate(reference="ash")
    assert study.requests() == 0
