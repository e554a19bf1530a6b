"""What an --out remembers from one command to the next."""

from collections.abc import Iterator
from contextlib import contextmanager
from sqlite3 import Connection

import msgspec
from msgspec import Struct

from drb_async.records.calls import LastRun
from drb_async.records.scores import Method
from drb_async.store.listing import StoredTask


class Selection(Struct, frozen=True, omit_defaults=True):
    """One command's choice, kept as a rule because another agent may bring more tasks that it covers."""

    ids: frozenset[str] = frozenset()
    topics: frozenset[str] = frozenset()  # case-folded
    language: str | None = None
    keys: frozenset[str] = frozenset()  # the tasks that --limit kept

    def covers(self, task: StoredTask) -> bool:
        return (
            (not self.ids or task.id in self.ids)
            and (not self.topics or task.topic.casefold() in self.topics)
            and self.language in (None, task.language)
            and (not self.keys or task.key in self.keys)
        )


class Trial(Struct, frozen=True):
    """What --until-decided was last asked about one agent. The answer is read from the results."""

    baseline: str
    suite: str
    measure: str
    tasks: tuple[str, ...]  # in the fair order
    tests: int  # the agents of that command, which share its error rate


class Notes(Struct, kw_only=True, omit_defaults=True):
    """Each field is a row of the table `notes`, so a new name for one takes a migration."""

    methods: dict[str, Method] = {}  # by family
    metrics: tuple[str, ...] = ()
    metrics_chosen: bool = False  # the user named them, so later commands add none
    selections: dict[str, dict[str, list[Selection]]] = {}  # by agent and metric
    replicates: int = 1
    combined: tuple[float, float] | None = None
    baseline: str | None = None
    trials: dict[str, Trial] = {}  # by agent

    example: bool = False
    tasks_file: str | None = None
    sources_folder: str | None = None
    benchmarks: dict[str, str | None] = {}  # by name, the latest last: the folder, if one was given
    benchmark_tasks: int | None = None
    data: dict[str, str] = {}  # the SHA-256 of each of the benchmark's files
    reference: str | None = None  # the name of the file or agent; None for the benchmark's own
    reference_agent: str | None = None
    reference_file: str | None = None

    budget: float | None = None  # only to show: each command gives its own
    forcing: str | None = None  # the command whose --force is not finished
    last_run: LastRun | None = None

    @property
    def imported(self) -> bool:
        return any(method.imported for method in self.methods.values())


def read(db: Connection) -> Notes:
    (rows,) = db.execute("SELECT json_group_object(name, json(value)) FROM notes").fetchone()
    return msgspec.json.decode(rows, type=Notes)


@contextmanager
def editing(db: Connection) -> Iterator[Notes]:
    """Stores the changes when the block ends, so blocks must not nest."""
    notes = read(db)
    yield notes
    rows = [(name, msgspec.json.encode(value).decode()) for name, value in msgspec.to_builtins(notes).items()]
    db.execute("DELETE FROM notes")
    db.executemany("INSERT INTO notes VALUES (?, ?)", rows)
