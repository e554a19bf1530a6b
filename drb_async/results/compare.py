"""Two runs side by side: two judges on the same reports, or two versions of an agent under one judge."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from sqlite3 import Connection

from msgspec import Struct
from msgspec.structs import replace

from drb_async.errors import UsageError
from drb_async.records.reports import OWN, Suite
from drb_async.results.bootstrap import Sample, differences, estimate, resample
from drb_async.results.comparison import Comparison, Correlation, Shift
from drb_async.results.concordance import rank_correlation, verdict_agreement
from drb_async.results.display import counted, some
from drb_async.results.figures import MISSING, Tally, figures_of, value_of
from drb_async.results.footnotes import FAMILIES, describe
from drb_async.results.ranking import is_selected
from drb_async.results.records import Difference, Measure
from drb_async.results.tallies import Run, read_run
from drb_async.store import file, listing, notes
from drb_async.store.listing import StoredClaim

__all__ = ["Comparison", "compare"]

# A fall in one of these is "worse". Accuracy alone would miss an agent that stops citing or invents URLs.
_WATCHED: dict[Measure, tuple[str, ...]] = {
    "race": ("overall_score",),
    "absolute": ("overall_score",),
    "fact": ("citation_accuracy_paper", "effective_citations_paper", "link_works"),
    "audit": ("fact_check_mean",),
}
_Pair = tuple[str, str]


class _Overlap(Struct, frozen=True):
    """Two agents' tallies on the tasks that both answered and both runs finished."""

    suite: Suite
    measure: Measure
    agents: _Pair
    tasks: list[str]
    a: list[Tally]
    b: list[Tally]


def compare(a: Path, b: Path, agents: _Pair | None = None) -> Comparison:
    """`agents` names one of A's and one of B's. Otherwise agents pair by name, or as the only ones."""
    with file.reading(a) as db_a, file.reading(b) as db_b:
        first, second = read_run(db_a), read_run(db_b)
        pairs = _pair_agents(a, first, b, second, agents)
        overlaps = [one for measure in _WATCHED for one in _overlaps(first, second, measure, pairs)]
        if not overlaps:
            raise UsageError(
                f"{a} and {b} have not finished the same metric on any one task.\n"
                "Run both on the same tasks, with the same --metrics."
            )
        both = [(pair, t) for pair in pairs for t in first.reports[pair[0]] if t in second.reports[pair[1]]]
        same = [(p, t) for p, t in both if first.reports[p[0]][t].digest == second.reports[p[1]][t].digest]
        changed = len(both) > len(same) and not (first.imported or second.imported)
        verdicts = verdict_agreement(_claims(db_a, first, db_b, second, same))
        cautions = [
            *_left_out(first, second, pairs, overlaps),
            *_cautions(db_a, first, db_b, second, changed),
        ]
    shifts = _shifts(overlaps)
    worse = any(s.watched and s.change.significant and (s.change.value or 0) < 0 for s in shifts)
    return Comparison(
        str(a), str(b), worse, shifts, tuple(_correlations(overlaps)), verdicts, tuple(cautions)
    )


def _pair_agents(a: Path, first: Run, b: Path, second: Run, named: _Pair | None) -> list[_Pair]:
    if named:
        for out, run, agent in zip((a, b), (first, second), named, strict=True):
            if agent not in run.reports:
                raise UsageError(
                    f"{out} has no agent named {agent}.\nIt has {some(run.reports, 20) or 'none'}."
                )
        return [named]
    if shared := [(agent, agent) for agent in first.reports if agent in second.reports]:
        return shared
    if len(first.reports) == len(second.reports) == 1:
        return list(zip(first.reports, second.reports, strict=True))
    raise UsageError(
        f"{a} ({some(first.reports)}) and {b} ({some(second.reports)}) have no agent in common.\n"
        "Name one agent from each, or give their report files the same name."
    )


def _overlaps(first: Run, second: Run, measure: Measure, pairs: Sequence[_Pair]) -> Iterator[_Overlap]:
    ours, theirs = _cells(first, measure), _cells(second, measure)
    for suite in sorted({task.suite for run in (first, second) for task in run.tasks.values()}):
        for pair in pairs:
            a, b = ours.get(pair[0], {}), theirs.get(pair[1], {})
            # An import made without the benchmark at hand calls every task its own.
            tasks = [
                task
                for task in sorted(a.keys() & b.keys())
                if suite == min(first.tasks[task].suite, second.tasks[task].suite, key=OWN.__eq__)
                and not (a[task] is b[task] is MISSING)
            ]
            if tasks:
                yield _Overlap(suite, measure, pair, tasks, [a[t] for t in tasks], [b[t] for t in tasks])


