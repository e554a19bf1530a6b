"""One question to a hosted model: cache, slot, reserve, send, commit."""

import logging
import random
import secrets
from collections.abc import Callable
from typing import Generic, TypeVar

import anyio
import msgspec

from drb_async.errors import Cause, Unfinished
from drb_async.hub.hub import Hub, holding
from drb_async.judges.prices import Price, no_price
from drb_async.judges.prompts import strict_object
from drb_async.judges.providers import provider_of
from drb_async.judges.replies import read_reply
from drb_async.judges.tokens import OUTSIZED, estimate_tokens, most_tokens
from drb_async.judges.wire import Client, Failure, Reply, Request
from drb_async.keys import quoted
from drb_async.records.calls import Attempt, Bill, Job, Signal, Tier, Usage
from drb_async.records.identity import digest
from drb_async.records.scores import Model
from drb_async.settings import Settings

log = logging.getLogger(__name__)
T = TypeVar("T")

# How often one command tries a request that ends this way. Bad replies cost money; errors cost none.
TRIES = {Cause.PROVIDER: 6, Cause.GARBAGE: 3, Cause.REFUSED: 2}
LOST_ANSWERS = 3  # errors, such as a timeout, that may have been billed
FIRST_BACKOFF = 0.25  # seconds
MOST_OUTPUT = 64_000
_AT_THE_LIMIT = "No higher limit is tried: lower the effort, or pass --force to buy it again"
_PROBE = strict_object(ok={"type": "boolean"})
_PAST_THE_BOUND = "A call's searches cost more than the most that was reserved, so the cap may not hold."


class Judge:
    def __init__(self, hub: Hub, model: Model, settings: Settings, *, searching: bool = False) -> None:
        self.hub, self.model, self.provider = hub, model, provider_of(model, settings)
        self.price = self.provider.price()
        self._settings = settings
        self._connect = self.provider.searching_client if searching else self.provider.client
        self._client: Client | None = None
        self._probing, self._trial = anyio.Lock(), anyio.Lock()

    async def ask(self, job: Job, request: Request, parse: Callable[[str], T], sample: int = 0) -> T:
        """The parsed reply, bought at most once. `parse` raises ValueError for garbage.

        Raises Unfinished when there is no usable reply; TOO_LONG tells the caller to send less.
        """
        former = request_key(self.model, request, job, sample)
        key = cache_key(former, self.provider.endpoint())
        stored = await self.hub.calls.recall(key, job, former)
        if isinstance(stored, str):
            return parse(stored)
        async with holding(self.hub, stored):
            question = _Question(key, job, request, parse)
            for _ in range(await self.hub.calls.times_cut_off(key, former)):
                if not question.raise_output_limit():
                    raise Unfinished(Cause.GARBAGE, f"{_cut_off(question.request)}. {_AT_THE_LIMIT}")
            for id, arrival in await self.hub.calls.arrivals(key):
                outcome = msgspec.json.decode(arrival, type=Reply | Failure)
                attempt = self._attempt(question, "batch")
                if (failure := question.read(outcome)) is None:
                    await self.hub.calls.accept_arrival(attempt, id, question.text)
                    return question.answer
                await self.hub.calls.reject_arrival(attempt, id, self._bill(question, outcome, failure))
                question.count(failure)
            if self._settings.tier == "batch":
                return await self._defer(question)
            return await self._send_until_answered(question, self._settings.tier)

    async def _defer(self, question: "_Question[T]") -> T:
        """Before a large batch, an untried model must give a usable reply to a plain call."""
        attempt = self._attempt(question, "batch")
        encoded = msgspec.json.encode(question.request).decode()
        if not await self.hub.calls.defer(attempt, self.model, encoded):
            async with self._trial:
                if not await self.hub.calls.defer(attempt, self.model, encoded):
                    return await self._send_until_answered(question, "standard")
        raise Unfinished(Cause.DEFERRED)

    async def _send_until_answered(self, question: "_Question[T]", tier: Tier) -> T:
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
            elif failure.cause is Cause.PROVIDER:
                backoff = FIRST_BACKOFF * 3 ** (len(question.failures) - 1) * random.uniform(0.5, 1.5)
                await anyio.sleep(failure.limits.retry_after or min(30.0, backoff))

    async def _wait_for_service(self, job: Job, tier: Tier) -> None:
        """Probes with a few words: they cost next to nothing, and fail only if the service does."""
        async with self._probing:
            while await self.hub.calls.is_down(str(self.model)):
                # The number keeps a gateway from answering out of its cache.
                request = Request(f"Say that all is well. {secrets.token_hex(4)}", 64, schema=_PROBE)
                await self._send(_Question("probe", job, request, str, probe=True), tier)

    async def _send(self, question: "_Question[T]", tier: Tier) -> tuple[Failure | None, bool]:
        """What went wrong, and whether the service seems to be the cause."""
        client, attempt = self.client(), self._attempt(question, tier)
        async with holding(self.hub, await self.hub.calls.admit(attempt)) as lease:
            outcome = await client.send(question.request, tier)
            if isinstance(outcome, Failure) and outcome.cause is Cause.CREDENTIALS:
                # One such answer may be a gateway's slip. The hub stops the run when all calls get it.
                outcome = msgspec.structs.replace(outcome, cause=Cause.PROVIDER, signal=Signal.REJECTED)
            failure = question.read(outcome)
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

    def _bill(self, question: "_Question[T]", outcome: Reply | Failure, failure: Failure | None) -> Bill:
        bill = bill_for(outcome, self.price)
        if failure is None:
            return bill
        if isinstance(outcome, Failure):
            problem: str = failure.signal if failure.cause is Cause.PROVIDER else failure.cause
            wasted = failure.signal in (Signal.FAILED, Signal.REJECTED) and question.is_last_try(failure)
        elif outcome.ending == "cut":
            problem, wasted = "cut_off", question.is_last_try(failure)
        else:
            problem, wasted = failure.cause, True
        if question.probe:
            problem, wasted = problem if isinstance(outcome, Failure) else "", False
        return msgspec.structs.replace(bill, problem=problem, detail=failure.detail, wasted=wasted)

    def _attempt(self, question: "_Question[T]", tier: Tier) -> Attempt:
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


