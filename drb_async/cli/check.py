"""`check`."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlencode

import msgspec
from rich.console import Console
from rich.text import Text

from drb_async.api import checking
from drb_async.api.loop import Watch, run_blocking
from drb_async.api.running import finish
from drb_async.cli.progress import progress_shown
from drb_async.cli.screen import print_json, results_console, say, warnings_shown
from drb_async.config import load_settings
from drb_async.errors import UsageError
from drb_async.judges.models import LOCAL_IS_WEAKER
from drb_async.metrics.findings import ABOUT_A_LINK, KINDS, Finding, Findings
from drb_async.records.calls import MICRO
from drb_async.records.reports import Report
from drb_async.records.scores import LOCAL, Model
from drb_async.reports.sources import read_claims
from drb_async.results.display import counted
from drb_async.settings import Settings
from drb_async.sweep.ending import BAD_USAGE, COMPLETE, Ending
from drb_async.sweep.run_log import printable

BELOW_THRESHOLD = 1
MOST_OF_A_KIND, MOST_OF_A_LINK, WIDEST = 10, 2, 100
_COLOURS = {"contradicted": "red", "absent": "red", "dead": "red", "partial": "yellow", "uncited": "yellow"}
_OUTCOMES = {
    "absent": "not in the source",
    "partial": "partly supported",
    "dead": "with no working link",
    "walled": "on an unreadable page",
    "beyond_local": "beyond the local judge",
}
_Row = tuple[str, str, str]  # what stands in the margin, the text, and its style


def check(options: dict[str, Any]) -> int:
    name, as_json, everything = options.pop("file"), options.pop("json", False), options.pop("all", False)
    least = _share(options.pop("fail_under")) if "fail_under" in options else None
    settings = load_settings(options)
    if name == "-" and sys.stdin.isatty():
        say(f"Paste the report, then press {'Ctrl-Z and Enter' if sys.platform == 'win32' else 'Ctrl-D'}.")
    report = checking.read_one(name, settings, sys.stdin.buffer)
    claims = read_claims(report).claims
    cited = counted(len({claim.page for claim in claims if claim.page}), "source")
    say(f"Checking {'the pasted report' if name == '-' else name}, which cites {cited}.")
    with warnings_shown():
        ending, model, spent = run_blocking(partial(_judge, report, settings))
    judge = str(model) if model.name else f"the {model} judge"
    if ending.status == BAD_USAGE:
        raise UsageError(ending.message)

    out = settings.out / checking.FOLDER
    with_lines = Path(report.place).suffix.lower() in (".md", ".markdown", ".txt")
    found, task = checking.outcome(report, out, with_lines=with_lines)
    view = urlencode({"agent": report.agent, "task": task})
    page = f"{(out / 'report.html').resolve().as_uri()}#report?{view}"
    passed = None if least is None or found.grounded is None else found.grounded >= least
    if as_json:
        about = {"complete": ending.status == COMPLETE, "passed": passed, "judge": judge, "spent_usd": spent}
        print_json({"file": name, **about, "page": page, **msgspec.structs.asdict(found)})
    else:
        _show(found, sys.maxsize if everything else MOST_OF_A_KIND)
        caution = f" {LOCAL_IS_WEAKER}" * (model == LOCAL)
        say(f"Judged by {judge}, for ${spent:,.2f}.{caution}\nThe report with its evidence:\n  {page}", "dim")
    if ending.status != COMPLETE:
        say(ending.message, "yellow")
    if passed is False:
        say(f"Failed: {found.grounded:.1%} is under --fail-under {least:.1%}.", "red")
        return BELOW_THRESHOLD
    return ending.status


async def _judge(report: Report, settings: Settings, watch: Watch) -> tuple[Ending, Model, float]:
    async with checking.start(report, settings) as sweep:
        watch(sweep.hub)
        for notice in sweep.scope.methods.notices:
            say(notice, "dim")
        before = sweep.hub.ledger.spending.total
        async with progress_shown(sweep):
            ending, _ = await finish(sweep)
        [model] = sweep.scope.methods.models()
        return ending, model, (sweep.hub.ledger.spending.total - before) / MICRO


def _share(text: str) -> float:
    """80, 80% and 0.8 are the same."""
    found = re.fullmatch(r"(\d+(?:\.\d*)?|\.\d+) ?(%?)", text.strip())
    if not found or float(found[1]) > 100:
        raise UsageError(f"--fail-under: {text!r} is not a share. Give one such as 80% or 0.8.")
    return float(found[1]) / (100 if found[2] or float(found[1]) > 1 else 1)


def _show(found: Findings, most: int) -> None:
    console = results_console()
    for kind, title in KINDS.items():
        if not (entries := _entries([one for one in found.findings if one.kind == kind])):
            continue
        console.print(Text(f"\n{title} ({len(entries):,})", f"bold {_COLOURS.get(kind, '')}"))
        for place, entry in enumerate(entries[:most]):
            rows = list(_link_rows(entry, most) if kind in ABOUT_A_LINK else _claim_rows(entry))
            if place and len(rows) > 1:
                console.print()
            for row in rows:
                _print_row(console, *row)
        if entries[most:]:
            _print_row(console, "", f"… and {len(entries) - most:,} more, which --all shows", "dim")
    console.print()
    console.print(_verdict(found), soft_wrap=not console.is_terminal)


def _entries(findings: Sequence[Finding]) -> list[list[Finding]]:
    """A bad link stands once with its claims, and a bad claim once with its sources."""
    groups: dict[object, list[Finding]] = defaultdict(list)
    for one in findings:
        groups[one.url or one.marker if one.kind in ABOUT_A_LINK else (one.start, one.claim)].append(one)
    return list(groups.values())


def _claim_rows(entry: Sequence[Finding]) -> Iterator[_Row]:
    yield _place(entry[0]), entry[0].claim, "" if entry[0].kind == "uncited" else "bold"
    for one in entry:
        if one.quote:
            yield "closest" if one.kind == "absent" else "source", f"“{one.quote}”", "cyan"
        if one.reason:
            yield "why", one.reason, ""
        if one.url:
            yield "at", _address(one) + " (cited at a sentence nearby)" * one.inherited, "dim"


def _link_rows(entry: Sequence[Finding], most: int) -> Iterator[_Row]:
    yield "link", _address(entry[0]), "bold"
    if entry[0].reason:
        yield "why", entry[0].reason, ""
    shown = entry if most > MOST_OF_A_KIND else entry[:MOST_OF_A_LINK]
    yield from ((_place(one), one.claim, "dim") for one in shown)
    if rest := len(entry) - len(shown):
        yield "", f"… and {counted(rest, 'more claim')}", "dim"


def _place(finding: Finding) -> str:
    return f"line {finding.line}" if finding.line else "claim"


def _address(finding: Finding) -> str:
    url = finding.url or ""
    if not url.startswith("http"):
        url = unquote(url.removeprefix("source:"))
    return f"[{finding.marker}] {url}" if finding.marker not in ("", url) else url


def _print_row(console: Console, margin: str, words: str, style: str) -> None:
    """An address is never broken, so that it can be clicked."""
    text = Text(printable(" ".join(words.split())), style)
    wraps = console.is_terminal and margin not in ("at", "link")
    for line in text.wrap(console, max(20, min(console.width, WIDEST) - 12)) if wraps else [text]:
        line.rstrip()
        console.print(Text.assemble((f"{margin:>10}  ", "dim"), line), soft_wrap=True)
        margin = ""


def _verdict(found: Findings) -> Text:
    counts = dict(found.statements)
    if found.grounded is None:
        return Text("Too little is checked to give a figure.", "bold yellow")
    if not counts:
        return Text("No statement of fact was found.", "bold")
    grounded, total = counts.pop("grounded", 0), sum(found.statements.values()) - counts.get("unchecked", 0)
    head = f"Grounded in their sources: {grounded:,} of {counted(total, 'statement')} ({found.grounded:.0%})."
    rest = ", ".join(f"{count:,} {_OUTCOMES.get(outcome, outcome)}" for outcome, count in counts.items())
    tail = f"\nThe rest: {rest}." if rest else "" if found.findings else " Nothing wrong was found."
    return Text.assemble((head, "bold" if found.findings else "bold green"), tail)
