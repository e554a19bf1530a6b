"""--until-decided: which tasks each agent is judged on next, and when it stops."""

from collections.abc import Mapping
from sqlite3 import Connection

from msgspec.structs import replace

from drb_async.errors import UsageError
from drb_async.metrics.measure import Run
from drb_async.metrics.registry import find
from drb_async.results.display import counted
from drb_async.results.pairing import decision, tasks_ahead
from drb_async.results.ranking import Sheet, sheets
from drb_async.results.tallies import read_run
from drb_async.settings import Settings
from drb_async.store import notes
from drb_async.store.notes import Selection, Selections, Trial
from drb_async.sweep.agenda import Scope

_LEAST_STEP, _LEAST_BATCH = 2, 20


def first_metric(settings: Settings, scope: Scope) -> str:
    return next(iter(find((settings.metrics or ())[:1]) or scope.methods.metrics))


def begin_trials(db: Connection, settings: Settings, scope: Scope, baseline: str) -> tuple[Scope, list[str]]:
    """Records what is to be decided. Returns the most that it can take, and notices."""
    run, rivals, notices = read_run(db), scope.agents - {baseline}, []
    tables = [
        (suite, sheet, tuple(filter({*sheet.tasks}.__contains__, scope.tasks)))
        for suite in dict.fromkeys(run.tasks[task].suite for task in scope.tasks)
        for sheet in sheets(run, suite).values()
        if sheet.measure.metrics == (first_metric(settings, scope),)
        if baseline in sheet.cells and not rivals.isdisjoint(sheet.cells)
    ]
    if not tables:
        raise UsageError(
            f"--until-decided: no other agent answers the same tasks as {baseline}.\n"
            "Add the reports of the agent to compare with it."
        )
    suite, sheet, tasks = max(tables, key=lambda table: len(table[2]))
    if others := len(scope.tasks) - len(tasks):
        notices.append(
            f"The decision is on {counted(len(tasks), 'task')} of one table: {sheet.measure.title}, {suite}. "
            f"That leaves {others:,} not judged."
        )
    agents = sorted(rivals.intersection(sheet.cells))
    with notes.editing(db) as kept:
        kept.trials |= dict.fromkeys(agents, Trial(baseline, suite, sheet.measure.name, tasks, len(agents)))
    scope = replace(scope, only=dict.fromkeys([*agents, baseline], frozenset()))
    return Steps(db, settings, scope).needed(db), notices


class Steps:
    """Each step is finished before the next look, so what finishes first cannot sway a decision."""

    def __init__(self, db: Connection, settings: Settings, scope: Scope) -> None:
        kept = notes.read(db)
        self._scope, self._is_batch = scope, settings.tier == "batch"
        self._ends = dict.fromkeys(scope.only or (), 0)
        self._agents = [agent for agent in self._ends if agent != kept.baseline]
        self._trial = kept.trials[self._agents[0]]

    def next(self, db: Connection) -> Scope | None:
        """Nothing is tried twice, so an agent that waits for a failed task buys no more."""
        before, wanted = self._ends, self._wanted(db, whole=False)
        self._ends = {agent: max(end, wanted[agent]) for agent, end in before.items()}
        return self._between(before, self._ends) if self._ends != before else None

    def needed(self, db: Connection) -> Scope:
        """The most that the decisions can take."""
        return self._between({}, self._wanted(db, whole=True))

    def end(self, db: Connection) -> None:
        """Reports that no decision needs become "not selected"."""
        (run, _), selections, order = self._read(db), Selections(db), self._trial.tasks
        for metric in self._scope.methods.metrics:
            measures = [name for name, one in run.measures.items() if one.metrics == (metric,)]
            for agent, end in self._wanted(db, whole=True).items():
                given = {task for task, report in run.reports[agent].items() if report.characters}
                judged = {task for name in measures for task in run.judged(name, agent)}
                # A missing report is a 0 only as far as judging went, or it would outweigh the rest.
                last = max((place for place, task in enumerate(order) if task in judged), default=0)
                kept = frozenset({*order[:end], *judged, *({*order[:last]} - given)})
                if given.intersection(self._scope.tasks) - kept:
                    selections.replace(db, agent, metric, Selection(keys=kept))

    def _wanted(self, db: Connection, *, whole: bool) -> dict[str, int]:
        """How many tasks of the fair order each agent needs: for the next look, or at most."""
        (run, sheet), ends = self._read(db), {}
        for agent in self._agents:
            found = decision(run, sheet, agent)
            if found.outcome != "undecided":
                step = 0
            elif whole:
                step = found.out_of
            elif self._is_batch:  # a round may take a day, so they are few
                step = max(_LEAST_BATCH, found.reached)
            else:
                step = max(_LEAST_STEP, found.reached // 10, tasks_ahead(run, sheet, agent))
            ends[agent] = min(found.out_of, found.reached + step)
        return ends | {self._trial.baseline: max(ends.values())}

    def _between(self, starts: Mapping[str, int], ends: Mapping[str, int]) -> Scope:
        only = {
            agent: frozenset(self._trial.tasks[starts.get(agent, 0) : end]) for agent, end in ends.items()
        }
        return replace(self._scope, only=only)

    def _read(self, db: Connection) -> tuple[Run, Sheet]:
        run = read_run(db)
        return run, sheets(run, self._trial.suite)[self._trial.measure]
