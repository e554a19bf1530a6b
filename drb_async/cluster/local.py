"""`--cluster local:N`: a scheduler in this process and N workers, on loopback. As a program, one worker.

Dask's LocalCluster would run the user's script again in each worker, and hand them the terminal's Ctrl-C.
"""

import asyncio
import logging
import os
import pickle
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from subprocess import PIPE, STDOUT
from typing import Any

import anyio
import dask
from distributed import Scheduler, Security, Worker

from drb_async.errors import Cause
from drb_async.hub.hub import Hub

log = logging.getLogger(__name__)
COMMAND = (sys.executable, "-P", "-m", "drb_async.cluster.local")
_LOOPBACK: dict[str, Any] = {"host": "127.0.0.1", "protocol": "tls", "dashboard_address": "127.0.0.1:0"}
_CONFIG = {
    # Dask always opens a port for HTTP. With no routes it serves nothing.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
}
_STARTED = b"started\n"


@asynccontextmanager
async def local_cluster(workers: int, hub: Hub) -> AsyncIterator[tuple[str, Security]]:
    # Whoever can connect to Dask can run code, and other users of this machine can reach loopback.
    security = Security.temporary()
    with dask.config.set(_CONFIG):
        scheduler = await Scheduler(
            port=0, dashboard=False, allowed_failures=1, security=security, **_LOOPBACK
        )
    unstartable = 0

    async def keep_worker() -> None:
        nonlocal unstartable
        while await _run_worker(scheduler.address, security):
            pass
        unstartable += 1
        if unstartable == workers:
            await hub.stop(Cause.OUTAGE, "No local Dask worker would start. run.log has their output.")

    keepers = [asyncio.create_task(keep_worker()) for _ in range(workers)]
    try:
        yield scheduler.address, security
    finally:
        for keeper in keepers:
            keeper.cancel()
        with anyio.CancelScope(shield=True):
            await asyncio.wait(keepers)
            await scheduler.close()


async def _run_worker(scheduler: str, security: Security) -> bool:
    """Returns when it has died, with whether it ever started."""
    process = await asyncio.create_subprocess_exec(
        *COMMAND,
        stdin=PIPE,
        stdout=PIPE,
        stderr=STDOUT,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "DASK_LOGGING__DISTRIBUTED": "warning"},
        limit=1 << 24,
        start_new_session=True,  # the first Ctrl-C lets paid calls finish
    )
    assert process.stdin and process.stdout
    started = False
    try:
        process.stdin.write(pickle.dumps((scheduler, security)))
        async for line in process.stdout:
            started |= line == _STARTED
            log.info("Local worker: %s", line.decode(errors="replace").strip())
    finally:
        if process.returncode is None:
            process.kill()
        process.stdin.close()
        await process.wait()
    return started


async def _work(scheduler: str, security: Security) -> None:
    worker = await Worker(
        scheduler, nthreads=1, memory_limit=0, death_timeout=60, security=security, **_LOOPBACK
    )
    os.write(1, _STARTED)
    await worker.finished()  # as it does when the scheduler's process ends, even by kill -9
    os._exit(0)


if __name__ == "__main__":
    # A service manager signals every process of a service, and paid calls must be let finish.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    dask.config.set(_CONFIG)
    anyio.run(_work, *pickle.load(sys.stdin.buffer), backend_options={"use_uvloop": sys.platform != "win32"})
