import math

import pytest

from drb_async.errors import Cause
from drb_async.judges import batching
from drb_async.judges.wire import Request
from drb_async.records.calls import RateLimits
from tests.fakes.provider import Raw
from tests.judges.providers.wiring import ASK, connected, provider, send

HAIKU = "anthropic:claude-haiku-5-5"


@pytest.fixture
def claude(study, monkeypatch):
    for name in study.provider.env:
        if name.endswith("_KEY") and name != "ANTHROPIC_API_KEY":
            monkeypatch.delenv(name)
    return study.fill()


@pytest.mark.parametrize("tier", ["standard", "batch"])
def test_its_key_alone_gives_the_default_judges_and_the_ledger_is_its_bill(claude, tier):
    summary = claude.evaluate(tier=tier).summary
    asked = {(call.model, call.effort, call.tier, call.fault) for call in claude.provider.calls}
    assert asked == {("claude-haiku-5-5", "low", tier, None), ("claude-opus-5-6", "medium", tier, None)}
    assert summary.spent_usd == pytest.approx(claude.provider.usd, rel=0.002)


@pytest.mark.parametrize(
    ("name", "effort"),
    [("opus-4-6", "low"), ("sonnet-5", "low"), ("haiku-4-5-20251001", None), ("sonnet-4-20250514", None)],
)
def test_effort_goes_to_the_models_that_take_one(name, effort):
    assert provider(f"anthropic:claude-{name}").model.effort == effort


@pytest.mark.anyio
async def test_only_the_shared_part_is_written_to_the_cache(fake):
    shared = "Weigh depth above length. " * 400
    requests = [Request("A" * 9000, 500, shared=shared), Request("B" * 9000, 500, shared=shared)]
    async with connected(HAIKU) as client:
        replies = [await client.send(request, "standard") for request in [*requests, Request(shared, 500)]]
    assert [(r.usage.cache_write, r.usage.cached) for r in replies] == [(2600, 0), (0, 2600), (0, 0)]
    price = provider(HAIKU).price()
    assert sum(price.cost(r.usage, r.tier) for r in replies) == pytest.approx(fake.spent, abs=3)


@pytest.mark.anyio
async def test_its_limits_are_read_and_the_check_finds_an_unknown_model(fake):
    headers = {"anthropic-ratelimit-requests-limit": "50", "anthropic-ratelimit-input-tokens-limit": "30000"}
    fake.script(Raw(200, {"content": []}, headers))
    assert (await send(HAIKU)).limits == RateLimits(50, 30_000)
    async with connected("anthropic:claude-opus-9") as client:
        assert (await client.check()).cause is Cause.CREDENTIALS


@pytest.mark.parametrize("tier", ["standard", "batch"])
def test_an_empty_account_stops_the_run_and_a_large_schema_does_not(claude, tier):
    claude.provider.credit = 0
    assert claude.evaluate(tier=tier, metrics="race").exit_status == 3
    claude.provider.credit = math.inf
    claude.provider.fault = lambda call: "large_grammar" if "format" in call.body["output_config"] else None
    assert claude.evaluate(tier=tier, metrics="race").complete


@pytest.mark.parametrize("fault", ["drop", "late_500", 500])
def test_a_batch_whose_receipt_was_lost_is_known_by_its_lines(claude, monkeypatch, fault):
    monkeypatch.setattr(batching, "LISTING_DELAY", 0)
    desk = claude.provider.batches
    desk.create_faults.extend([fault, None])
    desk.polls, desk.page_size = 2, 1
    assert claude.evaluate(tier="batch").complete
    assert claude.provider.rebought == 0


@pytest.mark.anyio
async def test_lines_fail_one_by_one_and_those_not_run_are_free(fake):
    fake.script(None, "too_long")
    fake.batches.endings.append("expired")
    api = provider(HAIKU).batches()
    lines = {id: line async for id, line in api.collect(await api.submit("n", [(id, ASK) for id in "abcd"]))}
    await api.close()
    assert (lines["a"].tier, lines["b"].cause) == ("batch", Cause.TOO_LONG)
    assert [(lines[id].cost, lines[id].final) for id in "cd"] == [(0, False)] * 2
