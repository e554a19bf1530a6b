"""A page, cut into short sentences and indexed once for all of its claims."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import sentencex

from drb_async.metrics.citations.local.lexicon import Floats, Lexicon, Term
from drb_async.metrics.citations.local.numbers import Number, numbers, other_readings
from drb_async.metrics.citations.words import (
    RUN,
    STOP_WORDS,
    acronyms,
    bigrams,
    is_han,
    language,
    plain,
    stem,
    words,
)

# The cosines at which two words begin to count as alike, and count in full. Translations lie further apart
# than synonyms do.
SAME_SCRIPT, OTHER_SCRIPT = (0.1, 0.6), (0.08, 0.26)
MOST_ALIKE = 0.75  # opposites are alike too, so only the word itself counts as 1

LONGEST = 420  # in bytes of UTF-8, which follow tokens in both English and Chinese
# PDF text breaks its lines in mid-sentence. Headings and menus are short, and table rows start with a bar.
WRAPPED = re.compile(
    r"^(?![|#])(?:.{40,130}(?<![.!?])\n(?=[a-z0-9(])|.{60,130}[a-z,]\n(?=[A-Z])"
    r"|.{20,60}[\u4e00-\u9fff，、]\n(?=[\u4e00-\u9fff]))",
    re.MULTILINE,
)
PAUSES = (("; ", "；", "...", "…"), (", ", "，"), (" ", "、"))


def is_english(text: str) -> bool:
    return language(text) in ("english", None) and has_english_grammar(text)


def has_english_grammar(text: str) -> bool:
    """About two in five English words are function words, and few words of other languages look like them."""
    lower = [word for word in RUN.findall(text) if word.islower()]
    return sum(word in STOP_WORDS for word in lower) >= len(lower) // 8


class IndexedPage:
    def __init__(self, lexicon: Lexicon, text: str, title: str = "") -> None:
        self.lexicon = lexicon
        self.quotes = [text[start:end] for start, end in sentence_spans(text)]
        self.sentences = [plain(quote) for quote in self.quotes]
        # A page may name its subject or its publisher in its title alone.
        self.masthead = {stem(word) for word in words(plain(title))}
        self.english = has_english_grammar(" ".join(self.sentences))
        self._keys: dict[str, list[int]] = defaultdict(list)
        self._numbers: dict[Number, list[int]] = defaultdict(list)
        vocabulary = {"": 0}
        in_order: list[int] = []
        starts = []
        for place, sentence in enumerate(self.sentences):
            starts.append(len(in_order))
            in_order.append(0)  # so that a sentence of no words has a likeness too
            in_order += [
                vocabulary.setdefault(word, len(vocabulary)) for word in self._index(place, sentence)
            ]
        self._in_order, self._starts = np.array(in_order), np.array(starts)
        self._vectors = np.stack([lexicon.vector(word) for word in vocabulary])
        self._han = np.array([is_han(word) for word in vocabulary])

    def _index(self, place: int, sentence: str) -> list[str]:
        for number in numbers(sentence) + other_readings(sentence):
            self._numbers[Number("", 0, number.written, number.scale, month=number.month)].append(place)
        keys, pieces = [stem(acronym) for acronym in acronyms(sentence)], []
        for word in words(sentence):
            keys += bigrams(word) if is_han(word) else [stem(word)]
            pieces += self.lexicon.model.pieces(word) if is_han(word) else [word.lower()]
        for key in keys:
            self._keys[key].append(place)
        return pieces

    def literal(self, term: Term) -> Floats:
        """For each sentence, how much of the term stands in it, from 0 to 1."""
        row = np.zeros(len(self.sentences), np.float32)
        if term.number:
            for number, places in self._numbers.items():
                if term.number.agrees_with(number):
                    row[places] = 1
        for key in term.keys:
            row[self._keys.get(key, [])] += 1 / len(term.keys)
        return row

    def alike(self, term: Term) -> Floats:
        """For each sentence, how near its nearest word comes to the term, in any language."""
        if term.number:
            return np.zeros(len(self.sentences), np.float32)
        cosines = self._vectors @ self.lexicon.vector(term.text.lower())
        same, other = (np.interp(cosines, span, (0, MOST_ALIKE)) for span in (SAME_SCRIPT, OTHER_SCRIPT))
        likeness = np.where(self._han == is_han(term.text), same, other).astype(np.float32)
        return np.maximum.reduceat(likeness[self._in_order], self._starts)


def sentence_spans(text: str) -> list[tuple[int, int]]:
    unwrapped = WRAPPED.sub(lambda line: line[0][:-1] + " ", text.encode(errors="replace").decode())
    spans: list[tuple[int, int]] = []
    for line in re.finditer(r"\S.{0,9999}", unwrapped):
        if line[0].startswith("|"):
            ends = [len(line[0])]
        else:
            ends = [found["end_index"] for found in sentencex.get_sentence_boundaries("en", line[0])]
        start = line.start()
        for end in ends:
            spans += _short(unwrapped, start, line.start() + end)
            start = line.start() + end
    return spans


def _short(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Halve a long span at its strongest pause near the middle, until every piece is short."""
    piece = text[start:end]
    if len(piece.encode()) > LONGEST:
        cut = start + _pause(piece)
        yield from _short(text, start, cut)
        yield from _short(text, cut, end)
    elif piece.strip():
        yield end - len(piece.lstrip()), start + len(piece.rstrip())


def _pause(piece: str) -> int:
    quarter = len(piece) // 4
    for marks in PAUSES:
        pattern = re.compile("|".join(map(re.escape, marks)))
        if cuts := [found.end() for found in pattern.finditer(piece, quarter, 3 * quarter)]:
            return min(cuts, key=lambda cut: abs(cut - 2 * quarter))
    return 2 * quarter
