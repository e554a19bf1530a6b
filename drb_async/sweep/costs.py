"""What a task's work is expected to cost. `plan` adds these up, and the hub paces the budget by them."""

import logging
from collections.abc import Iterator, Mapping

from drb_async.judges.prices import Price
from drb_async.judges.reasoning import expected_reasoning
from drb_async.metrics.citations.estimate import expected_load as citation_load
from drb_async.metrics.citations.official.estimate import expected_loads as official_loads
from drb_async.metrics.race import judging, rubric
from drb_async.metrics.race.official import cleaning, scoring
from drb_async.records.calls import Load, Tier, Usage
from drb_async.records.reports import Task
from drb_async.sweep.agenda import Todo, Work
from drb_async.sweep.methods import Methods
from drb_async.sweep.reading import Reading

log = logging.getLogger(__name__)


def loads(
    work: Work, task: Task, methods: Methods, read: Mapping[str, Reading]
) -> Iterator[tuple[Todo, Load]]:
    """`read` is by agent. A report with no estimate is still scored, since the cap rests on none."""
    warm, has_rubric = work.has_race_score, task.rubric is not None
    for todo in work.todos:
        if (reading := read.get(todo.job.agent)) is None:
            continue
        try:
            if todo.job.purpose == "citations":
                yield from ((todo, load) for load in _citation_loads(todo, task, methods, reading))
            elif not todo.is_reference:
                if not has_rubric:
                    yield todo, rubric.expected_load(methods.of["race"].judge, task)
                yield from ((todo, load) for load in _race_loads(task, methods, reading, warm=warm))
                warm = has_rubric = True
        except Exception:
            log.info("No estimate for report %s of %s.", reading.report.id, todo.job.agent, exc_info=True)


def _citation_loads(todo: Todo, task: Task, methods: Methods, reading: Reading) -> Iterator[Load]:
    method = methods.of["citations"]
    if methods.is_official("citations"):
        yield from official_loads(
            method.judge, methods.prompts, task.language, reading.report, reading.claims
        )
    else:
        yield citation_load(reading.claims, method, audit="audit" in todo.metrics)


def _race_loads(task: Task, methods: Methods, reading: Reading, *, warm: bool) -> Iterator[Load]:
    method, prompts = methods.of["race"], methods.prompts
    if method.cleaner:
        yield cleaning.expected_load(
            method.cleaner, prompts, task.language, reading.report.article, reading.cleaned
        )
    if methods.is_official("race") and task.reference is not None:
        yield scoring.expected_load(method.judge, prompts, task, reading.cleaned)
    else:
        yield judging.expected_load(method.judge, task, reading.cleaned, warm=warm)


def tokens_out(load: Load) -> float:
    return load.reply_tokens + load.calls * expected_reasoning(load.model)


def cost(load: Load, price: Price, tier: Tier) -> int:
    """Priced as its average call, since a long prompt has a rate of its own."""
    if not load.calls:
        return 0
    average = Usage(
        *(round(tokens / load.calls) for tokens in (load.tokens_in, tokens_out(load), load.cached))
    )
    return round(load.calls * price.cost(average, tier))
