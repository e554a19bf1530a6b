"""Reads a report as far as both cleaning and claims need: its prose, its citations and its source lists."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from drb_async.records.identity import page_url
from drb_async.records.reports import Anomaly
from drb_async.reports.markdown.citations import Citation, CitedSource, cuts, join_marks
from drb_async.reports.markdown.entries import Entry, candidates
from drb_async.reports.markdown.layout import Layout, Line, read_layout, read_lines
from drb_async.reports.markdown.marks import Mark, find_marks, number, read_labels
from drb_async.reports.markdown.numbering import Numbering, with_section_labels
from drb_async.reports.markdown.plausibility import citations_among
from drb_async.reports.markdown.source_lists import find_source_lists
from drb_async.reports.markdown.spans import CUT, Span, fill
from drb_async.reports.markdown.styles import DASHES, Trust
from drb_async.reports.markdown.unmarked import find_author_years, find_bare_numbers, find_source_cells


class Document(Struct, frozen=True):
    article: str
    layout: Layout
    lines: list[Line]  # without the source lists
    lists: list[Span]
    remarks: list[Span]  # paragraphs and footnotes in the source lists that have no link
    entries: list[Entry]
    citations: list[Citation]
    cuts: list[tuple[int, int, str]]
    signs: set[Anomaly]
    look_alikes: set[str]  # marks that are no citation, as written


_Cited = tuple[Mark, tuple[CitedSource, ...]]
_DASH = re.compile(rf" ?[{DASHES}] ?")
_THEN_ADDRESS = re.compile(r"(?:</sup>)?[ :(]{0,2}")


def read_document(article: str, sources: Mapping[str, str]) -> Document:
    layout = read_layout(article)
    text = with_section_labels(layout.text)
    marks = find_marks(text)
    every_line = list(candidates(article, text, read_lines(layout, [(m.start, m.end) for m in marks]), marks))
    lists = find_source_lists(text, every_line)
    listed = {index for found in lists for index in range(found.first, found.last)}
    prose = [candidate for index, candidate in enumerate(every_line) if index not in listed]
    lines = [candidate.line for candidate in prose]
    spans = [(every_line[found.first].line.margin, every_line[found.last - 1].line.end) for found in lists]
    plain = (c.line for c in map(every_line.__getitem__, sorted(listed)) if not (c.labels or c.marks))
    remarks = [
        (line.start, line.end) for line in plain if line.kind == "text" and line.opens and not line.depth
    ]

    notes = (c for c in map(every_line.__getitem__, sorted(listed)) if c.defines and not c.url)
    remarks += ((text.index(":", c.line.margin) + 1, c.line.end) for c in notes)

    marks = [mark for candidate in prose for mark in candidate.marks]
    numbering = Numbering([found.entries for found in lists], sources, marks, text)
    real = citations_among(marks, text, numbering)
    starts = {mark.start for mark in real}
    look_alikes = {text[mark.start : mark.end] for mark in marks if mark.start not in starts}
    marks = list(_with_ranges(text, real))
    cited = [(mark, _sources(mark, numbering)) for mark in marks]
    if numbering.entries:
        cited = _with_unmarked(text, spans, lines, numbering, _with_pages(text, cited, numbering.entries))
    citations = join_marks(text, list(_tidied(text, sorted(cited, key=lambda pair: pair[0].start))))
    lost = (number(source.marker) or 0 for _, sources in cited for source in sources if not source.url)
    if 0 < numbering.highest < max(lost, default=0):
        numbering.signs.add("past the list")
    edits = list(cuts(text, citations))
    return Document(
        article,
        layout,
        lines,
        spans,
        remarks,
        numbering.entries,
        citations,
        edits,
        numbering.signs,
        look_alikes,
    )


def _sources(mark: Mark, numbering: Numbering) -> tuple[CitedSource, ...]:
    if mark.url:
        return (CitedSource(mark.url, mark.labels[0] if mark.labels else ""),)
    found = ((numbering.find(label, mark.start), label) for label in mark.labels)
    return tuple(CitedSource(entry.url if entry else None, label) for entry, label in found)


def _with_pages(text: str, cited: list[_Cited], entries: list[Entry]) -> list[_Cited]:
    """A site's bare name, as in "(example.org)", means the page of that site that the report lists."""
    if not any(mark.bare and "/" not in text[mark.start : mark.end] for mark, _ in cited):
        return cited
    pages: dict[str, dict[str, str]] = defaultdict(dict)
    for url in filter(None, (entry.url for entry in entries)):
        host = url.partition("://")[2].partition("/")[0].lower().split(".")
        for first in range(len(host) - 1):
            pages[".".join(host[first:])][page_url(url)] = url
    only = {site: (CitedSource(*urls.values()),) for site, urls in pages.items() if len(urls) == 1}
    return [(mark, only.get(text[mark.start : mark.end].removeprefix("www."), own)) for mark, own in cited]


