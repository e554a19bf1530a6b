"""Each report's own figures, flat, under the leaderboard's column names."""

from collections.abc import Iterator, Mapping

from drb_async.records.identity import public_id
from drb_async.results.figures import Tally, figures_of, value_of
from drb_async.results.records import Measure
from drb_async.results.tallies import Run

# For one report these repeat another figure.
_REPEATS = ("overall_answered", "effective_citations_paper", "fact_check_mean")


def report_figures(
    tallies: Mapping[Measure, Tally], weights: tuple[float, float] | None
) -> dict[str, float | None]:
    """None where there is nothing to divide by, such as the accuracy of a report with no citation."""
    return {
        f"{measure}_{name}": value_of(figure, [tally])
        for measure, tally in tallies.items()
        if measure != "combined" or weights
        for name, figure in figures_of(measure, weights).items()
        if name not in _REPEATS
    }


def report_rows(run: Run) -> Iterator[dict[str, object]]:
    """A report has no figures for a metric that is unfinished."""
    measures = dict.fromkeys(measure for measure, _, _ in run.finished)
    for agent, reports in run.reports.items():
        for key, report in reports.items():
            task = run.tasks[key]
            tallies = {m: judged[key] for m in measures if key in (judged := run.judged(m, agent))}
            yield {
                "agent": agent,
                "id": public_id(report.id),
                "suite": task.suite,
                "language": task.language,
                "topic": task.topic,
                "characters": report.characters,
                **report_figures(tallies, run.weights),
            }
