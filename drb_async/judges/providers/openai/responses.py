"""OpenAI's Responses API with its web search, for writing reports."""

from typing import Any

import msgspec
from msgspec import Struct, structs

from drb_async.judges.providers.decoding import Count, decode, from_headers
from drb_async.judges.providers.failures import ErrorBody, read_error
from drb_async.judges.providers.openai.chat import Chat
from drb_async.judges.wire import Annotation, CitedText, Failure, Reply, Request, Researched
from drb_async.records.calls import Tier, Usage
from drb_async.records.scores import Model


class Responses(Chat):
    """A reply's text is a `Researched`, as JSON."""

    async def send(self, request: Request, tier: Tier) -> Reply | Failure:
        body = msgspec.json.encode(_body(self.provider.model, request, tier))
        response = await self.post("/responses", body)
        if isinstance(response, ErrorBody):
            return self.failures.of_error(response)
        if isinstance(response, Failure):
            outcome: Reply | Failure = response
        else:
            outcome = structs.replace(self._read(response.content), limits=from_headers(response.headers))
        # A failure that is charged for costs dollars here, so only a new command repeats it.
        charged = isinstance(outcome, Failure) and outcome.cost != 0
        return structs.replace(outcome, final=True) if charged else outcome

    def _read(self, body: bytes) -> Reply | Failure:
        response = decode(body, _Response)
        if response is None or not (response.status or response.error):
            return self.failures.unreadable(body)
        calls = [item for item in response.output if item.type == "web_search_call"]
        # Opening a page may be free of the fee. Charging for it too errs on the side of the cap.
        usage, answered_by = _usage(response.usage, len(calls)), response.model or self.provider.model.name
        tier: Tier = "flex" if response.service_tier == "flex" else "standard"
        reason = response.incomplete_details.reason if response.incomplete_details else None
        if response.error or response.status not in ("completed", "incomplete"):
            error = read_error(None, {"error": response.error or f"status {response.status}"})
            cost = self.provider.price().cost(usage, tier, answered_by) if usage else None
            return structs.replace(self.failures.of_error(error), cost=cost)
        parts = [
            part
            for item in response.output
            if item.type == "message" and item.phase != "commentary"
            for part in item.content or ()
        ]
        refused = reason == "content_filter" or any(part.type == "refusal" for part in parts)
        researched = Researched(
            tuple(_cited_text(part) for part in parts if part.type == "output_text"),
            searches=sum(call.status in ("completed", "failed") for call in calls),
            answered_by=answered_by,
        )
        return Reply(
            text=msgspec.json.encode(researched).decode(),
            ending="refused" if refused else "cut" if response.status == "incomplete" else "complete",
            usage=usage,
            answered_by=answered_by,
            tier=tier,
        )


def _body(model: Model, request: Request, tier: Tier) -> dict[str, Any]:
    return {
        "model": model.name,
        "instructions": request.system,
        "input": request.prompt,
        # With no location at all, searches are made as from the United States.
        "tools": [{"type": "web_search", "user_location": {"type": "approximate"}}],
        "max_tool_calls": request.searches,
        "max_output_tokens": request.max_output,
        "service_tier": "flex" if tier == "flex" else "default",
        "store": False,
        **({"reasoning": {"effort": model.effort}} if model.effort else {}),
    }


class _Annotation(Struct, frozen=True):
    type: str
    url: str = ""
    start_index: int = 0
    end_index: int = 0


class _Part(Struct, frozen=True):
    type: str
    text: str = ""
    annotations: list[_Annotation] | None = None


class _Item(Struct, frozen=True):
    type: str
    status: str | None = None
    phase: str | None = None
    content: list[_Part] | None = None


class _Details(Struct, frozen=True):
    cached_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    reason: str | None = None


class _Usage(Struct, frozen=True):
    input_tokens: Count = 0
    output_tokens: Count = 0
    input_tokens_details: _Details | None = None


class _Response(Struct, frozen=True):
    status: str | None = None
    output: list[_Item] = []
    usage: _Usage | None = None
    model: str | None = None
    service_tier: str | None = None
    incomplete_details: _Details | None = None
    error: Any = None


def _cited_text(part: _Part) -> CitedText:
    cited = (one for one in part.annotations or () if one.type == "url_citation")
    return CitedText(part.text, tuple(Annotation(one.start_index, one.end_index, one.url) for one in cited))


def _usage(usage: _Usage | None, searches: int) -> Usage | None:
    if usage is None or not usage.input_tokens:
        return None
    details = usage.input_tokens_details or _Details()
    cached, written = details.cached_tokens or 0, details.cache_write_tokens or 0
    return Usage(usage.input_tokens, usage.output_tokens, cached, written, searches)
