"""Each site's robots.txt, requested once."""

import asyncio
import math
import time
from collections import defaultdict

from protego import Protego
from yarl import URL

from drb_async.records.pages import Link
from drb_async.web.addresses import as_spelled
from drb_async.web.client import PRODUCT
from drb_async.web.failures import FetchFailure, Symptom
from drb_async.web.requester import PASSING_SYMPTOMS, Requester

MOST_BYTES = 500 * 1024
MOST_REDIRECTS = 5
# The pages that waited for a failed request share its outcome, and later ones ask again.
FAILURE_SECONDS = 1.0


class Robots:
    def __init__(self, requester: Requester, *, obey: bool) -> None:
        self._requester, self._obey = requester, obey
        self._known: dict[URL, Protego | FetchFailure | None] = {}
        self._expires: dict[URL, float] = {}
        self._asking: dict[URL, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def refusal(self, url: URL, rank: int) -> FetchFailure | None:
        if not self._obey or not url.raw_host:
            return None
        site = url.origin()
        async with self._asking[site]:
            if self._expires.get(site, 0) < time.monotonic():
                self._known[site] = found = await self._load(site / "robots.txt", rank)
                passing = isinstance(found, FetchFailure) and found.symptom in PASSING_SYMPTOMS
                self._expires[site] = time.monotonic() + FAILURE_SECONDS if passing else math.inf
        rules = self._known[site]
        if isinstance(rules, FetchFailure):
            return rules
        allowed = rules is None or rules.can_fetch(str(url), PRODUCT)
        return None if allowed else FetchFailure(Link.ROBOTS, "robots.txt disallows it")

    async def _load(self, url: URL, rank: int) -> Protego | FetchFailure | None:
        for _ in range(MOST_REDIRECTS + 1):
            reply = await self._requester.request(url, rank)
            if isinstance(reply, FetchFailure):
                return None if reply.status else reply
            reply.body.seek(0)
            text = reply.body.read(MOST_BYTES).decode("utf-8-sig", "replace")
            reply.close()
            if reply.status >= 500:
                return FetchFailure(
                    Link.ROBOTS,
                    f"robots.txt gave HTTP {reply.status}, which disallows all",
                    Symptom.BROKE_OFF,
                )
            if not reply.location:
                return Protego.parse(text) if reply.status < 300 else None
            try:
                url = as_spelled(reply.location, url)
            except ValueError:
                break
        return None
