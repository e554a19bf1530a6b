"""Puts the user's reports, tasks and references into run.db."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from sqlite3 import Connection

from msgspec import Struct
from msgspec.structs import replace

from drb_async.benchmarks import BENCHMARKS, DRB, Checkout, OnDownload, chosen, find, read_task_file
from drb_async.errors import UsageError
from drb_async.records.identity import task_key
from drb_async.records.reports import OWN, Report, Task
from drb_async.reports.matching import Match, Matcher
from drb_async.results.display import counted
from drb_async.settings import Settings
from drb_async.store import listing, notes, reports
from drb_async.sweep.references import choose_references, if_it_exists

ReportSource = Callable[[], Iterable[Report]]
_MOST_IDS = 10


class Known(Struct, frozen=True):
    tasks: list[Task]  # the user's own first
    checkouts: list[Checkout]


class Intake(Struct, frozen=True):
    agents: list[str]
    notices: list[str]
    # By task: why its reports may not be judged on it, such as a prompt that nearly matches.
    near: dict[str, str]


def known_tasks(
    db: Connection, settings: Settings, source: ReportSource | None, on_download: OnDownload | None = None
) -> Known:
    """A benchmark is downloaded if it is named, or for a report in `source` whose task we do not have."""
    tasks_file = remembered_tasks_file(db, settings)
    tasks = read_task_file(tasks_file) if tasks_file else []
    # A forgotten or moved file must not turn its tasks into new ones, whose scores are bought again.
    supplied = [replace(task, reference=None) for task in reports.supplied_tasks(db)]
    latest, *earlier = chosen(db, settings)
    first = find(latest, download=bool(settings.benchmark), on_download=on_download)
    if first is None and source and not _all_known(source(), [*tasks, *supplied]):
        try:
            first = find(latest, download=True, on_download=on_download)
        except UsageError as error:
            raise UsageError(
                f"{error}\nList all your own prompts in --tasks FILE; a file of reports will do."
            ) from None
    checkouts = list(filter(None, [first, *(find(choice, download=False) for choice in earlier)]))
    for checkout in checkouts:
        tasks += (its_own := checkout.tasks())
        with notes.editing(db) as kept:
            kept.data |= checkout.hashes()
            if checkout.benchmark is DRB:
                kept.benchmark_tasks = len(its_own)
    return Known([*tasks, *supplied], checkouts)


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
        if not (report.prompt or settings.benchmark or settings.tasks):
            _require_one_benchmark(report, match.task, stored)
        key = _stored_namesake(match, stored) or match.task.key
        if key not in seen:
            seen.add(key)
            reports.save_task(db, match.task)
        reports.save_report(db, report, key)
        answered[report.agent].append(key)
        if match.kind:
            alike[report.agent, match.kind].append((report.id, match.notice or match.near))
        near |= {key: match.near} if match.near else {}
        if report.has_checklist and not (match.task.checklist or match.task.race_criteria):
            near.setdefault(
                key,
                f"{report.place}: it has a checklist, and those are read from --tasks.\n"
                "Pass this file as --tasks too, or remove the field.",
            )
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
    suites = {task.key: task.suite for task in listing.tasks(db)} | {
        t.key: t.suite for t in reversed(known.tasks)
    }
    for agent, tasks in answered.items():
        if gone := reports.keep_only(db, agent, [*tasks, *_in_other_benchmarks(tasks, suites)]):
            notices.append(
                f"{agent}: its results lose {counted(gone, 'report')}, which its file no longer has."
            )
    _forget(db, settings, notices)
    reports.drop_unused_tasks(db)
    _update_tasks(db, settings, known)
    notices += _of_other_benchmarks(db, {key for keys in answered.values() for key in keys})
    return Intake(sorted(answered), notices, near)


def _of_other_benchmarks(db: Connection, answered: set[str]) -> Iterator[str]:
    """About tasks that pass for the user's own, and are those of a benchmark on this disk."""
    own = [t for t in listing.tasks(db) if t.key in answered and t.suite == OWN]
    bare = [
        t for t in own if not (t.has_checklist or (t.has_race_criteria and not t.race_criteria_generated))
    ]
    for benchmark in BENCHMARKS if bare else ():
        if benchmark is DRB or not (checkout := find((benchmark, None), download=False)):
            continue
        theirs = {key for task in checkout.tasks() for key in (task.key, f"id:{task.id}")}
        if found := [task for task in bare if task.key in theirs]:
            yield (
                f"{len(found):,} of the tasks seem to be {benchmark.title}'s. "
                f"To score them on its checklists, add --benchmark {benchmark.name}."
            )


def _grouped(agent: str, found: list[tuple[str, str]]) -> str:
    """`found` has each report's id and notice. The first speaks for the rest."""
    (_, first), *rest = found
    if not rest:
        return first
    ids = ", ".join(id for id, _ in rest[:_MOST_IDS]) + (", ..." if rest[_MOST_IDS:] else "")
    return f"{first}\nLikewise {len(rest):,} more of {agent}'s reports, {len(found):,} in all (ids {ids})."


def remembered_tasks_file(db: Connection, settings: Settings) -> Path | None:
    """The one given, else the one remembered if it still exists."""
    with notes.editing(db) as kept:
        kept.tasks_file = str(settings.tasks.resolve()) if settings.tasks else kept.tasks_file
    return settings.tasks or if_it_exists(kept.tasks_file)


def _require_one_benchmark(report: Report, task: Task, stored: dict[str, listing.StoredTask]) -> None:
    if task.suite != OWN and any(
        t.id == task.id and t.suite not in (OWN, task.suite) for t in stored.values()
    ):
        raise UsageError(
            f"{report.place}: the report has no prompt, and two benchmarks have a task {task.id}.\n"
            "Say which one these reports answer, with --benchmark NAME."
        )


def _in_other_benchmarks(answered: list[str], suites: dict[str, str]) -> list[str]:
    """An agent's file for one benchmark leaves its reports on the others in place."""
    replaced = {suites[key] for key in answered}
    if replaced <= {DRB.suite, OWN}:  # a changed prompt moves a report between these two
        replaced = {DRB.suite, OWN}
    return [key for key, suite in suites.items() if suite not in replaced]


def _all_known(given: Iterable[Report], tasks: list[Task]) -> bool:
    keys, ids = {task.key for task in tasks}, {task.id for task in tasks}
    # A file such as draft.md answers no task of the default benchmark, which numbers them.
    return all(
        task_key(report.prompt) in keys if report.prompt else report.id in ids or not report.id.isdecimal()
        for report in given
    )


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
    references = choose_references(db, settings, known.checkouts, supplied.values())
    left = {task.key for task in listing.tasks(db)}

    def update(old: Task, reference: str | None) -> None:
        task = supplied.get(old.key, old)
        reports.save_task(
            db, replace(task, race_criteria=task.race_criteria or old.race_criteria, reference=reference)
        )

    for key, text in references.texts:
        if key in left:
            left.remove(key)
            update(reports.load_task(db, key), text)
    for key in sorted(left):
        old = reports.load_task(db, key)
        update(old, None if references.are_all else old.reference)
