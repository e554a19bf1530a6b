"""A parser process: bodies come in on standard input, and their readings go out in the same order."""

import ctypes
import faulthandler
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from drb_async.records.pages import Link, Page
from drb_async.web.text import data, html
from drb_async.web.text.formats import MOST_CHARACTERS, Format, Parsed
from drb_async.web.walls import screen

MOST_MEMORY = 450 << 20
CEILING = 30  # times the CPU limit, on the wall clock
_PR_SET_PDEATHSIG = 1
_READERS = {Format.JSON: data.read_json, Format.XML: data.read_xml, Format.TEXT: data.read_plain}


def read(body: bytes, kind: Format, charset: str | None) -> Parsed:
    if kind is Format.PDF:
        from drb_async.web.text.pdf import read_pdf

        reading = Parsed(read_pdf(body))
    elif kind in _READERS:
        reading = Parsed(screen(Page("", Link.READABLE, "", _READERS[kind](body, charset))))
    else:
        reading = html.read_html(body, charset, rendered=kind is Format.RENDERED)
    if len(reading.page.text) > MOST_CHARACTERS:
        return Parsed(Page("", Link.TOO_LARGE, "", detail=f"more than {MOST_CHARACTERS:,} characters"))
    return reading


def _answer(body: bytes, kind: Format, charset: str | None) -> bytes:
    try:
        return msgspec.msgpack.encode(read(body, kind, charset))
    except MemoryError:
        page = Page("", Link.TOO_LARGE, "", detail="it takes too much memory to read")
    except (ValueError, RecursionError):
        page = Page("", Link.UNSUPPORTED, "", detail=f"broken {kind.upper()}")
    except ImportError as error:
        return msgspec.msgpack.encode(str(error))
    return msgspec.msgpack.encode(Parsed(page))


@contextmanager
def _watchdog(seconds: float) -> Iterator[None]:
    """Ends the process after so much CPU time, of which waiting on a busy machine uses none.

    Both timers fire even while a parser holds the interpreter's lock.
    """
    faulthandler.dump_traceback_later(CEILING * seconds, exit=True)
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)
    yield
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, 0)
    faulthandler.cancel_dump_traceback_later()


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        import resource

        # Elsewhere the end of the input, or the watchdog, ends an orphan.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    source, sink = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that a library which prints cannot garble an answer
    answer = b""  # the first says that the process has started
    while True:
        sink.write(len(answer).to_bytes(4) + answer)
        sink.flush()
        if not (line := source.readline()):
            return
        size, kind, charset, seconds = msgspec.json.decode(line, type=tuple[int, Format, str | None, float])
        body = source.read(size)
        with _watchdog(seconds):
            answer = _answer(body, kind, charset)
        del body


if __name__ == "__main__":
    serve()
