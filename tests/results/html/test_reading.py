"""A report with its claims marked, and their evidence."""

import pytest

from drb_async.errors import Cause
from drb_async.records.pages import Link
from tests.fakes.runs import building, cited


def write(out, article, *claims, metrics=("fact", "audit"), language="en"):
    with building(out, metrics) as run:
        run.task(1, language=language)
        run.report("ash", 1, article)
        run.citations("ash", 1, claims)


def test_clicks_lead_from_the_leaderboard_to_a_claims_evidence_and_back_returns(tmp_path, view):
    url = "https://tides.example/table"
    write(
        tmp_path,
        "The tide rises twice. It never falls.",
        cited("supported", "The tide rises twice."),
        cited("contradicted", "It never falls.", url, evidence="It falls after six hours."),
    )
    viewer = view()
    page = viewer.page
    assert len(viewer.requests) == 1  # opening loads no details
    page.get_by_role("link", name="ash").first.click()
    page.get_by_role("link", name="Question 1?").click()
    page.get_by_text("It never falls.").click()
    viewer.wait_for("aside", "It falls after six hours.")
    viewer.wait_for("aside", "The page leaves this contradicted.")
    assert page.get_by_role("link", name=url).get_attribute("href") == url
    page.reload()
    viewer.wait_for("aside", "It falls after six hours.")
    page.go_back()
    page.locator("aside .legend").wait_for()
    page.go_back()
    viewer.wait_for("main", "Its reports, weakest first")


def test_marks_fall_on_their_words_after_emoji_and_in_chinese(tmp_path, view):
    claims = ["𠮷野家有🍜三家店。", "门票是**45元**。"]
    write(
        tmp_path,
        f"# 👩‍👩‍👧 标题\r\n\r\n😀{claims[0]}无关。{claims[1]}完",
        *(cited("absent", c) for c in claims),
        language="zh",
    )
    viewer = view().go("report", 1, agent="ash")
    marked = ["".join(viewer.texts(f'.claim[data-claim="{number}"]')) for number in (0, 1)]
    assert marked == ["𠮷野家有🍜三家店。", "门票是45元。"]
    assert viewer.page.locator("article").get_attribute("lang") == "zh"


def test_a_statement_has_one_named_sign_for_each_source_and_shows_them_all(tmp_path, view):
    text = "Bees dance and sleep."
    write(
        tmp_path,
        text,
        cited("partial", text, "https://a.example/", evidence="They dance.", together="supported"),
        cited("partial", text, "https://b.example/", evidence="They sleep.", together="supported"),
        cited(Link.PAYWALL, text, "https://www.c.example/"),
    )
    viewer = view().go("report", 1, agent="ash")
    assert viewer.texts(".claim.supported") == [text]
    assert viewer.texts(".signs button") == ["½", "½", "■"]
    viewer.page.get_by_role("button", name="Blocked: c.example").click()
    viewer.wait_for("aside", "Paywall.")
    assert viewer.texts("aside blockquote") == ["They dance.", "They sleep."]


def test_headings_lists_and_tables_are_laid_out_with_their_claims_marked(tmp_path, view):
    table = "| Boat | Knots |\n|---|--:|\n| Tern | 12 |\n| Gull | 9 |"
    article = (
        "```markdown\n## Fleet\n\n3. One\n   - *Inner*\n4. Two ([\n  the log\n](https://log.example/a_(b)))\n\n"
        f"{table}\n\n> Said.\n\n```python\nx = **y**\n```\n![A map](https://maps.example/m.png)\n```"
    )
    write(tmp_path, article, cited("absent", table), cited("supported", "12"))
    viewer = view().go("report", 1, agent="ash")
    assert viewer.texts("article h3") == ["Fleet"]
    assert viewer.texts('article ol > li[value="3"] > ul em') == ["Inner"]
    assert viewer.texts('article a[href="https://log.example/a_(b)"]') == ["the log"]
    assert viewer.texts("article td") == ["Tern", "12✓", "Gull", "9 ○"]
    assert viewer.texts("td .claim.supported") == ["12"]
    assert viewer.texts("article :is(blockquote, pre, .image)") == ["Said.", "x = **y**", "[image: A map]"]


