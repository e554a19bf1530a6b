"""A metric that a user writes as one function."""

import inspect
import linecache
import logging
import math
import secrets
import sys
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import SupportsFloat, overload

from msgspec import Struct

from drb_async import user_code
from drb_async.errors import Cause, StorageError, Unfinished, UsageError
from drb_async.judges.tokens import estimate_tokens
from drb_async.keys import without_keys
from drb_async.metrics.context import Assignment, Context
from drb_async.metrics.measure import Figure, Measure, Ratio, ReportResults, Tally
from drb_async.metrics.protocol import Family, Metric
from drb_async.records.calls import Load
from drb_async.records.identity import digest
from drb_async.records.reports import Report
from drb_async.records.scores import NO_JUDGE, Method, Model, ProtocolName
from drb_async.settings import Settings
from drb_async.store.listing import StoredReport, StoredTask

log = logging.getLogger(__name__)
Function = Callable[[Report, Context], Awaitable[Mapping[str, SupportsFloat | None]]]

_USUAL_REPLY_TOKENS = 200
# By "module:name", so that a function from a notebook is found with no import.
_DEFINED: dict[str, "OwnMetric"] = {}


class OwnFigures(Struct, frozen=True):
    """The `detail` of a user's metric. The first figure is the headline, and None enters no mean."""

    figures: dict[str, float | None]


class OwnMeasure(Measure):
    """Built from stored results alone, so that reading a run never imports the user's code."""

    _COLUMNS = 5

    def __init__(self, metric: str, results: Iterable[OwnFigures]) -> None:
        self.name, self.title, self.metrics = metric, metric, (metric,)
        largest: dict[str, float] = {}
        for result in results:
            for name, value in result.figures.items():
                largest[name] = max(largest.get(name, 0), abs(value or 0))
        self.figures = {
            name: Figure(
                title=name,
                heading=name if place < self._COLUMNS else "",
                meaning=f"the figure {name} of your own metric",
                ratios=(Ratio(f"sum {name}", f"tasks {name}"),),
                unit="any",
                places=max(1, 2 - math.floor(math.log10(size or 1))),
                main=True,
            )
            for place, (name, size) in enumerate((largest or {"score": 0}).items())
        }
        self.missing = _tally(dict.fromkeys(self.figures, 0))

    def tally(self, report: ReportResults) -> Tally | None:
        return (
            None if report.of[self.name].unfinished else _tally(report.detail(self.name, OwnFigures).figures)
        )

    def explain(self, tally: Tally) -> str:
        _, *others = self.figures
        return ", ".join(f"{name}: {tally[f'sum {name}']:g}" for name in others if f"sum {name}" in tally)


def _tally(figures: Mapping[str, float | None]) -> Tally:
    given = {name: value for name, value in figures.items() if value is not None}
    return {f"sum {name}": value for name, value in given.items()} | {f"tasks {name}": 1 for name in given}


class _OwnFamily(Family):
    size = "small"

    def __init__(self, name: str) -> None:
        self.name = self.title = name

    def method(self, settings: Settings, protocol: ProtocolName, judge: Model, old: Method | None) -> Method:
        return Method("fast", NO_JUDGE if judge.provider == "local" else judge)


