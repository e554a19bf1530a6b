"""Decides which waiting call goes next. A call needs a slot, its model's pace and its worst case in money."""

import asyncio
import heapq
import logging
import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, NamedTuple

from msgspec.structs import replace

from drb_async.errors import Cause, Unfinished
from drb_async.hub.forecast import Forecast
from drb_async.hub.health import Lane, Service, Usability
from drb_async.hub.ledger import Ledger, over_its_share, too_expensive
from drb_async.hub.pace import Pace
from drb_async.records.calls import Attempt, Bill, Signal
from drb_async.settings import Settings

log = logging.getLogger(__name__)
READER_SLOTS = 64
# A few calls beyond the ceiling have their reservations committed, and wait in the hub for a slot to free.
CALLS_A_SPARE = 16
# A crash leaves the calls in flight charged at their worst case. So beyond the first few, long calls may
# hold only a share of what is left of the cap, and a rerun has the rest.
FEWEST_LONG_CALLS, SHARE_AT_RISK = 4, 1 / 3


class Grant(NamedTuple):
    id: int
    attempt: Attempt
    sent_at: float
    committed: asyncio.Future[None]
    overrun: float  # the factor that its worst case already includes


class _Waiter(NamedTuple):
    rank: int
    arrival: int
    attempt: Attempt
    granted: asyncio.Future[Grant]


