"""Writes the official harness's result files, and takes its results/ folder into an --out."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from sqlite3 import Connection

from msgspec import Struct
from msgspec.structs import replace

from drb_async.benchmarks.drb import DRB, TASK_COUNT
from drb_async.errors import Unfinished, UsageError
from drb_async.judges.models import parse_model
from drb_async.metrics.harness import HarnessMeasure
from drb_async.metrics.measure import Run
from drb_async.metrics.protocol import Family
from drb_async.metrics.registry import FAMILIES, MEASURES
from drb_async.records.calls import Job
from drb_async.records.identity import public_id
from drb_async.records.reports import OWN, Report, Task
from drb_async.records.scores import Method, Model
from drb_async.reports.matching import Matcher
from drb_async.reports.rows import read_rows
from drb_async.results.display import counted, some
from drb_async.results.folder import Folder, json_lines, written_by_us
from drb_async.settings import Settings
from drb_async.store import file, listing, notes, pages, reports, scores, work

_MEASURES = [measure for measure in MEASURES if isinstance(measure, HarnessMeasure)]
_UNKNOWN = Model("unknown")


def write_harness_files(
    db: Connection, run: Run, agent: str, place: str, first_suite: str, folder: Folder
) -> None:
    """For the agent's own judged tasks. Own tasks must not dilute a figure that may be submitted."""
    size = notes.read(db).benchmark_tasks or TASK_COUNT
    for measure in _MEASURES:
        parts = defaultdict(list)
        for task in filter(measure.listed(run, agent).__contains__, run.reports[agent]):
            if (suite := run.tasks[task].suite) in (DRB.suite, OWN):
                parts[".own" if suite == OWN != first_suite and not run.imported else ""].append(task)
        for part, tasks in parts.items():
            mark = _mark(run, measure, agent, tasks, size)
            rows_name, text_name = folder.free(
                f"{measure.name}/{place}/{measure.rows_file.replace('.', f'{part}.')}",
                f"{measure.name}/{place}/{measure.name}_result{mark}{part}.txt",
            )
            folder.write(rows_name, json_lines(_row(db, run, measure, agent, task) for task in tasks))
            folder.write(text_name, [measure.means(db, run, agent, tasks).encode()])


def _mark(run: Run, measure: HarnessMeasure, agent: str, tasks: Sequence[str], size: int) -> str:
    """People submit the .txt files, and only the name can say how one was made."""
    method = run.methods[measure.family]
    if method.imported:
        return ""
    if method.protocol != "official":
        return f".{method.protocol}"
    if run.tasks[tasks[0]].suite != DRB.suite or measure.is_custom(run):
        return ".official-custom"
    finished = run.unfinished.get((measure.name, agent), {}).keys().isdisjoint(tasks)
    return "" if finished and len(tasks) == size else ".official-partial"


def _row(db: Connection, run: Run, measure: HarnessMeasure, agent: str, task: str) -> dict[str, object]:
    report = reports.load_report(db, agent, task)
    assert report is not None
    id = run.tasks[task].id if run.tasks[task].suite == DRB.suite else report.id
    return {"id": public_id(id), "prompt": report.prompt} | measure.row(db, run, task, report)


def import_results(
    source: Path, out: Path, judges: Mapping[str, str | None], benchmark_tasks: Sequence[Task]
) -> list[str]:
    """Returns what the user should know, such as which rows are missing. Bad input changes nothing.

    `judges` has the models that the user named, by each family's `judge_option`.
    """
    files, notices = _find(source)
    with file.changing(out) as db:
        _refuse_to_mix(db, out)
        # Without the benchmark at hand, an earlier import's tasks must not turn into the user's own.
        known = [*benchmark_tasks, *(task for task in reports.every_task(db) if task.suite == DRB.suite)]
        replaced = [path for measure, agent, path in files if work.forget_imported(db, agent, measure.name)]
        pages.drop_uncited_pages(db)
        notices += [f"{path} replaces the rows that were imported before." for path in replaced]
        earlier = {result.metric for result in listing.results(db)}
        new = dict.fromkeys(measure for measure, _, _ in files)
        for measure in new:
            family = FAMILIES[measure.family]
            _remember(db, out, family, judges.get(family.judge_option), joins_others=measure.name in earlier)
        for measure, agent, path in files:
            notices += _import_file(db, measure, agent, path, known)
        reports.drop_unused_tasks(db)
        with notes.editing(db) as kept:
            kept.metrics = tuple(m.name for m in _MEASURES if m.name in earlier or m in new)
    if not known:
        notices.append(
            "The benchmark's tasks are not at hand, so topics and missing rows are unknown. "
            "To have them, import again with --benchmark FOLDER."
        )
    return notices


