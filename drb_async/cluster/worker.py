"""A Dask worker's part in a run: one Pipeline, whose hub is at the other end of a line."""

import asyncio
import logging
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import Any, cast

import msgspec
from distributed import Status, Worker
from distributed.comm.core import Comm

from drb_async.cluster.build import build
from drb_async.cluster.line import Line
from drb_async.errors import UsageError
from drb_async.hub.hub import PARTS, Hub
from drb_async.keys import without_keys
from drb_async.settings import Settings
from drb_async.sweep.agenda import Work
from drb_async.sweep.methods import LOCAL, Methods
from drb_async.sweep.pipeline import Pipeline
from drb_async.sweep.session import fetch_local_model, ready_judges
from drb_async.web import setup

OPERATION = "drb_async"
# A worker may serve several runs at once, and each has its own run.log.
_tell_log: ContextVar[Callable[[int, str], object] | None] = ContextVar("tell_log", default=None)


def install(dask_worker: Worker) -> dict[str, str]:
    """Makes the worker answer to `OPERATION`. Every version must keep this function's name and result."""
    if OPERATION not in dask_worker.handlers:
        dask_worker.handlers[OPERATION] = _attend
        logger = logging.getLogger("drb_async")
        logger.setLevel(logging.INFO)
        logger.addHandler(_Forwarder())
        logger.propagate = False  # Dask's handlers would not take keys out
    return build()


async def _attend(comm: Comm, silence: float) -> Status:
    line = Line(comm, silence)
    _tell_log.set(partial(asyncio.get_running_loop().call_soon_threadsafe, line.tell, "log"))
    share = _Share(cast(Hub, _FarHub(line)))
    try:
        await line.serve({"join": share.join, "run": share.run})
    finally:
        await share.close()
    return Status.dont_reply


class _FarHub:
    """Stands in for the Hub's public coroutines."""

    def __init__(self, line: Line, prefix: str = "") -> None:
        self._line, self._prefix = line, prefix

    def __getattr__(self, name: str) -> Any:
        return (
            _FarHub(self._line, f"{name}.")
            if name in PARTS
            else partial(self._line.call, self._prefix + name)
        )

    async def release(self, lease: int) -> None:
        self._line.tell("release", lease)


class _Share:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._pipeline: Pipeline | None = None

    async def join(self, options: dict[str, Any], methods: Methods, check: bool) -> list[str]:
        """Raises UsageError if this machine lacks something. Returns what `auto` can fall back on here."""
        given = msgspec.convert(options, Settings, dec_hook=lambda kind, path: kind(path))
        settings = replace(given, cluster=None)
        fetching = methods.fetching(settings)
        try:
            setup.check_settings(fetching)
            await ready_judges(self._hub, settings, methods, check=check)
            if LOCAL in methods.models() and not check:
                await fetch_local_model(settings)
            self._pipeline = Pipeline(self._hub, settings, methods)
        except UsageError as lack:
            raise UsageError(without_keys(str(lack))) from None
        return _fallbacks(fetching) if "citations" in methods.of else []

    async def run(self, work: Work) -> None:
        assert self._pipeline
        await self._pipeline.run(work)

    async def close(self) -> None:
        if self._pipeline:
            await self._pipeline.close()


def _fallbacks(settings: Settings) -> list[str]:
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
        if tell := _tell_log.get():
            tell(record.levelno, without_keys(self.format(record)))
