"""The fake provider's Gemini routes."""

import msgspec
from aiohttp import web

from tests.fakes.provider_model import Call, schema_in

_RPC = "type.googleapis.com/google.rpc."
_ERRORS = {
    "flex_full": (503, "UNAVAILABLE", "The model is overloaded."),
    "no_credit": (429, "RESOURCE_EXHAUSTED", "Your prepayment credits are depleted."),
    "wrong_key": (400, "INVALID_ARGUMENT", "API key not valid."),
    "no_model": (404, "NOT_FOUND", "The model is not found for this API version."),
    "too_long": (400, "INVALID_ARGUMENT", "The input token count exceeds the maximum allowed."),
    "bad_request": (400, "INVALID_ARGUMENT", "Request contains an invalid argument."),
    "bad_thinking": (400, "INVALID_ARGUMENT", "This thinking level or budget is not supported."),
}
_GRPC = {400: 3, 404: 5, 429: 8, 503: 14}
_STATES = {None: "RUNNING", "completed": "SUCCEEDED", "queue_full": "FAILED"}


class GeminiApi:
    def __init__(self, provider):
        self.provider, self.desk = provider, provider.batches
        self.share_run = {"completed": 1, "cancelled": 0.5}  # an expired batch has no results

    def routes(self):
        guarded = [
            ("GET", "/gemini/v1beta/models/{model}", self.model),
            ("POST", "/gemini/upload/v1beta/files", self.begin_upload),
            ("GET", "/gemini/v1beta/files/{id}:download", self.point_to_file),
            ("GET", "/gemini/download/v1beta/files/{id}:download", self.download),
            ("POST", "/gemini/v1beta/models/{model}:batchGenerateContent", self.create_batch),
            ("GET", "/gemini/v1beta/batches", self.list_batches),
            ("GET", "/gemini/v1beta/batches/{id}", self.get_batch),
        ]
        return [
            web.post("/gemini/v1beta/models/{model}:generateContent", self.generate),
            web.post("/gemini/uploading/{id}", self.upload),
            *(web.route(method, path, self.provider.guarded(self, h)) for method, path, h in guarded),
        ]

    def error(self, fault):
        if fault == "blocked":
            return 200, {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}
        if fault in (429, "throttle", "daily_quota"):
            return 429, {"error": self._exhausted("PerDay" if fault == "daily_quota" else "PerMinute")}
        status, name, message = (
            (fault, "UNKNOWN", "It went wrong.") if isinstance(fault, int) else _ERRORS[fault]
        )
        return status, {"error": {"code": status, "status": name, "message": message}}

    def _exhausted(self, period):
        provider, details = self.provider, []
        if provider.limit_headers or period == "PerDay":
            value = {"quotaValue": str(round(provider.rps * 60))} if provider.rps else {}
            quota = {"quotaId": f"GenerateRequests{period}PerProjectPerModel", **value}
            details.append({"@type": f"{_RPC}QuotaFailure", "violations": [quota]})
        if provider.limit_headers and provider.retry_after:
            details.append({"@type": f"{_RPC}RetryInfo", "retryDelay": f"{provider.retry_after}s"})
        message = "You exceeded your current quota. Check your plan and billing details."
        return {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": message, "details": details}

    def objection(self, call):
        thinking = _thinking(call.body)
        wrong = "thinkinglevel" if call.model.startswith("gemini-2.5") else "thinkingbudget"
        return "bad_thinking" if wrong in thinking else None

    def reply(self, call):
        if call.fault == "error_in_200":
            return self.error(500)[1]
        candidate = {"content": {"role": "model", "parts": [{"text": call.text}]}, "finishReason": "STOP"}
        if call.fault in ("refusal", "filtered"):
            candidate = {"finishReason": "SAFETY"}
        elif call.cut:
            candidate["finishReason"] = "MAX_TOKENS"
        usage = {
            "promptTokenCount": call.tokens_in,
            "cachedContentTokenCount": call.cached,
            "candidatesTokenCount": call.tokens_out - call.thinking,
            "thoughtsTokenCount": call.thinking,
            "serviceTier": "flex" if call.tier == "flex" else "standard",
        }
        counted = {} if call.fault == "no_usage" else {"usageMetadata": {k: v for k, v in usage.items() if v}}
        return {"candidates": [candidate], "modelVersion": call.model, **counted}

    async def generate(self, request):
        body = msgspec.json.decode(await request.read())
        call = _call(request.match_info["model"], body, body.get("serviceTier", "standard"))
        return await self.provider.serve(request, call, self)

    async def model(self, request):
        name = request.match_info["model"]
        known = name in self.provider.tariffs or name in self.provider.aliases
        return self.provider.respond(*(200, {"name": f"models/{name}"}) if known else self.error("no_model"))

    async def begin_upload(self, request):
        address = f"{self.provider.url}/gemini/uploading/{self.desk.store(b'')}"
        return web.json_response({}, headers={"X-Goog-Upload-URL": address})

    async def upload(self, request):
        file = request.match_info["id"]
        self.desk.files[file] += await request.read()
        state = "final" if "finalize" in request.headers["X-Goog-Upload-Command"] else "active"
        return web.json_response({"file": {"name": f"files/{file}"}}, headers={"X-Goog-Upload-Status": state})

    async def point_to_file(self, request):
        path = request.path.replace("/v1beta/", "/download/v1beta/")
        raise web.HTTPFound(f"{self.desk.files_host}{path}?alt=media")

    async def download(self, request):
        content = self.desk.files.get(request.match_info["id"])
        return self.provider.respond(*self.error(404) if content is None else (200, content))

    async def create_batch(self, request):
        order, model = (await request.json())["batch"], request.match_info["model"]
        lines = self.desk.read(order["inputConfig"]["fileName"].removeprefix("files/"))
        calls = [(line["key"], _call(model, line["request"], "batch")) for line in lines]
        if len(calls) > self.desk.queue_size:
            error = {
                "code": 429,
                "status": "RESOURCE_EXHAUSTED",
                "message": "You exceeded your current quota.",
            }
            return self.provider.respond(429, {"error": error})
        return await self.desk.create(request, self, order.get("displayName"), calls)

    async def list_batches(self, request):
        batches, more = self.desk.page(
            self, request.query.get("pageToken"), request.query.get("pageSize", 50)
        )
        token = {"nextPageToken": batches[-1].id} if more else {}
        return web.json_response({"operations": [self.describe(batch) for batch in batches], **token})

    async def get_batch(self, request):
        batch = self.desk.poll(request.match_info["id"])
        return self.provider.respond(*(200, self.describe(batch)) if batch else self.error(404))

    def describe(self, batch):
        state = _STATES.get(batch.ending) or batch.ending.upper()
        metadata = {"displayName": batch.label, "state": f"BATCH_STATE_{state}"}
        if lines := [_line(*result) for result in batch.results if result[1]]:
            self.desk.files.setdefault(f"{batch.id}-output", msgspec.json.Encoder().encode_lines(lines))
            metadata["output"] = {"responsesFile": f"files/{batch.id}-output"}
        return {"name": f"batches/{batch.id}", "metadata": metadata}


def _line(id, status, body):
    if status == 200:
        return {"key": id, "response": body}
    return {"key": id, "error": {"code": _GRPC.get(status, 13), "message": body["error"]["message"]}}


def _thinking(body):
    """The SDK spells these in snake case, and batch files in camel case."""
    config = body["generationConfig"].get("thinkingConfig", {})
    return {name.replace("_", "").lower(): value for name, value in config.items()}


def _from_open_api(node):
    assert not {"$ref", "$defs", "additionalProperties"} & node.keys()
    schema = {name: value.lower() if name == "type" else value for name, value in node.items()}
    if order := schema.pop("propertyOrdering", None):
        schema["properties"] = {name: _from_open_api(node["properties"][name]) for name in order}
        schema["additionalProperties"] = False
    if "anyOf" in node:
        schema["anyOf"] = list(map(_from_open_api, node["anyOf"]))
    return schema | {"items": _from_open_api(node["items"])} if "items" in node else schema


def _call(model, body, tier):
    config = body["generationConfig"]
    system = "".join(part["text"] for part in body.get("systemInstruction", {}).get("parts", ()))
    # A batch line ignores the newer field.
    older = config.get("responseSchema")
    schema = older and _from_open_api(older) if tier == "batch" else config.get("responseJsonSchema")
    return Call(
        service="gemini",
        model=model,
        system=system,
        prompt="".join(part["text"] for turn in body["contents"] for part in turn["parts"]),
        schema=schema or schema_in(system),
        effort=_thinking(body).get("thinkinglevel", "").lower() or None,
        max_output=config.get("maxOutputTokens"),
        tier=tier,
        body=body,
    )
