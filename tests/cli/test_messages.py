import json
import math
import os
import subprocess
import sys

import drb_async


def test_run_finishes_though_its_reader_has_left(study):
    study.fill(1, 1)
    reader, writer = os.pipe()
    os.close(reader)
    line = [sys.executable, "-m", "drb_async", "run", "--metrics", "race"]
    done = subprocess.run(line, stdout=writer, stderr=writer, timeout=60)
    os.close(writer)
    assert (done.returncode, drb_async.load().complete) == (0, True)


def test_notices_of_one_kind_are_said_once_for_each_agent(study):
    study.benchmark(12)
    study.save("ash", [study.report("ash", n) | {"id": n + 100} for n in range(1, 13)])
    folder = study.folder / "reports/birch"
    folder.mkdir()
    for n in range(1, 13):
        (folder / f"{n}.md").write_text(study.report("birch", n)["article"])
    ash, birch = drb_async.plan().problems
    assert all(words in ash for words in ("The prompt decides", "11 more of ash's reports"))
    assert all(words in birch for words in ("by its id alone", "12 in all"))


def test_plan_names_an_agent_whose_sources_were_lost(study):
    study.fill()
    rows = [study.report("cedar", n) for n in (1, 2, 3)]
    study.save("cedar", [row | {"article": row["article"].partition("## Sources")[0]} for row in rows])
    [problem] = drb_async.plan().problems
    assert problem.startswith("cedar: ")
    assert "--sources-field" in problem


def test_plan_warns_of_wrong_numbering_chatter_and_missing_tasks(study):
    study.benchmark(8)
    pages = ["https://a.example/one", "https://b.example/two"]
    articles = [
        "Tolls rose [0]. Fines fell [1].",
        "Tolls rose [1].",
        "Tolls rose [0]. Fines fell [1]. Boats left [2].",
        "Tolls rose [2]. Fines fell [3].",
        f"Tolls rose [1][2].\n\n[1] {pages[0]}\n[1] {pages[1]}",
        "Thanks! Which years should I cover? Do you want tables?",
        "<think>The user asks about tolls [1], so",
    ]
    rows = [
        study.report("ash", n) | {"article": text, "sources": pages} for n, text in enumerate(articles, 1)
    ]
    study.save("ash", rows)
    missing, *warnings = drb_async.plan().problems
    assert "1 of the 8 benchmark tasks, such as id 8" in missing
    expected = ["6, 7), has only chatter", "2), may count", "3), cites [0]", "4), cites a", "5), gives one"]
    assert len(warnings) == len(expected)
    assert all(f"(id {words}" in warning for words, warning in zip(expected, warnings, strict=True))


def test_plan_says_what_run_would_do_without_a_key(study, monkeypatch):
    study.fill()
    assert drb_async.plan().notices == []
    for name in study.provider.env:
        if name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
    assert "`run` would use only the free local judge" in study.command("plan").stdout
    assert "would be refused" in drb_async.plan(metrics="race").notices[0]


def test_submitted_batches_are_neither_money_spent_nor_minutes_of_work(study):
    study.fill().provider.batches.polls = math.inf
    done = study.command("run", "--tier", "batch", "--no-wait")
    assert (done.returncode, done.stdout) == (4, "")
    assert all(words in done.stderr for words in ("up to 24 h", "$0.00 spent", " reserved", "No report has"))
    assert "Unknown or reserved" in study.command("status").stdout


def test_status_counts_an_unfinished_report_once(study):
    study.fill().evaluate(limit=1)
    study.evaluate(budget=0)
    assert json.loads(study.command("status", "--json").stdout)["left"] == {"ash": 2, "birch": 2}


def test_only_tasks_of_an_agents_own_table_are_said_to_score_nothing(study):
    study.fill().agent("birch", [1, 2])
    study.save("cedar", [study.report("cedar", 1) | {"id": "owls", "prompt": "Why do owls hoot?"}])
    assert drb_async.plan(metrics="fact").problems == [
        "birch: 1 of 3 benchmark tasks have no report or an empty one. They get the lowest score."
    ]
    boards = study.evaluate(metrics="fact").summary.boards
    missing = {name: agent.on("fact").missing for board in boards for name, agent in board.agents.items()}
    assert missing == {"ash": 0, "birch": 1, "cedar": 0}
