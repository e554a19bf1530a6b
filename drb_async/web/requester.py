"""A request and its retries: each in its host's turn, and none counted while our own network is down."""

import random
import time
from collections.abc import Mapping

import anyio
from yarl import URL

from drb_async.errors import Cause, Unfinished
from drb_async.hub.hub import Hub, holding
from drb_async.hub.pace import retry_after
from drb_async.records.pages import Link
from drb_async.web.client import Download, WebClient
from drb_async.web.connectivity import Connectivity
from drb_async.web.failures import FetchFailure, Symptom
from drb_async.web.links import PASSING

TRIES = 3
TRIES_AFTER_TIMEOUTS = 2
TRIES_WHEN_THROTTLED = 5
BACKOFF = 0.5
LONGEST_WAIT = 120.0
PASSING_SYMPTOMS = (Symptom.SILENCE, Symptom.BROKE_OFF)
_NOT_REQUESTED = FetchFailure(
    Link.BLOCKED, "not requested: the site asked us to stay away for a while", Symptom.SILENCE
)


class Requester:
    def __init__(self, hub: Hub, client: WebClient, connectivity: Connectivity) -> None:
        self._hub, self._client, self._connectivity = hub, client, connectivity
        self._throttling: set[str] = set()  # hosts whose last reply asked us to slow down
        self._served: set[str] = set()  # hosts that have given us a page
        self._closed_until: dict[str, float] = {}  # hosts that waiting has not helped

    async def request(
        self,
        url: URL,
        rank: int,
        headers: Mapping[str, str] | None = None,
        method: str = "GET",
        data: bytes | None = None,
    ) -> Download | FetchFailure:
        """The last reply, or the site's failure. Raises Unfinished if the site had no fair chance."""
        if refusal := self._client.refusal(url):
            return refusal
        tries = 0
        async with self._connectivity.attempt(url):
            while True:
                outcome = await self.once(url, rank, headers, method, data)
                if outcome is _NOT_REQUESTED:
                    if url.raw_host in self._served:
                        raise Unfinished(Cause.SITE, outcome.detail)
                    return outcome  # a host that refused our first requests refused this one too
                if isinstance(outcome, Download):
                    tries += 1
                    if not await self._is_worth_repeating(outcome, tries):
                        return outcome
                    outcome.close()
                elif outcome.symptom is Symptom.LINK:
                    return outcome
                elif await self._connectivity.counts(url, outcome):
                    tries += 1
                    if tries >= (TRIES_AFTER_TIMEOUTS if outcome.link is Link.TIMEOUT else TRIES):
                        if outcome.symptom is Symptom.US:
                            raise Unfinished(Cause.NETWORK, outcome.detail)
                        return outcome
                await anyio.sleep(BACKOFF * min(tries, 2) ** 2 * random.uniform(0.75, 1.25))

    async def once(
        self, url: URL, rank: int, headers: Mapping[str, str] | None, method: str, data: bytes | None
    ) -> Download | FetchFailure:
        host = url.raw_host or ""
        if refusal := self._client.refusal(url) or self._closed(host):
            return refusal
        async with holding(self._hub, await self._hub.pages.lease_host(host, rank)):
            outcome = self._closed(host) or await self._client.send(url, headers, method, data)
        if isinstance(outcome, Download):
            if outcome.status == 511:
                outcome.close()
                return FetchFailure(Link.UNREACHABLE, "the network asks for a login", Symptom.US)
            self._connectivity.answered(url)
            if outcome.status == 200 and url.path != "/robots.txt":
                self._served.add(host)
        return outcome

    def refusal(self, url: URL) -> FetchFailure | None:
        return self._client.refusal(url)

    async def was_online(self, url: URL) -> bool:
        """After a request without retries failed, on behalf of a page at this URL."""
        return await self._connectivity.counts(
            url, FetchFailure(Link.UNREACHABLE, "no reply", Symptom.BROKE_OFF)
        )

    async def _is_worth_repeating(self, reply: Download, tries: int) -> bool:
        host, asked = reply.url.raw_host or "", retry_after(reply.headers) or 0
        if any(name in reply.headers for name in ("cf-mitigated", "x-vercel-mitigated")):
            return False  # a challenge, whatever its status
        if reply.status != 429 and not (reply.status == 503 and asked):
            self._throttling.discard(host)
            self._closed_until.pop(host, None)
            return reply.status in PASSING and tries < TRIES
        if tries == 1:
            self._throttling.add(host)
        spent = tries >= TRIES_WHEN_THROTTLED
        if asked > LONGEST_WAIT or host in self._closed_until or (spent and host in self._throttling):
            # Waiting again for each of this host's pages could take all night.
            self._closed_until[host] = time.monotonic() + asked
            return False
        await self._hub.pages.pause_host(host, asked or BACKOFF * 2**tries)
        return not spent

    def _closed(self, host: str) -> FetchFailure | None:
        return _NOT_REQUESTED if self._closed_until.get(host, 0) > time.monotonic() else None
