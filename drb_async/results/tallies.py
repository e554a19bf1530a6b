"""A run.db boiled down to one tally for each finished result, which is all that figures need."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from sqlite3 import Connection

import msgspec
from msgspec import Struct

from drb_async.records.scores import FAMILY, CitationCounts, Family, Method, Metric, RaceScore
from drb_async.reports.matching import answered_otherwise
from drb_async.results.coverage import citation_tally
from drb_async.results.figures import Tally, score_tally
from drb_async.results.records import Measure
from drb_async.store import answerers, listing, notes
from drb_async.store.listing import StoredReport, StoredResult, StoredTask
from drb_async.store.selections import Selections


class Run(Struct, frozen=True):
    metrics: tuple[Metric, ...]
    methods: dict[Family, Method]
    replicates: int
    weights: tuple[float, float] | None  # of the combined score
    tasks: dict[str, StoredTask]
    reports: dict[str, dict[str, StoredReport]]  # by agent, then by task in the order of ids
    finished: dict[tuple[Measure, str, int], dict[str, Tally]]  # by measure, agent and replicate, then task
    unfinished: dict[tuple[Metric, str], dict[str, str]]  # causes, by metric and agent, then task
    answered_otherwise: set[tuple[str, str]]  # agent and task: it answered a slightly different prompt
    selections: Selections
    judged_by: dict[Family, tuple[str, ...]]

    @property
    def imported(self) -> bool:
        return any(method.imported for method in self.methods.values())

    def judged(self, measure: Measure, agent: str, replicate: int = 0) -> dict[str, Tally]:
        """Figures come from the first replicate, like claims.jsonl. The others measure its noise."""
        return self.finished.get((measure, agent, replicate), {})


def read_run(db: Connection) -> Run:
    kept = notes.read(db)
    metrics = tuple(metric for metric in FAMILY if metric in kept.metrics)
    methods = {FAMILY[m]: method for m in metrics if (method := kept.methods.get(FAMILY[m]))}
    replicates = kept.replicates
    finished: dict[tuple[Measure, str, int], dict[str, Tally]] = defaultdict(dict)
    unfinished: dict[tuple[Metric, str], dict[str, str]] = defaultdict(dict)
    wanted = (r for r in listing.results(db) if r.metric in metrics and r.replicate < replicates)
    for (agent, task, replicate), group in groupby(wanted, lambda r: (r.agent, r.task, r.replicate)):
        results = list(group)
        for measure, tally in tallies_of(db, results):
            finished[measure, agent, replicate][task] = tally
        for result in results:
            if result.unfinished and replicate == 0:
                unfinished[result.metric, agent][task] = result.unfinished
    tasks, reports = listing.tasks(db), listing.reports(db)
    return Run(
        metrics,
        methods,
        replicates,
        kept.combined if {"race", "fact"} <= {*metrics} else None,
        {task.key: task for task in tasks},
        {
            agent: {report.task: report for report in own}
            for agent, own in groupby(reports, lambda report: report.agent)
        },
        dict(finished),
        dict(unfinished),
        answered_otherwise(db, tasks, reports),
        Selections(db),
        {family: answerers.of(db, family) for family in methods},
    )


def tallies_of(db: Connection, results: list[StoredResult]) -> Iterator[tuple[Measure, Tally]]:
    """Of one report in one replicate. A result that cannot be ranked yet gives none."""
    claims = None
    both: dict[str, float] = {}
    counted = True  # False once a report has no checked pair
    for result in results:
        tally: Tally | None
        if result.metric == "race":
            if result.unfinished:
                continue
            score = msgspec.json.decode(result.detail or "", type=RaceScore)
            measure: Measure = "absolute" if score.relative is None else "race"
            tally = score_tally(score.relative or score.absolute or {})
        else:
            claims = claims or listing.claims(db, result.agent, result.task, result.replicate)
            counts = msgspec.json.decode(result.detail or "{}", type=CitationCounts)
            measure = result.metric
            if (tally := citation_tally(result, claims, counts)) is None:
                continue
        yield measure, tally
        if measure in ("race", "fact"):
            both |= tally
            counted &= bool(tally["tasks"])
    if "overall_score" in both and "known" in both:
        yield "combined", both if counted else dict.fromkeys(both, 0)
