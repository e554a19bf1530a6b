"""Three ways to put a prompt to the user's own agent. Each returns Markdown, or a row that holds it."""

import inspect
import json
import os
import shlex
import shutil
import signal
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

import anyio
import anyio.to_thread
from msgspec import Struct

from drb_async import user_code
from drb_async.errors import Cause, Unfinished, UsageError
from drb_async.hub.pace import retry_after
from drb_async.judges.providers.compatible import Compatible
from drb_async.keys import quoted
from drb_async.records.reports import Task
from drb_async.web.setup import Proxies, web_address

MOST_BYTES = 100 << 20
_LAST_WORDS = 2_000  # bytes of a command's standard error


class Busy(Unfinished):
    """The endpoint said how long to wait."""

    seconds = 0.0


class AgentCall(Struct, frozen=True):
    name: str  # for the agent, unless the user gives one
    call: Callable[[Task], Awaitable[object]]


def function(spec: str) -> AgentCall:
    found = user_code.load(spec, "--agent")
    if not callable(found):
        raise UsageError(f"--agent {spec}: that is not a function.\nName one that takes the prompt.")

    async def call(task: Task) -> object:
        # A coroutine function returns at once, and what it returned is awaited here.
        alone = anyio.CapacityLimiter(1)
        answer = await anyio.to_thread.run_sync(found, task.prompt, abandon_on_cancel=True, limiter=alone)
        return await answer if inspect.isawaitable(answer) else answer

    module, _, name = spec.rpartition(":")
    return AgentCall(f"{Path(module.removesuffix('.py')).name}-{name}", call)


def command(line: str) -> AgentCall:
    """No shell reads the line, so a prompt stays text whatever it holds."""
    try:
        words = shlex.split(line, posix=sys.platform != "win32")
    except ValueError as error:
        raise UsageError(f"--command: {error}.") from None
    if not words or not shutil.which(words[0]):
        raise UsageError(f"--command: there is no program {''.join(words[:1])!r}.\nGive its path.")
    if shell := {"|", "||", "&&", ";", ">", ">>", "<", "2>&1"}.intersection(words):
        raise UsageError(f"--command: no shell reads it, so {min(shell)} means nothing.\nPut it in a script.")

    async def call(task: Task) -> object:
        given = [task.prompt if word == "{prompt}" else word for word in words]
        with TemporaryFile() as prompt, TemporaryFile() as report, TemporaryFile() as errors:
            prompt.write(task.prompt.encode())
            prompt.seek(0)
            environment = os.environ | {"DRB_TASK_ID": task.id, "PYTHONIOENCODING": "utf-8"}
            # In a session of its own, the first Ctrl-C lets it finish.
            async with await anyio.open_process(
                given, stdin=prompt, stdout=report, stderr=errors, env=environment, start_new_session=True
            ) as process:
                try:
                    status = await process.wait()
                except BaseException:
                    with suppress(OSError):
                        process.kill() if sys.platform == "win32" else os.killpg(process.pid, signal.SIGKILL)
                    raise
            if status:
                errors.seek(max(0, errors.seek(0, os.SEEK_END) - _LAST_WORDS))
                last = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise Unfinished(Cause.OWN_AGENT, f"exit status {status}: {quoted(last)}".removesuffix(": "))
            report.seek(0)
            return _printed(report.read(MOST_BYTES).decode("utf-8-sig"))

    files = [word for word in words[1:] if os.path.isfile(word)]  # noqa: PTH113  A word may be too long.
    return AgentCall(Path((files or words)[0]).stem, call)


def _printed(text: str) -> object:
    with suppress(ValueError):
        if isinstance(row := json.loads(text), dict):
            return row
    return text


def endpoint(server: Compatible) -> AgentCall:
    """The agent gets the prompt alone: its instructions and its limits are its own."""
    import aiohttp

    server.require_key()
    url = web_address(f"{server.url().rstrip('/')}/chat/completions")
    if url is None:
        raise UsageError(f"{server.url_variable} is not an http or https address.")
    headers = {"Authorization": f"Bearer {key}"} if (key := server.key()) else {}
    proxy = Proxies().for_url(url)

    async def call(task: Task) -> object:
        body = {"model": server.model.name, "messages": [{"role": "user", "content": task.prompt}]}
        try:
            async with aiohttp.request(
                "POST",
                url,
                json=body | server.entry.extra_body,
                headers=headers,
                proxy=proxy,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(),
            ) as reply:
                text = await reply.text("utf-8", "replace")
        except aiohttp.ClientError as error:
            raise Unfinished(Cause.OWN_AGENT, quoted(str(error))) from None
        if reply.status != 200:
            wrong = reply.status in (401, 404)
            failure = Busy(
                Cause.CREDENTIALS if wrong else Cause.OWN_AGENT, f"HTTP {reply.status}: {quoted(text)}"
            )
            failure.seconds = retry_after(reply.headers) or 0
            raise failure
        row = json.loads(text)
        if (ending := row["choices"][0].get("finish_reason")) in ("length", "content_filter", "error"):
            raise Unfinished(Cause.OWN_AGENT, f"the reply was cut off ({ending})")
        return row

    return AgentCall(server.model.name, call)
