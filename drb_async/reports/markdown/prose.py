"""The report's words without citations or Markdown, addressed by offsets into the article."""

import html
import re
from bisect import bisect_left
from collections.abc import Iterable

from drb_async.reports.markdown.citations import Citation
from drb_async.reports.markdown.document import Document
from drb_async.reports.markdown.limits import MAX_BORROWED
from drb_async.reports.markdown.spans import CJK, CUT, HIDDEN, INVISIBLE, Span, before, fill, splice

_ELEMENTS = "a|b|i|u|p|em|strong|span|div|small|sub|sup|mark|ins|del|li|ul|ol|br|font|center|t[dhr]"
_TAG = rf"</?(?:{_ELEMENTS})\b[^<>\n]*+>"
_BULLET = r"(?:[-+] (?=[^|]{0,40}?[^\W\d_])|[•●▪◦] ?)"  # as in a cell. "- 4%" is a number
_FIRST_BULLET = re.compile(_BULLET)
_TAGS = re.compile(_TAG)
# TeX keeps its backslashes, stars and underscores. Exports also escape plain brackets, as in "S01\(17\)".
_MATHS = (
    r"\\\((?<![A-Za-z0-9_/]\\\()(?:[^\\]++|\\[^()])*+\\\)"
    r"|\\\[(?=[^\]]{0,200}?\\[a-z]{2})(?:[^\\]++|\\[^\[\]])*+\\\]"
    r"|\$(?<!\d\$)(?=[^$]{0,300}?(?<!\\)\\[A-Za-z,;])(?!\d[\d,.]*+\w?\s)[^$]{1,300}+\$(?!\d)"
)
_MARKUP = re.compile(
    rf"(?P<maths>{_MATHS})|(?P<bullet><br ?/?> *+{_BULLET})|(?P<tag>{_TAG})|<img\b[^<>]*+>"
    r"|!\[(?P<alt>[^\[\]]*+)\](?:\((?:[^()]++|\([^()]*+\))*+\)|\[[^\[\]]*+\])"
    r"|\[(?P<link>[^\[\]]*+)\]\((?:[#/][^()\s]*+|mailto:[^()\s]*+)?\)"
    r"|`++(?P<code>[^`]*+)`*+|\\(?P<escaped>[!-'*-/:-@\[\]^_`|~)])|&#?\w{2,8};"
    r"|\*\*++|~~|__(?<=[:.!?：。]__)"
    r"|\*(?<![A-Za-z0-9)]\*)(?=\S)|\*(?<=\S\*)(?![A-Za-z0-9(])|_(?<!\w_)_?(?=\w)|_(?<=[^\W_]_)_?(?!\w)"
)
_MAY_BE_MARKUP = re.compile(r"[\[<`\\&*~_]")
_CHINESE_WRAP = re.compile(rf"(?<=[{CJK}，])\r?\n[ \t>]*+(?=[{CJK}])")
_WRAP = re.compile(r"\n[ \t>]*+")
_FALSE_END = re.compile(r"[.!?](?= )|[。！？](?=[^。！？”）])|\|")
_LETTER = re.compile(r"[^\W_]")
_IN_EMPHASIS = re.compile(r"\*(?<![A-Za-z0-9]\*)[^\s*][^*]*+$")
_EDGES = " ,;，；、:：|—–"


class Prose:
    def __init__(self, document: Document) -> None:
        self.citations = [citation for citation in document.citations if citation.sources]
        self.article = document.article
        self._borrowed: dict[Span, str] = {}
        self._starts = [citation.start for citation in self.citations]
        seen = fill(document.article, document.layout.unseen, CUT)
        for character in f"{INVISIBLE}\xad":
            seen = seen.replace(character, CUT)
        self.shown = splice(seen, ((s, e, new.ljust(e - s, CUT)) for s, e, new in document.cuts))
        text = document.layout.text
        # Full stops and bars inside a link's words end no sentence and no cell.
        links = (c.words for c in self.citations if c.words)
        text = splice(text, ((s, e, _FALSE_END.sub("x", text[s:e])) for s, e in links))
        text = fill(text, ((start, end) for start, end, _ in document.cuts), " ")
        text = _TAGS.sub(lambda found: " " * len(found[0]), text)
        text = (
            text.replace(HIDDEN, "X")
            .replace("*", " ")
            .replace("__", "  ")
            .replace("\n", " ")
            .replace("\r", " ")
        )
        self.blanked = text.encode(errors="replace").decode()  # what sentences and cells are looked for in

    def citations_in(self, start: int, end: int) -> list[Citation]:
        return self.citations[bisect_left(self._starts, start) : bisect_left(self._starts, end)]

    def has_words(self, start: int, end: int) -> bool:
        return bool(_LETTER.search(self.blanked, start, end))

    def borrow(self, span: Span | None) -> str:
        """Words that a claim takes from elsewhere in the report; the end of them, if they are many."""
        if span and span not in self._borrowed:
            self._borrowed[span] = self.words(max(span[0], span[1] - MAX_BORROWED), span[1])
        return self._borrowed[span] if span else ""

    def context(self, spans: Iterable[Span | None]) -> str:
        return "\n".join(filter(None, map(self.borrow, dict.fromkeys(spans))))

    def words(self, start: int, end: int) -> str:
        text = self.shown[start:end].replace(CUT, "")
        if "\n" in text:
            text = _WRAP.sub(" ", _CHINESE_WRAP.sub("", text))
        text = text.replace("**", "") if "`" not in text else text
        if _MAY_BE_MARKUP.search(text):
            text = _MARKUP.sub(lambda found: "*" if self._in_a_name(found, start) else _plain(found), text)
        text = " ".join(text.split()).strip(_EDGES)
        return text[bullet.end() :] if (bullet := _FIRST_BULLET.match(text)) else text

    def _in_a_name(self, found: re.Match[str], start: int) -> bool:
        """The star of "A*" or "RRT*" closes no emphasis."""
        at = found.start()
        if found[0] != "*" or not found.string[at - 1 : at].isupper():
            return False
        lead = before(self.shown, start, 200).replace("**", "") + before(found.string, at, 200)
        return not _IN_EMPHASIS.search(lead)


def _plain(found: re.Match[str]) -> str:
    if found.lastgroup == "bullet":
        return "; "
    if found.lastgroup == "alt":
        return "" if found["alt"] else "(image)"  # An unnamed image in a sentence is usually a formula.
    if found.lastgroup == "tag":
        return "^" if found[0] == "<sup>" else " " * found[0].startswith(("<br", "<li", "<p", "<t"))
    if found.lastgroup:
        return found[found.lastgroup]
    return html.unescape(found[0]) if found[0].startswith("&") else ""
