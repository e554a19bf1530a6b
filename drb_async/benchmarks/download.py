"""A benchmark's pinned files, downloaded once into the user's cache."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from drb_async.benchmarks.protocol import Pinned
from drb_async.errors import UsageError

_MAX_BYTES = 100_000_000

OnDownload = Callable[[str, int, int | None], None]  # a file, its bytes so far, and its size if known


def cached(pinned: Pinned, way_out: str, *, download: bool, on_download: OnDownload | None) -> Path | None:
    """In `way_out`, "{}" stands for the folder in the cache."""
    cache = cache_folder() / pinned.revision
    if all((cache / name).is_file() for name in pinned.files):
        return cache
    if not download:
        return None
    try:
        _download(pinned, cache, on_download)
    except (OSError, UsageError) as error:
        cause = f"{cache}: cannot be written ({error.strerror})." if isinstance(error, OSError) else error
        raise UsageError(f"{cause}\n{way_out.format(cache)}") from None
    return cache


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("drb-async", appauthor=False) / "benchmark"


def _download(pinned: Pinned, cache: Path, on_download: OnDownload | None) -> None:
    mirror = os.environ.get("DRB_BENCHMARK_URL", "").rstrip("/")
    cache.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache.parent, prefix="partial-") as scratch:
        fresh = Path(scratch)
        for name in pinned.files:
            _fetch(f"{mirror}/{name}" if mirror else pinned.url(name), name, fresh / name, on_download)
        try:
            pinned.check(fresh)
        except UsageError as error:
            fault = str(error).replace(f"{fresh}{os.sep}", "").partition("\n")[0]
            raise UsageError(f"The benchmark's download is not whole: {fault}") from None
        # The cache counts only once every file is there, and each arrives whole. So neither a crash
        # nor a second process doing the same can leave it half right.
        for name in pinned.files:
            (cache / name).parent.mkdir(parents=True, exist_ok=True)
            (fresh / name).replace(cache / name)


def _fetch(url: str, name: str, target: Path, on_download: OnDownload | None) -> None:
    import httpx2

    def failure(cause: str) -> UsageError:
        return UsageError(f"The benchmark's {name} could not be downloaded ({cause}).")

    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with httpx2.stream("GET", url, follow_redirects=True, timeout=30) as reply, target.open("wb") as file:
            if reply.status_code != 200:
                raise failure(f"HTTP {reply.status_code}")
            length = reply.headers.get("content-length", "")
            for chunk in reply.iter_bytes():
                file.write(chunk)
                if file.tell() > _MAX_BYTES:
                    raise failure(f"it is over {_MAX_BYTES:,} bytes")
                if on_download:
                    on_download(name, reply.num_bytes_downloaded, int(length) if length.isdecimal() else None)
            file.flush()
            os.fsync(file.fileno())
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise failure(str(error) or type(error).__name__) from None
