"""Having a model write reports, through the cap and the cache of the --out that will judge them."""

import dataclasses
import math
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from sqlite3 import Connection
from typing import Any

import msgspec
from msgspec import Struct

from drb_async.api.loop import OnStep, Step, Watch, refuse_batches
from drb_async.benchmarks import Progress as Downloading
from drb_async.benchmarks import checkout_of, read_task_file
from drb_async.config import load_settings
from drb_async.errors import Cause, Unfinished, UsageError
from drb_async.generation import files
from drb_async.generation.files import Agent, Row
from drb_async.generation.writing import request_for, write_reports
from drb_async.hub.hub import Hub
from drb_async.judges.concurrency import each
from drb_async.judges.judge import Judge
from drb_async.judges.models import parse_model
from drb_async.judges.providers import provider_of
from drb_async.records.calls import MICRO
from drb_async.records.identity import digest, task_key
from drb_async.records.reports import Task
from drb_async.records.scores import Model
from drb_async.settings import Settings
from drb_async.store import notes
from drb_async.store.listing import StoredTask
from drb_async.sweep.ending import Ending, list_ending
from drb_async.sweep.example import keep_apart
from drb_async.sweep.intake import remembered_tasks_file
from drb_async.sweep.order import select
from drb_async.sweep.session import working_in

DEPTH, DEEPEST = 10, 1_000
# A call that we give up on stays charged at its worst case, and deep research can take most of an hour.
TIMEOUT = 3600.0


class Assignment(Struct, frozen=True):
    """What `generate` is asked for."""

    model: Model
    agents: tuple[Agent, ...]  # the deepest last
    folder: Path
    settings: Settings


def read_assignment(options: Mapping[str, Any]) -> Assignment:
    """Refuses what it can before anything is created or bought."""
    own = ("model", "depth", "to")
    settings = load_settings({name: value for name, value in options.items() if name not in own})
    timeout = settings.timeout if "timeout" in options else max(TIMEOUT, settings.timeout)
    if "model" not in options:
        raise UsageError("`generate` needs a model.\nName one, as in --model openai:gpt-5.4-mini.")
    # drb.toml's effort is the judge's. With none given, a writer thinks as hard as the RACE judge.
    effort = settings.effort if "effort" in options else None
    model = parse_model(options["model"], effort, "small" if effort else "large", settings)
    provider = provider_of(model, settings)
    if provider.why_no_search:
        raise UsageError(
            f"{model} cannot generate reports: {provider.why_no_search}.\n"
            "Use an openai: model, or have your own agent write the reports and give them to `run`."
        )
    refuse_batches(settings.tier, "generate")
    provider.require_all()
    agents = tuple(files.agent_of(model, depth) for depth in _depths(str(options.get("depth", DEPTH))))
    folder = Path(options.get("to", "reports")).expanduser()
    files.check_writable(folder)
    # A benchmark named here is meant, though drb.toml may name tasks.
    tasks = None if "benchmark" in options and "tasks" not in options else settings.tasks
    return Assignment(
        model, agents, folder, dataclasses.replace(settings, timeout=timeout, tasks=tasks, example=False)
    )


def _chosen_tasks(
    db: Connection, settings: Settings, on_download: Downloading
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
    folder: (
        Path | None
    )  # where the reports are: the assignment's once it is complete; None if no task is whole
    tasks: int  # that every agent has answered there
    source: tuple[str, str]  # the option that gives the tasks, and its value


async def generate(
    assignment: Assignment,
    on_start: Callable[[str], None],
    on_download: Downloading,
    on_step: OnStep,
    watch: Watch,
) -> Generated:
    async with working_in(assignment.settings) as hub:
        source, tasks = await hub.writer.run(_chosen_tasks, assignment.settings, on_download)
        watch(hub)
        lines = {agent: files.read_lines(agent, assignment.folder, tasks) for agent in assignment.agents}
        reserved = _worst_case(assignment, tasks) / MICRO
        reserves = (
            f"A report at depth {assignment.agents[-1].depth} reserves ${reserved:,.2f} while it is written"
        )
        names = ", ".join(agent.name for agent in assignment.agents)
        on_start(f"{len(tasks):,} task(s) from {source[1]}, by {names}.\n{reserves}.")
        failures = await _buy(hub, assignment, tasks, lines, on_step)
        ending = list_ending(hub, failures, len(tasks) * len(lines), "reports")
        if hub.dispatcher.capped and any(failure.cause is Cause.BUDGET for failure in failures):
            least = math.ceil(hub.ledger.spending.total / MICRO + reserved)
            advice = f"{reserves}, so the next one needs --budget {least} or more, or a lower --depth."
            ending = Ending(ending.status, f"{ending.message}\n{advice}")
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
        return Generated(ending, assignment.folder, len(tasks), source)


async def _buy(
    hub: Hub, assignment: Assignment, tasks: list[Task], lines: dict[Agent, dict[str, bytes]], on_step: OnStep
) -> list[Unfinished]:
    """Adds to `lines` in the order of the tasks' ids, whatever order the replies come in."""
    settings, total = assignment.settings, len(tasks) * len(lines)
    judge, bought = Judge(hub, assignment.model, settings, searching=True), list[tuple[Agent, Row]]()
    had = sum(task.key in own for task in tasks for own in lines.values())

    def keep(agent: Agent, row: Row) -> None:
        bought.append((agent, row))
        on_step(Step(had + len(bought), total, hub.ledger.spending))

    async def write(rank: int) -> list[Unfinished]:
        lacking = [agent for agent, own in lines.items() if tasks[rank].key not in own]
        return await write_reports(judge, tasks[rank], rank, lacking, keep)

    on_step(Step(had, total, hub.ledger.spending))
    try:
        failures = await each(write, range(len(tasks)))
    finally:
        await judge.close()
    for agent, row in sorted(bought, key=lambda one: (len(str(one[1].id)), str(one[1].id))):
        lines[agent][task_key(row.prompt)] = msgspec.json.encode(row)
    return [failure for own in failures for failure in own]


def _set_aside(
    assignment: Assignment, tasks: list[Task], lines: dict[Agent, dict[str, bytes]]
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


def _worst_case(assignment: Assignment, tasks: list[Task]) -> int:
    price, depth = provider_of(assignment.model, assignment.settings).price(), assignment.agents[-1].depth
    return max(
        price.worst_case(request_for(assignment.model, task, depth), assignment.settings.tier)
        for task in tasks
    )
