import json
import shlex
import signal
import sys
import time

import pytest

from drb_async import UsageError
from drb_async.cli.generate import generate
from tests.fakes.study import read_jsonl, write_jsonl

PROMPTS = {1: "Why do kettles sing?", 2: "如何挑选一把好雨伞？", 3: "What does $(touch gone); `ls` do?"}


@pytest.fixture
def study(study, monkeypatch):
    write_jsonl(study.folder / "tasks.jsonl", [{"id": id, "prompt": p} for id, p in PROMPTS.items()])
    monkeypatch.setattr("drb_async.generation.own.WAITS", (0, 0))
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield study
    sys.modules.pop("mine", None)


def make(study, code="", **options):
    (study.folder / "mine.py").write_text(code)
    return generate({"tasks": "tasks.jsonl", "name": "v1"} | options)


def articles(study):
    return {row["id"]: row["article"] for row in read_jsonl(study.folder / "reports/v1.jsonl")}


def script(*words):
    return shlex.join([sys.executable, "mine.py", *words])


@pytest.mark.parametrize(
    "code",
    [
        "import threading\nall = threading.Barrier(3)\ndef write(p):\n    all.wait(30)\n    return p",
        "import asyncio\nall = asyncio.Barrier(3)\nasync def write(p):\n    await all.wait()\n    return p",
    ],
    ids=["plain", "async"],
)
def test_a_function_answers_its_tasks_side_by_side(study, code, capsys):
    assert make(study, code, agent="mine:write", timeout=30) == 0
    assert articles(study) == PROMPTS
    assert "No budget can cover" in capsys.readouterr().err


@pytest.mark.parametrize(("code", "words"), [("sys.stdin.read()", ()), ("sys.argv[1]", ["{prompt}"])])
def test_a_command_gets_the_prompt_as_text(study, code, words):
    assert make(study, f"import sys\nprint({code}, end='')", command=script(*words)) == 0
    assert articles(study) == PROMPTS


def test_sources_and_time_reach_the_results(study):
    code = """import time
def write(prompt):
    time.sleep(0.05)
    return {"article": "Pay is reviewed in March [kb-7].", "sources": [{"id": "kb-7", "text": "Each March."}]}
"""
    assert make(study, code, agent="mine:write") == 0
    results = study.evaluate(metrics="fact", offline=True)
    assert [claim["link"] for claim in results.claims()] == ["readable"] * 3
    assert all(row["seconds"] >= 0.05 for row in results.reports())
    assert results.leaderboard()[0]["mean_seconds"] >= 0.05


@pytest.mark.parametrize("failure", ["return ' '", "return None", "1 / 0", "raise SystemExit", "return {}"])
def test_a_failure_is_retried_and_never_saved(study, failure):
    code = f"""asked, broken = [], True
def write(prompt):
    asked.append(prompt)
    if "kettles" in prompt and broken:
        {failure}
    return prompt
"""
    assert make(study, code, agent="mine:write") == 4
    mine = sys.modules["mine"]
    assert (len(mine.asked), (study.folder / "reports").exists()) == (5, False)
    mine.broken = False
    assert make(study, code, agent="mine:write") == 0
    assert (len(mine.asked), articles(study)) == (6, PROMPTS)


def test_a_command_that_fails_or_hangs_gives_no_report(study, capsys):
    assert make(study, "print('Half a report')\nraise OSError('no disk')", command=script(), ids="1") == 4
    assert "exit status 1: OSError: no disk" in capsys.readouterr().err
    assert make(study, "import time\ntime.sleep(600)", command=script(), ids="1", timeout=0.1) == 4
    assert not (study.folder / "reports").exists()


def test_a_changed_agent_is_not_answered_from_its_old_reports(study):
    for version in ("old", "new"):
        assert make(study, f"print('{version}')", command=script(), ids="1") == 0
        assert articles(study) == {1: f"{version}\n"}
        (study.folder / "reports/v1.jsonl").unlink()


def test_a_killed_run_keeps_its_finished_reports(study):
    code = "import time\ndef write(p):\n    time.sleep(600 * ('kettles' in p))\n    return 'first'"
    (study.folder / "mine.py").write_text(code)
    process = study.start("generate", "--agent", "mine:write", "--name", "v1", "--tasks", "tasks.jsonl")
    while len(list(study.out.glob("generating/v1/*.json"))) < 2:
        assert process.poll() is None
        time.sleep(0.05)
    process.send_signal(signal.SIGKILL)
    process.wait()
    assert make(study, "def write(p): return 'second'", agent="mine:write") == 0
    assert articles(study) == {1: "second", 2: "first", 3: "first"}


def test_an_endpoint_gets_the_prompt_alone_and_is_retried(study):
    bodies = []
    study.provider.answer = lambda call: bodies.append(call.body) or "A report."
    study.provider.script("500", "cut")
    assert make(study, model="compatible:gpt-5.4-mini", concurrency=1) == 0
    assert articles(study) == dict.fromkeys(PROMPTS, "A report.")
    assert {json.dumps(sorted(body)) for body in bodies} == {'["messages", "model"]'}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"agent": "mine:absent"}, "cannot be loaded"),
        ({"command": "no-such-program"}, "no program"),
        ({"command": script() + " | tee log"}, "no shell"),
        ({"command": script(), "budget": "5"}, "--budget has no effect"),
        ({"command": script(), "name": "../up"}, "cannot name an agent"),
        ({"command": script(), "agent": "mine:write"}, "Give one of"),
    ],
)
def test_bad_usage_is_refused_before_anything_runs(study, options, words):
    with pytest.raises(UsageError, match=words):
        make(study, **options)
    assert not study.out.exists()
