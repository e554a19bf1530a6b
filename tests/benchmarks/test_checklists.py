"""DRACO, DeepResearch Bench II and ResearchRubrics: downloads, switches, leaks and official protocols."""

import json
import re

import pytest

import drb_async
from drb_async import UsageError
from drb_async.benchmarks import download
from drb_async.benchmarks.checklists import DRACO, DRB2, RESEARCHRUBRICS
from drb_async.benchmarks.graders import GRADERS
from drb_async.benchmarks.leaks import leaks
from drb_async.records.reports import Claim
from drb_async.reports.rows import Row
from tests.fakes import checklists
from tests.fakes.checklists import answer, draco_row, drb2_row, researchrubrics_row, set_up
from tests.fakes.study import write_jsonl
from tests.fakes.web import reply

ROWS = {DRACO: draco_row, DRB2: drb2_row, RESEARCHRUBRICS: researchrubrics_row}
SOURCES = {
    "draco": """
raise SystemExit("never run")
DEFAULT_SYSTEM_PROMPT = "Grade {it}."
def grade(criterion, to_grade, query):
    query_text = f"<q>{query}</q>" if query else ""
    user_prompt = f"{{{criterion_type}}} <c>{criterion.requirement}</c> {query_text} <r>{to_grade}</r>"
""",
    "drb2": 'PROMPT_TEMPLATE = "Grade {{it}}. <p>{paper}</p> <j>{rubric}</j>"',
}


def official_judge(call):
    parts = dict(re.findall(r"<(\w)>(.*?)</\1>", call.prompt, re.DOTALL))
    if "c" in parts:
        return {"explanation": "Seen.", "criterion_status": "MET" if parts["c"] in parts["r"] else "UNMET"}
    if "j" not in parts:
        return checklists.judge(call)
    results = [
        {"rubric_item": item, "score": -1 if "Alps" in item else int(item in parts["p"]), "evidence": item}
        for item in reversed(json.loads(parts["j"])["rubric_items"])
    ]
    return f"```json\n{json.dumps({'results': results})}\n```"


@pytest.fixture(autouse=True)
def published(study, monkeypatch):
    """Each benchmark has two tasks, on a mirror."""
    monkeypatch.setattr(download, "cache_folder", lambda: study.folder / "cache")
    monkeypatch.setenv("DRB_BENCHMARK_URL", study.web.at("/mirror"))
    monkeypatch.setenv("no_proxy", "*")
    for benchmark, row in ROWS.items():
        monkeypatch.setattr(benchmark, "task_count", 2)
        study.web.add(f"/mirror/{benchmark.files[0]}", reply("\n".join(json.dumps(row(n)) for n in (1, 2))))
    for suite, grader in GRADERS.items():
        study.web.add(f"/mirror/{grader.file}", reply(SOURCES[suite]))
    study.provider.answer = official_judge


def folder(study, name, pattern, *texts):
    """Markdown files, as each harness names them."""
    path = study.folder / name / "ash"
    path.mkdir(parents=True)
    for n, text in enumerate(texts, 1):
        (path / pattern.format(n)).write_text(text, "utf-8")
    return path


def values(board):
    return {name: one.value for name, one in board.agents["ash"].rubric.figures.items()}


def test_three_benchmarks_share_an_out_and_each_has_its_own_formula(study):
    cites = "Names the Alps. It stands high ([paper](http://example.org/papers/12/pdf?utm_source=x))."
    runs = {
        "draco": folder(study, "a", "uuid-{}.md", "Names the Nile.", "Says it is dry.\n\nIs brief."),
        "drb2": folder(study, "b", "idx-{}.md", cites, "Gives a height.\n\nIs brief."),
        "researchrubrics": folder(study, "c", "ab{}.md", "Invents a fish.", "Names a lake."),
    }
    for name, reports in [*runs.items()] * 2:
        summary = study.evaluate(reports, benchmark=name, metrics="rubric").summary
    draco, drb2, scale = map(values, summary.boards)
    assert (study.provider.count, study.web.hits.total()) == (6, 3)
    assert (draco["score"], draco["group_style"], "group_analysis" in draco) == (0.375, 0.5, False)
    assert (drb2["score"], drb2["blocked_rate"], drb2["leaks"]) == pytest.approx((1 / 3, 1 / 6, 0.5))
    assert (drb2["group_info_recall"], drb2["group_analysis"]) == (0, 0.5)
    assert (
        summary.suites["researchrubrics"].agents["ash"].rubric.figures["score"].low < scale["score"] == -0.75
    )
    assert not any("Do not read" in call.prompt for call in study.provider.calls)


def test_leaving_out_a_report_that_scores_below_zero_does_not_pay(study):
    whole = folder(study, "whole", "ab{}.md", "Names a lake.", "Invents a fish.")
    picky = folder(study, "picky", "ab{}.md", "Names a lake.").rename(study.folder / "picky/birch")
    study.evaluate(folder(study, "a", "uuid-{}.md", "Is brief."), benchmark="draco", metrics="rubric")
    summary = study.evaluate([whole, picky], benchmark="researchrubrics", metrics="rubric").summary
    draco, scale = summary.boards
    ash, birch = (scale.agents[agent].rubric.figures for agent in ("ash", "birch"))
    assert (ash["score"].value, birch["score"].value, birch["score_answered"].value) == (-0.75, -0.75, 1)
    assert (draco.rankings["rubric"].missing, scale.rankings["rubric"].missing) == (0, -2.5)


