"""Tries each thing that a run with these settings would use. `settings.out` stays as it is."""

import dataclasses
from collections import deque
from collections.abc import AsyncIterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from sqlite3 import Connection
from tempfile import TemporaryDirectory

import anyio

from drb_async.api.running import report_source
from drb_async.benchmarks import OnDownload
from drb_async.config import deadline_seconds
from drb_async.errors import Unfinished, UsageError
from drb_async.hub.hub import Hub, open_hub
from drb_async.judges.checkup import Checkup, Diagnosis
from drb_async.judges.providers import provider_of
from drb_async.records.calls import MICRO, Job
from drb_async.records.identity import page_url
from drb_async.records.pages import Link
from drb_async.records.scores import LOCAL, Model
from drb_async.reports.markdown.extraction import extract
from drb_async.results.display import counted
from drb_async.settings import Settings
from drb_async.store import file, pages
from drb_async.sweep.example import keep_apart, with_example
from drb_async.sweep.methods import Methods, choose_methods
from drb_async.sweep.prepare import prepare
from drb_async.sweep.session import fetch_local_model
from drb_async.web import setup
from drb_async.web.fetchers import Fetchers

CAP = 99_000  # micro-dollars
BATCH_SECONDS = 600
_REPORTS, _PAGES = 20, 4  # the most reports that are searched for pages, and the most pages for a fetcher


async def examine(
    settings: Settings, checkup: Checkup, on_download: OnDownload | None = None
) -> AsyncIterator[Diagnosis]:
    settings, urls = with_example(settings), []
    with file.scratch_copy(settings.out) as db, file.transaction(db):
        keep_apart(db, settings)
        methods = choose_methods(db, settings, on_download=on_download)
        found = [Diagnosis("judges", "note", notice) for notice in methods.notices]
        try:
            scope = prepare(db, settings, methods, report_source(settings, None), on_download).scope
        except UsageError as error:
            found.append(Diagnosis("input", "fails", str(error)))
        else:
            methods, urls = scope.methods, _unread_pages(db, settings)
            counts = f"{counted(len(scope.reports(db)), 'report')} on {counted(len(scope.tasks), 'task')}"
            found.append(Diagnosis("input", "works", f"{counts}, with all the benchmark data that they need"))
    if settings.cluster:
        found.append(Diagnosis("cluster", "note", "only this machine is tried. Run `doctor` on a worker too"))
    for finding in found:
        yield finding
    if methods.following_citations() and not settings.offline:
        for finding in await _fetchers(methods.fetching(settings), urls, checkup):
            yield finding
    for model in methods.models():
        try:
            async for finding in _judge(model, methods, settings, checkup):
                yield finding
        except UsageError as error:
            if str(error) not in (finding.text for finding in found):
                yield Diagnosis(str(model), "fails", str(error))


async def _judge(
    model: Model, methods: Methods, settings: Settings, checkup: Checkup
) -> AsyncIterator[Diagnosis]:
    if model == LOCAL:
        await fetch_local_model(settings)
        yield Diagnosis("local", "works", "its model is on this machine")
        return
    provider = provider_of(model, settings)
    provider.require_all()
    families = methods.families()
    cache = any(m.judge == model and families[name].shares_prefix(m) for name, m in methods.of.items())
    patience = deadline_seconds(settings.deadline) if settings.deadline else BATCH_SECONDS
    batch_seconds = patience * settings.wait if settings.tier == "batch" else None
    async for finding in checkup.judge(provider, cache=cache, batch_seconds=batch_seconds):
        yield finding


def _unread_pages(db: Connection, settings: Settings) -> list[str]:
    """A few that the run would fetch, each on another host if they have several."""
    reports = islice(report_source(settings, None)(), _REPORTS)
    cited = (claim.url for report in reports for claim in extract(report.article, report.sources).claims)
    unread = [url for url in dict.fromkeys(map(page_url, filter(None, cited))) if not pages.link_of(db, url)]
    by_host = {url.partition("://")[2].partition("/")[0]: url for url in unread}
    return list(dict.fromkeys([*by_host.values(), *unread]))[:_PAGES]


async def _fetchers(settings: Settings, urls: list[str], checkup: Checkup) -> list[Diagnosis]:
    try:
        setup.check_settings(settings)
    except UsageError as error:
        return [Diagnosis("fetcher", "fails", str(error))]
    if not urls:
        return [
            Diagnosis("fetcher", "note", "not tried, since no cited page was found that is still to fetch")
        ]
    ways = {}
    if setup.uses_jina(settings):
        # Under this protocol `auto` starts with Jina, and keeps private pages from it.
        ways["jina"] = dataclasses.replace(settings, protocol="official")
    if settings.fetcher in ("auto", "direct") and not setup.reads_with_jina(settings):
        ways["direct"] = dataclasses.replace(settings, fetcher="direct")
    with suppress(UsageError):  # `auto` does without a browser
        if settings.fetcher in ("auto", "browser") and not setup.reads_with_jina(settings):
            ways["browser"] = dataclasses.replace(
                settings, fetcher="browser", chromium=Path(setup.chromium(settings))
            )
    with TemporaryDirectory() as folder:
        budget = min(checkup.cap - checkup.spent, CAP // 3) / MICRO
        async with open_hub(dataclasses.replace(settings, out=Path(folder), budget=budget)) as hub:
            found = [await _fetcher(hub, name, way, urls) for name, way in ways.items()]
            checkup.spent += hub.ledger.spending.total
    return found


async def _fetcher(hub: Hub, name: str, settings: Settings, urls: list[str]) -> Diagnosis:
    subject, fetchers, problems = f"fetcher {name}", Fetchers(hub, settings, deque()), []
    try:
        for url in urls:
            with anyio.fail_after(2 * settings.page_timeout):
                page = await fetchers.fetch(url, Job("", "", "doctor", long=False))
            if page.link is Link.READABLE and page.fetcher == name:
                return Diagnosis(subject, "works", f"it read {len(page.text):,} characters at {url}")
            problems.append(f"{url}: {page.detail or page.link}" if page.link is not Link.READABLE else "")
    except Unfinished as failure:
        return Diagnosis(subject, "fails", failure.detail or str(failure))
    except TimeoutError:
        problems.append(f"{url}: no answer")
    finally:
        await fetchers.close()
    if not all(problems):
        return Diagnosis(subject, "note", "not tried, since the pages at hand are private")
    way_out = "If these open in your browser, check the network and any proxy."
    return Diagnosis(subject, "fails", "\n".join(["none of these could be read:", *problems, way_out]))
