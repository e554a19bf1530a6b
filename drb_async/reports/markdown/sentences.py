"""Sentences and clauses, found where citations and emphasis are blanked, and the signs that one asserts."""

import re
from collections.abc import Iterator
from itertools import pairwise

import sentencex

from drb_async.reports.markdown.citations import Citation
from drb_async.reports.markdown.limits import MAX_BORROWED
from drb_async.reports.markdown.spans import CJK, Span, before

_WINDOW = 2000  # sentencex takes quadratic time on Chinese
_SHORTEST_CLAUSE = 6  # words
_WIDE_SPACE = re.compile(r"[^\S ]")  # sentencex panics on one of these before an initial
_MAY_END = re.compile(r"[.!?。！？।؟]")
_VISIBLE = re.compile(r"\S(?:.*\S)?", re.DOTALL)
_GOES_ON = re.compile(r"\s*+(?:[a-zß-öø-ÿά-ώа-џ]++(?![A-Z0-9])|[,;，；、])")
_CLOSERS = re.compile(r"(?:[)）”’」.。!?！？]|\"(?!\w))*+")
_ABBREVIATION = re.compile(
    r"\b(?:vs|v|e\.g|i\.e|cf|approx|incl|est|ca|No|Fig|Eq|et al)\.\s*$|[:;] \d\.\s*$"
    r"|\b(?:am|vom|zum|im) \d\d?\.\s*$"
)
_STOP = re.compile(r"[.!?。！？][)）”’\"]*\s*$")
_CAPITAL = re.compile(rf"\s*+[A-Z{CJK}]")
_CLAUSE_END = re.compile(r"[,;](?!\d)|[，；—]|\.$")
_JOINS = re.compile(r"[\s)）]*+(?:(?:and|or|but|while|whereas|with|versus|vs)\b|[和与及或而、])")
_CHINESE_STOP = re.compile(r"[。！？](?= *+[^\W_])")
_QUOTED = re.compile(r"[“（「《][^”）」》]*+$")
_VERB = re.compile(
    r"\b(?:is|are|was|were|be|ha[sd]|have|do|does|did|can(?:not)?|could|may|might|must|should|will|would|not"
    r"|[a-z]{2,}ed(?!-)|rose|fell|grew|sold|won|lost|made|took|came|gave|held|led|found|said|began|became|cut"
    r"|(?:cost|need|use|show|say|hold|keep|make|take|give|lead|rise|fall|grow|require|reduce|cause)s"
    r"|ist|sind|hat|wurden?|est|sont|son|fue)\b"
    r"|[是了已将达]|增[长加]|[下降][降低]|[提上][高升涨]|减少|超过|导致|必须|需要|可以|[た다]\b"
)
_FIGURE = re.compile(
    r"[$€£¥]\d|\d ?[%％万亿倍元人米吨]|(?<![A-Za-z\d.-])(?!(?:19|20)\d\d\b)\d[\d,.]*+ [a-z]|百分之"
)
_LOWER_CASE = re.compile(
    rf"(?<![\w'’-])(?!(?:an?|the|and|or|of|for|in|on|to|at|by|vs|with|from)\b)[a-z]|[{CJK}]"
)


def has_fact(text: str) -> bool:
    """Whether it has a verb or a quantity. This misses many verbs, so ask only of what looks like a title."""
    return bool(_VERB.search(text) or _FIGURE.search(text))


def in_title_case(text: str) -> bool:
    return text[:1].isupper() and " " in text and not _LOWER_CASE.search(text) and not has_fact(text)


def size(text: str) -> int:
    """A length in words, where two Chinese characters make a word."""
    characters = 0 if text.isascii() else (len(text.encode(errors="replace")) - len(text)) // 2
    return len(text.split()) + characters // 2


def sentences(blanked: str, start: int, end: int, citations: list[Citation], breaks: list[int]) -> list[Span]:
    """The sentences of blanked[start:end], which also end at each of `breaks`."""
    edges = {start, end, *breaks, *_boundaries(blanked, start, end)}
    # sentencex reads on where a digit or a small letter follows a Chinese stop.
    if not blanked[start:end].isascii():
        stops = {found.end() for found in _CHINESE_STOP.finditer(blanked, start, end)} - edges
        edges.update(at for at in stops if not _QUOTED.search(blanked, max(start, at - 200), at))
    for citation, following in pairwise(citations):  # Elements that wrap one statement each
        if citation.reach is not None and following.reach is not None:
            between = blanked[citation.end : following.reach]
            if not between.strip() and _CAPITAL.match(blanked, following.reach, end):
                edges.add(citation.end)
    # A citation after a full stop confirms it, even after "U.S." or inside a quotation.
    for citation in citations:
        if not citation.words and _CAPITAL.match(blanked, citation.end, end):
            lead = before(blanked, citation.start, 8)
            if _STOP.search(lead) and not _ABBREVIATION.search(lead):
                edges.add(citation.end)
    found = (_VISIBLE.search(blanked, left, right) for left, right in pairwise(sorted(edges)))
    return [visible.span() for visible in found if visible]


def clauses(blanked: str, sentence: Span, places: list[Citation]) -> list[Span]:
    """For each of several citations in one sentence, the clause that it covers."""
    start, end = sentence
    first = start
    spans: list[Span] = []
    for place, following in zip(places, [*places[1:], None], strict=True):
        at = max(start, min(place.end, end))
        limit = max(at, min(following.start, end)) if following else end
        comma = _CLAUSE_END.search(blanked, at, limit)
        if following and (not comma or _JOINS.match(blanked, at, limit)):
            stop = closers.end() if (closers := _CLOSERS.match(blanked, at, limit)) else at
        else:
            stop = (
                comma.start()
                if comma and size(blanked[comma.end() : end][:40]) > 2 - 2 * bool(following)
                else limit
            )
        # In "built on A [1] and B [2]", B is no clause: it needs the words before it.
        joined = spans and _JOINS.match(blanked, start, stop) and size(blanked[start:stop]) < _SHORTEST_CLAUSE
        spans.append((first if joined and stop - first < MAX_BORROWED else start, stop))
        first, start = spans[-1][0], stop
    # "According to [1], ..." and "Nickel [1] and tin [2] are used" say nothing up to their first marker.
    if size(blanked[slice(*spans[0])]) < 3:
        spans[0] = (spans[0][0], spans[1][1])
    return spans


def _boundaries(blanked: str, start: int, end: int) -> Iterator[int]:
    at = start
    while (at < end and _MAY_END.search(blanked, at, min(end - 1, at + _WINDOW))) or end - at > _WINDOW:
        window = _WIDE_SPACE.sub(" ", blanked[at : min(end, at + _WINDOW)])
        # The English rules know Chinese punctuation as well, and reports mix the two.
        ends = [at + found["end_index"] for found in sentencex.get_sentence_boundaries("en", window)][:-1]
        for edge in ends:
            if _is_boundary(blanked, edge):
                yield closers.end() if (closers := _CLOSERS.match(blanked, edge, end)) else edge
        if at + _WINDOW >= end:
            return
        at = max(ends[-1] if ends else 0, at + _WINDOW // 2)


def _is_boundary(blanked: str, edge: int) -> bool:
    lead = blanked[max(0, edge - 12) : edge]
    if lead.rstrip().endswith(("。", "！", "？")):
        return True
    if lead.endswith(".") and blanked[edge : edge + 1].isascii() and lead[-2:].isascii():
        return False  # Node.JS
    return not (_GOES_ON.match(blanked, edge) or _ABBREVIATION.search(lead))
