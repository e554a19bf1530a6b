"""Every way of citing gives the same claim and the same cleaned text."""

import json
from pathlib import Path

import pytest

from drb_async.reports.markdown.extraction import clean, extract

A, B, C = "https://a.example/one", "https://b.example/two", "https://c.example/three"
CASES = [json.loads(line) for line in Path(__file__).with_name("cases.jsonl").read_text("utf-8").splitlines()]


def pairs(article, sources=None):
    return [(claim.text, claim.url) for claim in extract(article, sources or {}).claims]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_small_report_gives_exactly_its_claims(case):
    sources = {str(n): url for n, url in enumerate(case.get("citations", []), 1)}
    claims = extract(case["article"], sources).claims
    assert [(c.url, c.inherited) for c in claims] == [(e["url"], e["inherited"]) for e in case["expect"]]
    for claim, expected in zip(claims, case["expect"], strict=True):
        assert expected["phrase"] in claim.text
        assert case.get("every_claim_has", "") in claim.text


@pytest.mark.parametrize(
    "marker",
    [
        *(
            " [1]",
            "[1]",
            " [ 1 ]",
            " [01]",
            " [#1]",
            " [[1]]",
            " **[1]**",
            " ([1])",
            " (see [1])",
            " [1, p. 4]",
        ),
        *(
            "【1】",
            "［1］",
            "〔1〕",
            "〖1〗",
            " [**1**]",
            "［１］",
            r" \[1\]",
            "【1†L3-L9】",
            "[1†source]",
            "[^1]",
            "[^1^]",
            "^1^",
            "^[1]^",
        ),
        *(" [Source 1]", " (Source 1)", " [source: 1]", "[citation:1]", " [cite: 1]", "[web:1]", " [doc1]"),
        *(" [Ref. 1]", "[ref_1]", "[来源1]", "（来源：1）", "¹", " (1)", "<sup>1</sup>", "<sup>[1]</sup>"),
        *(
            " [[1]](#ref-1)",
            '<sup><a href="#r1">1</a></sup>',
            '<cite id="1"/>',
            "<cite>1</cite>",
            "<ref>[1]</ref>",
        ),
        '<grok:render type="card">\n<argument name="citation_id">1</argument>\n</grok:render>',
    ],
)
def test_marker_leads_to_its_entry(marker):
    article = f"The canal reopened{marker}.\n\n## Sources\n\n1. Canal news: {A}\n"
    assert pairs(article) == [("The canal reopened.", A)]
    assert clean(article) == "The canal reopened."


@pytest.mark.parametrize(
    "link",
    [
        *(f" {A}", f" <{A}>", f" ({A})", f" [{A}]", f" [{A}]({A})", f" (Source: {A})", f", see {A}"),
        *(
            f" ([Port]({A}))",
            f" ([]({A}))",
            f" [(Port)]({A})",
            f" [source]({A})",
            f" [1]({A})",
            f" [^1]({A})",
        ),
        *(f' ([Port]({A} "Title"))', f" ([Port](<{A}>))", f" ([\n   Port | News\n  ]({A}#:~:text=a b,c))"),
        *(
            f" [**[3]**]({A})",
            f" [oai_citation:2‡a.example]({A})",
            f' (<a href="{A}">Port</a>)',
            f"【[1]({A})】",
        ),
        *(f"<sup>[4]</sup>({A})", f"<sup>[[4]]({A})</sup>", f" [[Port]]({A})", f" (via [Port [2024]]({A}))"),
    ],
)
def test_link_beside_a_sentence_is_no_part_of_it(link):
    article = f"The canal reopened{link}."
    assert pairs(article) == [("The canal reopened.", A)]
    assert clean(article) == "The canal reopened."


