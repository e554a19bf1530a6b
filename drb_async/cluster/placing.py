"""Gives each task to a worker, and to another if that one dies."""

import logging
import math
import time
from contextlib import suppress

from msgspec.structs import replace

from drb_async.cluster.line import Cut
from drb_async.cluster.roster import Member, Roster
from drb_async.errors import Cause, StorageError, Unfinished
from drb_async.hub.hub import Hub
from drb_async.records.calls import Job
from drb_async.records.scores import CitationCounts, Metric, RaceScore
from drb_async.sweep.agenda import Work

log = logging.getLogger(__name__)
MOST_DEATHS = 4  # each costs its worker's calls in flight, and most tasks that see one are bystanders
# How long tasks wait with no worker at all: for the first, and for one to replace the last.
FIRST_WAIT_SECONDS = 60.0
LATER_WAIT_SECONDS = 600.0
_SILENT_WAIT_SECONDS = 10.0


class Placer:
    def __init__(self, hub: Hub, roster: Roster, window: int) -> None:
        self._hub, self._roster, self._window = hub, roster, window
        self._finished: dict[int, set[Job]] = {}  # by the ranks of open tasks
        self._mourned: set[Member] = set()
        self._has_warned = False
        roster.services["results.finish"] = self._finish

    async def run(self, work: Work) -> None:
        """Does what `Pipeline.run` does."""
        finished = self._finished[work.rank] = set()
        try:
            for deaths in range(MOST_DEATHS):
                member = await self.place(suspect=(suspect := deaths == MOST_DEATHS - 1))
                if member is None or await self._survives(member, work, suspect):
                    return
                work = replace(work, todos=tuple(todo for todo in work.todos if todo.job not in finished))
                if not work.todos:
                    return
            log.warning("Task %s is given up: %d workers died while they had it.", work.task, MOST_DEATHS)
            raise Unfinished(Cause.INTERNAL, f"{MOST_DEATHS} workers died on this task; is memory short?")
        except Unfinished as failure:
            with suppress(StorageError):
                for todo in work.todos:
                    await self._hub.results.begin(todo.job, todo.metrics, todo.fingerprint)
                    await self._hub.results.finish(todo.job, todo.metrics, failure)
        finally:
            del self._finished[work.rank]

    async def place(self, *, suspect: bool = False) -> Member | None:
        """The least busy worker that has room. None once the run has stopped.

        Suspects on their last try get a worker each, so that one which kills takes no other with it.
        """
        roster, alone_since = self._roster, time.monotonic()
        while not self._hub.dispatcher.stopped:
            share = math.ceil(self._window / roster.size())
            able = [
                member
                for member in roster.members
                if len(member.tasks) < share
                and not member.line.is_cut
                and not (suspect and any(member.tasks.values()))
            ]
            if able:
                self._has_warned = False
                return min(able, key=lambda member: len(member.tasks))
            if roster.members or roster.preparing:
                alone_since = time.monotonic()
            if stop := self._reason_to_stop(time.monotonic() - alone_since):
                self._hub.dispatcher.stop(stop)
            else:
                await roster.change()
        self._roster.announce()
        return None

    async def _survives(self, member: Member, work: Work, suspect: bool) -> bool:
        member.tasks[work.rank] = suspect
        try:
            await member.line.call("run", work)
        except Cut:
            if member not in self._mourned:
                self._mourned.add(member)
                log.warning(
                    "Lost the worker %s. Its %d task(s) will run again; its calls in flight stay charged.",
                    member.address,
                    len(member.tasks),
                )
            return False
        finally:
            del member.tasks[work.rank]
            self._roster.announce()
        return True

    def _reason_to_stop(self, waited: float) -> Unfinished | None:
        roster = self._roster
        if refusal := roster.refusal():
            return Unfinished(Cause.CREDENTIALS, refusal)
        patience = LATER_WAIT_SECONDS if roster.has_had_members else FIRST_WAIT_SECONDS
        if waited > patience:
            way_out = roster.trouble or "Start one with: dask worker SCHEDULER"
            return Unfinished(Cause.OUTAGE, f"The cluster has had no worker for {patience:g} s. {way_out}")
        if waited > _SILENT_WAIT_SECONDS and not self._has_warned:
            self._has_warned = True
            log.warning("The cluster has no worker. Waiting up to %g s for one.", patience)
        return None

    async def _finish(
        self, job: Job, metrics: tuple[Metric, ...], outcome: RaceScore | CitationCounts | Unfinished
    ) -> None:
        await self._hub.results.finish(job, metrics, outcome)
        if not isinstance(outcome, Unfinished) and job.rank in self._finished:
            self._finished[job.rank].add(job)
