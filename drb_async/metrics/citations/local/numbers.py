"""Numbers and months by value, so that "1.2 million", "1,204,000" and "120万" agree."""

import re

from msgspec import Struct

SCALES = {
    **dict.fromkeys(("hundred", "百"), 1e2),
    **dict.fromkeys(("thousand", "k", "千"), 1e3),
    "万": 1e4,
    **dict.fromkeys(("million", "mn", "m", "百万"), 1e6),
    **dict.fromkeys(("crore", "千万"), 1e7),
    "亿": 1e8,
    **dict.fromkeys(("billion", "bn", "b", "十亿"), 1e9),
    "千亿": 1e11,
    **dict.fromkeys(("trillion", "tn", "万亿"), 1e12),
}
CARDINALS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
ENGLISH = {
    **{word: n for n, word in enumerate(CARDINALS.split())},
    **{word: 10 * n for n, word in enumerate(TENS.split(), 2)},
    **{word: n for n, word in enumerate(ORDINALS.split(), 1)},
}
MONTHS = "January February March April May June July August September October November December"
MONTH = {name[:size]: n for n, name in enumerate(MONTHS.split(), 1) for size in (3, None)} | {"Sept": 9}
HAN_DIGITS = {digit: n for n, digit in enumerate("零一二三四五六七八九")} | {"两": 2, "〇": 0}
HAN_UNITS = {"十": 10, "百": 100, "千": 1000}

_SCALE = "|".join(sorted(SCALES, key=len, reverse=True))
NUMBER = re.compile(
    rf"""(?:(?P<sign>(?<![^\s(|:,\u4e00-\u9fff])[-−])?
            (?P<digits>\d{{1,3}}(?:,\d{{3}}){{1,5}}(?!\d)(?:\.\d{{1,12}})?|\d{{1,18}}(?:\.\d{{1,12}})?)
           |\b(?P<english>(?i:(?:{TENS.replace(" ", "|")})-[a-z]+|{"|".join(ENGLISH)}))\b
           |(?P<han>[一二两三四五六七八九十][零〇一二两三四五六七八九十百千]{{0,11}})
        )(?:(?:st|nd|rd|th)\b|[ -]?[多余]?(?P<scale>(?i:{_SCALE}))(?![a-zA-Z米克瓦卡]))?(?P<moon>\ ?月)?
        |(?!^May\ [a-z])\b(?P<month>{"|".join(MONTH)})\b""",
    re.VERBOSE | re.ASCII,
)
NUMERIC_DATE = re.compile(r"\b(?:\d{4}[-/.](\d\d?)[-/.]\d\d?|(\d\d?)[-/.](\d\d?)[-/.]\d{4})(?!\d)", re.ASCII)
EUROPEAN = re.compile(r"(?<![\d.,])\d{1,3}(?:(?:[. ]\d{3}){1,4}(?:,\d\d?)?|,\d\d?)(?!\d)", re.ASCII)
RANGE_START = re.compile(r"(?<!\d)(19|20)(\d\d)[-–/]$")
HEDGE = re.compile(
    r"""(?: (?P<above>\b(?:over|more\ than|at\ least|above|exceed\w*)|超过?|逾|>)
          | (?P<below>\b(?:less\ than|fewer\ than|under|below)|不到|不足|<)
          | \b(?:about|around|roughly|approximately|nearly|almost|some) | [~≈约近]
        )\W{0,3}$""",
    re.VERBOSE | re.IGNORECASE,
)


class Number(Struct, frozen=True):
    text: str
    end: int
    written: float  # without its scale: a table may give that in its heading
    scale: float = 1
    slack: float = 0  # how far off a value may be and still be rounded to this one
    side: int = 0  # 1 after "more than", -1 after "less than"
    month: bool = False
    spelled: bool = False  # "one" and "一" are as often idiom as arithmetic

    @property
    def kind(self) -> str:
        return "month" if self.month else "year" if _is_year(self.text) else "amount"

    def agrees_with(self, found: "Number") -> bool:
        if self.month and not found.month:
            return False
        excess = found.written * found.scale / self.scale - self.written
        if abs(excess) <= self.slack + 1e-9 and excess * self.side >= -1e-9:
            return True
        return 1 in (self.scale, found.scale) and self.written == found.written


def numbers(text: str) -> list[Number]:
    return [_read(match) for match in NUMBER.finditer(text)]


def counts(text: str) -> list[Number]:
    """Its numbers without "one" and "first", which are mostly idiom."""
    return [number for number in numbers(text) if not (number.spelled and number.written == 1)]


def other_readings(text: str) -> list[Number]:
    """What a page may also mean: either month in 03/04/2020, and 3,5 or 1.200 as Europe writes them."""
    found = [
        Number(date[0], date.end(), int(part), month=True)
        for date in NUMERIC_DATE.finditer(text)
        for part in date.groups()
        if part
    ]
    for match in EUROPEAN.finditer(text):
        found.append(Number(match[0], match.end(), float(re.sub("[. ]", "", match[0]).replace(",", "."))))
    return found


def restated(claim: str, passage: str) -> str:
    """The claim with its figures as the passage writes them, since the model cannot round or convert."""
    theirs = [number for number in numbers(passage) if not number.spelled]
    for mine in reversed(numbers(claim)):
        same = [number for number in theirs if mine.agrees_with(number)]
        if (
            same
            and not (mine.spelled or mine.side)
            and all(mine.written != number.written for number in same)
        ):
            claim = claim[: mine.end - len(mine.text)] + same[0].text + claim[mine.end :]
    return claim


def _read(match: re.Match[str]) -> Number:
    if match["month"]:
        return Number(match[0], match.end(), MONTH[match["month"]], month=True)
    scale = SCALES[match["scale"].lower()] if match["scale"] else 1
    if not match["digits"]:
        value = _han(match["han"]) if match["han"] else _english(match["english"])
        return Number(
            match[0], match.end(), value, scale, 0.5 * (scale > 1), month=bool(match["moon"]), spelled=True
        )
    digits = match["digits"].replace(",", "")
    before = match.string[max(0, match.start() - 16) : match.start()]
    written = -float(digits) if match["sign"] else float(digits)
    # 2015–16 ends in 2016, while 2015-03 is a month.
    if len(digits) == 2 and (year := RANGE_START.search(before)) and digits > year[2]:
        written += 100 * int(year[1])
    slack, side = (0, 0) if _is_year(match[0]) or match["moon"] else _leeway(digits, before)
    return Number(match[0], match.end(), written, scale, slack, side, month=bool(match["moon"]))


def _leeway(digits: str, before: str) -> tuple[float, int]:
    """A number's slack and side, from how it is written and the words before it."""
    rounding = 0.5 / 10 ** len(digits.partition(".")[2])
    hedge = HEDGE.search(before)
    if hedge and hedge.lastgroup:
        return float(digits) / 2, 1 if hedge["above"] else -1
    share = 0.1 if hedge else 0.02 if digits.endswith("00") else 0
    return max(rounding, share * float(digits)), 0


def _english(numeral: str) -> int:
    return sum(ENGLISH.get(part, 0) for part in numeral.lower().split("-"))


def _is_year(text: str) -> bool:
    return len(text) == 4 and text.isdigit() and "1500" < text < "2100"


def _han(numeral: str) -> int:
    total = pending = 0
    for character in numeral:
        if character in HAN_UNITS:
            total, pending = total + (pending or 1) * HAN_UNITS[character], 0
        else:
            pending = 10 * pending + HAN_DIGITS[character]
    return total + pending
