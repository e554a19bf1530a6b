"""Reading long reports that are not Markdown."""

import tempfile
import time
from pathlib import Path

from bench.stage import Stage
from bench.tables import table
from drb_async.reports.files import read_report
from tests.fakes.documents import as_docx, laid_out_pdf

_PAGES, _LINES = 100, 48
_LINE = "The harbour handled more ships this year than in any year before it, and the"


def documents(stage: Stage) -> str:
    """A report of 100 pages as PDF, DOCX and HTML, with the start of a parser process."""
    lines = [(60, 700 - 13 * n, 10, _LINE) for n in range(_LINES)]
    page = [one for line in lines for one in (line, (522, line[1], 10, "[1]", "http://127.0.0.1/page"))]
    paragraphs, text = _PAGES * _LINES // 4, f"{_LINE} [1] " * 4
    bodies = {
        "pdf": laid_out_pdf(*[page] * _PAGES),
        "docx": as_docx(f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>" * paragraphs),
        "html": f"<p>{text}".encode() * paragraphs,
    }
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for suffix, body in bodies.items():
            (path := Path(folder, f"report.{suffix}")).write_bytes(body)
            seconds = []
            for _ in range(stage.sizes.repeats):
                began = time.monotonic()
                characters = len(read_report(path).article)
                seconds.append(time.monotonic() - began)
            rows.append((suffix.upper(), f"{characters:,}", f"{min(seconds):.1f} s", "a few seconds"))
    return table(("Format", "Characters of Markdown", "Time", "Bar"), rows, "All are synthetic.")
