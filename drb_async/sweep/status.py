"""A run's progress and spending, live or finished, from run.db alone."""

from collections import Counter
from itertools import product
from pathlib import Path

from msgspec import Struct

from drb_async.metrics.registry import BUILT_IN
from drb_async.records.calls import MICRO, LastRun
from drb_async.records.reports import EVALUATOR
from drb_async.store import batches, file, ledger, listing, notes, status
from drb_async.store.notes import Selections
from drb_async.store.status import Charge


class Status(Struct, frozen=True):
    live: bool
    last_run: LastRun | None
    budget_usd: float | None
    settled_usd: float
    unknown_usd: float  # calls that may have been billed, at their worst case
    reserved_usd: float
    reports: dict[str, int]  # by agent, counting each replicate
    finished: dict[str, dict[str, int]]  # by metric and agent
    out_of: dict[str, dict[str, int]]  # the same, for the reports that the metric can score
    left: dict[str, int]  # by agent: reports that lack some metric that was asked of them
    imported: bool
    rewards: bool  # an Evaluator or `serve` works here, which keeps no report and knows no agent
    by_agent: dict[str, Charge]
    by_purpose: dict[str, Charge]
    by_model: dict[str, Charge]
    pages: dict[str, int]
    failed_attempts: dict[str, int]
    unfinished: dict[str, int]  # reports that were begun, by cause
    batches_out: int


def _is_for(metric: str, task: listing.StoredTask) -> bool:
    ours = BUILT_IN.get(metric)
    return ours is None or (ours.applies(task) and ours.is_default(task))


def read_status(out: Path) -> Status:
    with file.reading(out) as db:
        live = file.is_live(out)
        spending = ledger.spending(db)
        lost = 0 if live else status.lost_in_a_crash(db)
        kept = notes.read(db)
        replicates, imported = kept.replicates, kept.imported
        given = [report for report in listing.reports(db) if report.characters != 0]
        answers = Counter(report.agent for report in given)
        finished: dict[str, Counter[str]] = {m: Counter() for m in kept.metrics}
        stuck = set()
        selections, tasks = Selections(db), {task.key: task for task in listing.tasks(db)}
        scorable = [
            (report.agent, report.task, replicate, metric)
            for report, replicate, metric in product(given, range(replicates), finished)
            if imported or _is_for(metric, tasks[report.task])
        ]
        out_of = Counter((metric, agent) for agent, _, _, metric in scorable)
        left = {one for one in scorable if selections.cover(one[0], one[3], tasks[one[1]])}
        for result in listing.results(db):
            if result.metric in finished and result.unfinished:
                stuck.add((result.agent, result.task, str(result.unfinished)))
            elif result.metric in finished:
                finished[result.metric][result.agent] += 1
                left.discard((result.agent, result.task, result.replicate, result.metric))
        lacking = Counter(agent for agent, _, _ in {one[:3] for one in left})
        by_agent = status.charges_by(db, "agent")
        rewards = not kept.metrics and any(agent.startswith(EVALUATOR) for agent in by_agent)
        return Status(
            live=live,
            last_run=kept.last_run,
            budget_usd=kept.budget,
            settled_usd=spending.settled / MICRO,
            unknown_usd=(spending.unknown + lost) / MICRO,
            reserved_usd=(spending.reserved - lost) / MICRO,
            reports={agent: count * replicates for agent, count in answers.items()},
            finished={metric: {agent: done[agent] for agent in answers} for metric, done in finished.items()},
            out_of={metric: {agent: out_of[metric, agent] for agent in answers} for metric in finished},
            left={agent: 0 if imported else lacking[agent] for agent in answers},
            imported=imported,
            rewards=rewards,
            by_agent={} if rewards else by_agent,
            by_purpose=status.charges_by(db, "purpose"),
            by_model=status.charges_by(db, "model"),
            pages=status.pages_by_link(db),
            failed_attempts=status.failed_attempts(db),
            unfinished=dict(Counter(cause for _, _, cause in stuck).most_common()),
            batches_out=len(batches.outstanding(db)),
        )
