"""A model takes the citations out of a report. A long report goes in chunks."""

import re
from functools import partial
from itertools import pairwise

import anyio

from drb_async.benchmarks.drb.harness import Prompts
from drb_async.errors import Cause, Unfinished
from drb_async.judges.judge import Judge
from drb_async.judges.tokens import MOST_OUTPUT, estimate_tokens, output_limit
from drb_async.judges.wire import Request
from drb_async.records.calls import Job, Load
from drb_async.records.reports import Report
from drb_async.records.scores import Model
from drb_async.reports.markdown.document import read_document
from drb_async.reports.markdown.spans import Span, fill

# The harness's figures: a chunk's tokens, how far a cut may move to a line's end, and how often to halve.
CHUNK_TOKENS, _REACH, _HALVINGS = 50_000, 5_000, 3
# A cleaning that keeps less of the report's prose than this has lost more than citations.
# The lowest of 225 published cleanings kept 92%.
LEAST_KEPT = 0.75
_LINK = re.compile(r"\[[^\[\]\n]*+\]++\([^()\s]*+\)?|(?:https?://|data:)[!-~]*+|<[^<>\n]*+>")


async def clean_report(judge: Judge, job: Job, prompts: Prompts, language: str, report: Report) -> str:
    """Raises Unfinished rather than return a report that was cut off or abridged."""
    article, prose = report.article, without_citations(report)
    cleaned: dict[Span, str] = {}
    failures: list[Unfinished] = []

    async def clean(start: int, end: int, halvings: int) -> None:
        chunk = article[start:end]
        limit = min(MOST_OUTPUT, output_limit(judge.model, 500 + estimate_tokens(chunk) * 5 // 4))
        request = Request(prompts.fill("clean", language, article=chunk), limit)
        try:
            text = await judge.ask(job, request, partial(_whole, letters(prose[start:end])))
        except Unfinished as failure:
            if failure.cause is Cause.TOO_LONG and halvings:
                middle = start + _cut_near(chunk, len(chunk) // 2, min(_REACH, len(chunk) // 4))
                group.start_soon(clean, start, middle, halvings - 1)
                group.start_soon(clean, middle, end, halvings - 1)
            else:
                failures.append(Unfinished(failure.cause, failure.detail and f"cleaning: {failure.detail}"))
            return
        # Models drop a chunk's last line break, which would run a heading into the paragraph before it.
        gap = chunk[len(chunk.rstrip()) :] if end < len(article) else ""
        cleaned[start, end] = text.rstrip() + gap if gap else text

    async with anyio.create_task_group() as group:
        for span in chunks(article, language):
            group.start_soon(clean, *span, _HALVINGS)
    if failures:
        raise failures[0]
    return "".join(cleaned[span] for span in sorted(cleaned))


def chunks(article: str, language: str) -> list[Span]:
    """Even parts that end at a blank line where one is near, as many as the harness would make."""
    tokens = len(article) if language == "zh" else int(len(article) / 3.5) + 1
    count = -(-tokens // CHUNK_TOKENS)
    cuts = [_cut_near(article, len(article) * n // count, _REACH) for n in range(1, count)]
    return list(pairwise([0, *cuts, len(article)]))


def expected_load(model: Model, prompts: Prompts, language: str, article: str, cleaned: str) -> Load:
    """`cleaned` is what code makes of the article, which is about as long as what a model does."""
    calls = len(chunks(article, language))
    asked = calls * estimate_tokens(prompts.template("clean", language)) + estimate_tokens(article)
    return Load(model, calls, asked, estimate_tokens(cleaned))


def without_citations(report: Report) -> str:
    """The article with blanks for all that a cleaning may rightly take, so that offsets still hold."""
    document = read_document(report.article, report.sources)
    prose = fill(report.article, document.lists, " ")
    prose = fill(prose, [(start, end) for start, end, _ in document.cuts], " ")
    return _LINK.sub(lambda found: " " * len(found[0]), prose)


def letters(text: str) -> int:
    return sum(map(str.isalpha, text))


def _whole(expected: int, reply: str) -> str:
    if (kept := letters(reply)) < LEAST_KEPT * expected:
        raise ValueError(f"it keeps only {kept / expected:.0%} of the report's prose")
    return reply


def _cut_near(text: str, place: int, reach: int) -> int:
    for mark in ("\n\n", "\n"):
        before = text.rfind(mark, max(0, place - reach), place + len(mark))
        after = text.find(mark, place, place + reach)
        if found := [at for at in (before, after) if at >= 0]:
            return min(found, key=lambda at: abs(at - place)) + len(mark)
    return place
