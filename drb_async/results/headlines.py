"""What a run ends with: each metric's headline, who leads, and what would mislead if it went unsaid."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import product
from typing import TypeVar

from drb_async.metrics.registry import TOTALS
from drb_async.results.baseline import decisions_in_words, direction
from drb_async.results.display import NOTHING, Table, counted, interval, listed, number, some, table
from drb_async.results.footnotes import agent_notes, coverage_notes, method_notes
from drb_async.results.leaderboard import best_first, shown_figures, title_on
from drb_async.results.records import Board, Estimate, Ranking, Summary

T = TypeVar("T")
_MOST_NAMES = 3


def headlines(summary: Summary) -> list[Table | str]:
    """Empty until some report has a figure."""
    parts: list[Table | str] = []
    for board in filter(begun, summary.boards):
        parts += [_table(summary, board), *_from_baseline(summary, board), *_paragraph(leads(board))]
    return parts and [*parts, *_paragraph(decisions_in_words(summary)), *_paragraph(method_notes(summary))]


def _paragraph(lines: Iterable[str]) -> list[str]:
    return ["", *found] if (found := [*lines]) else []


def begun(board: Board) -> dict[str, Ranking]:
    return {m: r for m, r in board.rankings.items() if any(board.agents[a].on(m).tasks for a in r.order)}


def headline(board: Board, measure: str, agent: str) -> Estimate:
    return shown_figures(board.agents[agent].on(measure)).get(board.rankings[measure].figure, Estimate())


def leaders(board: Board, measure: str) -> list[str]:
    """The first, and those who cannot be told apart from it. Empty unless two agents have a place."""
    ranked = [agent for agent in board.rankings[measure].order if board.agents[agent].on(measure).rank]
    return [ranked[0], *board.agents[ranked[0]].on(measure).tied_with] if ranked[1:] else []


def meanings(board: Board) -> Iterator[str]:
    for measure, ranking in begun(board).items():
        fewest, *_, most = sorted([board.agents[agent].on(measure).tasks for agent in ranking.order] * 2)
        own = counted(most, "task") if fewest == most else f"{fewest} to {most} tasks"
        covers = counted(ranking.tasks, "task") if ranking.tasks else own
        yield f"{ranking.title}, on {covers}: {ranking.headline.meaning}. {ranking.note}".rstrip()


def cautions(board: Board) -> Iterator[str]:
    """One that holds for several metrics stands once."""
    notes = _grouped(board, lambda measure: coverage_notes(board, measure))
    yield from (f"{titles}: {note}" for note, titles in notes.items())
    unchecked = dict[str, float]()
    for agent, measure in product(board.agents, board.rankings):
        for name, checked in shown_figures(board.agents[agent].on(measure)).items():
            if board.rankings[measure].figures[name].shown == "if under 1" and checked.value is not None:
                unchecked[agent] = max(unchecked.get(agent, 0), 1 - checked.value)
    most_first = sorted(unchecked.items(), key=lambda pair: -pair[1])
    if shares := [f"{share:.1%} for {agent}" for agent, share in most_first if share]:
        yield f"Claims that could not be checked are left out: up to {some(shares, _MOST_NAMES)}."
    for totals in TOTALS:
        yield from totals.cautions({a: own for a, one in board.agents.items() if (own := one[totals.name])})
    yield from agent_notes(board)


def leads(board: Board) -> Iterator[str]:
    found = _grouped(board, lambda measure: _lead(board, measure))
    yield from (f"{before}{titles}{after}" for (before, after), titles in found.items())
    if not found and (measure := next(iter(begun(board)), None)):
        ranking = board.rankings[measure]
        agent, *others = ranking.order
        if not others and (span := interval(headline(board, measure, agent), ranking.headline)) != NOTHING:
            yield f"On other such tasks, {agent} would score {span} on {ranking.title} (95% interval)."


def _lead(board: Board, measure: str) -> Iterator[tuple[str, str]]:
    """The words before and after the metric's name."""
    if not (best := leaders(board, measure)):
        return
    first, *tied = best
    if level := [agent for agent in tied if board.agents[agent].on(measure).rank == 1]:
        yield f"{listed([first, *level], _MOST_NAMES)} have the same score on ", "."
    elif tied:
        rivals = listed(tied, _MOST_NAMES)
        yield f"{first} leads on ", f", but its lead over {rivals} may be chance."
    else:
        yield f"{first} leads on ", ". The lead is real (95% confidence)."


def _grouped(board: Board, about: Callable[[str], Iterable[T]]) -> Mapping[T, str]:
    """Each thing that is said about some metrics, with their titles."""
    titles = defaultdict(list)
    for measure, ranking in begun(board).items():
        for said in about(measure):
            titles[said].append(ranking.title)
    return {said: listed(own) for said, own in titles.items()}


def _table(summary: Summary, board: Board) -> Table:
    rankings = begun(board)
    best = {measure: leaders(board, measure) for measure in rankings}
    marked = any(best.values())

    def cell(agent: str, measure: str) -> str:
        value = number(headline(board, measure, agent).value, rankings[measure].headline)
        return value + ("*" if agent in best[measure] else " ") * marked

    return table(
        title_on(summary, board, "Scores"),
        ("Agent", *(ranking.title for ranking in rankings.values())),
        ((agent, *(cell(agent, measure) for measure in rankings)) for agent in best_first(board)),
        [
            *["* the best, and any whose gap from the best may be chance."] * marked,
            *meanings(board),
            *cautions(board),
        ],
    )


def _from_baseline(summary: Summary, board: Board) -> Iterator[Table]:
    rankings = begun(board)
    pairs = {a: {m: board.agents[a].on(m).from_baseline for m in rankings} for a in best_first(board)}

    def cell(agent: str, measure: str) -> str:
        if (pair := pairs[agent][measure]) is None:
            return NOTHING
        gap = pair.differences[rankings[measure].figure]
        return f"{number(gap.value, rankings[measure].headline, '+')} {direction(gap)}".removesuffix(" –")

    rows = [(a, *(cell(a, m) for m in rankings)) for a, own in pairs.items() if any(own.values())]
    # A decision says the same of its metric, and the other metrics were cut short with it.
    if rows and not summary.decisions:
        yield table(
            title_on(summary, board, f"Difference from {summary.baseline}"),
            ("Agent", *(ranking.title for ranking in rankings.values())),
            rows,
            ["On the tasks that are finished for both. tied: the difference may be chance."],
        )
