"""Runs the product in a process of its own, and measures it."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import psutil
from msgspec import Struct

HERE = Path(__file__).parent


class Usage(Struct, frozen=True):
    status: int
    began: float  # by time.monotonic
    seconds: float
    cpu: float  # with that of the workers which it waited for
    megabytes: float  # the peak of its largest process

    def cells(self) -> list[str]:
        return [f"{self.seconds:.2f} s", f"{self.cpu:.2f} s", f"{self.megabytes:.0f} MB"]


class Process:
    def __init__(self, meter: subprocess.Popen[bytes], scratch: Path) -> None:
        self._meter, self._scratch = meter, scratch

    @property
    def running(self) -> bool:
        return self._meter.poll() is None

    @property
    def pid(self) -> int:
        return psutil.Process(self._meter.pid).children()[0].pid

    def kill(self) -> Usage:
        self._meter.terminate()
        return self.finish(status=-9)

    def finish(self, status: int = 0) -> Usage:
        """A command that failed gives no figure."""
        self._meter.wait()
        usage = msgspec.json.decode((self._scratch / "usage").read_bytes(), type=Usage)
        if usage.status != status:
            said = b"".join((self._scratch / name).read_bytes()[-2000:] for name in ("stdout", "stderr"))
            command = " ".join(self._meter.args[6:])
            sys.exit(f"`{command}` ended with {usage.status}, not {status}:\n{said.decode(errors='replace')}")
        return usage

    def printed(self) -> bytes:
        return (self._scratch / "stdout").read_bytes()


@contextmanager
def started(folder: Path, env: Mapping[str, str], module: str, *words: object) -> Iterator[Process]:
    """`python -m module words`, which sees none of the user's keys, endpoints, proxies or slow switches."""
    theirs = ("_API_KEY", "_BASE_URL", "_PROXY", "PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED")
    inherited = {name: value for name, value in os.environ.items() if not name.upper().endswith(theirs)}
    with TemporaryDirectory() as place:
        scratch = Path(place)
        meter = [sys.executable, "-S", str(HERE / "meter.py"), str(scratch / "usage")]
        with (scratch / "stdout").open("wb") as stdout, (scratch / "stderr").open("wb") as stderr:
            process = subprocess.Popen(
                [*meter, sys.executable, "-m", module, *map(str, words)],
                cwd=folder,
                env={**inherited, "PYTHONPATH": str(HERE.parent), **env},
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
            )
        try:
            yield Process(process, scratch)
        finally:
            process.terminate()
            process.wait()
