"""The lines of claims.jsonl."""

from collections.abc import Iterable, Iterator
from sqlite3 import Connection

from drb_async.records.identity import public_id
from drb_async.records.reports import Claim
from drb_async.store import listing
from drb_async.store.listing import StoredReport


def claim_fields(agent: str, id: str, claim: Claim) -> dict[str, object]:
    """What is known of a claim before it is judged."""
    return {
        "agent": agent,
        "id": public_id(id),
        "claim": claim.text,
        "url": claim.url,
        "inherited": claim.inherited,
        "marker": claim.marker,
        "start": claim.start,
        "end": claim.end,
        "context": claim.context,
    }


def claim_rows(db: Connection, given: Iterable[StoredReport]) -> Iterator[dict[str, object]]:
    """By report and place in it. Those of unfinished reports are here too."""
    for report in given:
        yield from report_claim_rows(db, report.agent, report.task, report.id)


def report_claim_rows(db: Connection, agent: str, task: str, id: str) -> Iterator[dict[str, object]]:
    for one in listing.claims(db, agent, task):
        yield claim_fields(agent, id, one.claim) | {
            "link": one.link and one.link.value,
            "verdict": one.verdict,
            "relevant": one.relevant,
            "reason": one.reason,
            "evidence": one.evidence,
            "together": one.together,
            "unfinished": one.unfinished,
        }
