import math
import time
from datetime import UTC, datetime

import genai_prices
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drb_async.errors import UsageError
from drb_async.judges.providers import provider_of
from drb_async.judges.tokens import estimate_tokens, fewest_tokens, most_tokens
from drb_async.judges.wire import Request
from drb_async.records.calls import Usage
from drb_async.records.scores import Model
from drb_async.settings import Settings

TODAY = datetime(2027, 1, 2, tzinfo=UTC)
CALL = Usage(tokens_in=10_000, tokens_out=1000, cached=4000)
LISTED = ["openai:gpt-5.5", "openai:gpt-5.6-luna", "gemini:gemini-3.1-pro-preview", "gemini:gemini-4-neon"]


@pytest.fixture(autouse=True)
def pinned_date(monkeypatch):
    monkeypatch.setattr(time, "time", TODAY.timestamp)


def price(spec, *given):
    return provider_of(Model(*spec.split(":", 1)), Settings(price=given)).price()


@pytest.mark.parametrize(
    ("spec", "usage", "tier", "expected"),
    [
        ("openai:gpt-5.5", CALL, "standard", 30_000 + 2000 + 30_000),
        ("openai:gpt-5.5-2026-04-23", CALL, "flex", 31_000),
        ("openai:gpt-5.5", CALL, "batch", 31_000),
        ("openai:gpt-5.5", Usage(272_000, 10), "standard", 272_000 * 5 + 300),
        ("openai:gpt-5.5", Usage(272_001, 10), "standard", 272_001 * 10 + 450),
        ("openai:gpt-5.5", Usage(searches=3), "standard", 30_000),
        ("openai:gpt-5.5", Usage(10, cached=99), "standard", 5),
        ("openai:gpt-5.4-mini", Usage(1), "standard", 1),
        ("openai:gpt-5.6-luna", Usage(10_000, cache_write=8000), "standard", 400 + 2000),
        # The list has no flex price for this model, and would silently give the standard one.
        ("gemini:gemini-3.1-pro-preview", CALL, "flex", 6000 + 800 + 6000),
    ],
)
def test_costs_match_figures_worked_out_on_paper(spec, usage, tier, expected):
    assert price(spec).cost(usage, tier) == expected


@given(st.sampled_from(LISTED), st.tuples(*[st.integers(0, 150_000)] * 4))
def test_costs_agree_with_the_list_and_never_pass_the_bound(spec, counts):
    fresh, cached, written, out = counts
    usage, ours = Usage(fresh + cached + written, out, cached, written), price(spec)
    theirs = genai_prices.calc_price(
        genai_prices.Usage(
            input_tokens=usage.tokens_in,
            cache_read_tokens=cached,
            cache_write_tokens=written,
            output_tokens=out,
        ),
        spec.partition(":")[2],
        genai_request_timestamp=TODAY,
    )
    assert ours.cost(usage, "standard") == math.ceil(theirs.total_price * 10**6)
    for asked, served in [
        ("standard", "standard"),
        ("flex", "flex"),
        ("flex", "standard"),
        ("batch", "batch"),
    ]:
        assert ours.cost(usage, served) <= ours.bound(usage.tokens_in + 9, out, asked)


def test_the_worst_case_counts_every_byte_and_the_whole_output_limit():
    request = Request("汉" * 100, 1000, system="a" * 50, shared="b" * 50, schema={"type": "object"})
    assert most_tokens(request) == 300 + 100 + 17 + 300
    assert price("openai:gpt-5.5").worst_case(request, "flex") == 717 * 5 + 30_000


def test_a_more_expensive_model_that_answers_raises_the_cost_and_later_reservations():
    mini, large = price("openai:gpt-5.4-mini"), price("openai:gpt-5.5")
    assert mini.cost(CALL, "standard", "an-unlisted-name") == mini.cost(CALL, "standard") == 9300
    assert mini.cost(CALL, "standard", "gpt-5.5-2026-04-23") == large.cost(CALL, "standard")
    assert mini.bound(100, 100, "standard") == large.bound(100, 100, "standard")


def test_a_price_that_changes_overnight_is_followed(monkeypatch):
    monkeypatch.setattr(time, "time", datetime(2026, 12, 31, 23, tzinfo=UTC).timestamp)
    flash = price("gemini:gemini-3.8-flash")
    evening = flash.bound(1000, 0, "standard")
    monkeypatch.setattr(time, "time", TODAY.timestamp)
    assert (evening, flash.bound(1000, 0, "standard"), flash.cost(Usage(1000), "standard")) == (
        750,
        1500,
        1500,
    )


@pytest.mark.parametrize(
    "spec", ["openai:gpt-9", "gemini:gemini-3.8-flash-ultra", "gemini:gemma-3", "openrouter:openrouter/auto"]
)
def test_a_hosted_model_with_no_price_of_its_own_is_refused(spec):
    with pytest.raises(UsageError, match=f"--price {spec.partition(':')[2]}=INPUT/OUTPUT"):
        price(spec)


def test_a_given_price_wins_over_the_list_and_over_the_model_that_answered():
    given = price("openai:gpt-5.5", "gpt-5.5=9/9", "gpt-5.4=7/7", "openai:GPT-5.5 = $1 / 2 / .5")
    assert given.cost(CALL, "standard", "gpt-5.4") == 6000 + 2000 + 2000
    assert price("openai:gpt-9", "gpt-9=1/2").cost(CALL, "batch") == 3000 + 4000 + 1000


@pytest.mark.parametrize("entry", ["m", "m=1", "m=-1/2", "m=nan/2", "m=1,5/2", "m=1/2/3/4", "=1/2"])
def test_a_mistyped_price_is_refused_whichever_model_it_names(entry):
    with pytest.raises(UsageError, match="MODEL=INPUT/OUTPUT"):
        price("openai:gpt-5.5", entry)


@pytest.mark.parametrize("host", ["localhost:11434", "127.0.0.1", "[::1]:80", "192.168.1.9", "0.0.0.0:8000"])
def test_an_own_server_is_free(monkeypatch, host):
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://{host}/v1")
    assert price("compatible:gpt-oss:20b").bound(9999, 9999, "standard") == 0
    assert price("compatible:gpt-5.5", "gpt-5.5=1/1").bound(10, 10, "standard") == 20


@pytest.mark.parametrize("host", ["models.example", "localhost.example", "127.0.0.1@models.example"])
def test_any_other_compatible_server_needs_a_price(monkeypatch, host):
    monkeypatch.setenv("OPENAI_BASE_URL", f"https://{host}/v1")
    with pytest.raises(UsageError, match="--price"):
        price("compatible:gpt-5.5")
    assert price("compatible:gpt-5.5", "gpt-5.5=0/0").cost(CALL, "standard") == 0


def test_estimates_tell_chinese_from_english():
    assert [estimate_tokens(text) for text in ("", "word" * 100, "汉字" * 200)] == [0, 100, 320]


@given(st.text())
def test_the_three_counts_are_in_order(text):
    assert fewest_tokens(text) <= estimate_tokens(text) <= most_tokens(Request(text, 1))
