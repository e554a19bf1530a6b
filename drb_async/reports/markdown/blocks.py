"""Paragraphs, list items, headings and tables: the units within which a citation reaches back."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct

from drb_async.reports.markdown.layout import Line, LineKind
from drb_async.reports.markdown.sentences import size
from drb_async.reports.markdown.spans import Span


class Block(Struct, frozen=True, gc=False):
    kind: LineKind  # "row" for a whole table
    lines: list[Line]
    start: int
    end: int
    breaks: list[int]  # line ends and <br> tags that end a sentence
    headings: tuple[Span, ...]  # its own, after the one above that if its own is a mere label
    lead_in: Span | None  # the item that this one is nested in, or the line that introduces its list


_FINISHED = re.compile(r"[.!?。！？:：][)）”\"]?\s*$")
_BREAK = re.compile(r"<br ?/?>|</(?:li|p|tr)>")
_WIDEST_WRAP = 130  # a longer line was ended by its writer, not by an editor
_LONGEST_TITLE = 80
_LABEL = 4  # words in a heading, such as "Capacity", that does not say whose
_RESUMES = re.compile(r"[*_]*+[a-z]++(?:[*_,]*+ |[*_]*+\.(?!\w))")


def read_blocks(text: str, blanked: str, lines: list[Line]) -> Iterator[Block]:
    outline: list[Line] = []
    headings: tuple[Span, ...] = ()
    introduction: Span | None = None
    parents: list[Block] = []
    tags = [found.start() for found in _BREAK.finditer(text)]
    for group in _groups(text, blanked, lines):
        first, span = group[0], (group[0].start, group[-1].end)
        while parents and (first.kind == "heading" or parents[-1].lines[0].depth >= first.depth):
            parents.pop()
        lead_in = (parents[-1].start, parents[-1].end) if parents else None
        if first.kind == "item":
            lead_in = lead_in or introduction
        breaks = tags[bisect_left(tags, span[0]) : bisect_left(tags, span[1])]
        if group[1:]:
            breaks += (line.start for above, line in pairwise(group) if not _wraps(text, above, line))
            breaks.sort()
        block = Block(first.kind, group, *span, breaks, headings, lead_in)
        yield block
        if first.kind == "item":
            parents.append(block)
        elif first.kind == "heading":
            outline = [*(line for line in outline if line.depth < first.depth), first]
            shown = outline[-2:] if size(blanked[first.start : first.end]) <= _LABEL else [first]
            headings, introduction = tuple((line.start, line.end) for line in shown), None
        elif not parents:
            last = group[-1]
            introduces = blanked[last.start : last.end].rstrip().endswith((":", "：")) or _is_title(
                blanked, last
            )
            introduction = (last.start, last.end) if introduces and first.kind == "text" else None


def _groups(text: str, blanked: str, lines: list[Line]) -> Iterator[list[Line]]:
    group: list[Line] = []
    for line in lines:
        if group and not _continues(text, blanked, group[-1], line):
            yield group
            group = []
        group.append(line)
    if group:
        yield group


def _continues(text: str, blanked: str, above: Line, line: Line) -> bool:
    if text[above.end : line.margin].strip():
        return False
    if "row" in (above.kind, line.kind):
        return above.kind == line.kind and not line.opens
    if line.kind != "text" or above.kind not in ("text", "item"):
        return False
    if (wraps := _wraps(text, above, line)) or line.opens:
        return wraps
    # Many agents part paragraphs by one line end, and write "**Label:** value" on a line each.
    finished = _FINISHED.search(blanked[above.start : above.end].rstrip()[-4:])
    return (
        bool(finished) and above.end - above.start <= _WIDEST_WRAP and not text.startswith("**", line.start)
    )


def _wraps(text: str, above: Line, line: Line) -> bool:
    """Whether a sentence runs on from one line to the next."""
    if line.opens:  # Exports break a sentence around emphasis, a formula or a page's end.
        last = text[above.end - 1]
        unfinished = (last.isalpha() or last == ",") and size(text[above.start : above.end]) > _LABEL
        return last in "，、" or (unfinished and bool(_RESUMES.match(text, line.start)))
    if text.startswith("  ", above.end) or text.startswith("**", line.start) or line.kind == "row":
        return False
    last, length = text[above.end - 1 : above.end], above.end - above.margin
    if last in (",", "，", "、") or (text[line.start].islower() and not text.startswith("http", line.start)):
        return True
    return last.isalnum() and (60 if last.isascii() else 30) <= length <= _WIDEST_WRAP


def _is_title(blanked: str, line: Line) -> bool:
    return line.end - line.start <= _LONGEST_TITLE and not _FINISHED.search(blanked, line.start, line.end)
