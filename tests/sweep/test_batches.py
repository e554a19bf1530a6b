import math
import os
import signal

import pytest

from drb_async import UsageError
from drb_async.judges import batching
from drb_async.judges.providers.openai.batches import OpenAIBatches
from tests.fakes.provider_model import schema_reply

GEMINI = {"judge": "gemini:gemini-3.5-flash-lite", "race_judge": "gemini:gemini-3.1-pro-preview"}


@pytest.mark.parametrize("judges", [{}, GEMINI])
def test_batches_give_the_same_results_for_half_the_money(study, judges):
    study.provider.answer = lambda call: schema_reply(call, seed=call.prompt)  # batches respell the schema
    standard = study.fill().evaluate(out="standard", **judges).summary.spent_usd
    batched = study.evaluate(tier="batch", **judges)
    assert batched.complete
    assert study.published() == study.published(study.folder / "standard")
    assert batched.summary.spent_usd == pytest.approx(standard / 2, rel=0.02)
    assert study.provider.usd == pytest.approx(1.5 * standard, rel=0.02)


def test_kill_between_submitting_a_batch_and_recording_it_buys_it_once(study):
    provider = study.fill().provider
    provider.batches.hold_create = True
    process = study.start("run", "--tier", "batch")
    provider.wait_until(lambda: provider.held == 1)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert study.sql("SELECT remote FROM batches") == [(None,)]
    provider.release()

    results = study.evaluate(tier="batch")
    assert results.complete
    assert provider.rebought == 0
    assert results.summary.spent_usd == pytest.approx(provider.usd, rel=0.001)


def test_batches_left_overnight_are_collected_by_a_later_command_on_any_tier(study):
    provider = study.fill().provider
    provider.batches.polls = math.inf
    for _ in range(2):
        results = study.evaluate(tier="batch", wait=False)
        assert (results.exit_status, len(provider.batches.made)) == (4, 2)
        assert "still with the provider" in results.message
    provider.batches.finish()
    assert study.evaluate().complete
    assert provider.rebought == 0


@pytest.mark.parametrize("ending", ["expired", "cancelled", "failed", "queue_full"])
def test_batch_that_ends_badly_keeps_what_was_paid_for(study, ending):
    provider = study.fill().provider
    provider.batches.endings.append(ending)
    results = study.evaluate(tier="batch", metrics="fact")
    assert results.complete
    assert provider.rebought == 0
    assert results.summary.spent_usd >= provider.usd


@pytest.mark.parametrize("fault", ["drop", "late_500", 500])
def test_unanswered_submission_is_looked_for_before_it_is_sent_again(study, monkeypatch, fault):
    monkeypatch.setattr(batching, "LISTING_DELAY", 0.2)
    provider = study.fill().provider
    provider.batches.create_faults.append(fault)
    results = study.evaluate(tier="batch", metrics="fact")
    assert (results.complete, len(provider.batches.made), provider.rebought) == (True, 1, 0)
    assert results.summary.spent_usd == pytest.approx(provider.usd, rel=0.01)


def test_garbage_in_batches_is_asked_again_a_bounded_number_of_times(study):
    provider = study.fill(agents=1).provider
    provider.fault = lambda call: "garbage" if "counted 202" in call.prompt else None
    assert study.evaluate(tier="batch", metrics="fact").exit_status == 4
    assert (len(provider.batches.made), provider.rebought) == (3, 2)


def test_cap_holds_in_batches_and_buys_whole_tasks(study):
    results = study.fill(agents=2, tasks=50, sources=1).evaluate(tier="batch", budget=2)
    assert results.exit_status == 3
    assert 0.9 * 2 <= study.provider.usd <= 2
    assert results.summary.common_tasks >= max(a.race.tasks for a in results.summary.agents.values()) - 2


def test_paid_batch_is_not_given_up_when_another_key_cannot_see_it(study):
    desk = study.fill().provider.batches
    desk.polls = math.inf
    study.evaluate(tier="batch", wait=False)
    made, desk.made = desk.made, []
    with pytest.raises(UsageError, match="key that submitted it"):
        study.evaluate(tier="batch")
    desk.made = made
    desk.finish()
    assert study.evaluate(tier="batch").complete
    assert study.provider.rebought == 0


