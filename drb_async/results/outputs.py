"""Rebuilds every output from run.db."""

from collections.abc import Iterator
from pathlib import Path
from sqlite3 import Connection

import msgspec

from drb_async.reports.tasks import rubric_row
from drb_async.results import leaderboard
from drb_async.results.claims import claim_rows
from drb_async.results.display import markdown, spreadsheet
from drb_async.results.folder import Folder, json_lines, publishing
from drb_async.results.html.page import write_page
from drb_async.results.official import write_official
from drb_async.results.records import Summary
from drb_async.results.summary import summary_of
from drb_async.results.tallies import Run, read_run
from drb_async.store import file, reports, unchecked


def write_outputs(out: Path) -> Summary:
    with file.reading(out):
        pass  # so that a mistyped --out is refused before anything is made in it
    # The view is taken under the lock, or an older one could be published over a newer.
    with publishing(out) as folder, file.reading(out) as db:
        run = read_run(db)
        summary = summary_of(db, run)
        folder.write("summary.json", [msgspec.json.format(msgspec.json.encode(summary), indent=2), b"\n"])
        folder.write("claims.jsonl", json_lines(claim_rows(db)))
        if missing := unchecked.listed(db):
            folder.write("unchecked.jsonl", json_lines(missing))
        write_official(db, run, summary, folder)
        if criteria := list(_criteria(db, run)):
            folder.write("criteria.jsonl", json_lines(criteria))
        _write_for_people(summary, folder)
        write_page(db, run, summary, folder)
    return summary


def _write_for_people(summary: Summary, folder: Folder) -> None:
    rows = leaderboard.rows(summary)
    folder.write("leaderboard.csv", [spreadsheet(list(rows[0]) if rows else ["agent"], rows)])
    tables = [*leaderboard.tables(summary), *leaderboard.detail_tables(summary)]
    folder.write(
        "leaderboard.md", [markdown("Leaderboard", leaderboard.method_notes(summary), tables).encode()]
    )


def _criteria(db: Connection, run: Run) -> Iterator[dict[str, object]]:
    """Those that are not the benchmark's, to edit and give back as --tasks."""
    for key in dict.fromkeys(key for own in run.reports.values() for key in own):
        if run.tasks[key].suite == "own" or run.tasks[key].rubric_generated:
            task = reports.load_task(db, key)
            if task.rubric:
                yield rubric_row(task, task.rubric)
