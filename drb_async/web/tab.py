"""One page in the browser: answers its requests, and reads it once it has come to rest."""

import asyncio
import base64
import io
import time
from contextlib import closing, suppress
from typing import Any

import anyio
from playwright.async_api import BrowserContext, CDPSession, Error
from playwright.async_api import Page as Window
from yarl import URL

from drb_async.errors import Cause, Unfinished
from drb_async.records.pages import Link, Page
from drb_async.settings import Settings
from drb_async.web.client import Download
from drb_async.web.direct import ENDLESS, MOST_REDIRECTS, failed, read
from drb_async.web.failures import FetchFailure, Symptom
from drb_async.web.links import with_status
from drb_async.web.requester import Requester
from drb_async.web.robots import Robots
from drb_async.web.text.formats import MOST_BYTES, Format
from drb_async.web.text.parsers import Parsers

MOST_REQUESTS = 150
MOST_BYTES_IN_ALL = 48 << 20
# How long a page must keep still: with text, and with none, when a timer may yet bring some.
REST, LONG_REST = 1.0, 6.0
# Past --page-timeout, a page with less text than this is waited for while it loads, up to this many times.
LITTLE_TEXT, CEILING = 1000, 10
_NEEDED = ("Script", "XHR", "Fetch", "Preflight")
_DROPPED_HEADERS = (
    "accept-encoding",
    "content-disposition",
    "content-encoding",
    "content-length",
    "transfer-encoding",
    "host",
    "connection",
)
_STALLED = Page("", Link.TIMEOUT, "", detail="its scripts or their data did not arrive")
# -1 until the document has been parsed, which on a busy machine can look like rest.
_TEXT_LENGTH = """document.URL == "about:blank" || document.readyState == "loading"
    ? -1 : document.body?.innerText.length ?? 0"""
_HTML = f"""() => {{
    const shadowRoots = [];
    const collect = root => root.querySelectorAll("*").forEach(element => {{
        if (element.shadowRoot) shadowRoots.push(element.shadowRoot), collect(element.shadowRoot);
    }});
    collect(document);
    return document.documentElement.getHTML({{shadowRoots}}).slice(0, {MOST_BYTES[Format.HTML] + 1});
}}"""


