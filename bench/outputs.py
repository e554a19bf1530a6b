"""Writing the outputs, and opening report.html."""

import time
from collections.abc import Iterator
from typing import Any

from bench.stage import Run, Stage
from bench.tables import table
from drb_async.errors import UsageError
from tests.fakes.runs import fill
from tests.results.html.browsing import Viewer, launched

_PAINTED = "() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def outputs(stage: Stage) -> str:
    """`report` on a run.db that is filled directly, which needs no run."""
    header = (str(stage.sizes.large), "Time", "CPU", "Memory", "Written", "Bar")
    return table(header, _rebuilds(stage), "Each report has 128 claims on 25 pages of 10,000 characters.")


def _rebuilds(stage: Stage) -> Iterator[tuple[str, ...]]:
    shape = stage.sizes.large
    with stage.judge() as provider:
        for protocol in ("fast", "official"):
            out = stage.folder / f"filled-{protocol}"
            fill(out, shape.agents, shape.tasks, page_size=10_000, protocol=protocol, seed=stage.seed)
            usage = stage.measure(stage.folder, provider, "report", "--out", out)
            files = (path for path in out.rglob("*") if path.is_file() and not path.name.startswith("run."))
            written = sum(path.stat().st_size for path in files) / 2**20
            yield (protocol, *usage.cells(), f"{written:.0f} MB", "20 s at 14 x 100")


def page(stage: Stage) -> str:
    """Opening report.html from disk in Chromium, and each of its screens, until it is painted."""
    try:
        with launched() as browser:
            columns = [dict(_screens(browser, run)) for run in stage.finished]
    except UsageError as error:
        return f"Not measured. {error}"
    rows = [(name, *(f"{column[name]:.2f} s" for column in columns), "2 s") for name in columns[0]]
    return table(("Screen", *(str(run.shape) for run in stage.finished), "Bar"), rows)


def _screens(browser: Any, run: Run) -> Iterator[tuple[str, float]]:
    began = time.perf_counter()
    (viewer := Viewer(browser, run.out)).page.evaluate(_PAINTED)
    yield "Opening", time.perf_counter() - began
    task, pair = run.one("SELECT min(task) FROM reports"), {"a": "agent-01", "b": "agent-02"}
    screens: dict[str, tuple[str, dict[str, str]]] = {
        "Tasks": ("tasks", {}),
        "An agent": ("agent", {"agent": "agent-01"}),
        "A report": ("report", {"agent": "agent-01", "task": task}),
        "Two agents": ("compare", pair),
        "Two reports": ("compare", pair | {"task": task}),
        "First search": ("claims", {"text": "ab"}),
        "Next search": ("claims", {"text": "ba"}),
        "Failures": ("failures", {}),
        "Spending": ("spending", {}),
    }
    for name, (view, query) in screens.items():
        began = time.perf_counter()
        viewer.go(view, **query).page.evaluate(_PAINTED)
        yield name, time.perf_counter() - began
        assert not viewer.errors and "Not found" not in viewer.page.title(), (name, viewer.errors)
    viewer.page.context.close()
