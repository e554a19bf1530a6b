"""The user's side of a cluster: it submits a Dask task for each of the sweep's, and serves the hub."""

import asyncio
import logging
import math
import pickle
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from concurrent.futures import CancelledError
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from functools import partial
from typing import Any
from uuid import uuid4

import anyio
import msgspec
from distributed import Client, KilledWorker, Security
from distributed.comm.core import connect

from drb_async.cluster import parse_cluster, rpc
from drb_async.cluster.local import local_cluster
from drb_async.cluster.worker import versions
from drb_async.errors import Cause, StorageError, Unfinished, UsageError
from drb_async.hub.hub import Hub
from drb_async.hub.leases import holder
from drb_async.metrics.custom import OwnMetric
from drb_async.settings import Settings
from drb_async.sweep.agenda import Work
from drb_async.sweep.methods import Methods
from drb_async.sweep.session import Sweep
from drb_async.sweep.window import window_size

log = logging.getLogger(__name__)
CONNECT_SECONDS = 15.0
SILENCE_SECONDS = 60.0
POLL_SECONDS = 1.0
# With no worker at all. A cluster that scales itself may need minutes to start one.
WARNING_SECONDS, PATIENCE_SECONDS = 10.0, 600.0
_RETRIES = 3


@asynccontextmanager
async def on_workers(sweep: Sweep) -> AsyncIterator[Callable[[Work], Awaitable[None]]]:
    """Yields what takes the place of `Pipeline.run`."""
    window = window_size(sweep.agenda, sweep.settings.concurrency)
    async with _opened(sweep.hub, sweep.settings, sweep.scope.methods, window, check=False) as cluster:
        yield cluster.evaluate


async def check_on_a_worker(hub: Hub, settings: Settings, methods: Methods) -> None:
    """Has a worker ask the judges' services about its keys and the models."""
    async with _opened(hub, settings, methods, 1, check=True) as cluster:
        checking = cluster.start(cluster.submit(None))
        await asyncio.wait(
            [checking, cluster.start(hub.dispatcher.drained.wait())], return_when="FIRST_COMPLETED"
        )
    if stop := hub.dispatcher.stopped:
        raise UsageError(stop.detail or str(stop))
    checking.result()


@asynccontextmanager
async def _opened(
    hub: Hub, settings: Settings, methods: Methods, window: int, *, check: bool
) -> AsyncIterator["_Cluster"]:
    target = parse_cluster(settings.cluster or "")
    own = {name: one.copy() for name, one in methods.loaded().items() if isinstance(one, OwnMetric)}
    async with AsyncExitStack() as stack:
        stack.enter_context(closing(_DaskLog()))
        if isinstance(target, int):
            client = await _connected(stack, *await stack.enter_async_context(local_cluster(target, hub)))
        else:
            client = await _connected(stack, target)
        greeting = (msgspec.to_builtins(settings, enc_hook=str), methods, own, check)
        cluster = _Cluster(client, hub, greeting, window, target if isinstance(target, int) else None)
        stack.push_async_callback(cluster.close)
        yield cluster


async def _connected(stack: AsyncExitStack, scheduler: str, security: Security | None = None) -> Client:
    """Without `security`, Dask's own configuration decides on TLS."""
    try:
        with anyio.fail_after(CONNECT_SECONDS + 1):  # Dask's own timeout leaves out the greeting
            client = Client(
                scheduler, security=security, timeout=CONNECT_SECONDS, asynchronous=True, set_as_default=False
            )
            stack.push_async_callback(_disconnect, client)
            await client
    except Exception as error:  # another kind of server, or missing TLS settings, can raise anything
        cause = str(error) or type(error).__name__
        raise UsageError(
            f"--cluster {scheduler}: no Dask scheduler answers there ({cause}).\n"
            "Check the address that `dask scheduler` printed, or use local:4 for four workers here."
        ) from None
    return client


