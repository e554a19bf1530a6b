"""One task's coroutine. Single runs, batch passes, cluster workers and the reward evaluator all run it."""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial

import anyio
from anyio.lowlevel import checkpoint
from msgspec.structs import replace

from drb_async.errors import Cause, StorageError, Unfinished
from drb_async.hub.gate import Gate
from drb_async.hub.hub import Hub, holding
from drb_async.judges.judge import Judge
from drb_async.judges.siblings import attempt
from drb_async.judges.tokens import OUTSIZED
from drb_async.metrics.citations.check import Checker, citation_judge
from drb_async.metrics.citations.official.extraction import extract_claims
from drb_async.metrics.citations.official.validation import Validator
from drb_async.metrics.race import arithmetic
from drb_async.metrics.race.judging import judge_report
from drb_async.metrics.race.official.cleaning import clean_report
from drb_async.metrics.race.official.scoring import score_report
from drb_async.metrics.race.rubric import generate_rubric
from drb_async.records.calls import Job
from drb_async.records.reports import Report, Rubric, Task
from drb_async.records.scores import CitationCounts, Family, RaceScore
from drb_async.settings import Settings
from drb_async.sweep import costs
from drb_async.sweep.agenda import Todo, Work
from drb_async.sweep.methods import Methods
from drb_async.sweep.reading import Reading, read_report
from drb_async.web.web import Web