@pytest.mark.parametrize(
    "listing",
    [
        f"[1] {A}\n[2] {B}",
        f"[1] {A} [2] {B}",
        f"Citations:\n[1] First {A}\n[2] Second {B}",
        f"- **[1]** First. {A}\n- **[2]** Second. {B}",
        f"1. [First]({A})\n2. [Second]({B})",
        f"## Bronnen\n\n1) First, {A}.\n2) Second, {B}.",
        f"## 七、参考资料\n\n1、甲：{A}\n2、乙：{B}",
        f"## References\n\n1. First\n   {A}\n2. Second\n   - URL: {B}",
        f"## References\n\n1. {A}\n1. {B}",
        f"## References\n\n- [First]({A})\n- [Second]({B})",
        f"## References\n\n### Official\n[1] {A}\n\n### Press\n[2] {B}",
        f"## References\n\n[1] First `{A}`\n\n[2] Second `{B}`",
        f"## References\n\n[[1]]({A}) First\n\n[[2]]({B}) Second",
        f"**Sources and further reading**\n\nSource 1: {A}\nSource 2: {B}",
        f"## Sources\n\n| # | Title | URL |\n|---|---|---|\n| 1 | First | {A} |\n| 2 | Second | {B} |",
        f"| Id | Page |\n|---|---|\n| [1] | [First]({A}) |\n| [2] | [Second]({B}) |",
        f'References\n\n<a id="r1"></a>[1] {A}\n\n<a id="r2"></a>[2] {B}',
        f"Notes\n\n¹ First {A}\n² Second {B}",
        f"    [1] {A}\n    [2] {B}",
        f"References: [1] {A}; [2] {B}",
        f"## Sources\n\n```\n[1] {A}\n[2] {B}\n```",
    ],
)
def test_source_list_of_any_shape_is_read_and_removed(listing):
    article = f"Tolls rose [1]. Traffic fell [2].\n\n{listing}\n"
    assert pairs(article) == [("Tolls rose.", A), ("Traffic fell.", B)]
    assert clean(article) == "Tolls rose. Traffic fell."


@pytest.mark.parametrize(
    "text",
    [
        "The plan [2025] covers [2025-2033].",
        "Scores lie in [0, 1] and weights in the interval [1, 2].",
        "With x ∈ [1, 2], y is small.",
        "Set x[1] to nil, and rows[2] = 4.",
        "A calix[2]arene binds it, and the [[7,1,2]] code corrects it.",
        "So $a_{[1]} + b[2]$ is odd, as is \\(c [1]\\).",
        "$$\nv [1] = 2\n$$",
        "It covers 4 m² or 10² cm², with R<sup>2</sup> near one and ¹²C as a tracer.",
        "Go to [the summary](#summary) or [us](mailto:a@b.example).",
        f"![A map]({C}) <img src='{C}'>",
        f"~~~\nrows [1] {C}\n~~~",
        "    total = rows [1]",
        "- [x] Done\n- [ ] Open",
        "The firm (acme.com) runs a server at http://localhost:8080 for tests.",
        "There are (1) tolls and (2) fines, by equation (1).",
        "It counts [1-999999] of them.",
    ],
)
def test_look_alike_is_no_citation(text):
    article = f"{text}\n\nTolls rose [1].\n\n[1] {A}\n[2] {B}"
    assert pairs(article) == [("Tolls rose.", A)]
    assert clean(article) == f"{text}\n\nTolls rose."


@pytest.mark.parametrize(
    "markers", ["[1-3]", "[1–3]", "[1]-[3]", "[1,2，3]", "【1、2-3】", "[1], [2] and [3]", "¹⁻³"]
)
def test_range_or_list_cites_each_member(markers):
    assert [url for _, url in pairs(f"Tolls soared{markers}.\n\n[1] {A}\n[2] {B}\n[3] {C}")] == [A, B, C]


def test_prices_are_not_maths():
    assert pairs(f"It cost $5 [1] and then US$ 7.\n\n[1] {A}") == [("It cost $5 and then US$ 7.", A)]


def test_reference_links_keep_their_words():
    article = (
        f"The [port office][po] set tolls. [Shipping News] objected.\n\n[po]: {A}\n[shipping news]: <{B}> 'x'"
    )
    assert pairs(article) == [("The port office set tolls.", A), ("Shipping News objected.", B)]


def test_habit_decides_whether_a_closing_link_is_part_of_the_sentence():
    assert pairs(f"The port bought [Acme]({A}).") == [("The port bought Acme.", A)]
    habit = f"Tolls rose [Port]({A}). Traffic fell [News]({B}). Fines doubled [Court]({C})."
    assert clean(habit) == "Tolls rose. Traffic fell. Fines doubled."