def _cells(run: Run, measure: Measure) -> dict[str, dict[str, Tally]]:
    """An empty report is an answer, and scores 0. A task with no report was never tried, and has no cell."""
    if ("race" if measure == "absolute" else measure) not in run.metrics:
        return {}
    return {
        agent: {
            t: MISSING for t, r in own.items() if r.characters == 0 and is_selected(run, measure, agent, t)
        }
        | run.judged(measure, agent)
        for agent, own in run.reports.items()
    }


def _shifts(overlaps: Sequence[_Overlap]) -> tuple[Shift, ...]:
    found: list[tuple[Shift, Sample, Sample]] = []
    for one in overlaps:
        samples = resample({"a": one.a, "b": one.b}, figures_of(one.measure))
        for name, a in samples["a"].items():
            b, watched = samples["b"][name], name in _WATCHED[one.measure]
            about = (one.suite, one.measure, name, *one.agents, len(one.a), watched)
            found.append((Shift(*about, estimate(a), estimate(b), Difference()), b, a))
    changes = {
        watched: iter(differences([(b, a) for shift, b, a in found if shift.watched == watched]))
        for watched in (True, False)
    }
    return tuple(replace(shift, change=next(changes[shift.watched])) for shift, _, _ in found)


def _correlations(overlaps: Sequence[_Overlap]) -> Iterator[Correlation]:
    for suite, measure in dict.fromkeys((one.suite, one.measure) for one in overlaps):
        group = [one for one in overlaps if (one.suite, one.measure) == (suite, measure)]
        figure = figures_of(measure)[_WATCHED[measure][0]]
        agents = [(value_of(figure, one.a), value_of(figure, one.b)) for one in group]
        reports = [
            (value_of(figure, [a]), value_of(figure, [b]))
            for one in group
            for a, b in zip(one.a, one.b, strict=True)
        ]
        yield Correlation(
            suite, measure, len(agents), rank_correlation(agents), len(reports), rank_correlation(reports)
        )


def _claims(
    db_a: Connection, first: Run, db_b: Connection, second: Run, same: Sequence[tuple[_Pair, str]]
) -> Iterator[tuple[str, list[StoredClaim], list[StoredClaim]]]:
    for (a, b), task in same:
        audited = task in first.judged("audit", a), task in second.judged("audit", b)
        if (audited[0] or task in first.judged("fact", a)) and (
            audited[1] or task in second.judged("fact", b)
        ):
            both = listing.claims(db_a, a, task), listing.claims(db_b, b, task)
            ours, theirs = ([c for c in claims if all(audited) or not c.inherited] for claims in both)
            yield task, ours, theirs


def _left_out(first: Run, second: Run, pairs: Sequence[_Pair], overlaps: Sequence[_Overlap]) -> Iterator[str]:
    answered = {(a, b): (first.reports[a].keys(), second.reports[b].keys()) for a, b in pairs}
    for side, (name, run) in enumerate((("A", first), ("B", second))):
        if alone := [agent for agent in run.reports if all(agent != pair[side] for pair in pairs)]:
            yield f"Agents of {name} that are not compared: {some(alone)}."
        if tasks := {task for both in answered.values() for task in both[side] - both[1 - side]}:
            yield f"Only {name} has reports for {counted(len(tasks), 'task')}, which are left out."
    unjudged = {
        task
        for (a, b), (ours, theirs) in answered.items()
        for task in (ours & theirs).difference(*(one.tasks for one in overlaps if one.agents == (a, b)))
        if (first.reports[a][task].characters, second.reports[b][task].characters) != (0, 0)
    }
    if unjudged:
        yield f"Left out too: {counted(len(unjudged), 'task')} that both answered, but A or B did not judge."


def _cautions(db_a: Connection, first: Run, db_b: Connection, second: Run, changed: bool) -> Iterator[str]:
    for family, method in first.methods.items():
        if (other := second.methods.get(family)) is None:
            continue
        a, b = describe(method, first.judged_by[family]), describe(other, second.judged_by[family])
        if other != method or a != b:
            both = " The reports differ too, so a shift may come from either." if changed else ""
            yield f"{FAMILIES[family]}. A: {a}. B: {b}.{both}"
    ours, theirs = (notes.read(db).reference or "the benchmark's" for db in (db_a, db_b))
    if ours != theirs and "race" in first.methods and "race" in second.methods:
        yield f"RACE's reference is {ours} in A and {theirs} in B, which moves the scores by itself."
