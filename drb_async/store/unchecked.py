"""Cited pages that we could not get, and since when."""

import time
from sqlite3 import Connection

from msgspec import Struct

from drb_async.errors import Cause


class UncheckedPage(Struct, frozen=True):
    url: str
    cause: Cause
    detail: str
    pairs: int  # of a statement and this page, or results that wanted it
    settled: bool  # so only --refetch tries it again


def note(db: Connection, url: str, cause: Cause, detail: str) -> None:
    db.execute(
        """INSERT INTO unchecked (url, cause, detail) VALUES (?, ?, ?)
           ON CONFLICT (url) DO UPDATE SET cause = excluded.cause, detail = excluded.detail""",
        (url, cause, detail),
    )


def failed(db: Connection, url: str, cause: Cause, detail: str) -> float:
    """Records that a real request failed. Returns the seconds since the first that did."""
    now = time.time()
    note(db, url, cause, detail)
    db.execute("UPDATE unchecked SET failing_since = ? WHERE url = ? AND failing_since IS NULL", (now, url))
    [(since,)] = db.execute("SELECT failing_since FROM unchecked WHERE url = ?", (url,))
    return now - float(since)


def listed(db: Connection) -> list[UncheckedPage]:
    """Those that some result lacks, the most cited first."""
    if not db.execute("SELECT 1 FROM unchecked").fetchone():
        return []
    rows = db.execute(
        """WITH lacking AS (SELECT * FROM verdicts WHERE replicate = 0
                AND (unfinished NOT NULL OR link = 'unchecked')),
                needed (url) AS (SELECT page FROM lacking UNION ALL SELECT reads.url FROM lacking
                                 JOIN reads USING (agent, task, replicate) WHERE cited = page
                                 UNION ALL SELECT url FROM reads WHERE cited = '' AND replicate = 0)
           SELECT url, cause, unchecked.detail, count(*), link NOT NULL
           FROM needed JOIN unchecked USING (url) LEFT JOIN pages USING (url)
           WHERE coalesce(link, 'unchecked') = 'unchecked'
           GROUP BY url ORDER BY count(*) DESC, url"""
    )
    return [
        UncheckedPage(url, Cause(cause), detail, n, bool(settled)) for url, cause, detail, n, settled in rows
    ]
