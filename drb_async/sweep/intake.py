"""Puts the user's reports, tasks and references into run.db."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from sqlite3 import Connection

from msgspec import Struct
from msgspec.structs import replace

from drb_async.errors import UsageError
from drb_async.records.identity import task_key
from drb_async.records.reports import Report, Task
from drb_async.reports.benchmark import Progress, find_benchmark, load_benchmark
from drb_async.reports.matching import Match, Matcher
from drb_async.reports.tasks import read_tasks
from drb_async.settings import Settings
from drb_async.store import listing, notes, reports
from drb_async.sweep.references import choose_references, if_it_exists

ReportSource = Callable[[], Iterable[Report]]
_MOST_IDS = 10


class Known(Struct, frozen=True):
    tasks: list[Task]  # the user's own first
    benchmark: Path | None


class Intake(Struct, frozen=True):
    agents: list[str]
    notices: list[str]
    near: dict[str, str]  # by task: why RACE refuses a report that may not answer the task it seems to


def known_tasks(
    db: Connection, settings: Settings, source: ReportSource | None, on_download: Progress | None = None
) -> Known:
    """The benchmark is downloaded only for a report in `source` whose task we do not have already."""
    tasks_file, given = remember_paths(db, settings)
    tasks = read_tasks(tasks_file) if tasks_file else []
    # A forgotten or moved file must not turn its tasks into new ones, whose scores are bought again.
    supplied = [replace(task, reference=None) for task in reports.supplied_tasks(db)]
    folder = find_benchmark(given, download=False)
    if folder is None and source and not _all_known(source(), [*tasks, *supplied]):
        try:
            folder = find_benchmark(None, download=True, on_progress=on_download)
        except UsageError as error:
            raise UsageError(
                f"{error}\nFor prompts of your own, pass --tasks FILE; a file of reports will do."
            ) from None
    if folder:
        benchmark = load_benchmark(folder)
        tasks += benchmark.tasks
        with notes.editing(db) as kept:
            kept.data = benchmark.hashes
            kept.benchmark_tasks = len(benchmark.tasks)
    return Known([*tasks, *supplied], folder)


def take_reports(db: Connection, settings: Settings, source: ReportSource, known: Known) -> Intake:
    matcher = Matcher(known.tasks)
    stored = {task.key: task for task in listing.tasks(db)}
    seen = set(stored)
    answered: dict[str, list[str]] = defaultdict(list)
    alike: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
    near: dict[str, str] = {}
    off_subject: dict[str, list[str]] = defaultdict(list)
    for report in source():
        if report.agent in settings.forget:
            continue
        match = matcher.match(report)
        key = _stored_namesake(match, stored) or match.task.key
        if key not in seen:
            seen.add(key)
            reports.save_task(db, match.task)
        reports.save_report(db, report, key)
        answered[report.agent].append(key)
        if match.kind:
            alike[report.agent, match.kind].append((report.id, match.notice or match.near))
        near |= {key: match.near} if match.near else {}
        if match.off_subject:
            off_subject[report.agent].append(key)
    for agent, keys in off_subject.items():
        # A few reports that miss their subject are the agent's fault, and RACE should say so.
        if 2 * len(keys) > (count := len(alike[agent, "id alone"])):
            near |= dict.fromkeys(
                answered[agent],
                f"{agent}: its reports have no prompts, and {len(keys):,} of {count:,} are not on the "
                "subject of the benchmark task with their id.\nList your prompts by id in --tasks FILE, "
                "or give each report its prompt in a JSONL file.",
            )
    notices = [_grouped(agent, found) for (agent, _), found in alike.items()]
    for agent, tasks in answered.items():
        if gone := reports.keep_only(db, agent, tasks):
            notices.append(
                f"{agent}: {gone} earlier report(s) are no longer in its file, and leave its results."
            )
    _forget(db, settings, notices)
    reports.drop_unused_tasks(db)
    _update_tasks(db, settings, known)
    return Intake(sorted(answered), notices, near)


def _grouped(agent: str, found: list[tuple[str, str]]) -> str:
    """`found` has each report's id and notice. The first speaks for the rest."""
    (_, first), *rest = found
    if not rest:
        return first
    ids = ", ".join(id for id, _ in rest[:_MOST_IDS]) + (", ..." if rest[_MOST_IDS:] else "")
    return f"{first}\nLikewise {len(rest):,} more of {agent}'s reports, {len(found):,} in all (ids {ids})."


def remember_paths(db: Connection, settings: Settings) -> tuple[Path | None, Path | None]:
    """The tasks file and the benchmark's folder: those given, else those remembered that still exist."""
    with notes.editing(db) as kept:
        kept.tasks_file = str(settings.tasks.resolve()) if settings.tasks else kept.tasks_file
        kept.benchmark_folder = (
            str(settings.benchmark.resolve()) if settings.benchmark else kept.benchmark_folder
        )
    return settings.tasks or if_it_exists(kept.tasks_file), settings.benchmark or if_it_exists(
        kept.benchmark_folder
    )


def _all_known(given: Iterable[Report], tasks: list[Task]) -> bool:
    keys, ids = {task.key for task in tasks}, {task.id for task in tasks}
    return all(task_key(report.prompt) in keys if report.prompt else report.id in ids for report in given)


def _stored_namesake(match: Match, stored: dict[str, listing.StoredTask]) -> str | None:
    """A report with only an id may answer a task that an earlier command's agents spelled out."""
    if match.task.prompt:
        return None
    namesakes = [task.key for task in stored.values() if task.id == match.task.id]
    return namesakes[0] if len(namesakes) == 1 else None


def _forget(db: Connection, settings: Settings, notices: list[str]) -> None:
    for agent in settings.forget:
        if not reports.keep_only(db, agent, ()):
            notices.append(f"--forget {agent}: {settings.out} holds no such agent.")
    # Each agent gets a folder, and many file systems ignore case.
    by_folder: dict[str, str] = {}
    for agent in reports.agents(db):
        if (other := by_folder.setdefault(agent.casefold(), agent)) != agent:
            raise UsageError(
                f"{settings.out} would hold both {other} and {agent}, which differ only in case.\n"
                "Rename the new one, or take the old one out with --forget."
            )


def _update_tasks(db: Connection, settings: Settings, known: Known) -> None:
    """Brings every stored task up to date. What this command does not supply stays as it is."""
    supplied = {task.key: task for task in reversed(known.tasks)}
    references = choose_references(db, settings, known.benchmark, supplied.values())
    left = {task.key for task in listing.tasks(db)}

    def update(old: Task, reference: str | None) -> None:
        task = supplied.get(old.key, old)
        reports.save_task(db, replace(task, rubric=task.rubric or old.rubric, reference=reference))

    for key, text in references.texts:
        if key in left:
            left.remove(key)
            update(reports.load_task(db, key), text)
    for key in sorted(left):
        old = reports.load_task(db, key)
        update(old, None if references.are_all else old.reference)
