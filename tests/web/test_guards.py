import pytest
from aiohttp import web

from drb_async.errors import Cause, Unfinished, UsageError
from drb_async.records.pages import Link
from drb_async.settings import Settings
from drb_async.web.addresses import PrivateAddress, Resolver, looks_private
from drb_async.web.setup import check_settings
from tests.fakes.serving import Server
from tests.fakes.web import redirect, reply

pytestmark = pytest.mark.anyio
FACT = "The bridge opened in 1932."
PRIVATE = """127.0.0.1 127.1 0x7f.1 2130706433 0177.0.0.1 127.0.0.1. 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1
169.254.1.1 100.64.0.1 198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1%eth0 fd00::1 fec0::1 ff02::1
::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::a00:1 2002:a00:1:: localhost localhost. a.localhost
intranet nas.local"""


def test_private_hosts_are_told_from_public_ones_without_a_lookup():
    assert [host for host in PRIVATE.split() if not looks_private(host)] == []
    public = ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822", "example.org", "163.com"]
    assert [host for host in public if looks_private(host)] == []


async def test_only_a_names_public_addresses_are_offered_for_connection(names):
    names |= {"mixed.test": "10.0.0.1 93.184.216.34", "tunnel.test": "198.18.0.7"}
    resolver = Resolver(allow_private=False)
    assert [one["host"] for one in await resolver.resolve("mixed.test")] == ["93.184.216.34"]
    assert await resolver.resolve("tunnel.test")
    with pytest.raises(PrivateAddress):
        await resolver.resolve("a.test")


async def test_our_own_machine_is_refused_by_default(run, site, tmp_path):
    hosts = [
        "127.0.0.1",
        "127.1",
        "2130706433",
        "[::ffff:127.0.0.1]",
        "localhost",
        "a.test",
        "１２７.０.０.１",
    ]
    urls = [*(site.add("/a", FACT, host) for host in hosts), (tmp_path / "notes.txt").as_uri(), "data:,hello"]
    async with run(allow_private_hosts=False) as visit:
        assert {(await visit(url)).link for url in urls} == {Link.REFUSED}
    assert not site.hits


async def test_a_redirect_cannot_lead_inside(run, site, names, inside):
    names["inside.test"] = site.hosts[1]
    hops = [
        redirect(inside),
        redirect(site.at("/inside", "inside.test")),
        reply(f'<meta http-equiv="refresh" content="0;url={inside}">'),
    ]
    async with run(allow_private_hosts=False) as visit:
        for n, hop in enumerate(hops):
            assert (await visit(site.add(f"/{n}", hop))).link is Link.REFUSED
    assert site.hits == {"/0": 1, "/1": 1, "/2": 1}


@pytest.fixture
def proxy(monkeypatch):
    """Answers in every site's place, with the status that the path names."""

    async def answer(request):
        server.seen.append(request)
        return web.Response(text=FACT, status=int(request.path[1:]))

    app = web.Application()
    app.router.add_route("*", "/{status}", answer)
    with Server(app) as server:
        server.seen = []
        monkeypatch.setenv("http_proxy", f"http://me:secret@127.0.0.1:{server.port}")
        yield server


@pytest.mark.usefixtures("lasting")
async def test_the_proxy_is_used_and_netrc_is_not(run, proxy, site, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("default login me password hunter2")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    async with run(allow_private_hosts=False) as visit:
        assert (await visit("http://far.test/200")).text == FACT
        assert (await visit("http://a.test/200")).link is Link.REFUSED
        assert (await visit("http://gone.test/502")).link is Link.UNREACHABLE
    assert "a.test" not in {request.host for request in proxy.seen}
    assert {"Proxy-Authorization", "Authorization"} & set(proxy.seen[0].headers) == {"Proxy-Authorization"}
    monkeypatch.setenv("no_proxy", "b.test")
    async with run() as visit:
        await visit(site.add("/near", FACT, "b.test"))
    assert not any("Authorization" in name for name in site.requests[0][3])


@pytest.mark.parametrize("status", [403, 407, 503, None])
async def test_a_proxy_that_lets_nothing_through_kills_no_link(run, proxy, status):
    if status is None:
        proxy.down()
    async with run() as visit:
        with pytest.raises(Unfinished) as caught:
            await visit(f"http://far.test/{status}")
    assert caught.value.cause is Cause.NETWORK
    assert "secret" not in caught.value.detail


def test_a_proxy_that_we_cannot_use_is_not_bypassed(monkeypatch):
    monkeypatch.setenv("all_proxy", "socks5://127.0.0.1:1")
    with pytest.raises(UsageError, match="ALL_PROXY is not an HTTP proxy"):
        check_settings(Settings())
    check_settings(Settings(offline=True))


async def test_robots_txt_is_read_once_and_only_when_asked_for(run, site):
    site.add("/robots.txt", reply("User-agent: *\nDisallow: /closed", content_type="text/plain"))
    async with run() as visit:
        assert (await visit(site.add("/closed/1", FACT))).text == FACT
    async with run(robots=True) as visit:
        assert (await visit(site.add("/closed/2", FACT))).link is Link.ROBOTS
        assert (await visit(site.add("/hop", redirect("/closed/2")))).link is Link.ROBOTS
        assert (await visit(site.add("/open", FACT))).text == FACT
    assert (site.hits["/robots.txt"], site.hits["/closed/2"]) == (1, 0)


async def test_the_longest_rule_of_our_own_group_decides(run, site):
    rules = "User-agent: *\nDisallow: /\n\nUser-agent: other\nUser-Agent: DRB-async # us\n"
    rules += "Disallow: /a\nAllow: /a/b\nDisallow: /*.pdf$\nDisallow: /报告\nDisallow:"
    site.add("/robots.txt", reply(rules, content_type="text/plain"))
    site.default = lambda _: FACT
    paths = ["/", "/a", "/a/b/c", "/x.pdf", "/x.pdf.html", "/x.pdf/y.pdf", "/%E6%8A%A5%E5%91%8A"]
    async with run(robots=True) as visit:
        assert [path for path in paths if (await visit(site.at(path))).text] == ["/", "/a/b/c", "/x.pdf.html"]
