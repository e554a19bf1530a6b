"""A cache of the outputs: what was made for an agent is kept until its results, or our code, change."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain, islice
from pathlib import Path
from sqlite3 import Connection
from typing import Any

import msgspec
from msgspec import Struct

from drb_async.records.identity import digest
from drb_async.results.folder import Checksum, Folder, json_lines
from drb_async.store import stamps

NAME = "run.parts.json"
_PACKAGE = Path(__file__).parent.parent


class _Part(Struct, frozen=True):
    value: msgspec.Raw
    files: dict[str, Checksum]


class _Record(Struct):
    """Parts and stretches stand under a hash of all that they were made from."""

    stamp: str = ""
    files: dict[str, Checksum] = {}
    parts: dict[str, _Part] = {}
    stretches: dict[str, tuple[int, int]] = {}  # where an agent's lines start in a file, and their size


class Parts:
    def __init__(self, db: Connection, folder: Folder) -> None:
        self._folder, self._stamps = folder, stamps.read(db)
        self._old, self._new = _Record(), _Record(digest(_code(), self._stamps.run))
        if checksum := folder.checksum(NAME):
            record = b"".join(folder.earlier(NAME, 0, checksum[0]))
            if record.startswith(_code().encode(), 2):  # another version's may have another format
                self._old = msgspec.json.decode(record, type=tuple[str, _Record])[1]
                self._old.files[NAME] = checksum

    def keep_all(self) -> bool:
        """True if nothing has changed, in run.db or in the files."""
        return self._old.stamp == self._new.stamp and self._folder.keep(self._old.files)

    def of(self, agent: str, make: Callable[[], object], *inputs: object) -> Any:
        """What `make` returns, as JSON would give it back, and the files that it writes.

        `inputs` name the part, and all that it reads besides the agent's own rows and their tasks and pages.
        """
        folder, key = self._folder, self._key(agent, *inputs)
        start, displaced = len(folder.files), folder.displaced
        if not ((part := self._old.parts.get(key)) and folder.keep(part.files)):
            value = msgspec.Raw(msgspec.json.encode(make()))
            part = _Part(value, dict(islice(folder.files.items(), start, None)))
        if folder.displaced == displaced:  # or ours would not get its name back once that is free
            self._new.parts[key] = part
        return msgspec.json.decode(part.value)

    def write_lines(
        self, name: str, rows: Callable[[str], Iterable[object]], *, if_any: bool = False
    ) -> None:
        """One file with the `rows` of each agent in turn."""
        folder = self._folder
        stretches = self._old.stretches if folder.checksum(name) == self._old.files.get(name, ()) else {}

        def chunks() -> Iterator[bytes]:
            end = 0
            for agent in self._stamps.agents:
                start, old = end, stretches.get(key := self._key(agent, name))
                for chunk in folder.earlier(name, *old) if old else json_lines(rows(agent)):
                    end += len(chunk)
                    yield chunk
                self._new.stretches[key] = start, end - start

        if (first := next(rest := chunks(), b"")) or not if_any:
            folder.write(name, chain([first], rest))

    def save(self) -> None:
        """After the last output."""
        self._new.files = dict(self._folder.files)
        if self._folder.displaced:
            self._new.stamp = ""
        self._folder.write(NAME, [msgspec.json.encode((_code(), self._new))])

    def _key(self, agent: str, *inputs: object) -> str:
        return digest(agent, self._stamps.agents[agent], inputs)


@cache
def _code() -> str:
    """Our own files, since the version's number stays the same between releases."""
    files = (path for path in sorted(_PACKAGE.rglob("*.*")) if path.suffix != ".pyc" and path.is_file())
    return digest([zlib.crc32(path.read_bytes()) for path in files])
