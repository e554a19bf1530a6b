"""`evaluate`, `plan` and `load`."""

import logging
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from msgspec import Struct

from drb_async.api.loop import Watch, run_blocking
from drb_async.api.options import AnyPath, Options
from drb_async.api.running import InMemory, finish, preflight, start
from drb_async.config import load_settings
from drb_async.errors import UsageError
from drb_async.results import leaderboard
from drb_async.results.claims import claim_rows
from drb_async.results.criteria import criterion_rows
from drb_async.results.display import counted
from drb_async.results.records import Summary
from drb_async.results.summary import summarise
from drb_async.results.tallies import read_run, report_rows
from drb_async.settings import Settings
from drb_async.store import file, listing, notes
from drb_async.sweep.ending import BAD_USAGE, COMPLETE, INTERRUPTED
from drb_async.sweep.plan import Plan

log = logging.getLogger(__name__)
Reports = AnyPath | Iterable[AnyPath] | InMemory | None


class Results(Struct, frozen=True):
    """One --out. Its tables are lists of flat dicts, which go straight into a data frame."""

    out: Path
    summary: Summary
    exit_status: int | None  # the last run's, as the command line gives it; None if it is live or died
    message: str

    @property
    def complete(self) -> bool:
        return self.exit_status == COMPLETE

    def leaderboard(self) -> list[dict[str, object]]:
        """A row for each agent, as in leaderboard.csv."""
        return leaderboard.rows(self.summary)

    def reports(self) -> list[dict[str, object]]:
        """A row for each report."""
        with file.reading(self.out) as db:
            return list(report_rows(read_run(db)))

    def claims(self) -> list[dict[str, object]]:
        """A row for each claim and URL, as in claims.jsonl."""
        with file.reading(self.out) as db:
            return list(claim_rows(db, listing.reports(db)))

    def criteria(self) -> list[dict[str, object]]:
        """A row for each report and criterion, RACE's and the checklists', as in criterion_verdicts.jsonl."""
        with file.reading(self.out) as db:
            return list(criterion_rows(db, listing.reports(db)))

    def __repr__(self) -> str:
        return f"<Results in {self.out}: {counted(len(self.summary.agents), 'agent')}. {self.message}>"


def evaluate(reports: Reports = None, **options: Unpack[Options]) -> Results:
    """Does what the `run` command does. `reports` are paths, or dicts of id, prompt and article by agent.

    Raises UsageError where the command would exit with 2. Check `Results.complete` for the rest.
    """
    settings, rows = _given(reports, options)
    results = run_blocking(lambda watch: _evaluate(settings, rows, watch))
    if results.exit_status == INTERRUPTED:
        raise KeyboardInterrupt
    return results


async def evaluate_async(reports: Reports = None, **options: Unpack[Options]) -> Results:
    """`evaluate` on the caller's event loop. Cancelling it abandons the calls in flight."""
    return await _evaluate(*_given(reports, options), lambda hub: None)


def plan(reports: Reports = None, **options: Unpack[Options]) -> Plan:
    """Does what the `plan` command does: it is free, needs no key and changes nothing."""
    return preflight(*_given(reports, options))


def load(out: AnyPath = Settings.out) -> Results:
    """The results of an earlier, live or imported run."""
    folder = Path(out).expanduser().absolute()
    with file.reading(folder) as db:
        summary, last = summarise(db), notes.read(db).last_run
    if last is None and any(method.imported for method in summary.methods.values()):
        return Results(folder, summary, COMPLETE, "Imported.")
    return Results(folder, summary, last.exit_status if last else None, last.message if last else "")


async def _evaluate(settings: Settings, rows: InMemory | None, watch: Watch) -> Results:
    async with start(settings, rows) as sweep:
        watch(sweep.hub)
        for notice in sweep.notices:
            log.warning("%s", notice)
        ending, summary = await finish(sweep)
    if ending.status == BAD_USAGE:
        raise UsageError(ending.message)
    if ending.status != COMPLETE:
        log.warning("%s", ending.message)
    return Results(settings.out.absolute(), summary, ending.status, ending.message)


def _given(reports: Any, options: Options) -> tuple[Settings, InMemory | None]:
    if isinstance(reports, Iterable) and not isinstance(reports, str | Mapping):
        reports = list(reports)
    listed = reports if isinstance(reports, list) else [reports]
    if listed and all(isinstance(one, str | PathLike) for one in listed):
        return load_settings({**options, "reports": listed}), None
    return load_settings(options), reports
