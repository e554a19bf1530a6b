"""Which tasks count, and where each agent stands on them."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import combinations
from statistics import fmean

from msgspec import Struct

from drb_async.metrics.measure import Measure, Missing, Run, Tally
from drb_async.results.records import Figures, Gap, Noise, Place, Ranking, Standing
from drb_async.results.statistics import Sample, differences, estimate, estimates, rank_correlation, resample

_LEAST_TASKS = 5  # for a correlation of score and length


class Sheet(Struct, frozen=True):
    """One measure on one suite."""

    measure: Measure
    tasks: list[str]  # those that some agent answered
    cells: dict[str, dict[str, Tally]]  # by agent, then task; unfinished and unselected work has none
    unselected: dict[str, set[str]]  # by agent

    @property
    def common(self) -> list[str]:
        return [task for task in self.tasks if all(task in own for own in self.cells.values())]

    def value(self, agent: str, task: str) -> float | None:
        """The headline figure of one report."""
        tally = self.cells[agent].get(task)
        return None if tally is None else self.measure.figures[self.measure.headline].value([tally])

    def over(self, tasks: Sequence[str]) -> dict[str, list[Tally]]:
        return {agent: [own[task] for task in tasks] for agent, own in self.cells.items()}


def agents_in(run: Run, suite: str) -> list[str]:
    return [agent for agent, own in run.reports.items() if any(run.tasks[t].suite == suite for t in own)]


def sheets(run: Run, suite: str) -> dict[str, Sheet]:
    found = {name: _sheet(run, suite, measure) for name, measure in run.measures.items()}
    return {name: sheet for name, sheet in found.items() if sheet.tasks and sheet.cells}


def _sheet(run: Run, suite: str, measure: Measure) -> Sheet:
    covered = {key for key, task in run.tasks.items() if task.suite == suite and measure.covers(run, task)}
    measure = measure.over([task for key, task in run.tasks.items() if key in covered])
    cells = {
        agent: {t: tally for t, tally in run.judged(measure.name, agent).items() if t in covered}
        for agent in agents_in(run, suite)
    }
    unselected = {
        agent: {t for t in covered if t not in own and not is_selected(run, measure, agent, t)}
        for agent, own in cells.items()
    }
    if run.imported:
        # The harness drops its failures without a word, so a row that is not there is not the agent's fault.
        cells = {agent: own for agent, own in cells.items() if own}
        tasks = {task for agent, own in cells.items() for task in (*own, *_causes(run, measure, agent))}
        tasks &= covered
    else:
        # An agent of which nothing was asked would leave no task to rank the others on.
        cells = {agent: own for agent, own in cells.items() if covered - unselected[agent]}
        answered = {
            agent: {
                task for task, report in run.reports[agent].items() if report.characters and task in covered
            }
            for agent in cells
        }
        tasks = set().union(*answered.values())
        for agent, own in cells.items():
            missing = tasks - answered[agent] - unselected[agent]
            unanswered = (t for t in missing if (agent, t) not in run.answered_otherwise)
            own.update({t: measure.missing_on(run.tasks[t]) for t in unanswered})
    unselected = {agent: unselected[agent] & tasks for agent in cells}
    return Sheet(measure, sorted(tasks), cells, unselected)


def is_selected(run: Run, measure: Measure, agent: str, task: str) -> bool:
    return all(run.selections.cover(agent, metric, run.tasks[task]) for metric in measure.metrics)


def _causes(run: Run, measure: Measure, agent: str) -> dict[str, str]:
    return {t: cause for m in measure.metrics for t, cause in run.unfinished.get((m, agent), {}).items()}


def why_unfinished(run: Run, sheet: Sheet, agent: str) -> dict[str, str]:
    """The cause for each selected task that has no cell."""
    causes = _causes(run, sheet.measure, agent)
    causes |= {task: "prompts_differ" for one, task in run.answered_otherwise if one == agent}
    usual = "no_row" if run.imported else "not_begun"
    settled = sheet.cells[agent].keys() | sheet.unselected[agent]
    return {task: causes.get(task, usual) for task in sheet.tasks if task not in settled}


def rank(
    run: Run, sheet: Sheet, corrected: Callable[[Iterable[Gap]], Iterable[Gap]]
) -> tuple[Ranking, dict[str, Standing]]:
    """`corrected` may widen the gaps' intervals, before ties are read from them."""
    measure, common = sheet.measure, sheet.common
    samples = resample(sheet.over(common), measure.figures)
    figures = {agent: estimates(own) for agent, own in samples.items()}
    values = {agent: v for agent, own in figures.items() if (v := own[measure.headline].value) is not None}
    order = sorted(values, key=lambda agent: -values[agent])
    gaps = tuple(corrected(_gaps({agent: samples[agent][measure.headline] for agent in order})))
    overall = _places(values, gaps)
    further = {name: _further_places(samples, name) for name, one in measure.figures.items() if one.ranked}
    by_language = _breakdown(sheet, common, lambda task: run.tasks[task].language)
    by_topic = _breakdown(sheet, common, lambda task: run.tasks[task].topic)
    unfinished = {agent: why_unfinished(run, sheet, agent) for agent in sheet.cells}
    standings = {}
    for agent, cells in sheet.cells.items():
        judged = [task for task in sheet.tasks if not isinstance(cells.get(task, Missing()), Missing)]
        own = {agent: [cells[task] for task in judged]}
        standings[agent] = Standing(
            tasks=len(judged),
            ranked_tasks=len(common),
            missing=sum(isinstance(cells[task], Missing) for task in common),
            unfinished=dict(sorted(Counter(unfinished[agent].values()).items())),
            unselected=len(sheet.unselected[agent]),
            rank=overall[agent].rank if agent in overall else None,
            tied_with=overall[agent].tied_with if agent in overall else (),
            places={name: places[agent] for name, places in further.items() if agent in places},
            figures=figures[agent],
            judged=figures[agent] if judged == common else estimates(resample(own, measure.figures)[agent]),
            by_language=by_language[agent],
            by_topic=by_topic[agent],
            noise=_noise(run, sheet, agent, judged),
        )
    order += [agent for agent in sheet.cells if agent not in values]
    return Ranking(
        title=measure.title,
        note=measure.note(run),
        figures=dict(measure.figures),
        figure=measure.headline,
        tasks=len(common),
        answered_tasks=len(sheet.tasks),
        unfinished_tasks=len(set().union(*unfinished.values())),
        unselected_tasks=len(set().union(*sheet.unselected.values())),
        order=tuple(order),
        gaps=gaps,
    ), standings


