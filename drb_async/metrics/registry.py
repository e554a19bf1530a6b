"""Every metric, by name."""

from collections.abc import Iterable
from difflib import get_close_matches

from drb_async.errors import UsageError
from drb_async.metrics import custom
from drb_async.metrics.citations.metric import Audit, Fact
from drb_async.metrics.combined import Combined
from drb_async.metrics.grounding.metric import Grounding
from drb_async.metrics.protocol import Metric
from drb_async.metrics.race.metric import Race
from drb_async.metrics.rubric.metric import Rubric
from drb_async.records.identity import digest
from drb_async.records.scores import Method

# In the order of the outputs. A new metric is one more entry here.
BUILT_IN: dict[str, Metric] = {
    metric.name: metric for metric in (Race(), Fact(), Audit(), Grounding(), Rubric())
}
FAMILIES = {metric.family.name: metric.family for metric in BUILT_IN.values()}
MEASURES = [measure for metric in BUILT_IN.values() for measure in metric.measures]
TOTALS = list(dict.fromkeys(measure.totals for measure in MEASURES if measure.totals))
# Keys that stand beside a metric's name in summary.json and in the ledger.
_TAKEN = {
    *(*FAMILIES, *(measure.name for measure in MEASURES), *(totals.name for totals in TOTALS)),
    *(Combined.name, "criteria", "generate", "calibrate"),
    *("reports", "empty_reports", "mean_characters", "same_maker_as"),
    *("model", "depth", "mean_searches", "mean_seconds"),
}


def family_of(metric: str) -> str:
    """A user's metric is a family of its own."""
    return BUILT_IN[metric].family.name if metric in BUILT_IN else metric


def title_of(name: str) -> str:
    """Of a metric or a family."""
    known = BUILT_IN.get(name) or FAMILIES.get(name)
    return known.title if known else name


def version_of(family: str, method: Method) -> str:
    """Today's `Method.version`. It is empty for a user's metric, whose results an edit simply reopens."""
    identities = {digest(m.identity(method)) for m in BUILT_IN.values() if m.family.name == family}
    return digest(sorted(identities))[:12] if identities else ""


def is_older(family: str, method: Method) -> bool:
    return not method.imported and method.version != version_of(family, method)


def find(specs: Iterable[str]) -> dict[str, Metric]:
    """The metrics that --metrics names: ours in their order, then the user's."""
    found: dict[str, Metric] = {}
    for spec in specs:
        metric = custom.load(spec) if ":" in spec else _built_in(spec)
        if found.setdefault(metric.name, metric) is not metric or (":" in spec and metric.name in _TAKEN):
            raise UsageError(f"--metrics {spec}: the name {metric.name} is taken.\nRename the function.")
    return {name: found[name] for name in BUILT_IN if name in found} | found


def with_needs(metrics: Iterable[Metric]) -> dict[str, Metric]:
    """Each metric comes after those that it needs."""
    found: dict[str, Metric] = {}
    for metric in metrics:
        found |= with_needs(map(_built_in, metric.needs)) | {metric.name: metric}
    return found


def _built_in(name: str) -> Metric:
    if metric := BUILT_IN.get(name.lower()):
        return metric
    hint = "".join(f'Did you mean "{close}"? ' for close in get_close_matches(name.lower(), BUILT_IN, 1))
    raise UsageError(
        f'--metrics: there is no "{name}".\n{hint}'
        f"Give any of {', '.join(BUILT_IN)}, or MODULE:NAME for your own."
    )
