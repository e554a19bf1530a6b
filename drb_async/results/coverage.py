"""Pairs whose page we could not get. They are in neither side of any figure."""

from collections.abc import Sequence

from drb_async.errors import UNCHECKED
from drb_async.records.pages import Link
from drb_async.records.scores import CitationCounts
from drb_async.results.figures import Tally, audit_tally, fact_tally
from drb_async.store.listing import StoredClaim, StoredResult

RANKED_FROM = 0.9  # of a report's pairs


def citation_tally(
    result: StoredResult, claims: Sequence[StoredClaim], counts: CitationCounts
) -> Tally | None:
    """None for an unfinished report, unless it lacks only a few pages."""
    audit = result.metric == "audit"
    pairs = [claim for claim in claims if audit or not claim.inherited]
    # A verdict that is marked unfinished is enough for FACT, and the audit wants to look further.
    waiting = [c for c in pairs if result.unfinished and (c.link is None or (audit and c.unfinished))]
    checked = [claim for claim in pairs if claim.link is not Link.UNCHECKED and claim not in waiting]
    if result.unfinished:
        lacks_only_pages = waiting and all(claim.unfinished in UNCHECKED for claim in waiting)
        if not lacks_only_pages or (audit and result.unfinished not in UNCHECKED):
            return None
        if len(checked) < RANKED_FROM * len(pairs):
            return None
    tally = (audit_tally if audit else fact_tally)(checked, counts)
    # With nothing checked, the report must not pass for one that cites nothing.
    return {**(tally if checked or not pairs else dict.fromkeys(tally, 0)), "all_pairs": len(pairs)}
