"""From a judge's marks on each criterion to RACE's figures."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct

from drb_async.records.reports import DIMENSIONS, RaceCriteria

OutOfTen = Annotated[float, Meta(ge=0, le=10)]
USUAL_CRITERIA = 26  # of a task whose criteria are not written yet
OVERALL = "overall_score"
FIGURES = (*DIMENSIONS, OVERALL)


class CriterionScore(Struct, frozen=True):
    dimension: str
    criterion: str
    weight: float  # the criterion's share of the task's total: these sum to 1
    analysis: str
    score: float
    reference_score: float | None


class RaceScore(Struct, frozen=True):
    """The `detail` of a finished `race` result."""

    # target / (target + reference) for each dimension and for "overall_score"; None with no reference.
    relative: dict[str, float] | None
    # The report's own weighted score from 0 to 10, with the same keys; None when no judge scored it here.
    absolute: dict[str, float] | None = None
    criteria: tuple[CriterionScore, ...] = ()


class Grade(Struct, frozen=True):
    analysis: str
    score: float
    reference_score: float | None


def race_score(race_criteria: RaceCriteria, marks: Sequence[Grade]) -> RaceScore:
    """`marks` follow the order of the criteria. A dimension is the weighted mean of its criteria."""
    shares = _shares(race_criteria)
    own = _weighted(race_criteria, shares, [mark.score for mark in marks])
    references = [mark.reference_score for mark in marks if mark.reference_score is not None]
    relative = None
    if references:
        theirs = _weighted(race_criteria, shares, references)
        relative = {name: own[name] / (own[name] + theirs[name]) if own[name] else 0.0 for name in FIGURES}
    total = sum(race_criteria.weights.values())
    criteria = tuple(
        CriterionScore(
            c.dimension,
            c.text,
            share * race_criteria.weights[c.dimension] / total,
            m.analysis,
            m.score,
            m.reference_score,
        )
        for c, share, m in zip(race_criteria.criteria, shares, marks, strict=True)
    )
    return RaceScore(relative, own, criteria)


def of_the_reference() -> RaceScore:
    """Against itself the reference stands at a half, whatever a judge would say of it."""
    return RaceScore(dict.fromkeys(FIGURES, 0.5))


def of_nothing(*, has_reference: bool) -> RaceScore:
    """For a report that is nothing but citations."""
    zeros = dict.fromkeys(FIGURES, 0.0)
    return RaceScore(zeros if has_reference else None, zeros)


def _shares(race_criteria: RaceCriteria) -> list[float]:
    """Each criterion's share of its dimension."""
    totals = {d: sum(c.weight for c in race_criteria.of(d)) for d in DIMENSIONS}
    return [c.weight / totals[c.dimension] if c.weight else 0.0 for c in race_criteria.criteria]


def _weighted(
    race_criteria: RaceCriteria, shares: Sequence[float], scores: Sequence[float]
) -> dict[str, float]:
    figures = dict.fromkeys(DIMENSIONS, 0.0)
    for criterion, share, score in zip(race_criteria.criteria, shares, scores, strict=True):
        figures[criterion.dimension] += share * score
    overall = sum(race_criteria.weights[d] * figures[d] for d in DIMENSIONS) / sum(
        race_criteria.weights.values()
    )
    return figures | {OVERALL: overall}
