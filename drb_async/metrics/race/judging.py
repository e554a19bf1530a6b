"""The `fast` protocol's RACE call."""

from pathlib import Path

import msgspec

from drb_async.judges.judge import Judge, request_key
from drb_async.judges.prompts import in_order, numbered, strict_object, tagged
from drb_async.judges.tokens import cacheable, estimate_tokens, output_limit
from drb_async.judges.wire import Request
from drb_async.metrics.race.arithmetic import USUAL_CRITERIA, Grade, OutOfTen, RaceScore, race_score
from drb_async.records.calls import Job, Load
from drb_async.records.reports import RaceCriteria, Task
from drb_async.records.scores import Model

VERSION = 1  # raise it when scores would change
_COMPARE = Path(__file__).with_name("compare.txt").read_text("utf-8")
_ALONE = Path(__file__).with_name("alone.txt").read_text("utf-8")
PROMPTS = (_COMPARE, _ALONE)

# In characters. The analyses are two fifths of what RACE costs, so the prompt asks for short ones.
_LONGEST_ANALYSIS = 300
_TOKENS_A_MARK = 90


class _Entry(msgspec.Struct):
    analysis: str
    b: OutOfTen
    a: OutOfTen | None = None


async def judge_report(
    judge: Judge, job: Job, task: Task, race_criteria: RaceCriteria, article: str
) -> RaceScore:
    """Scores the report, and the reference if there is one, on every criterion."""
    count, compared = len(race_criteria.criteria), task.reference is not None

    def parse(reply: str) -> RaceScore:
        entries = in_order(msgspec.json.decode(reply, type=dict[str, _Entry]), count)
        if any((entry.a is not None) != compared for entry in entries):
            raise ValueError("each report needs a score on every criterion")
        return race_score(race_criteria, [Grade(entry.analysis, entry.b, entry.a) for entry in entries])

    return await judge.ask(job, _request(judge.model, task, race_criteria, article), parse)


def _request(model: Model, task: Task, race_criteria: RaceCriteria, article: str) -> Request:
    count, compared = len(race_criteria.criteria), task.reference is not None
    score = {"type": "number", "minimum": 0, "maximum": 10}
    analysis = {"type": "string", "maxLength": _LONGEST_ANALYSIS}
    entry = strict_object(analysis=analysis, **dict.fromkeys("ab" if compared else "b", score))
    return Request(
        system=_COMPARE if compared else _ALONE,
        shared=_shared_by_all_agents(task, race_criteria),
        prompt=tagged("report_b", article),
        schema=numbered(count, "criterion") | {"$defs": {"criterion": entry}},
        max_output=output_limit(model, (_TOKENS_A_MARK + _LONGEST_ANALYSIS // 2) * count),
    )


def expected_load(model: Model, job: Job, task: Task, article: str, *, warm: bool) -> Load:
    """`warm` says that another agent's call has put the shared prefix in the provider's cache."""
    count = len(task.race_criteria.criteria) if task.race_criteria else USUAL_CRITERIA
    shared = estimate_tokens(_COMPARE + _shared_by_all_agents(task, task.race_criteria))
    cached = cacheable(shared) if warm else 0
    request = task.race_criteria and _request(model, task, task.race_criteria, article)
    key = request_key(model, request, job, 0) if request else ""
    return Load(model, 1, shared + 12 * count + estimate_tokens(article), _TOKENS_A_MARK * count, cached, key)


def _shared_by_all_agents(task: Task, race_criteria: RaceCriteria | None) -> str:
    # The weights are left out: they are applied afterwards, and must not colour the marks.
    criteria = "\n".join(
        f"{n}. [{c.dimension}] {c.text}: {c.explanation}"
        for n, c in enumerate(race_criteria.criteria if race_criteria else (), 1)
    )
    reference = "" if task.reference is None else tagged("report_a", task.reference)
    return tagged("task", task.prompt) + tagged("criteria", criteria) + reference
