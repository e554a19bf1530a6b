"""A pair that is beyond the local judge counts neither for an agent nor against it."""

from drb_async.results.summary import summarise
from drb_async.results.verdict_agreement import agreement
from tests.fakes.runs import building


def test_it_is_coverage_and_in_no_figure(tmp_path):
    with building(tmp_path, ["fact", "audit"]) as run:
        run.citations("a", 1, ["supported", "absent", "beyond_local"])
        run.citations("a", 2, ["beyond_local"])
        agent = summarise(run.db).agents["a"]
    fact, audit = agent.fact.figures, agent.audit.figures
    assert fact["citation_accuracy_paper"].value == audit["fact_check_mean"].value == 1 / 2
    assert fact["coverage"].value == audit["coverage"].value == 2 / 4
    assert fact["unknown"].value == 0
    assert (agent.citations.beyond_local_pairs, agent.citations.reports_without_citation) == (2, 0)


def test_calibrate_reads_it_as_not_supported():
    found = agreement([("supported", "beyond_local"), ("absent", "beyond_local")])
    assert (found.false_negatives, found.true_negatives) == (1, 1)
    assert (found.lenient.false_negatives, found.lenient.true_negatives) == (1, 1)
