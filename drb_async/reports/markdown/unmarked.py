"""Citations that only the source list tells from prose. A doubtful one is left as text."""

import re
from collections.abc import Iterator

from drb_async.reports.markdown.entries import Entry
from drb_async.reports.markdown.layout import SOURCE_COLUMN, Line, cells
from drb_async.reports.markdown.marks import Mark, read_labels
from drb_async.reports.markdown.numbering import Numbering
from drb_async.reports.markdown.spans import CJK, HIDDEN, before
from drb_async.reports.markdown.styles import NUMBERS

_NUMBER = re.compile(
    r"[1-9](?<=[ .,;:!?*”\")。，；！？）].)\d{0,2}+(?:, ?[1-9]\d{0,2}+(?=[.,;。，]|\s*?$))*+(?![.,]?\d)"
)
_TELLTALE = re.compile(
    rf"\.(?<=[a-z]{{3}}\.)\d{{1,3}}(?= [A-Z]|\s*?$)|。\d{{1,3}}(?!\S)| (?<=[{CJK}] )\d{{1,3}}。", re.M
)
_BEFORE_STOP = re.compile(r" (?<=[a-z]{2} )\d{1,3}\.(?!\S)")
_AFTER_A_STOP = re.compile(r"\.(?<=[a-z]{2}\.)\d{1,3}(?!\S)")
_NAME_IN_USE = re.compile(r"[A-Z][\w-]*+ \d{1,2}(?= [a-z]|[’'-])")
_EXPORTED = re.compile(r", accessed [^,]{4,20}, 20\d\d, ")  # an entry as Google Docs writes it
_AFTER_STOP = re.compile(r"(?:[^\d\s.][.!?]|[。！？]|[^\d\s][,;:，；]|\d\\\.|\s\.)[*_”\"')）]*+$|\w[”\")]$")
_ABBREVIATION = re.compile(r"\b(?:No|Nos|Fig|Vol|Eq|Ch|Sec|Art|pp?|v|(?<!°)[A-Z])\.$")
_COMPLETE_NUMBER = re.compile(r"(?:\b(?:1[5-9]|20)\d\ds?|\d\.\d+|\d,\d{3}|[a-z][A-Z]*\d|[A-Z]{2}\d)\.$")
_NEW_SENTENCE = re.compile(
    r" \**(?:The|This|These|That|Those|It|Its|They|Their|In|An?|As|By|For|If|However|While|When|Such)\b"
)
_BOUNDARY = re.compile(r"\s*+(?:$|\|)")
_CAPITAL = re.compile(r" [*\"“(]*[A-Z]")
_PUNCTUATION = re.compile(r"\\?[,;.:)，。；、：）]")
_LAST_WORD = re.compile(rf"(?:([A-Za-z][\w'’-]*+)|[{CJK}{HIDDEN}%)）”\"\]$]|\d{{4}})[*_]* $")
_LINKING_WORD = re.compile(
    r" (?:(?:and|or|to|but)\b(?! [$~]?\d)|\(|[–—] (?!\d)|(?:is|are|was|were|has|have|had|can|could|may|might"
    r"|will|would|also|that|which|with|while|as|for|where|rather|suggests?|shows?|provides?|offers?|indicates?"
    r"|demonstrates?|highlights?|represents?|allows?|requires?|describes?|reveals?|further|often)\b)"
)
_TAKES_A_NUMBER = re.compile(
    r"(?i:a|an|the|of|to|from|by|in|on|at|and|or|than|is|are|was|were|be|as|about|around|over|under|only|just"
    r"|after|every|per|within"
    r"|with|for|between|versus|vs|approximately|roughly|nearly|least|most|all|top|first|last|next|equals?|mod"
    r"|(?:table|figure|fig|section|chapter|part|phase|stage|step|level|tier|layer|type|class|grade|version"
    r"|case|option|round|day|week|month|year|age|page|number|rank|group|article|rule|item|equation|theorem"
    r"|scenario|dimension|degree|order|index|size|score|value|line|experiment|principle|pillar|gen|zone)s?"
    r"|jan\w*|feb\w*|march|april|may|june|july|aug\w*|sept\w*|oct\w*|nov\w*|dec(?:ember)?|[a-z])"
)
_CHINESE_COUNT = re.compile(r"(?:[第图表为是约达至到共于]|阶段|等级|版本|步骤) $")

_ONLY_NUMBERS = re.compile(rf"\s*+({NUMBERS})\s*+")

_YEAR = r"(?:19|20)\d\d[a-z]?|n\.d\."
_DATE = re.compile(rf"(?<![\d/.-])(?:{_YEAR})(?![\d/])")
_NAME = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)*+")
_FIRST_AUTHOR = re.compile(r"[,，、(（]|\.\s|\.$| et al| (?:and|&) |等|和|与")
_PARENTHESES = re.compile(r"[(（\[]([^()（）\[\]\n]{4,300}+)[)）\]]")
_ONE_WORK = re.compile(
    rf"\s*+(?:(?:see also|see|e\.g\.,?|cf\.) )?([^\W\d_][^;；\d]{{0,80}}?)"
    rf"[,， ]*+({_YEAR})(?:[,，] ?pp?\. ?[\d–-]+)?\s*+"
)
_NARRATOR = re.compile(r"([^\W\d_][\w'’-]*+)(?: et al\.?| (?:and|&) [\w-]++|等人?)?(?:['’]s)? ?$")


