"""run.log, and text that is safe to show in it or in a terminal."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from drb_async.keys import without_keys

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Text from reports, pages and services, with no key in it and no way to steer a terminal."""
    return _CONTROL.sub("\ufffd", without_keys(text))


def printable_json(data: bytes) -> str:
    """JSON escapes only the first 32 control characters. With the rest escaped, its value is the same."""
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", data.decode())


class _RunLog(logging.FileHandler):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record)).replace("\n", "\n    ")

    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk is reported once, by the store."""


@contextmanager
def run_log(out: Path) -> Iterator[None]:
    handler = _RunLog(out / "run.log", encoding="utf-8", errors="replace", delay=False)
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logger = logging.getLogger("drb_async")
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        with suppress(OSError):
            handler.close()
