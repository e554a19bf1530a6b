"""Labelled claims, and a judge's verdicts on them by the path that a run takes."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct

from drb_async.errors import Unfinished, UsageError
from drb_async.judges.concurrency import attempt, each
from drb_async.metrics.citations.check import Checker
from drb_async.metrics.citations.verdicts import ClaimOutcome
from drb_async.records.calls import Job
from drb_async.records.pages import Link, Page
from drb_async.records.reports import Claim
from drb_async.records.scores import Label
from drb_async.reports.rows import Row, read_rows

# In lower case, without spaces, dashes or underscores.
_SPELLINGS: dict[Label, str] = {
    "supported": "supported support supports complete completelysupport yes y true 1 1.0 1,0 是 对 支持",
    "partial": "partial partly partiallysupported partiallysupport incomplete 部分 部分支持",
    "contradicted": "contradicted contradict contradicts refuted refute refutes 矛盾",
    "absent": "absent irrelevant 未提及 无关",
    "unsupported": "unsupported notsupported no n false 0 0.0 0,0 否 错 不支持",
}
_LABELS = {spelling: label for label, spellings in _SPELLINGS.items() for spelling in spellings.split()}


class Labelled(Struct, frozen=True):
    claim: str
    source: str
    label: Label  # "unsupported" is a no that does not say which kind
    context: str = ""
    title: str = ""
    place: str = ""  # for messages: "labels.csv, line 41"


def read_labelled(path: Path) -> tuple[list[Labelled], int]:
    """The rows that have a label, and how many have none."""
    rows = [_labelled(row) for row in read_rows(path, ("claim", "source", "label"))]
    labelled = [row for row in rows if row]
    if not labelled:
        found = f"none of its {len(rows):,} rows has a label" if rows else "it has no rows"
        raise UsageError(
            f'{path}: {found}.\nEach row needs a "claim", a "source" and a "label" such as yes or no.'
        )
    return labelled, len(rows) - len(labelled)


def label_named(written: object) -> Label | None:
    return _LABELS.get(re.sub(r"[\s_]|(?<=\w)-|[.。]$", "", str(written).casefold()))


def _labelled(row: Row) -> Labelled | None:
    row.require("claim")
    row.require("source")
    if (written := row.get("label")) is None:
        return None
    if (label := label_named(written)) is None:
        raise UsageError(
            f"{row.place}: {str(written)[:40]!r} is not a label.\n"
            "Write supported, partial, contradicted or absent, or just yes or no. A blank skips the row."
        )
    for name in ("claim", "source"):
        if not row.text(name):
            raise UsageError(
                f'{row.place}: "{name}" is empty.\nFill it in, or clear the label to skip the row.'
            )
    return Labelled(
        row.text("claim"), row.text("source"), label, row.text("context"), row.text("title"), row.place
    )


async def judge_labelled(
    checker: Checker, rows: Sequence[Labelled], at_once: int, on_row: Callable[[], object] = lambda: None
) -> list[ClaimOutcome]:
    """For each row a verdict, None if the judge found its source unusable, or why it is unfinished."""
    outcomes: list[ClaimOutcome] = [None] * len(rows)
    waiting = enumerate(rows)

    async def work(_: int) -> None:
        for place, row in waiting:
            job = Job("", "", "calibrate", rank=place)
            page = Page("", Link.READABLE, "pages", row.source, row.title)
            claim = Claim(row.claim, None, context=row.context)
            found = await attempt(checker.judge_page(job, [claim], page, audit=True))
            outcomes[place] = found if isinstance(found, Unfinished) else found[0]
            on_row()

    await each(work, range(min(at_once, len(rows))))
    return outcomes
