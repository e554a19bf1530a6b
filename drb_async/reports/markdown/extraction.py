"""A report's claims, and the report without its citations."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import metadata

from msgspec import Struct

from drb_async.records.identity import page_url
from drb_async.records.reports import Claim, Extraction
from drb_async.reports.markdown.attribution import cited_statements, every_statement
from drb_async.reports.markdown.document import Document, read_document
from drb_async.reports.markdown.layout import LineKind
from drb_async.reports.markdown.marks import find_marks
from drb_async.reports.markdown.source_lists import has_title
from drb_async.reports.markdown.spans import INVISIBLE, before, splice
from drb_async.reports.markdown.statements import is_chatter
from drb_async.reports.markdown.styles import STYLES, Trust

_BLANK_LINES = re.compile(rf"(?:(?:[^\S\n]|[{INVISIBLE}])*+(?:\n|\Z))*+")
_LEFTOVER = re.compile(r"[ \t\r.。,;*_]*+(?:\n|\Z)")
_LINE_END = re.compile(r"[ \t\r]*+(?:\n|\Z)")
# The styles that need no source list, and that are made of brackets and signs.
_CLOSED_UP = tuple(
    s for s in STYLES if s.trust in (Trust.ALWAYS, Trust.PLAUSIBLE) and not s.hints[0].isalpha()
)
_MOST_PASSES = 6
_VERSION = 2  # raise it when extraction or cleaning would change results


class Unit(Struct, frozen=True):
    """A sentence, a table row or a line of code. A claim has its span, lies inside it, or covers several."""

    text: str
    start: int
    end: int
    context: str
    kind: LineKind


@cache
def version() -> tuple[object, ...]:
    """Ours, and those of the libraries that find blocks and sentences."""
    return _VERSION, *map(metadata.version, ("pyromark", "sentencex"))


def extract(article: str, sources: Mapping[str, str] = {}) -> Extraction:
    """`sources` maps marker labels to URLs, for an agent that keeps them beside the article."""
    document = read_document(article, sources)
    page = cache(page_url)
    claims: dict[tuple[str, str], Claim] = {}
    for statement in sorted(cited_statements(document), key=lambda statement: statement.span[0]):
        text, inherited = statement.text, statement.inherited
        wording = text.casefold().replace("\u200c", "").replace("\u200d", "").rstrip(" .。!！;；")
        for source in statement.sources if text else ():
            key = (wording, page(source.url) if source.url else "")
            if key in claims and (inherited or not claims[key].inherited):
                continue
            claims.pop(key, None)  # The direct claim takes its own place in the reading order.
            claims[key] = Claim(
                text, source.url, inherited, *statement.span, statement.context, source.marker
            )

    unresolved = {s.marker for citation in document.citations for s in citation.sources if not s.url}
    pages = {cited for _, cited in claims}
    listed = {page(entry.url) for entry in document.entries if entry.url}
    unlinked = {e.at for e in document.entries if not e.url and unresolved.isdisjoint(e.labels)}
    uncited = len(listed - pages) + len(unlinked)
    cleaned, signs = _cleaned(document, sources), document.signs
    if article.strip() and not claims and is_chatter(cleaned):
        signs.add("chatter")
    return Extraction(tuple(claims.values()), cleaned, len(unresolved), uncited, tuple(sorted(signs)))


def units(article: str, sources: Mapping[str, str] = {}) -> list[Unit]:
    """All that a report says, cited or not, in order. Source lists and hidden text are left out."""
    found = sorted(every_statement(read_document(article, sources)), key=lambda pair: pair[1].span)
    return [Unit(one.text, *one.span, one.context, kind) for kind, one in found if one.text]


def clean(article: str, sources: Mapping[str, str] = {}) -> str:
    """The same as `extract(...).cleaned`, without the work that only claims need."""
    return _cleaned(read_document(article, sources), sources)


def _cleaned(document: Document, sources: Mapping[str, str]) -> str:
    """Removing a citation can close up the text around it into another, as in "[[1]2]"; that goes too."""
    for _ in range(_MOST_PASSES):
        article = _without_citations(document)
        if article == document.article or not (sources or _may_cite(article, document)):
            break
        document = read_document(article, sources)
    return article


def _may_cite(cleaned: str, document: Document) -> bool:
    """A year or an interval that the report had before is known to be no citation."""
    left = {cleaned[mark.start : mark.end] for mark in find_marks(cleaned, _CLOSED_UP)}
    return not left <= document.look_alikes or has_title(cleaned)


def _without_citations(document: Document) -> str:
    article = document.article
    whole_lines = [*_lists(document), *_emptied_lines(document)]
    unseen = [_unseen(article, start, end) for start, end in document.layout.unseen]
    edits = sorted(whole_lines + document.cuts + unseen, key=lambda edit: (edit[0], -edit[1]))
    result = splice(article, edits)
    return result.rstrip() if any(end == len(article) for _, end, _ in whole_lines + unseen) else result


def _unseen(article: str, start: int, end: int) -> tuple[int, int, str]:
    if not before(article, start, 1) and _LINE_END.match(article, end):
        return start, _end_of_removal(article, start, end), ""
    spaced = before(article, start, 1) == " " and not article[end : end + 1].isalnum()
    return start - spaced, end, ""


def _lists(document: Document) -> Iterator[tuple[int, int, str]]:
    article = document.article
    spans: list[tuple[int, int]] = []
    for start, end in document.lists:
        if spans and not article[spans[-1][1] : start].strip():
            start = spans.pop()[0]
        spans.append((start, end))
    for start, end in spans:
        yield start, _end_of_removal(article, start, end), ""


def _emptied_lines(document: Document) -> Iterator[tuple[int, int, str]]:
    """Lines such as "- Source: [1]", of which only the bullet would be left."""
    lines = {line.start: line for line in document.lines if line.kind in ("text", "item")}
    for citation in document.citations:
        line = lines.get(citation.start)
        if line and not citation.words and _LEFTOVER.match(document.article, citation.end):
            yield line.margin, _end_of_removal(document.article, line.margin, line.end), ""


def _end_of_removal(article: str, start: int, end: int) -> int:
    """Takes the blank lines that follow too, unless they are all that parts two paragraphs."""
    blank = _BLANK_LINES.match(article, end)
    after = blank.end() if blank else end
    if after == len(article) or not start or article.endswith(("\n\n", "\n\r\n"), 0, start):
        return after
    return article.find("\n", end, after) + 1 or end
