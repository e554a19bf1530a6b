"""Having reports written. A model's go through the cap and the cache of the --out that will judge them."""

import asyncio
import dataclasses
import logging
import math
import re
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from sqlite3 import Connection
from typing import Any

import msgspec
from msgspec import Struct

from drb_async.api.loop import OnStep, Step, Watch, refuse_batches
from drb_async.benchmarks import OnDownload, checkout_of, read_task_file
from drb_async.config import load_settings
from drb_async.errors import Cause, Unfinished, UsageError
from drb_async.generation import calling, files
from drb_async.generation.files import Agent, GeneratedReport
from drb_async.generation.own import OwnAgent, waiting_folder
from drb_async.generation.writing import request_for, write_reports
from drb_async.hub.hub import Hub
from drb_async.judges.concurrency import attempt, each
from drb_async.judges.judge import Judge
from drb_async.judges.models import parse_model
from drb_async.judges.providers import provider_of
from drb_async.judges.providers.compatible import Compatible
from drb_async.records.calls import MICRO
from drb_async.records.identity import digest, task_key
from drb_async.records.reports import Task
from drb_async.records.scores import Model
from drb_async.reports.agents import AgentNames
from drb_async.results.display import counted
from drb_async.settings import Settings
from drb_async.store import notes
from drb_async.store.listing import StoredTask
from drb_async.sweep.ending import Ending, ending_of_items
from drb_async.sweep.example import keep_apart
from drb_async.sweep.intake import remembered_tasks_file
from drb_async.sweep.order import select
from drb_async.sweep.session import working_in

log = logging.getLogger(__name__)
DEPTH, DEEPEST = 10, 1_000
OWN_CONCURRENCY = 8
# A call that we give up on stays charged at its worst case, and deep research can take most of an hour.
TIMEOUT = 3600.0


class GenerationJob(Struct, frozen=True):
    """What `generate` is asked for."""

    writer: Model | calling.AgentCall
    agents: tuple[Agent, ...]  # the deepest last
    folder: Path
    settings: Settings


def read_assignment(options: Mapping[str, Any]) -> GenerationJob:
    """Refuses what it can before anything is created or bought."""
    own = ("model", "agent", "command", "name", "depth", "to")
    settings = load_settings({name: value for name, value in options.items() if name not in own})
    timeout = settings.timeout if "timeout" in options else max(TIMEOUT, settings.timeout)
    writer = _writer(options, settings)
    if isinstance(writer, Model):
        kind, unused = "a model with web search", ["name"]
        agents = tuple(files.agent_of(writer, depth) for depth in _depths(str(options.get("depth", DEPTH))))
    else:
        kind, unused = "your own agent", ["depth", "effort", "budget", "tier", "price", "rpm", "tpm"]
        AgentNames().add(name := options.get("name") or files.file_name(writer.name), "--name")
        agents = (Agent(name, writer.name),)
        # drb.toml's concurrency is the judge's.
        settings = dataclasses.replace(
            settings, concurrency=settings.concurrency if "concurrency" in options else OWN_CONCURRENCY
        )
    if given := [name for name in unused if name in options]:
        raise UsageError(f"--{given[0]} has no effect on {kind}.\nLeave it out.")
    folder = Path(options.get("to", "reports")).expanduser()
    files.check_writable(folder)
    # A benchmark named here is meant, though drb.toml may name tasks.
    tasks = None if "benchmark" in options and "tasks" not in options else settings.tasks
    return GenerationJob(
        writer, agents, folder, dataclasses.replace(settings, timeout=timeout, tasks=tasks, example=False)
    )


