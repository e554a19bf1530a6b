"""Steps that run side by side, where one that fails must not cancel the others: they may be paid for."""

import logging
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import TypeVar

import anyio

from drb_async.errors import UNCHECKED, Cause, StorageError, Unfinished
from drb_async.keys import without_keys

log = logging.getLogger(__name__)
Item = TypeVar("Item")
T = TypeVar("T")

_WAITING = (Cause.DEFERRED, Cause.BUDGET, Cause.DEADLINE, Cause.INTERRUPTED)


async def attempt(step: Awaitable[T], about: str = "A step") -> T | Unfinished:
    """A failure as a value. Only StorageError is raised, since nothing could record it."""
    try:
        return await step
    except Unfinished as failure:
        # A traceback would keep the page alive.
        return Unfinished(failure.cause, failure.detail)
    except StorageError:
        raise
    except Exception as error:
        log.exception("%s failed through a fault in drb_async.", about)
        return Unfinished(Cause.INTERNAL, without_keys(repr(error))[:200])


async def each(step: Callable[[Item], Awaitable[T]], items: Sequence[Item]) -> list[T]:
    """The step's result for each item. Once all have ended, raises Unfinished if any of them did."""
    if len(items) == 1:
        return finished([await attempt(step(items[0]))])
    results: dict[int, T | Unfinished] = {}

    async def run(place: int) -> None:
        results[place] = await attempt(step(items[place]))

    try:
        async with anyio.create_task_group() as group:
            for place in range(len(items)):
                group.start_soon(run, place)
    except* StorageError as errors:
        raise errors.exceptions[0] from None
    return finished(results[place] for place in range(len(items)))


def finished(results: Iterable[T | Unfinished]) -> list[T]:
    """Raises a real failure before work that only waits, and an unchecked page only if that is all."""
    values, failures = [], []
    for result in results:
        if isinstance(result, Unfinished):
            failures.append(result)
        else:
            values.append(result)
    if failures:
        raise min(
            failures, key=lambda f: (f.cause in UNCHECKED, f.cause in _WAITING, f.cause is Cause.DEFERRED)
        )
    return values


def in_groups(items: Sequence[Item], most: int) -> list[Sequence[Item]]:
    """As few groups as will do, of even sizes."""
    count = -(-len(items) // most)
    return [items[len(items) * n // count : len(items) * (n + 1) // count] for n in range(count)]
