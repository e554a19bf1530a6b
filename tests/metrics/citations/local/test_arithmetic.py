import pytest

from drb_async.metrics.citations.local.arithmetic import compares_figures, derivable
from drb_async.metrics.citations.local.numbers import numbers

PASSAGE = ["The vessel cost 11 million euros and the charger cost 4 million euros.", "It sails 32 km a day."]


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        ("Together they cost 15 million euros.", True),
        ("The charger cost 36% of the vessel's price.", True),
        ("It sails 20 miles a day.", True),
        ("It sails 50 miles a day.", False),
        ("Together they cost 19 million euros.", False),
    ],
)
def test_only_a_figure_that_the_passage_leads_to_is_derivable(claim, expected):
    assert derivable(numbers(claim)[0], claim, PASSAGE) is expected


@pytest.mark.parametrize(
    ("claim", "passage", "expected"),
    [
        ("The charger cost more than the vessel.", PASSAGE, True),
        ("充电器比船更贵。", PASSAGE, True),
        ("The vessel cost more than €10 million.", PASSAGE, False),
        ("They bought a vessel rather than a bridge.", PASSAGE, False),
        (
            "The charger cost more than the vessel.",
            ["At 4 and 11 million, it cost less than the ship."],
            False,
        ),
    ],
)
def test_a_comparison_takes_arithmetic_unless_the_page_makes_it(claim, passage, expected):
    assert compares_figures(claim, passage) is expected
