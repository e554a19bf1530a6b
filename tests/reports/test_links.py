import pytest
from hypothesis import given
from hypothesis import strategies as st

from drb_async.judges.wire import Annotation, CitedText
from drb_async.records.identity import page_url
from drb_async.reports.links import with_links
from drb_async.reports.markdown.extraction import extract
from tests.fakes.provider_responses import cited

A, B = "https://a.example/owls", "https://b.example/moles"


def linked(marked):
    text, annotations = cited(marked.replace("@A", A).replace("@B", B))
    return with_links([CitedText(text, tuple(Annotation(*one) for one in annotations))])


def claims(article):
    return [(c.text.rstrip(".。"), page_url(c.url)) for c in extract(article).claims if not c.inherited]


@pytest.mark.parametrize(
    "marked",
    [
        "Owls hunt at night. {([a.example](@A?utm_source=openai))|@A?utm_source=openai}",
        "Owls hunt at night ({[a.example](@A?utm_source=openai)|@A}).",
        "Owls hunt at night ([{a.example|@A}](@A)).",
        "{Owls hunt at night.|@A} ([a.example](@A))",
        "Owls hunt at night: {@A|@A}.",
    ],
)
def test_link_that_the_text_already_holds_is_not_added_again(marked):
    assert linked(marked) == cited(marked.replace("@A", A))[0]
    assert claims(linked(marked)) == [("Owls hunt at night", A)]


@pytest.mark.parametrize(
    "marked",
    [
        "{Owls hunt at night.|@A} {Moles dig by day.|@B} Nobody knows why.",
        "{Owls hunt at night|@A}. {Moles dig by day|@B}. Nobody knows why.",
        "{Owls hunt at night.\n\n|@A}{Moles dig by day.\n|@B}",
        "Owls hunt at night.{|@A} Moles dig by day.{|@B}",
        "Owls hunt at night. {\ue200cite\ue202turn0search0\ue201|@A} Moles dig by day.{【4†page】|@B}",
        "- {Owls hunt at night.|@A}\n- Moles dig by day {([b.example](@B))|@B}.",
    ],
)
def test_each_statement_gets_its_own_source(marked):
    assert claims(linked(marked)) == [("Owls hunt at night", A), ("Moles dig by day", B)]
    assert not {*"\ue200†"} & {*linked(marked)}


def test_offsets_count_code_points():
    article = linked("# 🦉🦉🦉 𠮷\n\n{猫头鹰在夜间捕食。|@A}{鼹鼠在白天挖洞。|@B}原因还不清楚。")
    assert claims(article) == [("猫头鹰在夜间捕食", A), ("鼹鼠在白天挖洞", B)]


def test_second_source_never_lands_inside_a_link():
    article = linked("Owls hunt at night ([{a.example|@B}](@A)).")
    assert claims(article) == [("Owls hunt at night", A), ("Owls hunt at night", B)]


@pytest.mark.parametrize(
    ("url", "read"),
    [
        (f"{A}_(birds)", f"{A}_(birds)"),
        (f"{A}/猫头鹰?a=1&b=2", f"{A}/猫头鹰?a=1&b=2"),
        (f"{A} at night", f"{A}%20at%20night"),
        (f"{A})*x", f"{A}%29*x"),
    ],
)
def test_awkward_address_survives(url, read):
    assert claims(linked(f"{{Owls hunt at night.|{url}}}")) == [("Owls hunt at night", read)]


def test_annotation_with_no_place_is_listed_and_cites_nothing():
    article = with_links([CitedText("Owls hunt at night.", (Annotation(40, 60, A), Annotation(0, 4, "x:y")))])
    assert (claims(article), extract(article).uncited_sources) == ([], 1)


@given(
    st.text("owl 夜🦉.\n", min_size=1, max_size=30).filter(str.strip),
    st.lists(st.builds(Annotation, st.integers(-2, 32), st.integers(-2, 32), st.sampled_from([A, B]))),
)
def test_any_offsets_lose_neither_a_word_nor_a_source(text, annotations):
    article = with_links([CitedText(text, tuple(annotations))])
    assert all(one.url in article for one in annotations)
    for added in (f"[a.example]({A})", f"[b.example]({B})", "## Sources", *"(),-"):
        article = article.replace(added, "")
    assert "".join(article.split()) == "".join(text.split())
