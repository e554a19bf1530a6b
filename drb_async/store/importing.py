"""What an import needs beyond the functions that a run uses."""

from sqlite3 import Connection

from drb_async.records.identity import digest
from drb_async.records.reports import Report
from drb_async.store.packing import pack
from drb_async.store.reports import save_report


def add_report(db: Connection, report: Report, task: str) -> None:
    """RACE's rows come without the text and FACT's with it, in either order, and neither undoes the other."""
    where = (report.agent, task)
    has_text = bool(report.article.strip())
    if not db.execute("SELECT 1 FROM reports WHERE agent = ? AND task = ?", where).fetchone():
        save_report(db, report, task, has_text=has_text)
    elif has_text:
        db.execute(
            "UPDATE reports SET digest = ?, characters = ?, article = ? WHERE agent = ? AND task = ?",
            (digest(report.article, report.sources), len(report.article), pack(report.article), *where),
        )


def forget(db: Connection, agent: str, metric: str) -> bool:
    """Makes room for the agent's new rows, and says whether there were old ones."""
    own = "FROM results WHERE agent = ?1 AND metric = ?2"
    db.execute(f"DELETE FROM verdicts WHERE agent = ?1 AND family IN (SELECT family {own})", (agent, metric))
    found = db.execute(f"DELETE {own}", (agent, metric)).rowcount
    db.execute(
        "DELETE FROM reports WHERE agent = ?1 AND task NOT IN (SELECT task FROM results WHERE agent = ?1)",
        (agent,),
    )
    return found > 0


def drop_uncited_pages(db: Connection) -> None:
    db.execute("DELETE FROM pages WHERE NOT EXISTS (SELECT 1 FROM verdicts WHERE page = pages.url)")
