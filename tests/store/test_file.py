import sqlite3
from contextlib import closing

import pytest

import drb_async
from drb_async import UsageError
from drb_async.store import file, notes
from drb_async.store.writer import open_writer


@pytest.mark.parametrize(
    ("pragma", "said"), [("user_version = 99", "newer drb_async"), ("application_id = 7", "another program")]
)
def test_database_that_is_newer_or_not_ours_is_refused_untouched(study, pragma, said):
    study.fill(agents=1, tasks=1).evaluate()
    path = study.out / "run.db"
    with closing(sqlite3.connect(path)) as db:
        db.execute(f"PRAGMA {pragma}")
    before = path.read_bytes()
    for command in (study.evaluate, drb_async.load, drb_async.plan):
        with pytest.raises(UsageError, match=said):
            command()
    assert path.read_bytes() == before


def test_older_format_is_migrated_by_a_writer_and_only_in_a_copy_by_a_reader(tmp_path, monkeypatch):
    with file.changing(tmp_path) as db, notes.editing(db) as kept:
        kept.budget = 5
    (script := tmp_path / "next.sql").write_text("UPDATE notes SET value = '6';")
    monkeypatch.setattr(file, "MIGRATIONS", [*file.MIGRATIONS, script])
    before = (tmp_path / "run.db").read_bytes()
    with file.reading(tmp_path) as db:
        assert notes.read(db).budget == 6
    assert (tmp_path / "run.db").read_bytes() == before
    with file.changing(tmp_path) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (len(file.MIGRATIONS),)
        assert notes.read(db).budget == 6


@pytest.mark.anyio
async def test_failing_step_is_undone_and_spares_those_that_shared_its_commit(tmp_path):
    def note(db, name, value):
        db.execute("INSERT INTO notes VALUES (?, ?)", (name, value))

    def half_done(db):
        note(db, "bad", 1)
        raise ValueError

    async with open_writer(tmp_path) as writer:
        steps = [writer.run(note, "a", 1), writer.run(half_done), writer.run(note, "b", 2)]
        with pytest.raises(ValueError):
            await steps[1]
    with file.reading(tmp_path) as db:
        assert db.execute("SELECT name FROM notes WHERE value IN (1, 2)").fetchall() == [("a",), ("b",)]
