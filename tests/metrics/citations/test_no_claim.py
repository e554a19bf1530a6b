"""Cited text that asserts no fact counts neither for an agent nor against it."""

from drb_async.results.summary import summarise
from tests.fakes.runs import building


def test_it_is_in_no_figure_but_its_own_and_cannot_dodge_a_task(tmp_path):
    with building(tmp_path, ["fact", "audit"]) as run:
        run.citations("a", 1, ["supported", "no_claim"])
        run.citations("a", 2, ["no_claim"])
        agent = summarise(run.db).agents["a"]
    fact, audit = agent.fact.figures, agent.audit.figures
    assert fact["citation_accuracy"].value == audit["fact_check"].value == fact["coverage"].value == 1
    assert fact["citation_accuracy_paper"].value == audit["fact_check_mean"].value == 1 / 2
    assert round(fact["no_claim"].value, 2) == 0.67
