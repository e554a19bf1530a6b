"""Which tasks a command takes, and in what order."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from sqlite3 import Connection

from drb_async.errors import UsageError
from drb_async.records.identity import digest
from drb_async.settings import Settings
from drb_async.store import notes, reports
from drb_async.store.listing import StoredTask
from drb_async.store.notes import Selection


def select(tasks: Sequence[StoredTask], settings: Settings) -> list[StoredTask]:
    """The chosen tasks, in an order of which every beginning is a fair sample."""
    require_among("--topics", settings.topics, {task.topic for task in tasks}, str.casefold)
    require_among("--language", filter(None, [settings.language]), {task.language for task in tasks})
    chosen = list(filter(selection(settings).covers, fair_order(tasks)))
    if not chosen:
        raise UsageError("--ids, --topics and --language select no task.\nWiden the selection.")
    return chosen[: settings.limit]


def selection(settings: Settings, chosen: Iterable[str] = ()) -> Selection:
    """`chosen` has the keys of the tasks that `select` gave."""
    topics = frozenset(topic.casefold() for topic in settings.topics)
    return Selection(
        frozenset(settings.ids), topics, settings.language, frozenset(chosen if settings.limit else ())
    )


def choose_baseline(db: Connection, settings: Settings) -> str | None:
    """The one given, else the one remembered while its reports are here."""
    agents = set(reports.agents(db))
    require_among("--baseline", filter(None, [settings.baseline]), agents)
    with notes.editing(db) as kept:
        kept.baseline = settings.baseline or (kept.baseline if kept.baseline in agents else None)
        kept.trials = {a: trial for a, trial in kept.trials.items() if {a, trial.baseline} <= agents}
    return kept.baseline


def fair_order(tasks: Iterable[StoredTask]) -> list[StoredTask]:
    """Seeded, and stratified by language and topic. The benchmark has all its Chinese tasks first."""
    shuffled = sorted(tasks, key=lambda task: digest("order", task.key))
    by_language = _grouped(shuffled, lambda task: task.language)
    return _interleaved([_interleaved(_grouped(group, lambda task: task.topic)) for group in by_language])


def require_among(
    option: str, given: Iterable[str], known: set[str], fold: Callable[[str], str] = str
) -> None:
    names = sorted(filter(None, known))
    for name in given:
        if fold(name) not in map(fold, names):
            close = get_close_matches(name, names, 1)
            hint = f'Did you mean "{close[0]}"?' if close else f"There are: {', '.join(names) or 'none'}."
            raise UsageError(f'{option}: there is no "{name}".\n{hint}')


def _grouped(tasks: Iterable[StoredTask], key: Callable[[StoredTask], str]) -> list[list[StoredTask]]:
    groups = defaultdict(list)
    for task in tasks:
        groups[key(task)].append(task)
    return list(groups.values())


def _interleaved(groups: list[list[StoredTask]]) -> list[StoredTask]:
    """Spreads each group evenly over the whole, from a seeded offset."""
    placed = []
    for group in groups:
        offset = int(digest("offset", group[0].key)[:8], 16) / 16**8
        placed += [((n + offset) / len(group), task) for n, task in enumerate(group)]
    return [task for _, task in sorted(placed)]
