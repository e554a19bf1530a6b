"""The harness's RACE call. Its reply names the criteria, so each name has to be found again."""

import json
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import partial
from typing import Any

import msgspec

from drb_async.benchmarks.drb.harness import Prompts, json_in
from drb_async.judges.judge import Judge
from drb_async.judges.tokens import estimate_tokens, output_limit
from drb_async.judges.wire import Request
from drb_async.metrics.race.arithmetic import USUAL_CRITERIA, Grade, OutOfTen, RaceScore, race_score
from drb_async.records.calls import Job, Load
from drb_async.records.reports import DIMENSIONS, RaceCriteria, Task
from drb_async.records.scores import Model

VERSION = 1  # raise it when cleaning or scoring would change results

_TOKENS_A_CRITERION, _TOKENS_A_MARK = 75, 135  # in the prompt and in the reply
_SAME_NAME = 0.8


class _Entry(msgspec.Struct):
    criterion: str
    article_1_score: OutOfTen  # the report, with the reference second
    article_2_score: OutOfTen
    analysis: str | None = None


async def score_report(
    judge: Judge, job: Job, prompts: Prompts, task: Task, race_criteria: RaceCriteria, article: str
) -> RaceScore:
    assert task.reference is not None
    criteria = {
        dimension: [{"criterion": c.text, "explanation": c.explanation} for c in race_criteria.of(dimension)]
        for dimension in DIMENSIONS
    }
    prompt = prompts.fill(
        "score",
        task.language,
        task_prompt=task.prompt,
        article_1=article,
        article_2=task.reference,
        criteria_list=json.dumps(criteria, ensure_ascii=False, indent=2),
    )
    limit = output_limit(judge.model, 2 * _TOKENS_A_MARK * len(race_criteria.criteria))
    return await judge.ask(job, Request(prompt, limit), partial(read_scores, race_criteria))


def read_scores(race_criteria: RaceCriteria, reply: str) -> RaceScore:
    """Raises ValueError unless every criterion has exactly one pair of scores."""
    given = json_in(reply[reply.find("{") : reply.rfind("}") + 1], dict[str, Any])
    marks = []
    for dimension in DIMENSIONS:
        names = [c.text for c in race_criteria.of(dimension)]
        entries = msgspec.convert(given.get(dimension, []), list[_Entry], strict=False)
        if len(entries) != len(names):
            raise ValueError(f"{dimension} has {len(names)} criteria, and {len(entries)} are scored")
        marks += [
            Grade(entry.analysis or "", entry.article_1_score, entry.article_2_score)
            for entry in _in_order_of(names, entries)
        ]
    return race_score(race_criteria, marks)


def expected_load(model: Model, prompts: Prompts, task: Task, article: str) -> Load:
    """The report stands before the reference and the criteria, so agents share no cached prefix."""
    count = len(task.race_criteria.criteria) if task.race_criteria else USUAL_CRITERIA
    texts = (prompts.template("score", task.language), task.prompt, article, task.reference or "")
    asked = sum(map(estimate_tokens, texts)) + _TOKENS_A_CRITERION * count
    return Load(model, 1, asked, _TOKENS_A_MARK * count)


def _in_order_of(names: Sequence[str], entries: Sequence[_Entry]) -> list[_Entry]:
    """An entry may restyle, shorten or slightly reword its criterion, so long as one criterion fits best."""
    wanted = [_plain(name) for name in names]
    found: dict[int, _Entry] = {}
    for entry in entries:
        meant = _closest(_plain(entry.criterion), wanted)
        # A task may have the same name twice. Those are taken in order.
        free = [place for place, name in enumerate(wanted) if name == meant and place not in found]
        if not free:
            raise ValueError(f"{entry.criterion[:60]!r} is scored twice, or is not one of the criteria")
        found[free[0]] = entry
    return [found[place] for place in range(len(names))]


def _closest(text: str, names: Sequence[str]) -> str | None:
    if text in names:
        return text
    likeness = {name: SequenceMatcher(None, name, text, autojunk=False).ratio() for name in names}
    best = max(_SAME_NAME, *likeness.values())
    near = [name for name in likeness if likeness[name] == best]
    near = near or [name for name in likeness if text and name and (name in text or text in name)]
    return near[0] if len(near) == 1 else None


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.replace("&lt;", "<").casefold()))
