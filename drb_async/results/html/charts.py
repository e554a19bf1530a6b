"""Where each mark of a chart goes, in percent of its width or height, so that it fits any screen."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from msgspec import Struct

from drb_async.metrics.measure import Figure, Measure
from drb_async.results.display import counted, interval, number
from drb_async.results.leaderboard import shown_figures
from drb_async.results.records import Board, Estimate, Figures

_SCATTER_PIXELS = (600, 270)  # on a wide screen
_CORNERS = ((10, -10), (-10, -10), (10, 10), (-10, 10))
_DEPTH = Figure(title="Search depth", meaning="the most tool calls for a report", ratios=(), unit="count")


class Point(Struct, frozen=True):
    text: str
    interval: str
    at: float | None
    low: float | None
    high: float | None


class Axis(Struct, frozen=True):
    low: float
    high: float
    ticks: list[tuple[float, str]]

    def place(self, value: float | None) -> float | None:
        return None if value is None else round(100 * (value - self.low) / (self.high - self.low), 2)

    def mark(self, found: Estimate, figure: Figure) -> Point:
        places = map(self.place, (found.value, found.low, found.high))
        text = f"{found.value:g}" if figure is _DEPTH else number(found.value, figure)
        return Point(text, interval(found, figure), *places)


class Strip(Struct, frozen=True):
    """One figure, with a row for each agent."""

    title: str
    axis: Axis
    marks: dict[str, Point]
    reference: float | None


class StripChart(Struct, frozen=True):
    title: str
    note: str
    panels: list[Strip]
    funnel: bool = False


class Scatter(Struct, frozen=True):
    title: str
    note: str
    x_title: str
    y_title: str
    x: Axis
    y: Axis
    points: dict[str, tuple[Point, Point]]
    joins: list[tuple[str, str]]  # agents with a line between them

    @property
    def labels(self) -> list[tuple[int, int]]:
        """How many pixels from each point its number goes: the first corner with the most clearance."""
        width, height = _SCATTER_PIXELS
        points = [((x.at or 0) * width / 100, (y.at or 0) * -height / 100) for x, y in self.points.values()]
        taken, offsets = list(points), []
        for x, y in points:
            clearance = {
                (dx, dy): min(math.dist((x + dx, y + dy), at) for at in taken) for dx, dy in _CORNERS
            }
            offsets.append(max(clearance, key=lambda corner: round(clearance[corner])))
            taken.append((x + offsets[-1][0], y + offsets[-1][1]))
        return offsets


def panels(board: Board, measure: Measure, names: Sequence[str], *, whole: bool = False) -> list[Strip]:
    """They share one axis, which with `whole` runs from 0 to 100."""
    rows, reference = _rows(board, measure), measure.level
    figures = {name: measure.figures[name] for name in names}
    found = [own[name] for own in rows.values() for name in figures]
    ends = [*_ends(found), reference, *((0, 1) if whole else ())]
    axis = _axis(ends, next(iter(figures.values())))
    return [
        Strip(f.title, axis, {a: axis.mark(own[name], f) for a, own in rows.items()}, axis.place(reference))
        for name, f in figures.items()
    ]


def panel_charts(board: Board, measure: Measure) -> Iterator[StripChart]:
    if chart := measure.strips:
        shown = panels(board, measure, chart.figures, whole=chart.funnel)
        yield StripChart(chart.title, f"{chart.note} {_covers(board, measure)}", shown, chart.funnel)


def scatter_charts(board: Board, measure: Measure) -> Iterator[Scatter]:
    if not measure.scatter:
        return
    figures, rows, (name, other) = measure.figures, _rows(board, measure), measure.scatter
    heights = {agent: own[name] for agent, own in rows.items() if own[name].value is not None}

    def scatter(across: Figure, xs: dict[str, Estimate], joins: list[tuple[str, str]], note: str) -> Scatter:
        up = figures[name]
        x, y = _axis(_ends(xs.values()), across), _axis(_ends(heights[a] for a in xs), up)
        points = {agent: (x.mark(xs[agent], across), y.mark(heights[agent], up)) for agent in xs}
        title, note = f"{up.title} against {across.title.lower()}", f"{note} {_covers(board, measure)}"
        return Scatter(title, note, across.title, up.title, x, y, points, joins)

    if other and len(heights) > 1:
        yield scatter(
            figures[other],
            {agent: rows[agent][other] for agent in heights},
            [],
            "Up and to the right is better.",
        )
    if depths := {agent: depth for agent in heights if (depth := board.agents[agent].depth) is not None}:
        in_order = sorted(depths, key=lambda agent: (board.agents[agent].model, depths[agent]))
        joins = [(a, b) for a, b in pairwise(in_order) if board.agents[a].model == board.agents[b].model]
        xs = {agent: Estimate(depths[agent]) for agent in in_order}
        yield scatter(_DEPTH, xs, joins, "Dashes join one model's depths.")


def _rows(board: Board, measure: Measure) -> dict[str, Figures]:
    return {
        agent: shown_figures(board.agents[agent].on(measure.name))
        for agent in board.rankings[measure.name].order
    }


def _covers(board: Board, measure: Measure) -> str:
    if tasks := board.rankings[measure.name].tasks:
        return f"On {counted(tasks, 'task')}, with 95% intervals."
    return "Not ranked: agents cover different tasks, so do not compare them."


def _ends(estimates: Iterable[Estimate]) -> list[float | None]:
    return [end for found in estimates for end in (found.low, found.value, found.high)]


def _axis(ends: Sequence[float | None], figure: Figure) -> Axis:
    """It starts and ends on a round number."""
    scale = figure.scale
    values = [round(end * scale, 6) for end in ends if end is not None] or [0, scale]
    low, high = min(values), max(values)
    if low == high:
        low, high = (min(low, 0), max(high, 0)) if low else (0, scale)
    rough = (high - low) / 4
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * times for times in (1, 2, 2.5, 5, 10) if power * times >= rough * 0.999)
    first, last = math.floor(low / step), math.ceil(high / step)
    ticks = [(round(100 * (n - first) / (last - first), 2), f"{n * step:g}") for n in range(first, last + 1)]
    return Axis(first * step / scale, last * step / scale, ticks)
