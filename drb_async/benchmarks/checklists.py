"""The benchmarks whose tasks have checklists: where each is published, its rows, and its switches."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from drb_async.errors import UsageError
from drb_async.records.identity import task_key
from drb_async.records.reports import Blocked, Task
from drb_async.records.scores import Model
from drb_async.reports.checklists import checklist_of, read_items
from drb_async.reports.rows import Row, read_rows
from drb_async.reports.tasks import distinct_tasks, language_of


@dataclass(kw_only=True, eq=False)
class ChecklistBenchmark:
    name: str
    title: str
    home: str
    revision: str
    urls: Mapping[str, str]  # by file, the tasks first
    row_fields: tuple[str, ...]  # by which its file is known. The last holds the criteria
    read_row: Callable[[Row], Task]
    task_count: int
    judge: Model | None  # that of its published figures, if it can still be asked
    clipped: bool  # a task's score stops at 0
    published_as: tuple[str, ...]

    def __post_init__(self) -> None:
        self.suite, self.files = self.name, tuple(self.urls)

    def owns(self, row: Row) -> bool:
        *plain, nested = self.row_fields
        return all(map(row.find, plain)) and isinstance(row.nested(nested), list | dict)

    def url(self, file: str) -> str:
        return self.urls[file]

    def tasks(self, path: Path) -> list[Task]:
        file = path / self.files[0] if path.is_dir() else path
        return distinct_tasks(file, ((row, self.read_row(row)) for row in read_rows(file)))

    def references(self, folder: Path) -> Iterator[tuple[str, str]]:
        return iter(())

    def check(self, folder: Path) -> None:
        if (count := len(self.tasks(folder))) != self.task_count:
            raise UsageError(f"{self.files[0]} has {count} of the {self.task_count} tasks.")


def _task(row: Row, suite: str, id: str, prompt: str, topic: str) -> Task:
    text = row.text(prompt, required=True).strip()
    language = row.text("language") or language_of(text)
    return Task(task_key(text), row.id(id), text, suite, language, row.text(topic))


def _draco_task(row: Row) -> Task:
    place = f"{row.place}, answer"
    if not isinstance(sections := Row.of(place, row.nested("answer")).require("sections"), list):
        raise UsageError(f'{place}: "sections" is not a list. Use the file as DRACO publishes it.')
    items = (
        item
        for section in (Row.of(f"{place}, section {n}", one) for n, one in enumerate(sections, 1))
        for item in read_items(section.require("criteria"), section.place, section.text("title", "id"))
    )
    return replace(_task(row, "draco", "id", "problem", "domain"), checklist=checklist_of(items, place))


def _drb2_task(row: Row) -> Task:
    content = Row.of(f"{row.place}, content", row.nested("content"))
    # Their harness keeps verdicts by the criterion's text, so a repeated one counts once, in its last group.
    items = {item.criterion: item for item in read_items(content.require("rubric"), content.place)}
    try:
        blocked = msgspec.convert(content.get("blocked") or None, Blocked | None)
    except msgspec.ValidationError as error:
        raise UsageError(f'{content.place}: "blocked" cannot be read ({error}).') from None
    checklist = checklist_of(items.values(), content.place)
    checklist = replace(checklist, question=content.text("task"), blocked=blocked)
    return replace(_task(row, "drb2", "idx", "prompt", "theme"), checklist=checklist)


def _researchrubrics_task(row: Row) -> Task:
    place = f"{row.place}, rubrics"
    checklist = checklist_of(read_items(row.nested("rubrics"), place), place)
    return replace(_task(row, "researchrubrics", "sample_id", "prompt", "domain"), checklist=checklist)


_HUB, _GITHUB = "https://huggingface.co/datasets", "https://raw.githubusercontent.com"
_DRACO = "ce076749809027649ebd331bcb70f42bf720d387"
_DRB2 = "dfb5670418bc64185d63ff9c060617d087360454"
_SCALE = "85de3115053d1453ed612caacf4a405edc1ad756"

DRACO = ChecklistBenchmark(
    name="draco",
    title="DRACO",
    home=f"{_HUB}/perplexity-ai/draco",
    revision=_DRACO,
    urls={"test.jsonl": f"{_HUB}/perplexity-ai/draco/resolve/{_DRACO}/test.jsonl"},
    row_fields=("id", "problem", "answer"),
    read_row=_draco_task,
    task_count=100,
    judge=Model("gemini", "gemini-3.1-pro-preview", "low"),
    clipped=True,
    published_as=("perplexity-ai/draco", "2602.11685"),
)
DRB2 = ChecklistBenchmark(
    name="drb2",
    title="DeepResearch Bench II",
    home="https://github.com/imlrz/DeepResearch-Bench-II",
    revision=_DRB2,
    urls={
        "tasks_and_rubrics.jsonl": f"{_GITHUB}/imlrz/DeepResearch-Bench-II/{_DRB2}/tasks_and_rubrics.jsonl"
    },
    row_fields=("idx", "prompt", "content"),
    read_row=_drb2_task,
    task_count=132,
    judge=Model("openai", "gpt-5.5", "medium"),
    clipped=True,
    published_as=("deepresearch-bench-ii", "2601.08536"),
)
RESEARCHRUBRICS = ChecklistBenchmark(
    name="researchrubrics",
    title="ResearchRubrics",
    home=f"{_HUB}/ScaleAI/researchrubrics",
    revision=_SCALE,
    urls={"processed_data.jsonl": f"{_HUB}/ScaleAI/researchrubrics/resolve/{_SCALE}/processed_data.jsonl"},
    row_fields=("sample_id", "prompt", "domain", "rubrics"),
    read_row=_researchrubrics_task,
    task_count=101,
    judge=None,
    clipped=False,
    published_as=("scaleai/researchrubrics", "scaleapi/researchrubrics", "2511.07685"),
)
BY_SUITE = {benchmark.suite: benchmark for benchmark in (DRACO, DRB2, RESEARCHRUBRICS)}


def is_clipped(suite: str) -> bool:
    return suite not in BY_SUITE or BY_SUITE[suite].clipped
