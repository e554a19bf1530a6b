"""The files of generated reports. They only grow: no report in one is ever changed or dropped."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from msgspec import Struct

from drb_async.errors import UsageError
from drb_async.records.identity import task_key
from drb_async.records.reports import Origin, Task
from drb_async.records.scores import Model

_ELSEWHERE = "Move or remove it, or pass another --to. Reports that this --out has bought come back free."


class GeneratedReport(Struct, frozen=True, omit_defaults=True):
    id: int | str
    prompt: str
    article: str
    generated: Origin
    sources: dict[str, dict[str, str]] = {}


class Agent(Struct, frozen=True):
    """One model at one depth, or the user's own agent, which has none."""

    name: str
    model: str
    depth: int = 0

    def file(self, folder: Path) -> Path:
        return folder / f"{self.name}.jsonl"


def file_name(name: str) -> str:
    return re.sub(r"[^\w.+-]", "-", name)


def agent_of(model: Model, depth: int) -> Agent:
    effort = "" if model.effort in (None, "medium") else f"-{model.effort}"
    return Agent(f"{file_name(model.name)}{effort}-depth-{depth}", str(model), depth)


def read_lines(agent: Agent, folder: Path, tasks: Iterable[Task]) -> dict[str, bytes]:
    """The file's lines by task. Refuses a file that is not this agent's, or that `tasks` could not join."""
    path, lines = agent.file(folder), {}
    keys = {task.id: task.key for task in tasks}
    with explained(path):
        content = path.read_bytes() if path.exists() or path.is_symlink() else b""
    for number, line in enumerate(content.removeprefix(BOM_UTF8).splitlines(), 1):
        if not line.strip():
            continue
        row = _decoded(line)
        origin = row.generated if row else Origin("")
        if row is None or (origin.asked_for or origin.model, origin.depth or 0) != (agent.model, agent.depth):
            raise UsageError(
                f"{path}, line {number}: `generate` did not write this for {agent.name}.\n{_ELSEWHERE}"
            )
        key = task_key(row.prompt)
        if key in lines or keys.get(str(row.id), key) != key:
            fault = "is there twice" if key in lines else "has another prompt now"
            raise UsageError(f"{path}, line {number}: task {row.id} {fault}.\n{_ELSEWHERE}")
        lines[key] = line
    return lines


def check_writable(folder: Path) -> None:
    """Leaves no new folder behind, where `run` would look for reports."""
    with explained(folder), TemporaryDirectory(dir=next(filter(Path.exists, (folder, *folder.parents)))):
        pass


def write_files(folder: Path, lines: Mapping[Agent, Sequence[bytes]]) -> None:
    """None is replaced until all are on disk, so a full disk cannot leave one agent with fewer tasks."""
    with explained(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder, prefix=".") as staging:
            for agent, own in lines.items():
                write_to_disk(agent.file(Path(staging)), b"".join(line + b"\n" for line in own))
            for agent in lines:
                agent.file(Path(staging)).replace(agent.file(folder))


def write_to_disk(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _decoded(line: bytes) -> GeneratedReport | None:
    try:
        return msgspec.json.decode(line, type=GeneratedReport)
    except (ValueError, RecursionError):
        return None


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(
            f"{path}: cannot be used for reports ({error.strerror}).\n"
            "Put that right or pass another --to, and run the same command. Nothing is bought twice."
        ) from None
