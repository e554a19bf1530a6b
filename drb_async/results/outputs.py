"""Rebuilds every output from run.db."""

from itertools import chain
from pathlib import Path

import msgspec

from drb_async.results import leaderboard
from drb_async.results.claims import claim_rows
from drb_async.results.criteria import criterion_rows
from drb_async.results.display import markdown, spreadsheet
from drb_async.results.folder import Folder, folder_names, json_lines, publishing
from drb_async.results.harness import write_harness_files
from drb_async.results.html.page import write_page
from drb_async.results.latex import latex
from drb_async.results.records import Summary
from drb_async.results.summary import summary_of
from drb_async.results.tallies import read_run
from drb_async.store import file, unchecked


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
        write_harness_files(db, run, summary.suite, folder)
        files = (measure.files(db, run, folder_names(run.reports)) for measure in run.measures.values())
        for name, rows in chain([("criterion_verdicts.jsonl", criterion_rows(db))], *files):
            if first := next(lines := json_lines(rows), None):
                folder.write(name, chain([first], lines))
        _write_for_people(summary, folder)
        write_page(db, run, summary, folder)
    return summary


def _write_for_people(summary: Summary, folder: Folder) -> None:
    rows = leaderboard.rows(summary)
    folder.write("leaderboard.csv", [spreadsheet(list(rows[0]) if rows else ["agent"], rows)])
    folder.write("leaderboard.tex", [latex(summary).encode()])
    tables = [*leaderboard.tables(summary), *leaderboard.detail_tables(summary)]
    folder.write(
        "leaderboard.md", [markdown("Leaderboard", leaderboard.method_notes(summary), tables).encode()]
    )
