"""The official harness's prompts, read from its source files without running them, and their replies."""

import ast
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from drb_async.benchmarks.source import checked_template, filled, parsed, plain_string
from drb_async.errors import UsageError
from drb_async.records.identity import digest

REPOSITORY = "Ayanami0730/deep_research_bench"
COMMIT = "469cce54ea7f6a63c163d3d9fec879cf289ec484"
_CLEANING_OF_JUNE_2025 = "5d8b044b39fd764d70c9211197496d73"

Stage = Literal["clean", "score", "extract", "deduplicate", "validate"]
_Place = tuple[str, str]  # a file and a variable

_FACT_NAMES = ("prompt_template_en", "prompt_template")
# Where the English and the Chinese prompt stand.
_PLACES: dict[Stage, list[_Place]] = {
    "clean": [("prompt/clean_prompt.py", f"clean_article_prompt_{code}") for code in ("en", "zh")],
    "score": [(f"prompt/score_prompt_{code}.py", "generate_merged_score_prompt") for code in ("en", "zh")],
    "extract": [("utils/extract.py", name) for name in _FACT_NAMES],
    "deduplicate": [("utils/deduplicate.py", name) for name in _FACT_NAMES],
    "validate": [("utils/validate.py", name) for name in _FACT_NAMES],
}
PROMPT_FILES = tuple(dict.fromkeys(file for places in _PLACES.values() for file, _ in places))
_FIELDS: dict[Stage, set[str]] = {
    "clean": {"article"},
    "score": {"task_prompt", "article_1", "article_2", "criteria_list"},
    "extract": {"report_text"},
    "deduplicate": {"statements"},
    "validate": {"reference", "statements"},
}
_WAY_OUT = f"Restore it, or pass --benchmark with a clone of https://github.com/{REPOSITORY} at {COMMIT[:7]}."

T = TypeVar("T")
# Models copy Markdown's escapes, such as \>, which JSON does not have. A doubled backslash is JSON's own.
_ESCAPE = re.compile(r"""(\\\\)|\\(?=[!#-.:-@\[\]-`{-~])""")


class Prompts(Struct, frozen=True):
    """Plain data, so that it can travel to a worker that has no checkout."""

    texts: dict[Stage, tuple[str, str]] = {}  # English and Chinese

    def fill(self, stage: Stage, language: str, **values: str) -> str:
        return filled(self.template(stage, language), **values)

    def template(self, stage: Stage, language: str) -> str:
        return self.texts[stage][language == "zh"]

    def hash(self, stages: Iterable[Stage]) -> str:
        """Of the strings alone: a change to the code around them changes no result."""
        return digest(*(self.texts[stage] for stage in stages))

    def outdated(self) -> tuple[str, ...]:
        """Notices about the cleaning prompt."""
        notice = (
            "This checkout has the cleaning prompt of June 2025, which the leaderboard has replaced. "
            f"Update it to commit {COMMIT[:7]} for a comparable figure."
        )
        return (notice,) if self.hash(["clean"]) == _CLEANING_OF_JUNE_2025 else ()


def read_prompts(folder: Path, stages: Iterable[Stage]) -> Prompts:
    texts: dict[Stage, tuple[str, str]] = {}
    for stage in stages:
        english, chinese = (_template(folder / file, name, _FIELDS[stage]) for file, name in _PLACES[stage])
        texts[stage] = english, chinese
    return Prompts(texts)


def check_prompt_files(folder: Path) -> None:
    for name in PROMPT_FILES:
        if not any(isinstance(statement, ast.Assign) for statement in parsed(folder / name).body):
            raise UsageError(f"{name} holds no prompt.")


def _template(path: Path, name: str, fields: set[str]) -> str:
    try:
        return checked_template(path, name, plain_string(path, name), fields)
    except UsageError as error:
        raise UsageError(f"{error}\n{_WAY_OUT}") from None


def json_in(reply: str, kind: type[T]) -> T:
    """The whole reply, or its fenced block. A bracket in prose, as in "see [1]", is no answer.

    Raises ValueError for anything else. Numbers may come in quotes.
    """
    text = reply.strip()
    if not text.startswith(("[", "{")):
        text = text.partition("```")[2].rpartition("```")[0].removeprefix("json").removeprefix("JSON")
    if not text:
        raise ValueError("it holds no JSON")
    return msgspec.json.decode(_ESCAPE.sub(r"\1", text), type=kind, strict=False)
