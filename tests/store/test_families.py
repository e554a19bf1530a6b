"""One family's results neither touch nor pass for another's."""

import pytest

from drb_async.records.calls import Job
from drb_async.store import listing, pages, scores, work
from tests.fakes.runs import building, cited

CITED, READ = "https://example.org/cited", "https://example.org/read"


@pytest.fixture
def run(tmp_path):
    with building(tmp_path) as run:
        for url in (CITED, READ):
            run.page(url)
        run.race("ash", 1, 0.5)
        run.citations("ash", 1, [cited("supported", url=CITED)])
        job = Job("ash", run.tasks[1].key, "manners")
        scores.begin(run.db, job, {"manners": "fingerprint"})
        pages.note_read(run.db, job, READ, "")
        scores.finish(run.db, job, {"manners": {"figures": {"polite": 1}}})
        yield run


@pytest.mark.parametrize(("url", "reopened"), [(CITED, {"fact", "audit"}), (READ, {"manners"})])
def test_a_changed_page_reopens_exactly_what_rested_on_it(run, url, reopened):
    run.page(url, "Another text.")
    assert {result.metric for result in listing.results(run.db) if result.unfinished} == reopened


def test_discarding_one_family_keeps_the_verdicts_of_another(run):
    work.discard(run.db, [("ash", run.tasks[1].key, 0, "manners")])
    assert [claim.verdict for claim in listing.claims(run.db, "ash", run.tasks[1].key)] == ["supported"]
    assert (work.has_results(run.db, "manners"), work.has_results(run.db, "citations")) == (False, True)
