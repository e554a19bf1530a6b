import json
from pathlib import Path

import pytest

from drb_async.errors import UsageError
from drb_async.reports.files import Fields, read_reports

SCORES = json.dumps({"id": 1, "prompt": "Why do owls hoot?", "overall": 0.4})
CONTENT = {"sources.json": '["https://example.org/owls"]', "raw_results.jsonl": SCORES, "1.json": SCORES}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(files, *given):
    for path in (Path("all", name) for name in files.split()):
        path.parent.mkdir(parents=True, exist_ok=True)
        text = json.dumps({"article": "Owls hoot [1]."}) if "json" in path.suffix else "Owls hoot [1]."
        path.write_text(CONTENT.get(path.name, text))
    return list(read_reports([Path(path) for path in given or ["all"]], Fields()))


@pytest.mark.parametrize(
    ("files", "reports"),
    [
        ("owls/report.md owls/plan.md owls/report.pdf bats/report.md", "all:bats all:owls"),
        ("owls/essay.md owls/plan.md bats/essay.md bats/plan.md", "all:bats all:owls"),
        ("1.md 1.judge.json 2.md 2_score.json", "all:1 all:2"),
        ("0/owls.md 1/bats.md", "all:0 all:1"),
        ("1/final_report.md 1/plan.md 2/plan.md raw_results.jsonl", "all:1"),
        ("a/1/report.md b/1/report.md", "a:1 b:1"),
        ("owls/out/report.md bats/out/report.md", "all:bats all:owls"),
        ("owls/response.json bats/response.json", "all:bats all:owls"),
        ("1/out/report.md 1/log.txt 2/out/report.md", "all:1 all:2"),
        ("owls/owls.md bats/bats.md", "all:bats all:owls"),
        ("owls/index.md bats/index.md", "all:bats all:owls"),
        ("a/1.md a/report.md b/1.md", "a:1 a:report b:1"),
        ("a/owls.md b/owls.md", "a:owls b:owls"),
        ("1.md 1.json 2.md scores.csv raw_results.jsonl", "all:1 all:2"),
        ("a/idx-1.md a/idx-2.html a/paper.pdf", "a:idx-1 a:idx-2"),
        ("a.jsonl raw_results.jsonl sources/paper.pdf", "a:a"),
    ],
)
def test_a_folder_is_read_as_it_was_saved(files, reports):
    assert " ".join(f"{report.agent}:{report.id}" for report in read(files)) == reports


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ("0/draft.md 0/essay.md 1/draft.md 1/essay.md", "draft.md"),
        ("0/report.md 1/report.md overview.md", "report.md"),
        ("owls/answer.md owls/report.md bats/answer.md", "answer.md"),
        ("owls/report.md bats/report.md notes/todo.md", "report.md"),
    ],
)
def test_the_pattern_that_an_unclear_folder_shows_settles_it(files, name):
    with pytest.raises(UsageError, match="not clear which files") as refusal:
        read(files)
    pattern = str(refusal.value).split('"')[-2]
    assert pattern == str(Path("all", "*", name))
    assert [report.agent for report in read("", pattern)] == ["all", "all"]


def test_a_tasks_list_of_sources_is_read_with_its_report():
    (report,) = read("owls/report.md owls/sources.json")
    assert report.sources == {"1": "https://example.org/owls"}


def test_reports_under_another_fields_name_are_never_taken_for_scores():
    read("a.jsonl")
    Path("all/b.jsonl").write_text(json.dumps({"id": 1, "seconds": 9, "text": "Owls hoot at night."}))
    with pytest.raises(UsageError, match="--article-field text"):
        read("")
