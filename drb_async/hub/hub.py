"""All that a task's coroutine shares with the others.

Every public coroutine takes and returns plain data, so a worker on another machine can call it.
"""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext

import anyio

from drb_async.errors import UNCHECKED, Cause, Unfinished
from drb_async.hub.dispatch import Dispatcher, Grant
from drb_async.hub.forecast import Forecast
from drb_async.hub.gate import Gate
from drb_async.hub.hosts import Hosts
from drb_async.hub.leases import Leases
from drb_async.hub.ledger import Ledger
from drb_async.hub.usability import Lane
from drb_async.records.calls import MICRO, Attempt, Bill, Job, Signal
from drb_async.records.pages import Link, Page
from drb_async.records.reports import Claim, Report, Rubric, Task
from drb_async.records.scores import Checked, CitationCounts, Label, Metric, Model, RaceScore
from drb_async.settings import Settings
from drb_async.store import batches, ledger, pages, reports, scores, unchecked
from drb_async.store.writer import Writer, open_writer

log = logging.getLogger(__name__)
UNTRIED_LINES = 50  # the most that is put in batches for a model that has never given a usable reply


class Hub:
    def __init__(self, writer: Writer, money: Ledger, settings: Settings, deadline: float | None) -> None:
        self.writer, self.ledger = writer, money
        self.leases = Leases()
        self._forecast = Forecast(time.monotonic(), deadline)
        self.dispatcher = Dispatcher(money, self._forecast, settings)
        self._hosts = Hosts(settings.host_rps, self._refuse_if_stopped)
        self._ceiling = Gate(settings.concurrency)
        self._grants: dict[int, Grant] = {}
        self.unfetched: dict[str, Unfinished] = {}
        self.refetch: set[str] = set()
        self.answered_by: dict[str, set[str]] = {}
        self.cut_offs: Counter[str] = Counter()  # by key
        self._deferred: Counter[Lane] = Counter()
        self.queued_for_batch = 0  # micro-dollars, at their worst case
        self.counts: Counter[str] = Counter()
        writer.on_failure = lambda error: self.dispatcher.stop(Unfinished(Cause.STORAGE, str(error)))

    async def stop(self, cause: Cause, detail: str = "") -> None:
        """Stops the whole run: no further call, fetch or task starts."""
        self.dispatcher.stop(Unfinished(cause, detail))

    async def release(self, lease: int) -> None:
        self.leases.release(lease)

    # Tasks

    async def load(self, task: str, agents: Sequence[str]) -> tuple[Task, list[Report]]:
        self._refuse_if_stopped()
        return await self.writer.run(reports.load_with_reports, task, agents)

    async def open_task(self, rank: int, estimates: Sequence[tuple[Job, int]]) -> int:
        """Waits until the task is expected to be affordable, and returns a lease to hold while it runs."""
        if self.batch_is_full():
            raise Unfinished(Cause.DEFERRED)

        def close() -> None:
            self._forecast.close(rank)
            self.dispatcher.dispatch()

        self._forecast.open(rank, estimates)
        try:
            await self.dispatcher.task_turn(rank)
        except BaseException:
            close()
            raise
        return self.leases.grant(close)

    # The memo

    async def recall(self, key: str, job: Job) -> str | int:
        """The stored reply, or else a lease on the key for the caller to go and get one."""
        with self.dispatcher.sharing(key, job.rank) if self.leases.is_held(key) else nullcontext():
            lease = await self.leases.exclusive(key)
        try:
            if (stored := await self.writer.run(ledger.recall, key, job)) is None:
                self._refuse_if_stopped()
                return lease
        except BaseException:
            self.leases.release(lease)
            raise
        self.leases.release(lease)
        self._forecast.paid(job, stored[1])
        return stored[0]

    async def times_cut_off(self, key: str) -> int:
        return self.cut_offs[key]

    async def keep_free_reply(self, key: str, answered_by: str, reply: str) -> None:
        self.counts["calls"] += 1
        await self.writer.run(ledger.keep_free_reply, key, answered_by, reply)

    # Slots and money

    async def refuse_if_too_expensive(self, cost: int) -> None:
        self.dispatcher.refuse_if_too_expensive(cost)

    async def is_down(self, model: str) -> bool:
        return self.dispatcher.is_down(model)

    async def admit(self, attempt: Attempt) -> int:
        """Waits for a slot and commits the reservation. Releasing the lease unsettled leaves it charged."""
        granted, has_slot = self.dispatcher.request(attempt), False
        try:
            grant = await granted
            await grant.committed
            if attempt.pool == "judge":
                await self._ceiling.acquire(0)
                has_slot = True
            self._refuse_if_stopped()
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

        lease = self.leases.grant(on_release)
        self._grants[lease] = grant
        return lease

    async def settle(self, lease: int, bill: Bill, reply: str | None = None) -> bool:
        """Ends the lease and commits the cost with the reply, if that parsed.

        True means that a failure was the service's (a 429, an outage), as far as we can tell.
        """
        if (grant := self._grants.pop(lease, None)) is None:
            return False  # the lease lapsed, and stays charged at its worst case
        self.leases.release(lease)
        self.note_model(grant.attempt.model, bill.answered_by)
        self.counts["calls"] += grant.attempt.pool == "judge" and reply is not None
        if bill.problem == "cut_off":
            self.cut_offs[grant.attempt.key] += 1
        committed, excused = self.dispatcher.settle(grant, bill, reply)
        await committed
        return excused

    def _abandon(self, grant: Grant, cost: int | None) -> None:
        """A call that was never sent costs nothing. One that we stopped waiting for may still be billed."""
        bill = Bill(cost, Signal.ABANDONED, problem="abandoned" if cost is None else "")
        committed, _ = self.dispatcher.settle(grant, bill, None)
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
        return not self.ledger.fits(self.queued_for_batch)

    async def defer(self, attempt: Attempt, model: Model, request: str) -> bool:
        """False if the model has to give a usable reply first."""
        if attempt.outsized:
            self.dispatcher.refuse_if_too_expensive(attempt.worst_case)
        if (
            attempt.lane not in self.dispatcher.usability.proven
            and self._deferred[attempt.lane] >= UNTRIED_LINES
        ):
            return False
        self._deferred[attempt.lane] += 1
        self.queued_for_batch += max(1, attempt.worst_case)  # a free request is waiting too
        await self.writer.run(batches.enqueue, attempt, model, request)
        return True

    async def arrivals(self, key: str) -> list[tuple[int, str]]:
        """What batches have returned for the key during this command, oldest first."""
        return await self.writer.run(batches.arrivals, key) if self.ledger.has_had_batches else []

    async def accept_arrival(self, attempt: Attempt, id: int, reply: str) -> None:
        self.dispatcher.usability.usable(attempt.lane)
        self.counts["calls"] += 1
        await self.writer.run(batches.accept, attempt.key, id, reply)

    async def reject_arrival(self, attempt: Attempt, id: int, bill: Bill) -> None:
        # Later rounds hold only the requests that failed, which say little about a proven model.
        if bill.wasted and attempt.lane not in self.dispatcher.usability.proven:
            self.dispatcher.usability.wasted(attempt.lane, attempt.key, bill.detail)
        await self.writer.run(batches.reject, id, bill.problem)

    # Pages

    async def lease_page(self, url: str) -> Link | int:
        """The stored outcome, or else a lease on the URL for the caller to fetch it."""
        lease = await self.leases.exclusive(("page", url))
        try:
            if failure := self.unfetched.get(url):
                raise Unfinished(failure.cause, failure.detail)
            link = None if url in self.refetch else await self.writer.run(pages.link_of, url)
            if link is None:
                self._refuse_if_stopped()
                return lease
        except BaseException:
            self.leases.release(lease)
            raise
        self.leases.release(lease)
        return link

    async def save_page(self, page: Page) -> None:
        self.refetch.discard(page.url)
        self.counts["pages"] += 1
        await self.writer.run(pages.save, page)

    async def give_up_page(self, url: str, cause: Cause, detail: str) -> None:
        """The page is unchecked. It is tried again late in the run, and by the next command."""
        self.unfetched[url] = Unfinished(cause, detail)
        if cause in UNCHECKED:
            await self.writer.run(unchecked.note, url, cause, detail)

    async def page_failed(self, url: str, cause: Cause, detail: str) -> float:
        """A real request failed. Returns the seconds since the first that did."""
        return await self.writer.run(unchecked.failed, url, cause, detail)

    async def pages_elsewhere(self, site: str) -> list[str]:
        return await self.writer.run(pages.elsewhere, site)

    async def note_read(self, job: Job, cited: str, url: str) -> None:
        await self.writer.run(pages.note_read, job, cited, url)

    async def page_bytes(self, url: str) -> int:
        return await self.writer.run(pages.text_bytes, url)

    async def page(self, url: str) -> Page:
        """A stored page, with its text."""
        page = await self.writer.run(pages.load, url)
        if page is None:
            raise KeyError(url)
        return page

    async def lease_host(self, host: str, rank: int) -> int:
        """Waits for the turn to send one request to the host."""
        self._refuse_if_stopped()
        await self._hosts.acquire(host, rank)
        try:
            self._refuse_if_stopped()
        except Unfinished:
            self._hosts.release(host)
            raise
        return self.leases.grant(lambda: self._hosts.release(host))

    async def pause_host(self, host: str, seconds: float) -> None:
        self._hosts.pause(host, seconds)

    # Results

    async def begin(self, job: Job, metrics: Sequence[Metric], fingerprint: str) -> None:
        await self.writer.run(scores.begin, job, metrics, fingerprint)

    async def save_rubric(self, task: str, rubric: Rubric) -> None:
        await self.writer.run(reports.save_generated_rubric, task, rubric)

    async def save_claims(self, job: Job, claims: Sequence[Claim]) -> None:
        await self.writer.run(scores.save_claims, job, claims)

    async def save_counts(self, job: Job, counts: CitationCounts) -> None:
        await self.writer.run(scores.save_counts, job, counts)

    async def save_checked(self, job: Job, outcomes: Sequence[Checked]) -> None:
        self.counts["verdicts"] += sum(one.verdict is not None for one in outcomes)
        await self.writer.run(scores.save_checked, job, outcomes)

    async def save_together(self, job: Job, numbers: Sequence[int], label: Label) -> None:
        await self.writer.run(scores.save_together, job, numbers, label)

    async def finish_early(self, job: Job, metric: Metric, detail: CitationCounts) -> None:
        """Finishes one metric of a job that has more to do."""
        await self.writer.run(scores.finish, job, [metric], detail)

    async def finish(
        self, job: Job, metrics: Sequence[Metric], outcome: RaceScore | CitationCounts | Unfinished
    ) -> None:
        finished = not isinstance(outcome, Unfinished)
        self._forecast.end(job, finished=finished)
        await self.writer.run(scores.finish, job, metrics, outcome)
        self.counts[job.purpose] += finished
        self.dispatcher.dispatch()

    def _refuse_if_stopped(self) -> None:
        if reason := self.dispatcher.stopped:
            raise Unfinished(reason.cause, reason.detail)


@asynccontextmanager
async def open_hub(settings: Settings, seconds: float | None = None) -> AsyncIterator[Hub]:
    """Locks and opens `settings.out`. The run stops after `seconds`."""
    async with open_writer(settings.out) as writer:
        money = await Ledger.open(writer, int(settings.budget * MICRO))
        hub = Hub(writer, money, settings, None if seconds is None else time.monotonic() + seconds)
        hub.answered_by = await writer.run(ledger.models_that_answered)
        hub.cut_offs.update(await writer.run(ledger.cut_offs))
        hub.dispatcher.usability.proven = await writer.run(ledger.proven_lanes)
        if seconds is None:
            yield hub
            return
        alarm = asyncio.get_running_loop().call_later(
            seconds, hub.dispatcher.stop, Unfinished(Cause.DEADLINE)
        )
        try:
            yield hub
        finally:
            alarm.cancel()


@asynccontextmanager
async def holding(hub: Hub, lease: int) -> AsyncIterator[int]:
    try:
        yield lease
    finally:
        with anyio.CancelScope(shield=True):
            await hub.release(lease)
