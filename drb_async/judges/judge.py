"""One question to a hosted model: cache, slot, reserve, send, commit."""

import logging
import random
import secrets
from collections.abc import Callable
from typing import TypeVar

import anyio
import msgspec
from msgspec.structs import replace

from drb_async.errors import Cause, Unfinished
from drb_async.hub.hub import Hub, holding
from drb_async.judges.prices import Price, no_price
from drb_async.judges.prompts import strict_object
from drb_async.judges.providers import provider_of
from drb_async.judges.question import Question
from drb_async.judges.tokens import OUTSIZED, estimate_tokens, most_tokens
from drb_async.judges.wire import Client, Failure, Reply, Request
from drb_async.records.calls import Attempt, Bill, Job, Signal, Tier, Usage
from drb_async.records.identity import digest
from drb_async.records.scores import Model
from drb_async.settings import Settings

log = logging.getLogger(__name__)
T = TypeVar("T")

FIRST_BACKOFF = 0.25  # seconds
_PROBLEMS = {"output_limit": "cut_off", "reply_format": "reply_format"}  # as the ledger has them
_PROBE = strict_object(ok={"type": "boolean"})
_PAST_THE_BOUND = "A call's searches cost more than the most that was reserved, so the cap may not hold."


class Judge:
    def __init__(self, hub: Hub, model: Model, settings: Settings, *, searching: bool = False) -> None:
        self.hub, self.model, self.provider = hub, model, provider_of(model, settings)
        self.price = self.provider.price()
        self._settings = settings
        self._connect = self.provider.searching_client if searching else self.provider.client
        self._client: Client | None = None
        self._plainness = 0 if self.provider.takes_schemas else 1  # how often `plainer` is applied at first
        self._has_obeyed_a_schema = False
        self._probing, self._trial = anyio.Lock(), anyio.Lock()

    async def ask(
        self, job: Job, request: Request, parse: Callable[[str], T], sample: int = 0, *, material: str = ""
    ) -> T:
        """The parsed reply, bought at most once. `parse` raises ValueError for garbage.

        Raises Unfinished when there is no usable reply; TOO_LONG tells the caller to send less.
        `material` is other people's text in a prompt whose own example may be the right answer.
        """
        former = request_key(self.model, request, job, sample)
        key = cache_key(former, self.provider.endpoint())
        stored = await self.hub.calls.recall(key, job, former)
        if isinstance(stored, str):
            return parse(stored)
        async with holding(self.hub, stored):
            question = Question(key, job, request, parse, material=material)
            question.start_above(await self.hub.calls.times_cut_off(key, former))
            for id, arrival in await self.hub.calls.arrivals(key):
                outcome = msgspec.json.decode(arrival, type=Reply | Failure)
                attempt = self._attempt(question, "batch")
                if (failure := self._read(question, outcome)) is None:
                    await self.hub.calls.accept_arrival(attempt, id, question.text)
                    return question.answer
                await self.hub.calls.reject_arrival(attempt, id, self._bill(question, outcome, failure))
                question.count(failure)
            if self._settings.tier == "batch":
                return await self._defer(question)
            return await self._send_until_answered(question, self._settings.tier)

    async def _defer(self, question: Question[T]) -> T:
        """Before a large batch, an untried model must give a usable reply to a plain call."""
        question.make_plainer(self._plainness)
        attempt = self._attempt(question, "batch")
        encoded = msgspec.json.encode(question.request).decode()
        if not await self.hub.calls.defer(attempt, self.model, encoded):
            async with self._trial:
                if not await self.hub.calls.defer(attempt, self.model, encoded):
                    return await self._send_until_answered(question, "standard")
        raise Unfinished(Cause.DEFERRED)

    async def _send_until_answered(self, question: Question[T], tier: Tier) -> T:
        while True:
            failure, excused = await self._send(question, tier)
            if failure is None:
                return question.answer
            job = question.job
            log.info("%s, %s %s: %s: %s", self.model, job.agent, job.task, failure.cause, failure.detail)
            if excused and failure.signal in (Signal.THROTTLED, Signal.UNREACHABLE):
                continue
            # The service has read this request, which may be the cause. So even in an outage it is a try.
            question.count(failure)
            if excused:
                await self._wait_for_service(job, tier)
            elif failure.cause is Cause.PROVIDER and not failure.about:
                backoff = FIRST_BACKOFF * 3 ** (len(question.failures) - 1) * random.uniform(0.5, 1.5)
                await anyio.sleep(failure.limits.retry_after or min(30.0, backoff))

    async def _wait_for_service(self, job: Job, tier: Tier) -> None:
        """Probes with a few words: they cost next to nothing, and fail only if the service does."""
        async with self._probing:
            while await self.hub.calls.is_down(str(self.model)):
                # The number keeps a gateway from answering out of its cache.
                request = Request(f"Say that all is well. {secrets.token_hex(4)}", 64, schema=_PROBE)
                await self._send(Question("probe", job, request, str, probe=True), tier)

    async def _send(self, question: Question[T], tier: Tier) -> tuple[Failure | None, bool]:
        """What went wrong, and whether the service seems to be the cause."""
        question.make_plainer(self._plainness)
        client, attempt = self.client(), self._attempt(question, tier)
        async with holding(self.hub, await self.hub.calls.admit(attempt)) as lease:
            outcome = await client.send(question.request, tier)
            failure = self._read(question, outcome)
            if failure and failure.cause is Cause.CREDENTIALS:
                # One such answer may be a gateway's slip. The hub stops the run when all calls get it.
                outcome = failure = replace(failure, cause=Cause.PROVIDER, signal=Signal.REJECTED)
            bill = self._bill(question, outcome, failure)
            # These come before the slot is freed, or the next call would go out.
            if failure and failure.cause is Cause.CREDIT:
                await self.hub.stop(failure.cause, failure.detail)
            if question.request.searches and (bill.cost or 0) > attempt.worst_case:
                await self.hub.stop(Cause.BUDGET, _PAST_THE_BOUND)
            if self.price.misses_a_bill(bill.answered_by):
                paid = f"A paid model answered ({bill.answered_by!r:.80})."
                await self.hub.stop(Cause.UNUSABLE, f"{paid} {no_price(self.model)}")
            with anyio.CancelScope(shield=True):
                reply = None if failure or question.probe else question.text
                excused = await self.hub.calls.settle(lease, bill, reply)
        return failure, excused and failure is not None and failure.signal is not Signal.ANSWERED

    def _read(self, question: Question[T], outcome: Reply | Failure) -> Failure | None:
        """A failure that is still about the reply's format has made the question plainer."""
        failure, had_schema = question.read(outcome), bool(question.request.schema)
        if failure is None:
            self._has_obeyed_a_schema |= had_schema and not question.probe
            if not self._has_obeyed_a_schema:
                self._plainness = max(self._plainness, question.plainness)
        elif failure.about == "reply_format":
            ignored = had_schema and self.provider.may_ignore_schemas and not self._has_obeyed_a_schema
            if (isinstance(outcome, Failure) or ignored) and question.make_plainer(question.plainness + 1):
                return replace(failure, cause=Cause.PROVIDER)
            return replace(failure, about="")
        return failure

    def _bill(self, question: Question[T], outcome: Reply | Failure, failure: Failure | None) -> Bill:
        bill = bill_for(outcome, self.price)
        if failure is None:
            return bill
        problem: str
        if failure.about:
            problem = _PROBLEMS[failure.about]
            wasted = failure.about == "output_limit" and question.is_last_try(failure)
        elif isinstance(outcome, Failure):
            problem = failure.signal if failure.cause is Cause.PROVIDER else failure.cause
            wasted = failure.signal in (Signal.FAILED, Signal.REJECTED) and question.is_last_try(failure)
        else:
            problem, wasted = failure.cause, True
        if question.probe:
            problem, wasted = problem if isinstance(outcome, Failure) else "", False
        return replace(bill, problem=problem, detail=failure.detail, wasted=wasted)

    def _attempt(self, question: Question[T], tier: Tier) -> Attempt:
        request = question.request
        return Attempt(
            question.key,
            question.job,
            str(self.model),
            worst_case=self.price.worst_case(request, tier),
            tokens=max(request.max_output, estimate_tokens(request.system + request.shared + request.prompt)),
            long=question.job.long and not question.probe,
            number=len(question.failures) + 1,
            outsized=most_tokens(request) > OUTSIZED,
            probe=question.probe,
            follows=request.follows,
            max_output=request.max_output,
        )

    def client(self) -> Client:
        """Made at first use, so that a run with nothing left to buy imports no SDK."""
        self._client = self._client or self._connect()
        return self._client

    async def close(self) -> None:
        if self._client is not None:
            with anyio.CancelScope(shield=True):
                await self._client.close()


def cache_key(request: str, endpoint: object) -> str:
    return digest(request, endpoint)


def request_key(model: Model, request: Request, job: Job, sample: int) -> str:
    """All that makes a reply another one, but for the server. Format 1 cached replies under this alone."""
    text = (request.system, request.shared, request.prompt)
    searches = [request.searches] if request.searches else []
    return digest(model, *text, request.schema, job.replicate, job.draw, sample, *searches)


def bill_for(outcome: Reply | Failure, price: Price) -> Bill:
    if isinstance(outcome, Failure):
        return Bill(outcome.cost, outcome.signal, limits=outcome.limits, problem=outcome.cause)
    cost = outcome.cost
    if cost is None and outcome.usage is not None:
        cost = price.cost(outcome.usage, outcome.tier, outcome.answered_by)
    return Bill(
        cost,
        usage=outcome.usage or Usage(),
        limits=outcome.limits,
        answered_by=outcome.answered_by,
        tier=outcome.tier,
    )
