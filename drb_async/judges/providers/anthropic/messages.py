"""The Messages API through the anthropic SDK."""

from functools import partial
from typing import Any, Literal

import anthropic
import msgspec
from msgspec import Struct, structs

from drb_async.judges.providers.anthropic import Anthropic
from drb_async.judges.providers.decoding import Count, decode, mend, positive
from drb_async.judges.providers.failures import ErrorBody, read_error
from drb_async.judges.providers.sdk import SdkClient
from drb_async.judges.wire import Failure, Reply, Request
from drb_async.records.calls import RateLimits, Tier, Usage

_ENDINGS: dict[str | None, Literal["complete", "cut", "refused"]] = {
    "max_tokens": "cut",
    "model_context_window_exceeded": "cut",
    "refusal": "refused",
}


class _Block(Struct, frozen=True):
    type: str
    text: str = ""


class _Usage(Struct, frozen=True):
    input_tokens: Count | None = None  # neither read from the cache nor written to it
    output_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None


class _Message(Struct, frozen=True):
    content: list[_Block] | None = None
    stop_reason: str | None = None
    model: str | None = None
    usage: _Usage | None = None
    error: Any = None


class Messages(SdkClient):
    def __init__(self, provider: Anthropic) -> None:
        sdk_class = partial(anthropic.AsyncAnthropic, open_telemetry=False)  # a trace may hold the prompts
        super().__init__(provider, sdk_class, anthropic.DefaultAioHttpClient, anthropic.AnthropicError)
        self.provider = provider

    async def send(self, request: Request, tier: Tier) -> Reply | Failure:
        # Left out, the tier may be an account's priority capacity, which has other prices.
        body = self.provider.body(request) | {"service_tier": "standard_only"}
        response = await self.post("/v1/messages", msgspec.json.encode(body))
        if isinstance(response, Failure):
            return response
        if isinstance(response, ErrorBody):
            return self.failures.of_error(response)
        stated = (
            response.headers.get(f"anthropic-ratelimit-{kind}-limit") for kind in ("requests", "input-tokens")
        )
        return structs.replace(self.read(response.content), limits=RateLimits(*map(positive, stated)))

    async def check(self) -> Failure | None:
        return await self.check_at(f"/v1/models/{self.provider.model.name}")

    def read(self, body: bytes) -> Reply | Failure:
        message = decode(body, _Message) or _Message()
        if message.error:
            return structs.replace(self.failures.of_error(read_error(None, message.error)), cost=None)
        if message.content is None:
            return self.failures.unreadable(body)
        return Reply(
            text=mend("".join(block.text for block in message.content if block.type == "text")),
            ending=_ENDINGS.get(message.stop_reason, "complete"),
            usage=_usage(message.usage or _Usage()),
            answered_by=message.model or self.provider.model.name,
        )


def _usage(usage: _Usage) -> Usage | None:
    cached, written = usage.cache_read_input_tokens or 0, usage.cache_creation_input_tokens or 0
    tokens_in = (usage.input_tokens or 0) + cached + written
    if not tokens_in or usage.output_tokens is None:
        return None
    return Usage(tokens_in, usage.output_tokens, cached, written)
