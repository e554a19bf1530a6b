"""Hashes of what run.db holds, which tell whether an output still shows it."""

import hashlib
from sqlite3 import Connection

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from drb_async.records.identity import digest
from drb_async.store import notes, reports

_ROWS_AT_ONCE = 500
_UNREAD = ("replies", "notes", "verdicts", "pages")  # `revisions` stands for the last two


class Stamps(Struct, frozen=True):
    run: str
    agents: dict[str, str]  # of an agent's reports and results, with their tasks, pages and methods


def read(db: Connection) -> Stamps:
    """It asks the file for its tables and columns, so that a new one cannot be forgotten."""
    columns = _columns(db)
    own = [table for table in columns if "agent" in columns[table] and table != "attempts"]
    kept = replace(notes.read(db), last_run=None)
    methods = msgspec.to_builtins(replace(kept, budget=None, selections={}), order="deterministic")

    def hashed(table: str, where: str = "", *values: str) -> str:
        listed = ", ".join(f"[{column}]" for column in columns[table])  # users add tables of their own
        cursor, whole = db.execute(f"SELECT {listed} FROM [{table}] {where}", values), hashlib.sha256()
        while batch := cursor.fetchmany(_ROWS_AT_ONCE):
            whole.update(msgspec.msgpack.encode(batch))
        return whole.hexdigest()

    shared = {table: hashed(table) for table in columns if table not in own or table == "revisions"}
    agents = {
        agent: digest(methods, shared["tasks"], [hashed(table, "WHERE agent = ?", agent) for table in own])
        for agent in reports.agents(db)
    }
    return Stamps(digest(msgspec.to_builtins(kept, order="deterministic"), shared, agents), agents)


def _columns(db: Connection) -> dict[str, list[str]]:
    """By table, without the long texts: each has its hash in a column beside it."""
    found: dict[str, list[str]] = {}
    for table, column in db.execute(
        """SELECT t.name, c.name FROM sqlite_schema AS t, pragma_table_info(t.name) AS c
           WHERE t.type = 'table' AND c.type != 'BLOB' ORDER BY t.name, c.cid"""
    ):
        if table not in _UNREAD:
            found.setdefault(table, []).append(column)
    return found
