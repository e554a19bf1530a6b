"""A page as passages that can be searched and quoted.

Sizes are in bytes of UTF-8, of which about four make a token in Chinese as in English.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct

from drb_async.records.reports import Claim

if TYPE_CHECKING:
    from drb_async.metrics.citations.ranking import Index, PassageRanking

SHORTEST, LONGEST = 120, 480
_PAUSES = [pause.encode() for pause in ("。", ". ", "！", "？", "| ", "; ", "；", ", ", "，", " ")]
_PDF_PAGE = re.compile(rb"\[page \d+\]")
_TABLE = re.compile(rb"\n\|[^\n]*(?:\n\|[^\n]*)*+")
_LONGEST_CAPTION, _LONGEST_HEADER = 200, 600


class Passage(Struct, frozen=True):
    text: str
    heading: str = ""  # the PDF page, and the table's caption and header, that it stands under
    after_gap: bool = False  # what comes before it is left out


class Passages:
    def __init__(self, text: str) -> None:
        self._data = text.encode()
        self.size = len(self._data)
        self._bounds = [0]
        while self._bounds[-1] < self.size:
            self._bounds.append(self._end(self._bounds[-1]))
        self._index: Index | None = None

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def size_of(self, number: int) -> int:
        return self._bounds[number + 1] - self._bounds[number]

    def text_of(self, number: int) -> str:
        return self._data[self._bounds[number] : self._bounds[number + 1]].decode()

    def ranking(self, claim: Claim) -> "PassageRanking":
        # numpy would delay a run's first call
        from drb_async.metrics.citations.ranking import Index, PassageRanking

        self._index = self._index or Index(self._data, self._bounds)
        return PassageRanking(self._index, claim)

    def quote(self, numbers: Iterable[int]) -> list[Passage]:
        """Those passages, in the page's order."""
        quoted, last = [], -1
        for number in sorted(numbers):
            if text := self.text_of(number).strip():
                quoted.append(Passage(text, self._heading(self._bounds[number]), number != last + 1))
            last = number
        return quoted

    def _end(self, start: int) -> int:
        """At the first line's end if there is one, else at the strongest pause."""
        data, low, high = self._data, start + SHORTEST, start + LONGEST
        if (found := data.find(b"\n", low, high)) >= 0:
            return found + 1
        if high >= self.size:
            return self.size
        for pause in _PAUSES:
            if (found := data.rfind(pause, low, high)) >= 0:
                return found + len(pause)
        while data[high] & 0xC0 == 0x80:  # inside a character
            high -= 1
        return high

    def _heading(self, start: int) -> str:
        parts = []
        starts, labels = self._pdf_pages
        if (page := bisect_right(starts, start) - 1) >= 0 and starts[page] < start:
            parts.append(labels[page])
        starts, ends = self._tables
        if (table := bisect_right(starts, start) - 1) >= 0 and starts[table] < start < ends[table]:
            parts += self._table_head(starts[table])
        return "\n".join(dict.fromkeys(filter(None, parts)))

    def _table_head(self, start: int) -> list[str]:
        """A short line above a table is its caption, which often has the year and the units."""
        above = self._data[max(0, start - _LONGEST_CAPTION) : start].rstrip()
        caption = above.rpartition(b"\n")[2] if b"\n" in above or start <= _LONGEST_CAPTION else b""
        header = self._data[start : start + _LONGEST_HEADER].partition(b"\n")[0]
        return [caption.decode(errors="ignore"), header.decode(errors="ignore")]

    @cached_property
    def _pdf_pages(self) -> tuple[list[int], list[str]]:
        marks = list(_PDF_PAGE.finditer(self._data))
        return [mark.start() for mark in marks], [mark[0].decode() for mark in marks]

    @cached_property
    def _tables(self) -> tuple[list[int], list[int]]:
        tables = list(_TABLE.finditer(b"\n" + self._data))
        return [table.start() for table in tables], [table.end() - 1 for table in tables]
