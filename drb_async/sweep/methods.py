"""Which metrics, protocol and judges a command uses: those given, else those remembered, else by the key."""

import dataclasses
from contextlib import suppress
from sqlite3 import Connection

from msgspec import Struct

from drb_async.benchmarks import Progress
from drb_async.benchmarks.drb.harness import Prompts
from drb_async.errors import UsageError
from drb_async.judges.models import KEYS_IN_WORDS, SIZE, default_model, parse_model
from drb_async.judges.providers import provider_of
from drb_async.records.scores import FAMILY, Effort, Family, Method, Metric, Model
from drb_async.settings import Settings
from drb_async.store import file, notes, work
from drb_async.sweep.official import official_notices, with_prompts

LOCAL = Model("local")
_NAMES: dict[Family, str] = {"race": "RACE scores", "citations": "verdicts"}


class Methods(Struct, frozen=True):
    metrics: tuple[Metric, ...]
    of: dict[Family, Method]  # the families that this command works on
    notices: tuple[str, ...] = ()
    prompts: Prompts = Prompts()  # the harness's, for the official protocol

    def models(self) -> list[Model]:
        every = (model for method in self.of.values() for model in (method.judge, method.cleaner) if model)
        return list(dict.fromkeys(every))

    def is_official(self, family: Family) -> bool:
        return family in self.of and self.of[family].protocol == "official"

    def fetching(self, settings: Settings) -> Settings:
        """The settings by which pages are fetched. The protocol may be a remembered one."""
        return dataclasses.replace(settings, protocol="official" if self.is_official("citations") else "fast")


def choose_methods(
    db: Connection, settings: Settings, *, as_if_keyed: bool = False, on_download: Progress | None = None
) -> Methods:
    """`as_if_keyed` lets `plan` price the default judges when no key is set."""
    stored = {family: _remembered(db, family) for family in _NAMES}
    if any(method and method.imported for method in stored.values()):
        raise UsageError(
            f"{settings.out} holds imported results, which new ones must not join.\nPass another --out."
        )
    chosen = {family: _method(family, settings, stored, as_if_keyed) for family in _NAMES}
    metrics = settings.metrics or _default_metrics(db, chosen)
    able = {FAMILY[metric]: _able(metric, chosen[FAMILY[metric]]) for metric in metrics}
    of, prompts = with_prompts(db, settings, able, on_download)
    for family, method in of.items():
        old = stored[family]
        if old and old != method and work.has_results(db, family):
            _require_rejudge(settings, family, old, method)
    notices = (*_notices(settings, of), *official_notices(settings, prompts))
    return Methods(tuple(m for m in FAMILY if m in metrics), of, notices, prompts)


def key_notices(db: Connection, settings: Settings, priced: Methods) -> list[str]:
    """What `run` would do, for want of a key, in place of what `plan` has priced."""
    try:
        actual = choose_methods(db, settings)
        for model in () if settings.cluster else actual.models():
            provider_of(model, settings).require_key()
    except UsageError as error:
        return [f"As things stand, `run` would be refused: {error}"]
    if actual.of == priced.of:
        return []
    return [
        f"No key is set, so `run` would use only the free local judge, which is weaker and gives no RACE. "
        f"This plan is for a run with {KEYS_IN_WORDS} set. For the other, add --judge local."
    ]


def remember(db: Connection, settings: Settings, methods: Methods) -> None:
    with notes.editing(db) as kept:
        kept.methods |= methods.of
        metrics = {*methods.metrics, *(m for m in kept.metrics if work.has_results(db, FAMILY[m]))}
        if methods.is_official("citations"):
            metrics.discard("audit")
        kept.metrics = tuple(metric for metric in FAMILY if metric in metrics)
        kept.metrics_chosen |= bool(settings.metrics)


def describe(method: Method) -> str:
    effort = f" at {method.judge.effort} effort" if method.judge.effort else ""
    extras = [
        f"the {method.protocol} protocol",
        *([f"--evidence {method.evidence}"] if method.evidence not in (None, "passages") else []),
        *(["no cleaning"] if method.skip_cleaning else []),
        *([f"prompts {method.prompts[:8]}"] if method.prompts else []),
    ]
    return f"{method.judge}{effort} ({', '.join(extras)})"


def _remembered(db: Connection, family: Family) -> Method | None:
    """A judge that never answered, such as a misspelt one, is not remembered."""
    method = notes.read(db).methods.get(family)
    return (
        method
        if method and (work.has_results(db, family) or work.has_bought_from(db, str(method.judge)))
        else None
    )


