"""Claims that take arithmetic to check, which neither overlap nor the model can do."""

import re
from collections.abc import Iterator, Sequence
from itertools import permutations

from drb_async.metrics.citations.local.numbers import Number, numbers
from drb_async.metrics.citations.words import HAN_THAN

# "More than 200" only hedges a figure, and "rather than" compares no amounts.
COMPARISON = re.compile(
    r"(?<!rather )(?<!other )\bthan\b|\b(?:twice|times|half) as\b"
    rf"|{HAN_THAN}"
)
# For each quantity, its units: how each is written, and its size.
UNITS: tuple[dict[str, float], ...] = (
    {"kilomet|km|公里|千米": 1000, "mile|英里": 1609.34, "met[er]|米": 1, "f[eo]+t|英尺": 0.3048},
    {"ton|吨": 1000, "kilogram|kg|公斤|千克": 1, "pound|lb|磅": 0.4536},
    {"hectare|公顷": 1, "acre|英亩": 0.4047, "square kilomet|平方公里": 100, "square mile": 259},
    {"year|年": 12, "month|个月": 1},
    {"week|周": 168, "day|天": 24, "hour|小时": 1, "minute|分钟": 1 / 60},
)


def compares_figures(claim: str, passage: Sequence[str]) -> bool:
    """The claim puts two things in order, and the passage only gives their figures."""
    text = " ".join(passage)
    return _compares(claim) and not _compares(text) and len(_amounts(text)) > 1


def derivable(figure: Number, claim: str, passage: Sequence[str]) -> bool:
    """One step leads to it from the passage's figures. Whether it is the right step is another matter."""
    text = " ".join(passage)
    values = (*_combined(_amounts(text)), *_converted(claim[figure.end :], text))
    return figure.kind == "amount" and any(
        abs(value / figure.scale - figure.written) <= figure.slack for value in values
    )


def _compares(text: str) -> bool:
    starts = [number.end - len(number.text) for number in numbers(text)]
    return any(not any(0 <= n - word.end() <= 2 for n in starts) for word in COMPARISON.finditer(text))


def _amounts(text: str) -> list[float]:
    return [n.written * n.scale for n in numbers(text) if n.kind == "amount" and n.written not in (0, 1)]


def _combined(amounts: Sequence[float]) -> Iterator[float]:
    yield sum(amounts)
    for a, b in permutations(amounts, 2):
        yield from (a + b, a - b, a / b, 100 * a / b, 100 * abs(a - b) / b)


def _converted(after_figure: str, passage: str) -> Iterator[float]:
    for sizes in UNITS:
        for wanted in _sizes(sizes, after_figure):
            for number in numbers(passage):
                for given in _sizes(sizes, passage[number.end :]):
                    yield number.written * number.scale * given / wanted


def _sizes(sizes: dict[str, float], text: str) -> list[float]:
    return [size for unit, size in sizes.items() if re.match(f"[ -]?(?:{unit})", text)]
