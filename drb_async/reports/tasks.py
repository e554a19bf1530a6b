"""A file of tasks, with their criteria in the format of the official criteria.jsonl."""

import math
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from drb_async.errors import UsageError
from drb_async.records.identity import public_id, task_key
from drb_async.records.reports import DIMENSIONS, OWN, Criterion, RaceCriteria, Suite, Task
from drb_async.reports import checklists
from drb_async.reports.fields import ID, PROMPT, Row, as_number, field_key
from drb_async.reports.rows import read_rows

TASK_COLUMNS = (*ID, *PROMPT)
_HAN = re.compile(r"[\u3400-\u9fff]")
_KANA = re.compile(r"[\u3041-\u30fa]")
_WORD = re.compile(r"https?://[!-~]+|[^\W\d_\u3400-\u9fff]+")
_LANGUAGES = {
    **dict.fromkeys(("en", "eng", "english", "英文", "英语"), "en"),
    **dict.fromkeys(("zh", "cn", "zho", "chinese", "中文", "汉语"), "zh"),
}

_WEIGHTS = ("dimension_weight", "dimension_weights")
_CRITERIA = ("criterions", "criteria")
# Four weights that were each rounded to two places may be this far from one.
_ROUNDING = 0.0201


def language_of(text: str) -> str:
    """Chinese prompts are full of English names, so an English word weighs as one Chinese character."""
    han = len(_HAN.findall(text))
    return "zh" if han > len(_WORD.findall(text)) and han > 4 * len(_KANA.findall(text)) else "en"


def read_tasks(path: Path, suite: Suite = OWN) -> list[Task]:
    rows = checklists.with_rows_joined(read_rows(path, TASK_COLUMNS), (ID, PROMPT))
    return distinct_tasks(path, ((row, _task(row, suite)) for row in rows))


def distinct_tasks(path: Path, read: Iterable[tuple[Row, Task]]) -> list[Task]:
    tasks = []
    places: dict[tuple[str, str], str] = {}
    for row, task in read:
        if not task.prompt:
            raise UsageError(f"{row.place}: the prompt is blank. Write it, or remove the row.")
        id = task.id or task.key
        for what, value in (("prompt", task.key), (f"id {id[:60]}", id)):
            if first := places.get((what, value)):
                raise UsageError(f"{first} and {row.place} have the same {what}. Change or remove one.")
            places[what, value] = row.place
        tasks.append(replace(task, id=id))
    if not tasks:
        raise UsageError(f"{path}: the file holds no tasks. Add rows of id and prompt.")
    return tasks


def _task(row: Row, suite: Suite) -> Task:
    prompt = row.text(*PROMPT, required=True).strip()
    stated = unicodedata.normalize("NFKC", row.text("language", "lang")).strip().lower()
    language = _LANGUAGES.get(re.split(r"[\W_]", stated)[0], stated) or language_of(prompt)
    checklists.refuse_unread_criteria(row, (*checklists.FIELDS, *_CRITERIA))
    about = (task_key(prompt), row.id(), prompt, suite, language, row.text("topic").strip())
    return Task(*about, read_race_criteria(row), checklist=checklists.read_checklist(row))


def read_race_criteria(row: Row) -> RaceCriteria | None:
    """None for a row with no criteria. Weights stay as given, so that figures match the harness's."""
    if not row.nested(*_WEIGHTS) and not row.nested(*_CRITERIA):
        return None
    if not row.nested(*_WEIGHTS) and not isinstance(row.nested(*_CRITERIA), dict):
        raise UsageError(
            f'{row.place}: "{row.find(*_CRITERIA)}" is for RACE, with four dimensions and "{_WEIGHTS[0]}".\n'
            'For criteria that a report meets or does not, rename it to "checklist".'
        )
    given = _by_dimension(row, _WEIGHTS)
    weights = {name: _weight(value, f"{row.place}, {_WEIGHTS[0]}.{name}") for name, value in given.items()}
    if abs((total := sum(weights.values())) - 1) > _ROUNDING:
        raise UsageError(f"{row.place}: the weights in {_WEIGHTS[0]} sum to {total:g}. Make them sum to 1.")
    criteria = [
        criterion
        for dimension, items in _by_dimension(row, _CRITERIA).items()
        for criterion in _criteria(dimension, items, f"{row.place}, {_CRITERIA[0]}.{dimension}")
    ]
    return RaceCriteria(weights, tuple(criteria))


def race_criteria_row(task: Task, race_criteria: RaceCriteria) -> dict[str, object]:
    """The official row. Language and topic go with it, so that the file can come back as --tasks."""
    return {
        "id": public_id(task.id),
        "prompt": task.prompt,
        "language": task.language,
        **({"topic": task.topic} if task.topic else {}),
        "dimension_weight": dict(race_criteria.weights),
        "criterions": {
            dimension: [
                {"criterion": c.text, "explanation": c.explanation, "weight": c.weight}
                for c in race_criteria.of(dimension)
            ]
            for dimension in DIMENSIONS
        },
    }


def _by_dimension(row: Row, names: tuple[str, ...]) -> dict[str, Any]:
    row.require(*names)
    value = row.nested(*names)
    given = list(value) if isinstance(value, dict) else []
    if sorted(map(field_key, given)) != sorted(map(field_key, DIMENSIONS)):
        raise UsageError(
            f'{row.place}: "{names[0]}" has {", ".join(given)[:200] or "no dimensions"}.\n'
            f"Make it an object with exactly these: {', '.join(DIMENSIONS)}."
        )
    return {dimension: Row(row.place, value).get(dimension) for dimension in DIMENSIONS}


def _criteria(dimension: str, items: Any, place: str) -> list[Criterion]:
    if not isinstance(items, list) or not items:
        raise UsageError(
            f"{place}: no criteria. Give a list of objects with criterion, explanation and weight."
        )
    criteria = []
    for number, item in enumerate(items, 1):
        row = Row.of(f"{place}, item {number}", item)
        if not (text := row.text("criterion", required=True)):
            raise UsageError(f'{row.place}: "criterion" is blank. Say what is to be judged.')
        criteria.append(
            Criterion(dimension, text, row.text("explanation"), _weight(row.require("weight"), row.place))
        )
    if not 0 < sum(criterion.weight for criterion in criteria) < math.inf:
        raise UsageError(f"{place}: the weights give no mean. Make them sum to 1.")
    return criteria


def _weight(value: object, place: str) -> float:
    weight = as_number(value)
    if not 0 <= weight < math.inf:
        raise UsageError(f"{place}: the weight is {str(value)[:40]}. Give a number from 0 up, such as 0.25.")
    return weight
