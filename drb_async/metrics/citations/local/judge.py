"""The `local` judge. It runs off the event loop, one call at a time, and its verdicts are cached."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import TypeVar

import anyio.to_thread
import msgspec

from drb_async.errors import Cause, Unfinished, UsageError
from drb_async.hub.gate import Gate
from drb_async.hub.hub import Hub, holding
from drb_async.judges.concurrency import in_groups
from drb_async.judges.entailment.download import fetch_model
from drb_async.judges.entailment.model import Reader
from drb_async.metrics.citations.local.decision import decide
from drb_async.metrics.citations.local.features import examine
from drb_async.metrics.citations.local.lexicon import Lexicon
from drb_async.metrics.citations.local.source import IndexedPage, is_english
from drb_async.metrics.citations.verdicts import ClaimOutcome, stronger
from drb_async.records.calls import Job
from drb_async.records.identity import digest
from drb_async.records.pages import Link, Page
from drb_async.records.reports import Claim
from drb_async.records.scores import Verdict

# Part of every stored verdict's key: raise it with any change that can alter a verdict.
VERSION = "6"
# A thread cannot be interrupted, so this bounds how long a stop takes.
_CLAIMS_A_CALL = 8
T = TypeVar("T")


class LocalModel:
    def __init__(self, folder: Path) -> None:
        """`folder` is one that `fetch_model` returned."""
        self._read = Reader(folder)
        # A page's claims arrive in several calls, and a long page takes seconds to index.
        self._source = lru_cache(2)(partial(IndexedPage, Lexicon(self._read.multilingual)))

    def verdicts(self, claims: Sequence[Claim], page: Page) -> list[Verdict]:
        """Each depends only on its claim and on the page's title and text."""
        source = self._source(page.text, page.title)
        examined = (examine(source, claim.text, claim.context) for claim in claims)
        nothing = Verdict("absent", False, "The claim or the page has no words to compare.")
        return [decide(features, self._read) if features else nothing for features in examined]

    def implies(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        return [self._read(a, b, is_english(f"{a} {b}")).entailed for a, b in pairs]


class LocalJudge:
    def __init__(self, hub: Hub, folder: Path | None) -> None:
        self._hub, self._folder = hub, folder
        self._turn = Gate(1)

    async def outcomes(
        self, job: Job, claims: Sequence[Claim], page: Page, *, audit: bool
    ) -> list[ClaimOutcome]:
        """It reads the whole page, so the audit needs no further look."""
        found: list[ClaimOutcome] = []
        for group in in_groups(claims, _CLAIMS_A_CALL):
            found += await self._verdicts(job, group, page)
        return found

    async def together(self, job: Job, claim: Claim, parts: Sequence[Verdict]) -> Verdict:
        page = Page("", Link.READABLE, "pages", "\n".join(part.evidence for part in parts))
        [verdict] = await self._verdicts(job, [claim], page)
        return stronger(parts[0], verdict)

    async def implies(self, job: Job, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """For each pair, the probability that its first text implies its second."""
        found: list[float] = []
        for group in in_groups(pairs, _CLAIMS_A_CALL):
            found += await self._cached(job, [group], float, partial(LocalModel.implies, pairs=group))
        return found

    async def _verdicts(self, job: Job, claims: Sequence[Claim], page: Page) -> list[Verdict]:
        asked = page.title, page.text, [(claim.text, claim.context) for claim in claims]
        return await self._cached(job, asked, Verdict, lambda model: model.verdicts(claims, page))

    async def _cached(
        self, job: Job, asked: Sequence[object], kind: type[T], work: Callable[[LocalModel], list[T]]
    ) -> list[T]:
        key = digest("local", VERSION, *asked, job.draw)
        # The turn comes first, because `recall` is what refuses once the run has stopped.
        async with self._turn.slot(job.rank):
            stored = await self._hub.calls.recall(key, job)
            if isinstance(stored, str):
                return [msgspec.convert(one, kind) for one in msgspec.json.decode(stored)]
            async with holding(self._hub, stored):
                try:
                    answers = await anyio.to_thread.run_sync(lambda: work(self._model))
                except UsageError as no_model:
                    await self._hub.stop(Cause.CREDENTIALS, str(no_model))
                    raise Unfinished(Cause.CREDENTIALS, str(no_model)) from None
                await self._hub.calls.keep_free_reply(key, "local", msgspec.json.encode(answers).decode())
                return answers

    @cached_property
    def _model(self) -> LocalModel:
        return LocalModel(fetch_model(self._folder))
