"""The free preflight: what is left to do, and what it will take."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from sqlite3 import Connection
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from drb_async.benchmarks.leaks import leaks
from drb_async.hub.ledger import too_expensive
from drb_async.judges.judge import cache_key
from drb_async.judges.models import describe
from drb_async.judges.prices import Price
from drb_async.judges.providers import provider_of
from drb_async.judges.tokens import OUTSIZED
from drb_async.records.calls import MICRO, Load, Spending
from drb_async.records.reports import Anomaly, Extraction, Report, Task
from drb_async.records.scores import LOCAL, Model
from drb_async.reports.sources import read_claims
from drb_async.results.display import counted
from drb_async.results.records import Power
from drb_async.settings import Settings
from drb_async.store import ledger, pages, reports, work
from drb_async.sweep import costs
from drb_async.sweep.agenda import Scope, Work
from drb_async.sweep.prepare import pages_to_refetch
from drb_async.web.setup import reads_with_jina, uses_jina

# How far below and above the middle estimate calls, dollars and time may fall.
LOW, HIGH = 0.72, 1.42
# Assumed speeds. They have not been measured on a live service.
SECONDS_A_CALL, TOKENS_READ_A_SECOND, LOCAL_CLAIMS_A_SECOND, SECONDS_A_PAGE = 0.5, 20_000, 3, 3
TOKENS_WRITTEN_A_SECOND = {"large": 70, "small": 160}
READER_MICRO_DOLLARS_A_PAGE = 400
QUICK_PLAN_REPORTS = 24
_MOST_IDS = 5
_NUMBERING = "The numbering looks wrong, so claims may be checked against other pages than were meant."
_WARNINGS: dict[Anomaly, str] = {
    "no source zero": f"cites [0], but has no source 0. {_NUMBERING}",
    "past the list": f"cites a number past the end of its sources. {_NUMBERING}",
    "repeated number": f"gives one number to two sources. {_NUMBERING}",
    "from zero or one": "may count sources from [0], as its other reports do, but never cites [0], so "
    'they are read from [1]. To settle it, give the sources as {"0": URL, ...}.',
    "chatter": "has only chatter, such as a question, an apology or reasoning, which is scored as it is. "
    "Check that the file has the agent's last message, or pass --article-field.",
}

Mapper = Callable[..., Iterator[Any]]  # `map`, or one that uses more cores


class Range(Struct, frozen=True):
    low: float
    high: float


class AgentPlan(Struct):
    """One agent's reports that are still to be evaluated."""

    reports: int = 0
    claims: int = 0
    inherited_claims: int = 0
    unresolved_markers: int = 0
    uncited_sources: int = 0
    reports_without_citations: int = 0


class Plan(Struct, frozen=True):
    judges: dict[str, str]
    metrics: tuple[str, ...]
    reports: int  # selected and not empty
    reports_left: int
    tasks: int
    tasks_left: int
    calls: Range
    dollars: Range
    seconds: Range
    budget: float
    spent: float  # all that the cap counts
    unknown: float  # the part of `spent` that calls of unknown outcome hold, at their worst case
    tasks_covered: Range  # of those left, by what remains of the budget
    reserved: float  # the part of `spent` that batches and calls in flight hold, at their worst case
    free: bool  # nothing that could send a bill takes part
    batched: bool  # then `seconds` leaves out the wait for the provider
    # From here on a quick plan, which reads only a sample of the reports, holds nothing.
    agents: dict[str, AgentPlan] = {}
    urls: int = 0
    urls_to_fetch: int = 0
    busiest_hosts: list[tuple[str, int]] = []
    problems: list[str] = []  # with the input
    notices: list[str] = []  # about the judges
    power: Power | None = None  # once --out holds scores

    def spent_in_words(self) -> str:
        settled = self.spent - self.unknown - self.reserved
        return str(Spending.of_dollars(settled, self.unknown, self.reserved))


