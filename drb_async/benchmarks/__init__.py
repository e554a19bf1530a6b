"""The benchmarks, and where each one's files are."""

import hashlib
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection

from msgspec import Struct

from drb_async.benchmarks.checklists import BY_SUITE
from drb_async.benchmarks.download import OnDownload, cached
from drb_async.benchmarks.drb import DRB
from drb_async.benchmarks.protocol import Benchmark
from drb_async.errors import UsageError
from drb_async.records.reports import OWN, Task
from drb_async.reports.rows import read_rows
from drb_async.reports.tasks import TASK_COLUMNS, read_tasks
from drb_async.settings import Settings
from drb_async.store import listing, notes

__all__ = [
    "BENCHMARKS",
    "DRB",
    "Checkout",
    "OnDownload",
    "checkout_of",
    "choice_of",
    "chosen",
    "find",
    "read_task_file",
    "suites_in_use",
    "title_of",
]

BENCHMARKS: tuple[Benchmark, ...] = (DRB, *BY_SUITE.values())


class Checkout(Struct, frozen=True):
    """A copy of a benchmark's files."""

    benchmark: Benchmark
    folder: Path

    def tasks(self) -> list[Task]:
        return self.benchmark.tasks(self.folder)

    def hashes(self) -> dict[str, str]:
        present = (name for name in self.benchmark.files if (self.folder / name).is_file())
        return {name: hashlib.sha256((self.folder / name).read_bytes()).hexdigest() for name in present}


Choice = tuple[Benchmark, Path | None]  # with the user's own copy, if they named one


def choice_of(given: Path | None) -> Choice:
    """What --benchmark means. A folder comes before a name."""
    if given is None:
        return DRB, None
    for benchmark in BENCHMARKS:
        if _is_copy(benchmark, given):
            return benchmark, given
    if named := next((one for one in BENCHMARKS if one.name == str(given).lower()), None):
        return named, None
    raise UsageError(
        f"--benchmark {given}: there is no {' or '.join(one.files[0] for one in BENCHMARKS)}.\n"
        f"Give the root of a checkout, or a name: {', '.join(one.name for one in BENCHMARKS)}."
    )


def suites_in_use(db: Connection, settings: Settings) -> list[str]:
    """Before any report is read: the benchmarks that this command names, and then those of its --out."""
    kept = notes.read(db)
    tasks_file = settings.tasks or Path(kept.tasks_file or "")
    named = (
        choice_of(settings.benchmark)[0] if settings.benchmark else None,
        owner_of(tasks_file) if tasks_file.is_file() else None,
        *(one for name in reversed(kept.benchmarks) for one in BENCHMARKS if one.name == name),
    )
    return [
        *dict.fromkeys([*(one.suite for one in named if one), *(task.suite for task in listing.tasks(db))])
    ]


def chosen(db: Connection, settings: Settings) -> list[Choice]:
    """The benchmarks of this --out, the latest first, and then the default. It remembers --benchmark."""
    if settings.benchmark:
        benchmark, folder = choice_of(settings.benchmark)
        with notes.editing(db) as kept:
            kept.benchmarks.pop(benchmark.name, None)
            kept.benchmarks[benchmark.name] = str(folder.resolve()) if folder else None
    by_name = {benchmark.name: benchmark for benchmark in BENCHMARKS}
    folders = {
        name: folder for name, folder in reversed(notes.read(db).benchmarks.items()) if name in by_name
    }
    folders.setdefault(DRB.name, None)
    return [(by_name[name], Path(folder) if folder else None) for name, folder in folders.items()]


def find(choice: Choice, *, download: bool, on_download: OnDownload | None = None) -> Checkout | None:
    """The chosen folder, else the current one, else the cache. None if only a download would do."""
    benchmark, given = choice
    for folder in filter(None, (given, Path())):
        if _is_copy(benchmark, folder):
            return Checkout(benchmark, folder)
    way_out = f"Try again, or clone {benchmark.home} at commit {benchmark.revision[:7]}"
    way_out += " and pass --benchmark FOLDER."
    cache = cached(benchmark, way_out, download=download, on_download=on_download)
    return Checkout(benchmark, cache) if cache else None


def checkout_of(
    db: Connection, settings: Settings, benchmark: Benchmark | None, on_download: OnDownload | None
) -> Checkout:
    """That benchmark's, or else the latest one's. It is downloaded if need be."""
    choices = (choice for choice in chosen(db, settings) if benchmark in (None, choice[0]))
    found = find(next(choices, (benchmark or DRB, None)), download=True, on_download=on_download)
    assert found
    return found


def read_task_file(path: Path) -> list[Task]:
    """The file of --tasks: a benchmark's own, or the user's."""
    benchmark = owner_of(path)
    return benchmark.tasks(path) if benchmark else read_tasks(path)


def owner_of(tasks_file: Path) -> Benchmark | None:
    first = next(read_rows(tasks_file, TASK_COLUMNS), None)
    return next((benchmark for benchmark in BENCHMARKS if first and benchmark.owns(first)), None)


def _is_copy(benchmark: Benchmark, folder: Path) -> bool:
    """A name such as test.jsonl says nothing, so a file at the top of the folder must look right too."""
    file = folder / benchmark.files[0]
    with suppress(UsageError):
        return file.is_file() and (file.parent != folder or owner_of(file) is benchmark)
    return False


def title_of(suite: str) -> str:
    titles = {OWN: "Own", **{benchmark.suite: benchmark.title for benchmark in BENCHMARKS}}
    return titles.get(suite, suite)
