import asyncio
import time
from itertools import pairwise

import pytest
from aiohttp import web

from drb_async.errors import Cause, Unfinished
from drb_async.records.pages import Link
from drb_async.web.links import full_paper
from tests.fakes.web import WALL, as_html, as_pdf, bomb, hang_up, in_turn, redirect, reply, stall, trickle
from tests.web.conftest import slowly

pytestmark = pytest.mark.anyio
FACT = "The bridge opened in 1932."


async def test_a_page_that_many_want_at_once_is_fetched_once_and_for_good(run, site):
    url, site.latency = site.add("/a", FACT), 0.05
    async with run() as visit:
        pages = await asyncio.gather(*(visit(url) for _ in range(20)))
    async with run(offline=True) as visit:
        assert set(pages) == {await visit(url)}
    assert (pages[0].text, pages[0].fetcher, pages[0].final_url) == (FACT, "direct", url)
    assert pages[0].fetched_at.endswith("+00:00")
    assert site.hits == {"/a": 1}
    assert "drb-async" in site.requests[0][3]["User-Agent"]


async def test_offline_requests_nothing_and_stores_nothing(run, site):
    url = site.add("/a", FACT)
    async with run(offline=True) as visit:
        with pytest.raises(Unfinished) as caught:
            await visit(url)
    assert caught.value.cause is Cause.OFFLINE
    assert not site.hits
    async with run() as visit:
        assert (await visit(url)).text == FACT


async def test_what_will_not_pass_is_requested_once_and_classed(run, site):
    cases = [
        (reply(as_html(FACT), 404), Link.NOT_FOUND),
        (reply(status=410), Link.NOT_FOUND),
        (reply(as_html(FACT * 100), 403), Link.BLOCKED),
        (reply(status=401), Link.BLOCKED),
        (reply(status=402), Link.PAYWALL),
        (reply(status=999), Link.BLOCKED),
        (reply(status=204), Link.NO_TEXT),
        (reply(status=302), Link.UNREACHABLE),
        (reply(as_html(WALL), 503, headers={"cf-mitigated": "challenge"}), Link.BLOCKED),
        (reply(as_html(WALL), content_type="application/pdf"), Link.BLOCKED),
        (reply(b"\x89PNG\r\n\x1a\n" + bytes(5000), content_type="image/png"), Link.UNSUPPORTED),
        (reply(b"PK\x03\x04" + bytes(50)), Link.UNSUPPORTED),
        (reply(b"%PDF-1.7\nand then nothing"), Link.UNSUPPORTED),
        (reply(as_pdf("")), Link.NO_TEXT),
        (reply(as_pdf(FACT), content_type="application/octet-stream"), Link.READABLE),
        (reply(FACT, headers={"X-Policy": "a" * 30_000}), Link.READABLE),
        (reply(FACT, headers={"X-Policy": "a" * 300_000}), Link.UNREACHABLE),
        (bomb(), Link.TOO_LARGE),
        (redirect("http://[broken/"), Link.UNREACHABLE),
        (redirect("ftp://a.test/file"), Link.REFUSED),
    ]
    async with run() as visit:
        pages = await asyncio.gather(*(visit(site.add(f"/{n}", case)) for n, (case, _) in enumerate(cases)))
    assert [page.link for page in pages] == [link for _, link in cases]
    assert all(bool(page.text) != bool(page.detail) for page in pages)
    assert set(site.hits.values()) == {1}


async def test_a_malformed_address_is_a_result(run):
    urls = ["http://", "http://[::1/", "http://a.test:99999/", f"http://{'a' * 70}.test/", "http://a..test/"]
    async with run(robots=True) as visit:
        assert {(await visit(url)).link for url in urls} == {Link.UNREACHABLE}


async def test_redirects_are_followed_and_recorded(run, site):
    end = site.add("/end", FACT, host=1)
    middle = site.add("/middle", reply(f'<meta http-equiv="refresh" content="0; url={end}">Moved'))
    async with run() as visit:
        page = await visit(site.add("/start", redirect("middle#part", 301)))
        reloading = await visit(site.add("/live", reply(f'<meta http-equiv="refresh" content="5">{FACT}')))
    assert (page.text, page.final_url, page.redirects) == (FACT, end, (middle, end))
    assert (reloading.text, reloading.redirects) == (FACT, ())


async def test_a_signed_address_is_sent_as_it_was_spelled(run, site):
    async def echo(request):
        return web.Response(text=request.raw_path)

    site.default = lambda _: echo
    async with run() as visit:
        page = await visit(site.add("/go", redirect("x/../f%281%29 桥?sig=a%2Fb%3D&name=a b")))
    assert page.text == "/f%281%29%20%E6%A1%A5?sig=a%2Fb%3D&name=a%20b"


async def test_a_redirect_loop_ends(run, site):
    async def onward(request):
        return web.Response(status=302, headers={"Location": f"/on?{int(request.query_string) + 1}"})

    site.pages |= {"/b": redirect("/a"), "/on": onward}
    async with run() as visit:
        pages = [await visit(site.add("/a", redirect("/b"))), await visit(site.at("/on?0"))]
    assert {(page.link, page.detail) for page in pages} == {(Link.UNREACHABLE, "a redirect loop")}
    assert site.hits["/a"] == 1


