"""The user's own documents. Untrusted reports name them, so nothing outside the folder is opened."""

import os
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection

from drb_async.errors import Cause, Unfinished, UsageError
from drb_async.records.identity import digest, path_of
from drb_async.records.pages import Link, Page
from drb_async.store import notes, pages

MOST_BYTES = 100 << 20


def remember_folder(db: Connection, folder: Path | None) -> None:
    """Also reopens what rests on a file that has changed, come or gone."""
    if folder:
        if not os.path.isdir(folder):  # noqa: PTH112  Path.is_dir raises on a name that is too long.
            raise UsageError(f"--sources {folder}: no such folder.\nName the folder of your documents.")
        with notes.editing(db) as kept:
            kept.sources_folder = str(folder.resolve())
    for url in changed(db):
        pages.withdraw(db, url)


def changed(db: Connection, url: str | None = None) -> list[str]:
    """Of one file, or of all. Results that were copied to a machine without the folder stay as they are."""
    root = _root(db)
    if root and not root.is_dir():
        return []
    return [name for name, stamp in pages.file_stamps(db, url) if stamp != _stamp(_find(root, name))]


def locate(db: Connection, url: str) -> Path | Page:
    """The file, or why there is none to read. Its state is noted first, so a later edit cannot be missed."""
    root = _root(db)
    if root and not root.is_dir():
        raise Unfinished(Cause.OFFLINE, f"the folder of --sources is gone: {root}")
    found = _find(root, url)
    pages.stamp_file(db, url, _stamp(found))
    return found


def _root(db: Connection) -> Path | None:
    folder = notes.read(db).sources_folder
    return Path(folder) if folder else None


def _find(root: Path | None, url: str) -> Path | Page:
    if root is None:
        return Page(url, Link.REFUSED, "file", detail="a file (see --sources)")
    path = path_of(url)
    # A path may start inside the folder, with the folder's name, or with a slash that stands for the folder.
    spellings = (root / path, root.parent / path, root / path.lstrip("/"))
    allowed = [_inside(root, spelling) for spelling in spellings]
    for file in filter(None, allowed):
        with suppress(OSError):
            if file.is_file():
                if file.stat().st_size > MOST_BYTES:
                    return Page(url, Link.TOO_LARGE, "file", detail=f"more than {MOST_BYTES >> 20} MB")
                return file
    if allowed[0]:
        return Page(url, Link.NOT_FOUND, "file", detail="no such file under --sources")
    return Page(url, Link.REFUSED, "file", detail="a hidden file, or one outside --sources")


def _inside(root: Path, path: Path) -> Path | None:
    """Where the path leads through any links. Hidden files are where keys are kept, as in .env."""
    with suppress(OSError, ValueError, RuntimeError):
        real = path.resolve()
        if not any(part.startswith(".") for part in real.relative_to(root).parts):
            return real
    return None


def _stamp(found: Path | Page) -> str:
    if isinstance(found, Page):
        return found.detail
    state = found.stat()
    return digest(os.fsencode(found), state.st_size, state.st_mtime_ns, state.st_ctime_ns)