def test_author_and_year_lead_to_the_reference_list():
    article = (
        "Tolls rose (Okafor et al., 2020; Port Office, 2019). Okafor (2021) saw less traffic. "
        "It ended (May 2022).\n\n"
        f"## References\n\nOkafor, N., & Li, B. (2020). Tolls. {A}\n\n"
        f"Okafor, N. (2021). Traffic. {B}\n\nPort Office. (2019). Annual report. {C}"
    )
    assert pairs(article) == [("Tolls rose.", A), ("Tolls rose.", C), ("Okafor (2021) saw less traffic.", B)]
    assert clean(article) == "Tolls rose. Okafor (2021) saw less traffic. It ended (May 2022)."


def test_work_named_in_a_numbered_report_is_cited_unless_its_number_stands_beside_it():
    prose = "Okafor (2020) saw tolls rise. They doubled{}.\n\nTraffic fell (Li, 2019).\n\nShips grew{}."
    listed = f"\n\n[1] Okafor, N. (2020). {A}\n[2] Li, B. (2019). {B}\n[3] Port Office (2018). {C}"
    found = extract(prose.format(" [1]", " [3]") + listed)
    assert [(claim.text, claim.url, claim.inherited) for claim in found.claims] == [
        ("Okafor (2020) saw tolls rise.", A, True),
        ("They doubled.", A, False),
        ("Traffic fell (Li, 2019).", B, False),
        ("Ships grew.", C, False),
    ]
    assert (found.cleaned, found.uncited_sources) == (prose.format("", ""), 0)


@pytest.mark.parametrize("dash", "-‐‑‒–—−－~～〜")
def test_range_may_have_any_dash(dash):
    article = f"Tolls rose [1{dash}3].\n\n[1] {A}\n[2] {B}\n[3] {C}"
    assert pairs(article) == [("Tolls rose.", url) for url in (A, B, C)]


@pytest.mark.parametrize("space", ["\xa0", "\u202f", "\u2009", "\u3000", "\u200b", "\u2060", "\ufeff"])
def test_any_space_reads_as_a_plain_one(space):
    article = f"Tolls rose_[Source_1]_[_2,_3].\n\n##_Works_cited\n_[1] {A}_\n_[2]_{B}\n_[3] {C}_"
    assert pairs(article.replace("_", space)) == [("Tolls rose.", url) for url in (A, B, C)]
    assert clean(article.replace("_", space)) == "Tolls rose."


def test_invisible_break_in_an_address_is_no_part_of_it():
    assert pairs("Tolls rose&nbsp;(https://a.example/\u200bone).") == [("Tolls rose.", A)]


@pytest.mark.parametrize("both", ["[1, and 2]", "[1 & 2]", "[1,\n2]", "<sup>1</sup><sup>,</sup><sup>2</sup>"])
def test_markers_may_be_joined_in_any_way(both):
    article = f"Tolls rose{both}.\n\n[1] {A}\n[2] {B}"
    assert pairs(article) == [("Tolls rose.", A), ("Tolls rose.", B)]
    assert clean(article) == "Tolls rose."


@pytest.mark.parametrize("label", ["S1{}", "Li2{}", "SRC-00{}", "#{}", "1.{}"])
def test_labels_side_by_side_are_no_link(label):
    one, two, three = (f"[{label.format(n)}]" for n in (1, 2, 3))
    article = f"Tolls rose {one}{two}{three}. So says [GPT-4]{two}.\n\n{one} {A}\n{two} {B}\n{three} {C}"
    assert pairs(article) == [*(("Tolls rose.", url) for url in (A, B, C)), ("So says GPT-4.", B)]


@pytest.mark.parametrize("brackets", ["[]", "【】"])
def test_labels_that_count_within_sections_are_no_ranges(brackets):
    article = f"Tolls rose [1-2]. Traffic fell [1-1, 2-3].\n\n[1-1] {A}\n[1-2] {B}\n[2-3] {C}"
    article = article.translate(str.maketrans("[]", brackets))
    assert pairs(article) == [("Tolls rose.", B), ("Traffic fell.", A), ("Traffic fell.", C)]
    assert clean(article) == "Tolls rose. Traffic fell."


