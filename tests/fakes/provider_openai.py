"""The fake provider's routes for OpenAI and the services that copy its API."""

import msgspec
from aiohttp import web

from tests.fakes.provider_model import Call, has_bounds, schema_in, why_not_strict

_CUT = "Could not finish the message because max_tokens or model output limit was reached."
_TOKEN_LIMIT = "You exceeded your current quota. See https://help.example/error-code#token-limit"
_SERVICES = "{service:openai|openrouter|deepseek|dashscope}"
# fault: status, type, code, parameter, message
_ERRORS = {
    "throttle": (429, "requests", "rate_limit_exceeded", None, "Rate limit reached."),
    "flex_full": (429, "resource_unavailable", None, None, "Flex has no capacity at present."),
    "no_credit": (429, "insufficient_quota", "credit_balance_exhausted", None, "The balance is used up."),
    "daily_quota": (429, "requests", "rate_limit_exceeded", None, "Limit reached on requests per day (RPD)."),
    "wrong_key": (401, "invalid_request_error", "invalid_api_key", None, "Incorrect API key provided."),
    "no_model": (404, "invalid_request_error", "model_not_found", None, "The model does not exist."),
    "too_long": (400, "invalid_request_error", "context_length_exceeded", "messages", "Shorten the input."),
    "blocked": (400, "invalid_request_error", "invalid_prompt", None, "The prompt breaks the usage policy."),
    "bad_request": (400, "invalid_request_error", "invalid_value", "messages[0].content", "Invalid text."),
    "bad_schema": (
        400,
        "invalid_request_error",
        None,
        "response_format",
        "Invalid schema: it is not strict.",
    ),
    "cut_as_400": (400, "invalid_request_error", None, None, _CUT),
    "no_such_format": (
        400,
        "invalid_request_error",
        None,
        None,
        "This response_format type is unavailable now",
    ),
    "no_word_json": (400, "invalid_request_error", None, None, "'messages' must contain the word 'json'."),
    "bounds": (400, None, 400, None, "output_format.schema: For 'number' type, maximum is not supported"),
    "no_endpoints": (404, None, 404, None, "No endpoints found that can handle the requested parameters."),
    "token_limit": (429, "insufficient_quota", "insufficient_quota", None, _TOKEN_LIMIT),
    "arrears": (400, "Arrearage", "Arrearage", None, "Access denied: the account is not in good standing."),
    "no_effort": (400, "invalid_request_error", "unsupported_parameter", "reasoning_effort", "Unsupported."),
}


