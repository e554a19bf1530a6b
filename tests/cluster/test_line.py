import asyncio
import inspect
import time
from contextlib import asynccontextmanager
from typing import get_args

import pytest
from distributed.comm import connect, listen

from drb_async.cluster.line import LEASING, Cut, Line
from drb_async.errors import Cause, StorageError, Unfinished
from drb_async.hub.hub import open_hub
from drb_async.hub.leases import Leases
from drb_async.settings import Settings

pytestmark = pytest.mark.anyio


@asynccontextmanager
async def line_to(services, silence=30):
    ended = asyncio.Event()

    async def attend(comm):
        await Line(comm, silence).serve(services, ended.set)

    async with listen("tcp://127.0.0.1:0", attend) as listener:
        line = Line(await connect(listener.contact_address), silence)
        serving = asyncio.create_task(line.serve({}))
        await asyncio.sleep(0)
        try:
            yield line
        finally:
            serving.cancel()
            await ended.wait()


async def test_every_coroutine_of_the_hub_that_returns_a_lease_is_known_to(tmp_path):
    async with open_hub(Settings(out=tmp_path)) as hub:
        results = {name: inspect.signature(one).return_annotation for name, one in hub.services().items()}
    numbers = {name for name, kind in results.items() if int in (kind, *get_args(kind))}
    assert numbers - {"calls.times_cut_off", "pages.text_bytes"} == LEASING


async def test_thousands_of_calls_wait_at_once_and_block_no_other():
    gate = asyncio.Event()

    async def admit(number):
        await gate.wait()
        return number

    async def settle():
        gate.set()

    async with line_to({"calls.admit": admit, "settle": settle}) as line:
        waiting = asyncio.gather(*(line.call("calls.admit", number) for number in range(5000)))
        await asyncio.sleep(0)
        await line.call("settle")
        assert await waiting == list(range(5000))


@pytest.mark.parametrize(
    ("error", "arrives"),
    [
        (Unfinished(Cause.BUDGET, "spent"), Unfinished(Cause.BUDGET, "spent")),
        (StorageError("full"), StorageError("full")),
        (KeyError("sk-0123456789"), Unfinished(Cause.INTERNAL, "KeyError('[key]')")),
    ],
)
async def test_failures_cross(error, arrives, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")

    async def load():
        raise error

    async with line_to({"load": load}) as line:
        with pytest.raises(type(arrives)) as caught:
            await line.call("load")
    assert caught.value.args == arrives.args


@pytest.mark.parametrize("turns", range(1, 14))
async def test_cancelled_caller_keeps_no_lease_wherever_its_call_has_got_to(turns):
    leases = Leases()

    async def release(lease):
        leases.release(lease)

    async with line_to({"calls.recall": leases.exclusive, "release": release}) as line:
        call = asyncio.create_task(line.call("calls.recall", "key"))
        for _ in range(turns):
            await asyncio.sleep(0)
        if not call.cancel():
            line.tell("release", call.result())
        assert await asyncio.wait_for(line.call("calls.recall", "key"), 10)


async def test_cut_cancels_what_waits_and_lets_a_paid_reply_be_stored():
    seen, arrived = [], asyncio.Event()

    async def admit():
        try:
            await asyncio.Event().wait()
        finally:
            seen.append("cancelled")

    async def settle():
        arrived.set()
        await asyncio.sleep(0.05)
        seen.append("stored")

    async with line_to({"calls.admit": admit, "settle": settle}) as line:
        calls = asyncio.gather(line.call("calls.admit"), line.call("settle"), return_exceptions=True)
        await arrived.wait()
    assert seen == ["cancelled", "stored"]
    assert [type(outcome) for outcome in await calls] == [Cut, Cut]
    with pytest.raises(Cut):
        await line.call("calls.admit")


async def test_idle_line_lives_and_a_grant_found_after_a_freeze_is_not_used():
    async def admit(freeze):
        asyncio.get_running_loop().call_soon(time.sleep, freeze)
        return 1

    async with line_to({"calls.admit": admit}, silence=0.8) as line:
        await asyncio.sleep(1)
        assert await line.call("calls.admit", 0) == 1
        with pytest.raises(Cut):
            await line.call("calls.admit", 1)