@pytest.mark.parametrize("title", ["### References\n", ""])
@pytest.mark.parametrize("remark", ["\nThe style follows a guide [3].\n", ""])
def test_a_models_bibliography_and_its_tools_urls_are_one_list(title, remark):
    own = f"{title}[1] Okafor, Tolls, 2020.\n[2] Li, Traffic, arXiv:2401.01234.\n" * bool(title or not remark)
    article = f"Tolls rose [1]. Traffic fell [2].\n\n{own}{remark}\n## References\n[1] {A}\n[2] {B}\n[3] {C}"
    found = extract(article)
    assert pairs(article)[:2] == [("Tolls rose.", A), ("Traffic fell.", B)]
    assert (len(found.claims), found.unresolved_markers) == (2 + bool(remark), 0)
    assert found.uncited_sources == (not remark)


def test_numbering_restarts_though_a_section_does_not_cite_its_first_source():
    article = f"Tolls rose [1][2].\n\n[1] {A}\n[2] {B}\n\nTraffic fell [2].\n\n[1] {B}\n[2] {C}"
    assert pairs(article) == [("Tolls rose.", A), ("Tolls rose.", B), ("Traffic fell.", C)]


def test_a_url_beside_the_article_goes_before_an_id_in_its_list():
    article = f"Tolls rose [1]. Traffic fell [2].\n\n## References\n[1] Li, arXiv:2401.01234\n[2] {B}"
    assert pairs(article, {"1": A, "2": C}) == [("Tolls rose.", A), ("Traffic fell.", B)]


@pytest.mark.parametrize(
    ("link", "url"),
    [
        (f"[Is it so? Port News]({A})", A),
        (f"[\n\n  Port News | Tolls\n\n  ]([{A}#:~:text=a%20b]({A}#:~:text=a b))", A),
        ("[Port News]([invalid url, do not cite])", None),
        ("[invalid url, do not cite]", None),
        ("[arXiv:2401.01234]([invalid url, do not cite])", "https://arxiv.org/abs/2401.01234"),
    ],
)
def test_mangled_link_still_cites_its_whole_sentence(link, url):
    assert pairs(f"Tolls rose ({link}).") == [("Tolls rose.", url)]
    assert clean(f"Tolls rose ({link}).") == "Tolls rose."


def test_question_in_a_links_words_ends_no_sentence():
    assert pairs(f"Tolls rose, says [Is It So? Port News]({A}).") == [
        ("Tolls rose, says Is It So? Port News.", A)
    ]


def test_markers_set_as_code_count_where_that_is_the_reports_habit():
    listed = f"\n\n[1] {A}\n[2] {B}"
    assert pairs(f"The second element is `[1]`.{listed}") == []
    table = (
        "| Port | Toll | Source |\n|---|---|---|\n| North | 3 euros | `[1][2]` |\n| South | 4 euros | `[2]` |"
    )
    article = f"Tolls rose `[1]`. Take `[2]` of the array.\n\n{table}{listed}"
    assert [url for _, url in pairs(article)] == [A, A, B, B]
    assert clean(article).startswith("Tolls rose. Take `[2]` of the array.")
    assert clean(article).count("`") == 2


def test_entry_may_be_an_escaped_link():
    article = f"Tolls rose \\[2\\].\n\n## References\n\n[1\\. News]({A})\n\n\\[2. Tolls \\]({B})"
    assert pairs(article) == [("Tolls rose.", B)]


def test_years_in_the_prose_do_not_hide_a_closing_list_of_links():
    article = (
        f"Tolls rose ([News]({A})), as in 2019 (2020).\n\n**Sources:**\n\n1. Li (2020). Tolls ([Blog]({B}))."
    )
    assert [url for _, url in pairs(article)] == [A]


def test_cite_element_covers_all_the_sentences_that_it_wraps():
    article = 'Much changed.<cite id="k-0,k-1">Tolls rose. Traffic fell.</cite> Nobody knows why.'
    claims = extract(article, {"k-0": A, "k-1": B}).claims
    assert [(c.text, c.inherited) for c in claims if c.url == B] == [
        ("Tolls rose.", False),
        ("Traffic fell.", False),
    ]
    assert clean(article) == "Much changed. Tolls rose. Traffic fell. Nobody knows why."


