"""Ranks a page's passages for a claim: BM25 for passages of one length.

This is a sweep's hottest code, so it works on arrays. Scores are integers, which every machine orders alike.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from drb_async.metrics.citations.words import terms
from drb_async.records.reports import Claim

_MOST_TERMS = 120
_FEW_TERMS = 6
_CANDIDATES = 30
_BEST = 3
_SEEN = 40  # percent: what a term is still worth once a chosen passage holds it
_NEAR = np.array([10, 15, 25, 40, 0, 40, 25, 15, 10])  # percent of a passage's score that its neighbours get

_LETTER, _DIGIT, _WIDE, _ANY = 1, 2, 3, 4
_KINDS = bytes(
    _LETTER * bytes([b]).isalpha() + _DIGIT * bytes([b]).isdigit() + _WIDE * (b >= 0xC0) for b in range(256)
)
_KIND_OF = np.frombuffer(_KINDS, np.uint8)


class Index:
    """Every start of a word, a number or a character beyond ASCII, as one sorted integer each.

    Its high bytes are the text from there on, as many as fit beside its passage's number.
    """

    def __init__(self, data: bytes, bounds: Sequence[int]) -> None:
        """`bounds` are where the passages of `data` start, and where the last one ends."""
        self._passages = len(bounds) - 1
        self._width = (64 - self._passages.bit_length()) // 8
        self._number = np.uint64(256 ** (8 - self._width) - 1)
        kinds = np.frombuffer(b"\0" + data.translate(_KINDS), np.uint8)
        starts = np.flatnonzero((kinds[1:] != kinds[:-1]) & (kinds[1:] != 0))
        keys = np.ndarray(len(data), ">u8", data.lower() + bytes(8), strides=(1,))[starts].astype(np.uint64)
        keys &= ~self._number
        keys |= np.repeat(np.arange(self._passages, dtype=np.uint64), np.diff(starts.searchsorted(bounds)))
        keys.sort()
        self._keys = keys

    def holding(self, wanted: Sequence[str]) -> NDArray[np.bool_]:
        """For each term, the passages that have it: as a whole number or short word, or at a word's start."""
        needles = [term.encode()[: self._width] for term in wanted]
        ends = b"".join([needle.ljust(8, pad) for needle in needles for pad in (b"\0", b"\xff")])
        first, last = self._keys.searchsorted(np.frombuffer(ends, ">u8").astype(np.uint64)).reshape(-1, 2).T
        counts = last - first
        rows = np.repeat(np.arange(len(needles)), counts)
        hits = self._keys[np.arange(len(rows)) + (last - counts.cumsum())[rows]]

        shifts = np.array([56 - 8 * len(needle) for needle in needles], np.uint64)
        following = _KIND_OF[(hits >> shifts[rows]).astype(np.uint8)]
        ended = following != np.array([self._may_not_follow(needle) for needle in needles], np.uint8)[rows]
        held = np.zeros((len(needles), self._passages), np.bool_)
        held[rows[ended], hits[ended] & self._number] = True
        return held

    def _may_not_follow(self, needle: bytes) -> int:
        """19 is not in 1997, nor "ai" in "aim". A longer word is a stem."""
        if needle[:1].isdigit() and len(needle) < self._width:
            return _DIGIT
        return _LETTER if len(needle) < 3 else _ANY


class PassageRanking:
    def __init__(self, index: Index, claim: Claim) -> None:
        wanted = terms(claim.text)
        if len(wanted) < _FEW_TERMS:
            wanted = terms(f"{claim.text} {claim.context}")
        wanted = wanted[:: 1 + len(wanted) // _MOST_TERMS]
        held = index.holding(wanted)
        self._held = held[held.any(axis=1)]
        rarity = np.log((held.shape[1] + 1) / (self._held.sum(axis=1) + 0.5))
        self._weights = (1000 * rarity).astype(np.int64)
        # The largest share of the claim's terms that one passage holds.
        self.matched = int(self._held.sum(axis=0).max()) / max(1, len(wanted))

    def order(self) -> Iterator[int]:
        """Every passage, best first. Evidence seldom stands alone, so a passage gains from its neighbours."""
        own = (self._weights @ self._held) ** 2
        candidates = (-own).argsort(kind="stable")[: min(_CANDIDATES, np.count_nonzero(own))]
        yield from self._complementary(candidates)
        lenders = np.zeros_like(own)
        lenders[candidates] = own[candidates]
        reach = len(_NEAR) // 2
        scores = 100 * own + np.convolve(lenders, _NEAR)[reach:-reach]
        yield from (-scores).argsort(kind="stable").tolist()

    def _complementary(self, candidates: NDArray[np.intp]) -> Iterator[int]:
        """A claim's parts may stand far apart, so each pick favours the terms that the earlier ones lack."""
        weights, held = self._weights, self._held[:, candidates]
        for _ in range(min(_BEST, len(candidates))):
            best = (weights @ held).argmax()
            weights = np.where(held[:, best], weights * _SEEN // 100, weights)
            held[:, best] = False
            yield int(candidates[best])
