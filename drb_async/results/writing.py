"""Which files a run has."""

from functools import partial
from itertools import chain
from sqlite3 import Connection

import msgspec

from drb_async.results import leaderboard
from drb_async.results.claims import claim_rows
from drb_async.results.criteria import criterion_rows
from drb_async.results.display import markdown, spreadsheet
from drb_async.results.folder import Folder, folder_names, json_lines
from drb_async.results.harness import write_harness_files
from drb_async.results.html.page import write_page
from drb_async.results.latex import latex
from drb_async.results.parts import Parts
from drb_async.results.records import Summary
from drb_async.results.summary import summary_of
from drb_async.results.tallies import read_run
from drb_async.store import unchecked


def write_files(db: Connection, folder: Folder, parts: Parts) -> Summary:
    run = read_run(db, parts.of)
    summary = summary_of(db, run)
    folder.write("summary.json", [msgspec.json.format(msgspec.json.encode(summary), indent=2), b"\n"])
    parts.write_lines("claims.jsonl", lambda agent: claim_rows(db, run.reports[agent].values()))
    parts.write_lines(
        "criterion_verdicts.jsonl", lambda a: criterion_rows(db, run.reports[a].values()), if_any=True
    )
    if missing := unchecked.listed(db):
        folder.write("unchecked.jsonl", json_lines(missing))
    places = folder_names(run.reports)
    for agent, place in places.items():
        write = partial(write_harness_files, db, run, agent, place, summary.suite, folder)
        parts.of(agent, write, "harness", place, summary.suite)
    for name, rows in chain(*(measure.files(db, run, places) for measure in run.measures.values())):
        if first := next(lines := json_lines(rows), None):
            folder.write(name, chain([first], lines))
    _write_for_people(summary, folder)
    write_page(db, run, summary, folder, parts)
    return summary


def _write_for_people(summary: Summary, folder: Folder) -> None:
    rows = leaderboard.rows(summary)
    folder.write("leaderboard.csv", [spreadsheet(list(rows[0]) if rows else ["agent"], rows)])
    folder.write("leaderboard.tex", [latex(summary).encode()])
    tables = [*leaderboard.tables(summary), *leaderboard.detail_tables(summary)]
    folder.write(
        "leaderboard.md", [markdown("Leaderboard", leaderboard.method_notes(summary), tables).encode()]
    )
