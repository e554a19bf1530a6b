"""Requests that wait for a batch, batches that are out, and what they returned."""

from collections.abc import Sequence
from sqlite3 import Connection

import msgspec

from drb_async.records.calls import Attempt, Batch, Bill
from drb_async.records.scores import Model
from drb_async.store import ledger
from drb_async.store.packing import pack, unpack


def empty_queue(db: Connection) -> None:
    """The queue costs nothing to build again, so it lives in a temporary table."""
    db.execute("DROP TABLE IF EXISTS temp.queue")
    db.execute("CREATE TEMP TABLE queue (key TEXT PRIMARY KEY, rank, model, attempt, size, request)")


def enqueue(db: Connection, attempt: Attempt, model: Model, request: str) -> None:
    encode = msgspec.json.encode
    db.execute(
        "INSERT OR IGNORE INTO queue VALUES (?, ?, ?, ?, ?, ?)",
        (attempt.key, attempt.job.rank, encode(model), encode(attempt), len(request.encode()), pack(request)),
    )


def queued(db: Connection) -> list[tuple[Attempt, Model, int]]:
    """In task order, each with its request's size in bytes."""
    return [
        (msgspec.json.decode(attempt, type=Attempt), msgspec.json.decode(model, type=Model), size)
        for attempt, model, size in db.execute("SELECT attempt, model, size FROM queue ORDER BY rank, key")
    ]


def begin(db: Connection, batch: Batch, attempts: dict[int, Attempt]) -> list[tuple[str, str]]:
    """Records a batch and its reservations, and returns its (key, request) lines."""
    db.execute(
        "INSERT INTO batches (name, model, created, account) VALUES (?, ?, ?, ?)",
        (batch.name, msgspec.json.encode(batch.model).decode(), batch.created, batch.account),
    )
    lines = []
    for id, attempt in attempts.items():
        ledger.reserve(db, id, attempt, batch.name)
        (request,) = db.execute("SELECT request FROM queue WHERE key = ?", (attempt.key,)).fetchone()
        lines.append((attempt.key, unpack(request)))
    return lines


def confirm(db: Connection, name: str, remote: str) -> None:
    db.execute("UPDATE batches SET remote = ? WHERE name = ?", (remote, name))


def outstanding(db: Connection) -> list[Batch]:
    rows = db.execute("SELECT name, model, created, remote, account FROM batches ORDER BY created")
    return [Batch(name, msgspec.json.decode(model, type=Model), *rest) for name, model, *rest in rows]


def open_lines(db: Connection, name: str) -> dict[str, tuple[int, int]]:
    """Each unsettled line's key, with its attempt's id and reservation."""
    rows = db.execute("SELECT key, id, reserved FROM attempts WHERE batch = ? AND state = 'open'", (name,))
    return {key: (id, reserved) for key, id, reserved in rows}


def settle_lines(db: Connection, lines: Sequence[tuple[int, Bill, str | None]]) -> None:
    for id, bill, outcome in lines:
        ledger.settle(db, id, bill)
        if outcome is not None:
            db.execute("INSERT INTO arrivals SELECT id, key, ?, 0 FROM attempts WHERE id = ?", (outcome, id))


def forget(db: Connection, name: str) -> None:
    db.execute("DELETE FROM batches WHERE name = ?", (name,))


def any_arrivals(db: Connection) -> bool:
    return db.execute("SELECT 1 FROM arrivals LIMIT 1").fetchone() is not None


def arrivals(db: Connection, key: str) -> list[tuple[int, str]]:
    return db.execute(
        "SELECT attempt, outcome FROM arrivals WHERE key = ? ORDER BY attempt", (key,)
    ).fetchall()


def accept(db: Connection, key: str, id: int, reply: str) -> None:
    db.execute("UPDATE attempts SET key = ? WHERE id = ?", (key, id))  # its key may be of format 1
    ledger.cache_reply(db, id, reply)
    db.execute("DELETE FROM arrivals WHERE key = ?", (key,))


def reject(db: Connection, id: int, problem: str) -> None:
    db.execute("UPDATE attempts SET problem = ? WHERE id = ?", (problem, id))
    db.execute("UPDATE arrivals SET rejected = 1 WHERE attempt = ?", (id,))
