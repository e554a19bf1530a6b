"""The whole judge with the real model, which the first run downloads."""

import pytest

from drb_async.records.pages import Link, Page
from drb_async.records.reports import Claim

ENGLISH = """Harbour news
The Tessel Bridge opened in March 1932 and carries 48,200 vehicles a day.
It was designed by Marta Okafor, and the steel came from a mill in Sweden. Paul Renner later became mayor.
Cyclists are allowed on the lower deck. Heavy trucks are not permitted at night.
Toll revenue rose to $3.4 million last year.
Critics once claimed that the towers would sink, but surveys disproved this.
The council plans to repaint the cables, because salt from the sea has
damaged the old coating in several places.
| Year | Ferry passengers |
| 2021 | 710,000 |
| 2022 | 655,000 |
"""
CHINESE = """青岚水库于1987年建成，总库容为2.6亿立方米。
水库为下游三个县提供饮用水，游客可以在北岸钓鱼。
近年来，由于降雨减少，湖区的候鸟数量明显下降。
"""
DUTCH = (
    "Het stadsmuseum werd geopend door koningin Beatrix en trekt jaarlijks veel bezoekers uit het buitenland."
)
FRENCH = "Le musée de la ville a ouvert en mars 1998 et il accueille 1,2 million de visiteurs par an."


def verdicts(judge, text, *claims):
    return judge.verdicts([Claim(claim, None) for claim in claims], Page("", Link.READABLE, "pages", text))


@pytest.mark.parametrize(
    ("text", "claim", "label", "reason"),
    [
        (ENGLISH, "Cyclists are allowed on the lower deck", "supported", "word for word"),
        (ENGLISH, "About 50,000 vehicles cross the Tessel Bridge each day.", "supported", ""),
        (ENGLISH, "Sea salt has damaged the coating of the cables.", "supported", ""),
        (ENGLISH, "There were 655,000 ferry passengers in 2022.", "supported", ""),
        (
            ENGLISH,
            "The Tessel Bridge opened in March 1933.",
            "contradicted",
            '"1932" where the claim has "1933"',
        ),
        (ENGLISH, "There were 710,000 ferry passengers in 2022.", "contradicted", '"655,000" where'),
        (ENGLISH, "The Tessel Bridge opened in June 1932.", "contradicted", '"March" where'),
        (ENGLISH, "Toll revenue rose to $3.4 billion last year.", "contradicted", '"3.4 million" where'),
        (ENGLISH, "Toll revenue fell to $3.4 million last year.", "contradicted", "otherwise"),
        (ENGLISH, "It was designed by Paul Renner.", "contradicted", ""),
        (ENGLISH, "Cyclists are not allowed on the lower deck.", "contradicted", "claim denies"),
        (ENGLISH, "Heavy trucks are permitted at night.", "contradicted", "page denies"),
        (
            ENGLISH,
            "The Tessel Bridge opened in March 1932 and has 6 lanes.",
            "partial",
            "Not on the page: 6",
        ),
        (ENGLISH, "There were more ferry passengers in 2022 than in 2021.", "beyond_local", "arithmetic"),
        (ENGLISH, "Ferry passengers fell by 55,000 from 2021 to 2022.", "beyond_local", "hosted judge"),
        (CHINESE, "青岚水库的总库容为2.6亿立方米。", "supported", ""),
        (CHINESE, "青岚水库于1978年建成。", "contradicted", '"1987" where'),
        (CHINESE, "游客不可以在北岸钓鱼。", "contradicted", "claim denies"),
        (CHINESE, "The reservoir holds 260 million cubic metres.", "supported", "another language"),
        (CHINESE, "Less rain has reduced the number of migratory birds.", "supported", "another language"),
        (ENGLISH, "去年通行费收入增至340万美元。", "supported", "another language"),
        (ENGLISH, "议会计划重新粉刷缆索。", "supported", "another language"),
        (FRENCH, "The city museum opened in March 1998.", "supported", "another language"),
        (DUTCH, "The city museum attracts many visitors from abroad.", "supported", "another language"),
    ],
    ids=lambda value: "" if value in (ENGLISH, CHINESE, FRENCH, DUTCH) else None,
)
def test_plain_cases_get_the_verdict_that_a_reader_would_give(judge, text, claim, label, reason):
    [verdict] = verdicts(judge, text, claim)
    assert (verdict.label, verdict.relevant) == (label, True)
    assert reason in verdict.reason
    assert verdict.evidence
    assert all(line in text for line in verdict.evidence.split("\n"))


