"""One HTTP request to a cited site: guarded, bounded in time and bytes, and following no redirect."""

import asyncio
import ssl
import sys
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from functools import cached_property
from tempfile import SpooledTemporaryFile
from typing import IO, TYPE_CHECKING

import aiohttp
import anyio
from multidict import CIMultiDictProxy
from yarl import URL

from drb_async.records.pages import Link
from drb_async.settings import Settings
from drb_async.web.addresses import PRIVATE, Resolver, literal, looks_private
from drb_async.web.failures import (
    GATEWAY_ERRORS,
    UNKNOWN_ISSUER,
    FetchFailure,
    Symptom,
    failure_of,
    proxy_said,
)
from drb_async.web.setup import Proxies
from drb_async.web.text.formats import MOST_BYTES, SNIFFED, Format, format_of

if TYPE_CHECKING:
    from drb_async.web.certificates import Certificates

PRODUCT = "drb-async"
HEADERS = {
    "User-Agent": f"Mozilla/5.0 (compatible; {PRODUCT}; citation checker)",
    "Accept": "text/html,application/xhtml+xml,application/pdf,text/plain;q=0.9,*/*;q=0.8",
}
REDIRECTS = (301, 302, 303, 307, 308)
IN_MEMORY = 256 * 1024
AWAITING_A_PARSER = {False: 256, True: 64}  # bodies in memory, and in files
CONNECT_SECONDS = 20.0
# Times --page-timeout. Our own downloads share one line, so a reply that keeps arriving gets this long.
CEILING = 40


@dataclass
class Download:
    """Whoever receives one closes it."""

    url: URL
    status: int
    headers: CIMultiDictProxy[str]
    charset: str | None
    body: IO[bytes]
    size: int = 0
    kind: Format = Format.TEXT
    held: ExitStack = field(default_factory=ExitStack)

    @property
    def location(self) -> str | None:
        return self.headers.get("Location") if self.status in REDIRECTS else None

    def read(self) -> bytes:
        self.body.seek(0)
        return self.body.read()

    def close(self) -> None:
        self.held.close()


