"""Pages that come in a file: `--pages`, and what `export-pages` writes."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from drb_async.errors import UsageError
from drb_async.records.identity import digest, page_url
from drb_async.records.pages import Link, Page
from drb_async.reports.markdown.addresses import to_url
from drb_async.reports.rows import Row, read_rows

_URL = ("url", "uri", "source_url")
_TEXT = ("text", "content", "url_content", "markdown")


def read_pages(path: Path) -> Iterator[Page]:
    """Each page once. Of several rows for one page the first readable one wins."""
    spellings: dict[str, tuple[str, str]] = {}
    readable: set[str] = set()
    unreadable: dict[str, Page] = {}
    for row in read_rows(path, (*_URL, *_TEXT)):
        if not row.text(*_URL, required=True).strip():
            continue  # the official results have such a row for citations with no URL; nothing can match it
        page = _page(row)
        if page.link is not Link.READABLE:
            unreadable.setdefault(page.url, page)
            continue
        # Readers give the part of a page that a fragment points at, so those texts may differ.
        spelling = f"{page.url}#{row.text(*_URL).strip().partition('#')[2]}"
        text = digest(page.text.split())
        first_text, first_place = spellings.setdefault(spelling, (text, row.place))
        if text != first_text:
            raise UsageError(f"{first_place} and {row.place} give different texts for {page.url}\nKeep one.")
        if page.url not in readable:
            readable.add(page.url)
            yield page
    if not readable and not unreadable:
        raise UsageError(f"{path}: the file holds no pages. Add rows of url and text, or leave --pages out.")
    yield from (page for url, page in unreadable.items() if url not in readable)


def page_row(page: Page) -> dict[str, object]:
    """The row that `read_pages` turns back into `page`."""
    row: dict[str, object] = msgspec.to_builtins(page)
    return {name: value for name, value in row.items() if value or name == "text"}


def _page(row: Row) -> Page:
    address = row.text(*_URL).strip()
    cited = to_url(address) or address
    if ":" not in address and not page_url(to_url(address) or "").startswith("file:"):
        raise UsageError(
            f'{row.place}: "url" is {address[:80]!r}. Give the whole address, as reports cite it: https://...'
        )
    link = _link(row)
    text = row.text(*_TEXT, required=link is Link.READABLE)
    if link is Link.READABLE and not text:
        link = Link.NO_TEXT
    redirects = row.nested("redirects") or []
    if not isinstance(redirects, list) or not all(isinstance(url, str) for url in redirects):
        raise UsageError(f'{row.place}: "redirects" is not a list of URLs. Make it one, or leave it out.')
    return Page(
        url=page_url(address if address.lower().startswith("http") else cited),
        link=link,
        fetcher=row.text("fetcher").strip() or "pages",
        text=text,
        title=row.text("title"),
        final_url=row.text("final_url").strip(),
        redirects=tuple(redirects),
        http_status=row.integer("http_status"),
        detail=row.text("detail"),
        fetched_at=row.text("fetched_at").strip(),
    )


def _link(row: Row) -> Link:
    given = row.text("link").strip()
    # Search results have a "link" of their own, which is an address.
    if not given or "://" in given:
        return Link.READABLE
    try:
        return Link(given.lower().replace(" ", "_").replace("-", "_"))
    except ValueError:
        raise UsageError(f'{row.place}: "link" is {given[:40]!r}. Use one of: {", ".join(Link)}.') from None
