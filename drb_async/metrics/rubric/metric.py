"""The rubric metric, from its options to one report's score."""

from collections.abc import Iterator, Mapping, Sequence
from sqlite3 import Connection

from msgspec.structs import replace

from drb_async.benchmarks import OnDownload, leaks
from drb_async.benchmarks.checklists import BY_SUITE, is_clipped
from drb_async.benchmarks.graders import GRADERS
from drb_async.errors import UsageError
from drb_async.judges.models import origin
from drb_async.metrics.context import Assignment, Context, Setup
from drb_async.metrics.protocol import Family, Metric, lack_of_large_model
from drb_async.metrics.rubric import judging, official
from drb_async.metrics.rubric.arithmetic import RubricScore
from drb_async.metrics.rubric.figures import RubricMeasure
from drb_async.metrics.rubric.panel import RubricPanel
from drb_async.records.calls import Load
from drb_async.records.reports import Report
from drb_async.records.scores import JudgedCriterion, Method, Model, ProtocolName
from drb_async.reports.markdown import extraction
from drb_async.settings import Settings
from drb_async.store.listing import StoredReport, StoredTask


class _RubricFamily(Family):
    name, title, holds, size = "rubric", "Rubric", "rubric verdicts", "large"
    judge_option, effort_option = "rubric_judge", "rubric_effort"
    borrows, panel = "race", RubricPanel

    def own_judge(self, suites: Sequence[str]) -> Model | None:
        return next((BY_SUITE[suite].judge for suite in suites if suite in BY_SUITE), None)

    def method(self, settings: Settings, protocol: ProtocolName, judge: Model, old: Method | None) -> Method:
        return Method(protocol, judge)

    def for_suites(self, setup: Setup, suites: Sequence[str], on_download: OnDownload | None) -> Setup:
        method, used = setup.method, [BY_SUITE[suite] for suite in suites if suite in BY_SUITE]
        if method.protocol != "official":
            return setup
        notices = [
            f"{one.title} has only the fast protocol, since its judge is retired."
            if one.judge is None
            else f"{one.title}'s own judge is {one.judge}. This --out has {method.judge} for all."
            for one in used
            if one.judge is None or origin(method.judge) != str(one.judge)
        ]
        graders = {suite: GRADERS[suite].prompt(on_download) for suite in suites if suite in GRADERS}
        method = method if graders else replace(method, protocol="fast")
        return Setup(method, notices=tuple(notices), graders=graders)


class Rubric(Metric):
    name, title, family, detail = "rubric", "Rubric", _RubricFamily(), RubricScore
    measures = (RubricMeasure(),)
    needs_tasks = has_criteria = True

    def obstacle(self, method: Method) -> str:
        return lack_of_large_model(method, "A checklist", "--rubric-judge")

    def applies(self, task: StoredTask) -> bool:
        return task.has_checklist

    def review(self, db: Connection, tasks: Sequence[StoredTask], near: Mapping[str, str]) -> list[str]:
        if tasks and near:  # that report would get no checklist, and its agent a 0 on the task
            raise UsageError(next(iter(near.values())))
        return []

    def identity(self, method: Method) -> object:
        theirs = official.VERSION, [grader.revision for grader in GRADERS.values()]
        ours = extraction.version(), judging.VERSION, judging.PROMPTS
        return ours, theirs if method.protocol == "official" else None

    def inputs(self, method: Method, task: StoredTask, report: StoredReport, *, is_reference: bool) -> object:
        return task.checklist_digest, task.suite, leaks.VERSION  # counted again from cached verdicts

    def estimate(self, assignment: Assignment) -> Iterator[Load]:
        yield _questions(assignment).expected_load(assignment.method.judge, "standard")

    async def score(self, context: Context) -> RubricScore:
        task, tier = context.task, context.services.settings.tier
        verdicts = await _questions(context).ask(context.judge, context.job, tier)
        return RubricScore(tuple(verdicts), is_clipped(task.suite), leaks.leaks(task, context.claims))

    def criteria(self, detail: RubricScore, report: Report) -> Iterator[JudgedCriterion]:
        for one in detail.criteria:
            yield JudgedCriterion(
                group=one.group,
                criterion=one.criterion,
                weight=one.weight,
                verdict=one.verdict,
                reason=one.reason,
                passages=one.passages,
                evidence="\n".join(report.article[start:end] for start, end in one.spans),
            )


def _questions(assignment: Assignment) -> judging.Questions | official.OfficialQuestions:
    task = assignment.task
    assert task.checklist
    if grader := assignment.setup.graders.get(task.suite):
        return official.BY_SUITE[task.suite](grader, task.prompt, task.checklist, assignment.report)
    return judging.Questions(task.prompt, task.checklist, assignment.report)
