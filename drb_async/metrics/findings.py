"""What is wrong with one report, worst first."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from sqlite3 import Connection

from msgspec import Struct

from drb_async.metrics.citations.panel.outcomes import UNREAD, outcome_of
from drb_async.metrics.citations.words import terms
from drb_async.metrics.grounding.figures import GroundingMeasure
from drb_async.metrics.grounding.statements import Statement, stored
from drb_async.metrics.measure import ReportResults
from drb_async.records.pages import LINK_WORDS, Link, Page
from drb_async.records.reports import Report
from drb_async.reports.markdown.extraction import units
from drb_async.store import listing, pages, unchecked
from drb_async.store.listing import StoredClaim

METRICS = ("fact", "audit", "grounding")
KINDS = {
    "contradicted": "Contradicted by the source",
    "absent": "Not in the source",
    "dead": "Dead links",
    "partial": "Partly supported",
    "uncited": "No citation",
    "refused": "Links that were not requested",
    "blocked": "Sites that kept us out",
    "textless": "Sources with no text",
    "beyond_local": "Beyond the local judge",
    "unfinished": "Not checked yet",
}
ABOUT_A_LINK = (*UNREAD, "unfinished")
_QUOTED = 320  # characters
_SENTENCE_END = re.compile(r"\n|(?<=[.!?])\s+(?=[^a-z\d])|(?<=[。！？])")


class Finding(Struct, frozen=True):
    kind: str  # one of KINDS
    claim: str
    line: int | None  # in a Markdown file
    start: int
    end: int
    url: str | None = None
    marker: str = ""
    inherited: bool = False  # the citation stands at another sentence
    quote: str = ""  # the source's words; for `absent`, those that come closest
    reason: str = ""


class Findings(Struct, frozen=True):
    grounded: float | None  # the share of statements; None while too little is checked
    statements: dict[str, int]  # by outcome
    findings: list[Finding]


def findings(db: Connection, report: Report, task: str, *, with_lines: bool) -> Findings:
    statements, claims = stored(db, report.agent, task), listing.claims(db, report.agent, task)
    load = cache(lambda name: pages.load(db, name) if name else None)
    lacking = {page.url: page.detail for page in unchecked.listed(db)}

    def line(start: int) -> int | None:
        return report.article.count("\n", 0, start) + 1 if with_lines else None

    found = [
        Finding(
            *(outcome_of(c), c.text, line(c.start), c.start, c.end, c.url, c.marker, c.inherited),
            *_explained(c, load, lacking.get(c.page or "", "")),
        )
        for c in _faulty(claims, statements)
    ]
    # What no single citation is to blame for, such as the uncited half of a sentence.
    rest = [s for s in statements if s.outcome in KINDS and not any(_overlap(s, one) for one in found)]
    texts = {unit.start: unit.text for unit in units(report.article, report.sources)} if rest else {}
    for one in rest:
        reason = "" if one.outcome == "uncited" else "Its citations do not cover all of it."
        text = texts.get(one.start) or report.article[one.start : one.end]
        found.append(Finding(one.outcome, text, line(one.start), one.start, one.end, reason=reason))
    found.sort(key=lambda one: (list(KINDS).index(one.kind), one.start))
    return Findings(_grounded(db), dict(Counter(one.outcome for one in statements).most_common()), found)


def _grounded(db: Connection) -> float | None:
    results, measure = list(listing.results(db)), GroundingMeasure()
    if not any(result.metric == measure.name for result in results):
        return None
    tally = measure.tally(ReportResults(db, results))
    return measure.figures[measure.headline].value([tally]) if tally else None


def _faulty(claims: Sequence[StoredClaim], statements: Sequence[Statement]) -> Iterator[StoredClaim]:
    """A silent source is no fault where another bears the claim out. A contradiction or a bad link is."""
    supported: dict[tuple[int, str], bool] = defaultdict(bool)
    for claim in claims:
        supported[claim.start, claim.text] |= "supported" in (claim.verdict, claim.together)
    for claim in claims:
        kind, is_settled = outcome_of(claim), supported[claim.start, claim.text]
        is_fact = not claim.inherited or any(_overlap(one, claim) for one in statements)
        if kind == "contradicted" or (kind in KINDS and is_fact and (kind in ABOUT_A_LINK or not is_settled)):
            yield claim


def _overlap(statement: Statement, other: Finding | StoredClaim) -> bool:
    return statement.start < other.end and other.start < statement.end


def _explained(claim: StoredClaim, load: Callable[[str | None], Page | None], lack: str) -> tuple[str, str]:
    """The quote and the reason."""
    page = load(claim.page)
    if claim.link is Link.READABLE:
        return _closest(claim.evidence or (page.text if page else ""), claim.text), claim.reason or ""
    detail = page.detail if page else lack
    if claim.link is None or claim.link is Link.REFUSED:
        return "", detail
    return "", LINK_WORDS[claim.link] + (f": {detail}" if detail else "")


def _closest(text: str, claim: str) -> str:
    """As many sentences as fit in a few lines, by the words that they share with the claim."""
    wanted, sentences = terms(claim), [one.strip() for one in _SENTENCE_END.split(text) if one.strip()]
    shared = [sum(term in lower for term in wanted) for lower in map(str.lower, sentences)]
    order = sorted(range(len(sentences)), key=lambda n: -shared[n])
    kept, size = list[int](), 0
    for n in order:
        size += len(sentences[n])
        if kept and (size > _QUOTED or 2 * shared[n] < shared[order[0]]):
            break
        kept.append(n)
    quote = "".join(
        ("" if n == min(kept) else " " if n - 1 in kept else " … ") + sentences[n] for n in sorted(kept)
    )
    return quote if len(quote) <= 2 * _QUOTED else f"{quote[: 2 * _QUOTED]}…"
