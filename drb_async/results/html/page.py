"""Writes report.html. It holds the leaderboard, its styles and its code, so it can be sent on alone."""

import hashlib
from base64 import b64encode
from collections import Counter, defaultdict
from pathlib import Path
from sqlite3 import Connection
from urllib.parse import urlencode

import msgspec

from drb_async.errors import CAUSE_WORDS
from drb_async.results import leaderboard
from drb_async.results.display import counted
from drb_async.results.folder import Folder
from drb_async.results.html import accounts
from drb_async.results.html.files import UnreadByHost, write_agent, write_tasks
from drb_async.results.html.grids import grids
from drb_async.results.html.outcomes import LINK_WORDS, OUTCOMES, UNREAD
from drb_async.results.html.overview import sections
from drb_async.results.records import Summary
from drb_async.results.spending import dollars
from drb_async.results.tallies import Run

_HERE = Path(__file__).parent
_STYLES = ("base", "controls", "tables", "lists", "charts", "outcomes", "report", "evidence", "criteria")
# They become one module, so a name that one declares is known to the rest.
_SCRIPTS = (
    *("dom", "run", "parts", "blocks", "inline", "marking", "evidence", "reading", "criteria"),
    *("report", "search", "claims", "tasks", "agent", "router"),
)


def write_page(db: Connection, run: Run, summary: Summary, folder: Folder) -> None:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined  # only writing needs it

    unread: UnreadByHost = defaultdict(Counter)
    tasks, by_task = write_tasks(db, run, folder), grids(run, summary)
    # Names are never keys, since JavaScript gives some keys a meaning of its own.
    agents = [(agent, write_agent(db, run, agent, folder, unread)) for agent in run.reports]
    words = {"outcomes": OUTCOMES, "links": LINK_WORDS, "causes": CAUSE_WORDS}
    data = {"agents": agents, "tasks": tasks, "grids": by_task, **words}
    style, script = _joined("styles", _STYLES, "css"), _joined("scripts", _SCRIPTS, "js")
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
        claims=sum(files.outcomes.total() for _, files in agents),
        notes=leaderboard.method_notes(summary),
        sections=sections(summary),
        details=leaderboard.detail_tables(summary),
        unfinished=accounts.unfinished(db, by_task, tasks),
        unread=[outcome for outcome in OUTCOMES if outcome.name in UNREAD],
        hosts=accounts.worst_hosts(unread),
        failures=list(accounts.failure_tables(db)),
        spending=list(accounts.spending_tables(db)),
    )
    folder.write("report.html", [page.encode()])


def _joined(place: str, names: tuple[str, ...], suffix: str) -> str:
    return "\n".join((_HERE / place / f"{name}.{suffix}").read_text("utf-8") for name in names)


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
