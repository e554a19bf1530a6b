"""A page as short spans, since the model's time grows with every token that it reads."""

import re
from collections.abc import Iterator

import sentencex

LONGEST = 420  # in bytes of UTF-8, which follow tokens in both English and Chinese
# PDF text breaks its lines in mid-sentence. Headings and menus are short, and table rows start with a bar.
WRAPPED = re.compile(
    r"^(?![|#])(?:.{40,130}(?<![.!?])\n(?=[a-z0-9(])|.{60,130}[a-z,]\n(?=[A-Z])"
    r"|.{20,60}[\u4e00-\u9fff，、]\n(?=[\u4e00-\u9fff]))",
    re.MULTILINE,
)
PAUSES = (("; ", "；", "...", "…"), (", ", "，"), (" ", "、"))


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
