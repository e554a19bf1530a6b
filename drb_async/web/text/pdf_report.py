"""A report in PDF as Markdown. Its tags give the structure if it has them, and else where its lines stand."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from urllib.parse import quote

import pypdfium2

from drb_async.web.text.pdf_lines import PdfLine, TextRun, read_lines

Box = list[PdfLine]  # lines that stand closely one below the other

_MARGIN = 0.1  # of the page's height, at the top and the bottom
_WIDE = "\u2e80-\u9fff\uff00-\uffef"
_BULLET = re.compile(r"[•◦▪▫■□●○‣⁃∙·\uf000-\uf0ff]\s*|[-–*o]\s+")
_LABEL = re.compile(r"\[(\d{1,4})\]|(\d{1,4})[.)、](?![\da-z])")
_FIRST_WORD = re.compile(rf"[{_WIDE}]{{1,3}}|[^\s{_WIDE}-]*.?")
_ENDED = re.compile(r"[.!?:。！？：][\"”’)）]?(?:\s?\[[\d, ]+\]|\d{0,3})*$")
_ADDRESS_AT_END = re.compile(r"https?:[!-~]*$")
_PAGE_NUMBER = re.compile(r"(?i)\W*(?:page |第 ?)?0(?: ?(?:/|of) ?0| ?页)?\W*")
_NOTE = re.compile(r"(\d{1,3})(?:\s+|(?=[^\W\d]))")


@dataclass(slots=True)
class _Block:
    cells: list[Box]  # one for a paragraph, several for a table's row
    full: bool = False  # its last line reaches the margin, so it may go on in the next column or page


def pdf_markdown(body: bytes) -> str:
    with pypdfium2.PdfDocument(body) as document:
        pages = []
        for page in document:
            pages.append((read_lines(document, page), page.get_height()))
            page.close()
    kept = list(_without_running_heads(pages))
    sizes: Counter[float] = Counter()
    for line in (line for lines in kept for line in lines):
        sizes[round(line.size, 1)] += len(line.text)
    size = max(sizes, key=sizes.__getitem__, default=0.0)
    blocks: list[_Block] = []
    notes: list[Box] = []
    for lines in kept:
        lines = _without_footnotes(lines, size, notes)
        for position, block in enumerate(_blocks(lines)):
            if blocks and _goes_on(blocks[-1], block, turned=not position):
                blocks[-1] = _Block([blocks[-1].cells[0] + block.cells[0]], block.full)
            elif position or not blocks or not _finishes_row(blocks[-1].cells, block.cells):
                blocks.append(block)
    words = {word for lines in kept for line in lines for word in re.findall(r"\w+", line.text.lower())}
    written = [*_written(blocks, size, words), *(_text(note, words) for note in notes)]
    # PDFium gives a character outside the basic plane in two halves.
    return "\n\n".join(written).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _without_running_heads(pages: list[tuple[list[PdfLine], float]]) -> Iterator[list[PdfLine]]:
    def key(line: PdfLine, height: float) -> tuple[str, int] | None:
        outer = not _MARGIN * height < line.base < (1 - _MARGIN) * height
        outer = outer or (line.base < 2 * _MARGIN * height and line.text.isdecimal())
        if not outer or line.tag.block or _LABEL.match(line.text):
            return None
        return re.sub(r"\d+", "0", line.text), round(line.base / 4)

    counts = Counter(found for lines, height in pages for found in {key(line, height) for line in lines})
    often = max(2, len(pages) / 3)
    for lines, height in pages:
        tagged = 2 * sum(bool(line.tag.block) for line in lines) > len(lines)
        edges = {min((line.base for line in lines), default=0), max((line.base for line in lines), default=0)}
        yield [
            line
            for line in lines
            if not (found := key(line, height))
            or not (
                counts[found] >= often
                or (line.base in edges and (_PAGE_NUMBER.fullmatch(found[0]) or (tagged and len(pages) == 1)))
            )
        ]


def _without_footnotes(lines: list[PdfLine], size: float, notes: list[Box]) -> list[PdfLine]:
    """Moves the small print at the foot of a page to `notes`, from the first number that is raised above."""
    markers = [s for line in lines for s in line.spans[1:] if s.raised and s.text.isdecimal() and not s.url]
    numbers = {span.text for span in markers}
    start = len(lines)
    while start and (lines[start - 1].size < 0.95 * size or lines[start - 1].tag.role == "Note"):
        start -= 1
    labels: dict[str, str] = {}
    kept = lines[:start]
    for line in lines[start:]:
        found = _NOTE.match(f"{line.spans[0].text} ")
        if found and found[1] in numbers and found[1] not in labels and re.search(r"[^\W\d]", line.text):
            labels[found[1]] = f"[^note-{len(notes) + 1}]"
            line.spans[0].text = line.spans[0].text[found.end() :]
            line.spans.insert(0, TextRun(f"{labels[found[1]]}: "))
            notes.append([line])
        else:
            (notes[-1] if labels else kept).append(line)
    for span in markers:
        if span.text in labels:
            span.text, span.raised = labels[span.text], False
    return kept


def _blocks(lines: list[PdfLine]) -> Iterator[_Block]:
    steps = Counter(round((a.base - b.base) / a.size, 1) for a, b in pairwise(lines) if a.size)
    usual = [step for step, count in steps.items() if 0.9 < step < 2.5 and count > len(lines) / 10]
    leading = min(usual, default=1.3)
    boxes: list[Box] = []
    for line in lines:
        if boxes and _is_below(boxes[-1], line, leading):
            boxes[-1].append(line)
        else:
            boxes.append([line])
    rows: list[list[Box]] = []
    for box in boxes:
        if rows and _is_beside(rows[-1][-1], box):
            rows[-1].append(box)
        else:
            rows.append([box])
    for at, row in enumerate(rows):
        alike = sum(len(other) > 1 for other in rows[max(0, at - 1) : at + 2])
        if row[0][0].tag.row or (len(row) > 1 and alike > 1):
            yield _Block(row)
        else:
            one_line = all(len(box) == 1 for box in row[:-1])
            for box in [[line for cell in row for line in cell]] if one_line else row:
                yield from _paragraphs(box, _margin(box, lines))


def _is_below(box: Box, line: PdfLine, leading: float) -> bool:
    last = box[-1]
    if last.tag.block and line.tag.block:
        return last.tag == line.tag
    # A marker makes its line taller, so more is allowed in the middle of a sentence.
    close = 0 < last.base - line.base < (leading + (0.22 if _ends(last) else 0.45)) * last.size
    overlaps = line.left < last.right and line.right > last.left - 3 * last.size
    return close and overlaps and abs(last.size - line.size) < 0.1 * last.size


def _is_beside(box: Box, other: Box) -> bool:
    if box[0].tag.row or other[0].tag.row:
        return box[0].tag.row == other[0].tag.row
    level = other[0].base + other[0].size > box[-1].base and other[-1].base < box[0].base + box[0].size
    return level and min(line.left for line in other) > max(line.right for line in box)


def _margin(box: Box, lines: list[PdfLine]) -> float:
    """Where the box's column ends."""
    ends = sorted(line.right for line in lines if abs(line.left - box[0].left) < 4 * line.size) or [0.0]
    usual = ends[len(ends) * 4 // 5]
    in_columns = sum(line.left > usual for line in lines) > len(lines) / 5
    return usual if in_columns else max(line.right for line in lines)


def _ends(line: PdfLine) -> bool:
    return bool(_ENDED.search(line.text[-40:]))


def _paragraphs(box: Box, margin: float) -> Iterator[_Block]:
    paragraph = [box[0]]
    for last, line in pairwise(box):
        word = _FIRST_WORD.match(line.text)
        needed = (line.right - line.left) * (word.end() if word else 0) / max(1, len(line.text))
        wraps = last.right + 1.3 * needed + 2 * line.size > margin or line.left > last.right
        mid_sentence = line.text[:1].islower() and not _ends(last)
        one_link = bool(line.spans[0].url) and line.spans[0].url == last.spans[-1].url
        if (wraps or ((mid_sentence or one_link) and line.text[:4] != "http")) and not _opens(
            paragraph, line
        ):
            paragraph.append(line)
        else:
            yield _Block([paragraph])
            paragraph = [line]
    yield _Block([paragraph], margin - box[-1].right < 8 * box[-1].size or not _ends(box[-1]))


def _opens(paragraph: Box, line: PdfLine) -> bool:
    """Whether a line starts a list's next item. A marker in a sentence may also come first on its line."""
    if label := _LABEL.match(line.text):
        before = _LABEL.match(paragraph[0].text)
        if label[1]:
            last = paragraph[-1].text
            entry = bool(before and before[1]) or paragraph[0].text.startswith("http")
            return not re.search(r"\[\d+\]$", last[-8:]) and (entry or bool(_ADDRESS_AT_END.search(last)))
        if before and before[2]:
            return 0 < int(label[2]) - int(before[2]) <= 20
        return _ends(paragraph[-1]) and bool(line.text[label.end() :].strip())
    return bool(_BULLET.match(line.text)) and (
        line.text[0] not in "-–o" or paragraph[0].text[0] == line.text[0]
    )


def _goes_on(block: _Block, other: _Block, *, turned: bool) -> bool:
    """Whether a paragraph runs over the end of a page or a column."""
    last, line = block.cells[0][-1], other.cells[0][0]
    if len(block.cells + other.cells) > 2 or not block.full or not (turned or line.base > last.base):
        return False
    if last.tag.role != line.tag.role or abs(last.size - line.size) > 0.05 * last.size:
        return False
    if _opens(block.cells[0], line):
        return False
    cited = bool(line.spans[0].url or _LABEL.match(line.text))
    return cited or line.text[:1].islower() or not _ends(last)


def _finishes_row(row: list[Box], cells: list[Box]) -> bool:
    """Adds to a row what ran over the end of its page, which is known by its empty first cell."""
    below = [next((c for c in row[1:] if abs(c[0].left - box[0].left) < 2), None) for box in cells]
    if all(below):
        for cell, box in zip(filter(None, below), cells, strict=True):
            cell += box
    return all(below)


def _written(blocks: list[_Block], size: float, words: set[str]) -> Iterator[str]:
    for is_table, group in groupby(
        blocks, lambda block: len(block.cells) > 1 or bool(block.cells[0][0].tag.row)
    ):
        if is_table:
            yield _table([block.cells for block in group], words)
            continue
        for (box,) in (block.cells for block in group):
            text, role = _text(box, words), box[0].tag.role
            scale = min(line.size for line in box) / (size or 1)
            if role.startswith("H") or (not role and scale > 1.12 and len(text) < 200):
                level = int(role[1:]) if role[1:] else 1 if scale > 1.7 else 2 if scale > 1.25 else 3
                yield f"{'#' * level} {text}"
            elif bullet := _BULLET.match(text):
                yield f"- {text[bullet.end() :]}"
            else:
                yield f"- {text}" if role == "LI" and not _LABEL.match(text) else text


def _table(rows: list[list[Box]], words: set[str]) -> str:
    widest = [(box[0].left, max(line.right for line in box)) for box in max(rows, key=len)]
    lines: list[str] = []
    for row in rows:
        cells = [""] * len(widest)
        for position, box in enumerate(row):
            if len(row) < len(widest):  # an empty cell draws nothing
                position = min(range(len(widest)), key=lambda n: abs(widest[n][0] - box[0].left))
            cells[position] = f"{cells[position]} {_text(box, words)}".strip().replace("|", "\\|")
        # The header is repeated on each page.
        if (line := f"| {' | '.join(cells)} |") not in lines[:1]:
            lines.append(line)
    return "\n".join([lines[0], "|" + " --- |" * len(widest), *lines[1:]])


def _text(box: Box, words: set[str]) -> str:
    whole = PdfLine(0, 0, 0, 0, box[0].tag)
    for line in box:
        if whole.spans:
            _join(whole, line, words)
        for span in line.spans:
            whole.add(span.text, span.url, span.raised)
    return " ".join("".join(map(_span, whole.spans)).split())


def _join(whole: PdfLine, line: PdfLine, words: set[str]) -> None:
    """Puts a space where a line was broken, unless that was inside a word or an address."""
    last, first, after = whole.spans[-1], line.spans[0], line.text
    before = last.text[-2000:]
    if _ADDRESS_AT_END.search(before) and not last.url and not after.startswith("http"):
        rest = after.partition(" ")[0]
        if before.endswith(tuple("-_=?&%#:")) or re.search(r"[/_=%&]|\w[-.]\w|^\d+$|^html?$", rest):
            return
        if after == rest and rest.isascii() and rest[:1].islower():
            return
    elif broken := re.search(r"(\w{1,40})-$", before[-41:]):
        rest = re.split(r"\W", after, maxsplit=1)[0]
        if rest.islower() and f"{broken[1]}{rest}".lower() in words and not last.url:
            last.text = last.text[:-1]
        return
    if not re.search(f"[{_WIDE}—]", before[-1:] + after[:1]):
        whole.add(" ", last.url if last.url == first.url else "", last.raised and first.raised)


def _span(span: TextRun) -> str:
    text = span.text.strip()
    if not span.url:
        text = re.sub(r"(?<=\d) (?=\d)", ",", text)
        return f"<sup>{text}</sup>" if span.raised and text and "[" not in text else span.text
    url = quote(span.url, safe="%/:?#&=+,;@!$'*~[]" + "()" * (span.url.count("(") == span.url.count(")")))
    if text.startswith(("http://", "https://")):
        return f"<{url}>"
    if text.count("[") != text.count("]"):
        text = re.sub(r"[\[\]]", "", text)
    return f"[{text}]({url})"
