"""Outputs that are kept must be those that would have been written."""

import shutil

import pytest

from drb_async.results import parts
from drb_async.results.outputs import write_outputs
from drb_async.store import file
from tests.fakes.runs import fill


@pytest.fixture
def out(tmp_path):
    fill(folder := tmp_path / "out", 3, 2, page_size=300, protocol="official")
    write_outputs(folder)
    return folder


def outputs(out):
    paths = (path for path in out.rglob("*") if path.is_file() and "run." not in path.name)
    return {path.relative_to(out).as_posix(): path for path in paths}


def written_again(out):
    before = {name: path.stat().st_ino for name, path in outputs(out).items()}
    summary = write_outputs(out)
    (fresh := out.with_name("fresh")).mkdir()
    for path in out.glob("run.db*"):
        shutil.copy(path, fresh)
    assert summary == write_outputs(fresh)
    assert {n: p.read_bytes() for n, p in outputs(out).items()} == {
        n: p.read_bytes() for n, p in outputs(fresh).items()
    }
    return {name for name, path in outputs(out).items() if path.stat().st_ino != before.get(name)}


def change(out, statement):
    with file.changing(out) as db:
        assert db.execute(statement).rowcount


def test_nothing_is_written_when_nothing_has_changed(out):
    change(out, """REPLACE INTO notes VALUES ('last_run', '{"started": 5}')""")
    assert written_again(out) == set()


def test_other_agents_files_stay(out):
    change(out, "UPDATE verdicts SET verdict = 'absent' WHERE agent = (SELECT min(agent) FROM reports)")
    assert sum(name.endswith("validated.jsonl") for name in written_again(out)) == 1


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE verdicts SET reason = 'a longer reason' WHERE agent = (SELECT min(agent) FROM reports)",
        "UPDATE results SET unfinished = 'provider' WHERE rowid = 1",
        "UPDATE pages SET title = 'Another title'",
        "UPDATE reports SET id = id + 50 WHERE rowid = 1",
        "UPDATE tasks SET suite = 'own' WHERE rowid = 1",
        "DELETE FROM reports WHERE agent = (SELECT min(agent) FROM reports)",
        """REPLACE INTO notes VALUES ('metrics', '["fact"]')""",
        "REPLACE INTO notes VALUES ('budget', '7')",
        """INSERT INTO attempts (key, agent, task, purpose, model, started, reserved, state)
           VALUES ('k', '', '', 'race', 'openai:gpt-5.5', 0, 1000000, 'open')""",
    ],
)
def test_every_change_reaches_the_outputs(out, statement):
    change(out, statement)
    assert written_again(out)


@pytest.mark.parametrize("pattern", ["claims.jsonl", "report_files/report-*", "fact/*/*.txt", parts.NAME])
def test_a_deleted_file_comes_back(out, pattern):
    next(out.glob(pattern)).unlink()
    assert written_again(out)


@pytest.mark.parametrize("pattern", ["claims.jsonl", "fact/*/validated.jsonl"])
def test_an_edited_file_is_not_taken_for_ours_and_its_name_is_ours_again_once_free(out, pattern):
    ours = (path := next(out.glob(pattern))).read_bytes()
    path.write_bytes(ours.swapcase())
    write_outputs(out)
    assert path.with_suffix(".drb.jsonl").read_bytes() == ours
    path.unlink()
    assert path.relative_to(out).as_posix() in written_again(out)


def test_another_versions_files_are_all_written_again(out, monkeypatch):
    monkeypatch.setattr(parts, "_code", lambda: "another version")
    assert written_again(out) == outputs(out).keys()
