"""Tells a service that is down from a request that is unlucky."""

from drb_async.records.calls import Attempt, Signal

FAILURES = 5
LONGEST_PAUSE = 60.0
PATIENCE = 3 * 3600.0
# A service that has never answered is likelier a wrong address than an outage, and the user is still there.
PATIENCE_AT_START = {Signal.UNREACHABLE: 8.0, Signal.FAILED: 180.0, Signal.THROTTLED: 900.0}
# A gateway sends a stray 404 or 401 now and then. A wrong key or model gets nothing else.
REJECTIONS_AT_START, PATIENCE_WITH_REJECTIONS = 3, 60.0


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
