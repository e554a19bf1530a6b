"""Real TLS servers on loopback, under a root that only these tests trust."""

import ssl
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import pytest
from aiohttp import web
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import AuthorityInformationAccessOID, ExtendedKeyUsageOID

from drb_async.records.pages import Link
from tests.fakes.serving import Server
from tests.fakes.web import reply

pytestmark = pytest.mark.anyio
FACT = "The canal reopened in May."


class Holder(NamedTuple):
    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey


def issue(name, issuer=None, issuer_at=None):
    """A name with a dot is a server's, and any other an authority's."""
    key, is_authority, now = ec.generate_private_key(ec.SECP256R1()), "." not in name, datetime.now(UTC)
    subject, signer = x509.Name.from_rfc4514_string(f"CN={name}"), issuer.key if issuer else key
    uses = x509.KeyUsage(True, False, False, False, False, is_authority, False, False, False)
    extensions = [
        (x509.BasicConstraints(is_authority, None), True),
        (uses, True),
        (x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False),
        (x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False),
    ]
    if not is_authority:
        extensions.append((x509.SubjectAlternativeName([x509.DNSName(name)]), False))
        extensions.append((x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), False))
    if issuer_at:
        address = x509.UniformResourceIdentifier(issuer_at)
        way = x509.AccessDescription(AuthorityInformationAccessOID.CA_ISSUERS, address)
        extensions.append((x509.AuthorityInformationAccess([way]), False))
    builder = x509.CertificateBuilder(
        issuer.certificate.subject if issuer else subject,
        *(subject, key.public_key(), x509.random_serial_number()),
        *(now - timedelta(days=1), now + timedelta(days=1)),
    )
    for extension, critical in extensions:
        builder = builder.add_extension(extension, critical)
    return Holder(builder.sign(signer, SHA256()), key)


@pytest.fixture
def root(tmp_path, monkeypatch):
    holder = issue("Root")
    (tmp_path / "roots.pem").write_bytes(holder.certificate.public_bytes(Encoding.PEM))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "roots.pem"))
    return holder


@pytest.fixture
def publish(site):
    def at(holder, host="b.test"):
        der = reply(holder.certificate.public_bytes(Encoding.DER), content_type="application/pkix-cert")
        return site.add(f"/{holder.certificate.subject.rfc4514_string()[3:]}.cer", der, host)

    return at


@pytest.fixture
def serve(tmp_path):
    """Serves a.test with that one certificate. Returns its URL and the requests that reach it."""
    requests = []

    async def page(request):
        requests.append(request.path)
        return web.Response(text=FACT)

    def start(holder):
        key = holder.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        (tmp_path / "server.pem").write_bytes(holder.certificate.public_bytes(Encoding.PEM) + key)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(tmp_path / "server.pem")
        app = web.Application()
        app.router.add_get("/{path:.*}", page)
        return f"https://a.test:{servers.enter_context(Server(app, tls=tls)).port}", requests

    with ExitStack() as servers:
        yield start


async def test_missing_certificates_are_downloaded_once_and_the_page_is_read(run, site, root, publish, serve):
    upper = issue("Upper", root)
    lower = issue("Lower", upper, publish(upper))
    url, requests = serve(issue("a.test", lower, publish(lower)))
    async with run() as visit:
        assert [(await visit(f"{url}/{n}")).text for n in (1, 2)] == [FACT, FACT]
        assert (requests, site.hits) == (["/1", "/2"], {"/Lower.cer": 1, "/Upper.cer": 1})
        # It is the only host that has answered, and must serve to show that the network works.
        assert (await visit("http://gone.test/")).link is Link.UNREACHABLE


@pytest.mark.parametrize("flaw", ["its own root", "another name", "no address", "no certificate there"])
async def test_a_chain_that_cannot_be_trusted_gets_no_request(run, site, root, publish, serve, flaw):
    issuer = issue("Issuer", None if flaw == "its own root" else root)
    addresses = {"no address": None, "no certificate there": site.add("/junk", FACT, "b.test")}
    name = "c.test" if flaw == "another name" else "a.test"
    url, requests = serve(issue(name, issuer, addresses.get(flaw, publish(issuer))))
    async with run() as visit:
        page = await visit(url)
    assert (page.link, requests) == (Link.UNREACHABLE, [])
    assert "a bad certificate" in page.detail


async def test_a_certificate_cannot_send_us_to_a_private_address(run, site, inside, root, publish, serve):
    issuer = issue("Issuer", root)
    url, _ = serve(issue("a.test", issuer, publish(issuer, host=1)))
    async with run(allow_private_hosts=False) as visit:
        assert (await visit(url)).link is Link.UNREACHABLE
    assert not site.hits
