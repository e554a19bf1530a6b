"""Two runs side by side: two judges on the same reports, or two versions of an agent under one judge."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from sqlite3 import Connection
from urllib.parse import urlencode

from msgspec import Struct
from msgspec.structs import replace

from drb_async.errors import UsageError
from drb_async.judges.models import describe
from drb_async.metrics.measure import Measure, Missing, Run, Tally
from drb_async.metrics.registry import title_of
from drb_async.records.pages import Link
from drb_async.records.reports import OWN
from drb_async.results.baseline import STOPPED_EARLY
from drb_async.results.compare_tables import (
    Comparison,
    Correlation,
    Shift,
    TaskShifts,
)
from drb_async.results.display import counted, some
from drb_async.results.pairing import after_stopping, in_order, order_of_stopping, shared_tasks
from drb_async.results.ranking import is_selected, sheets
from drb_async.results.records import Difference
from drb_async.results.statistics import Sample, differences, estimate, rank_correlation, resample
from drb_async.results.tallies import read_run
from drb_async.results.verdict_agreement import verdict_agreement
from drb_async.store import file, listing
from drb_async.store.listing import StoredClaim

_Pair = tuple[str, str]


class _Overlap(Struct, frozen=True):
    """Two agents' tallies on the tasks that both answered and both runs finished."""

    suite: str
    measure: Measure
    agents: _Pair
    tasks: list[str]
    a: list[Tally]
    b: list[Tally]
    tests: int  # if --until-decided stopped early, how many share the error rate; otherwise 0


