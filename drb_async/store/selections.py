"""Which tasks the commands so far have asked of each agent, for each metric.

A task that was not asked for is neither unfinished nor, where the agent has no report, a 0.
"""

from collections.abc import Collection
from sqlite3 import Connection

from drb_async.store import listing, notes
from drb_async.store.listing import StoredTask
from drb_async.store.notes import Selection


class Selections:
    def __init__(self, db: Connection) -> None:
        self._of = notes.read(db).selections

    def cover(self, agent: str, metric: str, task: StoredTask) -> bool:
        """With nothing on record, as in an import, every task counts."""
        return agent not in self._of or any(one.covers(task) for one in self._of[agent].get(metric, ()))

    def replace(self, db: Connection, agent: str, metric: str, only: Selection) -> None:
        self._of[agent][metric] = [only]
        with notes.editing(db) as kept:
            kept.selections = self._of

    def add(self, db: Connection, new: Selection, agents: Collection[str], metrics: Collection[str]) -> None:
        """A choice that takes in all of an agent's reports replaces the earlier ones. Others add to them."""
        tasks, reports = {task.key: task for task in listing.tasks(db)}, listing.reports(db)
        begun: dict[str, dict[str, list[Selection]]] = {report.agent: {} for report in reports}
        for result in listing.results(db):
            begun[result.agent][result.metric] = [Selection()]
        self._of = {agent: self._of.get(agent, everything) for agent, everything in begun.items()}
        in_part = {report.agent for report in reports if not new.covers(tasks[report.task])}
        for agent in agents:
            for metric in metrics:
                earlier = self._of[agent].get(metric, []) if agent in in_part else []
                self._of[agent][metric] = list(dict.fromkeys([*earlier, new]))
        with notes.editing(db) as kept:
            kept.selections = self._of
