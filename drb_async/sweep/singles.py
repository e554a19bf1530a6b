"""Reports that come one at a time. Each is stored only while it is scored; its pages and replies stay."""

from sqlite3 import Connection

from msgspec.structs import replace

from drb_async.errors import UsageError
from drb_async.records.calls import Job
from drb_async.records.identity import task_key
from drb_async.records.reports import Report, Task
from drb_async.reports.fields import clean_text
from drb_async.reports.markdown.extraction import clean
from drb_async.reports.matching import Matcher
from drb_async.settings import Settings
from drb_async.store import listing, notes, pages, reports
from drb_async.sweep.agenda import Fingerprints, Work, todos_of
from drb_async.sweep.intake import known_tasks
from drb_async.sweep.methods import choose_methods
from drb_async.sweep.prepare import pages_now_allowed, take_pages_and_replies
from drb_async.sweep.references import choose_references

AGENT = "evaluator"
# These say which stored reports to work on, or spread them over rounds or machines.
_FOR_SWEEPS = ("example", "reference", "replicates", "cluster", "refetch", "rejudge", "force", "forget")


class Singles:
    def __init__(self, db: Connection, settings: Settings) -> None:
        refused = [name for name in _FOR_SWEEPS if getattr(settings, name) != getattr(Settings, name)]
        if refused or settings.tier == "batch":
            option = refused[0] if refused else 'tier="batch"'
            raise UsageError(
                f"An Evaluator scores one report at a time, so it takes no {option}.\nLeave it out."
            )
        if notes.read(db).metrics:
            raise UsageError(
                f"{settings.out} holds a run's results.\nPass another out, with reuse= for its pages."
            )
        reports.keep_only(db, AGENT, ())
        reports.drop_unused_tasks(db)
        pages.forget(db, pages_now_allowed(db, settings))
        take_pages_and_replies(db, settings)
        with notes.editing(db) as kept:
            kept.budget = settings.budget
        self.methods = choose_methods(db, settings)
        known = known_tasks(db, settings, None)
        self._known = {task.key: task for task in reversed(known.tasks)}
        for key, text in choose_references(db, settings, known.checkouts, self._known.values()).texts:
            if key in self._known:
                self._known[key] = replace(self._known[key], reference=text)
        self._fingerprints = Fingerprints(db, self.methods)

    def take(self, db: Connection, report: Report, reference: str | None, rank: int) -> Work:
        # Many reports on one prompt may be open at once, each with a reference of its own.
        task = replace(self._task_of(report), key=_key(rank))
        if reference is not None:
            task = replace(task, reference=clean(clean_text(reference)).strip() or None)
        reports.save_task(db, task)
        reports.save_report(db, report, task.key)
        stored = listing.StoredReport(AGENT, task.key, "", "", len(report.article))
        job, listed = Job(AGENT, task.key, "", rank), listing.task(db, task.key)
        return Work(task.key, rank, tuple(todos_of(job, listed, stored, self.methods, self._fingerprints)))

    def drop(self, db: Connection, rank: int) -> None:
        reports.drop_task(db, _key(rank))

    def _task_of(self, report: Report) -> Task:
        if task := self._known.get(task_key(report.prompt)):
            return task
        match = Matcher(self._known.values()).match(report)
        if match.near and any(self.methods.loaded()[name].needs_tasks for name in self.methods.metrics):
            raise UsageError(match.near)
        return match.task


def _key(rank: int) -> str:
    return f"single:{rank}"