def make_plan(
    db: Connection,
    settings: Settings,
    scope: Scope,
    agenda: Sequence[Work],
    sample: int | None = None,
    mapped: Mapper = map,
) -> Plan:
    """With `sample`, reads about that many reports and scales up: the first tasks are a fair sample."""
    tally = _Tally(db, settings, scope)
    loaded: deque[tuple[Work, Task, list[Report]]] = deque()

    def load(one: Work) -> list[Report]:
        loaded.append((one, *reports.load_with_reports(db, one.task, one.agents())))
        return loaded[-1][2]

    for read in mapped(_read, map(load, agenda)):
        tally.add(*loaded.popleft(), read)
        if sample is not None and sum(agent.reports for agent in tally.agents.values()) >= sample:
            break
    scale = sum(len(one.todos) for one in agenda) / max(1, tally.todos)
    spending = ledger.spending(db)
    spent = spending.total / MICRO
    dollars = _range(scale * tally.cost() / MICRO)
    left = max(0.0, settings.budget - spent)
    covered = [
        len(agenda) if need <= left else int(len(agenda) * left / need)
        for need in (dollars.high, dollars.low)
    ]
    plan = Plan(
        judges={family: describe(method) for family, method in scope.methods.of.items()},
        metrics=scope.methods.metrics,
        reports=len(scope.reports(db)),
        reports_left=sum(len(one.agents()) for one in agenda),
        tasks=len(scope.tasks),
        tasks_left=len(agenda),
        calls=_range(scale * tally.calls),
        dollars=dollars,
        seconds=_range(tally.seconds(scale)),
        budget=settings.budget,
        spent=spent,
        unknown=spending.unknown / MICRO,
        tasks_covered=Range(*covered),
        reserved=spending.reserved / MICRO,
        free=tally.is_free(),
        batched=settings.tier == "batch" and tally.calls > 0,
    )
    if sample is not None:
        return plan
    return replace(
        plan,
        agents=dict(sorted(tally.agents.items())),
        urls=len(tally.urls),
        urls_to_fetch=tally.hosts.total(),
        busiest_hosts=tally.hosts.most_common(5),
        problems=[
            *tally.faults,
            *_warnings(tally.signs, follows_citations=bool(scope.methods.following_citations())),
            *(
                f"{agent} cites a blocked source or the benchmark in {counted(len(found), 'report')}, "
                f"such as {found[0]}."
                for agent, found in sorted(tally.leaks.items())
            ),
            *(_unread_citations(tally.agents) if scope.methods.following_citations() else ()),
        ],
    )


def _warnings(signs: dict[tuple[str, Anomaly], list[str]], *, follows_citations: bool) -> Iterator[str]:
    for (agent, sign), ids in sorted(signs.items()):
        in_doubt = sign != "from zero or one" or (agent, "from zero") in signs
        if sign in _WARNINGS and in_doubt and (follows_citations or sign == "chatter"):
            named = ", ".join(sorted(ids, key=lambda id: (len(id), id))[:_MOST_IDS]) + (
                ", ..." if ids[_MOST_IDS:] else ""
            )
            yield f"{agent}, in {counted(len(ids), 'report')} (id {named}), {_WARNINGS[sign]}"


def _unread_citations(agents: dict[str, AgentPlan]) -> Iterator[str]:
    """A few of either are usual. Many suggest that the sources were lost on the way into the file."""
    advice = "See what `extract` finds; sources that stand beside the text need --sources-field."
    for name, agent in sorted(agents.items()):
        if 2 * agent.reports_without_citations > agent.reports:
            share = f"{agent.reports_without_citations:,} of {agent.reports:,}"
            yield f"{name}: no citation was found in {share} reports to evaluate. {advice}"
        elif 4 * agent.unresolved_markers > agent.claims:
            yield f"{name}: no URL for {counted(agent.unresolved_markers, 'citation marker')}. {advice}"


def _read(given: list[Report]) -> list[Extraction | str]:
    outcomes: list[Extraction | str] = []
    for report in given:
        try:
            outcomes.append(read_claims(report))
        except Exception as error:
            outcomes.append(f"{error!r:.200}")
    return outcomes


def _range(middle: float) -> Range:
    return Range(LOW * middle, HIGH * middle)