@pytest.mark.parametrize(
    "token",
    [
        "\ue200cite\ue202turn0search3\ue201",
        "citeturn0search3",
        ":contentReference[oaicite:0]{index=0}",
        "【4:0†x】",
    ],
)
def test_token_of_a_chat_export_is_a_citation_without_a_url(token):
    found = extract(f"Tolls rose. {token}")
    assert ([(c.text, c.url) for c in found.claims], found.unresolved_markers) == ([("Tolls rose.", None)], 1)
    assert found.cleaned == "Tolls rose."


def test_flattened_numbers_are_told_from_quantities():
    article = (
        "Phase 2, the last, used 3 pumps and a weir 1, as planned.2 Flow reached 2.1 litres.3 "
        "See Table 1.\n\n"
        f"运量增长了 3 倍 1。\n\nWorks cited\n\n1. One {A}\n2. Two {B}\n3. Three {C}"
    )
    assert clean(article) == (
        "Phase 2, the last, used 3 pumps and a weir, as planned. Flow reached 2.1 litres. "
        "See Table 1.\n\n运量增长了 3 倍。"
    )


@pytest.mark.parametrize(
    ("written", "url"),
    [
        ("(arXiv:2401.01234v2)", "https://arxiv.org/abs/2401.01234v2"),
        ("(doi:10.1000/a(1)b)", "https://doi.org/10.1000/a(1)b"),
        ("(PMID: 12345678)", "https://pubmed.ncbi.nlm.nih.gov/12345678/"),
        ("(example.org/tolls)", "https://example.org/tolls"),
        (r"([x](https://a.example/a\_b\(1\)?c=1&amp;d=2#e))", "https://a.example/a_b(1)?c=1&d=2#e"),
        ("https://a.example/item/运河", "https://a.example/item/运河"),
        ("https://a.example/one了解详情", A),
    ],
)
def test_address_becomes_the_url_that_it_means(written, url):
    assert [found for _, found in pairs(f"Tolls rose {written}.")] == [url]


def test_report_inside_a_markdown_fence_is_read():
    assert pairs(f"```markdown\n# Canal\n\nTolls rose [1].\n\n[1] {A}\n```") == [("Tolls rose.", A)]


def test_fence_that_never_closes_does_not_hide_the_rest():
    assert pairs(f"```\ncode [2]\n\n## Tolls\n\nTolls rose [1].\n\n[1] {A}") == [("Tolls rose.", A)]


@pytest.mark.parametrize(
    "article",
    [
        f"Tolls rose [S1].\n\n## Source table\n| Id | URL |\n|--|--|\n| S1 | {A} |",
        f"Tolls rose [Port Office].\n\nSources\n-------\n- [Port Office] {A}",
        f"Tolls rose [2a].\n\n[2a] {A}",
        f"Tolls rose [@li2020].\n\n[@li2020]: {A}",
        f"Tolls rose$^{{[1]}}$.\n\n1. Tolls. Available at {A}\n2. A book.",
        f"Tolls rose$^1$.\n\n[1] {A}",
        f"Tolls rose 1.\n\nWorks cited\n1. Tolls, accessed May 2, 2025, {A}",
    ],
)
def test_any_label_that_a_list_defines_is_a_marker(article):
    assert pairs(article) == [("Tolls rose.", A)]
    assert clean(article) == "Tolls rose."


def test_prose_under_a_title_about_sources_is_prose():
    article = f"## Data sources\n\nWe used the [port registry]({A}), which lists 40 ships."
    assert pairs(article) == [("We used the port registry, which lists 40 ships.", A)]


@pytest.mark.parametrize(
    ("listed", "url"),
    [
        ("HTTP://tides.example/a", "HTTP://tides.example/a"),
        ("example.org/tides", "https://example.org/tides"),
        ("http://[::1]:80/tides", "http://[::1]:80/tides"),
    ],
)
def test_listed_address_is_read_however_it_is_spelled(listed, url):
    assert pairs(f"The tide is high [1].\n\n[1] {listed}") == [("The tide is high.", url)]


@pytest.mark.parametrize("words", ["example.org/guide", "www.example.org/guide"])
def test_address_in_a_reference_links_words_is_no_second_source(words):
    article = f"The format is set out at [{words}][1].\n\n[1] {A}"
    assert [url for _, url in pairs(article)] == [A]
