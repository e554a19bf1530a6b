"""Two agents of one run, task by task: their differences, and what --until-decided makes of them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import numpy as np
from msgspec.structs import replace

from drb_async.errors import Cause
from drb_async.metrics.measure import Figure, Measure, Run, Tally
from drb_async.results.ranking import Sheet, why_unfinished
from drb_async.results.records import Decision, Difference, Gap, Pairing
from drb_async.results.sequential import Paired
from drb_async.results.statistics import Sample, difference, resample, tested_together

# Trying again cannot mend these. Any other unfinished task is waited for, or speed would choose the sample.
_FOR_GOOD = (Cause.TOO_LONG, Cause.TOO_EXPENSIVE, Cause.REFUSED, "prompts_differ")


def decision(run: Run, sheet: Sheet, agent: str) -> Decision:
    """From the stored results alone, and at the first task that settles it, so that it is always the same."""
    trial = run.trials[agent]
    reached, tasks = _finished_prefix(run, sheet, agent)
    signs = _paired(sheet, agent, trial.baseline, tasks, trial.tests).signs()
    if signs.any():
        tasks = tasks[: np.flatnonzero(signs)[0] + 1]
        reached = trial.tasks.index(tasks[-1]) + 1
    sign = signs[len(tasks) - 1] if tasks else 0
    return Decision(
        outcome="better" if sign > 0 else "worse" if sign < 0 else "undecided",
        baseline=trial.baseline,
        suite=trial.suite,
        measure=trial.measure,
        difference=_paired(sheet, agent, trial.baseline, tasks, trial.tests).difference(),
        tasks=len(tasks),
        reached=reached,
        out_of=len(trial.tasks),
    )


def tasks_ahead(run: Run, sheet: Sheet, agent: str) -> int:
    trial, (_, tasks) = run.trials[agent], _finished_prefix(run, sheet, agent)
    return _paired(sheet, agent, trial.baseline, tasks, trial.tests).tasks_ahead()


def _finished_prefix(run: Run, sheet: Sheet, agent: str) -> tuple[int, list[str]]:
    """How far both agents have got in the fair order with no gap, and the tasks there that both scored."""
    trial, answered = run.trials[agent], set(sheet.tasks)
    causes = {one: why_unfinished(run, sheet, one) for one in (agent, trial.baseline)}
    reached = 0
    for task in trial.tasks:
        lacking = (causes[one].get(task) for one in causes if task not in sheet.cells[one])
        if task in answered and any(cause not in _FOR_GOOD for cause in lacking):
            break
        reached += 1
    return reached, scored(sheet, agent, trial.baseline, trial.tasks[:reached])


def scored(sheet: Sheet, agent: str, other: str, tasks: Iterable[str]) -> list[str]:
    """Those of the tasks on which both have a headline figure."""
    return [task for task in tasks if None not in (sheet.value(agent, task), sheet.value(other, task))]


def _paired(sheet: Sheet, agent: str, other: str, tasks: Sequence[str], tests: int) -> Paired:
    measure = sheet.measure
    own, theirs = ([sheet.cells[one][task] for task in tasks] for one in (agent, other))
    return Paired(*_scores(measure, measure.figures[measure.headline], own, theirs), tests=tests)


def _scores(
    measure: Measure, figure: Figure, own: Sequence[Tally], theirs: Sequence[Tally]
) -> tuple[np.ndarray, np.ndarray]:
    both = np.array([[figure.value([tally]) for tally in side] for side in (own, theirs)], dtype=float)
    both = both[:, ~np.isnan(both).any(0)] - (figure.value([measure.missing]) or 0)
    return both[0], both[1]


def order_of_stopping(run: Run, measure: Measure, *agents: str) -> Sequence[str]:
    """The fair order, if --until-decided left some of these agents' reports unjudged. Otherwise empty."""
    for tried, trial in run.trials.items():
        for agent in {tried, trial.baseline}.intersection(agents):
            judged, reports = run.judged(measure.name, agent), run.reports.get(agent, {})
            given = (t for t in trial.tasks if t in reports and reports[t].characters)
            if any(task not in judged and measure.covers(run, run.tasks[task]) for task in given):
                return trial.tasks
    return ()


def after_stopping(
    measure: Measure, own: Sequence[Tally], theirs: Sequence[Tally], tests: int
) -> list[Difference]:
    """In each figure, with intervals that allow for the stop. All but the headline are tested together."""
    first, *rest = (_after_stopping(measure, f, own, theirs, tests) for f in measure.figures.values())
    return [
        first,
        *(
            tested if one.significant else one
            for one, tested in zip(rest, tested_together(rest), strict=True)
        ),
    ]


