"""Fits tables and text to a terminal's width without breaking a figure, a name or a path."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len

from drb_async.results.display import Table


def wrapped(text: str, width: int | None) -> str:
    """An indented line shows a difference or a detail, and stays as it is."""
    if width is None:
        return text
    return "\n".join(
        line
        if line.startswith(" ")
        else textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False)
        for line in text.split("\n")
    )


def table_lines(table: Table, width: int | None) -> list[str]:
    """What is too wide even when set tight goes on in further blocks, each of which repeats the names."""
    every = range(len(table.columns))
    for gap, stacked in ((2, False), (2, True), (1, True)):
        lines = _block(table, every, gap, stacked=stacked)
        if width is None or max(map(cell_len, lines)) <= width:
            return lines
    blocks = (_block(table, places, 2, stacked=True) for places in _bands(table, width or 0))
    return [line for block in blocks for line in ("", *block)][1:]


def _bands(table: Table, width: int) -> Iterator[list[int]]:
    names = list(range(table.labels))
    band = names
    for place in range(table.labels, len(table.columns)):
        if band != names and sum(_width(table, n, stacked=True) + 2 for n in (*band, place)) - 2 > width:
            yield band
            band = names
        band = [*band, place]
    yield band


def _width(table: Table, place: int, *, stacked: bool) -> int:
    heading = table.columns[place]
    texts = (*(heading.split() if stacked else [heading]), *(row[place] for row in table.rows))
    return max([1, *map(cell_len, texts)])


def _block(table: Table, places: Sequence[int], gap: int, *, stacked: bool) -> list[str]:
    widths = {place: _width(table, place, stacked=stacked) for place in places}

    def line(cells: Sequence[str]) -> str:
        padded = []
        for place, cell in zip(places, cells, strict=True):
            padding = " " * (widths[place] - cell_len(cell))
            padded.append(cell + padding if place < table.labels else padding + cell)
        return (" " * gap).join(padded).rstrip()

    upwards = (reversed(wrapped(table.columns[place], widths[place]).split("\n")) for place in places)
    return [
        *reversed([line(cells) for cells in zip_longest(*upwards, fillvalue="")]),
        "─" * (sum(widths.values()) + gap * (len(widths) - 1)),
        *(line([row[place] for place in places]) for row in table.rows),
    ]
