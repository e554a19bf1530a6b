"""The client of `serve`. It holds no connection, so it survives pickling, a fork and the server's restart."""

import io
import logging
import random
import time
from typing import TypeVar

import aiohttp
import anyio
import msgspec
from msgspec.structs import replace
from yarl import URL

from drb_async import keys
from drb_async.api.groups import MOST_BYTES, TOKEN, Group, RolloutResult, Spent
from drb_async.errors import Cause, Unfinished, UsageError

log = logging.getLogger(__name__)
T = TypeVar("T")

PATIENCE = 120.0  # seconds for which a server that is away is tried again
PAUSE = 1.0
# A group may wait long for its turn, but a server whose machine is gone closes no socket.
_TIMEOUT = aiohttp.ClientTimeout(sock_connect=10, sock_read=3600)


class ServeClient:
    def __init__(self, url: str) -> None:
        try:
            self._url = URL(url)
        except ValueError:
            self._url = URL()
        if self._url.scheme not in ("http", "https") or not self._url.host or self._url.user:
            raise UsageError(
                f"url: {keys.quoted(url)!r} is not a server's address.\nGive one such as http://127.0.0.1:8765."
            )

    async def score(self, group: Group) -> list[RolloutResult]:
        try:
            body = msgspec.json.encode(group)
        except TypeError as error:
            raise UsageError(f"The call is not understood: {error}.\nGive lists, dicts and text.") from None
        try:
            if len(body) <= MOST_BYTES:
                return await self._request("score", body, list[RolloutResult])
            if not (half := len(group.rollouts) // 2):
                raise Unfinished(Cause.TOO_LONG, f"a request may have {MOST_BYTES >> 20} MB")
        except Unfinished as failure:
            return [RolloutResult(cause=failure.cause, detail=failure.detail)] * len(group.rollouts)
        halves = group.rollouts[:half], group.rollouts[half:]
        return [one for part in halves for one in await self.score(replace(group, rollouts=part))]

    async def spent(self) -> Spent:
        return await self._request("spent", None, Spent)

    async def _request(self, path: str, body: bytes | None, kind: type[T]) -> T:
        """Sending a request again buys nothing again, since the server keeps every reply."""
        away_since = None
        while True:
            try:
                status, content = await self._send(path, body)
            except (aiohttp.ClientError, TimeoutError) as error:
                status, content = 503, keys.quoted(str(error) or "no answer").encode()
            if status < 500 and status != 429:
                return self._read(status, content, kind)
            if status == 429:
                away_since = None
            elif away_since is None:
                away_since = time.monotonic()
                log.warning("%s does not answer. Trying again for %g s.", self._url, PATIENCE)
            elif time.monotonic() - away_since >= PATIENCE:
                raise Unfinished(Cause.OUTAGE, f"{self._url} does not answer: {_said(content)}")
            await anyio.sleep(PAUSE * random.uniform(0.5, 1.5))

    async def _send(self, path: str, body: bytes | None) -> tuple[int, bytes]:
        headers = {"Content-Type": "application/json"}
        if token := keys.key(TOKEN):
            headers["Authorization"] = f"Bearer {token}"
        method, data = ("POST", io.BytesIO(body)) if body else ("GET", None)
        async with aiohttp.request(
            method, self._url / path, data=data, headers=headers, timeout=_TIMEOUT, allow_redirects=False
        ) as response:
            return response.status, await response.read()

    def _read(self, status: int, content: bytes, kind: type[T]) -> T:
        if status != 200:
            raise UsageError(f"{self._url} refused the request ({status}): {_said(content)}")
        try:
            return msgspec.json.decode(content, type=kind)
        except msgspec.DecodeError:
            raise UsageError(f"{self._url} is not a `serve` of this version.\nCheck the address.") from None


def _said(content: bytes) -> str:
    return keys.quoted(content.decode(errors="replace"))
