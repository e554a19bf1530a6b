"""Counts a report's links and verdicts, and totals an agent's. A pair that we could not check is in none."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from msgspec import Struct

from drb_async.errors import UNCHECKED
from drb_async.metrics.citations.verdicts import CitationCounts, plain_label
from drb_async.metrics.measure import ReportResults, Run, Tally, total
from drb_async.records.pages import DEAD, KEPT_OUT, Link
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


class CitationTotals:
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
        yield from self.cautions(by_agent)
        if beyond := [
            f"{c.beyond_local_pairs} for {name}" for name, c in by_agent.items() if c.beyond_local_pairs
        ]:
            yield (
                f"Claims that are beyond the local judge, such as arithmetic: {', '.join(beyond)}. They are "
                "in no figure of FACT or the audit. A hosted judge can decide them: --judge MODEL --rejudge."
            )

    def cautions(self, by_agent: Mapping[str, Citations]) -> Iterator[str]:
        if refused := [f"{c.refused_links} for {agent}" for agent, c in by_agent.items() if c.refused_links]:
            yield (
                f"Links that were not requested, and count as not working: {', '.join(refused)}. They are "
                "private addresses (--allow-private-hosts), files (--sources) or other schemes (--pages)."
            )


def tally_of(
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


def fact_counts(pairs: Sequence[StoredClaim]) -> Tally:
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


def audit_counts(pairs: Sequence[StoredClaim]) -> Tally:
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
