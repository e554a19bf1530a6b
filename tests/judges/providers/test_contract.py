"""What we take each service to do: tried on the fakes, and by `make test-live` on the real ones."""

import os

import pytest

from drb_async.errors import Cause
from drb_async.judges.checkup import Checkup
from drb_async.judges.prompts import numbered, strict_object
from drb_async.judges.providers import PROVIDERS
from drb_async.judges.tokens import most_tokens
from drb_async.judges.wire import Reply, Request
from drb_async.records.calls import MICRO
from tests.judges.providers.wiring import provider

pytestmark = pytest.mark.anyio
ENVIRONMENT = dict(os.environ)  # as it was before any test took the keys out
ONE_DOLLAR = Checkup(MICRO)  # shared by all the live tests
MODELS = [
    *(f"{name}:{one.default_models['small']}" for name, one in PROVIDERS.items() if one.default_models),
    "openrouter:anthropic/claude-haiku-5-5",
    "deepseek:deepseek-flash",
    "dashscope:qwen-plus",
]
# Above what they cost, for the models that the list lacks.
PRICES = ("qwen-plus=2/6", "anthropic/claude-haiku-5-5=1/5")


@pytest.fixture(params=["fake", pytest.param("live", marks=pytest.mark.live)])
def trial(request, spec, monkeypatch):
    if request.param == "fake":
        request.getfixturevalue("fake").answer = lambda call: None if call.schema else "A long reply. " * 20
        return Checkup(MICRO)
    kind = PROVIDERS[spec.partition(":")[0]]
    if not ENVIRONMENT.get(kind.key_variable):
        pytest.skip(f"{kind.key_variable} is not set")
    for name in ENVIRONMENT.keys() & {kind.key_variable, kind.url_variable}:
        monkeypatch.setenv(name, ENVIRONMENT[name])
    return ONE_DOLLAR


@pytest.fixture(params=MODELS)
def spec(request):
    return request.param


@pytest.fixture
def judge(spec, trial):
    return provider(spec, price=PRICES, timeout=120)


async def test_key_model_schema_and_usage_work(trial, judge):
    found = [one async for one in trial.judge(judge, cache=True, batch_seconds=None)]
    # No service promises a hit in its cache.
    assert [one for one in found if one.state != "works" and "no cached tokens" not in one.text] == []
    assert any(one.text == "obeyed" for one in found) is judge.takes_schemas


async def test_a_batch_is_run_and_read(trial, judge):
    if "batch" not in judge.tiers:
        pytest.skip("it has no batches")
    *_, batch = [one async for one in trial.judge(judge, cache=False, batch_seconds=900)]
    if "has not ended" in batch.text:
        pytest.skip(batch.text)
    assert (batch.state, batch.subject.endswith("batch")) == ("works", True), batch.text


async def test_a_schema_as_large_as_ours_is_taken(trial, judge):
    if not judge.takes_schemas:
        pytest.skip("it has JSON mode only")
    mark = {"type": "number", "minimum": 0, "maximum": 10}
    entry = strict_object(analysis={"type": "string", "maxLength": 300}, a=mark, b=mark)
    schema = numbered(26, "entry") | {"$defs": {"entry": entry}}
    reply = await trial.send(
        judge, Request("Mark every entry 5, with an empty analysis.", 4000, schema=schema)
    )
    assert isinstance(reply, Reply), reply
    assert '"26"' in reply.text


async def test_the_output_limit_holds_and_the_input_stays_within_our_bound(trial, judge):
    request = Request("请写一篇很长的文章，讲述桥梁的历史。", 16)
    outcome = await trial.send(judge, request)
    if not isinstance(outcome, Reply):
        assert outcome.about == "output_limit", outcome
        return
    assert (outcome.ending, outcome.usage.tokens_out <= 16) == ("cut", True)
    assert 0 < outcome.usage.tokens_in <= most_tokens(request)


async def test_a_wrong_key_and_an_unknown_model_are_told_from_passing_errors(trial, judge, spec, monkeypatch):
    unknown = provider(f"{spec}-none", price=(f"{spec}-none=1/1",))
    assert (await trial.send(unknown, Request("Hello.", 16))).cause is Cause.CREDENTIALS
    monkeypatch.setenv(judge.key_variable, "sk-not-a-real-key")
    assert (await trial.send(judge, Request("Hello.", 16))).cause is Cause.CREDENTIALS
