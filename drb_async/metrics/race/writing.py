"""Weights and criteria for a task that came with none."""

from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import Annotated

import msgspec

from drb_async.judges.concurrency import each
from drb_async.judges.judge import Judge
from drb_async.judges.prompts import strict_object, tagged
from drb_async.judges.tokens import estimate_tokens, output_limit
from drb_async.judges.wire import Request
from drb_async.records.calls import Job, Load
from drb_async.records.reports import DIMENSIONS, Criterion, RaceCriteria, Task
from drb_async.records.scores import Model

WEIGHT_SAMPLES = 5
FEWEST_CRITERIA, MOST_CRITERIA = 4, 8
_WEIGHTS = Path(__file__).with_name("weights.txt").read_text("utf-8")
_CRITERIA = Path(__file__).with_name("criteria.txt").read_text("utf-8")
PROMPTS = (_WEIGHTS, _CRITERIA)

# Models are poor at making fractions add up, so they give proportions and we divide.
_Importance = Annotated[int, msgspec.Meta(ge=1, le=100)]
_IMPORTANCE = {"type": "integer", "minimum": 1, "maximum": 100}
_TEXT = {"type": "string"}


class _Weights(msgspec.Struct):
    importance: dict[str, _Importance]


class _Proposed(msgspec.Struct):
    criterion: Annotated[str, msgspec.Meta(pattern=r"\S")]
    explanation: str
    importance: _Importance


_Proposals = Annotated[list[_Proposed], msgspec.Meta(min_length=FEWEST_CRITERIA, max_length=MOST_CRITERIA)]


async def write_criteria(judge: Judge, job: Job, task: Task) -> RaceCriteria:
    """The dimensions' weights are the mean of several samples. Each set of weights sums to one."""

    async def ask(sample: int) -> RaceCriteria:
        if sample == WEIGHT_SAMPLES:
            return RaceCriteria({}, await judge.ask(job, _ask_criteria(judge.model, task), _read_criteria))
        return RaceCriteria(await judge.ask(job, _ask_weights(judge.model, task), _read_weights, sample), ())

    *samples, written = await each(ask, range(WEIGHT_SAMPLES + 1))
    return RaceCriteria(
        {d: fmean(sample.weights[d] for sample in samples) for d in DIMENSIONS}, written.criteria
    )


def expected_load(model: Model, task: Task) -> Load:
    calls = WEIGHT_SAMPLES + 1
    return Load(model, calls, calls * (350 + estimate_tokens(task.prompt)), 150 * WEIGHT_SAMPLES + 2_500)


def _ask_weights(model: Model, task: Task) -> Request:
    schema = strict_object(reasons=_TEXT, importance=strict_object(**dict.fromkeys(DIMENSIONS, _IMPORTANCE)))
    return Request(tagged("task", task.prompt), output_limit(model, 500), system=_WEIGHTS, schema=schema)


def _read_weights(reply: str) -> dict[str, float]:
    importance = msgspec.json.decode(reply, type=_Weights).importance
    _require_dimensions(importance)
    return {d: importance[d] / sum(importance.values()) for d in DIMENSIONS}


def _ask_criteria(model: Model, task: Task) -> Request:
    item = strict_object(criterion=_TEXT, explanation=_TEXT, importance=_IMPORTANCE)
    several = {"type": "array", "items": item, "minItems": FEWEST_CRITERIA, "maxItems": MOST_CRITERIA}
    schema = strict_object(**dict.fromkeys(DIMENSIONS, several))
    return Request(tagged("task", task.prompt), output_limit(model, 5_000), system=_CRITERIA, schema=schema)


def _read_criteria(reply: str) -> tuple[Criterion, ...]:
    proposed = msgspec.json.decode(reply, type=dict[str, _Proposals])
    _require_dimensions(proposed)
    return tuple(
        Criterion(
            d,
            p.criterion.strip(),
            p.explanation.strip(),
            p.importance / sum(q.importance for q in proposed[d]),
        )
        for d in DIMENSIONS
        for p in proposed[d]
    )


def _require_dimensions(reply: Mapping[str, object]) -> None:
    if reply.keys() != set(DIMENSIONS):
        raise ValueError(f"expected {', '.join(DIMENSIONS)}")
