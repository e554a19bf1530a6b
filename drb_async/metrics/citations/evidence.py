"""Chooses what the judge sees of a page. Sizes are in bytes, as in passages.py.

A first look is small. A wider one follows for claims that were not found, and for a page that was taken
for a wall. A contradicted claim gets none, since the judge has seen the passages closest to it.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct

from drb_async.metrics.citations.clutter import has_byline, has_date, is_clutter, without_addresses
from drb_async.metrics.citations.passages import Passage, Passages
from drb_async.metrics.citations.words import language_of_claim, language_of_page
from drb_async.records.reports import Claim

if TYPE_CHECKING:
    from drb_async.metrics.citations.ranking import PassageRanking


class Look(Struct, frozen=True):
    """How much of a page one call may hold."""

    first_claim: int
    each_further_claim: int
    slack: float  # a page within this multiple of the size goes whole, which rules out a further call
    whole_if_foreign: int  # so does one this long in another language, where words cannot find the evidence
    if_quoted: float  # the part of its allowance that a claim needs when one passage has nearly all its words
    with_clutter: bool

    def size(self, claims: int) -> int:
        return self.first_claim + self.each_further_claim * (claims - 1)


FIRST = Look(2_400, 800, 1.5, 8_000, 0.55, with_clutter=False)
WIDER = Look(18_000, 3_000, 1, 60_000, 1, with_clutter=True)

# Shares of a claim's terms that one passage holds.
_FOUND, _QUOTED = 0.5, 0.8
_MASTHEAD = 20  # a page's own date and authors stand within this many passages of its start


class Excerpt(Struct, frozen=True):
    passages: list[Passage]
    whole: bool


class EvidenceFinder:
    def __init__(self, text: str) -> None:
        self._text = without_addresses(text)
        self._page = Passages(self._text)
        self._clutter: dict[int, bool] = {}
        self._rankings: dict[Claim, PassageRanking] = {}
        self._translated: dict[Claim, PassageRanking] = {}

    def whole(self) -> Excerpt:
        return Excerpt(self._page.quote(range(len(self._page))), whole=True)

    def excerpt(self, claims: Sequence[Claim], look: Look) -> Excerpt:
        """The page's opening, its date and authors, and each claim's best passages."""
        page, size = self._page, look.size(len(claims))
        if page.size <= look.slack * size:
            return self.whole()
        if page.size <= look.whole_if_foreign and any(map(self._is_foreign, claims)):
            return self.whole()
        chosen = {0, *self._masthead}
        for claim in claims:
            allowance = self._allowance(claim, look, size) / len(claims)
            for number in (self._translated.get(claim) or self._ranking(claim)).order():
                if allowance <= 0:
                    break
                if number not in chosen and (look.with_clutter or not self._is_clutter(number)):
                    chosen.add(number)
                    allowance -= page.size_of(number)
        return Excerpt(page.quote(chosen), whole=len(chosen) == len(page))

    def needs_translation(self, claims: Sequence[Claim]) -> bool:
        """Even the wider look cannot hold the page, so it must be searched in its own language."""
        return self._page.size > WIDER.whole_if_foreign and any(map(self._is_foreign, claims))

    def search_also(self, claim: Claim, translation: str) -> None:
        self._translated[claim] = self._page.ranking(Claim(f"{translation} {claim.text}", None))

    @cached_property
    def _masthead(self) -> list[int]:
        top = [self._page.text_of(number) for number in range(min(_MASTHEAD, len(self._page)))]
        return [next((n for n, text in enumerate(top) if has(text)), 0) for has in (has_date, has_byline)]

    def _is_clutter(self, number: int) -> bool:
        if number not in self._clutter:
            self._clutter[number] = is_clutter(self._page.text_of(number))
        return self._clutter[number]

    def _allowance(self, claim: Claim, look: Look, size: int) -> float:
        if self._is_foreign(claim):
            return max(size, look.whole_if_foreign / 2)
        return size * look.if_quoted if self._ranking(claim).matched >= _QUOTED else size

    def _is_foreign(self, claim: Claim) -> bool:
        """The page is in another language, and no passage of it has most of the claim's words."""
        return self._ranking(claim).matched < _FOUND and language_of_claim(claim.text) != self._language

    @cached_property
    def _language(self) -> str:
        return language_of_page(self._text)

    def _ranking(self, claim: Claim) -> "PassageRanking":
        if claim not in self._rankings:
            self._rankings[claim] = self._page.ranking(claim)
        return self._rankings[claim]
