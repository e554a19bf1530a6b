"""The rubric metric, from its options to one report's score."""

from collections.abc import Iterator, Mapping, Sequence
from sqlite3 import Connection

from drb_async.benchmarks.checklists import BY_SUITE, is_clipped
from drb_async.errors import UsageError
from drb_async.judges.models import KEYS_IN_WORDS
from drb_async.metrics.context import Assignment, Context
from drb_async.metrics.protocol import Family, Metric
from drb_async.metrics.rubric import judging, leaks
from drb_async.metrics.rubric.arithmetic import RubricScore
from drb_async.metrics.rubric.figures import RubricMeasure
from drb_async.records.calls import Load
from drb_async.records.scores import LOCAL, NO_JUDGE, Method, Model, Protocol
from drb_async.settings import Settings
from drb_async.store.listing import StoredReport, StoredTask


class _RubricFamily(Family):
    name, title, holds, size = "rubric", "Rubric", "rubric verdicts", "large"
    judge_option, effort_option = "rubric_judge", "rubric_effort"
    borrows = "race"

    def own_judge(self, benchmark: str) -> Model | None:
        return BY_SUITE[benchmark].judge if benchmark in BY_SUITE else None

    def method(self, settings: Settings, protocol: Protocol, judge: Model, old: Method | None) -> Method:
        return Method("fast", judge)


class RubricMetric(Metric):
    name, title, family, detail = "rubric", "Rubric", _RubricFamily(), RubricScore
    measures = (RubricMeasure(),)
    needs_tasks = True

    def obstacle(self, method: Method) -> str:
        if method.judge not in (LOCAL, NO_JUDGE):
            return ""
        return (
            "A checklist needs a large model, and the local judge checks only citations.\n"
            f"Set {KEYS_IN_WORDS}, name one with --rubric-judge, or pass --metrics fact,audit."
        )

    def applies(self, task: StoredTask) -> bool:
        return task.has_checklist

    def review(self, db: Connection, tasks: Sequence[StoredTask], near: Mapping[str, str]) -> list[str]:
        if tasks and near:  # that report would get no checklist, and its agent a 0 on the task
            raise UsageError(next(iter(near.values())))
        return []

    def identity(self, method: Method) -> object:
        return judging.VERSION, judging.PROMPTS, leaks.VERSION

    def inputs(self, method: Method, task: StoredTask, report: StoredReport, *, is_reference: bool) -> object:
        return task.checklist_digest, task.suite

    def estimate(self, assignment: Assignment) -> Iterator[Load]:
        yield _questions(assignment).expected_load(assignment.method.judge, "standard")

    async def score(self, context: Context) -> RubricScore:
        task, tier = context.task, context.services.settings.tier
        verdicts = await _questions(context).ask(context.judge, context.job, tier)
        cited = (claim.url for claim in context.claims if claim.url)
        return RubricScore(tuple(verdicts), is_clipped(task.suite), leaks.leaks(task, cited))


def _questions(assignment: Assignment) -> judging.Questions:
    task = assignment.task
    assert task.checklist
    return judging.Questions(task.prompt, task.checklist, assignment.report)
