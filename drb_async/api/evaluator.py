"""A training reward: scores reports as they come, in this process or through `serve`."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack

from anyio.from_thread import BlockingPortal

from drb_async.api.client import ServeClient
from drb_async.api.groups import RolloutResult, Score, Spent, group_of, with_reward
from drb_async.api.loop import background_loop
from drb_async.api.options import Options
from drb_async.config import load_settings
from drb_async.errors import Cause, Unfinished, UsageError
from drb_async.metrics.reward import Reward

if TYPE_CHECKING:
    from drb_async.api.scoring import Scorer

__all__ = ["Evaluator", "Score"]
T = TypeVar("T")
Listed = Sequence[str | Mapping[str, Any]] | Mapping[str, Any] | None
Rollouts = Iterable[str | Mapping[str, Any]]  # each an article, or a dict of article, sources and seen


class Evaluator:
    """Use it in `with`, from any threads and event loops, or in `async with`.

    With a `url` it is a client of `serve`, which needs neither and can be pickled.
    """

    def __init__(
        self, *, url: str | None = None, reward: str | None = None, **options: Unpack[Options]
    ) -> None:
        if url is not None and options:
            name = next(iter(options))
            raise UsageError(f"With a url, {name} is the server's to choose.\nGive it to `serve`.")
        self._client = None if url is None else ServeClient(url)
        self._settings = None if self._client else load_settings(options)
        self._reward, self._has_formula = Reward(reward), reward is not None
        self._scorer: Scorer | None = None
        self._closing: AsyncExitStack | None = None
        self._portal: BlockingPortal | None = None

    @property
    def spent_usd(self) -> float:
        """All that `out` has been charged, which the budget caps."""
        return self._spent().spent_usd

    @property
    def unknown_usd(self) -> float:
        """The part of `spent_usd` that calls of unknown outcome hold, at their worst case."""
        return self._spent().unknown_usd

    async def score_group_async(
        self, prompt: str, rollouts: Rollouts, *, reference: str | None = None, checklist: Listed = None
    ) -> list[Score | Unfinished]:
        """A score or a failure for each rollout, in their order."""
        if isinstance(rollouts, str | Mapping):
            raise UsageError("A group is a list of rollouts.\nFor one report, use `score`.")
        listed = [{"article": one} if isinstance(one, str) else one for one in rollouts]
        group = group_of(
            {"prompt": prompt, "rollouts": listed, "reference": reference, "checklist": checklist}
        )
        if self._client:
            outcomes = await self._client.score(group)
            if self._has_formula:  # it is worked out here, and never sent
                outcomes = [with_reward(one.score, self._reward) if one.score else one for one in outcomes]
        elif not (self._scorer and self._closing):
            raise UsageError("The evaluator is not open.\nUse it in a `with` or `async with` block.")
        elif self._portal and asyncio.get_running_loop() is not self._loop:
            outcomes = await asyncio.wrap_future(self._portal.start_task_soon(self._scorer.score, group))
        else:
            outcomes = await self._scorer.score(group)
        return list(map(_score_or_failure, outcomes))

    async def score_async(
        self,
        prompt: str,
        article: str,
        *,
        reference: str | None = None,
        checklist: Listed = None,
        sources: Listed = None,
        seen: Listed = None,
    ) -> Score:
        """Raises Unfinished, which has a `cause`, rather than turn a failure into a score."""
        rollout = {"article": article, "sources": sources, "seen": seen}
        (found,) = await self.score_group_async(prompt, [rollout], reference=reference, checklist=checklist)
        if isinstance(found, Unfinished):
            raise found
        return found

    def score_group(
        self, prompt: str, rollouts: Rollouts, *, reference: str | None = None, checklist: Listed = None
    ) -> list[Score | Unfinished]:
        return self._wait(
            partial(self.score_group_async, prompt, rollouts, reference=reference, checklist=checklist)
        )

    def score(
        self,
        prompt: str,
        article: str,
        *,
        reference: str | None = None,
        checklist: Listed = None,
        sources: Listed = None,
        seen: Listed = None,
    ) -> Score:
        call = partial(self.score_async, prompt, article, reference=reference, checklist=checklist)
        return self._wait(partial(call, sources=sources, seen=seen))

    def _wait(self, call: Callable[[], Awaitable[T]]) -> T:
        if self._client:
            with background_loop() as portal:
                return portal.call(call)
        if self._portal is None:
            raise UsageError("`score` works in a `with` block.\nIn `async with`, await `score_async`.")
        return self._portal.call(call)

    def _spent(self) -> Spent:
        if self._scorer:
            return self._scorer.spent()
        if self._client:
            return self._wait(self._client.spent)
        raise UsageError("The evaluator is not open.\nUse it in a `with` or `async with` block.")

    def __getstate__(self) -> dict[str, object]:
        if not self._client:
            raise TypeError("Only an Evaluator(url=...) can be pickled. Start `serve`, and give its address.")
        return vars(self)

    async def __aenter__(self) -> Self:
        if self._settings:
            from drb_async.api.scoring import open_scorer  # a client starts sooner without it

            stack = AsyncExitStack()
            self._scorer = await stack.enter_async_context(open_scorer(self._settings, self._reward))
            self._closing, self._loop = stack, asyncio.get_running_loop()
        return self

    async def __aexit__(self, *_: object) -> None:
        closing, self._closing = self._closing, None
        if closing:
            await closing.aclose()

    def __enter__(self) -> Self:
        if self._settings:
            with ExitStack() as stack:
                portal = stack.enter_context(background_loop())
                stack.enter_context(portal.wrap_async_context_manager(self))
                self._portal, self._blocking = portal, stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        if self._portal:
            self._portal = None
            self._blocking.close()


def _score_or_failure(outcome: RolloutResult) -> Score | Unfinished:
    return outcome.score or Unfinished(outcome.cause or Cause.INTERNAL, outcome.detail)
