"""Sources that stand beside a report's text, with their own text if they carry it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import quote

from msgspec.structs import replace

from drb_async.errors import UsageError
from drb_async.records.identity import page_url
from drb_async.records.reports import Extraction, Report
from drb_async.reports.fields import Row, clean_id, field_key
from drb_async.reports.markdown import extraction
from drb_async.reports.markdown.addresses import to_url
from drb_async.reports.markdown.marks import read_labels
from drb_async.reports.markdown.numbering import from_zero

SOURCES = (
    *("sources", "citations", "references", "url_to_index", "url_to_unified_index"),
    *("urls", "source_urls", "search_results", "tool_calls"),
)
_URL_FIELDS = ("url", "link", "href", "uri", "sourceurl", "source", "path", "file", "filename", "metadata")
_LABEL_FIELDS = ("label", "marker", "refidx", "number", "index", "citationid", "id", "key", "docid")
_URL = re.compile(r"https?://[^\s<>\"]+", re.IGNORECASE)
_LEADING_LABEL = re.compile(r"\s*(?:[\[【]\^?([\w-]{1,40})[\]】](?!\()|(\d{1,4})[.):]\s)")
_LONGEST_LABEL = 40
_WORD = re.compile(r"[A-Za-z0-9_]+(?:[-:.][A-Za-z0-9_]+)*")

_MAY_CITE_ZERO = re.compile(r"[\[【]0[\]】]")
_IN_DOUBT_FOR_EACH = 4  # a stray [0] in one report must not renumber many others


class _Source(NamedTuple):
    labels: tuple[str, ...]
    url: str
    text: str = ""


def with_sources(report: Report, row: Row, field: str | None) -> Report:
    """Several texts under one URL are parts of one page."""
    sources: dict[str, str] = {}
    parts: dict[str, dict[str, None]] = {}
    for labels, url, text in _found(row, report.article, field):
        for label in labels:
            sources.setdefault(label, url)
        if text:
            parts.setdefault(page_url(to_url(url) or url), {})[text] = None
    return replace(report, sources=sources, texts={url: "\n\n".join(own) for url, own in parts.items()})


def read_claims(report: Report) -> Extraction:
    found = extraction.extract(report.article, report.sources)
    return replace(found, claims=report.with_own_pages(found.claims))


def _found(row: Row, article: str, field: str | None) -> list[_Source]:
    """From `field` if the row has it, else from the first usual field that gives a source."""
    if field and (value := row.nested(field)):
        if not isinstance(value, dict | list | str):
            raise UsageError(
                f'{row.place}: "{field}" holds no sources. Give a list of URLs, or {{"1": URL, ...}}.'
            )
        return _labelled(value, article)
    present = set(map(field_key, row.fields))
    for name in SOURCES:
        if field_key(name) in present and (sources := _labelled(row.nested(name), article, name)):
            return sources
    return []


def _labelled(value: Any, article: str, name: str = "") -> list[_Source]:
    if isinstance(value, str):
        value = _entries(value)
    if isinstance(value, dict):
        return list(_from_mapping(value))
    if not isinstance(value, list):
        return []
    if name == "tool_calls" or any(isinstance(item, dict) and "call_id" in item for item in value):
        # A trace lists all that the agent saw. Only what it cites is a source.
        cited = set(_WORD.findall(article))
        return [_Source((label,), url) for label, url in _from_trace(value) if label in cited]
    found = (_source(labels, item) for labels, item in zip(_labels(value, article), value, strict=True))
    return [source for source in found if source.url]


def _labels(items: list[Any], article: str) -> list[tuple[str, ...]]:
    """What each item of a list is cited by."""
    ids = [_label(item) for item in items]
    numbers = [int(id) for id in ids if id.isdecimal() and len(id) < 10]
    words = set(_WORD.findall(article.lower()))
    used = [id.lower() in words or (bool(id) and f"[{id}]" in article) for id in ids]
    if any(map(_text, items)) and min(numbers, default=len(items) + 1) > len(items):
        # [doc-2] is read as 2, which must then not mean the second source.
        taken = {label for id, is_used in zip(ids, used, strict=True) if is_used for label in read_labels(id)}
        return [(str(n),) * (str(n) not in taken) + (id,) * used[n - 1] for n, id in enumerate(ids, 1)]
    if numbers or any(used):
        return [(id,) if id else () for id in ids]
    # Ids that the text never uses, such as a database's, leave markers to count by position.
    return [(str(position),) for position in range(1, len(items) + 1)]


def _source(labels: tuple[str, ...], item: Any) -> _Source:
    url, text = _url(item), _text(item)
    if text and labels and not url:
        url = f"source:{quote(_label(item) or labels[0])}"
    return _Source(labels, url, text)


def _text(item: Any) -> str:
    """Beside a web address, `content` is a search engine's snippet, and the page itself is read."""
    fields = {field_key(name): value for name, value in item.items()} if isinstance(item, dict) else {}
    names = ("text", "pagecontent") if _URL.match(_url(item)) else ("text", "pagecontent", "content")
    text = next((t for name in names if isinstance(t := fields.get(name), str) and t.strip()), "")
    title = fields.get("title")
    return f"{title}\n{text}" if text and isinstance(title, str) and title.strip() else text


