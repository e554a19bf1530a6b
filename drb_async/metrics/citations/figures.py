"""The figures of FACT and of the audit. A pair that we could not check is in neither side of any."""

from collections.abc import Iterator, Sequence
from sqlite3 import Connection
from typing import Any, Literal

from drb_async.errors import UNCHECKED, Cause, Unfinished
from drb_async.metrics.citations import validated
from drb_async.metrics.citations.counts import (
    CitationTotals,
    audit_counts,
    fact_counts,
    tally_of,
)
from drb_async.metrics.citations.verdicts import CitationCounts
from drb_async.metrics.harness import HarnessMeasure
from drb_async.metrics.measure import Figure, Measure, Ratio, ReportResults, Run, Strips, Tally, total
from drb_async.records.calls import Job
from drb_async.records.reports import Report
from drb_async.records.scores import Model
from drb_async.reports.rows import Row
from drb_async.store import listing


def _figure(
    title: str, ratio: str, meaning: str, unit: Literal["share", "mean", "count"] = "share", **more: Any
) -> Figure:
    count, divisor = ratio.split(" / ")
    return Figure(title=title, meaning=meaning, ratios=(Ratio(count, divisor),), unit=unit, **more)


_TOTALS = CitationTotals()
_COVERAGE = _figure(
    "Coverage",
    "pairs / all_pairs",
    "the share of claims in the figures; the rest cite an unchecked page, or are beyond the local judge",
    heading="Checked",
    shown="if under 1",
)
_NO_CLAIM = _figure(
    "No claim", "no_claim / extracted", "cited text that asserts no fact, and is in no other figure"
)


_FACT_FIGURES = {
    "citation_accuracy_paper": _figure(
        "Mean accuracy",
        "accuracy / tasks",
        "the share of citations to readable pages that are supported",
        "mean",
        heading="Accuracy",
        main=True,
    ),
    "citation_accuracy": _figure(
        "Citation accuracy",
        "supported / known",
        "that share over all citations together, as in the official code",
        heading="Pooled",
        main=True,
    ),
    "effective_citations": _figure(
        "Effective citations",
        "supported / citing",
        "supported citations for each report that cites, as in the official code",
        "count",
        heading="Effective",
        main=True,
    ),
    "effective_citations_paper": _figure(
        "Effective (paper)",
        "supported / tasks",
        "supported citations for each task, as in the paper",
        "count",
        heading="Per task",
        watched=True,
        per_report=False,
    ),
    # Accuracy alone would miss an agent that invents URLs.
    "link_works": _figure(
        "Readable citations",
        "readable / followed",
        "citations whose page could be read",
        heading="Readable",
        main=True,
        watched=True,
    ),
    "unknown": _figure("Unknown", "unknown / pairs", "citations with no URL or no readable page"),
    "no_claim": _NO_CLAIM,
    "coverage": _COVERAGE,
}


