"""What holds for every provider, against the fake on a real socket."""

import asyncio
import math

import pytest

from drb_async.errors import Cause
from drb_async.judges.wire import Failure, Reply, Request
from drb_async.records.calls import RateLimits, Signal
from tests.fakes.provider import KEY, Raw
from tests.judges.providers.wiring import ASK, SCHEMA, connected, provider, send

pytestmark = pytest.mark.anyio
HOSTED = ["openai:gpt-5.4-mini", "openrouter:openai/gpt-5.4-mini", "gemini:gemini-3.5-flash-lite"]
hosted = pytest.mark.parametrize("spec", HOSTED)
# These share their code with OpenAI except for the request.
both_sdks = pytest.mark.parametrize("spec", [HOSTED[0], HOSTED[2]])
every_sdk = pytest.mark.parametrize("spec", [HOSTED[0], HOSTED[2], "anthropic:claude-haiku-5-5"])


@hosted
async def test_a_request_arrives_whole_and_its_reply_is_priced_as_billed(fake, spec):
    fake.answer = lambda call: {"verdict": "支持"}
    request = Request("第二段", 900, system="Judge.", shared="First part. " * 2000, schema=SCHEMA)
    price = provider(spec).price()
    async with connected(spec) as client:
        replies = [await client.send(request, "standard") for _ in range(2)]

    for reply, call in zip(replies, fake.calls, strict=True):
        assert (call.system, call.prompt) == ("Judge.", request.shared + "第二段")
        assert (call.schema, call.effort, call.max_output) == (SCHEMA, "low", 900)
        assert (reply.text, reply.ending) == ('{"verdict": "支持"}', "complete")
        assert reply.usage.tokens_out == call.tokens_out > call.thinking > 0
        cost = price.cost(reply.usage, reply.tier, reply.answered_by)
        assert cost == math.ceil(round(call.cost, 6)) <= price.worst_case(request, "standard")
    assert replies[0].usage.cached == 0 < replies[1].usage.cached


@every_sdk
async def test_each_fault_is_sorted_and_sent_only_once(fake, spec):
    expected = {
        "throttle": (Cause.PROVIDER, Signal.THROTTLED, 0, False),
        500: (Cause.PROVIDER, Signal.FAILED, 0, False),
        503: (Cause.PROVIDER, Signal.FAILED, 0, False),
        408: (Cause.PROVIDER, Signal.FAILED, 0, False),
        "drop": (Cause.PROVIDER, Signal.FAILED, None, False),
        "html": (Cause.PROVIDER, Signal.FAILED, None, False),
        "error_in_200": (Cause.PROVIDER, Signal.FAILED, None, False),
        "bad_request": (Cause.PROVIDER, Signal.ANSWERED, 0, True),
        "too_long": (Cause.TOO_LONG, Signal.ANSWERED, 0, True),
        413: (Cause.TOO_LONG, Signal.ANSWERED, 0, True),
        "no_credit": (Cause.CREDIT, Signal.ANSWERED, 0, False),
        "daily_quota": (Cause.CREDIT, Signal.ANSWERED, 0, False),
        "wrong_key": (Cause.CREDENTIALS, Signal.ANSWERED, 0, False),
        "no_model": (Cause.CREDENTIALS, Signal.ANSWERED, 0, False),
        403: (Cause.CREDENTIALS, Signal.ANSWERED, 0, False),
    }
    fake.script(*expected)
    async with connected(spec) as client:
        failures = {fault: await client.send(ASK, "standard") for fault in expected}
    assert {fault: (t.cause, t.signal, t.cost, t.final) for fault, t in failures.items()} == expected
    assert fake.count == len(expected)


@every_sdk
async def test_cut_refused_and_filtered_replies_keep_their_usage(fake, spec):
    fake.script("cut", "refusal", "filtered", "no_usage")
    async with connected(spec) as client:
        *billed, uncounted = [await client.send(ASK, "standard") for _ in range(4)]
        all_thought = await client.send(Request("Think.", 50), "standard")
    assert [reply.ending for reply in billed] == ["cut", "refused", "refused"]
    assert [reply.usage.tokens_out for reply in billed] == [call.tokens_out for call in fake.calls[:3]]
    assert (uncounted.ending, uncounted.usage) == ("complete", None)
    assert (all_thought.text, all_thought.ending, all_thought.usage.tokens_out) == ("", "cut", 50)


@every_sdk
@pytest.mark.parametrize("fault", ["hang", "trickle"])
async def test_a_slow_reply_meets_the_deadline_and_may_be_billed(fake, spec, fault):
    fake.script(fault)
    failure = await send(spec, timeout=0.2)
    assert (failure.signal, failure.cost) == (Signal.FAILED, None)
    assert "0.2 seconds" in failure.detail


