"""Which files hold which agent's reports."""

import glob
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from drb_async.errors import UsageError
from drb_async.reports.documents import DOCUMENTS
from drb_async.reports.fields import ARTICLE, ID, PROMPT, Row, field_key
from drb_async.reports.rows import DATA_SUFFIXES, read_rows
from drb_async.reports.saved import holds_report, is_bare_reply

# One report to a file. Where a report was saved in several formats, the first is read.
_TEXTS = (".md", ".markdown", *DOCUMENTS, ".txt")
_DEEPEST = 3
_NOT_A_REPORT = re.compile(
    r"[.~].*|__\w+__|__MACOSX|node_modules|(readme|license|changelog|contributing)([._-].*)?", re.IGNORECASE
)
_ATTACHMENTS = re.compile(
    r"sources|docs|documents|pages|papers|figures|images|assets|.*_files", re.IGNORECASE
)
_REPORT = re.compile(
    r"((final|full|research|storm_gen)[ _-]?)*(report|article|answer|response|output|result|final)"
    r"([ _-](final|polished))?|index|(最终|研究)?报告",
    re.IGNORECASE,
)
_WORKING_FILE = re.compile(r"plan|outline|todo|prompt|question|query", re.IGNORECASE)
_ABOUT = re.compile(r"[._-][^\W\d_]+\.json$")  # 7.judge.json is about 7.md
_SIDE_FILE = re.compile(
    r"(?<![a-z])(scores?|eval(uation)?s?|metrics|grades|stats|summary|config|meta(data)?|usage"
    r"|sources|citations|manifest|logs)$",
    re.IGNORECASE,
)
_TASK = re.compile(r"((task|q|query|question|id|idx|sample|prompt)[ _-]?)?\d+", re.IGNORECASE)
_UNSAFE_NAME = re.compile(
    r"[\x00-\x1f\x7f-\x9f/\\\ud800-\udfff]|^[.\s]|[.\s]$"
    + (r'|[<>:"|?*]|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)' if os.name == "nt" else ""),
    re.IGNORECASE,
)


class Found(NamedTuple):
    agent: str
    place: Path  # what names the agent
    files: dict[Path, str]  # each with the id that its name or its folder gives


class AgentNames:
    """Names become folders, also on file systems that ignore letter case."""

    def __init__(self) -> None:
        self._places: dict[str, tuple[str, str]] = {}

    def add(self, name: str, place: str) -> None:
        if not name or _UNSAFE_NAME.search(name) or len(name.encode()) > 200:
            raise UsageError(
                f"{place}: {name[:60]!r} cannot name an agent, because the name becomes a folder.\n"
                "Use up to 200 bytes, with no slash or control character and no dot or space at either end."
            )
        key = unicodedata.normalize("NFC", name).casefold()
        if key in self._places:
            first, first_place = self._places[key]
            case = "" if first == name else " (letter case does not count)"
            raise UsageError(
                f'{first_place} and {place} both name the agent "{first}"{case}.\nRename or leave out one.'
            )
        self._places[key] = name, place


def is_text(path: Path) -> bool:
    """Whether the file is one report, and not rows."""
    return path.suffix.lower() in _TEXTS


def find_agents(paths: Sequence[Path], article_field: str | None = None) -> dict[str, dict[Path, str]]:
    """Each agent's files, and the id of a report in one that has none of its own."""
    names = AgentNames()
    agents: dict[str, dict[Path, str]] = {}
    for name, place, files in _given(paths, article_field):
        # A file that is given both by itself and with its folder is no rival to itself.
        if name not in agents or [f.resolve() for f in agents[name]] != [f.resolve() for f in files]:
            names.add(name, str(place))
            agents[name] = files
    return dict(sorted(agents.items()))


def _given(paths: Sequence[Path], article_field: str | None) -> Iterator[Found]:
    folders: dict[Path, list[Path]] = defaultdict(list)
    for path in dict.fromkeys(match for given in paths for match in _matches(given)):
        if not path.is_dir():
            folders[path.parent].append(path)
        elif found := _Search(article_field).agents(path):
            yield from found
        else:
            raise UsageError(
                f"{path}: the folder holds no reports. Add JSONL, CSV, Markdown, DOCX, HTML or PDF files."
            )
    # The shell turns */report.md and agent/*.md into loose files.
    alone = [files[0] for files in folders.values() if len(files) == 1 and _is_one_report(files[0])]
    namesakes: dict[str, int] = defaultdict(int)
    for file in alone:
        namesakes[file.stem] += 1
    tasks = [
        file
        for file in alone
        if not _TASK.fullmatch(file.stem)
        and (namesakes[file.stem] > 1 or _TASK.fullmatch(_name(file.parent)))
    ]
    yield from _by_task_folder(tasks)
    for file in tasks:
        del folders[file.parent]
    for folder, files in folders.items():
        yield from _in_data(folder, [file for file in files if not is_text(file)])
        texts = [file for file in files if is_text(file)]
        if len(texts) == 1 and not texts[0].stem.isdecimal():
            yield _by_file(texts[0])
        elif texts:
            yield _by_folder(folder, [f for f in texts if not _NOT_A_REPORT.fullmatch(f.name)] or texts)


