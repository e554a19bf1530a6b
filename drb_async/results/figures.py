"""The figures. A report gives a tally; a figure divides two of its counts, each summed over tasks."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from drb_async.records.pages import DEAD, KEPT_OUT, Link
from drb_async.records.reports import DIMENSIONS
from drb_async.records.scores import CitationCounts, Label
from drb_async.results.records import Measure
from drb_async.store.listing import StoredClaim

Tally = Mapping[str, float]  # a count that is not there is 0
MISSING: Tally = {"tasks": 1}  # a missing or empty report scores 0 and has no citations
_ANSWERED: Tally = {"tasks": 1, "answered": 1}
SCORES = ("overall_score", *DIMENSIONS)
_SCORE_TITLES = ("Overall", "Comprehensiveness", "Insight", "Instruction following", "Readability")


class Ratio(Struct, frozen=True):
    count: str
    divisor: str
    weight: float = 1.0


class Figure(Struct, frozen=True):
    title: str
    ratios: tuple[Ratio, ...]  # added up
    # "share" counts things that are each 0 or 1; "mean" averages scores from 0 to 1.
    unit: Literal["share", "mean", "out of ten", "number"]
    main: bool = False  # also given by language and by topic


def _share(title: str, count: str, divisor: str, *, main: bool = False) -> Figure:
    return Figure(title, (Ratio(count, divisor),), "share", main)


def _scores(unit: Literal["mean", "out of ten"]) -> dict[str, Figure]:
    return {
        **{
            name: Figure(title, (Ratio(name, "tasks"),), unit, main=True)
            for name, title in zip(SCORES, _SCORE_TITLES, strict=True)
        },
        "overall_answered": Figure("Answered only", (Ratio("overall_score", "answered"),), unit),
    }


# The first figure of each measure is its headline, by which agents are ranked. It is a mean over
# tasks: a pooled share would rise when an agent leaves out its bad reports.
_FIGURES: dict[Measure, dict[str, Figure]] = {
    "race": _scores("mean"),
    "absolute": _scores("out of ten"),
    "fact": {
        "citation_accuracy_paper": Figure("Mean accuracy", (Ratio("accuracy", "tasks"),), "mean", True),
        "citation_accuracy": _share("Citation accuracy", "supported", "known", main=True),
        "effective_citations": Figure("Effective citations", (Ratio("supported", "citing"),), "number", True),
        "effective_citations_paper": Figure("Effective (paper)", (Ratio("supported", "tasks"),), "number"),
        "link_works": _share("Link Works", "readable", "followed", main=True),
        "unknown": _share("Unknown", "unknown", "pairs"),
        "coverage": _share("Coverage", "pairs", "all_pairs"),
    },
    "audit": {
        "fact_check_mean": Figure("Mean Fact Check", (Ratio("fact_check", "tasks"),), "mean", True),
        "fact_check": _share("Fact Check", "supported", "pairs", main=True),
        "link_works": _share("Link Works", "readable", "pairs", main=True),
        "relevant_content": _share("Relevant Content", "relevant", "pairs", main=True),
        "fact_check_per_statement": _share("Fact Check per statement", "supported_statements", "statements"),
        "fact_check_readable": _share("Fact Check, readable pages", "supported", "readable"),
        "relevant_content_readable": _share("Relevant, readable pages", "relevant", "readable"),
        "blocked": _share("Blocked", "blocked", "pairs"),
        "task_success": _share("Task success", "resolvable", "tasks"),
        "coverage": _share("Coverage", "pairs", "all_pairs"),
    },
}


def figures_of(measure: Measure, weights: tuple[float, float] | None = None) -> dict[str, Figure]:
    if measure != "combined":
        return _FIGURES[measure]
    race, accuracy = weights or (0, 0)
    ratios = (Ratio("overall_score", "tasks", race), Ratio("accuracy", "tasks", accuracy))
    return {"combined_score": Figure("Combined", ratios, "mean", main=True)}


def fact_label(verdict: Label | None) -> Label:
    """A verdict in FACT's three labels."""
    if verdict is None or verdict == "unknown":
        return "unknown"
    return "supported" if verdict in ("supported", "partial") else "unsupported"


def score_tally(scores: Mapping[str, float]) -> Tally:
    return {**_ANSWERED, **scores}


def fact_tally(claims: Sequence[StoredClaim], counts: CitationCounts) -> Tally:
    cited = [claim for claim in claims if not claim.inherited]
    labels = [fact_label(claim.verdict) for claim in cited]
    supported, unknown = labels.count("supported"), labels.count("unknown")
    known = len(cited) - unknown
    return {
        **_ANSWERED,
        **_link_counts(cited, counts),
        "pairs": len(cited),
        "supported": supported,
        "known": known,
        "unknown": unknown,
        "accuracy": supported / known if known else 0,
        # An import that lacks a page's text does not say whether its link worked.
        "followed": sum(claim.link is not None for claim in cited),
        "readable": sum(claim.link is Link.READABLE for claim in cited),
    }


def audit_tally(claims: Sequence[StoredClaim], counts: CitationCounts) -> Tally:
    readable = [claim for claim in claims if claim.link is Link.READABLE]
    supported = sum(claim.verdict == "supported" for claim in readable)
    return {
        **_ANSWERED,
        **_link_counts([claim for claim in claims if not claim.inherited], counts),
        "pairs": len(claims),
        "readable": len(readable),
        "relevant": sum(bool(claim.relevant) for claim in readable),
        "supported": supported,
        "fact_check": supported / len(claims) if claims else 0,
        "blocked": sum(claim.link in KEPT_OUT for claim in claims),
        "statements": len({(claim.text, claim.start, claim.end) for claim in claims}),
        "supported_statements": len(
            {(c.text, c.start, c.end) for c in readable if "supported" in (c.verdict, c.together)}
        ),
        "resolvable": any(claim.url for claim in claims),
    }


def _link_counts(cited: Sequence[StoredClaim], counts: CitationCounts) -> Tally:
    links = {claim.page: claim.link for claim in cited if claim.page}.values()
    dead, blocked = sum(link in DEAD for link in links), sum(link in KEPT_OUT for link in links)
    refused = sum(link is Link.REFUSED for link in links)
    return {
        "citing": bool(cited),
        "citations": len(cited),
        "links": len(links),
        "dead_links": dead,
        "refused_links": refused,
        "blocked_links": blocked,
        "textless_links": sum(link not in (None, Link.READABLE) for link in links) - dead - refused - blocked,
        "unresolved_markers": counts.unresolved_markers,
        "uncited_sources": counts.uncited_sources,
    }


def value_of(figure: Figure, tallies: Sequence[Tally]) -> float | None:
    value = 0.0
    for ratio in figure.ratios:
        divisor = total(tallies, ratio.divisor)
        value += ratio.weight * (total(tallies, ratio.count) / divisor if divisor else math.nan)
    return None if math.isnan(value) else value


def total(tallies: Sequence[Tally], count: str) -> float:
    return math.fsum(tally.get(count, 0) for tally in tallies)
