"""Stored tasks, reports, results and claims. Nothing here writes, or holds the text of many reports."""

from collections.abc import Iterator, Sequence
from sqlite3 import Connection
from typing import Any

import msgspec
from msgspec import Struct

from drb_async.records.pages import Link
from drb_async.records.reports import Claim, Origin, Suite
from drb_async.records.scores import Label


class StoredTask(Struct, frozen=True, array_like=True):
    key: str
    id: str
    suite: Suite
    language: str
    topic: str
    has_prompt: bool = True
    has_race_criteria: bool = False
    has_reference: bool = False
    race_criteria_generated: bool = False
    checklist_digest: str = ""
    groups: tuple[str, ...] = ()  # of its checklist

    @property
    def has_checklist(self) -> bool:
        return bool(self.checklist_digest)


class StoredReport(Struct, frozen=True):
    agent: str
    task: str
    id: str
    digest: str
    characters: int | None  # 0 for an empty report; None for an imported one whose text we never saw
    origin: Origin | None = None
    task_digest: str = ""
    draws: dict[str, int] = {}  # by family, where --force was used


class StoredResult(Struct, frozen=True):
    agent: str
    task: str
    metric: str
    replicate: int
    unfinished: str | None
    problem: str
    detail: str | None  # JSON
    fingerprint: str
    family: str


class StoredClaim(Struct, frozen=True, array_like=True, gc=False):
    text: str
    url: str | None
    inherited: bool
    start: int
    end: int
    context: str
    marker: str
    page: str | None
    link: Link | None
    verdict: Label | None
    relevant: bool | None
    reason: str | None
    evidence: str | None
    together: Label | None
    unfinished: str | None

    @property
    def claim(self) -> Claim:
        return Claim(self.text, self.url, self.inherited, self.start, self.end, self.context, self.marker)


_TASKS = """SELECT task, id, suite, language, topic, prompt != '', rubric NOT NULL, reference NOT NULL,
            rubric_generated, checklist_digest, checklist_groups FROM tasks"""


def _task(row: Sequence[Any]) -> StoredTask:
    return msgspec.convert((*row[:-1], msgspec.json.decode(row[-1])), StoredTask, strict=False)


def tasks(db: Connection) -> list[StoredTask]:
    return list(map(_task, db.execute(f"{_TASKS} ORDER BY task")))


def task(db: Connection, key: str) -> StoredTask:
    return _task(db.execute(f"{_TASKS} WHERE task = ?", (key,)).fetchone())


def reports(db: Connection) -> list[StoredReport]:
    """By agent and id: 2 comes before 10, and numbers before names."""
    rows = db.execute(
        """SELECT agent, task, reports.id, reports.digest, characters, origin, tasks.digest,
           (SELECT json_group_object(family, draw) FROM draws
            WHERE agent = reports.agent AND task = reports.task)
           FROM reports JOIN tasks USING (task)
           ORDER BY agent, iif(reports.id GLOB '*[^0-9]*', reports.id, CAST(reports.id AS INTEGER)), task"""
    )
    decode = msgspec.json.decode
    return [
        StoredReport(
            agent, task, id, digest, size, origin and decode(origin, type=Origin), task_digest, decode(draws)
        )
        for agent, task, id, digest, size, origin, task_digest, draws in rows
    ]


def results(db: Connection, report: tuple[str, str] | None = None) -> Iterator[StoredResult]:
    """A report's results come together, replicate by replicate. `report` is one's agent and task."""
    rows = db.execute(
        f"""SELECT agent, task, metric, replicate, unfinished, problem, detail, fingerprint, family
           FROM results {"WHERE agent = ? AND task = ?" if report else ""}
           ORDER BY agent, task, replicate, metric""",
        report or (),
    )
    return (StoredResult(*row) for row in rows)


def claims(db: Connection, agent: str, task: str, replicate: int = 0) -> list[StoredClaim]:
    rows = db.execute(
        """SELECT claim, url, inherited, span_start, span_end, context, marker, page, link, verdict, relevant,
           reason, evidence, together, unfinished FROM verdicts
           WHERE agent = ? AND task = ? AND replicate = ? ORDER BY number""",
        (agent, task, replicate),
    )
    return msgspec.convert(rows.fetchall(), list[StoredClaim], strict=False)


def fetchers(db: Connection) -> dict[str, int]:
    """How many of the pages that stored claims cite each fetcher gave."""
    return dict(
        db.execute(
            """SELECT fetcher, count(*) FROM pages
               WHERE EXISTS (SELECT 1 FROM verdicts WHERE page = pages.url)
               GROUP BY fetcher ORDER BY fetcher"""
        )
    )


def judged_claims(db: Connection) -> Iterator[tuple[str, str, int]]:
    """The agent, task and number of each claim that the judge weighed against a stored page."""
    return db.execute(
        """SELECT agent, task, number FROM verdicts JOIN pages ON pages.url = page
           WHERE replicate = 0 AND verdict IS NOT NULL AND verdicts.link = 'readable' AND characters > 0"""
    )
