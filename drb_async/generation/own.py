"""Runs the user's own agent on a task. Its reports wait in a folder until every task has one."""

import asyncio
import logging
import time
from collections.abc import Mapping
from pathlib import Path

import anyio
import msgspec

from drb_async.errors import Cause, Unfinished, UsageError
from drb_async.generation.calling import AgentCall, Busy
from drb_async.generation.files import Agent, GeneratedReport, explained, write_to_disk
from drb_async.hub.hub import Hub
from drb_async.keys import quoted
from drb_async.records.identity import page_url, public_id
from drb_async.records.reports import Origin, Report, Task
from drb_async.reports.files import Fields, reports_from_memory
from drb_async.settings import Settings
from drb_async.user_code import own_traceback

log = logging.getLogger(__name__)
WAITS = (2.0, 10.0)  # seconds before each further try
LONGEST_WAIT = 120.0


def waiting_folder(out: Path, agent: Agent) -> Path:
    """Not the cache: once the reports are handed over, a changed agent must not be answered from here."""
    return out / "generating" / agent.name


class OwnAgent:
    def __init__(self, hub: Hub, settings: Settings, agent: Agent, caller: AgentCall) -> None:
        self._hub, self._timeout, self._agent, self._caller = hub, settings.timeout, agent, caller
        self._folder = waiting_folder(settings.out, agent)
        self._slots = asyncio.Semaphore(settings.concurrency)
        self._level = logging.WARNING  # the first failure is shown, and run.log has the others
        with explained(self._folder):
            self._folder.mkdir(parents=True, exist_ok=True)

    async def write(self, task: Task) -> GeneratedReport:
        path = self._folder / f"{task.key}.json"
        if path.exists():
            row = msgspec.json.decode(path.read_bytes(), type=GeneratedReport)
            return msgspec.structs.replace(row, id=public_id(task.id))
        async with self._slots:
            row = await self._with_retries(task)
        try:
            write_to_disk(draft := path.with_suffix(".part"), msgspec.json.encode(row))
            draft.replace(path)
        except OSError as error:
            await self._hub.stop(Cause.STORAGE, f"{path}: cannot be written ({error.strerror}).")
        return row

    async def _with_retries(self, task: Task) -> GeneratedReport:
        waits = list(WAITS)
        while True:
            self._hub.dispatcher.refuse_if_stopped()
            try:
                return await self._once(task)
            except Unfinished as failure:
                if failure.cause is Cause.CREDENTIALS:
                    await self._hub.stop(failure.cause, f"{self._agent.name}: {failure.detail}")
                if failure.cause is not Cause.OWN_AGENT or not waits:
                    raise Unfinished(failure.cause, f"task {task.id}: {failure.detail}") from None
                asked = failure.seconds if isinstance(failure, Busy) else 0
            with anyio.move_on_after(min(LONGEST_WAIT, max(asked, waits.pop(0)))):
                await self._hub.dispatcher.drained.wait()

    async def _once(self, task: Task) -> GeneratedReport:
        began = time.monotonic()
        try:
            with anyio.move_on_after(self._timeout):
                answer = await self._caller.call(task)
                return self._row(task, answer, round(time.monotonic() - began, 2))
            raise Unfinished(Cause.OWN_AGENT, f"no report within {self._timeout:g} s (--timeout)")
        except (Exception, SystemExit) as error:
            known = error.detail if isinstance(error, Unfinished) else ""
            log.log(self._level, "Task %s failed: %s", task.id, known or own_traceback(error))
            self._level = logging.INFO
            raise (
                error if isinstance(error, Unfinished) else Unfinished(Cause.OWN_AGENT, quoted(repr(error)))
            ) from None

    def _row(self, task: Task, answer: object, seconds: float) -> GeneratedReport:
        if callable(dump := getattr(answer, "model_dump", None)):  # an SDK's reply
            answer = dump(mode="json")
        if not isinstance(answer, str | Mapping):
            raise Unfinished(Cause.OWN_AGENT, f"it returned {type(answer).__name__}, not text or a dict")
        row = {**({"article": answer} if isinstance(answer, str) else answer), "prompt": task.prompt}
        try:
            (report,) = reports_from_memory({self._agent.name: [row]}, Fields())
        except UsageError as error:
            cause = str(error).partition("\n")[0].partition(": ")[2]
            raise Unfinished(Cause.OWN_AGENT, f"what it returned is no report: {quoted(cause)}") from None
        if not report.article.strip():
            raise Unfinished(Cause.OWN_AGENT, "the report is empty")
        origin = Origin(self._agent.model, seconds=seconds)
        return GeneratedReport(public_id(task.id), task.prompt, report.article, origin, _sources(report))


def _sources(report: Report) -> dict[str, dict[str, str]]:
    """As `run` reads them back."""
    return {
        label: {"url": url} | ({"text": text} if (text := report.texts.get(page_url(url))) else {})
        for label, url in report.sources.items()
    }
