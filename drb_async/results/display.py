"""Tables of ready strings, and the files in which their text must stay text."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from drb_async.metrics.measure import Figure
from drb_async.results.records import Difference, Estimate

NOTHING = "–"
# Control characters drive terminals, and the others reorder or break the text around them.
_INVISIBLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$@]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.|:(?=//)", re.IGNORECASE)
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")


class Table(Struct, frozen=True):
    """All of it is plain text, never markup."""

    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    footnotes: tuple[str, ...] = ()
    labels: int = 1  # this many columns at the left hold names; the rest hold figures


def table(
    title: str,
    columns: Iterable[str],
    rows: Iterable[Iterable[str]],
    footnotes: Iterable[str] = (),
    labels: int = 1,
) -> Table:
    def plain(texts: Iterable[str]) -> tuple[str, ...]:
        return tuple(_INVISIBLE.sub("\ufffd", text) for text in texts)

    return Table(plain([title])[0], plain(columns), tuple(map(plain, rows)), plain(footnotes), labels)


def number(value: float | None, figure: Figure, sign: str = "") -> str:
    """Shares and means of them are out of 100, as on the public leaderboard."""
    if value is None:
        return NOTHING
    scale = 100 if figure.unit in ("share", "mean") else 1
    return f"{value * scale:{sign}z.{figure.places}f}"


def interval(found: Estimate | Difference, figure: Figure) -> str:
    if found.low is None:
        return NOTHING
    if isinstance(found, Difference) or found.low < 0:
        return f"{number(found.low, figure, '+')} to {number(found.high, figure, '+')}"
    return f"{number(found.low, figure)}–{number(found.high, figure)}"


def with_margin(found: Estimate, figure: Figure) -> str:
    """The margin is the longer side of the interval."""
    if found.value is None or found.low is None or found.high is None:
        return number(found.value, figure)
    margin = max(found.value - found.low, found.high - found.value)
    return f"{number(found.value, figure)} ±{number(margin, figure)}"


def counted(size: int, noun: str) -> str:
    return f"{size:,} {noun}{'' if size == 1 else 's'}"


def some(names: Iterable[str], most: int = 4) -> str:
    listed = list(names)
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if listed[most:] else "")


def markdown(heading: str, paragraphs: Iterable[str], tables: Iterable[Table]) -> str:
    def text(plain: str) -> str:
        return _MARKUP.sub(r"\\\g<0>", _INVISIBLE.sub("\ufffd", plain))

    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    blocks = [f"# {heading}", *map(text, paragraphs)]
    for one in tables:
        rule = line(":--" if n < one.labels else "--:" for n in range(len(one.columns)))
        lines = [line(map(text, one.columns)), rule, *(line(map(text, row)) for row in one.rows)]
        blocks += [f"## {text(one.title)}", "\n".join(lines), *map(text, one.footnotes)]
    return "\n\n".join(blocks) + "\n"


def spreadsheet(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> bytes:
    """CSV in which no cell is a formula. Without the byte-order mark, Excel garbles Chinese."""
    file = io.StringIO()
    # With every text quoted, a spreadsheet that splits at semicolons finds no cell inside one.
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(columns)
    for row in rows:
        cells = (row.get(column) for column in columns)
        writer.writerow(f"'{c}" if isinstance(c, str) and _FORMULA.match(c) else c for c in cells)
    return file.getvalue().encode("utf-8-sig")
