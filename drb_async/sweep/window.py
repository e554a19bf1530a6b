"""Streams tasks through a bounded window, so that memory does not grow with the number of reports."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from typing import TypeVar

import anyio
from anyio.lowlevel import checkpoint
from anyio.streams.memory import MemoryObjectReceiveStream

from drb_async.errors import Unfinished
from drb_async.hub.gate import Gate
from drb_async.hub.hub import Hub
from drb_async.judges.concurrency import attempt
from drb_async.records.reports import Extraction, Report
from drb_async.reports.sources import read_claims
from drb_async.sweep.agenda import Work

T = TypeVar("T")
GRACE_SECONDS = 1.0


class Extractor:
    """Extraction holds the event loop, so one task does it at a time and lets replies in between reports."""

    def __init__(self, concurrency: int) -> None:
        self._turn, self._concurrency = Gate(1), concurrency

    async def extract(self, reports: Sequence[Report], rank: int) -> dict[str, Extraction | Unfinished]:
        async def extract(report: Report) -> Extraction:
            await checkpoint()
            return read_claims(report)

        async with self._turn.slot(rank):
            return {
                r.agent: await attempt(extract(r), f"Reading report {r.id} of {r.agent}") for r in reports
            }

    async def let_others_start(self, rank: int) -> None:
        """At the start, calls that need no page fill the slots soonest, and fetching would slow them down.

        So a task fetches only once a slot's worth of the tasks behind it have been extracted.
        """
        async with self._turn.slot(rank + self._concurrency):
            pass


def window_size(agenda: Sequence[Work], concurrency: int) -> int:
    """Enough open tasks to fill the slots while pages load, and to start long calls well before the end."""
    reports = sum(len(work.agents()) for work in agenda)
    return min(len(agenda), max(4, 4 * concurrency * len(agenda) // max(1, reports)))


async def stream(hub: Hub, items: Iterable[T], consume: Callable[[T], Awaitable[None]], window: int) -> None:
    """Takes no further item once the run is stopped or capped."""

    async def consumer(channel: MemoryObjectReceiveStream[T]) -> None:
        async with channel:
            async for item in channel:
                await consume(item)

    send, receive = anyio.create_memory_object_stream[T]()
    async with anyio.create_task_group() as group, send:
        with receive:
            for _ in range(window):
                group.start_soon(consumer, receive.clone())
        for item in items:
            if hub.dispatcher.stopped or hub.dispatcher.capped or hub.calls.batch_is_full():
                break
            await send.send(item)


@asynccontextmanager
async def until_drained(hub: Hub) -> AsyncIterator[None]:
    """Once the run is stopped and its paid calls have ended, cancels what is left, such as slow fetches."""

    async def cancel_when_drained() -> None:
        await hub.dispatcher.drained.wait()
        # The last replies' verdicts are still on their way to the store.
        await anyio.sleep(GRACE_SECONDS)
        scope.cancel()

    with anyio.CancelScope() as scope:
        watcher = asyncio.create_task(cancel_when_drained())
        try:
            yield
        finally:
            watcher.cancel()
