"""The text of a cited file. The hub reads its bytes, since a cluster's workers do not have the folder."""

import mimetypes
from io import BytesIO

from msgspec.structs import replace

from drb_async.hub.hub import Hub
from drb_async.records.pages import Link, Page
from drb_async.web.text.formats import MOST_BYTES, Format, format_of
from drb_async.web.text.parsers import Parsers


async def read_file(hub: Hub, parsers: Parsers, url: str) -> Page:
    body = await hub.pages.read_file(url)
    if isinstance(body, Page):
        return body
    kind = format_of(body, mimetypes.guess_type(url)[0] or "")
    if kind is Format.OTHER:
        return Page(url, Link.UNSUPPORTED, "file", detail="not a text document")
    if len(body) > MOST_BYTES[kind]:
        return Page(url, Link.TOO_LARGE, "file", detail=f"more than {MOST_BYTES[kind] >> 20} MB")
    page = (await parsers.read(BytesIO(body), len(body), kind, None)).page
    # A company's note on "Access denied" is no wall.
    if page.text.strip() and page.link is not Link.NO_TEXT:
        page = replace(page, link=Link.READABLE, detail="")
    return replace(page, url=url, fetcher="file")
