"""The bundled example, which must never mix with a user's own results."""

from dataclasses import replace
from pathlib import Path
from sqlite3 import Connection

from drb_async.errors import UsageError
from drb_async.settings import Settings
from drb_async.store import notes, reports, work

FOLDER = Path(__file__).parent.parent / "example"


def with_example(settings: Settings) -> Settings:
    if not settings.example:
        return settings
    return replace(
        settings,
        reports=(FOLDER / "reports",),
        tasks=FOLDER / "tasks.jsonl",
        reference=str(FOLDER / "reference.jsonl"),
        pages=FOLDER / "pages.jsonl",
        offline=True,
    )


def keep_apart(db: Connection, settings: Settings) -> None:
    """Real reports take the example's place. The example takes nobody's."""
    holds_example = notes.read(db).example
    if settings.example and not holds_example and reports.agents(db):
        raise UsageError(f"{settings.out} holds results of your own.\nAdd --out results-example.")
    if holds_example and not settings.example:
        work.clear(db)
    with notes.editing(db) as kept:
        kept.example = settings.example