def test_maths_stays_as_written_and_escaped_brackets_and_prices_are_not_maths(tmp_path, view):
    maths = [r"\(E\)", r"\(a\,*b*\)", "\\[\n- x\\;|y|\n\\]", r"$\{p\}_1$", "$$\n# a_1\n$$", r"\(|z|\)"]
    article = "场{} and {}:\n{}\nSo {}\n\n{}\n\n|A|B|\n|-|-|\n|{}|2|".format(*maths)
    prose = r"See \[2\], S01\(17\), $5 for *a_b* or 6$, 5\,km, H<sub>2</sub>O and $\\pi\_1$."
    write(tmp_path, f"{article}\n\n{prose}")
    viewer = view().go("report", 1, agent="ash")
    assert viewer.page.locator(".maths").all_text_contents() == [*maths, r"$\pi_1$"]
    assert viewer.texts("article p")[-1] == r"See [2], S01(17), $5 for a_b or 6$, 5\,km, H2O and $\pi_1$."
    assert (viewer.texts("article sub"), viewer.texts("article td")) == (["2"], [maths[-1], "2"])


def test_a_sources_excerpts_stand_apart_without_their_markdown(tmp_path, view):
    evidence = (
        "## Tides\nThey **rise** in [Fundy](https://f.example/a_(b)).\n| Bay | m |\n| Fundy | 16 |\nEnd."
    )
    write(tmp_path, "Tides rise.", cited("supported", "Tides rise.", evidence=evidence))
    shown = view().go("report", 1, agent="ash", claim=0).texts("aside blockquote")
    assert shown == ["Tides", "They rise in Fundy.", "| Bay | m | | Fundy | 16 |", "End."]


def test_a_claim_without_a_span_is_listed_and_has_its_evidence(tmp_path, view):
    write(tmp_path, "Owls hunt at night.", cited("unsupported", "A model's rewording.", evidence="By day."))
    viewer = view().go("report", 1, agent="ash")
    assert viewer.texts("article .claim") == []
    viewer.page.locator(".apart").get_by_text("A model's rewording.").click()
    viewer.wait_for("aside", "By day.")


def test_the_keyboard_steps_through_claims_and_reaches_their_evidence(tmp_path, view):
    outcomes = {"One.": "absent", "Two.": "supported", "Three.": "absent"}
    write(tmp_path, " ".join(outcomes), *(cited(verdict, text) for text, verdict in outcomes.items()))
    viewer = view().go("report", 1, agent="ash")
    page = viewer.page

    def press(*keys, statement):
        for key in keys:
            page.keyboard.press(key)
        viewer.wait_for("aside", statement)

    press("j", statement="One.")
    press("Tab", "Enter", statement="Two.")
    press("k", statement="One.")
    press("e", "Tab", statement="One.")
    assert page.locator(":focus").get_attribute("href") == "https://example.org/1/0"
    page.keyboard.press("Escape")
    page.locator('.signs [data-claim="0"]:focus').wait_for()
    page.locator(".chips").get_by_text("Not in the source").click()
    viewer.wait_for("aside", "One.")
    press("j", statement="Three.")


@pytest.mark.parametrize("control", [".chips a", ".tabs a"])
def test_steps_take_the_focus_along_and_add_nothing_to_back(tmp_path, view, control):
    write(tmp_path, "One. Two. Three.", *(cited("absent", text) for text in ("One.", "Two.", "Three.")))
    page = view().go("report", 1, agent="ash", claim=0).page
    page.locator(f"{control}:visible").first.focus()
    entries = page.evaluate("history.length")
    for number in (1, 2):
        page.keyboard.press("j")
        page.locator(f'.signs.chosen [data-claim="{number}"]:focus').wait_for()
    assert page.evaluate("history.length") == entries


def test_on_a_phone_the_focus_stays_above_the_evidence(tmp_path, view):
    texts = [f"Fact {number}." for number in range(20)]
    write(tmp_path, "\n\n".join(texts), *(cited("absent", text, evidence="Long. " * 200) for text in texts))
    page = view(viewport={"width": 390, "height": 700}).go("report", 1, agent="ash", claim=0).page
    top = page.locator("aside").bounding_box()["y"]
    for _ in texts[1:]:
        page.keyboard.press("Tab")
        box = page.locator(".sign:focus").bounding_box()
        assert 0 <= box["y"] <= top - box["height"]


def test_an_unchecked_claim_is_unfinished_unless_no_metric_would_check_it(tmp_path, view):
    claims = cited(None, "One.", inherited=True), cited(Cause.BUDGET, "Two.")
    write(tmp_path, "One. Two.", *claims, metrics=["fact"])
    viewer = view().go("report", 1, agent="ash", claim=0)
    assert viewer.texts(".claim") == viewer.texts(".claim.unfinished") == ["Two."]
    assert "Stopped at the budget" in viewer.texts("aside .note")
