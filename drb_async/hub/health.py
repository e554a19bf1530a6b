"""Tells a service that is down, or a model that is of no use, from a request that is unlucky."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from drb_async.errors import Cause, Unfinished
from drb_async.hub.pace import Pace
from drb_async.records.calls import Attempt, Bill, Signal

log = logging.getLogger(__name__)

FAILURES = 5
LONGEST_PAUSE = 60.0
PATIENCE = 3 * 3600.0
# A service that has never answered is likelier a wrong address than an outage, and the user is still there.
PATIENCE_AT_START = {Signal.UNREACHABLE: 8.0, Signal.FAILED: 180.0, Signal.THROTTLED: 900.0}
# A gateway sends a stray 404 or 401 now and then. A wrong key or model gets nothing else.
REJECTIONS_AT_START, PATIENCE_WITH_REJECTIONS = 3, 60.0

Lane = tuple[str, str]  # `Attempt.lane`

# Requests in a row with nothing usable: from a model that never gave a usable reply, and from one that did.
AT_FIRST, LATER = 8, 32


class Outage:
    """While it lasts one call at a time probes the service, and the others wait."""

    def __init__(self) -> None:
        self.since: float | None = None
        self.announced = False  # to the user, which waits until a probe has failed too
        self._failures = 0
        self._fresh: set[str] = set()  # requests that first failed after the last answer
        self._has_answered = False

    def answered(self) -> None:
        self._has_answered = True
        self.restart()

    def restart(self) -> None:
        self.since, self.announced, self._failures = None, False, 0
        self._fresh.clear()

    def failed(self, now: float, signal: Signal, attempt: Attempt) -> None:
        # A request that fails alone, or while others are answered, may be the cause itself.
        if attempt.number == 1:
            self._fresh.add(attempt.key)
        rejected_at_start = signal is Signal.REJECTED and not self._has_answered
        plainly_the_service = rejected_at_start or signal in (Signal.THROTTLED, Signal.UNREACHABLE)
        self._failures += plainly_the_service or attempt.key in self._fresh
        if (
            self.since is None
            and self._failures >= (REJECTIONS_AT_START if rejected_at_start else FAILURES)
            and (plainly_the_service or len(self._fresh) > 1)
        ):
            self.since = now

    def next_probe(self, now: float, *, charged: bool = False) -> float:
        """A probe whose answer is lost stays charged at its worst case, so those are sent more rarely."""
        lasted = now - (now if self.since is None else self.since)
        return now + (
            min(10 * LONGEST_PAUSE, 0.25 + lasted) if charged else min(LONGEST_PAUSE, 0.25 + lasted / 4)
        )

    def hopeless(self, now: float, signal: Signal) -> bool:
        if signal is Signal.REJECTED:
            patience = PATIENCE_WITH_REJECTIONS if self._has_answered else 0
        else:
            patience = PATIENCE if self._has_answered else PATIENCE_AT_START[signal]
        return self.since is not None and now - self.since >= patience


@dataclass
class Service:
    pace: Pace
    outage: Outage = field(default_factory=Outage)
    in_flight: int = 0
    overrun: float = 1.0  # how far its bills have passed a worst case, as when it ignores the output limit

    def observe(
        self, attempt: Attempt, sent_at: float, bill: Bill, stop: Callable[[Unfinished], None]
    ) -> None:
        """Learns from how a call ended, and stops the run if the service is past hope."""
        now, model, outage = time.monotonic(), attempt.model, self.outage
        if bill.signal is Signal.ABANDONED:
            return
        if bill.signal is Signal.ANSWERED:
            if outage.announced:
                log.warning("%s answers again.", model)
            outage.answered()
            self.pace.answered(bill.limits)
            return
        if (wait := bill.limits.retry_after or 0) > PATIENCE:
            stop(Unfinished(Cause.OUTAGE, f"{model} takes no calls for {wait / 3600:.1f} hours."))
        if bill.signal is Signal.THROTTLED:
            self.pace.throttled(now, sent_at, bill.limits)
        was_down = outage.since is not None
        outage.failed(now, bill.signal, attempt)
        if outage.since is None:
            return
        if was_down and not outage.announced and bill.signal not in (Signal.THROTTLED, Signal.REJECTED):
            outage.announced = True
            log.warning("%s is failing (%s). One call at a time will probe it.", model, bill.problem)
        probe_at = outage.next_probe(now, charged=bill.cost is None)
        self.pace.pause(max(probe_at, now + wait))
        if not outage.hopeless(now, bill.signal):
            return
        if bill.signal is not Signal.REJECTED:
            detail = f"{model} has not answered for {now - outage.since:.0f} seconds ({bill.problem})."
            stop(Unfinished(Cause.OUTAGE, detail))
        elif not self.in_flight:  # a rejection comes at once, and an answer takes a while
            stop(Unfinished(Cause.CREDENTIALS, bill.detail))


class Usability:
    """Whether each model still gives usable replies."""

    def __init__(self) -> None:
        self.proven: set[Lane] = set()
        self._wasted: dict[Lane, dict[str, str]] = {}  # since the last usable reply: what went wrong, by key

    def usable(self, lane: Lane) -> None:
        self.proven.add(lane)
        self._wasted.pop(lane, None)

    def wasted(self, lane: Lane, key: str, detail: str) -> None:
        self._wasted.setdefault(lane, {})[key] = detail

    def reason_to_stop(self, lane: Lane) -> Unfinished | None:
        """Why nothing more should be bought in this lane."""
        wasted, proven = self._wasted.get(lane, {}), lane in self.proven
        if len(wasted) < (LATER if proven else AT_FIRST):
            return None
        which, example = "last" if proven else "first", next(iter(wasted.values()))
        detail = (
            f"{lane[0]} gave no usable reply to its {which} {len(wasted)} requests. One of them: {example}"
        )
        if proven:
            return Unfinished(Cause.OUTAGE, detail)
        return Unfinished(Cause.UNUSABLE, f"{detail}\nChoose another judge or effort, or mend its server.")

    def reset_proven(self) -> None:
        self._wasted = {lane: wasted for lane, wasted in self._wasted.items() if lane not in self.proven}
