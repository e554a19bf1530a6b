"""Writes results and verdicts."""

from collections.abc import Mapping, Sequence
from sqlite3 import Connection

import msgspec

from drb_async.errors import Cause, Unfinished
from drb_async.records.calls import Job
from drb_async.records.reports import Claim
from drb_async.records.scores import Checked, Label

_REPORT = "agent = ? AND task = ? AND replicate = ?"


def _report(job: Job) -> tuple[str, str, int]:
    return job.agent, job.task, job.replicate


def begin(db: Connection, job: Job, fingerprints: Mapping[str, str]) -> None:
    """Marks the rows that follow as made under each metric's fingerprint."""
    db.executemany(
        """INSERT OR IGNORE INTO results (agent, task, replicate, family, metric, fingerprint, unfinished)
           VALUES (?, ?, ?, ?, ?, ?, ?)""",
        [(*_report(job), job.purpose, *pair, Cause.PENDING) for pair in fingerprints.items()],
    )


def finish(db: Connection, job: Job, outcomes: Mapping[str, msgspec.Struct | Unfinished]) -> None:
    """Ends what `begin` began. A failure never replaces a finished result."""
    for metric, outcome in outcomes.items():
        if isinstance(outcome, Unfinished):
            db.execute(
                f"""UPDATE results SET unfinished = ?, problem = ?
                    WHERE {_REPORT} AND metric = ? AND unfinished IS NOT NULL""",
                (outcome.cause, outcome.detail, *_report(job), metric),
            )
        else:
            db.execute(
                f"""UPDATE results SET unfinished = NULL, problem = '', detail = ?
                    WHERE {_REPORT} AND metric = ?""",
                (msgspec.json.encode(outcome).decode(), *_report(job), metric),
            )


def note_need(db: Connection, job: Job, metric: str) -> None:
    db.execute("REPLACE INTO needs VALUES (?, ?, ?, ?, ?)", (*_report(job), metric, job.purpose))


def save_claims(db: Connection, job: Job, claims: Sequence[Claim]) -> None:
    """Claims that are there already keep their verdicts."""
    stored = db.execute(
        f"SELECT claim, url, page, inherited FROM verdicts WHERE {_REPORT} ORDER BY number", _report(job)
    )
    if stored.fetchall() not in (
        [],
        [(c.text, c.url, c.page, c.inherited) for c in claims],
    ):
        # An upgraded library splits the report differently, so the old numbers mean other claims.
        db.execute(f"DELETE FROM verdicts WHERE {_REPORT}", _report(job))
        db.execute(
            f"UPDATE results SET unfinished = ? WHERE {_REPORT} AND family = ?",
            (Cause.PENDING, *_report(job), job.purpose),
        )
    rows = [(c.text, c.url, c.page, c.inherited, c.start, c.end, c.context, c.marker) for c in claims]
    # One statement, because this thread waits for the interpreter's lock after each.
    columns = ", ".join(f"json_extract(value, '$[{n}]')" for n in range(8))
    db.execute(
        f"""INSERT OR IGNORE INTO verdicts (agent, task, replicate, family, number, claim, url, page,
            inherited, span_start, span_end, context, marker) SELECT ?, ?, ?, ?, key, {columns}
            FROM json_each(?)""",
        (*_report(job), job.purpose, msgspec.json.encode(rows).decode()),
    )


def save_so_far(db: Connection, job: Job, metrics: Sequence[str], detail: msgspec.Struct) -> None:
    """For a report that may be ranked before it is finished."""
    db.executemany(
        f"UPDATE results SET detail = ? WHERE {_REPORT} AND metric = ?",
        [(msgspec.json.encode(detail).decode(), *_report(job), metric) for metric in metrics],
    )


def save_checked(db: Connection, job: Job, outcomes: Sequence[Checked]) -> None:
    """A failure never replaces a verdict."""
    for one in outcomes:
        where = (*_report(job), one.number)
        if one.unfinished and not one.link:
            db.execute(
                f"UPDATE verdicts SET unfinished = ? WHERE {_REPORT} AND number = ? AND link IS NULL",
                (one.unfinished, *where),
            )
        else:
            verdict = msgspec.structs.astuple(one.verdict) if one.verdict else (None,) * 4
            db.execute(
                f"""UPDATE verdicts SET link = ?, verdict = ?, relevant = ?, reason = ?, evidence = ?,
                    together = NULL, unfinished = ? WHERE {_REPORT} AND number = ?""",
                (one.link, *verdict, one.unfinished, *where),
            )


def save_together(db: Connection, job: Job, numbers: Sequence[int], label: Label) -> None:
    db.executemany(
        f"UPDATE verdicts SET together = ? WHERE {_REPORT} AND number = ?",
        [(label, *_report(job), number) for number in numbers],
    )