def _matches(path: Path) -> list[Path]:
    """Patterns come unexpanded from drb.toml, from Python and from the shells of Windows."""
    if os.path.exists(path):  # noqa: PTH110  Path.exists raises on a name that is too long.
        return [path]
    if found := sorted(glob.glob(str(path), recursive=True)):  # noqa: PTH207
        return list(map(Path, found))
    raise UsageError(f"{path}: no such file or folder. Check the path, which starts from {Path.cwd()}.")


class _Search:
    """Finds the agents under one folder."""

    def __init__(self, article_field: str | None) -> None:
        self._article_field = article_field

    def agents(self, folder: Path) -> list[Found]:
        found, tasks = self._under(folder, _DEEPEST)
        return found + list(_by_task_folder(tasks))

    def _under(self, folder: Path, depth: int) -> tuple[list[Found], list[Path]]:
        """The agents, and the reports that have a task's folder to themselves."""
        inner, files = _entries(folder)
        reports = {entry: report for entry in inner if depth and (report := _task_report(entry))}
        beside = {file.name for entry in reports for file in _entries(entry)[1]}
        found, tasks = [], list(reports.values())
        for entry in (entry for entry in inner if depth and entry not in reports):
            # A task whose agent failed has the other files, and no report.
            failed = reports and (
                _TASK.fullmatch(entry.name) or beside & {f.name for f in _entries(entry)[1]}
            )
            agents, deeper = self._under(entry, depth - 1)
            if agents and reports and not failed:
                raise _unclear(folder, tasks[0], agents[0].place)
            if failed and (
                stray := [f for a in agents for f in a.files if is_text(f) and f.name not in beside]
            ):
                raise _unclear(folder, tasks[0], stray[0])
            found += [] if failed else agents
            tasks += deeper
        if reports and (stray := [file for file in files if file.suffix.lower() in _TEXTS[:2]]):
            raise _unclear(folder, tasks[0], stray[0])
        own = self._own(folder, files, found[0].place if found else tasks[0] if tasks else None)
        if own and reports:
            raise _unclear(folder, tasks[0], next(iter(own[0].files)))
        return own + found, tasks

    def _own(self, folder: Path, files: list[Path], below: Path | None) -> list[Found]:
        texts = [file for file in files if is_text(file)]
        data = [file for file in files if file.suffix.lower() in DATA_SUFFIXES]
        if texts or below or len(data) > 1:
            stems = {file.stem for file in texts}
            data = [file for file in data if _ABOUT.sub("", file.name) not in stems]
            data = [file for file in data if not self._is_side_file(file)]
        markdown = [file for file in texts if file.suffix.lower() in _TEXTS[:2]]
        if markdown and (other := data[0] if data else below):
            raise UsageError(
                f"{folder}: holds both Markdown ({markdown[0].name}) and other reports ({other.name}).\n"
                f'Name the files that you mean, such as "{folder / "*.md"}", or move them to a new folder.'
            )
        if data or below or (not markdown and _ATTACHMENTS.fullmatch(folder.name)):
            return list(_in_data(folder, data))
        texts = [file for file in texts if file.suffix.lower() != ".txt"] or texts
        if markdown and all(_TASK.fullmatch(file.stem) for file in markdown):
            texts = [file for file in texts if _TASK.fullmatch(file.stem)]
        return [_by_folder(folder, _one_format(texts))] if texts else []

    def _is_side_file(self, file: Path) -> bool:
        """Scores and settings. A file that may be reports under another field's name is read, and refused."""
        named = bool(_SIDE_FILE.search(file.stem))
        try:
            row = next(read_rows(file, (*ID, *PROMPT, *ARTICLE)), None)
        except UsageError:
            return named
        if row is None or holds_report(row, self._article_field):
            return named and row is None
        ids = set(map(field_key, ID))
        figures = any(_is_figure(value) for name, value in row.fields.items() if field_key(name) not in ids)
        return named or (figures and row.likely("article") is None)


def _is_figure(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_is_figure, value.values()))
    return isinstance(value, int | float) or bool(re.fullmatch(r"-?\d+([.,]\d+)?", str(value)))


