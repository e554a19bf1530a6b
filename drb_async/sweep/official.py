"""What the official protocol adds to a command's methods: the harness's prompts and its cleaning model."""

from collections.abc import Iterator, Mapping
from sqlite3 import Connection

from msgspec.structs import replace

from drb_async import keys
from drb_async.benchmarks import DRB, Progress, checkout_of
from drb_async.benchmarks.drb import COMMIT
from drb_async.benchmarks.drb.harness import Prompts, Stage, read_prompts
from drb_async.errors import UsageError
from drb_async.records.scores import Family, Method, Model
from drb_async.settings import Settings

_CLEANING_OF_JUNE_2025 = "5d8b044b39fd764d70c9211197496d73"


def with_prompts(
    db: Connection, settings: Settings, of: Mapping[Family, Method], on_download: Progress | None
) -> tuple[dict[Family, Method], Prompts]:
    """Official methods gain their prompts' hash, so that changed prompts count as another method."""
    stages = {family: _stages(family, m) for family, m in of.items() if m.protocol == "official"}
    if not stages:
        return dict(of), Prompts()
    if "citations" in stages and settings.evidence not in (None, "whole"):
        raise UsageError(
            f"--evidence {settings.evidence}: the official protocol judges whole pages.\n"
            "Leave it out, or pass --protocol fast."
        )
    folder = checkout_of(db, settings, DRB, on_download).folder
    prompts = read_prompts(folder, [stage for some in stages.values() for stage in some])
    official = {
        family: replace(
            of[family],
            prompts=prompts.hash(some),
            cleaner=_cleaner(of[family].judge) if "clean" in some else None,
        )
        for family, some in stages.items()
    }
    return {**of, **official}, prompts


def official_notices(settings: Settings, prompts: Prompts) -> Iterator[str]:
    if "clean" in prompts.texts and prompts.hash(["clean"]) == _CLEANING_OF_JUNE_2025:
        yield (
            "This checkout has the cleaning prompt of June 2025, which the leaderboard has replaced. "
            f"Update it to commit {COMMIT[:7]} for a comparable figure."
        )
    by_jina = "validate" in prompts.texts and settings.fetcher == "auto" and not settings.offline
    if by_jina and not keys.variable("JINA_API_KEY"):
        yield "The official protocol reads pages through Jina, which is slow without JINA_API_KEY."


def _stages(family: Family, method: Method) -> tuple[Stage, ...]:
    if family == "citations":
        return "extract", "deduplicate", "validate"
    return ("score",) if method.skip_cleaning else ("clean", "score")


def _cleaner(judge: Model) -> Model:
    """The harness cleans with its RACE model, at low effort."""
    return judge if judge.effort in (None, "none", "minimal") else replace(judge, effort="low")
