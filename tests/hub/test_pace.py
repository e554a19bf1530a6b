"""The pace against a simulated service, on a simulated clock."""

from collections import deque
from random import Random

import pytest

from drb_async.hub.health import Outage
from drb_async.hub.pace import Pace
from drb_async.records.calls import Attempt, Job, RateLimits, Signal


def drive(pace, service, seconds, tokens=0):
    """Sends as fast as the pace allows, up to 500 a second. Returns (accepted, refused)."""
    now, counts = 1.0, [0, 0]
    while now < seconds:
        now = max(now + 0.002, pace.ready_at)
        pace.sent(now, tokens)
        accepted, limits = service(now)
        counts[not accepted] += 1
        pace.answered(limits) if accepted else pace.throttled(now, now, limits)
    return counts


def bucket(rate, limits=None):
    level, last = rate, 0.0

    def service(now):
        nonlocal level, last
        level, last = min(rate, level + (now - last) * rate), now
        accepted = level >= 1
        level -= accepted
        return accepted, limits or RateLimits(retry_after=None if accepted else 1)

    return service


def window(per_minute):
    sent = deque()

    def service(now):
        while sent and sent[0] <= now - 60:
            sent.popleft()
        if len(sent) >= per_minute:
            return False, RateLimits(retry_after=max(1, sent[0] + 60 - now))
        sent.append(now)
        return True, RateLimits()

    return service


@pytest.mark.parametrize(
    ("service", "rate"),
    [
        (lambda: bucket(30, RateLimits(1800)), 30),
        (lambda: bucket(30), 30),
        (lambda: bucket(2), 2),
        (lambda: bucket(20, RateLimits(60_000, retry_after=1)), 20),  # someone else uses the same key
        (lambda: window(600), 10),
    ],
)
def test_pace_stays_just_under_a_limit_that_it_was_not_told(service, rate):
    accepted, refused = drive(Pace(), service(), 1200)
    assert accepted >= 0.85 * rate * 1200
    assert refused <= 0.05 * accepted


def test_tokens_a_minute_are_paced_by_each_calls_size():
    accepted, _ = drive(Pace(), lambda now: (True, RateLimits(10_000, 60_000)), 600, tokens=2_000)
    assert 0.9 * 300 <= accepted <= 300 + 2


def test_limit_given_by_hand_wins():
    accepted, _ = drive(Pace(rpm=120), lambda now: (True, RateLimits(10_000)), 101)
    assert accepted == pytest.approx(200, abs=2)


def test_429s_that_ignore_our_rate_do_not_choke_it():
    rng = Random(0)
    accepted, _ = drive(Pace(), lambda now: (rng.random() > 0.04, RateLimits(retry_after=1)), 600)
    # A second's pause after every 25th call allows 25 a second at best.
    assert accepted / 600 > 25 / 4


def test_an_hours_outage_is_probed_sparingly_and_not_given_up():
    outage, now, probes = Outage(), 0.0, 0
    outage.answered()
    while now < 3600:
        probes += 1
        outage.failed(now, Signal.FAILED, Attempt(str(probes), Job("", "", ""), "model", 0))
        assert not outage.hopeless(now, Signal.FAILED)
        now = outage.next_probe(now)
    assert 60 <= probes <= 100
