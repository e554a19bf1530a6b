"""A test of a paired difference that may be looked at after every task, and its interval.

If two agents are equal and their differences symmetric, each difference is as likely to be a gain as a loss
of that size. A bet on its sign is then fair, and by Ville's inequality the bettor's wealth ever grows
N-fold with a chance of at most 1 in N (Ramdas et al. 2020, arXiv 2009.03167).

An agent that is a little better on most tasks and collapses on a few is not symmetric. So a lead must also
be larger than the spread explains, and than two collapses that have not been seen yet would take away.
"""

import math

import numpy as np
from numpy.typing import NDArray

from drb_async.results.records import Difference
from drb_async.results.statistics import ALPHA

_Floats = NDArray[np.float64]
_UNSEEN_COLLAPSES = 2
_STAKES = (0.3, 0.6, 1.2, 2.4)  # the wealth is shared among them: low ones find small gaps, high ones large
_FAST_GROWTH = 0.4  # of the log of the wealth for each task, when a gap is as large as its spread
_PLACES = 8


class Paired:
    """Two agents' scores task by task, counted from what a missing report scores.

    The last axis is the task, so that a simulation can hold many pairs. `tests` share the error rate.
    """

    def __init__(self, scores: _Floats, baseline: _Floats, tests: int = 1) -> None:
        self._gaps = np.round(scores - baseline, 12)
        self._target = math.log(2 * tests / ALPHA)
        seen = np.arange(1, scores.shape[-1] + 1)
        self._means = self._gaps.cumsum(-1) / seen
        variances = np.maximum(0, (self._gaps**2).cumsum(-1) / seen - self._means**2)
        noise = np.sqrt(2 * self._target * variances / seen)
        self._may_fall, self._may_rise = (
            np.maximum(noise, _UNSEEN_COLLAPSES * own.cumsum(-1) / seen**2) for own in (scores, baseline)
        )

    def signs(self) -> NDArray[np.int_]:
        """After each task: 1 if the agent is shown to be better, -1 if worse, and otherwise 0."""
        better = (_log_wealth(self._gaps) >= self._target) & (self._means > self._may_fall)
        worse = (_log_wealth(-self._gaps) >= self._target) & (-self._means > self._may_rise)
        return np.select([better, worse], [1, -1])

    def tasks_needed(self) -> _Floats:
        """At the first sign. Infinite where there is none."""
        seen = np.arange(1, self._gaps.shape[-1] + 1, dtype=float)
        needed: _Floats = np.where(self.signs(), seen, np.inf).min(-1, initial=np.inf)
        return needed

    def tasks_ahead(self) -> int:
        """How many more tasks even a clear gap would need. So many can be bought at once with no waste."""
        return math.ceil((self._target - self._evidence()) / _FAST_GROWTH)

    def difference(self) -> Difference:
        """After the last task. Its interval holds whenever the run stopped, and needs about eight tasks."""
        if not self._gaps.size:
            return Difference()
        mean, low, high = float(self._means[-1]), self._least(self._gaps), -self._least(-self._gaps)
        if math.isinf(high - low):
            return Difference(round(mean, _PLACES))
        low, high = min(low, mean - self._may_fall[-1]), max(high, mean + self._may_rise[-1])
        p = min(1.0, 2 * math.exp(-self._evidence()))
        value, low, high, p = (round(float(x), _PLACES) for x in (mean, low, high, p))
        return Difference(value, low, high, p, bool(self.signs()[-1]))

    def _evidence(self) -> float:
        if not self._gaps.size:
            return 0.0
        return float(max(_log_wealth(self._gaps)[-1], _log_wealth(-self._gaps)[-1]))

    def _least(self, gaps: _Floats) -> float:
        """The least true difference against which the bets have not won."""

        def is_ruled_out(difference: float) -> bool:
            return bool(_log_wealth(gaps - difference)[-1] >= self._target)

        low, high = -4 * float(np.abs(gaps).max()) - 1e-9, float(gaps.mean())
        if not is_ruled_out(low):
            return -math.inf
        if high > 0:  # 0 is tried first, so that the interval and the sign never disagree
            low, high = (0.0, high) if is_ruled_out(0) else (low, 0.0)
        for _ in range(24):
            middle = (low + high) / 2
            low, high = (middle, high) if is_ruled_out(middle) else (low, middle)
        return low


def _log_wealth(gaps: _Floats) -> _Floats:
    """After each task, from betting on gains. A stake may depend on a gap's size, but never on its sign."""
    spread = np.sqrt((gaps**2).cumsum(-1) / np.arange(1, gaps.shape[-1] + 1))
    sizes = np.divide(gaps, spread, out=np.zeros_like(gaps), where=spread > 0)
    # The log of 1 + tanh(stake × size), in a form that does not overflow.
    logs = [(math.log(2) - np.logaddexp(0, -2 * stake * sizes)).cumsum(-1) for stake in _STAKES]
    wealth: _Floats = np.logaddexp.reduce(logs) - math.log(len(_STAKES))
    return wealth
