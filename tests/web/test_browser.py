import asyncio
import importlib.util
import socket
import sys
from pathlib import Path

import pytest

from drb_async.errors import Cause, Unfinished, UsageError
from drb_async.records.pages import Link
from drb_async.settings import Settings
from drb_async.web import setup
from tests.fakes.web import WALL, as_pdf, redirect, reply
from tests.web.conftest import slowly

pytestmark = pytest.mark.anyio
FACT = "The bridge opened in 1932."
SHELL = '<nav>Home</nav><div id="root"></div><script src="/app.js"></script>'


@pytest.fixture
def chromium(monkeypatch):
    try:
        setup.chromium(Settings())
    except UsageError:
        pytest.skip("Playwright or Chromium is not installed")
    monkeypatch.setattr("drb_async.web.tab.LONG_REST", 1.0)


async def test_auto_reads_text_that_exists_only_after_scripts_have_run(run, site, chromium):
    script = "fetch('/fact', {method: 'POST', body: 'q'}).then(r => r.text()).then(t => root.textContent = t)"
    site.add("/app.js", reply(script, content_type="text/javascript"))
    site.add("/fact", reply(FACT, content_type="text/plain"))

    async def door(request):
        check = f"{WALL}<script>document.cookie = 'ok=1'; location.reload()</script>"
        return await (reply(FACT) if request.cookies else reply(check, 403))(request)

    async with run(fetcher="auto") as visit:
        cases = [reply(SHELL), door, FACT, WALL]
        pages = await asyncio.gather(*(visit(site.add(f"/{n}", case)) for n, case in enumerate(cases)))
    assert [(page.fetcher, page.text) for page in pages] == [
        ("browser", f"Home\n{FACT}"),
        ("browser", FACT),
        ("direct", FACT),
        ("direct", ""),
    ]


async def test_a_script_that_keeps_arriving_outlasts_the_timeout(run, site, chromium):
    site.add("/app.js", slowly(f"root.textContent = '{FACT}'", 2.5, "text/javascript"))
    async with run(fetcher="auto", page_timeout=1) as visit:
        assert FACT in (await visit(site.add("/a", reply(SHELL)))).text


async def test_each_route_is_rendered_though_the_front_page_has_text(run, site, chromium):
    app = site.add("/", reply(f"<p id=a>{FACT}</p><script>a.textContent += location.hash</script>"))
    async with run(fetcher="auto") as visit:
        pages = await asyncio.gather(visit(f"{app}#/news/1"), visit(f"{app}#!/news/2"))
    assert [page.text for page in pages] == [f"{FACT}#/news/1", f"{FACT}#!/news/2"]


async def test_the_browser_follows_redirects_and_leaves_pdfs_to_the_parser(run, site, chromium):
    paper = site.add("/paper", reply(as_pdf(FACT)))
    shadow = f"<p id=a></p><script>a.attachShadow({{mode: 'open'}}).innerHTML = '<b>{FACT}</b>'</script>"
    async with run(fetcher="browser") as visit:
        urls = site.add("/a", redirect("/paper")), site.at("/gone"), site.add("/shadow", reply(shadow))
        moved, gone, hidden = await asyncio.gather(*map(visit, urls))
    assert (moved.text, moved.redirects) == (f"[page 1]\n{FACT}", (paper,))
    assert (gone.link, gone.fetcher, hidden.text) == (Link.NOT_FOUND, "browser", FACT)
    assert site.hits["/shadow"] == 1


async def test_a_pages_own_requests_cannot_lead_inside(run, site, inside, chromium):
    site.add("/hop", redirect(inside))
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind((site.hosts[1], 0))
        udp.setblocking(False)
        stun = f"stun:{site.hosts[1]}:{udp.getsockname()[1]}"
        page = f"""<p>{FACT}</p>
            <img src="{inside}"><iframe src="{inside}"></iframe><script src="/hop"></script>
            <link rel="prefetch" href="{inside}"><script>
            fetch("{inside}"); navigator.sendBeacon("{inside}"); open("{inside}");
            new WebSocket("{inside.replace("http", "ws")}");
            new Worker(URL.createObjectURL(new Blob(['fetch("{inside}")'])));
            const call = new RTCPeerConnection({{iceServers: [{{urls: "{stun}"}}]}});
            call.createDataChannel("a"); call.setLocalDescription(); fetch("/ran");
            </script>"""
        async with run(fetcher="browser", allow_private_hosts=False) as visit:
            leaving = site.add("/leave", reply(f'<script>location = "{inside}"</script>'))
            stayed, left = await asyncio.gather(visit(site.add("/a", reply(page))), visit(leaving))
        with pytest.raises(BlockingIOError):
            udp.recv(1)
    assert (stayed.text, left.link) == (FACT, Link.REFUSED)
    # Chromium may ask for a script twice: ahead of the parser, and again when that has failed.
    assert site.hits.keys() & {"/ran", "/hop", "/inside"} == {"/ran", "/hop"}


async def test_a_browser_that_does_not_start_leaves_the_page_unfinished(run, site, chromium):
    async with run(fetcher="auto", chromium=Path(sys.executable)) as visit:
        with pytest.raises(Unfinished, match="did not start") as caught:
            await visit(site.add("/a", reply(SHELL)))
    assert caught.value.cause is Cause.READER


def test_a_missing_browser_is_reported_up_front(monkeypatch, tmp_path):
    monkeypatch.setattr(setup, "_BROWSERS", ())
    monkeypatch.setattr(importlib.util, "find_spec", lambda _: True)
    with pytest.raises(UsageError, match="neither is on PATH"):
        setup.check_settings(Settings(fetcher="browser"))
    with pytest.raises(UsageError, match="no program at this path"):
        setup.check_settings(Settings(chromium=tmp_path / "chrome"))
    monkeypatch.setattr(importlib.util, "find_spec", lambda _: None)
    with pytest.raises(UsageError, match=r'pip install "\.\[browser\]"'):
        setup.check_settings(Settings(fetcher="browser"))
    setup.check_settings(Settings(fetcher="auto"))
