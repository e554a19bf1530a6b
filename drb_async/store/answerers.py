"""Which models gave the replies that each report's results rest on, bought now or taken from the cache."""

from sqlite3 import Connection


def record(db: Connection, key: str, agent: str, task: str, purpose: str) -> None:
    db.execute(
        """INSERT OR IGNORE INTO answerers (agent, task, purpose, model)
           SELECT agent, task, ?, answered_by FROM reports, replies
           WHERE agent = ? AND task = ? AND key = ? AND answered_by != ''
        """,
        (purpose, agent, task, key),
    )


def forget(db: Connection, agent: str, task: str, purpose: str) -> None:
    db.execute("DELETE FROM answerers WHERE agent = ? AND task = ? AND purpose = ?", (agent, task, purpose))


def of(db: Connection, purpose: str) -> tuple[str, ...]:
    rows = db.execute("SELECT DISTINCT model FROM answerers WHERE purpose = ? ORDER BY 1", (purpose,))
    return tuple(model for (model,) in rows)
