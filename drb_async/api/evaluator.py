"""Scoring one report at a time, as a training reward does, with one cache and one cap for all of them."""

from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack
from functools import partial
from itertools import count
from sqlite3 import Connection
from typing import Self, Unpack

import anyio
from anyio.from_thread import BlockingPortal
from msgspec import Struct
from msgspec.structs import replace

from drb_async.api.loop import background_loop
from drb_async.api.options import Options
from drb_async.config import load_settings
from drb_async.errors import Cause, Unfinished, UsageError
from drb_async.records.calls import MICRO, Job
from drb_async.records.identity import task_key
from drb_async.records.reports import Report, Task
from drb_async.reports.fields import clean_text
from drb_async.reports.files import Fields, reports_from_memory
from drb_async.reports.markdown.extraction import clean
from drb_async.reports.matching import Matcher
from drb_async.results.claims import report_claim_rows
from drb_async.results.tallies import report_figures
from drb_async.settings import Settings
from drb_async.store import listing, notes, pages, reports
from drb_async.sweep.agenda import Fingerprints, Work, todos_of
from drb_async.sweep.intake import known_tasks
from drb_async.sweep.methods import choose_methods
from drb_async.sweep.pipeline import Pipeline
from drb_async.sweep.prepare import pages_now_allowed, take_pages_and_replies
from drb_async.sweep.references import choose_references
from drb_async.sweep.session import ready_judges, working_in
from drb_async.web.setup import check_settings

AGENT = "evaluator"
# These say which stored reports to work on, or spread them over rounds or machines.
_FOR_SWEEPS = ("example", "reference", "replicates", "cluster", "refetch", "rejudge", "force", "forget")


class Score(Struct, frozen=True):
    figures: dict[str, float | None]  # as in `Results.reports`, such as "race_overall_score"
    claims: list[dict[str, object]]  # as in claims.jsonl


class Evaluator:
    """Use `async with` and `score_async`, or `with` and `score` from any number of threads."""

    def __init__(self, **options: Unpack[Options]) -> None:
        self._settings = load_settings(options)
        self._ranks = count()
        self._closing: AsyncExitStack | None = None
        self._portal: BlockingPortal | None = None

    @property
    def spent_usd(self) -> float:
        """All that `out` has been charged, which the budget caps."""
        return self._hub.ledger.spending.total / MICRO

    @property
    def unknown_usd(self) -> float:
        """The part of `spent_usd` that calls of unknown outcome hold, at their worst case."""
        return self._hub.ledger.spending.unknown / MICRO

    async def score_async(
        self,
        prompt: str,
        article: str,
        *,
        reference: str | None = None,
        sources: Sequence[str] | Mapping[str, str] | None = None,
    ) -> Score:
        """Raises Unfinished, which has a `cause`, rather than turn a failure into a score."""
        if self._closing is None:
            raise UsageError("The evaluator is not open.\nUse it in a `with` or `async with` block.")
        row = {"prompt": prompt, "article": article, "citations": sources}
        (report,) = reports_from_memory({AGENT: [row]}, Fields())
        hub, rank = self._hub, next(self._ranks)
        async with self._window:
            hub.dispatcher.resume()
            self._pipeline.try_again()
            try:
                work = await hub.writer.run(self._open_reports.take, report, reference, rank)
                await self._pipeline.run(work)
                return await hub.writer.run(self._read, work)
            finally:
                hub.writer.run(self._open_reports.drop, rank).cancel()

    def score(
        self,
        prompt: str,
        article: str,
        *,
        reference: str | None = None,
        sources: Sequence[str] | Mapping[str, str] | None = None,
    ) -> Score:
        if self._portal is None:
            raise UsageError("`score` works in a `with` block.\nIn `async with`, await `score_async`.")
        return self._portal.call(
            partial(self.score_async, prompt, article, reference=reference, sources=sources)
        )

    def _read(self, db: Connection, work: Work) -> Score:
        results = [result for result in listing.results(db) if result.task == work.task]
        found = report_figures(db, results, self._settings.combined)
        if failed := next((r for r in results if r.unfinished and r.metric not in found), None):
            raise Unfinished(Cause(failed.unfinished or ""), failed.problem)
        if len(results) < sum(len(todo.metrics) for todo in work.todos):
            stop = self._hub.dispatcher.stopped or Unfinished(Cause.BUDGET)
            raise Unfinished(stop.cause, stop.detail)
        figures = {name: value for own in found.values() for name, value in own.items()}
        id = reports.load_task(db, work.task).id
        return Score(figures, list(report_claim_rows(db, AGENT, work.task, id)))

    async def __aenter__(self) -> Self:
        settings = self._settings
        check_settings(settings)
        async with AsyncExitStack() as stack:
            self._hub = await stack.enter_async_context(working_in(settings))
            self._open_reports = await self._hub.writer.run(_OpenReports, settings)
            await ready_judges(self._hub, settings, self._open_reports.methods, check=True)
            self._pipeline = Pipeline(self._hub, settings, self._open_reports.methods)
            stack.push_async_callback(self._pipeline.close)
            self._window = anyio.Semaphore(4 * settings.concurrency)
            self._closing = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        closing, self._closing = self._closing, None
        if closing:
            await closing.aclose()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            portal = stack.enter_context(background_loop())
            stack.enter_context(portal.wrap_async_context_manager(self))
            self._portal, self._blocking = portal, stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._portal = None
        self._blocking.close()


class _OpenReports:
    """Each report is stored only while it is scored. Its pages and replies stay."""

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