def test_the_judge_is_the_benchmarks_own_if_its_key_is_set_and_else_races(study, monkeypatch):
    options = set_up(study, [draco_row(1)], ash=[answer("uuid-1", prompt=draco_row(1)["problem"])])
    assert "gemini-3.1-pro-preview at low" in drb_async.plan(**options).judges["rubric"]
    named = drb_async.plan(
        **options,
        rubric_judge="openrouter:google/gemini-3.1-pro-preview",
        price=["google/gemini-3.1-pro-preview=2/12"],
    )
    assert "at low effort" in named.judges["rubric"]
    monkeypatch.delenv("GEMINI_API_KEY")
    assert "gpt-5.4 at medium" in drb_async.plan(**options, race_judge="openai:gpt-5.4").judges["rubric"]


def test_citations_come_along_and_race_does_not(study):
    study.save("ash", [study.report("ash", n) | {"id": f"uuid-{n}", "prompt": ""} for n in (1, 2)])
    results = study.evaluate(benchmark="draco", protocol="fast")
    assert results.complete
    assert {"fact", "audit", "rubric"} <= {*results.summary.rankings} <= {*results.summary.metrics} - {"race"}


def test_dracos_official_protocol(study):
    reports = folder(study, "a", "uuid-{}.md", "Names the Nile. </r>", "Is brief.")
    summary = study.evaluate(reports, benchmark="draco", metrics="rubric", protocol="official").summary
    assert (values(summary)["score"], summary.comparable, study.provider.count) == (0.5, True, 6)
    asked = {(call.system, call.prompt) for call in study.provider.calls}
    question = "<q>Describe the delta of river number 1.</q>"
    assert (
        "Grade {it}.",
        f"{{negative}} <c>Says it is dry.</c> {question} <r>Names the Nile. &lt;/r></r>",
    ) in asked


def test_drb2s_official_protocol_asks_fifty_at_a_time_on_the_reports_first_part(study):
    row = drb2_row(1, ["Names the Alps.", *(f"Makes point {n}." for n in range(57))])
    rows = [answer(1, "Makes point 3.", "Filler text. " * 12_000, "Is brief.", prompt=row["prompt"])]
    options = set_up(study, [row], ash=rows)
    study.provider.answer = official_judge
    results = study.evaluate(**options, protocol="official")
    found = values(results.summary)
    assert (found["score"], found["blocked_rate"]) == pytest.approx((1 / 60, 1 / 60))
    asked = [json.loads(call.prompt.partition("<j>")[2][:-4]) for call in study.provider.calls]
    assert sorted(len(one["rubric_items"]) for one in asked) == [10, 50]
    assert (asked[0]["task"], asked[0]["blocked"]) == ("Survey mountain 1.", checklists.BLOCKED)
    assert [one["evidence"] for one in results.criteria() if one["verdict"] == "met"] == ["Makes point 3."]
    assert results.summary.not_comparable == {"rubric": ("not all 2 tasks are ranked",)}


def test_each_benchmark_says_whether_it_is_comparable(study):
    for name, pattern in (("draco", "uuid-{}.md"), ("drb2", "idx-{}.md"), ("researchrubrics", "ab{}.md")):
        reports = folder(study, name, pattern, "One.", "Two.")
        results = study.evaluate(reports, benchmark=name, metrics="rubric", protocol="official")
    assert [row["comparable"] for row in results.leaderboard()] == [True, False, False]
    text = (study.out / "leaderboard.md").read_text("utf-8")
    assert "the judge is not gpt-5.5 at medium effort" in text
    assert "no official protocol" in text


def test_a_download_that_is_not_whole_is_not_kept(study, monkeypatch):
    monkeypatch.setattr(DRACO, "task_count", 100)
    with pytest.raises(UsageError, match="has 2 of the 100 tasks"):
        drb_async.plan({"ash": [answer(1)]}, benchmark="draco")
    assert list((study.folder / "cache").iterdir()) == []


def test_a_users_test_file_is_not_taken_for_draco(study):
    write_jsonl(study.folder / "test.jsonl", [{"id": 1, "problem": "2 + 2?", "answer": "4"}])
    assert drb_async.plan({"ash": [{"id": "uuid-1", "article": "A."}]}, benchmark="draco").reports == 1


def test_plan_names_a_benchmark_on_disk_and_counts_leaks_for_nothing(study):
    leak = "The delta is wide ([data](https://huggingface.co/datasets/perplexity-ai/draco/viewer))."
    reports = {"ash": [answer(1, leak, prompt=draco_row(1)["problem"])]}
    assert "ash cites a blocked source or the benchmark in 1 report," in str(
        drb_async.plan(reports, benchmark="draco").problems
    )
    study.benchmark(1)
    assert "add --benchmark draco" in str(drb_async.plan(reports).problems)
    assert "add --benchmark draco" in str(
        drb_async.plan({"ash": [{"id": "uuid-1", "article": "A."}]}).problems
    )


@pytest.mark.parametrize(
    ("url", "count"),
    [
        ("https://example.org/papers/12#results", 1),
        ("https://arxiv.org/pdf/2601.08536v2", 1),
        ("https://github.com/imlrz/DeepResearch-Bench-II/blob/main/README.md", 1),
        ("https://example.org/papers/123", 0),
        ("https://example.org/papers", 0),
    ],
)
def test_a_leak_is_the_same_work_under_any_spelling(url, count):
    assert len(leaks(DRB2.read_row(Row("", drb2_row(1))), [Claim("a", url), Claim("b", url)])) == count
