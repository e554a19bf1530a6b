"""Which words each citation covers, and what a judge needs to read them alone."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from drb_async.reports.markdown.blocks import Block
from drb_async.reports.markdown.citations import Citation, CitedSource
from drb_async.reports.markdown.limits import MAX_BORROWED, MAX_INHERITED
from drb_async.reports.markdown.prose import Prose
from drb_async.reports.markdown.sentences import clauses, has_fact, in_title_case, sentences, size
from drb_async.reports.markdown.spans import CJK, Span, before


class CitedStatement(Struct, frozen=True, gc=False):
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
_LEANS_BACK = re.compile(
    r"(?:Combined|Together|Another|Other|Others|Similar|Each|Either|Neither|Doing so|There|Here|Then)\b"
    r"|(?:\S++ ){1,7}?(?:it|them|they|these|this|both|the (?:two|former|latter|same))\b"
    r"|[^，。]{1,12}?(?:[它该]|[两二]者|这[一些种]|上述)"
)
_NO_SUBJECT = re.compile(rf"\d{{4}} ?年|(?:截至|[于在自]) ?\d|(?:19|20)\d\d[{CJK}:]")
POINTER = re.compile(
    r"(?:(?:For|To) [^,.]{1,50}, )?(?:please )?(?:see|read more|learn more|refer to|visit|consult)\b"
    r"|(?:for )?(?:more|further|full) (?:details?|information|reading)(?:\W*+$| (?:is|are|can be) )"
    r"|(?:更多|详[情细])[^，。]{0,8}[见阅考]"
    r"|[详参]见",
    re.IGNORECASE,
)
_CHATTER = re.compile(
    r"(?:(?:Now|Next|First|Okay|OK|Great|Sure|Certainly)[,!.]? )?"
    r"(?:(?i:let(?: me|['’]s)|here(?: is| are|['’]s)|below (?:is|are))"
    r"|I(?:['’]ll| will| need to| am going to)"
    r"|(?:This|The (?:next|following)) (?:section|chapter) (?:will|\w+s))\b"
    r"|(?:好的|现在|接下来|首先)?[，,]?(?:让我|我[将来需])|(?:以下|下面)[是将为]|本[节章]将"
)
_TO_THE_USER = re.compile(
    r"\b(?:sorry|apolog\w+|I(?: a|['’])m unable|I (?:can ?not|can['’]t|could not|couldn['’]t|was unable)"
    r"|(?:could|can|would) you|please|let me know|I(?:['’]ll| will) |thanks? (?:you|for)|as an AI)"
    r"|^error\b|抱歉|对不起|我无法|无法完成|尚未完成|请[您你问提告确]|我[将会]",
    re.IGNORECASE,
)
_ANY_END = re.compile(r"(?<=[.!?]) |(?<=[。！？])|\n")
_SHORTEST_REPORT, _LONGEST_CHATTER = 150, 800  # words
_EMPHASISED = re.compile(r"[*_]++[^*_]++[*_]++[.。:：]?")
_PARENTHESIS = re.compile(r"[(（](?!(?i:see|e\.g|cf|source|as )|[详参]?见|如|来源|据)([^()（）]++)[)）]")
_LABELLED = re.compile(r"[^:：.。]{1,40}[:：]")
_FRAGMENT = 12  # words


def is_chatter(text: str) -> bool:
    """Whether an agent only asks back, declines, announces its work or thinks aloud."""
    if (words := size(text)) > _LONGEST_CHATTER:
        return False
    said = [sentence for sentence in map(str.strip, _ANY_END.split(text)) if size(sentence) > 1]
    talk = [
        bool(_TO_THE_USER.search(one) or _CHATTER.match(one)) or one.endswith(("?", "？")) for one in said
    ]
    if not said:
        return not words
    return 2 * sum(talk) >= len(said) or (words < _SHORTEST_REPORT and bool(_TO_THE_USER.search(said[0])))


def sources_of(citations: list[Citation]) -> tuple[CitedSource, ...]:
    return tuple(dict.fromkeys(source for citation in citations for source in citation.sources))


def sentences_of(
    prose: Prose, block: Block, citations: list[Citation], previous: Span | None
) -> Iterator[CitedStatement]:
    """Every sentence of a block, without its sources."""
    found = _sentences_in(prose, block, (block.start, block.end), citations)
    return (_statement(prose, block, found, index, previous) for index in range(len(found)))


def statements_in(
    prose: Prose, block: Block, span: Span, citations: list[Citation], previous: Span | None = None
) -> Iterator[CitedStatement]:
    """The cited sentences of `span`, and the uncited ones before them. `previous` is the block above."""
    found = _sentences_in(prose, block, span, citations)
    if not found:
        return
    shares = _share_out(found, citations)
    for index in range(len(found) - 1, 0, -1):  # "See the manual [1]." cites for the sentence before it.
        if shares[index] and _only_points(prose, found[index]):
            shares[index - 1] += shares[index]
            shares[index] = []
    waiting: list[int] = []
    for index, own in enumerate(shares):
        if not own:
            waiting.append(index)
            continue
        whole = _statement(prose, block, found, index, previous)
        bounded = {citation.start: _bounds(prose, whole.span, citation) for citation in own}
        free = [citation for citation in own if not bounded[citation.start]]
        sources = sources_of(free)
        for earlier in waiting[-MAX_INHERITED:] if free else ():
            statement = _statement(prose, block, found, earlier, previous)
            if _asserts(prose, statement):
                yield replace(statement, sources=sources, inherited=True)
        waiting.clear()
        for citation in own:
            if part := bounded[citation.start]:
                yield _part(prose, whole, part, citation.sources)
        if free:
            yield from _by_clause(prose, replace(whole, sources=sources), free)


def _sentences_in(prose: Prose, block: Block, span: Span, citations: list[Citation]) -> list[Span]:
    found = sentences(prose.blanked, *span, citations, [at for at in block.breaks if span[0] < at < span[1]])
    return [sentence for sentence in found if prose.has_words(*sentence)]


def _statement(
    prose: Prose, block: Block, found: list[Span], index: int, previous: Span | None
) -> CitedStatement:
    text = prose.words(*found[index])
    above = found[index - 1] if index else _last_sentence(prose, previous, text)
    return CitedStatement(text, found[index], (), False, _context(prose, block, text, above))


def _only_points(prose: Prose, sentence: Span) -> bool:
    if not POINTER.match(prose.blanked, *sentence):
        return False
    text = prose.words(*sentence)
    return size(text) < _FRAGMENT and not any(map(str.isdigit, text))


def _bounds(prose: Prose, sentence: Span, citation: Citation) -> Span | None:
    """What a citation covers if its own element says so, or if it stands in a parenthesis that asserts."""
    start, end = sentence
    if citation.reach is not None:
        part = (max(start, citation.reach), min(end, citation.start))
        return part if size(prose.blanked[slice(*part)]) > 3 else sentence
    lead = before(prose.blanked, citation.start, min(300, max(0, citation.start - start)))
    opening = max(lead.rfind("("), lead.rfind("（"))
    if opening < 0 or citation.words:
        return None
    found = _PARENTHESIS.match(prose.blanked, citation.start - len(lead) + opening, end)
    if found and found.end() > citation.start and size(found[1]) > 3 and has_fact(found[1]):
        several = len(prose.citations_in(*found.span())) > 1
        return None if several or not prose.has_words(start, found.start()) else found.span(1)
    return None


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


def _by_clause(prose: Prose, whole: CitedStatement, own: list[Citation]) -> Iterator[CitedStatement]:
    places = [citation for citation in own if not citation.words]
    if len(own) == 1 or len({frozenset(citation.sources) for citation in own}) == 1 or not places[1:]:
        yield whole
        return
    if linked := [citation for citation in own if citation.words]:
        yield CitedStatement(whole.text, whole.span, sources_of(linked), False, whole.context)
    parts: list[tuple[Span, tuple[CitedSource, ...]]] = []
    for (start, end), place in zip(clauses(prose.blanked, whole.span, places), places, strict=True):
        if parts and parts[-1][1] == place.sources:
            start = parts.pop()[0][0]
        elif parts and not prose.has_words(start, end):
            start = parts[-1][0][0]
        parts.append(((start, end), place.sources))
    for span, sources in parts:
        yield _part(prose, whole, span, sources)


def _part(
    prose: Prose, whole: CitedStatement, span: Span, sources: tuple[CitedSource, ...]
) -> CitedStatement:
    """A part of a sentence has the sentence for its context."""
    start, end = span
    if not (
        prose.has_words(start, end)
        and (prose.has_words(whole.span[0], start) or prose.has_words(end, whole.span[1]))
    ):
        return replace(whole, sources=sources)
    text, sentence = prose.words(start, end), whole.text
    if len(sentence) > MAX_BORROWED:
        reach = MAX_BORROWED // 2
        sentence = prose.words(max(whole.span[0], start - reach), min(whole.span[1], start + reach))
    clause = prose.blanked[start:end]
    start, end = end - len(clause.lstrip(" ,;，；、")), start + len(clause.rstrip())
    return CitedStatement(text, (start, end), sources, False, f"{whole.context}\n{sentence}".lstrip())


def _asserts(prose: Prose, statement: CitedStatement) -> bool:
    """A question, a label, a heading run into its paragraph and talk about the report state nothing."""
    text, (start, end) = statement.text, statement.span
    last = prose.blanked[end - 1]
    if last in "?？" or _CHATTER.match(text) or _only_points(prose, statement.span) or in_title_case(text):
        return False
    emphasised = _EMPHASISED.match(prose.shown, start - prose.shown.endswith(("*", "_"), 0, start), end + 2)
    if ((emphasised and emphasised.end() >= end) or last in ":：") and size(text) < 8 and not has_fact(text):
        return False
    return len(text) > 40 or size(text) > (1 if last in ".。" else 3)


def _last_sentence(prose: Prose, block: Span | None, text: str) -> Span | None:
    if not block or not _REFERS_BACK.match(text):
        return None
    found = sentences(prose.blanked, max(block[0], block[1] - MAX_BORROWED), block[1], [], [])
    return found[-1] if found else None


def _context(prose: Prose, block: Block, text: str, above: Span | None) -> str:
    follows = above and above[0] >= block.start
    if _REFERS_BACK.match(text) or (follows and (len(text) < 9 or _LEANS_BACK.match(text))):
        return prose.context((*block.headings, above))
    listed = block.lead_in and (not follows or _LABELLED.match(text))
    if block.kind != "row" and (listed or _NO_SUBJECT.match(text) or _is_fragment(block, text)):
        return prose.context((*block.headings, block.lead_in))
    return ""


def _is_fragment(block: Block, text: str) -> bool:
    finished = text.endswith((".", "。", "!", "！", "”", '"'))
    labelled = _LABELLED.match(text)
    if block.kind != "item" and finished and not labelled:
        return False
    return size(text) < _FRAGMENT * (2 if labelled or not finished or text[:1].islower() else 1)
