"""A run.db from each released version, which every later one must open whole. Never regenerate these."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import drb_async
from drb_async.results.outputs import write_outputs
from drb_async.store import batches, file, notes, pages, reports

RELEASED = sorted(Path(__file__).parent.glob("format-*"))


@pytest.mark.parametrize("folder", RELEASED, ids=lambda folder: folder.name)
@pytest.mark.parametrize("migrated", [False, True])
def test_released_database_opens_whole(folder, migrated, tmp_path):
    expected = json.loads((folder / "expected.json").read_bytes())
    shutil.copy(folder / "run.db", tmp_path)
    if migrated:
        file.connect(tmp_path).close()

    results = drb_async.load(tmp_path)
    assert write_outputs(tmp_path).spent_usd == expected["spent_usd"]
    fields = ("agent", "id", "claim", "link", "verdict")
    assert [[claim[name] for name in fields] for claim in results.claims()] == expected["verdicts"]
    for agent, metrics in expected["figures"].items():
        for metric, figures in metrics.items():
            found = results.summary.agents[agent].on(metric).figures
            assert {name: found[name].value for name in figures} == pytest.approx(figures)

    with file.reading(tmp_path) as db:
        for table, count in expected["rows"].items():
            assert table == "notes" or db.execute(f"SELECT count(*) FROM {table}").fetchone() == (count,)
        kept = notes.read(db)
        assert [str(method.judge) for method in kept.methods.values()] == [
            "openai:gpt-5.4-mini",
            "openai:gpt-5.5",
        ]
        assert kept.benchmark_tasks == 3 and kept.last_run.exit_status == 4
        assert sum("Field notes" in page.text for page in pages.every(db)) == expected["rows"]["pages"] - 1
        assert all(task.race_criteria and task.reference for task in reports.every_task(db))
        assert len(batches.outstanding(db)) == expected["rows"]["batches"] > 0


@pytest.mark.parametrize("folder", RELEASED, ids=lambda folder: folder.name)
@pytest.mark.parametrize("command", ["status --out .", "report --out .", "compare . ."])
def test_command_that_only_reads_leaves_a_released_database_as_it_was(folder, command, tmp_path):
    shutil.copy(folder / "run.db", tmp_path)
    words = [sys.executable, "-m", "drb_async", *command.split()]
    done = subprocess.run(words, capture_output=True, encoding="utf-8", cwd=tmp_path)
    assert "birch" in done.stdout, done.stderr
    assert (tmp_path / "run.db").read_bytes() == (folder / "run.db").read_bytes()


@pytest.mark.parametrize(
    "page", ["arxiv.org/abs/2401.01234/?context=cs", "doi.org/10.48550/arXiv.2401.01234"]
)
def test_a_verdict_that_format_1_made_without_a_paper_rests_on_that_paper(page, tmp_path):
    shutil.copy(RELEASED[0] / "run.db", tmp_path)
    with closing(sqlite3.connect(tmp_path / "run.db")) as db, db:
        db.execute(
            """UPDATE verdicts SET page = ?, reason = 'Abstract only: Not there.'
               WHERE rowid = (SELECT min(rowid) FROM verdicts WHERE verdict NOT NULL)""",
            (f"https://{page}",),
        )
    with file.reading(tmp_path) as db:
        assert len(pages.resting_on(db, "https://arxiv.org/pdf/2401.01234")) == 1
