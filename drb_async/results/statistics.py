"""Intervals and paired differences, by resampling tasks: the claims of one report are not independent.

An interval is the bootstrap's standard error times Student's t. With the five or ten tasks of a trial run
or of one topic, the percentiles of the resamples would give an interval that is much too narrow.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from drb_async.metrics.measure import Figure, Tally, total
from drb_async.results.records import Difference, Estimate

ALPHA = 0.05
_Z = 1.959964
# Past this, Student's t is the normal distribution to three places.
_MOST_FREEDOM = 1000
DRAWS = 2000
_SEED = 250611763
_CELLS_AT_ONCE = 1_000_000
_PLACES = 8  # which also hides the last bits, where one machine's sums differ from another's
_Floats = NDArray[np.float64]


class Sample(Struct, frozen=True):
    """A figure, and what it came to on each resample of the tasks."""

    figure: Figure
    value: float | None
    draws: _Floats  # NaN where a resample has nothing to divide by
    tasks: int
    out_of: int


def resample(
    tallies: Mapping[str, Sequence[Tally]], figures: Mapping[str, Figure]
) -> dict[str, dict[str, Sample]]:
    """Each agent's figures. Agents list the same tasks in the same order, and so share every resample."""
    ratios = [ratio for figure in figures.values() for ratio in figure.ratios]
    counts = sorted({name for ratio in ratios for name in (ratio.count, ratio.divisor)})
    columns = [[tally.get(count, 0) for tally in own] for own in tallies.values() for count in counts]
    sums = _resampled_sums(np.array(columns, dtype=float, ndmin=2)) if columns else np.empty(0)
    return {
        agent: {
            name: _sample(figure, own, dict(zip(counts, own_sums, strict=True)))
            for name, figure in figures.items()
        }
        for (agent, own), own_sums in zip(tallies.items(), sums.reshape(-1, len(counts), DRAWS), strict=True)
    }


