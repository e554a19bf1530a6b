"""What a family of metrics adds to report.html, beyond the tables and cards that every metric gets."""

from collections.abc import Callable, Collection, Sequence
from sqlite3 import Connection
from typing import Any, Protocol

# Stores content in a file that the page can `load`, named by a kind and an identity. Returns its name.
Write = Callable[[object, str, tuple[str, ...]], str]


class Panel(Protocol):
    """The data for the scripts and styles in its module's folder, which join the page.

    The page asks about each report of one agent, then about that agent, and last about the run.
    For an agent whose results have not changed it reads the answers from a cache, as JSON.
    `results/html/scripts/run.js` says what the scripts may add.
    """

    def __init__(self, db: Connection, metrics: Collection[str], write: Write) -> None: ...

    def report(self, agent: str, task: str, suite: str) -> object: ...

    def agent(self, agent: str) -> tuple[object, object]:
        """What the page gets, and what `run` will."""

    def run(self, agents: Sequence[Any]) -> object: ...
