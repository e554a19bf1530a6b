"""What report.html reads besides what the other outputs do."""

from sqlite3 import Connection

from msgspec import Struct

from drb_async.errors import UNCHECKED


class Visit(Struct, frozen=True, omit_defaults=True):
    """A stored page without its text."""

    title: str = ""
    final_url: str = ""
    http_status: int | None = None
    detail: str = ""
    fetched_at: str = ""


def visits(db: Connection, agent: str, task: str) -> dict[str, Visit]:
    """The pages that one report cites."""
    rows = db.execute(
        """SELECT url, title, final_url, http_status, detail, fetched_at FROM pages
           WHERE url IN (SELECT page FROM verdicts WHERE agent = ? AND task = ? AND replicate = 0)""",
        (agent, task),
    )
    return {url: Visit(*rest) for url, *rest in rows}


def detail(db: Connection, agent: str, task: str, metric: str, replicate: int = 0) -> str | None:
    """The JSON of a finished result."""
    row = db.execute(
        """SELECT detail FROM results
           WHERE agent = ? AND task = ? AND metric = ? AND replicate = ? AND unfinished IS NULL""",
        (agent, task, metric, replicate),
    ).fetchone()
    return row[0] if row else None


def detail_so_far(db: Connection, agent: str, task: str, metric: str) -> str | None:
    """The JSON of a result that is finished, or lacks only some pages."""
    query = "SELECT unfinished, detail FROM results WHERE (agent, task, metric, replicate) = (?, ?, ?, 0)"
    row = db.execute(query, (agent, task, metric)).fetchone()
    return row[1] if row and row[0] in (None, *UNCHECKED) else None


def problems(db: Connection) -> dict[tuple[str, str, str], str]:
    """What went wrong, by agent, task and cause."""
    rows = db.execute(
        "SELECT agent, task, unfinished, problem FROM results WHERE unfinished NOT NULL AND problem > ''"
    )
    return {(agent, task, cause): problem for agent, task, cause, problem in rows}
