import csv
import json

import pytest

import drb_async
from drb_async.cli.agreement import compare
from drb_async.store import file
from tests.fakes.provider_model import schema_reply
from tests.fakes.study import write_jsonl


def judging(study, verdict_for):
    """Makes the fake judge give `verdict_for(call)` wherever its reply has a verdict."""

    def answer(call):
        reply = json.dumps(schema_reply(call))
        for label in ("supported", "partial", "contradicted", "absent"):
            reply = reply.replace(f'"{label}"', '"?"')
        return reply.replace('"?"', f'"{verdict_for(call)}"')

    study.provider.answer = answer


@pytest.fixture
def labels(study):
    """Six rows labelled yes, four no and one blank. The judge accepts the claims about owls."""
    birds = [("owls", "yes")] * 4 + [("wrens", "yes")] * 2 + [("owls", "no")] + [("wrens", "no")] * 3
    rows = [
        {
            "claim": f"Wood {n} has {bird}.",
            "source": f"A survey of wood {n} found many birds.",
            "label": label,
        }
        for n, (bird, label) in enumerate([*birds, ("owls", "")])
    ]
    write_jsonl(study.folder / "labels.jsonl", rows)
    judging(study, lambda call: "supported" if "has owls" in call.prompt else "contradicted")
    return "labels.jsonl"


def test_calibrate_prints_only_json_and_resumes_beside_a_live_sweep(study, labels):
    with file.locked(study.out):
        done = study.command("calibrate", labels)
    found = json.loads(done.stdout)
    assert (done.returncode, found["n"], found["unlabelled"]) == (0, 10, 1)
    assert found["balanced_accuracy"] == pytest.approx((4 / 6 + 3 / 4) / 2, abs=1e-4)
    assert found["confusion"]["supported"] == {"contradicted": 2, "supported": 4}
    assert found["cost_usd"] == pytest.approx(study.provider.usd, rel=0.01)
    assert not (study.out / "run.db").exists()

    before = study.provider.count
    again = drb_async.calibrate(labels)
    assert (again.balanced_accuracy, again.cost_usd) == (found["balanced_accuracy"], 0)
    assert study.provider.count == before


def test_failed_call_is_counted_apart_and_never_scored(study, labels):
    study.provider.fault = lambda call: "refusal" if "Wood 4 " in call.prompt else None
    found = drb_async.calibrate(labels)
    assert (found.exit_status, found.n, found.unfinished) == (4, 9, {"refused": 1})
    assert (found.true_positives, found.false_negatives) == (4, 1)


def test_calibration_stops_at_the_budget(study, labels):
    found = drb_async.calibrate(labels, budget=0.016)
    assert (found.exit_status, found.n + found.unfinished["budget"]) == (3, 10)
    assert 0 < study.provider.usd <= 0.016


def test_larger_limit_includes_the_smaller(study, labels):
    assert [drb_async.calibrate(labels, limit=limit).n for limit in (3, 5)] == [3, 5]
    assert len({call.prompt.partition("Wood ")[2][0] for call in study.provider.calls}) == 5


def test_wrong_key_prints_no_figure(study, labels):
    study.provider.key = "another"
    done = study.command("calibrate", labels)
    assert (done.returncode, done.stdout) == (2, "")
    assert "OPENAI_API_KEY" in done.stderr


def test_with_no_key_the_local_judge_is_measured(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = "The ferry to Aldwick carried 4,200 passengers in March. It sails twice a day."
    claims = {"The ferry to Aldwick carried 4,200 passengers in March.": 1, "Copper melts at low heat.": 0}
    write_jsonl(tmp_path / "l.jsonl", [{"claim": c, "source": source, "label": n} for c, n in claims.items()])
    found = drb_async.calibrate("l.jsonl")
    assert (found.judge, found.balanced_accuracy, found.cost_usd) == ("local", 1, 0)


def test_labelled_sample_measures_the_judge_of_its_run(study):
    study.fill().evaluate(metrics="fact", judge="gemini:gemini-3.5-flash-lite")
    assert study.command("sample", "mine.csv", "--size", "4").returncode == 0
    sample = study.folder / "mine.csv"
    rows = list(csv.DictReader(sample.read_text("utf-8-sig").splitlines(keepends=True)))
    with sample.open("w", encoding="utf-8", newline="") as labelled:
        writer = csv.DictWriter(labelled, rows[0])
        writer.writeheader()
        writer.writerows(row | {"label": "yes"} for row in rows)
    found = drb_async.calibrate(sample)
    assert (found.n, found.judge, found.balanced_accuracy) == (4, "gemini:gemini-3.5-flash-lite", None)
    assert study.command("sample", "mine.csv").returncode == 2


def test_compare_fails_ci_only_when_asked_and_worse(study, capsys):
    study.fill(agents=1, tasks=10, sources=1)
    for out, verdict in (("good", "supported"), ("bad", "contradicted")):
        judging(study, lambda call, verdict=verdict: verdict)
        study.evaluate(metrics="fact", out=out)
    done = study.command("compare", "good", "bad", "--fail-if-worse")
    assert (done.returncode, "B is worse than A" in done.stdout) == (1, True)
    assert compare({"a": "good", "b": "bad", "json": True}) == 0
    assert json.loads(capsys.readouterr().out)["worse"]
    assert compare({"a": "bad", "b": "good", "fail_if_worse": True}) == 0
    with pytest.raises(drb_async.UsageError, match="no agent named oak"):
        drb_async.compare("good", "bad", agent_a="ash", agent_b="oak")
