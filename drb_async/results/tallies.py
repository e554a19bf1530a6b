"""Reads a run.db into tallies, and gives each report's own figures."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from sqlite3 import Connection
from typing import Any

import msgspec

from drb_async.metrics.combined import Combined
from drb_async.metrics.custom import OwnFigures, OwnMeasure
from drb_async.metrics.measure import Measure, ReportResults, Run, Tally
from drb_async.metrics.registry import BUILT_IN, MEASURES, family_of
from drb_async.records.identity import public_id
from drb_async.reports.matching import answered_otherwise
from drb_async.store import ledger, listing, notes
from drb_async.store.listing import StoredResult, StoredTask
from drb_async.store.notes import Selections


def read_run(db: Connection, cached: Callable[..., Any] = lambda agent, make, *inputs: make()) -> Run:
    """`cached` is as `Parts.of`."""
    kept = notes.read(db)
    tasks, reports = listing.tasks(db), listing.reports(db)
    measures = _measures(kept.metrics, tasks, listing.results(db), kept.combined)
    families = dict.fromkeys(map(family_of, kept.metrics))
    methods = {family: kept.methods[family] for family in families if family in kept.methods}
    tallies: dict[tuple[str, str, int], dict[str, Tally]] = defaultdict(dict)
    unfinished: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    wanted = (r for r in listing.results(db) if r.metric in kept.metrics and r.replicate < kept.replicates)
    figures = {name: list(measure.figures) for name, measure in measures.items()}
    for agent, group in groupby(wanted, lambda result: result.agent):
        results = list(group)
        for task, replicate, own in cached(
            agent, partial(_by_report, db, results, measures), "tallies", figures
        ):
            for name, tally in own.items():
                tallies[name, agent, replicate][task] = tally
        for result in results:
            if result.unfinished and result.replicate == 0:
                unfinished[result.metric, agent][result.task] = result.unfinished
    for name, measure in measures.items():
        ranked = (own for (of, _, replicate), own in tallies.items() if (of, replicate) == (name, 0))
        measures[name] = measure.with_lowest([tally for own in ranked for tally in own.values()])
    return Run(
        metrics=kept.metrics,
        measures=measures,
        methods=methods,
        judged_by={family: ledger.answerers(db, family) for family in methods},
        replicates=kept.replicates,
        reference=kept.reference or kept.reference_agent,
        reference_agent=kept.reference_agent,
        fetchers=listing.fetchers(db),
        tasks={task.key: task for task in tasks},
        reports={
            agent: {report.task: report for report in own}
            for agent, own in groupby(reports, lambda report: report.agent)
        },
        selections=Selections(db),
        tallies=dict(tallies),
        unfinished=dict(unfinished),
        answered_otherwise=answered_otherwise(db, tasks, reports),
        baseline=kept.baseline,
        trials=kept.trials,
    )


def _measures(
    metrics: Collection[str],
    tasks: Sequence[StoredTask],
    results: Iterable[StoredResult],
    weights: tuple[float, float] | None,
) -> dict[str, Measure]:
    own: dict[str, list[OwnFigures]] = {metric: [] for metric in metrics if metric not in BUILT_IN}
    for result in results if own else ():
        if result.metric in own and result.detail:
            own[result.metric].append(msgspec.json.decode(result.detail, type=OwnFigures))
    every = [*MEASURES, *(OwnMeasure(*one) for one in own.items()), *([Combined(weights)] if weights else [])]
    return {measure.name: measure.over(tasks) for measure in every if {*measure.metrics} <= {*metrics}}


def _by_report(
    db: Connection, results: Iterable[StoredResult], measures: Mapping[str, Measure]
) -> list[tuple[str, int, dict[str, Tally]]]:
    groups = groupby(results, lambda result: (result.task, result.replicate))
    return [(*where, _tallies(ReportResults(db, list(own)), measures)) for where, own in groups]


def _tallies(report: ReportResults, measures: Mapping[str, Measure]) -> dict[str, Tally]:
    begun = (measure for measure in measures.values() if {*measure.metrics} <= report.of.keys())
    return {measure.name: tally for measure in begun if (tally := measure.tally(report)) is not None}


def report_figures(
    db: Connection, results: Sequence[StoredResult], weights: tuple[float, float] | None
) -> dict[str, dict[str, float | None]]:
    """From the results of one report, by measure."""
    tasks = [listing.task(db, result.task) for result in results[:1]]
    measures = _measures([result.metric for result in results], tasks, results, weights)
    tallies = _tallies(ReportResults(db, results), measures) if results else {}
    return {name: _flat({name: tally}, measures) for name, tally in tallies.items()}


def report_rows(run: Run) -> Iterator[dict[str, object]]:
    """A report has no figures for a metric that is unfinished."""
    for agent, reports in run.reports.items():
        for key, report in reports.items():
            task = run.tasks[key]
            tallies = {m: judged[key] for m in run.measures if key in (judged := run.judged(m, agent))}
            yield {
                "agent": agent,
                "id": public_id(report.id),
                "suite": task.suite,
                "language": task.language,
                "topic": task.topic,
                "characters": report.characters,
                **(
                    {"seconds": origin.seconds}
                    if (origin := report.origin) and origin.seconds is not None
                    else {}
                ),
                **_flat(tallies, run.measures),
            }


def _flat(tallies: Mapping[str, Tally], measures: Mapping[str, Measure]) -> dict[str, float | None]:
    """Under the leaderboard's column names. None where there is nothing to divide by."""
    return {
        f"{measure}_{name}": figure.value([tally])
        for measure, tally in tallies.items()
        for name, figure in measures[measure].figures.items()
        if figure.per_report
    }
