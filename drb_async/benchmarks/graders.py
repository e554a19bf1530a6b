"""The prompts of DRACO's and DeepResearch Bench II's own graders, read from their pinned source."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from drb_async.benchmarks.checklists import DRACO, DRB2
from drb_async.benchmarks.download import OnDownload, cached
from drb_async.benchmarks.source import checked_template, parsed, plain_string
from drb_async.errors import UsageError


class GraderPrompt(Struct, frozen=True):
    """Plain data, so that it can travel to a worker."""

    template: str
    system: str = ""


@dataclass
class Grader:
    repository: str
    revision: str
    file: str
    read: Callable[[Path], GraderPrompt]

    def __post_init__(self) -> None:
        self.files: tuple[str, ...] = (self.file,)

    def url(self, file: str) -> str:
        return f"https://raw.githubusercontent.com/{self.repository}/{self.revision}/{file}"

    def check(self, folder: Path) -> None:
        self.read(folder / self.file)

    def prompt(self, on_download: OnDownload | None) -> GraderPrompt:
        """Never from a user's copy, which may be of another commit."""
        way_out = f"Try again, pass --protocol fast, or save {self.url(self.file)} as {{}}/{self.file}."
        folder = cached(self, way_out, download=True, on_download=on_download)
        assert folder
        return self.read(folder / self.file)


def _read_draco(path: Path) -> GraderPrompt:
    template = _f_string(path, "user_prompt").replace("{query_text}", _f_string(path, "query_text"))
    fields = {"criterion_type", "requirement", "query", "to_grade"}
    return GraderPrompt(
        checked_template(path, "user_prompt", template, fields), plain_string(path, "DEFAULT_SYSTEM_PROMPT")
    )


def _read_drb2(path: Path) -> GraderPrompt:
    name = "PROMPT_TEMPLATE"
    return GraderPrompt(checked_template(path, name, plain_string(path, name), {"paper", "rubric"}))


def _f_string(path: Path, name: str) -> str:
    """The one that is assigned to `name`, as a template. `{a.b}` becomes `{b}`."""
    for node in ast.walk(parsed(path)):
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == name:
            for text in (inner for inner in ast.walk(node) if isinstance(inner, ast.JoinedStr)):
                return "".join(
                    str(part.value).replace("{", "{{").replace("}", "}}")
                    if isinstance(part, ast.Constant)
                    else f"{{{ast.unparse(part).strip('{}').rpartition('.')[2]}}}"
                    for part in text.values
                )
    raise UsageError(f"{path}: {name} is not set to an f-string, and the file is never run.")


GRADERS = {
    DRACO.suite: Grader(
        "The-LLM-Data-Company/rubric",
        "eb0755a1c4682cd20c490550bd6260ccea8bafe0",
        "src/rubric/autograders/per_criterion_grader.py",
        _read_draco,
    ),
    DRB2.suite: Grader("imlrz/DeepResearch-Bench-II", DRB2.revision, "run_evaluation.py", _read_drb2),
}
