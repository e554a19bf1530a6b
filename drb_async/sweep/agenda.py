"""What is left to do. Finished results are skipped; those whose fingerprint no longer holds are replaced."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from sqlite3 import Connection

from msgspec import Struct
from msgspec.structs import replace

from drb_async.errors import UNCHECKED, Cause
from drb_async.metrics.citations import check
from drb_async.metrics.citations.official import validation
from drb_async.metrics.race import judging
from drb_async.metrics.race.official import scoring
from drb_async.records.calls import Job
from drb_async.records.identity import digest
from drb_async.records.scores import FAMILY, Family, Method, Metric
from drb_async.store import listing, notes, pages, work
from drb_async.store.listing import StoredReport
from drb_async.sweep import reading
from drb_async.sweep.methods import Methods


class Todo(Struct, frozen=True):
    """One report's RACE score, or its citations, in one replicate."""

    job: Job
    metrics: tuple[Metric, ...]
    fingerprint: str
    is_reference: bool = False


class Work(Struct, frozen=True):
    """All agents' share of one task."""

    task: str
    rank: int
    todos: tuple[Todo, ...]
    has_race_score: bool  # so the provider has probably cached the prompts' shared prefix

    def agents(self) -> list[str]:
        return list(dict.fromkeys(todo.job.agent for todo in self.todos))


class Scope(Struct, frozen=True):
    """What one command covers."""

    methods: Methods
    agents: frozenset[str]
    tasks: tuple[str, ...]  # in order
    replicates: int = 1

    def identity(self) -> str:
        return digest(sorted(self.agents), self.tasks, self.methods.of)

    def reports(self, db: Connection) -> list[StoredReport]:
        """Empty reports need no judge, so they are left out."""
        tasks = set(self.tasks)
        return [r for r in listing.reports(db) if r.characters and r.agent in self.agents and r.task in tasks]


def discard_stale(db: Connection, methods: Methods) -> None:
    """Covers agents outside the selection too, or one table would mix two methods."""
    every = {(report.agent, report.task): report for report in listing.reports(db)}
    fingerprints = Fingerprints(db, methods)
    stale = [
        result
        for result in listing.results(db)
        if result.fingerprint != fingerprints.of(every[result.agent, result.task], FAMILY[result.metric])
    ]
    work.discard(db, stale)


def agenda(db: Connection, scope: Scope, refetch: Collection[str] = ()) -> list[Work]:
    """`refetch` holds pages that will be fetched again, which opens the reports that cite them."""
    begun: dict[tuple[str, str], dict[tuple[Metric, int], bool]] = defaultdict(dict)
    scored = set()
    fingerprints = Fingerprints(db, scope.methods)
    for result in listing.results(db):
        begun[result.agent, result.task][result.metric, result.replicate] = result.unfinished is None
        if result.metric == "race" and not result.unfinished and result.agent != fingerprints.reference_agent:
            scored.add(result.task)
    reopened = {row[:2] for url in refetch for row in pages.resting_on(db, url)}
    ranks = {task: rank for rank, task in enumerate(scope.tasks)}
    todos: dict[str, list[Todo]] = defaultdict(list)
    for report in scope.reports(db):
        name = (report.agent, report.task)
        todos[report.task] += todos_of(
            report, scope, fingerprints, ranks[report.task], begun[name], name in reopened
        )
    return [
        Work(task, ranks[task], tuple(todos[task]), task in scored) for task in scope.tasks if todos[task]
    ]


def lacking_pages(db: Connection, scope: Scope) -> list[Work]:
    """The part of the agenda that waits for nothing but pages. A reopened report has just got one."""
    waiting = {
        (result.agent, result.task, result.replicate, FAMILY[result.metric])
        for result in listing.results(db)
        if result.unfinished in (*UNCHECKED, Cause.PENDING)
    }
    return [
        replace(one, todos=todos)
        for one in agenda(db, scope)
        if (
            todos := tuple(
                t for t in one.todos if (t.job.agent, t.job.task, t.job.replicate, t.job.purpose) in waiting
            )
        )
    ]


def todos_of(
    report: StoredReport,
    scope: Scope,
    fingerprints: "Fingerprints",
    rank: int,
    finished: dict[tuple[Metric, int], bool],
    reopened: bool = False,
) -> Iterator[Todo]:
    for family in scope.methods.of:
        asked = [metric for metric in scope.methods.metrics if FAMILY[metric] == family]
        for replicate in range(scope.replicates):
            if all(finished.get((m, replicate)) for m in asked) and not (reopened and family == "citations"):
                continue
            metrics: tuple[Metric, ...] = ("race",)
            if family == "citations":
                # The audit's calls give FACT too, and a finished audit must not rest on other verdicts.
                audit = "audit" in asked or finished.get(("audit", replicate))
                metrics = ("fact", "audit") if audit else ("fact",)
            job = Job(report.agent, report.task, family, rank, replicate, report.draws.get(family, 0))
            yield Todo(
                job, metrics, fingerprints.of(report, family), report.agent == fingerprints.reference_agent
            )


class Fingerprints:
    """A result holds while its report, task data and method do. A changed page reopens it in the store."""

    def __init__(self, db: Connection, methods: Methods) -> None:
        self.reference_agent = notes.read(db).reference_agent
        self._methods: dict[Family, str] = {}
        self._languages: dict[Family, dict[str, str]] = defaultdict(dict)
        for family in ("race", "citations"):
            if method := methods.of.get(family) or notes.read(db).methods.get(family):
                self._methods[family] = digest(method, reading.VERSION, _version(family, method))
                if method.protocol == "official":  # whose prompts go by the task's language
                    self._languages[family] = {task.key: task.language for task in listing.tasks(db)}

    def of(self, report: StoredReport, family: Family) -> str:
        task = (report.task_digest, report.agent == self.reference_agent) if family == "race" else None
        language = self._languages[family].get(report.task)
        return digest(self._methods.get(family), report.digest, task, language, report.draws.get(family, 0))


def _version(family: Family, method: Method) -> object:
    if method.protocol == "official":
        # A task with no reference is scored by our own prompt.
        return (scoring.VERSION, judging.VERSION) if family == "race" else validation.VERSION
    if family == "race":
        return judging.VERSION
    if method.judge.provider != "local":
        return check.VERSION
    from drb_async.metrics.citations.local import judge

    return check.VERSION, judge.VERSION
