"""What a metric is. The sweep and the viewer know metrics only through these classes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from sqlite3 import Connection
from typing import Any, Protocol

from msgspec import Struct

from drb_async.benchmarks import OnDownload
from drb_async.judges.models import KEYS_IN_WORDS
from drb_async.judges.providers.provider import Size
from drb_async.metrics.context import Assignment, Context, Setup
from drb_async.metrics.measure import Measure
from drb_async.records.calls import Load
from drb_async.records.reports import Report
from drb_async.records.scores import LOCAL, NO_JUDGE, JudgedCriterion, Method, Model, ProtocolName
from drb_async.settings import Settings
from drb_async.store.listing import StoredReport, StoredTask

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


class Family(ABC):
    """Metrics that share a judge and its options, and are scored in one job for each report."""

    name: str
    title: str
    size: Size  # of the model that a provider gives it by default
    holds = "results"  # what a message calls its results
    judge_option, effort_option = "judge", "effort"  # fields of `Settings`
    borrows = ""  # the family whose judge it takes, if it is given none and has no `own_judge`
    follows_citations = False  # it reads every cited page
    panel: type[Panel] | None = None  # what it adds to report.html

    @abstractmethod
    def method(self, settings: Settings, protocol: ProtocolName, judge: Model, old: Method | None) -> Method:
        """`judge` is NO_JUDGE when no key is set. `old` is what the --out remembers."""

    def own_judge(self, suites: Sequence[str]) -> Model | None:
        """That of a benchmark's published figures. `suites` are those in use, the latest first."""
        return None

    def set_up(self, method: Method, settings: Settings, checkout: Callable[[], Path]) -> Setup:
        """`checkout` gives the official harness's folder, and may download it."""
        return Setup(method)

    def for_suites(self, setup: Setup, suites: Sequence[str], on_download: OnDownload | None) -> Setup:
        """Adds what the benchmarks in use call for."""
        return setup

    def shares_prefix(self, method: Method) -> bool:
        """Whether all agents' prompts on a task start alike, so that one call should go first."""
        return False


class Metric(ABC):
    name: str
    title: str
    family: Family
    detail: type[Struct]  # what `score` returns, and run.db keeps
    measures: tuple[Measure, ...] = ()  # its ranked tables, the first under its own name
    needs: tuple[str, ...] = ()  # the metrics whose results it reads
    needs_tasks = False  # it reads more of a task than the report's prompt
    has_criteria = False  # `criteria` gives some

    def obstacle(self, method: Method) -> str:
        """Why the method cannot give this metric, with the way out. Empty if it can."""
        return ""

    def applies(self, task: StoredTask) -> bool:
        return True

    def is_default(self, task: StoredTask) -> bool:
        """Whether it scores a task that it applies to even if --metrics does not name it."""
        return True

    def review(self, db: Connection, tasks: Sequence[StoredTask], near: Mapping[str, str]) -> list[str]:
        """Notices about the tasks, before money is spent. Raises UsageError for one that it cannot score.

        `near` describes, by task, a prompt that nearly matches a known one.
        """
        return []

    @abstractmethod
    def identity(self, method: Method) -> object:
        """Its prompts' text and its parsers' versions. Results with another are those of an older method."""

    def inputs(self, method: Method, task: StoredTask, report: StoredReport, *, is_reference: bool) -> object:
        """What a result rests on besides its report, method and pages. A change reopens the result."""
        return None

    @abstractmethod
    def estimate(self, assignment: Assignment) -> Iterable[Load]: ...

    @abstractmethod
    async def score(self, context: Context) -> Struct:
        """Raises Unfinished where there is no result. It is run again until it has one."""

    def criteria(self, detail: Any, report: Report) -> Iterable[JudgedCriterion]:
        """The lines of criterion_verdicts.jsonl for one result."""
        return ()


def lack_of_large_model(method: Method, subject: str, option: str) -> str:
    """The `obstacle` of a metric that the local judge cannot give."""
    if method.judge not in (LOCAL, NO_JUDGE):
        return ""
    return (
        f"{subject} needs a large model, and the local judge checks only citations.\n"
        f"Set {KEYS_IN_WORDS}, name one with {option}, or pass --metrics fact,audit."
    )
