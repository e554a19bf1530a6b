"""Stored pages."""

import hashlib
from collections.abc import Iterable, Iterator
from sqlite3 import Connection
from typing import Any

import msgspec

from drb_async.errors import Cause
from drb_async.records.calls import Job
from drb_async.records.identity import page_url
from drb_async.records.pages import Link, Page
from drb_async.store.packing import HEADER, pack, unpack, unpacked_size

_COLUMNS = "url, link, fetcher, text, title, final_url, redirects, http_status, detail, fetched_at"
# Failures that may have passed since.
_MAY_HAVE_PASSED = """fetcher IN ('direct', 'browser', 'jina') AND link != 'readable' AND (
    link IN ('timeout', 'unchecked') OR ifnull(http_status, 0) = 429 OR ifnull(http_status, 0) / 100 = 5
    OR detail LIKE '%stay away%')"""


def link_of(db: Connection, url: str) -> Link | None:
    row = db.execute("SELECT link FROM pages WHERE url = ?", (url,)).fetchone()
    return Link(row[0]) if row else None


def load(db: Connection, url: str) -> Page | None:
    row = db.execute(f"SELECT {_COLUMNS} FROM pages WHERE url = ?", (url,)).fetchone()
    return _page(row) if row else None


def text_bytes(db: Connection, url: str) -> int:
    [(header,)] = db.execute("SELECT substr(text, 1, ?) FROM pages WHERE url = ?", (HEADER, url))
    return unpacked_size(header)


def forget(db: Connection, urls: Iterable[str]) -> None:
    db.executemany("DELETE FROM pages WHERE url = ?", [(url,) for url in urls])


def withdraw(db: Connection, url: str) -> None:
    """A file's page, with all that rests on it."""
    _reopen(db, url)
    forget(db, [url])
    db.execute("DELETE FROM source_files WHERE url = ?", (url,))


def stamp_file(db: Connection, url: str, stamp: str) -> None:
    """The old text goes with its stamp, in case the run ends before the new one is saved."""
    withdraw(db, url)
    db.execute("INSERT INTO source_files VALUES (?, ?)", (url, stamp))


def file_stamps(db: Connection, url: str | None) -> list[tuple[str, str]]:
    where = "WHERE url = ?" if url else ""
    return db.execute(f"SELECT url, stamp FROM source_files {where}", [url] if url else []).fetchall()


def read_for_routes(db: Connection) -> set[str]:
    """The pages on which version 0.1 judged claims that cite one of their routes, such as #/news/1."""
    rows = db.execute("SELECT DISTINCT url, page FROM verdicts WHERE instr(url, '#') AND link NOT NULL")
    return {page for url, page in rows if page.startswith("http") and page != page_url(url)}


def every(db: Connection) -> Iterator[Page]:
    """But for the texts that came with a report, which are its alone."""
    return map(_page, db.execute(f"SELECT {_COLUMNS} FROM pages WHERE fetcher != 'report' ORDER BY url"))


def unreadable(db: Connection) -> set[str]:
    """The pages that another fetch might improve: we or the judge found them unreadable, or did without."""
    rows = db.execute(
        """SELECT url FROM pages WHERE link != 'readable'
           UNION SELECT page FROM verdicts WHERE link = 'unusable'
           AND page NOT IN (SELECT url FROM own_pages)"""
    )
    return {url for (url,) in rows} | _lacked(db)


def settled_at_once(db: Connection) -> int:
    """How many failures format 1 stored without waiting to see whether they last."""
    query = f"SELECT count(*) FROM pages WHERE {_MAY_HAVE_PASSED} AND url NOT IN (SELECT url FROM unchecked)"
    return int(db.execute(query).fetchone()[0])


def with_link(db: Connection, link: Link) -> set[str]:
    return {
        url for (url,) in db.execute("SELECT url FROM pages WHERE link = ? AND url LIKE 'http%'", (link,))
    }


def fetched_by_us(db: Connection) -> set[str]:
    return {url for (url,) in db.execute("SELECT url FROM pages WHERE fetcher IN ('direct', 'browser')")}


