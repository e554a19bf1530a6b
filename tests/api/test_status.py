import json

import pytest

from drb_async import Evaluator


def test_status_gives_the_spending_of_rewards_by_metric_and_not_by_agent(study):
    with Evaluator(metrics="race") as evaluator:
        evaluator.score_group("Why is the lake low?", ["It was a dry year.", "A dam holds the river."])
    shown = study.command("status").stdout
    assert all(words in shown for words in ("rewards", "Spending by metric", "Attempts: calls"))
    assert not any(words in shown for words in ("evaluator", "Agent", "Finished reports"))
    charges = json.loads(study.command("status", "--json").stdout)["by_purpose"].values()
    assert sum(charge["usd"] for charge in charges) == pytest.approx(study.provider.usd, rel=0.01)
