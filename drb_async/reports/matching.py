"""Which task a report answers. The prompt decides, because files put the benchmark's ids on other prompts."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise, permutations
from os.path import commonprefix
from sqlite3 import Connection

from msgspec import Struct

from drb_async.errors import UsageError
from drb_async.records.identity import task_key
from drb_async.records.reports import OWN, Report, Task
from drb_async.reports.tasks import language_of
from drb_async.store import reports
from drb_async.store.listing import StoredReport, StoredTask

_TOKEN = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")
_NEAR = 0.8
_NEAR_WITH_THE_SAME_ID = 0.65  # one changed word takes two pairs, which is much of a short prompt
# An instruction was added to the prompt, or its end was cut off. Fewer pairs than this could be chance.
_CONTAINED, _FEWEST_CONTAINED = 0.9, 10
# A look-up reads only the rarest pairs' tasks, so that prompts from one template do not make it quadratic.
_RAREST, _MOST_TASKS, _CANDIDATES = 24, 32, 4
_CONTEXT, _SHOWN = 25, 70
_SUBJECT_WORD = re.compile(r"(?=([\u3400-\u9fff]{2}))|([^\W\d\u3400-\u9fff]{4,})")
# No real report of 775 had more than 7 of the benchmark's 100 prompts fit its opening better than its own.
_BETTER_FITS, _OPENING = 10, 20_000

Pairs = frozenset[str]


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
    def _index(self) -> "_PromptIndex":
        return _PromptIndex(self._known.values())

    @cached_property
    def _subjects(self) -> "_Subjects":
        return _Subjects(task for task in self._known.values() if task.suite != OWN)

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
            self._own[key] = Task(key, report.id, report.prompt, OWN, language_of(report.prompt))
            self._own_ids.setdefault(_plain(report.id), []).append(self._own[key])
        task = self._own[key]
        if near := self._index.nearest(report.prompt, namesake):
            return Match(
                task,
                near=f"{report.place}: the prompt nearly matches {_name(near)}, but not exactly.\n"
                f"{_difference(near.prompt, report.prompt)}\n"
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
        """Two agents' spellings of one prompt make two tasks, which are not ranked."""
        first = self._own_ids.get(_plain(report.id), [task])[0]
        if first is task or not _similarity(_pairs_of(first.prompt), _pairs_of(task.prompt)):
            return ""
        return (
            f"{report.place}: another agent has a slightly different prompt under id {report.id}, "
            f"so these count as two tasks.\n{_difference(first.prompt, task.prompt)}"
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
        if known and known.suite != OWN:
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
        return Match(self._own.setdefault(key, Task(key, id, "", OWN, language_of(report.article[:5000]))))


def _plain(id: str) -> str:
    """007.md and idx-7.md answer task 7."""
    id = re.sub(r"^idx-(?=\d+$)", "", id)
    return id.lstrip("0") or "0" if id.isdecimal() else id


def _name(task: Task) -> str:
    return f"{'your' if task.suite == OWN else task.suite} task {task.id}"


def answered_otherwise(
    db: Connection, tasks: Iterable[StoredTask], stored: Iterable[StoredReport]
) -> set[tuple[str, str]]:
    """(agent, task) where the agent has a report with that id and nearly that prompt, so left nothing out."""
    namesakes, agents = defaultdict(list), defaultdict(set)
    for task in tasks:
        namesakes[task.id].append(task.key)
    for report in stored:
        if report.characters:
            agents[report.task].add(report.agent)
    found = set()
    for keys in (keys for keys in namesakes.values() if len(keys) > 1):
        pairs = {key: _pairs_of(reports.load_task(db, key).prompt) for key in keys}
        for key, twin in permutations(keys, 2):
            if _similarity(pairs[key], pairs[twin], _NEAR_WITH_THE_SAME_ID):
                found |= {(agent, key) for agent in agents[twin] - agents[key]}
    return found


def _pairs_of(prompt: str) -> Pairs:
    """Neighbouring words, or Chinese characters, without case or punctuation."""
    tokens = _TOKEN.findall(unicodedata.normalize("NFKC", prompt).casefold())
    return frozenset(map(" ".join, pairwise(["", *tokens, ""])))


def _similarity(one: Pairs, other: Pairs, least: float = _NEAR) -> float:
    """0 unless the two nearly match, and then more for the closer."""
    shared, fewer = len(one & other), min(len(one), len(other))
    dice = 2 * shared / (len(one) + len(other))
    contained = fewer >= _FEWEST_CONTAINED and shared + 1 >= _CONTAINED * fewer
    return dice if dice >= least or contained else 0.0


class _Subjects:
    """Tells a report that is plainly not on a task's subject, by the words that set each prompt apart."""

    def __init__(self, tasks: Iterable[Task]) -> None:
        words = {task.key: _subject_words(task.prompt) for task in tasks}
        holders = Counter(word for own in words.values() for word in own)
        self._rare = {key: {word for word in own if holders[word] <= 2} for key, own in words.items()}

    def is_foreign(self, article: str, task: Task) -> bool:
        words = _subject_words(article[:_OPENING])
        fits = {key: len(rare & words) / len(rare) for key, rare in self._rare.items() if rare}
        return sum(fit > fits.get(task.key, 1) for fit in fits.values()) > _BETTER_FITS


def _subject_words(text: str) -> set[str]:
    return {pair or word[:6] for pair, word in _SUBJECT_WORD.findall(text.casefold())}


class _PromptIndex:
    def __init__(self, tasks: Iterable[Task]) -> None:
        self._tasks = [(task, _pairs_of(task.prompt)) for task in tasks]
        self._holders: dict[str, list[int]] = defaultdict(list)
        for number, (_, pairs) in enumerate(self._tasks):
            for pair in pairs:
                self._holders[pair].append(number)

    def nearest(self, prompt: str, suspect: Task | None) -> Task | None:
        """`suspect`, the task with the report's id, is always looked at."""
        pairs = _pairs_of(prompt)
        rarest = sorted((len(self._holders[pair]), pair) for pair in pairs if pair in self._holders)[:_RAREST]
        votes: Counter[int] = Counter()
        for holders, pair in rarest:
            for number in self._holders[pair][:_MOST_TASKS]:
                votes[number] += 1 + len(self._tasks) // holders
        candidates = [(suspect, _pairs_of(suspect.prompt))] if suspect else []
        candidates += [self._tasks[number] for number, _ in votes.most_common(_CANDIDATES)]
        scored = [
            (_similarity(pairs, theirs, _NEAR_WITH_THE_SAME_ID if task is suspect else _NEAR), task)
            for task, theirs in candidates
        ]
        score, best = max(scored, key=lambda found: found[0], default=(0.0, None))
        return best if score else None


def _difference(task: str, report: str) -> str:
    """Two lines that show both prompts from just before the first place where they differ."""
    prompts = [" ".join(task.split()), " ".join(report.split())]
    same = len(commonprefix([prompt.replace(" ", "") for prompt in prompts]))  # noqa: RUF071
    lines = []
    for name, prompt in zip(("task:  ", "report:"), prompts, strict=True):
        letters = [index for index, letter in enumerate(prompt) if letter != " "]
        at = letters[same] if same < len(letters) else len(prompt)
        start, end = max(at - _CONTEXT, 0), at + _SHOWN
        # Two prompts may differ only in a character that cannot be seen.
        shown = "".join(c if c.isprintable() else f"<U+{ord(c):04X}>" for c in prompt[start:end])
        lines.append(f"  {name} {'...' if start else ''}{shown}{'...' if prompt[end:] else ''}")
    return "\n".join(lines)
