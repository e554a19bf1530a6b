"""Promises that hold for any text, and the limits."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drb_async.records.identity import page_url
from drb_async.reports.markdown.extraction import clean, extract
from drb_async.reports.markdown.limits import MAX_INHERITED, MAX_NESTING, MAX_RANGE, refusal

A = "https://a.example/one"
PIECES = [
    *"[]()【】（）<>|*_`$\\^!#-:,;.。，1 2¹\n\t\r\0\x01\ud800\u2028é",
    *(
        "\n\n",
        "\n- ",
        "\n1. ",
        "\n    ",
        "\n## ",
        "\n> ",
        "\n```\n",
        "\n|a|b|\n|-|-|\n|",
        "\n## Sources\n",
        "\nReferences\n",
    ),
    *(
        "[1]",
        "[2]",
        "[1-3]",
        "[^1]",
        "[^1]: ",
        f"\n[1] {A}\n",
        A,
        f"[x]({A})",
        f"[[2]]({A})",
        "arXiv:2401.01234",
    ),
    *(
        "<sup>",
        "</sup>",
        '<cite id="1">',
        "</cite>",
        "<br>",
        "Source: ",
        "Tolls rose. ",
        "It fell",
        "运量下降",
        "(Li, 2020)",
        "`[1]`.",
        "\u200b",
        "&nbsp;",
        "[1-1]",
        "[S10]",
        f"\n[1-1] {A}\n",
        f"\n[S10] Li (2020) {A}\n",
    ),
]
articles = st.lists(st.sampled_from(PIECES), max_size=40).map("".join) | st.text()
sources = st.sampled_from([{}, {"1": A, "2": ""}])
seeded = settings(max_examples=400, derandomize=True, deadline=None, database=None)


@seeded
@given(articles, sources)
def test_any_text_gives_distinct_claims_that_lie_in_it(article, sources):
    claims = extract(article, sources).claims
    assert all(0 <= c.start < c.end <= len(article) and c.text for c in claims)
    assert len({(c.text, c.url and page_url(c.url)) for c in claims}) == len(claims)
    assert [c.start for c in claims] == sorted(c.start for c in claims)


@seeded
@given(articles, sources)
def test_cleaning_twice_changes_nothing(article, sources):
    once = clean(article, sources)
    assert once == extract(article, sources).cleaned
    assert clean(once, sources) == once


@seeded
@given(
    st.lists(
        st.sampled_from(["Tolls rose", " [1]", ". ", "。", "\n", "\n\n", "\n- ", f"\n[1] {A}\n"]), max_size=20
    )
)
def test_windows_line_ends_change_no_claim(pieces):
    unix, windows = (extract("".join(pieces).replace("\n", end)).claims for end in ("\n", "\r\n"))
    assert [(c.text, c.url, c.context) for c in unix] == [(c.text, c.url, c.context) for c in windows]


def test_range_is_read_up_to_its_limit():
    listed = {str(n): f"{A}/{n}" for n in range(1, MAX_RANGE + 2)}
    assert len(extract(f"Tolls rose [1-{MAX_RANGE}].", listed).claims) == MAX_RANGE
    assert not extract(f"Tolls rose [1-{MAX_RANGE + 1}].", listed).claims


def test_citation_reaches_back_a_limited_way():
    article = "".join(f"Lock number {n} opened. " for n in range(100)) + "Tolls rose [1]."
    assert sum(claim.inherited for claim in extract(article).claims) == MAX_INHERITED


@pytest.mark.parametrize(
    ("head", "line", "foot"),
    [
        ("| Lock | Boats |\n|-|-|\n", "| Lock {} | 12 |\n", "\nSource: [1]"),
        ("| Lock | Boats [1] |\n|-|-|\n", "| Lock {} | 12 |\n", ""),
        ("The survey found [1]:\n\n", "- Lock {} passed 12 boats.\n", ""),
    ],
)
def test_long_table_or_list_is_split_into_claims_and_not_cut(head, line, foot):
    article = head + "".join(line.format(f"n{n}n") for n in range(200)) + foot
    claims = extract(article, {"1": A}).claims
    for name in (f"n{n}n" for n in range(200)):
        [claim] = [claim for claim in claims if name in claim.text]
        assert name in article[claim.start : claim.end]
    assert max(len(claim.text) for claim in claims) < 1200


def test_thousands_of_unclosed_brackets_lose_no_citation():
    article = "[(【" * 3000 + f"\n\nTolls rose [1].\n\n[1] {A}"
    assert refusal(article) is None
    assert [claim.url for claim in extract(article).claims] == [A]


def test_refusal_names_the_cause():
    assert refusal("> " * MAX_NESTING + "deep") is None
    assert "line 2" in refusal("Title\n" + "> " * (MAX_NESTING + 1) + "deep")
    assert "120,000 citations" in refusal("Tolls rose [1-200]. " * 600)


@pytest.mark.parametrize("space", ["\xa0", "\u2009", "\u2028", "\u202f", "\u3000"])
def test_wide_space_before_an_initial_is_only_a_space(space):
    claims = extract(f"It was built by{space}J. Okafor and A.{space}B. Li. Tolls rose [1].").claims
    assert [claim.text for claim in claims] == ["It was built by J. Okafor and A. B. Li.", "Tolls rose."]
