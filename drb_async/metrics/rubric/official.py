"""The `official` protocol: DRACO's and DeepResearch Bench II's own prompts and grouping."""

import html
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal

import msgspec

from drb_async.benchmarks.checklists import DRACO, DRB2
from drb_async.benchmarks.drb.harness import json_in
from drb_async.benchmarks.graders import GraderPrompt
from drb_async.benchmarks.source import filled
from drb_async.judges.concurrency import each
from drb_async.judges.judge import Judge
from drb_async.judges.prompts import strict_object
from drb_async.judges.tokens import estimate_tokens, output_limit
from drb_async.judges.wire import Request
from drb_async.metrics.rubric.arithmetic import CriterionLabel, CriterionVerdict
from drb_async.metrics.rubric.passages import passages_of, quoted_in
from drb_async.records.calls import Job, Load, Tier
from drb_async.records.reports import Checklist, Item, Report
from drb_async.records.scores import Model

VERSION = 1  # raise it when verdicts would change


class OfficialQuestions(ABC):
    """All that one report's calls ask."""

    criteria_a_call: int
    tokens_a_verdict: int

    def __init__(self, grader: GraderPrompt, prompt: str, checklist: Checklist, report: Report) -> None:
        self._grader, self._question, self._blocked = grader, checklist.question or prompt, checklist.blocked
        self._article, self._sources = report.article, report.source_list
        items, size = checklist.items, self.criteria_a_call
        self._calls = [items[start : start + size] for start in range(0, len(items), size)]

    async def ask(self, judge: Judge, job: Job, tier: Tier) -> list[CriterionVerdict]:
        async def ask(items: Sequence[Item]) -> list[CriterionVerdict]:
            return await judge.ask(
                job, self._request(judge.model, items), lambda text: self._read(items, text)
            )

        return [verdict for call in await each(ask, self._calls) for verdict in call]

    def expected_load(self, model: Model, tier: Tier) -> Load:
        first, calls = self._request(model, self._calls[0]), len(self._calls)
        replies = self.tokens_a_verdict * sum(map(len, self._calls))
        return Load(model, calls, calls * estimate_tokens(first.system + first.prompt), replies)

    @abstractmethod
    def _request(self, model: Model, items: Sequence[Item]) -> Request: ...

    @abstractmethod
    def _read(self, items: Sequence[Item], reply: str) -> list[CriterionVerdict]: ...


class _Status(msgspec.Struct):
    explanation: str
    criterion_status: Literal["MET", "UNMET"]


class _Draco(OfficialQuestions):
    criteria_a_call, tokens_a_verdict = 1, 80

    def _request(self, model: Model, items: Sequence[Item]) -> Request:
        [item] = items
        prompt = filled(
            self._grader.template,
            criterion_type="negative" if item.weight < 0 else "positive",
            requirement=item.criterion,
            query=self._question,
            to_grade=self._article + self._sources,
        )
        status = {"type": "string", "enum": ["MET", "UNMET"]}
        schema = strict_object(explanation={"type": "string"}, criterion_status=status)
        return Request(prompt, output_limit(model, 500), system=self._grader.system, schema=schema)

    def _read(self, items: Sequence[Item], reply: str) -> list[CriterionVerdict]:
        [item], found = items, msgspec.json.decode(reply, type=_Status)
        verdict: CriterionLabel = "met" if found.criterion_status == "MET" else "unmet"
        return [CriterionVerdict(item.criterion, item.weight, item.group, verdict, found.explanation)]


class _Result(msgspec.Struct):
    rubric_item: str
    score: Literal[1, 0, -1]
    reason: str | None = None
    evidence: str | list[str] | None = None


class _Results(msgspec.Struct):
    results: list[_Result]


class _Drb2(OfficialQuestions):
    criteria_a_call, tokens_a_verdict = 50, 150
    _LONGEST_REPORT = 150_000  # characters

    def _request(self, model: Model, items: Sequence[Item]) -> Request:
        asked = {
            "task": self._question,
            "rubric_items": [item.criterion for item in items],
            "blocked": msgspec.to_builtins(self._blocked) or {},
        }
        prompt = filled(
            self._grader.template,
            paper=(self._article + self._sources)[: self._LONGEST_REPORT],
            rubric=json.dumps(asked, ensure_ascii=False, indent=2),
        )
        return Request(prompt, output_limit(model, 2 * self.tokens_a_verdict * len(items)))

    def _read(self, items: Sequence[Item], reply: str) -> list[CriterionVerdict]:
        results = json_in(reply, _Results).results
        by_text = {_plain(result.rubric_item): result for result in results}
        if len(results) != len(items) or by_text.keys() != {_plain(item.criterion) for item in items}:
            raise ValueError("expected each criterion once, in its own words")
        outcomes: dict[int, CriterionLabel] = {1: "met", 0: "unmet", -1: "blocked"}
        passages, verdicts = passages_of(self._article), []
        for item in items:
            result = by_text[_plain(item.criterion)]
            evidence = "\n".join(result.evidence) if isinstance(result.evidence, list) else result.evidence
            numbers = quoted_in(self._article, passages, evidence or "")
            spans = tuple(passages[n - 1] for n in numbers)
            found = (outcomes[result.score], result.reason or "", numbers, spans)
            verdicts.append(CriterionVerdict(item.criterion, item.weight, item.group, *found))
        return verdicts


def _plain(criterion: str) -> str:
    """A model that copies a criterion may change its spaces and quotation marks."""
    return re.sub(r"""[\s"'“”‘’]""", "", html.unescape(criterion))


BY_SUITE: dict[str, type[OfficialQuestions]] = {DRACO.suite: _Draco, DRB2.suite: _Drb2}
