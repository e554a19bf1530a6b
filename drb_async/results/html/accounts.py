"""What failed, and where the money went."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from sqlite3 import Connection

from msgspec import Struct

from drb_async.errors import CAUSE_WORDS
from drb_async.records.pages import LINK_WORDS, Link
from drb_async.results.display import Table, table
from drb_async.results.html.files import ShownTask
from drb_async.results.html.grids import Grid
from drb_async.results.spending import spending_table
from drb_async.store import status, unchecked, viewing

_PAGES_SHOWN = 15


class Left(Struct, frozen=True):
    """One agent's reports that one cause left unfinished."""

    cause: str
    agent: str
    measures: list[str]
    tasks: list[ShownTask]
    example: str


def unfinished(db: Connection, grids: Sequence[Grid], tasks: Sequence[ShownTask]) -> list[Left]:
    groups: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
    for grid in grids:
        for row in grid.rows:
            for task, cell in row.cells.items():
                if cell.state == "unfinished":
                    groups[cell.note, row.agent].append((grid.title, task))
    problems, found = viewing.problems(db), []
    for (cause, agent), cells in sorted(groups.items()):
        keys = {key for _, key in cells}
        own = [task for task in tasks if task.key in keys]
        example = next(filter(None, (problems.get((agent, task.key, cause)) for task in own)), "")
        measures = [*dict.fromkeys(title for title, _ in cells)]
        found.append(Left(CAUSE_WORDS.get(cause, cause), agent, measures, own, example))
    return found


def failure_tables(db: Connection) -> Iterator[Table]:
    if missing := unchecked.listed(db):
        lines = ((page.url, page.detail, f"{page.pairs:,}") for page in missing[:_PAGES_SHOWN])
        note = f"They enter no figure. unchecked.jsonl lists all {len(missing):,}."
        yield table("Unchecked pages", ("Page", "Why", "Pairs"), lines, [note])
    if pages := status.pages_by_link(db):
        rows = ((LINK_WORDS[Link(link)], f"{size:,}") for link, size in pages.items())
        yield table("Pages", ("Outcome", "Pages"), rows)
    if attempts := status.failed_attempts(db):
        rows = ((problem.replace("_", " "), f"{size:,}") for problem, size in attempts.items())
        note = "A call that succeeded on a later attempt left nothing unfinished."
        yield table("Failed attempts at a judge", ("Problem", "Attempts"), rows, [note])


def spending_tables(db: Connection) -> Iterator[Table]:
    for column in ("agent", "purpose", "model"):
        if charges := status.charges_by(db, column):
            yield spending_table(column.title(), charges)
