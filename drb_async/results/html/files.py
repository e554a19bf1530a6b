"""The files beside the page. They are scripts, since a page opened from disk can load nothing else."""

from collections.abc import Mapping
from sqlite3 import Connection

import msgspec
from msgspec import Struct

from drb_async.metrics.measure import Run
from drb_async.metrics.protocol import Panel
from drb_async.records.identity import digest
from drb_async.results.folder import Folder
from drb_async.store import reports

FOLDER = "report_files"
_PROMPT_SHOWN = 200


class ShownTask(Struct, frozen=True):
    key: str
    id: str
    suite: str
    language: str
    topic: str
    opening: str  # of the prompt
    file: str


def write_tasks(db: Connection, run: Run, folder: Folder) -> list[ShownTask]:
    shown = []
    for key in {key for own in run.reports.values() for key in own}:
        task = reports.load_task(db, key)
        content = {"prompt": task.prompt, "reference": task.reference, "raceCriteria": task.race_criteria}
        opening = task.prompt[:_PROMPT_SHOWN] + ("…" if task.prompt[_PROMPT_SHOWN:] else "")
        file = write_file(folder, content, "task", (key,))
        shown.append(ShownTask(key, task.id, task.suite, task.language, task.topic, opening, file))
    return sorted(shown, key=lambda t: (t.suite, t.id.zfill(20) if t.id.isdecimal() else t.id, t.key))


def write_agent(db: Connection, run: Run, agent: str, folder: Folder, panels: Mapping[str, Panel]) -> object:
    """Returns its reports' files by task with what each panel shows of it, and what the panels add up."""
    files = {}
    for task, stored in run.reports[agent].items():
        report, suite = reports.load_report(db, agent, task), run.tasks[task].suite
        assert report is not None
        own = {name: panel.report(agent, task, suite) for name, panel in panels.items()}
        # With the text's digest in the name, a page left open never shows one report's claims in another.
        identity = agent, task, stored.digest
        files[task] = write_file(folder, {"article": report.article, "panels": own}, "report", identity)
    shown, counted = {}, {}
    for name, panel in panels.items():
        shown[name], counted[name] = panel.agent(agent)
    return {"reports": files, "panels": shown}, counted


def write_file(folder: Folder, content: object, kind: str, identity: tuple[str, ...]) -> str:
    """The name is a hash, so nothing that a user or an agent chose reaches a path."""
    chunks = (b"loaded(", msgspec.json.encode(content), b")\n")
    return folder.write(f"{FOLDER}/{kind}-{digest(*identity)[:20]}.js", chunks)
