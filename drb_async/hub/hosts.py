"""How hard we lean on each cited site."""

import asyncio
import time
from collections.abc import Callable

import anyio
from aiolimiter import AsyncLimiter

from drb_async.hub.gate import Gate

REQUESTS_IN_FLIGHT = 128
# A host that asks for a pause gets half the rate afterwards, until it has been content for this long.
SLOW_SECONDS = 60.0
SLOWEST = 8  # times the usual gap


class _Host:
    def __init__(self, rps: float) -> None:
        # Enough slots to keep up the rate on pages that take four seconds.
        self.slots = Gate(int(min(max(8, 4 * rps), REQUESTS_IN_FLIGHT // 4)))
        self.turn = Gate(1)
        self.rate = AsyncLimiter(1, 1 / rps)
        self.quiet_until = 0.0
        self.users = 0
        self.slowness = 1
        self._rps = rps

    def slow_to(self, slowness: int) -> None:
        # A limiter's rate cannot be changed.
        self.slowness, self.rate = slowness, AsyncLimiter(1, slowness / self._rps)


class Hosts:
    def __init__(self, rps: float, check: Callable[[], None] = lambda: None) -> None:
        """`check` raises when the run has stopped, so that a long queue empties at once."""
        self._rps, self._check = rps, check
        self._hosts: dict[str, _Host] = {}
        self._everyone = Gate(REQUESTS_IN_FLIGHT)

    async def acquire(self, name: str, rank: int) -> None:
        """The host's slot comes before the global one, so that a slow host blocks nobody else."""
        host = self._host(name)
        host.users += 1
        has_slot = False
        try:
            await host.slots.acquire(rank)
            has_slot = True
            async with host.turn.slot(rank):
                await self._wait_for_turn(host)
                await self._everyone.acquire(rank)
        except BaseException:
            if has_slot:
                host.slots.release()
            self._forget_later(name)
            raise

    def release(self, name: str) -> None:
        self._everyone.release()
        self._hosts[name].slots.release()
        self._forget_later(name)

    def pause(self, name: str, seconds: float) -> None:
        host = self._host(name)
        now = time.monotonic()
        # Requests that were in flight together are refused together, and count once.
        if host.quiet_until <= now:
            host.slow_to(min(SLOWEST, 2 * host.slowness))
        host.quiet_until = max(host.quiet_until, now + seconds)

    async def _wait_for_turn(self, host: _Host) -> None:
        if host.slowness > 1 and time.monotonic() > host.quiet_until + SLOW_SECONDS:
            host.slow_to(1)
        while True:
            self._check()
            if (pause := host.quiet_until - time.monotonic()) > 0:
                await anyio.sleep(min(pause, 0.25))
                continue
            await host.rate.acquire()
            if host.quiet_until <= time.monotonic():
                return

    def _host(self, name: str) -> _Host:
        if name not in self._hosts:
            self._hosts[name] = _Host(self._rps)
        return self._hosts[name]

    def _forget_later(self, name: str) -> None:
        """A sweep meets tens of thousands of hosts, so each is forgotten once its limit has run out."""

        def forget() -> None:
            host.users -= 1
            if not host.users and host.quiet_until <= time.monotonic():
                del self._hosts[name]

        host = self._hosts[name]
        asyncio.get_running_loop().call_later(1 / self._rps, forget)
