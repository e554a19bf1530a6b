"""What is done, what is out of date, and what is left."""

from collections.abc import Iterable
from sqlite3 import Connection

from drb_async.records.scores import FAMILY, Family
from drb_async.store import answerers
from drb_async.store.listing import StoredReport, StoredResult


def has_results(db: Connection, family: Family) -> bool:
    query = {
        "race": "SELECT 1 FROM results WHERE metric = 'race' AND unfinished IS NULL",
        "citations": """SELECT 1 FROM results WHERE metric != 'race' AND unfinished IS NULL
                        UNION ALL SELECT 1 FROM verdicts WHERE verdict NOT NULL""",
    }
    return db.execute(f"{query[family]} LIMIT 1").fetchone() is not None


def has_bought_from(db: Connection, model: str) -> bool:
    query = "SELECT 1 FROM attempts WHERE model = ? AND cost IS NOT 0 LIMIT 1"
    return db.execute(query, (model,)).fetchone() is not None


def discard(db: Connection, stale: Iterable[StoredResult]) -> None:
    """The replies behind these results stay in the memo."""
    for result in stale:
        where = (result.agent, result.task, result.replicate)
        db.execute(
            "DELETE FROM results WHERE agent = ? AND task = ? AND replicate = ? AND metric = ?",
            (*where, result.metric),
        )
        answerers.forget(db, result.agent, result.task, FAMILY[result.metric])
        if result.metric != "race":
            for table in ("verdicts", "reads"):
                db.execute(f"DELETE FROM {table} WHERE agent = ? AND task = ? AND replicate = ?", where)


def clear(db: Connection) -> None:
    """Leaves only the ledger and the replies that it paid for."""
    for table in ("reports", "tasks", "pages", "unchecked", "notes"):
        db.execute(f"DELETE FROM {table}")


def redraw(db: Connection, family: Family, chosen: Iterable[StoredReport]) -> None:
    db.executemany(
        f"UPDATE reports SET {family}_draw = {family}_draw + 1 WHERE agent = ? AND task = ?",
        [(report.agent, report.task) for report in chosen],
    )


def checked_claims(db: Connection, agent: str, task: str, replicate: int) -> set[int]:
    rows = db.execute(
        "SELECT number FROM verdicts WHERE agent = ? AND task = ? AND replicate = ? AND link NOT NULL",
        (agent, task, replicate),
    )
    return {number for (number,) in rows}
