import pytest

from drb_async.metrics.race.arithmetic import Grade, race_score
from drb_async.records.reports import Criterion, RaceCriteria

RACE_CRITERIA = RaceCriteria(
    {"comprehensiveness": 0.4, "insight": 0.3, "instruction_following": 0.2, "readability": 0.1},
    (
        Criterion("comprehensiveness", "breadth", "", 0.75),
        Criterion("comprehensiveness", "data", "", 0.25),
        # These do not sum to one: a dimension is a weighted mean all the same.
        Criterion("insight", "causes", "", 0.2),
        Criterion("insight", "outlook", "", 0.6),
        Criterion("instruction_following", "scope", "", 1),
        Criterion("readability", "layout", "", 1),
    ),
)
SCORES = [(8, 6), (4, 10), (2, 9), (6, 5), (9, 3), (0, 0)]


def test_figures_worked_out_on_paper():
    # Report:    .75*8 + .25*4 = 7;  (.2*2 + .6*6)/.8 = 5;  9;  0.  Total 2.8 + 1.5 + 1.8 = 6.1
    # Reference: .75*6 + .25*10 = 7; (.2*9 + .6*5)/.8 = 6;  3;  0.  Total 2.8 + 1.8 + 0.6 = 5.2
    score = race_score(RACE_CRITERIA, [Grade("", own, reference) for own, reference in SCORES])
    assert score.relative == pytest.approx(
        {
            "comprehensiveness": 7 / 14,
            "insight": 5 / 11,
            "instruction_following": 9 / 12,
            "readability": 0,
            "overall_score": 6.1 / 11.3,
        }
    )
    assert [c.weight for c in score.criteria] == pytest.approx([0.3, 0.1, 0.075, 0.225, 0.2, 0.1])


def test_without_a_reference_there_is_only_an_absolute_score():
    score = race_score(RACE_CRITERIA, [Grade("", own, None) for own, _ in SCORES])
    assert score.relative is None
    assert score.absolute["overall_score"] == pytest.approx(6.1)
