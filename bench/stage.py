"""What the benchmarks share: the fakes, which this process serves, the workloads, and one large run."""

import sqlite3
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import cached_property
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from bench.processes import Process, Usage, started
from bench.real import Real
from bench.sites import HOSTS, Sites
from bench.synthetic import Synthetic
from bench.workload import Shape, Source, write_workload
from drb_async.settings import Settings
from tests.fakes.provider import FakeProvider
from tests.fakes.provider_model import Call, realistic, schema_reply
from tests.fakes.web import FakeWeb

METRICS = 4
WORDS = {"race": 40, "citations": 20}  # in each analysis or reason that the judge writes
_KILLED_AT = 0.97
_FINISHED = "SELECT count(*) FROM results WHERE unfinished IS NULL"


class Sizes(Struct, frozen=True):
    small: Shape | None
    large: Shape
    limit: Shape
    delay: float  # the share of real delays in the run against the limit
    throughput: Shape
    batch: Shape
    repeats: int  # of a quick measurement, whose best time counts
    groups: int = 40  # that `serve` scores against the limit
    scores: int = 10_000  # in its long run


USUAL = Sizes(Shape(2, 5), Shape(14, 100), Shape(14, 20), 0.15, Shape(14, 10), Shape(14, 10), 3)
FULL = replace(USUAL, limit=USUAL.large, batch=USUAL.large)
QUICK = Sizes(None, Shape(2, 3), Shape(2, 2), 0.02, Shape(2, 3), Shape(2, 1), 1, 2, 80)


class Run(Struct, frozen=True):
    shape: Shape
    out: Path
    usage: Usage
    provider: FakeProvider

    def one(self, query: str, *values: object) -> Any:
        return _query(self.out, query, *values)[0][0]


class Resumed(Struct, frozen=True):
    first: Usage
    finished: float  # the share of results that it left
    next_call: float  # seconds from the second start
    calls_before: int
    run: Run


def is_race(call: Call) -> bool:
    return call.effort == "medium"


def answer(call: Call) -> object:
    return call.schema and schema_reply(call, WORDS["race" if is_race(call) else "citations"])


