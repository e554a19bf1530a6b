"""Follows a link with plain HTTP requests."""

from http.cookies import CookieError

import aiohttp
from msgspec.structs import replace
from yarl import URL

from drb_async.records.calls import Job
from drb_async.records.pages import Link, Page
from drb_async.web.addresses import as_spelled
from drb_async.web.client import Download
from drb_async.web.credentials import Credentials
from drb_async.web.failures import FetchFailure
from drb_async.web.links import with_status
from drb_async.web.requester import PASSING_SYMPTOMS, Requester
from drb_async.web.robots import Robots
from drb_async.web.text.formats import Format, Parsed
from drb_async.web.text.parsers import Parsers

MOST_REDIRECTS = 20
ENDLESS = FetchFailure(Link.UNREACHABLE, "a redirect loop")


class Direct:
    def __init__(
        self, requester: Requester, parsers: Parsers, robots: Robots, credentials: Credentials
    ) -> None:
        self._credentials = credentials
        self._requester, self._parsers, self._robots = requester, parsers, robots

    async def fetch(self, url: URL, job: Job) -> Page:
        trail = [url]
        page = await self._follow(trail, job.rank)
        return arrived(failed(page) if isinstance(page, FetchFailure) else page, "direct", trail)

    async def _follow(self, trail: list[URL], rank: int) -> Page | FetchFailure:
        # Publishers send a visitor round a circle of redirects to set a cookie. No other page sees it.
        jar: aiohttp.CookieJar | None = None
        sent: set[tuple[URL, str]] = set()
        while True:
            url = trail[-1]
            cookies = jar.filter_cookies(url).values() if jar else ()
            cookie = "; ".join(f"{one.key}={one.coded_value}" for one in cookies)
            if (url, cookie) in sent or len(sent) > MOST_REDIRECTS:
                return ENDLESS
            sent.add((url, cookie))
            # The user's headers go with the first request alone.
            headers = {"Cookie": cookie} if cookie else {} if trail[1:] else self._credentials.headers(url)
            reply = await self._robots.refusal(url, rank) or await self._requester.request(url, rank, headers)
            if isinstance(reply, FetchFailure):
                return reply
            page, onward = await read(reply, self._parsers)
            if not onward:
                return page
            try:
                if "Set-Cookie" in reply.headers:
                    jar = jar or aiohttp.CookieJar(unsafe=True, quote_cookie=False)
                    jar.update_cookies_from_headers(reply.headers.getall("Set-Cookie"), url)
                target = as_spelled(onward, url)
            except (ValueError, CookieError):
                return FetchFailure(Link.UNREACHABLE, "a malformed redirect", status=reply.status)
            if target == url and not reply.location:
                return page  # it only reloads itself
            trail.append(target)


async def read(reply: Download, parsers: Parsers) -> Parsed:
    """Closes the reply."""
    try:
        if reply.kind is Format.OTHER:
            media = reply.headers.get("Content-Type", "").partition(";")[0]
            detail = f"not text, PDF or DOCX ({ascii(media[:80])[1:-1] or 'no type given'})"
            reading = Parsed(Page("", Link.UNSUPPORTED, "", detail=detail))
        elif not reply.size or reply.status in (404, 410):
            reading = Parsed(Page("", Link.NO_TEXT, "", detail="an empty reply"), reply.location or "")
        else:
            reading = await parsers.read(reply.body, reply.size, reply.kind, reply.charset)
    finally:
        reply.close()
    return Parsed(with_status(reading.page, reply.status), reading.onward if reply.status < 400 else "")


def failed(failure: FetchFailure) -> Page:
    return Page(
        "",
        failure.link,
        "",
        http_status=failure.status,
        detail=failure.detail,
        passing=failure.symptom in PASSING_SYMPTOMS,
    )


def arrived(page: Page, fetcher: str, trail: list[URL]) -> Page:
    """`trail` runs from the cited URL to the last one that it led to."""
    return replace(page, fetcher=fetcher, final_url=str(trail[-1]), redirects=tuple(map(str, trail[1:])))