class _Tally:
    def __init__(self, db: Connection, settings: Settings, scope: Scope) -> None:
        self._db, self._settings, self._methods = db, scope.methods.fetching(settings), scope.methods
        self._metrics, self._follows_citations = scope.methods.loaded(), scope.methods.following_citations()
        self.agents: dict[str, AgentPlan] = {}
        self.faults: list[str] = []
        self.signs: dict[tuple[str, Anomaly], list[str]] = defaultdict(list)  # the ids of the reports
        self.leaks: dict[str, list[str]] = defaultdict(list)  # by agent: one for each report
        self.urls: set[str] = set()
        self._refetch = pages_to_refetch(db, settings, scope)
        self.hosts: Counter[str] = Counter()  # of the pages still to fetch
        self.todos = self._cost = 0
        self.calls = self._busy = self._longest = self._local = 0.0

    @cached_property
    def _prices(self) -> dict[Model, Price]:
        return {model: provider_of(model, self._settings).price() for model in self._methods.models()}

    def add(self, one: Work, task: Task, found: list[Report], outcomes: list[Extraction | str]) -> None:
        self.todos += len(one.todos)
        read = {}
        for report, outcome in zip(found, outcomes, strict=True):
            if isinstance(outcome, str):
                fault = f"a fault in drb_async will leave it unfinished ({outcome})"
                self.faults.append(f"{report.agent}, report {report.id}: {fault}.")
            else:
                read[report.agent] = outcome
                for sign in outcome.signs:
                    self.signs[report.agent, sign].append(report.id)
        for agent, whole in read.items():
            self._count(agent, whole)
            if leaked := leaks(task, whole.claims):
                self.leaks[agent].append(f"{leaked[0]:.200} in task {task.id}")
            # Of a report that was cut short, only the claims without an outcome are left to pay for.
            if self._settings.replicates == 1 and (done := work.checked_claims(self._db, agent, one.task, 0)):
                left = tuple(
                    claim
                    for n, claim in enumerate(whole.claims)
                    if n not in done or claim.page in self._refetch
                )
                read[agent] = replace(whole, claims=left)
        for todo, assignment in costs.assignments(one, task, found, read, self._methods):
            loads = [load for load in costs.loads(assignment, self._metrics) if not self._is_bought(load)]
            if not self._is_runaway(assignment.report, loads):
                for load in loads:
                    self._add_load(load, self._metrics[todo.metrics[0]].family.size)

    def _is_bought(self, load: Load) -> bool:
        endpoint = load.key and provider_of(load.model, self._settings).endpoint()
        return bool(load.key) and ledger.has_reply(self._db, cache_key(load.key, endpoint), load.key)

    def _is_runaway(self, report: Report, loads: list[Load]) -> bool:
        """`run` would refuse it, and leave the money to the others."""
        if len(report.article) <= OUTSIZED:
            return False
        spending, tier = ledger.spending(self._db), self._settings.tier
        unspent = int(self._settings.budget * MICRO) - spending.settled - spending.unknown
        paid = (load for load in loads if load.model in self._prices)
        cost = sum(costs.cost(load, self._prices[load.model], tier) for load in paid)
        if refusal := too_expensive(cost, unspent):
            fault = f"too expensive, and not in this estimate ({refusal.detail})"
            self.faults.append(f"{report.agent}, report {report.id}: {fault}.")
        return refusal is not None

    def is_free(self) -> bool:
        settings = self._settings
        # The workers of a cluster may have a key for the reader.
        reader = uses_jina(settings) or (settings.cluster and settings.fetcher == "auto")
        return {*self._methods.models()} <= {LOCAL} and (settings.offline or not reader)

    def cost(self) -> float:
        reader = reads_with_jina(self._settings) and not self._settings.offline
        return self._cost + reader * READER_MICRO_DOLLARS_A_PAGE * self.hosts.total()

    def seconds(self, scale: float) -> float:
        """The slowest of the judge's slots, the rate limit, the local judge and the busiest host."""
        settings = self._settings
        busiest = max(self.hosts.values(), default=0) * scale / settings.host_rps + SECONDS_A_PAGE
        return max(
            scale * self._busy / settings.concurrency + self._longest,
            scale * 60 * self.calls / settings.rpm if settings.rpm else 0,
            scale * self._local,
            busiest if self.hosts and not settings.offline else 0,
        )

    def _count(self, agent: str, extraction: Extraction) -> None:
        counts = self.agents.setdefault(agent, AgentPlan())
        inherited = sum(claim.inherited for claim in extraction.claims)
        counts.reports += 1
        counts.claims += len(extraction.claims) - inherited
        counts.inherited_claims += inherited
        counts.unresolved_markers += extraction.unresolved_markers
        counts.uncited_sources += extraction.uncited_sources
        counts.reports_without_citations += not extraction.claims
        if self._follows_citations:
            for url in {page for claim in extraction.claims if (page := claim.page)} - self.urls:
                self.urls.add(url)
                if url.startswith("http") and (url in self._refetch or pages.link_of(self._db, url) is None):
                    self.hosts[url.partition("://")[2].partition("/")[0].rpartition("@")[2]] += 1

    def _add_load(self, load: Load, size: str) -> None:
        if load.model.provider == "local":
            self._local += load.calls / LOCAL_CLAIMS_A_SECOND
        elif load.calls:
            busy = (
                SECONDS_A_CALL * load.calls
                + (load.tokens_in - load.cached) / TOKENS_READ_A_SECOND
                + costs.tokens_out(load) / TOKENS_WRITTEN_A_SECOND[size]
            )
            self.calls += load.calls
            self._busy += busy
            self._longest = max(self._longest, busy / load.calls)
            self._cost += costs.cost(load, self._prices[load.model], self._settings.tier)
