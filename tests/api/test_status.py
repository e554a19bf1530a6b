import json

import pytest

from drb_async import Evaluator
from tests.fakes.study import write_jsonl


def test_status_counts_each_metric_on_the_tasks_that_it_scores(study):
    study.benchmark(2)
    own = {"id": "mine", "prompt": "Why do kettles sing?"}
    write_jsonl(study.folder / "tasks.jsonl", [own | {"checklist": ["Names steam"]}])
    study.save("ash", [study.report("ash", 1, 1), study.report("ash", 2, 1), own | {"article": "Steam."}])
    assert study.evaluate(tasks="tasks.jsonl").complete
    rows = [line.split() for line in study.command("status").stdout.splitlines()]
    assert ["ash", "2/2", "3/3", "3/3", "3/3", "1/1", "0"] in rows


def test_status_gives_the_spending_of_rewards_by_metric_and_not_by_agent(study):
    with Evaluator(metrics="race") as evaluator:
        evaluator.score_group("Why is the lake low?", ["It was a dry year.", "A dam holds the river."])
    shown = study.command("status").stdout
    assert all(words in shown for words in ("rewards", "Spending by metric", "Attempts: calls"))
    assert not any(words in shown for words in ("evaluator", "Agent", "Finished reports"))
    charges = json.loads(study.command("status", "--json").stdout)["by_purpose"].values()
    assert sum(charge["usd"] for charge in charges) == pytest.approx(study.provider.usd, rel=0.01)
