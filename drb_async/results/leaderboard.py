"""The leaderboard as tables for people, and as flat rows for spreadsheets and data frames."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import msgspec

from drb_async.benchmarks import title_of
from drb_async.metrics.measure import Figure
from drb_async.metrics.registry import TOTALS
from drb_async.results.baseline import baseline_table, decision_table
from drb_async.results.display import NOTHING, Table, counted, interval, number, table, with_interval
from drb_async.results.footnotes import (
    OWN_TASKS,
    RANKING_LEGEND,
    agent_notes,
    legend,
    method_notes,
    ranking_notes,
)
from drb_async.results.records import Board, Figures, Standing, Summary

__all__ = ["Table", "detail_tables", "method_notes", "rows", "tables"]
_BRACKETS = "In brackets: the 95% interval, where there are enough tasks for one."


def tables(summary: Summary) -> list[Table]:
    """The leaderboard. `method_notes` says how the figures were made."""
    found = [*decision_table(summary)]
    for board in summary.boards:
        if board.agents:
            found += [*_rankings(summary, board), _reports(summary, board)]
    return found


def detail_tables(summary: Summary) -> list[Table]:
    """Every figure, and the main ones by language and topic."""
    return [one for board in summary.boards for m in board.rankings for one in _details(summary, board, m)]


def title_on(summary: Summary, board: Board, text: str) -> str:
    return f"{title_of(board.suite)} tasks: {text}" if len(summary.boards) > 1 else text


def shown_figures(standing: Standing) -> Figures:
    """Until some task is finished for every agent, each agent's own figures are all there is."""
    return standing.figures if standing.ranked_tasks else standing.judged


def _standings(board: Board, measure: str) -> dict[str, Standing]:
    return {agent: board.agents[agent].on(measure) for agent in board.rankings[measure].order}


def _rankings(summary: Summary, board: Board) -> Iterator[Table]:
    for measure in board.rankings:
        yield _ranking(summary, board, measure)
        if summary.baseline:
            title = f"{board.rankings[measure].title}: difference from {summary.baseline}"
            yield from baseline_table(title_on(summary, board, title), board, measure, summary.baseline)


def _ranking(summary: Summary, board: Board, measure: str) -> Table:
    ranking, standings = board.rankings[measure], _standings(board, measure)
    headline = ranking.headline
    beside = {
        name: figure
        for name, figure in ranking.figures.items()
        if figure is not headline and _has_column(name, figure, standings.values())
    }
    lines = [
        (
            str(standing.rank or NOTHING),
            agent,
            number(shown_figures(standing)[ranking.figure].value, headline),
            interval(shown_figures(standing)[ranking.figure], headline),
            _places([standings[one].rank or 0 for one in (agent, *standing.tied_with)]),
            *(number(shown_figures(standing)[name].value, figure) for name, figure in beside.items()),
            f"{ranking.tasks - standing.missing}/{ranking.tasks}" if ranking.tasks else str(standing.tasks),
        )
        for agent, standing in standings.items()
    ]
    first, meanings = headline.heading or headline.title, [(f.heading, f.meaning) for f in beside.values()]
    covers = f"on {counted(ranking.tasks, 'task')}" if ranking.tasks else "not ranked"
    return table(
        title_on(summary, board, f"{ranking.title}, {covers}"),
        ("#", "Agent", first, "95%", "Tied", *(figure.heading for figure in beside.values()), "Tasks"),
        lines,
        (
            legend([(first, f"{headline.meaning}; its mean over tasks sets the rank"), *meanings]),
            RANKING_LEGEND,
            *ranking_notes(summary, board, measure),
        ),
        labels=2,
    )


def _has_column(name: str, figure: Figure, standings: Iterable[Standing]) -> bool:
    return bool(figure.heading) and any(
        {
            "always": True,
            "if missing": standing.missing,
            "if under 1": standing.judged[name].value not in (None, 1),
        }[figure.shown]
        for standing in standings
    )


def _places(ranks: Sequence[int]) -> str:
    """1, 2, 3 and 5 as "1–3,5". An agent that is tied with nobody gets a blank."""
    if len(ranks) < 2:
        return ""
    runs = groupby(enumerate(sorted(set(ranks))), lambda pair: pair[1] - pair[0])
    spans = ([rank for _, rank in run] for _, run in runs)
    return ",".join(f"{span[0]}–{span[-1]}" if len(span) > 1 else str(span[0]) for span in spans)


def _reports(summary: Summary, board: Board) -> Table:
    cells: dict[str, dict[str, str]] = {
        name: {"Agent": name, "Reports": str(agent.reports), "Length": _amount(agent.mean_characters, ",.0f")}
        for name, agent in board.agents.items()
    }
    notes = ["Reports: a fraction where only some are judged. Length: the mean, in characters."]
    if timed := {name: a.mean_seconds for name, a in board.agents.items() if a.mean_seconds is not None}:
        notes.append("Seconds: the mean time to write a report.")
        for name, seconds in timed.items():
            cells[name]["Seconds"] = _amount(seconds, ",.1f")
    for totals in TOTALS:
        by_agent = {name: found for name, agent in board.agents.items() if (found := agent[totals.name])}
        notes += totals.notes(by_agent) if by_agent else ()
        for name, found in by_agent.items():
            if found.reports < (given := board.agents[name].reports):
                cells[name]["Reports"] = f"{found.reports}/{given}"
            for heading, value in totals.cells(found).items():
                cells[name][heading] = _amount(value, "," if isinstance(value, int) else ".1f")
    columns = dict.fromkeys(heading for own in cells.values() for heading in own)
    lines = ([own.get(heading, NOTHING) for heading in columns] for own in cells.values())
    return table(title_on(summary, board, "Reports"), columns, lines, [*notes, *agent_notes(board)])


