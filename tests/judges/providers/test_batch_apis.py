import math
import time

import anyio
import pytest

from drb_async.errors import Cause
from drb_async.judges.wire import Reply, Request
from drb_async.records.calls import Signal
from tests.judges.providers.wiring import SCHEMA, provider

pytestmark = pytest.mark.anyio
LINES = [(f"line-{n}", Request(f"第{n}句\u2028", 900, "Judge.", "Page. ", SCHEMA)) for n in range(4)]


@pytest.fixture(params=["openai:gpt-5.4-mini", "gemini:gemini-3.5-flash-lite"])
def model(request):
    return provider(request.param).model


@pytest.fixture
async def api(fake, model):
    batches = provider(str(model)).batches()
    yield batches
    await batches.close()


async def collected(api, remote):
    return {id: outcome async for id, outcome in api.collect(remote)}


def answered(outcomes):
    return sorted(id for id, outcome in outcomes.items() if isinstance(outcome, Reply))


async def test_lines_come_back_under_their_own_ids_at_half_price(fake, api, model):
    fake.answer, fake.batches.polls = (lambda call: call.prompt), math.inf
    remote = await api.submit("night-1", LINES)
    assert not (await api.state(remote)).ended
    fake.batches.finish()
    state, replies = await api.state(remote), await collected(api, remote)

    assert (state.ended, state.failure) == (True, None)
    assert {id: reply.text for id, reply in replies.items()} == {id: r.shared + r.prompt for id, r in LINES}
    assert {(c.system, c.effort, c.max_output) for c in fake.calls} == {("Judge.", "low", 900)}
    assert all(call.schema == SCHEMA and "service_tier" not in call.body for call in fake.calls)
    price = provider(str(model)).price()
    assert sum(price.cost(r.usage, r.tier) for r in replies.values()) == pytest.approx(fake.spent, abs=4)


async def test_lines_fail_one_by_one_and_failed_ones_are_free(fake, api):
    fake.script(None, "too_long", 500, "cut")
    good, long, failed, cut = map((await collected(api, await api.submit("n", LINES))).get, dict(LINES))
    assert (good.ending, cut.ending) == ("complete", "cut")
    assert (long.cause, long.cost) == (Cause.TOO_LONG, 0)
    assert (failed.cause, failed.cost, failed.final) == (Cause.PROVIDER, 0, False)


@pytest.mark.parametrize("ending", ["cancelled", "expired"])
async def test_a_batch_that_ends_early_gives_all_that_was_paid_for(fake, api, model, ending):
    fake.batches.endings.append(ending)
    remote = await api.submit("n", LINES)
    state, outcomes = await api.state(remote), await collected(api, remote)
    paid = [] if (model.provider, ending) == ("gemini", "expired") else ["line-0", "line-1"]
    assert (state.ended, state.failure, answered(outcomes)) == (True, None, paid)
    assert ending in state.detail
    assert all((outcomes[id].cost, outcomes[id].final) == (0, False) for id in set(outcomes) - set(paid))


async def test_a_rejected_batch_says_so(fake, api, model):
    fake.batches.endings.extend(["failed", "queue_full"])
    failed, full = [await api.state(await api.submit(name, LINES)) for name in "ab"]
    assert (failed.ended, failed.failure.cause, failed.failure.cost) == (True, Cause.PROVIDER, 0)
    assert full.failure.cause is (Cause.TOO_LONG if model.provider == "openai" else Cause.PROVIDER)


async def test_a_batch_whose_receipt_was_lost_is_found_on_a_later_page(fake, api):
    faults = ["drop", "html", "late_500"]
    fake.batches.create_faults.extend(faults)
    fake.batches.page_size = 2
    assert [(await api.submit(name, LINES)).cost for name in faults] == [None] * 3
    assert len(fake.batches.made) == 3
    clock_ahead = time.time() + 8 * 3600
    found = [await api.find(name, clock_ahead) for name in faults]
    assert [remote.rpartition("/")[2] for remote in found] == [batch.id for batch in fake.batches.made]
    assert await api.find("never-sent", 0) is None


async def test_a_batch_is_found_though_its_submitter_was_stopped_before_the_receipt(fake, api):
    fake.batches.hold_create = True
    async with anyio.create_task_group() as group:
        group.start_soon(api.submit, "n", LINES)
        await fake.until(lambda: fake.held)
        group.cancel_scope.cancel()
    assert answered(await collected(api, await api.find("n", time.time()))) == list(dict(LINES))
    assert (fake.count, fake.rebought) == (4, 0)


async def test_a_refused_submission_costs_nothing(fake, api):
    fake.batches.create_faults.extend(["no_credit", "throttle"])
    broke, throttled = [await api.submit("n", LINES) for _ in range(2)]
    fake.outage = True
    not_uploaded = await api.submit("n", LINES)
    assert (broke.cause, throttled.signal, not_uploaded.signal) == (
        Cause.CREDIT,
        Signal.THROTTLED,
        Signal.FAILED,
    )
    assert (broke.cost, throttled.cost, not_uploaded.cost, fake.batches.made) == (0, 0, 0, [])


async def test_an_outage_is_never_taken_for_no_batch_or_no_lines(fake, api):
    remote = await api.submit("n", LINES)
    fake.outage = True
    failures = [await api.find("n", 0), await api.state(remote), (await collected(api, remote))[None]]
    assert [(failure.signal, failure.final) for failure in failures] == [(Signal.FAILED, False)] * 3


async def test_a_damaged_line_loses_no_other_line(fake, api):
    fake.script(None, None, None, "too_long")
    remote = await api.submit("n", LINES)
    await api.state(remote)
    fake.batches.files["batch-0-output"] = fake.batches.files["batch-0-output"].replace(b'"line-1"', b"")
    outcomes = await collected(api, remote)
    assert (answered(outcomes), outcomes["line-3"].cause) == (["line-0", "line-2"], Cause.TOO_LONG)
    assert list(outcomes)[-1] is None
    assert outcomes[None].final


async def test_a_paid_batch_is_not_given_up_on_a_proxys_word(fake, api, model, monkeypatch):
    remote = await api.submit("n", LINES)
    await api.state(remote)
    for page in (b"<html>Sign in</html>", b""):
        fake.batches.files["batch-0-output"] = page
        assert not (await collected(api, remote))[None].final
    for name in ("OPENAI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"):
        monkeypatch.setenv(name, f"{fake.url}/mistyped")
    astray = provider(str(model)).batches()
    failure = await astray.state(remote)
    await astray.close()
    assert (failure.cause, failure.final) == (Cause.CREDENTIALS, False)


async def test_a_batch_that_the_service_has_forgotten_is_not_waited_for(fake, api):
    remote = await api.submit("n", LINES)
    fake.batches.made.clear()
    assert (await api.state(remote)).final
