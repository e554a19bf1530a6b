"""Reports from files and from memory, checked in the same way."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import astuple, replace

from drb_async.errors import UsageError
from drb_async.records.identity import task_key
from drb_async.records.reports import Origin, Report
from drb_async.reports import checklists
from drb_async.reports.agents import AgentNames, find_agents, is_text
from drb_async.reports.documents import DOCUMENTS, read_documents
from drb_async.reports.fields import ARTICLE, ID, PROMPT, Row, at, clean_id, clean_text, field_key
from drb_async.reports.logs import EPOCH
from drb_async.reports.markdown.limits import refusal
from drb_async.reports.rows import MAX_JSON_CHARACTERS, read_lines, read_rows, read_whole
from drb_async.reports.saved import unpacked
from drb_async.reports.sources import SOURCES, counted_alike, with_sources
from drb_async.settings import Settings

__all__ = ["Fields", "default_paths", "find_agents", "read_report", "read_reports", "reports_from_memory"]

MAX_REPORT_CHARACTERS = 5_000_000
_DEFAULT_FOLDERS = (Path("data/test_data/raw_data"), Path("reports"))
# Beside a usual name, these mean something else.
_LAST_RESORTS = {ID: ("sample_id", "idx"), PROMPT: ("problem",)}
_SHORTEN = "Remove embedded images or logs from the report."
_SENTENCE = re.compile(r"\w+ \w+ \w+ \w|[\u4e00-\u9fff]{8}")
_UNDERSTOOD = frozenset(map(field_key, (*ID, *ARTICLE, *SOURCES, "agent", "generated", "topic")))


class Fields(Struct, frozen=True):
    """The `--*-field` options. A row without such a field is read by the usual names."""

    id: str | None = None
    prompt: str | None = None
    article: str | None = None
    sources: str | None = None

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.id_field, settings.prompt_field, settings.article_field, settings.sources_field)


def default_paths() -> list[Path]:
    for folder in _DEFAULT_FOLDERS:
        if folder.is_dir():
            return [folder]
    raise UsageError(
        f"No reports were given, and {Path.cwd()} has neither data/test_data/raw_data nor reports.\n"
        "Name a file or a folder of reports, or try: python -m drb_async run --example"
    )


def read_reports(paths: Sequence[Path], fields: Fields) -> Iterator[Report]:
    """Agent by agent. Agents in Markdown come last: their ids may mean tasks that the others spell out."""

    def again(agent: str, files: dict[Path, str]) -> Iterator[Report]:
        return _agent_reports(_Reader(fields), agent, files)

    reader = _Reader(fields)
    agents = find_agents(paths, fields.article)
    for agent, files in sorted(agents.items(), key=lambda found: any(map(is_text, found[1]))):
        if all(path.is_file() for path in files):
            yield from counted_alike(_agent_reports(reader, agent, files), partial(again, agent, files))
        else:  # a pipe can be read only once
            yield from counted_alike(own := list(_agent_reports(reader, agent, files)), own.__iter__)
    reader.finish()


def read_report(path: Path, fields: Fields | None = None) -> Report:
    """The one report in a file of any kind. It needs no id and no prompt."""
    reader = _Reader(fields or Fields())
    report, *others = islice(_agent_reports(reader, clean_text(path.stem), {path: path.stem}), 2)
    if others:
        raise UsageError(f"{path}: the file holds several reports. Give one, or score them all with `run`.")
    reader.finish()
    return report


def _agent_reports(reader: "_Reader", agent: str, files: dict[Path, str]) -> Iterator[Report]:
    fields = reader.fields
    columns = [*ID, *PROMPT, *ARTICLE, *filter(None, (fields.id, fields.prompt, fields.article))]
    documents = [path for path in files if path.suffix.lower() in DOCUMENTS]
    converted = dict(zip(documents, read_documents(documents), strict=True))
    for path, name in files.items():
        id = clean_id(clean_text(name))
        if is_text(path):
            text = converted.get(path) or read_whole(path, read_lines(path), MAX_REPORT_CHARACTERS, _SHORTEN)
            text = clean_text(text)
            report = Report(agent, id, "", text if text.strip() else "", place=str(path))
            yield reader.checked(report if name == path.stem else _with_sources_beside(report, path))
            continue
        rows = _some(read_rows(path, columns), f"{path}: the file holds no reports")
        head = list(islice(rows, 2))
        for row in chain(head, rows):
            # Each repeat of a task is ranked as an agent of its own.
            epoch = row.integer(EPOCH) or 1
            yield reader.report(
                agent if epoch == 1 else f"{agent}-epoch-{epoch}", row, "" if head[1:] else id
            )


def _with_sources_beside(report: Report, path: Path) -> Report:
    """A task's folder may hold the list that the report's markers count through."""
    for name in ("sources", "citations", "references"):
        if (file := path.with_name(f"{name}.json")).is_file():
            try:
                listed = json.loads(read_whole(file, read_lines(file), MAX_JSON_CHARACTERS, "Remove it."))
            except (ValueError, RecursionError):
                raise UsageError(f"{file}: not valid JSON. Mend or remove this list of sources.") from None
            row = Row.of(str(file), {"sources": at(listed, name) or listed})
            return with_sources(report, row, None)
    return report


def reports_from_memory(
    given: Mapping[str, Iterable[Mapping[str, Any]]] | Iterable[Mapping[str, Any]], fields: Fields
) -> Iterator[Report]:
    """From {agent: dicts}, or from dicts that each have an "agent" field."""
    reader, names = _Reader(fields), AgentNames()
    by_agent: dict[str, list[Report]] = {}
    for agent, row in _rows_in_memory(given):
        if agent not in by_agent:
            names.add(agent, row.place)
        by_agent.setdefault(agent, []).append(reader.report(agent, row))
    reader.finish()
    for own in by_agent.values():
        yield from counted_alike(own, own.__iter__)


def _rows_in_memory(given: Any) -> Iterator[tuple[str, Row]]:
    if isinstance(given, Mapping) and given:
        for agent, items in given.items():
            yield from ((str(agent), row) for row in _numbered(f"reports[{agent!r}]", items))
    else:
        for row in _numbered("reports", [] if isinstance(given, Mapping) else given):
            yield row.text("agent", required=True), row


def _some(rows: Iterator[Row], otherwise: str) -> Iterator[Row]:
    """An export that failed must not pass for an agent that answered nothing."""
    if (first := next(rows, None)) is None:
        raise UsageError(f"{otherwise}. Add rows of id, prompt and article, or leave it out.")
    return chain([first], rows)


def _numbered(place: str, items: object) -> Iterator[Row]:
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise UsageError(
            f"{place}: a list of dicts is needed, and this is of type {type(items).__name__}.\n"
            'Give {"my-agent": [{"id": ..., "prompt": ..., "article": ...}]}.'
        )
    rows = (Row.of(f"{place}[{index}]", item) for index, item in enumerate(items))
    return _some(rows, f"{place}: the list holds no reports")


class _Reader:
    def __init__(self, fields: Fields) -> None:
        self.fields = fields
        self._places: dict[tuple[str, str], str] = {}
        self._unseen = {kind: name for kind in Fields.__struct_fields__ if (name := getattr(fields, kind))}
        self._prompted: dict[tuple[str, bool], str] = {}
        self._first: Row | None = None

    def report(self, agent: str, row: Row, file_id: str = "") -> Report:
        """`file_id` is what the file's name gives, if this is its only row."""
        self._first = self._first or row
        chosen = astuple(self.fields)
        row = row.with_paths(chosen)
        self._unseen = {kind: name for kind, name in self._unseen.items() if row.find(name) is None}
        names = _names(row, self.fields.article, ARTICLE)
        row = unpacked(row, names, chosen, file_id)
        names = _names(row, self.fields.article, ARTICLE)
        article = row.text(*names, option="--article-field", required=True)
        prompt = self._prompt(row, names)
        id = row.id(*_names(row, self.fields.id, ID), option="--id-field")
        id = id if id or prompt else file_id
        if not (id or prompt):
            raise UsageError(
                f"{row.place}: the report has neither an id nor a prompt.\n"
                "Add one, or name its field with --id-field or --prompt-field."
            )
        if prompt or article:
            self._check_prompts_throughout(agent, bool(prompt), row)
        report = Report(agent, id or task_key(prompt), prompt, article, origin=_origin(row), place=row.place)
        report = replace(report, has_checklist=checklists.is_in(row))
        return self.checked(with_sources(report, row, self.fields.sources))

    def _prompt(self, row: Row, article_names: tuple[str, ...]) -> str:
        names = _names(row, self.fields.prompt, PROMPT)
        if row.find(*names, option="--prompt-field") is None:
            # Going by the id alone, past a prompt under another name, could pick the wrong task.
            understood = _UNDERSTOOD | {field_key(article_names[0]), field_key(self.fields.sources or "")}
            for name, value in row.fields.items():
                if (
                    field_key(name) not in understood
                    and isinstance(value, str)
                    and _SENTENCE.search(value[:500])
                ):
                    raise UsageError(
                        f'{row.place}: no "{names[0]}" field, and "{name}" may be the prompt.\n'
                        f"Pass --prompt-field {name}, or remove that field to match reports by id."
                    )
        return row.text(*names, option="--prompt-field").strip()

    def _check_prompts_throughout(self, agent: str, has_prompt: bool, row: Row) -> None:
        """An agent that gives prompts may number them as it likes, so its ids alone name no task."""
        self._prompted.setdefault((agent, has_prompt), row.place)
        if (agent, not has_prompt) in self._prompted:
            raise UsageError(
                f'{self._prompted[agent, False]}: no "prompt", unlike {self._prompted[agent, True]}.\n'
                "Give every report its prompt."
            )

    def checked(self, report: Report) -> Report:
        if len(report.article) > MAX_REPORT_CHARACTERS:
            raise UsageError(
                f"{report.place}: {len(report.article):,} characters is over the limit of "
                f"{MAX_REPORT_CHARACTERS:,} for a report.\n{_SHORTEN}"
            )
        if reason := refusal(report.article):
            raise UsageError(f"{report.place}: {reason}")
        if first := self._places.get((report.agent, report.id)):
            shared = "prompt" if report.id == task_key(report.prompt) else f"id {report.id[:60]}"
            raise UsageError(
                f"{first} and {report.place} have the same {shared}.\n"
                "Keep one of the two reports, or move the second to another agent's file."
            )
        self._places[report.agent, report.id] = report.place
        return report

    def finish(self) -> None:
        """A misspelt --sources-field would otherwise leave every marker without a source."""
        for kind, name in self._unseen.items():
            if self._first:
                raise UsageError(
                    f'--{kind}-field: no report has a field "{name}" '
                    f"({self._first.place} has: {', '.join(self._first.fields)[:300]}).\n"
                    "Correct the name, or leave the option out."
                )


def _names(row: Row, chosen: str | None, usual: tuple[str, ...]) -> tuple[str, ...]:
    if chosen and (row.find(chosen) is not None or row.find(*usual) is None):
        return (chosen,)
    named = any(row.find(name) is not None for name in usual)
    return usual if named else (*usual, *_LAST_RESORTS.get(usual, ()))


def _origin(row: Row) -> Origin | None:
    # Other tools use the same name for a date or a flag.
    if not isinstance(value := row.nested("generated"), dict):
        return None
    made = Row(f"{row.place}, generated", value)
    model = made.text("model")
    if not model:
        return None
    seconds = made.get("seconds")
    took = seconds if isinstance(seconds, int | float) and 0 <= seconds < 1e9 else None
    return Origin(model, made.integer("depth"), made.integer("searches"), seconds=took)
