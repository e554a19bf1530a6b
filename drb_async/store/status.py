"""The sums behind `status`."""

from sqlite3 import Connection
from typing import Literal

from msgspec import Struct


class Charge(Struct, frozen=True):
    attempts: int
    usd: float  # as the cap counts it
    unsettled_usd: float  # the part that unknown and reserved calls hold, at their worst case
    cached_share: float | None  # of input tokens


def charges_by(db: Connection, column: Literal["agent", "purpose", "model"]) -> dict[str, Charge]:
    rows = db.execute(
        f"""SELECT {column}, count(*), total(coalesce(cost, reserved)) / 1e6,
            total(iif(cost IS NULL, reserved, 0)) / 1e6, total(cached) / total(tokens_in)
            FROM attempts GROUP BY 1 ORDER BY 1"""
    )
    return {name: Charge(*figures) for name, *figures in rows}


def failed_attempts(db: Connection) -> dict[str, int]:
    return dict(
        db.execute("SELECT problem, count(*) FROM attempts WHERE problem NOT NULL GROUP BY 1 ORDER BY 2 DESC")
    )


def pages_by_link(db: Connection) -> dict[str, int]:
    return dict(db.execute("SELECT link, count(*) FROM pages GROUP BY 1 ORDER BY 2 DESC"))


def lost_in_a_crash(db: Connection) -> int:
    """What a dead process left reserved outside batches."""
    query = "SELECT coalesce(sum(reserved), 0) FROM attempts WHERE state = 'open' AND batch IS NULL"
    return int(db.execute(query).fetchone()[0])