def _resampled_sums(columns: _Floats) -> _Floats:
    tasks = columns.shape[1]
    if tasks < 2:
        return np.zeros((len(columns), DRAWS))
    # Seeded afresh, so that no figure depends on which others were worked out before it.
    random = np.random.default_rng(_SEED)
    step = max(1, _CELLS_AT_ONCE // tasks)
    parts = []
    for start in range(0, DRAWS, step):
        size = min(step, DRAWS - start)
        picks = random.integers(tasks, size=(size, tasks)) + tasks * np.arange(size)[:, None]
        times_picked = np.bincount(picks.ravel(), minlength=size * tasks).reshape(size, tasks)
        # Not `@`: waking the BLAS threads takes longer than a product this small.
        parts.append(np.einsum("ct,dt->cd", columns, times_picked.astype(float)))
    return np.hstack(parts)


def _sample(figure: Figure, tallies: Sequence[Tally], sums: Mapping[str, _Floats]) -> Sample:
    draws = np.zeros(DRAWS)
    for ratio in figure.ratios:
        quotients = np.full(DRAWS, np.nan)
        np.divide(sums[ratio.count], sums[ratio.divisor], out=quotients, where=sums[ratio.divisor] > 0)
        draws += ratio.weight * quotients
    divisor = figure.ratios[0].divisor
    tasks = sum(bool(tally.get(divisor)) for tally in tallies)
    return Sample(figure, figure.value(tallies), draws, tasks, round(total(tallies, divisor)))


def estimate(sample: Sample) -> Estimate:
    value, figure = sample.value, sample.figure
    if value is None or sample.tasks < 2:
        return Estimate(value and round(value, _PLACES), tasks=sample.tasks, out_of=sample.out_of)
    error = _error(sample.draws, sample.tasks)
    reach = error * t_critical(sample.tasks - 1)
    low, high = value - reach, value + reach
    if figure.unit == "share":
        # Resampling sees no doubt in 12 of 12, yet there is at least as much as among independent claims.
        least, most = wilson(value, sample.out_of)
        low, high = min(low, least), max(high, most)
    bounds = {"any": (-math.inf, math.inf), "count": (0.0, math.inf), "out of ten": (0.0, 10.0)}
    bottom, top = bounds.get(figure.unit, (0.0, sum(ratio.weight for ratio in figure.ratios)))
    bottom = -math.inf if figure.signed else bottom
    value, low, high, error = (round(x, _PLACES) for x in (value, max(low, bottom), min(high, top), error))
    return Estimate(value, low, high, error, sample.tasks, sample.out_of)


def estimates(samples: Mapping[str, Sample]) -> dict[str, Estimate]:
    return {name: estimate(sample) for name, sample in samples.items()}


def differences(pairs: Sequence[tuple[Sample, Sample]]) -> list[Difference]:
    """First less second. They are tested together: of 45 pairs of equal agents, two would differ by luck."""
    return tested_together([difference(*pair) for pair in pairs])


def tested_together(found: Sequence[Difference]) -> list[Difference]:
    verdicts = holm([one.p for one in found])
    return [replace(one, significant=verdict) for one, verdict in zip(found, verdicts, strict=True)]


def difference(first: Sample, second: Sample) -> Difference:
    if first.value is None or second.value is None:
        return Difference()
    value, tasks = round(first.value - second.value, _PLACES), min(first.tasks, second.tasks)
    if tasks < 2:
        return Difference(value)
    error = round(_error(first.draws - second.draws, tasks), 12)
    # The same gap on every task leaves no error to measure it by, so it is put to the sign test.
    p = t_tail(value / error, tasks - 1) if error else 0.5 ** (tasks - 1) if value else 1.0
    reach = error * t_critical(tasks - 1)
    return Difference(value, round(value - reach, _PLACES), round(value + reach, _PLACES), round(p, _PLACES))


def _error(draws: _Floats, tasks: int) -> float:
    if math.isnan(whole := draws.sum()):
        whole = (draws := draws[~np.isnan(draws)]).sum()
    gaps = draws - whole / len(draws)  # `std` takes three times as long, and is needed for every pair
    # Resamples spread less than fresh samples would, by this factor.
    return math.sqrt((gaps * gaps).sum() / len(draws)) * math.sqrt(tasks / (tasks - 1))


def t_tail(t: float, freedom: int) -> float:
    """P(|T| > t), by the finite series for whole degrees of freedom (Abramowitz and Stegun, 26.7.3-4)."""
    freedom = min(freedom, _MOST_FREEDOM)
    angle = math.atan(abs(t) / math.sqrt(freedom))
    odd = freedom % 2
    term, series = math.cos(angle) if odd else 1.0, 0.0
    for power in range(odd, freedom - 1, 2):
        series += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    inside = math.sin(angle) * series
    return max(0.0, 1 - ((angle + inside) * 2 / math.pi if odd else inside))


@cache
def t_critical(freedom: int) -> float:
    """How many standard errors a 95% interval reaches to each side."""
    low, high = 0.0, 16.0
    for _ in range(32):
        middle = (low + high) / 2
        low, high = (middle, high) if t_tail(middle, freedom) > ALPHA else (low, middle)
    return high


def wilson(share: float, size: float) -> tuple[float, float]:
    """The 95% interval of a share of independent things. Unlike a bootstrap's, it has width at 0 and 1."""
    spread = _Z**2 / size
    reach = math.sqrt(spread * share * (1 - share) + spread**2 / 4)
    return (share + spread / 2 - reach) / (1 + spread), (share + spread / 2 + reach) / (1 + spread)


def holm(p_values: Sequence[float]) -> list[bool]:
    """Which tests are significant, with a 5% chance that any of them is so by luck."""
    significant = [False] * len(p_values)
    for passed, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        if p_values[index] * (len(p_values) - passed) > ALPHA:
            break
        significant[index] = True
    return significant


def rank_correlation(pairs: Iterable[tuple[float | None, float | None]]) -> float | None:
    """Spearman's, with equal values sharing a rank. None when one side has no order."""
    ranks = []
    for values in zip(*(pair for pair in pairs if None not in pair), strict=True):
        _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
        if len(sizes) < 2:
            return None
        ranks.append((sizes.cumsum() - (sizes - 1) / 2)[group])
    return round(float(np.corrcoef(*ranks)[0, 1]), 8) if ranks else None
