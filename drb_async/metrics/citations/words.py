"""The words that carry a text's meaning, for searching a page and for the local judge."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

HAN = r"\u3040-\u30ff\u3400-\u9fff"
RUN = re.compile(rf"[{HAN}]+|[^\W\d_{HAN}]+")
NOISE = re.compile(
    rf"""\[\d{{1,3}}(?:[,–-]\ ?\d{{1,3}})*\] | https?://[!-~]+ | [*`\u00ad]  # markers, addresses and markup
    | (?<=[{HAN}])\s+(?=[{HAN}]) | (?<=[a-z])-\n(?=[a-z])  # a wrapped line
    | (?<=\b[A-Z])\.(?=[A-Z]\b)  # U.S.
    | (?<![^:;])\ ?\d\d?(?:[)、]|\.\ (?=\D))  # an item's number
    """,
    re.VERBOSE,
)
ENDING = re.compile(r"(?<=...)(?:ations?|ings?|ions?|ments?|ers?|ie[sd]|e[sd]|ly|al|(?<!s)s|e|y)$")
_FUNCTION_WORDS = """an the and or but of in on at to for from by with as is are was were be been being it its
this that these those he she his her him they their them we our you your has have had do does did which who
whose what when where while also than then there such into can could may might will would should so if about
both other some"""
_MORE_STOP_WORDS = "a am i s t d having whom however including well st nd rd th"
STOP_WORDS = frozenset(
    [
        *_FUNCTION_WORDS.split(),
        *_MORE_STOP_WORDS.split(),
        *"的了是在和与及也都而并且或等这那其之于为以就还又着个",
    ]
)
# The commonest words of French, German, Spanish, Italian and Portuguese that English lacks.
CONTINENTAL = re.compile(
    r"\b(?:le|les|la|des|du|et|est|der|das|und|ist|im|von|el|los|del|en|de|il|di|em|que)\b"
)
NEGATION = re.compile(
    r"\b(?:not(?! only| just)|no(?!\.)|never|none|neither|nor|cannot|without|fail(?:s|ed)? to)\b|n['’]t\b"
    r"|不(?![仅但同断少过错久管论])|没有?|未(?!来)|无(?![论线人])|并非",
    re.IGNORECASE,
)
HAN_THAN = r"(?<![相对占同环])比(?![例如较赛分重率])|[高低大小多少优]于"
CAPITALISED = re.compile(r"\b[A-Z][a-z]+(?: (?:(?:of|and|for|the) ){0,2}[A-Z][a-z]+){1,6}")

# Search terms are cruder than the local judge's words: they must match a page's raw bytes.
_CJK = rf"{HAN}\uac00-\ud7af"
_HAS_CJK = re.compile(rf"[{_CJK}]")
_TERM = re.compile(
    rf"(?P<han>[{_CJK}]+)|(?P<word>[^\W\d_{_CJK}]{{2,}})"
    r"|(?P<number>[0-9]{1,15}(?:,[0-9]{3}(?![0-9])){0,5}(?:\.[0-9]{1,9})?)"
    r"(?= ?(?P<scale>万亿|[万亿]|(?:[mb]|tr)illion)?)"
)
_SCALES = {"万": 4, "million": 6, "亿": 8, "billion": 9, "万亿": 12, "trillion": 12}
_ENDING = re.compile(r"(?<=...)(?:ings?|ie[sd]|e[sd]|ly|(?<!s)s|e|y)$")
_STEM = 6
_COMMON_WORDS = frozenset([*_FUNCTION_WORDS.split(), "not", "no", "more", "most"])
_SAMPLE = 1000


def plain(text: str) -> str:
    """Text without markup, and with full-width digits, ligatures and the like in their common form."""
    # A raised digit is a footnote, which NFKC would join to the number before it.
    text = re.sub("[²³¹⁰-⁹]", " ", text.encode(errors="replace").decode())
    if not text.isascii():
        text = "".join(c for c in text if unicodedata.category(c) != "Cf")  # invisible
    # NFKC would also make a thousands separator of the comma in "第3，500人".
    return " ".join(NOISE.sub("", unicodedata.normalize("NFKC", text.replace("，", ", "))).split())


def letters(text: str) -> str:
    """What is left to compare when case, spacing and punctuation that means nothing are set aside."""
    return re.sub(r"[\s\"'“”‘’]|[.,;:!。](?!\d)", "", text.lower())


def words(text: str) -> list[str]:
    """Content words, with a run of Chinese characters as one."""
    return list(filter(is_content, RUN.findall(text)))


def is_content(word: str) -> bool:
    # "US" and "WHO" are not "us" and "who".
    return word.lower() not in STOP_WORDS or (len(word) > 1 and word.isupper())


def is_han(word: str) -> bool:
    return "\u3040" <= word[:1] <= "\u9fff"


@lru_cache(50_000)
def stem(word: str) -> str:
    bare = "".join(c for c in unicodedata.normalize("NFD", word.lower()) if not unicodedata.combining(c))
    return ENDING.sub("", bare)[:7]


def bigrams(run: str) -> list[str]:
    return [run[n : n + 2] for n in range(len(run) - 1)] or [run]


def acronyms(text: str) -> dict[str, str]:
    """Each name of several words, by its initials."""
    names = (name.removeprefix("The ") for name in CAPITALISED.findall(text))
    return {"".join(filter(str.isupper, name)): name for name in names if " " in name}


def language(text: str) -> str | None:
    """Only as fine as overlap needs. None for a text of names and numbers, such as a table row."""
    runs = RUN.findall(text)
    han = sum(len(run) for run in runs if is_han(run))
    # Chinese is full of English names, so they do not count.
    lower = [run for run in runs if run.islower()]
    other = sum(len(run) for run in runs if run[0] > "\u036f" and not is_han(run))
    if han > max(1, len(lower)):
        return "han"
    if other > 2 * len(runs):
        return "other script"
    if len(CONTINENTAL.findall(text)) > max(1, sum(word in STOP_WORDS for word in lower)):
        return "continental"
    return "english" if lower else None


def terms(text: str) -> list[str]:
    """Stems of words, pairs of Chinese characters and numbers, once each and in lower case."""
    found: list[str] = []
    for match in _TERM.finditer(text.lower()):
        if run := match["han"]:
            found += (pair for n in range(len(run) - 1) if "的" not in (pair := run[n : n + 2]))
        elif number := match["number"]:
            found += _spellings(number, match["scale"])
        elif match["word"] not in _COMMON_WORDS:
            found.append(_ENDING.sub("", match["word"])[:_STEM])
    return list(dict.fromkeys(found))


def _spellings(number: str, scale: str | None) -> list[str]:
    """Numbers are all that a claim may share with a page in another language: 35亿 is 3.5 billion."""
    value = Decimal(number.replace(",", ""))
    if scale is None:
        is_year = len(number) == 4 and 1500 < value < 2100
        return [number] if is_year else [number, f"{value:f}", f"{value:,f}"]
    rescaled = (value.scaleb(_SCALES[scale] - power).normalize() for power in (0, 4, 6, 8, 9, 12))
    others = [f"{other:{'f' if other < 10_000 else ',f'}}" for other in rescaled if 1 <= other < 1_000_000]
    return [number, *(other for other in others if len(other) > 1)]


def has_han(text: str) -> bool:
    return not text.isascii() and _HAS_CJK.search(text) is not None


def language_of_claim(text: str) -> str:
    return "zh" if has_han(text) else "en"


def language_of_page(text: str) -> str:
    """English, simplified Chinese or "other", by the commonest words in ten samples of the page."""
    step = max(_SAMPLE, len(text) // 10)
    sample = "".join(text[start : start + _SAMPLE] for start in range(0, len(text), step))
    english = sum(map(sample.count, (" the ", " and ", " of ")))
    chinese = sample.count("的")
    if chinese > english:
        simplified, others = (sum(map(sample.count, marks)) for marks in ("这为与个发国", "這為與個發國の"))
        return "zh" if simplified >= others else "other"
    return "en" if english * 400 > len(sample) else "other"
