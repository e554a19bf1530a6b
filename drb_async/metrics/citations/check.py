"""Checks a report's citations under the `fast` protocol."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from drb_async.errors import UNCHECKED, Cause, Unfinished
from drb_async.hub.hub import Hub
from drb_async.judges.concurrency import attempt, each, finished
from drb_async.judges.judge import Judge
from drb_async.metrics.citations.hosted import HostedJudge
from drb_async.metrics.citations.verdicts import (
    CitationJudge,
    ClaimOutcome,
    Provisional,
    SplitSupport,
    completed,
    has_label,
    may_add_up,
    stronger,
    with_shared_marked,
)
from drb_async.records.calls import Job
from drb_async.records.pages import Link, Page
from drb_async.records.reports import Claim
from drb_async.records.scores import Checked, Evidence, Verdict
from drb_async.web.links import full_paper
from drb_async.web.web import Web

# Part of every result's fingerprint. Raise it when verdicts would change.
VERSION = "2"
FIRST_CHARACTERS = 5_000


def by_source(claims: Sequence[Claim], *, audit: bool) -> dict[str | None, list[int]]:
    """The numbers of the claims to check, by the page that they cite."""
    sources = defaultdict(list)
    for number, claim in enumerate(claims):
        if audit or not claim.inherited:
            sources[claim.page].append(number)
    return sources


def citation_judge(
    hub: Hub, judge: Judge | None, evidence: Evidence | None, local_model: Path | None
) -> CitationJudge:
    """The hosted judge, or with none the local one."""
    if judge:
        return HostedJudge(judge, choose_passages=evidence in (None, "passages"))
    from drb_async.metrics.citations.local.judge import LocalJudge  # it loads numpy

    return LocalJudge(hub, local_model)


class Checker:
    """Every step is deterministic, so that a resumed run asks the same questions and finds them answered."""

    def __init__(self, hub: Hub, web: Web, judge: CitationJudge, evidence: Evidence | None) -> None:
        self._hub, self._web, self._judge, self._evidence = hub, web, judge, evidence

    async def check_report(self, job: Job, claims: Sequence[Claim], *, audit: bool) -> Unfinished | None:
        """Saves what becomes of each claim.

        Once every source has ended, raises what left FACT unfinished, or returns what left only the audit so.
        """
        verdicts: dict[int, Verdict] = {}
        with_fact_outcome: set[int] = set()
        claims = with_shared_marked(claims)
        sources = by_source(claims, audit=audit)

        async def check(url: str | None) -> None:
            numbers = sources[url]
            found = await attempt(self._check_source(job, url, [claims[n] for n in numbers], audit=audit))
            outcomes = found if isinstance(found, list) else [found] * len(numbers)
            by_number = dict(zip(numbers, outcomes, strict=True))
            await self._hub.results.save_checked(job, [_checked(*pair) for pair in by_number.items()])
            verdicts.update({n: one for n, one in by_number.items() if isinstance(one, Verdict)})
            with_fact_outcome.update(
                n
                for n, one in by_number.items()
                if not isinstance(one, Unfinished) or isinstance(one, Provisional)
            )
            finished(outcomes)

        async def add_up(statement: SplitSupport) -> None:
            whole = replace(claims[statement.numbers[0]], shared=False)
            verdict = await self._judge.together(job, whole, statement.parts)
            await self._hub.results.save_together(job, statement.numbers, verdict.label)

        result = await attempt(each(check, list(sources)))
        if audit and (not isinstance(result, Unfinished) or result.cause in UNCHECKED):
            added = await attempt(each(add_up, list(may_add_up(claims, verdicts))))
            result = added if isinstance(added, Unfinished) else result
        if not isinstance(result, Unfinished):
            return None
        if all(claim.inherited or n in with_fact_outcome for n, claim in enumerate(claims)):
            return result
        raise result

    async def judge_page(
        self, job: Job, claims: Sequence[Claim], page: Page, *, audit: bool
    ) -> list[ClaimOutcome]:
        if self._evidence == "first-5000":
            page = replace(page, text=page.text[:FIRST_CHARACTERS])
        return await self._judge.outcomes(job, claims, page, audit=audit)

    async def _check_source(
        self, job: Job, url: str | None, claims: Sequence[Claim], *, audit: bool
    ) -> Link | list[ClaimOutcome | Link]:
        if url is None:
            return Link.NO_URL
        if (link := await self._web.visit(url, job)) is not Link.READABLE:
            return link
        outcomes = await self._judge_stored(job, url, claims, audit=audit)
        final: list[ClaimOutcome | Link] = [*outcomes]

        in_doubt = {n: claims[n] for n, outcome in enumerate(outcomes) if has_label(outcome, "absent")}
        if audit:
            # FACT is content with `partial`, so these go with the audit's own claims.
            partial = (n for n, outcome in enumerate(outcomes) if has_label(outcome, "partial"))
            in_doubt |= {n: replace(claims[n], inherited=True) for n in partial}
        if in_doubt and self._evidence != "first-5000" and (paper := full_paper(url)):
            more = await attempt(self._read_paper(job, url, paper, list(in_doubt.values()), audit=audit))
            for place, n in enumerate(in_doubt):
                final[n] = _with_paper(outcomes[n], more[place] if isinstance(more, list) else more)
        return final

    async def _read_paper(
        self, job: Job, abstract: str, paper: str, claims: Sequence[Claim], *, audit: bool
    ) -> list[ClaimOutcome] | Link | None:
        try:
            link = await self._web.visit(paper, job)
        except Unfinished as failure:
            # Pages that the user supplied for an offline run are all that there is to read.
            if failure.cause is Cause.OFFLINE and (await self._hub.pages.load(abstract)).fetcher in (
                "pages",
                "import",
            ):
                return None
            raise
        finally:
            await self._hub.pages.note_read(job, paper, abstract)
        return await self._judge_stored(job, paper, claims, audit=audit) if link is Link.READABLE else link

    async def _judge_stored(
        self, job: Job, url: str, claims: Sequence[Claim], *, audit: bool
    ) -> list[ClaimOutcome]:
        async with self._web.reading(url, job) as page:
            return await self.judge_page(job, claims, page, audit=audit)


def _with_paper(abstract: ClaimOutcome, paper: ClaimOutcome | Link) -> ClaimOutcome | Link:
    assert isinstance(abstract, Verdict)
    if paper is Link.UNCHECKED and abstract.label == "absent":
        return Link.UNCHECKED
    if paper is None or isinstance(paper, Link):
        return replace(abstract, reason=f"Abstract only: {abstract.reason}")
    if isinstance(paper, Verdict):
        paper = replace(paper, reason=f"Full paper: {paper.reason}")
    if abstract.label == "partial":
        return completed(abstract, paper)
    return paper if isinstance(paper, Unfinished) else stronger(paper, abstract)


def _checked(number: int, outcome: ClaimOutcome | Link) -> Checked:
    if isinstance(outcome, Provisional):
        return Checked(number, Link.READABLE, outcome.verdict, outcome.cause)
    if isinstance(outcome, Unfinished):
        return Checked(number, None, unfinished=outcome.cause)
    if isinstance(outcome, Verdict):
        return Checked(number, Link.READABLE, outcome)
    return Checked(number, outcome or Link.UNUSABLE)
