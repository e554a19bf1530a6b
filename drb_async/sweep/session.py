"""One command's work on an --out, from taking its lock to saying how it ended."""

import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from sqlite3 import Connection

import anyio.to_thread
from msgspec import Struct

from drb_async.benchmarks import OnDownload
from drb_async.config import deadline_seconds
from drb_async.errors import Cause, Unfinished, UsageError
from drb_async.hub.hub import Hub, open_hub
from drb_async.judges.batching import BatchRunner
from drb_async.judges.entailment.download import fetch_model
from drb_async.judges.judge import Judge
from drb_async.judges.providers import provider_of
from drb_async.records.calls import LastRun, Spending
from drb_async.records.scores import LOCAL
from drb_async.results.display import counted
from drb_async.settings import Settings
from drb_async.store import batches, file, notes
from drb_async.sweep.agenda import Work, agenda, lacking_pages
from drb_async.sweep.ending import COMPLETE, Ending, ending, stop_of
from drb_async.sweep.example import keep_apart
from drb_async.sweep.intake import ReportSource
from drb_async.sweep.methods import Methods, choose_methods
from drb_async.sweep.plan import QUICK_PLAN_REPORTS, Plan, make_plan
from drb_async.sweep.prepare import Prepared, pages_to_refetch
from drb_async.sweep.rejudge import prepare_or_refuse
from drb_async.sweep.run_log import run_log
from drb_async.sweep.window import stream, until_drained, window_size
from drb_async.web.setup import check_settings

log = logging.getLogger(__name__)
RETRY_SECONDS = 10.0


class Progress(Struct, frozen=True):
    """This command's work so far."""

    reports: dict[str, tuple[int, int]]  # by family: finished, and to do when the command began
    pages: int
    calls: int
    verdicts: int
    in_flight: int
    batches: int
    spending: Spending
    stopping: bool


class Sweep:
    def __init__(
        self, hub: Hub, settings: Settings, prepared: Prepared, todo: list[Work], plan: Plan
    ) -> None:
        self.hub, self.settings, self.scope, self.plan = hub, settings, prepared.scope, plan
        self.notices = [*prepared.scope.methods.notices, *prepared.notices]
        self.agenda = todo
        purposes = [one.job.purpose for work in todo for one in work.todos]
        self._totals = {family: purposes.count(family) for family in self.scope.methods.of}
        self._started = time.time()

    def progress(self) -> Progress:
        counts, dispatcher = self.hub.counts, self.hub.dispatcher
        return Progress(
            # A task that runs again on another worker finishes its jobs twice.
            {family: (min(counts[family], total), total) for family, total in self._totals.items()},
            *(counts["pages"], counts["calls"], counts["verdicts"], dispatcher.calls_out),
            *(counts["batches"], self.hub.ledger.spending, dispatcher.stopped is not None),
        )

    async def run(self, evaluate: Callable[[Work], Awaitable[None]]) -> Ending:
        """`evaluate` runs one task, here or on a worker."""
        hub, runner = self.hub, BatchRunner(self.hub, self.settings)
        await hub.writer.run(self._begin)
        try:
            async with until_drained(hub):
                await (self._steps if self.settings.until_decided else self._rounds)(evaluate, runner)
        finally:
            await runner.close()
        stop = stop_of(hub)
        if stop and stop.cause is Cause.STORAGE:
            raise UsageError(f"{stop.detail}\nSpending has stopped, and what was committed is safe.")
        end = await hub.writer.run(self._end, stop)
        log.info("%s", end.message)
        return end

    async def _steps(self, evaluate: Callable[[Work], Awaitable[None]], runner: BatchRunner) -> None:
        """A few tasks at a time, while some agent is undecided."""
        from drb_async.sweep.deciding import Steps  # numpy would delay every other run's first call

        hub = self.hub
        steps = await hub.writer.run(Steps, self.settings, self.scope)
        while not stop_of(hub) and (step := await hub.writer.run(steps.next)):
            self.scope, self.agenda = step, await hub.writer.run(agenda, step, tuple(hub.pages.refetch))
            await self._rounds(evaluate, runner)

    async def _rounds(self, evaluate: Callable[[Work], Awaitable[None]], runner: BatchRunner) -> None:
        """One pass, more for batches, and one for unchecked pages. Batches that are out come in first."""
        hub, settings = self.hub, self.settings
        has_retried = False
        while not hub.dispatcher.stopped:
            if out := await runner.collect(wait=settings.wait):
                await hub.stop(Cause.DEFERRED, f"Batches still with the provider: {out}.")
                return
            await hub.writer.run(batches.empty_queue)
            hub.calls.queued_for_batch = 0
            await stream(hub, self.agenda, evaluate, window_size(self.agenda, settings.concurrency))
            if hub.dispatcher.stopped:
                return
            if hub.calls.queued_for_batch:
                if not await runner.submit():
                    await hub.stop(Cause.BUDGET)
                self.agenda = await hub.writer.run(agenda, self.scope, tuple(hub.pages.refetch))
            elif has_retried or not await self._turn_to_unchecked_pages():
                return
            else:
                has_retried = True
            hub.pages.unfetched.clear()

    async def _turn_to_unchecked_pages(self) -> bool:
        if self.settings.offline or self.hub.dispatcher.capped:
            return False
        self.agenda = await self.hub.writer.run(lacking_pages, self.scope)
        if self.agenda and (
            busy := sum(one.cause is Cause.SITE for one in self.hub.pages.unfetched.values())
        ):
            pages = counted(busy, "page")
            log.warning("Sites were busy or down for %s. Trying again in %g s.", pages, RETRY_SECONDS)
            await anyio.sleep(RETRY_SECONDS)
        return bool(self.agenda)

    def _begin(self, db: Connection) -> None:
        with notes.editing(db) as kept:
            kept.last_run = LastRun(self._started)

    def _end(self, db: Connection, stop: Unfinished | None) -> Ending:
        if self.settings.until_decided:
            from drb_async.sweep.deciding import Steps

            steps = Steps(db, self.settings, self.scope)
            self.scope = steps.needed(db)
            steps.end(db)
        left = agenda(db, self.scope, self.hub.pages.refetch)
        plan = make_plan(db, self.settings, self.scope, left, 4 * QUICK_PLAN_REPORTS)
        end = ending(db, left, plan, stop, self.hub.dispatcher.capped)
        with notes.editing(db) as kept:
            kept.last_run = LastRun(self._started, time.time(), end.status, end.message)
            if end.status == COMPLETE and kept.forcing == self.scope.identity():
                kept.forcing = None
        return end


