"""How often --until-decided is wrong, and how soon it is right, on simulated scores."""

import numpy as np

from bench.stage import Stage
from bench.tables import table
from drb_async.results.sequential import Paired, _Floats
from drb_async.results.statistics import t_critical

PAIRS, TASKS, LEVEL = 2000, 100, 0.6
_FIRST_T_TEST = 10


def scores(
    seed: int, spread: float, gain: float = 0, collapses: float = 0, pairs: int = PAIRS
) -> list[_Floats]:
    """An agent's and a baseline's. An agent that collapses to 0 on some tasks makes up for it on the rest."""
    random = np.random.default_rng(seed)
    agent, baseline = random.normal(0, spread / 2**0.5, (2, pairs, TASKS))
    survives = random.random((pairs, TASKS)) >= collapses
    return [(agent + (LEVEL + gain) / (1 - collapses)) * survives, baseline + LEVEL]


def decisions(stage: Stage) -> str:
    """--until-decided on 2,000 simulated pairs of agents, beside a t-test after every task."""
    cases = [
        *((f"Equal, spread {100 * s:.0f}", scores(stage.seed, s)) for s in (0.03, 0.07, 0.15, 0.3)),
        *(
            (f"Equal means, 5% collapse, spread {100 * s:.0f}", scores(stage.seed, s, collapses=0.05))
            for s in (0.02, 0.03, 0.07, 0.15)
        ),
        *((f"Gain {100 * g:.0f}, spread 8", scores(stage.seed, 0.08, g)) for g in (0.03, 0.05, 0.09)),
    ]
    rows = []
    for name, (agent, baseline) in cases:
        needed = Paired(agent, baseline).tasks_needed()
        usual = f"{np.median(np.minimum(needed, TASKS)):.0f}"
        rows.append((name, f"{np.isfinite(needed).mean():.1%}", usual, f"{_t_tests(agent - baseline):.1%}"))
    return table(
        ("Case", "Called different", "Median tasks", "Called by t-tests"),
        rows,
        f"{TASKS} tasks. Scores are near {100 * LEVEL:.0f} of 100, and the spread is the standard deviation "
        "of a task's difference. Bars: 5% for equal agents, and under 30% with a collapse.",
    )


def _t_tests(gaps: _Floats) -> float:
    looks = range(_FIRST_T_TEST, TASKS + 1)
    errors = ((n, gaps[:, :n].std(1, ddof=1) / n**0.5) for n in looks)
    return float(np.any([abs(gaps[:, :n].mean(1)) > t_critical(n - 1) * e for n, e in errors], 0).mean())
