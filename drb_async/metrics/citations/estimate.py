"""What checking a report is expected to take, before any of its pages is known."""

from collections.abc import Sequence

from drb_async.judges.tokens import estimate_tokens
from drb_async.metrics.citations.check import by_source
from drb_async.metrics.citations.evidence import FIRST
from drb_async.metrics.citations.hosted import MOST_CLAIMS, direct_and_inherited
from drb_async.records.calls import Load
from drb_async.records.reports import Claim
from drb_async.records.scores import Method

_READABLE = 0.9
# In tokens. Pages are means, which a few long ones raise far above the median.
_INSTRUCTIONS = 500
_PAGE = {"whole": 9_000, "first-5000": 1_300}
_WIDER_LOOK = 4_500
_REPLY_PER_CLAIM = 55
# The share of claims that get a wider look, without the audit and with it.
_IN_DOUBT = {False: 0.09, True: 0.18}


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
