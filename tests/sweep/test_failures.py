import json
import logging
import threading

import pytest

from drb_async.hub import health
from drb_async.hub.pace import Pace
from drb_async.judges import judge


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(judge, "FIRST_BACKOFF", 0.001)


def is_race_of(call, agent, id):
    return f"Survey {id} by {agent}" in call.prompt and "<report_b>" in call.prompt


@pytest.mark.parametrize(("fault", "tries"), [("garbage", 3), ("refusal", 2), ("too_long", 1), ("500", 6)])
def test_lasting_failure_is_recorded_and_never_scored(study, fault, tries):
    provider = study.fill().provider
    provider.fault = lambda call: fault if is_race_of(call, "ash", 2) else None
    results = study.evaluate()
    race = results.summary.agents["ash"].race
    assert results.exit_status == 4
    assert sum(is_race_of(call, "ash", 2) for call in provider.calls) == tries
    assert (race.tasks, race.missing, sum(race.unfinished.values()), results.summary.common_tasks) == (
        2,
        0,
        1,
        2,
    )

    provider.fault, before = None, provider.count
    assert study.evaluate().complete
    assert provider.count == before + 1


def test_reply_that_misses_a_criterion_is_asked_again(study):
    provider = study.fill(agents=1, tasks=1).provider
    mark = {"analysis": "", "a": 6, "b": 2}
    provider.answer = lambda call: json.dumps({str(n): mark for n in range(1, 3 + call.attempt)})
    results = study.evaluate(metrics="race")
    assert provider.count == 2
    assert results.reports()[0]["race_overall_score"] == pytest.approx(0.25)


def test_cut_off_reply_is_asked_again_with_more_room(study):
    study.fill(agents=1, tasks=1).provider.script("cut")
    assert study.evaluate(metrics="race").complete
    first, second = study.provider.calls
    assert second.max_output == 2 * first.max_output


def test_failed_call_on_an_inherited_claim_unranks_the_audit_and_not_fact(study):
    report = study.report("ash", 1)
    study.save("ash", [report | {"article": report["article"].replace("Reviewer", "The tide was high. The")}])
    study.provider.fault = lambda call: "refusal" if "The tide was high.</claim>" in call.prompt else None
    results = study.evaluate(metrics="fact,audit")
    ash = results.summary.agents["ash"]
    assert (results.exit_status, ash.fact.rank, ash.audit.unfinished) == (4, 1, {"refused": 1})


def test_failed_citation_call_leaves_its_claims_without_a_verdict(study):
    study.fill(agents=1).provider.fault = lambda call: "garbage" if "counted 202" in call.prompt else None
    results = study.evaluate(metrics="fact")
    assert [claim["unfinished"] for claim in results.claims() if not claim["verdict"]] == ["garbage"]
    assert results.summary.agents["ash"].fact.tasks == 2


def test_outage_is_waited_out_by_one_probe_and_uses_up_no_tries(study, monkeypatch):
    monkeypatch.setattr(health, "LONGEST_PAUSE", 0.01)
    provider = study.fill(tasks=4).provider
    provider.latency = 0.01
    # Far more failures than all the requests' tries together.
    provider.fault = lambda call: "503" if 4 < call.number <= 250 else None
    assert study.evaluate(concurrency=8).complete
    assert provider.rebought == 0


def test_endpoint_that_comes_back_is_waited_for(study):
    provider = study.fill().provider
    provider.down()
    timer = threading.Timer(1.5, provider.up)
    timer.start()
    results = study.evaluate()
    timer.join()
    assert results.complete
    assert results.summary.spent_usd == pytest.approx(provider.usd, rel=0.001)


def test_endpoint_that_never_answers_ends_the_run_with_its_cause(study, monkeypatch):
    monkeypatch.setattr(health, "PATIENCE_AT_START", dict.fromkeys(health.PATIENCE_AT_START, 0.3))
    study.fill().provider.down()
    results = study.evaluate()
    assert (results.exit_status, results.summary.spent_usd) == (4, 0)
    assert "has not answered" in results.message


def test_rate_limit_is_learned_from_headers(study):
    provider = study.fill(agents=3, tasks=10).provider
    provider.rps = 40
    assert study.evaluate(metrics="fact", concurrency=16).complete
    assert provider.totals["throttled"] <= 4


def test_change_of_the_answering_model_is_said(study, caplog):
    provider = study.fill().provider

    def reroute(call):
        if call.number == 2:
            provider.aliases["gpt-5.5"] = "gpt-5.4-mini"

    provider.fault = reroute
    with caplog.at_level(logging.WARNING):
        results = study.evaluate(metrics="race", concurrency=1)
    assert len(results.summary.answered_by["openai:gpt-5.5"]) == 2
    assert "and now by" in caplog.text


def test_request_that_is_always_throttled_does_not_starve_the_others(study, monkeypatch):
    monkeypatch.setattr(health, "LONGEST_PAUSE", 0.01)
    monkeypatch.setattr(health, "PATIENCE", 1.5)
    monkeypatch.setattr(health, "PATIENCE_AT_START", dict.fromkeys(health.PATIENCE_AT_START, 1.5))
    monkeypatch.setattr(Pace, "_find_limit", lambda *_: None)
    provider = study.fill(agents=1, tasks=4).provider
    provider.retry_after = 0.01
    provider.fault = lambda call: "throttle" if call.prompt == provider.calls[0].prompt else None
    provider.script("throttle")
    results = study.evaluate(metrics="race", concurrency=1, rpm=1200)
    assert (results.exit_status, results.summary.agents["ash"].race.tasks) == (4, 3)


def test_service_that_asks_for_a_days_wait_ends_the_run_with_its_cause(study):
    provider = study.fill().provider
    provider.retry_after = 86_400
    provider.script("throttle")
    results = study.evaluate(metrics="race", deadline="5s")
    assert results.exit_status == 4
    assert "24.0 hours" in results.message