class Pipeline:
    def __init__(self, hub: Hub, settings: Settings, methods: Methods) -> None:
        self._hub, self._settings, self._methods = hub, settings, methods
        self.judges = {m: Judge(hub, m, settings) for m in methods.models() if m.provider != "local"}
        self._web = Web(hub, methods.fetching(settings))
        # Extraction holds the event loop, so one task does it at a time and lets replies in between reports.
        self._extracting = Gate(1)
        if methods.is_official("citations"):
            self._validator = Validator(self._judge_of("citations"), self._web, methods.prompts)
        elif method := methods.of.get("citations"):
            judge = citation_judge(hub, self.judges.get(method.judge), method.evidence, settings.local_model)
            self._checker = Checker(hub, self._web, judge, method.evidence)

    async def run(self, work: Work) -> None:
        """Evaluates every agent's report on one task. What it cannot finish stays unfinished in run.db."""
        with suppress(StorageError):
            failure = await attempt(self._evaluate(work), f"Task {work.task}")
            # Any other cause says that the run is stopping, or that the cap does not reach this task.
            if failure and failure.cause is Cause.INTERNAL:
                await self._fail(work.todos, failure)

    async def _evaluate(self, work: Work) -> None:
        task, reports = await self._hub.results.load(work.task, work.agents())
        read = await self._extract(work, reports)
        work = replace(work, todos=tuple(todo for todo in work.todos if todo.job.agent in read))
        work = await self._without_runaways(work, task, read)
        lease = await self._hub.calls.open_task(work.rank, self._estimates(work, task, read))
        async with holding(self._hub, lease), anyio.create_task_group() as group:
            group.start_soon(self._race, work, task, read)
            if "race" in self._methods.of:
                # At the start, RACE calls fill the slots sooner than pages can. Fetching would slow the
                # tasks behind this one, so it lets a slot's worth of them be extracted first.
                async with self._extracting.slot(work.rank + self._settings.concurrency):
                    pass
            for todo in work.todos:
                if todo.job.purpose == "citations":
                    group.start_soon(
                        self._record, todo, partial(self._citations, todo, task, read[todo.job.agent])
                    )

    def try_again(self) -> None:
        """Lets the next task request pages that earlier ones could not get."""
        self._hub.pages.unfetched.clear()
        self._web.try_again()

    async def close(self) -> None:
        with anyio.CancelScope(shield=True):
            await self._web.close()
            for judge in self.judges.values():
                await judge.close()

    async def _extract(self, work: Work, reports: Sequence[Report]) -> dict[str, Reading]:
        """A report that cannot be read is left out, and recorded as unfinished."""

        async def extract(report: Report) -> Reading:
            await checkpoint()
            return read_report(report, self._methods)

        async with self._extracting.slot(work.rank):
            read = {
                r.agent: await attempt(extract(r), f"Reading report {r.id} of {r.agent}") for r in reports
            }
        for agent, outcome in read.items():
            if isinstance(outcome, Unfinished):
                await self._fail([todo for todo in work.todos if todo.job.agent == agent], outcome)
        return {agent: reading for agent, reading in read.items() if isinstance(reading, Reading)}

    async def _without_runaways(self, work: Work, task: Task, read: dict[str, Reading]) -> Work:
        """An outsized report that would take the budget from the others is recorded as unfinished."""
        outsized = {agent for agent, reading in read.items() if len(reading.report.article) > OUTSIZED}
        for job, cost in self._estimates(work, task, read) if outsized else ():
            if job.agent in outsized and (
                failure := await attempt(self._hub.calls.refuse_if_too_expensive(cost))
            ):
                await self._fail([todo for todo in work.todos if todo.job == job], failure)
                work = replace(work, todos=tuple(todo for todo in work.todos if todo.job != job))
        return work

    def _judge_of(self, family: Family) -> Judge:
        return self.judges[self._methods.of[family].judge]

    async def _citations(self, todo: Todo, task: Task, reading: Reading) -> CitationCounts:
        job, counts = todo.job, CitationCounts(reading.unresolved_markers, reading.uncited_sources)
        await self._hub.results.save_counts(job, counts)
        if self._methods.is_official("citations"):
            judge, prompts = self._judge_of("citations"), self._methods.prompts
            claims = await extract_claims(judge, job, prompts, task.language, reading.report, reading.claims)
            await self._hub.results.save_claims(job, claims)
            await self._validator.check_report(job, task.language, claims)
        else:
            await self._hub.results.save_claims(job, reading.claims)
            audit = "audit" in todo.metrics
            if failure := await self._checker.check_report(job, reading.claims, audit=audit):
                await self._hub.results.finish_early(job, "fact", counts)
                raise failure
        return counts

    async def _race(self, work: Work, task: Task, read: dict[str, Reading]) -> None:
        """One agent's call puts the shared prefix in the provider's cache, and then the others follow."""

        async def score(todo: Todo) -> Cause | None:
            return await self._record(todo, partial(self._race_score, todo, task, read[todo.job.agent]))

        todos = sorted((t for t in work.todos if t.job.purpose == "race"), key=lambda todo: todo.is_reference)
        # In a batch the first call's turn is a whole round, so a task waits for it only once.
        is_warm = self._settings.tier == "batch" and work.has_race_score
        # The harness's prompt has the report first, so its calls share no prefix.
        needs_warming = todos and not is_warm and not self._methods.is_official("race")
        if needs_warming and await score(todos.pop(0)) is Cause.DEFERRED:
            return
        async with anyio.create_task_group() as group:
            for todo in todos:
                group.start_soon(score, todo)

    async def _race_score(self, todo: Todo, task: Task, reading: Reading) -> RaceScore:
        if todo.is_reference and task.reference is not None:
            return arithmetic.of_the_reference()
        article = reading.cleaned
        if not article.strip():
            return arithmetic.of_nothing(has_reference=task.reference is not None)
        job, judge, prompts = todo.job, self._judge_of("race"), self._methods.prompts
        rubric = task.rubric or await self._new_rubric(judge, task, job.rank)
        if cleaner := self._methods.of["race"].cleaner:
            article = await clean_report(self.judges[cleaner], job, prompts, task.language, reading.report)
        # The harness's prompt compares two reports, so a task with no reference takes ours.
        if self._methods.is_official("race") and task.reference is not None:
            return await score_report(judge, job, prompts, task, rubric, article)
        return await judge_report(judge, job, task, rubric, article)

    async def _new_rubric(self, judge: Judge, task: Task, rank: int) -> Rubric:
        """Every agent's call asks for it, and the memo makes that one purchase."""
        rubric = await generate_rubric(judge, Job("", task.key, "criteria", rank), task)
        await self._hub.results.save_rubric(task.key, rubric)
        return rubric

    async def _record(
        self, todo: Todo, step: Callable[[], Awaitable[RaceScore | CitationCounts]]
    ) -> Cause | None:
        """Stores the step's result or its failure. An exception that left here would cancel paid siblings."""

        async def score() -> None:
            await self._hub.results.begin(todo.job, todo.metrics, todo.fingerprint)
            await self._hub.results.finish(todo.job, todo.metrics, await step())

        with suppress(StorageError):  # the run is stopping, and there is nowhere to record it
            if failure := await attempt(score(), f"{todo.job.agent}'s report on task {todo.job.task}"):
                await attempt(self._fail([todo], failure))
            return failure.cause if failure else None
        return Cause.STORAGE

    async def _fail(self, todos: Sequence[Todo], failure: Unfinished) -> None:
        for todo in todos:
            await self._hub.results.begin(todo.job, todo.metrics, todo.fingerprint)
            await self._hub.results.finish(todo.job, todo.metrics, failure)

    def _estimates(self, work: Work, task: Task, read: dict[str, Reading]) -> list[tuple[Job, int]]:
        expected: Counter[Job] = Counter()
        for todo, load in costs.loads(work, task, self._methods, read):
            judge = self.judges.get(load.model)
            expected[todo.job] += costs.cost(load, judge.price, self._settings.tier) if judge else 0
        return list(expected.items())
