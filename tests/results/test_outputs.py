import csv
import json
from pathlib import Path

import pyromark
import pytest

from drb_async.errors import Cause, StorageError, UsageError
from drb_async.records.pages import Link
from drb_async.reports.tasks import read_tasks
from drb_async.results import leaderboard
from drb_async.results.outputs import write_outputs
from drb_async.store import ledger, reports
from tests.fakes.runs import RACE_CRITERIA, building, cited, fill


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def files(folder):
    return {p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file()}


def judge(out, tasks, protocol="fast", agent="a", score=0.5, **notes):
    with building(out, ["race", "fact"], protocol) as run:
        for id in range(1, tasks + 1):
            run.race(agent, id, score)
            run.citations(agent, id, ["supported"])
        for name, value in notes.items():
            run.note(name, value)
    return write_outputs(out)


def test_the_official_files_have_the_harnesss_format_and_cover_the_agents_own_tasks(tmp_path):
    with building(tmp_path) as run:
        run.race("a", 10, 0.5, insight=0.25)
        run.race("a", 2, 0.4)
        run.report("b", 2)
        url = "https://example.org/x"
        run.citations(
            "a", 2, [cited("partial", url=url), cited("absent", url=url), Link.NOT_FOUND, "supported"]
        )
        run.citations("a", 10, [cited("supported", inherited=True), Link.NO_URL])
    write_outputs(tmp_path)
    assert (tmp_path / "race/a/race_result.fast.txt").read_text() == (
        "Comprehensiveness: 0.4500\nInsight: 0.3250\nInstruction Following: 0.4500\n"
        "Readability: 0.4500\nOverall Score: 0.4500\n"
    )
    assert [row["id"] for row in lines(tmp_path / "race/a/raw_results.jsonl")] == [2, 10]
    assert (tmp_path / "fact/a/fact_result.fast.txt").read_text() == (
        "total_citations: 1.5\ntotal_valid_citations: 1.0\nvalid_rate: 0.6666666666666666\n"
    )
    assert lines(tmp_path / "fact/a/validated.jsonl")[0]["citations_deduped"][url] == {
        "facts": ["Statement 0.", "Statement 1."],
        "validate_res": [{"idx": 0, "result": "supported"}, {"idx": 1, "result": "unsupported"}],
        "validate_error": None,
    }


def test_only_a_complete_official_run_gets_the_names_that_people_submit(tmp_path):
    assert not judge(tmp_path, 99, "official").comparable
    assert files(tmp_path / "race/a") == {"raw_results.jsonl", "race_result.official-partial.txt"}
    assert judge(tmp_path, 100, "official").comparable
    assert files(tmp_path / "race/a") == {"raw_results.jsonl", "race_result.txt"}
    assert not judge(tmp_path, 100, "official", reference="mine.jsonl").comparable
    assert files(tmp_path / "race/a") == {"raw_results.jsonl", "race_result.official-custom.txt"}
    assert files(tmp_path / "fact/a") == {"validated.jsonl", "fact_result.txt"}


@pytest.mark.parametrize(("answered", "comparable"), [("gpt-5.5-2026-04-23", True), ("gpt-5.4-nano", False)])
def test_figures_from_another_model_are_not_comparable(tmp_path, answered, comparable):
    judge(tmp_path, 100, "official")
    with building(tmp_path, ["race", "fact"], "official") as run:
        ledger.keep_free_reply(run.db, "key", answered, "{}")
        ledger.note_answerer(run.db, "key", "a", run.task(1).key, "race")
    assert write_outputs(tmp_path).comparable is comparable


def test_pages_that_did_not_come_through_jina_are_not_comparable(tmp_path):
    with building(tmp_path) as run:
        run.page("https://example.org/1/0", "What the page says.")
        run.page("https://example.org/cited-by-nobody", fetcher="browser")
    summary = judge(tmp_path, 100, "official")
    assert summary.not_comparable == {"fact": ("not every page came through Jina",)}
    assert summary.fetchers == {"direct": 1}
    [source] = lines(tmp_path / "fact/a/validated.jsonl")[0]["citations_deduped"].values()
    assert source["url_content"] == "What the page says."


def test_own_tasks_get_files_of_their_own_and_their_criteria_can_come_back(tmp_path):
    with building(tmp_path, ["race"]) as run:
        run.task("x", suite="own", topic="Bees")
        run.task("y", suite="own", reference=None, race_criteria=None)
        for id, score in ((1, 0.4), ("x", 0.6), ("y", 7.5)):
            run.race("a", id, score)
    write_outputs(tmp_path)
    assert "Overall Score: 0.4000" in (tmp_path / "race/a/race_result.fast.txt").read_text()
    assert "Overall Score: 0.6000" in (tmp_path / "race/a/race_result.fast.own.txt").read_text()
    assert lines(tmp_path / "absolute/a/scores.jsonl")[0]["absolute_overall_score"] == 7.5
    assert [(t.id, t.topic, t.race_criteria) for t in read_tasks(tmp_path / "criteria.jsonl")] == [
        ("x", "Bees", RACE_CRITERIA)
    ]


