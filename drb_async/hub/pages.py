"""Cited pages: each is fetched once, and its host sets the pace."""

from collections import Counter

import anyio

from drb_async.errors import UNCHECKED, Cause, Unfinished
from drb_async.hub import files
from drb_async.hub.dispatch import Dispatcher
from drb_async.hub.hosts import Hosts
from drb_async.hub.leases import Leases
from drb_async.records.calls import Job
from drb_async.records.pages import Link, Page
from drb_async.store import pages, unchecked
from drb_async.store.writer import Writer


class Pages:
    def __init__(
        self, writer: Writer, leases: Leases, counts: Counter[str], dispatcher: Dispatcher, host_rps: float
    ) -> None:
        self._writer, self._leases, self._counts, self._dispatcher = writer, leases, counts, dispatcher
        self._hosts = Hosts(host_rps, dispatcher.refuse_if_stopped)
        self.unfetched: dict[str, Unfinished] = {}
        self.refetch: set[str] = set()

    async def lease(self, url: str) -> Link | int:
        """The stored outcome, or else a lease on the URL for the caller to fetch it."""
        lease = await self._leases.exclusive(("page", url))
        try:
            if failure := self.unfetched.get(url):
                raise Unfinished(failure.cause, failure.detail)
            edited = await self._writer.run(files.changed, url) if url.startswith("file:") else []
            link = None if edited or url in self.refetch else await self._writer.run(pages.link_of, url)
            if link is None:
                self._dispatcher.refuse_if_stopped()
                return lease
        except BaseException:
            self._leases.release(lease)
            raise
        self._leases.release(lease)
        return link

    async def save(self, page: Page) -> None:
        self.refetch.discard(page.url)
        self._counts["pages"] += 1
        await self._writer.run(pages.save, page)

    async def read_file(self, url: str) -> bytes | Page:
        """A file under --sources, or why there is none."""
        found = await self._writer.run(files.locate, url)
        try:
            return found if isinstance(found, Page) else await anyio.Path(found).read_bytes()
        except OSError as error:
            raise Unfinished(Cause.READER, f"the file cannot be read ({error.strerror})") from None

    async def give_up(self, url: str, cause: Cause, detail: str) -> None:
        """The page is unchecked. It is tried again late in the run, and by the next command."""
        self.unfetched[url] = Unfinished(cause, detail)
        if cause in UNCHECKED:
            await self._writer.run(unchecked.note, url, cause, detail)

    async def failed(self, url: str, cause: Cause, detail: str) -> float:
        """A real request failed. Returns the seconds since the first that did."""
        return await self._writer.run(unchecked.failed, url, cause, detail)

    async def elsewhere(self, site: str) -> list[str]:
        return await self._writer.run(pages.elsewhere, site)

    async def note_read(self, job: Job, url: str, cited: str = "") -> None:
        """Call it once the page has been visited: its change or arrival then reopens the job's results."""
        await self._writer.run(pages.note_read, job, url, cited)

    async def text_bytes(self, url: str) -> int:
        return await self._writer.run(pages.text_bytes, url)

    async def load(self, url: str) -> Page:
        """A stored page, with its text."""
        page = await self._writer.run(pages.load, url)
        if page is None:
            raise KeyError(url)
        return page

    async def lease_host(self, host: str, rank: int) -> int:
        """Waits for the turn to send one request to the host."""
        self._dispatcher.refuse_if_stopped()
        await self._hosts.acquire(host, rank)
        try:
            self._dispatcher.refuse_if_stopped()
        except Unfinished:
            self._hosts.release(host)
            raise
        return self._leases.grant(lambda: self._hosts.release(host))

    async def pause_host(self, host: str, seconds: float) -> None:
        self._hosts.pause(host, seconds)
