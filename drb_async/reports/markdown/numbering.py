"""Which source a label means at a given place in the report."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Mapping
from itertools import groupby

from msgspec.structs import replace

from drb_async.records.identity import page_url
from drb_async.records.reports import Anomaly
from drb_async.reports.markdown.entries import Entry
from drb_async.reports.markdown.marks import Mark, number, read_labels
from drb_async.reports.markdown.styles import Trust

# No range ends in 1.
_ENDS_IN_ONE = re.compile(r"-1\\?[\]】]")
_FIRST_OF_A_SECTION = re.compile(r"^[ \t>*_+-]*+\\?[\[【]\d{1,2}-1\\?[\]】][^\n]*?https?://", re.MULTILINE)
_SECTION_LABELS = re.compile(r"[\[【](?:\d{1,2}-\d{1,3}(?:[,;] ?)?)++\\?[\]】]")
_ZERO = re.compile(r"(?:(?<![\w)])|(?<=[^\x00-\x7f]))[\[【]0[\]】]|(?<=[a-z]{3})\[0\](?=[.,;]\s|\[|\.?\Z)")


def with_section_labels(text: str) -> str:
    """Where sources are listed as [1-1], [1-2] and [2-1], respells those so that none is read as a range."""
    if not _ENDS_IN_ONE.search(text) or not _FIRST_OF_A_SECTION.search(text):
        return text
    return _SECTION_LABELS.sub(lambda found: found[0].replace("-", "_"), text)


class Numbering:
    """Lists share their labels until one gives a label to another source: there, the numbering restarts."""

    def __init__(
        self, lists: list[list[Entry]], beside: Mapping[str, str], marks: list[Mark], text: str
    ) -> None:
        markers = [m for m in marks if m.labels and not m.url and m.trust in (Trust.ALWAYS, Trust.PLAUSIBLE)]
        places = [mark.start for mark in markers]
        self._scopes: list[dict[str, Entry]] = []
        self._bounds: list[int] = []
        self._lists_lead = (
            bool(lists and places) and lists[0][0].at < places[0] and lists[-1][0].at < places[-1]
        )
        zero_cited = any(m.labels == ("0",) and _ZERO.match(text, m.start) for m in markers)
        cited = {label for mark in markers for label in mark.labels}
        self.signs: set[Anomaly] = set()
        if cited and (shifted := from_zero(beside, cited)):
            beside = shifted if zero_cited else beside
            self.signs.add("from zero" if zero_cited else "from zero or one")
        aside = [Entry(-1, (k.lower(), *read_labels(k)[:1]), url or None, "") for k, url in beside.items()]
        self._beside = {label: entry for entry in aside for label in entry.labels}
        counted = markers if len(lists) == 1 and not beside else []
        scoped: list[tuple[Entry, dict[str, Entry]]] = []
        previous = 0
        final: dict[str, Entry] = {}  # the last list, if it serves the whole report
        # Lists with no marker between them are one.
        for passed, run in groupby(lists, key=lambda entries: bisect_left(places, entries[0].at)):
            entries = [entry for one in run for entry in _numbered(one, counted)]
            between = markers[previous:passed]
            if _repeats_a_label(entries, cited):
                self.signs.add("repeated number")
            scope = self._add(entries, between)
            scoped += ((entry, scope) for entry in entries)
            previous = passed if scope else previous
            final = scope if _reaches_back(entries, cited, between) else {}
        for scope in self._scopes[:-1]:
            if 2 * sum(bool(entry.url) for entry in scope.values()) < len(scope):  # A chapter's notes
                _merge(scope, list(final.values()))
        self.entries = [*(self._completed(entry, scope) for entry, scope in scoped), *aside]
        # After "[[3]](URL)", a plain "[3]" means the same source.
        self._linked = {
            m.labels[0]: Entry(-1, m.labels, m.url, "") for m in marks[::-1] if m.url and m.labels
        }
        self.labels = {*self._beside, *(label for scope in self._scopes for label in scope)}
        self.highest = max((number(label) or 0 for label in self.labels), default=0)
        if zero_cited and self.labels and "0" not in self.labels:
            self.signs.add("no source zero")

    def find(self, label: str, at: int) -> Entry | None:
        entry = None
        if self._scopes:
            index = bisect_right(self._bounds, at) - 1 if self._lists_lead else bisect_left(self._bounds, at)
            entry = self._scopes[max(0, min(index, len(self._scopes) - 1))].get(label)
        if entry and label in self._beside:
            return entry.completed_by(self._beside[label])
        return entry or self._beside.get(label) or self._linked.get(label)

    def stands_beside(self, labels: tuple[str, ...]) -> bool:
        return bool(labels) and all(label in self._beside for label in labels)

    def _completed(self, entry: Entry, scope: dict[str, Entry]) -> Entry:
        for label in entry.labels[:1]:
            entry = entry.completed_by(scope.get(label, entry)).completed_by(self._beside.get(label, entry))
        return entry

    def _add(self, entries: list[Entry], between: list[Mark]) -> dict[str, Entry]:
        """Returns the scope that the list joins or begins."""
        scope: dict[str, Entry] = {}
        _merge(scope, entries)
        if not scope:
            return scope
        at = entries[0].at
        if self._scopes:
            current = self._scopes[-1]
            if not self._restarts(current, scope, between):
                _merge(current, entries)
                if not self._lists_lead:
                    self._bounds[-1] = at
                return current
        self._scopes.append(scope)
        self._bounds.append(at)
        return scope

    def _restarts(self, current: dict[str, Entry], new: dict[str, Entry], between: list[Mark]) -> bool:
        """A model's own bibliography, a closing remark and its tool's list of URLs are one numbering."""
        changed = {
            label for label, e in new.items() if label in current and _page(current[label]) != _page(e)
        }
        if self._lists_lead:
            return bool(changed)
        return any(not changed.isdisjoint(mark.labels) for mark in between)


def from_zero(beside: Mapping[str, str], cited: Collection[str] = ()) -> dict[str, str]:
    """Sources that were numbered by position, counted from 0. Empty if the report cites the last number."""
    numbers = {label: number(label) or 0 for label in beside if label.isdecimal()}
    if not numbers or "0" in numbers or str(max(numbers.values())) in cited:
        return {}
    return {str(numbers[label] - 1) if label in numbers else label: url for label, url in beside.items()}


def _repeats_a_label(entries: list[Entry], cited: set[str]) -> bool:
    first: dict[str, Entry] = {}
    linked = ((label, e) for e in entries if e.url and not e.inferred for label in e.labels if label in cited)
    return any(first.setdefault(label, e) is not e and _page(first[label]) != _page(e) for label, e in linked)


def _reaches_back(entries: list[Entry], cited: set[str], since: list[Mark]) -> bool:
    """Footnotes are named once for a whole report. Other lists show it by a source cited only earlier."""
    earlier = cited.difference(label for mark in since for label in mark.labels)
    return any(
        entry.url and (entry.text.startswith("[^") or not earlier.isdisjoint(entry.labels))
        for entry in entries
    )


def _page(entry: Entry) -> str:
    return page_url(entry.url) if entry.url else entry.text


def _merge(scope: dict[str, Entry], entries: list[Entry]) -> None:
    for entry in entries:
        for label in entry.labels:
            scope[label] = scope.get(label, entry).completed_by(entry)


def _numbered(entries: list[Entry], markers: list[Mark]) -> list[Entry]:
    """Number by position a list written "1. 1. 1.", or a list of bullets that the markers clearly count."""
    labels = {entry.labels for entry in entries}
    cited = {number(label) or 0 for mark in markers for label in mark.labels} if labels == {()} else set()
    counted = len(entries) / 2 < len(cited) and max(cited) <= len(entries)
    if labels == {("1",)} or counted:
        first = int(not (counted and any(m.labels == ("0",) for m in markers) and max(cited) < len(entries)))
        return [replace(entry, labels=(str(place),)) for place, entry in enumerate(entries, first)]
    return entries
