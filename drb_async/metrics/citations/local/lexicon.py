"""What a claim says, term by term, weighed with the model's vocabulary."""

import math
from functools import lru_cache

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from drb_async.judges.entailment.model import EntailmentModel
from drb_async.metrics.citations.local.numbers import NUMBER, Number, numbers
from drb_async.metrics.citations.words import STOP_WORDS, bigrams, is_han, stem, words

Floats = NDArray[np.float32]


class Term(Struct, frozen=True):
    text: str
    weight: float  # about 1 for a word as rare as "engineer"
    keys: tuple[str, ...] = ()  # a stem, or the Chinese bigrams that overlap the word
    name: bool = False
    number: Number | None = None


class Lexicon:
    """The vocabulary is sorted by frequency, and its vectors put a word near its translations."""

    def __init__(self, model: EntailmentModel) -> None:
        self.model = model
        # What all words of a script have in common would hide what a word shares with its translation.
        self._centres = {han: self._centre(han) for han in (False, True)}
        self.vector = lru_cache(20_000)(self._vector)

    def terms(self, text: str) -> list[Term]:
        found = [Term(n.text, 0.5 if n.spelled else 1.2, number=n) for n in numbers(text)]
        for word in words(NUMBER.sub(lambda number: number[0] if number["han"] else " ", text)):
            if is_han(word):
                found += self._han_terms(word)
            else:
                name = self._is_name(word, opens=text.lstrip("\"'“‘(").startswith(word))
                found.append(Term(word, self._weight(word), (stem(word),), name))
        return list({(term.text, term.keys): term for term in found}.values())

    def _han_terms(self, run: str) -> list[Term]:
        found, start, pairs = [], 0, bigrams(run)
        for piece in self.model.pieces(run):
            keys = bigrams(piece) if len(piece) > 1 else pairs[max(0, start - 1) : start + 1]
            start += len(piece)
            if piece not in STOP_WORDS and keys:
                found.append(Term(piece, self._weight(piece) * min(1, len(piece) / 2), tuple(keys)))
        return found

    def _is_name(self, word: str, opens: bool) -> bool:
        """Any word that opens a sentence has a capital, but only a name is more common with it."""
        if len(word) < 2 or word == word.lower():
            return False
        return not (opens and word.istitle()) or self._surprise(word) < self._surprise(word.lower()) - 2

    def _weight(self, word: str) -> float:
        return max(0.2, (min(self._surprise(word.lower()), 13) - 5) / 6)

    def _surprise(self, word: str) -> float:
        return sum(math.log(token + 1) for token in self.model.word_tokens(word))

    def _centre(self, han: bool) -> Floats:
        sample = range(1000, 250_000, 25)
        spelled = zip(sample, self.model.spell(sample), strict=True)
        tokens = [token for token, piece in spelled if (is_han(piece) if han else piece.isascii())]
        centre: Floats = self.model.vectors(tokens).mean(axis=0)
        return centre

    def _vector(self, word: str) -> Floats:
        pieces = self.model.vectors(self.model.word_tokens(word)) - self._centres[is_han(word)]
        vector: Floats = pieces.sum(axis=0)
        return vector / max(float(np.linalg.norm(vector)), 1e-6)
