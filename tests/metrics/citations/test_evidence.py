from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from drb_async.metrics.citations.evidence import FIRST, WIDER, EvidenceFinder
from drb_async.metrics.citations.passages import LONGEST, Passages
from drb_async.metrics.citations.question import VerdictPrompt
from drb_async.metrics.citations.ranking import Index
from drb_async.metrics.citations.words import language_of_page, terms
from drb_async.records.reports import Claim
from drb_async.records.scores import Model

ENGLISH = ["the", "council", "of", "valley", "met", "and", "heard", "reports", "roads", "schools", "farms"]
CHINESE = ["委员会", "的", "会议", "听取", "道路", "学校", "供水", "农场", "市场", "报告", "讨论", "这个"]
PIECES = st.lists(
    st.sampled_from(["\n", " ", ". ", "。", "| a ", "[page 3]", "word", "潮汐", "😀", "7", "x" * 300])
)


def filler(lines, words=ENGLISH, space=" ", seed=0):
    rng = Random(seed)
    return "".join(space.join(rng.choices(words, k=25)) + ".\n" for _ in range(lines))


def shown(page, *claims, look=FIRST):
    claims = [Claim(text, None) for text in claims]
    prompt = (
        VerdictPrompt(claims, EvidenceFinder(page).excerpt(claims, look).passages)
        .request(Model("openai", "gpt-5.4-mini", "low"))
        .prompt
    )
    return prompt.partition("</source>")[0]


@given(PIECES.map("".join) | st.text())
def test_passages_hold_every_character_once_and_are_short(text):
    page = Passages(text)
    quoted = page.quote(range(len(page)))
    assert "".join("".join(passage.text for passage in quoted).split()) == "".join(text.split())
    assert all(page.size_of(number) <= LONGEST for number in range(len(page)))


@given(PIECES.map("".join), PIECES.map("".join) | st.text())
def test_any_claim_gets_an_excerpt_of_any_page(text, claim):
    page = f"Start {text}\n" * (1 + 30_000 // (len(text) + 7))
    excerpt = EvidenceFinder(page).excerpt([Claim(claim, None)], FIRST)
    size = sum(len(passage.text.encode()) for passage in excerpt.passages)
    assert not excerpt.whole
    assert 0 < size <= FIRST.whole_if_foreign


def test_a_short_page_goes_whole():
    assert EvidenceFinder(filler(20)).excerpt([Claim("Otters hold hands.", None)], FIRST).whole


def test_each_claim_gets_its_own_evidence_from_a_long_page():
    facts = ["The ferry carried 41,300 passengers.", "Beekeepers lost a third of their hives."]
    page = filler(300) + facts[0] + "\n" + filler(300, seed=1) + facts[1] + "\n" + filler(300, seed=2)
    source = shown(page, "41300 passengers took ferries.", "A third of hives were lost by beekeepers.")
    assert all(fact in source for fact in facts)
    assert len(source) < len(page) / 15


def test_a_rare_part_of_a_claim_is_not_crowded_out_by_a_repeated_one():
    repeated = "".join(
        f"The Halden viaduct opened to freight trains.\n{filler(3, seed=n)}" for n in range(25)
    )
    page = repeated + filler(900) + "Its architect was Okonkwo.\n" + filler(100)
    assert "Okonkwo" in shown(page, "The Halden viaduct, by the architect Okonkwo, opened to freight trains.")


def test_chinese_evidence_is_found_without_spaces():
    fact = "潮汐电站去年发电量达到七百万千瓦时"
    page = filler(400, CHINESE, "") + fact + filler(400, CHINESE, "", seed=1)
    source = shown(page, "去年该潮汐电站的发电量为七百万千瓦时。")
    assert fact in source
    assert len(source) < len(page) / 15


def test_a_table_row_comes_with_its_caption_header_and_pdf_page():
    rows = [f"| District {n} | {n + 1000} | {n + 5000} |" for n in range(900)]
    rows[600] = "| Marrowgate | 77 | 91 |"
    table = "Harvest in tonnes\n| Place | 2023 | 2024 |\n" + "\n".join(rows)
    page = f"[page 1]\n{filler(200)}[page 2]\n{table}\n[page 3]\n{filler(200)}"
    above_the_row = shown(page, "Marrowgate grew to 91.").partition("| Marrowgate")[0]
    assert "[page 2]\nHarvest in tonnes\n| Place | 2023 | 2024 |\n" in above_the_row


@pytest.mark.parametrize("before", [0, 300, 70_000])  # a passage's number takes one, two or three bytes
def test_a_number_matches_only_as_a_whole_and_a_stem_at_a_words_start(before):
    lines = [*["-"] * before, "in 1912 untoned", "code 9120 AIM", "about 912 Tonnes of AI", "产量增长"]
    data = b"".join(line.encode().ljust(24) for line in lines)
    held = Index(data, range(0, len(data) + 1, 24)).holding(["912", "ton", "ai", "增长", "absent"])
    assert [(row.nonzero()[0] - before).tolist() for row in held] == [[2], [2], [2], [3], []]


@pytest.mark.parametrize(
    ("claim", "written"),
    [("营收35亿美元", "3.5"), ("3.5 billion", "35"), ("35万人", "350,000"), ("12,500 km", "12500")],
)
def test_a_number_is_sought_as_another_language_writes_it(claim, written):
    assert written in terms(claim)


def test_a_page_in_another_language_is_shown_far_more_of():
    page = filler(300)
    assert not EvidenceFinder(page).excerpt([Claim("Otters hold hands.", None)], WIDER).whole
    assert EvidenceFinder(page).excerpt([Claim("水獭睡觉时手拉着手。", None)], WIDER).whole


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("The level of the lake fell, and the boats stayed in.", "en"),
        ("这个湖的水位下降了，为此船只停航。", "zh"),
        ("這個湖的水位下降了，為此船隻停航。", "other"),
        ("湖の水位が下がり、一時的に船の運航が止まった。", "other"),
        ("Der Pegel des Sees fiel, und die Boote blieben im Hafen.", "other"),
    ],
)
def test_only_english_and_simplified_chinese_pages_count_as_searchable(text, language):
    assert language_of_page(text * 50) == language


def test_first_look_at_markdown_has_the_date_and_authors_and_no_clutter():
    title = "Salt marsh accretion under rising tides"
    share = f"[Share {title}](https://share.example/?t={title.replace(' ', '+')}_(2))"
    page = "\n\n".join(
        [
            f"# {title}\n{filler(2)}",
            "Published 3 March 2021 " + filler(1, seed=1),
            "Authors: [Ines Varga](/varga), [Tom Okoro](/okoro)\n" + filler(80, seed=2),
            "Accretion in the salt marsh kept pace at [4 mm](https://units.example/mm) a year. " + filler(80),
            f"[![Image 1: logo](https://img.example/a.png)](https://example.org/) {share}\n" * 20,
            f"Varga I., Okoro T. (2019). {title}, revisited. Coast. Res. 12, 101–119.\n" * 20,
        ]
    )
    first = shown(page, f"{title} was 4 mm")
    assert all(part in first for part in ("3 March 2021", "Ines Varga", "kept pace at [4 mm] a year"))
    assert not any(part in first for part in ("http", "Share", "Coast. Res.", "logo"))
    assert "Coast. Res." in shown(page, f"{title}, revisited, is in Coast. Res.", look=WIDER)
