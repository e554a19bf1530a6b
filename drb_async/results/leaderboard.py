"""The leaderboard as tables for people, and as flat rows for spreadsheets and data frames."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import msgspec

from drb_async.results.display import NOTHING, Table, counted, interval, number, table, with_margin
from drb_async.results.figures import Figure, figures_of
from drb_async.results.footnotes import TITLES, agent_notes, lack_pages, measure_notes, method_notes
from drb_async.results.records import Board, Citations, Figures, Measure, Standing, Summary

__all__ = ["Table", "brief_tables", "detail_tables", "method_notes", "rows", "tables"]

# After the headline and its interval: what fits 100 columns, under short headings.
_DIMENSIONS = {
    "comprehensiveness": "Compr.",
    "insight": "Insight",
    "instruction_following": "Instr.",
    "readability": "Read.",
}
_BESIDE: dict[Measure, dict[str, str]] = {
    "race": _DIMENSIONS,
    "absolute": _DIMENSIONS,
    "fact": {
        "citation_accuracy": "Pooled",
        "effective_citations": "Effective",
        "effective_citations_paper": "Eff.*",
        "link_works": "Link Works",
    },
    "audit": {
        "fact_check": "Pooled",
        "link_works": "Link Works",
        "relevant_content": "Relevant",
    },
    "combined": {},
}
_HEADLINES = {"citation_accuracy_paper": "Accuracy", "fact_check_mean": "Fact Check"}
_READABLE = {
    "fact_check_per_statement": "Fact Check per statement",
    "fact_check_readable": "Fact Check†",
    "relevant_content_readable": "Relevant†",
    "blocked": "Blocked",
    "task_success": "Success",
}


def tables(summary: Summary) -> list[Table]:
    """The leaderboard. `method_notes` says how the figures were made."""
    found = []
    for board in summary.boards:
        for measure in board.rankings:
            found.append(_ranking(summary, board, measure))
            if measure == "audit":
                found.append(_audit_more(summary, board))
        if board.agents:
            found.append(_reports(summary, board))
    return found


def brief_tables(summary: Summary) -> list[Table]:
    """What the terminal shows: the rankings that have a figure yet, and what the reports are like."""
    found = []
    for board in summary.boards:
        begun = [m for m in board.rankings if any(s.tasks for s in _standings(board, m).values())]
        if begun:
            found += [*(_ranking(summary, board, measure) for measure in begun), _reports(summary, board)]
    return found


def detail_tables(summary: Summary) -> list[Table]:
    """What only leaderboard.md has room for."""
    return [one for board in summary.boards for m in board.rankings for one in _details(summary, board, m)]


def _title(summary: Summary, board: Board, text: str) -> str:
    if not summary.own_tasks:
        return text
    return f"{'Benchmark' if board.suite == 'benchmark' else 'Own'} tasks: {text}"


def shown_figures(standing: Standing) -> Figures:
    """Until some task is finished for every agent, each agent's own figures are all there is."""
    return standing.figures if standing.ranked_tasks else standing.judged


def _standings(board: Board, measure: Measure) -> dict[str, Standing]:
    return {agent: board.agents[agent].on(measure) for agent in board.rankings[measure].order}


def _ranking(summary: Summary, board: Board, measure: Measure) -> Table:
    ranking, standings = board.rankings[measure], _standings(board, measure)
    figures = figures_of(measure, summary.combined_weights)
    headline, beside = figures[ranking.figure], dict(_BESIDE[measure])
    if "overall_answered" in figures and any(standing.missing for standing in standings.values()):
        beside["overall_answered"] = "Answered"
    if lack_pages(standings.values()):
        beside["coverage"] = "Checked"
    lines = [
        (
            str(standing.rank or NOTHING),
            agent,
            number(shown_figures(standing)[ranking.figure].value, headline),
            interval(shown_figures(standing)[ranking.figure], headline),
            _places([standings[one].rank or 0 for one in (agent, *standing.tied_with)]),
            *(number(shown_figures(standing)[name].value, figures[name]) for name in beside),
            f"{ranking.tasks - standing.missing}/{ranking.tasks}" if ranking.tasks else str(standing.tasks),
        )
        for agent, standing in standings.items()
    ]
    first = _HEADLINES.get(ranking.figure, headline.title)
    covers = f"on {counted(ranking.tasks, 'task')}" if ranking.tasks else "not ranked"
    return table(
        _title(summary, board, f"{TITLES[measure]}, {covers}"),
        ("#", "Agent", first, "95%", "Tied", *beside.values(), "Tasks"),
        lines,
        measure_notes(summary, board, measure),
        labels=2,
    )


