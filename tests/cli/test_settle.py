import math
import os
import signal

import pytest

import drb_async


def killed_with_calls_in_flight(study):
    provider = study.fill(agents=1, tasks=8).provider
    provider.hold(after=2)
    process = study.start("run", "--metrics", "race", "--concurrency", 4)
    provider.wait_until(lambda: provider.held == 4)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    provider.release()
    return provider


def test_unknown_calls_are_shown_apart_until_the_real_bill_releases_them(study):
    provider = killed_with_calls_in_flight(study)
    stopped = study.evaluate(metrics="race", budget=0)
    money = stopped.summary.spending
    apart = f"${money.settled:,.2f} spent, up to ${money.unknown:,.2f} unknown"
    assert money.settled < provider.usd < money.settled + money.unknown
    assert apart in stopped.message and "`settle`" in stopped.message
    assert all(apart in study.command(*words).stdout for words in (["status"], ["plan", "--metrics", "race"]))

    budget = money.settled + money.unknown
    assert study.evaluate(metrics="race", budget=budget).exit_status == 3
    assert "Released" in study.command("settle", f"${provider.usd:.2f}").stdout
    results = study.evaluate(metrics="race", budget=budget)
    assert results.complete and "unknown" not in results.message
    assert results.summary.spent_usd == pytest.approx(provider.usd, abs=0.01)


def test_bill_that_cannot_be_this_folders_changes_nothing(study):
    study.fill().provider.script(None, None, "drop")
    before = study.evaluate(metrics="race", concurrency=1).summary.spending
    for bill in ("0", "500", "nan", "a lot"):
        assert study.command("settle", bill).returncode == 2
    assert drb_async.load().summary.spending == before


def test_batch_that_is_out_keeps_its_reservation(study):
    provider = study.fill().provider
    provider.script("drop")
    study.evaluate(metrics="fact")
    provider.batches.polls = math.inf
    before = study.evaluate(metrics="race", tier="batch", wait=False).summary.spending
    assert study.command("settle", provider.usd).returncode == 0
    after = drb_async.load().summary.spending
    assert (after.unknown, after.reserved) == (0, before.reserved) and before.unknown and before.reserved
