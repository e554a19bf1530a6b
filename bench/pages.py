"""How much page text comes out, how well walls are told from pages, and what a fetch costs.

    python bench/pages.py [DATA_FOLDER]

DATA_FOLDER holds pages/index.jsonl (saved pages and their expected text), official/failure_pages.jsonl
(walls), official/*/validated.jsonl (the harness's page text) and labelled/wice.jsonl. Without it, only the
cost is measured, on generated pages. Everything is served from loopback.

On two cores of an AMD EPYC, a generated page of 90 kB takes 0.74 ms of the event loop's CPU. With 128 pages
of 13 MB at once the main process peaks at 140 MB, the test server included.
"""

import argparse
import asyncio
import json
import re
import resource
import sys
import tempfile
import time
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

import uvloop
from aiohttp.web import StreamResponse

from drb_async.hub.hub import open_hub
from drb_async.records.calls import Job
from drb_async.records.pages import Link, Page
from drb_async.settings import Settings
from drb_async.web.walls import screen
from drb_async.web.web import Web
from tests.fakes.web import FakeWeb, as_html, reply


def rows(path):
    return [json.loads(line) for line in path.read_text().split("\n") if line]


async def fetch(urls, *, keep=True):
    """The pages, and this thread's CPU seconds for each. The server has a thread of its own."""
    with tempfile.TemporaryDirectory() as out:
        settings = Settings(out=Path(out), fetcher="direct", allow_private_hosts=True, host_rps=1000)
        async with open_hub(settings) as hub:
            web, job = Web(hub, settings), Job("bench", "1", "citations")
            await web.visit(urls[0], job)
            began = time.thread_time()
            await asyncio.gather(*(web.visit(url, job) for url in urls))
            seconds = (time.thread_time() - began) / len(urls)
            await web.close()
            return [await hub.pages.load(url) for url in urls if keep], seconds


def letters(text):
    return re.sub(r"[\W_]", "", text)


def expected_pieces(row, folder):
    """Read by the standard library, so that the parser under test does not mark its own work."""
    if "must_contain" in row:
        return row["must_contain"]
    if "expected_text" in row:
        return row["expected_text"].split("\n")
    if "expected_html" in row:
        markup = (folder / row["expected_html"]).read_text()
    elif "true_encoding" in row:
        markup = (folder / row["file"]).read_bytes().decode(row["true_encoding"], "replace")
    else:
        return []
    pieces, parser = [], HTMLParser()
    parser.handle_data = pieces.append
    parser.feed(re.sub(r"(?is)<(script|style|title)\b.*?</\1>", "", markup))
    return pieces


def text_recall(folder, site):
    index = rows(folder / "index.jsonl")
    urls = [
        site.add(f"/{row['file']}", reply((folder / row["file"]).read_bytes()), n)
        for n, row in enumerate(index)
    ]
    pages, _ = uvloop.run(fetch(urls))
    found, wanted, shares = 0, 0, []
    for row, page in zip(index, pages, strict=True):
        if page.link is not Link.READABLE:
            print(f"  {row['file']}: {page.link}, {page.detail}")
        text, pieces = letters(page.title + page.text), list(map(letters, expected_pieces(row, folder)))
        if size := sum(map(len, pieces)):
            here = sum(len(piece) for piece in pieces if piece in text)
            found, wanted = found + here, wanted + size
            shares.append(here / size)
            if here < 0.95 * size:
                print(f"  {row['file']}: {here / size:.0%} of its text")
    mean = sum(shares) / len(shares)
    print(f"expected text: {found / wanted:.2%} of characters, {mean:.2%} as a mean of {len(shares)} pages")
    print(f"saved pages and PDFs: {tally(pages)}")


def tally(pages):
    return ", ".join(f"{count} {link}" for link, count in Counter(page.link for page in pages).most_common())


def screened(name, texts, *, show):
    began = time.thread_time()
    pages = [screen(Page("", Link.READABLE, "pages", text)) for text in texts]
    print(f"{name}: {tally(pages)} ({(time.thread_time() - began) / len(pages) * 1000:.2f} ms each)")
    for page in pages:
        if show(page.link):
            print(f"  {page.link}, {len(page.text)} characters: {page.text[:150]!r}")


def walls(data, site):
    failures = [row["url_content"] for row in rows(data / "official/failure_pages.jsonl")]
    screened("walls, as text", failures, show=lambda link: link is Link.READABLE)
    served = [site.add(f"/wall/{n}", text, n) for n, text in enumerate(failures)]
    print(f"walls, served as HTML: {tally(uvloop.run(fetch(served))[0])}")
    scraped = [
        page["url_content"] or ""
        for path in sorted(data.glob("official/*/validated.jsonl"))
        for report in rows(path)
        for page in report["citations_deduped"].values()
    ]
    wice = [row["source"] for row in rows(data / "labelled/wice.jsonl")]
    for name, texts in (
        ("the harness's other pages", [t for t in scraped if t not in failures]),
        ("WiCE", wice),
    ):
        screened(name, texts, show=lambda link: link is not Link.READABLE)


def cost(site):
    text = "\n".join(
        f"In {1900 + n} the harbour handled {n * 37} ships, more than the year before." for n in range(300)
    )
    site.add("/usual", reply(f"<script>{'window.x=1;' * 6000}</script>{as_html(text)}"))
    _, seconds = uvloop.run(fetch([site.at(f"/usual?{n}", n) for n in range(2000)], keep=False))
    print(f"2,000 pages of 90 kB on {len(site.hosts)} hosts: {seconds * 1000:.2f} ms of event-loop CPU each")

    async def large(request):
        response = StreamResponse(headers={"Content-Type": "text/html"})
        await response.prepare(request)
        await response.write(f"{as_html(text)}<script>".encode())
        for _ in range(240):
            await response.write(b"window.x=1;" * 5000)
        return response

    site.add("/large", large)
    uvloop.run(fetch([site.at(f"/large?{n}", n) for n in range(128)], keep=False))
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        2**20 if sys.platform == "darwin" else 1024
    )
    print(f"128 pages of 13 MB at once: the main process peaked at {megabytes:.0f} MB, server included")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="?", type=Path, metavar="DATA_FOLDER")
    data = parser.parse_args().data
    with FakeWeb(hosts=200) as site:
        cost(site)
        if data:
            text_recall(data / "pages", site)
            walls(data, site)


if __name__ == "__main__":
    main()