def _after_stopping(
    measure: Measure, figure: Figure, own: Sequence[Tally], theirs: Sequence[Tally], tests: int
) -> Difference:
    """A figure that is no mean over the same tasks gets no interval."""
    divisors = {
        (a.get(r.divisor, 0), b.get(r.divisor, 0))
        for r in figure.ratios
        for a, b in zip(own, theirs, strict=True)
    }
    if divisors <= {(0, 0), (1, 1)}:
        return Paired(*_scores(measure, figure, own, theirs), tests=tests).difference()
    first, second = figure.value(own), figure.value(theirs)
    return Difference(None if first is None or second is None else round(first - second, 8))


def with_decisions(run: Run, sheet: Sheet, gaps: Iterable[Gap]) -> Iterator[Gap]:
    """Where a difference is what ended the ranked tasks, the usual interval would be too narrow."""
    for gap in gaps:
        trial = run.trials.get(gap.ahead), run.trials.get(gap.behind)
        is_tried = any(
            one and one.baseline == other for one, other in zip(trial, (gap.behind, gap.ahead), strict=True)
        )
        tasks, tests = shared_tasks(run, sheet, gap.ahead, gap.behind) if is_tried else ([], 0)
        if tests and len(tasks) <= len(sheet.common):
            yield replace(gap, difference=_paired(sheet, gap.ahead, gap.behind, tasks, tests).difference())
        else:
            yield gap


def pairings(run: Run, sheet: Sheet, pairs: Sequence[tuple[str, str]]) -> dict[tuple[str, str], Pairing]:
    """Each first agent less the second. The headlines are tested together, and so are a pair's others."""

    @cache
    def samples(tasks: tuple[str, ...]) -> dict[str, dict[str, Sample]]:
        whole = {agent: own for agent, own in sheet.cells.items() if own.keys() >= {*tasks}}
        return resample({a: [own[task] for task in tasks] for a, own in whole.items()}, sheet.measure.figures)

    def pairing(agent: str, other: str) -> Pairing:
        measure, (tasks, tests) = sheet.measure, shared_tasks(run, sheet, agent, other)
        own, theirs = ([sheet.cells[one][task] for task in tasks] for one in (agent, other))
        if tests:
            found = after_stopping(measure, own, theirs, tests)
        else:
            of = samples(tuple(tasks))
            first, *rest = (difference(of[agent][name], of[other][name]) for name in measure.figures)
            found = [first, *tested_together(rest)]
        gaps = np.subtract(*_scores(measure, measure.figures[measure.headline], own, theirs)).round(8)
        return Pairing(
            tasks=len(tasks),
            stopped_early=bool(tests),
            won=int((gaps > 0).sum()),
            lost=int((gaps < 0).sum()),
            values={name: (f.value(own), f.value(theirs)) for name, f in measure.figures.items()},
            differences=dict(zip(measure.figures, found, strict=True)),
        )

    return dict(zip(pairs, _with_headlines_tested([pairing(*pair) for pair in pairs], sheet), strict=True))


def _with_headlines_tested(found: Sequence[Pairing], sheet: Sheet) -> Iterator[Pairing]:
    name = sheet.measure.headline
    for one, tested in zip(found, tested_together([one.differences[name] for one in found]), strict=True):
        yield one if one.stopped_early else replace(one, differences=one.differences | {name: tested})


def shared_tasks(run: Run, sheet: Sheet, agent: str, other: str) -> tuple[list[str], int]:
    """And, if the run stopped early, how many tests share the error rate. Otherwise that is 0."""
    shared = [task for task in sheet.tasks if task in sheet.cells[agent] and task in sheet.cells[other]]
    if not (order := order_of_stopping(run, sheet.measure, agent, other)) or {*order}.isdisjoint(sheet.tasks):
        return shared, 0
    suite = run.tasks[sheet.tasks[0]].suite
    for tried, baseline in ((agent, other), (other, agent)):
        trial = run.trials.get(tried)
        if trial and (trial.baseline, trial.suite, trial.measure) == (baseline, suite, sheet.measure.name):
            order = trial.tasks[: decision(run, sheet, tried).reached]
            return list(filter({*shared}.__contains__, order)), trial.tests
    return in_order(shared, order), 1


def in_order(tasks: Iterable[str], order: Sequence[str]) -> list[str]:
    places = {task: place for place, task in enumerate(order)}
    return sorted(tasks, key=lambda task: places.get(task, len(places)))
