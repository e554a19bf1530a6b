import asyncio
import inspect
import re
import time
from contextlib import asynccontextmanager

import pytest
from distributed.comm import connect, listen

from drb_async.cluster.rpc import LEASING, Caller, Disconnected, Proxy, serve
from drb_async.errors import Cause, StorageError, Unfinished
from drb_async.hub.hub import open_hub
from drb_async.hub.leases import Leases
from drb_async.settings import Settings

pytestmark = pytest.mark.anyio


@asynccontextmanager
async def hub_with(services, silence=30):
    ended = asyncio.Event()

    async def attend(comm):
        await serve(services, comm, silence)
        ended.set()

    async with listen("tcp://127.0.0.1:0", attend) as listener:
        caller = Caller(await connect(listener.contact_address), silence)
        listening = asyncio.create_task(caller.listen())
        await asyncio.sleep(0)
        try:
            yield Proxy(caller)
        finally:
            listening.cancel()
            await ended.wait()


async def test_every_coroutine_of_the_hub_that_grants_a_lease_is_known_to(tmp_path):
    async with open_hub(Settings(out=tmp_path)) as hub:
        sources = {name: inspect.getsource(one) for name, one in hub.services().items()}
    assert {name for name in sources if re.search(r"leases\.(grant|exclusive)", sources[name])} == LEASING


async def test_thousands_of_calls_wait_at_once_and_block_no_other():
    gate = asyncio.Event()

    async def admit(number):
        await gate.wait()
        return number

    async def settle():
        gate.set()

    async with hub_with({"calls.admit": admit, "settle": settle}) as hub:
        waiting = asyncio.gather(*(hub.calls.admit(number) for number in range(5000)))
        await asyncio.sleep(0)
        await hub.settle()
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

    async with hub_with({"load": load}) as hub:
        with pytest.raises(type(arrives)) as caught:
            await hub.load()
    assert caught.value.args == arrives.args


@pytest.mark.parametrize("turns", range(1, 14))
async def test_cancelled_caller_keeps_no_lease_wherever_its_call_has_got_to(turns):
    leases = Leases()

    async def release(lease):
        leases.release(lease)

    async with hub_with({"calls.recall": leases.exclusive, "release": release}) as hub:
        call = asyncio.create_task(hub.calls.recall("key"))
        for _ in range(turns):
            await asyncio.sleep(0)
        if not call.cancel():
            await hub.release(call.result())
        assert await asyncio.wait_for(hub.calls.recall("key"), 10)


async def test_disconnection_cancels_what_waits_and_lets_a_paid_reply_be_stored():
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

    async with hub_with({"calls.admit": admit, "settle": settle}) as hub:
        calls = asyncio.gather(hub.calls.admit(), hub.settle(), return_exceptions=True)
        await arrived.wait()
    assert seen == ["cancelled", "stored"]
    assert [type(outcome) for outcome in await calls] == [Disconnected, Disconnected]
    with pytest.raises(Disconnected):
        await hub.calls.admit()


async def test_idle_connection_lives_and_a_grant_found_after_a_freeze_is_not_used():
    async def admit(freeze):
        asyncio.get_running_loop().call_soon(time.sleep, freeze)
        return 1

    async with hub_with({"calls.admit": admit}, silence=0.8) as hub:
        await asyncio.sleep(1)
        assert await hub.calls.admit(0) == 1
        with pytest.raises(Disconnected):
            await hub.calls.admit(1)
