"""Hashes of what run.db holds, which tell whether an output still shows it."""

import hashlib
from collections.abc import Iterable, Iterator
from sqlite3 import Connection
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from drb_async.records.identity import digest
from drb_async.store import notes, reports

_ROWS_AT_ONCE = 500


class Stamps(Struct, frozen=True):
    run: str
    agents: dict[str, str]  # of an agent's reports and results, with their tasks, pages and methods


def read(db: Connection) -> Stamps:
    """It asks the file for its tables and columns, so that a new one cannot be forgotten."""
    columns = _columns(db)
    for unread in ("replies", "notes"):
        del columns[unread]
    own = [table for table in columns if "agent" in columns[table] and table != "attempts"]
    kept, names = replace(notes.read(db), last_run=None), reports.agents(db)
    methods = msgspec.to_builtins(replace(kept, budget=None, selections={}), order="deterministic")

    def rows(table: str, where: str = "", *values: str) -> Iterator[list[Any]]:
        listed = ", ".join(f"[{column}]" for column in columns[table])  # users add tables of their own
        cursor = db.execute(f"SELECT {listed} FROM [{table}] {where}", values)
        return iter(lambda: cursor.fetchmany(_ROWS_AT_ONCE), [])

    def of_agent(agent: str) -> str:
        tables, page = [], columns["verdicts"].index("page")
        for table in own:
            for batch in rows(table, "WHERE agent = ?", agent):
                cited = [pages.get(row[page]) for row in batch] if table == "verdicts" else None
                tables.append(_hash([table, batch, cited]))
        return digest(methods, shared["tasks"], tables)

    db.text_factory = bytes  # decoding would take most of the time
    try:
        pages = {row[0]: _hash([row]) for batch in rows("pages") for row in batch}
        shared = {table: _hash(rows(table)) for table in columns if table not in (*own, "pages")}
        agents = {agent: of_agent(agent) for agent in names}
    finally:
        db.text_factory = str
    whole = digest(msgspec.to_builtins(kept, order="deterministic"), shared, sorted(pages.values()), agents)
    return Stamps(whole, agents)


def _columns(db: Connection) -> dict[str, list[str]]:
    """By table, without the long texts: each has its hash in a column beside it."""
    found: dict[str, list[str]] = {}
    for table, column in db.execute(
        """SELECT t.name, c.name FROM sqlite_schema AS t, pragma_table_info(t.name) AS c
           WHERE t.type = 'table' AND c.type != 'BLOB' ORDER BY t.name, c.cid"""
    ):
        found.setdefault(table, []).append(column)
    return found


def _hash(batches: Iterable[Any]) -> str:
    whole = hashlib.sha256()
    for batch in batches:
        whole.update(msgspec.msgpack.encode(batch))
    return whole.hexdigest()[:32]
