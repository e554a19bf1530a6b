"""No figure is credited to a model that did not answer."""

import json
import shutil
from pathlib import Path

import pytest

import drb_async
from drb_async.records.scores import Model
from drb_async.results.outputs import write_outputs
from tests.fakes.study import write_jsonl

OTHER = "gpt-5.4-mini (asked for openai:gpt-5.5)"


@pytest.mark.parametrize(
    ("asked", "answered", "same"),
    [
        ("openai:gpt-5.5", "gpt-5.5-2026-04-23", True),
        ("openai:gpt-4", "gpt-4-0613", True),
        ("openai:gpt-5.5-2026-04-23", "gpt-5.5", True),
        ("openrouter:openai/gpt-5.5:nitro", "openai/gpt-5.5-20260423", True),
        ("gemini:gemini-3.1-pro-preview", "gemini-3.1-pro-preview-05-06", True),
        ("gemini:gemini-2.0-flash", "gemini-2.0-flash-001", True),
        ("compatible:Qwen/Qwen3-32B", "qwen3-32b:latest", True),
        ("openai:gpt-5.5-2026-04-23", "gpt-5.5-2026-09-01", False),
        ("openai:gpt-5.4", "gpt-5.4-nano-2026-03-17", False),
        ("openai:gpt-5", "gpt-5.5", False),
        ("compatible:qwen3:32b", "qwen3:4b", False),
    ],
)
def test_a_dated_snapshot_is_the_same_model(asked, answered, same):
    assert Model(*asked.split(":", 1)).goes_by(answered) is same


def test_every_output_names_the_model_that_answered(study, caplog):
    study.fill().provider.aliases["gpt-5.5"] = "gpt-5.4-mini"
    summary = study.evaluate(metrics="race").summary
    assert summary.judges == {"race": OTHER}
    assert "answered by gpt-5.4-mini" in caplog.text
    for name in ("leaderboard.md", "leaderboard.csv", "report.html"):
        assert OTHER in (study.out / name).read_text("utf-8")


def test_the_name_follows_the_replies_into_another_run_and_goes_when_they_do(study):
    study.fill().provider.aliases["gpt-5.5"] = "gpt-5.4-mini"
    study.evaluate(metrics="race")
    study.provider.aliases.clear()
    assert study.evaluate(metrics="race", out="copy", reuse=study.out).summary.judges == {"race": OTHER}
    assert study.evaluate(metrics="race", force=True).summary.judges == {"race": "openai:gpt-5.5"}
    assert f"B: {OTHER}" in " ".join(drb_async.compare(study.out, "copy").notes)
    assert json.loads((study.out / "summary.json").read_bytes())["judged_by"] == {"race": ["gpt-5.5"]}


def test_a_released_run_learns_who_answered_from_its_ledger(study):
    shutil.copytree(Path(__file__).parents[1] / "store/format-1", study.out)
    study.sql("UPDATE attempts SET answered_by = 'tiny' WHERE purpose = 'race'")
    judges = write_outputs(study.out).judges
    assert (judges["race"], judges["fact"]) == ("tiny (asked for openai:gpt-5.5)", "openai:gpt-5.4-mini")


def test_calibration_names_the_model_that_it_measured(study):
    study.provider.aliases["gpt-5.5"] = "gpt-5.4-mini"
    write_jsonl(
        study.folder / "labels.jsonl", [{"claim": "Tides rose.", "source": "Tides rose.", "label": "yes"}]
    )
    assert drb_async.calibrate("labels.jsonl", judge="openai:gpt-5.5").judge == OTHER
