"""The `fast` protocol: the report first, so that the provider caches it, and then several criteria."""

import math
from collections.abc import Sequence
from pathlib import Path

import msgspec

from drb_async.judges.concurrency import each
from drb_async.judges.judge import Judge
from drb_async.judges.prompts import in_order, inert, numbered, strict_object, tagged
from drb_async.judges.tokens import cacheable, estimate_tokens, output_limit
from drb_async.judges.wire import Request
from drb_async.metrics.rubric.arithmetic import CriterionLabel, CriterionVerdict
from drb_async.metrics.rubric.passages import MOST_PASSAGES, as_shown, numbered_text, passages_of
from drb_async.records.calls import Job, Load, Tier
from drb_async.records.reports import Checklist, Item, Report
from drb_async.records.scores import Model

VERSION = 1  # raise it when verdicts or passages would change
MOST_CRITERIA = 16
_VERDICTS = Path(__file__).with_name("verdicts.txt").read_text("utf-8")
_BLOCKED = Path(__file__).with_name("blocked.txt").read_text("utf-8")
PROMPTS = (_VERDICTS, _BLOCKED)

_LONGEST_REASON = 240  # characters
_TOKENS_A_VERDICT = 70


class _Entry(msgspec.Struct):
    why: str
    at: list[int]
    verdict: CriterionLabel


class Questions:
    """All that one report's calls ask."""

    def __init__(self, prompt: str, checklist: Checklist, report: Report) -> None:
        self._passages = passages_of(article := as_shown(report.article))
        self._system = _VERDICTS + (_BLOCKED if checklist.blocked else "")
        self._outcomes = ["met", "unmet", "blocked"] if checklist.blocked else ["met", "unmet"]
        self._shared = tagged("task", checklist.question or prompt)
        if checklist.blocked:
            self._shared += tagged("blocked", msgspec.json.encode(checklist.blocked).decode())
        text = numbered_text(article, self._passages) + inert(report.source_list)
        self._shared += f"<report>\n{text}\n</report>\n"
        # All but the last are of one size, since a provider's cache may take in the reply's schema.
        items = checklist.items
        size = math.ceil(len(items) / math.ceil(len(items) / MOST_CRITERIA))
        self._calls = [items[start : start + size] for start in range(0, len(items), size)]

    async def ask(self, judge: Judge, job: Job, tier: Tier) -> list[CriterionVerdict]:
        verdicts, rest = [], self._calls
        if self._cached_tokens(tier):
            verdicts, rest = await self._ask(judge, job, rest[0]), rest[1:]
        answered = await each(lambda items: self._ask(judge, job, items, follows=bool(verdicts)), rest)
        return verdicts + [verdict for call in answered for verdict in call]

    def expected_load(self, model: Model, tier: Tier) -> Load:
        calls, items = len(self._calls), [item for call in self._calls for item in call]
        shared = estimate_tokens(self._system + self._shared)
        own = estimate_tokens(_listed(items)) + 12 * len(items)
        cached = (calls - 1) * self._cached_tokens(tier)
        return Load(model, calls, calls * shared + own, _TOKENS_A_VERDICT * len(items), cached)

    def _cached_tokens(self, tier: Tier) -> int:
        """What a call saves by waiting for the first. A batch's round may outlast the cache."""
        return 0 if tier == "batch" else cacheable(estimate_tokens(self._system + self._shared))

    async def _ask(
        self, judge: Judge, job: Job, items: Sequence[Item], *, follows: bool = False
    ) -> list[CriterionVerdict]:
        place = {"type": "integer", "minimum": 1, "maximum": max(1, len(self._passages))}
        entry = strict_object(
            why={"type": "string", "maxLength": _LONGEST_REASON},
            at={"type": "array", "items": place, "maxItems": MOST_PASSAGES},
            verdict={"type": "string", "enum": self._outcomes},
        )
        request = Request(
            system=self._system,
            shared=self._shared,
            prompt=tagged("criteria", _listed(items)),
            schema=numbered(len(items), "entry") | {"$defs": {"entry": entry}},
            max_output=output_limit(judge.model, 2 * _TOKENS_A_VERDICT * len(items)),
            follows=follows,
        )

        def parse(reply: str) -> list[CriterionVerdict]:
            entries = in_order(msgspec.json.decode(reply, type=dict[str, _Entry]), len(items))
            return list(map(self._verdict, items, entries))

        return await judge.ask(job, request, parse)

    def _verdict(self, item: Item, entry: _Entry) -> CriterionVerdict:
        if entry.verdict not in self._outcomes:
            raise ValueError("this task has no blocked source")
        numbers = tuple(n for n in dict.fromkeys(entry.at) if 1 <= n <= len(self._passages))[:MOST_PASSAGES]
        spans = tuple(self._passages[n - 1] for n in numbers)
        return CriterionVerdict(
            item.criterion, item.weight, item.group, entry.verdict, entry.why, numbers, spans
        )


def _listed(items: Sequence[Item]) -> str:
    # The weights are left out: they are applied afterwards, and must not colour the verdicts.
    return "\n".join(
        f"{n}. {'[fault] ' if item.weight < 0 else ''}{' '.join(item.criterion.split())}"
        for n, item in enumerate(items, 1)
    )