@asynccontextmanager
async def working_in(settings: Settings) -> AsyncIterator[Hub]:
    """The hub of `settings.out`, with its log and its deadline."""
    async with open_hub(settings, deadline_seconds(settings.deadline) if settings.deadline else None) as hub:
        with run_log(settings.out):
            yield hub


@asynccontextmanager
async def open_sweep(
    settings: Settings,
    source: ReportSource,
    on_download: OnDownload | None = None,
    ask_workers: Callable[[Hub, Settings, Methods], Awaitable[None]] | None = None,
) -> AsyncIterator[Sweep]:
    """`ask_workers` is given when other machines do the work: the keys, browser and model are theirs."""
    if not ask_workers:
        check_settings(settings)
    if not settings.rejudge and file.needs_migration(settings.out):
        await anyio.to_thread.run_sync(_try_on_a_copy, settings, source, on_download)
    async with working_in(settings) as hub:
        await hub.writer.run(keep_apart, settings)
        methods = await hub.writer.run(partial(choose_methods, on_download=on_download), settings)
        # These two discard results, which a wrong key or a misspelt model must not do.
        discards = settings.rejudge or settings.force
        if not ask_workers:
            check_settings(methods.fetching(settings))
            await ready_judges(hub, settings, methods, check=discards)
        elif settings.tier == "batch":  # batches are submitted from here
            for model in methods.models():
                provider_of(model, settings).require_key()
        if ask_workers and discards:
            await ask_workers(hub, settings, methods)
        prepared = await hub.writer.run(prepare_or_refuse, settings, methods, source, on_download)
        hub.pages.refetch = await hub.writer.run(pages_to_refetch, settings, prepared.scope)
        todo = await hub.writer.run(agenda, prepared.scope, hub.pages.refetch)
        plan = await hub.writer.run(make_plan, settings, prepared.scope, todo, QUICK_PLAN_REPORTS)
        sweep = Sweep(hub, settings, prepared, todo, plan)
        log.info(
            "%d of %d reports to do; %s; cap $%.2f.",
            plan.reports_left,
            plan.reports,
            plan.judges,
            plan.budget,
        )
        for notice in sweep.notices:
            log.info("%s", notice)
        if todo and LOCAL in methods.models() and not ask_workers:
            await fetch_local_model(settings)
        yield sweep


def _try_on_a_copy(settings: Settings, source: ReportSource, on_download: OnDownload | None) -> None:
    """A command that is refused leaves a file that the earlier version can still open."""
    with file.scratch_copy(settings.out) as db, file.transaction(db):
        keep_apart(db, settings)
        methods = choose_methods(db, settings, on_download=on_download)
        prepare_or_refuse(db, settings, methods, source, on_download)


async def ready_judges(hub: Hub, settings: Settings, methods: Methods, *, check: bool) -> None:
    """Refuses a judge with no key. `check` also asks its service about the key and the model."""
    for model in methods.models():
        provider_of(model, settings).require_key()
        if check and model == LOCAL:
            await fetch_local_model(settings)
        elif check:
            judge = Judge(hub, model, settings)
            try:
                failure = await judge.client().check()
            finally:
                await judge.close()
            if failure:
                raise UsageError(f"{failure.detail}\nNothing has been changed.")


async def fetch_local_model(settings: Settings) -> None:
    await anyio.to_thread.run_sync(fetch_model, settings.local_model, abandon_on_cancel=True)
