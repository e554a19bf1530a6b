"""Finds what may be a citation, in every style of `styles.STYLES`."""

import re
import unicodedata
from functools import cache

from msgspec import Struct

from drb_async.reports.markdown.addresses import to_url, without_prose
from drb_async.reports.markdown.limits import MAX_RANGE
from drb_async.reports.markdown.spans import HIDDEN, Span
from drb_async.reports.markdown.styles import DASHES, NOUN, NUMBERS, STYLES, Style, Trust


class Mark(Struct, frozen=True, gc=False):
    start: int
    end: int
    labels: tuple[str, ...] = ()
    url: str | None = None
    words: Span | None = None  # the part that may belong to the sentence
    trust: Trust = Trust.ALWAYS
    style: str = ""
    bare: bool = False
    wraps: bool = False


_compiled, _hints = cache(re.compile), cache(lambda hints: hints.encode().split())
_SEPARATOR = re.compile(r"(?<=\d),? and |[,;，；、˒\ue202]|\\ue202|(?<=\d) ?&|(?<=\d)(?=turn)")
_RANGE = re.compile(rf"(\d{{1,4}}) ?[{DASHES}] ?(\d{{1,4}})")
_AFFIX = re.compile(rf"^(?:{NOUN}[ _:：#-]{{0,2}}(?=\d)|[@^]|#(?=\d))| (?:pages?|chunks?|lines) [\d-]+$")
_NUMBERED = re.compile(
    rf"(?:<sup>)?[\\\[(【^*_ ]*+(?:{NOUN}[ _:]?|oai_citation:)?(?!\d{{4}})({NUMBERS}|\d+_\d+)"
    r"(?:[†‡].*|[\\\])】^*_ ]*+(?:</sup>)?)"
)
_BLANK_LINE = re.compile(r"\n[ \t\r]*+\n")
_ALL_HIDDEN = re.compile(f"{HIDDEN}+")
_LOCAL = re.compile(r"https?://(?:localhost|0\.0\.0\.0)\b")
_ENDS_CITATION = re.compile(r" ?[)\]）,;，；]")


def find_marks(text: str, styles: tuple[Style, ...] = STYLES) -> list[Mark]:
    """In reading order, and without overlaps."""
    taken = bytearray(len(text))
    marks = []
    folded = text
    for wide, plain in zip("【】［］〔〕〖〗（）", "[][][][]()", strict=True):
        folded = folded.replace(wide, plain)
    for style in _hinted(folded, styles):
        pattern = _compiled(style.pattern)
        for found in pattern.finditer(text if "url" in pattern.groupindex else folded):
            if taken[found.start()] or not (mark := _read(found, style)):
                continue
            for part in _halves(mark) if style.wraps else (mark,):
                if taken.find(1, part.start, part.end) < 0:
                    taken[part.start : part.end] = b"\1" * (part.end - part.start)
                    marks.append(part)
    return sorted(marks, key=lambda mark: mark.start)


def _hinted(text: str, styles: tuple[Style, ...]) -> list[Style]:
    # Looking for one rare byte is many times quicker than looking for several, or in wide characters.
    data = text.encode(errors="replace")
    hints = {hint for style in styles for hint in _hints(style.hints)}
    present = {hint for hint in hints if hint[0] in data and hint[-1] in data and hint in data}
    return [style for style in styles if not present.isdisjoint(_hints(style.hints))]


def read_labels(written: str) -> tuple[str, ...]:
    """ "1, 4-6" is 1, 4, 5 and 6. What is too wide to be a range stays one label."""
    if written.isascii() and written.isdigit():
        return (written.lstrip("0") or "0",)
    labels: list[str] = []
    for part in _SEPARATOR.split(written):
        part = _AFFIX.sub("", unicodedata.normalize("NFKC", part).strip().lower())
        span = _RANGE.fullmatch(part)
        if span and 0 < int(span[2]) - int(span[1]) < MAX_RANGE - len(labels):
            labels += map(str, range(int(span[1]), int(span[2]) + 1))
        elif part:
            labels.append(part)
    return tuple(labels)


def number(label: str) -> int | None:
    return int(label) if len(label) < 5 and label.isdecimal() else None


def _read(found: re.Match[str], style: Style) -> Mark | None:
    captured = found.groupdict()
    start, end = found.span()
    words = found.span("words") if "words" in captured else None
    if "url" not in captured:
        labels = read_labels(captured.get("labels", ""))
        if start and found.string[start - 1] == "\\":
            start -= 1
        return Mark(start, end, labels, None, words, style.trust, style.name, wraps=style.wraps)
    if style.bare:
        return _bare_address(found, style)
    url = to_url(captured["url"])
    if words is None:
        return Mark(start, end, url=url, style=style.name) if url else None
    if _BLANK_LINE.search(captured["words"].strip()) or _ALL_HIDDEN.fullmatch(captured["words"]):
        return None if "\n" in captured["words"] else Mark(start, end, words=words)
    if numbered := _NUMBERED.fullmatch(captured["words"]):
        # Without a URL, it is a marker that jumps to the source list.
        trust = Trust.ALWAYS if url else Trust.LISTED
        return Mark(start, end, read_labels(numbered[1]), url, None, trust, style.name)
    return Mark(start, end, (), url, words, style=style.name) if url else None


def _bare_address(found: re.Match[str], style: Style) -> Mark | None:
    start, address = found.start("url"), without_prose(found["url"])
    end = start + len(address)
    closed = _ENDS_CITATION.match(found.string, end)
    # "Amazon.com, the retailer" and a server on the reader's own machine are talked about, not cited.
    if start > found.start() and not (closed or "/" in address):
        return None
    # In "[example.org/guide][3]" the address is the link's words, and source 3 is what it cites.
    if "://" not in address and found.string[start - 1 : start] == "[" and found.string.startswith("][", end):
        return None
    if _LOCAL.match(address) and found.string[start - 2 : start] not in ("] ", " (", ": "):
        return None
    url = to_url(address)
    return Mark(start, end, url=url, trust=style.trust, style=style.name, bare=True) if url else None


def _halves(mark: Mark) -> tuple[Mark, ...]:
    """The two tags of an element that wraps its statement. Other marks may lie between them."""
    start, end = mark.words or (mark.start, mark.start)
    return Mark(mark.start, start), Mark(end, mark.end, mark.labels, None, (start, end), wraps=True)
