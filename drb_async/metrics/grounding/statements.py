"""What a grounding result holds."""

from sqlite3 import Connection
from typing import Literal

import msgspec
from msgspec import Struct

from drb_async.store import viewing

StatementOutcome = Literal[
    "grounded", "uncited", "partial", "absent", "contradicted", "dead", "walled", "beyond_local", "unchecked"
]


class Statement(Struct, frozen=True, array_like=True, gc=False):
    """A sentence, a table row or a heading that asserts a checkable fact: article[start:end]."""

    start: int
    end: int
    outcome: StatementOutcome


class Statements(Struct, frozen=True):
    """The `detail` of a `grounding` result."""

    statements: list[Statement]  # in reading order, without repeats


def stored(db: Connection, agent: str, task: str) -> list[Statement]:
    """Empty while the result lacks more than some pages."""
    detail = viewing.detail_so_far(db, agent, task, "grounding")
    return msgspec.json.decode(detail, type=Statements).statements if detail else []
