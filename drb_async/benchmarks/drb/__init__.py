"""DeepResearch Bench: 100 tasks, each with RACE's criteria and a reference."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from drb_async.benchmarks.drb.harness import COMMIT, PROMPT_FILES, REPOSITORY, check_prompt_files
from drb_async.errors import UsageError
from drb_async.records.identity import task_key
from drb_async.records.reports import Task
from drb_async.reports.rows import Row, read_rows
from drb_async.reports.tasks import read_race_criteria, read_tasks

__all__ = ["COMMIT", "CRITERIA", "DRB", "QUERIES", "REFERENCES", "TASK_COUNT"]

TASK_COUNT = 100
QUERIES = "data/prompt_data/query.jsonl"
CRITERIA = "data/criteria_data/criteria.jsonl"
REFERENCES = "data/test_data/cleaned_data/reference.jsonl"


class DeepResearchBench:
    name, suite, title = "drb", "benchmark", "DeepResearch Bench"
    home, revision = f"https://github.com/{REPOSITORY}", COMMIT
    files: tuple[str, ...] = (QUERIES, CRITERIA, REFERENCES, *PROMPT_FILES)
    published_as: tuple[str, ...] = (
        *(REPOSITORY.lower(), "deepresearch-bench.github.io", "2506.11763"),
        *("deepresearch-bench-dataset", "deepresearch-bench-leaderboard"),
    )

    def owns(self, row: Row) -> bool:
        return False  # its format is also that of the user's own tasks

    def url(self, file: str) -> str:
        return f"https://raw.githubusercontent.com/{REPOSITORY}/{COMMIT}/{file}"

    def tasks(self, path: Path) -> list[Task]:
        """Criteria go to tasks by prompt, as in the harness, and a task may lack them."""
        criteria = {key: read_race_criteria(row) for key, row in _by_prompt(path / CRITERIA)}
        return [
            replace(task, race_criteria=criteria.get(task.key))
            for task in read_tasks(path / QUERIES, self.suite)
        ]

    def references(self, folder: Path) -> Iterator[tuple[str, str]]:
        for key, row in _by_prompt(folder / REFERENCES):
            if text := row.text("article", required=True):
                yield key, text

    def check(self, folder: Path) -> None:
        tasks = self.tasks(folder)
        counts = {
            QUERIES: len(tasks),
            CRITERIA: sum(task.race_criteria is not None for task in tasks),
            REFERENCES: len({task.key for task in tasks} & {key for key, _ in self.references(folder)}),
        }
        for name, count in counts.items():
            if count != TASK_COUNT:
                raise UsageError(f"{name} covers {count} of the {TASK_COUNT} tasks.")
        check_prompt_files(folder)


DRB = DeepResearchBench()


def _by_prompt(path: Path) -> Iterator[tuple[str, Row]]:
    places: dict[str, str] = {}
    for row in read_rows(path) if path.exists() else ():
        key = task_key(row.text("prompt", required=True))
        if key in places:
            raise UsageError(f"{places[key]} and {row.place} have the same prompt. Remove one.")
        places[key] = row.place
        yield key, row
