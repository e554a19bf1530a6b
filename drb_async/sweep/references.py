"""Where each task's reference comes from: the benchmark, a file or one of the agents."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from sqlite3 import Connection

from msgspec import Struct
from msgspec.structs import replace

from drb_async.benchmarks import Checkout
from drb_async.errors import UsageError
from drb_async.records.reports import OWN, Report, Task
from drb_async.reports.files import Fields, read_reports
from drb_async.reports.markdown.extraction import clean
from drb_async.reports.matching import Matcher
from drb_async.settings import Settings
from drb_async.store import listing, notes, reports


class References(Struct, frozen=True):
    texts: Iterable[tuple[str, str | None]]  # by task, one at a time: together they can be large
    are_all: bool  # a task that is not among them has none; otherwise it keeps the one that it has


def choose_references(
    db: Connection, settings: Settings, checkouts: Iterable[Checkout], known: Iterable[Task]
) -> References:
    """By --reference, given or remembered."""
    name = settings.reference or notes.read(db).reference_agent
    if name in reports.agents(db):
        _remember(db, name, agent=name)
        keys = [task.key for task in listing.tasks(db)]
        return References(((key, _cleaned(reports.load_report(db, name, key))) for key in keys), True)
    if settings.reference == "benchmark":
        _remember(db, None)
    elif path := _file(db, settings):
        _remember(db, path.name, path=path)
        return References(_from_file(db, path, Fields.of(settings)), True)
    elif notes.read(db).reference:
        return References((), False)  # the user's own have moved, and the benchmark's are no stand-in
    own = {task.key for task in known if task.suite == OWN}
    texts = (pair for one in checkouts for pair in one.benchmark.references(one.folder) if pair[0] not in own)
    return References(texts, settings.reference == "benchmark")


def if_it_exists(remembered: str | None) -> Path | None:
    return Path(remembered) if remembered and Path(remembered).exists() else None


def _file(db: Connection, settings: Settings) -> Path | None:
    if not settings.reference:
        return if_it_exists(notes.read(db).reference_file)
    if not (path := Path(settings.reference).expanduser()).exists():
        raise UsageError(
            f"--reference {settings.reference}: neither a file nor one of the agents "
            f"({', '.join(reports.agents(db))}).\nName one of them, or `benchmark` for the benchmark's own."
        )
    return path


def _remember(db: Connection, name: str | None, agent: str | None = None, path: Path | None = None) -> None:
    with notes.editing(db) as kept:
        kept.reference = name
        kept.reference_agent = agent
        kept.reference_file = str(path.resolve()) if path else None


def _from_file(db: Connection, path: Path, fields: Fields) -> Iterator[tuple[str, str | None]]:
    tasks = [replace(task, race_criteria=None, reference=None) for task in reports.every_task(db)]
    matcher, keys, found = Matcher(tasks), {task.key for task in tasks}, False
    for report in read_reports([path], replace(fields, sources=None)):
        match = matcher.match(replace(report, agent="reference"))
        if match.near:
            raise UsageError(match.near)
        if match.task.key in keys:
            found = True
            yield match.task.key, _cleaned(report)
    if not found:
        raise UsageError(
            f"--reference {path}: none of its prompts is one that the agents answer.\nCheck the file."
        )


def _cleaned(report: Report | None) -> str | None:
    if report is None:
        return None
    try:
        return clean(report.article, report.sources).strip() or None
    except Exception as error:
        # Without its reference a task would get another kind of score.
        raise UsageError(
            f"Reference {report.id} cannot be read, through a fault in drb_async ({error!r:.200}).\n"
            "Replace or remove it. Nothing has been spent."
        ) from error
