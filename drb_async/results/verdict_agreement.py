"""How far a judge's verdicts agree with labels, or with another run's."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import asdict

from drb_async.metrics.citations.verdicts import plain_label
from drb_async.metrics.measure import Figure, Ratio
from drb_async.results.records import Estimate
from drb_async.results.statistics import estimate, resample, wilson
from drb_async.store.listing import StoredClaim

AGREEMENT = Figure(
    title="Agreement", meaning="claims with the same label", ratios=(Ratio("same", "pairs"),), unit="share"
)
_SHINGLE = 4
_LEAST_OVERLAP = 0.5
Pair = tuple[str, str | None]  # a label and a verdict; None where the judge found the source unusable


class Accuracy(Struct, frozen=True):
    balanced_accuracy: float | None  # None unless the labels have both a yes and a no
    interval: tuple[float, float] | None  # 95%
    n: int
    true_positives: int
    false_negatives: int
    false_positives: int
    true_negatives: int


class Agreement(Accuracy, frozen=True):
    """Its own figures are `supported`, which is what Fact Check measures, or `met`, against all else."""

    lenient: Accuracy  # as FACT reads: `partial` counts as supported, in labels and in verdicts
    confusion: dict[str, dict[str, int]]  # by label, then verdict


def agreement(pairs: Iterable[Pair]) -> Agreement:
    counts = Counter(pairs)
    strict = _accuracy(counts, ("supported", "met"))
    return Agreement(
        **asdict(strict),
        lenient=_accuracy(counts, ("supported", "partial", "met")),
        confusion=_confusion({(label, verdict or "unusable"): n for (label, verdict), n in counts.items()}),
    )


def _confusion(counts: dict[tuple[str, str], int]) -> dict[str, dict[str, int]]:
    rows, columns = sorted({row for row, _ in counts}), sorted({column for _, column in counts})
    return {row: {column: counts.get((row, column), 0) for column in columns} for row in rows}


def _accuracy(counts: Counter[Pair], yeses: tuple[str, ...]) -> Accuracy:
    cells = Counter[tuple[bool, bool]]()
    for (label, verdict), size in counts.items():
        cells[label in yeses, verdict in yeses] += size
    table = cells[True, True], cells[True, False], cells[False, True], cells[False, False]
    yes, no = table[0] + table[1], table[2] + table[3]
    if not (yes and no):
        return Accuracy(None, None, yes + no, *table)
    # Newcombe's method: each rate's own Wilson interval, added in squares.
    rates = [(hits / size, *wilson(hits / size, size)) for hits, size in ((table[0], yes), (table[3], no))]
    mean = sum(rate for rate, _, _ in rates) / 2
    below = math.hypot(*(rate - low for rate, low, _ in rates)) / 2
    above = math.hypot(*(high - rate for rate, _, high in rates)) / 2
    return Accuracy(round(mean, 4), (round(mean - below, 4), round(mean + above, 4)), yes + no, *table)


class VerdictAgreement(Struct, frozen=True):
    reports: int
    agreement: Estimate  # in FACT's three labels, over the claims that both runs have
    kappa: float | None  # Cohen's: 0 is what chance gives
    only_in_a: int  # claims
    only_in_b: int
    confusion: dict[str, dict[str, int]]  # by A's own label, then B's


def verdict_agreement(
    reports: Iterable[tuple[str, list[StoredClaim], list[StoredClaim]]],
) -> VerdictAgreement | None:
    """Each item is a task, and one report's claims in the two runs."""
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    own, coarse = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    count = in_a = in_b = 0
    for task, first, second in reports:
        count, in_a, in_b = count + 1, in_a + len(first), in_b + len(second)
        for a, b in _counterparts(first, second):
            labels = plain_label(a.verdict), plain_label(b.verdict)
            own[a.verdict or "unknown", b.verdict or "unknown"] += 1
            coarse[labels] += 1
            tallies[task].update(pairs=1, same=int(labels[0] == labels[1]))
    if not count:
        return None
    sample = resample({"": [tallies[task] for task in sorted(tallies)]}, {"": AGREEMENT})[""][""]
    paired = own.total()
    return VerdictAgreement(
        count, estimate(sample), _kappa(coarse), in_a - paired, in_b - paired, _confusion(own)
    )


def _counterparts(
    first: Sequence[StoredClaim], second: Sequence[StoredClaim]
) -> Iterator[tuple[StoredClaim, StoredClaim]]:
    """Each claim at most once. A model's extraction rewords, so claims on one page pair by shared text."""
    waiting = defaultdict(list)
    for claim in second:
        waiting[claim.page, claim.text].append(claim)
    left: dict[str | None, tuple[list[StoredClaim], list[StoredClaim]]] = defaultdict(lambda: ([], []))
    for claim in first:
        if same := waiting[claim.page, claim.text]:
            yield claim, same.pop(0)
        else:
            left[claim.page][0].append(claim)
    for (page, _), claims in waiting.items():
        left[page][1].extend(claims)
    for ours, theirs in left.values():
        if ours and theirs:
            yield from _reworded(ours, theirs)


def _reworded(
    first: list[StoredClaim], second: list[StoredClaim]
) -> Iterator[tuple[StoredClaim, StoredClaim]]:
    theirs = [_shingles(claim.text) for claim in second]
    candidates = [
        (-shared / len(a | b), i, j)
        for i, a in enumerate(_shingles(claim.text) for claim in first)
        for j, b in enumerate(theirs)
        if (shared := len(a & b)) >= _LEAST_OVERLAP * min(len(a), len(b)) > 0
    ]
    used_first, used_second = set(), set()
    for _, i, j in sorted(candidates):
        if i not in used_first and j not in used_second:
            used_first.add(i)
            used_second.add(j)
            yield first[i], second[j]


def _shingles(text: str) -> set[str]:
    letters = re.sub(r"\W", "", text.casefold())
    return {letters[start : start + _SHINGLE] for start in range(len(letters) - _SHINGLE + 1)}


def _kappa(counts: Counter[tuple[str, str]]) -> float | None:
    size, rows, columns = counts.total(), Counter[str](), Counter[str]()
    for (row, column), count in counts.items():
        rows[row] += count
        columns[column] += count
    by_chance = sum(rows[label] * columns[label] for label in rows)
    same = sum(counts[label, label] for label in rows)
    return None if by_chance == size**2 else (same * size - by_chance) / (size**2 - by_chance)
