"""The unofficial score of --combined."""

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
