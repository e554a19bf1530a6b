"""What a citation covers, what the judge is given with it, and what is counted."""

import pytest

from drb_async.reports.markdown.extraction import clean, extract

A, B, C = "https://a.example/one", "https://b.example/two", "https://c.example/three"
SOURCES = {"1": A, "2": B, "3": C}


def claims(article):
    return extract(article, SOURCES).claims


def pairs(article):
    return [(claim.text, claim.url) for claim in claims(article)]


def test_each_marker_covers_its_clause_with_the_sentence_as_context():
    article = "Tolls rose by a tenth [1], while traffic fell sharply [2]."
    assert pairs(article) == [("Tolls rose by a tenth", A), ("while traffic fell sharply.", B)]
    assert {c.context for c in claims(article)} == {"Tolls rose by a tenth, while traffic fell sharply."}
    assert pairs("通行费上涨一成[1]，货运量明显下降[2]。") == [("通行费上涨一成", A), ("货运量明显下降。", B)]


def test_marker_after_a_subject_covers_what_is_said_of_it():
    assert pairs("Okafor [1] found higher tolls, whereas Li [2] found lower ones.") == [
        ("Okafor found higher tolls", A),
        ("whereas Li found lower ones.", B),
    ]


def test_item_of_an_enumeration_keeps_the_words_that_make_it_a_statement():
    assert pairs("The locks were rebuilt in steel [1] and concrete [2].")[1] == (
        "The locks were rebuilt in steel and concrete.",
        B,
    )


def test_span_is_in_characters_of_the_article_as_given():
    article = "# 运河 🚢\r\n\r\nÉté came. Tolls rose [1][2].\r\n"
    assert [article[c.start : c.end] for c in claims(article)] == ["Été came."] * 2 + [
        "Tolls rose [1][2]."
    ] * 2


def test_plain_sentence_costs_no_context():
    assert [c.context for c in claims("# Canal\n\nThe canal opened. Tolls rose [1].")] == ["", ""]


@pytest.mark.parametrize(
    ("article", "context"),
    [
        ("# Canal\n\nThe lock opened [2]. It is long [1].", "Canal\nThe lock opened."),
        (
            "# Canal\n\nWork ended. The lock opened.\n\nHowever, this took years [1].",
            "Canal\nThe lock opened.",
        ),
        ("# 运河\n\n船闸已经启用[2]。该设施长三百米[1]。", "运河\n船闸已经启用。"),
        ("# Canal\n\nThe lock needs:\n\n- a gate\n- two pumps [1]", "Canal\nThe lock needs"),
        ("- North lock\n  - **Length:** 300 m [1]", "North lock"),
    ],
)
def test_claim_that_cannot_stand_alone_comes_with_context(article, context):
    assert claims(article)[-1].context == context


def test_claim_is_free_of_markdown():
    article = "> **Tolls** rose *fast*\n> in `zone_a` by 2 * 3 \\- CO<sub>2</sub> &amp; all [1]."
    assert pairs(article) == [("Tolls rose fast in zone_a by 2 * 3 - CO2 & all.", A)]


def test_abbreviations_end_no_sentence_unless_a_marker_follows():
    assert [
        text for text, _ in pairs("Dr. Li of Acme Inc. compared oil vs. Gas in the U.S. [1] Tolls rose [2].")
    ] == [
        "Dr. Li of Acme Inc. compared oil vs. Gas in the U.S.",
        "Tolls rose.",
    ]


def test_hard_wrapped_paragraph_reads_as_if_it_were_not():
    article = (
        "The canal opened after a long delay.\n"
        "Tolls on the northern section, which the ministry had sold to\nAcme, rose [1]."
    )
    assert pairs(article) == pairs(article.replace("\n", " "))


def test_questions_and_labels_inherit_nothing():
    assert pairs("**Tolls:**\nWhy did they rise? Fuel cost more [1].") == [("Fuel cost more.", A)]


def test_direct_claim_wins_over_an_inherited_one_on_the_same_page():
    article = f"Tolls rose. Traffic fell [1].\n\nTolls rose ({A}?utm_source=x#top)."
    assert [(c.text, c.inherited) for c in claims(article)] == [
        ("Traffic fell.", False),
        ("Tolls rose.", False),
    ]


@pytest.mark.parametrize(
    "line", ["[1]", "Source: [1]", "*Source: Port Office [1]*", f"[Port Office]({A})", A]
)
def test_citation_on_its_own_line_supports_the_text_above(line):
    assert pairs(f"Tolls rose.\n\n{line}\n\nMore follows.") == [("Tolls rose.", A)]


