"""A model lists a report's cited statements, and then drops those that repeat another on the same URL."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Annotated

import msgspec

from drb_async.benchmarks.drb.harness import Prompts, json_in
from drb_async.judges.concurrency import each
from drb_async.judges.judge import Judge
from drb_async.judges.tokens import MOST_OUTPUT, estimate_tokens, output_limit
from drb_async.judges.wire import Request
from drb_async.metrics.citations.official.addresses import Addresses
from drb_async.records.calls import Job
from drb_async.records.reports import Claim, Report

_LINK = re.compile(r"(\[[^\[\]]++\])\([^()]++\)")
# The harness drops #:~:text= from the links in a file with this word in its name, and in no other.
_HIGHLIGHTER = re.compile("openai")
_HIGHLIGHT = re.compile(r"(\]\([^()#]*+)#:~:text=[^)]*+\)")


class _Cited(msgspec.Struct):
    fact: Annotated[str, msgspec.Meta(pattern=r"\S")]
    url: str | None
    ref_idx: int | str | list[int | str] | None = None


async def extract_claims(
    judge: Judge, job: Job, prompts: Prompts, language: str, report: Report, by_code: Sequence[Claim]
) -> list[Claim]:
    """`by_code` are the claims that code finds. They size the reply and vouch for its URLs."""

    async def distinct(claims: list[Claim]) -> list[Claim]:
        if len(claims) == 1 or claims[0].url is None:
            return list({claim.text: claim for claim in claims}.values())
        prompt = prompts.fill("deduplicate", language, statements=listed(claim.text for claim in claims))
        request = Request(prompt, output_limit(judge.model, 100 + 5 * len(claims)))
        return [claims[n - 1] for n in await judge.ask(job, request, partial(read_kept, len(claims)))]

    text = with_sources(report)
    limit = output_limit(judge.model, 2_000 + max(2 * reply_tokens(by_code), estimate_tokens(text)))
    request = Request(prompts.fill("extract", language, report_text=text), min(MOST_OUTPUT, limit))
    extracted = await judge.ask(job, request, partial(json_in, kind=list[_Cited]))

    addresses = Addresses(text, by_code)
    urls = {written: addresses.url_of(written.strip()) for written in {one.url or "" for one in extracted}}
    by_url = defaultdict(list)
    for one in extracted:
        url, marker = urls[one.url or ""], str(one.ref_idx) if isinstance(one.ref_idx, int | str) else ""
        by_url[url or one.url].append(
            Claim(_LINK.sub(r"\1", one.fact), url, marker="" if marker == "0" else marker)
        )
    return [claim for claims in await each(distinct, list(by_url.values())) for claim in claims]


def read_kept(count: int, reply: str) -> list[int]:
    """The numbers of the statements that stay, in the reply's order."""
    kept = json_in(reply, list[int])
    if not kept or len(set(kept)) < len(kept) or not all(1 <= number <= count for number in kept):
        raise ValueError(f"expected different numbers from 1 to {count}")
    return kept


def with_sources(report: Report) -> str:
    article = _HIGHLIGHT.sub(r"\1)", report.article) if _HIGHLIGHTER.search(report.agent) else report.article
    return article + report.source_list


def listed(statements: Iterable[str]) -> str:
    # A line break inside a statement could start what looks like the next one.
    return "\n".join(f"{n}. {' '.join(text.splitlines())}" for n, text in enumerate(statements, 1))


def reply_tokens(claims: Sequence[Claim]) -> int:
    """Of an extraction that finds these claims."""
    return sum(estimate_tokens(c.text + (c.url or "")) + 20 for c in claims if not c.inherited)
