"""A parser process: bodies come in on standard input, and their readings go out in the same order."""

import ctypes
import faulthandler
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec

from drb_async.records.pages import Link, Page
from drb_async.web.text import data, html
from drb_async.web.text.formats import MOST_CHARACTERS, Format, Parsed, Unreadable
from drb_async.web.text.markdown import markdown_of
from drb_async.web.walls import screen

MOST_MEMORY = 450 << 20
CEILING = 30  # times the CPU limit, on the wall clock
_PR_SET_PDEATHSIG = 1
_ORDER = msgspec.json.Decoder(tuple[int, Format, str | None, bool, float])
_READERS = {Format.JSON: data.read_json, Format.XML: data.read_xml, Format.TEXT: data.read_plain}


def read(body: bytes, kind: Format, charset: str | None, as_report: bool = False) -> Parsed:
    if kind is Format.PDF:
        from drb_async.web.text.pdf import read_pdf
        from drb_async.web.text.pdf_report import pdf_markdown

        reading = Parsed(read_pdf(body))
        if as_report and reading.page.link is Link.READABLE:
            reading = _written(pdf_markdown(body))
    elif kind is Format.DOCX:
        from drb_async.web.text.docx import read_docx

        reading = _written((markdown_of if as_report else html.text_of)(read_docx(body)))
    elif as_report:
        reading = _written(markdown_of(html.parse(body, charset)))
    elif kind in _READERS:
        reading = Parsed(screen(Page("", Link.READABLE, "", _READERS[kind](body, charset))))
    else:
        reading = html.read_html(body, charset, rendered=kind is Format.RENDERED)
    if len(reading.page.text) > MOST_CHARACTERS:
        return Parsed(Page("", Link.TOO_LARGE, "", detail=f"more than {MOST_CHARACTERS:,} characters"))
    return reading


def _written(text: str) -> Parsed:
    if not text.strip():
        raise Unreadable(Link.NO_TEXT, "a document with no text")
    return Parsed(Page("", Link.READABLE, "", text))


def _answer(body: bytes, kind: Format, charset: str | None, as_report: bool) -> bytes:
    try:
        return msgspec.msgpack.encode(read(body, kind, charset, as_report))
    except Unreadable as unreadable:
        page = unreadable.page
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

    The timers fire even while a parser holds the interpreter's lock.
    """
    if sys.platform == "win32":
        faulthandler.dump_traceback_later(CEILING * seconds, exit=True)  # it starts a thread each time
        yield
        faulthandler.cancel_dump_traceback_later()
    else:
        signal.setitimer(signal.ITIMER_REAL, CEILING * seconds)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        yield
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        import resource

        # Elsewhere the end of the input, or the watchdog, ends an orphan.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError):  # so that a body's arrival does not take the core from its sender
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    source, sink = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that a library which prints cannot garble an answer
    answer = b""  # the first says that the process has started
    while True:
        sink.write(len(answer).to_bytes(4) + answer)
        sink.flush()
        if not (line := source.readline()):
            return
        size, kind, charset, as_report, seconds = _ORDER.decode(line)
        body = source.read(size)
        with _watchdog(seconds):
            answer = _answer(body, kind, charset, as_report)
        del body


if __name__ == "__main__":
    serve()
