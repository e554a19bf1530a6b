"""Walks through a report and gives each citation to the block that it is about."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from drb_async.reports.markdown.blocks import Block, read_blocks
from drb_async.reports.markdown.citations import Citation
from drb_async.reports.markdown.document import Document
from drb_async.reports.markdown.limits import MAX_BORROWED
from drb_async.reports.markdown.prose import Prose
from drb_async.reports.markdown.sentences import size
from drb_async.reports.markdown.spans import Span, fill
from drb_async.reports.markdown.statements import Statement, statements_in
from drb_async.reports.markdown.tables import CitedTable, in_parts

_SOURCE_LINE = re.compile(
    r"[ (（_]{0,4}(?:(?:data |table )?sources?|references?|citations?|(?:数据|资料|信息)?来源|出处) *[:：]",
    re.IGNORECASE,
)


def cited_statements(document: Document) -> Iterator[Statement]:
    prose = Prose(document)
    blocks = list(read_blocks(document.layout.text, prose.blanked, document.lines))
    cited = _with_citations(prose, blocks)
    for index, (block, own, below) in enumerate(cited):
        if not (own or below):
            continue
        if block.kind == "row":
            yield from CitedTable(prose, block).statements(below)
            continue
        above = cited[index - 1][0] if index else None
        previous = (above.start, above.end) if above and above.kind in ("text", "item") else None
        found = list(statements_in(prose, block, (block.start, block.end), own + below, previous))
        if found and (block.kind == "heading" or prose.blanked[found[-1].span[1] - 1] in ":："):
            found[-1:] = _completed(found[-1], _lines_under(prose, block, cited, index + 1))
        yield from found


_Cited = tuple[Block, list[Citation], list[Citation]]


def _with_citations(prose: Prose, blocks: list[Block]) -> list[_Cited]:
    """Each block, its own citations, and those that stand alone under it, as in "Source: [1]"."""
    cited: list[_Cited] = []
    for block in blocks:
        if block.kind in ("code", "rule"):
            continue
        own = prose.citations_in(block.start, block.end)
        if own and cited and block.kind != "row" and _only_cites(prose, block, own, cited[-1][0]):
            cited[-1][2].extend(replace(citation, words=None) for citation in own)
        else:
            cited.append((block, own, []))
    return cited


def _only_cites(prose: Prose, block: Block, own: list[Citation], above: Block) -> bool:
    if not prose.has_words(block.start, block.end):
        return True
    if block.end - block.start < MAX_BORROWED and _SOURCE_LINE.match(prose.blanked, block.start):
        return above.kind != "heading" and size(prose.blanked[block.start : block.end]) < 8 * len(own) + 4
    if block.kind == "heading" or not own[0].words or prose.has_words(block.start, own[0].start):
        return False
    # Links with nothing but their titles support the statement that they are listed under.
    spans = ((citation.start - block.start, citation.end - block.start) for citation in own)
    rest = fill(prose.blanked[block.start : block.end], spans, " ")
    under = block.kind == "text" or block.lines[0].depth > above.lines[0].depth
    return under and above.kind != "heading" and not any(map(str.isalnum, rest))


def _completed(lead: Statement, lines: Iterator[tuple[str, Span]]) -> list[Statement]:
    """A cited heading, or "The main findings [1]:", states nothing without the uncited lines under it."""
    found: list[Statement] = []
    for texts, (start, end) in in_parts(lines):
        items = "; ".join([*(text.rstrip(".。") for text in texts[:-1]), texts[-1]])
        span = (start if found else lead.span[0], end)
        found.append(replace(lead, text=f"{lead.text}: {items}", span=span))
    return found or [lead]


def _lines_under(prose: Prose, block: Block, cited: list[_Cited], first: int) -> Iterator[tuple[str, Span]]:
    for index in range(first, len(cited)):
        item, own, below = cited[index]
        if block.kind == "item":
            belongs = item.lines[0].depth > block.lines[0].depth
        else:
            belongs = item.kind == "item" or (item.kind == "text" and index == first)
        if own or below or not belongs or item.kind == "row":
            return
        yield prose.words(item.start, item.end), (item.start, item.end)
