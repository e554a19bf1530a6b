"""One question to a hosted model: memo, slot, reserve, send, commit."""

import logging
import random
import secrets
from collections.abc import Callable
from typing import Generic, TypeVar

import anyio
import msgspec

from drb_async.errors import Cause, Unfinished
from drb_async.hub.hub import Hub, holding
from drb_async.judges.prices import Price, no_price, price_of
from drb_async.judges.prompts import strict_object
from drb_async.judges.providers.registry import connect
from drb_async.judges.providers.troubles import quoted
from drb_async.judges.replies import read_reply
from drb_async.judges.tokens import OUTSIZED, estimate_tokens, most_tokens
from drb_async.judges.wire import Provider, Reply, Request, Trouble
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
    def __init__(self, hub: Hub, model: Model, settings: Settings, provider: Provider | None = None) -> None:
        self.hub, self.model = hub, model
        self.price = price_of(model, settings.price)
        self._settings = settings
        self._provider = provider
        self._probing, self._trial = anyio.Lock(), anyio.Lock()

    async def ask(self, job: Job, request: Request, parse: Callable[[str], T], sample: int = 0) -> T:
        """The parsed reply, bought at most once. `parse` raises ValueError for garbage.

        Raises Unfinished when there is no usable reply; TOO_LONG tells the caller to send less.
        """
        key = digest(
            self.model,
            request.system,
            request.shared,
            request.prompt,
            request.schema,
            job.replicate,
            job.draw,
            sample,
            *([request.searches] if request.searches else []),
        )
        stored = await self.hub.calls.recall(key, job)
        if isinstance(stored, str):
            return parse(stored)
        async with holding(self.hub, stored):
            question = _Question(key, job, request, parse)
            for _ in range(await self.hub.calls.times_cut_off(key)):
                if not question.raise_output_limit():
                    raise Unfinished(Cause.GARBAGE, f"{_cut_off(question.request)}. {_AT_THE_LIMIT}")
            for id, arrival in await self.hub.calls.arrivals(key):
                outcome = msgspec.json.decode(arrival, type=Reply | Trouble)
                attempt = self._attempt(question, "batch")
                if (trouble := question.read(outcome)) is None:
                    await self.hub.calls.accept_arrival(attempt, id, question.text)
                    return question.answer
                await self.hub.calls.reject_arrival(attempt, id, self._bill(question, outcome, trouble))
                question.count(trouble)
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
            trouble, excused = await self._send(question, tier)
            if trouble is None:
                return question.answer
            job = question.job
            log.info("%s, %s %s: %s: %s", self.model, job.agent, job.task, trouble.cause, trouble.detail)
            if excused and trouble.signal in (Signal.THROTTLED, Signal.UNREACHABLE):
                continue
            # The service has read this request, which may be the cause. So even in an outage it is a try.
            question.count(trouble)
            if excused:
                await self._wait_for_service(job, tier)
            elif trouble.cause is Cause.PROVIDER:
                backoff = FIRST_BACKOFF * 3 ** (len(question.failures) - 1) * random.uniform(0.5, 1.5)
                await anyio.sleep(trouble.limits.retry_after or min(30.0, backoff))

    async def _wait_for_service(self, job: Job, tier: Tier) -> None:
        """Probes with a few words: they cost next to nothing, and fail only if the service does."""
        async with self._probing:
            while await self.hub.calls.is_down(str(self.model)):
                # The number keeps a gateway from answering out of its cache.
                request = Request(f"Say that all is well. {secrets.token_hex(4)}", 64, schema=_PROBE)
                await self._send(_Question("probe", job, request, str, probe=True), tier)

    async def _send(self, question: "_Question[T]", tier: Tier) -> tuple[Trouble | None, bool]:
        """What went wrong, and whether the service seems to be the cause."""
        provider, attempt = self.provider(), self._attempt(question, tier)
        async with holding(self.hub, await self.hub.calls.admit(attempt)) as lease:
            outcome = await provider.send(question.request, tier)
            if isinstance(outcome, Trouble) and outcome.cause is Cause.CREDENTIALS:
                # One such answer may be a gateway's slip. The hub stops the run when all calls get it.
                outcome = msgspec.structs.replace(outcome, cause=Cause.PROVIDER, signal=Signal.REJECTED)
            trouble = question.read(outcome)
            bill = self._bill(question, outcome, trouble)
            # These come before the slot is freed, or the next call would go out.
            if trouble and trouble.cause is Cause.CREDIT:
                await self.hub.stop(trouble.cause, trouble.detail)
            if question.request.searches and (bill.cost or 0) > attempt.worst_case:
                await self.hub.stop(Cause.BUDGET, _PAST_THE_BOUND)
            if self.price.misses_a_bill(bill.answered_by):
                paid = f"A paid model answered ({bill.answered_by!r:.80})."
                await self.hub.stop(Cause.UNUSABLE, f"{paid} {no_price(self.model)}")
            with anyio.CancelScope(shield=True):
                reply = None if trouble or question.probe else question.text
                excused = await self.hub.calls.settle(lease, bill, reply)
        return trouble, excused and trouble is not None and trouble.signal is not Signal.ANSWERED

    def _bill(self, question: "_Question[T]", outcome: Reply | Trouble, trouble: Trouble | None) -> Bill:
        bill = bill_for(outcome, self.price)
        if trouble is None:
            return bill
        if isinstance(outcome, Trouble):
            problem: str = trouble.signal if trouble.cause is Cause.PROVIDER else trouble.cause
            wasted = trouble.signal in (Signal.FAILED, Signal.REJECTED) and question.is_last_try(trouble)
        elif outcome.ending == "cut":
            problem, wasted = "cut_off", question.is_last_try(trouble)
        else:
            problem, wasted = trouble.cause, True
        if question.probe:
            problem, wasted = problem if isinstance(outcome, Trouble) else "", False
        return msgspec.structs.replace(bill, problem=problem, detail=trouble.detail, wasted=wasted)

    def _attempt(self, question: "_Question[T]", tier: Tier) -> Attempt:
        request = question.request
        return Attempt(
            question.key,
            question.job,
            str(self.model),
            worst_case=self.price.worst_case(request, tier),
            tokens=max(request.max_output, estimate_tokens(request.system + request.shared + request.prompt)),
            long=question.job.purpose != "citations" and not question.probe,
            number=len(question.failures) + 1,
            outsized=most_tokens(request) > OUTSIZED,
            probe=question.probe,
        )

    def provider(self) -> Provider:
        """Connected on first use, so that a run with nothing left to buy imports no SDK."""
        if self._provider is None:
            settings = self._settings
            self._provider = connect(
                self.model, concurrency=settings.concurrency, timeout=settings.timeout, prices=settings.price
            )
        return self._provider

    async def close(self) -> None:
        if self._provider is not None:
            with anyio.CancelScope(shield=True):
                await self._provider.close()


