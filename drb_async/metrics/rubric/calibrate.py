"""Criteria for people to label, and a judge's verdicts on them by the path that a run takes."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from sqlite3 import Connection

from msgspec import Struct

from drb_async.errors import Unfinished, UsageError
from drb_async.judges.concurrency import attempt, each
from drb_async.judges.judge import Judge
from drb_async.metrics.citations.calibrate import label_named
from drb_async.metrics.rubric.judging import Questions
from drb_async.records.calls import Job
from drb_async.records.identity import digest
from drb_async.records.reports import Checklist, Item, Report
from drb_async.reports.checklists import read_items
from drb_async.reports.fields import ARTICLE, PROMPT
from drb_async.reports.rows import Row, read_rows
from drb_async.store import listing, reports

_COLUMNS = ("criterion", "label", *ARTICLE)
_OF_ONE_REPORT = 10  # criteria in a sample. Whoever labels one has to read the whole report
_CELL = 15_000  # characters: Excel cuts a cell at 32,767 UTF-16 units
_WORDS = {
    "met": "met",
    "满足": "met",
    "unmet": "unmet",
    "notmet": "unmet",
    "不满足": "unmet",
    "未满足": "unmet",
}
_YES_OR_NO = {"supported": "met", "unsupported": "unmet"}


class LabelledCriterion(Struct, frozen=True):
    prompt: str
    article: str
    item: Item
    label: str


def sampled(db: Connection, size: int, seed: int) -> list[dict[str, object]]:
    """A long report goes on in the columns report_2, report_3 and so on."""
    return list(islice(_in_random_order(db, seed), size))


def _in_random_order(db: Connection, seed: int) -> Iterator[dict[str, object]]:
    judged = {(r.agent, r.task) for r in listing.results(db) if r.metric == "rubric" and not r.unfinished}
    for agent, key in sorted(judged, key=lambda report: digest(seed, *report)):
        task, [report] = reports.load_with_reports(db, key, [agent])
        assert task.checklist
        text = report.article + report.source_list
        parts = (text[start : start + _CELL] for start in range(0, len(text), _CELL))
        cells = {"report" if n == 1 else f"report_{n}": part for n, part in enumerate(parts, 1)}
        for item in sorted(task.checklist.items, key=lambda one: digest(seed, agent, one))[:_OF_ONE_REPORT]:
            asked = {"criterion": item.criterion, "weight": item.weight, "label": ""}
            yield asked | {"prompt": task.checklist.question or task.prompt} | cells


def holds_criteria(path: Path) -> bool:
    first = next(read_rows(path, ("claim", "source", *_COLUMNS)), None)
    return bool(first and first.find("criterion") and not first.find("claim"))


def read_labelled_criteria(path: Path) -> tuple[list[LabelledCriterion], int]:
    """The rows that have a label, and how many have none."""
    rows = [_labelled(row) for row in read_rows(path, _COLUMNS)]
    if not (labelled := [row for row in rows if row]):
        raise UsageError(f'{path}: none of its {len(rows):,} rows has a "label".\nWrite met or unmet.')
    return labelled, len(rows) - len(labelled)


def _labelled(row: Row) -> LabelledCriterion | None:
    if (written := row.get("label")) is None:
        return None
    word = re.sub(r"[\W_]", "", str(written).casefold())
    if not (label := _WORDS.get(word) or _YES_OR_NO.get(label_named(written) or "")):
        raise UsageError(
            f"{row.place}: {str(written)[:40]!r} is not a label.\n"
            "Write met or unmet, or just yes or no. A fault is met if it is there. A blank skips the row."
        )
    more = (row.text(name) for name in row.fields if re.fullmatch(r"report_\d+", name))
    if not (article := row.text(*ARTICLE, required=True) + "".join(more)):
        raise UsageError(
            f"{row.place}: the report is empty.\nFill it in, or clear the label to skip the row."
        )
    [item] = read_items([{"criterion": row.get("criterion"), "weight": row.get("weight")}], row.place)
    return LabelledCriterion(row.text(*PROMPT), article, item, label)


async def judge_criteria(
    judge: Judge, rows: Sequence[LabelledCriterion], at_once: int, on_row: Callable[[], object]
) -> list[str | Unfinished]:
    """A report's criteria are asked together, as in a run."""
    places = defaultdict(list)
    for place, row in enumerate(rows):
        places[row.prompt, row.article].append(place)
    outcomes: dict[int, str | Unfinished] = {}
    waiting = enumerate(places.items())

    async def work(_: int) -> None:
        for rank, ((prompt, article), own) in waiting:
            checklist = Checklist(tuple(rows[place].item for place in own))
            questions = Questions(prompt, checklist, Report("", "", prompt, article))
            found = await attempt(questions.ask(judge, Job("", "", "calibrate", rank), "standard"))
            for n, place in enumerate(own):
                outcomes[place] = found if isinstance(found, Unfinished) else found[n].verdict
                on_row()

    await each(work, range(min(at_once, len(places))))
    return [outcomes[place] for place in range(len(rows))]
