"""Which words each citation covers, and what a judge needs to read them alone."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from msgspec import Struct

from drb_async.reports.markdown.blocks import Block
from drb_async.reports.markdown.citations import Citation, CitedSource
from drb_async.reports.markdown.limits import MAX_BORROWED, MAX_INHERITED
from drb_async.reports.markdown.prose import Prose
from drb_async.reports.markdown.sentences import clauses, sentences, size
from drb_async.reports.markdown.spans import Span


class Statement(Struct, frozen=True):
    text: str
    span: Span
    sources: tuple[CitedSource, ...]
    inherited: bool = False
    context: str = ""


_REFERS_BACK = re.compile(
    r"(?:(?:However|Moreover|Also|Thus|But|And|Yet|Instead|\w+ly|In \w+|For \w+|As a result),? )?"
    r"(?i:it|its|this|these|that|those|they|their|he|she|his|her|such|both|the (?:former|latter|same|study"
    r"|paper|report|authors?|company|firm|team|model|method|results?))\b"
    r"|(?:但是?|而|因此|此外|同时|然而|其中)?[，,]?(?:[它他她这這该該其此]|上述|前者|后者|两者|二者)"
)
_LABELLED = re.compile(r"[^:：.。]{1,40}[:：]")
_FRAGMENT = 12  # words


def sources_of(citations: list[Citation]) -> tuple[CitedSource, ...]:
    return tuple(dict.fromkeys(source for citation in citations for source in citation.sources))


def statements_in(
    prose: Prose, block: Block, span: Span, citations: list[Citation], previous: Span | None = None
) -> Iterator[Statement]:
    """The cited sentences of `span`, and the uncited ones before them. `previous` is the block above."""
    found = sentences(prose.blanked, *span, citations, [at for at in block.breaks if span[0] < at < span[1]])
    found = [sentence for sentence in found if prose.has_words(*sentence)]
    if not found:
        return
    waiting: list[int] = []
    for index, own in enumerate(_share_out(found, citations)):
        if not own:
            waiting.append(index)
            continue
        sources = sources_of(own)
        for earlier in (*waiting[-MAX_INHERITED:], index):
            sentence = found[earlier]
            text = prose.words(*sentence)
            if earlier < index and not _asserts(prose, text, sentence):
                continue
            above = found[earlier - 1] if earlier else _last_sentence(prose, previous, text)
            context = _context(prose, block, text, above)
            if earlier < index:
                yield Statement(text, sentence, sources, True, context)
            else:
                yield from _by_clause(prose, Statement(text, sentence, sources, False, context), own)
        waiting.clear()


def _share_out(found: list[Span], citations: list[Citation]) -> list[list[Citation]]:
    """A citation belongs to the last sentence that starts before it."""
    starts = [start for start, _ in found]
    shares: list[list[Citation]] = [[] for _ in found]
    for citation in citations:
        last = max(0, bisect_right(starts, citation.words[1] - 1 if citation.words else citation.start) - 1)
        first = last if citation.reach is None else max(0, bisect_right(starts, citation.reach + 2) - 1)
        for index in range(min(first, last), last + 1):
            shares[index].append(citation)
    return shares


def _by_clause(prose: Prose, whole: Statement, own: list[Citation]) -> Iterator[Statement]:
    places = [citation for citation in own if not citation.words]
    if len(own) == 1 or len({frozenset(citation.sources) for citation in own}) == 1 or not places[1:]:
        yield whole
        return
    if linked := [citation for citation in own if citation.words]:
        yield Statement(whole.text, whole.span, sources_of(linked), False, whole.context)
    parts: list[tuple[Span, tuple[CitedSource, ...]]] = []
    for (start, end), place in zip(clauses(prose.blanked, whole.span, places), places, strict=True):
        if parts and parts[-1][1] == place.sources:
            start = parts.pop()[0][0]
        elif parts and not prose.has_words(start, end):
            start = parts[-1][0][0]
        parts.append(((start, end), place.sources))
    for (start, end), sources in parts:
        text = prose.words(start, end)
        if text == whole.text or not prose.has_words(start, end):
            yield Statement(whole.text, whole.span, sources, False, whole.context)
            continue
        sentence = whole.text
        if len(sentence) > MAX_BORROWED:
            reach = MAX_BORROWED // 2
            sentence = prose.words(max(whole.span[0], start - reach), min(whole.span[1], start + reach))
        clause = prose.blanked[start:end]
        start, end = end - len(clause.lstrip(" ,;，；、")), start + len(clause.rstrip())
        yield Statement(text, (start, end), sources, False, f"{whole.context}\n{sentence}".lstrip())


def _asserts(prose: Prose, text: str, sentence: Span) -> bool:
    """A question, or a label such as "Background:", states nothing that a source could support."""
    last = prose.blanked[sentence[1] - 1]
    if last in "?？":
        return False
    return len(text) > 40 or size(text) > (1 if last in ".。" else 3)


def _last_sentence(prose: Prose, block: Span | None, text: str) -> Span | None:
    if not block or not _REFERS_BACK.match(text):
        return None
    found = sentences(prose.blanked, max(block[0], block[1] - MAX_BORROWED), block[1], [], [])
    return found[-1] if found else None


def _context(prose: Prose, block: Block, text: str, above: Span | None) -> str:
    spans: list[Span | None] = []
    if _REFERS_BACK.match(text) or (above and above[0] >= block.start and len(text) < 9):
        spans = [block.heading, above]
    elif block.kind != "row" and _is_fragment(block, text):
        spans = [block.heading, block.lead_in]
    return "\n".join(filter(None, (prose.borrow(span) for span in dict.fromkeys(spans))))


def _is_fragment(block: Block, text: str) -> bool:
    finished = text.endswith((".", "。", "!", "！", "”", '"'))
    labelled = _LABELLED.match(text)
    if block.kind != "item" and finished and not labelled:
        return False
    if labelled and block.lead_in:
        return True
    return size(text) < _FRAGMENT * (2 if labelled or not finished or text[:1].islower() else 1)