def _with_unmarked(
    text: str, lists: list[Span], lines: list[Line], numbering: Numbering, cited: list[_Cited]
) -> list[_Cited]:
    """Adds the styles that no pattern can tell from prose without the source list."""
    rest = fill(text, sorted(lists + [(mark.start, mark.end) for mark, _ in cited]), CUT)
    certain = [pair for pair in cited if pair[0].trust is not Trust.DOMINANT]
    markers = sum(bool(mark.labels) for mark, _ in certain)
    doubtful = len(cited) - len(certain)
    bare = list(find_bare_numbers(rest, lines, numbering, markers))
    if doubtful and len(bare) >= doubtful:  # The report cites by bare numbers, so "(7)" is a value.
        return _with_unmarked(text, lists, lines, numbering, certain)
    markers += doubtful
    bare = [*([] if doubtful else bare), *find_source_cells(rest, lines, numbering)]
    numbers = [(mark, _sources(mark, numbering)) for mark in bare]
    works = find_author_years(rest, numbering.entries)
    named: list[_Cited] = [(mark, (CitedSource(entry.url, mark.labels[0]),)) for mark, entry in works]
    if named and markers + len(numbers) >= len(numbering.entries) / 2:
        named = list(_not_cited_beside(named, cited + numbers, lines))
    return cited + numbers + named


def _not_cited_beside(named: list[_Cited], cited: list[_Cited], lines: list[Line]) -> Iterator[_Cited]:
    """Where a report cites by number, a work's name is part of the prose, and most often has its number."""
    margins = [line.margin for line in lines]
    beside = {(bisect_right(margins, mark.start), source.url) for mark, own in cited for source in own}
    for mark, sources in named:
        if sources[0].url and (bisect_right(margins, mark.start), sources[0].url) not in beside:
            yield replace(mark, words=(mark.start, mark.end)), sources


def _with_ranges(text: str, marks: list[Mark]) -> Iterator[Mark]:
    """Makes one range of "[2]–[5]"."""
    joined = False
    for mark, following in pairwise([*marks, None]):
        if joined or mark is None:
            joined = False
            continue
        if (
            following
            and mark.labels
            and following.labels
            and _DASH.fullmatch(text, mark.end, following.start)
        ):
            labels = read_labels(f"{mark.labels[-1]}-{following.labels[0]}")
            if joined := len(labels) > 1 and not mark.url:
                mark = replace(
                    mark, end=following.end, labels=mark.labels + labels[1:] + following.labels[1:]
                )
        yield mark


def _tidied(text: str, cited: list[_Cited]) -> Iterator[_Cited]:
    """Drops overlaps, and gives a marker with no entry the URL written right after it."""
    floor = 0
    for index, (mark, sources) in enumerate(cited):
        if mark.start < floor:
            continue
        floor = mark.end
        if len(sources) == 1 and not sources[0].url and index + 1 < len(cited):
            following = cited[index + 1][0]
            if following.bare and _THEN_ADDRESS.fullmatch(text, mark.end, following.start):
                sources = (CitedSource(following.url, sources[0].marker),)
        yield mark, sources
