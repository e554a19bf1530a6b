import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from pathlib import Path

import pytest

import drb_async
from drb_async import Cause, Evaluator, Unfinished, UsageError
from drb_async.settings import Settings

LOOPBACK = {"allow_private_hosts": True, "host_rps": 1000, "fetcher": "direct"}


def test_type_checker_takes_every_setting_as_a_keyword_and_no_other(tmp_path):
    names = [field.name for field in fields(Settings) if field.name != "reports"]
    program = [
        "from drb_async.api.options import Options",
        "from drb_async.settings import Settings",
        "def use(given: Settings) -> None:",
        *(f"    if given.{name} is not None: Options({name}=given.{name})" for name in names),
        "    Options(bugdet=5)",
    ]
    (tmp_path / "program.py").write_text("\n".join(program))
    package = Path(drb_async.__file__).parent
    files = [
        tmp_path / "program.py",
        package / "api/options.py",
        package / "settings.py",
        package / "records",
    ]
    line = [sys.executable, "-m", "mypy", "--config-file=", "--follow-imports=skip", *files]
    printed = subprocess.run(line, capture_output=True, text=True, cwd=tmp_path).stdout
    (error,) = [line for line in printed.splitlines() if line.startswith("program.py") and "error" in line]
    assert "bugdet" in error


@pytest.mark.anyio
async def test_reports_in_memory_give_what_files_give_blocking_or_not(study):
    study.benchmark(2)
    rows = {name: study.agent(name, [1, 2]) for name in ("ash", "birch")}
    from_files = study.evaluate(out="files")  # blocks inside a running loop, as in a notebook
    flat = (row | {"agent": name} for name, own in rows.items() for row in own)
    for out, given in (("by-agent", rows), ("flat", flat)):
        results = await drb_async.evaluate_async(given, out=out, **LOOPBACK)
        assert (results.claims(), results.reports()) == (from_files.claims(), from_files.reports())
    assert drb_async.load("files").leaderboard() == from_files.leaderboard()
    tables = (from_files.claims(), from_files.reports(), from_files.leaderboard())
    assert not any(
        isinstance(cell, dict | list) for table in tables for row in table for cell in row.values()
    )


def test_misspelt_keyword_suggests_the_right_one(study):
    with pytest.raises(UsageError, match="budget"):
        study.fill().evaluate(bugdet=5)


@pytest.mark.anyio
async def test_evaluator_matches_a_sweep_and_shares_its_cache_between_calls(study):
    study.benchmark(1)
    rows = [study.agent(name, [1])[0] for name in ("ash", "birch")]
    expected = study.evaluate().reports()
    calls = study.provider.count
    study.web.hits.clear()
    async with Evaluator(out="reward", **LOOPBACK) as evaluator:
        scores = await asyncio.gather(*(evaluator.score_async(r["prompt"], r["article"]) for r in rows * 3))
        assert evaluator.spent_usd == pytest.approx(study.provider.usd / 2, rel=0.01)
    assert all(score.figures.items() <= row.items() for score, row in zip(scores, expected * 3, strict=True))
    assert (len(scores[0].claims), study.provider.count) == (3, 2 * calls)
    assert set(study.web.hits.values()) == {1}


def test_evaluator_serves_threads_and_never_turns_a_failure_into_a_score(study):
    row = study.report("ash", 1)
    with Evaluator(metrics="race", budget=1.5, **LOOPBACK) as evaluator:
        with ThreadPoolExecutor(4) as pool:
            scores = list(
                pool.map(lambda text: evaluator.score("Why?", row["article"], reference=text), "ABCD")
            )
        assert len({score.figures["race_overall_score"] for score in scores}) == 4
        assert evaluator.score("Why?", "", reference="A").figures["race_overall_score"] == 0

        study.provider.fault = lambda call: "refusal"
        with pytest.raises(Unfinished) as failure:
            evaluator.score("Why?", "Because.")
        assert failure.value.cause is Cause.REFUSED

        study.provider.fault = None
        with pytest.raises(Unfinished) as failure:
            for n in range(100):
                evaluator.score("Why?", f"Because of {n}.")
        assert failure.value.cause is Cause.BUDGET
    assert study.provider.usd <= 1.5
    assert study.sql("SELECT count(*) FROM reports") == [(0,)]


def test_evaluator_keeps_out_of_a_runs_folder(study):
    study.fill().evaluate()
    with pytest.raises(UsageError, match="another out"), Evaluator():
        pass
