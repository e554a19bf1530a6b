"""What the citations in a table cover. Every statement carries its row and column headers."""

from bisect import bisect
from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec.structs import replace

from drb_async.reports.markdown.blocks import Block
from drb_async.reports.markdown.citations import Citation
from drb_async.reports.markdown.layout import SOURCE_COLUMN, cells
from drb_async.reports.markdown.limits import MAX_BORROWED, MAX_PARTS
from drb_async.reports.markdown.prose import Prose
from drb_async.reports.markdown.sentences import has_fact, size
from drb_async.reports.markdown.spans import Span
from drb_async.reports.markdown.statements import CitedStatement, sources_of, statements_in

_LONGEST_NAME = 2  # words


class CitedTable:
    def __init__(self, prose: Prose, block: Block) -> None:
        self.prose = prose
        self.block = block
        rows = [cells(prose.blanked, line) for line in block.lines]
        self.head = rows[0] if len(rows) > 1 and not rows[1] else []
        self.rows = [row for row in rows[bool(self.head) :] if row]
        self.names = [prose.borrow(cell) for cell in self.head]
        self.source_columns = {i for i, name in enumerate(self.names) if i and SOURCE_COLUMN.fullmatch(name)}
        # In a table of properties and values, only the heading says whose they are.
        self.context = prose.context(block.headings) if len(self.head) - len(self.source_columns) < 3 else ""

    def lines(self, column: int = 0) -> Iterator[tuple[str, Span]]:
        """Each row with its headers: one column of it, or for column 0 all of them."""
        return ((self._cells(row, column), (row[0][0], row[-1][1])) for row in self.rows)

    def statements(self, below: list[Citation]) -> Iterator[CitedStatement]:
        """`below` are the citations on a line of their own under the table, which cover all of it."""
        for column, cell in enumerate(self.head):
            if citations := self.prose.citations_in(*cell):
                yield from self._covering(column, citations, self.names[column])
        for row in self.rows:
            yield from self._row(row)
        if below:
            yield from self._covering(0, below, "")

    def _row(self, row: list[Span]) -> Iterator[CitedStatement]:
        cited = {i: found for i, cell in enumerate(row) if (found := self.prose.citations_in(*cell))}
        if not cited:
            return
        # Citations in the row's header, or in a cell that holds nothing else, are for the whole row.
        general = {i for i in cited if not i or i in self.source_columns or not self.prose.has_words(*row[i])}
        # So is the only citation of a row, at the very end of its last cell.
        if cited.keys() == {len(row) - 1} and not self.prose.has_words(
            cited[len(row) - 1][0].end, row[-1][1]
        ):
            general = {len(row) - 1}
        header = self._header(row)
        for column in cited.keys() - general:
            for statement in statements_in(self.prose, self._cell(row[column]), row[column], cited[column]):
                text = "; ".join(filter(None, (header, self._named(column, statement.text))))
                yield replace(statement, text=text, context=statement.context or self.context)
        named = [cell for i, cell in enumerate(row) if i not in self.source_columns]
        # A name beside its link asserts nothing.
        if general and (named[1:] or not self.source_columns or _says_something(self.prose.words(*row[0]))):
            text = self._text(row, [i for i in range(len(row)) if i in general or i not in cited])
            sources = sources_of([citation for column in sorted(general) for citation in cited[column]])
            yield CitedStatement(text, (row[0][0], row[-1][1]), sources, False, self.context)

    def _cell(self, cell: Span) -> Block:
        breaks = self.block.breaks
        return replace(self.block, breaks=breaks[bisect(breaks, cell[0]) : bisect(breaks, cell[1])])

    def _header(self, row: list[Span]) -> str:
        """The first cell, and the second too where the first is only a rank."""
        header = [self._named(0, first := self.prose.borrow(row[0]))]
        if len(row) > 2 and len(first) < 4 and not any(map(str.isalpha, first)):
            header.append(self._named(1, self.prose.borrow(row[1])))
        return "; ".join(filter(None, header))

    def _named(self, column: int, value: str) -> str:
        name = self.names[column] if column < len(self.names) else ""
        return f"{name}: {value}" if name and value else value

    def _text(self, row: list[Span], columns: list[int]) -> str:
        kept = (i for i in columns if i < len(row) and i not in self.source_columns)
        return "; ".join(filter(None, (self._named(i, self.prose.words(*row[i])) for i in kept)))

    def _cells(self, row: list[Span], column: int) -> str:
        if not column:
            return self._text(row, list(range(len(row))))
        value = self._text(row, [column])
        return "; ".join(filter(None, (self._named(0, self.prose.borrow(row[0])), value)))

    def _covering(self, column: int, citations: list[Citation], if_empty: str) -> Iterator[CitedStatement]:
        lines = islice(self.lines(column), MAX_BORROWED)
        parts = [(". ".join(texts), span) for texts, span in in_parts(lines)]
        if len(parts) < 2:
            parts = [(parts[0][0] if parts else if_empty, (self.block.start, self.block.end))]
        for text, span in parts:
            yield CitedStatement(text, span, sources_of(citations), False, self.context)


def _says_something(cell: str) -> bool:
    return size(cell) > _LONGEST_NAME or has_fact(cell)


def in_parts(lines: Iterable[tuple[str, Span]]) -> list[tuple[list[str], Span]]:
    """Rows or items that one citation covers, in groups that are each short enough for a claim."""
    parts: list[tuple[list[str], Span]] = []
    size = MAX_BORROWED
    for text, (start, end) in lines:
        if not text:
            continue
        if size >= MAX_BORROWED:
            if len(parts) == MAX_PARTS:
                break
            parts.append(([], (start, end)))
            size = 0
        texts, (start, _) = parts[-1]
        texts.append(text)
        parts[-1] = texts, (start, end)
        size += len(text) + 1
    return parts
