"""Every command and the Python API, on a small and a large run."""

import shutil
from collections.abc import Iterator

import msgspec

from bench.processes import Usage
from bench.stage import Run, Stage
from bench.tables import table
from tests.fakes.study import read_jsonl, write_jsonl

_CRITERIA = 40
_BARS = {"--help": "0.3 s", "report": "20 s at 14 x 100", "check, stored pages": "3 s"}


def commands(stage: Stage) -> str:
    """Each command from start to exit, on a small and a large input."""
    columns = [dict(_commands(stage, run)) for run in stage.finished]
    rows = [
        (f"`{name}`", *(cell for column in columns for cell in column[name].cells()), _BARS.get(name, ""))
        for name in columns[0]
    ]
    header = [cell for run in stage.finished for cell in (str(run.shape), "CPU", "Memory")]
    note = (
        f"The checklists have {_CRITERIA} criteria, for one agent. The decision is on two agents' RACE. "
        "`report` finds its files in place; `outputs` times writing them. `compare` sets a run beside "
        "itself, and `calibrate` has a row for each report. "
        f"A command that takes under 2 s gives its best of {stage.sizes.repeats}."
    )
    return table(("Command", *header, "Bar"), rows, note)


def _commands(stage: Stage, run: Run) -> Iterator[tuple[str, Usage]]:
    out, folder, scratch = run.out, run.out.parent, stage.new_out(run.shape)
    pages = (stage.source.page(f"/en/labelled/{n}") for n in range(run.shape.reports))
    labelled = [
        {"claim": f"{page[200:350]} {n}", "source": page, "label": ("supported", "unsupported")[n % 2]}
        for n, page in enumerate(pages)
    ]
    write_jsonl(scratch / "labelled.jsonl", labelled)
    for agent in (out / "race").iterdir():
        (scratch / "harness/race" / agent.name).mkdir(parents=True)
        shutil.copy(agent / "raw_results.jsonl", scratch / "harness/race" / agent.name)
    repeatable = {
        "--help": ("--help",),
        "run --help": ("run", "--help"),
        "plan": ("plan", "--out", scratch / "unused"),
        "plan, finished": ("plan", "--out", out),
        "run, finished": ("run", "--out", out),
        "status": ("status", "--out", out),
        "extract": ("extract",),
        "clean": ("clean",),
        "report": ("report", "--out", out),
        "export-pages": ("export-pages", "--out", out),
        "compare": ("compare", out, out),
    }
    (scratch / "draft.md").write_text(stage.source.article(0, 1), "utf-8")
    first, others = read_jsonl(folder / "reports/agent-01.jsonl"), sorted(folder.glob("reports/*"))[1:]
    edited = first[0] | {"article": f"A new opening.\n\n{first[0]['article']}"}
    write_jsonl(scratch / "agent-01.jsonl", [edited, *first[1:]])
    checklist = [f"Gives fact {n} of the subject" for n in range(_CRITERIA)]
    tasks = [{"id": row["id"], "prompt": row["prompt"], "checklist": checklist} for row in first]
    write_jsonl(scratch / "checklists.jsonl", tasks)
    rubric = ("--tasks", scratch / "checklists.jsonl", "--metrics", "rubric", "--out", scratch / "rubric")
    deciding = (
        "--until-decided",
        "--baseline",
        "agent-01",
        "--metrics",
        "race",
        "--out",
        scratch / "decided",
    )
    once = {
        "run, one edit": ("run", scratch / "agent-01.jsonl", *others, "--out", out),
        "run, the edit undone": ("run", "--out", out),
        "run, checklists": ("run", "reports/agent-01.jsonl", *rubric),
        "run --until-decided": ("run", "reports/agent-01.jsonl", others[0], *deciding),
        "doctor": ("doctor", "--offline", "--out", scratch / "doctor"),
        "check": ("check", scratch / "draft.md", "--out", scratch),
        # At another effort, every verdict is asked for anew.
        "check, stored pages": ("check", scratch / "draft.md", "--out", scratch, "--effort", "high"),
        "import": ("import", scratch / "harness", "--out", scratch / "imported"),
        "sample": ("sample", scratch / "sample.csv", "--out", out),
        "calibrate": ("calibrate", scratch / "labelled.jsonl", "--out", scratch / "calibrated"),
    }
    with stage.judge() as provider:
        for name, words in (repeatable | once).items():
            repeats = stage.sizes.repeats if name in repeatable else 1
            yield name, stage.measure(folder, provider, *words, repeats=repeats)


def api(stage: Stage) -> str:
    """The Python API, called in turn in one fresh process."""
    columns = [_api(stage, run) for run in stage.finished]
    rows = [(name, *(f"{s:.3f} s" for column in columns for s in column[name])) for name in columns[0]]
    note = (
        "`evaluate` takes its reports from memory. New work is up to 20 of one agent's reports, against "
        "a judge with no delay; `score` gives the mean of them. CPU leaves out the parsers'."
    )
    return table(("Call", *(cell for run in stage.finished for cell in (str(run.shape), "CPU"))), rows, note)


def _api(stage: Stage, run: Run) -> dict[str, list[float]]:
    outs = (run.out, stage.new_out(run.shape), stage.new_out(run.shape))
    with (
        stage.judge() as provider,
        stage.start(run.out.parent, provider, *outs, module="bench.api_calls") as process,
    ):
        process.finish()
        return msgspec.json.decode(process.printed())
