"""Passing trouble on the web and at the provider may cost time and money, but changes no figure."""

from random import Random

import pytest
from aiohttp import web

from drb_async.hub import health, pace
from drb_async.judges import batching, judge, tokens
from drb_async.web import requester
from tests.fakes.web import as_html, hang_up, reply, stall

MOST_COMMANDS = 12


async def break_off(request):
    response = web.StreamResponse(headers={"Content-Type": "text/html", "Content-Length": "9000"})
    await response.prepare(request)
    await response.write(b"<title>Field notes</title><p>The first half of a page. " * 20)
    request.transport.abort()
    return response


WEB_FAULTS = (
    *(reply("Try again", status) for status in (500, 502, 503, 504)),
    *(reply("Slow down", 429, headers={"Retry-After": wait}) for wait in ("0.01", "121")),
    *(hang_up, break_off, stall),
)
PROVIDER_FAULTS = (500, 503, "throttle", "garbage", "cut", "refusal", "filtered", "no_usage", "error_in_200")
LOST_ON_THE_WAY = (504, "drop", "html")


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(judge, "FIRST_BACKOFF", 0.001)
    monkeypatch.setattr(requester, "BACKOFF", 0.001)
    monkeypatch.setattr(health, "LONGEST_PAUSE", 0.01)
    monkeypatch.setattr(batching, "FIRST_PAUSE", 0.001)
    monkeypatch.setattr(batching, "LISTING_DELAY", 0)
    monkeypatch.setattr(pace.Pace, "_find_limit", lambda *_: None)


def bad_spell(seed, name, faults):
    """What the first requests for one thing meet. Some spells outlast a command's tries."""
    rng = Random(f"{seed} {name}")
    length = rng.choice([0, 0, 0, 1, 2, 7])
    return [rng.choice(faults)] * length if rng.random() < 0.5 else rng.choices(faults, k=length)


def after_a_bad_spell(faults, text):
    async def handle(request):
        page = reply(as_html(text)) if text else reply("Not Found", 404)
        return await (faults.pop() if faults else page)(request)

    return handle


@pytest.mark.parametrize(("seed", "tier"), [(1, "standard"), (2, "standard"), (3, "batch")])
def test_sweep_through_passing_faults_ends_with_the_figures_of_an_undisturbed_one(study, seed, tier):
    provider, site = study.fill(tasks=4).provider, study.web
    site.pages["/2/1"] = None  # a link that is really dead must stay so
    assert study.evaluate(out="undisturbed").complete
    calls, hits = len(provider.calls), site.hits.total()

    site.pages = {
        path: after_a_bad_spell(bad_spell(seed, path, WEB_FAULTS), text) for path, text in site.pages.items()
    }
    faults, spells = PROVIDER_FAULTS + LOST_ON_THE_WAY * (tier != "batch"), {}

    def provider_fault(call):
        # The sites' port differs from run to run.
        name = call.prompt.replace(str(site.port), "")
        spell = spells.setdefault(name, bad_spell(seed, name, faults))
        fault = spell.pop() if spell else None
        # A reply that is cut off at the highest limit is no passing fault.
        return None if fault == "cut" and call.max_output == tokens.MOST_OUTPUT else fault

    provider.fault, provider.retry_after = provider_fault, 0.01
    provider.batches.endings.extend(["expired", "completed", "failed"])
    provider.batches.create_faults.extend([None, "drop", 503])
    before, statuses = provider.usd, []
    while 0 not in statuses and len(statuses) < MOST_COMMANDS:
        results = study.evaluate(tier=tier, page_timeout=0.3)
        statuses.append(results.exit_status)

    assert statuses[-1] == 0 and set(statuses[:-1]) == {4}
    assert len(provider.calls) > 2 * calls and site.hits.total() > 2 * hits
    assert study.published() == study.published(study.folder / "undisturbed")
    assert provider.usd - before <= 1.001 * results.summary.spent_usd
