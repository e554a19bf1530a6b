"""How fast one model may be called: as told, as its headers say, or as its 429s show."""

import math
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

from drb_async.records.calls import RateLimits

JUST_UNDER = 0.97
# Time left unused may be made up for this long, so that a late timer does not lower the rate.
CATCH_UP_SECONDS = 0.25
WINDOW_SECONDS = 60.0


class Pace:
    def __init__(self, rpm: float | None = None, tpm: float | None = None) -> None:
        self._given = RateLimits(rpm, tpm)
        self._stated = RateLimits()
        self._next = self._quiet_until = 0.0
        self._accepted: deque[float] = deque()  # when the last minute's calls were sent, less those refused
        self._throttled: deque[bool] = deque(maxlen=30)
        self._stated_at = 0.0
        self._found = self._best_found = self._found_at = 0.0

    @property
    def ready_at(self) -> float:
        return max(self._next, self._quiet_until)

    def sent(self, now: float, tokens: int) -> None:
        rpm = self._given.requests_per_minute or JUST_UNDER * (self._stated.requests_per_minute or 0)
        tpm = self._given.tokens_per_minute or JUST_UNDER * (self._stated.tokens_per_minute or 0)
        # A limit that 429s showed is a guess, and may have been someone else's burst: it rises ever faster.
        found = self._found * (1 + 0.05 * ((now - self._found_at) / 20) ** 2)
        gap = max(60 / rpm if rpm else 0, 60 * tokens / tpm if tpm else 0, 1 / found if found else 0)
        self._next = max(self._next, now - CATCH_UP_SECONDS) + gap
        self._accepted.append(now)
        while self._accepted[0] < now - WINDOW_SECONDS:
            self._accepted.popleft()

    def answered(self, limits: RateLimits) -> None:
        self._throttled.append(False)
        self._read(limits)

    def throttled(self, now: float, sent_at: float, limits: RateLimits) -> None:
        self._throttled.append(True)
        self._read(limits)
        if sent_at in self._accepted:
            self._accepted.remove(sent_at)
        refusals = sum(self._throttled)
        self.pause(now + (limits.retry_after or min(30.0, 0.25 * refusals)))
        # A few 429s say little, and those from the burst before the headers came say nothing.
        just_told = self._stated != RateLimits() and sent_at < self._stated_at + WINDOW_SECONDS
        if refusals >= 5 and not just_told:
            self._find_limit(now)

    def pause(self, until: float) -> None:
        self._quiet_until = max(self._quiet_until, until)

    def _read(self, limits: RateLimits) -> None:
        stated = RateLimits(
            limits.requests_per_minute or self._stated.requests_per_minute,
            limits.tokens_per_minute or self._stated.tokens_per_minute,
        )
        if stated != self._stated and self._accepted:
            self._stated_at = self._accepted[-1]
        self._stated = stated

    def _find_limit(self, now: float) -> None:
        """The limit is about the rate at which calls were accepted, counting the wait that they earned."""
        if self._accepted:
            rate = len(self._accepted) / (self._quiet_until - self._accepted[0])
            # The floor keeps 429s that have nothing to do with our rate from driving it to zero.
            self._best_found = max(rate, 0.99 * self._best_found)
            self._found, self._found_at = max(0.95 * rate, 0.5 * self._best_found), now


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a reply asks us to wait, if it does."""
    stated = {name.lower(): value for name, value in headers.items()}
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(ValueError, OverflowError):
            value = stated.get(name, "")
            date = parsedate_tz(value)
            seconds = mktime_tz(date) - time.time() if date else float(value) / per_second
            if 0 < seconds < math.inf:
                return seconds
    return None
