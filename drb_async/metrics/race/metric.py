"""RACE, from its options to one report's score."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from sqlite3 import Connection

from msgspec.structs import replace

from drb_async.benchmarks.drb import CRITERIA, DRB, REFERENCES
from drb_async.benchmarks.drb.harness import Stage, read_prompts
from drb_async.errors import UsageError
from drb_async.metrics.context import Assignment, Context, Setup
from drb_async.metrics.protocol import Family, Metric, lack_of_large_model
from drb_async.metrics.race import arithmetic, figures, judging, writing
from drb_async.metrics.race.arithmetic import RaceScore
from drb_async.metrics.race.official import cleaning, scoring
from drb_async.metrics.race.panel import RacePanel
from drb_async.records.calls import Job, Load
from drb_async.records.reports import RaceCriteria, Report
from drb_async.records.scores import JudgedCriterion, Method, Model, ProtocolName
from drb_async.reports.markdown import extraction
from drb_async.settings import Settings
from drb_async.store import listing, notes
from drb_async.store.listing import StoredReport, StoredTask


class _RaceFamily(Family):
    name, title, holds, size = "race", "RACE", "RACE scores", "large"
    judge_option, effort_option = "race_judge", "race_effort"
    panel = RacePanel

    def method(self, settings: Settings, protocol: ProtocolName, judge: Model, old: Method | None) -> Method:
        skip = bool(old and old.skip_cleaning) if settings.skip_cleaning is None else settings.skip_cleaning
        return Method(protocol, judge, skip_cleaning=skip)

    def set_up(self, method: Method, settings: Settings, checkout: Callable[[], Path]) -> Setup:
        if method.protocol != "official":
            return Setup(method)
        stages: tuple[Stage, ...] = ("score",) if method.skip_cleaning else ("clean", "score")
        prompts = read_prompts(checkout(), stages)
        method = replace(method, prompts=prompts.hash(stages))
        if method.skip_cleaning:
            return Setup(method, prompts)
        # The harness cleans with its RACE model, at low effort.
        judge = method.judge
        cleaner = judge if judge.effort in (None, "none", "minimal") else replace(judge, effort="low")
        return Setup(replace(method, cleaner=cleaner), prompts, prompts.outdated())

    def shares_prefix(self, method: Method) -> bool:
        return method.protocol != "official"  # the harness's prompt has the report first


class Race(Metric):
    name, title, family, detail = "race", "RACE", _RaceFamily(), RaceScore
    measures = figures.RACE, figures.ABSOLUTE
    needs_tasks = has_criteria = True

    def obstacle(self, method: Method) -> str:
        return lack_of_large_model(method, "RACE", "--race-judge")

    def is_default(self, task: StoredTask) -> bool:
        return figures.is_for_race(task)

    def review(self, db: Connection, tasks: Sequence[StoredTask], near: Mapping[str, str]) -> list[str]:
        own_reference = notes.read(db).reference is not None
        for task in tasks:
            if task.key in near:
                raise UsageError(f"{near[task.key]}\nFACT and the audit need no task: --metrics fact,audit.")
            if not task.has_prompt:
                agent = next(report.agent for report in listing.reports(db) if report.task == task.key)
                raise UsageError(
                    f"{agent}, report {task.id}: RACE needs its prompt, and no known task has that id.\n"
                    "List the prompts by id in --tasks FILE, or pass --metrics fact,audit."
                )
            if task.suite == DRB.suite and not (
                task.has_race_criteria and (task.has_reference or own_reference)
            ):
                lacking = REFERENCES if task.has_race_criteria else CRITERIA
                raise UsageError(
                    f"{lacking} has nothing for benchmark task {task.id}.\n"
                    "Pass a whole checkout as --benchmark, other tasks as --ids, or --metrics fact,audit."
                )
        notices = []
        if count := sum(not task.has_prompt for task in listing.tasks(db)):
            notices.append(
                f"RACE leaves out {count} of the tasks, for lack of a prompt. --tasks FILE can give one. "
                "For the faults of one report, try `check FILE`."
            )
        if count := sum(not task.has_race_criteria for task in tasks):
            notices.append(f"The RACE judge writes the criteria for {count} of your own tasks.")
        if count := sum(not task.has_reference for task in tasks):
            notices.append(
                f"With no reference, {count} of the tasks will get an absolute score, which is not RACE. "
                "--reference names a file or an agent."
            )
        return notices

    def identity(self, method: Method) -> object:
        official = scoring.VERSION if method.protocol == "official" else None
        return extraction.version(), judging.VERSION, judging.PROMPTS, writing.PROMPTS, official

    def inputs(self, method: Method, task: StoredTask, report: StoredReport, *, is_reference: bool) -> object:
        # The harness has a prompt for each language.
        return report.task_digest, is_reference, method.protocol == "official" and task.language

    def estimate(self, assignment: Assignment) -> Iterator[Load]:
        task, method, prompts = assignment.task, assignment.method, assignment.setup.prompts
        if assignment.is_reference:
            return
        article = _article(assignment)
        if not (task.race_criteria or assignment.warm):
            yield writing.expected_load(method.judge, task)
        if method.cleaner:
            whole = assignment.report.article
            yield cleaning.expected_load(method.cleaner, prompts, task.language, whole, article)
        if _takes_official_prompt(assignment):
            yield scoring.expected_load(method.judge, prompts, task, article)
        else:
            yield judging.expected_load(method.judge, assignment.job, task, article, warm=assignment.warm)

    async def score(self, context: Context) -> RaceScore:
        job, task, prompts = context.job, context.task, context.setup.prompts
        if context.is_reference and task.reference is not None:
            return arithmetic.of_the_reference()
        if not (article := _article(context)).strip():
            return arithmetic.of_nothing(has_reference=task.reference is not None)
        criteria = task.race_criteria or await _new_criteria(context)
        if cleaner := context.method.cleaner:
            judge = context.services.judges[cleaner]
            article = await cleaning.clean_report(judge, job, prompts, task.language, context.report)
        if _takes_official_prompt(context):
            return await scoring.score_report(context.judge, job, prompts, task, criteria, article)
        return await judging.judge_report(context.judge, job, task, criteria, article)

    def criteria(self, detail: RaceScore, report: Report) -> Iterator[JudgedCriterion]:
        for one in detail.criteria:
            yield JudgedCriterion(
                group=one.dimension,
                criterion=one.criterion,
                weight=one.weight,
                score=one.score,
                reference_score=one.reference_score,
                reason=one.analysis,
            )


def _article(assignment: Assignment) -> str:
    return assignment.report.article if assignment.method.skip_cleaning else assignment.extraction.cleaned


def _takes_official_prompt(assignment: Assignment) -> bool:
    """The harness's prompt compares two reports, so a task with no reference takes ours."""
    return assignment.method.protocol == "official" and assignment.task.reference is not None


async def _new_criteria(context: Context) -> RaceCriteria:
    """Every agent's job asks for it, and the cache makes that one purchase."""
    task = context.task
    job = Job("", task.key, "criteria", context.job.rank)
    written = await writing.write_criteria(context.judge, job, task)
    await context.services.hub.results.save_race_criteria(task.key, written)
    return written
