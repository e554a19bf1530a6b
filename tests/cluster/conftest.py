import os
import re
import subprocess
import sys
import time
from contextlib import closing

import pytest

HERE = ((), "127.0.0.1")


class Dask:
    """A scheduler and workers as users start them. A `machine` is a command's prefix and an address."""

    def __init__(self, folder, config=None, machine=HERE):
        self.folder, self.processes = folder, []
        folder.mkdir()
        self._start("scheduler", "--port", "0", env=keyless() | (config or {}), machine=machine)
        self._wait_for("Scheduler at", 1)
        self.address = re.search(r"Scheduler at: +(\S+)", self.output())[1]

    def worker(self, env=None, machine=HERE):
        """Returns its process once the scheduler knows it."""
        before = self.output().count("Registered to")
        process = self._start_worker(env, machine)
        self._wait_for("Registered to", before + 1)
        return process

    def workers(self, *environments):
        """Starts them side by side, and returns once the scheduler knows them all."""
        before = self.output().count("Registered to")
        for env in environments:
            self._start_worker(env, HERE)
        self._wait_for("Registered to", before + len(environments))

    def output(self):
        return (self.folder / "dask.log").read_text()

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()

    def _wait_for(self, words, count):
        deadline = time.monotonic() + 60
        while self.output().count(words) < count:
            assert time.monotonic() < deadline, self.output()
            time.sleep(0.05)

    def _start_worker(self, env, machine):
        usual = ("--no-nanny", "--nthreads", "1", "--local-directory", self.folder)
        return self._start("worker", self.address, *usual, env=env, machine=machine)

    def _start(self, role, *words, env, machine):
        prefix, host = machine
        private = ("--host", host, "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        with (self.folder / "dask.log").open("a") as log:
            line = [*prefix, sys.executable, "-m", f"distributed.cli.dask_{role}", *words, *private]
            process = subprocess.Popen(line, cwd=self.folder, env=env, stdout=log, stderr=log)
        self.processes.append(process)
        return process


def keyless():
    return {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}


@pytest.fixture
def dask(study, request):
    with closing(Dask(study.folder / "dask", getattr(request, "param", None))) as made:
        made.keyless = keyless()
        yield made


@pytest.fixture(autouse=True)
def short_polls(monkeypatch):
    monkeypatch.setattr("drb_async.cluster.client.POLL_SECONDS", 0.1)
