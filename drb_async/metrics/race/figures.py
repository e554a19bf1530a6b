"""RACE's figures, the absolute score of tasks with no reference, and their rows in the harness's files."""

from collections.abc import Iterator, Mapping, Sequence
from sqlite3 import Connection
from statistics import fmean
from typing import Any, Literal

from drb_async.errors import Cause, Unfinished, UsageError
from drb_async.metrics.harness import AS_WRITTEN, HarnessMeasure
from drb_async.metrics.measure import Figure, Files, Measure, Ratio, ReportResults, Run, Strips, Tally, total
from drb_async.metrics.race.arithmetic import RaceScore
from drb_async.records.calls import Job
from drb_async.records.identity import public_id
from drb_async.records.reports import DIMENSIONS, OWN, Report
from drb_async.records.scores import Model
from drb_async.reports.fields import as_number
from drb_async.reports.rows import Row
from drb_async.reports.tasks import race_criteria_row
from drb_async.store import reports
from drb_async.store.listing import StoredTask

_WORDS = {  # title, heading and meaning
    "overall_score": (
        "Overall",
        "Overall",
        "a report's overall quality",
    ),
    "comprehensiveness": ("Comprehensiveness", "Compr.", "how fully the report covers the task"),
    "insight": ("Insight", "Insight", "the depth of its analysis"),
    "instruction_following": ("Instruction following", "Instr.", "how well it follows the instructions"),
    "readability": ("Readability", "Read.", "how easy it is to read"),
}
_LINES = {name: _WORDS[name][0].title() for name in DIMENSIONS} | {"overall_score": "Overall Score"}


def _figures(unit: Literal["mean", "out of ten"]) -> dict[str, Figure]:
    figures = {
        name: Figure(
            title=title,
            heading=heading,
            meaning=meaning,
            ratios=(Ratio(name),),
            unit=unit,
            places=2,
            main=True,
        )
        for name, (title, heading, meaning) in _WORDS.items()
    }
    figures["overall_answered"] = Figure(
        title="Answered only",
        heading="Answered",
        meaning="the overall score without missing reports",
        ratios=(Ratio("overall_score", "answered"),),
        unit=unit,
        places=2,
        shown="if missing",
        per_report=False,
    )
    return figures


def is_for_race(task: StoredTask) -> bool:
    """A task that brings only a checklist says how it is to be judged, so no criteria are bought for it."""
    return task.has_prompt and (task.has_race_criteria or task.has_reference or not task.has_checklist)


def _tally(report: ReportResults, *, relative: bool) -> Tally | None:
    if report.of["race"].unfinished:
        return None
    score = report.detail("race", RaceScore)
    if (score.relative is not None) != relative:
        return None
    return {"tasks": 1, "answered": 1, **(score.relative or score.absolute or {})}


class RaceMeasure(HarnessMeasure):
    name, title, metrics, family = "race", "RACE", ("race",), "race"
    figures, level = _figures("mean"), 0.5
    strips = Strips("RACE by dimension", "The dashed line at 50 is the reference.", DIMENSIONS)
    leaderboard_judge = Model("openai", "gpt-5.5", "medium")
    rows_file, repeated_rows = "raw_results.jsonl", "by the mean of its rows"

    def covers(self, run: Run, task: StoredTask) -> bool:
        return task.has_reference or run.imported

    def tally(self, report: ReportResults) -> Tally | None:
        return _tally(report, relative=True)

    def note(self, run: Run) -> str:
        if run.reference_agent:
            return f"The reference is {run.reference_agent}, which stands at 50 without being judged."
        return f"50 is as good as the reference{f', {run.reference}' if run.reference else ''}."

    def files(self, db: Connection, run: Run, folders: Mapping[str, str]) -> Files:
        """The criteria that are not the benchmark's, to edit and give back as --tasks."""
        answered = dict.fromkeys(key for own in run.reports.values() for key in own)
        keys = (
            key for key in answered if run.tasks[key].suite == OWN or run.tasks[key].race_criteria_generated
        )
        tasks = (reports.load_task(db, key) for key in keys)
        yield (
            "criteria.jsonl",
            (race_criteria_row(task, task.race_criteria) for task in tasks if task.race_criteria),
        )

    def departures(self, run: Run) -> Iterator[str]:
        method = run.methods[self.family]
        if method.cleaner and not self.is_leaderboard_judge(method.cleaner):
            yield f"the reports were not cleaned by {self.leaderboard_judge.name}"
        if method.skip_cleaning:
            yield "the reports were not cleaned"
        if self.is_custom(run):
            yield "the references are not the benchmark's"

    def is_custom(self, run: Run) -> bool:
        return run.reference is not None

    def row(self, db: Connection, run: Run, task: str, report: Report) -> dict[str, Any]:
        return {name: run.judged(self.name, report.agent)[task][name] for name in _LINES}

    def means(self, db: Connection, run: Run, agent: str, tasks: Sequence[str]) -> str:
        tallies = [run.judged(self.name, agent)[task] for task in tasks]
        return "".join(
            f"{title}: {total(tallies, name) / len(tasks):.4f}\n" for name, title in _LINES.items()
        )

    def read(self, db: Connection, job: Job, row: Row, *, repeated: bool) -> RaceScore | Unfinished:
        if row.find("error"):
            return Unfinished(Cause.PROVIDER, str(row.get("error"))[:200])
        return RaceScore({name: _score(row, name) for name in _WORDS})

    def merged(self, outcomes: Sequence[RaceScore | Unfinished]) -> RaceScore | Unfinished:
        found = [one.relative for one in outcomes if isinstance(one, RaceScore) and one.relative]
        return (
            RaceScore({name: fmean(one[name] for one in found) for name in _WORDS}) if found else outcomes[0]
        )


class AbsoluteMeasure(Measure):
    name, title, metrics = "absolute", "Absolute score (not RACE)", ("race",)
    figures = _figures("out of ten")
    strips = Strips(f"{title} by dimension", "From 0 to 10.", DIMENSIONS)

    def covers(self, run: Run, task: StoredTask) -> bool:
        return is_for_race(task) and not RACE.covers(run, task)

    def tally(self, report: ReportResults) -> Tally | None:
        return _tally(report, relative=False)

    def note(self, run: Run) -> str:
        return "These tasks have no reference, so this is the judge's weighted score from 0 to 10."

    def files(self, db: Connection, run: Run, folders: Mapping[str, str]) -> Files:
        for agent, folder in folders.items():
            yield f"absolute/{folder}/scores.jsonl", self._rows(db, run, agent)

    def _rows(self, db: Connection, run: Run, agent: str) -> Iterator[dict[str, object]]:
        """Under keys of their own, so that no script reads them as RACE."""
        for key, report in run.reports[agent].items():
            if scores := run.judged(self.name, agent).get(key):
                heading = {"id": public_id(report.id), "prompt": reports.load_task(db, key).prompt}
                yield heading | {f"absolute_{name}": scores[name] for name in _LINES}


RACE, ABSOLUTE = RaceMeasure(), AbsoluteMeasure()


def _score(row: Row, name: str) -> float:
    written = row.require(name)
    score = as_number(written)
    if not 0 <= score <= 1:
        raise UsageError(
            f'{row.place}: "{name}" is {str(written)[:40]}, not a score from 0 to 1.\n{AS_WRITTEN}'
        )
    return score
