import asyncio
import math

import pytest

from drb_async.errors import Cause, Unfinished
from drb_async.records.pages import Link
from drb_async.web import jina, setup
from tests.fakes.web import WALL, redirect, reply

pytestmark = pytest.mark.anyio
FACT = "The bridge opened in 1932. " * 40


@pytest.fixture(autouse=True)
def reader(site, monkeypatch):
    site.reader_key = "jina_0123456789"
    monkeypatch.setenv("JINA_API_KEY", site.reader_key)
    monkeypatch.setenv("JINA_BASE_URL", site.reader_url)
    monkeypatch.setattr(setup, "_BROWSERS", ())


async def cause_of(visiting):
    with pytest.raises(Unfinished) as caught:
        await visiting
    assert "jina_" not in caught.value.detail
    return caught.value.cause


async def test_a_page_is_charged_by_its_tokens(run, site):
    async with run(fetcher="jina") as visit:
        page = await visit(site.add("/a", FACT))
        assert visit.hub.ledger.spending.total == math.ceil(site.reader_tokens * 0.05) > 0
    assert (page.text.strip(), page.fetcher) == (FACT.strip(), "jina")
    assert not site.requests


async def test_without_a_key_it_is_free(run, site, monkeypatch):
    monkeypatch.delenv("JINA_API_KEY")
    site.reader_key = None
    async with run(fetcher="jina", budget=0) as visit:
        assert (await visit(site.add("/a", FACT))).link is Link.READABLE


async def test_a_page_that_might_pass_the_cap_is_not_requested(run, site):
    async with run(fetcher="jina", budget=0.02) as visit:
        assert await cause_of(visit(site.add("/a", FACT))) is Cause.BUDGET
    assert not site.reader_requests


@pytest.mark.usefixtures("lasting")
async def test_errors_inside_http_200_are_not_pages(run, site, monkeypatch):
    monkeypatch.setattr(jina, "TOKEN_BUDGET", 1000)
    cases = {
        None: Link.NOT_FOUND,
        WALL: Link.BLOCKED,
        "": Link.NO_TEXT,
        reply(FACT, 403): Link.BLOCKED,
        reply(FACT, 500): Link.UNREACHABLE,
        FACT * 10: Link.TOO_LARGE,
    }
    async with run(fetcher="jina") as visit:
        assert [(await visit(site.add(f"/{n}", case))).link for n, case in enumerate(cases)] == [
            *cases.values()
        ]


@pytest.mark.parametrize(
    ("errors", "link"),
    [
        ([(429, "slow down"), (503, "busy")], Link.READABLE),
        ([(422, "Timeout of 30000 ms exceeded")] * 2, Link.TIMEOUT),
        ([(422, "net::ERR_CONNECTION_REFUSED")] * 2, Link.UNREACHABLE),
        ([(422, "Target closed")] * 4, Link.UNCHECKED),
        ([(400, "Domain could not be resolved")], Link.UNREACHABLE),
        ([(451, "This domain is blocked")], Link.BLOCKED),
    ],
)
@pytest.mark.usefixtures("lasting")
async def test_the_readers_errors_are_sorted(run, site, errors, link):
    site.reader_errors = list(errors)
    async with run(fetcher="jina") as visit:
        assert (await visit(site.add("/a", FACT))).link is link


@pytest.mark.parametrize(("status", "cause"), [(401, Cause.CREDENTIALS), (402, Cause.CREDIT)])
async def test_a_wrong_key_or_an_empty_account_stops_the_run(run, site, status, cause):
    site.reader_errors = [(status, site.reader_key)]
    async with run(fetcher="jina") as visit:
        assert await cause_of(visit(site.add("/a", FACT))) is cause
        assert visit.hub.dispatcher.stopped.cause is cause
        assert visit.hub.ledger.spending.total == 0


