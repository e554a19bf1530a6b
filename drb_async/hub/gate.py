"""A limit that lets the earliest task through first."""

import asyncio
import heapq
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count


class Gate:
    """A semaphore whose waiters enter by rank, so that open tasks finish before later ones."""

    def __init__(self, size: int) -> None:
        self._free = size
        self._waiting: list[tuple[int, int, int, asyncio.Future[None]]] = []
        self._arrivals = count()

    async def acquire(self, rank: int, weight: int = 1) -> None:
        """`weight` is at most the gate's size."""
        if self._free >= weight and not self._waiting:
            self._free -= weight
            return
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (rank, next(self._arrivals), weight, turn))
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            self.release(0 if turn.cancelled() else weight)
            raise

    def release(self, weight: int = 1) -> None:
        self._free += weight
        self._admit()

    @asynccontextmanager
    async def slot(self, rank: int, weight: int = 1) -> AsyncIterator[None]:
        await self.acquire(rank, weight)
        try:
            yield
        finally:
            self.release(weight)

    def _admit(self) -> None:
        while self._waiting:
            *_, weight, turn = self._waiting[0]
            if not turn.done():
                if weight > self._free:
                    return
                self._free -= weight
                turn.set_result(None)
            heapq.heappop(self._waiting)
