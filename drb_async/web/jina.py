"""Pages through the Jina reader: paid for like a judge call, with the errors that it hides in HTTP 200."""

import asyncio
import math
import random
import re

import aiohttp
import anyio
import msgspec
from msgspec import Struct
from msgspec.structs import replace
from yarl import URL

from drb_async import keys
from drb_async.errors import Cause, Unfinished
from drb_async.hub.hub import Hub, holding
from drb_async.hub.pace import retry_after
from drb_async.records.calls import Attempt, Bill, Job, RateLimits, Signal, Usage
from drb_async.records.identity import digest
from drb_async.records.pages import Link, Page
from drb_async.settings import Settings
from drb_async.web import setup
from drb_async.web.client import WebClient, stall_timeout
from drb_async.web.direct import failed
from drb_async.web.links import PASSING, with_status
from drb_async.web.robots import Robots
from drb_async.web.setup import Proxies
from drb_async.web.walls import screen

# The reader's status, words in its message, and what they say about the page.
_ABOUT_THE_PAGE = (
    (409, "", Link.TOO_LARGE, "more tokens than we pay for one page"),
    (413, "", Link.TOO_LARGE, "too large for Jina"),
    (451, "private|local|non-public", Link.REFUSED, "a private address"),
    (451, "", Link.BLOCKED, "Jina may not read this site"),
    (400, "resolve|domain|hostname|invalid url|protocol", Link.UNREACHABLE, "no such host, says Jina"),
    (422, "timeout|timed.out", Link.TIMEOUT, "it timed out for Jina"),
    (422, "no content", Link.NO_TEXT, "Jina found no text"),
    (
        422,
        "ERR_(NAME_NOT|CONNECTION_REFUSED|CERT|SSL|TOO_MANY)|resolve",
        Link.UNREACHABLE,
        "Jina could not open it",
    ),
)
_STOPS = {
    401: (
        Cause.CREDENTIALS,
        "Jina refused the request's key.\nSet JINA_API_KEY to a valid key, or pass --fetcher direct.",
    ),
    402: (Cause.CREDIT, "The Jina account is out of credit.\nTop it up, or pass --fetcher direct."),
    404: (Cause.CREDENTIALS, "There is no reader at JINA_BASE_URL (HTTP 404).\nCorrect it, or unset it."),
}

TOKEN_BUDGET = 500_000  # a longer page is refused whole, so this bounds its cost and cuts nothing
TOKENS_PER_MICRO_DOLLAR = 20
REQUESTS_A_MINUTE = {False: 20, True: 500}  # without and with a key
MOST_BYTES = 16 << 20
TRIES, TRIES_FOR_A_PAGE = 4, 2
BACKOFF = 0.5


class _Reply(Struct, frozen=True):
    page: Page | None = None
    tokens: int | None = 0  # None if the reader may have billed and did not say how much
    problem: str = ""  # the reader's own
    signal: Signal = Signal.ANSWERED
    passing: bool = False
    stops: Cause | None = None


class _Tokens(Struct, frozen=True):
    tokens: int | None = None


class _Data(Struct, frozen=True, rename="camel"):
    content: str | None = None
    title: str | None = None
    description: str | None = None
    url: str | None = None
    warning: str | None = None
    http_status: int | None = None
    usage: _Tokens | None = None


class _Body(Struct, frozen=True):
    data: _Data | None = None
    code: int | None = None
    message: str | None = None


def _read_reply(status: int, raw: bytes | bytearray) -> _Reply:
    try:
        body = msgspec.json.decode(raw, type=_Body)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        body = _Body()
    if status == 200 and body.data:
        page, tokens = _page(body.data), body.data.usage.tokens if body.data.usage else None
        return _Reply(
            page, None if tokens is None or tokens < 0 else tokens, passing=page.http_status in PASSING
        )
    if status == 200 and (body.code or 200) == 200:
        return _Reply(tokens=None, problem="Jina's reply is not the JSON that it documents", passing=True)
    return _error(body.code or status if status == 200 else status, body.message or "")


def _page(data: _Data) -> Page:
    title, warning = data.title or "", data.warning or ""
    # The official harness's layout, so that `--protocol official` judges the same text.
    text = f"{title}\n\n{data.description or ''}\n\n{data.content or ''}"
    page = screen(Page("", Link.READABLE, "jina", text, title, data.url or ""))
    if page.link is Link.READABLE and "CAPTCHA" in warning:
        page = replace(page, link=Link.BLOCKED, detail="a bot wall")
    elif page.link is Link.READABLE and not (data.content or "").strip():
        page = replace(page, link=Link.NO_TEXT, detail="a blank page")
    hidden = re.search(r"Target URL returned error (\d{3})", warning)
    status = int(hidden[1]) if hidden else data.http_status
    return replace(with_status(page, status if status and status >= 400 else 200), http_status=status)


def _error(status: int, message: str) -> _Reply:
    if status in _STOPS:
        cause, problem = _STOPS[status]
        return _Reply(problem=problem, stops=cause)
    for its_status, words, link, detail in _ABOUT_THE_PAGE:
        if status == its_status and re.search(words, message, re.IGNORECASE):
            return _Reply(Page("", link, "jina", detail=detail), passing=status == 422)
    problem = f"Jina answered HTTP {status}: {keys.without_keys(message)[:200]}".removesuffix(": ")
    if status == 429:
        return _Reply(problem=problem, signal=Signal.THROTTLED, passing=True)
    return (
        _Reply(problem=problem, signal=Signal.FAILED, passing=True)
        if status >= 500
        else _Reply(problem=problem, passing=status == 422)
    )


