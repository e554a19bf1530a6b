"""Why a command ended, as an exit status and in words."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from sqlite3 import Connection

from msgspec import Struct

from drb_async.errors import CAUSE_WORDS, Cause, Unfinished
from drb_async.hub.hub import Hub
from drb_async.records.calls import ABOUT_UNKNOWN, MICRO
from drb_async.results.display import counted
from drb_async.results.remedies import REMEDIES, RUN_AGAIN
from drb_async.store import listing, unchecked
from drb_async.sweep.agenda import Work
from drb_async.sweep.plan import Plan

COMPLETE, BAD_USAGE, CAPPED, UNFINISHED, INTERRUPTED = 0, 2, 3, 4, 130
STATUS = {
    Cause.CREDENTIALS: BAD_USAGE,
    Cause.UNUSABLE: BAD_USAGE,
    Cause.STORAGE: BAD_USAGE,
    Cause.BUDGET: CAPPED,
    Cause.CREDIT: CAPPED,
    Cause.DEADLINE: CAPPED,
    Cause.INTERRUPTED: INTERRUPTED,
}
_WAITING = (*STATUS, Cause.OUTAGE, Cause.PENDING, Cause.DEFERRED)
_LASTING = {Cause.TOO_LONG, Cause.TOO_EXPENSIVE, Cause.CUT_OFF}  # the same command would fail alike
_NAMED = 5  # reports for each cause


class Ending(Struct, frozen=True):
    status: int
    message: str


def ending(db: Connection, left: Sequence[Work], plan: Plan, stop: Unfinished | None, refused: int) -> Ending:
    """`plan` is that of the work `left`. `refused` is the most expensive worst case that did not fit."""
    if not left:
        return Ending(
            COMPLETE, f"Complete: {counted(plan.reports, 'report')}, {plan.spent_in_words()} in all."
        )
    lines = [stop.detail or f"{CAUSE_WORDS[stop.cause]}."] if stop else []
    lines.append(
        f"{plan.reports_left:,} of {plan.reports:,} reports are unfinished; "
        f"{plan.spent_in_words()}, of a budget of ${plan.budget:,.2f}."
    )
    failed = _failed(db, left)
    lines += [*_failures(db, failed), *_unchecked(db)]
    lines += [ABOUT_UNKNOWN] if plan.unknown else []
    status = STATUS.get(stop.cause, UNFINISHED) if stop else UNFINISHED
    if status == CAPPED and plan.dollars.high:
        lines.append(
            f"Finishing would cost about ${plan.dollars.low:,.2f} to ${plan.dollars.high:,.2f} more."
        )
    if stop and stop.cause is Cause.BUDGET:
        # The last call's worst case must fit as well as its cost.
        enough = math.ceil(max(plan.budget, plan.spent + plan.dollars.high) + max(2, refused / MICRO))
        lines.append(f"To go on, run the same command with --budget {enough}.")
    elif status != BAD_USAGE and (stop or not failed or failed.keys() - _LASTING - {Cause.OFFLINE}):
        lines.append(RUN_AGAIN)
    return Ending(status, "\n".join(lines))


def by_cause(failures: Sequence[Unfinished]) -> dict[str, int]:
    return dict(Counter(str(failure.cause) for failure in failures).most_common())


def ending_of_items(
    hub: Hub, failures: Sequence[Unfinished], total: int, things: str, *, capped: bool = True
) -> Ending:
    """For a command that buys a list of like things: verdicts on labels, or reports."""
    money = f"; {hub.ledger.spending}, of a budget of ${hub.ledger.cap / MICRO:,.2f}" if capped else ""
    if not failures:
        noun = things.removesuffix("s") if total == 1 else things
        return Ending(COMPLETE, f"Complete: {total:,} {noun}{money}.")
    stop = stop_of(hub)
    status = STATUS.get(stop.cause, UNFINISHED) if stop else UNFINISHED
    if stop and status == BAD_USAGE:
        return Ending(status, stop.detail)
    details = {str(failure.cause): failure.detail for failure in failures}
    lines = [f"{len(failures):,} of {total:,} {things} are unfinished{money}."]
    lines += [stop.detail] if stop and stop.detail and stop.detail not in details.values() else []
    lines += [
        f"  {count:,}: {cause.replace('_', ' ')}" + (f" ({details[cause][:300]})" if details[cause] else "")
        for cause, count in by_cause(failures).items()
    ]
    lines += [ABOUT_UNKNOWN] if hub.ledger.spending.unknown else []
    more = " with a higher --budget" if stop and stop.cause is Cause.BUDGET else ""
    lasting = {failure.cause for failure in failures} <= _LASTING
    go_on = f"Run the same command{more} to go on. Nothing is bought twice."
    lines.append(
        "The same command would fail alike. Lower the effort, or use another model." if lasting else go_on
    )
    return Ending(status, "\n".join(lines))


def stop_of(hub: Hub) -> Unfinished | None:
    return hub.dispatcher.stopped or (Unfinished(Cause.BUDGET) if hub.dispatcher.capped else None)


def _failed(db: Connection, left: Sequence[Work]) -> dict[str, dict[tuple[str, str], str]]:
    """By cause, each report's problem."""
    open_now = {(t.job.agent, t.job.task, t.job.purpose) for one in left for t in one.todos}
    failed: dict[str, dict[tuple[str, str], str]] = defaultdict(dict)
    for result in listing.results(db):
        if result.unfinished and (result.agent, result.task, result.family) in open_now:
            failed[result.unfinished][result.agent, result.task] = result.problem
    return failed


def _failures(db: Connection, failed: dict[str, dict[tuple[str, str], str]]) -> list[str]:
    ids = {(report.agent, report.task): report.id for report in listing.reports(db)}
    lines = []
    for cause, problems in failed.items():
        if cause not in _WAITING:
            example = max(problems.values())[:400]
            names = sorted(f"{agent} {ids[agent, task]}" for agent, task in problems)
            named = ", ".join(names[:_NAMED] + ["..."] * (len(names) > _NAMED))
            line = f"  {CAUSE_WORDS[cause]}: {counted(len(problems), 'report')}: {named}" + (
                f" ({example})." if example else "."
            )
            lines.append(f"{line} {REMEDIES.get(cause, '')}".rstrip())
    return lines


def _unchecked(db: Connection) -> list[str]:
    if not (pages := [page for page in unchecked.listed(db) if not page.settled]):
        return []
    return [
        f"Unchecked, and in no figure: {counted(len(pages), 'page')}. unchecked.jsonl has the list.",
        *(f"  {page.url[:200]} ({page.detail[:100]})" for page in pages[:3]),
    ]
