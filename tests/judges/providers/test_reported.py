"""What other projects' users have met with these services."""

import json
import socket

import psutil
import pytest
from aiohttp import web

from drb_async.errors import Cause
from drb_async.judges.prompts import numbered, strict_object
from drb_async.judges.wire import Request
from drb_async.records.calls import Signal
from tests.fakes.provider import Raw
from tests.fakes.serving import Server
from tests.judges.providers.wiring import ASK, connected, provider, send

GEMINI = {"judge": "gemini:gemini-3.5-flash-lite", "metrics": "fact"}


@pytest.mark.anyio
async def test_geminis_download_may_lead_to_another_host_and_the_key_stays_behind(fake):
    seen = []

    async def file(request):
        seen.append(request.headers)
        return web.Response(body=fake.batches.files["batch-0-output"])

    app = web.Application()
    app.router.add_get("/{path:.*}", file)
    api = provider(GEMINI["judge"]).batches()
    with Server(app) as other:
        fake.batches.files_host = other.url
        [(_, reply)] = [line async for line in api.collect(await api.submit("n", [("id", ASK)]))]
        await api.close()
    assert (reply.ending, ["x-goog-api-key" in headers for headers in seen]) == ("complete", [False])


def test_geminis_batches_shrink_to_fit_its_queue(study):
    desk = study.fill().provider.batches
    desk.queue_size = 5
    assert study.evaluate(tier="batch", **GEMINI).complete
    assert (len(desk.made) >= 4, study.provider.rebought) == (True, 0)


@pytest.mark.anyio
async def test_geminis_batch_lines_keep_their_shape_and_the_order_of_their_keys(fake):
    entry = strict_object(why={"type": "string"}, minimum={"type": ["integer", "null"], "maximum": 3})
    api = provider(GEMINI["judge"]).batches()
    await api.submit(
        "n", [("id", Request("Judge.", 900, schema=numbered(11, "e") | {"$defs": {"e": entry}}))]
    )
    await api.close()
    reply = json.loads(fake.calls[0].text)
    assert (list(reply), list(reply["11"])) == ([str(n) for n in range(1, 12)], ["why", "minimum"])


@pytest.mark.parametrize("tier", ["standard", "batch"])
def test_a_schema_that_gemini_finds_too_complex_goes_in_the_prompt(study, tier):
    provider = study.fill().provider
    provider.fault = lambda call: None if "JSON schema" in call.system else "bad_request"
    assert study.evaluate(tier=tier, **GEMINI).complete


@pytest.mark.parametrize("tier", ["standard", "batch"])
def test_openais_400_for_a_cut_off_reply_is_asked_again_with_a_higher_limit(study, tier):
    study.fill(agents=1, tasks=1).provider.script("cut_as_400")
    assert study.evaluate(metrics="race", tier=tier).complete
    first, second = study.provider.calls
    assert second.max_output == 2 * first.max_output
    assert study.sql("SELECT state, problem FROM attempts")[0] == ("unknown", "cut_off")


@pytest.mark.anyio
@pytest.mark.parametrize("spec", ["openai:gpt-5.4-mini", GEMINI["judge"], "anthropic:claude-haiku-5-5"])
@pytest.mark.parametrize("proxied", [False, True])
async def test_a_silent_connection_is_probed_before_a_nat_would_drop_it(fake, spec, proxied, monkeypatch):
    if proxied:  # the fake is its own proxy
        monkeypatch.setenv("http_proxy", fake.url)
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.delenv("NO_PROXY", raising=False)
    async with connected(spec) as client:
        await client.send(ASK, "standard")
        [ours] = [
            c for c in psutil.Process().net_connections() if c.raddr and fake.url.endswith(f":{c.raddr.port}")
        ]
        with socket.fromfd(ours.fd, ours.family, ours.type) as connection:
            assert connection.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
            idle = getattr(socket, "TCP_KEEPIDLE", None) or socket.TCP_KEEPALIVE
            assert connection.getsockopt(socket.IPPROTO_TCP, idle) < 120


@pytest.mark.anyio
@pytest.mark.parametrize("spec", ["dashscope:qwen-plus", "compatible:tiny"])
async def test_dashscopes_throttle_is_no_empty_account(fake, spec):
    fake.script("token_limit", "arrears", Raw(402, {"error": {"message": "Insufficient Balance"}}))
    throttled, *empty = [await send(spec, Request("Hello.", 50)) for _ in range(3)]
    assert (throttled.signal, {one.cause for one in empty}) == (Signal.THROTTLED, {Cause.CREDIT})


def test_claude_through_openrouter_gets_its_bounds_in_words(study):
    name = "anthropic/claude-haiku-5-5"
    assert study.fill().evaluate(judge=f"openrouter:{name}", metrics="fact", price=[f"{name}=1/5"]).complete
    assert {call.fault for call in study.provider.calls} == {None}
    assert "maxItems: 6" in json.dumps(study.provider.calls[0].schema)


def test_openrouter_gets_the_name_for_effort_that_its_hosts_list(study):
    study.fill().provider.unlisted_fields = {"reasoning_effort"}
    assert study.evaluate(judge="openrouter:openai/gpt-5.4-mini", metrics="fact").complete
    assert {call.effort for call in study.provider.calls} == {"low"}


@pytest.mark.parametrize("judge", ["deepseek:deepseek-flash", "dashscope:qwen-plus"])
def test_services_without_schemas_start_with_json_mode(study, judge):
    results = study.fill().evaluate(judge=judge, price=["qwen-plus=0.4/1.2/0.08"])
    sent = {(call.fault, call.body["response_format"]["type"]) for call in study.provider.calls}
    assert (results.complete, sent) == (True, {(None, "json_object")})
    assert results.summary.spent_usd >= study.provider.usd
