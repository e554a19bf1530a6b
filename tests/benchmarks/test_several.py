"""A second benchmark is one class and one line of registration."""

import json

import pytest

from drb_async import UsageError, benchmarks
from drb_async.benchmarks import download
from drb_async.records.identity import task_key
from drb_async.records.reports import Task
from drb_async.reports.rows import read_rows
from tests.fakes.study import write_jsonl
from tests.fakes.web import reply

ROWS = [{"id": n, "problem": f"Quiz question {n}: name a river.", "domain": "Maps"} for n in (1, 2)]


class Quiz:
    name = suite = "quiz"
    title, home, revision = "Quiz", "https://example.org/quiz", "0123456789"
    files, published_as = ("quiz.jsonl",), ()

    def __init__(self, site):
        self.url = lambda file: site.at(f"/{file}")

    def owns(self, row):
        return bool(row.find("problem"))

    def tasks(self, path):
        rows = read_rows(path / "quiz.jsonl" if path.is_dir() else path)
        return [Task(task_key(p := row.text("problem")), row.id(), p, "quiz", "en") for row in rows]

    def references(self, folder):
        return iter(())

    def check(self, folder):
        self.tasks(folder)


@pytest.fixture
def quiz(study, monkeypatch):
    """The file in which the agent ash, which has been run on the default benchmark, answers the quiz."""
    monkeypatch.setattr(benchmarks, "BENCHMARKS", (*benchmarks.BENCHMARKS, Quiz(study.web)))
    monkeypatch.setattr(download, "cache_folder", lambda: study.folder / "cache")
    monkeypatch.delenv("DRB_BENCHMARK_URL")
    monkeypatch.setenv("no_proxy", "*")
    study.web.add("/quiz.jsonl", reply("\n".join(map(json.dumps, ROWS))))
    study.fill(agents=1).evaluate(metrics="fact")
    path = study.folder / "answers/ash.jsonl"
    write_jsonl(path, [study.report("ash", 10 + row["id"]) | {"id": row["id"], "prompt": ""} for row in ROWS])
    return path


def suites(study):
    return study.sql("SELECT suite, count(*) FROM reports JOIN tasks USING (task) GROUP BY 1")


def test_benchmarks_share_an_out_and_neither_is_bought_again(study, quiz):
    assert study.evaluate(quiz, benchmark="quiz").complete
    before = study.requests()
    assert study.evaluate().complete
    assert study.evaluate(quiz, benchmark="quiz").complete
    assert (suites(study), study.requests()) == ([("benchmark", 3), ("quiz", 2)], before)
    summary = json.loads((study.out / "summary.json").read_bytes())
    boards = (summary, summary["suites"]["quiz"])
    assert [board["agents"]["ash"]["fact"]["ranked_tasks"] for board in boards] == [3, 2]
    assert "Quiz tasks" in (study.out / "leaderboard.md").read_text()


def test_an_id_that_two_benchmarks_have_is_never_guessed(study, quiz):
    study.evaluate(quiz, benchmark="quiz")
    with pytest.raises(UsageError, match="two benchmarks have a task 1"):
        study.evaluate(quiz)


def test_a_benchmarks_own_file_is_read_as_it_is(study, quiz):
    write_jsonl(study.folder / "test.jsonl", ROWS)
    assert study.evaluate(quiz, tasks="test.jsonl").complete
    assert (suites(study), study.web.hits["/quiz.jsonl"]) == ([("benchmark", 3), ("quiz", 2)], 0)


def test_an_unknown_name_lists_the_known_ones(study, quiz):
    with pytest.raises(UsageError, match=r"or a name: drb, .*, quiz"):
        study.evaluate(benchmark="quizz")