@every_sdk
async def test_a_refused_connection_costs_nothing_and_the_provider_recovers(fake, spec):
    fake.down()
    async with connected(spec) as client:
        failure, checked = await client.send(ASK, "standard"), await client.check()
        fake.up()
        assert isinstance(await client.send(ASK, "standard"), Reply)
    assert (failure.signal, failure.cost, checked.signal) == (Signal.UNREACHABLE, 0, Signal.UNREACHABLE)
    assert "BASE_URL" in failure.detail


@both_sdks
async def test_a_429_tells_the_limit_and_the_wait(fake, spec):
    fake.rps, fake.retry_after = 0.05, 39
    async with connected(spec) as client:
        _, failure = [await client.send(ASK, "standard") for _ in range(2)]
    assert failure.limits == RateLimits(requests_per_minute=3, retry_after=39)


@hosted
async def test_the_tier_is_the_one_served(fake, spec):
    async with connected(spec) as client:
        first = await client.send(ASK, "flex")
        fake.serves_flex = False
        second = await client.send(ASK, "flex")
    price = provider(spec).price()
    assert (first.tier, second.tier) == ("flex", "standard")
    assert (first.cost or price.cost(first.usage, "flex")) == pytest.approx(fake.calls[0].cost, abs=1)


@both_sdks
async def test_the_model_that_really_answered_is_named(fake, spec):
    fake.aliases = {"gpt-5.4-mini": "gpt-5.4", "gemini-3.5-flash-lite": "gemini-3.1-pro-preview"}
    assert (await send(spec)).answered_by == fake.aliases[spec.partition(":")[2]]


@every_sdk
async def test_odd_bodies_are_failures_and_never_show_the_key(fake, spec):
    echo = f"Bad key\x1b[2J {KEY}"
    bodies = [b"", b"null", b"[]", b"\xff\xfe", echo.encode(), {}, [], 7, echo, {"error": echo}]
    bodies += [{"error": {"message": "x" * 370 + echo, "code": {}, "details": 3, "metadata": []}}]
    bodies += [
        {"choices": [], "candidates": []},
        {"choices": "none", "candidates": "none"},
        [{"error": None}],
    ]
    async with connected(spec) as client:
        for status in (200, 400, 502):
            for body in bodies:
                fake.script(Raw(status, body))
                failure = await client.send(ASK, "standard")
                assert isinstance(failure, Failure), (status, body)
                assert failure.cost == (None if status == 200 else 0), (status, body)
                assert KEY[:10] not in failure.detail
                assert "\x1b" not in failure.detail


@both_sdks
async def test_half_an_emoji_does_not_lose_a_paid_reply(fake, spec):
    text = rb'"{\"a\": \"\ud83d \ud83d\ude00 \\ud83d \\\\ud83d\"}"'
    chat = b'"choices": [{"message": {"content": %s}, "finish_reason": "stop"}]' % text
    gemini = b'"candidates": [{"content": {"parts": [{"text": %s}]}, "finishReason": "STOP"}]' % text
    fake.script(Raw(200, b"{%s, %s}" % (chat, gemini)))
    assert (await send(spec)).text == '{"a": "\ufffd 😀 \\ufffd \\\\ud83d"}'


@hosted
async def test_the_check_is_free_and_finds_a_wrong_key(fake, spec):
    async with connected(spec) as client:
        assert await client.check() is None
        fake.outage = True
        assert await client.check() is None
        fake.outage, fake.key = False, "another"
        failure = await client.check()
    assert failure.cause is Cause.CREDENTIALS
    assert f"{spec.partition(':')[0].upper()}_API_KEY" in failure.detail
    assert fake.count == 0


@pytest.mark.parametrize("spec", ["openai:gpt-9", "gemini:gemini-9"])
async def test_the_check_finds_an_unknown_model_but_forgives_a_gateway_with_no_such_route(
    fake, spec, monkeypatch
):
    async with connected(spec) as client:
        assert (await client.check()).cause is Cause.CREDENTIALS
    for name in ("OPENAI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"):
        monkeypatch.setenv(name, f"{fake.url}/elsewhere")
    async with connected(spec) as client:
        assert await client.check() is None
        failure = await client.send(ASK, "standard")
    assert failure.cause is Cause.CREDENTIALS
    assert "BASE_URL" in failure.detail


@every_sdk
async def test_no_pool_holds_back_calls_within_the_concurrency(fake, spec):
    fake.hold()
    async with connected(spec, concurrency=130) as client:
        replies = asyncio.gather(*(client.send(ASK, "standard") for _ in range(130)))
        await fake.until(lambda: fake.held == 130)
        fake.release()
        assert {reply.ending for reply in await replies} == {"complete"}


@both_sdks
async def test_a_key_pasted_with_quotes_and_a_line_end_works(fake, spec, monkeypatch):
    for name in ("OPENAI_API_KEY", "GEMINI_API_KEY"):
        monkeypatch.setenv(name, f' "{KEY}"\r\n')
    monkeypatch.setenv("GOOGLE_API_KEY", "a-key-for-something-else")
    monkeypatch.setenv("GOOGLE_GENAI_USE_VERTEXAI", "true")
    assert isinstance(await send(spec), Reply)
