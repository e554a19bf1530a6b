"""A report in numbered passages, so that a judge can point to a place in a few tokens."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from drb_async.judges.prompts import inert
from drb_async.reports.markdown.layout import read_layout
from drb_async.reports.markdown.spans import Span, fill

# A line. A long one is cut after a sentence, or failing that at a space.
_PASSAGE = re.compile(
    r"\S(?:.{0,800}$|.{200,800}(?:[.!?](?= )|[。！？])|.{200,800}(?= )|.{800})", re.MULTILINE
)
_WORD = re.compile(r"[^\W_]+")
_BREAK = re.compile(r"[.!?]+\s|[\n。！？…]")
_SHORTEST = 8  # letters that tell one sentence from another
MOST_PASSAGES = 3  # of one verdict


def as_shown(article: str) -> str:
    """With line ends in place of what no reader sees, such as reasoning or a comment. Offsets stay."""
    return fill(article, read_layout(article).unseen, "\n")


def passages_of(article: str) -> list[Span]:
    return [found.span() for found in _PASSAGE.finditer(article) if _WORD.search(found[0])]


def quoted_in(article: str, passages: Sequence[Span], quotation: str) -> tuple[int, ...]:
    """The numbers of the first passages that hold a sentence of the quotation, whatever its markup."""
    sentences = [letters for part in _BREAK.split(quotation) if len(letters := _letters(part)) >= _SHORTEST]
    texts = _passage_letters(article, tuple(passages)) if sentences else ()
    found = (next((n for n, text in enumerate(texts, 1) if one in text), 0) for one in sentences)
    return tuple(filter(None, dict.fromkeys(found)))[:MOST_PASSAGES]


@lru_cache(maxsize=1)
def _passage_letters(article: str, passages: tuple[Span, ...]) -> list[str]:
    return [_letters(article[start:end]) for start, end in passages]


def _letters(text: str) -> str:
    return "".join(_WORD.findall(text)).casefold()


def numbered_text(article: str, passages: Sequence[Span]) -> str:
    """The whole article, ready for a prompt. Its own "<" are escaped, so it cannot forge a number."""
    edges = [0, *(start for start, _ in passages), len(article)]
    before, *parts = (inert(article[start:end]) for start, end in pairwise(edges))
    return re.sub("\n{3,}", "\n\n", before + "".join(f"<{n}>{part}" for n, part in enumerate(parts, 1)))
