"""From the verdicts on a checklist to a report's score."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

# "blocked" is met only by citing a blocked source, and earns nothing.
CriterionLabel = Literal["met", "unmet", "blocked"]


class CriterionVerdict(Struct, frozen=True):
    criterion: str
    weight: float
    group: str
    verdict: CriterionLabel
    reason: str
    passages: tuple[int, ...] = ()  # counted from 1
    spans: tuple[tuple[int, int], ...] = ()  # where each of them stands in the article

    @property
    def passed(self) -> bool:
        return (self.verdict == "met") != (self.weight < 0)


class RubricScore(Struct, frozen=True):
    """The `detail` of a finished `rubric` result."""

    criteria: tuple[CriterionVerdict, ...]
    clipped: bool
    leaks: tuple[str, ...] = ()  # the cited URLs that lead to a blocked source or to the benchmark itself

    @property
    def score(self) -> float:
        return weighted(self.criteria, clipped=self.clipped)


def group_key(group: str) -> str:
    """The name of a group's figure. Letter case makes no other group."""
    return "_".join(["group", *group.casefold().split()])


def by_group(verdicts: Sequence[CriterionVerdict]) -> dict[str, list[int]]:
    """The places of each group's criteria, by its key."""
    places = defaultdict(list)
    for place, one in enumerate(verdicts):
        places[group_key(one.group)].append(place)
    return places


def weighted(verdicts: Sequence[CriterionVerdict], *, clipped: bool) -> float:
    """Where all the criteria are faults, a report starts at 1."""
    earned = math.fsum(one.weight for one in verdicts if one.verdict == "met")
    score = earned / scale(verdicts) + all(one.weight <= 0 for one in verdicts)
    return max(score, 0.0) if clipped else score


def scale(verdicts: Sequence[CriterionVerdict]) -> float:
    """The weight that is worth the whole score."""
    weights = [one.weight for one in verdicts]
    return math.fsum(weight for weight in weights if weight > 0) or -math.fsum(weights)
