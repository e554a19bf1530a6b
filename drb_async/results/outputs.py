"""Brings every output up to date with run.db."""

from pathlib import Path
from typing import Any, get_type_hints

import msgspec

from drb_async.metrics.registry import TOTALS
from drb_async.results.folder import publishing
from drb_async.results.parts import Parts
from drb_async.results.records import AgentSummary, Standing, Summary
from drb_async.store import file


def write_outputs(out: Path) -> Summary:
    with file.reading(out):
        pass  # so that a mistyped --out is refused before anything is made in it
    # The view is taken under the lock, or an older one could be published over a newer.
    with publishing(out) as folder, file.reading(out) as db:
        parts = Parts(db, folder)
        if parts.keep_all():
            return msgspec.json.decode((out / "summary.json").read_bytes(), type=Summary, dec_hook=_agent)
        from drb_async.results.writing import write_files  # numpy is slow to import

        summary = write_files(db, folder, parts)
        parts.save()
    return summary


def _agent(kind: type, fields: dict[str, Any]) -> AgentSummary:
    """Every key that is neither its own nor that of some totals is a measure's."""
    kinds = get_type_hints(kind) | {totals.name: get_type_hints(totals.of)["return"] for totals in TOTALS}
    return AgentSummary({n: msgspec.convert(v, kinds.get(n, Standing | None)) for n, v in fields.items()})