def compare(a: Path, b: Path, agents: _Pair | None = None) -> Comparison:
    """`agents` names one of A's and one of B's. Otherwise agents pair by name, or as the only ones."""
    with file.reading(a) as db_a, file.reading(b) as db_b:
        first = read_run(db_a)
        second = first if a.samefile(b) else read_run(db_b)
        pairs = _pair_agents(a, first, b, second, agents)
        # A measure of several metrics would only test their shifts a second time.
        shared = {
            name: m.with_lowest([second.measures[name].missing])
            for name, m in first.measures.items()
            if name in second.measures and not m.metrics[1:]
        }
        overlaps = [one for measure in shared.values() for one in _overlaps(first, second, measure, pairs)]
        if not overlaps:
            raise UsageError(
                f"{a} and {b} have not finished the same metric on any one task.\n"
                "Run both on the same tasks, with the same --metrics."
            )
        both = [(pair, t) for pair in pairs for t in first.reports[pair[0]] if t in second.reports[pair[1]]]
        same = [(p, t) for p, t in both if first.reports[p[0]][t].digest == second.reports[p[1]][t].digest]
        changed = len(both) > len(same) and not (first.imported or second.imported)
        verdicts = verdict_agreement(_claims(db_a, db_b, same))
        cautions = [
            *_left_out(first, second, pairs, overlaps),
            *_cautions(first, second, changed),
            *[STOPPED_EARLY] * any(one.tests for one in overlaps),
        ]
        if first is second and agents:
            view = urlencode(dict(zip("ab", agents, strict=True)))
            cautions.append(
                f"Both reports on each task: {(a / 'report.html').resolve().as_uri()}#compare?{view}"
            )
    shifts = _shifts(overlaps)
    worse = any(s.watched and s.change.significant and (s.change.value or 0) < 0 for s in shifts)
    return Comparison(
        str(a),
        str(b),
        worse,
        shifts,
        tuple(_task_shifts(first, one) for one in overlaps),
        tuple(_correlations(overlaps)),
        verdicts,
        tuple(cautions),
        {name: measure.title for name, measure in shared.items()},
        {name: dict(measure.figures) for name, measure in shared.items()},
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
    for pair in pairs:
        a, b = _cells(first, measure, pair[0]), _cells(second, measure, pair[1])
        by_suite = defaultdict(list)
        for task in sorted(a.keys() & b.keys()):
            if not (isinstance(a[task], Missing) and isinstance(b[task], Missing)):
                # An import made without the benchmark at hand calls every task its own.
                suite = first.tasks[task].suite
                by_suite[second.tasks[task].suite if suite == OWN else suite].append(task)
        for suite, tasks in by_suite.items():
            own = measure.over([first.tasks[task] for task in tasks])
            used, tests = _as_stopped(first, second, own, suite, pair, tasks)
            yield _Overlap(suite, own, pair, used, [a[t] for t in used], [b[t] for t in used], tests)


def _as_stopped(
    first: Run, second: Run, measure: Measure, suite: str, pair: _Pair, tasks: list[str]
) -> tuple[list[str], int]:
    """Within one run, these are the tasks of its decision, so that the two agree."""
    order = order_of_stopping(first, measure, pair[0]) or order_of_stopping(second, measure, pair[1])
    if order and first is second:
        shared, tests = shared_tasks(first, sheets(first, suite)[measure.name], *pair)
        return list(filter({*tasks}.__contains__, shared)), tests
    return in_order(tasks, order), int(bool(order))


def _task_shifts(run: Run, one: _Overlap) -> TaskShifts:
    figure = one.measure.figures[one.measure.headline]
    values = (
        (t, figure.value([a]), figure.value([b])) for t, a, b in zip(one.tasks, one.a, one.b, strict=True)
    )
    gaps = [(run.tasks[t].id, round(b - a, 8)) for t, a, b in values if a is not None and b is not None]
    gaps.sort(key=lambda gap: -abs(gap[1]))
    won, lost = (tuple(gap for gap in gaps if gap[1] * sign > 0) for sign in (1, -1))
    return TaskShifts(one.suite, one.measure.name, *one.agents, won, lost)


def _cells(run: Run, measure: Measure, agent: str) -> dict[str, Tally]:
    """An empty report counts as missing. A task with no report was never tried, and has no cell."""
    empty = (task for task, report in run.reports[agent].items() if report.characters == 0)
    asked = (task for task in empty if is_selected(run, measure, agent, task))
    return {task: measure.missing_on(run.tasks[task]) for task in asked} | run.judged(measure.name, agent)


def _shifts(overlaps: Sequence[_Overlap]) -> tuple[Shift, ...]:
    found: list[tuple[Shift, Sample, Sample]] = []
    stopped: list[Difference | None] = []
    for one in overlaps:
        samples = resample({"a": one.a, "b": one.b}, one.measure.figures)
        for name, a in samples["a"].items():
            b, watched = samples["b"][name], name == one.measure.headline or a.figure.watched
            about = (one.suite, one.measure.name, name, *one.agents, len(one.a), watched)
            found.append((Shift(*about, estimate(a), estimate(b), Difference()), b, a))
        stopped += (
            after_stopping(one.measure, one.b, one.a, one.tests) if one.tests else [None] * len(samples["a"])
        )
    changes = {
        watched: iter(differences([(b, a) for shift, b, a in found if shift.watched == watched]))
        for watched in (True, False)
    }
    usual = (replace(shift, change=next(changes[shift.watched])) for shift, _, _ in found)
    return tuple(replace(s, change=change) if change else s for s, change in zip(usual, stopped, strict=True))


def _correlations(overlaps: Sequence[_Overlap]) -> Iterator[Correlation]:
    for (suite, name), measure in {(one.suite, one.measure.name): one.measure for one in overlaps}.items():
        group = [one for one in overlaps if (one.suite, one.measure.name) == (suite, name)]
        figure = measure.figures[measure.headline]
        agents = [(figure.value(one.a), figure.value(one.b)) for one in group]
        reports = [
            (figure.value([a]), figure.value([b])) for one in group for a, b in zip(one.a, one.b, strict=True)
        ]
        yield Correlation(
            suite,
            measure.name,
            len(agents),
            rank_correlation(agents),
            len(reports),
            rank_correlation(reports),
        )


def _claims(
    db_a: Connection, db_b: Connection, same: Sequence[tuple[_Pair, str]]
) -> Iterator[tuple[str, list[StoredClaim], list[StoredClaim]]]:
    """Those that were checked. Inherited ones count only if both runs check them."""
    for (a, b), task in same:
        stored = listing.claims(db_a, a, task), listing.claims(db_b, b, task)
        both = [[c for c in claims if c.verdict or c.link not in (None, Link.UNCHECKED)] for claims in stored]
        if all(both):
            inherited = all(any(claim.inherited for claim in claims) for claims in both)
            ours, theirs = ([c for c in claims if inherited or not c.inherited] for claims in both)
            yield task, ours, theirs


def _left_out(first: Run, second: Run, pairs: Sequence[_Pair], overlaps: Sequence[_Overlap]) -> Iterator[str]:
    answered = {(a, b): (first.reports[a].keys(), second.reports[b].keys()) for a, b in pairs}
    for side, (name, run) in enumerate((("A", first), ("B", second))):
        if first is not second and (
            alone := [agent for agent in run.reports if all(agent != pair[side] for pair in pairs)]
        ):
            yield f"Agents of {name} that are not compared: {some(alone)}."
        if tasks := {task for both in answered.values() for task in both[side] - both[1 - side]}:
            yield f"Only {name} has reports for {counted(len(tasks), 'task')}, which are left out."
    unjudged = {
        task
        for (a, b), (ours, theirs) in answered.items()
        for task in (ours & theirs).difference(*(one.tasks for one in overlaps if one.agents == (a, b)))
        if (first.reports[a][task].characters, second.reports[b][task].characters) != (0, 0)
    }
    if unjudged and not any(one.tests for one in overlaps):
        yield f"Left out too: {counted(len(unjudged), 'task')} that both answered, but A or B did not judge."


def _cautions(first: Run, second: Run, changed: bool) -> Iterator[str]:
    for family, method in first.methods.items():
        if (other := second.methods.get(family)) is None:
            continue
        a, b = describe(method, first.judged_by[family]), describe(other, second.judged_by[family])
        if other != method or a != b:
            if a == b:
                a, b = f"{a}, version {method.version}", f"{b}, version {other.version}"
            both = " The reports differ too, so a shift may come from either." if changed else ""
            yield f"{title_of(family)}. A: {a}. B: {b}.{both}"
    for name, measure in first.measures.items():
        if name in second.measures and (a := measure.note(first)) != (b := measure.note(second)):
            yield f"{measure.title} is not measured alike, which moves it by itself. A: {a} B: {b}"
