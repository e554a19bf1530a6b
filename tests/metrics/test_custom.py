"""A user's metric is one function, and gets all that ours have."""

import json
import sys
from typing import Literal

import msgspec
import pytest

import drb_async
from drb_async import UsageError

MINE = """
import msgspec

import drb_async


class Reply(msgspec.Struct):
    polite: bool


@drb_async.metric
async def manners(report, context):
    reply = await context.ask("Is this polite?", report.article, reply=Reply)
    return {"polite": reply.polite, "sum": int(report.id) - 10}
"""


def figures(study, metric, agent="ash"):
    standing = json.loads((study.out / "summary.json").read_bytes())["agents"][agent][metric]
    return {name: figure["value"] for name, figure in standing["figures"].items()}


@pytest.fixture
def mine(study):
    study.fill()
    (study.folder / "mine.py").write_text(MINE)
    return study.folder / "mine.py"


@pytest.mark.parametrize("options", [(), ("--tier", "batch"), ("--cluster", "local:1")], ids=str)
def test_it_is_paid_through_the_ledger_and_bought_once(study, mine, options):
    for _ in range(2):
        assert study.command("run", "--metrics", "mine:manners", *options).returncode == 0
    assert study.sql("SELECT purpose, count(*), sum(cost) > 0 FROM attempts") == [("manners", 6, 1)]
    assert figures(study, "manners")["sum"] == -8


def test_a_judge_is_credited_only_if_it_was_asked(study, mine):
    size = "@drb_async.metric\nasync def size(report, context):\n    return {'size': len(report.article)}\n"
    mine.write_text(MINE + size)
    shown = study.command("run", "--metrics", "mine:manners,mine:size").stdout
    assert drb_async.load(study.out).summary.judges == {"manners": "openai:gpt-5.4-mini", "size": "none"}
    assert "manners: judged by" in shown
    assert "size: judged by" not in shown


def test_cap_holds(study, mine):
    assert study.command("run", "--metrics", "mine.py:manners", "--budget", "0.001").returncode == 3
    assert study.provider.usd <= 0.001


def test_edit_of_its_file_reopens_its_results_and_no_others(study, mine):
    study.command("run", "--metrics", "fact,mine:manners")
    verdicts, requests = study.sql("SELECT * FROM verdicts"), study.requests()
    mine.write_text(MINE.replace("- 10", "+ 100"))
    assert study.command("run", "--metrics", "mine:manners").returncode == 0
    assert figures(study, "manners")["sum"] == 102
    assert (study.sql("SELECT * FROM verdicts"), study.requests()) == (verdicts, requests)


def test_edit_of_a_file_that_it_imports_reopens_its_results(study, mine):
    mine.write_text("from parts.offsets import OFFSET\n" + MINE.replace("- 10", "+ OFFSET"))
    (study.folder / "parts").mkdir()
    (study.folder / "parts/offsets.py").write_text("from .base import OFFSET\n")
    for offset in (1, 100):
        (study.folder / "parts/base.py").write_text(f"OFFSET = {offset}\n")
        assert study.command("run", "--metrics", "mine:manners").returncode == 0
        assert (figures(study, "manners")["sum"], study.provider.count) == (2 + offset, 6)


def test_exception_leaves_one_report_unfinished_and_shows_the_users_traceback(study, mine):
    mine.write_text(MINE.replace("- 10", '/ ((report.agent, report.id) != ("ash", "2"))'))
    run = study.start("run", "--metrics", "mine:manners")
    shown = "".join(run.communicate(timeout=120))
    assert run.returncode == 4
    assert 'mine.py", line 14, in manners' in " ".join(shown.split())
    assert "custom.py" not in shown
    assert study.sql("SELECT agent, unfinished FROM results WHERE unfinished NOT NULL") == [
        ("ash", "own_metric")
    ]


def test_opening_a_run_never_imports_the_code_that_made_it(study, mine):
    study.command("run", "--metrics", "fact,mine:manners")
    mine.write_text("open('imported', 'w')")
    (study.out / "summary.json").unlink()
    for command in ("report", "status", "plan", "run"):
        assert study.command(command).returncode == 0
    assert figures(study, "manners")["sum"] == -8
    assert not (study.folder / "imported").exists()


