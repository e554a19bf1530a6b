"""Finding the prompt that another nearly equals, and showing how the two differ."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise
from os.path import commonprefix

from drb_async.records.reports import Task

_TOKEN = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")
_NEAR = 0.8
NEAR_WITH_THE_SAME_ID = 0.65  # one changed word takes two pairs, which is much of a short prompt
# An instruction was added to the prompt, or its end was cut off. Fewer pairs than this could be chance.
_CONTAINED, _FEWEST_CONTAINED = 0.9, 10
# A look-up reads only the rarest pairs' tasks, so that prompts from one template do not make it quadratic.
_RAREST, _MOST_TASKS, _CANDIDATES = 24, 32, 4
_CONTEXT, _SHOWN = 25, 70
_SUBJECT_WORD = re.compile(r"(?=([\u3400-\u9fff]{2}))|([^\W\d\u3400-\u9fff]{4,})")
# No real report of 775 had more than 7 of the benchmark's 100 prompts fit its opening better than its own.
_BETTER_FITS, _OPENING = 10, 20_000

Pairs = frozenset[str]


def pairs_of(prompt: str) -> Pairs:
    """Neighbouring words, or Chinese characters, without case or punctuation."""
    tokens = _TOKEN.findall(unicodedata.normalize("NFKC", prompt).casefold())
    return frozenset(map(" ".join, pairwise(["", *tokens, ""])))


def likeness(one: Pairs, other: Pairs, least: float = _NEAR) -> float:
    """0 unless the two nearly match, and then more for the closer."""
    shared, fewer = len(one & other), min(len(one), len(other))
    dice = 2 * shared / (len(one) + len(other))
    contained = fewer >= _FEWEST_CONTAINED and shared + 1 >= _CONTAINED * fewer
    return dice if dice >= least or contained else 0.0


class Subjects:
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


class PromptIndex:
    def __init__(self, tasks: Iterable[Task]) -> None:
        self._tasks = [(task, pairs_of(task.prompt)) for task in tasks]
        self._holders: dict[str, list[int]] = defaultdict(list)
        for number, (_, pairs) in enumerate(self._tasks):
            for pair in pairs:
                self._holders[pair].append(number)

    def nearest(self, prompt: str, suspect: Task | None) -> Task | None:
        """`suspect`, the task with the report's id, is always looked at."""
        pairs = pairs_of(prompt)
        rarest = sorted((len(self._holders[pair]), pair) for pair in pairs if pair in self._holders)[:_RAREST]
        votes: Counter[int] = Counter()
        for holders, pair in rarest:
            for number in self._holders[pair][:_MOST_TASKS]:
                votes[number] += 1 + len(self._tasks) // holders
        candidates = [(suspect, pairs_of(suspect.prompt))] if suspect else []
        candidates += [self._tasks[number] for number, _ in votes.most_common(_CANDIDATES)]
        scored = [
            (likeness(pairs, theirs, NEAR_WITH_THE_SAME_ID if task is suspect else _NEAR), task)
            for task, theirs in candidates
        ]
        score, best = max(scored, key=lambda found: found[0], default=(0.0, None))
        return best if score else None


def difference(task: str, report: str) -> str:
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
