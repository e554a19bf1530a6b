"""The ledger's rows, and the cache of replies that they paid for."""

import time
from sqlite3 import Connection

from drb_async.records.calls import Attempt, Bill, Job, Spending


def recover(db: Connection) -> int:
    """Closes what a dead process left open, and returns the last attempt's id."""
    db.execute(
        "UPDATE attempts SET state = 'unknown', problem = 'crash' WHERE state = 'open' AND batch IS NULL"
    )
    # Each command gives a request its full number of tries, unless the next of them is under way.
    db.execute(
        """DELETE FROM arrivals WHERE key NOT IN (
           SELECT key FROM attempts WHERE state = 'open' UNION SELECT key FROM arrivals WHERE NOT rejected)"""
    )
    return int(db.execute("SELECT coalesce(max(id), 0) FROM attempts").fetchone()[0])


def spending(db: Connection) -> Spending:
    totals = dict(db.execute("SELECT state, sum(coalesce(cost, reserved)) FROM attempts GROUP BY state"))
    return Spending(*(totals.get(state, 0) for state in ("settled", "unknown", "open")))


def reserve(db: Connection, id: int, attempt: Attempt, batch: str | None = None) -> None:
    served = attempt.job.agent, attempt.job.task, attempt.job.purpose
    db.execute(
        """INSERT INTO attempts (id, key, agent, task, purpose, model, started, reserved, state, batch)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?, 'open', ?)""",
        (id, attempt.key, *served, attempt.model, time.time(), attempt.worst_case, batch),
    )


def settle(db: Connection, id: int, bill: Bill, reply: str | None = None) -> None:
    """A reply enters the cache in the same transaction as its cost."""
    state, problem = "unknown" if bill.cost is None else "settled", bill.problem or None
    tokens = bill.usage.tokens_in, bill.usage.cached, bill.usage.tokens_out
    db.execute(
        """UPDATE attempts SET state = ?, cost = ?, ended = ?, answered_by = ?, tier = ?, tokens_in = ?,
           cached = ?, tokens_out = ?, problem = ? WHERE id = ?""",
        (state, bill.cost, time.time(), bill.answered_by or None, bill.tier, *tokens, problem, id),
    )
    if reply is not None:
        cache_reply(db, id, reply)


def cache_reply(db: Connection, id: int, reply: str) -> None:
    db.execute(
        """REPLACE INTO replies
           SELECT key, coalesce(answered_by, ''), coalesce(cost, 0), ? FROM attempts WHERE id = ?""",
        (reply, id),
    )
    for row in db.execute("SELECT key, agent, task, purpose FROM attempts WHERE id = ?", (id,)).fetchall():
        note_answerer(db, *row)


def keep_free_reply(db: Connection, key: str, answered_by: str, reply: str) -> None:
    db.execute("REPLACE INTO replies VALUES (?, ?, 0, ?)", (key, answered_by, reply))


def recall(db: Connection, key: str, job: Job, former: str) -> tuple[str, int] | None:
    """A stored reply, and what it cost.

    Format 1 kept replies under a `former` key that names no server. The first to ask takes them over.
    """
    if former:
        db.execute("UPDATE OR IGNORE replies SET key = ? WHERE key = ?", (key, former))
        db.execute("UPDATE arrivals SET key = ? WHERE key = ?", (key, former))
    row: tuple[str, int] | None = db.execute(
        "SELECT text, cost FROM replies WHERE key = ?", (key,)
    ).fetchone()
    if row:
        note_answerer(db, key, job.agent, job.task, job.purpose)
    return row


def has_reply(db: Connection, key: str, former: str) -> bool:
    return db.execute("SELECT 1 FROM replies WHERE key IN (?, ?)", (key, former)).fetchone() is not None


def models_that_answered(db: Connection) -> dict[str, set[str]]:
    seen: dict[str, set[str]] = {}
    for asked, answered in db.execute(
        "SELECT DISTINCT model, answered_by FROM attempts WHERE answered_by > ''"
    ):
        seen.setdefault(asked, set()).add(answered)
    return seen


def proven_lanes(db: Connection) -> set[tuple[str, str]]:
    """The models that have given a usable reply, each with the purpose."""
    return set(
        db.execute("SELECT DISTINCT model, purpose FROM attempts WHERE key IN (SELECT key FROM replies)")
    )


def cut_offs(db: Connection) -> dict[str, int]:
    """At how many output limits each request was cut off. A paid call's reservation tells its limit."""
    return dict(
        db.execute(
            """SELECT key, count(DISTINCT CASE WHEN reserved THEN reserved ELSE id END) FROM attempts
               WHERE problem = 'cut_off' AND id NOT IN (SELECT attempt FROM arrivals) GROUP BY key"""
        )
    )


def copy_replies(db: Connection, source: Connection) -> None:
    db.executemany(
        "INSERT OR IGNORE INTO replies VALUES (?, ?, ?, ?)", source.execute("SELECT * FROM replies")
    )


def settle_unknown(db: Connection, share: float) -> None:
    """Each call of unknown outcome is taken to have cost this share of its worst case."""
    db.execute(
        "UPDATE attempts SET state = 'settled', cost = round(reserved * ?) WHERE state = 'unknown'", (share,)
    )


def note_answerer(db: Connection, key: str, agent: str, task: str, purpose: str) -> None:
    db.execute(
        """INSERT OR IGNORE INTO answerers (agent, task, purpose, model)
           SELECT agent, task, ?, answered_by FROM reports, replies
           WHERE agent = ? AND task = ? AND key = ? AND answered_by != ''
        """,
        (purpose, agent, task, key),
    )


def forget_answerers(db: Connection, agent: str, task: str, purpose: str) -> None:
    db.execute("DELETE FROM answerers WHERE agent = ? AND task = ? AND purpose = ?", (agent, task, purpose))


def answerers(db: Connection, purpose: str) -> tuple[str, ...]:
    """The models whose replies the results rest on, bought now or taken from the cache."""
    rows = db.execute("SELECT DISTINCT model FROM answerers WHERE purpose = ? ORDER BY 1", (purpose,))
    return tuple(model for (model,) in rows)
