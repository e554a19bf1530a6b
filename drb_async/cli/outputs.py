"""`report`, `import` and `export-pages`: commands that need no judge and no network."""

from pathlib import Path
from typing import Any

from drb_async.benchmarks import choice_of, find
from drb_async.cli.screen import say, show, warnings_shown
from drb_async.cli.text import print_lines
from drb_async.config import load_settings
from drb_async.reports.pages import page_row
from drb_async.results.footnotes import method_notes
from drb_async.results.headlines import headlines
from drb_async.results.leaderboard import tables
from drb_async.results.records import Summary
from drb_async.store import file, notes, pages
from drb_async.sweep.order import choose_baseline


def report(options: dict[str, Any]) -> int:
    everything = options.pop("all", False)
    settings = load_settings(options)
    with file.reading(settings.out) as db:
        baseline = notes.read(db).baseline
    if settings.combined or settings.baseline not in (None, baseline):
        with file.changing(settings.out) as db:
            choose_baseline(db, settings)
            with notes.editing(db) as kept:
                kept.combined = settings.combined or kept.combined
    return _publish(settings.out, everything=everything)


def import_results(options: dict[str, Any]) -> int:
    from drb_async.results.harness import import_results

    # drb.toml names the judges of new runs, which says nothing of who judged these.
    judges = {name: options.pop(name) for name in list(options) if name.endswith("judge")}
    source = options.pop("source")
    settings = load_settings(options)
    checkout = find(choice_of(settings.benchmark), download=bool(settings.benchmark))
    tasks = checkout.tasks() if checkout else []
    notices = import_results(Path(source), settings.out, judges, tasks)
    for notice in notices:
        say(notice, "yellow")
    return _publish(settings.out)


def export_pages(options: dict[str, Any]) -> int:
    with file.reading(load_settings(options).out) as db:
        print_lines(map(page_row, pages.every(db)))
    return 0


def show_results(summary: Summary, out: Path, *, everything: bool = False) -> None:
    if not (parts := headlines(summary)):
        say("\nNo report has a figure yet.")
        return
    show(*([*tables(summary), "", *method_notes(summary)] if everything else parts))
    say(f"\nThe evidence: {out / 'report.html'}\nEvery figure: {out / 'leaderboard.md'}")


def _publish(out: Path, *, everything: bool = False) -> int:
    from drb_async.results.outputs import write_outputs

    with warnings_shown():
        show_results(write_outputs(out), out, everything=everything)
    return 0