def _method(
    family: Family, settings: Settings, stored: dict[Family, Method | None], as_if_keyed: bool
) -> Method | None:
    old = stored[family]
    protocol = settings.protocol or next((m.protocol for m in (old, *stored.values()) if m), "fast")
    judge = _judge(family, settings, old, as_if_keyed)
    if family == "citations":
        evidence = settings.evidence or (old and old.evidence) or "passages"
        return Method(protocol, judge or LOCAL, evidence=evidence if protocol == "fast" else None)
    if judge is None:
        return None
    skip = bool(old and old.skip_cleaning) if settings.skip_cleaning is None else settings.skip_cleaning
    return Method(protocol, judge, skip_cleaning=skip)


def _judge(family: Family, settings: Settings, old: Method | None, as_if_keyed: bool) -> Model | None:
    specs = {"citations": settings.judge, "race": settings.race_judge}
    spec, effort = specs.pop(family), settings.race_effort if family == "race" else settings.effort
    if old and (spec is None or str(parse_model(spec, None, SIZE[family], settings)) == str(old.judge)):
        return parse_model(str(old.judge), effort or old.judge.effort, SIZE[family], settings)
    if spec:
        return parse_model(spec, effort, SIZE[family], settings)
    if reused := _reused_judge(settings, family):
        return parse_model(str(reused), effort or reused.effort, SIZE[family], settings)
    return _default_judge(settings, family, effort, specs.popitem()[1], as_if_keyed)


def _reused_judge(settings: Settings, family: Family) -> Model | None:
    """Someone who tries another judge for one metric does not expect to buy the other metric again."""
    if settings.reuse:
        with file.reading(settings.reuse) as other, suppress(UsageError):  # its key may not be set
            if (method := _remembered(other, family)) and not method.imported and method.judge != LOCAL:
                provider_of(method.judge, settings).require_key()
                return method.judge
    return None


def _default_judge(
    settings: Settings, family: Family, effort: Effort | None, other: str | None, as_if_keyed: bool
) -> Model | None:
    """Someone who names one judge expects the other to come from the same service."""
    named = parse_model(other, None, SIZE[family], settings) if other else LOCAL
    like = None if named == LOCAL else named
    return default_model(SIZE[family], effort, settings, like=like, as_if_keyed=as_if_keyed and not other)


def _default_metrics(db: Connection, chosen: dict[Family, Method | None]) -> tuple[Metric, ...]:
    kept = notes.read(db)
    wanted = kept.metrics if kept.metrics_chosen else None
    return tuple(
        metric
        for metric in wanted or FAMILY
        if (method := chosen[FAMILY[metric]]) and (metric, method.protocol) != ("audit", "official")
    ) or ("fact",)


def _able(metric: Metric, method: Method | None) -> Method:
    if method is None or (metric == "race" and method.judge == LOCAL):
        raise UsageError(
            f"RACE needs a large model, and the local judge checks only citations.\n"
            f"Set {KEYS_IN_WORDS}, name one with --race-judge, or pass --metrics fact,audit."
        )
    if method.protocol == "official" and method.judge == LOCAL:
        raise UsageError(
            f"--protocol official needs a large model.\nSet {KEYS_IN_WORDS}, or name one with --judge."
        )
    if method.protocol == "official" and metric == "audit":
        raise UsageError(
            "The official protocol gives no audit.\nLeave it out of --metrics, or pass another --out."
        )
    return method


def _require_rejudge(settings: Settings, family: Family, old: Method, new: Method) -> None:
    if not settings.rejudge:
        raise UsageError(
            f"{settings.out} holds {_NAMES[family]} by {describe(old)},\n"
            f"and this command asks for {describe(new)}.\n"
            "Add --rejudge to replace them, which keeps the pages and the ledger. "
            f"To keep both, pass another --out with --reuse {settings.out}."
        )


def _notices(settings: Settings, of: dict[Family, Method]) -> tuple[str, ...]:
    notices = []
    if (citations := of.get("citations")) and citations.judge == LOCAL:
        notices.append(
            "The local judge is a small model on your CPU: free, and clearly weaker than a large model."
        )
        if not settings.judge and (better := default_model(SIZE["citations"], None, settings)):
            notices.append(f"{settings.out} began with it. To change, add --judge {better} --rejudge.")
    if "race" not in of and not settings.metrics and not default_model(SIZE["race"], None, settings):
        notices.append(f"RACE needs a large model, so it is left out. Set {KEYS_IN_WORDS} to enable it.")
    return tuple(notices)
