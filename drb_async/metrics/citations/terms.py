"""What to search a page for, and whether searching can work at all."""

import re
from decimal import Decimal

_HAN = r"\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_HAS_HAN = re.compile(rf"[{_HAN}]")
_TERM = re.compile(
    rf"(?P<han>[{_HAN}]+)|(?P<word>[^\W\d_{_HAN}]{{2,}})"
    r"|(?P<number>[0-9]{1,15}(?:,[0-9]{3}(?![0-9])){0,5}(?:\.[0-9]{1,9})?)"
    r"(?= ?(?P<scale>万亿|[万亿]|(?:[mb]|tr)illion)?)"
)
_SCALES = {"万": 4, "million": 6, "亿": 8, "billion": 9, "万亿": 12, "trillion": 12}
_ENDING = re.compile(r"(?<=...)(?:ings?|ie[sd]|e[sd]|ly|(?<!s)s|e|y)$")
_STEM = 6
_COMMON = """an the and or but of in on at to for from by with as is are was were be been being it its this
that these those he she his her him they their them we our you your has have had do does did which who whose
what when where while also than then there such into can could may might will would should so if not no about
both other some more most"""
_COMMON_WORDS = frozenset(_COMMON.split())
_SAMPLE = 1000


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
    return not text.isascii() and _HAS_HAN.search(text) is not None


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
