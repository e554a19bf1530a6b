"""A run that the first release left midway: one task judged and forced, and two batches out for the other.

The release was killed before it had recorded the second batch's id. Never regenerate these files.
"""

import shutil
import time
from pathlib import Path

import httpx2
import msgspec
import pytest

import drb_async
from tests.fakes.provider import KEY
from tests.fakes.study import read_jsonl

MIDWAY = Path(__file__).parent / "format-1/midway"
OFFLINE = {"pages": "pages.jsonl", "offline": True}


@pytest.fixture
def midway(study):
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


def test_batches_of_the_first_release_are_collected_and_nothing_is_bought_again(midway):
    before, submitted = drb_async.load().summary.spending, midway.provider.count
    results = midway.evaluate(tier="batch", **OFFLINE)
    assert results.complete
    assert (midway.provider.count, len(midway.provider.batches.made)) == (submitted, 2)
    assert results.summary.spent_usd == pytest.approx(before.settled + midway.provider.usd, rel=0.001)


def test_edit_after_the_upgrade_keeps_what_the_first_release_forced(midway):
    midway.evaluate(**OFFLINE)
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
