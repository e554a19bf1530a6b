import pytest

from drb_async.errors import Cause
from drb_async.judges.wire import Request
from drb_async.records.calls import RateLimits, Signal, Usage
from tests.fakes.provider import Raw
from tests.judges.providers.wiring import ASK, SCHEMA, connected, send

pytestmark = pytest.mark.anyio
LITE = "gemini:gemini-3.5-flash-lite"
USAGE = {"promptTokenCount": 40, "candidatesTokenCount": 5, "thoughtsTokenCount": 300}


def generated(finish, *parts, **more):
    candidate = {"content": {"parts": parts}, "finishReason": finish, **more}
    return Raw(200, {"candidates": [candidate], "usageMetadata": USAGE})


def exhausted(*quotas):
    violations = [{"quotaId": id, "quotaValue": value} for id, value in quotas]
    details = [{"violations": violations}, {"retryDelay": "7.5s"}]
    return Raw(429, {"error": {"code": 429, "status": "RESOURCE_EXHAUSTED", "details": details}})


async def test_an_older_model_gets_a_thinking_budget_that_leaves_room_to_answer(fake):
    await send("gemini:gemini-2.5-flash-lite", effort="high")
    assert list(fake.calls[0].body["generationConfig"]["thinkingConfig"].values()) == [1000]


async def test_a_reference_in_a_schema_loses_its_neighbours(fake):
    field = {"$ref": "#/$defs/Verdict", "description": "One verdict."}
    await send(
        LITE,
        Request("Judge.", 900, schema=SCHEMA | {"properties": {"v": field}, "$defs": {"Verdict": SCHEMA}}),
    )
    assert fake.calls[0].schema["properties"] == {"v": {"$ref": "#/$defs/Verdict"}}


async def test_an_unfinished_reply_is_not_continued_at_our_expense(fake):
    fake.script(generated("CONTINUATION", {"text": "{"}, continuationToken="bW9yZQ=="))
    assert ((await send(LITE)).ending, fake.count) == ("cut", 1)


async def test_thoughts_are_billed_but_are_not_the_answer(fake):
    fake.script(generated("STOP", {"text": "Hmm.", "thought": True}, {"text": "{"}, {"text": "}"}))
    reply = await send(LITE)
    assert (reply.text, reply.usage) == ("{}", Usage(40, 305))


async def test_only_stop_completes_a_reply(fake):
    reasons = ["RECITATION", "SPII", "OTHER", "A_NEW_REASON"]
    fake.script("blocked", *(generated(reason, {"text": "{}"}) for reason in reasons))
    async with connected(LITE) as client:
        replies = [await client.send(ASK, "standard") for _ in range(5)]
    assert {reply.ending for reply in replies} == {"refused"}
    assert [reply.text.split()[-1] for reply in replies] == ["PROHIBITED_CONTENT", *reasons]


async def test_quotas_say_whether_to_wait_or_stop(fake):
    requests, tokens = "GenerateRequestsPerMinutePerProject", "GenerateContentInputTokensPerModelPerMinute"
    fake.script(
        exhausted((requests, "150"), (tokens, "2000000")),
        exhausted((requests, "150"), ("GenerateRequestsPerDayPerProject", "1000")),
        exhausted((requests, "0")),
        exhausted(),  # a spend limit for ten minutes
    )
    async with connected(LITE) as client:
        minute, day, never, spend = [await client.send(ASK, "standard") for _ in range(4)]
    assert (minute.signal, minute.limits) == (Signal.THROTTLED, RateLimits(150, 2_000_000, 7.5))
    assert (day.cause, never.cause, spend.signal) == (Cause.CREDIT, Cause.CREDIT, Signal.THROTTLED)


async def test_a_rejected_effort_stops_the_run_and_an_overgrown_schema_is_shortened(fake):
    fake.script("bad_thinking", Raw(400, {"error": {"message": "The schema has too many states."}}))
    async with connected(LITE) as client:
        causes = [(await client.send(ASK, "standard")).cause for _ in range(2)]
    assert causes == [Cause.CREDENTIALS, Cause.TOO_LONG]


async def test_the_key_does_not_follow_a_redirect(fake):
    fake.script(Raw(307, b"", {"Location": f"{fake.url}/gemini/v1beta/models/tiny:generateContent"}))
    assert ((await send(LITE)).cause, fake.count) == (Cause.CREDENTIALS, 1)
