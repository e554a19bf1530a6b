import os
import resource
import signal
import subprocess
import sys
from random import Random

import pytest

import drb_async
from drb_async import UsageError
from drb_async.api.running import preflight
from drb_async.cli.plan import short_form
from drb_async.config import load_settings


def test_cap_is_used_well_on_whole_tasks_and_says_what_finishing_costs(study):
    study.fill(agents=3, tasks=60, sources=1)
    results = study.evaluate(budget=5)
    summary = results.summary
    assert results.exit_status == 3
    assert 0.9 * 5 <= study.provider.usd <= 5
    assert summary.spent_usd == pytest.approx(study.provider.usd, rel=0.001)
    assert summary.common_tasks >= max(agent.race.tasks for agent in summary.agents.values()) - 2
    assert "Finishing would cost" in results.message

    enough = float(results.message.rpartition("--budget ")[2].rstrip("."))
    assert study.evaluate(budget=enough).complete
    assert study.provider.rebought == 0


def test_cap_holds_through_lost_replies_and_a_kill(study):
    provider, rng = study.fill(agents=2, tasks=40, sources=1).provider, Random(1)
    provider.fault = lambda call: rng.choice(["drop", "garbage", "cut", "500", *[None] * 16])
    provider.hold(after=10)
    process = study.start("run", "--budget", 3, "--concurrency", 4)
    provider.wait_until(lambda: provider.held >= 2)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    provider.release()

    results = study.evaluate(budget=3)
    assert results.exit_status == 3
    assert provider.usd <= results.summary.spent_usd <= 3


def test_budget_of_nothing_buys_nothing(study):
    assert study.fill().evaluate(budget=0).exit_status == 3
    assert study.provider.count == 0


def test_deadline_stops_like_the_cap(study):
    study.fill(tasks=30).provider.latency = 0.1
    results = study.evaluate(deadline="2s", concurrency=2)
    assert results.exit_status == 3
    assert "deadline" in results.message
    assert study.sql("SELECT count(*) FROM attempts WHERE state != 'settled'") == [(0,)]


def test_empty_account_stops_at_once(study):
    study.fill(tasks=10).provider.credit = 0
    assert study.evaluate(concurrency=4).exit_status == 3
    assert study.provider.count <= 4


def test_wrong_key_stops_at_once_and_spends_nothing(study, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-another-key-0123456789")
    with pytest.raises(UsageError, match="OPENAI_API_KEY"):
        study.fill(tasks=10).evaluate(concurrency=4)
    assert study.provider.count <= 2 * (3 + 2 * 4)  # each judge's three rejections, and the calls under way
    assert drb_async.load().summary.spent_usd == 0


def test_model_without_a_price_is_refused_until_it_has_one(study):
    study.fill().provider.aliases["house-model"] = "gpt-5.4-mini"
    with pytest.raises(UsageError, match="--price"):
        study.evaluate(judge="openai:house-model", metrics="fact")
    assert study.requests() == 0
    results = study.evaluate(judge="openai:house-model", metrics="fact", price=["house-model=0.75/4.5"])
    assert results.summary.spent_usd == pytest.approx(study.provider.usd, rel=0.01)


def test_flex_is_priced_by_the_tier_that_served_it(study):
    provider = study.fill().provider
    flex = study.evaluate(tier="flex").summary.spent_usd
    assert flex == pytest.approx(provider.usd, rel=0.001)
    provider.serves_flex = False
    assert study.evaluate(tier="flex", out="full").summary.spent_usd == pytest.approx(2 * flex, rel=0.01)


def test_one_agent_warms_the_race_prefix_for_the_others(study):
    study.fill(agents=4, tasks=2).provider.latency = 0.05
    reference = [{"id": id, "prompt": study.prompt(id), "article": f"Part {id}. " * 6000} for id in (1, 2)]
    study.save("../reference", reference)
    study.evaluate(metrics="race", reference="reference.jsonl")
    assert [call.cached > 0 for call in study.provider.calls].count(True) == 2 * 3


def test_plan_is_free_changes_nothing_and_covers_only_what_is_left(study, monkeypatch):
    study.fill(tasks=4)
    with monkeypatch.context() as keyless:
        for name in study.provider.env:
            keyless.delenv(name)
        plan = drb_async.plan()
    assert (study.requests(), study.out.exists()) == (0, False)
    assert (plan.reports_left, plan.urls, plan.agents["ash"].claims) == (8, 12, 12)
    assert plan.dollars.high <= 2 * plan.dollars.low

    study.evaluate(limit=3)
    left = drb_async.plan()
    assert (left.reports_left, left.tasks_left, left.urls_to_fetch) == (2, 1, 3)
    study.evaluate()
    assert plan.dollars.low <= study.provider.usd <= plan.dollars.high


def test_full_disk_stops_the_spending(study):
    study.fill(agents=2, tasks=40)
    line = [sys.executable, "-B", "-m", "drb_async", "run", "--allow-private-hosts", "--host-rps", "1000"]
    done = subprocess.run(
        [*line, "--concurrency", "2", "--fetcher", "direct"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_000, 1_500_000)),
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )
    assert done.returncode == 2
    assert "disk has room" in done.stderr
    assert "Traceback" not in done.stderr
    assert study.provider.count <= study.sql("SELECT count(*) FROM attempts")[0][0]
    assert study.evaluate().complete
    assert study.provider.rebought <= 4


