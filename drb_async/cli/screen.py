"""The terminal. Results go to standard output and everything else to standard error, always as plain text."""

import logging
import math
import os
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from rich.console import Console
from rich.text import Text

from drb_async.benchmarks import OnDownload
from drb_async.cli.layout import table_lines, wrapped
from drb_async.cli.parser import PROGRAM
from drb_async.results.display import Table
from drb_async.settings import Settings
from drb_async.sweep.run_log import printable, printable_json

MOST_NOTICES = 8


class _Console(Console):
    def __init__(self, *, stderr: bool = False) -> None:
        super().__init__(stderr=stderr, markup=False, emoji=False, highlight=False)

    def on_broken_pipe(self) -> None:
        """A run outlives its reader, such as `head`. Rich would raise SystemExit in the middle of it."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


errors = _Console(stderr=True)


def say(text: str = "", style: str = "") -> None:
    _print(errors, text, style)


def say_notices(notices: list[str], rest: str) -> None:
    for notice in notices[:MOST_NOTICES]:
        say(notice, "yellow")
    if len(notices) > MOST_NOTICES:
        say(f"... and {len(notices) - MOST_NOTICES:,} more: {rest}", "yellow")


def results_console() -> Console:
    return _Console()


def show(*parts: str | Table) -> None:
    console = results_console()
    for part in parts:
        if isinstance(part, str):
            _print(console, part)
            continue
        _print(console, f"\n{part.title}", "bold")
        console.print(Text(printable("\n".join(table_lines(part, _width(console))))), soft_wrap=True)
        for note in part.footnotes:
            _print(console, note, "dim")


def _print(console: Console, text: str, style: str = "") -> None:
    console.print(Text(wrapped(printable(text), _width(console)), style), soft_wrap=True)


def _width(console: Console) -> int | None:
    """In a file or a pipe, nothing is squeezed."""
    return console.width if console.is_terminal else None


def print_json(value: object) -> None:
    print(printable_json(msgspec.json.format(msgspec.json.encode(value), indent=2)))


def next_command(name: str, out: Path) -> str:
    return f"{PROGRAM} {name}" + ("" if out == Settings.out else f" --out {shlex.quote(str(out))}")


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{math.ceil(seconds)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def counts(items: Iterable[tuple[str, int]]) -> str:
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in items)


@contextmanager
def warnings_shown() -> Iterator[None]:
    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            say(record.getMessage(), "yellow")

    logger, handler = logging.getLogger("drb_async"), Handler(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def download_bar() -> Iterator[OnDownload]:
    """Draws nothing unless a download starts."""
    from rich.progress import BarColumn, DownloadColumn, Progress

    bar = Progress("{task.description}", BarColumn(), DownloadColumn(), console=errors, transient=True)

    def advance(name: str, done: int, size: int | None) -> None:
        if not bar.tasks:
            say("Downloading the benchmark's files, once.")
            bar.start()
            bar.add_task("")
        bar.update(bar.task_ids[0], description=name, completed=done, total=size)

    try:
        yield advance
    finally:
        if bar.tasks:
            bar.stop()
