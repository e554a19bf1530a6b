"""Checking one report. Only pages, replies and the bill are kept from one check to the next."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from sqlite3 import Connection
from tempfile import TemporaryDirectory
from typing import BinaryIO

import anyio.to_thread

from drb_async.errors import UsageError
from drb_async.metrics.findings import METRICS, Findings, findings
from drb_async.records.pages import Link
from drb_async.records.reports import Report
from drb_async.reports.files import Fields, read_report
from drb_async.reports.sources import read_claims
from drb_async.settings import Settings
from drb_async.store import file, listing, pages, work
from drb_async.sweep.session import Sweep, open_sweep

# Inside --out, with its own run.db, so that a draft never joins a leaderboard.
FOLDER = "check"
# drb.toml may set these for `run`.
_FOR_SWEEPS = (
    *("reports", "example", "benchmark", "tasks", "reference", "agents", "ids", "topics", "language"),
    *("limit", "protocol", "replicates", "combined", "cluster", "tier", "rejudge", "force", "forget"),
    *("baseline", "until_decided"),
)
_MOST_PASTED = 100 << 20


def read_one(name: str, settings: Settings, pasted: BinaryIO) -> Report:
    """`name` is a file's, or "-" for what is `pasted`."""
    if name != "-":
        report = read_report(Path(name).expanduser(), Fields.of(settings))
    else:
        with TemporaryDirectory() as folder:
            content = pasted.read(_MOST_PASTED)
            path = Path(folder) / f"pasted{_suffix(content)}"
            path.write_bytes(content)
            try:
                report = read_report(path, Fields.of(settings))
            except UsageError as error:
                raise UsageError(str(error).replace(str(path), "Standard input")) from None
    if not report.article.strip():
        raise UsageError(f"{'Standard input' if name == '-' else name}: the report is empty.")
    return report


def _suffix(content: bytes) -> str:
    start = content[:100].removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    signs = {
        b"{": ".json",
        b"%pdf-": ".pdf",
        b"pk\x03\x04": ".docx",
        b"<!doctype": ".html",
        b"<html": ".html",
    }
    return next((suffix for sign, suffix in signs.items() if start.startswith(sign)), ".md")


@asynccontextmanager
async def start(report: Report, given: Settings) -> AsyncIterator[Sweep]:
    usual = {name: getattr(Settings, name) for name in _FOR_SWEEPS}
    settings = replace(given, out=given.out / FOLDER, metrics=METRICS, **usual)

    def begin() -> None:
        with file.changing(settings.out) as db:
            work.clear_results(db)
            _borrow_pages(db, report, given.out)

    await anyio.to_thread.run_sync(begin)
    async with open_sweep(settings, lambda: [report]) as sweep:
        yield sweep


def _borrow_pages(db: Connection, report: Report, out: Path) -> None:
    """The web pages that a run in the same --out has read."""
    with suppress(UsageError), file.reading(out) as run:
        for url in {claim.page or "" for claim in read_claims(report).claims}:
            if "://" in url and pages.link_of(db, url) is None:
                page = pages.load(run, url)
                if page and page.link is Link.READABLE:
                    pages.save(db, page)


def outcome(report: Report, out: Path, *, with_lines: bool) -> tuple[Findings, str]:
    """With the task's key, by which report.html finds the report."""
    with file.reading(out) as db:
        [stored] = listing.reports(db)
        return findings(db, report, stored.task, with_lines=with_lines), stored.task
