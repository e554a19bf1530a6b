"""Puts files into --out: each one whole or not at all, and never over a file that we did not write.

In a harness checkout, results/ holds results that someone has paid for under the very names that we use.
So a manifest keeps the checksum of what we wrote, and a file that differs from it is somebody else's.
"""

import logging
import re
import shutil
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path, PurePosixPath

import msgspec
from filelock import FileLock

from drb_async.errors import StorageError
from drb_async.records.identity import digest

log = logging.getLogger(__name__)

MANIFEST = "run.outputs.json"
_STAGING = ".run.outputs"
_BLOCK = 1 << 20
Checksum = tuple[int, int]  # the size and the CRC-32, which is quick enough for a gigabyte of pages
_Manifest = dict[str, list[Checksum]]
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]|^\.|[. ]$')


class Folder:
    """The outputs of one `write_outputs`. Names are relative to --out, with forward slashes."""

    def __init__(self, out: Path) -> None:
        self._out = out
        self._before = _read_manifest(out)
        self._staged: dict[str, Path] = {}
        self._ours: dict[str, Checksum | None] = {}
        self.files: dict[str, Checksum] = {}  # written or kept so far, in that order
        self.displaced = 0  # how often someone else's file had the name that we wanted

    def write(self, name: str, chunks: Iterable[bytes]) -> str:
        """Returns the name that the file will have."""
        [name] = self.free(name)
        path, size, crc = self._out / _STAGING / str(len(self._staged)), 0, 0
        with path.open("wb", buffering=_BLOCK) as file:
            for chunk in chunks:
                size, crc = size + file.write(chunk), zlib.crc32(chunk, crc)
        self._staged[name], self.files[name] = path, (size, crc)
        return name

    def keep(self, files: Mapping[str, Checksum]) -> bool:
        """Leaves these files in place, if all of them are there as we wrote them."""
        if whole := all(self.checksum(name) == checksum for name, checksum in files.items()):
            self.files |= files
        return whole

    def checksum(self, name: str) -> Checksum | None:
        """Of the file that was there before, if it is ours."""
        if name not in self._ours:
            self._ours[name] = _if_listed(self._out / name, self._before.get(name, []))
        return self._ours[name]

    def earlier(self, name: str, start: int, size: int) -> Iterator[bytes]:
        """A stretch of the file that was there before."""
        with (self._out / name).open("rb") as file:
            file.seek(start)
            for done in range(0, size, _BLOCK):
                yield file.read(min(_BLOCK, size - done))

    def free(self, *names: str) -> list[str]:
        """Names for files that belong together. If one is taken, all of them step aside."""
        others = ([_marked(name, f"drb{n if n > 1 else ''}") for name in names] for n in count(1))
        if not (taken := [name for name in names if self._is_foreign(name)]):
            return list(names)
        chosen = next(other for other in others if not any(map(self._is_foreign, other)))
        self.displaced += 1
        log.warning(
            "%s was written or changed by someone else, so it stays. Ours is %s.",
            self._out / taken[0],
            PurePosixPath(chosen[names.index(taken[0])]).name,
        )
        return chosen

    def _is_foreign(self, name: str) -> bool:
        path = self._out / name
        # A power cut can leave one of ours empty, and an empty file holds nobody's results.
        vacant = not path.is_symlink() and (not path.exists() or (path.is_file() and not path.stat().st_size))
        return not (vacant or self.checksum(name))

    def _publish(self) -> None:
        now = {name: [checksum] for name, checksum in self.files.items()}
        # Killed half way, we must still know both the old files and the new for ours.
        self._write_manifest({n: [*{*self._before.get(n, []), *now.get(n, [])}] for n in self._before | now})
        for name, path in self._staged.items():
            (self._out / name).parent.mkdir(parents=True, exist_ok=True)
            path.replace(self._out / name)
        for name in self._before.keys() - now.keys():
            if not self._is_foreign(name):
                (self._out / name).unlink(missing_ok=True)
                with suppress(OSError):
                    for parent in Path(name).parents[:-1]:
                        (self._out / parent).rmdir()
        self._write_manifest(now)

    def _write_manifest(self, manifest: _Manifest) -> None:
        path = self._out / _STAGING / MANIFEST
        path.write_bytes(msgspec.json.encode(manifest, order="sorted"))
        path.replace(self._out / MANIFEST)


@contextmanager
def publishing(out: Path) -> Iterator[Folder]:
    """The files appear when the block ends well, and those of ours that it did not write again go."""
    try:
        # Not the run's own lock: `report` may be called while a run is live.
        with FileLock(out / f"{_STAGING}.lock"):
            (out / _STAGING).mkdir(exist_ok=True)
            try:
                yield (folder := Folder(out))
                folder._publish()
            finally:
                shutil.rmtree(out / _STAGING, ignore_errors=True)
    except OSError as error:
        raise StorageError(
            f"{error.filename2 or error.filename or out}: cannot be written ({error.strerror}).\n"
            "The results are safe in run.db. Make room, or close the program that has the file open, "
            f"and run `python -m drb_async report --out {out}`."
        ) from error


def written_by_us(out: Path, name: str) -> bool:
    return _if_listed(out / name, _read_manifest(out).get(name, [])) is not None


def folder_names(agents: Iterable[str]) -> dict[str, str]:
    """A folder for each agent: its name, if every file system can hold that and tell it from the rest."""
    names: dict[str, str] = {}
    used = set()
    for agent in sorted(agents):
        name = _UNSAFE.sub("_", agent).encode()[:200].decode(errors="ignore")
        if name != agent or not name or name.casefold() in used:
            name += f"-{digest(agent)[:8]}"
        used.add(name.casefold())
        names[agent] = name
    return names


def json_lines(rows: Iterable[object]) -> Iterator[bytes]:
    return (msgspec.json.encode(row) + b"\n" for row in rows)


def _marked(name: str, mark: str) -> str:
    path = PurePosixPath(name)
    return str(path.with_suffix(f".{mark}{path.suffix}"))


def _read_manifest(out: Path) -> _Manifest:
    try:
        listed = msgspec.json.decode((out / MANIFEST).read_bytes(), type=_Manifest)
    except (FileNotFoundError, msgspec.DecodeError):
        return {}
    return {
        name: sums for name, sums in listed.items() if not (Path(name).anchor or ".." in Path(name).parts)
    }


def _if_listed(path: Path, checksums: list[Checksum]) -> Checksum | None:
    if not checksums or path.is_symlink() or not path.is_file():
        return None
    crc = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            crc = zlib.crc32(block, crc)
        return found if (found := (file.tell(), crc)) in checksums else None
