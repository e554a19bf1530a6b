"""The rubric's figures: the score, the pass rate, each group, and leaks."""

from collections.abc import Iterable, Iterator, Sequence

from drb_async.benchmarks.checklists import BY_SUITE, DRB2, is_clipped
from drb_async.benchmarks.graders import GRADERS
from drb_async.metrics.harness import NOT_OFFICIAL, other_judges
from drb_async.metrics.measure import Figure, Measure, Missing, Ratio, ReportResults, Run, Strips, Tally
from drb_async.metrics.rubric.arithmetic import RubricScore, by_group, group_key, scale, weighted
from drb_async.store.listing import StoredTask

_MOST_COLUMNS = 4  # of groups, in the ranking


def group_title(group: str) -> str:
    title = group.replace("_", " ").strip() or group
    return title[:1].upper() + title[1:]


class RubricMeasure(Measure):
    name, title, metrics = "rubric", "Rubric", ("rubric",)
    published = tuple(BY_SUITE)

    def __init__(self, tasks: Sequence[StoredTask] = (), lowest: Tally = Measure.missing) -> None:
        self._has_grader = all(task.suite in GRADERS for task in tasks)
        signed = not all(is_clipped(task.suite) for task in tasks)
        groups = _groups((group for task in tasks for group in task.groups), signed=signed)
        self.missing = {"tasks": 1} | {count: lowest.get(count, 0) for count in ("score", *groups) if signed}
        self.figures = {
            "score": Figure(
                title="Score",
                heading="Score",
                meaning="the share of the checklist's points that a report earns; faults cost points",
                ratios=(Ratio("score"),),
                unit="mean",
                places=2,
                main=True,
                signed=signed,
            ),
            "pass_rate": Figure(
                title="Pass rate",
                heading="Pass",
                meaning="criteria met and faults avoided, whatever their weights",
                ratios=(Ratio("pass_rate"),),
                ranked=True,
                unit="mean",
                main=True,
            ),
            **groups,
            "score_answered": Figure(
                title="Answered only",
                heading="Answered",
                meaning="the score without missing reports",
                ratios=(Ratio("answered score", "answered"),),
                unit="mean",
                places=2,
                shown="if missing",
                per_report=False,
                signed=signed,
            ),
        }
        if any(task.suite == DRB2.suite for task in tasks):
            self.figures["blocked_rate"] = Figure(
                title="Blocked rate",
                heading="Blocked",
                meaning="criteria met only by citing the blocked source, which earn nothing",
                ratios=(Ratio("blocked_rate", "answered"),),
                unit="mean",
            )
        if any(task.suite in BY_SUITE for task in tasks):
            self.figures["leaks"] = Figure(
                title="Leaks",
                heading="Leaks",
                meaning="a report's citations of a blocked source or of the benchmark itself, on average",
                ratios=(Ratio("leaks", "answered"),),
                unit="count",
                places=2,
            )
        if groups:
            self.strips = Strips("Rubric by group", "Each on the tasks that have it.", tuple(groups)[:12])

    def over(self, tasks: Sequence[StoredTask]) -> "RubricMeasure":
        return RubricMeasure(tasks, self.missing)

    def covers(self, run: Run, task: StoredTask) -> bool:
        return task.has_checklist

    def missing_on(self, task: StoredTask) -> Missing:
        groups = [*map(group_key, task.groups)]
        lowest = {count: self.missing.get(count, 0) for count in ("score", *groups)}
        counted = {"tasks": 1} | {f"tasks {group}": 1 for group in groups}
        return Missing(counted if is_clipped(task.suite) else counted | lowest)

    def tally(self, report: ReportResults) -> Tally | None:
        if report.of[self.name].unfinished:
            return None
        result = report.detail(self.name, RubricScore)
        count, passed = len(result.criteria), sum(one.passed for one in result.criteria)
        tally = {
            "tasks": 1,
            "answered": 1,
            "criteria": count,
            "passed": passed,
            "score": result.score,
            "answered score": result.score,
            "pass_rate": passed / count,
            "leaks": len(result.leaks),
            "blocked_rate": sum(one.verdict == "blocked" for one in result.criteria) / count,
        }
        for key, places in by_group(result.criteria).items():
            if scale(verdicts := [result.criteria[place] for place in places]):
                tally |= {key: weighted(verdicts, clipped=result.clipped), f"tasks {key}": 1}
        return tally

    def note(self, run: Run) -> str:
        falls_back = run.methods[self.name].protocol == "official" and not self._has_grader
        return "These tasks have no official protocol, so they take the fast one." if falls_back else ""

    def explain(self, tally: Tally) -> str:
        return f"{tally['passed']:.0f} of {tally['criteria']:.0f} criteria passed"

    def not_comparable(self, run: Run, suite: str, ranked_tasks: int) -> Iterator[str]:
        if (benchmark := BY_SUITE.get(suite)) is None:
            yield "the checklists are not a benchmark's"
        elif benchmark.judge is None:
            yield f"the judge of {benchmark.title} is retired"
        elif run.methods[self.name].protocol != "official":
            yield NOT_OFFICIAL
        else:
            yield from other_judges(run, self.name, benchmark.judge)
            if ranked_tasks != benchmark.task_count:
                yield f"not all {benchmark.task_count} tasks are ranked"


def _groups(names: Iterable[str], *, signed: bool) -> dict[str, Figure]:
    titles = {group_key(name): group_title(name) for name in dict.fromkeys(names)}
    headings = {key: title.split()[0][:12] for key, title in titles.items()}
    if len({*headings.values()}) < len(titles):
        headings = titles
    return {
        key: Figure(
            title=title,
            heading=headings[key] if len(titles) <= _MOST_COLUMNS else "",
            meaning=f"the score on the group {title}",
            ratios=(Ratio(key, f"tasks {key}"),),
            ranked=True,
            unit="mean",
            signed=signed,
        )
        for key, title in titles.items()
    }
