"""Which task a report answers. The prompt decides, because files put the benchmark's ids on other prompts."""

from collections.abc import Iterable
from functools import cached_property

from msgspec import Struct

from drb_async.errors import UsageError
from drb_async.records.identity import task_key
from drb_async.records.reports import Report, Task
from drb_async.reports.likeness import PromptIndex, Subjects, difference, likeness, pairs_of
from drb_async.reports.tasks import language_of


class Match(Struct, frozen=True):
    task: Task
    notice: str = ""  # worth telling the user; starts with the report's place
    near: str = ""  # the prompt nearly matches a known task, so RACE is refused with this message
    kind: str = ""  # notices of one kind say the same of different reports
    off_subject: bool = False  # it was matched by its id alone, and reads like a report on something else


class Matcher:
    """Give it each report once. Where `known` has a prompt or an id twice, the earlier task wins."""

    def __init__(self, known: Iterable[Task]) -> None:
        self._known: dict[str, Task] = {}
        self._known_ids: dict[str, Task] = {}
        for task in known:
            self._known_ids.setdefault(_plain(task.id), self._known.setdefault(task.key, task))
        self._own: dict[str, Task] = {}
        self._own_ids: dict[str, list[Task]] = {}
        self._places: dict[tuple[str, str], str] = {}

    def match(self, report: Report) -> Match:
        match = self._by_prompt(report) if report.prompt.strip() else self._by_id(report)
        if (first := self._places.get((report.agent, match.task.key))) is not None:
            raise UsageError(
                f"{first} and {report.place} answer the same task ({_name(match.task)}).\n"
                "Keep one of the two reports, or move the second to another agent's file."
            )
        self._places[report.agent, match.task.key] = report.place
        return match

    @cached_property
    def _index(self) -> PromptIndex:
        return PromptIndex(self._known.values())

    @cached_property
    def _subjects(self) -> Subjects:
        return Subjects(task for task in self._known.values() if task.suite == "benchmark")

    def _by_prompt(self, report: Report) -> Match:
        key = task_key(report.prompt)
        if task := self._known.get(key):
            # A row without an id has its key for one.
            if _plain(report.id) == _plain(task.id) or key in (report.id, task.id):
                return Match(task)
            return Match(
                task,
                f"{report.place}: the id is {report.id}, but the prompt is that of {_name(task)}. "
                "The prompt decides.",
                kind="other id",
            )
        namesake = self._known_ids.get(_plain(report.id))
        if key not in self._own:
            self._own[key] = Task(key, report.id, report.prompt, "own", language_of(report.prompt))
            self._own_ids.setdefault(_plain(report.id), []).append(self._own[key])
        task = self._own[key]
        if near := self._index.nearest(report.prompt, namesake):
            return Match(
                task,
                near=f"{report.place}: the prompt nearly matches {_name(near)}, but not exactly.\n"
                f"{difference(near.prompt, report.prompt)}\n"
                "Copy the task's prompt into the report, or list this one in --tasks as a new task.",
                kind="near",
            )
        if namesake:
            return Match(
                task,
                f"{report.place}: the id is that of {_name(namesake)}, but the prompt is another, "
                "so it is scored as a task of your own.",
                kind="other prompt",
            )
        split = self._split_task(report, task)
        return Match(task, split, kind="split" if split else "")

    def _split_task(self, report: Report, task: Task) -> str:
        """Two agents' spellings of one prompt make two tasks, which `twins` keeps out of the ranking."""
        first = self._own_ids.get(_plain(report.id), [task])[0]
        if first is task or not likeness(pairs_of(first.prompt), pairs_of(task.prompt)):
            return ""
        return (
            f"{report.place}: another agent has a slightly different prompt under id {report.id}, "
            f"so these count as two tasks.\n{difference(first.prompt, task.prompt)}"
        )

    def _by_id(self, report: Report) -> Match:
        id = _plain(report.id)
        known, own = self._known_ids.get(id), self._own_ids.get(id, [])
        if known and own:
            return Match(
                known,
                f"{report.place}: with no prompt, it is taken for {_name(known)}, though another agent has "
                "a different prompt under that id. To mean that one, list it in --tasks.",
                kind="ambiguous id",
            )
        if known and known.suite == "benchmark":
            return Match(
                known,
                f"{report.place}: with no prompt, it is taken for {_name(known)} by its id alone. "
                "If it answers another prompt, list that in --tasks.",
                kind="id alone",
                off_subject=self._subjects.is_foreign(report.article, known),
            )
        if known or len(own) == 1:
            return Match(known or own[0])
        key = f"id:{id}"
        return Match(self._own.setdefault(key, Task(key, id, "", "own", language_of(report.article[:5000]))))


def _plain(id: str) -> str:
    """007.md answers task 7."""
    return id.lstrip("0") or "0" if id.isdecimal() else id


def _name(task: Task) -> str:
    return f"{'benchmark' if task.suite == 'benchmark' else 'your'} task {task.id}"