def test_damaged_database_is_refused_and_left_alone(study):
    study.fill().evaluate()
    path, before = study.out / "run.db", study.requests()
    damaged = path.read_bytes()[:4096] + b"\xff" * (path.stat().st_size - 4096)
    path.write_bytes(damaged)
    with pytest.raises(UsageError, match="damaged"):
        study.evaluate()
    assert (study.requests(), path.read_bytes()) == (before, damaged)


def test_local_gateway_to_a_paid_model_is_not_counted_as_free(study):
    provider = study.fill(tasks=10).provider
    with pytest.raises(UsageError, match="--price"):
        study.evaluate(judge="compatible:gpt-5.4-mini", metrics="fact")
    assert provider.count == 0

    provider.aliases["house"] = "gpt-5.4-mini"
    with pytest.raises(UsageError, match="--price house="):
        study.evaluate(judge="compatible:house", metrics="fact", concurrency=2)
    assert provider.count <= 2
    assert study.evaluate(judge="compatible:house", metrics="fact", price=["house=0.75/4.5"]).complete
    assert provider.rebought == 0


def test_call_that_a_gateway_timed_out_stays_charged(study):
    study.fill(agents=1, tasks=1).provider.script(504)
    assert study.evaluate(metrics="race").complete
    assert study.sql("SELECT state FROM attempts ORDER BY id") == [("unknown",), ("settled",)]


def plan_in_words(**options):
    settings = load_settings({"metrics": "fact", **options})
    return short_form(preflight(settings), settings)


@pytest.mark.parametrize("again", [{"allow_private_hosts": True}, {"refetch": True}], ids=str)
def test_plan_counts_the_calls_on_pages_that_it_will_fetch_again(study, again):
    study.fill().evaluate(metrics="fact", allow_private_hosts=False)
    assert "$" in plan_in_words(**again).partition("To do:")[2].splitlines()[0]


def test_plan_promises_no_paid_calls_only_when_nothing_can_bill(study, monkeypatch):
    study.save("ash", [{"id": 1, "prompt": "Why?", "article": "It cites nothing."}])
    assert "no paid calls" not in plan_in_words()
    assert "no paid calls" in plan_in_words(judge="local")
    monkeypatch.setenv("JINA_API_KEY", "jina_0123456789")
    assert "no paid calls" not in plan_in_words(judge="local")