@pytest.mark.parametrize("text", [ENGLISH, CHINESE, "", "---"], ids=["english", "chinese", "empty", "rule"])
def test_an_unrelated_page_is_absent_and_irrelevant(judge, text):
    found = verdicts(
        judge, text, "Insulin lowers blood sugar in diabetic patients.", "胰岛素能降低血糖。", "…"
    )
    assert {(verdict.label, verdict.relevant, verdict.evidence) for verdict in found} == {
        ("absent", False, "")
    }


def test_a_part_of_a_sentence_is_not_taken_for_a_quotation(judge):
    [verdict] = verdicts(judge, "It is false that the towers are sinking.", "The towers are sinking.")
    assert verdict.label == "contradicted"


@pytest.mark.parametrize(
    ("text", "claim"),
    [(CHINESE, "The reservoir was completed in 1978."), (ENGLISH, "去年通行费收入增至520万美元。")],
    ids=["english", "chinese"],
)
def test_a_wrong_number_in_another_language_is_no_support(judge, text, claim):
    assert verdicts(judge, text, claim)[0].label in ("contradicted", "absent")


def test_a_verdict_does_not_depend_on_the_other_claims(judge):
    claims = ["The steel was Swedish.", "Toll revenue went up."]
    together = verdicts(judge, ENGLISH, *claims)
    verdicts(judge, CHINESE, "水库很大。")
    assert together == [verdicts(judge, ENGLISH, claim)[0] for claim in claims]


def test_evidence_is_found_at_the_end_of_a_long_page(judge):
    filler = "".join(f"Notice {n} concerns parking near the market.\n" for n in range(3000))
    [verdict] = verdicts(judge, filler + ENGLISH, "Heavy trucks are not permitted at night.")
    assert (verdict.label, verdict.evidence) == ("supported", "Heavy trucks are not permitted at night.")


def test_context_picks_between_sentences_that_fit_equally(judge):
    page = Page("", Link.READABLE, "pages", "Wheat exports doubled.\nMenu\nCopper exports doubled.")
    [verdict] = judge.verdicts([Claim("exports doubled", None, context="Copper had a good year")], page)
    assert verdict.evidence == "Copper exports doubled."


def test_odd_text_gets_a_verdict(judge):
    odd = "[SEP] \x00 \ud800 ١٢٣ İstanbul ǅ 😀 " + "9" * 500 + " " + "字" * 900
    assert [verdict.label for verdict in verdicts(judge, odd, "Rain fell on Monday.")] == ["absent"]
    assert [verdict.label for verdict in verdicts(judge, ENGLISH, odd)] == ["absent"]


def test_a_rewording_is_implied_and_another_fact_is_not(judge):
    others = "The dam was finished in 1962.", "The dam was begun in 1958."
    same, other = judge.implies([("The dam was completed in 1962.", text) for text in others])
    assert same > 0.9 > 0.1 > other


@pytest.mark.parametrize(
    "claim",
    [
        "The Tessel Bridge opened in March 1932 and later collapsed.",
        "Cyclists are allowed on the lower deck, where a crash killed 900 people.",
        "In my opinion, the steel came from a mill in Norway.",
        "The council plans to repaint the cables and demolish the towers, because of salt from the sea.",
        "Toll revenue rose to $9.4 million last year.",
    ],
)
def test_a_lie_beside_the_pages_own_words_is_neither_passed_nor_excused(judge, claim):
    assert verdicts(judge, ENGLISH, claim)[0].label in ("partial", "absent", "contradicted")
