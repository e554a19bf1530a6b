"""Whether an agent counts its list of sources from 0, which one report alone may not show."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache

from msgspec.structs import replace

from drb_async.records.reports import Report
from drb_async.reports.markdown import extraction
from drb_async.reports.markdown.numbering import from_zero

_MAY_CITE_ZERO = re.compile(r"[\[【]0[\]】]")
_IN_DOUBT_FOR_EACH = 4  # a stray [0] in one report must not renumber many others


def counted_alike(reports: Iterable[Report], again: Callable[[], Iterable[Report]]) -> Iterator[Report]:
    """One agent's reports. They are read `again` only if they have sources that are numbered from 1."""
    starts_at_zero = cache(lambda: _starts_at_zero(again))
    for report in reports:
        shifts = _may_be_shifted(report) and starts_at_zero() and _start(report) in ("zero", "either")
        yield replace(report, sources=from_zero(report.sources)) if shifts else report


def _starts_at_zero(read: Callable[[], Iterable[Report]]) -> bool:
    if not any(_may_be_shifted(report) and _MAY_CITE_ZERO.search(report.article) for report in read()):
        return False
    seen = Counter(_start(report) for report in read() if _may_be_shifted(report))
    return seen["zero"] > seen["one"] and _IN_DOUBT_FOR_EACH * seen["zero"] >= seen["either"]


def _may_be_shifted(report: Report) -> bool:
    return bool(from_zero(report.sources))


def _start(report: Report) -> str | None:
    """A report shows it by citing 0, or the last number."""
    with suppress(Exception):  # the run names a report that cannot be read, and scores the others
        found = extraction.extract(report.article, report.sources)
        if "from zero" in found.signs:
            return "zero"
        if "from zero or one" in found.signs:
            return "either"
        return "one" if any(claim.marker for claim in found.claims) else None
    return None