def _places(values: Mapping[str, float], gaps: Iterable[Gap]) -> dict[str, Place]:
    order = sorted(values, key=lambda agent: -values[agent])
    ties = {frozenset((gap.ahead, gap.behind)) for gap in gaps if not gap.difference.significant}
    return {
        agent: Place(
            1 + sum(value > values[agent] for value in values.values()),
            tuple(other for other in order if frozenset((agent, other)) in ties),
        )
        for agent in order
    }


def _further_places(samples: Mapping[str, Mapping[str, Sample]], name: str) -> dict[str, Place]:
    values = {agent: v for agent, own in samples.items() if (v := estimate(own[name]).value) is not None}
    return _places(values, _gaps({agent: samples[agent][name] for agent in values}))


def _gaps(in_order: Mapping[str, Sample]) -> tuple[Gap, ...]:
    pairs = list(combinations(in_order, 2))
    found = differences([(in_order[ahead], in_order[behind]) for ahead, behind in pairs])
    return tuple(Gap(*pair, difference) for pair, difference in zip(pairs, found, strict=True))


def _breakdown(
    sheet: Sheet, common: Sequence[str], group_of: Callable[[str], str]
) -> dict[str, dict[str, Figures]]:
    groups = defaultdict(list)
    for task in filter(group_of, common):
        groups[group_of(task)].append(task)
    main = {name: figure for name, figure in sheet.measure.figures.items() if figure.main}
    found: dict[str, dict[str, Figures]] = {agent: {} for agent in sheet.cells}
    for group, tasks in sorted(groups.items()):
        for agent, samples in resample(sheet.over(tasks), main).items():
            found[agent][group] = estimates(samples)
    return found


def _noise(run: Run, sheet: Sheet, agent: str, judged: Sequence[str]) -> Noise | None:
    headline = sheet.measure.figures[sheet.measure.headline]
    replicates = [run.judged(sheet.measure.name, agent, replicate) for replicate in range(run.replicates)]
    tasks = [task for task in judged if all(task in replicate for replicate in replicates)]
    found = (headline.value([own[task] for task in tasks]) for own in replicates)
    values = tuple(value for value in found if value is not None)
    if len(values) < 2:
        return None
    return Noise(len(tasks), values, statistics.fmean(values), statistics.stdev(values))


def length_correlation(run: Run, sheet: Sheet) -> float | None:
    """Each report is set against the others on its task, since some tasks call for more words."""
    pairs, tasks = [], 0
    for task in sheet.tasks:
        found = [
            (math.log(size), value)
            for agent in sheet.cells
            if task in run.reports[agent] and (size := run.reports[agent][task].characters)
            if (value := sheet.value(agent, task)) is not None
        ]
        if len(found) > 1:
            usual_size, usual_value = map(fmean, zip(*found, strict=True))
            pairs += [(round(size - usual_size, 8), round(value - usual_value, 8)) for size, value in found]
            tasks += 1
    return rank_correlation(pairs) if tasks >= _LEAST_TASKS else None