class Jina:
    def __init__(self, hub: Hub, client: WebClient, robots: Robots, settings: Settings) -> None:
        self._hub, self._client, self._robots, self._settings = hub, client, robots, settings
        self._address, self._key = URL(f"{setup.jina_address()}/"), keys.key("JINA_API_KEY")
        self._proxy = Proxies().for_url(self._address)
        self._rpm = REQUESTS_A_MINUTE[bool(self._key)] if setup.jina_address() == setup.JINA else None
        # The hub learns the limit from the first bill, so until then requests go one at a time.
        self._alone: asyncio.Lock | None = asyncio.Lock() if self._rpm else None
        self._session: aiohttp.ClientSession | None = None
        self._refusal: Unfinished | None = None

    async def fetch(self, url: URL, job: Job) -> Page:
        if refusal := await self._client.refusal_to_hand_on(url) or await self._robots.refusal(url, job.rank):
            return replace(failed(refusal), fetcher="jina")
        tries = 0
        while True:
            # The site's turn is taken and not held: waiting for the reader must not block direct requests.
            await self._hub.release(await self._hub.pages.lease_host(url.raw_host or "", job.rank))
            reply, excused = await self._attempt(url, job, tries + 1)
            tries += not excused or reply.page is not None
            if reply.page and (not reply.passing or tries >= TRIES_FOR_A_PAGE):
                return reply.page
            if not reply.passing or tries >= TRIES:
                raise self._refusal or Unfinished(Cause.READER, reply.problem)
            if not excused:
                await anyio.sleep(BACKOFF * 3 ** (tries - 1) * random.uniform(0.75, 1.25))

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    async def _attempt(self, url: URL, job: Job, number: int) -> tuple[_Reply, bool]:
        if self._alone:
            async with self._alone:
                if self._alone:
                    outcome = await self._buy(url, job, number)
                    self._alone = None if outcome[0].signal is Signal.ANSWERED else self._alone
                    return outcome
        return await self._buy(url, job, number)

    async def _buy(self, url: URL, job: Job, number: int) -> tuple[_Reply, bool]:
        if self._refusal:
            raise Unfinished(self._refusal.cause, self._refusal.detail)
        chosen = setup.reads_with_jina(self._settings)
        worst_case = self._cost(TOKEN_BUDGET)
        attempt = Attempt(digest("jina", str(url)), job, "jina", worst_case, pool="reader", number=number)
        async with holding(self._hub, await self._hub.calls.admit(attempt)) as lease:
            reply, wait = await self._send(url)
            if reply.stops:
                # As a fallback, the reader's trouble costs its pages and not the whole run.
                self._refusal = Unfinished(reply.stops if chosen else Cause.READER, reply.problem)
                if chosen:
                    await self._hub.stop(reply.stops, reply.problem)
            bill = Bill(
                self._cost(reply.tokens) if reply.tokens is not None else None if self._key else 0,
                reply.signal if chosen or reply.signal is Signal.ANSWERED else Signal.ABANDONED,
                Usage(tokens_out=reply.tokens or 0),
                RateLimits(self._rpm, retry_after=wait or None),
                problem="" if reply.page else reply.stops or reply.signal,
            )
            with anyio.CancelScope(shield=True):
                excused = await self._hub.calls.settle(lease, bill)
        if not chosen:
            await anyio.sleep(min(wait, 60))
        return reply, excused

    async def _send(self, url: URL) -> tuple[_Reply, float]:
        try:
            async with self._opened().post(
                self._address, json={"url": str(url)}, proxy=self._proxy, allow_redirects=False
            ) as response:
                body = bytearray()
                while len(body) <= MOST_BYTES and (chunk := await response.content.readany()):
                    body += chunk
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError):
            problem = f"Jina cannot be reached at {self._address.raw_host}"
            return _Reply(problem=problem, signal=Signal.UNREACHABLE, passing=True), 0
        except (aiohttp.ClientError, OSError):
            return _Reply(
                tokens=None, problem="Jina's reply broke off", signal=Signal.FAILED, passing=True
            ), 0
        return _read_reply(response.status, body), retry_after(response.headers) or 0

    def _cost(self, tokens: int) -> int:
        return math.ceil(tokens / TOKENS_PER_MICRO_DOLLAR) if self._key else 0

    def _opened(self) -> aiohttp.ClientSession:
        if self._session is None:
            seconds = min(180, math.ceil(self._settings.page_timeout))
            headers = {
                "Accept": "application/json",
                "X-Timeout": str(seconds),
                "X-Token-Budget": str(TOKEN_BUDGET),
            }
            if self._key:
                headers["Authorization"] = f"Bearer {self._key}"
            if self._settings.protocol != "official":
                # Addresses are no evidence, and would be paid for twice: here and at the judge.
                headers |= {"X-Retain-Images": "none", "X-Retain-Links": "text"}
            if self._settings.refetch:
                headers["X-No-Cache"] = "true"
            self._session = aiohttp.ClientSession(
                # The hub limits requests. Waiting for a pool's connection would run down the clock.
                connector=aiohttp.TCPConnector(limit=0),
                headers=headers,
                timeout=stall_timeout(seconds + 60, connect=20),
            )
        return self._session