def _places(ranks: Sequence[int]) -> str:
    """1, 2, 3 and 5 as "1–3,5". An agent that is tied with nobody gets a blank."""
    if len(ranks) < 2:
        return ""
    runs = groupby(enumerate(sorted(set(ranks))), lambda pair: pair[1] - pair[0])
    spans = ([rank for _, rank in run] for _, run in runs)
    return ",".join(f"{span[0]}–{span[-1]}" if len(span) > 1 else str(span[0]) for span in spans)


def _audit_more(summary: Summary, board: Board) -> Table:
    figures = figures_of("audit")
    lines = [
        (
            agent,
            *(with_margin(shown_figures(standing)[name], figures[name]) for name in _READABLE),
            f"{shown_figures(standing)['fact_check'].out_of:,}",
        )
        for agent, standing in _standings(board, "audit").items()
    ]
    return table(
        _title(summary, board, "Audit, by statement and on readable pages"),
        ("Agent", *_READABLE.values(), "Pairs"),
        lines,
        ["† Over readable pages only: a site that blocks us is not the agent's fault."],
    )


def _reports(summary: Summary, board: Board) -> Table:
    cited = any(agent.citations for agent in board.agents.values())
    columns = ("Citations", "Links", "Dead", "Blocked", "No source", "Uncited", "Bare") if cited else ()
    lines = []
    for name, agent in board.agents.items():
        length = NOTHING if agent.mean_characters is None else f"{agent.mean_characters:,.0f}"
        cells = _citation_cells(agent.citations) if agent.citations else [NOTHING] * len(columns)
        judged = agent.citations.reports if agent.citations else agent.reports
        count = str(judged) if judged == agent.reports else f"{judged}/{agent.reports}"
        lines.append((name, count, length, *cells))
    title = _title(summary, board, "Reports")
    return table(title, ("Agent", "Reports", "Length", *columns), lines, agent_notes(board))


def _citation_cells(c: Citations) -> list[str]:
    counts = (c.links, c.dead_links, c.blocked_links, c.unresolved_markers, c.uncited_sources)
    totals = (NOTHING if count is None else f"{count:,}" for count in counts)
    return [f"{c.citations / c.reports:.1f}", *totals, str(c.reports_without_citation)]


def _details(summary: Summary, board: Board, measure: Measure) -> Iterator[Table]:
    figures, standings = figures_of(measure, summary.combined_weights), _standings(board, measure)
    name = board.rankings[measure].figure

    def titled(text: str) -> str:
        return _title(summary, board, f"{TITLES[measure]}: {text}")

    def every_figure(text: str, of: dict[str, Figures]) -> Table:
        lines = (
            (agent, *(with_margin(own[n], figure) for n, figure in figures.items()), str(tasks[agent]))
            for agent, own in of.items()
        )
        return table(titled(text), ("Agent", *(f.title for f in figures.values()), "Tasks"), lines)

    if board.rankings[measure].tasks:
        tasks = {agent: standing.ranked_tasks for agent, standing in standings.items()}
        yield every_figure("every figure", {agent: s.figures for agent, s in standings.items()})
    if any(standing.judged != standing.figures for standing in standings.values()):
        tasks = {agent: standing.tasks for agent, standing in standings.items()}
        yield every_figure(
            "each agent's own judged tasks", {agent: s.judged for agent, s in standings.items()}
        )
    for kind in ("language", "topic"):
        groups = {agent: getattr(standing, f"by_{kind}") for agent, standing in standings.items()}
        if len(next(iter(groups.values()))) > 1:
            yield _breakdown(titled(f"{figures[name].title} by {kind}"), kind, groups, name, figures[name])


def _breakdown(title: str, kind: str, of: dict[str, dict[str, Figures]], name: str, figure: Figure) -> Table:
    lines = (
        (
            group,
            str(max(own[group][name].tasks for own in of.values())),
            *(with_margin(own[group][name], figure) for own in of.values()),
        )
        for group in next(iter(of.values()))
    )
    return table(title, (kind.title(), "Tasks", *of), lines)


def rows(summary: Summary) -> list[dict[str, object]]:
    """One row for each suite and agent, best first. Every row has the same keys."""
    found = [_row(summary, board, agent) for board in summary.boards for agent in _best_first(board)]
    columns = dict.fromkeys(column for row in found for column in row)
    return [columns | row for row in found]


def _best_first(board: Board) -> list[str]:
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
        row |= {f"{measure}_{key}": value for key, value in own.items()}
    for field in ("reports", "empty_reports", "mean_characters", "model", "depth", "mean_searches"):
        row[field] = getattr(agent, field)
    if agent.citations:
        counts = msgspec.structs.asdict(agent.citations)
        row |= {"citations_judged_reports": counts.pop("reports"), **counts}
    row |= {f"{metric}_judge": judge for metric, judge in summary.judges.items()}
    return row | {"protocol": summary.protocol, "comparable": summary.comparable and board is summary}
