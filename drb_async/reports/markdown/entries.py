"""One line of a report, read as if it were an entry of a source list."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from drb_async.reports.markdown.addresses import OFF_THE_WEB, to_url
from drb_async.reports.markdown.layout import Line
from drb_async.reports.markdown.marks import Mark, read_labels
from drb_async.reports.markdown.spans import before, fill
from drb_async.reports.markdown.styles import EXCERPTS, NOUN, NUMBERS, SHORT_LABEL, Trust


class Entry(Struct, frozen=True, gc=False):
    at: int
    labels: tuple[str, ...]
    url: str | None
    text: str
    inferred: bool = False  # its URL comes from an identifier or a site's name

    def completed_by(self, other: "Entry") -> "Entry":
        """`other` describes the same source. A link that is spelled out goes before an inferred one."""
        if other.url and (not self.url or (self.inferred and not other.inferred)):
            return replace(self, url=other.url, inferred=other.inferred)
        return self


class PossibleEntry(Struct, frozen=True, gc=False):
    line: Line
    marks: list[Mark]
    labels: tuple[str, ...] = ()
    bracketed: bool = False  # "[3]" says that this is an entry; "3." may be any list
    defines: bool = False  # "[^3]: ..." or "[name]: URL"
    url: str | None = None
    words: str = ""  # what is left without the label and the links
    cites: bool = False  # it is a statement with a citation, and so no entry

    @property
    def only_links(self) -> bool:
        return self.url is not None and not _SOME_WORDS.search(self.words)


_DECORATION = r"""(?:[\s>*_|+•-]|<(?:a|span|div|p|li|sup)\b[^<>]*+>|</(?:a|span)>)*+"""
_KEY = rf"\^[\w.:-]{{1,60}}+\^?|(?:{NOUN}[ _:：]?|#)?{NUMBERS}|{SHORT_LABEL}|@[\w:.-]{{1,60}}+"
_ONE = rf"\\?[\[【［〔〖]{{1,2}}({_KEY})(?:†[^\]】\n]*+)?\\?[\]】］〕〗]{{1,2}}"
_BRACKETED = re.compile(rf"{_DECORATION}(?:\d{{1,3}}\. ++)?((?:{_ONE}[ ,]*+)++)")
_MAY_BE_LABELLED = re.compile(rf"[\s>*_|+•#-]*+(?:[\d\[\\<(（【［〔〖⁰¹²³⁴-⁹]|{NOUN} ?\d|[A-Z]{{1,3}}\d)")
_TITLED = re.compile(rf"[*_(（]*+(?:{NOUN}){{1,2}}\**+[:：][* ]*+")  # "References: [1] URL"
_EACH = re.compile(_ONE)
_NAMED = re.compile(
    rf"{_DECORATION}(?:{NOUN} ?(\d{{1,4}})\**[:：.]|([⁰¹²³⁴-⁹]++)(?![A-Z]\b)|(\d{{1,4}})</sup>)"
)
_KEYED = re.compile(rf"{_DECORATION}(?:(\d{{1,4}})\. ++)?\(({EXCERPTS})\):")
_DEFINITION = re.compile(
    rf"[\s*-]*+\[([^\[\]\n]{{1,100}})\](?:: *+| )<?(?=(?:https?://\S++|{OFF_THE_WEB}>?)\s*+(?:$|[\"'(]))"
)
_NUMBERED = re.compile(
    rf"{_DECORATION}(?:#++ )?(?:\\?\[|[(（])?(\d{{1,4}})"
    r"(?:\\?[.)）、．:](?!\d)|\** *+\|| (?=url:|https?:|\[))"
)
_ROW_ID = re.compile(r"\| *+([A-Z]{1,3}\d{1,4}) *+\|")
_SOME_WORDS = re.compile(r"(?<![^\W\d_])(?!(?i:urls?|links?|doi|available|at|链接|网址)\b)[^\W\d_]")
_UNLINKED = re.compile(rf"`(https?://[^\s`]++)`|(?<![^\s`(\]：，】])({OFF_THE_WEB})")
_SEPARATOR = re.compile(r"[,:.] | [-–—] |[(（`*，：]")
_MID_SENTENCE = re.compile(r"\b(?:the|an?|by|to|per|says|said|that|with|as) $")
_SENTENCE_END = re.compile(r"[)）\]] ?[.。]")


def candidates(article: str, text: str, lines: list[Line], marks: list[Mark]) -> Iterator[PossibleEntry]:
    first = 0
    for line in lines:
        last = first
        while last < len(marks) and marks[last].start < line.end:
            last += 1
        yield _read(article, text, line, marks[first:last])
        first = last


def entries_of(candidate: PossibleEntry, text: str) -> list[Entry]:
    """Usually one, but a list may be run together: "[1] URL [2] URL"."""
    line, marks = candidate.line, candidate.marks
    heads = [i for i, mark in enumerate(marks) if mark.labels and not mark.url and mark.words is None]
    parts = [(marks[i], _best(marks[i:j])) for i, j in zip(heads, [*heads[1:], len(marks)], strict=False)]
    if sum(bool(url) for _, url in parts) > 1:
        for n in reversed(range(len(parts) - 1)):  # "[1] [2] URL" gives both that URL
            if not text[parts[n][0].end : parts[n + 1][0].start].strip(" ,"):
                parts[n] = parts[n][0], parts[n + 1][1]
        return [Entry(head.start, head.labels, url, "") for head, url in parts]
    written = text[line.start : line.end]
    inferred = "://" not in written and any(mark.url for mark in marks)
    return [Entry(line.margin, candidate.labels, candidate.url, written, inferred)]


def _read(article: str, text: str, line: Line, marks: list[Mark]) -> PossibleEntry:
    if line.kind in ("code", "rule"):
        return PossibleEntry(line, marks)
    labels, bracketed, at = _label(text, line)
    if (
        marks[1:]
        and marks[1].url
        and not marks[0].url
        and _TITLED.fullmatch(text, line.start, marks[0].start)
    ):
        labels, bracketed, at = marks[0].labels, bool(marks[0].labels), marks[0].end
    if not (marks or labels):
        return PossibleEntry(line, marks)
    url = _best(marks)
    cites = any(_cites(text, mark, at, url) for mark in marks)
    if cites and not labels:
        return PossibleEntry(line, marks, url=url, words=text[at : line.end], cites=True)
    if labels and not url and (found := _UNLINKED.search(article, at, line.end)):
        # A numbered step may name a file too, in mid-sentence.
        ends = not article[found.end() : line.end].strip("`)>. ")
        if found[1] or bracketed or ends:
            url = to_url(found[1] or _with_spaces(article[at : found.start(2)], found[2]))
    later = [mark for mark in marks if mark.start >= at]
    words = fill(text[at : line.end], ((m.start - at, m.end - at) for m in later), " ")
    if marks and marks[0].start < at < marks[0].end:
        words = words[marks[0].end - at :]
    defines = (
        bracketed and ":" in text[at - 1 : at + 1] and (url is not None or "[^" in text[line.margin : at])
    )
    return PossibleEntry(line, marks, labels, bracketed, defines, url, " ".join(words.split()), cites)


def _with_spaces(lead: str, address: str) -> str:
    """A file's name reaches back to its folder or to the entry's last separator: "Leave Policy 2024.pdf"."""
    if ":" in address or "/" in address:
        return address
    words = _SEPARATOR.split(lead)[-1].lstrip().split(" ")
    first = next((index for index, word in enumerate(words) if "/" in word), 0)
    return " ".join(words[first:]) + address


def _label(text: str, line: Line) -> tuple[tuple[str, ...], bool, int]:
    """The labels that open a line, whether they are bracketed, and where they end."""
    if not _MAY_BE_LABELLED.match(text, line.margin, line.end):
        return (), False, line.start
    if found := _BRACKETED.match(text, line.margin, line.end):
        labels = tuple(label for key in _EACH.findall(found[1]) for label in read_labels(key.strip("^")))
        return labels, True, found.end()
    if found := _KEYED.match(text, line.margin, line.end):
        return read_labels(f"{found[1] or ''},{found[2]}"), True, found.end()
    if found := _DEFINITION.match(text, line.margin, line.end):
        return read_labels(found[1]), True, found.end(1) + 2
    if found := _NAMED.match(text, line.margin, line.end):
        return read_labels(found[1] or found[2] or found[3]), True, found.end()
    if found := _NUMBERED.match(text, line.margin, line.end) or _ROW_ID.match(text, line.start, line.end):
        return read_labels(found[1]), False, found.end()
    return (), False, line.start


def _best(marks: list[Mark]) -> str | None:
    """A title may hold a site's name or an arXiv id, so a real link goes first."""
    links = [mark for mark in marks if mark.url]
    if len(links) > 1:
        links.sort(key=lambda mark: (mark.words is None, mark.style not in ("bare URL", "autolink")))
    return links[0].url if links else None


def _cites(text: str, mark: Mark, words_start: int, url: str | None) -> bool:
    if mark.start - words_start < 4:
        return False
    if mark.labels:
        return mark.trust in (Trust.ALWAYS, Trust.PLAUSIBLE) and (mark.url is not None or url is None)
    lead = before(text, mark.start, 12)
    if mark.words and _MID_SENTENCE.search(lead) and "://" not in text[slice(*mark.words)]:
        return True
    in_parentheses = lead.endswith(("(", "（"))
    return in_parentheses and bool(mark.words or _SENTENCE_END.match(text, mark.end))
