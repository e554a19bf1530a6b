"""What checking a report is expected to take, before any of its pages is known."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from drb_async.benchmarks.drb.harness import Prompts, Stage
from drb_async.judges.tokens import estimate_tokens
from drb_async.metrics.citations.check import by_source
from drb_async.metrics.citations.evidence import FIRST
from drb_async.metrics.citations.hosted import MOST_CLAIMS, direct_and_inherited
from drb_async.metrics.citations.official.extraction import reply_tokens, with_sources
from drb_async.records.calls import Load
from drb_async.records.reports import Claim, Report
from drb_async.records.scores import Method, Model

_READABLE = 0.9
# In tokens. Pages are means, which a few long ones raise far above the median.
_INSTRUCTIONS = 500
_PAGE = {"whole": 9_000, "first-5000": 1_300}
_WIDER_LOOK = 4_500
_REPLY_PER_CLAIM = 55
# The share of claims that get a wider look, without the audit and with it.
_IN_DOUBT = {False: 0.09, True: 0.18}
_TOKENS_A_NUMBER, _TOKENS_A_RESULT = 3, 14


def expected_load(claims: Sequence[Claim], method: Method, *, audit: bool) -> Load:
    sources = [numbers for url, numbers in by_source(claims, audit=audit).items() if url]
    if method.judge.provider == "local":
        return Load(method.judge, sum(map(len, sources)), 0, 0)
    calls = tokens_in = verdicts = 0.0
    for kind in (kind for numbers in sources for kind in direct_and_inherited([claims[n] for n in numbers])):
        count = len(kind)
        groups = -(-count // MOST_CLAIMS)
        asked = sum(estimate_tokens(claim.context + claim.text) + 15 for claim in kind)
        if method.evidence in _PAGE:
            page, again = groups * _PAGE[method.evidence], 0.0
        else:
            page, again = groups * FIRST.size(count // groups) // 4, _IN_DOUBT[audit]
        second_looks = 1 - (1 - again) ** count
        calls += groups + second_looks
        tokens_in += page + second_looks * _WIDER_LOOK + asked * (1 + again)
        verdicts += count * (1 + again)
    tokens_in += calls * _INSTRUCTIONS
    return Load(
        method.judge, _READABLE * calls, _READABLE * tokens_in, _READABLE * verdicts * _REPLY_PER_CLAIM
    )


def official_loads(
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
    asked = _PAGE["whole"] * len(every) + sum(map(sum, every))
    yield load("validate", len(every), asked, _TOKENS_A_RESULT * sum(map(len, every)), _READABLE)
