"""One number to train on, from a report's figures."""

import math
from collections.abc import Collection, Mapping
from statistics import fmean

from simpleeval import InvalidExpression, SimpleEval

from drb_async.errors import Cause, Unfinished, UsageError
from drb_async.metrics.citations.counts import RANKED_FROM
from drb_async.store.listing import StoredTask

FigureValues = Mapping[str, float | None]

# The grounded statements that earn half of the grounding. Their share alone would pay for saying one thing.
HALF_WAY = 10
_QUALITY = {"rubric_score": 1, "race_overall_score": 1, "absolute_overall_score": 10}  # and the top of each
_FUNCTIONS = {"min": min, "max": max, "sqrt": math.sqrt}


def parts(figures: FigureValues) -> dict[str, float]:
    """Each from 0 to 1. A part that the metrics do not measure is left out."""
    found = {}
    # Below 0, a lie that lowers the grounding would raise the product.
    if marks := [
        max(0, mark / top) for name, top in _QUALITY.items() if (mark := figures.get(name)) is not None
    ]:
        found["quality"] = fmean(marks)
    if (coverage := figures.get("grounding_coverage")) is not None and coverage < RANKED_FROM:
        # Or any lie could hide on a page that our reader keeps failing on.
        raise Unfinished(Cause.READER, f"only {coverage:.0%} of the statements could be checked")
    if (count := figures.get("grounding_grounded_statements")) is not None:
        found["grounding"] = (figures["grounding_grounded"] or 0) * count / (count + HALF_WAY)
    return found


def check_measured(task: StoredTask, metrics: Collection[str], *, named: bool) -> None:
    """A reward must not lose its quality unnoticed. `named` says that the user chose the metrics."""
    if task.has_checklist and "rubric" not in metrics and not named:
        raise UsageError(
            "A checklist needs a large model.\nSet a provider's key, or name one as rubric_judge."
        )
    if not task.has_checklist and "rubric" in metrics and "race" not in metrics:
        raise UsageError(
            "The rubric metric needs a checklist, and this prompt has none.\nGive one, or add race."
        )


class Reward:
    """The product of the parts, or the user's formula."""

    def __init__(self, formula: str | None) -> None:
        self._formula = formula
        if formula is not None:
            try:
                compile(formula.strip(), "reward", "eval")
            except (SyntaxError, ValueError, AttributeError):
                raise UsageError(
                    f'reward: {formula!r} is not a formula.\nGive one such as "quality * sqrt(grounding)".'
                ) from None

    def of(self, figures: FigureValues) -> float | None:
        found = parts(figures)
        if self._formula is None:
            return math.prod(found.values()) if found else None
        names = {**found, **figures}
        try:
            value = float(SimpleEval(names=names, functions=_FUNCTIONS).eval(self._formula.strip()))
        except (ArithmeticError, TypeError, ValueError) as error:  # as on a figure that is None
            raise Unfinished(Cause.OWN_METRIC, f"the reward's formula failed: {error}") from None
        except InvalidExpression as error:
            raise UsageError(f"reward: {error}.\nUse {', '.join([*_FUNCTIONS, *names])}.") from None
        if not math.isfinite(value):
            raise Unfinished(Cause.OWN_METRIC, f"the reward's formula gave {value}")
        return value
