"""The fake provider's Anthropic routes."""

import re
from datetime import UTC, datetime

import msgspec
from aiohttp import web

from tests.fakes.provider_model import Call, has_bounds, schema_in

_INVALID = "invalid_request_error"
_ERRORS = {
    "throttle": (429, "rate_limit_error", "The rate limit for your organization was reached."),
    "no_credit": (400, _INVALID, "Your credit balance is too low to access the Anthropic API."),
    "daily_quota": (400, _INVALID, "You have reached your specified API usage limits."),
    "wrong_key": (401, "authentication_error", "invalid x-api-key"),
    "no_model": (404, "not_found_error", "model: the one that was asked for"),
    "too_long": (400, _INVALID, "prompt is too long: 250000 tokens > 200000 maximum"),
    "blocked": (400, _INVALID, "Output blocked by content filtering policy"),
    "bad_request": (400, _INVALID, "messages: text content blocks must be non-empty"),
    "bounds": (400, _INVALID, "output_config.format.schema: property 'maximum' is not supported"),
    "large_grammar": (400, _INVALID, "The compiled grammar is too large."),
}


class AnthropicApi:
    def __init__(self, provider):
        self.provider, self.desk = provider, provider.batches
        self.share_run = {"completed": 1, "expired": 0.5, "cancelled": 0.5}

    def routes(self):
        guarded = [
            ("GET", "/anthropic/v1/models/{model}", self.model),
            ("POST", "/anthropic/v1/messages/batches", self.create_batch),
            ("GET", "/anthropic/v1/messages/batches", self.list_batches),
            ("GET", "/anthropic/v1/messages/batches/{id}", self.get_batch),
            ("GET", "/anthropic/v1/messages/batches/{id}/results", self.results),
        ]
        routes = (web.route(method, path, self.provider.guarded(self, h)) for method, path, h in guarded)
        return [web.post("/anthropic/v1/messages", self.message), *routes]

    def error(self, fault):
        fault = "throttle" if fault == 429 else fault
        status, kind, message = (
            (fault, "api_error", "It went wrong.") if isinstance(fault, int) else _ERRORS[fault]
        )
        return status, {"type": "error", "error": {"type": kind, "message": message}}

    def objection(self, call):
        return "bounds" if has_bounds(call.body.get("output_config")) else None

    def reply(self, call):
        if call.fault == "error_in_200":
            return self.error(500)[1]
        refused = call.fault in ("refusal", "filtered")
        usage = {
            "input_tokens": call.tokens_in - call.cached - call.cache_write,
            "cache_read_input_tokens": call.cached,
            "cache_creation_input_tokens": call.cache_write,
            "output_tokens": call.tokens_out,
        }
        return {
            "model": call.model,
            "content": [{"type": "thinking", "thinking": "Hmm."}, {"type": "text", "text": call.text}],
            "stop_reason": "refusal" if refused else "max_tokens" if call.cut else "end_turn",
            "usage": None if call.fault == "no_usage" else usage,
        }

    async def message(self, request):
        assert request.headers["anthropic-version"]
        return await self.provider.serve(request, _call(await request.json(), "standard"), self)

    async def model(self, request):
        name = request.match_info["model"]
        return self.provider.respond(
            *(200, {"id": name}) if name in self.provider.tariffs else self.error("no_model")
        )

    async def create_batch(self, request):
        lines = (await request.json())["requests"]
        assert all(re.fullmatch(r"[\w-]{1,64}", line["custom_id"]) for line in lines)
        calls = [(line["custom_id"], _call(line["params"], "batch")) for line in lines]
        return await self.desk.create(request, self, None, calls)

    async def list_batches(self, request):
        batches, more = self.desk.page(self, request.query.get("after_id"), request.query.get("limit", 20))
        polled = [self.describe(self.desk.poll(batch.id)) for batch in batches]
        return web.json_response({"data": polled, "has_more": more})

    async def get_batch(self, request):
        batch = self.desk.poll(request.match_info["id"])
        return self.provider.respond(*(200, self.describe(batch)) if batch else self.error(404))

    async def results(self, request):
        batch = self.desk.poll(request.match_info["id"])
        lines = [{"custom_id": id, "result": _result(batch, *rest)} for id, *rest in batch.results]
        return self.provider.respond(200, msgspec.json.Encoder().encode_lines(lines))

    def describe(self, batch):
        return {
            "id": batch.id,
            "processing_status": "ended" if batch.ending else "in_progress",
            "created_at": datetime.fromtimestamp(batch.created, UTC).isoformat(),
            "request_counts": {"succeeded": sum(status == 200 for _, status, _ in batch.results)},
        }


def _result(batch, status, body):
    if status is None:
        return {"type": "expired" if batch.ending == "expired" else "canceled"}
    return {"type": "succeeded", "message": body} if status == 200 else {"type": "errored", "error": body}


def _call(body, tier):
    blocks, output, system = (
        body["messages"][0]["content"],
        body.get("output_config", {}),
        body.get("system", ""),
    )
    return Call(
        service="anthropic",
        model=body["model"],
        system=system,
        prompt="".join(block["text"] for block in blocks),
        schema=output.get("format", {}).get("schema") or schema_in(system),
        effort=output.get("effort") if body.get("thinking") == {"type": "adaptive"} else None,
        max_output=body["max_tokens"],
        tier=tier,
        body=body,
        breakpoint=len(blocks[0]["text"]) if "cache_control" in blocks[0] else 0,
    )
