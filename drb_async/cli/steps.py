"""Progress through a list: a bar on a terminal, and a plain line now and then elsewhere."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, Progress, TimeElapsedColumn

from drb_async.api.tally import OnStep, Step
from drb_async.cli.screen import errors, say

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def steps_shown(things: str) -> Iterator[OnStep]:
    columns = (BarColumn(), "{task.description}", TimeElapsedColumn())
    bar = Progress(*columns, console=errors, transient=True, redirect_stdout=False)
    line, next_line = bar.add_task(""), 0.0

    def on_step(step: Step) -> None:
        nonlocal next_line
        words = f"{step.done:,} of {step.total:,} {things}; {step.spending}"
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