def _writer(options: Mapping[str, Any], settings: Settings) -> Model | calling.AgentCall:
    if sum(name in options for name in ("agent", "command", "model")) != 1:
        raise UsageError(
            "`generate` needs a model or your own agent.\n"
            'Give one of --model openai:gpt-5.4-mini, --agent mine:research and --command "python agent.py".'
        )
    if "model" not in options:
        return (
            calling.function(options["agent"]) if "agent" in options else calling.command(options["command"])
        )
    # drb.toml's effort is the judge's. With none given, a writer thinks as hard as the RACE judge.
    effort = settings.effort if "effort" in options else None
    model = parse_model(options["model"], effort, "small" if effort else "large", settings)
    provider = provider_of(model, settings)
    if isinstance(provider, Compatible):
        return calling.endpoint(provider)
    if provider.why_no_search:
        raise UsageError(
            f"{model} cannot generate reports: {provider.why_no_search}.\n"
            "Use an openai: model, or your own agent with --agent or --command."
        )
    refuse_batches(settings.tier, "generate")
    provider.require_all()
    return model


def _chosen_tasks(
    db: Connection, settings: Settings, on_download: OnDownload
) -> tuple[tuple[str, str], list[Task]]:
    """The --out remembers where they came from, so that `run` needs no option to know them."""
    keep_apart(db, settings)
    with notes.editing(db) as kept:
        kept.budget = settings.budget
    path = remembered_tasks_file(db, settings)
    if path and (settings.tasks or not settings.benchmark):
        source, tasks = ("--tasks", str(path)), read_task_file(path)
    else:
        checkout = checkout_of(db, settings, None, on_download)
        source, tasks = ("--benchmark", str(checkout.folder.absolute())), checkout.tasks()
    by_key = {task.key: task for task in tasks}
    listed = [StoredTask(t.key, t.id, t.suite, t.language, t.topic) for t in tasks]
    return source, [by_key[task.key] for task in select(listed, settings)]


def _depths(text: str) -> list[int]:
    words = re.findall(r"[^\s,，]+", text)
    if not words or not all(re.fullmatch(r"\d{1,4}", word) and 1 <= int(word) <= DEEPEST for word in words):
        raise UsageError(
            f"--depth: {text!r} is not understood.\nGive whole numbers from 1 to {DEEPEST:,}, as in 2,10,50."
        )
    return sorted(set(map(int, words)))


class Generated(Struct, frozen=True):
    ending: Ending
    folder: Path | None  # where the reports are; None if no task is whole
    tasks: int  # that every agent has answered there
    source: tuple[str, str]  # the option that gives the tasks, and its value


async def generate(
    assignment: GenerationJob,
    on_start: Callable[[str], None],
    on_download: OnDownload,
    on_step: OnStep,
    watch: Watch,
) -> Generated:
    async with working_in(assignment.settings) as hub:
        source, tasks = await hub.writer.run(_chosen_tasks, assignment.settings, on_download)
        watch(hub)
        lines = {agent: files.read_lines(agent, assignment.folder, tasks) for agent in assignment.agents}
        names = ", ".join(agent.name for agent in assignment.agents)
        total, made = len(tasks) * len(lines), list[tuple[Agent, GeneratedReport]]()
        had = sum(task.key in own for task in tasks for own in lines.values())

        def start(note: str) -> None:
            on_start(f"{counted(len(tasks), 'task')} from {source[1]}, by {names}.\n{note}")
            on_step(Step(had, total, hub.ledger.spending))

        def keep(agent: Agent, row: GeneratedReport) -> None:
            made.append((agent, row))
            on_step(Step(had + len(made), total, hub.ledger.spending))

        lacking = [(task, [agent for agent, own in lines.items() if task.key not in own]) for task in tasks]
        if isinstance(assignment.writer, Model):
            failures, ending = await _buy(hub, assignment.writer, assignment, lacking, start, keep)
        else:
            failures, ending = await _run_own(hub, assignment.writer, assignment, lacking, start, keep)
        for agent, row in sorted(made, key=lambda one: (len(str(one[1].id)), str(one[1].id))):
            lines[agent][task_key(row.prompt)] = msgspec.json.encode(row)
        if failures:
            return Generated(ending, *_set_aside(assignment, tasks, lines), source)
        # Read again: someone may have edited the files during the night.
        files.write_files(
            assignment.folder,
            {
                agent: [*(own | files.read_lines(agent, assignment.folder, tasks)).values()]
                for agent, own in lines.items()
            },
        )
        shutil.rmtree(waiting_folder(assignment.settings.out, assignment.agents[0]), ignore_errors=True)
        return Generated(ending, assignment.folder, len(tasks), source)