async def test_a_call_cut_off_stays_charged_at_its_worst_case(run, site):
    site.latency = 30
    async with run(fetcher="jina") as visit:
        visiting = asyncio.create_task(visit(site.add("/a", FACT)))
        for _ in range(1000):
            await asyncio.sleep(0 if site.hits else 0.01)
        site.latency = 0
        site.down()
        site.up()
        await visiting
        assert visit.hub.ledger.spending.unknown == 25_000


async def test_the_public_readers_limit_is_kept_from_the_first_request(run, site, monkeypatch):
    monkeypatch.setattr(setup, "JINA", site.reader_url)
    site.default = lambda _: FACT
    async with run(fetcher="jina") as visit:
        began = asyncio.get_running_loop().time()
        await asyncio.gather(*(visit(site.at(f"/{n}")) for n in range(9)))
        assert asyncio.get_running_loop().time() - began > 4 * 60 / 500


async def test_a_refused_address_is_not_passed_on(run, site):
    async with run(fetcher="jina", allow_private_hosts=False) as visit:
        for url in (site.at("/a"), site.at("/a", "a.test"), "ftp://far.test/a"):
            assert (await visit(url)).link is Link.REFUSED
    assert not site.reader_requests


async def test_auto_pays_only_for_walls_and_shells(run, site, inside):
    pages = [
        FACT,
        None,
        reply(WALL, through_reader=FACT),
        reply("<script></script>", through_reader=FACT),
        WALL,
    ]
    async with run(fetcher="auto") as visit:
        found = [await visit(site.add(f"/{n}", page)) for n, page in enumerate(pages)]
    assert [page.fetcher for page in found] == ["direct", "direct", "jina", "jina", "direct"]
    assert len(site.reader_requests) == 3


@pytest.mark.parametrize("errors", [[(401, "jina_0123456789")], [(402, "")], [(500, "jina_0123456789")] * 20])
async def test_in_auto_a_failing_reader_leaves_its_pages_unfinished_and_stops_nothing(
    run, site, inside, errors
):
    site.reader_errors = list(errors)
    async with run(fetcher="auto") as visit:
        for n in range(3):
            assert await cause_of(visit(site.add(f"/wall{n}", WALL))) is Cause.READER
        assert (await visit(site.add("/a", FACT))).link is Link.READABLE


@pytest.mark.parametrize("wall", [reply("Sign in", 401), reply(WALL), reply("<script></script>")])
async def test_auto_hands_over_nothing_private(run, site, names, inside, wall):
    names |= {"wiki.test": site.hosts[1], "both.test": " ".join(site.hosts[:2])}
    urls = [site.add("/plans?token=abc", wall, host) for host in (1, "wiki.test", "both.test")]
    urls += [site.add(f"/short{n}", redirect(url)) for n, url in enumerate(urls)]
    urls.append(site.at("/plans?token=abc", "me:secret@a.test"))
    async with run(fetcher="auto") as visit:
        assert {(await visit(url)).fetcher for url in urls} == {"direct"}
    assert not site.reader_requests


async def test_a_name_that_only_the_proxy_knows_is_not_handed_over(run, site, monkeypatch):
    monkeypatch.setenv("http_proxy", site.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    async with run(fetcher="auto", allow_private_hosts=False) as visit:
        assert (await visit(site.add("/plans", WALL, "wiki.test"))).link is Link.BLOCKED
    assert not site.reader_requests


async def test_the_official_protocol_reads_private_pages_itself(run, site, inside):
    public = site.add("/a", FACT)
    async with run(fetcher="auto", protocol="official") as visit:
        assert [(await visit(url)).fetcher for url in (inside, public)] == ["direct", "jina"]
    assert [url for url, _ in site.reader_requests] == [public]


async def test_the_reader_is_told_the_route(run, site, inside):
    url = site.add("/", reply("Welcome to our site.", through_reader=FACT)) + "#/news/1"
    async with run(fetcher="auto") as visit:
        assert (await visit(url)).fetcher == "jina"
    assert [url for url, _ in site.reader_requests] == [url]
