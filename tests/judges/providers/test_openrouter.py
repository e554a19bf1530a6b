import pytest

from drb_async.errors import Cause
from drb_async.records.calls import Signal
from tests.fakes.provider import Raw
from tests.judges.providers.wiring import ASK, completion, connected, provider, send

pytestmark = pytest.mark.anyio
MINI = "openrouter:openai/gpt-5.4-mini"


@pytest.mark.parametrize(("prices", "ceiling"), [((), (1.5, 9)), (["openai/gpt-5.4-mini=0.5/2"], (0.5, 2))])
async def test_no_host_may_charge_more_than_was_reserved(fake, prices, ceiling):
    await send(MINI, price=prices)
    body = fake.calls[0].body
    most = dict(zip(("prompt", "completion"), ceiling, strict=True))
    assert body["provider"] == {"require_parameters": True, "max_price": most}
    assert body["plugins"] == [{"id": "context-compression", "enabled": False}]
    price = provider(MINI, price=prices).price()
    assert price.bound(1000, 100, "standard") == 1000 * ceiling[0] + 100 * ceiling[1]


async def test_other_makers_get_openrouters_own_form_of_effort(fake):
    await send("openrouter:google/gemini-3.5-flash-lite")
    assert fake.calls[0].body["reasoning"] == {"effort": "low"}


async def test_openais_account_details_stay_with_openai(fake, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-private")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "proj-private")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway-Token: private")
    assert (await send(MINI)).ending == "complete"
    assert not [value for value in fake.calls[0].headers.values() if "private" in value]


async def test_the_stated_cost_counts_what_an_own_upstream_key_paid(fake):
    upstream = {"cost": 0.0001, "cost_details": {"upstream_inference_cost": 0.002}}
    fake.script(*(Raw(200, completion(usage=upstream | {"is_byok": own})) for own in (False, True)))
    assert [(await send(MINI)).cost for _ in range(2)] == [100, 2100]


async def test_errors_are_sorted_alike_inside_and_outside_a_200(fake):
    cases = [
        (402, "Add credits.", {}, Cause.CREDIT, Signal.ANSWERED),
        (402, "Wait.", {"reason": "in_flight_budget_exhausted"}, Cause.PROVIDER, Signal.THROTTLED),
        (429, "Busy.", {"error_type": "rate_limit_exceeded"}, Cause.PROVIDER, Signal.THROTTLED),
        (400, "No.", {"error_type": "context_length_exceeded"}, Cause.TOO_LONG, Signal.ANSWERED),
        (400, "Provider returned error", {"raw": "prompt is too long"}, Cause.TOO_LONG, Signal.ANSWERED),
        (403, "No.", {"reasons": ["violence"]}, Cause.REFUSED, Signal.ANSWERED),
        (400, "x/y is not a valid model ID", {}, Cause.CREDENTIALS, Signal.ANSWERED),
        (404, "No endpoints found within the price.", {}, Cause.CREDENTIALS, Signal.ANSWERED),
        (502, "The host is down.", {}, Cause.PROVIDER, Signal.FAILED),
    ]
    async with connected("openrouter:google/gemini-3.5-flash-lite") as client:
        for code, message, metadata, *expected in cases:
            for status, cost in ((code, 0), (200, None)):
                fake.script(Raw(status, {"error": {"code": code, "message": message, "metadata": metadata}}))
                failure = await client.send(ASK, "standard")
                assert [failure.cause, failure.signal, failure.cost] == [*expected, cost], message


async def test_partial_text_before_an_error_is_no_reply_but_its_cost_is_kept(fake):
    fake.script("error_in_200")
    failure = await send(MINI)
    assert (failure.cause, failure.cost) == (Cause.PROVIDER, pytest.approx(fake.spent, abs=1))
