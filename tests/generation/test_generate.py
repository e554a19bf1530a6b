import json
import shlex
import signal

import pytest

from drb_async import UsageError
from drb_async.cli.generate import generate
from tests.fakes.study import read_jsonl, write_jsonl

MODEL = "openai:gpt-5.4-mini"
PROMPTS = {1: "Why do kettles sing?", 2: "如何挑选一把好雨伞？", 3: "How are canal locks filled?"}


@pytest.fixture
def study(study):
    """Three tasks of our own, and a model that cites two pages: one by a link, one by an annotation alone."""
    write_jsonl(study.folder / "tasks.jsonl", [{"id": id, "prompt": p} for id, p in PROMPTS.items()])
    one, two = (
        study.web.add(
            f"/{n}", f"Field notes\nStation {n} counted {n}00 samples in the spring season.", host=n
        )
        for n in (1, 2)
    )
    report = (
        f"# Findings 🦉\n\nStation 1 counted 100 samples. {{([notes]({one}))|{one}}}\n\n"
        f"{{Station 2 counted 200 samples.|{two}}}"
    )
    study.provider.answer = lambda call: report if "tools" in call.body else None
    return study


def make(**options):
    return generate({"model": MODEL, "tasks": "tasks.jsonl", "depth": "2,10"} | options)


def path(study, depth):
    return study.folder / f"reports/gpt-5.4-mini-depth-{depth}.jsonl"


def charged(study):
    return study.sql("SELECT sum(coalesce(cost, reserved)) FROM attempts")[0][0]


def test_three_own_tasks_go_from_generate_to_a_leaderboard(study):
    study.provider.responses.wanted = 7
    made = study.command("generate", "--model", MODEL, "--tasks", "tasks.jsonl", "--depth", "2,10")
    assert (made.returncode, made.stdout) == (0, "")
    assert made.stderr.endswith("Next: python -m drb_async run\n")
    assert [(row["id"], row["generated"]) for row in read_jsonl(path(study, 10))] == [
        (id, {"model": MODEL, "depth": 10, "searches": 7}) for id in PROMPTS
    ]
    assert study.command("status").returncode == 0

    done = study.command("run")
    assert done.returncode == 0, done.stderr
    assert all(words in done.stdout for words in ("depth-2", "depth-10", "Audit"))
    summary = json.loads((study.out / "summary.json").read_bytes())
    assert summary["spent_usd"] == pytest.approx(study.provider.usd, rel=0.001)
    agents = summary["agents"].values()
    assert sorted((a["depth"], a["mean_searches"], a["fact"]["tasks"]) for a in agents) == [
        (2, 2, 3),
        (10, 7, 3),
    ]
    claims = read_jsonl(study.out / "claims.jsonl")
    assert len(claims) == 12
    assert all(row["verdict"] and row["claim"].startswith(f"Station {row['url'][-1]}") for row in claims)


def test_reports_are_bought_once_and_a_file_only_grows(study):
    assert make(ids="2") == 0
    edited = path(study, 2).read_bytes().replace(b"Findings", b"Results")
    path(study, 2).write_bytes(edited)
    path(study, 10).unlink()
    assert (make(), make(limit="1"), make(out="elsewhere")) == (0, 0, 0)
    assert study.provider.count == 6
    assert edited in path(study, 2).read_bytes()
    assert [len(read_jsonl(path(study, depth))) for depth in (2, 10)] == [3, 3]


def test_benchmark_is_the_default_and_takes_the_usual_selection(study):
    study.benchmark(6)
    assert generate({"model": MODEL, "language": "zh", "limit": "2", "effort": "high"}) == 0
    rows = read_jsonl(study.folder / "reports/gpt-5.4-mini-high-depth-10.jsonl")
    assert [row["id"] % 2 for row in rows] == [0, 0]
    assert {call.effort for call in study.provider.calls} == {"high"}


@pytest.mark.parametrize("fault", ["refusal", "filtered", "error_in_200", "html"])
def test_report_that_we_failed_to_get_never_scores_zero(study, capsys, fault):
    study.save("rival", [study.report("rival", id) | {"prompt": p} for id, p in PROMPTS.items()])
    study.provider.fault = lambda call: fault if (call.prompt, call.searches) == (PROMPTS[3], 2) else None
    assert make(concurrency="1") == 4
    assert [file.name for file in (study.folder / "reports").iterdir()] == ["rival.jsonl"]
    assert charged(study) >= study.provider.spent
    (partial,) = study.out.glob("partial-*")
    assert [[row["id"] for row in read_jsonl(file)] for file in partial.iterdir()] == [[1, 2], [1, 2]]
    assert "task 3, depth 2" in capsys.readouterr().err

    study.provider.fault, before = None, study.provider.count
    assert (make(), study.provider.count - before) == (0, 1)
    assert len(read_jsonl(path(study, 2))) == 3


