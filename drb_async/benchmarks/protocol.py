"""What a benchmark gives the rest of the program."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from drb_async.records.reports import Task
from drb_async.reports.rows import Row


class Benchmark(Protocol):
    name: str  # for --benchmark
    suite: str  # its tasks are stored and ranked under this
    title: str

    home: str  # where people get it by hand
    revision: str  # a commit, which also names its folder in the cache
    files: tuple[str, ...]  # all that is downloaded. A folder that has the first is a copy of this benchmark

    def owns(self, row: Row) -> bool:
        """Whether a file of tasks that starts with this row is its own."""

    def url(self, file: str) -> str:
        """Of one of `files`, at `revision`."""

    def tasks(self, path: Path) -> list[Task]:
        """From a copy's folder, or from its file of tasks. They have no references."""

    def references(self, folder: Path) -> Iterator[tuple[str, str]]:
        """Each reference with its task's key, one at a time."""

    def check(self, folder: Path) -> None:
        """Raises UsageError if a download is not whole."""
