"""The one connection through which a run reads and writes, off the event loop."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import aiosqlite
import anyio

from drb_async.errors import StorageError
from drb_async.store import file

P = ParamSpec("P")
T = TypeVar("T")
_Step = Callable[[sqlite3.Connection], Any]


class Writer(aiosqlite.Connection):
    """Runs the store's functions in order on aiosqlite's thread, each whole or not at all.

    Steps that pile up during one commit share the next, so a busy run pays for few commits.
    """

    def __init__(self, out: Path) -> None:
        super().__init__(partial(file.connect, out), iter_chunk_size=64)
        self._out = out
        self._waiting: list[tuple[_Step, asyncio.Future[Any]]] = []
        self._durable = False  # whether the waiting steps must reach the disk
        self._draining: asyncio.Task[None] | None = None
        self.on_failure: Callable[[StorageError], None] = lambda error: None

    def run(
        self, step: Callable[Concatenate[sqlite3.Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> asyncio.Future[T]:
        """Resolves once the step is committed. It is queued at once, and cancelling does not undo it."""
        done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._waiting.append((lambda db: step(db, *args, **kwargs), done))
        if self._draining is None:
            self._draining = asyncio.create_task(self._drain())
        return done

    def make_durable(self) -> None:
        """The step that was just queued resolves only once it would survive a power cut."""
        self._durable = True

    async def _drain(self) -> None:
        while self._waiting:
            group, self._waiting = self._waiting, []
            durable, self._durable = self._durable, False
            outcomes = await self._execute(self._commit, [step for step, _ in group], durable)  # type: ignore[no-untyped-call]
            for (_, done), outcome in zip(group, outcomes, strict=True):
                if isinstance(outcome, StorageError):
                    self.on_failure(outcome)
                if done.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    done.set_exception(outcome)
                else:
                    done.set_result(outcome)
        self._draining = None

    def _commit(self, steps: list[_Step], durable: bool) -> list[Any]:
        try:
            with file.explained(self._out), file.transaction(self._conn, durable=durable):
                return [step(self._conn) for step in steps]
        except Exception as error:
            if len(steps) == 1:
                return [error]
            # One step's failure must not lose the paid replies that shared its transaction.
            return [self._commit([step], durable)[0] for step in steps]

    async def flush(self) -> None:
        if self._draining is not None:
            await self._draining


@asynccontextmanager
async def open_writer(out: Path) -> AsyncIterator[Writer]:
    with file.locked(out):
        # A file that is refused is refused here: aiosqlite's thread would outlive a failed connection.
        file.connect(out).close()
        writer = Writer(out)
        await writer
        try:
            yield writer
        finally:
            # Its thread would keep the process alive.
            with anyio.CancelScope(shield=True):
                await writer.flush()
                await writer.close()
