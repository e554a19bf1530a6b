"""One Dask connection over which both ends call each other, any number of calls at a time.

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
Services = Mapping[str, Callable[..., Coroutine[Any, Any, Any]]]

# The hub's coroutines that wait their turn and return a lease, if they return a number.
LEASING = frozenset({"calls.open_task", "calls.recall", "calls.admit", "pages.lease", "pages.lease_host"})
# Any other call runs to its end once it has arrived: it may carry a paid reply.
_CANCELLABLE = LEASING | {"join", "run"}
_BEATS = 10  # within the silence that ends a line
_CALL, _CANCEL, _RETURN, _RAISE = range(4)
_NO_REPLY = 0


class Cut(Unfinished):
    """The other end has gone."""


class Line:
    def __init__(self, comm: Comm, silence: float) -> None:
        """After `silence` seconds without a word, the other end is taken for dead."""
        self._comm, self._silence = comm, silence
        self._outbox: list[tuple[int, int, Any]] = []
        self._posted = asyncio.Event()
        self._ids = count(1)
        self._asked: dict[int, tuple[str, asyncio.Future[Any]]] = {}
        self._serving: set[asyncio.Task[Any]] = set()
        self._cancellable: dict[int, asyncio.Task[Any]] = {}
        self._heard = time.monotonic()
        self._closed = False
        self.is_cut = False

    async def call(self, name: str, *args: Any, **kwargs: Any) -> Any:
        if self._closed:
            raise Cut(Cause.PENDING)
        id, reply = next(self._ids), asyncio.get_running_loop().create_future()
        self._asked[id] = name, reply
        self._post(_CALL, id, (name, args, kwargs))
        try:
            return await reply
        except asyncio.CancelledError:
            if reply.cancelled():
                self._post(_CANCEL, id, None)
            elif not reply.exception():
                self._give_back(name, reply.result())
            raise

    def tell(self, name: str, *args: Any) -> None:
        """A call that needs no reply. It starts before any that is made after it."""
        self._post(_CALL, _NO_REPLY, (name, args, {}))

    async def serve(self, services: Services, on_end: Callable[[], None] = lambda: None) -> None:
        """Returns when the line is cut. `on_end` runs once no call of theirs does, and before ours fail."""
        speaking = asyncio.create_task(self._speak())
        try:
            with suppress(OSError):
                while True:
                    batch = await self._comm.read()
                    # A process that wakes from a freeze would find grants here that have lapsed.
                    if self._is_silent():
                        break
                    self._heard = time.monotonic()
                    for message in pickle.loads(batch):
                        self._receive(services, *message)
        finally:
            self.is_cut = True
            self._comm.abort()
            speaking.cancel()
            await self._wind_up(on_end)

    async def _wind_up(self, on_end: Callable[[], None]) -> None:
        for task in self._cancellable.values():
            task.cancel()
        # A task waits for its own calls, which only we can fail.
        nested = {task for task in self._serving if task.get_name() == "run"}
        with anyio.CancelScope(shield=True):
            await asyncio.gather(*self._serving - nested, return_exceptions=True)
            on_end()
            self._closed = True
            for _, reply in self._asked.values():
                if not reply.done():
                    reply.set_exception(Cut(Cause.PENDING))
            await asyncio.gather(*nested, return_exceptions=True)

    def _receive(self, services: Services, kind: int, id: int, body: Any) -> None:
        if kind == _CALL:
            name, args, kwargs = body
            task = asyncio.create_task(services[name](*args, **kwargs), name=name)
            task.add_done_callback(partial(self._answer, id))
            self._serving.add(task)
            if name in _CANCELLABLE:
                self._cancellable[id] = task
        elif kind == _CANCEL:
            if id in self._cancellable:
                self._cancellable[id].cancel()
        else:
            name, reply = self._asked.pop(id)
            if not reply.cancelled():
                (reply.set_result if kind == _RETURN else reply.set_exception)(body)
            elif kind == _RETURN:
                self._give_back(name, body)

    def _answer(self, id: int, task: asyncio.Task[Any]) -> None:
        self._serving.remove(task)
        self._cancellable.pop(id, None)
        error = Unfinished(Cause.INTERRUPTED) if task.cancelled() else task.exception()
        if error and not isinstance(error, Unfinished | UsageError):
            log.error("%s: an internal error.", task.get_name(), exc_info=error)
            error = Unfinished(Cause.INTERNAL, without_keys(repr(error)))
        if id != _NO_REPLY:
            self._post(_RAISE if error else _RETURN, id, error or task.result())

    def _give_back(self, name: str, result: object) -> None:
        """The caller was cancelled while its lease was on the way."""
        if name in LEASING and isinstance(result, int):
            self.tell("release", result)

    def _post(self, kind: int, id: int, body: object) -> None:
        if not self.is_cut:
            self._outbox.append((kind, id, body))
            self._posted.set()

    async def _speak(self) -> None:
        """Messages that pile up share one write. An empty one is a heartbeat."""
        loop = asyncio.get_running_loop()
        try:
            with suppress(OSError):
                while not self._is_silent():
                    beat = loop.call_later(self._silence / _BEATS, self._posted.set)
                    await self._posted.wait()
                    beat.cancel()
                    self._posted.clear()
                    batch, self._outbox = self._outbox, []
                    await self._comm.write(pickle.dumps(batch, protocol=5))
        finally:
            self._comm.abort()  # which ends the read

    def _is_silent(self) -> bool:
        return time.monotonic() - self._heard > self._silence
