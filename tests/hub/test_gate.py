import asyncio
import random

import pytest

from drb_async.hub.gate import Gate


@pytest.mark.anyio
async def test_weights_never_pass_the_size_and_cancelled_waiters_lose_nothing():
    rng, gate, inside, totals = random.Random(1), Gate(10), [], []

    async def enter(rank, weight):
        async with gate.slot(rank, weight):
            inside.append(weight)
            totals.append(sum(inside))
            try:
                await asyncio.sleep(0)
            finally:
                inside.remove(weight)

    tasks = [asyncio.create_task(enter(rng.randrange(5), rng.randint(1, 10))) for _ in range(300)]
    for task in rng.sample(tasks, 100):
        await asyncio.sleep(0)
        task.cancel()
    await asyncio.wait_for(asyncio.gather(*tasks, return_exceptions=True), 30)
    assert max(totals) == 10
    await asyncio.wait_for(gate.acquire(0, 10), 30)
