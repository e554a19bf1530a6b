"""Runs a command for a caller that blocks, on a thread of its own so that it works in a notebook too."""

import logging
import sys
from collections.abc import Awaitable, Callable
from concurrent.futures import wait
from contextlib import AbstractContextManager
from typing import TypeVar

from anyio.from_thread import BlockingPortal, start_blocking_portal
from msgspec import Struct

from drb_async.errors import Cause, Unfinished, UsageError
from drb_async.hub.hub import Hub
from drb_async.records.calls import Spending
from drb_async.results.display import counted

log = logging.getLogger(__name__)
T = TypeVar("T")
Watch = Callable[[Hub], None]


class Step(Struct, frozen=True):
    done: int
    total: int
    spending: Spending


OnStep = Callable[[Step], None]


def background_loop() -> AbstractContextManager[BlockingPortal]:
    return start_blocking_portal(backend_options={"use_uvloop": sys.platform != "win32"})


def run_blocking(command: Callable[[Watch], Awaitable[T]]) -> T:
    """The command hands over its hub once it has one.

    From then on the first Ctrl-C lets paid calls finish and the command return. Any other raises as usual.
    """
    hubs: list[Hub] = []
    with background_loop() as portal:
        future = portal.start_task_soon(command, hubs.append)
        while not future.done():
            try:
                wait([future], timeout=0.5)  # on Windows an endless wait would not hear Ctrl-C
            except KeyboardInterrupt:
                if not hubs:
                    raise
                portal.start_task_soon(_interrupt, hubs.pop())
        return future.result()


def refuse_batches(tier: str, command: str) -> None:
    if tier == "batch":
        raise UsageError(f"`{command}` sends no batches.\nPass --tier flex, at the same price, or standard.")


def _interrupt(hub: Hub) -> None:
    hub.dispatcher.stop(Unfinished(Cause.INTERRUPTED))
    if calls := hub.dispatcher.calls_out:
        waiting = f"{counted(calls, 'paid call')} {'has' if calls == 1 else 'have'}"
        log.warning("Stopping once %s finished. Ctrl-C again stops at once.", waiting)
