r"""Every way of writing a citation that a pattern can find. To add one, add a row to `STYLES`.

A pattern names what it captures:

    url      an address
    words    text that a reader sees, such as a link's
    labels   entries of a source list: "3", "1, 4-6", "note"

Patterns without a `url` see every 【】, ［］, 〔〕 and 〖〗 as [], and （） as ().

A match with none of them is debris, which cleaning removes. Where two matches overlap, the earlier row
wins. A pattern must take linear time: start it with a literal, and make its repeats possessive or bounded.
"""

from enum import Enum, auto

from msgspec import Struct

from drb_async.reports.markdown.addresses import ARXIV, OFF_THE_WEB, SITE, TAIL
from drb_async.reports.markdown.spans import CJK


class Trust(Enum):
    """When a match is a citation."""

    ALWAYS = auto()
    PLAUSIBLE = auto()  # unless it reads as a year, an interval or an index
    LISTED = auto()  # if a source has its label
    HABITUAL = auto()  # if it is more than a site's name, or the report often cites in this way
    DOMINANT = auto()  # if a source has its label, and the report mostly cites in this way


class Style(Struct, frozen=True):
    name: str
    hints: str  # the pattern is compiled and tried only for reports that contain one of these words
    pattern: str
    trust: Trust = Trust.ALWAYS
    bare: bool = False  # nothing shows where the address ends
    wraps: bool = False  # its words are the statement itself


DASHES = r"\-\u2010-\u2014−－~～〜"  # for character classes
NUMBERS = rf"\d{{1,4}}+(?:(?:,? and |,\n| ?[,;，；、&{DASHES}] ?)\^?\d{{1,4}}+){{0,200}}+"
SHORT_LABEL = r"(?:[A-Za-z]{1,20}[:_-]?\d{1,4}[a-z]{0,12}|\d{1,3}(?:[a-z]|[._]\d{1,3}))"  # S1, Li20, 2a, 1.3
NOUN = (
    r"(?i:sources?|citations?|cite|references?|refs?\.?|doc(?:ument)?|web(?:page)?|snippet|result"
    r"|来源|來源|引用|参考(?:文献|资料)?|文献|资料)"
)
_NAMED = rf"{NOUN}[ _:：#-]{{0,2}}(?P<labels>{NUMBERS}(?:[,;，] ?{NOUN}[ _:：#-]{{0,2}}{NUMBERS}){{0,50}}+)"
_PAGES = r"(?:[,:] ?(?:pp?\.|§|ch\.|Table|Fig\.) ?[\d–.-]{1,12})?"
_WORDS = r"(?P<words>(?:[^\[\]]++|\[[^\[\]]*+\])*+)"
_TARGET = r"(?P<url>(?:[^()\n\\]++|\\.|\([^()\n]*+\))*+)"
_WITHHELD = r"\(\[(?P<labels>invalid url), do not cite\]\)"  # Grok's
_SCHEME = "[hH][tT][tT][pP][sS]?://"
_OPEN, _NEXT, _CLOSE = (rf"(?:\u{code}|\\u{code})" for code in ("e200", "e202", "e201"))  # ChatGPT's
_EXCERPT = r"[\w.-]{1,80}+ (?:pages?|chunks?|lines) \d++(?:-\d++)?"
EXCERPTS = rf"{_EXCERPT}(?:[,;] {_EXCERPT})*+"  # PaperQA's: "li2020tides pages 2-3"
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
# After a number, a unit or a variable, a raised digit is a power.
_NO_POWER = (
    rf"(?:(?<=[A-Za-z]{{4}}.)|(?<=[A-Z]{{2}}.)|(?<=[.,;:!?%”\"’*。，；{CJK}].)(?<![米里].)"
    r"|(?<=[^\W\d]{2}\).)|(?<=(?:19|20)\d\d.))"
)

