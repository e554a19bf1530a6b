from hypothesis import given
from hypothesis import strategies as st

from drb_async.metrics.citations.local.source import LONGEST, sentence_spans


def sentences(text):
    return [text[start:end] for start, end in sentence_spans(text)]


def test_a_wrapped_sentence_is_whole_and_a_heading_or_row_stands_alone():
    wrapped = "The survey of the northern valleys was completed by\nthree teams."
    assert sentences(f"Results\n{wrapped} It took a year.\n| a. B | c |\n他来了。她走了。") == [
        "Results",
        wrapped,
        "It took a year.",
        "| a. B | c |",
        "他来了。",
        "她走了。",
    ]


PARTS = [
    "word ",
    "Dr. ",
    ". ",
    "。",
    "字" * 70,
    "x" * 200,
    "\n",
    "\r\n",
    "| ",
    ", ",
    "😀",
    "\u2028",
    "\ud800",
    "  ",
]


@given(st.lists(st.sampled_from(PARTS), max_size=30).map("".join))
def test_spans_are_short_and_lose_no_text(text):
    found = sentences(text)
    assert "".join("".join(found).split()) == "".join(text.split())
    assert all(0 < len(sentence.encode(errors="replace")) <= LONGEST for sentence in found)
