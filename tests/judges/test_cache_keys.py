"""A key that drifts by accident buys every reply again."""

import pytest

from drb_async import Evaluator
from drb_async.judges.judge import request_key
from drb_async.judges.providers.provider import Provider
from drb_async.judges.wire import Request
from drb_async.records.calls import Job
from drb_async.records.scores import Model
from tests.fakes.provider import FakeProvider
from tests.fakes.study import write_jsonl
from tests.judges.providers.wiring import SCHEMA, provider

PAGE = "https://example.org/bridge"
REPORT = f"The bridge opened in 1932 [1]. 它长 503 米 [1]。\n\n[1] {PAGE}"


def test_a_requests_key_is_that_of_format_1():
    request = Request("第二段", 900, "Judge.", "First.", SCHEMA)
    key = request_key(
        Model("openai", "gpt-5.5", "low"), request, Job("a", "t", "any", replicate=1, draw=2), 3
    )
    assert key == "074898a5e0dd1a7559d23fe4c8f4ccdb"


def test_the_keys_of_our_prompts_stay_as_they_are(study, monkeypatch):
    """Change these only with a prompt that is meant to change, and say so in the changelog."""
    monkeypatch.setattr(Provider, "endpoint", lambda self: ("api.openai.com", None, "/v1"))
    study.benchmark(1)
    write_jsonl(study.folder / "pages.jsonl", [{"url": PAGE, "text": "The bridge opened in 1932. " * 20}])
    with Evaluator(metrics="race,fact", pages="pages.jsonl") as evaluator:
        evaluator.score(study.prompt(1), REPORT)
        evaluator.score("When did the bridge open?", REPORT)
    keys = " ".join(sorted(key[:8] for (key,) in study.sql("SELECT key FROM replies")))
    assert keys == "1545b3cd 2fe78d58 55587334 5f7fe202 9e506f1c b682dc00 e222996e e33214a9 f7c26e9c"


@pytest.mark.parametrize("url", ["https://api.openai.com/v1/", "https://me:secret@API.openai.com/v1"])
def test_an_address_is_one_server_however_it_is_spelled(monkeypatch, url):
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    assert provider("openai:gpt-5.5").endpoint() == ("api.openai.com", None, "/v1")


def test_two_servers_with_one_models_name_share_no_reply(study, monkeypatch):
    study.fill().evaluate(metrics="fact", judge="compatible:tiny")
    with FakeProvider() as other:
        other.install(monkeypatch)
        assert study.evaluate(metrics="fact", out="other", reuse="results").complete
        assert other.count == study.provider.count


@pytest.mark.parametrize("tier", ["standard", "batch"])
def test_replies_and_batches_of_format_1_are_not_bought_again(study, monkeypatch, tier):
    study.fill().provider.batches.polls = 1
    with monkeypatch.context() as before:
        before.setattr("drb_async.judges.judge.cache_key", lambda request, endpoint: request)
        study.evaluate(tier=tier, wait=False)
    study.sql("DELETE FROM results")
    assert study.evaluate(tier=tier).complete
    study.sql("DELETE FROM results")
    assert study.evaluate(tier=tier).complete
    assert study.provider.rebought == 0
