"""A run that the first release left midway: one task judged and forced, and two batches out for the other.

The release was killed before it had recorded the second batch's id. Never regenerate these files.
"""

import re
import shutil
import time
from pathlib import Path

import httpx2
import msgspec
import pytest

import drb_async
from drb_async import UsageError
from drb_async.metrics.race import judging
from drb_async.reports.markdown import extraction
from drb_async.results.footnotes import method_notes
from tests.fakes.provider import KEY
from tests.fakes.study import read_jsonl

MIDWAY = Path(__file__).parent / "format-1/midway"
OFFLINE = {"pages": "pages.jsonl", "offline": True}


@pytest.fixture
def midway(study, monkeypatch):
    monkeypatch.setattr(extraction, "version", lambda: (1, "0.10.3", "1.0.32"))  # as at the release
    shutil.copytree(MIDWAY, study.folder, dirs_exist_ok=True)
    study.out.mkdir()
    (study.folder / "run.db").rename(study.out / "run.db")
    study.sql("UPDATE batches SET created = ?", time.time())
    for batch in read_jsonl(MIDWAY / "batches.jsonl"):
        file = study.provider.batches.store(msgspec.json.Encoder().encode_lines(batch["lines"]))
        httpx2.post(
            f"{study.provider.env['OPENAI_BASE_URL']}/batches",
            json={"input_file_id": file, "metadata": batch["label"]},
            headers={"Authorization": f"Bearer {KEY}"},
            trust_env=False,
        ).raise_for_status()
    return study


def test_batches_of_the_first_release_are_collected_and_only_changed_prompts_are_bought_again(midway):
    before, submitted = drb_async.load().summary.spending, midway.provider.count
    results = midway.evaluate(tier="batch", rejudge=True, **OFFLINE)
    assert results.complete
    assert {call.model for call in midway.provider.calls[submitted:]} == {"gpt-5.4-mini"}
    assert results.summary.spent_usd == pytest.approx(before.settled + midway.provider.usd, rel=0.001)


def test_edit_after_the_upgrade_keeps_what_the_first_release_forced(midway):
    midway.evaluate(rejudge=True, **OFFLINE)
    verdicts, calls = (
        midway.sql("SELECT claim, verdict, reason FROM verdicts ORDER BY 1"),
        midway.provider.count,
    )
    rows = read_jsonl(midway.folder / "reports/ash.jsonl")
    midway.save("ash", [row | {"article": "Draft.\n\n" + row["article"]} for row in rows])
    assert midway.evaluate(metrics="fact,audit", **OFFLINE).complete
    assert midway.sql("SELECT claim, verdict, reason FROM verdicts ORDER BY 1") == verdicts
    assert midway.sql("SELECT family, draw FROM draws ORDER BY 1") == [("citations", 1), ("race", 1)]
    assert midway.provider.count == calls


def test_unchanged_method_goes_on_and_a_changed_one_waits_for_rejudge(midway):
    old = midway.sql("SELECT claim, verdict FROM verdicts WHERE verdict NOT NULL")
    with pytest.raises(UsageError, match=r"holds verdicts by an older method") as refusal:
        midway.evaluate(**OFFLINE)
    assert "RACE" not in str(refusal.value)

    midway.sql("DELETE FROM replies")  # so that a score which was thrown away would be bought again
    submitted = midway.provider.count
    assert midway.evaluate(metrics="race", **OFFLINE).complete
    assert midway.provider.count == submitted
    assert midway.sql("SELECT claim, verdict FROM verdicts WHERE verdict NOT NULL") == old != []
    board = (midway.out / "leaderboard.md").read_text("utf-8")
    assert "Citations: made by an older method" in board and "RACE: made by" not in board


def test_reference_that_changes_with_the_upgrade_reopens_its_score(midway):
    path = midway.folder / "data/test_data/cleaned_data/reference.jsonl"
    path.write_text(path.read_text("utf-8").replace("task 1.", "task 1, revised."), "utf-8")
    assert midway.evaluate(metrics="race", **OFFLINE).complete
    assert "revised" in midway.provider.calls[-1].prompt


@pytest.mark.parametrize("change", ["prompt", "parser"])
def test_changed_prompt_or_parser_is_labelled_priced_and_never_mixed(study, monkeypatch, change):
    provider = study.fill().provider
    cost = study.evaluate(metrics="race").summary.spent_usd
    stored, calls = study.sql("SELECT * FROM results"), provider.count
    name, value = ("PROMPTS", ["Be kind."]) if change == "prompt" else ("VERSION", 99)
    monkeypatch.setattr(judging, name, value)
    if change == "prompt":
        monkeypatch.setattr(judging, "_COMPARE", judging._COMPARE + "Be kind.")
    study.agent("cedar", [1])
    with pytest.raises(UsageError, match=r"(?s)RACE scores by an older method.*--rejudge") as refusal:
        study.evaluate()
    low, high = map(float, re.search(r"\$([\d.]+) to \$([\d.]+)", str(refusal.value)).groups())
    assert low <= cost * (7 if change == "prompt" else 1) / 6 <= high  # the other replies are in the cache
    assert (study.sql("SELECT * FROM results"), provider.count) == (stored, calls)
    assert any("older method" in note for note in method_notes(drb_async.load().summary))

    results = study.evaluate(rejudge=True)
    assert results.complete and not any("older method" in note for note in method_notes(results.summary))


def test_refused_command_leaves_the_file_in_its_old_format(midway):
    with pytest.raises(UsageError, match="--rejudge"):
        midway.evaluate(**OFFLINE)
    assert midway.sql("PRAGMA user_version") == [(1,)]


def test_older_results_stay_without_a_refusal_while_nothing_is_left_to_do(study, monkeypatch):
    study.fill().evaluate()
    stored, requests = study.sql("SELECT * FROM results"), study.requests()
    monkeypatch.setattr(judging, "VERSION", 99)
    for _ in range(2):
        results = study.evaluate()
        assert results.complete and any("older method" in note for note in method_notes(results.summary))
    assert "Nothing is left to do" in (study.out / "run.log").read_text("utf-8")
    for change in ({"force": True}, {"replicates": 2}, {"race_effort": "high"}):
        with pytest.raises(UsageError, match="--rejudge"):
            study.evaluate(**change)
    assert (study.sql("SELECT * FROM results"), study.requests()) == (stored, requests)
