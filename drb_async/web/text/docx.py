"""A Word document as HTML."""

import io
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

import mammoth
import turbohtml
from turbohtml import Document

from drb_async.records.pages import Link
from drb_async.web.text.formats import Unreadable

MOST_XML = 20 << 20
MOST_ELEMENTS = 400_000  # more would not fit in a parser process, which takes long to find out
_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_BODY, _NUMBERING = "word/document.xml", "word/numbering.xml"
_NUMBER = "drb-number-"
_STYLES = "p[style-name='Title'] => h1:fresh"


def read_docx(body: bytes) -> Document:
    try:
        html = mammoth.convert_to_html(
            _prepared(body), style_map=_STYLES, include_embedded_style_map=False, convert_image=lambda _: []
        ).value
    except (Unreadable, MemoryError):
        raise
    except Exception as error:  # a damaged archive fails in zlib, in the XML parser, or anywhere after
        raise Unreadable(Link.UNSUPPORTED, "a broken DOCX, or another kind of file") from error
    document = turbohtml.parse(html)
    for mark in reversed(document.select(f"ol > li:first-child > a[id^={_NUMBER}]")):
        if listed := mark.closest("ol"):
            listed.attrs["start"] = (mark.attr("id") or "").removeprefix(_NUMBER)
    return document


def _prepared(body: bytes) -> io.BytesIO:
    """The document's XML alone, with a bookmark that holds each list item's number.

    Mammoth counts from 1 after every interruption, which would give a list's sources the wrong numbers.
    """
    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        members = [one for one in archive.infolist() if one.filename.endswith((".xml", ".rels"))]
        if sum(one.file_size for one in members) > MOST_XML:
            raise Unreadable(Link.TOO_LARGE, f"a DOCX that unpacks to more than {MOST_XML >> 20} MB of text")
        parts = {one.filename: archive.open(one).read(one.file_size) for one in members}
    if sum(part.count(b"<") - part.count(b"</") for part in parts.values()) > MOST_ELEMENTS:
        raise Unreadable(Link.TOO_LARGE, f"a DOCX of more than {MOST_ELEMENTS:,} XML elements")
    if _BODY in parts and _NUMBERING in parts and b"numPr" in parts[_BODY]:
        root = ElementTree.fromstring(parts[_BODY])
        for paragraph, number in list(_numbered(root, ElementTree.fromstring(parts[_NUMBERING]))):
            paragraph.insert(
                1, ElementTree.Element(f"{_W}bookmarkStart", {f"{_W}name": f"{_NUMBER}{number}"})
            )
        parts[_BODY] = ElementTree.tostring(root, "utf-8")
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return packed


def _numbered(
    root: ElementTree.Element, numbering: ElementTree.Element
) -> Iterator[tuple[ElementTree.Element, int]]:
    """The outermost items. Lists with one definition share their count, until one of them restarts it."""
    first = {
        one.get(f"{_W}abstractNumId"): _value(one, f"{_W}lvl[@{_W}ilvl='0']/{_W}start")
        for one in numbering.iter(f"{_W}abstractNum")
    }
    lists = {one.get(f"{_W}numId"): one for one in numbering.iter(f"{_W}num")}
    restarts = {
        id: _value(one, f"{_W}lvlOverride[@{_W}ilvl='0']/{_W}startOverride") for id, one in lists.items()
    }
    counts: dict[str, int] = {}
    for paragraph in root.iter(f"{_W}p"):
        id, level = (_value(paragraph, f"{_W}pPr/{_W}numPr/{_W}{name}") for name in ("numId", "ilvl"))
        if id in lists and level in ("", "0"):
            shared = _value(lists[id], f"{_W}abstractNumId")
            counts[shared] = int(restarts.pop(id, "") or counts.get(shared) or first.get(shared) or 1) + 1
            yield paragraph, counts[shared] - 1


def _value(element: ElementTree.Element, path: str) -> str:
    found = element.find(path)
    return "" if found is None else found.get(f"{_W}val", "")