class _Question(Generic[T]):
    """A request, and what has come of it so far."""

    text: str
    answer: T

    def __init__(
        self, key: str, job: Job, request: Request, parse: Callable[[str], T], *, probe: bool = False
    ) -> None:
        self.key, self.job, self.request, self._parse, self.probe = key, job, request, parse, probe
        self.failures: list[Failure] = []

    def read(self, outcome: Reply | Failure) -> Failure | None:
        """Keeps the answer, or says what is wrong with it."""
        if isinstance(outcome, Failure):
            return outcome
        if outcome.ending == "refused":
            return Failure(Cause.REFUSED, f"the model refused, or its reply was filtered: {_shown(outcome)}")
        if outcome.ending == "cut":
            detail = _cut_off(self.request)
            if not self.raise_output_limit():
                return Failure(Cause.GARBAGE, f"{detail}. {_AT_THE_LIMIT}", final=True)
            # Searches are too expensive to buy again in the hope of a shorter reply.
            return Failure(Cause.GARBAGE, detail, final=bool(self.request.searches))
        try:
            self.text, self.answer = read_reply(outcome.text, self.request, self._parse)
        except (ValueError, RecursionError) as error:
            return Failure(
                Cause.GARBAGE, f"the reply {_shown(outcome)} is not what was asked for ({quoted(str(error))})"
            )
        except Exception as error:  # the reply is paid for, and its cost must still be settled
            log.exception("Reading a reply failed through a fault in drb_async.")
            return Failure(Cause.INTERNAL, repr(error)[:200], final=True)
        return None

    def raise_output_limit(self) -> bool:
        """False when it is already the highest."""
        if (limit := self.request.max_output) < MOST_OUTPUT:
            self.request = msgspec.structs.replace(self.request, max_output=min(2 * limit, MOST_OUTPUT))
        return limit < MOST_OUTPUT

    def is_last_try(self, failure: Failure) -> bool:
        alike = [one for one in (*self.failures, failure) if one.cause is failure.cause]
        lost = sum(one.cost is None for one in alike)
        return failure.final or len(alike) >= TRIES.get(failure.cause, 1) or lost >= LOST_ANSWERS

    def count(self, failure: Failure) -> None:
        """Uses up a try. Raises Unfinished if it was the last."""
        if self.is_last_try(failure):
            raise Unfinished(failure.cause, failure.detail)
        self.failures.append(failure)


def _shown(reply: Reply) -> str:
    return f'"{quoted(reply.text)[:160]}"'


def _cut_off(request: Request) -> str:
    return f"the reply was cut off at {request.max_output:,} tokens"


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
