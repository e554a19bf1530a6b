"""The text of a PDF, page by page."""

import re

import pypdfium2

from drb_async.records.pages import Link, Page
from drb_async.web.text.formats import MOST_CHARACTERS, SCAN
from drb_async.web.text.html import lines_of

MOST_PAGES = 3_000
# Scans often carry a line of real text on each page: a stamp, a page number, a library's notice.
LETTERS_ON_A_PAGE = 100
_LIGATURES = {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"}
_WRAPPED = re.compile(r"\n(?:(?<=[a-z,]\n)(?=[a-z])|(?<=[一-鿿，、]{20}\n)(?=[一-鿿]))")


def read_pdf(body: bytes) -> Page:
    try:
        with pypdfium2.PdfDocument(body) as document:
            return _read(document)
    except pypdfium2.PdfiumError as error:
        detail = "a PDF with a password" if "password" in str(error).lower() else "a broken PDF"
        return Page("", Link.UNSUPPORTED, "", detail=detail)


def _read(document: pypdfium2.PdfDocument) -> Page:
    if len(document) > MOST_PAGES:
        # Part of a document would make its other claims look absent.
        return Page("", Link.TOO_LARGE, "", detail=f"more than {MOST_PAGES:,} pages")
    parts: list[str] = []
    size = scans = 0
    for number in range(len(document)):
        page = document[number]
        text = _tidy(page.get_textpage().get_text_bounded())
        scans += len(text) < LETTERS_ON_A_PAGE and _is_a_picture(page)
        page.close()
        if text:
            parts.append(f"[page {number + 1}]\n{text}")
        if (size := size + len(text)) > MOST_CHARACTERS:
            break
    if not parts or (scans > 0.9 * len(document) and size < LETTERS_ON_A_PAGE * len(document)):
        return Page("", Link.NO_TEXT, "", detail=SCAN)
    title = document.get_metadata_value("Title")
    return Page("", Link.READABLE, "", "\n".join(parts), " ".join(lines_of(title).split())[:500])


def _is_a_picture(page: pypdfium2.PdfPage) -> bool:
    width, height = page.get_size()
    boxes = (image.get_bounds() for image in page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))
    return bool(
        sum((right - left) * (top - bottom) for left, bottom, right, top in boxes) > width * height / 2
    )


def _tidy(text: str) -> str:
    """Lines that only the page's width broke are joined again."""
    for ligature, letters in _LIGATURES.items():
        text = text.replace(ligature, letters)
    text = lines_of(text)
    return _WRAPPED.sub(lambda found: " " if text[found.end()].isascii() else "", text)
