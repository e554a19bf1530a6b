"""Measuring a judge against labelled claims or criteria."""

import dataclasses
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple, Unpack

from msgspec.structs import asdict

from drb_async.api.loop import OnStep, Step, Watch, refuse_batches, run_blocking
from drb_async.api.options import AnyPath, Options
from drb_async.config import load_settings
from drb_async.errors import Cause, Unfinished, UsageError
from drb_async.hub.hub import Hub
from drb_async.judges.judge import Judge
from drb_async.judges.models import credited
from drb_async.judges.providers import provider_of
from drb_async.metrics.citations.calibrate import Labelled, judge_labelled, read_labelled
from drb_async.metrics.citations.check import Checker, citation_judge
from drb_async.metrics.registry import family_of
from drb_async.metrics.rubric.calibrate import (
    LabelledCriterion,
    holds_criteria,
    judge_criteria,
    read_labelled_criteria,
)
from drb_async.records.calls import MICRO
from drb_async.records.identity import digest
from drb_async.records.scores import LOCAL, Effort, Evidence, Method, Verdict
from drb_async.results.verdict_agreement import Agreement, agreement
from drb_async.settings import Settings
from drb_async.store import file, notes
from drb_async.sweep.ending import BAD_USAGE, COMPLETE, INTERRUPTED, by_cause, ending_of_items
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


_Outcomes = Sequence[str | Unfinished | None]  # None where the judge found a claim's source unusable
_OnRow = Callable[[], None]


class _Rows(NamedTuple):
    noun: str
    labels: list[str]
    unlabelled: int
    judge: Callable[[Hub, Settings, Method, Judge | None, _OnRow], Awaitable[_Outcomes]]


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
    limit = None if options.get("limit") is None else settings.limit  # drb.toml's limit counts tasks
    # Files are often sorted by label. In these orders a part is a fair sample, and a larger part has it.
    if holds_criteria(path):
        criteria, unlabelled = read_labelled_criteria(path)
        criteria = sorted(criteria, key=lambda row: (digest(row.article), digest(row.item)))[:limit]
        rows = _Rows("criteria", [row.label for row in criteria], unlabelled, partial(_on_criteria, criteria))
        # There is one judge here, so --judge and --effort may name it too.
        given = {f"rubric_{name}": options[name] for name in ("judge", "effort") if options.get(name)}
        settings = load_settings({**given, **options})
        method = _method(settings, "rubric")
    else:
        claims, unlabelled = read_labelled(path)
        claims = sorted(claims, key=lambda row: digest(row.claim, row.source))[:limit]
        rows = _Rows("claims", [row.label for row in claims], unlabelled, partial(_on_claims, claims))
        method = _method(settings, "fact")
    if method.judge != LOCAL:
        refuse_batches(settings.tier, "calibrate")
        provider_of(method.judge, settings).require_all()
    settings = dataclasses.replace(settings, out=settings.out / FOLDER)
    return run_blocking(partial(_calibrate, settings, method, rows, on_step))


def _method(settings: Settings, metric: str) -> Method:
    """The one that `run` would use in this --out, so that labels on its sample measure its judge."""
    asked = dataclasses.replace(settings, metrics=(metric,), protocol="fast", rejudge=True)
    if file.path_in(settings.out).is_file():
        with file.reading(settings.out) as db:
            if not notes.read(db).imported:
                return choose_methods(db, asked).of[family_of(metric)]
    with file.scratch_copy(settings.out / FOLDER) as db:
        return choose_methods(db, asked).of[family_of(metric)]


async def _calibrate(
    settings: Settings, method: Method, rows: _Rows, on_step: OnStep, watch: Watch
) -> Calibration:
    if method.judge == LOCAL:
        await fetch_local_model(settings)
    async with working_in(settings) as hub:
        watch(hub)
        before = hub.ledger.spending
        outcomes = await _judge(hub, settings, method, rows, on_step)
        failures = [outcome for outcome in outcomes if isinstance(outcome, Unfinished)]
        ending, spent = ending_of_items(hub, failures, len(rows.labels), rows.noun), hub.ledger.spending
    if ending.status == BAD_USAGE:
        raise UsageError(ending.message)
    found = agreement(
        (label, outcome)
        for label, outcome in zip(rows.labels, outcomes, strict=True)
        if not isinstance(outcome, Unfinished)
    )
    return Calibration(
        **asdict(found),
        judge=credited(method, sorted(hub.calls.answered_by.get(str(method.judge), ()))),
        effort=method.judge.effort,
        evidence=method.evidence,
        unlabelled=rows.unlabelled,
        unfinished=by_cause(failures),
        cost_usd=(spent.total - before.total) / MICRO,
        spent_usd=spent.total / MICRO,
        unknown_usd=spent.unknown / MICRO,
        exit_status=ending.status,
        message=ending.message,
    )


async def _judge(hub: Hub, settings: Settings, method: Method, rows: _Rows, on_step: OnStep) -> _Outcomes:
    judge = None if method.judge == LOCAL else Judge(hub, method.judge, settings)
    done = count(1)

    def on_row() -> None:
        if hub.dispatcher.capped:
            # Or the last cents would go on the shortest sources, which are no fair sample.
            hub.dispatcher.stop(Unfinished(Cause.BUDGET))
        if not hub.dispatcher.stopped:
            on_step(Step(next(done), len(rows.labels), hub.ledger.spending))

    on_step(Step(0, len(rows.labels), hub.ledger.spending))
    try:
        return await rows.judge(hub, settings, method, judge, on_row)
    finally:
        if judge:
            await judge.close()


async def _on_claims(
    rows: list[Labelled], hub: Hub, settings: Settings, method: Method, judge: Judge | None, on_row: _OnRow
) -> _Outcomes:
    chosen = citation_judge(hub, judge, method.evidence, settings.local_model)
    checker = Checker(hub, Web(hub, settings), chosen, method.evidence)
    found = await judge_labelled(checker, rows, 2 * settings.concurrency, on_row)
    return [outcome.label if isinstance(outcome, Verdict) else outcome for outcome in found]


async def _on_criteria(
    rows: list[LabelledCriterion],
    hub: Hub,
    settings: Settings,
    method: Method,
    judge: Judge | None,
    on_row: _OnRow,
) -> _Outcomes:
    assert judge
    return await judge_criteria(judge, rows, 2 * settings.concurrency, on_row)
