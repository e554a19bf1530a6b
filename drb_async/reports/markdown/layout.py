"""The shape of a report: its lines, and the parts of it where no citation can be."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, Literal

import pyromark
from msgspec import Struct

from drb_async.reports.markdown.spans import CJK, HIDDEN, INVISIBLE, Span, before, fill, splice

LineKind = Literal["text", "item", "heading", "row", "rule", "code"]


class Line(Struct, frozen=True, gc=False):
    kind: LineKind
    margin: int  # where the line begins
    start: int  # where its words begin, after any bullet or #
    end: int
    depth: int  # a heading's level, or else the indent
    opens: bool  # it follows a blank line


class Layout(Struct, frozen=True):
    text: str  # the article, with code, maths and images hidden, and every kind of space plain
    code: list[Span]
    tables: list[Span]
    unseen: list[Span]  # what no reader is shown: reasoning, comments, hidden elements, an image's bytes


# Inline syntax is read from the source, where `[1][2]` is two markers and `[1]: url` is still there.
_BLOCKS_ONLY = bytes.maketrans(b"[]<&*\0\v\f", b"????-???")
_WRAPPER = re.compile(r"^(`{3,}+)(?:markdown|md)[ \t]*\r?$", re.MULTILINE | re.IGNORECASE)
# An indented block, or a table whose rows do not start with a bar.
_NEEDS_PARSER = re.compile(r"\n(?:[ \r]*+\n(?: {4}|\t)| *+:?-++:? *+\|)")
_MARKERS_AS_CODE = re.compile(r"`(?:\[[1-9]\d{0,2}\][, ]*+)++`(?= *+(?:[|.。\n]|, [`|]|\Z))")
_FENCE = re.compile(r"`{3,}+|~{3,}+")
_NEXT_SECTION = re.compile(r"\n\r?\n(?:##+ |\[1\]:? )")
_ENTRY = re.compile(r"\n\[\d+\][^\n]*?https?://")
_INDENTED_PROSE = re.compile(
    r"^[ \t]*+(?:[-*•] |\d+\. |\[\^?\d+\]|\*\*|https?:|\]\()|\]\(http|[。，]|\w ?\[\d+\]\.\s|\. ?\[\d+\]",
    re.MULTILINE,
)
_NEVER_CITES = {
    "![": r"!\[[^\[\]\n]*+\](?:\((?:[^()\n]++|\([^()\n]*+\))*+\)|\[(?!\d+\])[^\[\]\n]*+\])",
    "<": r"<(?:img\b[^<>]*+>|(code|pre|math)\b[^<>]*+>(?:[^<]++|<(?!/?\1))*+</\1>)",
    "$$": r"\$\$(?=[^$]{0,200}?[\\=^_])(?:[^$\n。]++|\n(?![ \r]*+\n))++\$\$",
    # Two prices in one sentence are not a formula.
    "$": rf"\$(?:(?=[A-Za-z\\\[({{|])|(?=\d[^$\n]{{0,40}}[\\^=]))[^$\n{CJK}]{{1,300}}+(?<=[^\s(])\$(?!\d)",
    "\\(": r"\\\((?:[^\\\n]++|\\[^()\n])*+\\\)",
    "\\[": r"\\\[(?=[^\]]{0,200}?(?:\\[a-z]{2}|=))(?:[^\\]++|\\[^\[\]])*+\\\]",
}
_DATA = r"data:image/[\w+.-]{1,20};base64,[A-Za-z0-9+/=]++"
_EMBEDDED = re.compile(rf"\[[^\[\]\n]{{1,40}}+\]: ?<?{_DATA}>?|{_DATA}")
_THOUGHT = "think|thinking|thoughts?|reasoning|reflection|scratchpad"
# A chat template may have written the opening tag, and an output limit may have cut off the closing one.
_OPENING_THOUGHT = re.compile(
    rf"\s*+<({_THOUGHT})>(?:[^<]++|<(?!/\1>))*+(?:</\1>|\Z)"
    rf"|(?:[^<`]++|`(?!``)|<(?!/?(?:{_THOUGHT})>))*+"
    rf"(?:(?<=\n)</(?:{_THOUGHT})>|</(?:{_THOUGHT})>(?=\r?\n\r?\n))",
    re.IGNORECASE,
)
_NOT_SHOWN = re.compile(
    r"<(?:!--(?:[^<-]++|<(?!!--)|-(?!->))*+-->"
    rf"|(?<![^\n>]<)({_THOUGHT}|script|style|details(?=[^<>]*+>\s*+<summary>\W*+(?:{_THOUGHT}|思考)))\b[^<>]*+>"
    r"(?:[^<]++|<(?!/?\1))*+</\1>"
    r"|(\w++)(?=[^<>]{0,200}?(?:display: ?none|visibility: ?hidden|font-size: ?0(?![.\d])| hidden[ >]))"
    r"[^<>]*+>(?:[^<]++|<(?!/?\2\b))*+</\2>)",
    re.IGNORECASE,
)
_ANSWER_TAG = re.compile(r"</?(?:final_)?answer>")  # a trained agent answers in these
_YAML_HEADER = re.compile(r"\A---\r?\n(?:[a-z_]++:[^\n]*+\n(?:[ -] [^\n]*+\n)*+)++---")
_LINK_AS_COMMENT = re.compile(r"\[(?<![^\n]\[)(?://|comment)\]: (?:#|<>)[^\r\n]*+")
_SPACES = ("&nbsp;", *"\xa0\u2002\u2003\u2005\u2007\u2009\u200a\u202f\u3000")
_UNSEEN = re.compile(rf"(://[!-~{INVISIBLE}]*[!-~])|[{INVISIBLE}]")
_LINE = re.compile(
    r"^(?P<indent>[ \t>]*+)(?=\S)"
    r"(?:(?P<rule>(?:[-*_=] ?){3,}+[ \t\r]*+$)|(?P<heading>#{1,6}+)[ \t]++"
    r"|(?P<item>(?:[-*+]|\d{1,3}\\?[.)])[ \t]++(?:\[[ xX]\] )?|[•●▪◦·]\s?|\d{1,3}、))?"
    r"(?P<words>[^\n]*)",
    re.MULTILINE,
)
SOURCE_COLUMN = re.compile(
    r"\W*+(?:(?:key|primary|data|main|supporting|relevant|example) )*"
    r"(?:sources?|references?|refs?|citations?|snippets?|links?|urls?"
    r"|(?:数据|资料|信息|主要|证据)?[来來]源|参考(?:文献|资料|来源)?|引用|出处|\w{0,8}链接)"
    r"(?:\(s\)| ids?| snippets?|\W)*+",
    re.IGNORECASE,
)
_BAR = re.compile(r"\|(?<!\\\|)")
_DIVIDER = re.compile(r"[|:\s]*+-[-|:\s]*+")


def read_layout(article: str) -> Layout:
    text = re.sub(r"\r(?!\n)", "\n", article)
    thought = _OPENING_THOUGHT.match(text) if "<" in text else None
    unseen = [thought.span()] if thought else []
    text = _unwrapped(fill(text, unseen, "\n"))
    code: list[Span] = []
    inline: list[Span] = []
    tables: list[Span] = []
    for name, detail, start, end in _events(text):
        if name == "Table":
            tables.append((start, end))
        elif name == "CodeBlock":
            code += _code_block(text, start, end, fenced=detail != "Indented")
        elif name == "Code" and "\n" not in text[start:end] and "](http" not in detail:
            inline.append((start, end))  # The others come from stray backticks.
    markers = {span for span in inline if _MARKERS_AS_CODE.match(text, span[0])}
    if len(markers) > 2:  # One or two may be a program's indices.
        inline = [span for span in inline if span not in markers]
    text = fill(text, sorted(code + inline), HIDDEN)
    embedded = [found.span() for found in _EMBEDDED.finditer(text)] if ";base64," in text else []
    text = fill(text, embedded, HIDDEN)
    for pattern in (_NOT_SHOWN, _LINK_AS_COMMENT, _YAML_HEADER, _ANSWER_TAG):
        spans = [found.span() for found in pattern.finditer(text)]
        text = fill(text, spans, " ")
        unseen += spans
    for hint, source in _NEVER_CITES.items():
        if hint[0] in text and hint in text:
            pattern = re.compile(source)
            hidden = (m.span() for m in pattern.finditer(text) if hint in ("![", "<") or _is_maths(m))
            text = fill(text, hidden, HIDDEN)
    return Layout(_plainly_spaced(text), code, tables, sorted(unseen + embedded))


def _plainly_spaced(text: str) -> str:
    """Models and word processors put these around markers. Inside an address, an invisible one is no gap."""
    for space in _SPACES:
        text = text.replace(space, " " * len(space))
    if any(character in text for character in INVISIBLE):
        text = _UNSEEN.sub(lambda found: found[0] if found[1] else " ", text)
    return text


def read_lines(layout: Layout, unbroken: list[Span]) -> list[Line]:
    """The lines that are not blank. A line end inside one of the `unbroken` spans ends no line."""
    text = layout.text
    joined = ((s, e, text[s:e].replace("\n", " ")) for s, e in unbroken if text.find("\n", s, e) >= 0)
    text = splice(text, joined)
    code, tables = _Cursor(layout.code), _Cursor(layout.tables)
    lines, previous = [], -2
    for found in _LINE.finditer(text):
        indent, rule, heading, item, words = found.groups("")
        margin, start = found.start(), found.start("words")
        kind: LineKind = "rule" if rule else "heading" if heading else "item" if item else "text"
        if words.startswith(HIDDEN) and code.holds(start):
            kind = "code"
        elif kind == "text" and (words.startswith("|") or ("|" in words and tables.holds(start))):
            kind = "row"
        depth = len(heading or indent.expandtabs(4))
        lines.append(Line(kind, margin, start, start + len(words.rstrip()), depth, margin > previous + 1))
        previous = found.end()
    return lines


class _Cursor:
    """Says whether ascending offsets lie in any of some ordered spans."""

    def __init__(self, spans: list[Span]) -> None:
        self._left = spans[::-1]

    def holds(self, at: int) -> bool:
        while self._left and self._left[-1][1] <= at:
            self._left.pop()
        return bool(self._left) and self._left[-1][0] <= at


def _is_maths(found: re.Match[str]) -> bool:
    """URLs contain dollar signs and escaped parentheses too."""
    word = before(found.string, found.start(), 300).rpartition(" ")[2]
    return "://" not in found[0] and not ("://" in word and word.isascii())


def _events(text: str) -> Iterator[tuple[str, Any, int, int]]:
    if not ("`" in text or "~~~" in text or _NEEDS_PARSER.search(f"\n\n{text}")):
        return
    # With one byte to a character, the parser's byte offsets are character offsets.
    source = text.encode("ascii", "replace").translate(_BLOCKS_ONLY).decode()
    event: Any
    for event, span in pyromark.events_with_range(source, options=pyromark.Options.ENABLE_TABLES):
        if isinstance(event, dict) and isinstance(found := event.get("Start", event), dict):
            for name in ("Code", "CodeBlock", "Table"):
                if name in found:
                    detail = text[span["start"] : span["end"]] if name == "Code" else found[name]
                    yield name, detail, span["start"], span["end"]


def _unwrapped(text: str) -> str:
    """Models often put a whole report inside a ```markdown fence."""
    opening = _WRAPPER.search(text, 0, 500)
    if not opening or opening.start() > len(text) / 2:
        return text
    closing = text.rfind(opening[1], opening.end())
    if closing < 0:
        return fill(text, [opening.span()], " ")
    inner = re.findall(r"\n```(\w?)", text[opening.end() : closing])
    if closing - opening.end() < len(text) / 2 or inner[:1] == [""]:
        return text
    return fill(text, [opening.span(), (closing, closing + len(opening[1]))], " ")


def _code_block(text: str, start: int, end: int, *, fenced: bool) -> list[Span]:
    block = text[start:end].rstrip()
    if not fenced and _INDENTED_PROSE.search(block):
        return []
    if 0 < block.count("\n") - 1 == len(_ENTRY.findall(block)):
        return []  # A source list, fenced to keep its line ends.
    # A fence that never closes must not swallow the rest of the report.
    if fenced and not _FENCE.fullmatch(block[-3:]) and (section := _NEXT_SECTION.search(block)):
        block = block[: section.start()]
    return [(start, start + len(block))]


def cells(text: str, line: Line) -> list[Span]:
    """Empty for the line under the header. Citations must be masked in `text`, as titles contain bars."""
    if _DIVIDER.fullmatch(text, line.start, line.end):
        return []
    bars = [found.start() for found in _BAR.finditer(text, line.start, line.end)]
    edges = [line.start - 1, *bars, line.end]
    spans = [(left + 1, right) for left, right in pairwise(edges)]
    return [(start, end) for start, end in spans if line.start < end and start < line.end]
