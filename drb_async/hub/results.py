"""Reports on their way to be scored, and results on their way to the store."""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec import Struct

from drb_async.errors import Unfinished
from drb_async.hub.dispatch import Dispatcher
from drb_async.records.calls import Job
from drb_async.records.reports import Claim, RaceCriteria, Report, Task
from drb_async.records.scores import Checked, Label
from drb_async.store import listing, reports, scores, viewing
from drb_async.store.listing import StoredClaim
from drb_async.store.writer import Writer


class ResultStore:
    def __init__(self, writer: Writer, counts: Counter[str], dispatcher: Dispatcher) -> None:
        self._writer, self._counts, self._dispatcher = writer, counts, dispatcher

    async def load(self, task: str, agents: Sequence[str]) -> tuple[Task, list[Report]]:
        self._dispatcher.refuse_if_stopped()
        return await self._writer.run(reports.load_with_reports, task, agents)

    async def begin(self, job: Job, fingerprints: Mapping[str, str]) -> None:
        await self._writer.run(scores.begin, job, fingerprints)

    async def detail(self, job: Job, metric: str) -> str | None:
        return await self._writer.run(viewing.detail, job.agent, job.task, metric, job.replicate)

    async def claims(self, job: Job) -> list[StoredClaim]:
        return await self._writer.run(listing.claims, job.agent, job.task, job.replicate)

    async def note_need(self, job: Job, metric: str) -> None:
        await self._writer.run(scores.note_need, job, metric)

    async def save_race_criteria(self, task: str, race_criteria: RaceCriteria) -> None:
        await self._writer.run(reports.save_generated_criteria, task, race_criteria)

    async def save_claims(self, job: Job, claims: Sequence[Claim]) -> None:
        await self._writer.run(scores.save_claims, job, claims)

    async def save_so_far(self, job: Job, metrics: Sequence[str], detail: Struct) -> None:
        await self._writer.run(scores.save_so_far, job, metrics, detail)

    async def save_checked(self, job: Job, outcomes: Sequence[Checked]) -> None:
        self._counts["verdicts"] += sum(one.verdict is not None for one in outcomes)
        await self._writer.run(scores.save_checked, job, outcomes)

    async def save_together(self, job: Job, numbers: Sequence[int], label: Label) -> None:
        await self._writer.run(scores.save_together, job, numbers, label)

    async def finish(self, job: Job, outcomes: Mapping[str, Struct | Unfinished]) -> None:
        finished = not any(isinstance(outcome, Unfinished) for outcome in outcomes.values())
        self._dispatcher.forecast.end(job, finished=finished)
        await self._writer.run(scores.finish, job, outcomes)
        self._counts[job.purpose] += finished
        self._dispatcher.dispatch()

    async def fail(self, job: Job, fingerprints: Mapping[str, str], failure: Unfinished) -> None:
        await self.begin(job, fingerprints)
        await self.finish(job, dict.fromkeys(fingerprints, failure))
