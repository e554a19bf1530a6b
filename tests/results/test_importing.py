import json

import pytest
from pytest import approx

from drb_async.errors import UsageError
from drb_async.records.identity import task_key
from drb_async.records.reports import Task
from drb_async.results.harness import import_results
from drb_async.results.outputs import write_outputs
from tests.fakes.runs import SCORES, building, fill

TASKS = [Task(task_key(f"Question {n}?"), str(n), f"Question {n}?", "benchmark", "en") for n in (1, 2, 3)]
PAGE = (
    "The survey counted the hives of the whole valley in two summers, and found more of them in the second."
)


def race(id, score):
    return {"id": id, "prompt": f"Question {id}?", **dict.fromkeys(SCORES, score)}


def source(*results, error=None, content=PAGE):
    return {
        "facts": [f"Fact {n}." for n in range(len(results))],
        "url_content": content,
        "validate_res": [] if error else [{"idx": n, "result": result} for n, result in enumerate(results)],
        "validate_error": error,
    }


def fact(id, *sources):
    groups = {f"https://example.org/{id}/{n}": one for n, one in enumerate(sources)}
    citations = [{"fact": f, "ref_idx": 1, "url": url} for url, one in groups.items() for f in one["facts"]]
    row = {"id": id, "prompt": f"Question {id}?", "article": "A report."}
    return row | {"citations": citations, "citations_deduped": groups}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def take(tmp_path, out):
    """Imports files given as race_AGENT=rows or fact_AGENT=rows, from a new folder each time."""

    def take(*, race_judge=None, **given):
        folder = tmp_path / f"in{len(list(tmp_path.iterdir()))}"
        for name, rows in given.items():
            metric, agent = name.split("_")
            path = folder / metric / agent / ("raw_results.jsonl" if metric == "race" else "validated.jsonl")
            path.parent.mkdir(parents=True)
            path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        notices = import_results(folder, out, {"race_judge": race_judge}, TASKS)
        return write_outputs(out), "\n".join(notices)

    return take


def test_a_missing_or_failed_row_is_unfinished_and_never_a_zero(take, out):
    failed = {"id": 2, "prompt": "Question 2?", "error": "No valid reply"}
    summary, notices = take(race_a=[race(1, 0.4), race(2, 0.5), race(3, 0.9)], race_b=[race(1, 0.6), failed])
    assert "2 of the 3 benchmark tasks" in notices
    assert "a judge call failed (id 2)" in notices
    assert (summary.common_tasks, summary.judges) == (1, {"race": "unknown"})
    assert summary.agents["b"].race.figures["overall_score"].value == 0.6
    assert summary.agents["b"].race.unfinished == {"no_row": 1, "provider": 1}
    assert "Overall Score: 0.6000" in (out / "race/a/race_result.txt").read_text()


def test_fact_comes_out_as_the_harness_counts_it(take, out):
    nothing_left = fact(4) | {"citations": [{"fact": "A fact.", "url": ""}]}
    summary, _ = take(
        fact_a=[
            fact(
                1,
                source("supported", "Supported", "unknown"),
                source("unknown", content="scrape failed: 404"),
            ),
            fact(2, source("supported"), source("supported", "supported", error="timed out")),
            fact(3),
            nothing_left,
        ]
    )
    assert (out / "fact/a/fact_result.txt").read_text().split()[1::2] == ["1.0", str(2 / 3), str(2 / 3)]
    standing = summary.agents["a"].fact
    assert (standing.ranked_tasks, standing.unfinished) == (2, {"provider": 1})
    assert (standing.figures["citation_accuracy"].value, standing.figures["link_works"].value) == (0.5, 0.75)
    assert "audit" not in summary.rankings


def test_rows_without_page_text_say_nothing_about_links(take):
    summary, _ = take(fact_a=[fact(1, source("supported", content=None))])
    figures = summary.agents["a"].fact.figures
    assert (figures["citation_accuracy"].value, figures["link_works"].value) == (1, None)


def test_agents_that_saw_different_copies_of_a_page_keep_their_verdicts(take):
    summary, _ = take(
        fact_a=[fact(1, source("supported"))], fact_b=[fact(1, source("unsupported", content=PAGE * 2))]
    )
    assert [agent.fact.figures["citation_accuracy"].value for agent in summary.agents.values()] == [1, 0]


def test_a_task_that_the_harness_scored_twice_counts_once(take):
    summary, notices = take(race_a=[race(1, 0.2), race(1, 0.4), race(2, 0.9)])
    assert summary.agents["a"].race.figures["overall_score"].value == approx(0.6)
    assert "1 task repeated" in notices


def test_a_later_import_adds_and_replaces_and_loses_nothing_else(take):
    take(race_a=[race(1, 0.2), race(2, 0.2)], race_b=[race(1, 0.5)])
    take(fact_a=[fact(1, source("supported"))])
    summary, notices = take(race_a=[race(1, 0.7)])
    assert "replaces" in notices
    assert summary.rankings["race"].order == ("a", "b")
    assert (summary.rankings["fact"].order, summary.agents["a"].race.tasks) == (("a",), 1)
    assert summary.agents["a"].mean_characters == len("A report.")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"race_a": [race(1, 0.9), race(2, 55)]}, r'line 2: "overall_score" is 55'),
        ({"race_a": [race(1, None)]}, "not a score"),
        ({"fact_a": [fact(1, source("supported") | {"validate_res": []})]}, "one result for each fact"),
        ({"fact_a": [race(1, 0.5)]}, 'no "citations" field'),
        ({"race_b": [race(1, 0.5)], "race_judge": "openai:gpt-5.5"}, "leave out --race-judge"),
        ({}, "no results of the official harness"),
    ],
)
def test_a_refused_import_changes_nothing(take, out, given, message):
    before, _ = take(race_a=[race(1, 0.2)])
    with pytest.raises(UsageError, match=message):
        take(**given)
    assert write_outputs(out) == before


def test_an_import_never_joins_a_run(take, out):
    with building(out) as run:
        run.race("a", 1, 0.5)
    with pytest.raises(UsageError, match="must not join"):
        take(race_b=[race(1, 0.5)])


def test_our_own_fast_results_cannot_be_imported_into_the_official_names(tmp_path, out):
    fill(tmp_path / "fast", agents=1, tasks=1)
    write_outputs(tmp_path / "fast")
    with pytest.raises(UsageError, match="drb_async's own output"):
        import_results(tmp_path / "fast", out, {}, TASKS)