def test_cited_lead_in_covers_its_list():
    assert pairs("The lock needs [1]:\n\n- a gate\n- two pumps") == [("The lock needs: a gate; two pumps", A)]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (
            "| North | 300 m [1] | 1962 [2] |",
            [("Lock: North; Length: 300 m", A), ("Lock: North; Built: 1962", B)],
        ),
        ("| North [1] | 300 m | 1962 |", [("Lock: North; Length: 300 m; Built: 1962", A)]),
        ("| North | 300 m | 1962 [1] |", [("Lock: North; Length: 300 m; Built: 1962", A)]),
        (f"| North | 300 m ([a | b]({A})) | 1962 |", [("Lock: North; Length: 300 m", A)]),
        ("| North | 300 m | 1962 |\n\nSource: [1]", [("Lock: North; Length: 300 m; Built: 1962", A)]),
    ],
)
def test_table_claim_carries_its_headers(rows, expected):
    assert pairs(f"| Lock | Length | Built |\n|---|---|---|\n{rows}") == expected


def test_source_column_covers_its_row_and_a_cited_header_its_column():
    assert pairs("Lock | Length | Sources\n--|--|--\nNorth | 3 | 1, 2") == [
        ("Lock: North; Length: 3", A),
        ("Lock: North; Length: 3", B),
    ]
    assert pairs("| Lock | Length [1] |\n|--|--|\n| North | 3 |\n| South | 4 |") == [
        ("Lock: North; Length: 3. Lock: South; Length: 4", A)
    ]


def test_marker_never_borrows_a_source_from_another_sections_numbering():
    article = f"Tolls rose [1][2].\n\n[1] {A}\n\nTraffic fell [1][2].\n\n[1] {B}\n[2] {C}"
    assert [c.url for c in extract(article).claims] == [A, None, B, C]


def test_source_list_may_come_first():
    article = f"## Sources\n[1] {A}\n\n## Findings\nTolls rose [1]."
    assert [c.url for c in extract(article).claims] == [A]
    assert clean(article) == "## Findings\nTolls rose."


def test_markers_without_a_source_and_sources_without_a_marker_are_counted():
    found = extract(
        f"Tolls rose [1][7]. Traffic fell [7][8].\n\n[1] {A}\n[2] {B}\n[3] A book.\n[8] A letter."
    )
    assert (found.unresolved_markers, found.uncited_sources) == (2, 2)


@pytest.mark.parametrize(
    "section",
    [
        "## Sources\n\n- Coal plants\n- Shipping\n\n## Effects\n\nSmog.",
        "## Sources of funding\n\n1. Tolls\n2. Grants",
        "**主要来源：**\n\n1. 工资\n2. 股息",
        "## Notes\n\nAll prices are in euros.",
    ],
)
def test_section_about_sources_is_no_source_list(section):
    assert clean(f"Tolls rose [1].\n\n{section}\n\n[1] {A}") == f"Tolls rose.\n\n{section}"


def test_numbered_statements_with_links_are_no_source_list():
    found = extract(f"1. Tolls rose by a tenth {A}\n2. Traffic fell by half {B}")
    assert [c.url for c in found.claims] == [A, B]
    assert found.cleaned == "1. Tolls rose by a tenth\n2. Traffic fell by half"


def test_cleaning_keeps_what_follows_a_source_list_and_the_layout_of_the_rest():
    article = (
        "| a | b [1] |\n|---|---|\n\n- Tolls rose [1]  \n- Source: [1]\n- Fines too\n\n"
        f"## Sources\n[1] {A}\n\n## Annex\n\nEnd.\n"
    )
    assert clean(article) == "| a | b |\n|---|---|\n\n- Tolls rose  \n- Fines too\n\n## Annex\n\nEnd.\n"


def test_bytes_of_an_embedded_image_do_not_reach_the_judge():
    assert clean("See ![][image1].\n\n[image1]: <data:image/png;base64,AAAA>") == "See ![][image1]."


@pytest.mark.parametrize("maths", [r"\(E\)", r"\(a\,b^* \{c\}\)", r"\[ \sum_i x_i\; \]", r"$\mu_{*}\,y$"])
def test_maths_reaches_the_judge_as_it_was_written(maths):
    assert pairs(f"The **field** is {maths} in every trial [1].") == [
        (f"The field is {maths} in every trial.", A)
    ]
