"""Tells citations from years, intervals, indices and powers that are written the same way."""

import re
from collections import Counter
from itertools import pairwise

from msgspec.structs import replace

from drb_async.reports.markdown.marks import Mark, number
from drb_async.reports.markdown.numbering import Numbering
from drb_async.reports.markdown.spans import CJK, before
from drb_async.reports.markdown.styles import SHORT_LABEL, Trust

_INTERVAL = re.compile(
    r"(?:[∈∊⊂⊆=×]|\b(?:interval|vector|array|shape|tuple|(?:the|a) range|range of|scale of|values? in"
    r"|(?:scaled|normali[sz]ed|clipped|clamped|bounded|mapped) (?:to|in)|within|between|CI|IQR)(?: of| is)?:?"
    r"|(?:区间|范围|取值|向量|数组)[为是在]|闭区间|在区间|归一化[到至]) ?$"
)
_INSIDE = re.compile(r" ?(?:区间|范围内|之间|(?:range|interval|scale)\b)|\\?\] (?:\w+ )?codes?\b")
_VARIABLE = re.compile(r"(?:(?<![\w'’/.°µ-])(?<!\d )[a-z]|\b[a-z]+\\?_[a-z]+|\b(?:arr|argv|args|nums))$")
_NUMBERED_THING = re.compile(r"\b(?:Eq(?:uation|s?\.)?|Step|Figure|Table) $|(?:公式|步骤)$")
_ASSIGNED = re.compile(r" ?(?:[+*-]?=|\\=)")
_DIRECTION = re.compile(r" ?(?:(?:direction|axis|axes|plane|zone|orientation|facet)s?\b|方向|晶[向面带])")
_PREPOSITION = re.compile(r"(?:\b(?:[Tt]he|an?|along|and|to) |沿着?)$")
_LONE_CAPITAL = re.compile(r"(?<![A-Za-z])[A-Z]$")
_STOP = re.compile(r"[.,;:。，；\[]|\s*+(?:\n|\Z)")
_NEXT_NAME = re.compile(rf"(?:[,;，；、] ?| )(?:and |和)?(?:[A-Z][\w'’.-]*+ ?|[{CJK}]{{1,8}}+){{1,3}}")
_SLACK = 10  # how far past the known numbers a marker that has lost its source may go


def citations_among(marks: list[Mark], text: str, numbering: Numbering) -> list[Mark]:
    marks = [part for mark in marks for part in _unlinked(mark, text, numbering)]
    single = (number(m.labels[0]) or 0 for m in marks if m.trust is Trust.PLAUSIBLE and len(m.labels) == 1)
    ceiling = max(numbering.highest, max((n for n in single if n < 1000), default=0)) + _SLACK
    kept = [mark for mark in marks if _is_citation(mark, text, numbering, ceiling)]
    kept = _without_values(_without_names(kept, text, numbering), text)
    doubtful = Counter(mark.style for mark in kept if mark.trust is Trust.DOMINANT)
    certain = sum(bool(mark.labels) for mark in kept) - doubtful.total()
    kept = [mark for mark in kept if mark.trust is not Trust.DOMINANT or doubtful[mark.style] > certain]
    # "(Example.com)" is a company's name, except in a report that makes a habit of citing so.
    habit = sum(mark.trust is Trust.HABITUAL for mark in kept) > max(2, certain / 4)
    return [
        mark for mark in kept if mark.trust is not Trust.HABITUAL or habit or _has_path_or_lead_in(mark, text)
    ]


def _without_names(marks: list[Mark], text: str, numbering: Numbering) -> list[Mark]:
    """ "Strain P[4] was" has a name, unless markers touch their words, as in "vitamin C[4]"."""
    markers = [mark for mark in marks if mark.trust is Trust.PLAUSIBLE]
    suspects = {
        m for m in markers if text[m.start - 1].isupper() and _LONE_CAPITAL.search(before(text, m.start, 2))
    }
    others = [mark for mark in marks if mark.labels and mark not in suspects] if suspects else []
    if not suspects or any(m.trust is Trust.PLAUSIBLE and text[m.start - 1].isalpha() for m in others):
        return marks
    names = {
        mark
        for mark in suspects
        if not numbering.find(mark.labels[0], mark.start) or (others and not _STOP.match(text, mark.end))
    }
    return [mark for mark in marks if mark not in names]


def _without_values(marks: list[Mark], text: str) -> list[Mark]:
    """Where most of them stand as in "Alder (7), Birch (4)", numbers in parentheses are values."""
    numbers = [mark for mark in marks if mark.style == "number in parentheses"]
    named = {
        mark for a, b in pairwise(numbers) if _NEXT_NAME.fullmatch(text, a.end, b.start) for mark in (a, b)
    }
    return [mark for mark in marks if mark not in named] if 2 * len(named) > len(numbers) else marks


def _unlinked(mark: Mark, text: str, numbering: Numbering) -> tuple[Mark, ...]:
    """ "[GPT-4][S2]" is a link with words, and "[S10][S11]" is two markers, since S10 is a source too."""
    if mark.style == "shortcut link" and numbering.stands_beside(mark.labels):
        return (replace(mark, words=None),)
    if mark.style != "reference link" or not mark.words:
        return (mark,)
    words, middle = text[slice(*mark.words)], mark.words[1] + 1
    listed = re.fullmatch(SHORT_LABEL, words) and numbering.find(words.lower(), mark.start)
    if not (listed or numbering.stands_beside((words.lower(),))):
        return (mark,)
    first = replace(mark, end=middle, labels=(words.lower(),), words=None)
    return first, replace(mark, start=middle, words=None)


def _has_path_or_lead_in(mark: Mark, text: str) -> bool:
    return "/" in text[mark.start : mark.end] or before(text, mark.start, 2).rstrip().endswith((":", "："))


def _is_a_direction(mark: Mark, text: str, *, listed: bool) -> bool:
    """As in a crystal: "along the [001] axis"."""
    digits = text[mark.start + 1 : mark.end - 1]
    if len(digits) != 3 or not digits.isdigit():
        return False
    if _DIRECTION.match(text, mark.end):
        return True
    return (not listed or digits[0] == "0") and bool(_PREPOSITION.search(before(text, mark.start, 10)))


def _is_citation(mark: Mark, text: str, numbering: Numbering, ceiling: int) -> bool:
    if mark.trust in (Trust.ALWAYS, Trust.HABITUAL):
        return True
    unlisted = [label for label in mark.labels if not numbering.find(label, mark.start)]
    if mark.trust is not Trust.PLAUSIBLE:
        return bool(mark.labels) and not unlisted and not _NUMBERED_THING.search(before(text, mark.start, 10))
    if any(not 0 < (number(label) or 0) <= ceiling for label in unlisted):
        return False
    if _is_a_direction(mark, text, listed=not unlisted):
        return False
    if len(mark.labels) == 1 and not text[mark.start - 1].islower():
        return True
    lead = before(text, mark.start, 24)
    if len(mark.labels) > 1 and (_INTERVAL.search(lead) or _INSIDE.match(text, mark.end)):
        return False
    if lead[-1:].islower():
        follows = text[mark.end : mark.end + 1]
        in_a_name = follows.isascii() and follows.islower()  # calix[4]arene
        return not (in_a_name or _VARIABLE.search(lead) or _ASSIGNED.match(text, mark.end))
    return True
