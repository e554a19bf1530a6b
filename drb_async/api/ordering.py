"""What `generate` is asked for: the model, its depths and the tasks."""

import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from msgspec import Struct

from drb_async.api.tally import refuse_batches
from drb_async.benchmarks import Progress as Downloading
from drb_async.benchmarks import checkout_of, read_task_file
from drb_async.config import load_settings
from drb_async.errors import UsageError
from drb_async.generation import files
from drb_async.generation.files import Agent
from drb_async.judges.models import parse_model
from drb_async.judges.providers import provider_of
from drb_async.records.reports import Task
from drb_async.records.scores import Model
from drb_async.settings import Settings
from drb_async.store import notes
from drb_async.store.listing import StoredTask
from drb_async.sweep.example import keep_apart
from drb_async.sweep.intake import remembered_tasks_file
from drb_async.sweep.order import select

DEPTH, DEEPEST = 10, 1_000
# A call that we give up on stays charged at its worst case, and deep research can take most of an hour.
TIMEOUT = 3600.0


class Order(Struct, frozen=True):
    model: Model
    agents: tuple[Agent, ...]  # the deepest last
    folder: Path
    settings: Settings


def read_order(options: Mapping[str, Any]) -> Order:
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
    return Order(
        model, agents, folder, dataclasses.replace(settings, timeout=timeout, tasks=tasks, example=False)
    )


def chosen_tasks(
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
