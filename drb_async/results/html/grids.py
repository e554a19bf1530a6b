"""Each measure's headline figure for every agent and task, and where each agent stands on it."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from drb_async.metrics.measure import Measure, Missing, Run, Tally
from drb_async.metrics.registry import family_of
from drb_async.records.reports import Suite
from drb_async.results.display import counted, interval, number, some
from drb_async.results.leaderboard import shown_figures
from drb_async.results.ranking import Sheet, sheets, why_unfinished
from drb_async.results.records import Board, Summary


class Cell(Struct, frozen=True, omit_defaults=True):
    state: Literal["scored", "missing", "unfinished", "unselected"]
    text: str
    note: str = ""  # what the figure covers, or the cause of unfinished work
    value: float | None = None


_UNSELECTED = Cell("unselected", "not selected", "No command has asked for it")


class GridRow(Struct, frozen=True):
    agent: str
    text: str  # the figure over all its tasks
    notes: list[str]
    cells: dict[str, Cell]  # by task


class Grid(Struct, frozen=True):
    suite: Suite
    measure: str
    family: str  # whose panel has the details
    title: str
    tasks: list[str]
    rows: list[GridRow]  # best first
    missing: float  # what a missing report scores


def grids(run: Run, summary: Summary) -> list[Grid]:
    return [
        _grid(run, board, sheet)
        for board in summary.boards
        for sheet in sheets(run, board.suite).values()
        if len(sheet.measure.metrics) == 1
    ]


def _grid(run: Run, board: Board, sheet: Sheet) -> Grid:
    measure, figure = sheet.measure, sheet.measure.figures[sheet.measure.headline]
    rows = []
    for agent in board.rankings[measure.name].order:
        causes = why_unfinished(run, sheet, agent)
        cells = {t: _cell(sheet.cells[agent].get(t), measure, causes.get(t, "")) for t in sheet.tasks}
        cells |= dict.fromkeys(sorted(sheet.unselected[agent]), _UNSELECTED)
        value = shown_figures(board.agents[agent].on(measure.name))[measure.headline].value
        rows.append(GridRow(agent, number(value, figure), list(_standing(board, sheet, agent)), cells))
    return Grid(
        board.suite,
        measure.name,
        family_of(measure.metrics[0]),
        measure.title,
        sheet.tasks,
        rows,
        measure.missing_score,
    )


def _cell(tally: Tally | None, measure: Measure, cause: str) -> Cell:
    if tally is None:
        return Cell("unfinished", "unfinished", cause)
    figure = measure.figures[measure.headline]
    if isinstance(tally, Missing):
        score = measure.missing_score and number(measure.missing_score, figure)
        return Cell("missing", "no report", f"Missing or empty: it scores {score or 0}")
    value = figure.value([tally])
    return Cell("scored", number(value, figure), measure.explain(tally), value)


def _standing(board: Board, sheet: Sheet, agent: str) -> Iterator[str]:
    ranking, standing = board.rankings[sheet.measure.name], board.agents[agent].on(sheet.measure.name)
    figure, found = ranking.figures[ranking.figure], shown_figures(standing)[ranking.figure]
    if found.low is not None:
        yield f"95%: {interval(found, figure)}"
    if len(ranking.order) == 1:
        yield f"On {counted(standing.ranked_tasks or standing.tasks, 'task')}"
    elif standing.rank:
        yield f"Place {standing.rank} of {len(ranking.order)}, on {counted(ranking.tasks, 'task')}"
    else:
        yield f"Not ranked; judged on {counted(standing.tasks, 'task')}"
    for gap in ranking.gaps:
        if (gap.ahead, gap.behind) == (ranking.order[0], agent) and gap.difference.significant:
            yield f"{number(gap.difference.value, figure)} behind {gap.ahead}"
    if len(standing.tied_with) == len(ranking.order) - 1 > 1:
        yield "Tied with all the others"
    elif standing.tied_with:
        yield f"Tied with {some(standing.tied_with)}"
    if left := sum(standing.unfinished.values()):
        yield f"{counted(left, 'task')} unfinished"
