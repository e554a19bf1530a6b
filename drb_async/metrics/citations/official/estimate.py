"""What the three stages are expected to take, going by the claims that code finds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from drb_async.benchmarks.drb.harness import Prompts, Stage
from drb_async.judges.tokens import estimate_tokens
from drb_async.metrics.citations.official.extraction import reply_tokens, with_sources
from drb_async.records.calls import Load
from drb_async.records.reports import Claim, Report
from drb_async.records.scores import Model

_READABLE = 0.9
_PAGE = 9_000  # tokens: a mean, which a few long pages raise far above the median
_TOKENS_A_NUMBER, _TOKENS_A_RESULT = 3, 14


def expected_loads(
    model: Model, prompts: Prompts, language: str, report: Report, claims: Sequence[Claim]
) -> Iterator[Load]:
    def load(stage: Stage, calls: int, asked: int, reply: int, share: float = 1) -> Load:
        instructions = calls * estimate_tokens(prompts.template(stage, language))
        return Load(model, share * calls, share * (instructions + asked), share * reply)

    by_url = defaultdict(list)
    for claim in claims:
        if claim.url and not claim.inherited:
            by_url[claim.url].append(estimate_tokens(claim.text))
    every = list(by_url.values())
    several = [sizes for sizes in every if len(sizes) > 1]
    yield load("extract", 1, estimate_tokens(with_sources(report)), reply_tokens(claims))
    yield load("deduplicate", len(several), sum(map(sum, several)), _TOKENS_A_NUMBER * sum(map(len, several)))
    asked = _PAGE * len(every) + sum(map(sum, every))
    yield load("validate", len(every), asked, _TOKENS_A_RESULT * sum(map(len, every)), _READABLE)
