"""Tables of ready strings, and the files in which their text must stay text."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from drb_async.metrics.measure import Figure
from drb_async.results.records import Difference, Estimate

NOTHING = "–"
# On two tasks an interval reaches 13 standard errors to each side, which tells a reader nothing.
_LEAST_TASKS = 3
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
    def each(texts: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(plain, texts))

    return Table(plain(title), each(columns), tuple(map(each, rows)), each(footnotes), labels)


def plain(text: str, keep: str = "") -> str:
    return _INVISIBLE.sub(lambda found: found[0] if found[0] in keep else "\ufffd", text)


def number(value: float | None, figure: Figure, sign: str = "") -> str:
    if value is None:
        return NOTHING
    return f"{value * figure.scale:{sign}z.{figure.places}f}"


def bounds(found: Estimate | Difference) -> tuple[float, float] | None:
    """The interval, if it is worth showing."""
    too_few = isinstance(found, Estimate) and found.tasks < _LEAST_TASKS
    return None if too_few or found.low is None or found.high is None else (found.low, found.high)


def interval(found: Estimate | Difference, figure: Figure) -> str:
    if not (ends := bounds(found)):
        return NOTHING
    if isinstance(found, Difference) and not figure.signed:
        # On few tasks, it reaches past any difference that two scores can have.
        most = {"share": 1, "mean": sum(r.weight for r in figure.ratios), "out of ten": 10}.get(figure.unit)
        ends = (max(ends[0], -most), min(ends[1], most)) if most else ends
    if isinstance(found, Difference) or ends[0] < 0:
        return " to ".join(number(end, figure, "+") for end in ends)
    return "–".join(number(end, figure) for end in ends)


def with_interval(found: Estimate, figure: Figure) -> str:
    return number(found.value, figure) + (f" ({interval(found, figure)})" if bounds(found) else "")


def counted(size: int, noun: str) -> str:
    return f"{size:,} {noun}{'' if size == 1 else 's'}"


def some(names: Iterable[str], most: int = 4) -> str:
    every = list(names)
    return ", ".join(every[:most]) + (f" and {len(every) - most} more" if every[most:] else "")


def listed(names: Sequence[str], most: int | None = None) -> str:
    """As in a sentence: "a, b and c"."""
    if most and names[most:]:
        return some(names, most)
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def markdown(heading: str, paragraphs: Iterable[str], tables: Iterable[Table]) -> str:
    def text(words: str) -> str:
        return _MARKUP.sub(r"\\\g<0>", plain(words))

    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    blocks = [f"# {heading}", *map(text, paragraphs)]
    for one in tables:
        rule = line(":--" if n < one.labels else "--:" for n in range(len(one.columns)))
        lines = [line(map(text, one.columns)), rule, *(line(map(text, row)) for row in one.rows)]
        blocks += [f"## {text(one.title)}", "\n".join(lines), *map(text, one.footnotes)]
    return "\n\n".join(blocks) + "\n"


def spreadsheet(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> bytes:
    """No cell is a formula or steers a terminal. Without the byte-order mark, Excel garbles Chinese."""
    file = io.StringIO()
    # With every text quoted, a spreadsheet that splits at semicolons finds no cell inside one.
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(columns)
    for row in rows:
        cells = (row.get(column) for column in columns)
        writer.writerow(f"'{c}" if isinstance(c, str) and _FORMULA.match(c) else c for c in cells)
    return plain(file.getvalue(), keep="\t\r\n").encode("utf-8-sig")
