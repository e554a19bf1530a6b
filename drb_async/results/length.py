"""How far scores follow the length of reports."""

import math
from statistics import fmean

from drb_async.metrics.measure import Run
from drb_async.results.ranking import Sheet
from drb_async.results.statistics import rank_correlation

_LEAST_TASKS = 5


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
