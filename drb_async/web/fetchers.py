"""Which fetcher reads a page, and which one `auto` tries next."""

from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import cache

from msgspec.structs import replace
from yarl import URL

from drb_async.errors import Cause, Unfinished, UsageError
from drb_async.hub.hub import Hub
from drb_async.records.calls import Job
from drb_async.records.pages import Link, Page
from drb_async.settings import Settings
from drb_async.web import setup
from drb_async.web.addresses import as_spelled
from drb_async.web.client import WebClient
from drb_async.web.connectivity import Connectivity
from drb_async.web.credentials import Credentials
from drb_async.web.direct import Direct
from drb_async.web.jina import Jina
from drb_async.web.links import screen_address
from drb_async.web.requester import Requester
from drb_async.web.robots import Robots
from drb_async.web.text.formats import SCAN
from drb_async.web.text.parsers import Parsers

Fetch = Callable[[URL, Job], Awaitable[Page]]


class Fetchers:
    def __init__(self, hub: Hub, settings: Settings, stored: deque[str]) -> None:
        """`stored` names pages that were read before, whose hosts can show that the network works."""
        self._opened = AsyncExitStack()
        client, parsers, self._credentials = WebClient(settings), Parsers(), Credentials(settings)
        self._opened.push_async_callback(client.close)
        self._opened.push_async_callback(parsers.close)
        self.connectivity = Connectivity(hub, client, stored)
        requester = Requester(hub, client, self.connectivity)
        robots = Robots(requester, obey=settings.robots)
        self._client, self._settings = client, settings
        self._ours: list[Fetch] = []  # those that connect from this machine
        self._direct = Direct(requester, parsers, robots, self._credentials).fetch
        if settings.fetcher in ("auto", "direct"):
            self._ours.append(self._direct)
        if settings.fetcher in ("auto", "browser") and (executable := _chromium(settings)):

            @cache
            def browser() -> Fetch:
                """Playwright takes long to import, and most runs of `auto` start without needing it."""
                from drb_async.web.browser import Browser

                opened = Browser(executable, requester, parsers, robots, settings)
                self._opened.push_async_callback(opened.close)
                return opened.fetch

            self._ours.append(lambda url, job: browser()(url, job))
        self._jina: Fetch | None = None
        if setup.uses_jina(settings):
            jina = Jina(hub, client, robots, settings)
            self._opened.push_async_callback(jina.close)
            self._jina = jina.fetch

    async def fetch(self, url: str, job: Job) -> Page:
        try:
            address = as_spelled(url)
        except ValueError:
            return Page(url, Link.UNREACHABLE, "direct", detail="a malformed address")
        trail = {address}

        async def read(fetch: Fetch) -> Page:
            page = await fetch(address, job)
            trail.update(URL(hop, encoded=True) for hop in page.redirects)
            return screen_address(replace(page, url=url))

        if self._credentials.covers(address):
            return self._credentials.redacted(await read(self._direct), address)
        if self._jina and await self._starts_with_jina(address):
            return await read(self._jina)
        first, *fallbacks = self._ours
        page = await read(first)
        # Plain HTTP gives every route of a single-page site the same text.
        routed = page.link is Link.READABLE and page.fetcher == "direct" and address.fragment
        if not (routed or page.link in (Link.BLOCKED, Link.NO_TEXT)) or page.detail == SCAN:
            return page
        unfinished = None
        for fallback in [*fallbacks, self._jina] if self._jina else fallbacks:
            try:
                if fallback is self._jina and not await self._are_public(trail):
                    continue
                other = await read(fallback)
            except Unfinished as error:
                unfinished = error
                continue
            if other.link in (Link.READABLE, Link.NOT_FOUND, Link.PAYWALL, Link.ROBOTS):
                return other
            if other.link is Link.TIMEOUT and page.link is not Link.BLOCKED:
                page = other  # it may have text, which did not arrive
        if unfinished and not page.passing:
            raise unfinished  # with its fallbacks working, this run might have read the page
        return page

    async def _starts_with_jina(self, url: URL) -> bool:
        """Only --fetcher jina itself hands over a private address."""
        if self._settings.fetcher == "jina" or not setup.reads_with_jina(self._settings):
            return self._settings.fetcher == "jina"
        private = await self._client.is_private(url)
        return not (self._settings.allow_private_hosts if private is None else private)

    async def _are_public(self, trail: set[URL]) -> bool:
        """A name that only the proxy knows may be an intranet's."""
        for url in trail:
            private = self._credentials.covers(url) or await self._client.is_private(url)
            if private is None and not self._client.uses_proxy(url):
                raise Unfinished(Cause.NETWORK, "the name lookup failed")
            if private is not False:
                return False
        return True

    async def close(self) -> None:
        await self._opened.aclose()


def _chromium(settings: Settings) -> str | None:
    """None if `auto` finds no browser set up."""
    try:
        return setup.chromium(settings)
    except UsageError as error:
        if settings.fetcher == "auto" and not settings.chromium:
            return None
        # `check_settings` has passed, so this is a worker on another machine.
        raise Unfinished(Cause.READER, str(error)) from error
