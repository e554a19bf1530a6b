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
from drb_async.results.remedies import REMEDIES, RUN_AGAIN
from drb_async.results.spending import spending_table
from drb_async.store import status, unchecked, viewing
from drb_async.store.unchecked import UncheckedPage

_PAGES_SHOWN = 500  # for each cause. An offline run may lack every page
_SETTLED = "Run again with --refetch, or supply the page in --pages."


class Left(Struct, frozen=True):
    """One agent's reports that one cause left unfinished."""

    agent: str
    measures: list[str]
    tasks: list[ShownTask]
    example: str


class FailureGroup(Struct, frozen=True):
    cause: str
    remedy: str
    reports: list[Left]
    pages: list[UncheckedPage]
    more_pages: int


def unfinished(db: Connection, grids: Sequence[Grid], tasks: Sequence[ShownTask]) -> list[FailureGroup]:
    """A page can be unchecked though its report is ranked, so a cause may have pages and no reports."""
    reports, pages = _reports_left(db, grids, tasks), defaultdict(list)
    for page in unchecked.listed(db):
        pages[None if page.settled else str(page.cause)].append(page)

    def failure(cause: str | None, words: str, remedy: str) -> FailureGroup:
        own = pages[cause]
        return FailureGroup(words, remedy, reports[cause or ""], own[:_PAGES_SHOWN], len(own[_PAGES_SHOWN:]))

    causes = sorted(filter(None, {*reports, *pages}))
    found = [failure(c, CAUSE_WORDS.get(c, c), REMEDIES.get(c, RUN_AGAIN)) for c in causes]
    return [*found, failure(None, LINK_WORDS[Link.UNCHECKED], _SETTLED)] if None in pages else found


def _reports_left(db: Connection, grids: Sequence[Grid], tasks: Sequence[ShownTask]) -> dict[str, list[Left]]:
    groups: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
    for grid in grids:
        for row in grid.rows:
            for task, cell in row.cells.items():
                if cell.state == "unfinished":
                    groups[cell.note, row.agent].append((grid.title, task))
    problems, found = viewing.problems(db), defaultdict(list)
    for (cause, agent), cells in sorted(groups.items()):
        keys = {key for _, key in cells}
        own = [task for task in tasks if task.key in keys]
        example = next(filter(None, (problems.get((agent, task.key, cause)) for task in own)), "")
        found[cause].append(Left(agent, [*dict.fromkeys(title for title, _ in cells)], own, example))
    return found


def failure_tables(db: Connection) -> Iterator[Table]:
    if pages := status.pages_by_link(db):
        rows = ((LINK_WORDS[Link(link)], f"{size:,}") for link, size in pages.items())
        yield table("Stored pages", ("Outcome", "Pages"), rows)
    if attempts := status.failed_attempts(db):
        rows = ((problem.replace("_", " "), f"{size:,}") for problem, size in attempts.items())
        note = "A call that succeeded on a later attempt left nothing unfinished."
        yield table("Failed attempts at a judge", ("Problem", "Attempts"), rows, [note])


def spending_tables(db: Connection) -> Iterator[Table]:
    for column in ("agent", "purpose", "model"):
        if charges := status.charges_by(db, column):
            yield spending_table(column.title(), charges)