async def test_a_cookie_lasts_for_one_chain_of_redirects(run, site):
    async def members(request):
        known = request.cookies.get("seen") == "1"
        return await (reply(FACT) if known else redirect("/door"))(request)

    site.add("/door", redirect("/paper", headers={"Set-Cookie": "seen=1; Path=/"}))
    async with run() as visit:
        assert (await visit(site.add("/paper", members, "a.test"))).text == FACT
        await visit(site.add("/other", FACT, "a.test"))
    assert "Cookie" not in site.requests[-1][3]


async def test_a_redirect_to_the_home_page_or_a_login_is_not_the_page(run, site):
    site.pages |= {"/": FACT * 100, "/account/login": FACT * 100}
    async with run() as visit:
        assert (await visit(site.add("/news/old-story", redirect("/")))).link is Link.NOT_FOUND
        assert (await visit(site.add("/en/index.html", redirect("/")))).link is Link.READABLE
        assert (await visit(site.add("/paper", redirect("/account/login?next=1")))).link is Link.BLOCKED


@pytest.mark.usefixtures("lasting")
async def test_passing_errors_get_a_few_more_tries(run, site):
    async with run() as visit:
        assert (await visit(site.add("/flaky", in_turn(reply(status=502), hang_up, FACT)))).text == FACT
        assert (await visit(site.add("/broken", reply(status=500)))).link is Link.UNREACHABLE
    assert site.hits["/broken"] == 3


async def test_a_body_that_keeps_arriving_outlasts_the_timeout(run, site):
    async with run(page_timeout=0.5) as visit:
        assert (await visit(site.add("/slow", slowly(FACT, 1.2)))).text == FACT
    assert site.hits["/slow"] == 1


@pytest.mark.usefixtures("lasting")
async def test_an_endless_body_times_out(run, site, monkeypatch):
    monkeypatch.setattr("drb_async.web.client.CEILING", 2)
    async with run(page_timeout=0.15) as visit:
        assert (await visit(site.add("/drip", trickle))).link is Link.TIMEOUT


async def test_a_stalled_host_delays_no_other(run, site):
    async with run() as visit:
        stalled = [asyncio.create_task(visit(site.add(f"/s{n}", stall, "a.test"))) for n in range(200)]
        pages = await asyncio.gather(*(visit(site.add(f"/{n}", FACT, "b.test")) for n in range(50)))
        assert {page.text for page in pages} == {FACT}
        assert not any(task.done() for task in stalled)
        for task in stalled:
            task.cancel()
        await asyncio.wait(stalled)


async def test_each_hop_waits_for_its_hosts_turn(run, site):
    site.add("/end", FACT)
    async with run(host_rps=20) as visit:
        began = time.monotonic()
        await asyncio.gather(*(visit(site.add(f"/{n}", redirect("/end"))) for n in range(3)))
    assert len(site.requests) == 6
    assert site.requests[-1][0] - began >= 5 / 20


async def test_retry_after_slows_that_host_only(run, site):
    busy = site.add("/busy", in_turn(reply(status=429, headers={"Retry-After": "1"}), FACT), "a.test")
    async with run() as visit:
        await visit(site.add("/first", FACT, "b.test"))
        waiting = asyncio.create_task(visit(busy))
        await asyncio.sleep(0.1)
        await visit(site.add("/free", FACT, "b.test"))
        assert not waiting.done()
        assert (await waiting).text == FACT
    ((first, second),) = pairwise(at for at, _, path, _ in site.requests if path == "/busy")
    assert second - first >= 1


@pytest.mark.usefixtures("lasting")
async def test_a_host_that_only_ever_says_429_does_not_hold_up_the_run(run, site):
    site.default = lambda path: reply(status=429, headers={"Retry-After": "3600"} if "far" in path else {})
    async with run() as visit:
        paths = [("/1", "a.test"), ("/2", "a.test"), ("/far1", "b.test"), ("/far2", "b.test")]
        assert {(await visit(site.at(*path))).link for path in paths} == {Link.BLOCKED}
    assert site.hits == {"/1": 5, "/2": 1, "/far1": 1}


@pytest.mark.usefixtures("lasting")
async def test_a_host_that_rations_its_pages_settles_none_that_we_did_not_request(run, site):
    async with run() as visit:
        await visit(site.add("/1", FACT))
        await visit(site.add("/2", reply(status=429, headers={"Retry-After": "3600"})))
        with pytest.raises(Unfinished, match="not requested"):
            await visit(site.add("/3", FACT))


@pytest.mark.parametrize(
    ("url", "paper"),
    [
        ("https://arxiv.org/abs/2401.01234v2", "https://arxiv.org/pdf/2401.01234v2"),
        ("http://www.arxiv.org/abs/math.GT/0309136?context=cs", "https://arxiv.org/pdf/math.GT/0309136"),
        ("https://doi.org/10.48550/arXiv.2401.01234", "https://arxiv.org/pdf/2401.01234"),
        ("https://arxiv.org/pdf/2401.01234", None),
        ("https://arxiv.org.example/abs/2401.01234", None),
    ],
)
def test_an_abstract_page_names_its_paper(url, paper):
    assert full_paper(url) == paper