def find_bare_numbers(text: str, lines: list[Line], numbering: Numbering, others: int) -> Iterator[Mark]:
    """Raised numbers that an export has flattened: "opened in 1998.4 It" and "of ice 2, mostly".

    Nothing, unless the report has a numbered list and more of these than its `others` markers.
    """
    if not numbering.highest:
        return
    if others > 2 * numbering.highest:  # Plainly the report has markers; this spares a slow search.
        return
    exported = any(_EXPORTED.search(entry.text) for entry in numbering.entries[:5])
    if len(_TELLTALE.findall(text)) + exported <= others:
        return
    # Where markers stand before the full stop, "sold in Westmarch 3." ends in one too.
    before_stop = len(_BEFORE_STOP.findall(text)) > max(1, len(_AFTER_A_STOP.findall(text)))
    names = set(_NAME_IN_USE.findall(text)) if before_stop else None
    for line in lines:
        if line.kind in ("text", "item", "row"):
            words = text[line.start : line.end]
            found = [m for m in _NUMBER.finditer(words) if numbering.labels.issuperset(read_labels(m[0]))]
            attached = {m.start(): m[0] for m in found if _is_attached(words, m, line)}
            sure = set(attached.values())
            for match in found:
                if match.start() in attached or _is_spaced(words, match, sure, names):
                    yield Mark(line.start + match.start(), line.start + match.end(), read_labels(match[0]))
            if line.kind == "text" and words in numbering.labels and words.isdigit():
                yield Mark(line.start, line.end, (words,))


def _is_attached(words: str, found: re.Match[str], line: Line) -> bool:
    lead, end = before(words, found.start(), 16), found.end()
    if lead.endswith(" ") or words[end : end + 1] not in ("", " ", "|", "<"):
        return False
    if _AFTER_STOP.search(lead):
        return not _ABBREVIATION.search(lead) or bool(_NEW_SENTENCE.match(words, end))
    if not (lead.endswith(".") and lead[-2:-1].isdigit()):
        return False
    # "1998.4 It" ends a sentence; "Version 3.1 of" does not.
    ends = bool(_BOUNDARY.match(words, end))
    if _COMPLETE_NUMBER.search(lead):
        return ends or bool(_CAPITAL.match(words, end))
    return bool(_NEW_SENTENCE.match(words, end)) or (ends and line.kind != "row" and len(words) > 120)


def _is_spaced(words: str, found: re.Match[str], sure: set[str], names: set[str] | None) -> bool:
    """`names` are the report's names with a number, if its markers stand before the full stop."""
    lead, end = before(words, found.start(), 30), found.end()
    if lead.endswith((". ", "。 ")) and _BOUNDARY.match(words, end):
        return not _ABBREVIATION.search(lead[:-1])
    if not (last := _LAST_WORD.search(lead)) or _CHINESE_COUNT.search(lead):
        return False
    if word := last[1]:
        # "Llama 3" is a name. "CERN 3" is a citation if the paragraph cites 3 anyway.
        named = not word.islower() and found[0] not in sure and int(found[0].partition(",")[0]) < 13
        if names is not None and words[end : end + 2] in (".", ". "):
            named = f"{word} {found[0]}" in names
        if named or _TAKES_A_NUMBER.fullmatch(word):
            return False
    return any(pattern.match(words, end) for pattern in (_PUNCTUATION, _BOUNDARY, _LINKING_WORD))


def find_source_cells(text: str, lines: list[Line], numbering: Numbering) -> Iterator[Mark]:
    """Plain numbers in a column headed "Sources"."""
    columns: set[int] | None = None
    for line in lines:
        if line.kind != "row":
            columns = None
        elif columns is None or line.opens:
            columns = {i for i, cell in enumerate(cells(text, line)) if SOURCE_COLUMN.fullmatch(text, *cell)}
        elif columns:
            for index, cell in enumerate(cells(text, line)):
                found = _ONLY_NUMBERS.fullmatch(text, *cell) if index in columns else None
                if found and numbering.labels.issuperset(labels := read_labels(found[1])):
                    yield Mark(*found.span(1), labels)


def find_author_years(text: str, entries: list[Entry]) -> Iterator[tuple[Mark, Entry]]:
    """As in "(Lee et al., 2020)" and "Lee (2020)", where a source list has that author and year."""
    dated = [found for found in _PARENTHESES.finditer(text) if _DATE.search(found[1])]
    works = _works(entries) if dated else {}
    for found in dated if works else ():
        if _DATE.fullmatch(found[1]):
            lead = before(text, found.start(), 60)
            if (name := _NARRATOR.search(lead)) and (work := works.get((name[1].lower(), found[1]))):
                yield Mark(*found.span(), (f"{name[1]} {found[1]}",), words=found.span()), work
            continue
        at = found.start(1)
        for part in re.split("[;；]", found[1]):
            if (cited := _ONE_WORK.fullmatch(part)) and (key := (_author(cited[1]), cited[2])) in works:
                mark = Mark(at + cited.start(1), at + len(part), (f"{cited[1]} {cited[2]}",))
                yield mark, works[key] or Entry(-1, (), None, "")
            at += len(part) + 1


def _works(entries: list[Entry]) -> dict[tuple[str, str], Entry | None]:
    works: dict[tuple[str, str], Entry | None] = {}
    for entry in entries:
        if (date := _DATE.search(entry.text.partition("http")[0])) and (author := _author(entry.text)):
            for key in {(author, date[0]), (author.rpartition(" ")[2], date[0])}:
                # Two works by one author in one year: guessing would check the wrong page.
                works[key] = entry if key not in works or _same(works[key], entry) else None
    return works


def _author(text: str) -> str:
    head = _FIRST_AUTHOR.split(re.sub(r"^\W*+(?:\d++\W++)?", "", text[:120]), maxsplit=1)[0]
    return " ".join(name for name in _NAME.findall(head.lower()) if len(name) > 1)


def _same(one: Entry | None, other: Entry) -> bool:
    return one is not None and one.url == other.url
