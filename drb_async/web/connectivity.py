"""Tells a dead host from our own network being down, by way of cited hosts that answered before.

It contacts no address of its own choosing.
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio
from yarl import URL

from drb_async.errors import Cause, Unfinished
from drb_async.hub.hub import Hub, holding
from drb_async.records.pages import Link
from drb_async.web.addresses import is_this_machine
from drb_async.web.client import WebClient
from drb_async.web.failures import FetchFailure, Symptom

log = logging.getLogger(__name__)

PATIENCE = 3600.0
LONGEST_PAUSE = 5.0
WITNESSES = 256
ASKED_AT_ONCE = 3
# While nothing at all has answered: how many hosts may be dead by chance, and how many we try.
DEAD_BY_CHANCE = 2
HOSTS_TRIED = 50


class Connectivity:
    def __init__(self, hub: Hub, client: WebClient, stored: deque[str]) -> None:
        self._hub, self._client = hub, client
        self._witnesses: dict[str, URL] = {}  # by host, the one that we have left alone longest first
        self._stored = stored  # witnesses for a rerun that has only dead links left
        self._first_requests: dict[str, asyncio.Event] = {}  # set when a host's first request has ended
        self._failed: dict[str, str] = {}  # hosts that failed before any answered, and how
        self._in_flight: set[str] = set()
        self._given_up: set[str] = set()
        self._tls_works = False
        self._distrusted: set[str] = set()
        self._one_check = asyncio.Lock()
        self._up_at = self._back_at = self._checked_at = float("-inf")
        self._down_since: float | None = None

    def answered(self, url: URL) -> None:
        host = url.raw_host or ""
        if is_this_machine(host):
            return
        self._tls_works |= url.scheme == "https"
        self._witnesses.pop(host, None)
        self._witnesses[host] = url
        if len(self._witnesses) > WITNESSES:
            del self._witnesses[next(iter(self._witnesses))]
        for waiting in self._in_flight:
            self._first_requests[waiting].set()

    def try_again(self) -> None:
        """Hosts that were given up get a new request: the network may have come back."""
        for host in self._given_up - self._in_flight:
            self._first_requests.pop(host, None)
        self._given_up.clear()

    @asynccontextmanager
    async def attempt(self, url: URL) -> AsyncIterator[None]:
        """Until some host answers, each is sent one request, so that a run with no network ends quickly."""
        host = url.raw_host or ""
        if self._witnesses or is_this_machine(host):
            if self._out_of_patience():
                await self._wait_for_network(time.monotonic())
            yield
            return
        if first := host not in self._first_requests:
            self._first_requests[host] = asyncio.Event()
            self._in_flight.add(host)
        else:
            await self._first_requests[host].wait()
        try:
            if not self._witnesses and (host in self._given_up or len(self._given_up) >= HOSTS_TRIED):
                raise self._nothing_answers(host)
            yield
        finally:
            if first:
                self._first_requests[host].set()
                self._in_flight.discard(host)

    async def counts(self, url: URL, failure: FetchFailure) -> bool:
        """Whether the network worked just after the failure. False means that it was down and is back.

        Raises Unfinished when there is no telling.
        """
        host, failed_at = url.raw_host or "", time.monotonic()
        if is_this_machine(host) and (failure.symptom is not Symptom.SILENCE or failure.link is Link.TIMEOUT):
            return True
        if failure.symptom is Symptom.BROKE_OFF and await self._reaches(url):
            return True
        if failure.symptom is Symptom.DISTRUST:
            return await self._distrust_counts(host, failure, failed_at)
        if not self._witnesses.keys() - {host}:
            self._failed[host] = failure.detail
            await self._look_for_a_witness()
        if self._witnesses.keys() - {host}:
            return await self._wait_for_network(failed_at)
        if failure.symptom is Symptom.DENIAL and len(self._failed) <= DEAD_BY_CHANCE and not self._stored:
            return True
        self._given_up.add(host)
        raise self._nothing_answers(host)

    async def _distrust_counts(self, host: str, failure: FetchFailure, failed_at: float) -> bool:
        self._distrusted.add(host)
        if not self._tls_works:
            self._failed[host] = failure.detail
            await self._look_for_a_witness()
        if self._tls_works:
            return await self._wait_for_network(failed_at)
        if len(self._distrusted) <= DEAD_BY_CHANCE:
            return True
        self._given_up.add(host)
        raise Unfinished(
            Cause.NETWORK, f"no site's certificate is trusted ({failure.detail}); see SSL_CERT_FILE"
        )

    async def _look_for_a_witness(self) -> None:
        async with self._one_check:
            await self._ask_stored_pages()
        # A request in flight may yet be answered.
        until = time.monotonic() + LONGEST_PAUSE
        while not self._witnesses and self._in_flight - self._failed.keys():
            if time.monotonic() > until:
                return
            await anyio.sleep(0.05)

    async def _ask_stored_pages(self) -> None:
        if self._witnesses or self._checked_at > time.monotonic() - 12 * LONGEST_PAUSE:
            return
        hosts: dict[str, URL] = {}
        for stored in list(self._stored):
            page = await self._hub.pages.load(stored)
            # A page that came in a file stands in for its site, which we then leave alone.
            url = URL(page.final_url) if page.fetcher in ("direct", "browser") else URL()
            if url.raw_host and not is_this_machine(url.raw_host):
                hosts[url.raw_host] = url
            elif stored in self._stored:
                self._stored.remove(stored)
            if len(hosts) == ASKED_AT_ONCE:
                break
        if hosts:
            await self._ask(list(hosts.values()))

    async def _wait_for_network(self, since: float) -> bool:
        """One caller checks for all. The others wait here, and so no new work starts in an outage."""
        async with self._one_check:
            while self._up_at < since:
                if self._out_of_patience() and self._checked_at > time.monotonic() - 12 * LONGEST_PAUSE:
                    raise Unfinished(Cause.NETWORK, "no cited site has answered for an hour")
                if await self._ask(list(self._witnesses.values())[:ASKED_AT_ONCE]):
                    break
                if self._down_since is None:
                    self._down_since = time.monotonic()
                    log.warning("Sites that answered before do not. Fetching waits for the network.")
                await anyio.sleep(min(LONGEST_PAUSE, 0.1 + (time.monotonic() - self._down_since) / 4))
            if self._down_since is not None:
                log.warning("The network is back.")
                self._down_since, self._back_at = None, time.monotonic()
            return self._back_at < since

    async def _ask(self, witnesses: list[URL]) -> bool:
        self._checked_at = began = time.monotonic()
        for url in witnesses:
            if await self._reaches(url):
                self.answered(url)
                self._up_at = began
                return True
            if self._witnesses.pop(host := url.raw_host or "", None):
                self._witnesses[host] = url
        return False

    async def _reaches(self, url: URL) -> bool:
        async with holding(self._hub, await self._hub.pages.lease_host(url.raw_host or "", 0)):
            return await self._client.reaches(url)

    def _out_of_patience(self) -> bool:
        return self._down_since is not None and time.monotonic() - self._down_since > PATIENCE

    def _nothing_answers(self, host: str) -> Unfinished:
        how = self._failed.get(host) or next(iter(self._failed.values()))
        return Unfinished(Cause.NETWORK, f"no cited site answers ({how}); check the network and the proxy")
