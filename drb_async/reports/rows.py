"""The one place that turns a user's file of data into rows."""

import csv
import json
import re
from collections.abc import Collection, Iterator
from itertools import chain, islice
from pathlib import Path

from drb_async.errors import UsageError
from drb_async.reports.fields import ARTICLE, MAX_FILE_BYTES, MAX_ROW_CHARACTERS, PROMPT, Row, at, field_key
from drb_async.reports.logs import archive_rows, is_log, log_rows, parquet_rows
from drb_async.reports.replies import is_conversation, is_stream, read_reply

__all__ = ["DATA_SUFFIXES", "Row", "read_lines", "read_rows", "read_whole"]

DATA_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".eval", ".parquet")
_PACKED = {".eval": archive_rows, ".parquet": parquet_rows}
MAX_JSON_CHARACTERS = 200_000_000
_EXCEL_CELL = 32_767
_HEADER_WITHIN = 20
_DELIMITERS = ",;\t|"
# Not strict: a raw tab inside a string can mean only a tab.
_JSON = json.JSONDecoder(strict=False)
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff\0\x1a]*")


_NOT_TEXT = {
    **dict.fromkeys((".xlsx", ".xls", ".ods", ".numbers"), 'Save it as "CSV UTF-8".'),
    **dict.fromkeys((".docx", ".pdf", ".html", ".htm"), "Rows are needed here: give JSONL, JSON or CSV."),
    **dict.fromkeys((".doc", ".rtf", ".odt", ".pages", ".mhtml"), "Save it as DOCX or Markdown."),
    **dict.fromkeys((".zip", ".gz", ".bz2", ".xz", ".zst", ".tar", ".tgz"), "Unpack it first."),
    **dict.fromkeys((".arrow", ".pkl"), "Export it as JSONL."),
}


def read_rows(path: Path, columns: Collection[str] = ()) -> Iterator[Row]:
    """Streams JSONL and CSV. Any of `columns` tells a CSV file's header from a title above it."""
    if (suffix := path.suffix.lower()) in _PACKED:
        yield from _PACKED[suffix](path)
        return
    lines = read_lines(path)
    head = []
    for line in lines:
        head.append(line)
        if line.strip():
            break
    else:
        return
    first, lines = head[-1].strip(), chain(head, lines)
    if suffix in (".csv", ".tsv") or not (suffix in DATA_SUFFIXES or first.startswith(("{", "["))):
        yield from _table(path, lines, {field_key(column) for column in columns})
    elif first.startswith("[") or first.endswith(("{", "[")) or (first[-1] == "," and first[-2:] != "},"):
        text = read_whole(path, lines, MAX_JSON_CHARACTERS, "Save it as JSONL, with one row a line.")
        yield from _json(path, text, 1)
    else:
        for number, line in enumerate(lines, 1):
            yield from _json(path, line.rstrip("\n"), number)


def _json(path: Path, text: str, line: int) -> Iterator[Row]:
    """The rows in `text`, which starts at `line`: objects, arrays of them, or {"any name": array}."""
    end = counted = 0
    first_line = line
    while (start := _skip(text, end)) < len(text):
        line += text.count("\n", counted, start)
        counted = start
        try:
            value, end = _JSON.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise _not_json(f"{path}, line {first_line + error.lineno - 1}", error) from None
        except (RecursionError, ValueError):
            raise UsageError(
                f"{path}, line {line}: the JSON nests too deep or has an endless number. Remove that row."
            ) from None
        if is_conversation(value) or is_stream(value):
            value = {"messages": value}
        elif isinstance(value, dict) and len(value) == 1 and not read_reply(value):
            value = next((only for only in value.values() if isinstance(only, list)), value)
        elif _is_keyed_by_id(value):
            value = [row if at(row, "id") is not None else {"id": id} | row for id, row in value.items()]
        if is_log(value):
            yield from log_rows(path, value)
        elif isinstance(value, list):
            yield from (Row.of(f"{path}, item {number}", item) for number, item in enumerate(value, 1))
        else:
            yield Row.of(f"{path}, line {line}", value)


def _is_keyed_by_id(value: object) -> bool:
    rows = value.values() if isinstance(value, dict) else ()
    return len(rows) > 1 and all(any(at(row, name) for name in (*ARTICLE, *PROMPT)) for row in rows)


def _not_json(place: str, error: json.JSONDecodeError) -> UsageError:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :].strip()
    if after.startswith(("```", "#", "//", "/*")):
        cause = "JSON has no comments or code fences. Remove this one"
    elif (before.endswith(",") and after.startswith(("}", "]"))) or "trailing comma" in error.msg:
        cause = "A comma stands before a closing bracket. Remove it"
    elif after.startswith("'"):
        cause = "JSON has double quotation marks. Write rows with json.dumps, not str"
    elif not after or error.msg.startswith("Unterminated"):
        cause = "The row is cut short, or a string has a line break where \\n belongs. Mend or remove the row"
    else:
        cause = f"{error.msg.removesuffix(' at')} at {after[:30]!r}. Mend or remove the row"
    return UsageError(f"{place}: not valid JSON at column {error.colno}.\n{cause}.")


