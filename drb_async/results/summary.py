"""Every figure of a run, with how it was made."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from sqlite3 import Connection
from statistics import fmean

from msgspec.structs import replace

from drb_async.benchmarks import DRB
from drb_async.judges.makers import makers_named
from drb_async.judges.models import credited, maker, substitutes
from drb_async.metrics.combined import Combined
from drb_async.metrics.measure import Run
from drb_async.metrics.registry import FAMILIES, MEASURES, TOTALS, family_of
from drb_async.records.calls import MICRO
from drb_async.records.reports import OWN
from drb_async.records.scores import NO_JUDGE
from drb_async.results.pairing import decision, pairings, with_decisions
from drb_async.results.ranking import Sheet, agents_in, length_correlation, rank, sheets
from drb_async.results.records import AgentSummary, Board, Decision, Dollars, Ranking, Standing, Summary
from drb_async.results.tallies import read_run
from drb_async.store import ledger, notes

__all__ = ["Summary", "summarise", "summary_of"]


def summarise(db: Connection) -> Summary:
    return summary_of(db, read_run(db))


def summary_of(db: Connection, run: Run) -> Summary:
    """For a caller that has read the run already."""
    present = {run.tasks[task].suite for own in run.reports.values() for task in own}
    suites = sorted(present, key=lambda suite: (suite == OWN, suite != DRB.suite, suite))
    board, *others = (_board(run, suite) for suite in suites or [OWN])
    protocols = {method.protocol for method in run.methods.values()} or {"fast"}
    kept = notes.read(db)
    spent = ledger.spending(db)
    return Summary(
        suite=board.suite,
        common_tasks=board.common_tasks,
        rankings=board.rankings,
        agents=board.agents,
        own_tasks=next((other for other in others if other.suite == OWN), None),
        suites={other.suite: other for other in others if other.suite != OWN},
        metrics=run.metrics,
        protocol=protocols.pop() if len(protocols) == 1 else "mixed",
        imported=run.imported,
        judges={
            metric: _judge(run, family)
            for metric in run.metrics
            if (family := family_of(metric)) in run.methods
        },
        judged_by=run.judged_by,
        methods=run.methods,
        answered_by={
            model: tuple(sorted(by)) for model, by in sorted(ledger.models_that_answered(db).items())
        },
        reference=run.reference,
        reference_agent=run.reference_agent,
        combined_weights=kept.combined if Combined.name in run.measures else None,
        baseline=run.baseline,
        decisions=_decisions(run),
        replicates=run.replicates,
        comparable=board.comparable,
        not_comparable=board.not_comparable,
        data=kept.data,
        fetchers=run.fetchers,
        spent_usd=spent.total / MICRO,
        spending=Dollars(
            spent.settled / MICRO,
            spent.unknown / MICRO,
            spent.reserved / MICRO,
            kept.budget,
        ),
    )


def _judge(run: Run, family: str) -> str:
    """A user's metric is offered a judge, and may never ask it."""
    answered = run.judged_by[family]
    return credited(run.methods[family], answered) if answered or family in FAMILIES else str(NO_JUDGE)


def _decisions(run: Run) -> dict[str, Decision]:
    tables = {suite: sheets(run, suite) for suite in {trial.suite for trial in run.trials.values()}}
    return {
        agent: decision(run, sheet, agent)
        for agent, trial in sorted(run.trials.items())
        if (sheet := tables[trial.suite].get(trial.measure)) and {agent, trial.baseline} <= sheet.cells.keys()
    }


def _ranked(run: Run, sheet: Sheet) -> tuple[Ranking, dict[str, Standing]]:
    ranking, standings = rank(run, sheet, partial(with_decisions, run, sheet))
    if run.baseline and run.baseline in standings:
        pairs = [(agent, run.baseline) for agent in standings if agent != run.baseline]
        for (agent, _), found in pairings(run, sheet, pairs).items():
            standings[agent] = replace(standings[agent], from_baseline=found)
    missing, length = sheet.measure.missing_score, length_correlation(run, sheet)
    return replace(ranking, missing=missing, length_correlation=length), standings


def _not_comparable(run: Run, suite: str, found: Mapping[str, Sheet]) -> dict[str, tuple[str, ...]]:
    ranked = {name: len(sheet.common) for name, sheet in found.items()}
    against = {m: tuple(run.measures[m].not_comparable(run, suite, ranked.get(m, 0))) for m in run.metrics}
    return {metric: reasons for metric, reasons in against.items() if reasons}


def _board(run: Run, suite: str) -> Board:
    found = sheets(run, suite)
    ranked = {measure: _ranked(run, sheet) for measure, sheet in found.items()}
    # One metric's measures may share out the tasks between them.
    common = defaultdict(set)
    for sheet in found.values():
        common[sheet.measure.metrics].update(sheet.common)
    against = _not_comparable(run, suite, found)
    published = {name for name, measure in run.measures.items() if suite in measure.published}
    return Board(
        suite,
        len(set.intersection(*common.values())) if common else 0,
        {measure: ranking for measure, (ranking, _) in ranked.items()},
        {
            agent: _agent(run, suite, agent, {m: of[agent] for m, (_, of) in ranked.items() if agent in of})
            for agent in agents_in(run, suite)
        },
        bool(published) and published.isdisjoint(against),
        against,
    )


def _agent(run: Run, suite: str, agent: str, standings: Mapping[str, Standing]) -> AgentSummary:
    given = [report for task, report in run.reports[agent].items() if run.tasks[task].suite == suite]
    reports = [report for report in given if report.characters != 0]
    origins = [report.origin for report in given if report.origin]
    models, depths = sorted({origin.model for origin in origins}), {origin.depth for origin in origins}
    makers = {maker(model) for model in models} - {""} or makers_named(agent)
    judges = set()
    for family, method in run.methods.items():
        judges |= (
            {*run.judged_by[family]} if substitutes(method, run.judged_by[family]) else {str(method.judge)}
        )
    # Every built-in metric has a standing, though it was not run. Its further measures may be null.
    unranked = {
        m.name: Standing() if m.name in m.metrics else None for m in (*MEASURES, *run.measures.values())
    }
    return AgentSummary(
        unranked | {Combined.name: None, **standings},
        reports=len(reports),
        empty_reports=len(given) - len(reports),
        mean_characters=_mean(report.characters for report in reports),
        **{totals.name: totals.of(run, agent, [report.task for report in reports]) for totals in TOTALS},
        model=", ".join(models) or None,
        depth=depths.pop() if len(depths) == 1 else None,
        mean_searches=_mean(origin.searches for origin in origins),
        mean_seconds=_mean(origin.seconds for origin in origins),
        same_maker_as=tuple(judge for judge in sorted(judges) if maker(judge) in makers),
    )


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(fmean(known), 1) if known else None
