"""Joins neighbouring marks into one citation, and decides how much text goes when it is removed."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from drb_async.reports.markdown.marks import Mark
from drb_async.reports.markdown.spans import CJK, HIDDEN, Span, before

T = TypeVar("T")


class CitedSource(Struct, frozen=True, gc=False):
    url: str | None
    marker: str = ""


class Citation(Struct, frozen=True, gc=False):
    start: int
    end: int
    sources: tuple[CitedSource, ...]
    words: tuple[int, int] | None = None  # a link's text, which stays in the sentence
    reach: int | None = None  # where the statement starts, if the citation itself says so


_LABEL = (
    r"(?:(?:data |primary |key )?sources?|citations?|references?|refs?|cite"
    r"|fuentes?|fontes?|quellen?|источник|出典|출처"
    r"|(?:cited |[a-z]{1,12}_)?(?:url|link)s?"
    r"|(?:数据|资料|信息|引用|参考)?[来來]源|出处|引用|参考(?:资料|文献|链接)?|链接)[*_]*+ ?[:：=][*_]*+"
)
_LEAD_IN = rf"(?:{_LABEL}|see(?: also)?:?|cf\.|e\.g\.,?|via|[详参]?见[:：]?)"
_BETWEEN = re.compile(rf"[ \t,;，；、/&]*+(?:and |和|及|<sup>[,;，] ?</sup>)?(?i:{_LABEL} ?)?")
_PAIRS = {"(": ")", "（": "）", "[": "]", "【": "】", "<sup>": "</sup>", "<small>": "</small>"}
_PAIRS |= {"**": "**", "*": "*", "_": "_", "^": "^", "`": "`", "\\[": "\\]", "$^{": "}$"}
_OPENING = re.compile(
    rf"(\\?\[|\$\^\{{|[(（【^`]|<sup>|<small>|(?<![^\s(])(?:\*\*?|_)) ?"
    rf"(?:{_LEAD_IN}|sources?|refs?\.?|来源)? *$",
    re.IGNORECASE,
)
_CLOSING = re.compile(
    r"(?:[,，] ?(?:19|20)\d\d[\d-]{0,6})?[ .,;]{0,2}(\\?\]|\}\$|[)）】^_`]|</sup>|</small>|\*\*?)"
)
_INTRODUCED = re.compile(rf"(?:^[-*+> \t]*?|(?<=[.,;!?。，；！？|(（]) ?)([*_]*{_LEAD_IN} *)$", re.IGNORECASE)
_INTRODUCERS = frozenset(":：见eo.,aEO*_")
_NO_WORDS = re.compile(
    rf"[\s{HIDDEN}]*+|(?:https?:|www\.)\S++|[a-z0-9-]++\.[a-z.]++/\S++| ?\([^()]*+\) ?|\\?\[[^\[\]]*+\]"
    r"|(?i:sources?|link|ref|citation|pdf|url|来源|链接|原文|[↗🔗†])"
    rf"|(?i:{_LABEL})[^\n]*+",
)
_STOPPED = re.compile(r"(?:[.!?][*_”\"')]* |[。！？][*”）]* ?)$")
_NEXT_SENTENCE = re.compile(r"\.?(?:[ \t]*+(?:\r?\n|\Z|\|)| [A-Z*])")
_CLOSES = re.compile(r"[ \t]*+(?:[.;。；|\r\n]|\Z)")
_NEEDS_OBJECT = re.compile(
    r"(?:\b(?:a|an|the|by|in|on|at|to|of|from|for|with|and|or|as|is|are|was|see|via|per|like|includ\w+)"
    r"|[见据在是为的和与如及:：,，、|–—*-]|^[\s\d.]*) ?$"
)
_SITE_NAME = re.compile(r"[a-z0-9.-]++")
_SELDOM_PROSE = ("shortcut link", "link that is closed wrongly")
_SPACELESS = re.compile(rf"[{CJK}，。；：！？、）]")


def join_marks(text: str, cited: list[tuple[Mark, tuple[CitedSource, ...]]]) -> list[Citation]:
    """`cited` is in reading order, and so is the result."""
    citations: list[Citation] = []
    trailing = _links_trail(text, [mark for mark, _ in cited])
    for run in _side_by_side(text, cited, lambda pair: (pair[0].start, pair[0].end) if pair[1] else None):
        marks, sources = zip(*run, strict=True)
        first, last = marks[0], marks[-1]
        floor = citations[-1].end if citations else 0
        start, end = _widen(text, first.start, last.end, floor)
        worded = any(_has_words(text, mark) for mark in marks)
        if worded and not _is_aside(text, first, last, start, trailing=trailing):
            citations += (
                Citation(mark.start, mark.end, own, mark.words if _has_words(text, mark) else None)
                for mark, own in zip(marks, sources, strict=True)
            )
            continue
        reach = first.words[0] if first.wraps and first.words else None
        citations.append(Citation(start, end, tuple(s for own in sources for s in own), None, reach))
    return _merged(text, citations)


def cuts(text: str, citations: list[Citation]) -> Iterator[tuple[int, int, str]]:
    """The edits that remove the citations and leave spaces and punctuation as a writer would."""
    floor = 0
    for citation in citations:
        start, end = citation.start, citation.end
        if citation.words:
            yield start, citation.words[0], ""
            yield citation.words[1], end, ""
        elif citation.reach is not None and text.startswith("<cite", end) and text[start - 1].isascii():
            yield start, end, " "
        else:
            start, end, replacement = _cut(text, start, end, floor)
            yield start, end, replacement
        floor = end


def _cut(text: str, start: int, end: int, floor: int) -> tuple[int, int, str]:
    lead = before(text, start, min(40, start - floor))
    kept, follows = lead.rstrip(" \t"), text[end : end + 1]
    if not kept.strip("-*+> \t") and before(text, start - len(lead), 1) == "":  # It opens its line.
        return start, end + (follows == " "), ""
    if follows.isalnum() or (follows and follows in "(“"):
        glued = kept == lead and kept[-1:] in tuple(".,;:!?") and not _SPACELESS.match(follows)
        return start, end, " " * glued
    if follows and follows in ".。)）" and kept.endswith(tuple(",;，；、:：")):
        kept = kept[:-1]
    elif follows and follows in ".。" and kept.endswith(tuple(".。")):
        end += 1
    elif kept.endswith(("(", "（")):
        end += len(text[end : end + 2]) - len(text[end : end + 2].lstrip(",;，； "))
    elif kept.endswith("|"):
        kept = lead
    return start - len(lead) + len(kept), end, ""


def _side_by_side(text: str, items: Iterable[T], edges: Callable[[T], Span | None]) -> list[list[T]]:
    """Groups neighbours with only a separator between them. An item without `edges` stands alone."""
    groups: list[list[T]] = []
    last = None
    for item in items:
        if (span := edges(item)) and last and _BETWEEN.fullmatch(text, last[1], span[0]):
            groups[-1].append(item)
        else:
            groups.append([item])
        last = span
    return groups


def _widen(text: str, start: int, end: int, floor: int) -> tuple[int, int]:
    """Take in the brackets and the "Source:" that are there only for the citation."""
    while closing := _CLOSING.match(text, end):
        opening = _OPENING.search(lead := before(text, start, min(30, start - floor)))
        if not opening or _PAIRS[opening[1]].replace("）", ")") != closing[1].replace("）", ")"):
            break
        start, end = start - len(lead) + opening.start(), closing.end()
    lead = before(text, start, min(30, start - floor))
    if lead.rstrip()[-1:] in _INTRODUCERS and (found := _INTRODUCED.search(lead)):
        whole_line = before(text, start - len(lead), 1) == ""
        if (found.start() or whole_line) and _CLOSES.match(text, end):
            start -= len(lead) - found.start(1)
    return start, end


def _merged(text: str, citations: list[Citation]) -> list[Citation]:
    """Makes one citation of "([A](URL)) ([B](URL))"."""
    groups = _side_by_side(text, citations, lambda c: (c.start, c.end) if c.sources and not c.words else None)
    return [
        replace(group[0], end=group[-1].end, sources=tuple(s for c in group for s in c.sources))
        if len(group) > 1
        else group[0]
        for group in groups
    ]


def _has_words(text: str, mark: Mark) -> bool:
    if mark.words is None or mark.wraps:
        return False
    return mark.words == (mark.start, mark.end) or not (mark.url and _NO_WORDS.fullmatch(text, *mark.words))


def _is_aside(text: str, first: Mark, last: Mark, start: int, *, trailing: bool) -> bool:
    """Whether links name their sources beside the sentence, and are no part of it."""
    if not (first.url or first.labels) or first.words == (first.start, first.end):
        return False
    if text[start : first.start].strip("*_"):
        return True
    lead = before(text, first.start)
    if _STOPPED.search(lead) and lead.strip("0123456789. ") and _NEXT_SENTENCE.match(text, last.end):
        return True
    if _NEEDS_OBJECT.search(before(text, first.start, 12)):
        return False
    if trailing and (
        text[last.end : last.end + 1] in ",，" or _SITE_NAME.fullmatch(text, *first.words or (0, 0))
    ):
        return True
    return (trailing or first.style in _SELDOM_PROSE) and _trails(text, first.start, last.end)


def _trails(text: str, start: int, end: int) -> bool:
    return bool(_CLOSES.match(text, end)) and not _NEEDS_OBJECT.search(before(text, start, 12))


def _links_trail(text: str, marks: list[Mark]) -> bool:
    """Since "Sales fell [News](URL)." looks like "It bought [Acme](URL).", the report's habit decides."""
    links = [
        mark
        for mark in marks
        if mark.words and _has_words(text, mark) and before(text, mark.start, 2).strip(" ,;")[-1:].isalnum()
    ]
    trailing = sum(_trails(text, m.start, m.end) or text.startswith(("[", " [", ", ["), m.end) for m in links)
    return trailing >= 3 and trailing >= 0.6 * len(links)
