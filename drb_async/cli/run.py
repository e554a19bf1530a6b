"""`run`."""

from contextlib import AsyncExitStack
from functools import partial
from typing import Any

from drb_async.api.loop import Watch, run_blocking
from drb_async.api.running import finish, start
from drb_async.cli.outputs import show_results
from drb_async.cli.parser import PROGRAM
from drb_async.cli.plan import short_form
from drb_async.cli.progress import progress_shown
from drb_async.cli.screen import download_bar, next_command, say, say_notices, warnings_shown
from drb_async.config import load_settings
from drb_async.settings import Settings
from drb_async.sweep.ending import BAD_USAGE, COMPLETE


def run(options: dict[str, Any]) -> int:
    with warnings_shown():
        return run_blocking(partial(_run, load_settings(options)))


async def _run(settings: Settings, watch: Watch) -> int:
    async with AsyncExitStack() as stack:
        with download_bar() as bar:
            sweep = await stack.enter_async_context(start(settings, on_download=bar))
        watch(sweep.hub)
        say_notices(sweep.notices, f"`{PROGRAM} plan` and run.log have the rest.")
        if sweep.agenda:
            say(short_form(sweep.plan, settings))
        async with progress_shown(sweep):
            ending, summary = await finish(sweep)
    if ending.status != BAD_USAGE:
        show_results(summary, settings.out)
    say(ending.message, "green" if ending.status == COMPLETE else "yellow")
    if settings.example and ending.status == COMPLETE:
        say(f"Next, see what your own reports would take: {PROGRAM} plan REPORTS")
    elif ending.status != BAD_USAGE:
        say(f"For spending, pages and failures: {next_command('status', settings.out)}")
    return ending.status