class Stage:
    def __init__(self, folder: Path, web: FakeWeb, sizes: Sizes, seed: int, data: Path | None) -> None:
        self.folder, self.sizes, self.seed = folder, sizes, seed
        self._web, self._numbers = web, count(1)
        self.sites = Sites(web, seed)
        self.source: Source = Real(data, self.sites, seed) if data else Synthetic(self.sites, seed)
        self.sites.serve(self.source.page)

    def workload(self, shape: Shape) -> Path:
        folder = self.folder / f"{shape.agents}x{shape.tasks}{'-lean' * shape.lean}"
        if not folder.exists():
            write_workload(folder, self.source, shape)
            options = 'allow_private_hosts = true\nfetcher = "direct"\nbudget = 100000\nhost_rps = 100000\n'
            (folder / "drb.toml").write_text(options)
        return folder

    def new_out(self, shape: Shape) -> Path:
        return self.workload(shape) / f"results-{next(self._numbers)}"

    @contextmanager
    def judge(self, delay: float = 0) -> Iterator[FakeProvider]:
        """A new bill and a cold prompt cache. The web's delays follow the judge's."""
        self.sites.delay(delay)
        with FakeProvider(answer=answer, latency=delay and realistic(delay), record=False) as provider:
            yield provider

    def start(
        self, folder: Path, provider: FakeProvider, *words: object, module: str = "drb_async"
    ) -> AbstractContextManager[Process]:
        # The simulated web is plain HTTP. An address that the product makes of a bare id is HTTPS, so one
        # that slipped through would go no further than that web.
        fences = {"HTTPS_PROXY": self._web.url, "DRB_BENCHMARK_URL": f"{self._web.url}/no-benchmark"}
        bytecode = {"PYTHONPYCACHEPREFIX": str(self.folder / "bytecode")}
        return started(folder, provider.env | fences | bytecode, module, *words)

    def measure(self, folder: Path, provider: FakeProvider, *words: object, repeats: int = 1) -> Usage:
        """The quickest of `repeats`, for a command that takes under two seconds."""
        usages: list[Usage] = []
        while len(usages) < repeats and all(usage.seconds < 2 for usage in usages):
            with self.start(folder, provider, *words) as process:
                usages.append(process.finish())
        return min(usages, key=lambda usage: usage.seconds)

    def run(self, shape: Shape, provider: FakeProvider, *options: object, out: Path | None = None) -> Run:
        out = out or self.new_out(shape)
        usage = self.measure(out.parent, provider, "run", "--out", out, *options)
        self._check(run := Run(shape, out, usage, provider))
        return run

    def paced(self, shape: Shape, delay: float) -> Run:
        """With every wait shortened alike, that for a busy host included."""
        with self.judge(delay) as provider:
            return self.run(shape, provider, "--host-rps", Settings.host_rps / delay)

    def unpaced(self, shape: Shape, *options: object) -> Run:
        with self.judge() as provider:
            return self.run(shape, provider, *options)

    @cached_property
    def finished(self) -> list[Run]:
        """A small run and the large one, for whatever reads a run."""
        small = [self.unpaced(self.sizes.small)] if self.sizes.small else []
        return [*small, self.large.run]

    @cached_property
    def large(self) -> Resumed:
        """Killed near its end, and resumed."""
        shape, races, arrivals = self.sizes.large, count(1), []
        out, results = self.new_out(shape), METRICS * shape.reports
        with self.judge() as provider:
            # One reply is held back, so that the run cannot end before it is killed.
            provider.hold(when=lambda call: is_race(call) and next(races) == shape.reports)
            with self.start(out.parent, provider, "run", "--out", out) as process:
                while process.running and not (
                    provider.held and _query(out, _FINISHED)[0][0] >= int(_KILLED_AT * results)
                ):
                    time.sleep(0.05)
                first = process.kill()
            provider.release()
            provider.wait_until(lambda: not provider.in_flight)
            time.sleep(0.5)  # for requests still in the fake's sockets
            finished, calls = _query(out, _FINISHED)[0][0] / results, provider.count
            provider.fault = lambda _: arrivals.append(time.monotonic())
            run = self.run(shape, provider, out=out)
        return Resumed(first, finished, arrivals[0] - run.usage.began, calls, run)

    def _check(self, run: Run) -> None:
        """A run that skipped work would look quick and cheap."""
        unjudged = (
            "SELECT count(*) FROM verdicts WHERE link IS NULL OR (link = 'readable' AND verdict IS NULL)"
        )
        faults = {
            "results are missing": run.one(_FINISHED) != METRICS * run.shape.reports,
            "no claim has a verdict": not run.one("SELECT count(verdict) FROM verdicts"),
            "a claim on a readable page has no verdict": run.one(unjudged),
            "a reply was not committed": run.one("SELECT count(*) FROM replies") != len(run.provider.bought),
            "a page lies outside the simulated web": not all(
                self.sites.holds(url) for (url,) in _query(run.out, "SELECT url FROM pages")
            ),
        }
        if found := [fault for fault, present in faults.items() if present]:
            sys.exit(f"The {run.shape} run gives no figure: {'; '.join(found)}.")


def _query(out: Path, query: str, *values: object) -> list[Any]:
    with closing(sqlite3.connect(f"{(out / 'run.db').as_uri()}?mode=ro", uri=True)) as db:
        return db.execute(query, values).fetchall()


@contextmanager
def staged(sizes: Sizes, seed: int, data: Path | None, keep: Path | None) -> Iterator[Stage]:
    with ExitStack() as stack:
        folder = (keep or Path(stack.enter_context(TemporaryDirectory()))).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        web = stack.enter_context(FakeWeb(hosts=HOSTS))
        web.requests = deque(maxlen=0)
        stage = Stage(folder, web, sizes, seed, data)
        stage.unpaced(Shape(1, 2))  # leaves bytecode, which an installed package has
        yield stage
