"""Follows each cited link once, with the chosen fetcher, and stores what came of it."""

import asyncio
import logging
import mimetypes
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from io import BytesIO
from typing import TYPE_CHECKING

import anyio
from msgspec.structs import replace

from drb_async.errors import Cause, Unfinished
from drb_async.hub.gate import Gate
from drb_async.hub.hub import Hub, holding
from drb_async.records.calls import Job
from drb_async.records.pages import Link, Page
from drb_async.settings import Settings
from drb_async.web.text.formats import MOST_BYTES, Format, format_of
from drb_async.web.text.parsers import Parsers

if TYPE_CHECKING:
    from drb_async.web.fetchers import Fetchers

log = logging.getLogger(__name__)

SETTLING_SECONDS = 600.0
CHECK_HOLDS_SECONDS = 5.0
FILES_AT_ONCE = 4
BYTES_IN_MEMORY = 48 << 20  # of text. With its index, a page takes about four times its size


class Web:
    def __init__(self, hub: Hub, settings: Settings) -> None:
        self._hub, self._settings = hub, settings
        self._fetchers: Fetchers | None = None
        self._stored: deque[str] = deque(maxlen=256)
        self._memory = Gate(BYTES_IN_MEMORY)
        self._parsers, self._open_files = Parsers(), asyncio.Semaphore(FILES_AT_ONCE)
        self._one_check = asyncio.Lock()
        # By site: until when it holds, and whether others answered.
        self._checked: dict[str, tuple[float, bool]] = {}

    async def visit(self, url: str, job: Job) -> Link:
        """The link's outcome; `reading` then has its text. `url` is spelled as by `page_url`.

        A page that we could not get raises Unfinished, until its failure has lasted.
        """
        lease = await self._hub.pages.lease(url)
        if isinstance(lease, Link):
            if lease is Link.READABLE:
                self._stored.append(url)
            return lease
        async with holding(self._hub, lease):
            try:
                page = await self._settled(url, job)
            except Unfinished as unfinished:
                log.info("%s: %s", url, unfinished)
                await self._hub.pages.give_up(url, unfinished.cause, unfinished.detail)
                raise
            text = page.text if page.link is Link.READABLE else ""
            now = datetime.now(UTC).isoformat(timespec="seconds")
            await self._hub.pages.save(replace(page, text=text, fetched_at=now))
            return page.link

    @asynccontextmanager
    async def reading(self, url: str, job: Job) -> AsyncIterator[Page]:
        """A stored page, once there is memory for it. Open one at a time, or two may wait for each other."""
        # Small pages count as enough to keep every slot of the judge full, and no more.
        size = max(await self._hub.pages.text_bytes(url), BYTES_IN_MEMORY // (2 * self._settings.concurrency))
        async with self._memory.slot(job.rank, min(size, BYTES_IN_MEMORY)):
            yield await self._hub.pages.load(url)

    def try_again(self) -> None:
        if self._fetchers:
            self._fetchers.connectivity.try_again()

    async def close(self) -> None:
        fetchers, self._fetchers = self._fetchers, None
        with anyio.CancelScope(shield=True):
            if fetchers:
                await fetchers.close()
            await self._parsers.close()

    async def _settled(self, url: str, job: Job) -> Page:
        if url.startswith("file:"):
            async with self._open_files:
                return await _read_file(self._hub, self._parsers, url)
        page = await self._fetch(url, job)
        if not page.passing:
            return page
        cause = Cause.READER if page.link is Link.UNCHECKED else Cause.SITE
        has_lasted = await self._hub.pages.failed(url, cause, page.detail) >= SETTLING_SECONDS
        if has_lasted and await self._others_answer(url, job):
            return page
        raise Unfinished(cause, page.detail)

    async def _fetch(self, url: str, job: Job) -> Page:
        try:
            page = await self._opened().fetch(url, job)
        except Unfinished as failure:
            if failure.cause is not Cause.READER:
                raise
            fetcher = self._settings.fetcher.replace("auto", "direct")
            return Page(url, Link.UNCHECKED, fetcher, detail=failure.detail, passing=True)
        return replace(page, passing=True) if page.link is Link.TIMEOUT else page

    async def _others_answer(self, url: str, job: Job) -> bool:
        """Requests stored pages in the same way, so that a proxy or a reader is tested too."""
        site = "/".join(url.split("/")[:3])
        async with self._one_check:
            until, answered = self._checked.get(site, (0.0, False))
            if until < time.monotonic():
                answered = False
                for other in await self._hub.pages.elsewhere(site):
                    with suppress(Unfinished):
                        page = await self._fetch(other, job)
                        if answered := page.link in (Link.READABLE, Link.NOT_FOUND) and not page.passing:
                            break
                self._checked[site] = time.monotonic() + CHECK_HOLDS_SECONDS, answered
            return answered

    def _opened(self) -> "Fetchers":
        if self._settings.offline:
            raise Unfinished(Cause.OFFLINE, "the page is neither stored nor in --pages")
        if self._fetchers is None:
            from drb_async.web.fetchers import Fetchers

            self._fetchers = Fetchers(self._hub, self._settings, self._stored)
        return self._fetchers


async def _read_file(hub: Hub, parsers: Parsers, url: str) -> Page:
    """The hub reads a cited file's bytes, since a cluster's workers do not have the folder."""
    body = await hub.pages.read_file(url)
    if isinstance(body, Page):
        return body
    kind = format_of(body, mimetypes.guess_type(url)[0] or "")
    if kind is Format.OTHER:
        return Page(url, Link.UNSUPPORTED, "file", detail="not a text document")
    if len(body) > MOST_BYTES[kind]:
        return Page(url, Link.TOO_LARGE, "file", detail=f"more than {MOST_BYTES[kind] >> 20} MB")
    page = (await parsers.read(BytesIO(body), len(body), kind, None)).page
    # A company's note on "Access denied" is no wall.
    if page.text.strip() and page.link is not Link.NO_TEXT:
        page = replace(page, link=Link.READABLE, detail="")
    return replace(page, url=url, fetcher="file")
