"""`serve`: one scorer over HTTP, so that many processes share its cap, cache and rate limit."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from ipaddress import ip_address

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from drb_async import keys
from drb_async.api.groups import MOST_BYTES, TOKEN, Group, group_of
from drb_async.api.scoring import Scorer, open_scorer
from drb_async.errors import Cause, StorageError, Unfinished, UsageError
from drb_async.metrics.reward import Reward
from drb_async.settings import Settings

MOST_REQUESTS, BYTES_IN_HAND = 512, 16 * MOST_BYTES  # at once; a client that gets a 429 waits
UPLOAD_SECONDS = 120.0
SHORTEST_TOKEN = 16


class _Service:
    def __init__(self, scorer: Scorer, token: str | None) -> None:
        self._scorer, self._token = scorer, token
        self._in_hand = 0
        self.stopping = False

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if self._token:
            given = request.headers.get("Authorization", "").encode(errors="replace")
            if not secrets.compare_digest(given, f"Bearer {self._token}".encode()):
                raise web.HTTPUnauthorized(text=f"Set {TOKEN} to the server's token.")
        elif not _is_loopback(request.url.host or ""):
            # A web page can point its own name at this machine, and would then spend the budget.
            raise web.HTTPForbidden(
                text=f"Without {TOKEN}, the server answers only as localhost or 127.0.0.1."
            )
        return await handler(request)

    async def spent(self, request: web.Request) -> web.Response:
        return _json(self._scorer.spent())

    async def score(self, request: web.Request) -> web.Response:
        if request.content_type != "application/json":  # which a web page cannot send unasked
            raise web.HTTPUnsupportedMediaType(text="Send Content-Type: application/json.")
        if request.content_length is None:
            raise web.HTTPLengthRequired(text="Send a Content-Length.")
        if request.content_length > MOST_BYTES:
            raise web.HTTPRequestEntityTooLarge(MOST_BYTES, request.content_length)
        size = max(request.content_length, BYTES_IN_HAND // MOST_REQUESTS)
        if self._in_hand + size > BYTES_IN_HAND:
            raise web.HTTPTooManyRequests(headers={"Retry-After": "1"})
        self._in_hand += size
        try:
            outcomes = await self._scorer.score(await _group(request))
        except StorageError as error:
            raise web.HTTPInsufficientStorage(text=str(error)) from None
        except UsageError as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        finally:
            self._in_hand -= size
        if self.stopping and any(one.cause for one in outcomes):  # the next server will finish them
            raise web.HTTPServiceUnavailable(text="The server is stopping.")
        return _json(outcomes)


@asynccontextmanager
async def serving(
    settings: Settings, reward: Reward, host: str, port: int
) -> AsyncIterator[tuple[URL, Scorer]]:
    """At the end, paid calls finish and no other starts."""
    token = keys.key(TOKEN)
    if (token or not _is_loopback(host)) and len(token or "") < SHORTEST_TOKEN:
        raise UsageError(
            f"Whoever reaches {host} could spend the budget.\n"
            f"Set {TOKEN} to a secret of {SHORTEST_TOKEN} characters or more, here and for each client."
        )
    async with open_scorer(settings, reward) as scorer:
        service = _Service(scorer, token)
        app = web.Application(middlewares=[service.guard], client_max_size=MOST_BYTES + 1)
        app.add_routes([web.post("/score", service.score), web.get("/spent", service.spent)])
        runner = web.AppRunner(app, access_log=None, auto_decompress=False, shutdown_timeout=settings.timeout)
        await runner.setup()
        try:
            try:
                await web.TCPSite(runner, host, port, backlog=MOST_REQUESTS).start()
            except OSError as error:
                raise UsageError(
                    f"Cannot listen on {host}, port {port}: {error.strerror}.\nPass another --host or --port."
                ) from None
            yield URL.build(scheme="http", host=host, port=runner.addresses[0][1]), scorer
        finally:
            service.stopping = True
            scorer.hub.dispatcher.resume()  # or an outage would stay the cause, and the next score end it
            scorer.hub.dispatcher.stop(Unfinished(Cause.INTERRUPTED))
            await runner.cleanup()


async def _group(request: web.Request) -> Group:
    try:
        async with asyncio.timeout(UPLOAD_SECONDS):
            return group_of(msgspec.json.decode(await request.read()))
    except (TimeoutError, ConnectionError):
        raise web.HTTPRequestTimeout() from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise UsageError(f"The request is not understood: {error}.") from None


def _json(value: object) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), content_type="application/json")


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
