"""How a worker calls the hub: over one connection, with any number of calls waiting at a time.

Thousands of calls wait at once for slots and hosts. Dask's actors take a connection for each, and run out.
"""

import asyncio
import logging
import pickle
import time
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any

import anyio
from distributed.comm.core import Comm

from drb_async.errors import Cause, Unfinished, UsageError
from drb_async.keys import without_keys

log = logging.getLogger(__name__)

# The hub's coroutines that wait their turn and return a lease, if they return a number.
# Only these are ever cancelled: any other call may carry a paid reply.
LEASING = frozenset({"calls.open_task", "calls.recall", "calls.admit", "pages.lease", "pages.lease_host"})
_HEARTBEATS = 10  # within the silence that ends a connection
_NO_REPLY = 0


class Disconnected(Unfinished):
    """The hub has gone."""


class _Connection:
    def __init__(self, comm: Comm, silence: float) -> None:
        """After `silence` seconds without a message, the other end is taken for dead."""
        self._comm, self._silence = comm, silence
        self._outbox: list[tuple[Any, ...]] = []
        self._posted = asyncio.Event()
        self._heard = time.monotonic()

    def post(self, *message: object) -> None:
        self._outbox.append(message)
        self._posted.set()

    async def listen(self, receive: Callable[..., None]) -> None:
        sending = asyncio.create_task(self._send())
        try:
            with suppress(OSError):
                # A process that wakes from a freeze would find grants here that have lapsed.
                while (batch := await self._comm.read()) and not self._is_silent():
                    self._heard = time.monotonic()
                    for message in pickle.loads(batch):
                        receive(*message)
        finally:
            self._comm.abort()
            sending.cancel()

    async def _send(self) -> None:
        """Messages that pile up share one write. An empty one is a heartbeat."""
        loop = asyncio.get_running_loop()
        try:
            with suppress(OSError):
                while not self._is_silent():
                    beat = loop.call_later(self._silence / _HEARTBEATS, self._posted.set)
                    await self._posted.wait()
                    beat.cancel()
                    self._posted.clear()
                    batch, self._outbox = self._outbox, []
                    await self._comm.write(pickle.dumps(batch, protocol=5))
        finally:
            self._comm.abort()  # which ends the read

    def _is_silent(self) -> bool:
        return time.monotonic() - self._heard > self._silence


async def serve(
    services: Mapping[str, Callable[..., Coroutine[Any, Any, Any]]], comm: Comm, silence: float
) -> None:
    """Answers calls, and returns once the connection and every call have ended."""
    connection = _Connection(comm, silence)
    running: set[asyncio.Task[Any]] = set()
    cancellable: dict[int, asyncio.Task[Any]] = {}

    def receive(id: int, name: str | None = None, *arguments: Any) -> None:
        if name is None:
            if id in cancellable:
                cancellable[id].cancel()
            return
        task = asyncio.create_task(services[name](*arguments[0], **arguments[1]), name=name)
        task.add_done_callback(partial(answer, id))
        running.add(task)
        if name in LEASING:
            cancellable[id] = task

    def answer(id: int, task: asyncio.Task[Any]) -> None:
        running.remove(task)
        cancellable.pop(id, None)
        error = Unfinished(Cause.INTERRUPTED) if task.cancelled() else task.exception()
        if error and not isinstance(error, Unfinished | UsageError):
            log.error("%s: an internal error.", task.get_name(), exc_info=error)
            error = Unfinished(Cause.INTERNAL, without_keys(repr(error)))
        if id != _NO_REPLY:
            connection.post(id, error, None if error else task.result())

    try:
        await connection.listen(receive)
    finally:
        for task in cancellable.values():
            task.cancel()
        with anyio.CancelScope(shield=True):
            await asyncio.gather(*running, return_exceptions=True)


class Caller:
    """The other end of `serve`."""

    def __init__(self, comm: Comm, silence: float) -> None:
        self._connection = _Connection(comm, silence)
        self._ids = count(1)
        self._waiting: dict[int, tuple[str, asyncio.Future[Any]]] = {}
        self._closed = False

    async def listen(self) -> None:
        """Returns when the connection ends, and fails every call that still waits."""
        try:
            await self._connection.listen(self._receive)
        finally:
            self._closed = True
            for _, reply in self._waiting.values():
                if not reply.done():
                    reply.set_exception(Disconnected(Cause.PENDING))

    async def call(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        if name == "release":
            return self.tell(name, *args)
        if self._closed:
            raise Disconnected(Cause.PENDING)
        id, reply = next(self._ids), asyncio.get_running_loop().create_future()
        self._waiting[id] = name, reply
        self._connection.post(id, name, args, kwargs)
        try:
            return await reply
        except asyncio.CancelledError:
            if reply.cancelled():
                self._connection.post(id)
            elif not reply.exception():
                self._give_back(name, reply.result())
            raise

    def tell(self, name: str, *args: Any) -> None:
        """A call that needs no reply. It starts before any that is made after it."""
        self._connection.post(_NO_REPLY, name, args, {})

    def _receive(self, id: int, error: Exception | None, result: object) -> None:
        name, reply = self._waiting.pop(id)
        if reply.cancelled():
            self._give_back(name, result)
        elif error:
            reply.set_exception(error)
        else:
            reply.set_result(result)

    def _give_back(self, name: str, result: object) -> None:
        """The caller was cancelled while its lease was on the way."""
        if name in LEASING and isinstance(result, int):
            self.tell("release", result)


class Proxy:
    """Stands in for the hub, and for its parts."""

    def __init__(self, caller: Caller, *path: str) -> None:
        self._caller, self._path = caller, path

    def __getattr__(self, name: str) -> "Proxy":
        return Proxy(self._caller, *self._path, name)

    async def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return await self._caller.call(".".join(self._path), *args, **kwargs)
