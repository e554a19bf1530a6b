"""`serve` under a trainer's load."""

import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from multiprocessing import get_context

import psutil

from bench.serving_client import rank
from bench.stage import Stage, answer, is_race
from bench.tables import table
from bench.workload import Shape
from drb_async.settings import Settings
from tests.fakes.provider import FakeProvider
from tests.fakes.provider_model import Call, count_tokens

CLIENTS, GROUP = 8, 8
AT_ONCE = 4  # groups that one client has in flight
_STAGES = 10  # of the long run, after each of which memory is read


def serve(stage: Stage) -> str:
    """`serve` with 8 client processes and groups of 8: speed, the provider's cache, and a repeated group."""
    shape, delay, calls = Shape(GROUP, stage.sizes.groups), stage.sizes.delay, list[Call]()
    groups = _groups(stage, shape, range(shape.tasks))

    def noting(call: Call) -> object:
        calls.extend([call] * (is_race(call) and "<report_b>" in call.prompt))
        return answer(call)

    with (
        stage.judge(delay) as provider,
        _served(stage, shape, provider, "--host-rps", Settings.host_rps / delay) as (url, server),
        _clients() as pools,
    ):
        provider.answer, cpu = noting, sum(server.cpu_times()[:2])
        seconds = _send(pools, url, groups)
        cpu, bought = sum(server.cpu_times()[:2]) - cpu, provider.count
        again = [1000 * rank(url, [group], 1) for group in groups[-CLIENTS * AT_ONCE :]]
        rebought, limit = provider.count - bought, provider.busy_seconds / Settings.concurrency
    shared = sum(count_tokens(call.system + call.prompt.partition("<report_b>")[0]) for call in calls)
    rows = [
        ("Scores", f"{shape.reports:,}"),
        ("Judge calls", f"{bought:,}"),
        ("Limit", f"{limit:.1f} s"),
        ("From the first request to the last score", f"{seconds:.1f} s"),
        ("Share of the limit", f"{limit / seconds:.1%}", "90%"),
        ("The server's CPU", f"{cpu:.1f} s"),
        ("Shared prefix cached", f"{sum(call.cached for call in calls) / shared:.1%}", "80%"),
        ("Calls that found it cached", f"{sum(call.cached > 0 for call in calls)} of {len(calls)}", "7 in 8"),
        ("A repeated group, median", f"{statistics.median(again):.0f} ms", "100 ms"),
        ("A repeated group, slowest", f"{max(again):.0f} ms"),
        ("Calls for the repeats", str(rebought), "0"),
    ]
    note = (
        f"The limit is the judge's busy time over {Settings.concurrency} slots. Delays are {delay:g} of real "
        f"ones. Each client has {AT_ONCE} groups in flight. Each prompt is new, "
        "so a group's first call pays for its prefix. The others pay for what lies past the last whole step "
        "of the simulated cache, which is 8,192 characters."
    )
    return table((f"{shape.tasks} groups", "Measured", "Bar"), rows, note)


def serve_long(stage: Stage) -> str:
    """The memory and the CPU of `serve` over 10,000 scores."""
    shape, rows = Shape(GROUP, CLIENTS, lean=True), []
    step = stage.sizes.scores // GROUP // _STAGES
    with stage.judge() as provider, _served(stage, shape, provider) as (url, server), _clients() as pools:
        for done in range(step, step * _STAGES + 1, step):
            cpu = sum(server.cpu_times()[:2])
            _send(pools, url, _groups(stage, shape, range(done - step, done)))
            cpu = 1000 * (sum(server.cpu_times()[:2]) - cpu) / (step * GROUP)
            rows.append((f"{done * GROUP:,}", f"{server.memory_info().rss / 2**20:.0f} MB", f"{cpu:.1f} ms"))
    note = (
        f"Each report is new, and an eighth of the usual length. {provider.count:,} calls went to a "
        "judge with no delay. Bar: both columns are flat, once the cache of recent scores is full."
    )
    return table(("Scores", "Memory", "CPU a score"), rows, note)


def _groups(stage: Stage, shape: Shape, numbers: range) -> list[tuple[str, list[str]]]:
    """Past the shape's tasks, their prompts come again with new reports."""
    prompts = [stage.source.task(id)["prompt"] for id in range(1, shape.tasks + 1)]
    laps = (divmod(number, shape.tasks) for number in numbers)
    return [
        (prompts[at], [stage.source.article(GROUP * lap + n, at + 1, shape.lean) for n in range(GROUP)])
        for lap, at in laps
    ]


@contextmanager
def _served(
    stage: Stage, shape: Shape, provider: FakeProvider, *options: object
) -> Iterator[tuple[str, psutil.Process]]:
    out = stage.new_out(shape)
    with stage.start(out.parent, provider, "serve", "--out", out, "--port", 0, *options) as process:
        while not process.printed().endswith(b"\n"):
            if not process.running:
                process.finish()
            time.sleep(0.05)
        yield process.printed().decode().strip(), psutil.Process(process.pid)


@contextmanager
def _clients() -> Iterator[list[ProcessPoolExecutor]]:
    """Started before the clock is."""
    with ExitStack() as stack:
        pools = [stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"))) for _ in range(CLIENTS)]
        wait([pool.submit(rank, "http://127.0.0.1", [], 1) for pool in pools])
        yield pools


def _send(pools: list[ProcessPoolExecutor], url: str, groups: list[tuple[str, list[str]]]) -> float:
    began = time.monotonic()
    for future in [pool.submit(rank, url, groups[n::CLIENTS], AT_ONCE) for n, pool in enumerate(pools)]:
        future.result()
    return time.monotonic() - began