_Lacking = list[tuple[Task, list[Agent]]]  # every task, with the agents that have no report on it
_Start = Callable[[str], None]
_Keep = Callable[[Agent, GeneratedReport], None]


async def _buy(
    hub: Hub, model: Model, assignment: GenerationJob, lacking: _Lacking, start: _Start, keep: _Keep
) -> tuple[list[Unfinished], Ending]:
    settings, depth = assignment.settings, assignment.agents[-1].depth
    price = provider_of(model, settings).price()
    reserved = max(price.worst_case(request_for(model, t, depth), settings.tier) for t, _ in lacking) / MICRO
    reserves = f"A report at depth {depth} reserves ${reserved:,.2f} while it is written"
    start(f"{reserves}.")
    judge = Judge(hub, model, settings, searching=True)

    async def write(rank: int) -> list[Unfinished]:
        task, agents = lacking[rank]
        return await write_reports(judge, task, rank, agents, keep)

    try:
        failures = [failure for own in await each(write, range(len(lacking))) for failure in own]
    finally:
        await judge.close()
    ending = ending_of_items(hub, failures, len(lacking) * len(assignment.agents), "reports")
    if hub.dispatcher.capped and any(failure.cause is Cause.BUDGET for failure in failures):
        least = math.ceil(hub.ledger.spending.total / MICRO + reserved)
        advice = f"{reserves}, so the next one needs --budget {least} or more, or a lower --depth."
        ending = Ending(ending.status, f"{ending.message}\n{advice}")
    return failures, ending


async def _run_own(
    hub: Hub,
    caller: calling.AgentCall,
    assignment: GenerationJob,
    lacking: _Lacking,
    start: _Start,
    keep: _Keep,
) -> tuple[list[Unfinished], Ending]:
    [agent], tasks = assignment.agents, [task for task, agents in lacking if agents]
    note = f"It runs {assignment.settings.concurrency} at a time. No budget can cover what it spends."
    if had := len(lacking) - len(tasks):
        note += f"\n{agent.file(assignment.folder)} has {had:,} already. A new version needs a new --name."
    start(note)
    own, failures = OwnAgent(hub, assignment.settings, agent, caller), list[Unfinished]()

    async def write(task: Task) -> None:
        if isinstance(row := await attempt(own.write(task)), Unfinished):
            failures.append(row)
        else:
            keep(agent, row)

    async def say_when_stopping() -> None:
        await hub.dispatcher.drained.wait()
        log.warning("Stopping once the reports under way are written. Ctrl-C abandons them.")

    watcher = asyncio.create_task(say_when_stopping())
    try:
        await each(write, tasks)
    finally:
        watcher.cancel()
    return failures, ending_of_items(hub, failures, len(lacking), "reports", capped=False)


def _set_aside(
    assignment: GenerationJob, tasks: list[Task], lines: dict[Agent, dict[str, bytes]]
) -> tuple[Path | None, int]:
    """Out of `run`'s way, because beside a fuller file a report that we failed to get would score 0."""
    whole = {task.key for task in tasks}.intersection(*lines.values())
    if not whole:
        return None, 0
    # Named by what it holds, so that its agents always have the same tasks.
    folder = assignment.settings.out / f"partial-{len(whole)}-{digest(assignment.agents, sorted(whole))[:6]}"
    if not all(agent.file(folder).exists() for agent in lines):
        files.write_files(
            folder, {agent: [own[key] for key in own if key in whole] for agent, own in lines.items()}
        )
    return folder, len(whole)
