"""Grounding's uncited statements are marked in the report."""

from drb_async.metrics.grounding.statements import Statement, Statements
from drb_async.records.calls import Job
from drb_async.store import scores
from tests.fakes.runs import building, cited


def test_an_uncited_statement_is_marked_and_explained(tmp_path, view):
    with building(tmp_path, ["grounding"]) as run:
        run.report("ash", 1, "The tide rises twice. It fell 9 metres. Enjoy!")
        run.citations("ash", 1, [cited("supported", "The tide rises twice.")])
        result = Statements([Statement(0, 21, "grounded"), Statement(22, 39, "uncited")])
        scores.finish(run.db, Job("ash", run.tasks[1].key, "citations"), {"grounding": result})
    viewer = view().go("report", 1, agent="ash")
    assert viewer.texts(".claim.uncited") == ["It fell 9 metres."]
    viewer.page.get_by_text("It fell 9 metres.").click()
    viewer.wait_for("aside", "It asserts a fact and cites no source, so it is not grounded.")
