"""What a reader must know beside the figures."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from drb_async.benchmarks import title_of as title_of_suite
from drb_async.judges.models import LOCAL_IS_WEAKER, describe
from drb_async.metrics.registry import MEASURES, is_older, title_of
from drb_async.records.reports import OWN
from drb_async.records.scores import LOCAL, NO_JUDGE
from drb_async.results.display import counted, number, some
from drb_async.results.records import Board, Summary

RANKING_LEGEND = (
    "95%: where the score may lie on other such tasks. Tied: the places whose agents cannot be told apart "
    "from this one. Tasks: answered, of those ranked."
)
OWN_TASKS = "each agent's own judged tasks"


def method_notes(summary: Summary) -> list[str]:
    """The judges and protocol."""
    notes = []
    for family, method in summary.methods.items():
        if summary.judges.get(family) != str(NO_JUDGE):
            notes.append(f"{title_of(family)}: judged by {describe(method, summary.judged_by[family])}.")
        if method.judge == LOCAL:
            notes.append(LOCAL_IS_WEAKER)
        if is_older(family, method):
            notes.append(
                f"{title_of(family)}: made by an older method. `run --rejudge` replaces the results."
            )
        if len(versions := [by for by in summary.judged_by[family] if method.judge.goes_by(by)]) > 1:
            notes.append(f"More than one version of {method.judge} answered: {', '.join(versions)}.")
    if own := summary.fetchers.get("report"):
        notes.append(f"For {counted(own, 'source')}, the text came with a report and was not fetched.")
    benchmarks = (summary, *summary.suites.values())
    for board in benchmarks:
        whose = (
            f"the leaderboard of the {title_of_suite(board.suite)} tasks"
            if benchmarks[1:]
            else "the public leaderboard"
        )
        published = [measure.name for measure in MEASURES if board.suite in measure.published]
        if board.comparable:
            notes.append(f"Comparable with {whose}.")
        elif board.suite == OWN and summary.protocol == "fast":
            continue  # nothing suggests that a leaderboard is meant
        elif reasons := [reason for name in published for reason in board.not_comparable.get(name, ())]:
            notes.append(f"Not comparable with {whose}: {'; '.join(dict.fromkeys(reasons))}.")
    return notes


def legend(meanings: Iterable[tuple[str, str]]) -> str:
    return " ".join(f"{heading}: {meaning}." for heading, meaning in meanings)


def coverage_notes(board: Board, measure: str) -> Iterator[str]:
    ranking = board.rankings[measure]
    standings = {agent: board.agents[agent].on(measure) for agent in ranking.order}
    if left := {agent: sum(s.unfinished.values()) for agent, s in standings.items() if s.unfinished}:
        causes = sum((Counter(standing.unfinished) for standing in standings.values()), Counter[str]())
        why = ", ".join(cause.replace("_", " ") for cause, _ in causes.most_common())
        yield (
            f"{ranking.unfinished_tasks} of {counted(ranking.answered_tasks, 'task')} left out "
            f"as unfinished ({why}): {_who(left)}."
        )
    if left := {agent: standing.unselected for agent, standing in standings.items() if standing.unselected}:
        yield (
            f"{ranking.unselected_tasks} of {counted(ranking.answered_tasks, 'task')} left out "
            f"as not selected: {_who(left)}."
        )
    if not ranking.tasks and len(standings) > 1:
        yield "No task is finished for every agent. Rows cover different tasks, so do not compare them."
    if left := {agent: standing.missing for agent, standing in standings.items() if standing.missing}:
        lowest = f"{number(ranking.missing, ranking.headline)}, the lowest score of any report"
        yield f"A missing or empty report scores {lowest if ranking.missing else 0}: {_who(left)}."


def ranking_notes(summary: Summary, board: Board, measure: str) -> Iterator[str]:
    ranking = board.rankings[measure]
    standings = {agent: board.agents[agent].on(measure) for agent in ranking.order}
    if ranking.note:
        yield ranking.note
    yield from coverage_notes(board, measure)
    if ranking.tasks and any(standing.judged != standing.figures for standing in standings.values()):
        yield f'See also the table "{ranking.title}: {OWN_TASKS}".'
    if ranking.length_correlation is not None:
        yield (
            f"Among the reports on one task, score and length have a rank correlation of "
            f"{ranking.length_correlation:+z.2f}. At +1, the longer report always scores more."
        )
    if absent := [agent for agent in board.agents if agent not in standings]:
        why = "No results were imported" if summary.imported else "No task was selected"
        yield f"{why} for {some(absent)}."
    if deviations := [standing.noise.deviation for standing in standings.values() if standing.noise]:
        headline = ranking.headline
        yield (
            f"The judge's noise: over {summary.replicates} replicates, {headline.title} has a standard "
            f"deviation of at most {number(max(deviations), headline)}. The table shows the first replicate."
        )


def _who(tasks: Mapping[str, int]) -> str:
    return some(f"{size} for {agent}" for agent, size in sorted(tasks.items(), key=lambda pair: -pair[1]))


def agent_notes(board: Board) -> Iterator[str]:
    if empty := [
        f"{name} {agent.empty_reports}" for name, agent in board.agents.items() if agent.empty_reports
    ]:
        yield f"Empty reports, which count as missing: {', '.join(empty)}."
    for judge in sorted({judge for agent in board.agents.values() for judge in agent.same_maker_as}):
        names = ", ".join(name for name, agent in board.agents.items() if judge in agent.same_maker_as)
        yield f"The judge {judge} may favour {names}, which seems to share its maker."
