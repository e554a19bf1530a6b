"""generateContent through the google-genai SDK, set up to send once and to raise nothing."""

import asyncio
from collections.abc import Awaitable
from typing import Any, Literal, TypeVar

import aiohttp
import anyio
from google import genai
from google.genai import types
from google.genai.client import AsyncClient
from msgspec import Struct, structs
from yarl import URL

from drb_async.judges.providers.decoding import Count, decode, mend
from drb_async.judges.providers.failures import CHECK_SECONDS, ErrorBody, Failures, read_error, read_response
from drb_async.judges.providers.gemini import Gemini
from drb_async.judges.providers.keepalive import connector
from drb_async.judges.wire import Failure, Reply, Request
from drb_async.keys import quoted
from drb_async.records.calls import Tier, Usage

T = TypeVar("T")
_NO_TOOLS = types.AutomaticFunctionCallingConfig(disable=True)
_ENDINGS: dict[str | None, Literal["complete", "cut"]] = {
    "STOP": "complete",
    "MAX_TOKENS": "cut",
    "CONTINUATION": "cut",
    # These are accidents of one attempt, not a judgement on the prompt.
    "MALFORMED_RESPONSE": "cut",
    "MALFORMED_FUNCTION_CALL": "cut",
    "UNEXPECTED_TOOL_CALL": "cut",
    "FINISH_REASON_UNSPECIFIED": "cut",
    None: "cut",
}


class _StatusError(Exception):
    def __init__(self, error: ErrorBody) -> None:
        self.error = error


class GeminiClient:
    def __init__(self, provider: Gemini) -> None:
        self.provider, self.failures, self._timeout = provider, Failures(provider), provider.settings.timeout
        self._open: tuple[genai.Client, aiohttp.ClientSession] | None = None

    @property
    def sdk(self) -> AsyncClient:
        """Made at first use, since a session needs the running loop."""
        if self._open is None:
            session = aiohttp.ClientSession(connector=connector(), middlewares=(self._guard,), trust_env=True)
            options = types.HttpOptions(
                base_url=self.provider.url(),
                api_version="v1beta",  # v1 lacks the aliases
                aiohttp_client=session,
                retry_options=types.HttpRetryOptions(attempts=1),  # or a lost connection is resent
                # How long the service may work on a call. The SDK's timeout would set this too, but
                # with a second clock to race ours.
                headers={"X-Server-Timeout": f"{max(10, self._timeout):.0f}"},
            )
            self._open = (
                genai.Client(enterprise=False, api_key=self.provider.key(), http_options=options),
                session,
            )
        return self._open[0].aio

    async def send(self, request: Request, tier: Tier) -> Reply | Failure:
        body = self.provider.body(request)
        config = types.GenerateContentConfig(
            **body["generationConfig"],
            system_instruction=request.system or None,
            service_tier=types.ServiceTier.FLEX if tier == "flex" else None,
            automatic_continuation=False,  # or the SDK buys further replies without limit
            automatic_function_calling=_NO_TOOLS,
            should_return_http_response=True,
        )
        models = self.sdk.models
        response = await self.once(
            models.generate_content(model=self.provider.model.name, contents=body["contents"], config=config)
        )
        if isinstance(response, Failure):
            return response
        if isinstance(response, ErrorBody):
            return self.failures.of_error(response)
        raw = response.sdk_http_response
        return read_generated(self.provider, (raw.body if raw else None) or "")

    async def check(self) -> Failure | None:
        with anyio.move_on_after(CHECK_SECONDS):
            response = await self.once(self.sdk.models.get(model=self.provider.model.name))
            if isinstance(response, ErrorBody | Failure):
                return self.failures.of_check(response)
        return None

    async def once(self, call: Awaitable[T]) -> T | ErrorBody | Failure:
        try:
            async with asyncio.timeout(self._timeout):
                return await call
        except _StatusError as error:
            return error.error
        except Exception as error:  # An odd reply surfaces as whatever its parsing happens to raise.
            return self.failures.of_exception(error)

    async def _guard(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """Left to itself the SDK takes the key along on any redirect, and loses the status of an odd body."""
        if request.method == "GET" and request.url.origin() != URL(self.provider.url()).origin():
            request.headers.popall("x-goog-api-key", None)
        response = await send(request)
        leads_to_a_file = (
            300 < response.status < 400 and request.method == "GET" and "download" in request.url.path
        )
        if response.status != 200 and not leads_to_a_file:
            raise _StatusError(read_response(response.status, await response.read(), response.headers))
        return response

    async def close(self) -> None:
        if self._open:
            (client, session), self._open = self._open, None
            await client.aio.aclose()
            await session.close()
            client.close()


class _Part(Struct, frozen=True):
    text: str | None = None
    thought: bool | None = None


class _Content(Struct, frozen=True):
    parts: list[_Part] | None = None


class _Candidate(Struct, frozen=True, rename="camel"):
    content: _Content | None = None
    finish_reason: str | None = None


class _Feedback(Struct, frozen=True, rename="camel"):
    block_reason: str | None = None


class _Usage(Struct, frozen=True, rename="camel"):
    prompt_token_count: Count | None = None
    cached_content_token_count: Count | None = None
    candidates_token_count: Count | None = None
    thoughts_token_count: Count | None = None
    service_tier: str | None = None


class _Generated(Struct, frozen=True, rename="camel"):
    candidates: list[_Candidate] | None = None
    prompt_feedback: _Feedback | None = None
    usage_metadata: _Usage | None = None
    model_version: str | None = None
    error: Any = None


def read_generated(provider: Gemini, body: bytes | str) -> Reply | Failure:
    generated = decode(body, _Generated) or _Generated()
    if generated.error:
        return structs.replace(Failures(provider).of_error(read_error(None, generated.error)), cost=None)
    blocked = (generated.prompt_feedback or _Feedback()).block_reason
    if not (generated.candidates or blocked):
        return Failures(provider).unreadable(body)
    candidate = generated.candidates[0] if generated.candidates else _Candidate(finish_reason=blocked)
    parts = (candidate.content or _Content()).parts or ()
    text = mend("".join(part.text or "" for part in parts if not part.thought))
    ending = _ENDINGS.get(candidate.finish_reason)
    usage = generated.usage_metadata or _Usage()
    return Reply(
        text=text if ending else f"Blocked: {quoted(candidate.finish_reason or '')}",
        ending=ending or "refused",
        usage=_usage(usage, answered=bool(text)),
        answered_by=(generated.model_version or provider.model.name).removeprefix("models/"),
        tier="flex" if (usage.service_tier or "").lower().endswith("flex") else "standard",
    )


def _usage(usage: _Usage, *, answered: bool) -> Usage | None:
    if not usage.prompt_token_count or (answered and not usage.candidates_token_count):
        return None
    out = (usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0)
    return Usage(usage.prompt_token_count, out, usage.cached_content_token_count or 0)
