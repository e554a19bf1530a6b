"""A report in numbered passages, so that a judge can point to a place in a few tokens."""

import re
from collections.abc import Sequence
from itertools import pairwise

from drb_async.judges.prompts import inert
from drb_async.records.reports import Report

Span = tuple[int, int]
# A line. A long one is cut after a sentence, or failing that at a space.
_PASSAGE = re.compile(
    r"\S(?:.{0,800}$|.{200,800}(?:[.!?](?= )|[。！？])|.{200,800}(?= )|.{800})", re.MULTILINE
)
_WORD = re.compile(r"[^\W_]")


def passages_of(article: str) -> list[Span]:
    return [found.span() for found in _PASSAGE.finditer(article) if _WORD.search(found[0])]


def numbered_text(report: Report, passages: Sequence[Span]) -> str:
    """The whole article, ready for a prompt. Its own "<" are escaped, so it cannot forge a number."""
    edges = [0, *(start for start, _ in passages), len(report.article)]
    before, *parts = (inert(report.article[start:end]) for start, end in pairwise(edges))
    return before + "".join(f"<{n}>{part}" for n, part in enumerate(parts, 1)) + inert(source_list(report))


def source_list(report: Report) -> str:
    """Criteria ask about citations, so the judge also gets the sources that stand beside the article."""
    listed = "".join(f"\n[{label}] {url}" for label, url in report.sources.items())
    return listed and f"\n{listed}"