class Tab:
    def __init__(
        self, requester: Requester, parsers: Parsers, robots: Robots, settings: Settings, rank: int
    ) -> None:
        self._requester, self._parsers, self._robots = requester, parsers, robots
        self._settings, self._rank = settings, rank
        self.trail: list[URL] = []
        self._status = 200
        self._ended: Page | None = None  # by something that there is no need to render
        self._lost: FetchFailure | None = None  # a request that our own network may have cost
        self._answering: set[asyncio.Task[None]] = set()
        self._error: BaseException | None = None
        self._few_at_once = asyncio.Semaphore(6)
        self._requests = self._bytes = self._navigations = 0
        self._last_activity = self._loaded = self._began = time.monotonic()

    async def read(self, context: BrowserContext, url: URL) -> Page | None:
        """None if our network was down meanwhile."""
        window = await context.new_page()
        # Playwright's own routing does not see redirects.
        session = await context.new_cdp_session(window)
        frame = (await session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        session.on("Fetch.requestPaused", lambda event: self._spawn(session, event, frame))
        await session.send("Fetch.enable")
        navigation = asyncio.create_task(session.send("Page.navigate", {"url": str(url)}))
        try:
            page = await self._at_rest(window)
        finally:
            tasks = [navigation, *self._answering]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        if self._lost and self._lost.symptom is Symptom.US:
            raise Unfinished(Cause.NETWORK, self._lost.detail)
        return page if not self._lost or await self._requester.was_online(self.trail[-1]) else None

    async def _at_rest(self, window: Window) -> Page:
        length, page = -1, None
        while True:
            await anyio.sleep(0.1)
            if self._navigations:
                continue
            if ended := self._ending():
                return ended
            left = self._seconds_left(length)
            try:
                with anyio.fail_after(max(self._settings.page_timeout, 5.0)):
                    now = await window.evaluate(_TEXT_LENGTH)
                    if now < 0 or abs(now - length) > length // 100:
                        length, page, self._last_activity = now, None, time.monotonic()
                    rest = 0 if self._answering else time.monotonic() - self._last_activity
                    if rest < REST and left > 0:
                        continue
                    html = None if page else await window.evaluate(_HTML)
            except TimeoutError:
                return Page("", Link.TIMEOUT, "", detail="its scripts hang the browser")
            except Error as error:
                if "crashed" in error.message:
                    return Page("", Link.UNSUPPORTED, "", detail="it crashed the browser's tab")
                if window.is_closed() or left <= 0:
                    raise
                continue  # it went elsewhere while we looked
            page = page or await self._parse(html or "")
            if not self.trail:
                raise Error("it asked for no page")
            if page.link is Link.READABLE or rest >= LONG_REST or left <= 0:
                stalled = self._answering or (self._lost and self._lost.link is Link.TIMEOUT)
                return _STALLED if stalled and page.link is Link.NO_TEXT else page

    def _seconds_left(self, length: int) -> float:
        """Waiting for the host's turn, or on a crowded line, is our slowness and not the page's."""
        loading = self._answering or time.monotonic() < self._loaded + REST
        allowed = self._settings.page_timeout * (CEILING if loading and length < LITTLE_TEXT else 1)
        return self._began + allowed + self._requests / self._settings.host_rps - time.monotonic()

    def _ending(self) -> Page | None:
        if self._error:
            raise self._error
        return self._ended

    async def _parse(self, html: str) -> Page:
        if len(body := html.encode(errors="replace")) > MOST_BYTES[Format.HTML]:
            return Page("", Link.TOO_LARGE, "", detail="its scripts made it too large")
        reading = await self._parsers.read(io.BytesIO(body), len(body), Format.RENDERED, "utf-8")
        return with_status(reading.page, self._status)

    def _spawn(self, session: CDPSession, event: dict[str, Any], frame: str) -> None:
        def done(task: asyncio.Task[None]) -> None:
            self._answering.discard(task)
            self._error = self._error or (None if task.cancelled() else task.exception())

        task = asyncio.create_task(self._answer(session, event, frame))
        self._answering.add(task)
        task.add_done_callback(done)

    async def _answer(self, session: CDPSession, event: dict[str, Any], frame: str) -> None:
        request, reply = event["request"], None
        headers = {
            name: value for name, value in request["headers"].items() if name.lower() not in _DROPPED_HEADERS
        }
        data = b"".join(
            base64.b64decode(part.get("bytes", "")) for part in request.get("postDataEntries", ())
        )
        with suppress(ValueError):
            url = URL(request["url"], encoded=True)
            if event["resourceType"] == "Document" and event["frameId"] == frame:
                reply = await self._navigate(url, headers, request["method"], data or None)
            elif event["resourceType"] in _NEEDED:
                reply = await self._load(url, headers, request["method"], data or None)
        command, answer = "Fetch.failRequest", {"errorReason": "Aborted"}
        if reply:
            with closing(reply):
                command, answer = "Fetch.fulfillRequest", _for_chromium(reply)
        with suppress(Error):  # the page no longer wants it
            await session.send(command, {"requestId": event["requestId"], **answer})

    async def _navigate(
        self, url: URL, headers: dict[str, str], method: str, data: bytes | None
    ) -> Download | None:
        self.trail.append(url)
        self._navigations += 1
        try:
            reply = (
                ENDLESS
                if len(self.trail) > MOST_REDIRECTS
                else await self._robots.refusal(url, self._rank)
                or await self._requester.request(url, self._rank, headers, method, data)
            )
            if isinstance(reply, FetchFailure):
                self._ended = failed(reply)
            elif reply.location or (
                reply.kind is Format.HTML and reply.size and reply.status not in (404, 410)
            ):
                self._status = reply.status
                return reply
            else:
                self._ended = (await read(reply, self._parsers)).page
            return None
        finally:
            self._navigations -= 1
            self._last_activity = self._began = time.monotonic()

    async def _load(
        self, url: URL, headers: dict[str, str], method: str, data: bytes | None
    ) -> Download | None:
        if self._requests >= MOST_REQUESTS:
            return None
        self._requests += 1
        async with self._few_at_once:
            if self._bytes > MOST_BYTES_IN_ALL:
                return None
            reply = await self._requester.once(url, self._rank, headers, method, data)
        self._last_activity = self._loaded = time.monotonic()
        if isinstance(reply, FetchFailure):
            self._lost = self._lost if reply.symptom is Symptom.LINK else reply
            return None
        self._bytes += reply.size
        if reply.kind in (Format.OTHER, Format.PDF, Format.DOCX):
            reply.close()
            return None
        return reply


def _for_chromium(reply: Download) -> dict[str, Any]:
    return {
        "responseCode": reply.status,
        "responsePhrase": "OK",  # without one, Chromium refuses a status that it does not know
        "responseHeaders": [
            {"name": name, "value": value.encode(errors="ignore").decode()}
            for name, value in reply.headers.items()
            if name.lower() not in _DROPPED_HEADERS
        ],
        "body": base64.b64encode(reply.read()).decode(),
    }
