"""What is done, what is out of date, and what is left."""

import secrets
from collections.abc import Iterable
from sqlite3 import Connection

from drb_async.store import ledger
from drb_async.store.listing import StoredReport


def has_results(db: Connection, family: str) -> bool:
    query = """SELECT 1 FROM results WHERE family = ?1 AND unfinished IS NULL
               UNION ALL SELECT 1 FROM verdicts WHERE family = ?1 AND verdict NOT NULL LIMIT 1"""
    return db.execute(query, (family,)).fetchone() is not None


def has_bought_from(db: Connection, model: str) -> bool:
    query = "SELECT 1 FROM attempts WHERE model = ? AND cost IS NOT 0 LIMIT 1"
    return db.execute(query, (model,)).fetchone() is not None


def discard(db: Connection, stale: Iterable[tuple[str, str, int, str]]) -> None:
    """By agent, task, replicate and family. The replies behind these results stay in the cache."""
    for agent, task, replicate, family in stale:
        ledger.forget_answerers(db, agent, task, family)
        for table in ("results", "verdicts", "reads"):
            db.execute(
                f"DELETE FROM {table} WHERE agent = ? AND task = ? AND replicate = ? AND family = ?",
                (agent, task, replicate, family),
            )


def without_fingerprint(db: Connection) -> list[tuple[str, str, str]]:
    return db.execute("SELECT DISTINCT agent, task, metric FROM results WHERE fingerprint = ''").fetchall()


def set_fingerprint(db: Connection, agent: str, task: str, metric: str, fingerprint: str) -> None:
    query = "UPDATE results SET fingerprint = ? WHERE agent = ? AND task = ? AND metric = ?"
    db.execute(query, (fingerprint, agent, task, metric))


def clear(db: Connection) -> None:
    """Leaves only the ledger and the replies that it paid for."""
    clear_results(db)
    for table in ("pages", "unchecked", "source_files"):
        db.execute(f"DELETE FROM {table}")


def clear_results(db: Connection) -> None:
    """Leaves the pages too."""
    for table in ("reports", "tasks", "notes"):
        db.execute(f"DELETE FROM {table}")


def redraw(db: Connection, family: str, chosen: Iterable[StoredReport]) -> None:
    """At random, since a count could meet the replies that another --out forced and --reuse brought."""
    draw = 1 + secrets.randbits(48)
    db.executemany(
        "REPLACE INTO draws VALUES (?, ?, ?, ?)", [(one.agent, one.task, family, draw) for one in chosen]
    )


def copy_draws(db: Connection, source: Connection) -> None:
    """Reports that have not been judged here get the other run's forced replies, not those they replaced."""
    judged = set(
        db.execute(
            "SELECT agent, task, purpose FROM attempts UNION SELECT agent, task, purpose FROM answerers"
        )
    )
    rows = source.execute("SELECT agent, task, family, draw FROM draws")
    db.executemany(
        "INSERT OR IGNORE INTO draws VALUES (?, ?, ?, ?)", (r for r in rows if r[:3] not in judged)
    )


def checked_claims(db: Connection, agent: str, task: str, replicate: int) -> set[int]:
    rows = db.execute(
        "SELECT number FROM verdicts WHERE agent = ? AND task = ? AND replicate = ? AND link NOT NULL",
        (agent, task, replicate),
    )
    return {number for (number,) in rows}


def forget_imported(db: Connection, agent: str, metric: str) -> bool:
    """Deletes the agent's results before an import, and says whether there were any."""
    own = "FROM results WHERE agent = ?1 AND metric = ?2"
    db.execute(f"DELETE FROM verdicts WHERE agent = ?1 AND family IN (SELECT family {own})", (agent, metric))
    found = db.execute(f"DELETE {own}", (agent, metric)).rowcount
    db.execute(
        "DELETE FROM reports WHERE agent = ?1 AND task NOT IN (SELECT task FROM results WHERE agent = ?1)",
        (agent,),
    )
    return found > 0
