"""The lines of criterion_verdicts.jsonl."""

from collections.abc import Iterable, Iterator
from sqlite3 import Connection

import msgspec

from drb_async.metrics.registry import BUILT_IN
from drb_async.records.identity import public_id
from drb_async.store import listing, notes, reports, viewing
from drb_async.store.listing import StoredReport


def criterion_rows(db: Connection, given: Iterable[StoredReport]) -> Iterator[dict[str, object]]:
    """By report, metric and the criterion's place in its task."""
    metrics = notes.read(db).metrics
    for report in given:
        for metric in metrics:
            yield from report_criterion_rows(db, report.agent, report.task, metric)


def report_criterion_rows(db: Connection, agent: str, task: str, metric: str) -> Iterator[dict[str, object]]:
    known = BUILT_IN.get(metric)
    if not (known and known.has_criteria and (stored := viewing.detail(db, agent, task, metric))):
        return
    report = reports.load_report(db, agent, task)
    assert report
    about = {
        "agent": agent,
        "id": public_id(report.id),
        "suite": listing.task(db, task).suite,
        "metric": metric,
    }
    for number, one in enumerate(known.criteria(msgspec.json.decode(stored, type=known.detail), report), 1):
        yield about | {"number": number} | msgspec.structs.asdict(one) | {"passages": list(one.passages)}
