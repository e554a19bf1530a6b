"""Measures that are built for each run: the combined score, and those of the user's own metrics."""

import math
from collections.abc import Iterable, Mapping

from msgspec import Struct

from drb_async.metrics.citations.figures import FACT
from drb_async.metrics.measure import Figure, Measure, Ratio, ReportResults, Tally
from drb_async.metrics.race.figures import RACE


class Combined(Measure):
    name, title, metrics = "combined", "Combined score (not official)", (*RACE.metrics, *FACT.metrics)
    covers = staticmethod(RACE.covers)

    def __init__(self, weights: tuple[float, float]) -> None:
        race, accuracy = weights
        self.figures = {
            "combined_score": Figure(
                title="Combined",
                heading="Combined",
                meaning=f"{race:g} × RACE + {accuracy:g} × mean citation accuracy",
                ratios=(Ratio("overall_score", weight=race), Ratio("accuracy", weight=accuracy)),
                unit="mean",
                places=2,
                main=True,
            )
        }

    def tally(self, report: ReportResults) -> Tally | None:
        race, fact = RACE.tally(report), FACT.tally(report)
        return {**race, **fact} if race and fact and "accuracy" in fact else None


class Numbers(Struct, frozen=True):
    """The `detail` of a user's metric. The first figure is the headline, and None is one not given."""

    figures: dict[str, float | None] = {}


class Means(Measure):
    """Built from stored results alone, so that reading a run never imports the user's code."""

    _COLUMNS = 5

    def __init__(self, metric: str, results: Iterable[Numbers]) -> None:
        self.name, self.title, self.metrics = metric, metric, (metric,)
        largest: dict[str, float] = {}
        for result in results:
            for name, value in result.figures.items():
                largest[name] = max(largest.get(name, 0), abs(value or 0))
        self.figures = {
            name: Figure(
                title=name,
                heading=name if place < self._COLUMNS else "",
                meaning="a mean over tasks",
                ratios=(Ratio(f"sum {name}", f"tasks {name}"),),
                unit="any",
                places=max(1, 2 - math.floor(math.log10(size or 1))),
                main=True,
            )
            for place, (name, size) in enumerate((largest or {"score": 0}).items())
        }
        self.missing = _tally(dict.fromkeys(self.figures, 0))

    def tally(self, report: ReportResults) -> Tally | None:
        return None if report.of[self.name].unfinished else _tally(report.detail(self.name, Numbers).figures)


def _tally(figures: Mapping[str, float | None]) -> Tally:
    given = {name: value for name, value in figures.items() if value is not None}
    return {f"sum {name}": value for name, value in given.items()} | {f"tasks {name}": 1 for name in given}