@pytest.mark.parametrize(
    "variable", ["OPENAI_API_KEY", "OPENAI_PROJECT_ID", None], ids=["key", "project", "format 1"]
)
def test_unconfirmed_batch_that_another_account_cannot_see_is_not_bought_again(study, monkeypatch, variable):
    monkeypatch.setattr(batching, "LISTING_DELAY", 0)
    provider = study.fill().provider
    provider.key, provider.batches.polls = None, math.inf
    study.evaluate(tier="batch", metrics="fact", wait=False)
    study.sql("UPDATE batches SET remote = NULL, account = iif(?, account, '')", bool(variable))
    made, provider.batches.made = provider.batches.made, []
    provider.batches.finish()
    with monkeypatch.context() as other, pytest.raises(UsageError, match="key that submitted it"):
        other.setenv(variable or "OPENAI_API_KEY", "sk-of-another-account")
        study.evaluate(tier="batch")
    assert (provider.batches.made, provider.count) == ([], 0)
    assert provider.env["OPENAI_API_KEY"].encode() not in (study.out / "run.db").read_bytes()

    # A new key of the first account finds it.
    provider.batches.made = made
    monkeypatch.setenv("OPENAI_API_KEY", "sk-rotated-since-then")
    assert study.evaluate(tier="batch").complete
    assert provider.rebought == 0


def test_unconfirmed_batch_too_old_to_be_listed_stays_charged(study):
    desk = study.fill().provider.batches
    desk.polls = math.inf
    reserved = study.evaluate(tier="batch", metrics="fact", wait=False).summary.spending.reserved
    study.sql("UPDATE batches SET remote = NULL, created = 0")
    desk.made = []
    assert study.evaluate().summary.spending.unknown == reserved > 0


def test_account_that_was_empty_during_a_batch_stops_one_command_only(study):
    provider = study.fill(tasks=12).provider
    provider.fault = lambda call: "no_credit" if call.number > 6 else None
    stopped = study.evaluate(tier="batch", metrics="fact", concurrency=1)
    assert (stopped.exit_status, len(provider.batches.made)) == (3, 1)
    assert "Add credit" in stopped.message
    provider.fault = None
    assert study.evaluate(tier="batch", metrics="fact", concurrency=1).complete
    assert provider.rebought == 0


def collect_later(study, commands, **options):
    """Each command finds the last one's batches ended, and leaves its own running."""
    desk = study.provider.batches
    for _ in range(commands):
        desk.polls = math.inf
        results = study.evaluate(tier="batch", wait=False, **options)
        desk.finish()
        for batch in desk.made:
            desk.poll(batch.id)
    return results


def test_cut_off_reply_gets_ever_more_room_across_commands(study):
    provider = study.fill(agents=1, tasks=1).provider
    provider.script("cut", "cut")
    assert collect_later(study, 4, metrics="race").complete
    first, *later = (call.max_output for call in provider.calls)
    assert later == [2 * first, 4 * first]


def test_batch_too_large_for_the_queue_is_halved_by_the_next_command(study):
    desk = study.fill().provider.batches
    desk.endings.append("queue_full")
    collect_later(study, 2, metrics="fact")
    assert [len(batch.lines) for batch in desk.made] == [18, 9]


def test_round_of_many_batches_that_find_the_queue_full_halves_it_once(study, monkeypatch):
    monkeypatch.setattr(OpenAIBatches, "max_lines", 4)
    desk = study.fill(tasks=11).provider.batches
    desk.endings.extend(["queue_full"] * 17)
    assert study.evaluate(tier="batch", metrics="fact").complete
    assert [len(batch.lines) for batch in desk.made[17:19]] == [2, 4]


def test_outage_between_two_rounds_is_waited_out(study, monkeypatch):
    monkeypatch.setattr(batching, "FIRST_PAUSE", 1e-6)
    monkeypatch.setattr(batching, "LISTING_DELAY", 0)
    provider = study.fill().provider
    provider.batches.create_faults.extend([None, *["throttle", 503] * 3])
    assert study.evaluate(tier="batch", metrics="race").complete
    assert provider.rebought == 0


def test_free_model_is_batched_too(study):
    assert study.fill().evaluate(tier="batch", metrics="fact", price=["gpt-5.4-mini=0/0"]).complete
