"""A prompt's rollouts and their scores, as plain data that can travel between `serve` and its clients."""

from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from drb_async.errors import Cause, Unfinished, UsageError
from drb_async.metrics.reward import Reward
from drb_async.reports.fields import Row

MOST_ROLLOUTS = 256
MOST_BYTES = 32 << 20  # in one request
TOKEN = "DRB_SERVE_TOKEN"  # the variable that holds it


class SeenPage(Struct, frozen=True):
    url: str
    text: str | None = None  # None: the page is fetched


class Rollout(Struct, frozen=True, forbid_unknown_fields=True):
    article: str
    sources: Any = None
    seen: dict[str, str | None] | list[str | SeenPage] | None = None


class Group(Struct, frozen=True, forbid_unknown_fields=True):
    prompt: str
    rollouts: list[Rollout]
    reference: str | None = None
    checklist: Any = None

    def __post_init__(self) -> None:
        if not self.prompt.strip():
            raise ValueError("The prompt is empty")
        if len(self.rollouts) > MOST_ROLLOUTS:
            raise ValueError(f"{len(self.rollouts):,} rollouts is over a group's limit of {MOST_ROLLOUTS}")


class Score(Struct, frozen=True):
    figures: dict[str, float | None]  # as in `Results.reports`, such as "race_overall_score"
    claims: list[dict[str, Any]]  # as in claims.jsonl
    reward: float | None = None  # None if the metrics measure neither quality nor grounding


class RolloutResult(Struct, frozen=True, omit_defaults=True):
    """A score, or else a cause."""

    score: Score | None = None
    cause: Cause | None = None
    detail: str = ""


class Spent(Struct, frozen=True):
    spent_usd: float
    unknown_usd: float


def group_of(fields: object) -> Group:
    """From a caller's values, which may hold half an emoji or a data frame's NaN."""
    try:
        return msgspec.convert(Row.of("The call", fields).fields, Group)
    except msgspec.ValidationError as error:
        raise UsageError(f"The call is not understood: {error}.") from None


def with_reward(found: Score | Unfinished, reward: Reward) -> RolloutResult:
    if isinstance(found, Score):
        try:
            return RolloutResult(replace(found, reward=reward.of(found.figures)))
        except Unfinished as failure:
            found = failure
    return RolloutResult(cause=found.cause, detail=found.detail)
