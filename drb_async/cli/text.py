"""`extract` and `clean`. They are piped and run often, so they import nothing that a run needs."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from drb_async.config import load_settings
from drb_async.records.identity import public_id
from drb_async.records.reports import Report
from drb_async.reports.files import Fields, default_paths, read_reports
from drb_async.reports.markdown import extraction
from drb_async.results.claims import claim_fields
from drb_async.sweep.journal import printable_json


def extract(options: dict[str, Any]) -> int:
    for report in _reports(options):
        claims = extraction.extract(report.article, report.sources).claims
        print_lines(claim_fields(report.agent, report.id, claim) for claim in claims)
    return 0


def clean(options: dict[str, Any]) -> int:
    print_lines(
        {
            "id": public_id(r.id),
            "prompt": r.prompt,
            "article": extraction.clean(r.article, r.sources),
            "agent": r.agent,
        }
        for r in _reports(options)
    )
    return 0


def print_lines(rows: Iterable[object]) -> None:
    for row in rows:
        sys.stdout.buffer.write(printable_json(msgspec.json.encode(row)).encode() + b"\n")


def _reports(options: dict[str, Any]) -> Iterator[Report]:
    settings = load_settings(options)
    return read_reports(settings.reports or default_paths(), Fields.of(settings))