def _amount(value: float | None, style: str) -> str:
    return NOTHING if value is None else format(value, style)


def _details(summary: Summary, board: Board, measure: str) -> Iterator[Table]:
    ranking, standings = board.rankings[measure], _standings(board, measure)
    figures, name = ranking.figures, ranking.figure

    def titled(text: str) -> str:
        return title_on(summary, board, f"{ranking.title}: {text}")

    def every_figure(text: str, of: dict[str, Figures]) -> Table:
        lines = (
            (agent, *(with_interval(own[n], figure) for n, figure in figures.items()), str(tasks[agent]))
            for agent, own in of.items()
        )
        meanings = {figure.title: figure.meaning for figure in figures.values()}
        return table(
            titled(text), ("Agent", *meanings, "Tasks"), lines, [legend(meanings.items()), _BRACKETS]
        )

    if ranking.tasks:
        tasks = {agent: standing.ranked_tasks for agent, standing in standings.items()}
        yield every_figure("every figure", {agent: s.figures for agent, s in standings.items()})
    ranked = [n for n in figures if all(n in standing.places for standing in standings.values())]
    if ranked and len(standings) > 1:
        lines = ((agent, *(_place(standings, agent, n) for n in ranked)) for agent in standings)
        about = "In brackets: the places whose agents cannot be told apart from this one on that figure."
        yield table(titled("places"), ("Agent", *(figures[n].title for n in ranked)), lines, [about])
    if any(standing.judged != standing.figures for standing in standings.values()):
        tasks = {agent: standing.tasks for agent, standing in standings.items()}
        yield every_figure(OWN_TASKS, {agent: s.judged for agent, s in standings.items()})
    for kind in ("language", "topic"):
        groups = {agent: getattr(standing, f"by_{kind}") for agent, standing in standings.items()}
        if len(next(iter(groups.values()))) > 1:
            yield _breakdown(titled(f"{figures[name].title} by {kind}"), kind, groups, name, figures[name])


def _place(standings: dict[str, Standing], agent: str, figure: str) -> str:
    own = standings[agent].places[figure]
    tied = _places([standings[one].places[figure].rank for one in (agent, *own.tied_with)])
    return f"{own.rank} ({tied})" if tied else str(own.rank)


def _breakdown(title: str, kind: str, of: dict[str, dict[str, Figures]], name: str, figure: Figure) -> Table:
    lines = (
        (
            group,
            str(max(own[group][name].tasks for own in of.values())),
            *(with_interval(own[group][name], figure) for own in of.values()),
        )
        for group in next(iter(of.values()))
    )
    return table(title, (kind.title(), "Tasks", *of), lines, [_BRACKETS])


def rows(summary: Summary) -> list[dict[str, object]]:
    """One row for each suite and agent, best first. Every row has the same keys."""
    found = [_row(summary, board, agent) for board in summary.boards for agent in best_first(board)]
    columns = dict.fromkeys(column for row in found for column in row)
    return [columns | row for row in found]


def best_first(board: Board) -> list[str]:
    return [
        *dict.fromkeys([*(a for ranking in board.rankings.values() for a in ranking.order), *board.agents])
    ]


def _row(summary: Summary, board: Board, name: str) -> dict[str, object]:
    agent = board.agents[name]
    row: dict[str, object] = {"agent": name, "suite": board.suite}
    for measure in board.rankings:
        standing = agent.on(measure)
        own: dict[str, object] = {"rank": standing.rank, "tied_with": ", ".join(standing.tied_with)}
        for figure, found in standing.figures.items():
            own |= {figure: found.value, f"{figure}_low": found.low, f"{figure}_high": found.high}
        own |= {"ranked_tasks": standing.ranked_tasks, "judged_tasks": standing.tasks}
        own |= {"missing": standing.missing, "unfinished": sum(standing.unfinished.values())}
        own |= {"unselected": standing.unselected}
        if pair := standing.from_baseline:
            gap = pair.differences[board.rankings[measure].figure]
            own |= {"from_baseline": gap.value, "from_baseline_low": gap.low, "from_baseline_high": gap.high}
        row |= {f"{measure}_{key}": value for key, value in own.items()}
    for field in ("reports", "empty_reports", "mean_characters", "model", "depth", "mean_searches"):
        row[field] = getattr(agent, field)
    row["mean_seconds"] = agent.mean_seconds
    for totals in TOTALS:
        if agent[totals.name]:
            counts = msgspec.structs.asdict(agent[totals.name])
            row |= {f"{totals.name}_judged_reports": counts.pop("reports"), **counts}
    row |= {f"{metric}_judge": judge for metric, judge in summary.judges.items()}
    return row | {"protocol": summary.protocol, "comparable": board.comparable}
