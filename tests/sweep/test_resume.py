import os
import signal

import pytest

from drb_async import UsageError
from tests.fakes.provider import KEY, Raw


def test_killed_run_never_rebuys_a_committed_answer(study):
    study.fill(agents=3, tasks=4)
    study.evaluate(out="whole")
    calls, provider = study.provider.count, study.provider
    study.web.hits.clear()

    for _ in range(2):
        provider.hold(after=calls // 4)
        process = study.start("run", "--concurrency", 4)
        provider.wait_until(lambda: provider.held == 4)
        # A slot is given again only after its last reply has been queued for the store.
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        provider.release()
        provider.wait_until(lambda: not provider.held)
    assert "died" in study.command("status").stdout

    assert study.command("run", "--concurrency", 4).returncode == 0
    assert study.published() == study.published(study.folder / "whole")
    assert provider.count == 2 * calls + 2 * 4
    assert study.sql("SELECT count(*) FROM attempts WHERE state = 'unknown'") == [(8,)]
    before = study.requests()
    assert study.evaluate().complete
    assert study.requests() == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_first_signal_lets_paid_calls_finish_and_writes_outputs(study, number):
    provider = study.fill(tasks=4).provider
    provider.hold(after=5)
    process = study.start("run", "--concurrency", 3)
    provider.wait_until(lambda: provider.held == 3)
    os.killpg(process.pid, number)
    while "Stopping once 3" not in (line := process.stderr.readline()):
        assert line
    provider.release()

    assert study.finish(process).returncode == 130
    assert study.sql("SELECT state, count(*) FROM attempts GROUP BY 1") == [("settled", 8)]
    assert (study.out / "summary.json").exists()
    assert study.evaluate().complete
    assert provider.rebought == 0


def test_second_ctrl_c_leaves_at_once_and_keeps_the_abandoned_calls_charged(study):
    provider = study.fill().provider
    provider.hold()
    process = study.start("run", "--concurrency", 2)
    provider.wait_until(lambda: provider.held == 2)
    process.send_signal(signal.SIGINT)
    while "Stopping" not in (line := process.stderr.readline()):
        assert line
    process.send_signal(signal.SIGINT)

    assert study.finish(process).returncode == 130
    assert study.sql("SELECT state, count(*) FROM attempts GROUP BY 1") == [("unknown", 2)]


def test_second_process_is_told_so_and_status_reads_the_live_run(study):
    provider = study.fill().provider
    provider.hold(after=3)
    first = study.start("run", "--concurrency", 2)
    provider.wait_until(lambda: provider.held == 2)

    with pytest.raises(UsageError, match="another process"):
        study.evaluate()
    status = study.command("status").stdout
    assert "Running" in status
    assert "reserved" in status
    provider.release()
    assert study.finish(first).returncode == 0
    assert provider.rebought == 0


@pytest.mark.parametrize("concurrency", [5, 32])
def test_each_page_is_fetched_once_and_the_ceiling_is_met_but_never_passed(study, concurrency):
    study.fill(agents=3, tasks=concurrency + 4)
    study.provider.latency = lambda call: 1 if call.number <= concurrency else 0.02
    assert study.evaluate(concurrency=concurrency).complete
    assert set(study.web.hits.values()) == {1}
    assert study.provider.peak == concurrency


def test_edited_report_and_added_agent_cost_only_what_changed(study):
    study.fill()
    _, first_claims = study.evaluate().complete, study.published()[1]
    before, fetched = study.provider.count, study.web.hits.total()

    study.agent("cedar", [1, 2, 3])
    study.evaluate()
    assert study.provider.count - before == 3 * (2 + 3)
    assert study.published()[1].startswith(first_claims)

    rows = [study.report("ash", id) for id in (1, 2, 3)]
    rows[1]["article"] = rows[1]["article"].replace("station 2 counted", "station 2 lost")
    study.save("ash", rows)
    before = study.provider.count
    claims = study.evaluate().claims()
    assert study.provider.count - before == 3  # its RACE and grounding calls, and one of its sources
    assert sum("lost" in claim["claim"] for claim in claims) == 1
    assert len(claims) == 27
    assert study.web.hits.total() == fetched


def test_removed_report_leaves_the_results_and_scores_zero(study):
    study.fill().evaluate()
    study.agent("ash", [1, 3])
    before = study.requests()
    results = study.evaluate()
    race = results.summary.agents["ash"].race
    assert (race.tasks, race.missing, results.summary.common_tasks) == (2, 1, 3)
    assert race.figures["overall_score"].value == pytest.approx(
        race.figures["overall_answered"].value * 2 / 3
    )
    assert ("ash", 2) not in {(claim["agent"], claim["id"]) for claim in results.claims()}
    assert study.requests() == before


def test_selecting_less_deletes_nothing_and_forget_is_free_to_undo(study):
    study.fill().evaluate()
    whole, before = study.published(), study.requests()
    study.evaluate("reports/ash.jsonl", ids="1", metrics="fact")
    assert study.published() == whole
    assert list(study.evaluate(forget=["birch"], metrics="race,fact,audit").summary.agents) == ["ash"]
    study.evaluate()
    assert (study.published(), study.requests()) == (whole, before)


def test_bad_input_changes_nothing(study):
    study.fill().evaluate()
    whole, before = study.published(), study.requests()
    study.agent("ash", [1])
    with (study.folder / "reports/birch.jsonl").open("a") as file:
        file.write('{"id": 4, "prompt": \n')

    done = study.command("run")
    assert done.returncode == 2
    assert "birch.jsonl, line 4" in done.stderr
    assert study.command("report").returncode == 0
    assert (study.published(), study.requests()) == (whole, before)


def test_changed_page_reopens_only_the_verdicts_on_it(study):
    study.fill(agents=1)
    del study.web.pages["/2/1"]
    assert [c["link"] for c in study.evaluate().claims()].count("not_found") == 1
    study.web.add("/2/1", "Field notes\nStation 1 of survey 2 counted 201 samples, and the page is back.")
    before = study.requests()
    assert [c["link"] for c in study.evaluate().claims()].count("not_found") == 1
    assert {c["link"] for c in study.evaluate(refetch=True).claims()} == {"readable"}
    assert study.requests() - before == 2


def test_offline_leaves_pages_unfinished_and_exported_pages_reproduce_the_result(study):
    study.fill()
    del study.web.pages["/1/1"]
    results = study.evaluate(offline=True)
    assert (results.exit_status, study.web.hits.total()) == (4, 0)
    assert results.summary.agents["ash"].fact.tasks == 0
    assert "--offline" in results.message

    study.evaluate()
    (study.folder / "pages.jsonl").write_text(study.command("export-pages").stdout, "utf-8")
    fetched = study.web.hits.total()
    assert study.evaluate(out="again", pages="pages.jsonl", offline=True).complete
    assert study.published(study.folder / "again") == study.published()
    assert study.web.hits.total() == fetched


def test_reuse_takes_pages_and_replies_from_another_run(study):
    study.fill().evaluate()
    before = study.provider.count
    results = study.evaluate(out="other", reuse="results", judge="gemini:gemini-3.5-flash-lite")
    assert results.complete
    assert {call.model for call in study.provider.calls[before:]} == {"gemini-3.5-flash-lite"}
    assert set(study.web.hits.values()) == {1}


def test_no_key_reaches_the_disk_or_the_screen(study):
    study.fill().provider.script("garbage", "500", "drop", Raw(401, {"error": f"No such key: {KEY}"}))
    done = study.command("run", "--concurrency", 1)
    assert "No such key" in (study.out / "run.log").read_text()
    assert KEY not in done.stdout + done.stderr
    assert not any(KEY.encode() in path.read_bytes() for path in study.out.rglob("*") if path.is_file())
    assert "garbage" in (study.out / "run.log").read_text()


def test_pages_refused_as_private_are_fetched_once_they_are_allowed(study):
    refused = study.fill(agents=1).evaluate(allow_private_hosts=False, metrics="fact")
    assert ({claim["link"] for claim in refused.claims()}, study.web.hits.total()) == ({"refused"}, 0)
    assert {claim["link"] for claim in study.evaluate().claims()} == {"readable"}


def test_verdicts_never_land_on_claims_from_another_extraction(study):
    study.fill(agents=1, tasks=1).evaluate(metrics="fact")
    study.sql("UPDATE verdicts SET claim = 'As an older library split it.' WHERE number = 1")
    assert all("Reviewer ash" in claim["claim"] for claim in study.evaluate(metrics="audit").claims())
