"""Progress while a command works: a live display on a terminal, and a plain line now and then elsewhere."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from rich import progress
from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from drb_async.api.loop import OnStep, Step
from drb_async.cli.screen import duration, errors, say
from drb_async.metrics.registry import title_of
from drb_async.records.calls import MICRO
from drb_async.sweep.session import Progress, Sweep

_SECONDS_BETWEEN_LINES = 10


@asynccontextmanager
async def progress_shown(sweep: Sweep) -> AsyncIterator[None]:
    showing = asyncio.create_task((_draw if errors.is_terminal else _log)(sweep, time.monotonic()))
    try:
        yield
    finally:
        showing.cancel()
        await asyncio.wait([showing])


async def _draw(sweep: Sweep, began: float) -> None:
    with Live(console=errors, auto_refresh=False, transient=True, redirect_stdout=False) as live:
        while True:
            now = sweep.progress()
            grid = Table.grid(padding=(0, 2))
            for stage, done, total in _stages(now):
                grid.add_row(stage, ProgressBar(total, done, 30), f"{done:,} of {total:,} reports")
            if now.spending.total:
                used = now.spending.settled + now.spending.unknown
                grid.add_row(
                    "Dollars", ProgressBar(sweep.settings.budget, used / MICRO, 30), _money(sweep, now)
                )
            live.update(Group(grid, Text(f"{_work(now)}; {_time(sweep, now, began)}", "dim")), refresh=True)
            await asyncio.sleep(0.5)


async def _log(sweep: Sweep, began: float) -> None:
    while True:
        await asyncio.sleep(min(60, 10 + (time.monotonic() - began) / 10))
        now = sweep.progress()
        stages = ", ".join(f"{stage} {done:,}/{total:,}" for stage, done, total in _stages(now))
        say(f"{stages}; {_work(now)}; {_money(sweep, now)}; {_time(sweep, now, began)}")


def _stages(now: Progress) -> list[tuple[str, int, int]]:
    return [(title_of(family), done, total) for family, (done, total) in now.reports.items() if total]


def _work(now: Progress) -> str:
    waiting = f"batches waiting: {now.batches}" if now.batches else f"{now.in_flight} running"
    return f"{now.pages:,} pages fetched, {now.verdicts:,} verdicts, {now.calls:,} calls ({waiting})"


def _money(sweep: Sweep, now: Progress) -> str:
    return f"{now.spending}, of ${sweep.settings.budget:,.2f}"


def _time(sweep: Sweep, now: Progress, began: float) -> str:
    elapsed = time.monotonic() - began
    if now.stopping or now.batches or sweep.plan.batched:
        return "stopping" if now.stopping else f"{duration(elapsed)} so far"
    done, total = (sum(counts) for counts in zip(*now.reports.values(), strict=True))
    share = done / max(1, total)
    # The plan's estimate gives way to the pace observed as reports finish.
    planned = (sweep.plan.seconds.low + sweep.plan.seconds.high) / 2
    trust = min(1.0, 4 * share)
    left = trust * elapsed * (1 - share) / max(share, 1e-9) + (1 - trust) * max(
        planned - elapsed, elapsed / 2
    )
    return f"about {duration(left)} left"


@contextmanager
def steps_shown(things: str, *, money: bool = True) -> Iterator[OnStep]:
    columns = (progress.BarColumn(), "{task.description}", progress.TimeElapsedColumn())
    bar = progress.Progress(*columns, console=errors, transient=True, redirect_stdout=False)
    line, next_line = bar.add_task(""), 0.0

    def on_step(step: Step) -> None:
        nonlocal next_line
        words = f"{step.done:,} of {step.total:,} {things}" + f"; {step.spending}" * money
        if errors.is_terminal:
            bar.update(line, completed=step.done, total=step.total, description=words)
            bar.start()
        elif time.monotonic() >= next_line:
            next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            say(words)

    try:
        yield on_step
    finally:
        if bar.live.is_started:
            bar.stop()