def _entries(folder: Path) -> tuple[list[Path], list[Path]]:
    try:
        entries = sorted(entry for entry in folder.iterdir() if not _NOT_A_REPORT.fullmatch(entry.name))
        # The outputs of a run are not input.
        inner = [entry for entry in entries if entry.is_dir() and not (entry / "run.db").exists()]
        files = [entry for entry in entries if not entry.is_dir()]
    except OSError as error:
        raise UsageError(
            f"{error.filename}: cannot be read ({error.strerror}). Check its permissions."
        ) from None
    if folder.resolve().parent.name == "test_data":
        files = [file for file in files if file.name != "reference.jsonl"]
    return inner, files


def _task_report(folder: Path) -> Path | None:
    """The report, if the folder is a task's: its file is named like a report, or the folder like a task."""
    files = _entries(folder)[1]
    texts = _one_format([file for file in files if is_text(file)])
    if any(_TASK.fullmatch(file.stem) for file in files if is_text(file) or file.suffix == ".json"):
        return None
    reports = [file for file in texts if _REPORT.fullmatch(file.stem)]
    saved = (f for f in files if _REPORT.fullmatch(f.stem) or _TASK.fullmatch(folder.name))
    reports = reports or [f for f in saved if not is_text(f) and (row := _only_row(f)) and holds_report(row)]
    finished = [file for file in texts if not _WORKING_FILE.fullmatch(file.stem)]
    is_namesake = [file.stem for file in texts] == [folder.name]
    if not reports and (_TASK.fullmatch(folder.name) or finished != texts or is_namesake):
        reports = [file for file in finished if file.suffix.lower() != ".txt"] or finished
        # Beside folders with a report, one without it is a task that failed.
        near = [*_entries(folder.parent)[0], *_entries(folder)[0]] if reports else []
        others = (file for other in near for file in other.glob("*.*") if is_text(file))
        reports = [] if any(_REPORT.fullmatch(file.stem) for file in others) else reports
    if len(reports) > 1:
        raise _unclear(folder.parent, *reports[:2])
    return reports[0] if reports else None


def _unclear(folder: Path, report: Path, other: Path) -> UsageError:
    return UsageError(
        f"{folder}: it is not clear which files are the reports, {report} or {other}.\n"
        f'Name them by a pattern. For one agent with a folder for each task: "{folder / "*" / report.name}"'
    )


def _one_format(texts: list[Path]) -> list[Path]:
    worst_first = sorted(texts, key=lambda file: -_TEXTS.index(file.suffix.lower()))
    return sorted({file.stem: file for file in worst_first}.values())


def _only_row(file: Path) -> Row | None:
    with suppress(UsageError):
        if file.suffix.lower() == ".json" and len(rows := list(islice(read_rows(file), 2))) == 1:
            return rows[0]
    return None


def _is_one_report(file: Path) -> bool:
    return is_text(file) or _only_row(file) is not None


def _in_data(folder: Path, files: list[Path]) -> Iterator[Found]:
    """Each file is an agent, unless each holds one report, on a task of its own."""
    if files and all(file.suffix.lower() == ".json" and file.stem.isdecimal() for file in files):
        yield _by_folder(folder, files)
        return
    tasks = set()
    for file in files if len(files) > 1 else ():
        if (row := _only_row(file)) is None:
            break
        with suppress(UsageError):
            tasks.add(str(file) if is_bare_reply(row) else row.text(*PROMPT) or row.id() or str(file))
    yield from [_by_folder(folder, files)] if len(tasks) == len(files) > 1 else map(_by_file, files)


def _by_task_folder(reports: list[Path]) -> Iterator[Found]:
    """The task is the last folder whose name varies, as in AGENT/TASK/output/report.md."""
    folders = {file: Path(os.path.abspath(file.parent)) for file in reports}  # noqa: PTH100
    while len(reports) > 1 and len(names := {folder.name for folder in folders.values()}) == 1:
        if _TASK.fullmatch(name := names.pop()) or not name:
            break
        folders = {file: folder.parent for file, folder in folders.items()}
    agents: dict[Path, dict[Path, str]] = defaultdict(dict)
    for file, folder in sorted(folders.items(), key=lambda pair: (len(pair[1].name), pair[1].name)):
        agents[folder.parent][file] = folder.name
    yield from (Found(folder.name, folder, files) for folder, files in agents.items())


def _by_file(file: Path) -> Found:
    return Found(file.stem, file, {file: file.stem})


def _by_folder(folder: Path, files: list[Path]) -> Found:
    in_order = sorted(files, key=lambda file: (len(file.stem), file.name))
    return Found(_name(folder), folder, {file: file.stem for file in in_order})


def _name(folder: Path) -> str:
    return Path(os.path.abspath(folder)).name  # noqa: PTH100  A link keeps its name.
