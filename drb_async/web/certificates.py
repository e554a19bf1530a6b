"""Some servers leave out the certificates between theirs and a root. We download them, as browsers do."""

import asyncio
import ssl
import warnings
from collections.abc import Awaitable, Callable
from contextlib import suppress

import aiohttp
from cryptography import x509
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.x509.oid import AuthorityInformationAccessOID
from cryptography.x509.verification import PolicyBuilder, Store, VerificationError
from yarl import URL

MOST_MISSING = 3
_MALFORMED = (ValueError, x509.InvalidVersion, x509.DuplicateExtension, x509.UnsupportedGeneralNameType)


class Peek(aiohttp.Fingerprint):
    """As a request's `ssl`, keeps the server's certificate and hangs up before anything is sent."""

    def __init__(self) -> None:
        super().__init__(bytes(32))
        self.certificate = b""

    def check(self, transport: asyncio.Transport) -> None:
        self.certificate = transport.get_extra_info("ssl_object").getpeercert(binary_form=True)
        super().check(transport)


class Certificates:
    def __init__(self, tls: ssl.SSLContext, download: Callable[[URL], Awaitable[bytes]]) -> None:
        self._download = download
        self._issuers: dict[str, x509.Certificate] = {}
        self._roots = []
        for root in tls.get_ca_certs(binary_form=True):
            # A few old roots break today's rules.
            with suppress(*_MALFORMED), warnings.catch_warnings(action="ignore"):
                self._roots.append(x509.load_der_x509_certificate(root))

    async def pin(self, host: str, certificate: bytes) -> aiohttp.Fingerprint | None:
        """Trusts this one certificate if it leads to a root. What is downloaded never becomes a root."""
        with suppress(*_MALFORMED, x509.ExtensionNotFound):
            verifier = PolicyBuilder().store(Store(self._roots)).build_server_verifier(x509.DNSName(host))
            chain = [x509.load_der_x509_certificate(certificate)]
            while len(chain) <= MOST_MISSING and (issuer := await self._issuer_of(chain[-1])):
                chain.append(issuer)
                with suppress(VerificationError):
                    verifier.verify(chain[0], chain[1:])
                    return aiohttp.Fingerprint(chain[0].fingerprint(SHA256()))
        return None

    async def _issuer_of(self, certificate: x509.Certificate) -> x509.Certificate | None:
        for way in certificate.extensions.get_extension_for_class(x509.AuthorityInformationAccess).value:
            address = str(way.access_location.value)
            # By convention these are plain HTTP, which needs no certificate in its turn.
            if way.access_method == AuthorityInformationAccessOID.CA_ISSUERS and address.startswith("http:"):
                if address not in self._issuers:
                    self._issuers[address] = x509.load_der_x509_certificate(
                        await self._download(URL(address))
                    )
                return self._issuers[address]
        return None
