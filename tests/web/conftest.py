import asyncio
import os
import socket
from contextlib import asynccontextmanager

import pytest
from aiohttp import web

from drb_async.hub.hub import open_hub
from drb_async.records.calls import Job
from drb_async.settings import Settings
from drb_async.web import addresses, connectivity, failures, jina, requester
from drb_async.web.web import Web
from tests.fakes.web import FakeWeb, many_hosts


class Names(dict):
    """Stands in for DNS: a name maps to its addresses, or to the error that a lookup gives."""

    down = False
    lookups = 0

    def __call__(self, host, port, *_):
        self.lookups += 1
        found = socket.EAI_AGAIN if self.down else self.get(host, socket.EAI_NONAME)
        if isinstance(found, int):
            raise socket.gaierror(found, "no answer")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, port)) for address in found.split()]


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """No test looks up a real name, uses the developer's proxy or waits long between tries."""
    known = Names({f"{name}.test": "127.0.0.1" for name in "abcd"})
    monkeypatch.setattr(addresses, "getaddrinfo", known)
    monkeypatch.setattr(failures, "RESOLVER_KNOWS_WHEN_OFFLINE", True)
    monkeypatch.setattr(connectivity, "LONGEST_PAUSE", 0.2)
    for module in (requester, jina):
        monkeypatch.setattr(module, "BACKOFF", 0.005)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    return known


@pytest.fixture
def site():
    with FakeWeb(hosts=3) as web:
        yield web


@pytest.fixture
def inside(site, monkeypatch):
    """Lets 127.0.0.1 pass for a public address. Returns the URL of a page on one that stays private."""
    if not many_hosts():
        pytest.skip("this system has one loopback address")
    monkeypatch.setattr(addresses, "is_public", lambda address: str(address) == "127.0.0.1")
    return site.add("/inside", "The staff's salaries are listed here.", host=1)


def slowly(text, seconds, content_type="text/html"):
    """A reply whose bytes keep coming, as on a crowded line."""

    async def handle(request):
        response = web.StreamResponse(headers={"Content-Type": content_type})
        await response.prepare(request)
        for _ in range(round(seconds / 0.02)):
            await response.write(b" ")
            await asyncio.sleep(0.02)
        await response.write(text.encode())
        return response

    return handle


@pytest.fixture
def lasting(monkeypatch):
    """Every failure has lasted while other hosts answered, so it is settled at once."""

    async def yes(*_):
        return True

    monkeypatch.setattr("drb_async.web.web.SETTLING_SECONDS", 0)
    monkeypatch.setattr(Web, "_others_answer", yes)


class Visitor:
    def __init__(self, hub, settings):
        self.hub, self.web = hub, Web(hub, settings)

    async def __call__(self, url):
        link = await self.web.visit(url, Job("agent", "task", "citations"))
        page = await self.hub.pages.load(url)
        assert page.link is link
        return page


@pytest.fixture
def run(tmp_path):
    """`async with run() as visit` is one command; all of a test's commands share one run.db."""

    @asynccontextmanager
    async def command(**changes):
        usual = {"out": tmp_path / "out", "fetcher": "direct", "allow_private_hosts": True, "host_rps": 1000}
        settings = Settings(**usual | changes)
        async with open_hub(settings) as hub:
            visit = Visitor(hub, settings)
            try:
                yield visit
            finally:
                await visit.web.close()

    return command
