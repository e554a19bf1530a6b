import pytest
from hypothesis import given
from hypothesis import strategies as st

from drb_async.metrics.citations.local.numbers import numbers, other_readings
from drb_async.metrics.citations.words import plain


def on_page(claim, page):
    found = numbers(plain(page)) + other_readings(plain(page))
    claimed = numbers(plain(claim))
    assert claimed
    return all(any(map(number.agrees_with, found)) for number in claimed)


@pytest.mark.parametrize(
    ("claim", "page"),
    [
        ("1.2 million", "1,204,000"),
        ("120万", "$1.2M"),
        ("3.5 billion", "35亿元"),
        ("40%", "39.6 percent"),
        ("about 500", "470"),
        ("more than 100", "130"),
        ("8,000", "8,012"),
        ("5 million", "| Sales, in millions | 5 |"),
        ("25", "twenty-five"),
        ("25", "二十五个"),
        ("2016", "the 2015–16 season"),
        ("August 2019", "2019-08-11"),
        ("8月", "Aug. 11"),
        ("3.5", "3,5 %"),
        ("12", "１２"),
        ("-4", "fell to −4 degrees"),
        ("7", "pages 5-7"),
    ],
)
def test_one_value_in_two_spellings_agrees(claim, page):
    assert on_page(claim, page)


@pytest.mark.parametrize(
    ("claim", "page"),
    [
        ("5 million", "5 billion"),
        ("39.6%", "40%"),
        ("about 2000", "1990"),
        ("more than 100", "95"),
        ("under 100", "105"),
        ("March", "3 people"),
        ("-4", "4"),
        ("12", "as shown [12]"),
        ("102", "10²"),
        ("3500", "第3，500人"),
    ],
)
def test_different_values_do_not_agree(claim, page):
    assert not on_page(claim, page)


@given(
    st.lists(st.sampled_from([*"0159,.-/ 万亿十两月~", "million", "May", "over ", "twenty-", "2015"])).map(
        "".join
    )
)
def test_every_number_agrees_with_itself_and_knows_its_place(text):
    for number in numbers(text) + other_readings(text):
        assert number.agrees_with(number)
        assert text[: number.end].endswith(number.text)
