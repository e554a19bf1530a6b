"""Every part of a report that may be a statement, and what its sources say about it."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar

from msgspec import Struct

from drb_async.metrics.citations.words import HAN, STOP_WORDS, plain
from drb_async.metrics.grounding.statements import StatementOutcome
from drb_async.records.pages import DEAD, Link
from drb_async.records.reports import Claim, Report
from drb_async.reports.markdown.extraction import units
from drb_async.reports.markdown.sentences import size
from drb_async.store.listing import StoredClaim

AnyClaim = TypeVar("AnyClaim", Claim, StoredClaim)

_WORD = re.compile(rf"[{HAN}]|[^\W_{HAN}]+")
_CODE = re.compile(r"[=_{}|\\│─→]|\w\(|-[->]|^(?:#|//)")
# What a statement that is not grounded is called: the first of these that any of its sources gives.
_SHORTFALLS: tuple[StatementOutcome, ...] = (
    *("contradicted", "unchecked", "partial", "beyond_local"),
    *("absent", "walled", "dead"),
)


class Candidate(Struct, frozen=True):
    text: str
    start: int
    end: int
    kind: str  # as a unit's, but "title" for a heading or a link that stands alone


def candidates(report: Report) -> list[Candidate]:
    """In reading order. Prose in a code block is among them, since a reader believes it too."""
    found = []
    for unit in units(report.article, report.sources):
        if unit.kind != "code" or (size(unit.text) > 3 and not _CODE.search(unit.text)):
            is_link = report.article.startswith("](", unit.end)
            kind = "title" if is_link or unit.kind == "heading" else unit.kind
            found.append(Candidate(plain(unit.text), unit.start, unit.end, kind))
    return found


def claims_on(found: Sequence[Candidate], claims: Sequence[AnyClaim]) -> list[list[AnyClaim]]:
    """For each candidate, the claims that cover some of it."""
    starts, ends = [one.start for one in found], [one.end for one in found]
    covering: list[list[AnyClaim]] = [[] for _ in found]
    for claim in claims:
        for place in range(bisect_right(ends, claim.start), bisect_left(starts, claim.end)):
            covering[place].append(claim)
    return covering


def outcome_of(candidate: Candidate, claims: Sequence[StoredClaim]) -> StatementOutcome:
    """It is grounded if supported claims hold all its words, so a cited clause or cell carries no other."""
    if not claims:
        return "uncited"
    parts = defaultdict(set)
    for claim in claims:
        parts[claim.text].add(_outcome_of_claim(claim))
    supported = [text for text, outcomes in parts.items() if "grounded" in outcomes]
    if supported and _words(candidate.text) <= _words(plain(" ".join(supported))):
        return "grounded"
    rest = {outcome for outcomes in parts.values() if "grounded" not in outcomes for outcome in outcomes}
    return min(rest, key=_SHORTFALLS.index, default="partial")


def _outcome_of_claim(claim: StoredClaim) -> StatementOutcome:
    if "supported" in (claim.verdict, claim.together):
        return "grounded"
    if claim.link in (None, Link.UNCHECKED) or claim.unfinished:
        return "unchecked"
    if claim.link is not Link.READABLE:
        return "dead" if claim.link in DEAD or claim.link is Link.REFUSED else "walled"
    # `no_claim` is no support: what was found to assert a fact must not escape by it.
    return next((outcome for outcome in _SHORTFALLS if outcome == claim.verdict), "absent")


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold())) - STOP_WORDS
