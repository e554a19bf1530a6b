"""What a task's work is expected to cost. `plan` adds these up, and the hub paces the budget by them."""

import logging
from collections.abc import Iterator, Mapping, Sequence

from drb_async.judges.prices import Price
from drb_async.judges.tokens import expected_reasoning
from drb_async.metrics.context import Assignment
from drb_async.metrics.protocol import Metric
from drb_async.records.calls import Load, Tier, Usage
from drb_async.records.reports import Extraction, Report, Task
from drb_async.sweep.agenda import Todo, Work
from drb_async.sweep.methods import Methods

log = logging.getLogger(__name__)


def assignments(
    work: Work, task: Task, reports: Sequence[Report], extractions: Mapping[str, object], methods: Methods
) -> Iterator[tuple[Todo, Assignment]]:
    """For the reports that have an Extraction. The reference comes last, since it may need no call."""
    by_agent, warm = {report.agent: report for report in reports}, set(work.warm)
    for todo in sorted(work.todos, key=lambda todo: todo.is_reference):
        job = todo.job
        if isinstance(extraction := extractions.get(job.agent), Extraction):
            given = (methods.setups[job.purpose], task, by_agent[job.agent], extraction)
            yield todo, Assignment(job, todo.metrics, *given, todo.is_reference, job.purpose in warm)
            warm.add(job.purpose)


def loads(assignment: Assignment, metrics: Mapping[str, Metric]) -> Iterator[Load]:
    """A report with no estimate is still scored, since the cap rests on none."""
    try:
        for name in assignment.metrics:
            yield from metrics[name].estimate(assignment)
    except Exception:
        report = assignment.report
        log.info("No estimate for report %s of %s.", report.id, report.agent, exc_info=True)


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