def test_claims_are_sorted_and_include_those_of_unfinished_reports(tmp_path):
    with building(tmp_path) as run:
        run.citations("b", 1, ["absent"])
        run.citations("a", 10, ["supported", Cause.BUDGET])
        run.citations("a", 9, [Link.NOT_FOUND])
        run.citations("a", 9, ["supported"], replicate=1)
    write_outputs(tmp_path)
    assert [
        (c["agent"], c["id"], c["verdict"], c["unfinished"]) for c in lines(tmp_path / "claims.jsonl")
    ] == [
        ("a", 9, None, None),
        ("a", 10, "supported", None),
        ("a", 10, None, "budget"),
        ("b", 1, "absent", None),
    ]


def test_a_run_with_nothing_finished_still_has_its_outputs(tmp_path):
    with building(tmp_path) as run:
        run.report("a", 1)
    write_outputs(tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert [summary["agents"]["a"][metric]["tasks"] for metric in ("race", "fact", "audit")] == [0, 0, 0]
    assert (summary["common_tasks"], summary["spent_usd"], summary["protocol"]) == (0, 0, "fast")


def test_the_harnesss_own_results_are_never_overwritten_or_removed(tmp_path, caplog):
    theirs = tmp_path / "race/a/raw_results.jsonl"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("paid for")
    for _ in range(2):
        judge(tmp_path, 100, "official")
    assert files(theirs.parent) == {"raw_results.jsonl", "raw_results.drb.jsonl", "race_result.drb.txt"}
    assert "Ours is raw_results.drb.jsonl" in caplog.text
    with building(tmp_path) as run:
        reports.keep_only(run.db, "a", [])
    write_outputs(tmp_path)
    assert (files(theirs.parent), theirs.read_text()) == ({"raw_results.jsonl"}, "paid for")
    assert not (tmp_path / "fact").exists()


def test_a_file_of_ours_that_someone_changed_is_theirs(tmp_path):
    judge(tmp_path, 1)
    edited = tmp_path / "leaderboard.md"
    edited.write_bytes(mine := edited.read_bytes().replace(b"Leaderboard", b"Scoreboard!"))
    judge(tmp_path, 2)
    assert edited.read_bytes() == mine
    assert "on 2 tasks" in (tmp_path / "leaderboard.drb.md").read_text("utf-8")


def test_a_failure_half_way_leaves_files_that_are_still_known_for_ours(
    tmp_path, tmp_path_factory, monkeypatch
):
    judge(tmp_path, 1)
    replace = Path.replace

    def open_in_excel(path, target):
        if target.name == "leaderboard.csv":
            raise PermissionError(13, "Permission denied", str(path), None, str(target))
        return replace(path, target)

    with (
        monkeypatch.context() as patch,
        pytest.raises(StorageError, match=r"leaderboard\.csv: cannot be written"),
    ):
        patch.setattr(Path, "replace", open_in_excel)
        judge(tmp_path, 2)
    assert json.loads((tmp_path / "summary.json").read_text())["common_tasks"] == 2
    judge(tmp_path, 2, score=0.6)
    judge(fresh := tmp_path_factory.mktemp("fresh"), 2, score=0.6)
    assert files(tmp_path) == files(fresh)


def test_a_mistyped_out_is_refused_and_not_created(tmp_path):
    with pytest.raises(UsageError, match="no such file"):
        write_outputs(tmp_path / "reslts")
    assert not files(tmp_path)


@pytest.mark.parametrize(
    "name",
    ["=1+1", " @SUM(A1)", "a|b\n# c", "<img src=x>", "[x](https://example.org)", "../../up", "_a_ \x1b[2J"],
)
def test_an_agents_name_stays_text(tmp_path, name):
    out = tmp_path / "deep" / "out"
    summary = judge(out, 2, agent=name)
    assert {path.parent.parent for path in tmp_path.rglob("raw_results.jsonl")} == {out / "race"}
    with (out / "leaderboard.csv").open(encoding="utf-8-sig", newline="") as file:
        [row] = csv.DictReader(file)
    assert row["agent"] == (f"'{name}" if name.strip()[0] in "=@" else name.replace("\x1b", "\ufffd"))
    shown = leaderboard.tables(summary)[0].rows[0][1].strip()
    assert shown.isprintable()
    page = pyromark.html((out / "leaderboard.md").read_text("utf-8"), options=pyromark.Options.ENABLE_TABLES)
    assert f">{shown.replace('<', '&lt;').replace('>', '&gt;')}</td>" in page


def test_the_tables_of_a_full_field_fit_100_columns(tmp_path):
    fill(tmp_path, agents=14, tasks=30, claims=10, sources=3)
    summary = write_outputs(tmp_path)
    for table in leaderboard.tables(summary):
        widths = [max(map(len, column)) for column in zip(table.columns, *table.rows, strict=True)]
        room_for_a_longer_name = 10
        assert sum(widths) + 2 * (len(widths) - 1) + room_for_a_longer_name <= 100
    assert [row["agent"] for row in leaderboard.rows(summary)] == list(summary.rankings["race"].order)