def test_changed_page_reopens_what_read_it(study):
    @drb_async.metric
    async def length(report, context):
        return {"letters": len((await context.page("https://example.org/a#top")).text)}

    study.fill(agents=1, tasks=1)
    for size in (300, 400):
        text = ("The tide turns. " * 30)[: size - 1] + "."
        (study.folder / "pages.jsonl").write_text(json.dumps({"url": "https://example.org/a", "text": text}))
        assert study.evaluate(metrics=[length], pages="pages.jsonl", offline=True).complete
        assert figures(study, "length") == {"letters": size}


def test_it_reads_the_results_that_it_needs_whether_stored_or_under_way(study):
    @drb_async.metric(needs=["race", "fact"])
    async def both(report, context):
        race, _ = await context.result("race"), await context.result("fact")
        return {"criteria": len(race.criteria), "claims": len(await context.verdicts())}

    assert study.fill().evaluate(metrics="race", agents="ash").complete
    assert study.evaluate(metrics=[both]).complete
    assert figures(study, "both") == figures(study, "both", "birch") == {"criteria": 4, "claims": 3}
    assert study.provider.rebought == 0


def test_reply_may_nest_structs_and_choices(study):
    class Fault(msgspec.Struct):
        kind: Literal["tone", "style"]
        words: str | None = None

    class Reply(msgspec.Struct):
        faults: list[Fault]

    @drb_async.metric
    async def faults(report, context):
        reply = await context.ask("List the faults.", report.article, reply=Reply)
        return {"known": all(fault.kind in ("tone", "style") for fault in reply.faults)}

    assert study.fill(agents=1, tasks=1).evaluate(metrics=[faults]).complete
    assert figures(study, "faults") == {"known": 1}


def test_one_that_asks_no_judge_needs_no_key_and_scores_in_an_evaluator(tmp_path):
    @drb_async.metric
    async def words(report, context):
        return {"count": len(report.article.split())}

    with drb_async.Evaluator(out=tmp_path, metrics=[words]) as evaluator:
        assert evaluator.score("Why?", "One two three.").figures == {"words_count": 3}


@pytest.mark.parametrize("returned", [None, {}, {"a": "1"}, {"a": float("nan")}, {1: 1}, {"a": [1]}])
def test_what_is_no_figure_never_becomes_a_score(study, returned):
    @drb_async.metric
    async def odd(report, context):
        return returned

    assert study.fill(agents=1, tasks=1).evaluate(metrics=[odd]).exit_status == 4


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("fcat", 'Did you mean "fact"'),
        ("nowhere:manners", "No module named 'nowhere'"),
        ("mine:Reply", "not a metric"),
        ("mine:reports", "is taken"),
    ],
)
def test_wrong_name_is_refused_before_anything_is_made(study, mine, monkeypatch, spec, cause):
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    mine.write_text(MINE.replace("manners", "reports"))
    with pytest.raises(UsageError, match=cause):
        study.evaluate(metrics=spec)
    assert not study.out.exists()


@pytest.mark.parametrize("change", ["page", "verdicts"])
def test_it_is_open_again_when_what_it_rests_on_changes_in_a_command_that_does_not_name_it(study, change):
    @drb_async.metric(needs=["fact"])
    async def alive(report, context):
        await context.result("fact")
        return {"links": sum(claim.link == "readable" for claim in await context.verdicts())}

    assert study.fill(agents=1, tasks=1).evaluate(metrics=[alive]).complete
    (study.folder / "gone.jsonl").write_text(
        json.dumps({"url": study.web.at("/1/1", 1), "link": "not_found"})
    )
    options = {"pages": "gone.jsonl"} if change == "page" else {"force": True}
    assert study.evaluate(metrics="fact", **options).complete
    assert study.sql("SELECT * FROM results WHERE metric = 'alive' AND unfinished IS NULL") == []
    assert study.evaluate(metrics=[alive]).complete
    assert figures(study, "alive") == {"links": 3 if change == "verdicts" else 2}