class Dispatcher:
    def __init__(self, ledger: Ledger, forecast: Forecast, settings: Settings) -> None:
        self._ledger, self.forecast, self._settings = ledger, forecast, settings
        self._slots = {
            "judge": settings.concurrency + settings.concurrency // CALLS_A_SPARE,
            "reader": READER_SLOTS,
        }
        self._queues: dict[tuple[Lane, bool], list[_Waiter]] = defaultdict(list)  # and by `follows`
        self._tasks: dict[int, asyncio.Future[None]] = {}
        self._sharers: dict[str, list[int]] = {}  # by key: the ranks that wait for another's call
        self._services: dict[str, Service] = {}
        self._long_calls: dict[int, int] = {}  # in flight: their reservations by id
        self._headroom = 0  # the last long call needs its whole worst case, whatever it will cost
        self._arrivals = count()
        self._timer: asyncio.TimerHandle | None = None
        self._lanes: Counter[Lane] = Counter()  # calls in flight
        self.usability = Usability()
        self.in_flight: Counter[str] = Counter()
        self.stopped: Unfinished | None = None
        self.drained = asyncio.Event()  # stopped, and nothing that we pay for is in flight
        self.capped = 0  # the worst case of the most expensive call that the cap has refused

    @property
    def calls_out(self) -> int:
        """Paid requests that have been sent and not answered."""
        return self.in_flight.total() - max(0, self.in_flight["judge"] - self._settings.concurrency)

    async def task_turn(self, rank: int) -> None:
        """Waits until the money and the clock are expected to cover this task and those before it."""
        self._tasks[rank] = turn = asyncio.get_running_loop().create_future()
        self.dispatch()
        await turn

    def request(self, attempt: Attempt) -> asyncio.Future[Grant]:
        granted: asyncio.Future[Grant] = asyncio.get_running_loop().create_future()
        rank = min([attempt.job.rank, *self._sharers.get(attempt.key, ())])
        if attempt.outsized:
            self.refuse_if_too_expensive(attempt.worst_case)
        elif attempt.long:
            self._headroom = max(self._headroom, attempt.worst_case)
        waiter = _Waiter(rank, next(self._arrivals), attempt, granted)
        heapq.heappush(self._queues[attempt.lane, attempt.follows], waiter)
        self.dispatch()
        return granted

    def is_down(self, model: str) -> bool:
        return self._services[model].outage.since is not None

    def refuse_if_too_expensive(self, cost: int) -> None:
        """For outsized work, which fails alone and leaves the money to the rest."""
        if refusal := too_expensive(cost, self._ledger.unspent):
            raise refusal

    @contextmanager
    def sharing(self, key: str, rank: int) -> Iterator[None]:
        """Lends a task's rank to the call that it waits for, which the horizon could hold back for ever."""
        self._sharers.setdefault(key, []).append(rank)
        for queue in self._queues.values():
            queue[:] = [w._replace(rank=min(rank, w.rank)) if w.attempt.key == key else w for w in queue]
            heapq.heapify(queue)
        self.dispatch()
        try:
            yield
        finally:
            self._sharers[key].remove(rank)
            if not self._sharers[key]:
                del self._sharers[key]

    def settle(self, grant: Grant, bill: Bill, reply: str | None) -> tuple[asyncio.Future[None], bool]:
        """Returns the commit, and whether a failure was the service's rather than the request's."""
        attempt = grant.attempt
        committed = self._ledger.settle(grant.id, attempt.worst_case, bill, reply)
        self.forecast.paid(attempt.job, bill.cost or 0)
        self.in_flight[attempt.pool] -= 1
        self._long_calls.pop(grant.id, None)
        service = self._services[attempt.model]
        service.in_flight -= 1
        self._lanes[attempt.lane] -= 1
        if reply is not None:
            self.usability.usable(attempt.lane)
        elif bill.wasted:
            self.usability.wasted(attempt.lane, attempt.key, bill.detail)
        if bill.cost and 0 < attempt.worst_case < bill.cost:
            log.warning("%s billed more than was reserved. Later calls reserve more.", attempt.model)
            service.overrun = max(service.overrun, grant.overrun * bill.cost / attempt.worst_case)
        service.observe(attempt, grant.sent_at, bill, self.stop)
        self.dispatch()
        free_to_repeat = bill.signal is Signal.THROTTLED and bill.cost == 0
        return committed, free_to_repeat or service.outage.since is not None

    def refuse_if_stopped(self) -> None:
        if self.stopped:
            raise Unfinished(self.stopped.cause, self.stopped.detail)

    def stop(self, reason: Unfinished) -> None:
        """No further call starts. Those in flight finish."""
        self.stopped = self.stopped or reason
        self.dispatch()

    def resume(self) -> None:
        """Gives what may have passed another chance. A command ends instead, but an Evaluator lives on."""
        if self.stopped and self.stopped.cause in (Cause.OUTAGE, Cause.CREDIT, Cause.CREDENTIALS):
            self.stopped = None
            self.drained.clear()
            self.usability.reset_proven()
            for service in self._services.values():
                service.outage.restart()
        self.capped = 0

    @contextmanager
    def sending(self) -> Iterator[None]:
        """Marks a paid request that takes no slot, such as a batch's submission."""
        self.in_flight["batch"] += 1
        try:
            yield
        finally:
            self.in_flight["batch"] -= 1
            self.dispatch()

    def dispatch(self) -> None:
        # Bad replies are short and come first, so we wait for the calls in flight before giving up.
        idle = (lane for (lane, _), queue in self._queues.items() if queue and not self._lanes[lane])
        self.stopped = self.stopped or next(filter(None, map(self.usability.reason_to_stop, idle)), None)
        if self.stopped:
            self._refuse_all(self.stopped)
            if not self.in_flight.total():
                self.drained.set()
            return
        now = time.monotonic()
        horizon = self.forecast.horizon(max(0, self._ledger.unspent - self._headroom), now)
        last_rank = math.inf
        blocked: set[Lane] = set()
        while waiter := self._choose(now, horizon, last_rank, blocked):
            attempt = waiter.attempt
            if (overrun := self._services[attempt.model].overrun) > 1:
                attempt = replace(attempt, worst_case=math.ceil(overrun * attempt.worst_case))
            if self._ledger.fits(attempt.worst_case):
                self._grant(self._take(waiter).granted, attempt, now)
            elif attempt.outsized and (
                attempt.worst_case > self._ledger.unspent or not self.in_flight.total()
            ):
                self._take(waiter).granted.set_exception(over_its_share(attempt.worst_case))
            elif self.in_flight.total():
                # Calls in flight will return most of their money. Later tasks must not take it meanwhile.
                blocked.add(attempt.lane)
                last_rank = min(last_rank, waiter.rank)
            else:
                self.capped = max(self.capped, attempt.worst_case)
                self._take(waiter).granted.set_exception(Unfinished(Cause.BUDGET))
        self._open_tasks(horizon)

    def _choose(self, now: float, horizon: float, last_rank: float, blocked: set[Lane]) -> _Waiter | None:
        """The call that should go now: long calls first, then by task."""
        ready, wake_at = [], math.inf
        for (name, follows), queue in self._queues.items():
            while queue and queue[0].granted.cancelled():
                heapq.heappop(queue)
            if not queue or name in blocked or self.usability.reason_to_stop(name):
                continue
            rank, _, attempt, _ = first = queue[0]
            service = self._service(attempt)
            if (
                self.in_flight[attempt.pool] >= self._slots[attempt.pool]
                or rank > last_rank
                or (attempt.long and (rank > horizon or self._risks_too_much(attempt)))
                or (service.outage.since is not None and service.in_flight)
            ):
                continue
            if service.pace.ready_at > now:
                wake_at = min(wake_at, service.pace.ready_at)
            elif service.outage.since is None:
                # When money or time is short, whole tasks matter more than a quick end.
                if follows and horizon == last_rank == math.inf:
                    rank, first = self._next_follower(queue, name)
                ready.append((not attempt.long, rank, first))
            else:
                # Without a probe, calls take turns, or one that always fails would pass for an outage of all.
                reach = min(last_rank, horizon) if attempt.long else last_rank
                others = [w for w in queue if w.rank <= reach and not w.granted.cancelled()]
                turn = min(others, key=lambda waiter: (not waiter.attempt.probe, waiter.arrival))
                ready.append((not turn.attempt.probe, turn.arrival, turn))
        if not ready and wake_at < math.inf:
            if self._timer:
                self._timer.cancel()
            self._timer = asyncio.get_running_loop().call_later(wake_at - now + 0.001, self.dispatch)
        return min(ready)[2] if ready else None

    def _next_follower(self, queue: list[_Waiter], lane: Lane) -> tuple[int, _Waiter]:
        """For a quick end, they yield to the calls that others wait for, and the shortest go last."""
        rank = queue[0].rank + self._settings.concurrency
        if self._queues.get((lane, False)):
            return rank, queue[0]
        return rank, max((w for w in queue if not w.granted.cancelled()), key=lambda w: w.attempt.max_output)

    def _take(self, waiter: _Waiter) -> _Waiter:
        queue = self._queues[waiter.attempt.lane, waiter.attempt.follows]
        if queue[0] is waiter:
            return heapq.heappop(queue)
        queue.remove(waiter)
        heapq.heapify(queue)
        return waiter

    def _risks_too_much(self, attempt: Attempt) -> bool:
        at_risk = sum(self._long_calls.values()) + attempt.worst_case
        return len(self._long_calls) >= FEWEST_LONG_CALLS and at_risk > SHARE_AT_RISK * self._ledger.unspent

    def _grant(self, granted: asyncio.Future[Grant], attempt: Attempt, now: float) -> None:
        id, committed = self._ledger.reserve(attempt)
        service = self._services[attempt.model]
        service.pace.sent(now, attempt.tokens)
        service.in_flight += 1
        self._lanes[attempt.lane] += 1
        self.in_flight[attempt.pool] += 1
        if attempt.long:
            self._long_calls[id] = attempt.worst_case
        granted.set_result(Grant(id, attempt, now, committed, service.overrun))

    def _open_tasks(self, horizon: float) -> None:
        for rank in [rank for rank in self._tasks if self.capped or rank <= horizon]:
            if (turn := self._tasks.pop(rank)).cancelled():
                continue
            if self.capped:
                turn.set_exception(Unfinished(Cause.BUDGET))
            else:
                turn.set_result(None)

    def _refuse_all(self, reason: Unfinished) -> None:
        everyone: list[asyncio.Future[Any]] = [w.granted for queue in self._queues.values() for w in queue]
        everyone += self._tasks.values()
        for waiting in everyone:
            if not waiting.cancelled():
                waiting.set_exception(Unfinished(reason.cause, reason.detail))
        self._queues.clear()
        self._tasks.clear()

    def _service(self, attempt: Attempt) -> Service:
        if attempt.model not in self._services:
            given = (self._settings.rpm, self._settings.tpm) if attempt.pool == "judge" else ()
            self._services[attempt.model] = Service(Pace(*given))
        return self._services[attempt.model]
