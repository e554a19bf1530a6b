"""Measuring a citation judge against labelled claims."""

import dataclasses
import logging
from collections.abc import Mapping
from functools import partial
from itertools import count
from pathlib import Path
from typing import Unpack

from msgspec.structs import asdict

from drb_async.api.loop import OnStep, Step, Watch, refuse_batches, run_blocking
from drb_async.api.options import AnyPath, Options
from drb_async.config import load_settings
from drb_async.errors import Cause, Unfinished, UsageError
from drb_async.hub.hub import Hub
from drb_async.judges.judge import Judge
from drb_async.judges.models import credited
from drb_async.judges.providers import provider_of
from drb_async.metrics.citations.calibrate import Labelled, judge_labelled, read_labelled_and_blanks
from drb_async.metrics.citations.check import Checker, citation_judge
from drb_async.metrics.citations.verdicts import Outcome
from drb_async.records.calls import MICRO
from drb_async.records.identity import digest
from drb_async.records.scores import LOCAL, Effort, Evidence, Method
from drb_async.results.verdict_agreement import Agreement, agreement
from drb_async.settings import Settings
from drb_async.store import file, notes
from drb_async.sweep.ending import BAD_USAGE, COMPLETE, INTERRUPTED, by_cause, list_ending
from drb_async.sweep.methods import choose_methods
from drb_async.sweep.session import fetch_local_model, working_in
from drb_async.web.web import Web

log = logging.getLogger(__name__)
# Inside --out, with its own run.db, so that a sweep and a calibration share neither a lock nor a bill.
FOLDER = "calibration"


class Calibration(Agreement, frozen=True):
    """`n` counts the rows with both a label and a verdict, and every figure covers those alone."""

    judge: str
    effort: Effort | None
    evidence: Evidence | None
    unlabelled: int  # rows of the file that have no label
    unfinished: dict[str, int]  # rows that we failed to judge, by cause
    cost_usd: float  # of this command; a stored verdict is free
    spent_usd: float  # of every calibration in this --out, which the budget caps
    unknown_usd: float  # the part of that which calls of unknown outcome hold, at their worst case
    exit_status: int
    message: str


def calibrate(labelled: AnyPath, **options: Unpack[Options]) -> Calibration:
    """Does what the `calibrate` command does. Raises UsageError where it would exit with 2."""
    found = measure_judge(Path(labelled).expanduser(), options)
    if found.exit_status == INTERRUPTED:
        raise KeyboardInterrupt
    if found.exit_status != COMPLETE:
        log.warning("%s", found.message)
    return found


def measure_judge(
    path: Path, options: Mapping[str, object], on_step: OnStep = lambda step: None
) -> Calibration:
    settings = load_settings(options)
    rows, unlabelled = read_labelled_and_blanks(path)
    # Files are often sorted by label. In this order a part of one is a fair sample, and a larger part has it.
    rows.sort(key=lambda row: digest(row.claim, row.source))
    if options.get("limit") is not None:  # drb.toml's limit counts tasks
        rows = rows[: settings.limit]
    method = _method(settings)
    if method.judge != LOCAL:
        refuse_batches(settings.tier, "calibrate")
        provider_of(method.judge, settings).require_all()
    settings = dataclasses.replace(settings, out=settings.out / FOLDER)
    return run_blocking(partial(_calibrate, settings, method, rows, unlabelled, on_step))


def _method(settings: Settings) -> Method:
    """The one that `run` would use in this --out, so that labels on its sample measure its judge."""
    asked = dataclasses.replace(settings, metrics=("fact",), protocol="fast", rejudge=True)
    if file.path_in(settings.out).is_file():
        with file.reading(settings.out) as db:
            if not notes.read(db).imported:
                return choose_methods(db, asked).of["citations"]
    with file.scratch_copy(settings.out / FOLDER) as db:
        return choose_methods(db, asked).of["citations"]


async def _calibrate(
    settings: Settings, method: Method, rows: list[Labelled], unlabelled: int, on_step: OnStep, watch: Watch
) -> Calibration:
    if method.judge == LOCAL:
        await fetch_local_model(settings)
    async with working_in(settings) as hub:
        watch(hub)
        before = hub.ledger.spending
        outcomes = await _judge(hub, settings, method, rows, on_step)
        failures = [outcome for outcome in outcomes if isinstance(outcome, Unfinished)]
        ending, spent = list_ending(hub, failures, len(rows), "claims"), hub.ledger.spending
    if ending.status == BAD_USAGE:
        raise UsageError(ending.message)
    found = agreement(
        (row.label, outcome.label if outcome else None)
        for row, outcome in zip(rows, outcomes, strict=True)
        if not isinstance(outcome, Unfinished)
    )
    return Calibration(
        **asdict(found),
        judge=credited(method, sorted(hub.calls.answered_by.get(str(method.judge), ()))),
        effort=method.judge.effort,
        evidence=method.evidence,
        unlabelled=unlabelled,
        unfinished=by_cause(failures),
        cost_usd=(spent.total - before.total) / MICRO,
        spent_usd=spent.total / MICRO,
        unknown_usd=spent.unknown / MICRO,
        exit_status=ending.status,
        message=ending.message,
    )


async def _judge(
    hub: Hub, settings: Settings, method: Method, rows: list[Labelled], on_step: OnStep
) -> list[Outcome]:
    judge = None if method.judge == LOCAL else Judge(hub, method.judge, settings)
    done = count(1)

    def on_row() -> None:
        if hub.dispatcher.capped:
            # Or the last cents would go on the shortest sources, which are no fair sample.
            hub.dispatcher.stop(Unfinished(Cause.BUDGET))
        if not hub.dispatcher.stopped:
            on_step(Step(next(done), len(rows), hub.ledger.spending))

    on_step(Step(0, len(rows), hub.ledger.spending))
    try:
        chosen = citation_judge(hub, judge, method.evidence, settings.local_model)
        checker = Checker(hub, Web(hub, settings), chosen, method.evidence)
        return await judge_labelled(checker, rows, 2 * settings.concurrency, on_row)
    finally:
        if judge:
            await judge.close()
