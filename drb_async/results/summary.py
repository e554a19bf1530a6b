"""Every figure of a run, with how it was made."""

from collections.abc import Iterable, Mapping
from sqlite3 import Connection
from statistics import fmean

from drb_async.judges.models import credited, maker, substitutes
from drb_async.records.calls import MICRO
from drb_async.records.reports import Suite
from drb_async.records.scores import FAMILY
from drb_async.results.comparability import reasons_against
from drb_async.results.figures import total
from drb_async.results.ranking import agents_in, rank, sheets
from drb_async.results.records import AgentSummary, Board, Citations, Dollars, Measure, Standing, Summary
from drb_async.results.tallies import Run, read_run
from drb_async.store import ledger, listing, notes

__all__ = ["Summary", "summarise", "summary_of"]


def summarise(db: Connection) -> Summary:
    return summary_of(db, read_run(db))


def summary_of(db: Connection, run: Run) -> Summary:
    """For a caller that has read the run already."""
    board, own = _board(run, "benchmark"), _board(run, "own")
    if not board.agents:
        board = own
    protocols = {method.protocol for method in run.methods.values()} or {"fast"}
    reference_agent = notes.read(db).reference_agent
    reference = notes.read(db).reference or reference_agent
    fetchers = listing.fetchers(db)
    against = reasons_against(run, board, fetchers, reference)
    public = {*run.metrics} - {"audit"}
    spent = ledger.spending(db)
    return Summary(
        suite=board.suite,
        common_tasks=board.common_tasks,
        rankings=board.rankings,
        agents=board.agents,
        own_tasks=own if own.agents and own is not board else None,
        metrics=run.metrics,
        protocol=protocols.pop() if len(protocols) == 1 else "mixed",
        imported=run.imported,
        judges={
            metric: credited(run.methods[family], run.judged_by[family])
            for metric in run.metrics
            if (family := FAMILY[metric]) in run.methods
        },
        judged_by=run.judged_by,
        methods=run.methods,
        answered_by={
            model: tuple(sorted(by)) for model, by in sorted(ledger.models_that_answered(db).items())
        },
        reference=reference,
        reference_agent=reference_agent,
        combined_weights=run.weights,
        replicates=run.replicates,
        comparable=bool(public) and public.isdisjoint(against),
        not_comparable=against,
        data=notes.read(db).data,
        fetchers=fetchers,
        spent_usd=spent.total / MICRO,
        spending=Dollars(
            spent.settled / MICRO,
            spent.unknown / MICRO,
            spent.reserved / MICRO,
            notes.read(db).budget,
        ),
    )


def _board(run: Run, suite: Suite) -> Board:
    found = sheets(run, suite)
    ranked = {measure: rank(run, sheet) for measure, sheet in found.items()}
    common = {measure: set(sheet.common) for measure, sheet in found.items()}
    if "absolute" in common:
        # A task has RACE or the absolute score, never both.
        common["race"] = common.get("race", set()) | common.pop("absolute")
    common.pop("combined", None)
    return Board(
        suite,
        len(set.intersection(*common.values())) if common else 0,
        {measure: ranking for measure, (ranking, _) in ranked.items()},
        {
            agent: _agent(run, suite, agent, {m: of[agent] for m, (_, of) in ranked.items() if agent in of})
            for agent in agents_in(run, suite)
        },
    )


def _agent(run: Run, suite: Suite, agent: str, standings: Mapping[Measure, Standing]) -> AgentSummary:
    given = [report for task, report in run.reports[agent].items() if run.tasks[task].suite == suite]
    reports = [report for report in given if report.characters != 0]
    origins = [report.origin for report in given if report.origin]
    models, depths = sorted({origin.model for origin in origins}), {origin.depth for origin in origins}
    makers = {maker(model) for model in models} - {""}
    judges = set()
    for family, method in run.methods.items():
        judges |= (
            {*run.judged_by[family]} if substitutes(method, run.judged_by[family]) else {str(method.judge)}
        )
    return AgentSummary(
        race=standings.get("race", Standing()),
        fact=standings.get("fact", Standing()),
        audit=standings.get("audit", Standing()),
        absolute=standings.get("absolute"),
        combined=standings.get("combined"),
        reports=len(reports),
        empty_reports=len(given) - len(reports),
        mean_characters=_mean(report.characters for report in reports),
        citations=_citations(run, agent, [report.task for report in reports]),
        model=", ".join(models) or None,
        depth=depths.pop() if len(depths) == 1 else None,
        mean_searches=_mean(origin.searches for origin in origins),
        same_maker_as=tuple(judge for judge in sorted(judges) if maker(judge) in makers),
    )


def _citations(run: Run, agent: str, tasks: Iterable[str]) -> Citations | None:
    judged = run.judged("audit", agent) | run.judged("fact", agent)
    if not (tallies := [judged[task] for task in tasks if task in judged]):
        return None

    def count(name: str) -> int:
        return round(total(tallies, name))

    return Citations(
        reports=len(tallies),
        citations=count("citations"),
        links=count("links"),
        dead_links=count("dead_links"),
        refused_links=count("refused_links"),
        blocked_links=count("blocked_links"),
        textless_links=count("textless_links"),
        unresolved_markers=None if run.imported else count("unresolved_markers"),
        uncited_sources=None if run.imported else count("uncited_sources"),
        reports_without_citation=len(tallies) - count("citing"),
    )


def _mean(values: Iterable[int | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(fmean(known), 1) if known else None
