"""The manual's examples run, its links lead somewhere, and its reference is the program's own help."""

import json
import re
import shlex
from pathlib import Path

import pytest

import drb_async
from drb_async.cli.commands import COMMANDS
from drb_async.cli.parser import command_parser, parse

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text("utf-8"), re.S | re.M)


def test_python_examples_run(study, capsys):
    names = {}
    for block in blocks("python-api.md", "python") + blocks("training.md", "python"):
        exec(block, names)
    assert (names["score"].reward, names["score"].figures["grounding_grounded"]) == (0, 0)
    assert "no reward" not in capsys.readouterr().out
    assert study.web.hits.total() == 0


def test_own_metric_example_runs(study):
    (study.folder / "mine.py").write_text(blocks("python-api.md", "python")[0])
    assert study.fill().command("run", "--metrics", "fact,mine:manners").returncode == 0
    assert "words" in (study.out / "leaderboard.md").read_text("utf-8")


def test_own_tasks_example_is_scored_on_its_checklist_and_its_own_source(study):
    task, report = blocks("own-tasks.md", "json")
    answer = {"id": 1, "prompt": json.loads(task)["prompt"], "article": "Two weeks ([policy](hr/leave.md))."}
    (study.folder / "tasks.jsonl").write_text(task + report)
    (study.folder / "mine.jsonl").write_text(report + json.dumps(answer))
    (study.folder / "documents/hr").mkdir(parents=True)
    (study.folder / "documents/hr/leave.md").write_text("Leave needs a notice of two weeks.")
    results = drb_async.evaluate("mine.jsonl", tasks="tasks.jsonl", sources="documents")
    assert results.complete, results.message
    assert [claim["link"] for claim in results.claims()] == ["readable", "readable"]
    assert [row["weight"] for row in results.criteria() if row["metric"] == "rubric"] == [1, -3]


def test_sql_examples_find_rows(study):
    study.fill(tasks=8).evaluate()
    assert all([len(study.sql(query)) for query in blocks("stored-data.md", "sql")] or [0])


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.name)
def test_option_reference_matches_the_help(command):
    reference = (ROOT / "docs/options.md").read_text("utf-8")
    section = re.search(rf"^## {command.name}\n(.*?)(?=^## |\Z)", reference, re.S | re.M)[1]
    assert command.help in section
    actions = [action for action in command_parser(command)._actions if action.dest != "help"]
    flags = {flag for action in actions for flag in action.option_strings[:1]}
    listed = set(re.findall(r"^\| `(--[\w-]+)", section, re.M))
    if shared := re.search(r"^As for `run`: (.*)", section, re.M):
        named = set(re.findall(r"`(--[\w-]+)`", shared[1]))
        listed |= named or {
            flag for a in command_parser(COMMANDS[0])._actions[1:] for flag in a.option_strings[:1]
        }
    assert listed == flags
    assert [action.dest for action in actions if action.help.replace("%%", "%") not in reference] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_in_the_manual_parse_and_its_links_lead_somewhere(page):
    text = page.read_text("utf-8")
    for line in re.findall(r"(?:python -m drb_async|drb-async) ([a-z][^`\n]*)", text.replace("\\\n", " ")):
        words = shlex.split(re.split(r" [>|]", line)[0], comments=True)
        assert parse(words)[0].name == words[0]
    prose = re.sub(r"^```.*?^```|`[^`\n]*`", "", text, flags=re.S | re.M)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}, file


def test_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