class WebClient:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._proxies = Proxies()
        self._resolver = Resolver(allow_private=settings.allow_private_hosts)
        self._sessions: dict[bool, aiohttp.ClientSession] = {}
        self._incomplete: set[URL] = set()  # origins that leave out part of their certificate's chain
        self._awaiting_parser = {large: asyncio.Semaphore(most) for large, most in AWAITING_A_PARSER.items()}
        self._connect_seconds = min(CONNECT_SECONDS, 0.75 * settings.page_timeout)
        _allow_many_sockets()

    def refusal(self, url: URL) -> FetchFailure | None:
        """Why the URL may not be requested, as far as its spelling tells."""
        if url.scheme not in ("http", "https"):
            return FetchFailure(Link.REFUSED, "not an http or https address")
        if not url.raw_host:
            return FetchFailure(Link.UNREACHABLE, "a malformed address")
        if not self._settings.allow_private_hosts and looks_private(url.raw_host):
            return FetchFailure(Link.REFUSED, PRIVATE)
        return None

    async def refusal_to_hand_on(self, url: URL) -> FetchFailure | None:
        """The same, for a URL to which someone else will connect."""
        if refusal := self.refusal(url):
            return refusal
        return FetchFailure(Link.REFUSED, PRIVATE) if await self._resolver.leads_inside(url) else None

    async def is_private(self, url: URL) -> bool | None:
        """Whether no third party should see the URL, whatever we may request. None if its name is unknown."""
        host = url.raw_host or ""
        if url.raw_password or looks_private(host):
            return True
        return False if literal(host) else await self._resolver.has_private_address(host)

    def uses_proxy(self, url: URL) -> bool:
        return self._proxies.for_url(url) is not None

    async def send(
        self,
        url: URL,
        headers: Mapping[str, str] | None = None,
        method: str = "GET",
        data: bytes | None = None,
        tls: aiohttp.Fingerprint | None = None,
    ) -> Download | FetchFailure:
        proxy = self._proxies.for_url(url)
        if refusal := await self.refusal_to_hand_on(url) if proxy else self.refusal(url):
            return refusal
        session = self._session(proxied=proxy is not None)
        try:
            async with session.request(
                method,
                url,
                headers=headers,
                data=data,
                proxy=proxy,
                ssl=tls or True,
                allow_redirects=False,
            ) as response:
                if proxy and url.scheme == "http" and (failure := _perhaps_from_proxy(response)):
                    return failure
                reply = await _download(url, response)
        except (aiohttp.ClientError, OSError, ValueError) as error:
            failure = failure_of(error, proxied=proxy is not None)
            if failure is UNKNOWN_ISSUER and not tls and (pin := await self._pin(url)):
                return await self.send(url, headers, method, data, pin)
            return failure
        if isinstance(reply, Download):
            # The caller still holds its host's slot, so fetching slows to the parsers' pace.
            place = self._awaiting_parser[reply.size > IN_MEMORY]
            with ExitStack() as unless_cancelled:
                unless_cancelled.callback(reply.close)
                await place.acquire()
                unless_cancelled.pop_all()
            reply.held.callback(place.release)
        return reply

    async def reaches(self, url: URL) -> bool:
        """Whether a new lookup and connection to the URL's host succeed. Most need no request."""
        with anyio.move_on_after(self._connect_seconds / 2), suppress(OSError, ValueError):
            if self._proxies.for_url(url) or url.origin() in self._incomplete:
                reply = await self.send(url, method="HEAD")
                if isinstance(reply, FetchFailure):
                    return reply.symptom is Symptom.LINK
                reply.close()
                return True
            host = url.raw_host or ""
            places = [host] if literal(host) else [one["host"] for one in await self._resolver.resolve(host)]
            tls, name = (self._tls, host) if url.scheme == "https" else (None, None)
            for place in sorted(places, key=lambda place: ":" in place):
                with suppress(OSError):
                    _, writer = await asyncio.open_connection(place, url.port, ssl=tls, server_hostname=name)
                    writer.transport.abort()
                    return True
        return False

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context()

    @cached_property
    def _certificates(self) -> "Certificates":
        from drb_async.web.certificates import Certificates

        return Certificates(self._tls, self._body)

    async def _pin(self, url: URL) -> aiohttp.Fingerprint | None:
        from drb_async.web.certificates import Peek

        await self.send(url, tls=(peek := Peek()))
        if pin := await self._certificates.pin(url.raw_host or "", peek.certificate):
            self._incomplete.add(url.origin())
        return pin

    async def _body(self, url: URL) -> bytes:
        if isinstance(reply := await self.send(url), FetchFailure):
            return b""
        with closing(reply):
            return reply.read()

    def _session(self, *, proxied: bool) -> aiohttp.ClientSession:
        if proxied not in self._sessions:
            # The user's own proxy may well have a private address.
            resolver = Resolver(allow_private=True) if proxied else self._resolver
            self._sessions[proxied] = aiohttp.ClientSession(
                # Most hosts are met once, so idle connections would soon use up the file descriptors.
                connector=aiohttp.TCPConnector(resolver=resolver, limit=0, keepalive_timeout=2),
                timeout=stall_timeout(self._settings.page_timeout, connect=self._connect_seconds),
                headers=HEADERS,
                cookie_jar=aiohttp.DummyCookieJar(),
                read_bufsize=64 * 1024,
                max_line_size=64 * 1024,
                max_field_size=64 * 1024,
                max_headers=256,
            )
        return self._sessions[proxied]


def stall_timeout(seconds: float, *, connect: float) -> aiohttp.ClientTimeout:
    return aiohttp.ClientTimeout(CEILING * seconds, connect=connect, sock_read=seconds)


async def _download(url: URL, response: aiohttp.ClientResponse) -> Download | FetchFailure:
    with ExitStack() as held:
        body = held.enter_context(SpooledTemporaryFile(IN_MEMORY))
        reply = Download(url, response.status, response.headers, response.charset, body)
        head = b""
        while not reply.location and (chunk := await response.content.readany()):
            if len(head) < SNIFFED:
                head += chunk[:SNIFFED]
                reply.kind = format_of(head, response.content_type)
            reply.size += len(chunk)
            most = MOST_BYTES[reply.kind]
            if len(head) >= SNIFFED and max(reply.size, response.content_length or 0) > most:
                if response.status >= 400 or reply.kind is Format.OTHER:
                    break
                return FetchFailure(Link.TOO_LARGE, f"more than {most >> 20} MB", status=response.status)
            body.write(chunk)
        reply.size, reply.held = body.tell(), held.pop_all()
        return reply


def _perhaps_from_proxy(response: aiohttp.ClientResponse) -> FetchFailure | None:
    """Without TLS, a proxy's own errors look like the site's."""
    if response.status == 403 and "X-Squid-Error" not in response.headers:
        return FetchFailure(Link.BLOCKED, "HTTP 403", Symptom.SILENCE, 403)
    return proxy_said(response.status) if response.status in (403, 407, *GATEWAY_ERRORS) else None


def _allow_many_sockets() -> None:
    """macOS starts a program with 256 file descriptors, and Linux with 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < 8192:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 <= hard < 8192 else 8192, hard))
