"""A PDF page's lines of text, in the order in which they are drawn, with their links and raised numbers."""

import ctypes
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import raw

_BLOCKS = {"P", "LI", "TD", "TH", "H", "H1", "H2", "H3", "H4", "H5", "H6", "Caption", "Note", "TOCI"}
_LONGEST_STRAY, _MOST_ON_A_LINE = 12, 50
_CELL_GAP = 0.95  # of the font's size; a space is about a third


class Tag(NamedTuple):
    """The paragraph, list item or cell that a tagged PDF puts some text in."""

    role: str = ""
    block: int = 0
    row: int = 0


@dataclass(slots=True)
class TextRun:
    text: str
    url: str = ""
    raised: bool = False


@dataclass(slots=True)
class PdfLine:
    left: float
    right: float
    base: float  # grows up the page
    size: float
    tag: Tag
    spans: list[TextRun] = field(default_factory=list)
    spaced: bool = False  # from what comes before it

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)

    def add(self, text: str, url: str, raised: bool) -> None:
        if self.spans and (self.spans[-1].url, self.spans[-1].raised) == (url, raised):
            self.spans[-1].text += text
        else:
            self.spans.append(TextRun(text, url, raised))


def read_lines(document: pypdfium2.PdfDocument, page: pypdfium2.PdfPage) -> list[PdfLine]:
    """Text that stands far apart on one line, as cells do, makes several."""
    runs: list[list[PdfLine]] = []
    for piece in _pieces(document, page):
        if runs and _follows(runs[-1], piece):
            runs[-1].append(piece)
        else:
            runs.append([piece])
    _bring_in_strays(runs)
    return [_joined(run) for run in runs if run]


def _bring_in_strays(runs: list[list[PdfLine]]) -> None:
    """Some programs draw a list's numbers and a paragraph's markers after the rest of the page."""
    spans = [(run[0].left, run[-1].right, run[0].base, run[0].size, _length(run)) for run in runs]
    by_height = sorted(range(len(runs)), key=lambda n: spans[n][2])
    bases = [spans[n][2] for n in by_height]
    homes = list(range(len(runs)))
    for stray, (left, right, base, size, length) in enumerate(spans):
        if length > _LONGEST_STRAY or runs[stray][0].tag.row:
            continue
        label = not runs[stray][-1].text[-1].isalnum()
        level = by_height[bisect_left(bases, base - 1.5 * size) : bisect_left(bases, base + size)]
        hosts = {
            homes[n]
            for n in level[:_MOST_ON_A_LINE]
            if n < stray - 1
            and abs(spans[n][2] - base) < 0.65 * spans[n][3]
            and max(left - spans[n][1], spans[n][0] - right)
            < (3 if (label and right < spans[n][1]) or size < spans[n][3] / 2 else _CELL_GAP) * spans[n][3]
        }
        if hosts:
            home = min(hosts)
            runs[stray][0].spaced = True
            for n in (stray, *(hosts - {home})):
                runs[home], runs[n] = runs[home] + runs[n], []
            homes = [home if n == stray or n in hosts else n for n in homes]
            runs[home].sort(key=lambda piece: piece.left)
            runs[home][1].spaced |= label


def _length(run: list[PdfLine]) -> int:
    return sum(len(piece.text) for piece in run)


def _joined(run: list[PdfLine]) -> PdfLine:
    main = max(run, key=lambda piece: (round(piece.size), len(piece.text)))
    line = PdfLine(run[0].left, max(piece.right for piece in run), main.base, main.size, main.tag)
    for piece in run:
        rise = (piece.base - main.base) / (main.size or 1)
        raised = piece.size < 0.9 * main.size and (rise > 0.15 or (rise > 0 and piece.size < main.size / 2))
        url = piece.spans[0].url
        if line.spans and piece.spaced:
            last = line.spans[-1]
            line.add(" ", url if url == last.url else "", raised and last.raised)
        line.add(piece.text, url, raised)
    return line


def _follows(run: list[PdfLine], piece: PdfLine) -> bool:
    line = run[-1]
    size, gap = max(line.size, piece.size), piece.left - line.right
    if abs(piece.base - line.base) > 0.65 * size or piece.left < run[0].left - size:
        return False
    if line.tag.block and piece.tag.block:
        return line.tag == piece.tag or (gap < _CELL_GAP * size and not piece.tag.row)
    # A bullet or a number stands apart from its item.
    label = line.right - run[0].left < 2.5 * size and gap < 3 * size and not line.text[-1].isalnum()
    return gap < _CELL_GAP * size or label


