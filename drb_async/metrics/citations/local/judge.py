"""The `local` judge."""

from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path

from drb_async.judges.entailment.download import fetch_model
from drb_async.judges.entailment.model import EntailmentModel
from drb_async.metrics.citations.local.decision import decide
from drb_async.metrics.citations.local.findings import examine
from drb_async.metrics.citations.local.lexicon import Lexicon
from drb_async.metrics.citations.local.source import Source
from drb_async.records.pages import Page
from drb_async.records.reports import Claim
from drb_async.records.scores import Verdict

__all__ = ["VERSION", "LocalJudge", "fetch_model"]

# Part of every stored verdict's key: raise it with any change that can alter a verdict.
VERSION = "3"


class LocalJudge:
    def __init__(self, folder: Path) -> None:
        """`folder` is one that `fetch_model` returned."""
        self._model = EntailmentModel(folder)
        # A page's claims arrive in several calls, and a long page takes seconds to index.
        self._source = lru_cache(2)(partial(Source, Lexicon(self._model)))

    def verdicts(self, claims: Sequence[Claim], page: Page) -> list[Verdict]:
        """Each depends only on its claim and on the page's title and text."""
        source = self._source(page.text, page.title)
        examined = (examine(source, claim.text, claim.context) for claim in claims)
        nothing = Verdict("absent", False, "The claim or the page has no words to compare.")
        return [decide(findings, self._model.read) if findings else nothing for findings in examined]
