"""Which files hold which agent's reports."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from drb_async.errors import UsageError
from drb_async.reports.documents import DOCUMENTS
from drb_async.reports.rows import DATA_SUFFIXES

_MARKDOWN_SUFFIXES = (".md", ".markdown")
_DEEPEST = 3
_NOT_A_REPORT = re.compile(
    r"[.~].*|__\w+__|__MACOSX|node_modules|(readme|license|changelog|contributing)([._-].*)?", re.IGNORECASE
)
_UNSAFE_NAME = re.compile(
    r"[\x00-\x1f\x7f-\x9f/\\\ud800-\udfff]|^[.\s]|[.\s]$"
    + (r'|[<>:"|?*]|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)' if os.name == "nt" else ""),
    re.IGNORECASE,
)

Found = tuple[str, Path, tuple[Path, ...]]  # the agent, what names it, and its files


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


def is_markdown(path: Path) -> bool:
    return path.suffix.lower() in (*_MARKDOWN_SUFFIXES, ".txt", *DOCUMENTS)


def find_agents(paths: Sequence[Path]) -> dict[str, tuple[Path, ...]]:
    """Each agent's files, without reading them."""
    names = AgentNames()
    agents: dict[str, tuple[Path, ...]] = {}
    for name, place, files in _given(paths):
        # A file that is given both by itself and with its folder is no rival to itself.
        if name not in agents or [f.resolve() for f in agents[name]] != [f.resolve() for f in files]:
            names.add(name, str(place))
            agents[name] = files
    return dict(sorted(agents.items()))


def _given(paths: Sequence[Path]) -> Iterator[Found]:
    loose: dict[Path, list[Path]] = {}
    for path in dict.fromkeys(paths):
        if os.path.isdir(path):  # noqa: PTH112  Path.is_dir raises on a name that is too long.
            if not (found := list(_in_folder(path, _DEEPEST))):
                raise UsageError(
                    f"{path}: the folder holds no reports. Add JSONL, JSON, CSV or Markdown files."
                )
            yield from found
        elif not os.path.exists(path):  # noqa: PTH110
            raise UsageError(
                f"{path}: no such file or folder. Check the path, which starts from {Path.cwd()}."
            )
        elif is_markdown(path):
            loose.setdefault(path.parent, []).append(path)
        else:
            yield path.stem, path, (path,)
    # The shell turns agent/*.md into loose files, which mean what their folder means.
    for folder, files in loose.items():
        if len(files) == 1 and not files[0].stem.isdecimal():
            yield files[0].stem, files[0], (files[0],)
        else:
            yield _one_agent(folder, [f for f in files if not _NOT_A_REPORT.fullmatch(f.name)] or files)


def _in_folder(folder: Path, depth: int) -> Iterator[Found]:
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
    data = [file for file in files if file.suffix.lower() in DATA_SUFFIXES]
    if data and all(file.suffix.lower() == ".json" and file.stem.isdecimal() for file in data):
        found = [_one_agent(folder, data)]
    else:
        found = [(file.stem, file, (file,)) for file in data]
    found += [agent for entry in inner if depth for agent in _in_folder(entry, depth - 1)]
    markdown = [file for file in files if file.suffix.lower() in _MARKDOWN_SUFFIXES]
    if markdown and found:
        raise UsageError(
            f"{folder}: holds both Markdown ({markdown[0].name}) and other reports ({found[0][1].name}).\n"
            "Name the files that you mean, or give the Markdown reports a folder of their own."
        )
    if not found and (texts := markdown or [file for file in files if is_markdown(file)]):
        found = [_one_agent(folder, texts)]
    yield from found


def _one_agent(folder: Path, files: list[Path]) -> Found:
    in_order = sorted(files, key=lambda file: (len(file.stem), file.name))
    return Path(os.path.abspath(folder)).name, folder, tuple(in_order)  # noqa: PTH100  A link keeps its name.