def _pieces(document: pypdfium2.PdfDocument, page: pypdfium2.PdfPage) -> Iterator[PdfLine]:
    """Characters that share a text object and a link, a word at most."""
    textpage = page.get_textpage()
    text, links, tags = textpage.raw, list(_links(document, page)), _tags(page)
    box, matrix = raw.FS_RECTF(), raw.FS_MATRIX()
    x, y = ctypes.c_double(), ctypes.c_double()
    piece: PdfLine | None = None
    near: list[tuple[float, float, str]] = []
    drawn, base, size, tag, spaced = b"", 0.0, 0.0, Tag(), False
    for index in range(textpage.count_chars()):
        letter = _letter(raw.FPDFText_GetUnicode(text, index))
        if letter.isspace():
            spaced = True
        elif letter:
            raw.FPDFText_GetLooseCharBox(text, index, box)
            holder = raw.FPDFText_GetTextObject(text, index)
            if fresh := bytes(holder) != drawn:
                drawn = bytes(holder)
                raw.FPDFText_GetMatrix(text, index, matrix)
                raw.FPDFText_GetCharOrigin(text, index, x, y)
                base, size = y.value, abs(raw.FPDFText_GetFontSize(text, index) * matrix.d)
                tag = tags.get(raw.FPDFPageObj_GetMarkedContentID(holder), Tag()) if tags else Tag()
                middle = base + 0.3 * size
                near = [(left, right, url) for left, low, right, high, url in links if low <= middle <= high]
                size = size or box.top - box.bottom
            left, right = box.left, box.right
            url = (
                next((u for start, end, u in near if start <= (left + right) / 2 <= end), "") if near else ""
            )
            if piece and not (fresh or spaced) and piece.spans[0].url == url:
                piece.spans[0].text += letter
                piece.right = right
                continue
            if piece:
                yield piece
            piece, spaced = PdfLine(left, right, base, size, tag, [TextRun(letter, url)], spaced), False
    if piece:
        yield piece


def _letter(code: int) -> str:
    if code in (2, 0xFFFE):  # PDFium's mark for a hyphen at the end of a line
        return "-"
    if 0xFB00 <= code <= 0xFB06 or 0x2F00 <= code <= 0x2FDF:  # ligatures, and radicals drawn for characters
        return unicodedata.normalize("NFKC", chr(code))
    return chr(code) if 32 <= code <= 0x10FFFF or code in (9, 10, 13) else ""


def _links(
    document: pypdfium2.PdfDocument, page: pypdfium2.PdfPage
) -> Iterator[tuple[float, float, float, float, str]]:
    position, link, box, quad = ctypes.c_int(0), raw.FPDF_LINK(), raw.FS_RECTF(), raw.FS_QUADPOINTSF()
    while raw.FPDFLink_Enumerate(page, position, ctypes.byref(link)):
        action = raw.FPDFLink_GetAction(link)
        if not action or not (length := raw.FPDFAction_GetURIPath(document, action, None, 0)):
            continue
        address = ctypes.create_string_buffer(length)
        raw.FPDFAction_GetURIPath(document, action, address, length)
        url = address.value.decode(errors="replace").strip()
        # A link that wraps may have one box around both lines, and a quadrilateral for each.
        for number in range(quads := raw.FPDFLink_CountQuadPoints(link)):
            raw.FPDFLink_GetQuadPoints(link, number, quad)
            xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
            yield min(xs), min(ys), max(xs), max(ys), url
        if not quads and raw.FPDFLink_GetAnnotRect(link, box):
            (left, right), (low, high) = sorted((box.left, box.right)), sorted((box.bottom, box.top))
            yield left, low, right, high, url


def _tags(page: pypdfium2.PdfPage) -> dict[int, Tag]:
    """By the id of the marked content."""
    tags: dict[int, Tag] = {}
    if not (tree := raw.FPDF_StructTree_GetForPage(page)):
        return tags
    name = ctypes.create_string_buffer(64)
    roots = range(raw.FPDF_StructTree_CountChildren(tree))
    stack: list[tuple[Any, Tag]] = [(raw.FPDF_StructTree_GetChildAtIndex(tree, n), Tag()) for n in roots]
    seen = 0
    while stack:
        element, tag = stack.pop()
        if not element:
            continue
        seen += 1
        length = raw.FPDF_StructElement_GetType(element, name, len(name))
        role = name.raw[:length].decode("utf-16-le", "replace").rstrip("\0")
        if role == "TR":
            tag = Tag(row=seen)
        elif role in _BLOCKS and tag.role not in ("TD", "TH"):
            tag = Tag("LI" if (tag.role, role) == ("LI", "P") else role, seen, tag.row)
        for n in range(raw.FPDF_StructElement_CountChildren(element)):
            if (content := raw.FPDF_StructElement_GetChildMarkedContentID(element, n)) >= 0:
                tags[content] = tag
            else:
                stack.append((raw.FPDF_StructElement_GetChildAtIndex(element, n), tag))
    raw.FPDF_StructTree_Close(tree)
    return tags
