"""The figures of FACT and of the audit. A pair that we could not check is in neither side of any."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from sqlite3 import Connection
from typing import Any, Literal

from msgspec import Struct

from drb_async.errors import UNCHECKED, Cause, Unfinished
from drb_async.metrics.citations import validated
from drb_async.metrics.citations.verdicts import CitationCounts, plain_label
from drb_async.metrics.harness import HarnessMeasure
from drb_async.metrics.measure import Figure, Measure, Ratio, ReportResults, Run, Strips, Tally, total
from drb_async.records.calls import Job
from drb_async.records.pages import DEAD, KEPT_OUT, Link
from drb_async.records.reports import Report
from drb_async.records.scores import Model
from drb_async.reports.rows import Row
from drb_async.store import listing
from drb_async.store.listing import StoredClaim

RANKED_FROM = 0.9  # of a report's pairs checked


class Citations(Struct, frozen=True):
    """Totals over the reports whose citations were judged. A link counts once in each report."""

    reports: int
    citations: int  # pairs of a statement and a URL, without inherited ones
    links: int
    dead_links: int
    refused_links: int  # by our own guard
    blocked_links: int
    textless_links: int  # something answered, and gave no text to judge
    beyond_local_pairs: int  # beyond the local judge, inherited ones too
    unresolved_markers: int | None  # None in an import: the harness does not count these
    uncited_sources: int | None
    reports_without_citation: int


class _Totals:
    name = "citations"

    def of(self, run: Run, agent: str, tasks: Sequence[str]) -> Citations | None:
        judged = run.judged("audit", agent) | run.judged("fact", agent)
        if not (tallies := [judged[task] for task in tasks if task in judged]):
            return None
        counts: dict[str, Any] = {name: round(total(tallies, name)) for name in Citations.__struct_fields__}
        counts |= {"reports": len(tallies)}
        counts |= {"reports_without_citation": round(total(tallies, "tasks") - total(tallies, "citing"))}
        if run.imported:
            counts |= {"unresolved_markers": None, "uncited_sources": None}
        return Citations(**counts)

    def cells(self, totals: Citations) -> dict[str, float | None]:
        return {
            "Citations": totals.citations / totals.reports,
            "Links": totals.links,
            "Dead": totals.dead_links,
            "Blocked": totals.blocked_links,
            "No source": totals.unresolved_markers,
            "Uncited": totals.uncited_sources,
            "Bare": totals.reports_without_citation,
        }

    def notes(self, by_agent: Mapping[str, Citations]) -> Iterator[str]:
        yield (
            "Citations: the mean for a report. The rest are totals. Links: the pages that each report cites. "
            "Dead: links that lead to no page. Blocked: sites that kept us out. No source: markers such as "
            "[3] with no URL. Uncited: listed sources that nothing cites. Bare: reports with no citation."
        )
        if refused := [f"{c.refused_links} for {agent}" for agent, c in by_agent.items() if c.refused_links]:
            yield (
                f"Links that were not requested, and count as not working: {', '.join(refused)}. They are "
                "private addresses (--allow-private-hosts), files (--sources) or other schemes (--pages)."
            )
        if beyond := [
            f"{c.beyond_local_pairs} for {name}" for name, c in by_agent.items() if c.beyond_local_pairs
        ]:
            yield (
                f"Claims that are beyond the local judge, such as arithmetic: {', '.join(beyond)}. They are "
                "in no figure of FACT or the audit. A hosted judge can decide them: --judge MODEL --rejudge."
            )


def _figure(
    title: str, ratio: str, meaning: str, unit: Literal["share", "mean", "count"] = "share", **more: Any
) -> Figure:
    count, divisor = ratio.split(" / ")
    return Figure(title=title, meaning=meaning, ratios=(Ratio(count, divisor),), unit=unit, **more)


_TOTALS = _Totals()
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


class Fact(HarnessMeasure):
    name, title, metrics, family = "fact", "FACT", ("fact",), "citations"
    figures = _FACT_FIGURES
    totals, scatter = _TOTALS, ("citation_accuracy", "effective_citations")
    leaderboard_judge = Model("openai", "gpt-5.4-mini", "low")
    rows_file, repeated_rows = "validated.jsonl", "by its first row"

    def tally(self, report: ReportResults) -> Tally | None:
        pairs = [claim for claim in report.claims if not claim.inherited]
        return _tally(report, self.name, pairs, lambda claim: claim.link is None, _fact_counts)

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
        tallies = [judged.get(task) or _fact_counts(listing.claims(db, agent, task)) for task in tasks]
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


class Audit(Measure):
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
        return _tally(
            report, self.name, report.claims, lambda c: c.link is None or bool(c.unfinished), _audit_counts
        )

    def explain(self, tally: Tally) -> str:
        return _supported_of(tally, "pairs", "claims")


FACT, AUDIT = Fact(), Audit()


def _tally(
    report: ReportResults,
    metric: str,
    pairs: Sequence[StoredClaim],
    is_open: Callable[[StoredClaim], bool],
    count: Callable[[Sequence[StoredClaim]], Tally],
) -> Tally | None:
    """None for an unfinished report, unless it lacks only a few pages."""
    checked = [claim for claim in pairs if claim.link is not Link.UNCHECKED]
    if report.of[metric].unfinished:
        causes = {claim.unfinished for claim in pairs if is_open(claim)}
        checked = [claim for claim in checked if not is_open(claim)]
        if not (causes and causes <= UNCHECKED) or len(checked) < RANKED_FROM * len(pairs):
            return None
    checked = [claim for claim in checked if claim.verdict not in ("beyond_local", "no_claim")]
    no_claim = sum(claim.verdict == "no_claim" for claim in pairs)
    coverage = {
        "extracted": len(pairs),
        "no_claim": no_claim,
        "all_pairs": len(pairs) - no_claim,
        "beyond_local_pairs": sum(claim.verdict == "beyond_local" for claim in report.claims),
    }
    if coverage["all_pairs"] and not checked:
        return coverage  # it must not pass for a report that cites nothing
    counts = report.detail(metric, CitationCounts)
    return {
        **coverage,
        "unresolved_markers": counts.unresolved_markers,
        "uncited_sources": counts.uncited_sources,
        **count(checked),
    }


def _fact_counts(pairs: Sequence[StoredClaim]) -> Tally:
    labels = [plain_label(claim.verdict) for claim in pairs]
    supported, unknown = labels.count("supported"), labels.count("unknown")
    known = len(pairs) - unknown
    return {
        **_link_counts(pairs),
        "supported": supported,
        "known": known,
        "unknown": unknown,
        "accuracy": supported / known if known else 0,
        # An import that lacks a page's text does not say whether its link worked.
        "followed": sum(claim.link is not None for claim in pairs),
    }


def _audit_counts(pairs: Sequence[StoredClaim]) -> Tally:
    readable = [claim for claim in pairs if claim.link is Link.READABLE]
    supported = sum(claim.verdict == "supported" for claim in readable)
    return {
        **_link_counts(pairs),
        "relevant": sum(bool(claim.relevant) for claim in readable),
        "supported": supported,
        "fact_check": supported / len(pairs) if pairs else 0,
        "blocked": sum(claim.link in KEPT_OUT for claim in pairs),
        "statements": len({(claim.text, claim.start, claim.end) for claim in pairs}),
        "supported_statements": len(
            {(c.text, c.start, c.end) for c in readable if "supported" in (c.verdict, c.together)}
        ),
        "resolvable": any(claim.url for claim in pairs),
    }


def _link_counts(pairs: Sequence[StoredClaim]) -> Tally:
    cited = [claim for claim in pairs if not claim.inherited]
    links = {claim.page: claim.link for claim in cited if claim.page}.values()
    dead, blocked = sum(link in DEAD for link in links), sum(link in KEPT_OUT for link in links)
    refused = sum(link is Link.REFUSED for link in links)
    return {
        "tasks": 1,
        "pairs": len(pairs),
        "readable": sum(claim.link is Link.READABLE for claim in pairs),
        "citing": bool(cited),
        "citations": len(cited),
        "links": len(links),
        "dead_links": dead,
        "refused_links": refused,
        "blocked_links": blocked,
        "textless_links": sum(link not in (None, Link.READABLE) for link in links) - dead - refused - blocked,
    }


def _supported_of(tally: Tally, divisor: str, things: str) -> str:
    return f"{tally['supported']:,} of {tally[divisor]:,} {things}" if tally.get(divisor) else f"No {things}"