def _skip(text: str, position: int) -> int:
    between = _BETWEEN_VALUES.match(text, position)
    return between.end() if between else position


def _table(path: Path, lines: Iterator[str], columns: set[str]) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    head = list(islice(lines, _HEADER_WITHIN))
    above, delimiter = _find_header(head, columns)
    reader = csv.reader(chain(head[above:], lines), delimiter=delimiter, skipinitialspace=True, strict=True)
    header: list[str] = []
    line = above + 1
    try:
        for cells in reader:
            place, line = f"{path}, line {line}", above + reader.line_num + 1
            if not header:
                header = _names(place, cells)
            # Files that were joined repeat their header.
            elif "".join(cells).strip() not in ("", "```") and [cell.strip() for cell in cells] != header:
                yield _record(place, header, cells)
    except csv.Error as error:
        raise UsageError(
            f"{path}, line {line}: not valid CSV ({error}).\n"
            "Close the quotation marks of that row, and double those inside a cell."
        ) from None


def _find_header(head: list[str], columns: set[str]) -> tuple[int, str]:
    """How many lines stand above the header, and the delimiter."""
    scores = {}
    for above, line in enumerate(head):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
            names = set(map(field_key, cells)) - {""}
            known = min(len(names & columns), 2)
            scores[above, delimiter] = (known, len(names) > 1, bool(names), -above, len(names))
    return max(scores, key=lambda choice: scores[choice])


def _names(place: str, cells: list[str]) -> list[str]:
    names = [cell.strip() for cell in cells]
    seen = set()
    for name in filter(None, names):
        if name in seen:
            raise UsageError(f'{place}: two columns are named "{name[:40]}". Rename or remove one.')
        seen.add(name)
    return names


def _record(place: str, header: list[str], cells: list[str]) -> Row:
    # Spreadsheets pad the header with empty cells, which must not hide text that spilled over.
    width = max((n for n, name in enumerate(header, 1) if name), default=0)
    if any(cell.strip() for cell in cells[width:]):
        raise UsageError(
            f"{place}: {len(cells)} cells under a header of {width} names.\n"
            "Put quotation marks around a cell that holds the delimiter, or name the extra column."
        )
    fields = {name: cell for name, cell in zip(header, cells, strict=False) if name}
    for name, cell in fields.items():
        if len(cell) == _EXCEL_CELL:
            raise UsageError(
                f'{place}: "{name}" has exactly {_EXCEL_CELL:,} characters, where Excel cuts a cell off.\n'
                "Export the rows again without Excel, best as JSONL."
            )
    return Row.of(place, fields)


def read_lines(path: Path) -> Iterator[str]:
    """Lines that end in "\\n". Unicode's other line breaks belong to the text."""
    if way_out := _NOT_TEXT.get(path.suffix.lower()):
        raise UsageError(f"{path}: {path.suffix} files are not read. {way_out}")
    try:
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise UsageError(f"{path}: {size:,} bytes is over the limit of {MAX_FILE_BYTES:,} for a file.")
        # Undecodable bytes come through as surrogates, so that the message can name their line.
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_ROW_CHARACTERS + 1), ""), 1):
                _check(line, path, number)
                yield line
    except FileNotFoundError:
        raise UsageError(f"{path}: no such file. Check the path, which starts from {Path.cwd()}.") from None
    except OSError as error:
        raise UsageError(f"{path}: cannot be read ({error.strerror}). Give a readable file.") from None


def read_whole(path: Path, lines: Iterator[str], limit: int, way_out: str) -> str:
    kept, size = [], 0
    for line in lines:
        size += len(line)
        if size > limit:
            raise UsageError(f"{path}: over the limit of {limit:,} characters. {way_out}")
        kept.append(line)
    return "".join(kept)


def _check(line: str, path: Path, number: int) -> None:
    if len(line) > MAX_ROW_CHARACTERS:
        raise UsageError(
            f"{path}, line {number}: over the limit of {MAX_ROW_CHARACTERS:,} characters for a line.\n"
            "Save the file as JSONL, with one row a line."
        )
    try:
        line.encode()
        # UTF-16 without a byte-order mark is valid UTF-8 in which every other character is NUL.
        is_utf8 = number > 1 or line.count("\0") * 4 < len(line)
    except UnicodeEncodeError:
        is_utf8 = False
    if not is_utf8:
        raise UsageError(
            f"{path}, line {number}: the file is not UTF-8 text.\n"
            'Save it as UTF-8: "CSV UTF-8" in Excel, -Encoding utf8 in PowerShell, '
            'encoding="utf-8" in Python.'
        )
