"""Writes and reads the lines of the official harness's validated.jsonl."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from sqlite3 import Connection
from typing import Any

from msgspec import Struct

from drb_async.errors import Cause, Unfinished, UsageError
from drb_async.metrics.citations.verdicts import CitationCounts, plain_label
from drb_async.metrics.harness import AS_WRITTEN
from drb_async.records.calls import Job
from drb_async.records.identity import page_url, public_id
from drb_async.records.pages import Link, Page
from drb_async.records.reports import Claim, Report
from drb_async.records.scores import Checked, Verdict
from drb_async.reports.rows import Row
from drb_async.store import listing, pages, scores
from drb_async.store.listing import StoredClaim
from drb_async.web.walls import screen


class _CitedUrl(Struct, frozen=True):
    """One URL of one report."""

    claims: list[Claim]
    link: Link | None  # None when the file does not have the page's text
    page: Page | None
    verdicts: list[Verdict] | Unfinished


def row(db: Connection, task: str, report: Report, *, with_pages: bool) -> dict[str, Any]:
    cited = [claim for claim in listing.claims(db, report.agent, task) if not claim.inherited]
    by_url = defaultdict(list)
    for claim in cited:
        by_url[claim.url or ""].append(claim)
    return {
        "article": report.article,
        "citations": [
            {"fact": c.text, "ref_idx": public_id(c.marker or "0"), "url": c.url or ""} for c in cited
        ],
        "citations_deduped": {
            url: _validation(claims) | ({"url_content": _content(db, claims[0])} if with_pages else {})
            for url, claims in by_url.items()
        },
    }


def _validation(claims: Sequence[StoredClaim]) -> dict[str, Any]:
    failure = next((claim.unfinished for claim in claims if claim.unfinished and not claim.verdict), None)
    results = [{"idx": n, "result": plain_label(claim.verdict)} for n, claim in enumerate(claims)]
    return {
        "facts": [claim.text for claim in claims],
        "validate_res": [] if failure else results,
        "validate_error": failure,
    }


def _content(db: Connection, claim: StoredClaim) -> str | None:
    page = pages.load(db, claim.page) if claim.page else None
    if page and (page.link is Link.READABLE or page.text):
        return page.text if page.text.startswith(page.title) else f"{page.title}\n\n{page.text}"
    return claim.link and f"scrape failed: {(page and page.detail) or claim.link}"


def read(db: Connection, job: Job, row: Row) -> CitationCounts | Unfinished:
    sources = list(_sources(row))
    scores.save_claims(db, job, [claim for source in sources for claim in source.claims])
    checked: list[Checked] = []
    outcome: CitationCounts | Unfinished = CitationCounts()
    for source in sources:
        # Saving another agent's copy of a page would withdraw the verdicts on the first.
        if source.page and pages.link_of(db, source.page.url) is None:
            pages.save(db, source.page)
        numbers = range(len(checked), len(checked) + len(source.claims))
        if isinstance(source.verdicts, Unfinished):
            outcome = source.verdicts
            checked += [Checked(number, None, unfinished=outcome.cause) for number in numbers]
        else:
            checked += [Checked(n, source.link, v) for n, v in zip(numbers, source.verdicts, strict=True)]
    scores.save_checked(db, job, checked)
    return outcome


def _sources(row: Row) -> Iterator[_CitedUrl]:
    """As the harness counts them: a report has citations if `citations` has any, whatever became of them."""
    if not (citations := row.require("citations")):
        return
    groups = row.require("citations_deduped") or {}
    if not isinstance(groups, dict) or not isinstance(citations, list):
        raise UsageError(f"{row.place}: its citations are not in the harness's format.\n{AS_WRITTEN}")
    for url, group in groups.items():
        yield _source(Row(f"{row.place}, {url[:100]}", group if isinstance(group, dict) else {}), url)
    if not any(group["facts"] for group in groups.values()):
        facts = [str(one.get("fact") if isinstance(one, dict) else one) for one in citations]
        yield _CitedUrl(
            [Claim(fact, None) for fact in facts], Link.NO_URL, None, [Verdict("unknown")] * len(facts)
        )


def _source(group: Row, url: str) -> _CitedUrl:
    facts, results = group.fields.get("facts"), group.fields.get("validate_res")
    if not isinstance(facts, list):
        raise UsageError(f'{group.place}: no list of "facts".\n{AS_WRITTEN}')
    claims = [Claim(str(fact), url.strip() or None) for fact in facts]
    page = _page(url.strip(), group.fields.get("url_content"))
    link = page.link if page else None if url.strip() else Link.NO_URL
    if (error := group.fields.get("validate_error")) is not None:
        return _CitedUrl(claims, link, page, Unfinished(Cause.PROVIDER, str(error)[:200]))
    whole = isinstance(results, list) and all(isinstance(one, dict) and "result" in one for one in results)
    if not (whole and results is not None and len(results) == len(facts)):
        raise UsageError(
            f'{group.place}: "validate_res" does not have one result for each fact.\n{AS_WRITTEN}'
        )
    return _CitedUrl(claims, link, page, [_verdict(one["result"]) for one in _in_order(results)])


def _in_order(results: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The judge numbered its answers, sometimes wrongly. The harness counts them either way."""
    numbered = all(isinstance(one.get("idx"), int) for one in results)
    return sorted(results, key=lambda one: one["idx"]) if numbered else results


def _verdict(result: Any) -> Verdict:
    if result in ("supported", "unsupported", "unknown"):
        return Verdict(result)
    return Verdict(
        "unsupported", reason=f"The judge wrote {result!r}, which the harness counts as unsupported."
    )


def _page(url: str, content: object) -> Page | None:
    if not url or not isinstance(content, str):
        return None
    return screen(Page(page_url(url), Link.READABLE, "import", content))
