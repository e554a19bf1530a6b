import json
import os
import pty
import subprocess
import sys

import pytest

from tests.fakes.study import read_jsonl


def test_run_shows_the_plan_the_leaderboard_and_what_to_do_next(study):
    done = study.fill().command("run")
    assert done.returncode == 0
    assert all(words in done.stderr for words in ("To do: 6 reports", "covers all of it", "report.html"))
    assert all(words in done.stdout for words in ("RACE, on 3 tasks", "Audit", "birch"))
    assert "\x1b" not in done.stdout + done.stderr

    before = {
        path: path.read_bytes() for path in study.out.glob("*.*") if not path.name.startswith(("run.", "."))
    }
    for path in before:
        path.unlink()
    assert study.command("report").stdout == done.stdout
    assert {path: path.read_bytes() for path in before} == before

    assert ("Link Works" in done.stdout, "Link Works" in study.command("report", "--all").stdout) == (
        False,
        True,
    )

    status = json.loads(study.command("status", "--json").stdout)
    assert status["settled_usd"] == pytest.approx(study.provider.usd, rel=0.001)
    assert status["finished"]["audit"] == {"ash": 3, "birch": 3}

    extracted = [json.loads(line) for line in study.command("extract", "reports").stdout.splitlines()]
    judged = read_jsonl(study.out / "claims.jsonl")
    assert all(claim.items() <= row.items() for claim, row in zip(extracted, judged, strict=True))


def test_terminal_gets_a_live_display(study):
    study.fill().provider.latency = 0.3
    ours, theirs = pty.openpty()
    line = [sys.executable, "-m", "drb_async", "run", "--metrics", "race"]
    with subprocess.Popen(line, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(theirs)
        seen = b""
        while b"Complete" not in seen:
            seen += os.read(ours, 65536)
    os.close(ours)
    assert process.returncode == 0
    assert all(words in seen for words in (b"of 6 reports", b"of $50.00", b" left"))


def test_names_and_prompts_cannot_steer_the_terminal(study):
    study.benchmark(1)
    study.save("[red]ash", [study.report("ash", 1) | {"id": "\x1b[2J9"}])
    done = study.command("plan")
    assert "[red]ash" in done.stdout
    assert "The prompt decides" in done.stdout
    assert "\x1b" not in done.stdout


def test_options_come_from_drb_toml_unless_given(study):
    (study.fill().folder / "drb.toml").write_text('budget = 7\nmetrics = "fact"\n')
    plan = json.loads(study.command("plan", "--json", "--budget", "9").stdout)
    assert (plan["budget"], plan["metrics"]) == (9, ["fact"])


def test_clean_prints_reports_without_citations(study):
    study.agent("ash", [7], sources=1)
    row = json.loads(study.command("clean", "reports/ash.jsonl").stdout)
    assert row["id"] == 7
    assert (
        row["article"].strip()
        == "# Survey 7 by ash\n\nReviewer ash notes that station 1 counted 701 samples."
    )


def test_no_output_lets_a_report_steer_the_terminal(study):
    steering = "\x1b[2J \x9b31m \x7f \u202e"
    study.benchmark(1)
    row = study.report("ash", 1) | {"id": 1}
    study.save("ash", [row | {"article": row["article"].replace("Reviewer", f"Reviewer {steering}")}])
    study.evaluate(metrics="fact")
    assert study.command("sample", "s.csv").returncode == 0
    printed = [study.command(name, "reports").stdout for name in ("extract", "clean")]
    for text in (*printed, (study.folder / "s.csv").read_text("utf-8-sig")):
        assert "31m" in text
        assert text.replace("\n", "").isprintable()
    assert "\x9b31m" in json.loads(printed[1])["article"]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["rnu"], "Did you mean run?"),
        (["run", "--bugdet", "5"], "Did you mean --budget?"),
        (["run", "--only_zh"], "--language zh"),
        (["run", "--budget", "lots"], "--budget"),
        (["run", "nowhere.jsonl"], "nowhere.jsonl"),
        (["run", "--judge", "gpt-5.5"], "openai:gpt-5.5"),
        (["status"], "run.db: no such file"),
        (["report", "--out", "nowhere"], "run.db: no such file"),
    ],
)
def test_bad_usage_gets_one_message_and_costs_nothing(study, words, said):
    done = study.fill().command(*words)
    assert (done.returncode, done.stdout, study.requests()) == (2, "", 0)
    assert said in done.stderr


def test_example_needs_no_key_and_its_verdicts_are_computed(tmp_path):
    line = [sys.executable, "-m", "drb_async", "run", "--example"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert (done.stdout + done.stderr).count("weaker than a large model") == 1
    assert "OPENAI_API_KEY" in done.stderr
    assert "careful leads on FACT, Audit and Grounding. The lead is real" in done.stdout
    claims = read_jsonl(tmp_path / "results/claims.jsonl")
    assert {"supported", "contradicted", None} <= {claim["verdict"] for claim in claims}
    assert "not_found" in {claim["link"] for claim in claims}
    agents = json.loads((tmp_path / "results/summary.json").read_bytes())["agents"]
    assert (agents["careful"]["audit"]["rank"], agents["hasty"]["audit"]["rank"]) == (1, 2)
