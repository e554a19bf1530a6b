import pytest

from drb_async.metrics.citations.local.conflicts import Conflict, conflict


@pytest.mark.parametrize(
    ("claim", "sentence", "found"),
    [
        ("The plant employs 300 people.", "The plant employs 450 people.", ("number", "300", "450")),
        ("The plant has four lines.", "The plant has 3 lines.", ("number", "four", "3")),
        ("Norvik built the tunnel.", "Halden built the tunnel.", ("name", "Norvik", "Halden")),
        ("The firm moved to South Bay.", "The firm moved to North Bay.", ("name", "South", "North")),
        ("The drug doesn't cause rashes.", "The drug causes rashes.", ("negation", "n't", "")),
        ("Buses cost more than trams.", "Trams cost much more than buses.", ("order", "", "")),
        ("公交比地铁便宜。", "地铁比公交便宜。", ("order", "", "")),
        ("该药会引起皮疹。", "该药不会引起皮疹。", ("negation", "", "不")),
    ],
)
def test_one_changed_fact_is_named(claim, sentence, found):
    assert conflict(claim, [sentence]) == Conflict(*found)


@pytest.mark.parametrize(
    ("claim", "sentence"),
    [
        ("The plant employs about 300 people.", "The plant employs 310 people."),
        ("The plant opened in 1990.", "The plant opened in 3 stages."),
        ("The UK signed the treaty.", "The United Kingdom signed the treaty."),
        ("The United Kingdom signed the treaty.", "The UK signed the treaty."),
        ("Buses cost less than trams.", "Trams cost more than buses."),
        ("公交低于地铁。", "地铁高于公交。"),
        ("In winter, buses cost more than trams.", "Buses cost more than trams in winter."),
        ("Okafor designed it.", "Marta Okafor designed it."),
        ("The drug is cheap.", "The drug is not only cheap but safe."),
        ("The drug is cheap.", "The drug is cheap, though it is not safe."),
    ],
)
def test_the_same_fact_in_other_words_is_no_conflict(claim, sentence):
    assert conflict(claim, [sentence]) is None


def test_a_number_from_the_next_sentence_conflicts_only_in_the_very_same_place():
    passage = ["Sales were 5 tonnes in 2019.", "Sales were 7 tonnes in 2020."]
    assert conflict("Sales were 5 tonnes in 2020.", passage) == Conflict("number", "2020", "2019")
    assert conflict("Sales were 5 tonnes in 2019 and 7 tonnes in 2020.", passage) is None


def test_a_number_belongs_to_its_own_row():
    rows = ["| Peru | 41 | 9 |", "| Chile | 37 | 12 |"]
    assert conflict("Chile has 41 mines.", rows) == Conflict("number", "41", "37")
    assert conflict("Peru has 41 mines and Chile has 37.", rows) is None
    assert conflict("Peru has 41 mines, more than Chile.", rows) is None