def elsewhere(db: Connection, site: str) -> list[str]:
    """A few pages that answered us before, on other sites than this one if there are any."""
    rows = db.execute(
        """SELECT url FROM pages
           WHERE fetcher IN ('direct', 'browser', 'jina') AND link IN ('readable', 'not_found')
           ORDER BY instr(url, ?) = 1, random() LIMIT 3""",
        (f"{site}/",),
    )
    return [url for (url,) in rows]


def note_read(db: Connection, job: Job, url: str, cited: str) -> None:
    """The job's results, and its verdicts on any `cited` page, rest on this page or on its absence."""
    row = job.agent, job.task, job.replicate, job.purpose, cited, url
    db.execute("REPLACE INTO reads VALUES (?, ?, ?, ?, ?, ?)", row)


def save(db: Connection, page: Page) -> None:
    """Verdicts that rested on an older page, or on its absence, go, and their reports are open again."""
    sha256 = hashlib.sha256(page.text.encode()).hexdigest()
    old = db.execute("SELECT link, sha256, title FROM pages WHERE url = ?", (page.url,)).fetchone()
    if old != (page.link, sha256, page.title):
        _reopen(db, page.url)
    if not page.passing:
        db.execute("DELETE FROM unchecked WHERE url = ?", (page.url,))
    db.execute(
        f"REPLACE INTO pages ({_COLUMNS}, sha256, characters) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            *(page.url, page.link, page.fetcher, pack(page.text), page.title, page.final_url),
            *(msgspec.json.encode(page.redirects).decode(), page.http_status, page.detail, page.fetched_at),
            *(sha256, len(page.text)),
        ),
    )


def copy_missing(db: Connection, source: Connection) -> None:
    """Another run's bad luck stays behind, and so do its files and its reports' own texts."""
    lacked = _lacked(db)
    rows = source.execute(
        f"SELECT * FROM pages WHERE NOT ({_MAY_HAVE_PASSED}) AND fetcher NOT IN ('file', 'report')"
    )
    db.executemany(f"INSERT OR IGNORE INTO pages VALUES ({', '.join('?' * len(rows.description))})", rows)
    for url in lacked - _lacked(db):
        _reopen(db, url)


def _lacked(db: Connection) -> set[str]:
    return {url for (url,) in db.execute("SELECT url FROM reads WHERE url NOT IN (SELECT url FROM pages)")}


def resting_on(db: Connection, url: str) -> list[tuple[str, str, int, str, str]]:
    """The agent, task, replicate, family and cited page of whatever rests on this page."""
    return db.execute(
        """SELECT agent, task, replicate, family, page FROM verdicts WHERE page = ?1 AND link NOT NULL
           UNION SELECT agent, task, replicate, family, cited FROM reads WHERE url = ?1""",
        (url,),
    ).fetchall()


def _reopen(db: Connection, url: str) -> None:
    report = "agent = ? AND task = ? AND replicate = ? AND family = ?"
    for row in resting_on(db, url):
        db.execute(f"UPDATE results SET unfinished = ? WHERE {report}", (Cause.PENDING, *row[:4]))
        db.execute(
            f"""UPDATE verdicts SET link = NULL, verdict = NULL, relevant = NULL, reason = NULL,
                evidence = NULL, unfinished = NULL WHERE {report} AND page = ?""",
            row,
        )
        db.execute(f"DELETE FROM reads WHERE {report} AND cited = ?", row)


def _page(row: tuple[Any, ...]) -> Page:
    url, link, fetcher, text, title, final_url, redirects, *rest = row
    hops = msgspec.json.decode(redirects, type=tuple[str, ...])
    return Page(url, Link(link), fetcher, unpack(text), title, final_url, hops, *rest)


def drop_uncited_pages(db: Connection) -> None:
    db.execute("DELETE FROM pages WHERE NOT EXISTS (SELECT 1 FROM verdicts WHERE page = pages.url)")
