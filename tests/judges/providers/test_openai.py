import pytest

from drb_async.errors import Cause
from drb_async.judges.wire import Request
from drb_async.records.calls import RateLimits, Signal, Usage
from tests.fakes.provider import Raw
from tests.judges.providers.wiring import ASK, SCHEMA, completion, connected, provider, send

pytestmark = pytest.mark.anyio
MINI = "openai:gpt-5.4-mini"
RUBRIC = "Weigh depth above length. " * 400


async def test_the_request_fixes_tier_and_storage_and_has_nothing_unused(fake):
    await send(MINI)
    await send("openai:gpt-4.1-mini", Request("Hello.", 50))
    judged, plain = (call.body for call in fake.calls)
    assert judged["response_format"]["json_schema"] == {"name": "reply", "strict": True, "schema": SCHEMA}
    assert plain == {
        "model": "gpt-4.1-mini",
        "messages": [{"role": "user", "content": "Hello."}],
        "max_completion_tokens": 50,
        "store": False,
        "service_tier": "default",
    }


async def test_requests_with_one_prefix_share_a_cache_key(fake):
    async with connected("openai:gpt-5.5") as client:
        for shared, report in [(RUBRIC, "A"), (RUBRIC, "B"), ("Another task.", "A")]:
            await client.send(Request(report, 500, shared=shared), "standard")
    first, second, other = (call.body["prompt_cache_key"] for call in fake.calls)
    assert first == second != other
    assert "prompt_cache_options" not in fake.calls[0].body


async def test_newer_models_write_only_the_shared_prefix_to_the_cache(fake):
    requests = [Request("A" * 9000, 500, shared=RUBRIC), Request("B" * 9000, 500, shared=RUBRIC)]
    async with connected("openai:gpt-5.6-luna") as client:
        replies = [await client.send(request, "standard") for request in [*requests, Request(RUBRIC, 500)]]
    assert [(r.usage.cache_write, r.usage.cached) for r in replies] == [(2600, 0), (0, 2600), (0, 0)]
    price = provider("openai:gpt-5.6-luna").price()
    assert sum(price.cost(r.usage, r.tier) for r in replies) == pytest.approx(fake.spent, abs=3)


async def test_errors_are_sorted_by_what_would_help(fake):
    wait, fail = (Cause.PROVIDER, Signal.THROTTLED), (Cause.PROVIDER, Signal.ANSWERED)
    broke, stop = (Cause.CREDIT, Signal.ANSWERED), (Cause.CREDENTIALS, Signal.ANSWERED)
    shorten = (Cause.TOO_LONG, Signal.ANSWERED)
    cases = [
        (429, {"code": "slow_down"}, wait),
        (429, {"type": "resource_unavailable", "message": "Flex is full."}, wait),
        (429, {"type": "insufficient_quota"}, broke),
        (429, {"code": "project_spend_limit_exceeded"}, broke),
        (429, {"code": "organization_usage_limit_exceeded"}, broke),
        (400, {"code": "billing_hard_limit_reached"}, broke),
        (429, {"code": "rate_limit_exceeded", "message": "Request too large for gpt-5.4-mini"}, shorten),
        (400, {"code": "string_above_max_length", "param": "messages[0].content"}, shorten),
        (400, {"param": "service_tier", "message": "Not allowed for this project."}, stop),
        (400, {"code": "unsupported_value", "param": "reasoning_effort"}, stop),
        (400, {"param": "response_format", "message": "Invalid schema."}, stop),
        (400, {"param": "messages[0].content", "message": "Bad text near 'schema'."}, fail),
        (400, {"param": "max_tokens", "message": "max_tokens is too large: 32000."}, fail),
        (400, {"message": "The body could not be parsed."}, fail),
        (400, {"code": "invalid_prompt"}, (Cause.REFUSED, Signal.ANSWERED)),
        (503, {"code": "server_is_overloaded"}, (Cause.PROVIDER, Signal.FAILED)),
    ]
    async with connected(MINI) as client:
        for status, error, expected in cases:
            fake.script(Raw(status, {"error": error}))
            failure = await client.send(ASK, "standard")
            assert (failure.cause, failure.signal) == expected, error
            assert ("\n" in failure.detail) == (expected in (broke, stop)), "a stop gives the way out"


async def test_a_firewalls_403_fails_one_item_and_a_redirect_is_not_followed(fake):
    elsewhere = {"Location": f"{fake.url}/openai/v1/chat/completions"}
    fake.script(Raw(403, b"<html>Blocked</html>"), Raw(307, b"", elsewhere))
    blocked, moved = await send(MINI), await send(MINI)
    assert (blocked.cause, blocked.final) == (Cause.PROVIDER, True)
    assert (moved.cause, fake.count) == (Cause.CREDENTIALS, 2)


async def test_limits_are_read_from_replies_and_from_the_words_of_a_429(fake):
    headers = {
        "X-RateLimit-Limit-Requests": "500",
        "X-RateLimit-Limit-Tokens": "200000",
        "X-RateLimit-Limit-Project-Tokens": "90000",
    }
    fake.script(
        Raw(200, completion(), headers), Raw(429, {"error": {"message": "Please try again in 1m3.5s."}})
    )
    assert (await send(MINI)).limits == RateLimits(500, 90_000)
    assert (await send(MINI)).limits == RateLimits(retry_after=63.5)


async def test_usage_that_cannot_be_true_is_not_believed(fake):
    usages = [
        {"prompt_tokens": 40, "completion_tokens": 5, "prompt_tokens_details": None},
        {"prompt_tokens": 0, "completion_tokens": 0},
        {"prompt_tokens": 40},
        {"prompt_tokens": -40, "completion_tokens": 5},
    ]
    fake.script(*(Raw(200, completion(usage=usage)) for usage in usages))
    async with connected(MINI) as client:
        null_details, zero, half, negative = [await client.send(ASK, "standard") for _ in usages]
    assert (null_details.usage, zero.usage, half.usage) == (Usage(40, 5), None, None)
    assert negative.cost is None
