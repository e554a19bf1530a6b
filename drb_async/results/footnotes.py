"""What a reader must know beside the figures."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from drb_async.judges.models import credited
from drb_async.records.scores import Family, Method
from drb_async.results.display import counted, number, some
from drb_async.results.figures import figures_of
from drb_async.results.records import Board, Measure, Standing, Summary

TITLES: dict[Measure, str] = {
    "race": "RACE",
    "absolute": "Absolute score (not RACE)",
    "fact": "FACT",
    "audit": "Audit",
    "combined": "Combined score (not official)",
}
FAMILIES: dict[Family, str] = {"race": "RACE", "citations": "Citations"}
_JUDGES = {"unknown": "an unknown model", "local": "the local judge, which is weaker than a large model"}
_EVIDENCE = {"whole": "on whole pages", "first-5000": "on the first 5,000 characters of each page"}


def describe(method: Method, judged_by: Sequence[str]) -> str:
    judge = credited(method, judged_by)
    effort = f" at {method.judge.effort} effort" if method.judge.effort else ""
    parts = (
        "imported from the official harness" if method.imported else f"{method.protocol} protocol",
        f"judged by {_JUDGES.get(judge, judge)}{effort}",
        _EVIDENCE.get(method.evidence or ""),
        "with citations left in" if method.skip_cleaning else None,
    )
    return ", ".join(filter(None, parts))


def method_notes(summary: Summary) -> list[str]:
    """The judges and protocol, and how to read the tables."""
    notes = []
    for family, method in summary.methods.items():
        notes.append(f"{FAMILIES[family]}: {describe(method, summary.judged_by[family])}.")
        if len(versions := [by for by in summary.judged_by[family] if method.judge.goes_by(by)]) > 1:
            notes.append(f"More than one version of {method.judge} answered: {', '.join(versions)}.")
    if summary.comparable:
        notes.append("Comparable with the public leaderboard.")
    elif reasons := [r for metric, why in summary.not_comparable.items() if metric != "audit" for r in why]:
        notes.append(f"Not comparable with the public leaderboard: {'; '.join(dict.fromkeys(reasons))}.")
    notes.append(
        "95% and ± are intervals over the choice of tasks. Tied: the places whose agents cannot be "
        "told apart from this one. Tasks: answered, of those ranked."
    )
    return notes


def lack_pages(standings: Iterable[Standing]) -> bool:
    shares = (standing.judged.get("coverage") for standing in standings)
    return any(share and share.value not in (None, 1) for share in shares)


def measure_notes(summary: Summary, board: Board, measure: Measure) -> Iterator[str]:
    ranking = board.rankings[measure]
    standings = {agent: board.agents[agent].on(measure) for agent in ranking.order}
    yield from _definition(summary, measure)
    if left := {agent: sum(s.unfinished.values()) for agent, s in standings.items() if s.unfinished}:
        causes = sum((Counter(standing.unfinished) for standing in standings.values()), Counter[str]())
        why = ", ".join(cause.replace("_", " ") for cause, _ in causes.most_common())
        yield (
            f"{ranking.unfinished_tasks} of {counted(ranking.answered_tasks, 'task')} left out "
            f"as unfinished ({why}): {_who(left)}."
            + (" leaderboard.md also has each agent's figures on all its own tasks." if ranking.tasks else "")
        )
    if left := {agent: standing.unselected for agent, standing in standings.items() if standing.unselected}:
        yield (
            f"{ranking.unselected_tasks} of {counted(ranking.answered_tasks, 'task')} left out "
            f"as not selected: {_who(left)}."
        )
    if lack_pages(standings.values()):
        yield "Checked: the share of pairs whose page we got. The rest (unchecked.jsonl) are in no figure."
    if not ranking.tasks:
        yield "No task is finished for every agent. Rows cover different tasks, so do not compare them."
    if any(standing.missing for standing in standings.values()):
        yield "A missing or empty report scores 0 and has no citations." + (
            " Answered: the mean without those." if measure in ("race", "absolute") else ""
        )
    if absent := [agent for agent in board.agents if agent not in standings]:
        why = "No results were imported" if summary.imported else "No task was selected"
        yield f"{why} for {some(absent)}."
    if deviations := [standing.noise.deviation for standing in standings.values() if standing.noise]:
        headline = figures_of(measure, summary.combined_weights)[ranking.figure]
        yield (
            f"The judge's noise: over {summary.replicates} replicates, {headline.title} has a standard "
            f"deviation of at most {number(max(deviations), headline)}. The table shows the first replicate."
        )


def _who(tasks: Mapping[str, int]) -> str:
    return some(f"{size} for {agent}" for agent, size in sorted(tasks.items(), key=lambda pair: -pair[1]))


def _definition(summary: Summary, measure: Measure) -> Iterator[str]:
    if measure == "race" and summary.reference_agent:
        yield f"The reference is {summary.reference_agent}, which stands at 50 without being judged."
    elif measure == "race" and summary.reference:
        yield f"50 is as good as the reference, {summary.reference}."
    elif measure == "absolute":
        yield "These tasks have no reference, so this is the judge's weighted score from 0 to 10."
    elif measure == "fact":
        yield (
            "Accuracy, which sets the rank, and Eff.* are means over tasks, as in the paper. "
            "Pooled and Effective are the official code's accuracy and effective citations."
        )
    elif measure == "audit":
        yield "Fact Check, which sets the rank, is the mean over tasks. Pooled is over all claims."
    elif measure == "combined" and summary.combined_weights:
        race, accuracy = summary.combined_weights
        yield f"It is {race:g} × RACE + {accuracy:g} × mean citation accuracy."


def agent_notes(board: Board) -> Iterator[str]:
    if any(agent.citations for agent in board.agents.values()):
        yield (
            "Reports: a fraction where only some are judged. Length (characters) and citations are means; "
            "the rest are totals over judged reports. "
            "No source: markers that lead to no URL. Uncited: listed sources that nothing cites. "
            "Bare: reports with no citation."
        )
    else:
        yield "Length is the mean, in characters."
    cited = {name: agent.citations for name, agent in board.agents.items() if agent.citations}
    if refused := {name: counts.refused_links for name, counts in cited.items() if counts.refused_links}:
        yield (
            f"Links that were not requested, and count as not working: {_who(refused)}. They are private "
            "addresses, which --allow-private-hosts allows, or not http or https."
        )
    if empty := [
        f"{name} {agent.empty_reports}" for name, agent in board.agents.items() if agent.empty_reports
    ]:
        yield f"Empty reports, which count as missing: {', '.join(empty)}."
    for judge in sorted({judge for agent in board.agents.values() for judge in agent.same_maker_as}):
        names = ", ".join(name for name, agent in board.agents.items() if judge in agent.same_maker_as)
        yield f"The judge {judge} may favour its own maker's model, which wrote {names}."
