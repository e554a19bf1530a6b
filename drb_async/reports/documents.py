"""Reports in DOCX, HTML and PDF, which the parser processes turn into Markdown."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from drb_async.errors import Unfinished, UsageError
from drb_async.records.pages import Link
from drb_async.web.text.formats import MOST_BYTES, SNIFFED, Format, format_of
from drb_async.web.text.parsers import Parsers

DOCUMENTS = {".docx": Format.DOCX, ".html": Format.HTML, ".htm": Format.HTML, ".pdf": Format.PDF}
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_AT_ONCE = 4


def read_documents(paths: Sequence[Path]) -> list[str]:
    if not paths:
        return []
    from anyio.from_thread import start_blocking_portal

    # The caller may be inside an event loop of its own.
    with start_blocking_portal() as portal:
        return portal.call(_read_all, paths)


async def _read_all(paths: Sequence[Path]) -> list[str]:
    parsers, turns = Parsers(), asyncio.Semaphore(_AT_ONCE)

    async def read(path: Path) -> str:
        async with turns:
            return await _read(path, parsers)

    tasks = [asyncio.create_task(read(path)) for path in paths]
    try:
        return [await task for task in tasks]
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await parsers.close()


async def _read(path: Path, parsers: Parsers) -> str:
    try:
        with path.open("rb") as body:
            size = body.seek(0, 2)
            body.seek(0)
            kind = _format(path, body.read(SNIFFED), size)
            page = (await parsers.read(body, size, kind, None, as_report=True)).page
    except OSError as error:
        raise UsageError(f"{path}: cannot be read ({error.strerror}). Give a readable file.") from None
    except Unfinished as failure:
        raise UsageError(f"{path}: cannot be read ({failure.detail}).") from None
    if page.link is not Link.READABLE:
        raise _refusal(path, page.detail)
    return page.text


def _format(path: Path, head: bytes, size: int) -> Format:
    if not size:
        raise _refusal(path, "an empty file")
    if head.startswith(_COMPOUND_FILE):
        raise _refusal(path, "a Word document with a password, or in the old .doc format")
    kind = format_of(head, "")
    if kind not in (Format.PDF, Format.DOCX):
        kind = DOCUMENTS[path.suffix.lower()] if kind is not Format.OTHER or head.startswith(b"PK") else kind
    if kind is Format.OTHER:
        raise _refusal(path, f"a broken {path.suffix[1:].upper()}, or another kind of file")
    if size > MOST_BYTES[kind]:
        raise _refusal(path, f"over the limit of {MOST_BYTES[kind] >> 20} MB")
    return kind


def _refusal(path: Path, reason: str) -> UsageError:
    return UsageError(
        f"{path}: cannot be read as a report: {reason}.\n"
        "Save a copy with real text, no password and no large images, or export it as Markdown."
    )