class OpenAIApi:
    def __init__(self, provider):
        self.provider, self.desk = provider, provider.batches
        self.share_run = {"completed": 1, "expired": 0.5, "cancelled": 0.5}

    def routes(self):
        guarded = [
            ("GET", f"/{_SERVICES}/v1/models", self.models),
            ("GET", "/openai/v1/models/{model}", self.models),
            ("GET", "/openrouter/v1/key", self.models),
            ("POST", "/openai/v1/files", self.upload),
            ("GET", "/openai/v1/files/{id}/content", self.download),
            ("POST", "/openai/v1/batches", self.create_batch),
            ("GET", "/openai/v1/batches", self.list_batches),
            ("GET", "/openai/v1/batches/{id}", self.get_batch),
        ]
        chat = web.post(f"/{_SERVICES}/v1/chat/completions", self.chat)
        return [chat, *(web.route(m, path, self.provider.guarded(self, h)) for m, path, h in guarded)]

    def error(self, fault):
        fault = "throttle" if fault == 429 else fault
        known = (fault, "server_error", None, None, "It went wrong.") if isinstance(fault, int) else None
        status, kind, code, parameter, message = known or _ERRORS[fault]
        return status, {"error": {"message": message, "type": kind, "param": parameter, "code": code}}

    def objection(self, call):
        form = call.body.get("response_format", {}).get("type")
        refused = {
            *self.provider.refused_formats,
            *["json_schema"] * (call.service in ("deepseek", "dashscope")),
        }
        if form in refused:
            return "no_such_format"
        if form == "json_object" and "json" not in (call.system + call.prompt).lower():
            return "no_word_json"
        if form == "json_schema" and call.model.startswith("claude") and has_bounds(call.schema):
            return "bounds"
        if call.body.keys() & self.provider.unlisted_fields:
            return "no_endpoints"
        if self.provider.ignores_schemas:
            call.schema = schema_in(call.system)
        if call.schema and (call.schema.get("type") != "object" or why_not_strict(call.schema)):
            return "bad_schema"
        return "no_effort" if call.effort and call.model.startswith("gpt-4") else None

    def reply(self, call):
        refused = call.fault == "refusal"
        message = {"content": None if refused else call.text, "refusal": call.text if refused else None}
        finish = "content_filter" if call.fault == "filtered" else "length" if call.cut else "stop"
        choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}
        if call.fault == "error_in_200":
            choice |= {"finish_reason": "error", "error": {"code": 502, "message": "The host went away."}}
        usage = {
            "prompt_tokens": call.tokens_in,
            "completion_tokens": call.tokens_out,
            "total_tokens": call.tokens_in + call.tokens_out,
            "prompt_tokens_details": {"cached_tokens": call.cached, "cache_write_tokens": call.cache_write},
            "completion_tokens_details": {"reasoning_tokens": call.thinking},
            **({"cost": call.cost / 1e6} if call.service == "openrouter" else {}),
        }
        return {
            "id": f"chatcmpl-{call.number}",
            "object": "chat.completion",
            "model": "".join(call.body["model"].rpartition("/")[:2]) + call.model,
            "service_tier": "flex" if call.tier == "flex" else "default",
            "choices": [choice],
            "usage": None if call.fault == "no_usage" else usage,
        }

    async def chat(self, request):
        body = msgspec.json.decode(await request.read())
        tier = "flex" if body.get("service_tier") == "flex" else "standard"
        return await self.provider.serve(request, _call(request.match_info["service"], body, tier), self)

    async def models(self, request):
        if (model := request.match_info.get("model")) is None:
            return web.json_response({"data": [{"id": name} for name in self.provider.tariffs]})
        known = model in self.provider.tariffs or model in self.provider.aliases
        return self.provider.respond(*(200, {"id": model}) if known else self.error("no_model"))

    async def upload(self, request):
        with (await request.post())["file"].file as file:
            return web.json_response({"id": self.desk.store(file.read()), "purpose": "batch"})

    async def download(self, request):
        content = self.desk.files.get(request.match_info["id"])
        return self.provider.respond(*self.error(404) if content is None else (200, content))

    async def create_batch(self, request):
        order = await request.json()
        lines = self.desk.read(order["input_file_id"])
        calls = [(line["custom_id"], _call("openai", line["body"], "batch")) for line in lines]
        return await self.desk.create(request, self, order.get("metadata"), calls)

    async def list_batches(self, request):
        batches, more = self.desk.page(self, request.query.get("after"), request.query.get("limit", 20))
        return web.json_response({"data": [self.describe(batch) for batch in batches], "has_more": more})

    async def get_batch(self, request):
        batch = self.desk.poll(request.match_info["id"])
        return self.provider.respond(*(200, self.describe(batch)) if batch else self.error(404))

    def describe(self, batch):
        described = {"id": batch.id, "created_at": int(batch.created), "metadata": batch.label}
        if batch.ending in ("failed", "queue_full"):
            code = "token_limit_exceeded" if batch.ending == "queue_full" else "invalid_json_line"
            errors = {"data": [{"code": code, "message": "The batch was not accepted.", "param": None}]}
            return described | {"status": "failed", "errors": errors}
        for kind, good in (("output", True), ("error", False)):
            lines = [_line(batch, *result) for result in batch.results if (result[1] == 200) == good]
            described[f"{kind}_file_id"] = file = f"{batch.id}-{kind}" if lines else None
            if file:
                self.desk.files.setdefault(file, msgspec.json.Encoder().encode_lines(lines))
        answered = sum(status == 200 for _, status, _ in batch.results)
        counts = {"total": len(batch.lines), "completed": answered}
        return described | {"status": batch.ending or "in_progress", "request_counts": counts}


def _line(batch, id, status, body):
    if status is None:
        error = {"code": f"batch_{batch.ending}", "message": "The request was not run."}
        return {"custom_id": id, "response": None, "error": error}
    return {"custom_id": id, "response": {"status_code": status, "body": body}, "error": None}


def _call(service, body, tier):
    texts, mark = {"system": "", "user": ""}, 0
    for message in body["messages"]:
        content = message["content"]
        for part in [{"text": content}] if isinstance(content, str) else content:
            texts[message["role"]] += part["text"]
            mark = len(texts["user"]) if "prompt_cache_breakpoint" in part else mark
    return Call(
        service=service,
        model=body["model"].rpartition("/")[2],
        system=texts["system"],
        prompt=texts["user"],
        schema=body.get("response_format", {}).get("json_schema", {}).get("schema")
        or schema_in(texts["system"]),
        effort=body.get("reasoning_effort") or body.get("reasoning", {}).get("effort"),
        max_output=body.get("max_completion_tokens") or body.get("max_tokens"),
        tier=tier,
        body=body,
        breakpoint=mark if body.get("prompt_cache_options", {}).get("mode") == "explicit" else None,
    )
