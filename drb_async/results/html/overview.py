"""The leaderboard's tables, each ranking with its charts."""

from msgspec import Struct

from drb_async.metrics.measure import Run
from drb_async.results import headlines, leaderboard
from drb_async.results.display import Table
from drb_async.results.html import charts
from drb_async.results.html.charts import Scatter, Strip, StripChart
from drb_async.results.records import Summary


class Section(Struct, frozen=True):
    table: Table
    intervals: Strip | None = None  # drawn in the table, row for row
    panels: list[StripChart] = []
    scatters: list[Scatter] = []


def leads(summary: Summary) -> list[str]:
    """Who leads, in the terminal's words."""
    return [leaderboard.title_on(summary, b, lead) for b in summary.boards for lead in headlines.leads(b)]


def sections(run: Run, summary: Summary) -> list[Section]:
    rankings = ((board, name) for board in summary.boards for name in board.rankings)
    found = []
    for table in leaderboard.tables(summary):
        if table.columns[0] != "#":
            found.append(Section(table))
            continue
        board, name = next(rankings)
        measure = run.measures[name].over([task for task in run.tasks.values() if task.suite == board.suite])
        [intervals] = charts.panels(board, measure, [measure.headline])
        more = [*charts.panel_charts(board, measure)], [*charts.scatter_charts(board, measure)]
        found.append(Section(table, intervals, *more))
    return found
