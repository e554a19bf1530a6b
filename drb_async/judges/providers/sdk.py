"""An SDK that is built on httpx, set up to send once and to raise nothing."""

import asyncio
from collections.abc import Awaitable
from functools import partial
from typing import Any, TypeVar

import anyio
import httpx2
from aiohttp import ClientError, ClientSession

from drb_async.judges.providers.decoding import decode
from drb_async.judges.providers.failures import CHECK_SECONDS, ErrorBody, Failures, read_response
from drb_async.judges.providers.keepalive import connector
from drb_async.judges.providers.provider import Provider
from drb_async.judges.wire import Failure

T = TypeVar("T")
Response = httpx2.Response | ErrorBody | Failure
_CONNECT_SECONDS = 20
_OF_ONE_REQUEST = (b"content-length", b"cookie", b"idempotency-key")


class SdkClient:
    def __init__(
        self, provider: Provider, sdk_class: Any, http_class: Any, error_class: type[Exception]
    ) -> None:
        self.failures, self._timeout = Failures(provider), provider.settings.timeout
        self._errors = (error_class, httpx2.HTTPError, httpx2.InvalidURL, OSError, ClientError)
        self._first: dict[str, httpx2.Request] = {}  # by path
        self._http = http = http_class(follow_redirects=False)
        # The SDKs' aiohttp transports, one for each proxy too, take socket options and ignore them.
        for transport in filter(None, (http._transport, *http._mounts.values())):
            transport.client = partial(_session, transport)
        self.sdk = sdk_class(
            api_key=provider.key() or "none",  # the SDKs and Ollama all insist on one
            base_url=provider.url(),
            max_retries=0,
            # Connecting must give up before the deadline does, to prove that nothing was sent.
            timeout=httpx2.Timeout(None, connect=min(_CONNECT_SECONDS, self._timeout / 2)),
            http_client=http,
        )

    async def get(self, path: str, **query: Any) -> Response:
        return await self.once(self.sdk.get(path, cast_to=httpx2.Response, options={"params": query}))

    async def post(self, path: str, json: bytes) -> Response:
        """The SDK takes a millisecond to set out a request, so later ones copy its first."""
        if first := self._first.get(path):
            return await self.once(self._send_like(first, json))
        response = await self.once(self.sdk.post(path, cast_to=httpx2.Response, content=json))
        if isinstance(response, httpx2.Response):
            self._first[path] = response.request
        return response

    async def _send_like(self, first: httpx2.Request, json: bytes) -> httpx2.Response:
        headers = [pair for pair in first.headers.raw if pair[0].lower() not in _OF_ONE_REQUEST]
        request = httpx2.Request(
            "POST", first.url, headers=headers, content=json, extensions=first.extensions
        )
        if self._http.cookies:
            self._http.cookies.set_cookie_header(request)
        response: httpx2.Response = await self._http.send(request)
        return response.raise_for_status()

    async def check_at(self, path: str) -> Failure | None:
        with anyio.move_on_after(CHECK_SECONDS):
            if isinstance(response := await self.get(path), ErrorBody | Failure):
                return self.failures.of_check(response)
        return None

    async def once(self, call: Awaitable[httpx2.Response]) -> Response:
        try:
            # The SDK's own timeout is per read, so a trickling reply would outlive it.
            async with asyncio.timeout(self._timeout):
                return await call
        except self._errors as error:
            if (response := getattr(error, "response", None)) is not None:
                return read_response(response.status_code, response.content, response.headers)
            return self.failures.of_exception(error)

    def batch_record(self, response: Response, shape: type[T], *, creates: bool = False) -> T | Failure:
        if isinstance(response, httpx2.Response):
            if (value := decode(response.content, shape)) is not None:
                return value
            response = self.failures.unreadable(response.content)
        return self.failures.of_batch_call(response, creates=creates)

    async def close(self) -> None:
        await self.sdk.close()


def _session(transport: Any) -> ClientSession:
    return ClientSession(connector=connector(transport.ssl_context))
