"""The figures of grounding. Only an unchecked statement is in neither side of them."""

from collections import Counter

from drb_async.errors import UNCHECKED
from drb_async.metrics.citations.counts import RANKED_FROM
from drb_async.metrics.grounding.statements import Statements
from drb_async.metrics.measure import Figure, Measure, Ratio, ReportResults, Tally

# Where the rest went: a title, a heading, and which statements it means.
_REST = {
    "uncited": ("Uncited", "Uncited", "with no citation"),
    "partial": ("Partly supported", "Partial", "that their sources support in part"),
    "absent": ("Not in the source", "Absent", "that their sources do not make"),
    "contradicted": ("Contradicted", "Contra.", "that a source contradicts"),
    "dead": ("Dead link", "", "whose citation leads to no page"),
    "walled": ("Walled", "", "whose page kept us out or gave no text"),
    "beyond_local": ("Beyond the local judge", "", "that only a hosted judge can decide"),
}
_FIGURES = {
    "grounded": Figure(
        title="Grounded",
        heading="Grounded",
        meaning="the share of all statements that a cited page supports",
        ratios=(Ratio("grounded share"),),
        unit="mean",
        main=True,
    ),
    "grounded_statements": Figure(
        title="Grounded statements",
        heading="Count",
        meaning="grounded statements for each task, with repeats counted once",
        ratios=(Ratio("grounded"),),
        unit="count",
        main=True,
        watched=True,
    ),
    "statements": Figure(
        title="Statements",
        meaning="checkable statements for each task, cited or not",
        ratios=(Ratio("statements"),),
        unit="count",
    ),
    **{
        outcome: Figure(
            title=title,
            heading=heading,
            meaning=f"the share of statements {which}",
            ratios=(Ratio(f"{outcome} share"),),
            unit="mean",
        )
        for outcome, (title, heading, which) in _REST.items()
    },
    "coverage": Figure(
        title="Coverage",
        heading="Checked",
        meaning="the share of statements in the figures; the rest cite an unchecked page",
        ratios=(Ratio("statements", "all_statements"),),
        unit="share",
        shown="if under 1",
    ),
}


class GroundingMeasure(Measure):
    name, title, metrics = "grounding", "Grounding", ("grounding",)
    figures = _FIGURES
    scatter = ("grounded", "grounded_statements")

    def tally(self, report: ReportResults) -> Tally | None:
        result = report.of[self.name]
        if result.unfinished and (result.unfinished not in UNCHECKED or not result.detail):
            return None
        every = report.detail(self.name, Statements).statements
        counts = Counter(one.outcome for one in every if one.outcome != "unchecked")
        if result.unfinished and counts.total() < RANKED_FROM * len(every):
            return None
        if every and not counts:
            return {"all_statements": len(every)}  # it must not pass for a report that asserts nothing
        return {
            "tasks": 1,
            "all_statements": len(every),
            "statements": counts.total(),
            "grounded": counts["grounded"],
            **{f"{outcome} share": count / counts.total() for outcome, count in counts.items()},
        }

    def explain(self, tally: Tally) -> str:
        count = tally.get("statements")
        return f"{tally['grounded']:,} of {count:,} statements" if count else "No statements"
