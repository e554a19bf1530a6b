"""An Evaluator as TRL, verl and Inspect AI call it. Each passes a failure on as "no score", never as 0."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import msgspec

from drb_async.api.evaluator import Evaluator, Score
from drb_async.errors import Unfinished, UsageError
from drb_async.reports.replies import prompt_in, read_reply

log = logging.getLogger(__name__)
_OF_TASK, _OF_ROLLOUT = ("reference", "checklist"), ("sources", "seen")
_GROUPS_AT_ONCE = 64


def trl_reward(evaluator: Evaluator) -> Callable[..., list[float | None]]:
    """For `GRPOTrainer(reward_funcs=...)`. It reads the columns reference, checklist, sources and seen."""
    return _TrlReward(evaluator)


class _TrlReward:
    """A closure could not be pickled."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator, self.__name__ = evaluator, "drb_async"

    def __call__(
        self, prompts: Sequence[Any], completions: Sequence[Any], **columns: Any
    ) -> list[float | None]:
        def row(place: int, names: Sequence[str]) -> dict[str, Any]:
            return {name: columns[name][place] for name in names if name in columns}

        def score(places: list[int]) -> list[Score | Unfinished]:
            rollouts = [{"article": _article(completions[n]), **row(n, _OF_ROLLOUT)} for n in places]
            prompt, task = prompt_in(prompts[places[0]]), row(places[0], _OF_TASK)
            return self._evaluator.score_group(prompt, rollouts, **task)

        groups = defaultdict(list)
        for place, prompt in enumerate(prompts):
            groups[repr((prompt_in(prompt), row(place, _OF_TASK)))].append(place)
        found: dict[int, Score | Unfinished] = {}
        with ThreadPoolExecutor(_GROUPS_AT_ONCE) as pool:
            for places, scores in zip(groups.values(), pool.map(score, groups.values()), strict=True):
                found.update(zip(places, scores, strict=True))
        return [_reward(found[place]) for place in range(len(prompts))]


def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: str | None,
    extra_info: Mapping[str, Any] | None = None,
    *,
    url: str,
    **_: object,
) -> dict[str, float]:
    """For verl, which has no mask: a failure is NaN. `ground_truth` is the reference report, or empty."""
    # verl reads Parquet, whose lists may come as arrays.
    wanted = {name: (extra_info or {}).get(name) for name in ("prompt", "checklist", *_OF_ROLLOUT)}
    given = msgspec.to_builtins(wanted, enc_hook=lambda array: array.tolist())
    if not (prompt := prompt_in(given.pop("prompt"))):
        raise UsageError('verl gives a reward no prompt.\nPut it in each row\'s extra_info, as "prompt".')
    try:
        reward = _reward(
            Evaluator(url=url).score(prompt, solution_str, reference=ground_truth or None, **given)
        )
    except Unfinished as failure:
        reward = _reward(failure)
    return {"score": math.nan if reward is None else reward, "unscored": float(reward is None)}


def inspect_scorer(evaluator: Evaluator) -> Any:
    """For `Task(scorer=...)`. It reads the target as the reference, and three keys of the metadata."""
    from inspect_ai import scorer as inspect

    async def score(state: Any, target: Any) -> Any:
        given = {name: state.metadata.get(name) for name in ("checklist", *_OF_ROLLOUT)}
        article, reference = state.output.completion, target.text or None
        try:
            found = await evaluator.score_async(state.input_text, article, reference=reference, **given)
        except Unfinished as failure:
            return inspect.Score.unscored(explanation=str(failure))
        return inspect.Score(value=_reward(found), metadata=found.figures)

    return inspect.scorer([inspect.mean(), inspect.stderr()], name="drb_async")(lambda: score)()


def _article(completion: Any) -> str:
    """The last thing that the policy said. With nothing but tool calls, it wrote an empty report."""
    if isinstance(completion, str):
        return completion
    return reply.article if (reply := read_reply(completion)) else ""


def _reward(found: Score | Unfinished) -> float | None:
    if isinstance(found, Unfinished):
        log.warning("A rollout has no score: %s", found)
        return None
    if found.reward is None:
        raise UsageError("These metrics give no reward.\nAdd race, rubric or grounding, or give a formula.")
    return found.reward