class OwnMetric(Metric):
    detail = OwnFigures

    def __init__(self, function: Function, needs: Sequence[str]) -> None:
        if not inspect.iscoroutinefunction(function):
            raise TypeError(f"{function.__name__}: a metric is an `async def` of a report and a context.")
        self.name = self.title = function.__name__
        self.family, self.needs = _OwnFamily(self.name), tuple(needs)
        self._function, self._has_raised = function, False
        # Whole files, since its prompts and helpers count too. With no file, as in a notebook, each
        # definition is a new version, and the cache makes that free.
        self._source, self._text = secrets.token_hex(), b""
        self._path = inspect.unwrap(function).__code__.co_filename
        with suppress(OSError, IndexError):
            self._text = Path(self._path).read_bytes()
            imported = user_code.imported_beside(Path(self._path).resolve(), function.__module__)
            self._source = digest(self._text, *imported)
        _DEFINED[str(self)] = self

    def __str__(self) -> str:
        return f"{self._function.__module__}:{self.name}"

    def copy(self) -> "MetricFile":
        """Raises UsageError unless running its file would define it again and do no more."""
        module = self._function.__module__
        if module == "__main__" or not self._text or self._function.__qualname__ != self.name:
            raise UsageError(
                f"{self.name} is defined in a script, a notebook or a function, so workers cannot load it.\n"
                "Put it in a file of its own, and import it from there."
            )
        return MetricFile(module, self.name, self._path, self._text)

    def identity(self, method: Method) -> object:
        return None  # whoever edits their metric wants its results again, with no --rejudge

    def inputs(self, method: Method, task: StoredTask, report: StoredReport, *, is_reference: bool) -> object:
        return self._source, report.task_digest, task.language, task.topic

    def estimate(self, assignment: Assignment) -> Iterator[Load]:
        """A guess of one call on the whole report. The cap does not rest on it."""
        if (judge := assignment.method.judge) != NO_JUDGE:
            yield Load(judge, 1, estimate_tokens(assignment.report.article), _USUAL_REPLY_TOKENS)

    async def score(self, context: Context) -> OwnFigures:
        try:
            return _figures(await self._function(context.report, context))
        except (Unfinished, StorageError):
            raise
        except (Exception, SystemExit) as error:
            # The terminal shows the first traceback, and run.log all of them.
            level, self._has_raised = logging.INFO if self._has_raised else logging.WARNING, True
            about = f"{self.name} failed on report {context.report.id} of {context.report.agent}"
            log.log(level, "%s.\n%s", about, user_code.own_traceback(error))
            raise Unfinished(Cause.OWN_METRIC, without_keys(f"{self.name}: {error!r}")[:200]) from None


class MetricFile(Struct, frozen=True):
    """A metric's file, for a worker that may lack it or have another version. Pickling empties Structs."""

    module: str
    name: str
    path: str
    text: bytes

    def load(self) -> str:
        """Returns its "module:name" on this machine."""
        module = ModuleType(f"{self.module}_{digest(self.text)}")
        if (spec := f"{module.__name__}:{self.name}") not in _DEFINED:
            module.__file__, module.__package__ = self.path, self.module.rpartition(".")[0]
            sys.modules[module.__name__] = module
            linecache.cache[self.path] = (0, None, decode_source(self.text).splitlines(True), self.path)
            try:
                exec(compile(self.text, self.path, "exec"), vars(module))
            except (Exception, SystemExit) as error:
                _DEFINED.pop(spec, None)
                raise UsageError(f"It cannot load {self.name}.\n{user_code.own_traceback(error)}") from None
        return spec


@overload
def metric(function: Function, /) -> Metric: ...
@overload
def metric(*, needs: Sequence[str]) -> Callable[[Function], Metric]: ...
def metric(function: Function | None = None, /, *, needs: Sequence[str] = ()) -> object:
    """Makes a metric of `async def name(report, context)`, which returns its figures, the headline first.

    `needs` names the built-in metrics that it reads with `context.result`.
    """
    return OwnMetric(function, needs) if function else lambda function: OwnMetric(function, needs)


def load(spec: str) -> Metric:
    """`spec` is "module:name", and comes from the user's command, never from a run.db."""
    if spec in _DEFINED:
        return _DEFINED[spec]
    found = user_code.load(spec, "--metrics")
    if not isinstance(found, Metric):
        raise UsageError(f"--metrics {spec}: that is not a metric.\nPut @drb_async.metric above it.")
    return found


def _figures(returned: object) -> OwnFigures:
    if not isinstance(returned, Mapping) or not returned:
        raise TypeError(f"a metric returns a dict of figures, and this is {returned!r:.80}")
    for name, value in returned.items():
        if not isinstance(name, str):
            raise TypeError(f"a figure's name is a string, and this is {name!r:.80}")
        if value is not None and (isinstance(value, str) or not math.isfinite(value)):
            raise TypeError(f"{name} is {value!r:.80}, and a figure is a finite number, a bool or None")
    return OwnFigures({name: None if value is None else float(value) for name, value in returned.items()})