@pytest.mark.parametrize("fault", ["cut", "drop", "error_in_200"])
def test_dear_failure_is_not_bought_again_by_the_same_command(study, fault):
    study.provider.script(fault)
    assert (make(ids="1"), study.provider.count) == (4, 1)


def test_cap_holds_when_every_search_fills_the_context_and_buys_whole_tasks(study, capsys):
    study.provider.responses.tokens_a_search = 128_000
    assert make(budget="3") == 3
    assert study.provider.usd <= 3
    assert charged(study) == pytest.approx(study.provider.spent, rel=0.001)
    assert not (study.folder / "reports").exists()
    assert sorted(call.searches for call in study.provider.calls) == [2, 2, 10, 10]

    offered = shlex.split(capsys.readouterr().err.splitlines()[-1])
    assert study.command(*offered[3:], "--metrics", "fact").returncode == 0
    (summary,) = study.out.glob("partial-*/results/summary.json")
    assert json.loads(summary.read_bytes())["common_tasks"] == 2


def test_call_whose_worst_case_cannot_fit_is_explained_and_nothing_is_spent(study, capsys):
    assert (make(model="openai:gpt-5.5", depth="2,150"), study.provider.count) == (3, 0)
    assert "needs --budget 197 or more, or a lower --depth" in capsys.readouterr().err
    assert make(depth="2,10,50,150") == 0


def test_bill_above_its_reservation_stops_the_run(study, capsys):
    study.provider.responses.tokens_a_search = 500_000
    assert (make(concurrency="1"), study.provider.count) == (3, 1)
    assert "cost more than the most that was reserved" in capsys.readouterr().err


def test_interrupted_command_keeps_the_calls_in_flight(study):
    study.provider.hold()
    process = study.start("generate", "--model", MODEL, "--tasks", "tasks.jsonl", "--depth", "2,10")
    study.provider.wait_until(lambda: study.provider.held == 3)
    process.send_signal(signal.SIGINT)
    assert any("Stopping" in line for line in process.stderr)
    study.provider.release()
    assert study.finish(process).returncode == 130
    assert (make(), study.provider.count) == (0, 6)


def test_file_that_we_did_not_write_is_left_alone(study):
    study.agent("gpt-5.4-mini-depth-2", [1])
    before = path(study, 2).read_bytes()
    with pytest.raises(UsageError, match="line 1: `generate` did not write this"):
        make()
    assert (path(study, 2).read_bytes(), study.provider.count) == (before, 0)


def test_report_on_a_reworded_task_is_not_replaced(study):
    make(ids="1")
    write_jsonl(study.folder / "tasks.jsonl", [{"id": 1, "prompt": "Why do pans warp?"}])
    with pytest.raises(UsageError, match="task 1 has another prompt now"):
        make()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"model": "gemini:gemini-3.5-flash-lite"}, "no limit on its calls"),
        ({"model": "openrouter:openai/gpt-5.5"}, "no bound"),
        ({"model": "local"}, "no web search"),
        ({"model": "openai:gpt-unheard-of"}, "no known price"),
        ({"depth": "2,deep"}, "--depth"),
        ({"depth": "0"}, "--depth"),
        ({"tier": "batch"}, "--tier flex"),
        ({"to": "tasks.jsonl"}, "cannot be used for reports"),
    ],
)
def test_bad_usage_costs_nothing(study, options, said):
    with pytest.raises(UsageError, match=said):
        make(**options)
    assert (study.provider.count, study.out.exists()) == (0, False)


def test_reports_are_credited_to_the_model_that_wrote_them(study):
    study.provider.aliases["gpt-5.4-mini"] = "gpt-5.4"
    for _ in range(2):
        make(depth="2")
    origins = {
        (row["generated"]["model"], row["generated"]["asked_for"]) for row in read_jsonl(path(study, 2))
    }
    assert (origins, study.provider.rebought) == ({("openai:gpt-5.4", MODEL)}, 0)
