"""The differences between any two agents, for the view that sets them side by side."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

from msgspec import Struct

from drb_async.metrics.measure import Figure, Run
from drb_async.results.baseline import BY_SIGN, STOPPED_EARLY, direction, is_telling
from drb_async.results.display import interval, number
from drb_async.results.folder import Folder
from drb_async.results.html.files import write_file
from drb_async.results.pairing import pairings, shared_tasks
from drb_async.results.ranking import Sheet, sheets
from drb_async.results.records import Difference, Pairing, Summary

_ALL_PAIRS_UP_TO = 20  # agents. Beyond that, each is paired with the baseline and the leader


class FigureLine(Struct, frozen=True, array_like=True):
    title: str
    meaning: str
    a: str
    b: str
    difference: str
    interval: str
    direction: str


class Side(Struct, frozen=True):
    """Agent B against agent A on one table."""

    b: str
    suite: str
    measure: str
    title: str
    lines: list[FigureLine]
    tasks: int
    scale: tuple[int, int]  # of the headline: what it is multiplied by, and its decimal places
    only: list[str] | None  # the tasks that count, if the run stopped early
    note: str


def write_pairs(run: Run, summary: Summary, folder: Folder) -> list[tuple[str, str]]:
    """Returns each agent's file, in which it is A."""
    sides = defaultdict(list)
    for board in summary.boards:
        for name, sheet in sheets(run, board.suite).items():
            order = board.rankings[name].order
            pairs = [
                pair
                for pair in combinations(order, 2)
                if len(order) <= _ALL_PAIRS_UP_TO or {*pair} & {order[0], run.baseline}
            ]
            for (first, second), found in pairings(run, sheet, pairs).items():
                only = shared_tasks(run, sheet, first, second)[0] if found.stopped_early else None
                sides[second].append(_side(board.suite, sheet, first, found, only, turned=False))
                sides[first].append(_side(board.suite, sheet, second, found, only, turned=True))
    return [(agent, write_file(folder, own, "pairs", (agent,))) for agent, own in sides.items()]


def _side(suite: str, sheet: Sheet, b: str, found: Pairing, only: list[str] | None, *, turned: bool) -> Side:
    measure = sheet.measure
    headline = measure.figures[measure.headline]
    scale = headline.scale, headline.places
    lines = list(_lines(dict(measure.figures), found, turned=turned))
    note = STOPPED_EARLY * found.stopped_early
    return Side(b, suite, measure.name, measure.title, lines, found.tasks, scale, only, note)


def _lines(figures: dict[str, Figure], found: Pairing, *, turned: bool) -> Iterator[FigureLine]:
    for name, figure in figures.items():
        (b, a), gap = found.values[name], found.differences[name]
        if turned:
            value, low, high = (x and -x for x in (gap.value, gap.high, gap.low))
            a, b, gap = b, a, Difference(value, low, high, gap.p, gap.significant)
        if is_telling(name, figures, found.values):
            numbers = number(a, figure), number(b, figure), number(gap.value, figure, "+")
            yield FigureLine(
                figure.title, figure.meaning, *numbers, interval(gap, figure), direction(gap, BY_SIGN)
            )
