"""All that a task's coroutine shares with the others.

Every public coroutine, here and in the three parts, takes and returns plain data, so a worker on another
machine can call it.
"""

import asyncio
import inspect
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any

import anyio

from drb_async.errors import Cause, Unfinished
from drb_async.hub.calls import Calls
from drb_async.hub.dispatch import Dispatcher
from drb_async.hub.forecast import Forecast
from drb_async.hub.leases import Leases
from drb_async.hub.ledger import Ledger
from drb_async.hub.pages import Pages
from drb_async.hub.results import ResultStore
from drb_async.records.calls import MICRO
from drb_async.settings import Settings
from drb_async.store import ledger
from drb_async.store.writer import Writer, open_writer

PARTS = ("calls", "pages", "results")


class Hub:
    def __init__(self, writer: Writer, money: Ledger, settings: Settings, deadline: float | None) -> None:
        self.writer, self.ledger = writer, money
        self.leases = Leases()
        self.counts: Counter[str] = Counter()  # of this command's work, to show its progress
        self.dispatcher = Dispatcher(money, Forecast(time.monotonic(), deadline), settings)
        self.calls = Calls(writer, self.leases, self.counts, money, self.dispatcher, settings.concurrency)
        self.pages = Pages(writer, self.leases, self.counts, self.dispatcher, settings.host_rps)
        self.results = ResultStore(writer, self.counts, self.dispatcher)
        writer.on_failure = lambda error: self.dispatcher.stop(Unfinished(Cause.STORAGE, str(error)))

    async def stop(self, cause: Cause, detail: str = "") -> None:
        """Stops the whole run: no further call, fetch or task starts."""
        self.dispatcher.stop(Unfinished(cause, detail))

    async def release(self, lease: int) -> None:
        self.leases.release(lease)

    def services(self) -> dict[str, Callable[..., Coroutine[Any, Any, Any]]]:
        """What a worker may call, by names such as "release" and "pages.load"."""
        owners = {"": self} | {f"{part}.": getattr(self, part) for part in PARTS}
        return {
            prefix + name: method
            for prefix, owner in owners.items()
            for name, method in inspect.getmembers(owner, inspect.iscoroutinefunction)
            if not name.startswith("_")
        }


@asynccontextmanager
async def open_hub(settings: Settings, seconds: float | None = None) -> AsyncIterator[Hub]:
    """Locks and opens `settings.out`. The run stops after `seconds`."""
    async with open_writer(settings.out) as writer:
        money = await Ledger.open(writer, int(settings.budget * MICRO))
        hub = Hub(writer, money, settings, None if seconds is None else time.monotonic() + seconds)
        hub.calls.answered_by = await writer.run(ledger.models_that_answered)
        hub.calls.cut_offs.update(await writer.run(ledger.cut_offs))
        hub.dispatcher.usability.proven = await writer.run(ledger.proven_lanes)
        if seconds is None:
            yield hub
            return
        alarm = asyncio.get_running_loop().call_later(
            seconds, hub.dispatcher.stop, Unfinished(Cause.DEADLINE)
        )
        try:
            yield hub
        finally:
            alarm.cancel()


@asynccontextmanager
async def holding(hub: Hub, lease: int) -> AsyncIterator[int]:
    try:
        yield lease
    finally:
        with anyio.CancelScope(shield=True):
            await hub.release(lease)
