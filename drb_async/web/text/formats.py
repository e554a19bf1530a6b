"""What a body is, told by its first bytes: servers mislabel PDFs, and a URL in .pdf may give a wall."""

import re
from enum import StrEnum
from typing import NamedTuple

from drb_async.records.pages import Link, Page


class Format(StrEnum):
    HTML = "html"
    PDF = "pdf"
    DOCX = "docx"
    JSON = "json"
    XML = "xml"
    TEXT = "text"
    RENDERED = "rendered"  # HTML whose scripts have run
    OTHER = "other"


class Parsed(NamedTuple):
    page: Page
    onward: str = ""  # where the body itself sends a visitor


class Unreadable(Exception):
    def __init__(self, link: Link, detail: str) -> None:
        self.page = Page("", link, "", detail=detail)


SCAN = "a PDF with no text, such as a scan"
SNIFFED = 1024
MOST_CHARACTERS = 8_000_000
MOST_BYTES = dict.fromkeys(Format, 16 << 20) | {
    Format.PDF: 100 << 20,
    Format.DOCX: 100 << 20,
    Format.OTHER: 0,
}

_PDF = re.compile(rb"[^<]{0,1024}?%PDF-\d\.\d\s*[\r\n%]")
# The first part of an Office file, whichever program saved it.
_OFFICE = re.compile(rb"PK\x03\x04.{26}(?:word/|\[Content_Types\]|_rels/|docProps/|customXml/)", re.DOTALL)
_HTML = re.compile(rb"<(?:!doctype html|html|head|body|script|div|p|meta|h1)[\s>]", re.IGNORECASE)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_UTF16 = (b"\xff\xfe", b"\xfe\xff")


def format_of(head: bytes, media_type: str) -> Format:
    head = head[:SNIFFED]
    if head.startswith(b"%PDF-") or (b"%PDF-" in head and _PDF.match(head)):
        return Format.PDF
    if _OFFICE.match(head) or (head.startswith(b"PK") and "wordprocessingml" in media_type):
        other = "spreadsheetml" in media_type or "presentationml" in media_type
        return Format.OTHER if other else Format.DOCX
    start = head.removeprefix(b"\xef\xbb\xbf").lstrip()
    if (
        start.startswith(b"<")
        and _HTML.search(head)
        and not media_type.endswith(("/xml", "rss+xml", "atom+xml"))
    ):
        return Format.HTML
    binary = len(_CONTROL.findall(head)) > len(head) // 50 and not head.startswith(_UTF16)
    if binary or media_type.startswith(("image/", "audio/", "video/", "font/")):
        return Format.OTHER
    if "html" in media_type:
        return Format.HTML
    if media_type.endswith("xml") or start.startswith(b"<?xml"):
        return Format.XML
    return Format.JSON if media_type.endswith("json") or start.startswith((b'{"', b"[{")) else Format.TEXT
