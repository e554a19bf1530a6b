"""One task's coroutine. Single runs, batch passes, cluster workers and the reward evaluator all run it."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

import anyio
import msgspec
from msgspec import Struct

from drb_async.errors import Cause, StorageError, Unfinished
from drb_async.hub.hub import Hub, holding
from drb_async.judges.concurrency import attempt, each
from drb_async.judges.judge import Judge
from drb_async.judges.tokens import OUTSIZED
from drb_async.metrics.context import Assignment, Context, Services
from drb_async.records.calls import Job
from drb_async.records.scores import LOCAL
from drb_async.settings import Settings
from drb_async.sweep import costs
from drb_async.sweep.agenda import Todo, Work
from drb_async.sweep.methods import Methods
from drb_async.sweep.window import Extractor
from drb_async.web.web import Web

# The outcomes that are under way on one task, by agent, replicate and metric.
_Outcomes = Mapping[tuple[str, int, str], asyncio.Future[Struct | Unfinished]]


class Pipeline:
    def __init__(self, hub: Hub, settings: Settings, methods: Methods) -> None:
        self._hub, self._settings, self._methods, self._metrics = hub, settings, methods, methods.loaded()
        self.judges = {model: Judge(hub, model, settings) for model in methods.models() if model != LOCAL}
        self._services = Services(hub, Web(hub, methods.fetching(settings)), settings, self.judges)
        self._extractor = Extractor(settings.concurrency)
        self._warming: dict[object, tuple[int, asyncio.Event]] = {}  # by prefix: its first caller's rank

    async def run(self, work: Work) -> None:
        """Evaluates every agent's report on one task. What it cannot finish stays unfinished in run.db."""
        with suppress(StorageError):
            failure = await attempt(self._evaluate(work), f"Task {work.task}")
            # Any other cause says that the run is stopping, or that the cap does not reach this task.
            if failure and failure.cause is Cause.INTERNAL:
                for todo in work.todos:
                    await self._fail(todo, failure)

    def try_again(self) -> None:
        """Lets the next task request pages that earlier ones could not get."""
        self._hub.pages.unfetched.clear()
        self._services.web.try_again()

    async def close(self) -> None:
        with anyio.CancelScope(shield=True):
            await self._services.web.close()
            for judge in self.judges.values():
                await judge.close()

    async def _evaluate(self, work: Work) -> None:
        task, reports = await self._hub.results.load(work.task, work.agents())
        extractions = await self._extractor.extract(reports, work.rank)
        jobs: dict[str, list[tuple[Todo, Assignment]]] = defaultdict(list)
        estimates: Counter[Job] = Counter()
        for todo in work.todos:
            if isinstance(failure := extractions.get(todo.job.agent), Unfinished):
                await self._fail(todo, failure)
        for todo, assignment in costs.assignments(work, task, reports, extractions, self._methods):
            cost = self._estimate(assignment)
            if failure := await attempt(self._refuse_a_runaway(assignment, cost)):
                await self._fail(todo, failure)
            else:
                jobs[todo.job.purpose].append((todo, assignment))
                estimates[todo.job] = cost
        outcomes: _Outcomes = {
            (todo.job.agent, todo.job.replicate, name): asyncio.Future()
            for family in jobs.values()
            for todo, _ in family
            for name in todo.metrics
        }
        lease = await self._hub.calls.open_task(work.rank, list(estimates.items()))
        async with holding(self._hub, lease), anyio.create_task_group() as group:
            for family in jobs.values():
                group.start_soon(self._score_family, family, outcomes)

    async def _score_family(self, jobs: Sequence[tuple[Todo, Assignment]], outcomes: _Outcomes) -> None:
        first = jobs[0][1]
        family = self._metrics[first.metrics[0]].family
        if family.follows_citations and len(self._methods.setups) > 1:
            await self._extractor.let_others_start(first.job.rank)
        # One agent's call puts the shared prefix in the provider's cache, and then the others follow. In a
        # batch its turn is a whole round, so a task waits for it only once.
        prefix = family.name, first.task.prompt, first.task.reference
        if (earlier := self._warming.get(prefix)) and earlier[0] < first.job.rank:
            await earlier[1].wait()  # a trainer may send one prompt's rollouts in several calls
        elif family.shares_prefix(first.method) and not (self._settings.tier == "batch" and first.warm):
            self._warming[prefix] = _, warmed = first.job.rank, asyncio.Event()
            try:
                await self._score(*jobs[0], outcomes)
            finally:
                self._warming.pop(prefix, None)
                warmed.set()
            jobs, led = jobs[1:], outcomes[first.job.agent, first.job.replicate, first.metrics[0]].result()
            if isinstance(led, Unfinished) and led.cause is Cause.DEFERRED:
                for todo, _ in jobs:
                    _settle(outcomes, todo, led)
                return
        async with anyio.create_task_group() as group:
            for todo, assignment in jobs:
                group.start_soon(self._score, todo, assignment, outcomes)

    async def _score(self, todo: Todo, assignment: Assignment, outcomes: _Outcomes) -> None:
        """Stores each metric's result or failure. An exception that left here would cancel paid siblings."""
        job, results = todo.job, self._hub.results
        about = f"{job.agent}'s report on task {job.task}"
        outcome_of = partial(self._outcome_of, job, outcomes)
        context = Context(**vars(assignment), services=self._services, outcome_of=outcome_of)

        async def score(name: str) -> Struct | Unfinished:
            outcome = await attempt(self._metrics[name].score(context), about)
            outcomes[job.agent, job.replicate, name].set_result(outcome)
            return outcome

        async def score_all() -> None:
            await results.begin(job, todo.fingerprints)
            await attempt(each(score, todo.metrics))
            await results.finish(job, {name: await outcome_of(name) for name in todo.metrics})

        with suppress(StorageError):  # the run is stopping, and there is nowhere to record it
            if failure := await attempt(score_all(), about):
                _settle(outcomes, todo, failure)
                await attempt(self._fail(todo, failure))
        _settle(outcomes, todo, Unfinished(Cause.STORAGE))

    async def _outcome_of(self, job: Job, outcomes: _Outcomes, name: str) -> Struct | Unfinished:
        if under_way := outcomes.get((job.agent, job.replicate, name)):
            return await asyncio.shield(under_way)
        if (stored := await self._hub.results.detail(job, name)) is None:
            return Unfinished(Cause.PENDING, f"it needs {name}")
        return msgspec.json.decode(stored, type=self._metrics[name].detail)

    def _estimate(self, assignment: Assignment) -> int:
        loads = (load for load in costs.loads(assignment, self._metrics) if load.model in self.judges)
        return sum(costs.cost(load, self.judges[load.model].price, self._settings.tier) for load in loads)

    async def _refuse_a_runaway(self, assignment: Assignment, cost: int) -> None:
        """An outsized report must not take the budget from the others."""
        if len(assignment.report.article) > OUTSIZED:
            await self._hub.calls.refuse_if_too_expensive(cost)

    async def _fail(self, todo: Todo, failure: Unfinished) -> None:
        await self._hub.results.fail(todo.job, todo.fingerprints, failure)


def _settle(outcomes: _Outcomes, todo: Todo, failure: Unfinished) -> None:
    """So that no metric waits for one that will not come."""
    for name in todo.metrics:
        if not (outcome := outcomes[todo.job.agent, todo.job.replicate, name]).done():
            outcome.set_result(failure)
