"""Checks a report's citations under the `official` protocol: one call for each URL, on its whole page."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import cast

import msgspec

from drb_async.benchmarks.drb.harness import Prompts, json_in
from drb_async.errors import Cause, Unfinished
from drb_async.judges.concurrency import attempt, each, finished
from drb_async.judges.judge import Judge
from drb_async.judges.tokens import output_limit
from drb_async.judges.wire import Request
from drb_async.metrics.citations.official.extraction import listed
from drb_async.records.calls import Job
from drb_async.records.pages import Link, Page
from drb_async.records.reports import Claim
from drb_async.records.scores import Checked, Label, Verdict
from drb_async.web.web import Web

VERSION = 2  # raise it when extraction, deduplication or validation would change results
_BY_STRENGTH: tuple[Label, ...] = ("unknown", "unsupported", "supported")
_SHORTEST_HALF, _OVERLAP = 2_000, 300  # characters


class _Result(msgspec.Struct):
    idx: int
    result: str


class Validator:
    def __init__(self, judge: Judge, web: Web, prompts: Prompts) -> None:
        self._judge, self._hub, self._web, self._prompts = judge, judge.hub, web, prompts

    async def check_report(self, job: Job, language: str, claims: Sequence[Claim]) -> None:
        """Saves what becomes of each claim. Once every source has ended, raises Unfinished if any was."""
        sources: dict[str | None, dict[int, str]] = defaultdict(dict)
        for number, claim in enumerate(claims):
            sources[claim.url][number] = claim.text

        async def check(url: str | None) -> None:
            page = claims[min(sources[url])].page
            found = await attempt(self._check_source(job, language, page, sources[url]))
            if isinstance(found, Unfinished):
                await self._hub.results.save_checked(
                    job, [Checked(n, None, None, found.cause) for n in sources[url]]
                )
            else:
                await self._hub.results.save_checked(job, found)
            finished([found])

        await each(check, list(sources))

    async def _check_source(
        self, job: Job, language: str, url: str | None, statements: dict[int, str]
    ) -> list[Checked]:
        link = await self._web.visit(url, job) if url else Link.NO_URL
        if not url or link is not Link.READABLE:
            # The harness pays its judge to call these unknown, which is how FACT counts them here too.
            return [Checked(number, link) for number in statements]
        async with self._web.reading(url, job) as page:
            labels = await self._ask(job, language, list(statements.values()), _as_scraped(page))
        # The prompt keeps `unknown` for a page without real content.
        link = Link.UNUSABLE if set(labels) == {"unknown"} else link
        return [Checked(n, link, Verdict(label)) for n, label in zip(statements, labels, strict=True)]

    async def _ask(self, job: Job, language: str, statements: Sequence[str], text: str) -> list[Label]:
        """A page that is too long for the model is read in halves. Support in either is support."""
        prompt = self._prompts.fill("validate", language, reference=text, statements=listed(statements))
        request = Request(prompt, output_limit(self._judge.model, 200 + 40 * len(statements)))
        middle = len(text) // 2
        try:
            read = partial(read_labels, len(statements))
            return await self._judge.ask(job, request, read, material="\n".join([*statements, text]))
        except Unfinished as failure:
            if failure.cause is not Cause.TOO_LONG or middle < _SHORTEST_HALF:
                raise
        halves = [text[: middle + _OVERLAP], text[middle:]]
        first, second = await each(partial(self._ask, job, language, statements), halves)
        return [max(pair, key=_BY_STRENGTH.index) for pair in zip(first, second, strict=True)]


def read_labels(count: int, reply: str) -> list[Label]:
    """In the order of the statements. Raises ValueError unless each has exactly one of the three labels."""
    results = sorted(json_in(reply, list[_Result]), key=lambda one: one.idx)
    if [one.idx for one in results] != list(range(1, count + 1)):
        raise ValueError(f"expected results 1 to {count}")
    labels = [one.result.strip().lower() for one in results]
    if others := set(labels) - set(_BY_STRENGTH):
        raise ValueError(f"{min(others)[:40]!r} is not a label")
    return cast(list[Label], labels)


def _as_scraped(page: Page) -> str:
    """The harness sends a title, a description and the content. Jina's text has all three already."""
    return page.text if page.fetcher == "jina" or not page.title else f"{page.title}\n\n\n\n{page.text}"
