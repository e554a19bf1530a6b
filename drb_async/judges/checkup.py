"""Tries a hosted judge with a few small calls, one at a time and under a cap, and says what works."""

import secrets
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from typing import Literal

import anyio
import msgspec
from msgspec import Struct
from msgspec.structs import replace

from drb_async.errors import Cause
from drb_async.judges.judge import bill_for
from drb_async.judges.prices import no_price
from drb_async.judges.prompts import numbered, plainer, strict_object
from drb_async.judges.providers import provider_of
from drb_async.judges.providers.provider import Provider
from drb_async.judges.replies import read_reply
from drb_async.judges.wire import Failure, Reply, Request
from drb_async.keys import quoted
from drb_async.records.calls import Signal, Tier

# It has what our own schemas have: references, bounds, a list and a choice.
_ANSWER = strict_object(
    steps={
        "type": "array",
        "items": {"type": "integer", "minimum": 1, "maximum": 9},
        "minItems": 1,
        "maxItems": 2,
    },
    sum_is={"type": "string", "enum": ["even", "odd"]},
)
QUESTION = Request(
    "Is 2 + 3 even or odd?", 2000, schema=numbered(1, "answer") | {"$defs": {"answer": _ANSWER}}
)
_MOST_FOR_QUESTION, _SHORTER = 30_000, 700  # micro-dollars; the output limit of one that could cost more
_TOO_EXPENSIVE = Failure(Cause.BUDGET, "not tried, since it could pass the cap of this trial")


class Diagnosis(Struct, frozen=True):
    subject: str
    state: Literal["works", "note", "fails"]
    text: str  # of one that fails, with the way out


class Checkup:
    def __init__(self, cap: int) -> None:
        """Money is in micro-dollars. A call of unknown cost counts at its worst case."""
        self.cap, self.spent = cap, 0

    async def send(self, provider: Provider, request: Request) -> Reply | Failure:
        """An error that may pass, or that the provider can adapt to, gets two more tries."""
        tier: Tier = "flex" if provider.settings.tier == "flex" else "standard"
        price, client = provider.price(), provider.client()
        try:
            for pause in (0.5, 2, None):
                if self.spent + (worst := price.worst_case(request, tier)) > self.cap:
                    return _TOO_EXPENSIVE
                outcome = await client.send(request, tier)
                self.spent += worst if (cost := bill_for(outcome, price).cost) is None else cost
                if (
                    isinstance(outcome, Reply)
                    or outcome.cause is not Cause.PROVIDER
                    or outcome.final
                    or not pause
                ):
                    break
                await anyio.sleep(min(10, outcome.limits.retry_after or pause))
            return outcome
        finally:
            await client.close()

    async def judge(
        self, provider: Provider, *, cache: bool, batch_seconds: float | None
    ) -> AsyncIterator[Diagnosis]:
        """With `batch_seconds`, it also sends a batch of one and waits that long for it."""
        name, low_effort = str(provider.model), _at_low_effort(provider)
        request, outcome = await self._in_a_form_that_works(low_effort)
        if isinstance(outcome, Failure):
            yield _failed(f"{name}, key and model", outcome)
            return
        for finding in _about(low_effort, request, outcome):
            yield finding
        if cache or low_effort is not provider:
            yield await self._effort_and_cache(provider, cache=cache)
        if batch_seconds is not None:
            yield await self._batch(low_effort, request, batch_seconds)

    async def _in_a_form_that_works(self, provider: Provider) -> tuple[Request, Reply | Failure]:
        request = QUESTION if provider.takes_schemas else plainer(QUESTION) or QUESTION
        if provider.price().worst_case(request, "standard") > _MOST_FOR_QUESTION:
            request = replace(request, max_output=_SHORTER)
        while True:
            outcome = await self.send(provider, request)
            if isinstance(outcome, Failure):
                other_form = outcome.about == "reply_format"
            else:
                other_form = provider.may_ignore_schemas and bool(request.schema and _fault(request, outcome))
            if not (other_form and (next_form := plainer(request))):
                return request, outcome
            request = next_form

    async def _effort_and_cache(self, provider: Provider, *, cache: bool) -> Diagnosis:
        """Only the replies' usage is read, so they may be cut off."""
        effort = [f"{provider.model.effort} effort"] if provider.model.effort else []
        subject = f"{provider.model}, {' and '.join([*effort, 'cache'] if cache else effort)}"
        # Digits give the most tokens for their bytes. Caches begin at up to 4,096 tokens.
        shared = " ".join(str(100 + secrets.randbelow(900)) for _ in range(2200 * cache))
        for prompt in ("\nSay yes.", "\nSay no.")[: 1 + cache]:
            outcome = await self.send(provider, Request(prompt, 64, shared=shared))
            if isinstance(outcome, Failure) and outcome.about != "output_limit":
                return _failed(subject, outcome)
        if not cache:
            return Diagnosis(subject, "works", "accepted")
        if isinstance(outcome, Reply) and (usage := outcome.usage) and usage.cached:
            return Diagnosis(
                subject, "works", f"{usage.cached:,} of {usage.tokens_in:,} tokens came from the cache"
            )
        return Diagnosis(
            subject, "note", "no cached tokens were reported, so a run may cost more than `plan` says"
        )

    async def _batch(self, provider: Provider, request: Request, seconds: float) -> Diagnosis:
        subject, price, began = f"{provider.model}, batch", provider.price(), time.monotonic()
        if self.spent + (worst := price.worst_case(request, "batch")) > self.cap:
            return _failed(subject, _TOO_EXPENSIVE)
        self.spent += worst
        async with AsyncExitStack() as stack:
            stack.push_async_callback((api := provider.batches()).close)
            remote = await api.submit(f"drb-{secrets.token_hex(12)}", [("trial", request)])
            if isinstance(remote, Failure):
                return _failed(subject, remote)
            while not isinstance(state := await api.state(remote), Failure) and not state.ended:
                if (waited := time.monotonic() - began) >= seconds:
                    return Diagnosis(
                        subject, "note", f"{remote} was accepted and has not ended, so it was not read"
                    )
                await anyio.sleep(min(10, 0.2 + waited / 5))
            if failure := state if isinstance(state, Failure) else state.failure:
                return _failed(subject, failure)
            lines = [outcome async for _, outcome in api.collect(remote)]
        outcome = lines[0] if lines else Failure(Cause.PROVIDER, "it ended with no reply")
        if isinstance(outcome, Failure):
            return _failed(subject, outcome)
        self.spent += (bill_for(outcome, price).cost or worst) - worst
        if fault := _fault(request, outcome):
            return Diagnosis(subject, "fails", f"{fault}\nUse --tier standard.")
        return Diagnosis(subject, "works", "a batch of one was sent, run and read")


