"""Chat completions through the openai SDK."""

import math
from typing import Annotated, Any, Literal

import msgspec
import openai
from msgspec import Meta, Struct, structs

from drb_async.errors import Cause
from drb_async.judges.providers.decoding import Count, decode, from_headers, mend
from drb_async.judges.providers.failures import ErrorBody, Failures, read_error
from drb_async.judges.providers.openai import ChatProvider, OpenAI
from drb_async.judges.providers.sdk import SdkClient
from drb_async.judges.wire import Failure, Reply, Request
from drb_async.records.calls import MICRO, Tier, Usage

_Dollars = Annotated[float, Meta(ge=0, le=1e6)]


class Chat(SdkClient):
    def __init__(self, provider: ChatProvider) -> None:
        super().__init__(provider, openai.AsyncOpenAI, openai.DefaultAioHttpClient, openai.OpenAIError)
        self.provider = provider
        if provider.url_variable != OpenAI.url_variable:
            # The SDK fills these from OPENAI_ variables, which are no other service's business.
            self.sdk.organization = self.sdk.project = None
            self.sdk._custom_headers = {}

    async def send(self, request: Request, tier: Tier) -> Reply | Failure:
        provider = self.provider
        body = provider.body(request, tier)
        response = await self.post("/chat/completions", msgspec.json.encode(body))
        if isinstance(response, Failure):
            return response
        if isinstance(response, ErrorBody):
            failure = self.failures.of_error(response)
            if failure.cause is Cause.CREDENTIALS and provider.adapts(body, response.message):
                return Failure(Cause.PROVIDER, failure.detail)
            return failure
        outcome = read_completion(provider, response.content)
        if isinstance(outcome, Reply):
            outcome = provider.vetted(request, outcome, response.content)
        limits = from_headers(response.headers)
        return structs.replace(outcome, limits=limits) if any(structs.astuple(limits)) else outcome

    async def check(self) -> Failure | None:
        return await self.check_at(self.provider.check_path)


class _Part(Struct, frozen=True):
    type: str = "text"
    text: str = ""


class _Message(Struct, frozen=True):
    content: str | list[_Part] | None = None
    refusal: str | None = None


class _Choice(Struct, frozen=True):
    message: _Message | None = None
    finish_reason: str | None = None
    error: Any = None


class _Details(Struct, frozen=True):
    cached_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    upstream_inference_cost: _Dollars | None = None


class _Usage(Struct, frozen=True):
    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None
    total_tokens: Count | None = None
    prompt_tokens_details: _Details | None = None
    cost: _Dollars | None = None
    is_byok: bool | None = None
    cost_details: _Details | None = None


class _Completion(Struct, frozen=True):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    model: str | None = None
    service_tier: str | None = None
    error: Any = None


def read_completion(provider: ChatProvider, body: bytes) -> Reply | Failure:
    """The body of an HTTP 200, which from OpenRouter may still be an error."""
    failures = Failures(provider)
    completion = decode(body, _Completion) or _Completion()
    choice = completion.choices[0] if completion.choices else _Choice()
    cost = _stated_cost(completion.usage) if provider.states_cost else None
    if (error := completion.error or choice.error) or choice.finish_reason in ("error", "abort"):
        failure = failures.of_error(read_error(None, {"error": error or "the reply broke off"}))
        return structs.replace(failure, cost=cost)
    if choice.message is None and choice.finish_reason is None:
        return failures.unreadable(body)
    message = choice.message or _Message()
    content = message.refusal or message.content or ""
    text = content if isinstance(content, str) else "".join(p.text for p in content if p.type == "text")
    flex = completion.service_tier == "flex"
    return Reply(
        text=mend(_without_thinking(text)),
        ending="refused" if message.refusal else _ending(choice.finish_reason),
        usage=_usage(completion.usage),
        answered_by=completion.model or provider.model.name,
        tier="flex" if flex else "standard",
        cost=cost,
    )


def _ending(reason: str | None) -> Literal["complete", "cut", "refused"]:
    if reason in ("length", "max_tokens", "model_length"):
        return "cut"
    return "refused" if reason in ("content_filter", "refusal") else "complete"


def _without_thinking(text: str) -> str:
    """A local server with no reasoning parser leaves the model's thoughts ahead of its answer."""
    return text.partition("</think>")[2].lstrip() if text.lstrip().startswith("<think>") else text


def _usage(usage: _Usage | None) -> Usage | None:
    # No prompt is empty, so a zero means that the server does not count.
    if usage is None or not usage.prompt_tokens or usage.completion_tokens is None:
        return None
    details = usage.prompt_tokens_details or _Details()
    # Some compatible services bill reasoning but show it only in the total.
    out = max(usage.completion_tokens, (usage.total_tokens or 0) - usage.prompt_tokens)
    return Usage(usage.prompt_tokens, out, details.cached_tokens or 0, details.cache_write_tokens or 0)


def _stated_cost(usage: _Usage | None) -> int | None:
    if usage is None or usage.cost is None:
        return None
    # With the user's own upstream key, `cost` is OpenRouter's fee alone.
    upstream = (usage.cost_details or _Details()).upstream_inference_cost if usage.is_byok else 0
    return None if upstream is None else math.ceil(round((usage.cost + upstream) * MICRO, 3))
