"""What a request that got no reply says about its link."""

import errno
import os
import socket
import ssl
import sys
from enum import Enum, auto

import aiohttp
from msgspec import Struct

from drb_async.records.pages import Link
from drb_async.web.addresses import PRIVATE, PrivateAddress

_OUR_ERRORS = {errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM, errno.ENOSPC, errno.EDQUOT}
_NO_SUCH_NAME = {socket.EAI_NONAME, getattr(socket, "EAI_NODATA", socket.EAI_NONAME)}
# macOS and Windows also say "no such name" when they cannot reach a name server.
RESOLVER_KNOWS_WHEN_OFFLINE = sys.platform == "linux"
GATEWAY_ERRORS = (502, 503, 504)


class Symptom(Enum):
    LINK = auto()  # whatever the state of our network
    DENIAL = auto()  # something said no, which a captive portal or a firewall does too
    DISTRUST = auto()  # a certificate that we do not trust, as are all when our own roots are missing
    BROKE_OFF = auto()  # we were connected, and then either end may have gone
    SILENCE = auto()  # nothing answered
    US = auto()


class FetchFailure(Struct, frozen=True):
    link: Link
    detail: str
    symptom: Symptom = Symptom.LINK
    status: int | None = None


UNKNOWN_ISSUER = FetchFailure(Link.UNREACHABLE, "a bad certificate: its issuer is unknown", Symptom.DISTRUST)
_NO_LOCAL_ISSUER = 20  # OpenSSL's code


def failure_of(error: Exception, *, proxied: bool) -> FetchFailure:
    if isinstance(error, OSError) and error.errno in _OUR_ERRORS:
        return FetchFailure(
            Link.UNREACHABLE, f"this machine ran short: {os.strerror(error.errno)}", Symptom.US
        )
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return proxy_said(error.status)
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return _distrusted(error.certificate_error)
    if isinstance(error, aiohttp.ClientSSLError | ssl.SSLError):
        return FetchFailure(Link.UNREACHABLE, "TLS failed", Symptom.DENIAL)
    if isinstance(error, aiohttp.ClientConnectorError):
        return _unconnected(error, proxied=proxied)
    if isinstance(error, aiohttp.ConnectionTimeoutError):
        return FetchFailure(Link.TIMEOUT, "no connection in time", Symptom.SILENCE)
    if isinstance(error, TimeoutError):
        stalled = isinstance(error, aiohttp.SocketTimeoutError)
        return FetchFailure(
            Link.TIMEOUT, "the reply stalled" if stalled else "an endless reply", Symptom.BROKE_OFF
        )
    if isinstance(error, aiohttp.ClientResponseError):
        # Its status of 400 is aiohttp's own: the server never sent it.
        return FetchFailure(Link.UNREACHABLE, "a reply that is not HTTP, or has oversized headers")
    if isinstance(error, ValueError):
        return FetchFailure(Link.UNREACHABLE, "a malformed address")
    return FetchFailure(Link.UNREACHABLE, "the reply broke off or was garbled", Symptom.BROKE_OFF)


def proxy_said(status: int) -> FetchFailure:
    symptom = Symptom.SILENCE if status >= 500 else Symptom.US
    return FetchFailure(Link.UNREACHABLE, f"the proxy answered HTTP {status}", symptom)


def _distrusted(error: Exception) -> FetchFailure:
    if getattr(error, "verify_code", None) == _NO_LOCAL_ISSUER:
        return UNKNOWN_ISSUER
    reason = getattr(error, "verify_message", "not trusted")
    return FetchFailure(Link.UNREACHABLE, f"a bad certificate: {reason}", Symptom.DISTRUST)


def _unconnected(error: aiohttp.ClientConnectorError, *, proxied: bool) -> FetchFailure:
    cause = error.os_error
    if isinstance(cause, ConnectionResetError):
        return FetchFailure(Link.UNREACHABLE, "the connection was reset", Symptom.SILENCE)
    if proxied:
        return FetchFailure(Link.UNREACHABLE, "the proxy cannot be reached", Symptom.US)
    if isinstance(cause, PrivateAddress):
        return FetchFailure(Link.REFUSED, PRIVATE, Symptom.DENIAL)
    if isinstance(cause, socket.gaierror) and cause.errno in _NO_SUCH_NAME:
        symptom = Symptom.DENIAL if RESOLVER_KNOWS_WHEN_OFFLINE else Symptom.SILENCE
        return FetchFailure(Link.UNREACHABLE, "no such host", symptom)
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return FetchFailure(Link.UNREACHABLE, "the name lookup failed", Symptom.SILENCE)
    if cause.errno == errno.ECONNREFUSED:
        return FetchFailure(Link.UNREACHABLE, "the connection was refused", Symptom.DENIAL)
    return FetchFailure(Link.UNREACHABLE, "no route to the host", Symptom.SILENCE)
