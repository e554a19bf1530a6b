import asyncio
import shutil
from itertools import islice
from random import Random

import pytest

from drb_async.errors import Cause, Unfinished
from drb_async.hub.hub import open_hub
from drb_async.hub.leases import holder
from drb_async.records.calls import MICRO, Attempt, Bill, Job, Signal
from drb_async.settings import Settings
from drb_async.store import file, ledger

pytestmark = pytest.mark.anyio
CAP = 1_000


def attempt(worst_case, rank=0, key="key", long=False):
    job = Job("agent", "task", "race" if long else "citations", rank)
    return Attempt(key, job, "model", worst_case, long=long)


def hub_in(out, **options):
    return open_hub(Settings(out=out, budget=CAP / MICRO, **options))


def charged(out):
    with file.reading(out) as db:
        return ledger.spending(db).total


@pytest.mark.parametrize("seed", range(25))
async def test_no_interleaving_of_reserve_settle_fail_and_crash_passes_the_cap(tmp_path, seed):
    rng, billed, refused = Random(seed), 0, 0
    out = tmp_path / "0"

    async def call(hub):
        nonlocal billed, refused
        worst = rng.randint(1, 90)
        try:
            lease = await hub.calls.admit(attempt(worst, rng.randrange(5), long=rng.random() < 0.3))
        except Unfinished:
            refused += 1
            return
        ending = rng.choice(["reply", "reply", "error", "lost", "abandoned"])
        cost = 0 if ending == "error" else rng.choice([worst, rng.randint(0, worst)])
        billed += cost  # the provider bills on arrival
        assert billed <= charged(out) <= CAP
        await asyncio.sleep(rng.random() / 1000)
        if ending == "abandoned":
            await hub.release(lease)
        else:
            await hub.calls.settle(lease, Bill(None if ending == "lost" else cost, Signal.ANSWERED))

    for life in range(1, 6):
        async with hub_in(out, concurrency=rng.randint(1, 8)) as hub:
            calls = [asyncio.create_task(call(hub)) for _ in range(20)]
            for done in islice(asyncio.as_completed(calls), rng.randint(1, 20) if life < 5 else 20):
                await done
            # The crash: the next life starts from the files as they are at this instant.
            for running in calls:
                running.cancel()
            shutil.copytree(out, after := tmp_path / str(life))
            await asyncio.wait(calls)
            assert not any(running.exception() for running in calls if not running.cancelled())
        out = after
        assert billed <= charged(out) <= CAP
    assert refused
    assert charged(out) > CAP - 90


async def test_blocked_call_waits_for_those_in_flight_before_giving_up(tmp_path):
    async with hub_in(tmp_path) as hub:
        first = await hub.calls.admit(attempt(800))
        second = asyncio.create_task(hub.calls.admit(attempt(800)))
        await asyncio.sleep(0.01)
        assert not second.done()
        await hub.calls.settle(first, Bill(100))
        await hub.calls.settle(await second, Bill(500))
        with pytest.raises(Unfinished) as refusal:
            await hub.calls.admit(attempt(401))
        assert refusal.value.cause is Cause.BUDGET


async def test_crash_cannot_take_most_of_the_cap_with_it(tmp_path):
    async with hub_in(tmp_path) as hub:
        calls = [asyncio.create_task(hub.calls.admit(attempt(50, long=True))) for _ in range(20)]
        await hub.calls.admit(attempt(5, rank=9))  # short calls go on meanwhile
        assert charged(tmp_path) == 6 * 50 + 5
        for call in calls:
            call.cancel()
        await asyncio.wait(calls)


async def test_long_calls_go_first_and_then_earlier_tasks(tmp_path):
    order = []

    async def call(hub, name, **how):
        lease = await hub.calls.admit(attempt(1, **how))
        order.append(name)
        await hub.calls.settle(lease, Bill(1))

    async with hub_in(tmp_path, concurrency=1) as hub:
        lease = await hub.calls.admit(attempt(1))
        calls = asyncio.gather(
            call(hub, "late", rank=5), call(hub, "early", rank=1), call(hub, "long", rank=9, long=True)
        )
        await asyncio.sleep(0.01)
        await hub.calls.settle(lease, Bill(1))
        await calls
    assert order == ["long", "early", "late"]


async def test_dead_holders_slot_and_key_come_back_and_its_money_does_not(tmp_path):
    job = Job("agent", "task", "citations")

    async def die_holding(hub):
        holder.set("worker")
        await hub.calls.recall("key", job)
        await hub.calls.admit(attempt(300))

    async with hub_in(tmp_path, concurrency=1) as hub:
        await asyncio.create_task(die_holding(hub))
        hub.leases.lapse("worker")
        assert isinstance(await hub.calls.recall("key", job), int)
        await hub.calls.settle(await hub.calls.admit(attempt(300)), Bill(10), "reply")
        assert (hub.ledger.spending.settled, hub.ledger.spending.unknown) == (10, 300)


async def test_reservation_of_money_is_on_the_disk_before_its_call_is_sent(tmp_path, monkeypatch):
    full, synced, reserve = 2, [], ledger.reserve

    def watched(db, *row):
        synced.append(db.execute("PRAGMA synchronous").fetchone() == (full,))
        reserve(db, *row)

    monkeypatch.setattr(ledger, "reserve", watched)
    async with hub_in(tmp_path) as hub:
        await hub.calls.admit(attempt(1))
        await hub.calls.admit(attempt(0))
    assert synced == [True, False]


@pytest.mark.parametrize("queued_first", [True, False])
async def test_call_that_an_earlier_task_shares_is_not_held_back_with_its_own(tmp_path, queued_first):
    early, late = (Job("agent", f"task {rank}", "race", rank) for rank in (0, 1))
    async with hub_in(tmp_path) as hub:
        await hub.calls.open_task(1, [(late, 500)])
        await hub.calls.open_task(0, [(early, 500)])  # the money now covers this task only
        key = await hub.calls.recall("key", late)
        steps = [
            hub.calls.admit(Attempt("key", late, "model", 10, long=True)),
            hub.calls.recall("key", early),
        ]
        tasks = {step: asyncio.create_task(step) for step in (steps if queued_first else steps[::-1])}
        call, shared = map(tasks.get, steps)
        await hub.calls.settle(await asyncio.wait_for(call, 2), Bill(1), "reply")
        await hub.release(key)
        assert await shared == "reply"


async def test_service_that_bills_past_the_worst_case_is_reserved_for_accordingly(tmp_path):
    async def call(hub):
        await hub.calls.settle(await hub.calls.admit(attempt(100)), Bill(300))

    async with hub_in(tmp_path, concurrency=1) as hub:
        await asyncio.gather(*(call(hub) for _ in range(9)), return_exceptions=True)
    assert charged(tmp_path) == 900
