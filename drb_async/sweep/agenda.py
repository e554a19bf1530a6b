"""What is left to do. Finished results are skipped; those whose fingerprint no longer holds are replaced."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from sqlite3 import Connection

from msgspec import Struct
from msgspec.structs import replace

from drb_async.errors import UNCHECKED, Cause
from drb_async.metrics.protocol import Metric
from drb_async.metrics.registry import with_needs
from drb_async.records.calls import Job
from drb_async.records.identity import digest
from drb_async.store import listing, notes, pages, work
from drb_async.store.listing import StoredReport, StoredTask
from drb_async.sweep.methods import Methods


class Todo(Struct, frozen=True):
    """One family's metrics on one report, in one replicate."""

    job: Job
    fingerprints: dict[str, str]  # by metric
    is_reference: bool = False

    @property
    def metrics(self) -> tuple[str, ...]:
        return tuple(self.fingerprints)


class Work(Struct, frozen=True):
    """All agents' share of one task."""

    task: str
    rank: int
    todos: tuple[Todo, ...]
    warm: tuple[str, ...] = ()  # families with a result on it, whose shared prefix is probably cached

    def agents(self) -> list[str]:
        return list(dict.fromkeys(todo.job.agent for todo in self.todos))


class Scope(Struct, frozen=True):
    """What one command covers."""

    methods: Methods
    agents: frozenset[str]
    tasks: tuple[str, ...]  # in order
    replicates: int = 1
    only: dict[str, frozenset[str]] | None = None  # under --until-decided: each agent's share of the tasks

    def identity(self) -> str:
        return digest(sorted(self.agents), self.tasks, self.methods.of)

    def reports(self, db: Connection) -> list[StoredReport]:
        """Empty reports need no judge, so they are left out."""
        tasks = self.only or dict.fromkeys(self.agents, frozenset(self.tasks))
        return [r for r in listing.reports(db) if r.characters and r.task in tasks.get(r.agent, ())]


class Fingerprints:
    """A result holds while its report, inputs and method do. A changed page reopens it in the store."""

    def __init__(self, db: Connection, methods: Methods) -> None:
        kept = notes.read(db)
        self.reference_agent, self.metrics = kept.reference_agent, methods.loaded()
        self._methods = kept.methods | methods.of
        self._digests = {family: digest(method) for family, method in self._methods.items()}

    def of(self, metric: Metric, task: StoredTask, report: StoredReport) -> str:
        family, is_reference = metric.family.name, report.agent == self.reference_agent
        inputs = metric.inputs(self._methods[family], task, report, is_reference=is_reference)
        needed = [self.of(self.metrics[name], task, report) for name in metric.needs]
        return digest(self._digests[family], report.digest, inputs, report.draws.get(family, 0), needed)


def discard_stale(db: Connection, methods: Methods) -> None:
    """Covers agents outside the selection too, or one table would mix two methods."""
    every = {(report.agent, report.task): report for report in listing.reports(db)}
    tasks, fingerprints = {task.key: task for task in listing.tasks(db)}, Fingerprints(db, methods)
    stale = set()
    for result in listing.results(db):
        metric = fingerprints.metrics.get(result.metric)  # None for a user's that this command does not name
        report = every[result.agent, result.task]
        if metric and result.fingerprint != fingerprints.of(metric, tasks[result.task], report):
            stale.add((result.agent, result.task, result.replicate, result.family))
    work.discard(db, stale)


def agenda(db: Connection, scope: Scope, refetch: Collection[str] = ()) -> list[Work]:
    """`refetch` holds pages that will be fetched again, which opens the results that rest on them."""
    finished: dict[tuple[str, str, int], set[str]] = defaultdict(set)
    warm: dict[str, set[str]] = defaultdict(set)
    fingerprints = Fingerprints(db, scope.methods)
    for result in listing.results(db):
        if result.unfinished is None:
            finished[result.agent, result.task, result.replicate].add(result.metric)
            if result.agent != fingerprints.reference_agent:
                warm[result.task].add(result.family)
    reopened: dict[tuple[str, str], set[str]] = defaultdict(set)
    for agent, task, _, family, _ in (row for url in refetch for row in pages.resting_on(db, url)):
        reopened[agent, task].add(family)
    tasks, ranks = {t.key: t for t in listing.tasks(db)}, {t: rank for rank, t in enumerate(scope.tasks)}
    todos: dict[str, list[Todo]] = defaultdict(list)
    for report in scope.reports(db):
        for replicate in range(scope.replicates):
            job = Job(report.agent, report.task, "", ranks[report.task], replicate)
            done, again = finished[job.agent, job.task, replicate], reopened[job.agent, job.task]
            todos[job.task] += todos_of(
                job, tasks[job.task], report, scope.methods, fingerprints, done, again
            )
    return [
        Work(task, ranks[task], tuple(todos[task]), tuple(sorted(warm[task])))
        for task in scope.tasks
        if todos[task]
    ]


def lacking_pages(db: Connection, scope: Scope) -> list[Work]:
    """The part of the agenda that waits for nothing but pages. A reopened report has just got one."""
    waiting = {
        (result.agent, result.task, result.replicate, result.family)
        for result in listing.results(db)
        if result.unfinished in (*UNCHECKED, Cause.PENDING)
    }

    def waits(todo: Todo) -> bool:
        return (todo.job.agent, todo.job.task, todo.job.replicate, todo.job.purpose) in waiting

    narrowed = (replace(one, todos=tuple(filter(waits, one.todos))) for one in agenda(db, scope))
    return [one for one in narrowed if one.todos]


def todos_of(
    job: Job,
    task: StoredTask,
    report: StoredReport,
    methods: Methods,
    fingerprints: Fingerprints,
    finished: Collection[str] = (),
    reopened: Collection[str] = (),
) -> Iterator[Todo]:
    """`job` lacks its purpose. `finished` names metrics, and `reopened` families."""
    metrics = fingerprints.metrics
    wanted = with_needs(metrics[name] for name in methods.metrics if methods.scores(metrics[name], task))
    due = list(reopened)
    for metric in wanted.values():
        if metric.name not in finished or any(metrics[name].family.name in due for name in metric.needs):
            due.append(metric.family.name)
    for family, size in {metric.family.name: metric.family.size for metric in wanted.values()}.items():
        if family in due:
            # Its finished metrics are scored again too, from the cache, so that all rest on one pass.
            own = (m for m in metrics.values() if m.family.name == family and m.name in (*wanted, *finished))
            yield Todo(
                replace(job, purpose=family, draw=report.draws.get(family, 0), long=size == "large"),
                {metric.name: fingerprints.of(metric, task, report) for metric in own},
                report.agent == fingerprints.reference_agent,
            )
