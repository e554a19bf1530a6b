"""Batch APIs as a way of filling the cache: submit what a pass deferred, and collect it for the next."""

import logging
import math
import secrets
import time
from collections import defaultdict

import anyio
import msgspec

from drb_async.errors import Cause
from drb_async.hub.health import REJECTIONS_AT_START
from drb_async.hub.hub import Hub
from drb_async.judges.judge import bill_for
from drb_async.judges.providers import provider_of
from drb_async.judges.wire import Batches, Failure, Reply, Request
from drb_async.records.calls import Attempt, Batch, Bill, Signal
from drb_async.records.scores import Model
from drb_async.settings import Settings
from drb_async.store import batches

log = logging.getLogger(__name__)

MOST_BYTES = 30_000_000  # of one batch, which is in memory while it uploads
LONGEST_POLL = 60.0
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 600.0  # between submissions that fail
PATIENCE = 3 * 3600.0  # with a service that takes no batch, or does not say how one is doing
# A batch whose submission went unanswered may take a moment to be listed. It is given up only after this.
LISTING_DELAY = 60.0
KEPT_SECONDS = 29 * 86_400  # providers keep a batch for 30 days
REJECTIONS = 5


class BatchRunner:
    def __init__(self, hub: Hub, settings: Settings) -> None:
        self._hub, self._settings = hub, settings
        self._apis: dict[Model, Batches] = {}
        self._queues: dict[Model, _QueueSize] = defaultdict(_QueueSize)
        self._unanswered_at: dict[str, float] = {}
        self._rejections = 0
        self._has_answered = False
        self._down_since: float | None = None
        self._account_failure: Failure | None = None  # what a collected line said of the account or the model

    async def submit(self) -> int:
        """Submits, in task order, the deferred requests that the cap can reserve. Returns how many."""
        hub, total = self._hub, 0
        if self._account_failure:
            await hub.stop(self._account_failure.cause, self._account_failure.detail)
            return 0
        for queue in self._queues.values():
            queue.next_round()
        chosen: dict[Model, list[tuple[Attempt, int]]] = defaultdict(list)
        first_left_out = None
        for attempt, model, size in await hub.writer.run(batches.queued):
            if reason := hub.dispatcher.usability.reason_to_stop(attempt.lane):
                await hub.stop(reason.cause, reason.detail)
                return 0
            if first_left_out is not None and attempt.job.rank > first_left_out:
                break
            if not hub.ledger.fits(total + attempt.worst_case):
                first_left_out = attempt.job.rank
            elif len(chosen[model]) < self._queues[model].lines:
                total += attempt.worst_case
                chosen[model].append((attempt, size))
        for model, lines in chosen.items():
            for part in _split(lines, self._api(model)):
                if not hub.dispatcher.stopped:
                    await self._submit(model, part)
        return sum(map(len, chosen.values()))

    async def collect(self, *, wait: bool) -> int:
        """Takes in the batches that have ended, and returns how many are still out."""
        began = heard = time.monotonic()
        refusals = 0
        while True:
            failures = [await self._poll(batch) for batch in await self._hub.writer.run(batches.outstanding)]
            out = self._hub.counts["batches"] = len(await self._hub.writer.run(batches.outstanding))
            now = time.monotonic()
            if (failure := next(filter(None, failures), None)) is None:
                heard, refusals = now, 0
            elif failure.cause is not Cause.PROVIDER:
                if (refusals := refusals + 1) < REJECTIONS_AT_START:  # one may be a gateway's slip
                    await anyio.sleep(FIRST_PAUSE * refusals)
                    continue
                await self._hub.stop(failure.cause, failure.detail)
            elif now - heard > PATIENCE:
                await self._hub.stop(Cause.OUTAGE, failure.detail)
            if not out or not wait or self._hub.dispatcher.stopped:
                return out
            await anyio.sleep(min(LONGEST_POLL, 0.2 + (now - began) / 5))

    async def close(self) -> None:
        with anyio.CancelScope(shield=True):
            for api in self._apis.values():
                await api.close()

    async def _submit(self, model: Model, attempts: list[Attempt]) -> None:
        """The batch is recorded under a name of ours first, by which it is found again after a crash."""
        hub, name = self._hub, f"drb-{secrets.token_hex(12)}"
        batch = Batch(name, model, time.time(), account=provider_of(model, self._settings).account(name))
        with hub.dispatcher.sending():
            stored = await hub.ledger.reserve_batch(batch, attempts)
            lines = [(key, msgspec.json.decode(request, type=Request)) for key, request in stored]
            answer = await self._api(model).submit(name, lines)
            if isinstance(answer, str):
                await hub.writer.run(batches.confirm, name, answer)
                log.info("Submitted batch %s to %s, with %d requests.", answer, model, len(lines))
                return
        if answer.cost is None:
            self._unanswered_at[name] = time.time()
        else:
            await self._rejected(batch, answer)

    async def _poll(self, batch: Batch) -> Failure | None:
        """Collects the batch if it has ended. A Failure says that we could not learn how it stands."""
        api = self._api(batch.model)
        remote = batch.remote or await api.find(batch.name, batch.created)
        if isinstance(remote, Failure):
            return remote
        if remote is None:
            return await self._unlisted(batch)
        if batch.remote is None:
            await self._hub.writer.run(batches.confirm, batch.name, remote)
        state = await api.state(remote)
        if isinstance(state, Failure):
            if state.final and time.time() - batch.created < KEPT_SECONDS:
                return self._out_of_reach(batch)
            return await self._unless_lost(batch, state)
        self._has_answered = True
        if state.failure:
            await self._rejected(batch, state.failure)
            return None
        self._down_since = None
        if state.ended:
            log.info("Batch %s has ended: %s", remote, state.detail)
            return await self._collect_lines(batch, remote)
        return None

    async def _unlisted(self, batch: Batch) -> Failure | None:
        """Only the account that a batch was sent to can say that it never arrived, and only for a time."""
        if time.time() - batch.created > KEPT_SECONDS:
            return await self._unless_lost(batch, Failure(Cause.PROVIDER, "it is too old", final=True))
        if batch.account != provider_of(batch.model, self._settings).account(batch.name):
            return self._out_of_reach(batch)
        if time.time() - self._unanswered_at.get(batch.name, batch.created) > LISTING_DELAY:
            await self._rejected(
                batch, Failure(Cause.PROVIDER, "the provider never received it", Signal.FAILED)
            )
        return None

    def _out_of_reach(self, batch: Batch) -> Failure:
        return Failure(
            Cause.CREDENTIALS,
            f"{batch.model} does not know batch {batch.remote or batch.name}, which may have been paid for.\n"
            "Use the key that submitted it. "
            f"To give it up, pass another --out with --reuse {self._settings.out}.",
        )

    async def _collect_lines(self, batch: Batch, remote: str) -> Failure | None:
        hub, price = self._hub, provider_of(batch.model, self._settings).price()
        waiting = await hub.writer.run(batches.open_lines, batch.name)
        self._queues[batch.model].ran += len(waiting)
        arrived: list[tuple[int, int, Bill, str | None]] = []
        async for key, outcome in self._api(batch.model).collect(remote):
            if key is None and isinstance(outcome, Failure):
                await hub.ledger.settle_lines(arrived)
                return await self._unless_lost(batch, outcome)
            if key in waiting:
                bill = bill_for(outcome, price)
                hub.calls.note_model(str(batch.model), bill.answered_by)
                if (
                    isinstance(outcome, Failure)
                    and outcome.cause in (Cause.CREDENTIALS, Cause.CREDIT)
                    and not outcome.about
                ):
                    # Stored, it would stop later commands too, after the user has put it right.
                    self._account_failure = outcome
                    arrived.append((*waiting.pop(key), bill, None))
                else:
                    arrived.append((*waiting.pop(key), bill, _encoded(outcome)))
            if len(arrived) >= 500:
                await hub.ledger.settle_lines(arrived)
                arrived = []
        await hub.ledger.settle_lines(arrived)
        self._rejections = 0
        await self._close(
            batch, Failure(Cause.PROVIDER, "its batch ended without it", cost=None), counts=True
        )
        return None

    async def _unless_lost(self, batch: Batch, failure: Failure) -> Failure | None:
        """Providers delete old batches. What such a one cost is unknown, so it stays charged."""
        if not (failure.final and failure.cause is Cause.PROVIDER):
            return failure
        log.warning("Batch %s can no longer be collected: %s", batch.remote or batch.name, failure.detail)
        await self._close(batch, msgspec.structs.replace(failure, cost=None), counts=False)
        return None

    async def _rejected(self, batch: Batch, failure: Failure) -> None:
        """None of its lines ran, so they cost nothing and use up no tries."""
        log.warning("A batch for %s was not run: %s", batch.model, failure.detail)
        lines = await self._close(batch, msgspec.structs.replace(failure, cost=0), counts=False)
        if failure.cause in (Cause.CREDENTIALS, Cause.CREDIT):
            await self._hub.stop(failure.cause, failure.detail)
        elif failure.cause is Cause.TOO_LONG and lines > 1:
            queue = self._queues[batch.model]
            queue.refused = max(queue.refused, lines)
        elif (pause := self._pause_after(failure)) > PATIENCE:
            await self._hub.stop(Cause.OUTAGE, f"{batch.model} keeps rejecting batches: {failure.detail}")
        else:
            await anyio.sleep(pause)

    def _pause_after(self, failure: Failure) -> float:
        """Seconds before the next submission; infinite when it is time to give up."""
        # Before the service has answered once, a wrong address is likelier, and the user is still there.
        if failure.signal is not Signal.ANSWERED and self._has_answered and self._settings.wait:
            self._down_since = self._down_since or time.monotonic()
            lasted = time.monotonic() - self._down_since
            hopeless, pause = lasted > PATIENCE, min(LONGEST_PAUSE, FIRST_PAUSE + lasted / 4)
        else:
            self._rejections += 1
            hopeless, pause = self._rejections >= REJECTIONS, FIRST_PAUSE * 3**self._rejections
        return math.inf if hopeless else failure.limits.retry_after or pause

    async def _close(self, batch: Batch, failure: Failure, *, counts: bool) -> int:
        """Settles and counts the lines that remain. `counts` makes the failure one of their tries."""
        lines = await self._hub.writer.run(batches.open_lines, batch.name)
        bill = Bill(failure.cost, tier="batch", problem="batch")
        outcome = _encoded(failure) if counts else None
        await self._hub.ledger.settle_lines(
            [(id, reserved, bill, outcome) for id, reserved in lines.values()]
        )
        await self._hub.writer.run(batches.forget, batch.name)
        return len(lines)

    def _api(self, model: Model) -> Batches:
        if model not in self._apis:
            provider = provider_of(model, self._settings)
            provider.require_key()
            self._apis[model] = provider.batches()
        return self._apis[model]


class _QueueSize:
    """How many requests a round may put in a model's queue, learned from batches that found it full."""

    def __init__(self) -> None:
        self.lines = math.inf
        self.ran = self.refused = 0  # in the last round: all lines that ran, and the longest refused batch

    def next_round(self) -> None:
        if self.refused:
            self.lines = max(self.ran, self.refused // 2)
        elif self.ran:
            # Someone else may have filled the queue. A refusal takes a moment, and a round up to a day.
            self.lines = max(self.lines, 2 * self.ran)
        self.ran = self.refused = 0


def _split(lines: list[tuple[Attempt, int]], api: Batches) -> list[list[Attempt]]:
    parts: list[list[Attempt]] = []
    used = 0
    for attempt, size in lines:
        if not parts or len(parts[-1]) >= api.max_lines or used + size > min(api.max_bytes, MOST_BYTES):
            parts.append([])
            used = 0
        parts[-1].append(attempt)
        used += size
    return parts


def _encoded(outcome: Reply | Failure) -> str:
    return msgspec.json.encode(outcome).decode()
