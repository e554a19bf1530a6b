"""How many tasks --until-decided takes to find a gain, by simulation from the spread of stored scores."""

import math
from collections.abc import Iterator, Set
from itertools import pairwise

import numpy as np

from drb_async.metrics.measure import Run
from drb_async.results.display import number
from drb_async.results.pairing import scored
from drb_async.results.ranking import Sheet, sheets
from drb_async.results.records import Need, Power
from drb_async.results.sequential import Paired

_RUNS, _MOST_TASKS, _LEAST_TASKS, _SEED = 200, 1000, 5, 7


def power(run: Run, metric: str, agents: Set[str]) -> Power | None:
    """On the metric's largest table. None until some agent has five scores."""
    every = (
        s for suite in sorted({t.suite for t in run.tasks.values()}) for s in sheets(run, suite).values()
    )
    sheet = max(
        (s for s in every if s.measure.metrics == (metric,)), key=lambda s: len(s.tasks), default=None
    )
    if sheet is None:
        return None
    measure = sheet.measure
    figure = measure.figures[measure.headline]
    judged = {
        a: scored(sheet, a, a, run.judged(measure.name, a)) for a in sheet.cells if a != run.reference_agent
    }
    scores = {
        a: [sheet.value(a, t) or 0 for t in own] for a, own in judged.items() if len(own) >= _LEAST_TASKS
    }
    paired = list(_variances(sheet, {agent: judged[agent] for agent in scores}))
    # With no pair, the agents are taken to be unrelated, which overstates the spread.
    variances = paired or [2 * float(np.var(own, ddof=1)) for own in scores.values()]
    if not any(variances):
        return None
    spread = math.sqrt(np.mean(variances))
    level = float(np.mean([np.mean(own) for own in scores.values()])) - measure.missing_score
    noise = np.random.default_rng(_SEED).normal(0, spread, (_RUNS, _MOST_TASKS))
    needs, tests = [], max(1, len(agents - {run.baseline}) if run.baseline else 1)
    for gain in _round_gains(spread):
        tasks = Paired(level + gain + noise, np.full_like(noise, level), tests).tasks_needed()
        usual, most = (
            None if math.isinf(n) else int(n) for n in np.quantile(tasks, (0.5, 0.9), method="higher")
        )
        needs.append(Need(gain, number(gain, figure), usual, most))
    return Power(measure.title, spread, number(spread, figure), bool(paired), _MOST_TASKS, tuple(needs))


def _variances(sheet: Sheet, judged: dict[str, list[str]]) -> Iterator[float]:
    for agent, other in pairwise(judged):
        if len(tasks := sorted({*judged[agent]} & {*judged[other]})) >= _LEAST_TASKS:
            gaps = [(sheet.value(agent, task) or 0) - (sheet.value(other, task) or 0) for task in tasks]
            yield float(np.var(gaps, ddof=1))


def _round_gains(spread: float) -> list[float]:
    unit = 10.0 ** (math.floor(math.log10(spread)) - 1)
    gains = (round(unit * times, 12) for times in (1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 300))
    return [gain for gain in gains if spread / 8 <= gain <= 3 * spread]