def _find(source: Path) -> tuple[list[tuple[HarnessMeasure, str, Path]], list[str]]:
    """`source` may also be the checkout that holds results/."""
    root = source if any((source / m.name).is_dir() for m in _MEASURES) else source / "results"
    files, notices = [], []
    for measure in _MEASURES:
        name = measure.rows_file
        for folder in sorted(filter(Path.is_dir, (root / measure.name).glob("[!.]*"))):
            if not (folder / name).is_file():
                notices.append(f"{folder}: no {name}, so it is left out. A .txt file alone has no rows.")
            elif written_by_us(root, f"{measure.name}/{folder.name}/{name}"):
                # It would come out under the official names, whatever protocol made it.
                notices.append(f"{folder / name} is drb_async's own output, so it is left out.")
            else:
                files.append((measure, folder.name, folder / name))
    if not files:
        wanted = " or ".join(f"{measure.name}/AGENT/{measure.rows_file}" for measure in _MEASURES)
        raise UsageError(
            "\n".join([f"{source}: no results of the official harness.", *notices[:3]])
            + f"\nGive the folder that holds {wanted}."
        )
    return files, notices


def _refuse_to_mix(db: Connection, out: Path) -> None:
    if reports.agents(db) and not notes.read(db).imported:
        raise UsageError(
            f"{out} holds a run of drb_async, which imported results must not join.\n"
            "Pass another --out. `compare` sets two of them side by side."
        )


def _remember(db: Connection, out: Path, family: Family, spec: str | None, *, joins_others: bool) -> None:
    judge = parse_model(spec, None, family.size, Settings()) if spec else _UNKNOWN
    new, option = Method("official", judge, imported=True), f"--{family.judge_option.replace('_', '-')}"
    if joins_others and (old := notes.read(db).methods.get(family.name)) and old != new:
        same = f"leave out {option}" if old.judge == _UNKNOWN else f"pass {option} {old.judge}"
        raise UsageError(
            f"{out} holds other agents' results whose judge is {old.judge}, and this one is {new.judge}.\n"
            f"If it was the same judge, {same}. Otherwise pass another --out."
        )
    with notes.editing(db) as kept:
        kept.methods[family.name] = new


def _import_file(
    db: Connection, measure: HarnessMeasure, agent: str, path: Path, known: Sequence[Task]
) -> list[str]:
    matcher = Matcher(known)
    tasks: dict[str, Task] = {}
    outcomes: dict[str, list[Struct | Unfinished | None]] = defaultdict(list)
    for row in read_rows(path):
        if not (id := row.id()):
            raise row.missing("id")
        report = Report(agent, id, row.text("prompt"), row.text("article"), place=row.place)
        # Under the agent's name, the matcher would refuse the repeated rows that the harness does write.
        task = matcher.match(replace(report, agent=row.place)).task
        job = Job(agent, task.key, measure.family)
        if task.key not in tasks:
            tasks[task.key] = task
            reports.save_task(db, task)
            reports.import_report(db, report, task.key)
            scores.begin(db, job, {measure.name: "imported"})
        outcomes[task.key].append(measure.read(db, job, row, repeated=bool(outcomes[task.key])))
    final = {key: measure.merged(own) for key, own in outcomes.items()}
    for key, outcome in final.items():
        scores.finish(db, Job(agent, key, measure.family), {measure.name: outcome})
    problems = {
        "not in the benchmark, and ranked apart": [k for k in tasks if known and tasks[k].suite == OWN],
        "left out of the ranking, as a judge call failed": [
            k for k in tasks if isinstance(final[k], Unfinished)
        ],
        f"repeated; here each counts once, {measure.repeated_rows}": [
            k for k in tasks if len(outcomes[k]) > 1
        ],
    }
    return [
        *_missing(path, tasks, known),
        *(
            f"{path}: {counted(len(keys), 'task')} {what} (id {some((tasks[k].id for k in keys), 10)})."
            for what, keys in problems.items()
            if keys
        ),
    ]


def _missing(path: Path, found: Collection[str], known: Sequence[Task]) -> Iterator[str]:
    benchmark = {task.key: task.id for task in known}
    missing = [id for key, id in benchmark.items() if key not in found]
    if not found:
        yield f"{path}: it has no rows."
    elif 0 < len(missing) < len(benchmark):
        have = f"{len(benchmark) - len(missing)} of the {len(benchmark)} benchmark tasks"
        yield f"{path}: it has {have}. The rest are left out of the ranking (id {some(missing, 10)})."
