"""Whether figures may stand beside the public leaderboard's."""

from collections.abc import Iterator, Mapping

from drb_async.benchmarks.drb import TASK_COUNT
from drb_async.errors import UNCHECKED
from drb_async.judges.models import origin, substitutes
from drb_async.records.scores import FAMILY, Family, Metric, Model
from drb_async.results.records import Board
from drb_async.results.tallies import Run

_LEADERBOARD_JUDGES: dict[Family, Model] = {
    "race": Model("openai", "gpt-5.5", "medium"),
    "citations": Model("openai", "gpt-5.4-mini", "low"),
}


def reasons_against(
    run: Run, board: Board, fetchers: Mapping[str, int], reference: str | None
) -> dict[Metric, tuple[str, ...]]:
    found = {metric: tuple(_reasons(run, board, metric, fetchers, reference)) for metric in run.metrics}
    return {metric: reasons for metric, reasons in found.items() if reasons}


def _reasons(
    run: Run, board: Board, metric: Metric, fetchers: Mapping[str, int], reference: str | None
) -> Iterator[str]:
    if metric == "audit":
        yield "the leaderboard has no audit"
        return
    method = run.methods.get(FAMILY[metric])
    if method is None or method.protocol != "official":
        yield "the protocol is not the official one"
        return
    if not _is(method.judge, wanted := _LEADERBOARD_JUDGES[FAMILY[metric]]):
        other = f"is not {wanted.name} at {wanted.effort} effort"
        yield f"the judge {'is unknown' if method.judge.provider == 'unknown' else other}"
    if others := substitutes(method, run.judged_by[FAMILY[metric]]):
        yield f"{', '.join(others)} answered in place of {method.judge.name}"
    if method.cleaner and not _is(method.cleaner, wanted := _LEADERBOARD_JUDGES["race"], effort=False):
        yield f"the reports were not cleaned by {wanted.name}"
    if method.skip_cleaning:
        yield "the reports were not cleaned"
    if metric == "race" and reference:
        yield "the references are not the benchmark's"
    if metric == "fact" and fetchers.keys() - {"jina", "import"}:
        yield "not every page came through Jina"
    if any(m == metric and UNCHECKED & {*causes.values()} for (m, _), causes in run.unfinished.items()):
        yield "some pages are unchecked"
    if board.suite != "benchmark":
        yield "the tasks are not known to be the benchmark's"
    elif metric not in board.rankings or board.rankings[metric].tasks != TASK_COUNT:
        yield f"not all {TASK_COUNT} tasks are ranked"


def _is(model: Model, wanted: Model, *, effort: bool = True) -> bool:
    served = origin(model) == str(wanted)
    return served and (not effort or model.effort == wanted.effort)
