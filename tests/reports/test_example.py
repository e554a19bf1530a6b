from pathlib import Path

import drb_async
from drb_async.records.identity import page_url
from drb_async.records.pages import Link
from drb_async.reports.files import Fields, read_reports
from drb_async.reports.markdown.extraction import extract
from drb_async.reports.matching import Match, Matcher
from drb_async.reports.pages import read_pages
from drb_async.reports.tasks import read_tasks

EXAMPLE = Path(drb_async.__file__).parent / "example"


def test_each_agent_and_the_reference_answer_every_task():
    tasks = read_tasks(EXAMPLE / "tasks.jsonl")
    matcher = Matcher(tasks)
    reports = read_reports([EXAMPLE / "reports", EXAMPLE / "reference.jsonl"], Fields())
    assert [matcher.match(report) for report in reports] == [Match(task) for task in tasks] * 3
    assert all(task.race_criteria for task in tasks)


def test_the_example_needs_no_fetch_and_shows_each_kind_of_fault():
    links = {page.url: page.link for page in read_pages(EXAMPLE / "pages.jsonl")}
    reports = read_reports([EXAMPLE / "reports"], Fields())
    claims = [claim for report in reports for claim in extract(report.article, report.sources).claims]
    found = [links[page_url(claim.url)] if claim.url else Link.NO_URL for claim in claims]
    assert [link for link in found if link is not Link.READABLE] == [Link.NOT_FOUND, Link.NO_URL]
    assert any(claim.inherited for claim in claims)
