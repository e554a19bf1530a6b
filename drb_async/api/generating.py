"""Having a model write reports, through the cap and the cache of the --out that will judge them."""

import math
from collections.abc import Callable
from pathlib import Path

import msgspec
from msgspec import Struct

from drb_async.api.loop import Watch
from drb_async.api.ordering import Order, chosen_tasks
from drb_async.api.tally import OnStep, Step, ending_of
from drb_async.benchmarks import Progress as Downloading
from drb_async.errors import Cause, Unfinished
from drb_async.generation import files
from drb_async.generation.files import Agent, Row
from drb_async.generation.writing import request_for, write_reports
from drb_async.hub.hub import Hub
from drb_async.judges.concurrency import each
from drb_async.judges.judge import Judge
from drb_async.judges.providers import provider_of
from drb_async.records.calls import MICRO
from drb_async.records.identity import digest, task_key
from drb_async.records.reports import Task
from drb_async.sweep.ending import Ending
from drb_async.sweep.session import working_in


class Generated(Struct, frozen=True):
    ending: Ending
    folder: Path | None  # where the reports are: the order's once it is complete; None if no task is whole
    tasks: int  # that every agent has answered there
    source: tuple[str, str]  # the option that gives the tasks, and its value


async def generate(
    order: Order, on_start: Callable[[str], None], on_download: Downloading, on_step: OnStep, watch: Watch
) -> Generated:
    async with working_in(order.settings) as hub:
        source, tasks = await hub.writer.run(chosen_tasks, order.settings, on_download)
        watch(hub)
        lines = {agent: files.read_lines(agent, order.folder, tasks) for agent in order.agents}
        reserved = _worst_case(order, tasks) / MICRO
        reserves = f"A report at depth {order.agents[-1].depth} reserves ${reserved:,.2f} while it is written"
        names = ", ".join(agent.name for agent in order.agents)
        on_start(f"{len(tasks):,} task(s) from {source[1]}, by {names}.\n{reserves}.")
        failures = await _buy(hub, order, tasks, lines, on_step)
        ending = ending_of(hub, failures, len(tasks) * len(lines), "reports")
        if hub.dispatcher.capped and any(failure.cause is Cause.BUDGET for failure in failures):
            least = math.ceil(hub.ledger.spending.total / MICRO + reserved)
            advice = f"{reserves}, so the next one needs --budget {least} or more, or a lower --depth."
            ending = Ending(ending.status, f"{ending.message}\n{advice}")
        if failures:
            return Generated(ending, *_set_aside(order, tasks, lines), source)
        # Read again: someone may have edited the files during the night.
        files.write_files(
            order.folder,
            {
                agent: [*(own | files.read_lines(agent, order.folder, tasks)).values()]
                for agent, own in lines.items()
            },
        )
        return Generated(ending, order.folder, len(tasks), source)


async def _buy(
    hub: Hub, order: Order, tasks: list[Task], lines: dict[Agent, dict[str, bytes]], on_step: OnStep
) -> list[Unfinished]:
    """Adds to `lines` in the order of the tasks' ids, whatever order the replies come in."""
    settings, total = order.settings, len(tasks) * len(lines)
    judge, bought = Judge(hub, order.model, settings, searching=True), list[tuple[Agent, Row]]()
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
    order: Order, tasks: list[Task], lines: dict[Agent, dict[str, bytes]]
) -> tuple[Path | None, int]:
    """Out of `run`'s way, because beside a fuller file a report that we failed to get would score 0."""
    whole = {task.key for task in tasks}.intersection(*lines.values())
    if not whole:
        return None, 0
    # Named by what it holds, so that its agents always have the same tasks.
    folder = order.settings.out / f"partial-{len(whole)}-{digest(order.agents, sorted(whole))[:6]}"
    if not all(agent.file(folder).exists() for agent in lines):
        files.write_files(
            folder, {agent: [own[key] for key in own if key in whole] for agent, own in lines.items()}
        )
    return folder, len(whole)


def _worst_case(order: Order, tasks: list[Task]) -> int:
    price, depth = provider_of(order.model, order.settings).price(), order.agents[-1].depth
    return max(price.worst_case(request_for(order.model, task, depth), order.settings.tier) for task in tasks)
