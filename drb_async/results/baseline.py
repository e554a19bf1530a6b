"""Tables and words for differences from a baseline."""

from collections.abc import Iterator, Mapping

from drb_async.metrics.measure import Figure
from drb_async.results.display import NOTHING, Table, counted, interval, number, table
from drb_async.results.records import Board, Decision, Difference, Ranking, Summary

STOPPED_EARLY = "Where --until-decided stopped early, an interval allows for that, and so is wider."
BY_MERIT, BY_SIGN = ("worse", "better"), ("lower", "higher")  # more of some figures is no merit


def direction(found: Difference, words: tuple[str, str] = BY_MERIT) -> str:
    if found.low is None:
        return NOTHING
    if not found.significant:
        return "tied"
    return words[(found.value or 0) > 0]


def is_telling(
    name: str, figures: Mapping[str, Figure], values: Mapping[str, tuple[float | None, ...]]
) -> bool:
    """Not if neither agent has the figure, or if it repeats the headline as no report is missing."""
    repeats = figures[name].shown == "if missing" and values[name] == next(iter(values.values()))
    return values[name] != (None, None) and not repeats


def baseline_table(title: str, board: Board, measure: str, baseline: str) -> Iterator[Table]:
    ranking = board.rankings[measure]
    pairs = {a: found for a in ranking.order if (found := board.agents[a].on(measure).from_baseline)}
    if not pairs:
        return
    headline = ranking.headline
    beside = {
        n: f for n, f in ranking.figures.items() if f is not headline and f.heading and f.shown == "always"
    }

    def length(agent: str) -> str:
        own, theirs = (board.agents[one].mean_characters for one in (agent, baseline))
        return f"{own / theirs - 1:+z.0%}" if own and theirs else NOTHING

    rows = (
        (
            agent,
            number(pair.differences[ranking.figure].value, headline, "+"),
            interval(pair.differences[ranking.figure], headline),
            direction(pair.differences[ranking.figure]),
            *(number(pair.differences[name].value, figure, "+") for name, figure in beside.items()),
            *(f"{pair.won:,}", f"{pair.lost:,}", length(agent), f"{pair.tasks:,}"),
        )
        for agent, pair in pairs.items()
    )
    headings = (headline.heading or headline.title, "95%", "Outcome", *(f.heading for f in beside.values()))
    notes = [
        f"Each agent minus {baseline}, on the tasks that are finished for both. 95%: the interval of the "
        "difference. tied: it may be chance. Won and Lost count tasks. "
        "Length: the change in the mean length of its reports.",
        *[STOPPED_EARLY] * any(pair.stopped_early for pair in pairs.values()),
    ]
    yield table(title, ("Agent", *headings, "Won", "Lost", "Length", "Tasks"), rows, notes)


def decision_table(summary: Summary) -> Iterator[Table]:
    if not summary.decisions:
        return
    rows, notes = [], []
    for agent, one in summary.decisions.items():
        ranking = _ranking_of(summary, one)
        gap = number(one.difference.value, ranking.headline, "+"), interval(one.difference, ranking.headline)
        rows.append((agent, one.baseline, ranking.title, one.outcome, *gap, f"{one.tasks}/{one.out_of}"))
        notes += [] if one.outcome != "undecided" else [_in_words(agent, one, ranking.headline)]
    notes += [
        "95%: the interval of the difference, which holds whenever the run stopped. Tasks: used, of all.",
        *_rare_failures(summary),
    ]
    columns = ("Agent", "Baseline", "Metric", "Outcome", "Difference", "95%", "Tasks")
    yield table("Decisions", columns, rows, notes)


def decisions_in_words(summary: Summary) -> Iterator[str]:
    for agent, one in summary.decisions.items():
        ranking = _ranking_of(summary, one)
        yield f"Decision on {ranking.title}: {_in_words(agent, one, ranking.headline)}"
    yield from _rare_failures(summary)


def _ranking_of(summary: Summary, one: Decision) -> Ranking:
    return next(board for board in summary.boards if board.suite == one.suite).rankings[one.measure]


def _rare_failures(summary: Summary) -> Iterator[str]:
    if settled := [one.tasks for one in summary.decisions.values() if one.outcome != "undecided"]:
        fewest = min(settled)
        yield f"A failure that occurs on under {3 / fewest:.0%} of tasks may not show in only {fewest}."


def _in_words(agent: str, one: Decision, figure: Figure) -> str:
    found, tasks = one.difference, counted(one.tasks, "task")
    if one.outcome != "undecided":
        gap = f"{number(found.value, figure, '+')} (95%: {interval(found, figure)})"
        return f"{agent} is {one.outcome} than {one.baseline}: {gap}, on {tasks} of {one.out_of:,}."
    if found.low is None or found.high is None:
        return (
            f"{agent} against {one.baseline} is undecided on {tasks}, which is too few to rule anything out."
        )
    return (
        f"{agent} against {one.baseline} is undecided on {tasks}. That rules out a gain of more than "
        f"{number(max(0, found.high), figure)} and a loss of more than {number(max(0, -found.low), figure)}."
    )
