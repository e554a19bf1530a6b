"""`generate`."""

import shlex
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from drb_async.api import generating
from drb_async.api.loop import run_blocking
from drb_async.cli.progress import steps_shown
from drb_async.cli.screen import download_bar, next_command, say, warnings_shown
from drb_async.records.scores import Model
from drb_async.reports.files import default_paths
from drb_async.results.display import counted
from drb_async.settings import Settings


def generate(options: dict[str, Any]) -> int:
    assignment = generating.read_assignment(options)
    with (
        warnings_shown(),
        ExitStack() as downloading,
        steps_shown("reports", money=isinstance(assignment.writer, Model)) as on_step,
    ):

        def on_start(words: str) -> None:
            downloading.close()
            say(words)

        bar = downloading.enter_context(download_bar())
        made = run_blocking(partial(generating.generate, assignment, on_start, bar, on_step))
    say(made.ending.message, "yellow" if made.ending.status else "green")
    if made.folder == assignment.folder:
        say(f"The reports are in {made.folder}. Next: {_run_command(made.folder, assignment.settings)}")
    elif made.folder:
        apart = shlex.join(["run", str(made.folder), *made.source])
        say(
            f"Nothing was written to {assignment.folder}/, where missing reports would lower the score.\n"
            f"To evaluate what is done ({counted(made.tasks, 'task')}), under a budget of its own:\n"
            f"{next_command(apart, made.folder / 'results')}"
        )
    return made.ending.status


def _run_command(folder: Path, settings: Settings) -> str:
    found_alone = folder == Path("reports") and [*(settings.reports or default_paths())] == [folder]
    return next_command("run" if found_alone else f"run {shlex.quote(str(folder))}", settings.out)