async def _disconnect(client: Client) -> None:
    with anyio.move_on_after(CONNECT_SECONDS, shield=True):
        await client.close()


def _task(expected: dict[str, str]) -> Callable[..., Coroutine[Any, Any, tuple[str, str | None]]]:
    """A closure travels with its code. A function that a worker could not import would bring it down."""

    async def evaluate(*arguments: Any) -> tuple[str, str | None]:
        from distributed import get_worker

        address = get_worker().address
        way_out = 'Run pip install ".[cluster]" there, in a clone at the same commit as here, and restart it.'
        try:
            from drb_async.cluster.worker import evaluate, versions
        except ImportError as error:
            return address, f"It cannot import drb_async ({error}).\n{way_out}"
        for name, ours in expected.items():
            if (theirs := versions().get(name)) != ours:
                way_out = way_out if name == "drb_async" else f"Install {name}=={ours} there, and restart it."
                return address, f"It has {name} {theirs}, and this machine has {ours}.\n{way_out}"
        return address, await evaluate(*arguments)

    return evaluate


class _Cluster:
    def __init__(self, client: Client, hub: Hub, greeting: object, window: int, size: int | None) -> None:
        """`size` is the number of workers, if it is fixed."""
        self._client, self._hub, self._greeting = client, hub, greeting
        self._window, self._size = window, size
        self._name, self._task = f"drb-async-{uuid4().hex}", _task(versions())
        self._workers: set[str] = set()
        self._unfit: dict[str, str] = {}
        self._fallbacks: list[str] | None = None  # None until a worker has joined
        self._warned: set[object] = set()
        self._last_chance = asyncio.Lock()
        self._background: list[asyncio.Task[Any]] = []
        client.subscribe_topic(self._name, self._on_request)
        self._watching = self.start(self._watch())

    async def evaluate(self, work: Work) -> None:
        """Does what `Pipeline.run` does."""
        try:
            try:
                await self.submit(work)
            except KilledWorker:
                # Dask blames every task that a dead worker had, and most are bystanders.
                async with self._last_chance:
                    await self.submit(work)
            return
        except KilledWorker:
            failure = Unfinished(Cause.INTERNAL, "workers kept dying on this task; is memory short?")
        except ConnectionError:
            failure = Unfinished(Cause.NETWORK, "the connection to its worker kept breaking")
        except Exception as error:  # raised, it would abandon the other tasks' paid calls
            log.exception("A task failed on its worker.")
            failure = Unfinished(Cause.INTERNAL, type(error).__name__)
        with suppress(StorageError):
            for todo in work.todos:
                await self._hub.results.fail(todo.job, todo.fingerprints, failure)

    async def submit(self, work: Work | None) -> None:
        while not self._hub.dispatcher.stopped:
            key, fit = f"evaluate-{uuid4().hex}", sorted(self._workers - self._unfit.keys())
            # One share is left over for a worker that may yet join.
            share = math.ceil(self._window / (self._size or max(1, len(fit)) + 1))
            # A worker gives up on us well before we take back its leases.
            arguments = (self._name, key, pickle.dumps(work), share, 0.75 * SILENCE_SECONDS)
            placing = {"workers": fit, "allow_other_workers": True} if self._unfit and fit else {}
            try:
                worker, lack = await self._client.submit(
                    self._task,
                    *arguments,
                    key=key,
                    retries=_RETRIES,
                    priority=-work.rank if work else 0,
                    **placing,
                )
            except CancelledError:
                await self._hub.stop(Cause.OUTAGE, "The Dask scheduler has stopped answering.")
                await self._hub.dispatcher.drained.wait()
                return
            if lack is None:
                return
            self._unfit[worker] = lack
            await asyncio.sleep(POLL_SECONDS)

    def start(self, step: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        self._background.append(task := asyncio.create_task(step))
        return task

    async def close(self) -> None:
        for task in self._background:
            task.cancel()
        with anyio.CancelScope(shield=True):
            await asyncio.wait(self._background)

    async def _watch(self) -> None:
        """Stops the run if no worker in the cluster is of use, or if it has none for long."""
        seen = time.monotonic()
        while self._client.status != "closed":
            with suppress(OSError):
                self._workers = set(await self._client.nthreads())
            # One that has been put right may come back at the same address.
            self._unfit = {worker: lack for worker, lack in self._unfit.items() if worker in self._workers}
            if self._workers - self._unfit.keys():
                seen = time.monotonic()
            elif self._unfit and self._fallbacks is None:
                await self._hub.stop(Cause.CREDENTIALS, _refusal(*min(self._unfit.items())))
            elif time.monotonic() - seen > PATIENCE_SECONDS:
                await self._hub.stop(
                    Cause.OUTAGE, "The cluster has no worker. Start one with: dask worker SCHEDULER"
                )
            elif time.monotonic() - seen > WARNING_SECONDS:
                self._warn_once(
                    seen, f"The cluster has no worker. Waiting up to {PATIENCE_SECONDS:g} s for one."
                )
            for worker, lack in self._unfit.items() if self._fallbacks is not None else ():
                self._warn_once(lack, f"{_refusal(worker, lack)}\nThe run goes on without such workers.")
            await asyncio.sleep(POLL_SECONDS)

    def _warn_once(self, subject: object, message: str) -> None:
        if subject not in self._warned:
            self._warned.add(subject)
            log.warning("%s", message)

    def _on_request(self, event: tuple[float, str]) -> None:
        """A worker has been given its first task, and needs the hub."""
        if not self._watching.done():
            self.start(self._serve(event[1]))

    async def _serve(self, worker: str) -> None:
        holder.set(connection := f"{worker} {uuid4()}")
        try:
            comm = await connect(worker, timeout=CONNECT_SECONDS, **self._client.connection_args)
            await comm.write({"op": self._name})
        except OSError as error:
            log.info("The worker %s does not answer: %s", worker, error)
            return
        own: dict[str, Any] = {
            "greet": self._greet,
            "join": partial(self._join, worker),
            "log": partial(_log, worker),
        }
        try:
            await rpc.serve(self._hub.services() | own, comm, SILENCE_SECONDS)
        finally:
            self._hub.leases.lapse(connection)
        log.warning("Lost the worker %s. Its tasks will run again; its calls in flight stay charged.", worker)

    async def _greet(self) -> object:
        return self._greeting

    async def _join(self, worker: str, fallbacks: list[str]) -> None:
        """Whether a page counts as blocked must not depend on which worker drew it."""
        if self._fallbacks not in (None, fallbacks):
            its, theirs = (" and ".join(names or ["nothing"]) for names in (fallbacks, self._fallbacks))
            raise UsageError(
                f"For a blocked page it has {its} to fall back on, and the others have {theirs}.\n"
                "Set all workers up alike, or name one --fetcher."
            )
        self._fallbacks = fallbacks
        self._unfit.pop(worker, None)
        log.info("The worker %s has joined.", worker)


async def _log(worker: str, level: int, message: str) -> None:
    log.log(level, "%s (worker %s)", message, worker)


def _refusal(worker: str, lack: str) -> str:
    return f"The worker {worker} cannot take part. {lack}"


class _DaskLog(logging.Handler):
    """Until it is closed, Dask's messages go to run.log and not to the terminal."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        loggers = map(logging.getLogger, ("distributed", "distributed.client", "distributed.gc"))
        self._before = {logger: logger.handlers for logger in loggers}
        for logger in self._before:
            logger.handlers = [self]

    def emit(self, record: logging.LogRecord) -> None:
        log.info("Dask: %s", self.format(record))

    def close(self) -> None:
        for logger, handlers in self._before.items():
            logger.handlers = handlers
        super().close()
