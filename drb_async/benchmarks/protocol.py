"""What a benchmark gives the rest of the program."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from drb_async.records.reports import Task
from drb_async.reports.rows import Row


class Pinned(Protocol):
    """Files that are downloaded once."""

    revision: str  # a commit, which also names their folder in the cache
    files: tuple[str, ...]

    def url(self, file: str) -> str:
        """Of one of `files`, at `revision`."""

    def check(self, folder: Path) -> None:
        """Raises UsageError if a download is not whole."""


class Benchmark(Pinned, Protocol):
    """A folder that has the first of its `files` is a copy of it."""

    name: str  # for --benchmark
    suite: str  # its tasks are stored and ranked under this
    title: str
    home: str  # where people get it by hand
    published_as: tuple[str, ...]  # parts of the addresses that give away its criteria or its references

    def owns(self, row: Row) -> bool:
        """Whether a file of tasks that starts with this row is its own."""

    def tasks(self, path: Path) -> list[Task]:
        """From a copy's folder, or from its file of tasks. They have no references."""

    def references(self, folder: Path) -> Iterator[tuple[str, str]]:
        """Each reference with its task's key, one at a time."""
