"""A user's metric has no panel, and is shown all the same."""

import drb_async
from drb_async.records.identity import task_key


def test_it_is_in_every_view_with_figures_below_zero(tmp_path, view):
    @drb_async.metric
    async def debt(report, context):
        return {"owed": -len(report.article), "<b>words</b>": len(report.article.split())}

    reports = {
        agent: [
            {"id": id, "prompt": f"Question {id}?", "article": "Two words" + "!" * id * size} for id in (1, 2)
        ]
        for agent, size in (("ash", 10), ("birch", 20))
    }
    assert drb_async.evaluate(reports, out=tmp_path, metrics=[debt]).complete
    viewer = view()
    assert "<b>words</b>" in viewer.texts(".ranking th")
    assert viewer.texts(".top a") == ["Leaderboard", "Tasks", "Compare", "Failures", "Spending"]
    assert viewer.go("tasks").texts("td.best") == ["-19.0", "-29.0"]
    assert viewer.go("agent", agent="birch").texts(".reports th.task b") == ["2", "1"]
    viewer.go("report", agent="ash", task=task_key("Question 1?"))
    assert viewer.texts(".summary dd") == ["-19.0", "<b>words</b>: 2"]
    assert viewer.texts("article") == ["Two words!!!!!!!!!!"]
