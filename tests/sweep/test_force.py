"""Replies that --force replaced never come back."""

import json
import re

import pytest

from tests.fakes.provider_model import schema_reply
from tests.fakes.study import read_jsonl


@pytest.fixture
def forced(study):
    """The judge found no support at first, and full support when it was asked again."""

    def answer(call):
        reply = json.dumps(schema_reply(call))
        return re.sub(r'"(supported|partial|contradicted|absent)"', f'"{verdict}"', reply)

    study.fill(agents=1, tasks=2).provider.answer = answer
    for verdict in ("contradicted", "supported"):
        study.evaluate(metrics="fact", force=verdict == "supported")
    return study


def verdicts(results):
    return {claim["verdict"] for claim in results.claims()}


def test_edit_keeps_the_forced_verdicts_of_the_claims_that_it_leaves(forced):
    before = forced.provider.count
    rows = read_jsonl(forced.folder / "reports/ash.jsonl")
    forced.save("ash", [row | {"article": "Draft.\n\n" + row["article"]} for row in rows])
    assert verdicts(forced.evaluate()) == {"supported"}
    forced.save("ash", rows[:1])
    forced.evaluate()
    forced.save("ash", rows)
    assert verdicts(forced.evaluate()) == {"supported"}
    assert forced.provider.count == before


def test_reuse_takes_the_forced_verdicts(forced):
    before = forced.provider.count
    assert verdicts(forced.evaluate(metrics="fact", out="other", reuse="results")) == {"supported"}
    assert forced.provider.count == before


def test_reuse_leaves_results_alone_and_answers_no_forced_call(forced):
    provider = forced.provider
    forced.evaluate(metrics="fact", out="other", effort="high")
    before = provider.count
    forced.evaluate(out="other", reuse="results")
    assert provider.count == before
    forced.evaluate(out="other", reuse="results", effort="low", rejudge=True, force=True)
    assert provider.count == before + 6
