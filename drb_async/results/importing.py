"""Takes the official harness's results/ folder into an --out."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from sqlite3 import Connection
from statistics import fmean

from msgspec.structs import replace

from drb_async.errors import Unfinished, UsageError
from drb_async.judges.models import SIZE, parse_model
from drb_async.records.calls import Job
from drb_async.records.reports import Report, Task
from drb_async.records.scores import FAMILY, Checked, CitationCounts, Family, Method, Metric, Model, RaceScore
from drb_async.reports.matching import Matcher
from drb_async.reports.rows import Row, read_rows
from drb_async.results import harness
from drb_async.results.display import counted, some
from drb_async.results.folder import written_by_us
from drb_async.results.official import ROWS, Public
from drb_async.settings import Settings
from drb_async.store import file, importing, listing, notes, pages, reports, scores

_Outcome = RaceScore | CitationCounts | Unfinished
_UNKNOWN = Model("unknown")
_OPTIONS: dict[Family, str] = {"race": "--race-judge", "citations": "--judge"}


def import_results(
    source: Path, out: Path, *, judge: str | None, race_judge: str | None, benchmark_tasks: Sequence[Task]
) -> list[str]:
    """Returns what the user should know, such as which rows are missing. Bad input changes nothing."""
    files, notices = _find(source)
    specs: dict[Family, str | None] = {"race": race_judge, "citations": judge}
    judges = {
        family: parse_model(spec, None, SIZE[family], Settings()) if spec else None
        for family, spec in specs.items()
    }
    with file.changing(out) as db:
        _refuse_to_mix(db, out)
        # Without the benchmark at hand, an earlier import's tasks must not turn into the user's own.
        known = [*benchmark_tasks, *(task for task in reports.every_task(db) if task.suite == "benchmark")]
        replaced = [path for metric, agent, path in files if importing.forget(db, agent, metric)]
        importing.drop_uncited_pages(db)
        notices += [f"{path} replaces the rows that were imported before." for path in replaced]
        earlier = {result.metric for result in listing.results(db)}
        for metric in dict.fromkeys(metric for metric, _, _ in files):
            _remember(db, out, FAMILY[metric], judges[FAMILY[metric]], joins_others=metric in earlier)
        for metric, agent, path in files:
            notices += _import_file(db, metric, agent, path, known)
        reports.drop_unused_tasks(db)
        with notes.editing(db) as kept:
            kept.metrics = tuple(m for m in FAMILY if m in earlier or any(m == found[0] for found in files))
    if not known:
        notices.append(
            "The benchmark's tasks are not at hand, so topics and missing rows are unknown. "
            "To have them, import again with --benchmark FOLDER."
        )
    return notices


def _find(source: Path) -> tuple[list[tuple[Public, str, Path]], list[str]]:
    """`source` may also be the checkout that holds results/."""
    root = source if any((source / metric).is_dir() for metric in ROWS) else source / "results"
    files, notices = [], []
    for metric, name in ROWS.items():
        for folder in sorted(filter(Path.is_dir, (root / metric).glob("[!.]*"))):
            if not (folder / name).is_file():
                notices.append(f"{folder}: no {name}, so it is left out. A .txt file alone has no rows.")
            elif written_by_us(root, f"{metric}/{folder.name}/{name}"):
                # It would come out under the official names, whatever protocol made it.
                notices.append(f"{folder / name} is drb_async's own output, so it is left out.")
            else:
                files.append((metric, folder.name, folder / name))
    if not files:
        raise UsageError(
            "\n".join([f"{source}: no results of the official harness.", *notices[:3]])
            + f"\nGive the folder that holds race/AGENT/{ROWS['race']} or fact/AGENT/{ROWS['fact']}."
        )
    return files, notices


def _refuse_to_mix(db: Connection, out: Path) -> None:
    if reports.agents(db) and not notes.read(db).imported:
        raise UsageError(
            f"{out} holds a run of drb_async, which imported results must not join.\n"
            "Pass another --out. `compare` sets two of them side by side."
        )


def _remember(db: Connection, out: Path, family: Family, told: Model | None, *, joins_others: bool) -> None:
    new = Method("official", told or _UNKNOWN, imported=True)
    if joins_others and (old := notes.read(db).methods.get(family)) and old != new:
        same = (
            f"leave out {_OPTIONS[family]}"
            if old.judge == _UNKNOWN
            else f"pass {_OPTIONS[family]} {old.judge}"
        )
        raise UsageError(
            f"{out} holds other agents' results whose judge is {old.judge}, and this one is {new.judge}.\n"
            f"If it was the same judge, {same}. Otherwise pass another --out."
        )
    with notes.editing(db) as kept:
        kept.methods[family] = new


def _import_file(db: Connection, metric: Metric, agent: str, path: Path, known: Sequence[Task]) -> list[str]:
    matcher = Matcher(known)
    tasks: dict[str, Task] = {}
    outcomes: dict[str, list[_Outcome]] = defaultdict(list)
    for row in read_rows(path):
        if not (id := row.id()):
            raise row.missing("id")
        report = Report(agent, id, row.text("prompt"), row.text("article"), place=row.place)
        # Under the agent's name, the matcher would refuse the repeated rows that the harness does write.
        task = matcher.match(replace(report, agent=row.place)).task
        job = Job(agent, task.key, FAMILY[metric])
        if task.key not in tasks:
            tasks[task.key] = task
            reports.save_task(db, task)
            importing.add_report(db, report, task.key)
            scores.begin(db, job, [metric], "imported")
        own = outcomes[task.key]
        if metric == "race":
            own.append(harness.race_outcome(row))
        else:
            own.append(own[0] if own else _save_sources(db, job, row))
    final = {key: _merged(own) for key, own in outcomes.items()}
    for key, outcome in final.items():
        scores.finish(db, Job(agent, key, FAMILY[metric]), [metric], outcome)
    once = "by the mean of its rows" if metric == "race" else "by its first row"
    troubles = {
        "not in the benchmark, and ranked apart": [k for k in tasks if known and tasks[k].suite == "own"],
        "left out of the ranking, as a judge call failed": [
            k for k in tasks if isinstance(final[k], Unfinished)
        ],
        f"repeated; here each counts once, {once}": [k for k in tasks if len(outcomes[k]) > 1],
    }
    return [
        *_missing(path, tasks, known),
        *(
            f"{path}: {counted(len(keys), 'task')} {what} (id {some((tasks[k].id for k in keys), 10)})."
            for what, keys in troubles.items()
            if keys
        ),
    ]


def _merged(outcomes: Sequence[_Outcome]) -> _Outcome:
    found = [one.relative for one in outcomes if isinstance(one, RaceScore) and one.relative]
    if not found:
        return outcomes[0]
    return RaceScore({name: fmean(one[name] for one in found) for name in found[0]})


def _missing(path: Path, found: Collection[str], known: Sequence[Task]) -> Iterator[str]:
    benchmark = {task.key: task.id for task in known}
    missing = [id for key, id in benchmark.items() if key not in found]
    if not found:
        yield f"{path}: it has no rows."
    elif 0 < len(missing) < len(benchmark):
        have = f"{len(benchmark) - len(missing)} of the {len(benchmark)} benchmark tasks"
        yield f"{path}: it has {have}. The rest are left out of the ranking (id {some(missing, 10)})."


def _save_sources(db: Connection, job: Job, row: Row) -> CitationCounts | Unfinished:
    sources = list(harness.sources(row))
    scores.save_claims(db, job, [claim for source in sources for claim in source.claims])
    checked: list[Checked] = []
    outcome: CitationCounts | Unfinished = CitationCounts()
    for source in sources:
        # Saving another agent's copy of a page would withdraw the verdicts on the first.
        if source.page and pages.link_of(db, source.page.url) is None:
            pages.save(db, source.page)
        numbers = range(len(checked), len(checked) + len(source.claims))
        if isinstance(source.verdicts, Unfinished):
            outcome = source.verdicts
            checked += [Checked(number, None, unfinished=outcome.cause) for number in numbers]
        else:
            checked += [Checked(n, source.link, v) for n, v in zip(numbers, source.verdicts, strict=True)]
    scores.save_checked(db, job, checked)
    return outcome
