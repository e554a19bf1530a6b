"""The parser processes. One that hangs or crashes costs the page that it was reading.

They are plain subprocesses, since multiprocessing would run the user's script again in each,
and cannot start from a Dask worker.
"""

import asyncio
import os
import sys
from collections import deque
from contextlib import suppress
from typing import IO

import msgspec

from drb_async.errors import Cause, Unfinished
from drb_async.records.pages import Link, Page
from drb_async.web.text.formats import Format, Parsed

LARGE = 1 << 20
SECONDS = {False: 20.0, True: 120.0}  # for a small page, and for a document or a large one
COMMAND = (sys.executable, "-P", "-m", "drb_async.web.text.worker")
_KILLED = -9
_ANSWER = msgspec.msgpack.Decoder(Parsed | str)


class Parsers:
    def __init__(self) -> None:
        cores = min(4, max(2, os.cpu_count() or 1))
        # Bodies queue inside a process, so that a busy event loop does not leave it idle.
        # Small pages never queue behind a PDF.
        self._lanes = {False: _Lane(2, depth=64), True: _Lane(cores, depth=2)}

    async def read(
        self, body: IO[bytes], size: int, kind: Format, charset: str | None, *, as_report: bool = False
    ) -> Parsed:
        """A report comes back as Markdown, which keeps its links, and is never taken for a wall."""
        slow = kind in (Format.PDF, Format.DOCX) or size > LARGE
        order = msgspec.json.encode(
            (size, kind, charset if (charset or "").isascii() else None, as_report, SECONDS[slow])
        )
        lane = self._lanes[slow]
        async with lane.places:
            while True:
                if reading := await lane.least_busy().read(order, body):
                    return reading

    async def close(self) -> None:
        for lane in self._lanes.values():
            for worker in lane.workers:
                await worker.close()


def keyless_environment() -> dict[str, str]:
    """For a process that reads hostile files."""
    return {name: value for name, value in os.environ.items() if not name.endswith(("_KEY", "_TOKEN"))}


class _Lane:
    def __init__(self, size: int, depth: int) -> None:
        self._size = size
        self.places = asyncio.Semaphore(size * depth)
        self.workers: list[_Worker] = []

    def least_busy(self) -> "_Worker":
        self.workers = [worker for worker in self.workers if not worker.ended]
        if len(self.workers) < self._size and all(worker.load for worker in self.workers):
            self.workers.append(_Worker())
        return min(self.workers, key=lambda worker: worker.load)


class _Worker:
    def __init__(self) -> None:
        self.load, self.ended = 0, False
        self._process: asyncio.subprocess.Process | None = None
        self._listener: asyncio.Task[None] | None = None
        self._writing = asyncio.Lock()
        self._waiting: deque[asyncio.Future[Parsed | str | None]] = deque()

    async def read(self, order: bytes, body: IO[bytes]) -> Parsed | None:
        """None if the process ended through no fault of this body."""
        answer: asyncio.Future[Parsed | str | None] = asyncio.get_running_loop().create_future()
        self.load += 1
        try:
            async with self._writing:
                if self.ended:
                    return None
                await self._write(order, body, answer)
            if isinstance(reading := await answer, str):
                raise Unfinished(Cause.READER, f"the page parser failed: {reading}")
            return reading
        finally:
            self.load -= 1

    async def close(self) -> None:
        self._kill()
        if self._listener:
            await self._listener

    async def _write(
        self, order: bytes, body: IO[bytes], answer: asyncio.Future[Parsed | str | None]
    ) -> None:
        try:
            pipe = (self._process or await self._start()).stdin
            assert pipe
            self._waiting.append(answer)
            body.seek(0)
            chunk = order + b"\n" + body.read(256 * 1024)
            # The listener deals with a process that has gone. uvloop reports its pipe as a RuntimeError.
            with suppress(ConnectionError, RuntimeError):
                while chunk:
                    pipe.write(chunk)
                    await pipe.drain()
                    chunk = body.read(256 * 1024)
        except BaseException:
            self._kill()  # half a body would be taken for the start of the next
            raise

    async def _start(self) -> asyncio.subprocess.Process:
        environment = keyless_environment()
        environment |= {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        try:
            self._process = process = await asyncio.create_subprocess_exec(
                *COMMAND,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.DEVNULL,
                env=environment,
                start_new_session=True,  # the first Ctrl-C lets work in flight finish
                limit=LARGE,
            )
        except OSError as error:
            raise Unfinished(Cause.READER, f"the page parser could not start: {error.strerror}") from error
        assert process.stdin
        # At the usual 64 kB, each page would wait for several turns of the event loop.
        process.stdin.transport.set_write_buffer_limits(4 * LARGE)
        self._listener = asyncio.create_task(self._listen(process))
        return process

    async def _listen(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdout
        started = False
        with suppress(asyncio.IncompleteReadError):
            started = bool(await process.stdout.readexactly(4))
            while True:
                size = int.from_bytes(await process.stdout.readexactly(4))
                self._answer(_ANSWER.decode(await process.stdout.readexactly(size)))
        by_us, self.ended = self.ended, True
        status = await process.wait()
        if self._waiting and not by_us:
            if not started:
                self._answer(f"it did not start; try {' '.join(COMMAND)}")
            elif status == _KILLED:
                self._answer("the system killed it, perhaps for want of memory")
            else:
                self._answer(Parsed(Page("", Link.UNSUPPORTED, "", detail="it hung or crashed the parser")))
        while self._waiting:
            self._answer(None)

    def _answer(self, reading: Parsed | str | None) -> None:
        if not (answer := self._waiting.popleft()).cancelled():
            answer.set_result(reading)

    def _kill(self) -> None:
        self.ended = True
        if self._process and self._process.returncode is None:
            with suppress(ProcessLookupError):
                self._process.kill()
