import asyncio
import errno
import socket
import ssl

import pytest

from drb_async.errors import Cause, Unfinished
from drb_async.records.pages import Link
from drb_async.web import connectivity
from tests.fakes.web import stall

pytestmark = pytest.mark.anyio
FACT = "The bridge opened in 1932."


async def outcomes(visit, urls):
    ends = await asyncio.gather(*map(visit, urls), return_exceptions=True)
    return [end.cause if isinstance(end, Unfinished) else end.link for end in ends]


@pytest.mark.parametrize("error", [socket.EAI_AGAIN, socket.EAI_NONAME])
async def test_with_no_network_all_is_soon_unfinished_and_a_rerun_reads_it(run, site, names, error):
    site.default = lambda _: FACT
    names |= dict.fromkeys(names, error)
    urls = [site.at(f"/{n}", f"{host}.test") for n in range(50) for host in "abcd"]
    async with run(host_rps=20) as visit:
        assert set(await outcomes(visit, urls)) == {Cause.NETWORK}
    assert names.lookups <= 8
    names |= dict.fromkeys(names, "127.0.0.1")
    async with run() as visit:
        assert set(await outcomes(visit, urls)) == {Link.READABLE}


async def test_with_no_network_not_every_host_is_tried(run, site, names):
    names.down = True
    async with run() as visit:
        for n in range(200):
            assert await outcomes(visit, [site.at("/", f"{n}.test")]) == [Cause.NETWORK]
    assert names.lookups == connectivity.HOSTS_TRIED


async def test_a_run_whose_only_link_is_dead_finishes(run, site):
    async with run() as visit:
        assert (await visit(site.at("/", "gone.test"))).detail == "no such host"
    site.down()
    async with run() as visit:
        assert (await visit(site.at("/", "a.test"))).detail == "the connection was refused"


@pytest.mark.usefixtures("lasting")
async def test_hosts_are_dead_when_another_answers_and_no_page_is_requested_to_show_it(run, site, names):
    names["lame.test"] = socket.EAI_AGAIN
    dead = [site.at("/", f"{name}.test") for name in ("lame", "x", "y", "z")]
    dead.append(site.at("/", "b.test").replace("http:", "https:"))
    async with run() as visit:
        found = await outcomes(visit, [*dead, site.add("/alive", FACT, "a.test")])
    assert found == [Link.UNREACHABLE] * 5 + [Link.READABLE]
    assert site.hits == {"/alive": 1}


async def test_a_page_from_an_earlier_command_vouches_for_the_network(run, site, names):
    alive, dead = site.add("/alive", FACT, "a.test"), [site.at("/", f"{n}.test") for n in range(5)]
    async with run() as visit:
        await visit(alive)
    names["a.test"] = socket.EAI_NONAME
    async with run() as visit:
        await visit(alive)
        assert await outcomes(visit, dead[:1]) == [Cause.NETWORK]
    names["a.test"] = "127.0.0.1"
    async with run() as visit:
        await visit(alive)
        assert set(await outcomes(visit, dead)) == {Link.UNREACHABLE}


async def test_certificates_that_all_fail_are_our_trouble(run, site, monkeypatch):
    async def distrust(**_):
        raise ssl.SSLCertVerificationError("unable to get local issuer certificate")

    async with run() as visit:
        await visit(site.add("/plain", FACT, "a.test"))
        monkeypatch.setattr("aiohappyeyeballs.start_connection", distrust)
        urls = [site.at("/", f"{host}.test").replace("http:", "https:") for host in "bcd"]
        assert await outcomes(visit, urls) == [Cause.NETWORK] * 3


@pytest.mark.usefixtures("lasting")
async def test_a_lone_host_that_connects_and_then_stalls_is_a_timeout(run, site):
    async with run(page_timeout=0.2) as visit:
        assert (await visit(site.add("/", stall, "a.test"))).link is Link.TIMEOUT


@pytest.mark.parametrize("what", ["names", "connections"])
async def test_an_outage_is_waited_out(run, site, names, what):
    site.default = lambda _: FACT
    async with run() as visit:
        await visit(site.at("/before", "a.test"))
        names.down = what == "names"
        if what == "connections":
            site.down()
        urls = [site.at(f"/{n}", f"{host}.test") for n in range(10) for host in "abc"]
        waiting = asyncio.create_task(outcomes(visit, [*urls, site.at("/", "gone.test")]))
        await asyncio.sleep(0.6)
        assert not waiting.done()
        names.down = False
        if what == "connections":
            site.up()
        assert await waiting == [Link.READABLE] * 30 + [Link.UNREACHABLE]


async def test_an_endless_outage_leaves_pages_unfinished(run, site, names, monkeypatch):
    monkeypatch.setattr(connectivity, "PATIENCE", 0.2)
    async with run() as visit:
        await visit(site.add("/before", FACT, "a.test"))
        names.down = True
        assert await outcomes(visit, [site.at("/", "b.test")]) == [Cause.NETWORK]
        lookups = names.lookups
        assert await outcomes(visit, [site.at("/", "c.test")]) == [Cause.NETWORK]
    assert names.lookups == lookups


async def test_a_stop_ends_the_wait_for_the_network(run, site, names):
    async with run() as visit:
        await visit(site.add("/before", FACT, "a.test"))
        names.down = True
        waiting = asyncio.create_task(outcomes(visit, [site.at("/", "b.test"), site.at("/", "c.test")]))
        await asyncio.sleep(0.1)
        await visit.hub.stop(Cause.INTERRUPTED)
        assert await waiting == [Cause.INTERRUPTED] * 2


async def test_running_out_of_file_descriptors_kills_no_link(run, site, monkeypatch):
    def refuse(**_):
        raise OSError(errno.EMFILE, "Too many open files")

    async with run() as visit:
        with monkeypatch.context() as patch:
            patch.setattr("aiohappyeyeballs.start_connection", refuse)
            assert await outcomes(visit, [site.add("/a", FACT)]) == [Cause.NETWORK]


async def test_a_host_that_was_given_up_is_tried_again_in_the_same_process(run, site, names):
    url, names.down = site.add("/a", FACT, "a.test"), True
    async with run() as visit:
        assert await outcomes(visit, [url]) == [Cause.NETWORK]
        names.down = False
        visit.hub.pages.unfetched.clear()
        visit.web.try_again()
        assert await outcomes(visit, [url]) == [Link.READABLE]
