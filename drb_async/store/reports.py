"""Stored tasks and reports."""

from collections.abc import Iterable, Iterator
from sqlite3 import Connection

import msgspec

from drb_async.records.identity import digest
from drb_async.records.pages import Link, Page
from drb_async.records.reports import Checklist, Origin, RaceCriteria, Report, Task
from drb_async.store import pages
from drb_async.store.packing import pack, unpack


def _json(value: object) -> str | None:
    return None if value is None else msgspec.json.encode(value).decode()


def save_task(db: Connection, task: Task) -> None:
    """Generated criteria stay until the user supplies others. The column `rubric` holds those of RACE."""
    new = digest(task.race_criteria, task.reference)
    old = db.execute(
        "SELECT digest, rubric, rubric_generated FROM tasks WHERE task = ?", (task.key,)
    ).fetchone()
    race_criteria, generated, checklist = _json(task.race_criteria), False, task.checklist
    if old and old[2] and race_criteria in (None, old[1]):
        new, race_criteria, generated = digest(None, task.reference), old[1], True
    about = task.key, task.id, task.suite, task.language, task.topic
    reference = None if task.reference is None else pack(task.reference)
    listed = (digest(checklist), _json(checklist.groups), _json(checklist)) if checklist else ("", "[]", None)
    db.execute(
        """INSERT INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
           (id, suite, language, topic, digest, prompt, rubric, rubric_generated, reference,
            checklist_digest, checklist_groups, checklist) =
           (excluded.id, excluded.suite, excluded.language, excluded.topic, excluded.digest,
            excluded.prompt, excluded.rubric, excluded.rubric_generated, excluded.reference,
            excluded.checklist_digest, excluded.checklist_groups, excluded.checklist)""",
        (*about, new, task.prompt, race_criteria, generated, reference, *listed),
    )


def save_generated_criteria(db: Connection, task: str, race_criteria: RaceCriteria) -> None:
    db.execute(
        "UPDATE tasks SET rubric = ?, rubric_generated = 1 WHERE task = ?", (_json(race_criteria), task)
    )


def load_task(db: Connection, key: str) -> Task:
    id, prompt, suite, language, topic, race_criteria, reference, checklist = db.execute(
        "SELECT id, prompt, suite, language, topic, rubric, reference, checklist FROM tasks WHERE task = ?",
        (key,),
    ).fetchone()
    race_criteria = race_criteria and msgspec.json.decode(race_criteria, type=RaceCriteria)
    checklist = checklist and msgspec.json.decode(checklist, type=Checklist)
    return Task(
        key, id, prompt, suite, language, topic, race_criteria, reference and unpack(reference), checklist
    )


def every_task(db: Connection) -> Iterator[Task]:
    for (key,) in db.execute("SELECT task FROM tasks ORDER BY task").fetchall():
        yield load_task(db, key)


def save_report(db: Connection, report: Report, task: str, *, has_text: bool = True) -> None:
    """`has_text` is false for an imported result whose report we never saw."""
    new = digest(report.article, report.sources, *sorted(report.texts.items()))
    where = (report.agent, task)
    labels = (report.id, _json(report.origin))
    if db.execute(
        "UPDATE reports SET id = ?, origin = ? WHERE agent = ? AND task = ? AND digest = ?",
        (*labels, *where, new),
    ).rowcount:
        return
    # The old text's results go with it.
    db.execute("DELETE FROM reports WHERE agent = ? AND task = ?", where)
    characters = len(report.article) if report.article.strip() else 0
    text = (characters, pack(report.article)) if has_text else (None, None)
    db.execute(
        """INSERT INTO reports (id, origin, agent, task, digest, sources, characters, article)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
        (*labels, *where, new, _json(report.sources), *text),
    )
    for url, content in report.texts.items():
        name = report.page_of(url)
        db.execute("INSERT INTO own_pages VALUES (?, ?, ?)", (*where, name))
        if pages.link_of(db, name) is None:
            pages.save(
                db, Page(name, Link.READABLE if content else Link.UNSEEN, "report", content, final_url=url)
            )


def load_report(db: Connection, agent: str, task: str) -> Report | None:
    row = db.execute(
        """SELECT reports.id, prompt, article, sources, origin FROM reports JOIN tasks USING (task)
           WHERE agent = ? AND task = ?""",
        (agent, task),
    ).fetchone()
    if row is None:
        return None
    id, prompt, article, sources, origin = row
    texts = db.execute(
        "SELECT final_url, text FROM own_pages JOIN pages USING (url) WHERE agent = ? AND task = ?",
        (agent, task),
    )
    return Report(
        agent,
        id,
        prompt,
        unpack(article) if article else "",
        msgspec.json.decode(sources, type=dict[str, str]),
        origin and msgspec.json.decode(origin, type=Origin),
        texts={url: unpack(text) for url, text in texts},
    )


def load_with_reports(db: Connection, task: str, agents: Iterable[str]) -> tuple[Task, list[Report]]:
    return load_task(db, task), [report for agent in agents if (report := load_report(db, agent, task))]


def agents(db: Connection) -> list[str]:
    return [agent for (agent,) in db.execute("SELECT DISTINCT agent FROM reports ORDER BY agent")]


def keep_only(db: Connection, agent: str, tasks: Iterable[str]) -> int:
    """Deletes the agent's other reports with their results, and says how many there were."""
    return db.execute(
        "DELETE FROM reports WHERE agent = ? AND task NOT IN (SELECT value FROM json_each(?))",
        (agent, _json(list(tasks))),
    ).rowcount


def drop_unused_tasks(db: Connection) -> None:
    db.execute("DELETE FROM tasks WHERE task NOT IN (SELECT task FROM reports)")


def supplied_tasks(db: Connection) -> Iterator[Task]:
    """Tasks that came from a benchmark or with criteria, rather than from a report's prompt alone."""
    query = """SELECT task FROM tasks
               WHERE suite != 'own' OR checklist NOT NULL OR rubric NOT NULL AND NOT rubric_generated"""
    for (key,) in db.execute(query).fetchall():
        yield load_task(db, key)


def drop_task(db: Connection, key: str) -> None:
    db.execute("DELETE FROM reports WHERE task = ?", (key,))
    db.execute("DELETE FROM tasks WHERE task = ?", (key,))


def import_report(db: Connection, report: Report, task: str) -> None:
    """RACE's rows come without the text and FACT's with it, in either order, and neither undoes the other."""
    where = (report.agent, task)
    has_text = bool(report.article.strip())
    if not db.execute("SELECT 1 FROM reports WHERE agent = ? AND task = ?", where).fetchone():
        save_report(db, report, task, has_text=has_text)
    elif has_text:
        db.execute(
            "UPDATE reports SET digest = ?, characters = ?, article = ? WHERE agent = ? AND task = ?",
            (digest(report.article, report.sources), len(report.article), pack(report.article), *where),
        )
