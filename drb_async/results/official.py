"""The harness's result files, for each agent's own judged tasks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from sqlite3 import Connection
from typing import Any, Literal

from drb_async.benchmarks.drb import TASK_COUNT
from drb_async.errors import Cause
from drb_async.records.identity import public_id
from drb_async.records.pages import Link
from drb_async.records.reports import DIMENSIONS, Report
from drb_async.records.scores import FAMILY, CitationCounts
from drb_async.results.figures import fact_label, fact_tally, total
from drb_async.results.folder import Folder, folder_names, json_lines
from drb_async.results.records import Summary
from drb_async.results.tallies import Run
from drb_async.store import listing, notes, pages, reports
from drb_async.store.listing import StoredClaim

Public = Literal["race", "fact"]
ROWS: dict[Public, str] = {"race": "raw_results.jsonl", "fact": "validated.jsonl"}
_RACE_LINES = dict(
    zip(
        (*DIMENSIONS, "overall_score"),
        ("Comprehensiveness", "Insight", "Instruction Following", "Readability", "Overall Score"),
        strict=True,
    )
)


def write_official(db: Connection, run: Run, summary: Summary, folder: Folder) -> None:
    benchmark = notes.read(db).benchmark_tasks or TASK_COUNT
    for agent, place in folder_names(run.reports).items():
        for metric in ROWS:
            for part, tasks in _parts(run, summary, metric, agent).items():
                whole = len(tasks) == benchmark and run.unfinished.get((metric, agent), {}).keys().isdisjoint(
                    tasks
                )
                mark = _mark(run, summary, metric, tasks[0], whole=whole)
                rows_name, text_name = folder.free(
                    f"{metric}/{place}/{ROWS[metric].replace('.', f'{part}.')}",
                    f"{metric}/{place}/{metric}_result{mark}{part}.txt",
                )
                rows, text = (_race_rows, _race_text) if metric == "race" else (_fact_rows, _fact_text)
                folder.write(rows_name, json_lines(rows(db, run, agent, tasks)))
                folder.write(text_name, [text(db, run, agent, tasks).encode()])
        if run.judged("absolute", agent):
            folder.write(f"absolute/{place}/scores.jsonl", json_lines(_absolute_rows(db, run, agent)))


def _parts(run: Run, summary: Summary, metric: Public, agent: str) -> dict[str, list[str]]:
    """The tasks of each pair of files. Own tasks must not dilute a benchmark figure that may be submitted."""
    tasks = set(run.judged(metric, agent))
    if run.imported and metric == "fact":
        # The harness's figure counts what is left of a report after a failed call, and this file is its copy.
        tasks |= {
            task for task, cause in run.unfinished.get((metric, agent), {}).items() if cause == Cause.PROVIDER
        }
    parts = defaultdict(list)
    for task in filter(tasks.__contains__, run.reports[agent]):
        parts["" if run.imported or run.tasks[task].suite == summary.suite else ".own"].append(task)
    return parts


def _mark(run: Run, summary: Summary, metric: Public, task: str, *, whole: bool) -> str:
    """People submit the .txt files, and only the name can say how one was made."""
    method = run.methods[FAMILY[metric]]
    if method.imported:
        return ""
    if method.protocol != "official":
        return f".{method.protocol}"
    if run.tasks[task].suite == "own" or (metric == "race" and summary.reference):
        return ".official-custom"
    return "" if whole else ".official-partial"


def _heading(db: Connection, run: Run, agent: str, task: str) -> tuple[dict[str, Any], Report]:
    report = reports.load_report(db, agent, task)
    assert report is not None
    known = run.tasks[task]
    id = known.id if known.suite == "benchmark" else report.id
    return {"id": public_id(id), "prompt": report.prompt}, report


def _race_rows(db: Connection, run: Run, agent: str, tasks: Sequence[str]) -> Iterator[dict[str, Any]]:
    for task in tasks:
        scores = run.judged("race", agent)[task]
        yield _heading(db, run, agent, task)[0] | {name: scores[name] for name in _RACE_LINES}


def _absolute_rows(db: Connection, run: Run, agent: str) -> Iterator[dict[str, Any]]:
    """Under keys of their own, so that no script reads them as RACE."""
    for task in run.reports[agent]:
        if scores := run.judged("absolute", agent).get(task):
            yield _heading(db, run, agent, task)[0] | {
                f"absolute_{name}": scores[name] for name in _RACE_LINES
            }


def _race_text(db: Connection, run: Run, agent: str, tasks: Sequence[str]) -> str:
    tallies = [run.judged("race", agent)[task] for task in tasks]
    return "".join(
        f"{title}: {total(tallies, name) / len(tasks):.4f}\n" for name, title in _RACE_LINES.items()
    )


def _fact_rows(db: Connection, run: Run, agent: str, tasks: Sequence[str]) -> Iterator[dict[str, Any]]:
    # Whole pages come to a gigabyte in a full sweep, and under `fast` they are not what the judge saw.
    with_pages = run.methods["citations"].protocol == "official"
    for task in tasks:
        heading, report = _heading(db, run, agent, task)
        cited = [claim for claim in listing.claims(db, agent, task) if not claim.inherited]
        by_url = defaultdict(list)
        for claim in cited:
            by_url[claim.url or ""].append(claim)
        yield heading | {
            "article": report.article,
            "citations": [
                {"fact": c.text, "ref_idx": public_id(c.marker or "0"), "url": c.url or ""} for c in cited
            ],
            "citations_deduped": {
                url: _source(claims) | ({"url_content": _content(db, claims[0])} if with_pages else {})
                for url, claims in by_url.items()
            },
        }


def _source(claims: Sequence[StoredClaim]) -> dict[str, Any]:
    failure = next((claim.unfinished for claim in claims if claim.unfinished and not claim.verdict), None)
    results = [{"idx": n, "result": fact_label(claim.verdict)} for n, claim in enumerate(claims)]
    return {
        "facts": [claim.text for claim in claims],
        "validate_res": [] if failure else results,
        "validate_error": failure,
    }


def _content(db: Connection, claim: StoredClaim) -> str | None:
    page = pages.load(db, claim.page) if claim.page else None
    if page and (page.link is Link.READABLE or page.text):
        return page.text if page.text.startswith(page.title) else f"{page.title}\n\n{page.text}"
    return claim.link and f"scrape failed: {(page and page.detail) or claim.link}"


def _fact_text(db: Connection, run: Run, agent: str, tasks: Sequence[str]) -> str:
    """Where the harness would divide by zero, the figure is nan."""
    judged = run.judged("fact", agent)
    tallies = [judged.get(t) or fact_tally(listing.claims(db, agent, t), CitationCounts()) for t in tasks]
    known, supported, citing = (total(tallies, name) for name in ("known", "supported", "citing"))
    lines = {
        "total_citations": (known, citing),
        "total_valid_citations": (supported, citing),
        "valid_rate": (supported, known),
    }
    return "".join(f"{name}: {count / of if of else 'nan'}\n" for name, (count, of) in lines.items())
