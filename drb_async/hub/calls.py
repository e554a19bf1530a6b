"""Paid calls: the cache of replies, the money, and the limits on how many go out."""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext

from drb_async.errors import Cause, Unfinished
from drb_async.hub.dispatch import Dispatcher, Grant
from drb_async.hub.gate import Gate
from drb_async.hub.health import Lane
from drb_async.hub.leases import Leases
from drb_async.hub.ledger import Ledger
from drb_async.records.calls import Attempt, Bill, Job, Signal
from drb_async.records.scores import Model
from drb_async.store import batches, ledger
from drb_async.store.writer import Writer

log = logging.getLogger(__name__)
UNTRIED_LINES = 50  # the most that is put in batches for a model that has never given a usable reply


class Calls:
    def __init__(
        self,
        writer: Writer,
        leases: Leases,
        counts: Counter[str],
        money: Ledger,
        dispatcher: Dispatcher,
        concurrency: int,
    ) -> None:
        self._writer, self._leases, self._counts = writer, leases, counts
        self._ledger, self._dispatcher, self._forecast = money, dispatcher, dispatcher.forecast
        self._ceiling = Gate(concurrency)
        self._grants: dict[int, Grant] = {}
        self.answered_by: dict[str, set[str]] = {}
        self.cut_offs: Counter[str] = Counter()  # by key
        self._deferred: Counter[Lane] = Counter()
        self.queued_for_batch = 0  # micro-dollars, at their worst case

    async def open_task(self, rank: int, estimates: Sequence[tuple[Job, int]]) -> int:
        """Waits until the task is expected to be affordable, and returns a lease to hold while it runs."""
        if self.batch_is_full():
            raise Unfinished(Cause.DEFERRED)

        def close() -> None:
            self._forecast.close(rank)
            self._dispatcher.dispatch()

        self._forecast.open(rank, estimates)
        try:
            await self._dispatcher.task_turn(rank)
        except BaseException:
            close()
            raise
        return self._leases.grant(close)

    # The cache

    async def recall(self, key: str, job: Job, former: str = "") -> str | int:
        """The stored reply, or else a lease on the key for the caller to go and get one."""
        with self._dispatcher.sharing(key, job.rank) if self._leases.is_held(key) else nullcontext():
            lease = await self._leases.exclusive(key)
        try:
            if (stored := await self._writer.run(ledger.recall, key, job, former)) is None:
                self._dispatcher.refuse_if_stopped()
                return lease
        except BaseException:
            self._leases.release(lease)
            raise
        self._leases.release(lease)
        self._forecast.paid(job, stored[1])
        return stored[0]

    async def times_cut_off(self, key: str, former: str) -> int:
        return self.cut_offs[key] + self.cut_offs[former]

    async def keep_free_reply(self, key: str, answered_by: str, reply: str) -> None:
        self._counts["calls"] += 1
        await self._writer.run(ledger.keep_free_reply, key, answered_by, reply)

    # Slots and money

    async def refuse_if_too_expensive(self, cost: int) -> None:
        self._dispatcher.refuse_if_too_expensive(cost)

    async def is_down(self, model: str) -> bool:
        return self._dispatcher.is_down(model)

    async def admit(self, attempt: Attempt) -> int:
        """Waits for a slot and commits the reservation. Releasing the lease unsettled leaves it charged."""
        granted, has_slot = self._dispatcher.request(attempt), False
        try:
            grant = await granted
            await grant.committed
            if attempt.pool == "judge":
                await self._ceiling.acquire(0)
                has_slot = True
            self._dispatcher.refuse_if_stopped()
        except BaseException:
            if has_slot:
                self._ceiling.release()
            if granted.done() and not granted.cancelled() and not granted.exception():
                self._abandon(granted.result(), cost=0)
            raise

        def on_release() -> None:
            if has_slot:
                self._ceiling.release()
            if self._grants.pop(lease, None):
                self._abandon(grant, cost=None)

        lease = self._leases.grant(on_release)
        self._grants[lease] = grant
        return lease

    async def settle(self, lease: int, bill: Bill, reply: str | None = None) -> bool:
        """Ends the lease and commits the cost with the reply, if that parsed.

        True means that a failure was the service's (a 429, an outage), as far as we can tell.
        """
        if (grant := self._grants.pop(lease, None)) is None:
            return False  # the lease lapsed, and stays charged at its worst case
        self._leases.release(lease)
        self.note_model(grant.attempt.model, bill.answered_by)
        self._counts["calls"] += grant.attempt.pool == "judge" and reply is not None
        if bill.problem == "cut_off":
            self.cut_offs[grant.attempt.key] += 1
        committed, excused = self._dispatcher.settle(grant, bill, reply)
        await committed
        return excused

    def _abandon(self, grant: Grant, cost: int | None) -> None:
        """A call that was never sent costs nothing. One that we stopped waiting for may still be billed."""
        bill = Bill(cost, Signal.ABANDONED, problem="abandoned" if cost is None else "")
        committed, _ = self._dispatcher.settle(grant, bill, None)
        committed.cancel()  # the row is written all the same; nobody is left to wait for it

    def note_model(self, asked: str, answered_by: str) -> None:
        seen = self.answered_by.setdefault(asked, set())
        provider, _, name = asked.partition(":")
        if answered_by and answered_by not in seen:
            if seen:
                log.warning(
                    "%s was answered by %s, and now by %s.", asked, ", ".join(sorted(seen)), answered_by
                )
            elif not Model(provider, name).goes_by(answered_by):
                log.warning("%s is answered by %s, which is another model.", asked, answered_by)
            seen.add(answered_by)

    # Batches

    def batch_is_full(self) -> bool:
        """The pass has deferred more than the cap can reserve."""
        return not self._ledger.fits(self.queued_for_batch)

    async def defer(self, attempt: Attempt, model: Model, request: str) -> bool:
        """False if the model has to give a usable reply first."""
        if attempt.outsized:
            self._dispatcher.refuse_if_too_expensive(attempt.worst_case)
        if (
            attempt.lane not in self._dispatcher.usability.proven
            and self._deferred[attempt.lane] >= UNTRIED_LINES
        ):
            return False
        self._deferred[attempt.lane] += 1
        self.queued_for_batch += max(1, attempt.worst_case)  # a free request is waiting too
        await self._writer.run(batches.enqueue, attempt, model, request)
        return True

    async def arrivals(self, key: str) -> list[tuple[int, str]]:
        """What batches have returned for the key during this command, oldest first."""
        return await self._writer.run(batches.arrivals, key) if self._ledger.has_had_batches else []

    async def accept_arrival(self, attempt: Attempt, id: int, reply: str) -> None:
        self._dispatcher.usability.usable(attempt.lane)
        self._counts["calls"] += 1
        await self._writer.run(batches.accept, attempt.key, id, reply)

    async def reject_arrival(self, attempt: Attempt, id: int, bill: Bill) -> None:
        # Later rounds hold only the requests that failed, which say little about a proven model.
        if bill.wasted and attempt.lane not in self._dispatcher.usability.proven:
            self._dispatcher.usability.wasted(attempt.lane, attempt.key, bill.detail)
        await self._writer.run(batches.reject, id, bill.problem)
