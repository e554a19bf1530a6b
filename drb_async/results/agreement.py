"""How well a judge agrees with labels, and a sample of a run's claims for someone to label."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from heapq import nsmallest
from pathlib import Path
from sqlite3 import Connection

from msgspec import Struct
from msgspec.structs import asdict, replace

from drb_async.errors import UsageError
from drb_async.metrics.citations.evidence import WIDER, Evidence
from drb_async.records.identity import digest
from drb_async.records.reports import Claim
from drb_async.records.scores import Label
from drb_async.results.display import spreadsheet
from drb_async.results.figures import fact_label
from drb_async.results.inference import wilson
from drb_async.store import file, listing, pages

# Excel cuts a cell at 32,767 UTF-16 units. This leaves room for line ends that grow to two.
_CELL = 30_000
_LOOK = replace(WIDER, whole_if_foreign=0)
_COLUMNS = ("claim", "context", "label", "source", "title", "url")

Pair = tuple[Label, Label | None]  # a label and a verdict; None where the judge found the source unusable


class Reading(Struct, frozen=True):
    balanced_accuracy: float | None  # None unless the labels have both a yes and a no
    interval: tuple[float, float] | None  # 95%
    n: int
    true_positives: int
    false_negatives: int
    false_positives: int
    true_negatives: int


class Agreement(Reading, frozen=True):
    """Its own figures are `supported` against all else, which is what Fact Check measures."""

    lenient: Reading  # as FACT reads: `partial` counts as supported, in labels and in verdicts
    confusion: dict[str, dict[str, int]]  # by label, then verdict


def agreement(pairs: Iterable[Pair]) -> Agreement:
    counts = Counter(pairs)
    strict = _reading(counts, lambda label: label == "supported")
    return Agreement(
        **asdict(strict),
        lenient=_reading(counts, lambda label: fact_label(label) == "supported"),
        confusion=confusion({(label, verdict or "unusable"): n for (label, verdict), n in counts.items()}),
    )


def confusion(counts: dict[tuple[str, str], int]) -> dict[str, dict[str, int]]:
    rows, columns = sorted({row for row, _ in counts}), sorted({column for _, column in counts})
    return {row: {column: counts.get((row, column), 0) for column in columns} for row in rows}


def _reading(counts: Counter[Pair], is_yes: Callable[[Label | None], bool]) -> Reading:
    cells = Counter[tuple[bool, bool]]()
    for (label, verdict), size in counts.items():
        cells[is_yes(label), is_yes(verdict)] += size
    table = cells[True, True], cells[True, False], cells[False, True], cells[False, False]
    yes, no = table[0] + table[1], table[2] + table[3]
    if not (yes and no):
        return Reading(None, None, yes + no, *table)
    # Newcombe's method: each rate's own Wilson interval, added in squares.
    rates = [(hits / size, *wilson(hits / size, size)) for hits, size in ((table[0], yes), (table[3], no))]
    mean = sum(rate for rate, _, _ in rates) / 2
    below = math.hypot(*(rate - low for rate, low, _ in rates)) / 2
    above = math.hypot(*(high - rate for rate, _, high in rates)) / 2
    return Reading(round(mean, 4), (round(mean - below, 4), round(mean + above, 4)), yes + no, *table)


def write_sample(out: Path, path: Path, size: int, seed: int = 0) -> int:
    """Returns how many claims it wrote. It shows neither verdict nor agent, which would sway the labels."""
    if size < 1:
        raise UsageError(f"A sample of {size} claims is empty.\nAsk for 1 or more; 200 gives about ±0.07.")
    if path.suffix.lower() != ".csv":
        raise UsageError(f"{path}: the sample is a CSV file.\nGive a name that ends in .csv.")
    with file.reading(out) as db:
        chosen = nsmallest(size, listing.judged_claims(db), key=lambda claim: digest(seed, *claim))
        rows = [_row(db, *claim) for claim in chosen]
    if not rows:
        raise UsageError(f"{out}: no claim has a verdict on a readable page.\nRun FACT or the audit first.")
    try:
        with path.open("xb") as sample:
            sample.write(spreadsheet(_COLUMNS, rows))
    except FileExistsError:
        raise UsageError(f"{path} exists, and may hold labels.\nGive another name, or remove it.") from None
    except OSError as error:
        raise UsageError(f"{path}: cannot be written ({error.strerror}).\nGive another path.") from None
    return len(rows)


def _row(db: Connection, agent: str, task: str, number: int) -> dict[str, str]:
    one = listing.claims(db, agent, task)[number]
    page = pages.load(db, one.page or "")
    assert page is not None
    cells = (one.text, one.context, "", _source(page.text, one.claim), page.title, one.url or "")
    return dict(zip(_COLUMNS, map(_cut, cells), strict=True))


def _source(text: str, claim: Claim) -> str:
    """The whole page if a cell can hold it, else the parts that bear on the claim."""
    if _cut(text) == text:
        return text
    passages = Evidence(text).excerpt([claim], _LOOK).passages
    return "\n".join(f"[…]\n{p.heading}\n{p.text}" if p.after_gap else p.text for p in passages)


def _cut(text: str) -> str:
    return text.encode("utf-16-le")[: 2 * _CELL].decode("utf-16-le", "ignore")