class FactMeasure(HarnessMeasure):
    name, title, metrics, family = "fact", "FACT", ("fact",), "citations"
    figures = _FACT_FIGURES
    totals, scatter = _TOTALS, ("citation_accuracy", "effective_citations")
    leaderboard_judge = Model("openai", "gpt-5.4-mini", "low")
    rows_file, repeated_rows = "validated.jsonl", "by its first row"

    def tally(self, report: ReportResults) -> Tally | None:
        pairs = [claim for claim in report.claims if not claim.inherited]
        return tally_of(report, self.name, pairs, lambda claim: claim.link is None, fact_counts)

    def explain(self, tally: Tally) -> str:
        return _supported_of(tally, "known", "judged citations")

    def departures(self, run: Run) -> Iterator[str]:
        if run.fetchers.keys() - {"jina", "import"}:
            yield "not every page came through Jina"
        if any(UNCHECKED & {*run.unfinished.get((self.name, agent), {}).values()} for agent in run.reports):
            yield "some pages are unchecked"

    def listed(self, run: Run, agent: str) -> set[str]:
        # The harness's figure counts what is left of a report after a failed call, and an import copies it.
        causes = run.unfinished.get((self.name, agent), {}) if run.imported else {}
        return super().listed(run, agent) | {
            task for task, cause in causes.items() if cause == Cause.PROVIDER
        }

    def row(self, db: Connection, run: Run, task: str, report: Report) -> dict[str, Any]:
        # Whole pages come to a gigabyte in a full sweep, and under `fast` they are not what the judge saw.
        return validated.row(db, task, report, with_pages=run.methods[self.family].protocol == "official")

    def means(self, db: Connection, run: Run, agent: str, tasks: Sequence[str]) -> str:
        """Where the harness would divide by zero, the figure is nan."""
        judged = run.judged(self.name, agent)
        tallies = [judged.get(task) or fact_counts(listing.claims(db, agent, task)) for task in tasks]
        known, supported, citing = (total(tallies, name) for name in ("known", "supported", "citing"))
        lines = {
            "total_citations": (known, citing),
            "total_valid_citations": (supported, citing),
            "valid_rate": (supported, known),
        }
        return "".join(f"{name}: {count / of if of else 'nan'}\n" for name, (count, of) in lines.items())

    def read(
        self, db: Connection, job: Job, row: Row, *, repeated: bool
    ) -> CitationCounts | Unfinished | None:
        return None if repeated else validated.read(db, job, row)


_AUDIT_FIGURES = {
    "fact_check_mean": _figure(
        "Mean Fact Check",
        "fact_check / tasks",
        "the share of cited claims that their page fully supports",
        "mean",
        heading="Fact Check",
        main=True,
        per_report=False,
    ),
    "fact_check": _figure(
        "Fact Check",
        "supported / pairs",
        "that share over all claims together",
        heading="Pooled",
        main=True,
    ),
    "link_works": _figure(
        "Link Works",
        "readable / pairs",
        "claims whose page could be read; unlike FACT, it counts the sentences before a citation too",
        heading="Link Works",
        main=True,
    ),
    "relevant_content": _figure(
        "Relevant Content",
        "relevant / pairs",
        "claims whose page is on their topic",
        heading="Relevant",
        main=True,
    ),
    "fact_check_per_statement": _figure(
        "Fact Check per statement",
        "supported_statements / statements",
        "statements that one of their sources supports, or all together",
    ),
    "fact_check_readable": _figure(
        "Fact Check, readable pages",
        "supported / readable",
        "supported claims, of those with a readable page",
    ),
    "relevant_content_readable": _figure(
        "Relevant, readable pages", "relevant / readable", "relevant pages, of the readable ones"
    ),
    "blocked": _figure("Blocked", "blocked / pairs", "claims whose site kept us out"),
    "task_success": _figure("Task success", "resolvable / tasks", "tasks whose report cites a URL"),
    "no_claim": _NO_CLAIM,
    "coverage": _COVERAGE,
}


class AuditMeasure(Measure):
    name, title, metrics = "audit", "Audit", ("audit",)
    figures = _AUDIT_FIGURES
    totals, scatter = _TOTALS, ("fact_check", None)
    strips = Strips(
        "From a working link to a supported claim",
        "Percent of all claims.",
        ("link_works", "relevant_content", "fact_check"),
        funnel=True,
    )

    def tally(self, report: ReportResults) -> Tally | None:
        if (cause := report.of[self.name].unfinished) and cause not in UNCHECKED:
            return None
        # A verdict that is marked unfinished is enough for FACT, and the audit wants to look further.
        return tally_of(
            report, self.name, report.claims, lambda c: c.link is None or bool(c.unfinished), audit_counts
        )

    def explain(self, tally: Tally) -> str:
        return _supported_of(tally, "pairs", "claims")


FACT, AUDIT = FactMeasure(), AuditMeasure()


def _supported_of(tally: Tally, divisor: str, things: str) -> str:
    return f"{tally['supported']:,} of {tally[divisor]:,} {things}" if tally.get(divisor) else f"No {things}"
