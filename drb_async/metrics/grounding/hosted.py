"""Asks a hosted model which of a report's lines assert no fact, and which repeat others."""

from collections.abc import Sequence
from functools import partial
from importlib.resources import files
from typing import Any

import msgspec
from msgspec import Struct

from drb_async.errors import Cause, Unfinished
from drb_async.judges.concurrency import each
from drb_async.judges.judge import Judge
from drb_async.judges.prompts import inert, strict_object
from drb_async.judges.tokens import estimate_tokens, output_limit
from drb_async.judges.wire import Request
from drb_async.metrics.grounding.candidates import Candidate
from drb_async.metrics.grounding.counting import Exclusions
from drb_async.records.calls import Job

INSTRUCTIONS = files("drb_async.metrics.grounding").joinpath("selection.txt").read_text("utf-8")
MOST_TOKENS = 60_000  # of a report in one call
_REPLY_TOKENS_A_LINE = 6


class _Repeat(Struct, frozen=True):
    line: int
    of: list[int]


class _Reply(Struct, frozen=True):
    no_fact: list[int]
    repeats: list[_Repeat]


async def select(judge: Judge, job: Job, found: Sequence[Candidate], cited: Sequence[object]) -> Exclusions:
    """It needs no verdict, so it is asked while pages load, and a changed page does not buy it again."""

    def line(place: int) -> str:
        return f"{' heading' * (found[place].kind == 'title')}{' cited' * bool(cited[place])}"

    async def ask(places: range) -> Exclusions:
        prompt = "\n".join(f"<{n}{line(p)}> {inert(found[p].text)}" for n, p in enumerate(places, 1))
        if len(places) == 1 or estimate_tokens(prompt) <= MOST_TOKENS:
            limit = output_limit(judge.model, 200 + _REPLY_TOKENS_A_LINE * len(places))
            request = Request(prompt, limit, INSTRUCTIONS, schema=_schema(len(places)))
            try:
                return await judge.ask(job, request, partial(_parse, places))
            except Unfinished as failure:
                if failure.cause is not Cause.TOO_LONG or len(places) == 1:
                    raise
        first, second = await each(ask, [places[: len(places) // 2], places[len(places) // 2 :]])
        return Exclusions(first.no_fact | second.no_fact, first.repeats | second.repeats)

    return await ask(range(len(found))) if found else Exclusions(set(), {})


def _schema(count: int) -> dict[str, Any]:
    line = {"type": "integer", "minimum": 1, "maximum": count}
    repeat = strict_object(line=line, of={"type": "array", "items": line})
    return strict_object(no_fact={"type": "array", "items": line}, repeats={"type": "array", "items": repeat})


def _parse(places: range, text: str) -> Exclusions:
    def place(line: int) -> int:
        if not 1 <= line <= len(places):
            raise ValueError(f"expected lines from 1 to {len(places)}")
        return places[line - 1]

    reply = msgspec.json.decode(text, type=_Reply)
    repeats = {place(repeat.line): list(map(place, repeat.of)) for repeat in reply.repeats}
    return Exclusions(set(map(place, reply.no_fact)), repeats)
