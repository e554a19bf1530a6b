"""The Dask task, and what a worker keeps for a run: one Pipeline, whose hub is in the user's process."""

import asyncio
import logging
import pickle
from collections.abc import Callable, Coroutine
from contextvars import ContextVar, copy_context
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec
from distributed import Status, Worker, get_worker
from distributed.comm.core import Comm
from distributed.worker_state_machine import SecedeEvent

from drb_async.cluster.rpc import Caller, Disconnected, Proxy
from drb_async.errors import UsageError
from drb_async.hub.hub import Hub
from drb_async.keys import without_keys
from drb_async.records.identity import digest
from drb_async.records.scores import LOCAL
from drb_async.settings import Settings
from drb_async.sweep.pipeline import Pipeline
from drb_async.sweep.session import fetch_local_model, ready_judges
from drb_async.web import setup

T = TypeVar("T")
# These decide what a claim is, what a page says and what a call costs.
_LIBRARIES = ("pyromark", "sentencex", "turbohtml", "pypdfium2", "genai-prices")
# A worker may serve several runs at once, and each has its own run.log.
_runs: dict[str, "_Run"] = {}
_forward: ContextVar[Callable[[int, str], object] | None] = ContextVar("forward", default=None)


@cache
def versions() -> dict[str, str]:
    """What must be the same on every machine. Ours has a hash, since two commits can share a number."""
    package = Path(__file__).parent.parent
    files = sorted((path for path in package.rglob("*") if path.suffix in (".py", ".txt")), key=Path.as_posix)
    code = digest([path.read_text("utf-8") for path in files])
    return {"drb_async": f"{version('drb-async')}+{code[:8]}"} | {name: version(name) for name in _LIBRARIES}


async def evaluate(run: str, key: str, work: bytes, share: int, silence: float) -> str | None:
    """Returns why this worker cannot take part, if so. Raises if the hub is lost, and Dask tries again."""
    if run not in _runs:
        _runs[run] = _Run(get_worker(), run, silence)
    try:
        await _runs[run].evaluate(key, work, share)
    except UsageError as lack:
        return without_keys(str(lack))
    return None


class _Run:
    def __init__(self, worker: Worker, name: str, silence: float) -> None:
        self._worker, self._name, self._silence = worker, name, silence
        self._caller: asyncio.Future[Caller] = asyncio.get_running_loop().create_future()
        self._context = copy_context()
        self._context.run(_forward.set, self._log)
        self._tasks: set[asyncio.Task[Any]] = set()
        self._seceded: set[str] = set()
        self._on_threads: list[str] = []
        _forward_logs()
        # The user's process makes the connection, so that its machine needs no open port.
        worker.handlers[name] = self._attend
        worker.log_event(name, worker.address)
        self._pipeline = self._start(self._join())

    async def evaluate(self, key: str, work: bytes, share: int) -> None:
        try:
            pipeline = await asyncio.shield(self._pipeline)
            self._on_threads.append(key)
            self._free_threads(share)
            if todo := pickle.loads(work):
                await self._start(pipeline.run(todo))
        except asyncio.CancelledError:
            if self._is_current():  # the worker is closing
                raise
        except Disconnected:
            pass
        finally:
            self._seceded.discard(key)
            self._on_threads = [other for other in self._on_threads if other != key]
            self._free_threads(share)
        if not self._is_current():
            raise ConnectionError("The connection to drb_async's process was lost.")

    def _free_threads(self, share: int) -> None:
        """Tasks mostly wait, so they give their threads back until this worker has its share of them.

        The rest stay in Dask's queue, where a worker that joins later finds them.
        """
        while self._on_threads and len(self._seceded) + 1 < share:
            self._seceded.add(key := self._on_threads.pop(0))
            # distributed.secede() does this, but only for a task in a thread.
            self._worker.handle_stimulus(
                SecedeEvent(key=key, compute_duration=1, stimulus_id=f"secede-{key}")
            )

    async def _attend(self, comm: Comm) -> Status:
        self._caller.set_result(caller := Caller(comm, self._silence))
        try:
            await caller.listen()
        finally:
            self._leave()
            for task in self._tasks:
                task.cancel()
            pipeline, *_ = await asyncio.gather(self._pipeline, *self._tasks, return_exceptions=True)
            if isinstance(pipeline, Pipeline):
                await pipeline.close()
        return Status.dont_reply

    async def _join(self) -> Pipeline:
        """Raises UsageError if this machine lacks something."""
        if not (await asyncio.wait([self._caller], timeout=self._silence))[0]:
            self._leave()
            raise UsageError("This machine cannot reach it.\nOpen its port, which `--worker-port` fixes.")
        caller = self._caller.result()
        options, methods, own, check = await caller.call("greet")
        for name, copy in own.items():
            methods.specs[name] = await asyncio.to_thread(copy.load)  # its imports may be slow
        given = msgspec.convert(options, Settings, dec_hook=lambda kind, path: kind(path))
        settings, hub = replace(given, cluster=None), cast(Hub, Proxy(caller))
        fetching = methods.fetching(settings)
        setup.check_settings(fetching)
        await ready_judges(hub, settings, methods, check=check)
        if LOCAL in methods.models() and not check:
            await fetch_local_model(settings)
        await caller.call("join", _fallbacks(fetching) if methods.following_citations() else [])
        return Pipeline(hub, settings, methods)

    def _start(self, step: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(step, context=self._context.copy())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.remove)
        return task

    def _is_current(self) -> bool:
        return _runs.get(self._name) is self

    def _leave(self) -> None:
        del _runs[self._name], self._worker.handlers[self._name]

    def _log(self, level: int, message: str) -> None:
        self._caller.get_loop().call_soon_threadsafe(self._caller.result().tell, "log", level, message)


def _fallbacks(settings: Settings) -> list[str]:
    """What `--fetcher auto` can try here on a blocked page."""
    if settings.fetcher != "auto" or settings.offline or setup.reads_with_jina(settings):
        return []
    jina = ["Jina"] if setup.uses_jina(settings) else []
    try:
        setup.chromium(settings)
    except UsageError:
        return jina
    return ["the browser", *jina]


class _Forwarder(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Only this machine knows its keys.
        if forward := _forward.get():
            forward(record.levelno, without_keys(self.format(record)))


@cache
def _forward_logs() -> None:
    logger = logging.getLogger("drb_async")
    logger.setLevel(logging.INFO)
    logger.addHandler(_Forwarder())
    logger.propagate = False  # Dask's handlers would not take keys out
