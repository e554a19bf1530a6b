"""A random sample of a run's claims or criteria, for someone to label."""

from heapq import nsmallest
from pathlib import Path
from sqlite3 import Connection

from msgspec.structs import replace

from drb_async.errors import UsageError
from drb_async.metrics.citations.evidence import WIDER, EvidenceFinder
from drb_async.metrics.rubric.calibrate import sampled
from drb_async.records.identity import digest
from drb_async.records.reports import Claim
from drb_async.results.display import spreadsheet
from drb_async.store import file, listing, pages

# Excel cuts a cell at 32,767 UTF-16 units. This leaves room for line ends that grow to two.
_CELL = 30_000
_LOOK = replace(WIDER, whole_if_foreign=0)
_COLUMNS = ("claim", "context", "label", "source", "title", "url")


def write_sample(out: Path, path: Path, size: int, seed: int = 0, *, criteria: bool = False) -> int:
    """Returns how many rows it wrote. It shows neither verdict nor agent, which would sway the labels."""
    if size < 1:
        raise UsageError(f"A sample of {size} is empty.\nAsk for 1 or more; 200 gives about ±0.07.")
    if path.suffix.lower() != ".csv":
        raise UsageError(f"{path}: the sample is a CSV file.\nGive a name that ends in .csv.")
    with file.reading(out) as db:
        rows = sampled(db, size, seed) if criteria else _claims(db, size, seed)
    if not rows and criteria:
        raise UsageError(f"{out}: no report has been judged on a checklist.\nHave `run` do that first.")
    if not rows:
        raise UsageError(
            f"{out}: no claim has a verdict on a readable page.\n"
            "Have `run` judge citations first, or pass --criteria for those of checklists."
        )
    try:
        with path.open("xb") as sample:
            sample.write(spreadsheet([*{name: None for row in rows for name in row}], rows))
    except FileExistsError:
        raise UsageError(f"{path} exists, and may hold labels.\nGive another name, or remove it.") from None
    except OSError as error:
        raise UsageError(f"{path}: cannot be written ({error.strerror}).\nGive another path.") from None
    return len(rows)


def _claims(db: Connection, size: int, seed: int) -> list[dict[str, object]]:
    chosen = nsmallest(size, listing.judged_claims(db), key=lambda claim: digest(seed, *claim))
    return [_row(db, *claim) for claim in chosen]


def _row(db: Connection, agent: str, task: str, number: int) -> dict[str, object]:
    one = listing.claims(db, agent, task)[number]
    page = pages.load(db, one.page or "")
    assert page is not None
    cells = (one.text, one.context, "", _source(page.text, one.claim), page.title, one.url or "")
    return dict(zip(_COLUMNS, map(_cut, cells), strict=True))


def _source(text: str, claim: Claim) -> str:
    """The whole page if a cell can hold it, else the parts that bear on the claim."""
    if _cut(text) == text:
        return text
    passages = EvidenceFinder(text).excerpt([claim], _LOOK).passages
    return "\n".join(f"[…]\n{p.heading}\n{p.text}" if p.after_gap else p.text for p in passages)


def _cut(text: str) -> str:
    return text.encode("utf-16-le")[: 2 * _CELL].decode("utf-16-le", "ignore")
