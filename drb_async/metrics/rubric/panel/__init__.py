"""Checklists in report.html: each criterion beside its place in the report, and the costliest misses."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from heapq import nlargest
from sqlite3 import Connection
from typing import Any

import msgspec
from msgspec import Struct

from drb_async.metrics.protocol import Write
from drb_async.metrics.rubric.arithmetic import CriterionLabel, RubricScore, by_group, scale, weighted
from drb_async.metrics.rubric.figures import group_title
from drb_async.store import viewing

_COSTLIEST = 3  # in each group


class Miss(Struct, frozen=True):
    task: str
    number: int
    criterion: str
    weight: float
    verdict: CriterionLabel
    cost: float  # in points of the task's 100, before its score stops at 0


class RubricPanel:
    def __init__(self, db: Connection, metrics: Collection[str], write: Write) -> None:
        self._db = db
        # Of the agent in hand, by suite and group.
        self._misses: dict[str, dict[str, list[Miss]]] = defaultdict(lambda: defaultdict(list))

    def report(self, agent: str, task: str, suite: str) -> object:
        if (stored := viewing.detail(self._db, agent, task, "rubric")) is None:
            return None
        result = msgspec.json.decode(stored, type=RubricScore)
        whole, groups = scale(result.criteria), []
        costs = [0 if one.passed else 100 * abs(one.weight) / whole for one in result.criteria]
        for numbers in by_group(result.criteria).values():
            own = [result.criteria[n] for n in numbers]
            title = group_title(own[0].group)
            score = f"{100 * weighted(own, clipped=result.clipped):.1f}" if scale(own) else ""
            groups.append((title, score, numbers))
            self._misses[suite][title] += (
                Miss(task, n, one.criterion, one.weight, one.verdict, costs[n])
                for n, one in zip(numbers, own, strict=True)
                if costs[n]
            )
        return {"criteria": result.criteria, "costs": costs, "groups": groups, "leaks": result.leaks}

    def agent(self, agent: str) -> tuple[object, object]:
        """By suite: each group with its number of misses and the costliest, the worst group first."""
        misses, self._misses = self._misses, defaultdict(lambda: defaultdict(list))
        return {
            suite: [
                (title, len(own), nlargest(_COSTLIEST, own, lambda miss: miss.cost))
                for title, own in sorted(groups.items(), key=lambda pair: -sum(miss.cost for miss in pair[1]))
                if own
            ]
            for suite, groups in misses.items()
        }, None

    def run(self, agents: Sequence[Any]) -> object:
        return None
