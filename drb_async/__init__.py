"""Scores the reports that deep-research agents write: RACE, FACT and a citation audit."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from drb_async.api.calibrating import Calibration, calibrate
    from drb_async.api.comparing import Comparison, compare
    from drb_async.api.evaluator import Evaluator, Score
    from drb_async.api.functions import Results, evaluate, evaluate_async, load, plan
    from drb_async.api.trainers import inspect_scorer, trl_reward
    from drb_async.errors import Cause, Unfinished, UsageError
    from drb_async.metrics.custom import metric

__all__ = [
    "Calibration",
    "Cause",
    "Comparison",
    "Evaluator",
    "Results",
    "Score",
    "Unfinished",
    "UsageError",
    "calibrate",
    "compare",
    "evaluate",
    "evaluate_async",
    "inspect_scorer",
    "load",
    "metric",
    "plan",
    "trl_reward",
]
_MODULES = (
    "errors",
    "api.evaluator",
    "api.trainers",
    "api.functions",
    "api.calibrating",
    "api.comparing",
    "metrics.custom",
)


def __getattr__(name: str) -> object:
    """Imports on first use, so that `--help` and the parsing workers start quickly."""
    for module in _MODULES if name in __all__ else ():
        if found := getattr(import_module(f"drb_async.{module}"), name, None):
            return found
    raise AttributeError(f"module 'drb_async' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
