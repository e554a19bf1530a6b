"""Each measure's headline figure for every agent and task, and where each agent stands on it."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from drb_async.records.reports import Suite
from drb_async.results.display import counted, interval, number, some
from drb_async.results.figures import MISSING, Figure, Tally, value_of
from drb_async.results.footnotes import TITLES
from drb_async.results.leaderboard import shown_figures
from drb_async.results.ranking import Sheet, sheets, why_unfinished
from drb_async.results.records import Board, Measure, Summary
from drb_async.results.tallies import Run

# What a report's own figure is a share of.
_SHARES = {"accuracy": ("known", "judged citations"), "fact_check": ("pairs", "claims")}


class Cell(Struct, frozen=True, omit_defaults=True):
    state: Literal["scored", "missing", "unfinished", "unselected"]
    text: str
    note: str = ""  # what the figure covers, or the cause of unfinished work
    value: float | None = None


_UNSELECTED = Cell("unselected", "not selected", "No command has asked for it")


class Row(Struct, frozen=True):
    agent: str
    text: str  # the figure over all its tasks
    notes: list[str]
    cells: dict[str, Cell]  # by task


class Grid(Struct, frozen=True):
    suite: Suite
    measure: Measure
    family: str  # whose panel has the details
    title: str
    tasks: list[str]
    rows: list[Row]  # best first


def grids(run: Run, summary: Summary) -> list[Grid]:
    return [
        _grid(run, board, sheet)
        for board in summary.boards
        for measure, sheet in sheets(run, board.suite).items()
        if measure != "combined"
    ]


def _grid(run: Run, board: Board, sheet: Sheet) -> Grid:
    measure, figure = sheet.measure, sheet.figures[sheet.headline]
    rows = []
    for agent in board.rankings[measure].order:
        causes = why_unfinished(run, sheet, agent)
        cells = {t: _cell(sheet.cells[agent].get(t), figure, causes.get(t, "")) for t in sheet.tasks}
        cells |= dict.fromkeys(sorted(sheet.unselected[agent]), _UNSELECTED)
        value = shown_figures(board.agents[agent].on(measure))[sheet.headline].value
        rows.append(Row(agent, number(value, figure), list(_standing(board, sheet, agent)), cells))
    title = TITLES[measure] if measure in ("race", "absolute") else figure.title
    return Grid(
        board.suite,
        measure,
        "race" if measure in ("race", "absolute") else "citations",
        title,
        sheet.tasks,
        rows,
    )


def _cell(tally: Tally | None, figure: Figure, cause: str) -> Cell:
    if tally is None:
        return Cell("unfinished", "unfinished", cause)
    if tally is MISSING:
        return Cell("missing", "no report", "Missing or empty: it scores 0 and has no citations")
    value, [ratio], note = value_of(figure, [tally]), figure.ratios, ""
    if ratio.count in _SHARES:
        divisor, things = _SHARES[ratio.count]
        note = f"{tally['supported']:,} of {tally[divisor]:,} {things}" if tally[divisor] else f"No {things}"
    return Cell("scored", number(value, figure), note, value)


def _standing(board: Board, sheet: Sheet, agent: str) -> Iterator[str]:
    ranking, standing = board.rankings[sheet.measure], board.agents[agent].on(sheet.measure)
    figure, found = sheet.figures[sheet.headline], shown_figures(standing)[sheet.headline]
    if found.low is not None:
        yield f"95%: {interval(found, figure)}"
    if standing.rank:
        yield f"Place {standing.rank} of {len(ranking.order)}, on {counted(ranking.tasks, 'task')}"
    else:
        yield f"Not ranked; judged on {counted(standing.tasks, 'task')}"
    for gap in ranking.gaps:
        if (gap.ahead, gap.behind) == (ranking.order[0], agent) and gap.difference.significant:
            yield f"{number(gap.difference.value, figure)} behind {gap.ahead}"
    if standing.tied_with:
        yield f"Tied with {some(standing.tied_with)}"
    if left := sum(standing.unfinished.values()):
        yield f"{counted(left, 'task')} unfinished"
