"""RACE in report.html: each criterion beside the reference, and those that cost an agent the most."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from heapq import nlargest
from sqlite3 import Connection
from typing import Any

import msgspec
from msgspec import Struct

from drb_async.metrics.protocol import Write
from drb_async.metrics.race.arithmetic import CriterionScore, RaceScore
from drb_async.records.reports import DIMENSIONS
from drb_async.store import viewing

_FULL_MARKS = 10
_COSTLIEST = 6


class Loss(Struct, frozen=True):
    task: str
    number: int
    criterion: str
    score: float
    reference_score: float | None
    cost: float


class RacePanel:
    def __init__(self, db: Connection, metrics: Collection[str], write: Write) -> None:
        self._db = db
        self._losses: dict[str, list[Loss]] = defaultdict(list)  # by suite, and whether there is a reference

    def report(self, agent: str, task: str, suite: str) -> object:
        if (stored := viewing.detail(self._db, agent, task, "race")) is None:
            return None
        race = msgspec.json.decode(stored, type=RaceScore)
        self._losses[f"{suite} {'true' if race.relative else 'false'}"] += (
            Loss(task, number, one.criterion, one.score, one.reference_score, _cost(one))
            for number, one in enumerate(race.criteria)
            if _cost(one) > 0
        )
        values, scale = (race.relative, 100) if race.relative else (race.absolute or {}, 1)
        return {
            "dimensions": [
                (name, name.replace("_", " ").capitalize(), f"{scale * values[name]:.2f}")
                for name in DIMENSIONS
            ],
            "criteria": [{"marks": one, "cost": _cost(one)} for one in race.criteria],
        }

    def agent(self, agent: str) -> tuple[object, object]:
        losses, self._losses = self._losses, defaultdict(list)
        return {
            group: nlargest(_COSTLIEST, own, lambda loss: loss.cost) for group, own in losses.items() if own
        }, None

    def run(self, agents: Sequence[Any]) -> object:
        return None


def _cost(marks: CriterionScore) -> float:
    """Its weight times the marks by which it trails the reference, or else full marks."""
    target = _FULL_MARKS if marks.reference_score is None else marks.reference_score
    return marks.weight * (target - marks.score)
