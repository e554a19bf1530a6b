"""Writes report.html. It holds the leaderboard, its styles and its code, so it can be sent on alone."""

import hashlib
import inspect
from base64 import b64encode
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from sqlite3 import Connection
from urllib.parse import urlencode

import msgspec

from drb_async.benchmarks import title_of
from drb_async.errors import CAUSE_WORDS
from drb_async.metrics.measure import Run
from drb_async.metrics.protocol import Panel
from drb_async.metrics.registry import FAMILIES
from drb_async.results import leaderboard
from drb_async.results.display import counted
from drb_async.results.folder import Folder
from drb_async.results.html import accounts
from drb_async.results.html.files import write_agent, write_file, write_tasks
from drb_async.results.html.grids import grids
from drb_async.results.html.overview import leads, sections
from drb_async.results.html.pairs import write_pairs
from drb_async.results.parts import Parts
from drb_async.results.records import Summary
from drb_async.results.spending import dollars

_HERE = Path(__file__).parent
_STYLES = ("base", "controls", "tables", "charts", "report", "compare")
# They become one module, so a name that one declares is known to the rest, and to the panels.
_SCRIPTS = (
    *("dom", "run", "parts", "drawing", "saving"),
    *("blocks", "inline", "marking", "report", "tasks", "agent", "compare"),
)


def write_page(db: Connection, run: Run, summary: Summary, folder: Folder, parts: Parts) -> None:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined  # only writing needs it

    panels = {
        name: family.panel(db, run.metrics, partial(write_file, folder))
        for name, family in FAMILIES.items()
        if family.panel and name in run.methods
    }
    tasks, by_task = write_tasks(db, run, folder), grids(run, summary)
    made = {a: parts.of(a, partial(write_agent, db, run, a, folder, panels), "page") for a in run.reports}
    # Names are never keys, since JavaScript gives some keys a meaning of its own.
    agents = [(agent, shown) for agent, (shown, _) in made.items()]
    shared = {
        name: panel.run([counts[name] for _, counts in made.values()]) for name, panel in panels.items()
    }
    words = {"causes": CAUSE_WORDS, "suites": [(b.suite, title_of(b.suite)) for b in summary.boards]}
    data: dict[str, object] = {"agents": agents, "tasks": tasks, "grids": by_task, "panels": shared, **words}
    data |= {"pairs": write_pairs(run, summary, folder), "baseline": run.baseline}
    style, script = _style_and_script(panels.values())
    templates = Environment(
        loader=FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(address=_address, counted=counted, dollars=dollars, agents=run.reports)
    page = templates.get_template("page.html").render(
        policy=_policy(style, script),
        style=style,
        script=script,
        data=msgspec.to_builtins(data),
        summary=summary,
        tasks=tasks,
        notes=leaderboard.method_notes(summary),
        leads=leads(summary),
        sections=sections(run, summary),
        details=leaderboard.detail_tables(summary),
        unfinished=accounts.unfinished(db, by_task, tasks),
        failures=list(accounts.failure_tables(db)),
        spending=list(accounts.spending_tables(db)),
    )
    folder.write("report.html", [page.encode()])


def _style_and_script(panels: Iterable[Panel]) -> tuple[str, str]:
    def joined(files: Iterable[Path]) -> str:
        return "\n".join(file.read_text("utf-8") for file in files)

    style = joined(_HERE / f"styles/{name}.css" for name in _STYLES)
    script = joined(_HERE / f"scripts/{name}.js" for name in _SCRIPTS)
    for folder in (Path(inspect.getfile(type(panel))).parent for panel in panels):
        style += joined(sorted(folder.glob("*.css")))
        # A block keeps one panel's names from another's.
        script += f"{{\n{joined(sorted(folder.glob('*.js')))}}}\n"
    return style, script + joined([_HERE / "scripts/router.js"])


def _address(view: str, **query: str) -> str:
    return f"#{view}?{urlencode(query)}"


def _policy(style: str, script: str) -> str:
    """Only our own code runs, with the files that it asks for, and even it cannot turn text into markup."""

    def only(text: str) -> str:
        return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"

    return (
        f"default-src 'none'; style-src {only(style)}; script-src {only(script)} 'strict-dynamic'; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types details"
    )
