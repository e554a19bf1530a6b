"""Walks through a report and gives each citation to the block that it is about."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from drb_async.reports.markdown.blocks import Block, read_blocks
from drb_async.reports.markdown.citations import Citation, CitedSource
from drb_async.reports.markdown.document import Document
from drb_async.reports.markdown.layout import LineKind
from drb_async.reports.markdown.limits import MAX_BORROWED, MAX_INHERITED
from drb_async.reports.markdown.prose import Prose
from drb_async.reports.markdown.sentences import has_fact, in_title_case, size
from drb_async.reports.markdown.spans import Span, fill
from drb_async.reports.markdown.statements import POINTER, CitedStatement, sentences_of, statements_in
from drb_async.reports.markdown.tables import CitedTable, in_parts

_SOURCE_LINE = re.compile(
    r"[ (（_]{0,4}(?:(?:data |table )?sources?|references?|citations?|(?:数据|资料|信息)?来源|出处) *[:：]",
    re.IGNORECASE,
)
_TITLES = re.compile(
    r"\*\*[^*]++(?<![:：])\*\*(?![:：])|(?<!\*)\*[^*]++\*(?!\*)|“[^”]*+”|\"[^\"]*+\"|《[^》]*+》"
)
_REMARK = re.compile(r"[(（][^()（）]*+[)）]")
_PAGE = re.compile(
    r"(?:\b(?:docs?|documentation|(?:home|web)? ?(?:page|site)|links?|urls?|sources?|references?|papers?"
    r"|articles?|reviews?|editorial|preprint|guide|manual|handbook|tutorial|repo(?:sitory)?|github|pdf|blog"
    r"|video|wiki|code)|文档|主页|官网|网站|网址|链接|论文|指南|手册|教程|来源|原文|代码|仓库)\W*+$",
    re.IGNORECASE,
)
_IMPRINT = re.compile(
    r"(?:sources?|title|authors?|date|published|accessed|generated|日期|作者|标题|来源) ?[:：]", re.IGNORECASE
)
# After these, links are more to read, and no evidence for what stands above them.
_ELSEWHERE = re.compile(
    r"further|also|related|recommended|resources|read(?:ing)?\b|tools|following|below|here are"
    r"|延伸|推荐|资源|以下|如下",
    re.IGNORECASE,
)
_OPEN_ENDED = re.compile(r"(?:\b(?:includ\w+|are|were|as|by|are the following)|包[括含]|[有是为])\W*+$")
_ONLY_A_LINK = re.compile(r"\[[^\n]+\]\(\S+\)|<?https?://\S+")
_LINE_OF_CODE = re.compile(r"\S(?:[^\r\n]*\S)?")
_CAPTION = re.compile(r"""!\[([^\[\]]*+)\]|<img\b[^<>]{0,500}?\balt=["']([^<>"']*+)""")
_FIELD = re.compile(r"[^:：]{1,20}[:：][^.。]{1,40}")
_ADDRESS_FIELD = re.compile(r"\**+(?:url|link|链接|网址)\**+[:：]", re.IGNORECASE)
_A_WORK = re.compile(r"[(（](?:\d{4}|n\.d)|et al|, [A-Z]\.|[.,，] ?\d{4}[.,。]|\[[A-Z/]+\]")
_WORD = re.compile(r"[^\W_]")
_LONGEST_TITLE, _LONGEST_LABEL = 30, 8  # words


class _Cited(Struct):
    block: Block
    own: list[Citation]
    below: list[Citation]  # those that stand alone under it, as in "Source: [1]"
    names_a_page: bool = False


def cited_statements(document: Document) -> Iterator[CitedStatement]:
    prose = Prose(document)
    cited = _with_citations(prose, document)
    for index, one in enumerate(cited):
        block, citations = one.block, one.own + one.below
        if not citations:
            continue
        if block.kind == "row":
            yield from CitedTable(prose, block).statements(one.below)
            continue
        found = list(
            statements_in(prose, block, (block.start, block.end), citations, _previous(cited, index))
        )
        if found and (block.kind == "heading" or prose.blanked[found[-1].span[1] - 1] in ":："):
            lead = found.pop()
            alone = [lead] if block.kind != "heading" or has_fact(lead.text) else []
            found += _completed(lead, _lines_under(prose, block, cited, index + 1)) or alone
        yield from found


def every_statement(document: Document) -> Iterator[tuple[LineKind, CitedStatement]]:
    """Each sentence, table row and line of code, cited or not, without its sources."""
    prose = Prose(document)
    cited = _with_citations(prose, document)
    for index, one in enumerate(cited):
        if one.block.kind == "row":
            table = CitedTable(prose, one.block)
            found = [CitedStatement(text, span, (), False, table.context) for text, span in table.lines()]
            if table.head and not found:
                found = [CitedStatement("; ".join(table.names), (table.head[0][0], table.head[-1][1]), ())]
        else:
            found = list(sentences_of(prose, one.block, one.own, _previous(cited, index)))
        yield from ((one.block.kind, _with_captions(prose, statement)) for statement in found)
    for remark in document.remarks:
        text = prose.words(*remark)
        if text.endswith((".", "。")) and has_fact(text) and not _A_WORK.search(text):
            yield "text", CitedStatement(text, remark, ())
    for span in document.layout.code:
        for line in _LINE_OF_CODE.finditer(document.article, *span):
            if _WORD.search(line[0]) and not line[0].startswith(("```", "~~~")):
                yield "code", CitedStatement(line[0], line.span(), ())


def _with_captions(prose: Prose, one: CitedStatement) -> CitedStatement:
    """A reader is shown an image's text in its place, so it counts if it does more than name the image."""
    captions = map("".join, _CAPTION.findall(prose.shown, *one.span))
    said = [text for text in captions if has_fact(text) or text.endswith((".", "。"))]
    return replace(one, text=" ".join([one.text, *said]).strip()) if said else one


def _previous(cited: list[_Cited], index: int) -> Span | None:
    above = cited[index - 1].block if index else None
    return (above.start, above.end) if above and above.kind in ("text", "item") else None


def _with_citations(prose: Prose, document: Document) -> list[_Cited]:
    cited: list[_Cited] = []
    for block in read_blocks(document.layout.text, prose.blanked, document.lines):
        if block.kind in ("code", "rule"):
            continue
        own = prose.citations_in(block.start, block.end)
        if own and cited and block.kind != "row" and _only_cites(prose, block, own, cited[-1].block):
            above = cited[-1]
            above.names_a_page |= not above.own and _is_named_by(prose, block, above.block)
            if not above.names_a_page:
                above.below += (replace(citation, words=None) for citation in own)
                continue
        elif _has_link(own) and _is_label(prose, block, own):
            cited.append(_Cited(block, [], [], names_a_page=True))
        else:
            cited.append(_Cited(block, own, []))
            continue
        if supported := _supported(prose, cited):
            supported.below += (replace(citation, words=None) for citation in own)
    _add_lists_under_text(prose, document, cited)
    return cited


def _has_link(citations: list[Citation]) -> bool:
    return any(c.words or not source.marker for c in citations for source in c.sources)


def _only_cites(prose: Prose, block: Block, own: list[Citation], above: Block) -> bool:
    if not prose.has_words(block.start, block.end):
        return True
    if block.end - block.start < MAX_BORROWED and _SOURCE_LINE.match(prose.blanked, block.start):
        return above.kind != "heading" and size(prose.blanked[block.start : block.end]) < 8 * len(own) + 4
    return False


def _is_named_by(prose: Prose, address: Block, above: Block) -> bool:
    """Whether an address belongs to the title above it, or is one more field under "Model: Heron"."""
    if _ADDRESS_FIELD.match(prose.article, address.start) and above.kind != "row":
        text = prose.words(above.start, above.end)
        if _FIELD.fullmatch(text) and not has_fact(text):
            return True
    return _is_label(prose, above, [])


def _is_label(prose: Prose, block: Block, own: list[Citation]) -> bool:
    """Whether a line only names a page: a title, "Docs:", "Paper: **Title**" or "Date: 4 May"."""
    start, end = block.start, block.end
    if (
        block.kind not in ("text", "item")
        or size(prose.blanked[start : min(end, start + 600)]) > _LONGEST_TITLE
    ):
        return False
    if block.lead_in and _OPEN_ENDED.search(prose.borrow(block.lead_in)[-30:]):
        return False  # It completes "Its customers include:".
    text = _REMARK.sub("", prose.words(start, end)).strip()
    finished = text.endswith((".", "。"))
    links = ((c.words[0] - start, c.words[1] - start) for c in own if c.words)
    unlinked = _REMARK.sub("", fill(prose.shown[start:end], links, " "))
    untitled = _TITLES.sub("", unlinked)
    if not _WORD.search(untitled):
        return not has_fact(text) or not (finished or _WORD.search(unlinked))
    if POINTER.match(text):
        return size(text) < 2 * _LONGEST_LABEL and not any(map(str.isdigit, untitled))
    name, *value = re.split(r"[:：]| [-–—]\W*+$", untitled, maxsplit=1)
    if finished or size(untitled) > _LONGEST_LABEL:
        return not finished and "," not in text and not value and in_title_case(text)
    if not value:
        return bool(_PAGE.search(text) and not has_fact(text)) or ("," not in text and in_title_case(text))
    if _WORD.search(value[0]):
        return bool(_IMPRINT.match(text)) and not own
    if ":" in text or "：" in text:  # A title follows the colon.
        return bool(_PAGE.search(name))
    return bool(_PAGE.search(name)) or not has_fact(text)


def _supported(prose: Prose, cited: list[_Cited]) -> _Cited | None:
    """The statement that the links of the last block are listed under, if there is one."""
    block = cited[-1].block
    in_place_of_a_heading = block.kind == "text" and prose.shown.startswith("**", block.start)
    if in_place_of_a_heading or _IMPRINT.match(prose.words(block.start, block.end)):
        return None
    for index in reversed(range(max(0, len(cited) - MAX_INHERITED), len(cited) - 1)):
        above, other = cited[index], cited[index].block
        if above.names_a_page:
            continue
        nested = block.lines[0].depth - other.lines[0].depth
        beside = nested < 1 if other.kind == "item" else block.kind == "item" and nested < 0
        annotates = index and cited[index - 1].names_a_page and not other.lines[0].opens
        if other.kind == "heading" or beside or annotates or above.own:
            return None
        introduces = prose.blanked[other.start : other.end].rstrip().endswith((":", "："))
        if introduces and _ELSEWHERE.search(prose.blanked, other.lines[-1].start, other.end):
            return None
        if not _is_label(prose, other, []):
            return above
        if not (introduces or _PAGE.search(prose.words(other.start, other.end))):
            return None  # It serves as a heading.
        block = other
    return None


def _add_lists_under_text(prose: Prose, document: Document, cited: list[_Cited]) -> None:
    """Links under "Sources:" support the text above them, unless they are the report's closing list."""
    starts = [one.block.start for one in cited]
    places = [entry.at for entry in document.entries if entry.at >= 0]
    inner = bool(document.lists) and bisect_left(starts, document.lists[0][0]) < len(cited)
    for start, end in document.lists if inner else ():
        index = bisect_left(starts, start) - 1
        title = document.layout.text[start:end].partition("\n")[0]
        if (
            index < 0
            or "#" in title
            or _ELSEWHERE.search(title)
            or not _SOURCE_LINE.search(title.replace("*", ""))
        ):
            continue
        above = cited[index]
        entries = document.entries[bisect_left(places, start) : bisect_left(places, end)]
        adjacent = not prose.blanked[above.block.end : start].strip()
        # In a section that cites as it goes, the list is its bibliography.
        cites = prose.citations_in(above.block.headings[-1][1] if above.block.headings else 0, start)
        if adjacent and not (cites or above.block.kind == "heading" or _is_label(prose, above.block, [])):
            sources = tuple(
                CitedSource(entry.url)
                for entry in entries
                if _ONLY_A_LINK.fullmatch(entry.text) and not entry.labels
            )
            above.below += [Citation(start, end, sources)] if sources else []


def _completed(lead: CitedStatement, lines: Iterator[tuple[str, Span]]) -> list[CitedStatement]:
    """A cited heading, or "The main findings [1]:", states nothing without the uncited lines under it."""
    found: list[CitedStatement] = []
    for texts, (start, end) in in_parts(lines):
        items = "; ".join([*(text.rstrip(".。") for text in texts[:-1]), texts[-1]])
        span = (start if found else lead.span[0], end)
        found.append(replace(lead, text=f"{lead.text}: {items}", span=span))
    return found


def _lines_under(prose: Prose, block: Block, cited: list[_Cited], first: int) -> Iterator[tuple[str, Span]]:
    for index in range(first, len(cited)):
        item = cited[index].block
        if block.kind == "item":
            belongs = item.lines[0].depth > block.lines[0].depth
        else:
            belongs = item.kind == "item" or (item.kind != "heading" and index == first)
        if cited[index].own or cited[index].below or cited[index].names_a_page or not belongs:
            return
        if item.kind == "row":
            yield from CitedTable(prose, item).lines()
            return
        yield prose.words(item.start, item.end), (item.start, item.end)
