"""Where a URL from an untrusted report may lead us."""

import socket
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from socket import getaddrinfo
from urllib.parse import quote, urljoin, urlsplit

import anyio.to_thread
from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from drb_async.records.identity import route_of

Address = IPv4Address | IPv6Address
PRIVATE = "a private address (see --allow-private-hosts)"

_GLOBAL_IPV6 = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Protocol assignments, which older Pythons count as global, and Azure's service address.
_INTERNAL = (ip_network("192.0.0.0/24"), ip_network("168.63.129.16/32"))
# Tunnels such as Clash and Surge answer every lookup from this range, and connect by name themselves.
_TUNNEL = ip_network("198.18.0.0/15")
_UNESCAPED = "%#/:?@!$&'()*+,;=[]"
_LOCAL_SUFFIXES = (".localhost", ".local", ".internal", ".lan", ".home.arpa")


class PrivateAddress(OSError):
    """A name leads only to addresses that we refuse."""


def as_spelled(text: str, base: URL | None = None) -> URL:
    """Escapes stay as they are, for a signature may cover them. Raises ValueError for a malformed URL."""
    text = urljoin(str(base), text.strip()) if base else text
    parts, url = urlsplit(text), URL(text)
    if url.scheme not in ("http", "https") or not url.raw_host:
        return url
    # A Location header that is not UTF-8 arrives with surrogates, which give its bytes back.
    rest = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    if route := route_of(text):
        rest += f"#{route}"
    return URL(f"{url.with_path('')}{quote(rest, _UNESCAPED, errors='surrogateescape')}", encoded=True)


def is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address):
        inner = IPv4Address(address.packed[-4:]) if address in _NAT64 else address.ipv4_mapped
        if inner := inner or address.sixtofour:
            return is_public(inner)
        return address in _GLOBAL_IPV6 and address.is_global
    return address.is_global and not address.is_multicast and not any(address in n for n in _INTERNAL)


def literal(host: str) -> Address | None:
    """The address that a host spells, in any form that a resolver takes: 127.1, 0x7f.1, 2130706433."""
    host = host.rstrip(".")
    with suppress(ValueError, OSError):
        return ip_address(host.partition("%")[0] if ":" in host else socket.inet_aton(host))
    return None


def is_this_machine(host: str) -> bool:
    address = literal(host)
    return address.is_loopback if address else host == "localhost"


def looks_private(host: str) -> bool:
    """What can be told without a lookup."""
    if address := literal(host):
        return not is_public(address)
    name = host.rstrip(".")
    return "." not in name or ":" in name or name.endswith(_LOCAL_SUFFIXES)


class Resolver(AbstractResolver):
    """Connections go only to the addresses that this returns, so a name cannot change after its check."""

    def __init__(self, *, allow_private: bool) -> None:
        self._allow_private = allow_private
        # The event loop's few threads would let two slow lookups hold up every host, and the judge.
        self._threads = anyio.CapacityLimiter(128)

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        found = await self._look_up(host, port, family)
        if allowed := [one for one in found if self._allow_private or _is_outside(one)]:
            return allowed
        raise PrivateAddress(PRIVATE)

    async def has_private_address(self, host: str) -> bool | None:
        """None if the lookup fails."""
        with suppress(OSError, UnicodeError):
            return not all(map(_is_outside, await self._look_up(host, 0, socket.AF_UNSPEC)))
        return None

    async def leads_inside(self, url: URL) -> bool:
        """For a URL that a proxy or a reader will resolve. They may know names that we do not."""
        host = url.raw_host or ""
        if self._allow_private or literal(host):
            return False
        try:
            with anyio.move_on_after(3):
                await self.resolve(host)
        except (OSError, UnicodeError) as error:
            return isinstance(error, PrivateAddress)
        return False

    async def close(self) -> None:
        """There is nothing to close."""

    async def _look_up(self, host: str, port: int, family: socket.AddressFamily) -> list[ResolveResult]:
        found = await anyio.to_thread.run_sync(
            getaddrinfo, host, port, family, socket.SOCK_STREAM, abandon_on_cancel=True, limiter=self._threads
        )
        numeric = socket.AI_NUMERICHOST | socket.AI_NUMERICSERV
        return [
            ResolveResult(hostname=host, host=str(at[0]), port=port, family=kind, proto=proto, flags=numeric)
            for kind, _, proto, _, at in found
        ]


def _is_outside(found: ResolveResult) -> bool:
    address = ip_address(found["host"].partition("%")[0])
    return is_public(address) or address in _TUNNEL