def _entries(cell: str) -> list[str]:
    """A list as it is typed into one cell, or as pandas writes it there."""
    if cell.startswith(("['", "[None")):
        return [quoted or "" for quoted in re.findall(r"'([^']*)'|None", cell)]
    # A heading above the list takes no number.
    lines = [line for line in map(str.strip, cell.split("\n")) if line and line[0] != "#" and line[-1] != ":"]
    if len(lines) != 1:
        return lines
    if _LEADING_LABEL.match(cell):
        return re.split(r"\s(?=\[\d+\]|\d+[.)]\s)", lines[0])
    return re.findall(r"https?://\S+?(?=[,;|]https?://|[,;|]?(?:\s|$))", cell)


def _from_mapping(mapping: dict[str, Any]) -> Iterator[_Source]:
    for position, (key, item) in enumerate(mapping.items(), 1):
        if _URL.match(key):
            if isinstance(item, str) and len(item) > _LONGEST_LABEL:
                item = {"text": item}
            label, text = _label(item) if isinstance(item, dict) else _bare(item), _text(item)
            if label or text:
                yield _Source((label or str(position),), key.strip(), text)
        elif (source := _source((_bare(key),), item)).url:
            yield source


def _from_trace(calls: list[Any]) -> Iterator[tuple[str, str]]:
    """A result is cited by its call's id and its position in that call, from 0."""
    for call in calls:
        if isinstance(call, dict) and "call_id" in call:
            urls = _results(call)
            yield from ((f"{call['call_id']}-{position}", url) for position, url in enumerate(urls) if url)
            if len(urls) == 1 and urls[0]:
                yield str(call["call_id"]), urls[0]


def _results(call: dict[str, Any]) -> list[str]:
    documents, raw = call.get("documents"), call.get("raw_output")
    if not isinstance(documents, list):
        # A call that opens one page names it only in its output.
        return re.findall(r"URL: (https?://[^\s\\]+)", str(raw))[:1]
    hits = raw.get("data") if isinstance(raw, dict) else None
    if not isinstance(hits, list) or len(hits) != len(documents):
        return [_url(document) for document in documents]
    return [_url(document) or _paper(hit) for document, hit in zip(documents, hits, strict=True)]


def _paper(hit: Any) -> str:
    """Semantic Scholar's snippets have no URL. The licence notice has the paper's; else its id gives one."""
    paper = hit.get("paper") if isinstance(hit, dict) else None
    if not isinstance(paper, dict):
        return ""
    if found := re.search(r"https://(?:doi|arxiv)\.org/[^\s'\"]+", str(paper.get("openAccessInfo"))):
        return found[0].rstrip(",.")
    return f"https://api.semanticscholar.org/CorpusID:{paper['corpusId']}" if paper.get("corpusId") else ""


def _bare(label: object) -> str:
    return "" if label is None else clean_id(str(label).strip().strip("[]【】^"))


def _label(item: Any) -> str:
    if isinstance(item, dict):
        fields = {field_key(name): value for name, value in item.items()}
        labels = [
            _bare(fields[name]) for name in _LABEL_FIELDS if isinstance(fields.get(name), str | int | float)
        ]
        return next((label for label in labels if label.isdecimal()), labels[0] if labels else "")
    leading = _LEADING_LABEL.match(item) if isinstance(item, str) else None
    return leading[1] or leading[2] if leading else ""


def _url(item: Any) -> str:
    if isinstance(item, dict):
        fields = {field_key(name): value for name, value in item.items()}
        urls = [_url(fields[name]) for name in _URL_FIELDS if name in fields]
        return next(filter(_URL.match, urls), next(filter(None, urls), ""))
    if not isinstance(item, str):
        return ""
    if not (found := _URL.search(item)):
        # A file, or another scheme. A site's bare name says who published the source, not where it is.
        other = to_url(_LEADING_LABEL.sub("", item, count=1) if _LEADING_LABEL.match(item) else item) or ""
        return "" if _URL.match(other) else other
    url = found[0]
    if url == item.strip():
        return url
    url = url.rstrip(".,;。，；")
    return url.removesuffix(")") if url.count(")") > url.count("(") else url


def counted_alike(reports: Iterable[Report], again: Callable[[], Iterable[Report]]) -> Iterator[Report]:
    """One agent's reports, renumbered if it counts its sources from 0, which one alone may not show.

    They are read `again` only if they have sources that are numbered from 1.
    """
    starts_at_zero = cache(lambda: _starts_at_zero(again))
    for report in reports:
        shifts = _may_be_shifted(report) and starts_at_zero() and _first_number(report) in ("zero", "either")
        yield replace(report, sources=from_zero(report.sources)) if shifts else report


def _starts_at_zero(read: Callable[[], Iterable[Report]]) -> bool:
    if not any(_may_be_shifted(report) and _MAY_CITE_ZERO.search(report.article) for report in read()):
        return False
    seen = Counter(_first_number(report) for report in read() if _may_be_shifted(report))
    return seen["zero"] > seen["one"] and _IN_DOUBT_FOR_EACH * seen["zero"] >= seen["either"]


def _may_be_shifted(report: Report) -> bool:
    return bool(from_zero(report.sources))


def _first_number(report: Report) -> str | None:
    """A report shows it by citing 0, or the last number."""
    with suppress(Exception):  # the run names a report that cannot be read, and scores the others
        found = extraction.extract(report.article, report.sources)
        if "from zero" in found.signs:
            return "zero"
        if "from zero or one" in found.signs:
            return "either"
        return "one" if any(claim.marker for claim in found.claims) else None
    return None
