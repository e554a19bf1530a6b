"""Seeded simulations of the test behind --until-decided. bench/decisions.py has larger ones."""

import numpy as np
import pytest

from bench.decisions import scores
from drb_async.results.sequential import Paired


def called(agent, baseline, tests=1):
    return np.isfinite(Paired(agent, baseline, tests).tasks_needed())


@pytest.mark.parametrize("spread", [0.03, 0.3])
def test_equal_agents_are_seldom_called_however_often_we_look(spread):
    assert called(*scores(1, spread, pairs=1000)).mean() <= 0.05


def test_the_error_rate_is_shared_among_agents():
    agents, baselines = scores(2, 0.3, pairs=2000)
    by_run = agents.reshape(400, 5, -1), baselines[:400, None].repeat(5, 1)
    assert called(*by_run, tests=5).any(1).mean() <= 0.05 < called(*by_run).any(1).mean()


@pytest.mark.parametrize("spread", [0.02, 0.07])
def test_a_rare_collapse_fools_it_less_than_one_time_in_five(spread):
    assert called(*scores(3, spread, collapses=0.05, pairs=1000)).mean() < 0.2


def test_a_clear_gap_is_found_early_and_its_interval_holds_the_truth():
    agents, baselines = scores(4, 0.08, gain=-0.09, pairs=100)
    needed = Paired(agents, baselines).tasks_needed().astype(int)
    found = [Paired(a[:n], b[:n]).difference() for a, b, n in zip(agents, baselines, needed, strict=True)]
    assert np.median(needed) <= 18
    assert all(one.significant and one.high <= 0 for one in found)
    assert sum(one.low <= -0.09 <= one.high for one in found) >= 95


def test_too_few_tasks_give_no_interval_and_the_same_scores_no_decision():
    same = np.linspace(0.4, 0.8, 50)
    assert Paired(same[:3] + 0.2, same[:3]).difference().low is None
    found = Paired(same, same).difference()
    assert found.low < found.value == 0 < found.high
    assert not found.significant
