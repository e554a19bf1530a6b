import numpy as np
import pytest
from pytest import approx

from drb_async.metrics.citations.figures import FACT
from drb_async.metrics.race.figures import RACE
from drb_async.results.statistics import differences, estimate, holm, resample, t_critical, t_tail, wilson
from drb_async.results.summary import summarise
from tests.fakes.runs import building

OVERALL = RACE.figures["overall_score"]
ACCURACY = FACT.figures["citation_accuracy"]


def samples(figure, *agents):
    return [own["x"] for own in resample(dict(enumerate(agents)), {"x": figure}).values()]


def scored(scores):
    return [{"tasks": 1, "overall_score": score} for score in scores]


def coverage(figure, agents, truth):
    return np.mean([found.low <= truth <= found.high for found in map(estimate, samples(figure, *agents))])


def test_the_distributions_match_printed_tables():
    assert [t_critical(n) for n in (1, 2, 5, 30, 99)] == approx(
        [12.706, 4.303, 2.571, 2.042, 1.984], abs=1e-3
    )
    assert t_tail(3.169, 10) == approx(0.01, abs=1e-4)
    assert wilson(81 / 263, 263) == approx((0.2553, 0.3662), abs=1e-4)
    assert holm([0.04, 0.001, 0.03, 0.016]) == [False, True, False, True]


@pytest.mark.parametrize("tasks", [5, 20, 100])
def test_intervals_of_a_mean_hold_the_truth_19_times_in_20(tasks):
    scores = np.random.default_rng(1).normal(0.48, 0.03, (1000, tasks))
    assert 0.93 <= coverage(OVERALL, map(scored, scores), 0.48) <= 0.97


@pytest.mark.parametrize("tasks", [10, 100])
def test_intervals_allow_for_the_claims_of_one_report_going_together(tasks):
    random = np.random.default_rng(2)
    known = random.integers(5, 120, (1000, tasks))
    supported = random.binomial(known, random.beta(3.5, 1.5, known.shape))
    agents = [
        [{"supported": s, "known": k} for s, k in zip(*own, strict=True)]
        for own in zip(supported, known, strict=True)
    ]
    assert 0.92 <= coverage(ACCURACY, agents, 0.7) <= 0.97
    naive = [wilson(s / k, k) for s, k in zip(supported.sum(1), known.sum(1), strict=True)]
    assert np.mean([low <= 0.7 <= high for low, high in naive]) < 0.6


def test_a_perfect_small_sample_is_not_certain():
    found = estimate(*samples(ACCURACY, [{"supported": 4, "known": 4}] * 3))
    assert (found.low, found.high) == approx((0.7575, 1), abs=1e-4)


def test_one_task_gives_no_interval_and_no_winner():
    first, second = samples(OVERALL, scored([0.9]), scored([0.1]))
    assert estimate(first).low is None
    assert not differences([(first, second)])[0].significant


def test_ten_equal_agents_are_all_tied_19_times_in_20():
    random, split = np.random.default_rng(3), 0
    for _ in range(100):
        ten = samples(OVERALL, *map(scored, random.normal(0.5, 0.03, 30) + random.normal(0, 0.01, (10, 30))))
        pairs = [(a, b) for n, a in enumerate(ten) for b in ten[:n]]
        split += any(gap.significant for gap in differences(pairs))
    assert split <= 9


def three_agents(out, order):
    random = np.random.default_rng(4)
    ease = random.normal(0.5, 0.1, 40)
    scores = {
        name: ease + lead + random.normal(0, 0.005, 40) for name, lead in (("a", 0), ("b", 0), ("c", 0.01))
    }
    with building(out, ["race"]) as run:
        for name, id in order([(name, id) for name in scores for id in range(40)]):
            run.race(name, id, float(scores[name][id]))
        return summarise(run.db)


def test_pairing_tells_apart_agents_whose_intervals_overlap(tmp_path):
    race = {name: agent.race for name, agent in three_agents(tmp_path, list).agents.items()}
    assert race["c"].figures["overall_score"].low < race["a"].figures["overall_score"].value
    assert {name: own.tied_with for name, own in race.items()} == {"a": ("b",), "b": ("a",), "c": ()}
    assert race["c"].rank == 1


def test_the_order_of_work_changes_no_figure(tmp_path):
    assert three_agents(tmp_path / "one", list) == three_agents(tmp_path / "other", reversed)
