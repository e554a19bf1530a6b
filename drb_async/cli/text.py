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
from drb_async.reports.parallel import in_parallel
from drb_async.results.claims import claim_fields
from drb_async.sweep.run_log import printable_json


def extract(options: dict[str, Any]) -> int:
    sys.stdout.buffer.writelines(in_parallel(_claims, _reports(options)))
    return 0


def clean(options: dict[str, Any]) -> int:
    sys.stdout.buffer.writelines(in_parallel(_cleaned, _reports(options)))
    return 0


def print_lines(rows: Iterable[object]) -> None:
    sys.stdout.buffer.writelines(map(_line, rows))


def _claims(report: Report) -> bytes:
    claims = extraction.extract(report.article, report.sources).claims
    return b"".join(_line(claim_fields(report.agent, report.id, claim)) for claim in claims)


def _cleaned(report: Report) -> bytes:
    article = extraction.clean(report.article, report.sources)
    return _line(
        {"id": public_id(report.id), "prompt": report.prompt, "article": article, "agent": report.agent}
    )


def _line(row: object) -> bytes:
    return printable_json(msgspec.json.encode(row)).encode() + b"\n"


def _reports(options: dict[str, Any]) -> Iterator[Report]:
    settings = load_settings(options)
    return read_reports(settings.reports or default_paths(), Fields.of(settings))
