"""Asks for one task's reports."""

from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from drb_async.errors import Cause, Unfinished
from drb_async.generation.files import Agent, GeneratedReport
from drb_async.judges.judge import Judge
from drb_async.judges.tokens import MOST_OUTPUT
from drb_async.judges.wire import Request, Researched
from drb_async.records.calls import Job
from drb_async.records.identity import public_id
from drb_async.records.reports import Origin, Task
from drb_async.records.scores import Model
from drb_async.reports.links import with_links
from drb_async.reports.markdown.limits import refusal

_INSTRUCTIONS = Path(__file__).with_name("report.txt").read_text("utf-8")
_OUTPUT_WITHOUT_REASONING = 16_000


def request_for(model: Model, task: Task, depth: int) -> Request:
    """The output limit is generous, since a report that is cut off wastes its searches."""
    most = MOST_OUTPUT if model.effort else _OUTPUT_WITHOUT_REASONING
    return Request(task.prompt, most, system=_INSTRUCTIONS.format(depth=depth), searches=depth)


async def write_reports(
    judge: Judge,
    task: Task,
    rank: int,
    agents: Sequence[Agent],
    keep: Callable[[Agent, GeneratedReport], None],
) -> list[Unfinished]:
    """Returns a failure for each report that it did not `keep`.

    A task is of use only at every depth. So the deepest goes first, and without it the others are not bought.
    """
    in_turn = sorted(agents, key=lambda agent: -agent.depth)
    for place, agent in enumerate(in_turn):
        job = Job(agent.name, task.key, "generate", rank)
        try:
            article, researched = await judge.ask(job, request_for(judge.model, task, agent.depth), _read)
        except Unfinished as failure:
            about = failure.cause in (
                Cause.GARBAGE,
                Cause.CUT_OFF,
                Cause.REFUSED,
                Cause.TOO_LONG,
                Cause.PROVIDER,
            )
            detail = f"task {task.id}, depth {agent.depth}: {failure.detail}" if about else failure.detail
            return [Unfinished(failure.cause, detail)] * (len(in_turn) - place)
        origin, writer = Origin(agent.model, agent.depth, researched.searches), researched.answered_by
        if writer and not judge.model.goes_by(writer):
            origin = replace(origin, model=f"{judge.model.provider}:{writer}", asked_for=agent.model)
        keep(agent, GeneratedReport(public_id(task.id), task.prompt, article, origin))
    return []


def _read(reply: str) -> tuple[str, Researched]:
    researched = msgspec.json.decode(reply, type=Researched)
    article = with_links(researched.parts)
    if reason := refusal(article) if article else "it holds no report":
        raise ValueError(reason)
    return article, researched
