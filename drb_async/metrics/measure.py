"""How stored results become figures. Reports give tallies; a figure divides two of their sums."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from sqlite3 import Connection
from types import MappingProxyType
from typing import Any, Literal, Protocol, TypeVar

import msgspec
from msgspec import Struct

from drb_async.records.scores import Method
from drb_async.store import listing
from drb_async.store.listing import StoredClaim, StoredReport, StoredResult, StoredTask
from drb_async.store.notes import Selections, Trial

T = TypeVar("T")
Tally = Mapping[str, float]  # a count that is not there is 0
Files = Iterator[tuple[str, Iterable[object]]]  # each file's name in --out, and its JSON lines


class Missing(dict[str, float]):
    """The tally of a missing or empty report."""


class Ratio(Struct, frozen=True):
    count: str
    divisor: str = "tasks"
    weight: float = 1.0


class Figure(Struct, frozen=True, kw_only=True):
    title: str
    meaning: str  # one line, to follow the title or the heading and a colon
    ratios: tuple[Ratio, ...]  # added up
    # "share" counts things that are each 0 or 1; "mean" averages scores from 0 to 1; "any" has no bounds.
    unit: Literal["share", "mean", "out of ten", "count", "any"]
    places: int = 1
    heading: str = ""  # short: it gives the figure a column in the ranking
    # Or only if a report is missing, or if it is under 1 for some agent.
    shown: Literal["always", "if missing", "if under 1"] = "always"
    main: bool = False  # also given by language and by topic
    watched: bool = False  # like a fall in the headline, a fall in it makes `compare` say "worse"
    ranked: bool = False  # besides the headline, it has places and ties of its own
    signed: bool = False  # a "mean" whose scores may fall below 0
    per_report: bool = True  # false if for one report it repeats another figure

    @property
    def scale(self) -> int:
        """Shares and means of them are shown out of 100, as on the public leaderboard."""
        return 100 if self.unit in ("share", "mean") else 1

    def value(self, tallies: Sequence[Tally]) -> float | None:
        divisors = [total(tallies, ratio.divisor) for ratio in self.ratios]
        if not all(divisors):
            return None
        return sum(
            r.weight * (total(tallies, r.count) / d) for r, d in zip(self.ratios, divisors, strict=True)
        )


def total(tallies: Sequence[Tally], count: str) -> float:
    return math.fsum(tally.get(count, 0) for tally in tallies)


class ReportResults:
    """All that is stored about one report in one replicate."""

    def __init__(self, db: Connection, results: Sequence[StoredResult]) -> None:
        self._db, self._first = db, results[0]
        self.of: dict[str, StoredResult] = {result.metric: result for result in results}

    def detail(self, metric: str, kind: type[T]) -> T:
        return msgspec.json.decode(self.of[metric].detail or "{}", type=kind)

    @cached_property
    def claims(self) -> list[StoredClaim]:
        return listing.claims(self._db, self._first.agent, self._first.task, self._first.replicate)


class Run(Struct, frozen=True):
    """A run.db boiled down to one tally for each result, which is all that figures need."""

    metrics: tuple[str, ...]
    measures: dict[str, "Measure"]
    methods: dict[str, Method]  # by family
    judged_by: dict[str, tuple[str, ...]]  # by family: the models that really answered
    replicates: int
    reference: str | None  # the user's own: a file or an agent
    reference_agent: str | None
    fetchers: dict[str, int]  # cited pages
    tasks: dict[str, StoredTask]
    reports: dict[str, dict[str, StoredReport]]  # by agent, then by task in the order of ids
    selections: Selections
    tallies: dict[tuple[str, str, int], dict[str, Tally]]  # by measure, agent and replicate, then task
    unfinished: dict[tuple[str, str], dict[str, str]]  # causes, by metric and agent, then task
    answered_otherwise: set[tuple[str, str]]  # agent and task: it answered a slightly different prompt
    baseline: str | None
    trials: dict[str, Trial]

    @property
    def imported(self) -> bool:
        return any(method.imported for method in self.methods.values())

    def judged(self, measure: str, agent: str, replicate: int = 0) -> dict[str, Tally]:
        """Figures come from the first replicate, like claims.jsonl. The others measure its noise."""
        return self.tallies.get((measure, agent, replicate), {})


class Totals(Protocol):
    """Counts that describe an agent's reports, and rank nobody."""

    name: str  # their key in summary.json

    def of(self, run: Run, agent: str, tasks: Sequence[str]) -> Struct | None:
        """Its first field is `reports`, the number that it covers."""

    def cells(self, totals: Any) -> dict[str, float | None]:
        """By heading."""

    def notes(self, by_agent: Mapping[str, Any]) -> Iterator[str]: ...

    def cautions(self, by_agent: Mapping[str, Any]) -> Iterator[str]:
        """Those of the notes that must stand beside the headlines too."""


class Strips(Struct, frozen=True):
    """A chart of some figures on one axis, with a row for each agent."""

    title: str
    note: str
    figures: tuple[str, ...]
    funnel: bool = False  # each is a part of the one before


class Measure(ABC):
    """One ranked table. The statistics, the outputs and the terminal know a metric only through these."""

    name: str
    title: str
    metrics: tuple[str, ...]  # whose results it reads
    # The first is the headline, by which agents are ranked. It must be a mean over tasks: a pooled share
    # would rise when an agent leaves out its bad reports.
    figures: Mapping[str, Figure]
    missing: Tally = MappingProxyType({"tasks": 1})  # of a missing or empty report
    totals: Totals | None = None
    published: tuple[str, ...] = ()  # the suites whose public leaderboards have it
    level: float | None = None  # a value that charts mark with a line
    strips: Strips | None = None
    # a figure to plot against search depth, and against another
    scatter: tuple[str, str | None] | None = None

    @property
    def headline(self) -> str:
        return next(iter(self.figures))

    @property
    def missing_score(self) -> float:
        return self.figures[self.headline].value([self.missing]) or 0.0

    @abstractmethod
    def tally(self, report: ReportResults) -> Tally | None:
        """None if the report cannot be ranked on this measure, or not yet."""

    def covers(self, run: Run, task: StoredTask) -> bool:
        return True

    def over(self, tasks: Sequence[StoredTask]) -> "Measure":
        """Itself with the figures that these tasks call for, such as one for each group of their criteria."""
        return self

    def with_lowest(self, tallies: Sequence[Tally]) -> "Measure":
        """Where scores fall below 0, leaving a report out must not beat writing it."""
        lowered = copy.copy(self)
        lowered.missing = {
            count: min([value, *(tally.get(count, value) for tally in tallies)])
            for count, value in self.missing.items()
        }
        return lowered

    def missing_on(self, task: StoredTask) -> Missing:
        return Missing(self.missing)

    def note(self, run: Run) -> str:
        """What a reader must know besides each figure's meaning. `compare` says if it differs."""
        return ""

    def explain(self, tally: Tally) -> str:
        """The counts behind one report's headline."""
        return ""

    def not_comparable(self, run: Run, suite: str, ranked_tasks: int) -> Iterator[str]:
        """Why its figures may not stand beside the public leaderboard's."""
        yield f"the leaderboard has no {self.name}"

    def files(self, db: Connection, run: Run, folders: Mapping[str, str]) -> Files:
        """`folders` has a safe name for each agent. A file with no line is not written."""
        return iter(())