def _at_low_effort(provider: Provider) -> Provider:
    """Long thought would use up the cap."""
    if provider.model.effort in (None, "none", "minimal", "low"):
        return provider
    return provider_of(replace(provider.model, effort="low"), provider.settings)


def _about(provider: Provider, request: Request, reply: Reply) -> list[Diagnosis]:
    model, tier = provider.model, provider.settings.tier
    own = model.goes_by(reply.answered_by)
    said = f"answered by {quoted(reply.answered_by)}{'' if own else ', which is another model'}"
    found = [Diagnosis(f"{model}, key and model", "works" if own else "note", said)]
    if provider.price().misses_a_bill(reply.answered_by):
        found.append(Diagnosis(f"{model}, price", "fails", f"a paid model answers. {no_price(model)}"))
    if fault := _fault(request, reply):
        found.append(Diagnosis(f"{model}, schema", "fails", f"{fault}\nChoose another judge."))
    else:
        form = "obeyed" if request.schema else "it goes in the prompt, and the reply fits it"
        found.append(Diagnosis(f"{model}, schema", "works", form))
    if usage := reply.usage:
        found.append(
            Diagnosis(f"{model}, usage", "works", f"{usage.tokens_in} tokens in, {usage.tokens_out} out")
        )
    elif reply.cost is None and provider.price().worst_case(request, "standard"):
        way_out = "Have the server report it, or raise --budget and use `settle` afterwards."
        text = f"not reported, so the cap counts every call at its worst case.\n{way_out}"
        found.append(Diagnosis(f"{model}, usage", "fails", text))
    if tier == "flex" and reply.tier != "flex":
        found.append(Diagnosis(f"{model}, flex", "note", "the call was served at the full price"))
    return found


class _Answer(Struct):
    steps: list[int]
    sum_is: Literal["even", "odd"]


def _fault(request: Request, reply: Reply) -> str:
    try:
        read_reply(
            reply.text,
            request.prompt,
            lambda text: msgspec.json.decode(text, type=dict[Literal["1"], _Answer])["1"],
        )
    except (ValueError, KeyError):
        cut = " was cut off, and" if reply.ending == "cut" else ""
        return f'the reply "{quoted(reply.text)[:160]}"{cut} is not the JSON that was asked for.'
    return ""


def _failed(subject: str, failure: Failure) -> Diagnosis:
    passing = failure is _TOO_EXPENSIVE or failure.signal is Signal.THROTTLED
    too_long = failure.cause is Cause.TOO_LONG and "\n" not in failure.detail
    way_out = "\nA run's prompts are longer still. Give the server a larger context." * too_long
    return Diagnosis(subject, "note" if passing else "fails", failure.detail + way_out)
