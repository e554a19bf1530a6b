"""The results of a run. `Summary` is summary.json, field for field."""

from typing import Any, Literal

from msgspec import Struct

from drb_async.metrics.measure import Figure
from drb_async.records.scores import Method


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


class Pairing(Struct, frozen=True):
    """One agent against another on one measure, on the tasks that are finished for both."""

    tasks: int
    stopped_early: bool  # by --until-decided, which the intervals then allow for
    won: int  # tasks, by the headline figure
    lost: int
    values: dict[str, tuple[float | None, float | None]]  # by figure: its own, and the other's
    differences: dict[str, Difference]


class Decision(Struct, frozen=True):
    """What --until-decided found for one agent."""

    outcome: Literal["better", "worse", "undecided"]
    baseline: str
    suite: str
    measure: str
    difference: Difference  # in the headline figure; the interval holds whenever the run stopped
    tasks: int  # that it rests on
    reached: int  # in the fair order, counting tasks that cannot be scored
    out_of: int


class Need(Struct, frozen=True):
    gain: float
    shown: str
    usual_tasks: int | None  # by which half of the runs have decided; None if the simulation ended first
    most_tasks: int | None  # nine in ten


class Power(Struct, frozen=True):
    """How many tasks --until-decided needs to find a gain."""

    title: str
    spread: float  # the standard deviation of two agents' difference on a task
    shown: str
    paired: bool  # false if it is guessed from single agents' scores
    simulated_tasks: int
    needs: tuple[Need, ...]


class Noise(Struct, frozen=True):
    """The headline figure under --replicates, on the tasks that every replicate finished."""

    tasks: int
    values: tuple[float, ...]
    mean: float
    deviation: float


class Place(Struct, frozen=True):
    rank: int
    tied_with: tuple[str, ...]


class Standing(Struct, frozen=True):
    """One agent on one measure."""

    tasks: int = 0  # its reports that were judged
    ranked_tasks: int = 0
    missing: int = 0  # ranked tasks with no report or an empty one
    unfinished: dict[str, int] = {}  # tasks that we left, by cause
    unselected: int = 0  # tasks that no command has asked of this agent
    rank: int | None = None  # by the headline figure alone; `tied_with` says how much that means
    tied_with: tuple[str, ...] = ()
    places: dict[str, Place] = {}  # on the further figures that are ranked
    figures: Figures = {}  # over the ranked tasks
    judged: Figures = {}  # over its own judged tasks, as in the official files
    by_language: dict[str, Figures] = {}  # the main figures, over the ranked tasks
    by_topic: dict[str, Figures] = {}
    noise: Noise | None = None
    from_baseline: Pairing | None = None


class AgentSummary(dict[str, Any]):
    """Besides these keys, it has each measure's `Standing` and its totals. Every key is an attribute too."""

    reports: int  # not counting empty ones
    empty_reports: int
    mean_characters: float | None
    # For reports that `generate` wrote.
    model: str | None
    depth: int | None
    mean_searches: float | None
    mean_seconds: float | None  # that the user's own agent took to write a report
    # The judges that come from the maker of `model`, or that its name hints at.
    same_maker_as: tuple[str, ...]

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]

    def on(self, measure: str) -> Standing:
        return self.get(measure) or Standing()


class Gap(Struct, frozen=True):
    ahead: str
    behind: str
    difference: Difference


class Ranking(Struct, frozen=True):
    title: str
    note: str
    figures: dict[str, Figure]  # what each one means
    figure: str  # the headline
    tasks: int  # ranked
    answered_tasks: int  # answered by some agent
    unfinished_tasks: int  # for some agent
    unselected_tasks: int  # for some agent
    order: tuple[str, ...]
    gaps: tuple[Gap, ...]
    missing: float = 0.0  # what a missing report scores
    length_correlation: float | None = None  # Spearman's, of the headline among the reports on one task

    @property
    def headline(self) -> Figure:
        return self.figures[self.figure]


class Board(Struct, frozen=True):
    """One benchmark's tasks, or the user's own. No figure mixes two."""

    suite: str
    common_tasks: int  # ranked on every metric
    rankings: dict[str, Ranking]
    agents: dict[str, AgentSummary]
    comparable: bool  # with its public leaderboard, on each metric that the leaderboard has
    not_comparable: dict[str, tuple[str, ...]]  # why not, by metric


class Dollars(Struct, frozen=True):
    settled: float
    unknown: float  # calls that may have been billed, at their worst case
    reserved: float  # calls in flight and submitted batches, at their worst case
    budget: float | None


class Summary(Board, frozen=True):
    """Its own `Board` fields are the first benchmark's tasks if there are any, and otherwise the user's."""

    own_tasks: Board | None  # only when there are both
    suites: dict[str, Board]  # further benchmarks
    metrics: tuple[str, ...]
    protocol: str  # "fast" or "official"; "mixed" when the metrics differ
    imported: bool
    judges: dict[str, str]  # it names the models that answered, if they are not the one asked for
    judged_by: dict[str, tuple[str, ...]]  # the models behind the stored results, as they name themselves
    methods: dict[str, Method]
    answered_by: dict[str, tuple[str, ...]]  # the model asked for, and those that really answered
    reference: str | None  # None for the benchmark's own
    reference_agent: str | None
    combined_weights: tuple[float, float] | None
    baseline: str | None
    decisions: dict[str, Decision]  # by agent
    replicates: int
    data: dict[str, str]  # SHA-256 by file name
    fetchers: dict[str, int]  # pages
    spent_usd: float  # what the cap counts
    spending: Dollars

    @property
    def boards(self) -> tuple[Board, ...]:
        return (self, *self.suites.values(), *filter(None, [self.own_tasks]))