class _Question(Generic[T]):
    """A request, and what has come of it so far."""

    text: str
    answer: T

    def __init__(
        self, key: str, job: Job, request: Request, parse: Callable[[str], T], *, probe: bool = False
    ) -> None:
        self.key, self.job, self.request, self._parse, self.probe = key, job, request, parse, probe
        self.failures: list[Trouble] = []

    def read(self, outcome: Reply | Trouble) -> Trouble | None:
        """Keeps the answer, or says what is wrong with it."""
        if isinstance(outcome, Trouble):
            return outcome
        if outcome.ending == "refused":
            return Trouble(Cause.REFUSED, f"the model refused, or its reply was filtered: {_shown(outcome)}")
        if outcome.ending == "cut":
            detail = _cut_off(self.request)
            if not self.raise_output_limit():
                return Trouble(Cause.GARBAGE, f"{detail}. {_AT_THE_LIMIT}", final=True)
            # Searches are too expensive to buy again in the hope of a shorter reply.
            return Trouble(Cause.GARBAGE, detail, final=bool(self.request.searches))
        try:
            self.text, self.answer = read_reply(outcome.text, self.request, self._parse)
        except (ValueError, RecursionError) as error:
            return Trouble(
                Cause.GARBAGE, f"the reply {_shown(outcome)} is not what was asked for ({quoted(str(error))})"
            )
        except Exception as error:  # the reply is paid for, and its cost must still be settled
            log.exception("Reading a reply failed through a fault in drb_async.")
            return Trouble(Cause.INTERNAL, repr(error)[:200], final=True)
        return None

    def raise_output_limit(self) -> bool:
        """False when it is already the highest."""
        if (limit := self.request.max_output) < MOST_OUTPUT:
            self.request = msgspec.structs.replace(self.request, max_output=min(2 * limit, MOST_OUTPUT))
        return limit < MOST_OUTPUT

    def is_last_try(self, trouble: Trouble) -> bool:
        alike = [one for one in (*self.failures, trouble) if one.cause is trouble.cause]
        lost = sum(one.cost is None for one in alike)
        return trouble.final or len(alike) >= TRIES.get(trouble.cause, 1) or lost >= LOST_ANSWERS

    def count(self, trouble: Trouble) -> None:
        """Uses up a try. Raises Unfinished if it was the last."""
        if self.is_last_try(trouble):
            raise Unfinished(trouble.cause, trouble.detail)
        self.failures.append(trouble)


def _shown(reply: Reply) -> str:
    return f'"{quoted(reply.text)[:160]}"'


def _cut_off(request: Request) -> str:
    return f"the reply was cut off at {request.max_output:,} tokens"


def bill_for(outcome: Reply | Trouble, price: Price) -> Bill:
    if isinstance(outcome, Trouble):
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
