"""What an --out remembers from one command to the next."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from sqlite3 import Connection

import msgspec
from msgspec import Struct

from drb_async.records.calls import LastRun
from drb_async.records.scores import Method
from drb_async.store import listing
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


class Selections:
    """Which tasks the commands so far have asked of each agent, for each metric.

    A task that was not asked for is neither unfinished nor, where the agent has no report, a 0.
    """

    def __init__(self, db: Connection) -> None:
        self._of = read(db).selections

    def cover(self, agent: str, metric: str, task: StoredTask) -> bool:
        """With nothing on record, as in an import, every task counts."""
        return agent not in self._of or any(one.covers(task) for one in self._of[agent].get(metric, ()))

    def replace(self, db: Connection, agent: str, metric: str, only: Selection) -> None:
        self._of[agent][metric] = [only]
        with editing(db) as kept:
            kept.selections = self._of

    def add(self, db: Connection, new: Selection, agents: Collection[str], metrics: Collection[str]) -> None:
        """A choice that takes in all of an agent's reports replaces the earlier ones. Others add to them."""
        tasks, reports = {task.key: task for task in listing.tasks(db)}, listing.reports(db)
        begun: dict[str, dict[str, list[Selection]]] = {report.agent: {} for report in reports}
        for result in listing.results(db):
            begun[result.agent][result.metric] = [Selection()]
        self._of = {agent: self._of.get(agent, everything) for agent, everything in begun.items()}
        in_part = {report.agent for report in reports if not new.covers(tasks[report.task])}
        for agent in agents:
            for metric in metrics:
                earlier = self._of[agent].get(metric, []) if agent in in_part else []
                self._of[agent][metric] = list(dict.fromkeys([*earlier, new]))
        with editing(db) as kept:
            kept.selections = self._of
