import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from drb_async.metrics.race.official.cleaning import chunks
from drb_async.metrics.race.official.scoring import read_scores
from drb_async.records.reports import DIMENSIONS, Criterion, RaceCriteria

NAMES = {"Depth": 0.5, "Depth of the “cost” analysis": 0.3, "Use of recent figures": 0.2}
RACE_CRITERIA = RaceCriteria(
    dict(zip(DIMENSIONS, (0.4, 0.3, 0.2, 0.1), strict=True)),
    tuple(Criterion(d, name, "", weight) for d in DIMENSIONS for name, weight in NAMES.items()),
)


def entries(names=NAMES, scores=(10, 5, 0)):
    return [
        {"criterion": name, "article_1_score": score, "article_2_score": 5}
        for name, score in zip(names, scores, strict=False)
    ]


def reply(insight):
    return json.dumps(dict.fromkeys(DIMENSIONS, entries(scores=(5, 5, 5))) | {"insight": insight})


@given(
    st.permutations(
        entries(["depth", '2. Depth of the "cost" analysis', "Use of recent figure(s)"], (10, "5.0", 0))
    )
)
def test_scores_follow_their_criteria_in_any_order_and_style(insight):
    score = read_scores(RACE_CRITERIA, f"My scores:\n```json\n{reply(insight)}\n```")
    assert score.relative["insight"] == pytest.approx(6.5 / 11.5)
    assert score.relative["overall_score"] == pytest.approx(5.45 / 10.45)


@pytest.mark.parametrize(
    "insight",
    [
        entries()[:2],
        [*entries(), entries()[0]],
        [*entries()[:2], entries()[0]],
        entries(["Depth", "Depth of the cost analysis", "Tone"]),
        entries(["Depth", "Depth of the cost analysis", ""]),
        entries(scores=(10, 5, 11)),
        entries(scores=(10, 5, None)),
        entries(scores=(10, 5, "NaN")),
        "good",
    ],
)
def test_a_reply_that_misses_a_criterion_is_never_patched(insight):
    with pytest.raises(ValueError, match=r"."):
        read_scores(RACE_CRITERIA, reply(insight))


@given(st.integers(1, 300_000), st.sampled_from(["字", "字" * 99 + "\n", "字" * 4000 + "\n\n" + "字\n" * 9]))
def test_chunks_cover_the_report_and_end_at_the_best_break(length, unit):
    article = (unit * (length // len(unit) + 1))[:length]
    spans = chunks(article, "zh")
    assert "".join(article[start:end] for start, end in spans) == article
    assert len(spans) == -(-length // 50_000)
    ending = "\n\n" if "\n\n" in unit else "\n" * ("\n" in unit)
    assert all(article[:end].endswith(ending) for (_, end), _ in pairwise(spans))
