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

from drb_async.api.loop import background_loop
from drb_async.api.options import Options
from drb_async.config import load_settings
from drb_async.errors import Cause, Unfinished, UsageError
from drb_async.records.calls import MICRO
from drb_async.reports.files import Fields, reports_from_memory
from drb_async.results.claims import report_claim_rows
from drb_async.results.tallies import report_figures
from drb_async.store import listing, reports
from drb_async.sweep.agenda import Work
from drb_async.sweep.pipeline import Pipeline
from drb_async.sweep.session import ready_judges, working_in
from drb_async.sweep.singles import AGENT, Singles
from drb_async.web.setup import check_settings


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
                work = await hub.writer.run(self._singles.take, report, reference, rank)
                await self._pipeline.run(work)
                return await hub.writer.run(self._read, work)
            finally:
                hub.writer.run(self._singles.drop, rank).cancel()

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
            self._singles = await self._hub.writer.run(Singles, settings)
            await ready_judges(self._hub, settings, self._singles.methods, check=True)
            self._pipeline = Pipeline(self._hub, settings, self._singles.methods)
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
