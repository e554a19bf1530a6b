"""Evaluating reports, and planning to."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cache, partial
from typing import Any

import anyio.to_thread
from msgspec.structs import replace

from drb_async.benchmarks import OnDownload
from drb_async.cluster import parse_cluster
from drb_async.metrics.registry import find
from drb_async.reports.files import Fields, default_paths, find_agents, read_reports, reports_from_memory
from drb_async.results.records import Summary
from drb_async.results.tallies import read_run
from drb_async.settings import Settings
from drb_async.store import file
from drb_async.sweep.agenda import Work, agenda
from drb_async.sweep.ending import Ending
from drb_async.sweep.example import keep_apart, with_example
from drb_async.sweep.intake import ReportSource
from drb_async.sweep.methods import choose_methods, key_notices
from drb_async.sweep.pipeline import Pipeline
from drb_async.sweep.plan import Mapper, Plan, make_plan
from drb_async.sweep.prepare import pages_to_refetch
from drb_async.sweep.rejudge import prepare_or_refuse
from drb_async.sweep.session import Sweep, open_sweep

Rows = Iterable[Mapping[str, Any]]
InMemory = Mapping[str, Rows] | Rows


@asynccontextmanager
async def start(
    settings: Settings, reports: InMemory | None = None, on_download: OnDownload | None = None
) -> AsyncIterator[Sweep]:
    """Checks and stores the input. Nothing is spent until `finish`."""
    settings = with_example(settings)
    find(settings.metrics or ())  # a misspelt name is refused before --out is created
    ask_workers = None
    if settings.cluster and isinstance(parse_cluster(settings.cluster), str):
        from drb_async.cluster.client import check_on_a_worker

        ask_workers = check_on_a_worker
    async with open_sweep(settings, report_source(settings, reports), on_download, ask_workers) as sweep:
        yield sweep


async def finish(sweep: Sweep) -> tuple[Ending, Summary]:
    """Does the work, and writes the outputs however far it got."""
    where = _in_this_process
    if sweep.settings.cluster and sweep.agenda:
        from drb_async.cluster.client import on_workers

        where = on_workers
    async with where(sweep) as evaluate:
        ending = await sweep.run(evaluate)
    from drb_async.results.outputs import write_outputs  # it would delay the first call

    return ending, await anyio.to_thread.run_sync(write_outputs, sweep.settings.out)


@asynccontextmanager
async def _in_this_process(sweep: Sweep) -> AsyncIterator[Callable[[Work], Awaitable[None]]]:
    async with AsyncExitStack() as stack:

        @cache
        def pipeline() -> Pipeline:
            """A command with nothing to do needs none."""
            made = Pipeline(sweep.hub, sweep.settings, sweep.scope.methods)
            stack.push_async_callback(made.close)
            return made

        yield lambda work: pipeline().run(work)


def preflight(
    settings: Settings,
    reports: InMemory | None = None,
    on_download: OnDownload | None = None,
    mapped: Mapper = map,
) -> Plan:
    """Takes the input into a copy of the run, so `settings.out` stays as it is."""
    settings = with_example(settings)
    source = report_source(settings, reports)
    with file.scratch_copy(settings.out) as db, file.transaction(db):
        keep_apart(db, settings)
        methods = choose_methods(db, settings, as_if_keyed=True)
        notices = [*key_notices(db, settings, methods), *methods.notices]
        prepared = prepare_or_refuse(db, settings, methods, source, on_download)
        todo = agenda(db, prepared.scope, pages_to_refetch(db, settings, prepared.scope))
        plan = make_plan(db, settings, prepared.scope, todo, mapped=mapped)
        problems = [*prepared.notices, *prepared.unanswered, *plan.problems]
        plan = replace(plan, problems=problems, notices=notices)
        if not (run := read_run(db)).tallies:
            return plan
        from drb_async.results.power import power  # numpy is slow to import
        from drb_async.sweep.deciding import first_metric

        return replace(plan, power=power(run, first_metric(settings, prepared.scope), prepared.scope.agents))


def report_source(settings: Settings, reports: InMemory | None) -> ReportSource:
    fields = Fields.of(settings)
    if reports is not None:
        return list(reports_from_memory(reports, fields)).__iter__
    paths = settings.reports or default_paths()
    find_agents(paths, fields.article)  # a misspelt path is refused before --out is created
    return partial(read_reports, paths, fields)
