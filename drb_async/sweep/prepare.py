"""All that happens before money is spent: check the input, store it, and settle the command's scope."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from sqlite3 import Connection

from msgspec import Struct

from drb_async.benchmarks import OnDownload
from drb_async.errors import UsageError
from drb_async.hub.files import remember_folder
from drb_async.judges.makers import makers_named
from drb_async.judges.models import KEYS_IN_WORDS, maker
from drb_async.judges.providers import provider_of
from drb_async.metrics.registry import title_of, with_needs
from drb_async.records.pages import Link
from drb_async.records.reports import OWN, Task
from drb_async.reports.matching import answered_otherwise
from drb_async.reports.pages import read_pages
from drb_async.results.display import counted
from drb_async.settings import Settings
from drb_async.store import file, ledger, listing, notes, pages, reports, work
from drb_async.store.notes import Selections
from drb_async.sweep.agenda import Fingerprints, Scope, agenda, discard_stale
from drb_async.sweep.intake import Intake, ReportSource, known_tasks, take_reports
from drb_async.sweep.methods import Methods, remember
from drb_async.sweep.order import choose_baseline, require_among, select, selection
from drb_async.web.credentials import Credentials
from drb_async.web.setup import reads_with_jina, web_address
from drb_async.web.walls import screen


class Prepared(Struct, frozen=True):
    scope: Scope
    notices: list[str]
    unanswered: list[str]  # for `plan`, since a run on part of a benchmark is usual


def prepare(
    db: Connection,
    settings: Settings,
    methods: Methods,
    source: ReportSource,
    on_download: OnDownload | None = None,
) -> Prepared:
    """Run it in one transaction, so that bad input changes nothing."""
    for model in methods.models():
        provider_of(model, settings).require_tier(settings.tier)
    asked = with_needs(map(methods.loaded().__getitem__, methods.metrics)).values()
    needs_benchmark = bool(settings.topics) or any(metric.needs_tasks for metric in asked)
    _fingerprint_migrated_results(db)
    known = known_tasks(db, settings, source if needs_benchmark else None, on_download)
    intake = take_reports(db, settings, source, known)
    require_among("--agents", settings.agents, set(intake.agents))
    agents = frozenset(settings.agents or intake.agents)
    baseline = choose_baseline(db, settings)
    if settings.until_decided and not baseline:
        raise UsageError(f"--until-decided needs --baseline.\nName one of {', '.join(reports.agents(db))}.")
    judged = agents | {baseline} if baseline and settings.until_decided else agents
    answered = {report.task for report in listing.reports(db) if report.agent in judged}
    tasks = select([task for task in listing.tasks(db) if task.key in answered], settings)
    scored = {name: [t for t in tasks if methods.scores(m, t)] for name, m in methods.loaded().items()}
    left_out = " and ".join(title_of(name) for name in methods.left_out if scored[name])
    notices = [f"Left out: {left_out}. That needs a large model: set {KEYS_IN_WORDS}."] if left_out else []
    notices += [note for metric in asked for note in metric.review(db, scored[metric.name], intake.near)]
    idle = {metric.name for metric in asked if not scored[metric.name]}
    if named := idle.intersection(settings.metrics or ()):
        raise UsageError(
            f"--metrics {min(named)}: none of the tasks has what it needs.\nLeave it out, or check --tasks."
        )
    methods = methods.without(idle)
    notices += _about_makers(methods, agents)
    scope = Scope(methods, agents, tuple(task.key for task in tasks), settings.replicates)

    Selections(db).add(db, selection(settings, scope.tasks), judged, methods.metrics)
    take_pages_and_replies(db, settings)
    if settings.force:
        _force(db, scope)
    discard_stale(db, methods)
    for model in methods.models() if agenda(db, scope) else ():  # the price list is slow to load
        provider_of(model, settings).price()
    remember(db, settings, methods)
    with notes.editing(db) as kept:
        kept.budget = settings.budget
        kept.replicates = max(settings.replicates, kept.replicates)
        kept.combined = settings.combined or kept.combined
    if not (settings.refetch or settings.pages) and (count := pages.settled_at_once(db)):
        notices.append(
            f"An earlier version gave up {counted(count, 'page')} after one 429, 5xx or timeout. "
            "--refetch tries them again, and judges those that it can read."
        )
    notices = [*intake.notices, *notices, *_coverage_notices(db, settings, scope, intake)]
    if baseline and settings.until_decided:
        from drb_async.sweep.deciding import begin_trials  # numpy would delay every other run's first call

        scope, more = begin_trials(db, settings, scope, baseline)
        notices += more
    return Prepared(scope, notices, list(_unanswered(known.tasks, answered)))


def _unanswered(known: list[Task], answered: set[str]) -> Iterator[str]:
    """A task that no agent answered is in no table, so a file that was cut short looks whole."""
    for suite in sorted({task.suite for task in known if task.key in answered} - {OWN}):
        ids = {task.key: task.id for task in known if task.suite == suite}
        if missing := [id for key, id in ids.items() if key not in answered]:
            yield (
                f"No agent has a report for {len(missing):,} of the {len(ids):,} {suite} tasks, such as id "
                f"{missing[0]}. Scores on the rest cannot be compared with published ones."
            )


def _about_makers(methods: Methods, agents: frozenset[str]) -> Iterator[str]:
    for judge in dict.fromkeys(map(str, methods.models())):
        if kin := sorted(agent for agent in agents if maker(judge) in makers_named(agent)):
            yield f"The judge {judge} may favour {', '.join(kin)}, which seems to share its maker."


def take_pages_and_replies(db: Connection, settings: Settings) -> None:
    remember_folder(db, settings.sources)
    if settings.reuse:
        _reuse(db, settings.reuse, settings.out)
    for page in read_pages(settings.pages) if settings.pages else ():
        pages.save(db, screen(page))


def pages_to_refetch(db: Connection, settings: Settings, scope: Scope) -> set[str]:
    """Those of --refetch, and those that an earlier command's options forbade and this one's allow."""
    fetching = scope.methods.fetching(settings)
    if settings.offline:
        return set()
    again = pages_now_allowed(db, settings)
    if settings.refetch:
        again |= pages.unreadable(db) | pages.read_for_routes(db)
    if settings.rejudge and fetching.protocol == "official" and reads_with_jina(fetching):
        again |= pages.fetched_by_us(db)  # the official figures rest on Jina's text
    if again and settings.pages:
        again -= {page.url for page in read_pages(settings.pages)}
    return again


def pages_now_allowed(db: Connection, settings: Settings) -> set[str]:
    if settings.offline:
        return set()
    lifted = {Link.ROBOTS: not settings.robots, Link.REFUSED: settings.allow_private_hosts}
    allowed = {url for link in lifted if lifted[link] for url in pages.with_link(db, link)}
    # A host's header may be new, or renewed.
    credentials, blocked = Credentials(settings), pages.with_link(db, Link.BLOCKED) if settings.hosts else ()
    return allowed | {url for url in blocked if (address := web_address(url)) and credentials.covers(address)}


def _fingerprint_migrated_results(db: Connection) -> None:
    """A migration cannot compute these. They are of the stored input, so this comes before the new input."""
    if blank := work.without_fingerprint(db):
        every = {(report.agent, report.task): report for report in listing.reports(db)}
        tasks, stored = {task.key: task for task in listing.tasks(db)}, Fingerprints(db, Methods({}, {}))
        for agent, task, metric in blank:
            found = stored.of(stored.metrics[metric], tasks[task], every[agent, task])
            work.set_fingerprint(db, agent, task, metric, found)


def _reuse(db: Connection, other: Path, out: Path) -> None:
    if other.resolve() == out.resolve():
        raise UsageError(
            f"--reuse {other}: that is this run's own --out.\nName an earlier run, or leave it out."
        )
    with file.reading(other) as source:
        pages.copy_missing(db, source)
        ledger.copy_replies(db, source)
        work.copy_draws(db, source)


def _force(db: Connection, scope: Scope) -> None:
    """The same command resumes a forced run that was cut short, rather than buying it again."""
    command = scope.identity()
    if notes.read(db).forcing != command:
        with notes.editing(db) as kept:
            kept.forcing = command
        for family in scope.methods.of:
            work.redraw(db, family, scope.reports(db))


def _coverage_notices(db: Connection, settings: Settings, scope: Scope, intake: Intake) -> list[str]:
    known, stored = listing.tasks(db), listing.reports(db)
    suites = {task.key: task.suite for task in known}
    answers = scope.reports(db)
    keys = {report.task for report in answers}
    tasks = Counter(suites[key] for key in keys)
    twinned = {(agent, key) for agent, key in answered_otherwise(db, known, stored) if key in keys}
    counts = Counter((agent, suites[key]) for agent, key in twinned | {(r.agent, r.task) for r in answers})
    # Each suite has its own table, which ranks only the agents that took part in it.
    entered = {(r.agent, suites[r.task]) for r in stored if r.agent in scope.agents}
    notices = [
        f"{agent}: {missing} of {tasks[suite]} {suite} tasks have no report or an empty one. "
        "They get the lowest score."
        for agent, suite in sorted(entered)
        if (missing := tasks[suite] - counts[agent, suite])
    ]
    if unranked := {key for _, key in twinned}:
        ids = sorted({task.id for task in known if task.key in unranked})
        notices.append(
            f"Agents have slightly different prompts under id {', '.join(ids)}. "
            "Those tasks are not ranked until the prompts are the same."
        )
    if not settings.refetch and (sites := pages.read_for_routes(db)):
        notices.append(
            f"Some verdicts, from version 0.1, took all routes of {min(sites)} (such as #/news/1) for one "
            "page. --refetch reads each route, and pays to judge its claims again."
        )
    if others := [agent for agent in reports.agents(db) if agent not in intake.agents]:
        notices.append(
            f"{settings.out} also holds {', '.join(others)}. They stay ranked until you --forget them."
        )
    return notices
