"""The results of a run. `Summary` is summary.json, field for field."""

from typing import Literal

from msgspec import Struct

from drb_async.records.reports import Suite
from drb_async.records.scores import Family, Method, Metric

# What agents are ranked on. "absolute" is RACE's rubric on tasks with no reference.
Measure = Literal["race", "absolute", "fact", "audit", "combined"]


class Estimate(Struct, frozen=True):
    """A figure with its 95% interval and its coverage. Shares run from 0 to 1."""

    value: float | None = None  # None when there is nothing to divide by
    low: float | None = None  # the interval and the error need two tasks
    high: float | None = None
    error: float | None = None  # the standard error that comes from the choice of tasks
    tasks: int = 0  # the tasks that add to the divisor
    out_of: int = 0  # the divisor: tasks, pairs or statements


Figures = dict[str, Estimate]


class Difference(Struct, frozen=True):
    """One figure less another, paired by task. The interval is this pair's alone."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    p: float = 1.0
    significant: bool = False  # after allowing for all the differences tested with it


class Noise(Struct, frozen=True):
    """The headline figure under --replicates, on the tasks that every replicate finished."""

    tasks: int
    values: tuple[float, ...]
    mean: float
    deviation: float


class Standing(Struct, frozen=True):
    """One agent on one measure."""

    tasks: int = 0  # its reports that were judged
    ranked_tasks: int = 0
    missing: int = 0  # ranked tasks with no report or an empty one
    unfinished: dict[str, int] = {}  # tasks that we left, by cause
    unselected: int = 0  # tasks that no command has asked of this agent
    rank: int | None = None  # by the headline figure alone; `tied_with` says how much that means
    tied_with: tuple[str, ...] = ()
    figures: Figures = {}  # over the ranked tasks
    judged: Figures = {}  # over its own judged tasks, as in the official files
    by_language: dict[str, Figures] = {}  # the main figures, over the ranked tasks
    by_topic: dict[str, Figures] = {}
    noise: Noise | None = None


class Citations(Struct, frozen=True):
    """Totals over the reports whose citations were judged. A link counts once in each report."""

    reports: int
    citations: int  # pairs of a statement and a URL, without inherited ones
    links: int
    dead_links: int
    refused_links: int  # by our own guard
    blocked_links: int
    textless_links: int  # something answered, and gave no text to judge
    unresolved_markers: int | None  # None in an import: the harness does not count these
    uncited_sources: int | None
    reports_without_citation: int


class AgentSummary(Struct, frozen=True):
    race: Standing
    fact: Standing
    audit: Standing
    absolute: Standing | None
    combined: Standing | None
    reports: int  # not counting empty ones
    empty_reports: int
    mean_characters: float | None
    citations: Citations | None
    # For reports that `generate` wrote.
    model: str | None
    depth: int | None
    mean_searches: float | None
    same_maker_as: tuple[str, ...]  # the judges that come from the maker of `model`

    def on(self, measure: Measure) -> Standing:
        return getattr(self, measure) or Standing()


class Gap(Struct, frozen=True):
    ahead: str
    behind: str
    difference: Difference


class Ranking(Struct, frozen=True):
    figure: str  # the headline figure
    tasks: int  # ranked
    answered_tasks: int  # answered by some agent
    unfinished_tasks: int  # for some agent
    unselected_tasks: int  # for some agent
    order: tuple[str, ...]
    gaps: tuple[Gap, ...]


class Board(Struct, frozen=True):
    """The benchmark's tasks or the user's own. No figure mixes the two."""

    suite: Suite
    common_tasks: int  # ranked on every metric
    rankings: dict[Measure, Ranking]
    agents: dict[str, AgentSummary]


class Dollars(Struct, frozen=True):
    settled: float
    unknown: float  # calls that may have been billed, at their worst case
    reserved: float  # calls in flight and submitted batches, at their worst case
    budget: float | None


class Summary(Board, frozen=True):
    """Its own `Board` fields are the benchmark's tasks if there are any, and otherwise the user's."""

    own_tasks: Board | None  # only when there are both
    metrics: tuple[Metric, ...]
    protocol: str  # "fast" or "official"; "mixed" when RACE has one and the citations the other
    imported: bool
    judges: dict[Metric, str]  # it names the models that answered, if they are not the one asked for
    judged_by: dict[Family, tuple[str, ...]]  # the models behind the stored results, as they name themselves
    methods: dict[Family, Method]
    answered_by: dict[str, tuple[str, ...]]  # the model asked for, and those that really answered
    reference: str | None  # None for the benchmark's own
    reference_agent: str | None
    combined_weights: tuple[float, float] | None
    replicates: int
    comparable: bool  # with the public leaderboard
    not_comparable: dict[Metric, tuple[str, ...]]  # why not
    data: dict[str, str]  # SHA-256 by file name
    fetchers: dict[str, int]  # pages
    spent_usd: float  # what the cap counts
    spending: Dollars

    @property
    def boards(self) -> tuple[Board, ...]:
        return (self, self.own_tasks) if self.own_tasks else (self,)
