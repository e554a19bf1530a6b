from tests.fakes.checklists import answer, own_task, set_up

CHECKLIST = {
    "<b>Facts</b>": [{"criterion": "Gives the price.", "weight": 3}, {"criterion": "Lies.", "weight": -2}],
    "Tone": ["Is <i>polite</i>."],
}


def test_each_criterion_stands_beside_its_passage_and_misses_lead_to_it(study, tmp_path, view):
    rows = [answer(1, "😀 Hello.", "Gives the price.", "Lies.")]
    study.evaluate(out=tmp_path, **set_up(study, [own_task(1, CHECKLIST)], ash=rows))
    viewer = view().go("agent", agent="ash")
    assert viewer.texts(".losses li") == [
        "−50.0Lies.Task 1 · Fault present",
        "−25.0Is <i>polite</i>.Task 1 · Not met",
    ]
    viewer.page.locator(".losses a").first.click()
    viewer.wait_for(".check.marked h3", "Lies.")
    assert viewer.texts(".checklist h2") == ["<b>Facts</b> 33.3", "Tone 0.0"]
    assert viewer.texts(".check blockquote") == ["Gives the price.", "Lies."]
    viewer.page.locator(".check.marked a").click()
    viewer.wait_for(".asked b", "Lies.")
    assert viewer.texts(".deciding") == ["Lies."]
    viewer.go("report", 1, agent="ash", tab="checklist", only="missed")
    assert viewer.texts(".check .outcome") == ["Fault present", "Not met"]