STYLES = (
    # Tags
    Style(
        "cite element around a statement",
        "<cite",
        r"""<cite\s[^<>]{0,40}?(?:ids?|index|ref|source)=["'](?P<labels>[^<>"']*+)["'][^<>]*+(?<!/)>"""
        r"(?P<words>(?:[^<\n]++|<(?!/?cite))*+)</cite>",
        wraps=True,
    ),
    Style(
        "element with an id",
        "<cit <ref <source",
        r"""<(cite|ref|source|citation)\s+(?:ids?|index|name)=["']?(?P<labels>[^<>"'/]*+)[^<>]*+>(?:</\1>)?""",
    ),
    Style("element with numbers", "<cite> <ref>", rf"<(cite|ref)>\[?(?P<labels>{NUMBERS})\]?</\1>"),
    Style("stray cite tag", "<cite </cite <ref </ref", r"</?(?:cite|ref)>"),
    Style(
        "Grok card",
        "<grok:",
        r"<grok:render[^<>]*+>\s*+<argument[^<>]*+>(?P<labels>\d+)</argument>\s*+</grok:render>",
    ),
    Style(
        "HTML anchor",
        "<a",
        r"""<a\s[^<>]{0,200}?href=["'](?P<url>[^<>"']*+)["'][^<>]*+>(?P<words>(?:[^<]++|<(?!/?a\b))*+)</a>""",
    ),
    # Chat exports
    Style(
        "ChatGPT token",
        "\ue200 \\ue200",
        rf"{_OPEN}(?:file)?cite{_NEXT}(?P<labels>(?:[\w-]|{_NEXT})*+){_CLOSE}",
    ),
    Style(
        "ChatGPT entity",
        "\ue200 \\ue200 entity[",
        rf'{_OPEN}?(?:product_)?entity{_NEXT}?\[\\?"[^"\n]*+", ?\\?"'
        rf'(?P<words>[^"\\\n]++)[^\]\n]*+\]{_CLOSE}?',
    ),
    Style("ChatGPT widget", "\ue200 \\ue200", rf"{_OPEN}(?:(?!{_OPEN}|{_CLOSE})[^\n])*+{_CLOSE}"),
    Style("ChatGPT token as text", "citeturn", r"citeturn(?P<labels>(?:\d+[a-z]+\d+(?:turn)?)++)"),
    Style("ChatGPT reference", "oaicite", r":?contentReference\[(?P<labels>oaicite:\d+)\](?:\{index=\d+\})?"),
    Style("Gemini span start", "[cite_", r"\[cite_(?:start|end)\]"),
    # Links
    Style("withheld link with an id", "invalid", rf"\[(?P<url>arXiv:{ARXIV})\]{_WITHHELD}"),
    Style("withheld link", "invalid", rf"\[(?P<words>[^\[\]\n]{{1,300}}+)\]{_WITHHELD}"),
    Style("withheld address", "invalid", _WITHHELD),
    Style(
        "link that is closed wrongly",
        "](",
        r"\[(?!http)(?P<words>[^\[\]\n]++)\]"
        r"\((?P<url>https?://[^\s()\[\]{}）】]++)(?:[\]}）】](?![()\w])|(?=\r?\n|\Z))",
    ),
    Style("Markdown link", "](", rf"\[{_WORDS}\]\({_TARGET}\)"),
    Style("autolink", "://", r"<(?P<url>[a-z][a-z0-9+]{1,15}://[^\s<>]++)>"),
    Style("bare URL", "://", rf"(?P<url>{_SCHEME}(?:\[[\da-fA-F:.]{{2,45}}+\]{TAIL}*+|{TAIL}++))", bare=True),
    Style(
        "arXiv id", "arXiv ArXiv arxiv", rf"(?P<url>[aA]r[xX]iv[:：]? ?{ARXIV})(?: ?\\?\[[a-zA-Z.-]+\\?\])?"
    ),
    Style("DOI", "doi DOI", rf"(?P<url>(?:doi|DOI)(?:\.org/|[:：]? ?)10\.\d{{4,9}}/{TAIL}++)", bare=True),
    Style("PubMed id", "PMID", r"(?P<url>PMID[:：]? ?\d{6,9})"),
    Style(
        "address without a scheme",
        "( [ Source 来源",
        rf"[(\[（,;:：] ?+(?=[a-z0-9-]{{2,63}}+\.[a-z0-9])(?P<url>{SITE}(?:/{TAIL}*+)?)",
        Trust.HABITUAL,
        bare=True,
    ),
    Style("address with a path after a number", "]", rf"\] (?<=\d\] )(?P<url>{SITE}/{TAIL}++)", bare=True),
    Style("www address", "www.", rf"(?P<url>www\.[\w-]++\.{TAIL}++)", bare=True),
    Style(
        "path after a word for source",
        "ource: 来源",
        rf"[:：](?:(?<=ource.)|(?<=来源.)) ?(?P<url>{OFF_THE_WEB})(?= ?[)）\]])",
        bare=True,
    ),
    # Markers
    Style("key with pages", "(", rf"\((?P<labels>{EXCERPTS})\)", Trust.LISTED),
    Style("footnote", "[^", r"\[\^(?P<labels>[\w.:, ^-]{1,60}?)\^?\\?\]"),
    Style("dagger", "†", r"\[(?P<labels>\d++(?::\d++)?)†[^\[\]\n]*+\]"),
    Style("named number", "[", rf"\[{_NAMED}\\?\]"),
    Style("named number in parentheses", "(", rf"\({_NAMED}\)"),
    Style("citation key", "[@", rf"\[(?P<labels>@[\w:.-]++(?:; ?@[\w:.-]++)*+){_PAGES}\]"),
    Style("LaTeX", "\\cite", r"\\cite[pt]?\{(?P<labels>[^{}\n]++)\}"),
    Style(
        "reference link",
        "][",
        r"\[(?P<words>(?![\d^]|(?:#|\*\*)\d)[^\[\]\n]{3,300}+)\]\[(?P<labels>[^\[\]\n]{1,100}+)\]",
        Trust.LISTED,
    ),
    Style(
        "number",
        "[",
        rf"\[(?:\*\*| ?#?)(?P<labels>{NUMBERS}){_PAGES}(?:\*\*| ?)\\?\]",
        Trust.PLAUSIBLE,
    ),
    Style(
        "short label",
        "[",
        rf"\[(?P<labels>{SHORT_LABEL}(?:[,;] ?{SHORT_LABEL})*+)\\?\]",
        Trust.LISTED,
    ),
    Style(
        "shortcut link",
        "[",
        r"\[(?!\^?\d{1,4}\])(?P<labels>(?P<words>[^\[\]\n]{1,100}+))\](?:\[\])?",
        Trust.LISTED,
    ),
    Style("raised number", "<sup>", rf"<{_NO_POWER}sup>(?P<labels>{NUMBERS})</sup>", Trust.PLAUSIBLE),
    Style(
        "raised number, spaced",
        "<sup>",
        rf"<(?<!\w<)sup>(?P<labels>{NUMBERS})</sup>(?![A-Za-z])",
        Trust.LISTED,
    ),
    Style("raised in LaTeX", "$^", rf"\${_NO_POWER}\^\{{?(?P<labels>{NUMBERS})\}}?\$", Trust.LISTED),
    Style("carets", "^", rf"\^(?P<labels>{NUMBERS})\^", Trust.LISTED),
    Style(
        "raised digits",
        " ".join(_RAISED),
        rf"(?P<labels>[{_RAISED}](?:{_NO_POWER}|(?<=[a-z] .))"
        rf"[{_RAISED}]*+(?:[,˒⁻] ?[{_RAISED}]++)*+)(?![A-Za-z⁺⁻])",
        Trust.DOMINANT,
    ),
    Style(
        "number in parentheses",
        "(",
        rf"\((?<![A-Za-z]\()(?P<labels>{NUMBERS})\)(?=[.,;。，；、(]| and | *+\r?(?:\n|\Z|\|))",
        Trust.DOMINANT,
    ),
)
