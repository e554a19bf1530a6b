"""Scores groups of rollouts in this process, with one cache and one cap for all of them."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager
from itertools import count
from sqlite3 import Connection

import msgspec
from anyio.lowlevel import checkpoint
from cachetools import LRUCache
from msgspec.structs import replace

from drb_async.api.groups import Group, Rollout, RolloutResult, Score, SeenPage, Spent, with_reward
from drb_async.errors import Cause, Unfinished, UsageError
from drb_async.hub.gate import Gate
from drb_async.hub.hub import Hub
from drb_async.judges.concurrency import attempt
from drb_async.metrics.reward import Reward, check_measured
from drb_async.records.calls import MICRO, Job
from drb_async.records.identity import digest, page_url, task_key
from drb_async.records.reports import EVALUATOR, Report, Task
from drb_async.reports.checklists import read_checklist
from drb_async.reports.fields import Row
from drb_async.reports.files import MAX_REPORT_CHARACTERS
from drb_async.reports.markdown.addresses import to_url
from drb_async.reports.markdown.extraction import clean, extract
from drb_async.reports.markdown.limits import refusal
from drb_async.reports.matching import Matcher
from drb_async.reports.sources import with_sources
from drb_async.results.claims import report_claim_rows
from drb_async.results.tallies import report_figures
from drb_async.settings import Settings
from drb_async.store import listing, notes, pages, reports
from drb_async.store.packing import pack, unpack
from drb_async.sweep.agenda import Fingerprints, Todo, Work, todos_of
from drb_async.sweep.intake import known_tasks
from drb_async.sweep.methods import choose_methods
from drb_async.sweep.pipeline import Pipeline
from drb_async.sweep.prepare import pages_now_allowed, take_pages_and_replies
from drb_async.sweep.references import choose_references
from drb_async.sweep.session import ready_judges, working_in
from drb_async.web.setup import check_settings

log = logging.getLogger(__name__)
RECENT_SCORES, RECENT_BYTES = 2_048, 32 << 20
# These say which stored reports to work on, or spread them over rounds or machines.
FOR_SWEEPS = (
    *("example", "reference", "replicates", "cluster", "until_decided"),
    *("refetch", "rejudge", "force", "forget"),
)


class Scorer:
    def __init__(self, hub: Hub, settings: Settings, stored: "_OpenGroups", reward: Reward) -> None:
        self.hub, self.methods, self._stored, self._reward = hub, stored.methods, stored, reward
        self._pipeline, self._ranks = Pipeline(hub, settings, stored.methods), count()
        self._window_size = 4 * settings.concurrency
        self._window = Gate(self._window_size)
        # An older score is made again from the stored replies, which is free but slower.
        self._recent = LRUCache[str, bytes](
            RECENT_BYTES, lambda blob: max(len(blob), RECENT_BYTES // RECENT_SCORES)
        )

    def spent(self) -> Spent:
        return Spent(self.hub.ledger.spending.total / MICRO, self.hub.ledger.spending.unknown / MICRO)

    async def score(self, group: Group) -> list[RolloutResult]:
        shared = digest(group.prompt, group.reference, group.checklist)
        keys = [digest(shared, rollout) for rollout in group.rollouts]
        found: dict[str, Score | Unfinished] = {
            key: msgspec.json.decode(unpack(blob), type=Score)
            for key in keys
            if (blob := self._recent.get(key))
        }
        if new := {key: one for key, one in zip(keys, group.rollouts, strict=True) if key not in found}:
            found |= await self._score(group, new)
        return [with_reward(found[key], self._reward) for key in keys]

    async def aclose(self) -> None:
        await self._pipeline.close()

    async def _score(self, group: Group, rollouts: Mapping[str, Rollout]) -> dict[str, Score | Unfinished]:
        hub, rank, task = self.hub, next(self._ranks), self._stored.task_of(group)
        async with self._window.slot(rank, min(len(rollouts), self._window_size)):
            read = {
                key: await attempt(_read(n, task.prompt, rollouts[key])) for n, key in enumerate(rollouts)
            }
            found: dict[str, Score | Unfinished] = {
                k: v for k, v in read.items() if isinstance(v, Unfinished)
            }
            good = {key: report for key, report in read.items() if isinstance(report, Report)}
            hub.dispatcher.resume()
            self._pipeline.try_again()
            try:
                work = await hub.writer.run(self._stored.take, task, list(good.values()), rank)
                await self._pipeline.run(work)
                stop = hub.dispatcher.stopped or Unfinished(Cause.BUDGET)
                made = (hub.writer.run(self._stored.score, work, one.agent, stop) for one in good.values())
                for key, (outcome, is_final) in zip(good, await asyncio.gather(*made), strict=True):
                    found[key] = outcome
                    if is_final and len(blob := pack(msgspec.json.encode(outcome).decode())) <= RECENT_BYTES:
                        self._recent[key] = blob
            finally:
                hub.writer.run(reports.drop_task, _key(rank)).cancel()
        return found


@asynccontextmanager
async def open_scorer(settings: Settings, reward: Reward) -> AsyncIterator[Scorer]:
    check_settings(settings)
    async with working_in(settings) as hub:
        stored = await hub.writer.run(_OpenGroups, settings)
        await ready_judges(hub, settings, stored.methods, check=True)
        for notice in stored.methods.notices:
            log.warning("%s", notice)
        if stored.methods.left_out:
            log.warning("With no large model, the reward has no quality: it is the grounding alone.")
        async with aclosing(Scorer(hub, settings, stored, reward)) as scorer:
            yield scorer


async def _read(place: int, prompt: str, rollout: Rollout) -> Report:
    """A policy wrote the article, so it is never read as a saved reply, which could bring its own pages."""
    await checkpoint()
    article = rollout.article
    if len(article) > MAX_REPORT_CHARACTERS:
        raise Unfinished(Cause.TOO_LONG, f"a report may have {MAX_REPORT_CHARACTERS:,} characters")
    if reason := refusal(article):
        raise Unfinished(Cause.BAD_REPORT, reason)
    try:
        row = Row.of("The rollout", {"sources": rollout.sources})
        report = with_sources(
            Report(f"{EVALUATOR}-{place}", task_key(prompt), prompt, article), row, "sources"
        )
    except UsageError as error:
        raise Unfinished(Cause.BAD_REPORT, str(error)) from None
    return report if rollout.seen is None else _on_seen_pages(report, rollout.seen)


def _on_seen_pages(report: Report, seen: Mapping[str, str | None] | Sequence[str | SeenPage]) -> Report:
    """Each cited page gets the text that the rollout saw of it, which for an unseen one is empty."""
    if isinstance(seen, Mapping):  # in a data set's column, every row has the other rows' keys as None
        seen = [SeenPage(url, text) for url, text in seen.items() if text is not None]
    parts: dict[str, dict[str | None, None]] = {}
    for page in (SeenPage(one) if isinstance(one, str) else one for one in seen):
        parts.setdefault(page_url(to_url(page.url) or page.url), {})[page.text] = None
    cited = {claim.page for claim in extract(report.article, report.sources).claims if claim.page}
    own = ((url, parts.get(url, {})) for url in cited)
    texts = {url: "\n\n".join(filter(None, text)).strip() for url, text in own if None not in text}
    return replace(report, texts=texts | report.texts)


class _OpenGroups:
    """Each report is stored only while it is scored. Its pages and replies stay."""

    def __init__(self, db: Connection, settings: Settings) -> None:
        refused = [name for name in FOR_SWEEPS if getattr(settings, name) != getattr(Settings, name)]
        if refused or settings.tier == "batch":
            option = refused[0] if refused else 'tier="batch"'
            raise UsageError(
                f"An Evaluator scores reports as they come, so it takes no {option}.\nLeave it out."
            )
        if notes.read(db).metrics:
            raise UsageError(
                f"{settings.out} holds a run's results.\nPass another out, with reuse= for its pages."
            )
        for agent in reports.agents(db):
            reports.keep_only(db, agent, ())
        reports.drop_unused_tasks(db)
        pages.forget(db, pages_now_allowed(db, settings))
        take_pages_and_replies(db, settings)
        with notes.editing(db) as kept:
            kept.budget = settings.budget
        self._settings, self.methods = settings, choose_methods(db, settings)
        known = known_tasks(db, settings, None)
        self._known = {task.key: task for task in reversed(known.tasks)}
        for key, text in choose_references(db, settings, known.checkouts, self._known.values()).texts:
            if key in self._known:
                self._known[key] = replace(self._known[key], reference=text)
        self._fingerprints = Fingerprints(db, self.methods)

    def task_of(self, group: Group) -> Task:
        checklist = read_checklist(Row.of("The call", {"checklist": group.checklist}))
        prompt, metrics = group.prompt.strip(), self._fingerprints.metrics
        if not (task := self._known.get(key := task_key(prompt))):
            match = Matcher(self._known.values()).match(Report(EVALUATOR, key, prompt, "", place="The call"))
            if (
                match.near
                and not checklist
                and any(metrics[name].needs_tasks for name in self.methods.metrics)
            ):
                raise UsageError(match.near)
            task = match.task
        if group.reference is not None:
            task = replace(task, reference=clean(group.reference).strip() or None)
        return replace(task, checklist=checklist or task.checklist)

    def take(self, db: Connection, task: Task, rollouts: Sequence[Report], rank: int) -> Work:
        # Many groups on one prompt may be open at once, each with a reference and a checklist of its own.
        reports.save_task(db, task := replace(task, key=_key(rank)))
        listed, todos = listing.task(db, task.key), list[Todo]()
        # The first warms the provider's cache, so it is one of middling length: an odd one may make no call.
        by_length = sorted(rollouts, key=lambda report: len(report.article))
        for report in by_length[len(rollouts) // 2 :] + by_length[: len(rollouts) // 2]:
            reports.save_report(db, report, task.key)
            stored = listing.StoredReport(report.agent, task.key, "", "", len(report.article))
            job = Job(report.agent, task.key, "", rank)
            todos += todos_of(job, listed, stored, self.methods, self._fingerprints)
        check_measured(listed, self.methods.metrics, named=self.methods.named)
        return Work(task.key, rank, tuple(todos))

    def score(
        self, db: Connection, work: Work, agent: str, stop: Unfinished
    ) -> tuple[Score | Unfinished, bool]:
        """With whether it is final: an unchecked page may arrive, and a file may be edited."""
        results = list(listing.results(db, (agent, work.task)))
        found = report_figures(db, results, self._settings.combined)
        if failed := next((r for r in results if r.unfinished and r.metric not in found), None):
            return Unfinished(Cause(failed.unfinished or ""), failed.problem), False
        if len(results) < sum(len(todo.metrics) for todo in work.todos if todo.job.agent == agent):
            return stop, False
        figures = {name: value for own in found.values() for name, value in own.items()}
        rows = report_claim_rows(db, agent, work.task, listing.task(db, work.task).id)
        is_final = not (self._settings.sources or any(result.unfinished for result in results))
        return Score(figures, [row | {"agent": EVALUATOR} for row in rows]), is_final


def _key(rank: int) -> str:
    return f"single:{rank}"
