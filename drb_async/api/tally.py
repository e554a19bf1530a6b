"""Progress and ending of a command that buys a list of like things: verdicts on labels, or reports."""

from collections import Counter
from collections.abc import Callable, Sequence

from msgspec import Struct

from drb_async.errors import Cause, Unfinished, UsageError
from drb_async.hub.hub import Hub
from drb_async.records.calls import ABOUT_UNKNOWN, MICRO, Spending
from drb_async.sweep.ending import BAD_USAGE, COMPLETE, STATUS, UNFINISHED, Ending


class Step(Struct, frozen=True):
    done: int
    total: int
    spending: Spending


OnStep = Callable[[Step], None]


def by_cause(failures: Sequence[Unfinished]) -> dict[str, int]:
    return dict(Counter(str(failure.cause) for failure in failures).most_common())


def ending_of(hub: Hub, failures: Sequence[Unfinished], total: int, things: str) -> Ending:
    money = f"{hub.ledger.spending}, of a budget of ${hub.ledger.cap / MICRO:,.2f}"
    if not failures:
        return Ending(COMPLETE, f"Complete: {total:,} {things}; {money}.")
    stop = hub.dispatcher.stopped or (Unfinished(Cause.BUDGET) if hub.dispatcher.capped else None)
    status = STATUS.get(stop.cause, UNFINISHED) if stop else UNFINISHED
    if stop and status == BAD_USAGE:
        return Ending(status, stop.detail)
    details = {str(failure.cause): failure.detail for failure in failures}
    lines = [f"{len(failures):,} of {total:,} {things} are unfinished; {money}."]
    lines += [stop.detail] if stop and stop.detail and stop.detail not in details.values() else []
    lines += [
        f"  {count:,}: {cause.replace('_', ' ')}" + (f" ({details[cause][:300]})" if details[cause] else "")
        for cause, count in by_cause(failures).items()
    ]
    lines += [ABOUT_UNKNOWN] if hub.ledger.spending.unknown else []
    more = " with a higher --budget" if stop and stop.cause is Cause.BUDGET else ""
    lines.append(f"Run the same command{more} to go on. Nothing is bought twice.")
    return Ending(status, "\n".join(lines))


def refuse_batches(tier: str, command: str) -> None:
    if tier == "batch":
        raise UsageError(f"`{command}` sends no batches.\nPass --tier flex, at the same price, or standard.")
