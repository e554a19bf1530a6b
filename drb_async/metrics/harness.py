"""Measures that DeepResearch Bench publishes: their leaderboard's conditions, and their harness's files."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from sqlite3 import Connection
from typing import Any

from msgspec import Struct

from drb_async.benchmarks.drb import DRB, TASK_COUNT
from drb_async.errors import Unfinished
from drb_async.judges.models import origin, substitutes
from drb_async.metrics.measure import Measure, Run
from drb_async.records.calls import Job
from drb_async.records.reports import OWN, Report
from drb_async.records.scores import Model
from drb_async.reports.rows import Row

AS_WRITTEN = "Import the file as the harness wrote it, or remove that row."
NOT_OFFICIAL = "the protocol is not the official one"


def other_judges(run: Run, family: str, wanted: Model) -> Iterator[str]:
    """How the family's judge differs from that of the published figures."""
    method = run.methods[family]
    if method.judge.provider == "unknown":
        yield "the judge is unknown"
    elif (origin(method.judge), method.judge.effort) != (str(wanted), wanted.effort):
        yield f"the judge is not {wanted.name} at {wanted.effort} effort"
    if others := substitutes(method, run.judged_by[family]):
        yield f"{', '.join(others)} answered in place of {method.judge.name}"


class HarnessMeasure(Measure):
    published = (DRB.suite, OWN)  # with no benchmark at hand, its tasks pass for the user's own
    family: str
    leaderboard_judge: Model
    rows_file: str  # in NAME/AGENT/
    repeated_rows: str  # how a task counts when an imported file has it twice

    def not_comparable(self, run: Run, suite: str, ranked_tasks: int) -> Iterator[str]:
        method = run.methods.get(self.family)
        if method is None or method.protocol != "official":
            yield NOT_OFFICIAL
            return
        yield from other_judges(run, self.family, self.leaderboard_judge)
        yield from self.departures(run)
        if suite != DRB.suite:
            yield "the tasks are not known to be the benchmark's"
        elif ranked_tasks != TASK_COUNT:
            yield f"not all {TASK_COUNT} tasks are ranked"

    def is_leaderboard_judge(self, model: Model) -> bool:
        return origin(model) == str(self.leaderboard_judge)

    @abstractmethod
    def departures(self, run: Run) -> Iterator[str]:
        """How else a run under the official protocol differs from the leaderboard's."""

    def is_custom(self, run: Run) -> bool:
        """Whether the user's own data stands in for the benchmark's."""
        return False

    def listed(self, run: Run, agent: str) -> set[str]:
        """The tasks that the agent's files cover."""
        return set(run.judged(self.name, agent))

    @abstractmethod
    def row(self, db: Connection, run: Run, task: str, report: Report) -> dict[str, Any]:
        """A line of `rows_file`, but for its id and prompt."""

    @abstractmethod
    def means(self, db: Connection, run: Run, agent: str, tasks: Sequence[str]) -> str:
        """The text of NAME_result.txt."""

    @abstractmethod
    def read(self, db: Connection, job: Job, row: Row, *, repeated: bool) -> Struct | Unfinished | None:
        """Imports a line of `rows_file`. None passes it over."""

    def merged(self, outcomes: Sequence[Any]) -> Struct | Unfinished:
        """One result from a task's imported lines."""
        first: Struct | Unfinished = outcomes[0]
        return first
