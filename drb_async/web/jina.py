"""Pages through the Jina reader: paid for like a judge call, with the errors that it hides in HTTP 200."""

import asyncio
import math
import random

import aiohttp
import anyio
from msgspec.structs import replace
from yarl import URL

from drb_async import keys
from drb_async.errors import Cause, Unfinished
from drb_async.hub.hub import Hub, holding
from drb_async.records.calls import Attempt, Bill, Job, RateLimits, Signal, Usage
from drb_async.records.identity import digest
from drb_async.records.pages import Page
from drb_async.settings import Settings
from drb_async.web import setup
from drb_async.web.client import Client, stall_timeout
from drb_async.web.direct import failed
from drb_async.web.jina_format import Answer, answer_of
from drb_async.web.proxies import Proxies
from drb_async.web.requester import retry_after
from drb_async.web.robots import Robots

TOKEN_BUDGET = 500_000  # a longer page is refused whole, so this bounds its cost and cuts nothing
TOKENS_PER_MICRO_DOLLAR = 20
REQUESTS_A_MINUTE = {False: 20, True: 500}  # without and with a key
MOST_BYTES = 16 << 20
TRIES, TRIES_FOR_A_PAGE = 4, 2
BACKOFF = 0.5


class Jina:
    def __init__(self, hub: Hub, client: Client, robots: Robots, settings: Settings) -> None:
        self._hub, self._client, self._robots, self._settings = hub, client, robots, settings
        self._address, self._key = URL(f"{setup.jina_address()}/"), keys.key("JINA_API_KEY")
        self._proxy = Proxies().for_url(self._address)
        self._rpm = REQUESTS_A_MINUTE[bool(self._key)] if setup.jina_address() == setup.JINA else None
        # The hub learns the limit from the first bill, so until then requests go one at a time.
        self._alone: asyncio.Lock | None = asyncio.Lock() if self._rpm else None
        self._session: aiohttp.ClientSession | None = None
        self._shut_out: Unfinished | None = None

    async def fetch(self, url: URL, job: Job) -> Page:
        if refusal := await self._client.refusal_to_hand_on(url) or await self._robots.refusal(url, job.rank):
            return replace(failed(refusal), fetcher="jina")
        tries = 0
        while True:
            # The site's turn is taken and not held: waiting for the reader must not block direct requests.
            await self._hub.release(await self._hub.pages.lease_host(url.raw_host or "", job.rank))
            answer, excused = await self._attempt(url, job, tries + 1)
            tries += not excused or answer.page is not None
            if answer.page and (not answer.passing or tries >= TRIES_FOR_A_PAGE):
                return answer.page
            if not answer.passing or tries >= TRIES:
                raise self._shut_out or Unfinished(Cause.READER, answer.problem)
            if not excused:
                await anyio.sleep(BACKOFF * 3 ** (tries - 1) * random.uniform(0.75, 1.25))

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    async def _attempt(self, url: URL, job: Job, number: int) -> tuple[Answer, bool]:
        if self._alone:
            async with self._alone:
                if self._alone:
                    outcome = await self._buy(url, job, number)
                    self._alone = None if outcome[0].signal is Signal.ANSWERED else self._alone
                    return outcome
        return await self._buy(url, job, number)

    async def _buy(self, url: URL, job: Job, number: int) -> tuple[Answer, bool]:
        if self._shut_out:
            raise Unfinished(self._shut_out.cause, self._shut_out.detail)
        chosen = setup.reads_with_jina(self._settings)
        worst_case = self._cost(TOKEN_BUDGET)
        attempt = Attempt(digest("jina", str(url)), job, "jina", worst_case, pool="reader", number=number)
        async with holding(self._hub, await self._hub.calls.admit(attempt)) as lease:
            answer, wait = await self._send(url)
            if answer.stops:
                # As a fallback, the reader's trouble costs its pages and not the whole run.
                self._shut_out = Unfinished(answer.stops if chosen else Cause.READER, answer.problem)
                if chosen:
                    await self._hub.stop(answer.stops, answer.problem)
            bill = Bill(
                self._cost(answer.tokens) if answer.tokens is not None else None if self._key else 0,
                answer.signal if chosen or answer.signal is Signal.ANSWERED else Signal.ABANDONED,
                Usage(tokens_out=answer.tokens or 0),
                RateLimits(self._rpm, retry_after=wait or None),
                problem="" if answer.page else answer.stops or answer.signal,
            )
            with anyio.CancelScope(shield=True):
                excused = await self._hub.calls.settle(lease, bill)
        if not chosen:
            await anyio.sleep(min(wait, 60))
        return answer, excused

    async def _send(self, url: URL) -> tuple[Answer, float]:
        try:
            async with self._opened().post(
                self._address, json={"url": str(url)}, proxy=self._proxy, allow_redirects=False
            ) as response:
                body = bytearray()
                while len(body) <= MOST_BYTES and (chunk := await response.content.readany()):
                    body += chunk
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError):
            problem = f"Jina cannot be reached at {self._address.raw_host}"
            return Answer(problem=problem, signal=Signal.UNREACHABLE, passing=True), 0
        except (aiohttp.ClientError, OSError):
            return Answer(
                tokens=None, problem="Jina's reply broke off", signal=Signal.FAILED, passing=True
            ), 0
        return answer_of(response.status, body), retry_after(response.headers)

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
