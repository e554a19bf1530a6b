"""Walks through a report and gives each citation to the passage that it is about."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from drb_async.reports.markdown.citations import Citation
from drb_async.reports.markdown.document import Document
from drb_async.reports.markdown.limits import MAX_BORROWED
from drb_async.reports.markdown.passages import Passage, read_passages
from drb_async.reports.markdown.prose import Prose
from drb_async.reports.markdown.sentences import size
from drb_async.reports.markdown.spans import Span, fill
from drb_async.reports.markdown.statements import Statement, statements_in
from drb_async.reports.markdown.table_statements import Table, in_parts

_SOURCE_LINE = re.compile(
    r"[ (（_]{0,4}(?:(?:data |table )?sources?|references?|citations?|(?:数据|资料|信息)?来源|出处) *[:：]",
    re.IGNORECASE,
)


def cited_statements(document: Document) -> Iterator[Statement]:
    prose = Prose(document)
    passages = list(read_passages(document.layout.text, prose.blanked, document.lines))
    cited = _with_citations(prose, passages)
    for index, (passage, own, below) in enumerate(cited):
        if not (own or below):
            continue
        if passage.kind == "row":
            yield from Table(prose, passage).statements(below)
            continue
        above = cited[index - 1][0] if index else None
        previous = (above.start, above.end) if above and above.kind in ("text", "item") else None
        found = list(statements_in(prose, passage, (passage.start, passage.end), own + below, previous))
        if found and (passage.kind == "heading" or prose.blanked[found[-1].span[1] - 1] in ":："):
            found[-1:] = _completed(found[-1], _lines_under(prose, passage, cited, index + 1))
        yield from found


_Cited = tuple[Passage, list[Citation], list[Citation]]


def _with_citations(prose: Prose, passages: list[Passage]) -> list[_Cited]:
    """Each passage, its own citations, and those that stand alone under it, as in "Source: [1]"."""
    cited: list[_Cited] = []
    for passage in passages:
        if passage.kind in ("code", "rule"):
            continue
        own = prose.citations_in(passage.start, passage.end)
        if own and cited and passage.kind != "row" and _only_cites(prose, passage, own, cited[-1][0]):
            cited[-1][2].extend(replace(citation, words=None) for citation in own)
        else:
            cited.append((passage, own, []))
    return cited


def _only_cites(prose: Prose, passage: Passage, own: list[Citation], above: Passage) -> bool:
    if not prose.has_words(passage.start, passage.end):
        return True
    if passage.end - passage.start < MAX_BORROWED and _SOURCE_LINE.match(prose.blanked, passage.start):
        return above.kind != "heading" and size(prose.blanked[passage.start : passage.end]) < 8 * len(own) + 4
    if passage.kind == "heading" or not own[0].words or prose.has_words(passage.start, own[0].start):
        return False
    # Links with nothing but their titles support the statement that they are listed under.
    spans = ((citation.start - passage.start, citation.end - passage.start) for citation in own)
    rest = fill(prose.blanked[passage.start : passage.end], spans, " ")
    under = passage.kind == "text" or passage.lines[0].depth > above.lines[0].depth
    return under and above.kind != "heading" and not any(map(str.isalnum, rest))


def _completed(lead: Statement, lines: Iterator[tuple[str, Span]]) -> list[Statement]:
    """A cited heading, or "The main findings [1]:", states nothing without the uncited lines under it."""
    found: list[Statement] = []
    for texts, (start, end) in in_parts(lines):
        items = "; ".join([*(text.rstrip(".。") for text in texts[:-1]), texts[-1]])
        span = (start if found else lead.span[0], end)
        found.append(replace(lead, text=f"{lead.text}: {items}", span=span))
    return found or [lead]


def _lines_under(
    prose: Prose, passage: Passage, cited: list[_Cited], first: int
) -> Iterator[tuple[str, Span]]:
    for index in range(first, len(cited)):
        item, own, below = cited[index]
        if passage.kind == "item":
            belongs = item.lines[0].depth > passage.lines[0].depth
        else:
            belongs = item.kind == "item" or (item.kind == "text" and index == first)
        if own or below or not belongs or item.kind == "row":
            return
        yield prose.words(item.start, item.end), (item.start, item.end)
