"""Which metrics, protocol and judges a command uses: those given, else those remembered, else by the key."""

import dataclasses
import json
from contextlib import suppress
from functools import partial
from pathlib import Path
from sqlite3 import Connection

from msgspec import Struct
from msgspec.structs import replace

from drb_async.benchmarks import DRB, OnDownload, checkout_of, suites_in_use
from drb_async.errors import UsageError
from drb_async.judges.models import KEYS_IN_WORDS, default_model, describe, origin, parse_model
from drb_async.judges.providers import provider_of
from drb_async.metrics.combined import Combined
from drb_async.metrics.context import Setup
from drb_async.metrics.protocol import Family, Metric
from drb_async.metrics.registry import BUILT_IN, FAMILIES, find, version_of, with_needs
from drb_async.records.scores import LOCAL, NO_JUDGE, Method, Model
from drb_async.settings import ProviderEntry, Settings
from drb_async.store import file, notes, work
from drb_async.store.listing import StoredTask


class Methods(Struct, frozen=True):
    """Plain data, so that it can travel to a worker."""

    specs: dict[str, str]  # by the name of each metric that was asked for: how --metrics spells it
    setups: dict[str, Setup]  # by family, for those that this command works on
    notices: tuple[str, ...] = ()
    replaces: tuple[str, ...] = ()  # in words: stored results by another method, which take --rejudge
    named: bool = False  # by --metrics
    left_out: tuple[str, ...] = ()  # the metrics that a large model would add

    @property
    def metrics(self) -> tuple[str, ...]:
        return tuple(self.specs)

    @property
    def of(self) -> dict[str, Method]:
        return {family: setup.method for family, setup in self.setups.items()}

    def loaded(self) -> dict[str, Metric]:
        """All of ours, and the user's that this command names."""
        return BUILT_IN | find(self.specs.values())

    def scores(self, metric: Metric, task: StoredTask) -> bool:
        return metric.applies(task) and (self.named or metric.is_default(task))

    def families(self) -> dict[str, Family]:
        return {m.family.name: m.family for m in self.loaded().values() if m.family.name in self.setups}

    def models(self) -> list[Model]:
        every = (model for method in self.of.values() for model in (method.judge, method.cleaner))
        return list(dict.fromkeys(model for model in every if model and model != NO_JUDGE))

    def following_citations(self) -> Method | None:
        """The method of the family that reads every cited page, if one takes part."""
        return next((self.of[name] for name, one in self.families().items() if one.follows_citations), None)

    def fetching(self, settings: Settings) -> Settings:
        """The settings by which pages are fetched. The protocol may be a remembered one."""
        method = self.following_citations()
        return dataclasses.replace(settings, protocol=method.protocol if method else "fast")

    def without(self, names: set[str]) -> "Methods":
        specs = {name: spec for name, spec in self.specs.items() if name not in names}
        families = {metric.family.name for metric in with_needs(find(specs.values()).values()).values()}
        return replace(self, specs=specs, setups={n: s for n, s in self.setups.items() if n in families})


def choose_methods(
    db: Connection, settings: Settings, *, as_if_keyed: bool = False, on_download: OnDownload | None = None
) -> Methods:
    """`as_if_keyed` lets `plan` price the default judges when no key is set."""
    kept = notes.read(db)
    stored = {family: method for family in kept.methods if (method := _remembered(db, family))}
    if any(method.imported for method in stored.values()):
        raise UsageError(
            f"{settings.out} holds imported results, which new ones must not join.\nPass another --out."
        )
    asked = find(settings.metrics or ())
    families = FAMILIES | {metric.family.name: metric.family for metric in asked.values()}
    suites = suites_in_use(db, settings)
    chosen = {name: _method(one, settings, stored, suites, as_if_keyed) for name, one in families.items()}
    if asked and settings.combined and (lacking := {*Combined.metrics} - with_needs(asked.values()).keys()):
        raise UsageError(
            f"--combined needs {' and '.join(sorted(lacking))}, which --metrics leaves out.\n"
            "Change one of the two, here or in drb.toml."
        )
    notices: list[str] = []
    left_out: list[str] = []
    if not asked:
        asked, notices, left_out = _default_metrics(kept, settings, chosen)

    def checkout() -> Path:
        return checkout_of(db, settings, DRB, on_download).folder

    needed = with_needs(asked.values()).values()
    for metric in needed:
        if obstacle := metric.obstacle(chosen[metric.family.name]):
            raise UsageError(obstacle)
    setups = {
        name: family.for_suites(family.set_up(chosen[name], settings, checkout), suites, on_download)
        for name, family in families.items()
        if any(metric.family is family for metric in needed)
    }
    replaces = []
    for name, setup in setups.items():
        new = replace(setup.method, version=version_of(name, setup.method))
        setups[name] = replace(setup, method=new)
        if (old := stored.get(name)) and old != new and work.has_results(db, name):
            replaces.append(_difference(settings, families[name], old, new))
    specs = {name: name if name in BUILT_IN else str(metric) for name, metric in asked.items()}
    notices = [*(notice for setup in setups.values() for notice in setup.notices), *notices]
    return Methods(specs, setups, tuple(notices), tuple(replaces), bool(settings.metrics), tuple(left_out))


def as_stored(db: Connection, methods: Methods) -> Methods | None:
    """With the versions that made the stored results. None if more than the versions differs."""
    kept = notes.read(db)
    methods = methods.without(set() if methods.named else {*methods.metrics} - {*kept.metrics})
    setups = dict(methods.setups)
    for name, setup in methods.setups.items():
        if work.has_results(db, name):
            if replace(old := kept.methods[name], version=setup.method.version) != setup.method:
                return None
            setups[name] = replace(setup, method=old)
    return replace(methods, setups=setups)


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
        "No key is set, so `run` would use only the free local judge, which is weaker and checks only "
        f"citations. This plan is for a run with {KEYS_IN_WORDS} set. For the other, add --judge local."
    ]


def remember(db: Connection, settings: Settings, methods: Methods) -> None:
    metrics = methods.loaded()
    with notes.editing(db) as kept:
        kept.methods |= methods.of

        def stays(name: str) -> bool:
            metric = metrics.get(name)
            family = metric.family.name if metric else name  # a user's metric is a family of its own
            return work.has_results(db, family) and not (metric and metric.obstacle(kept.methods[family]))

        names = dict.fromkeys((*filter(stays, kept.metrics), *methods.metrics))
        kept.metrics = tuple({name: None for name in BUILT_IN if name in names} | names)
        kept.metrics_chosen |= bool(settings.metrics)


def _remembered(db: Connection, family: str) -> Method | None:
    """A judge that never answered, such as a misspelt one, is not remembered."""
    method = notes.read(db).methods.get(family)
    if method is None or method.judge == NO_JUDGE:
        return None
    return method if work.has_results(db, family) or work.has_bought_from(db, str(method.judge)) else None


def _method(
    family: Family, settings: Settings, stored: dict[str, Method], suites: list[str], as_if_keyed: bool
) -> Method:
    old = stored.get(family.name)
    remembered = (method.protocol for method in (old, *map(stored.get, FAMILIES)) if method)
    protocol = settings.protocol or next(remembered, "fast")
    judge = _judge(family, settings, stored, suites, as_if_keyed)
    method = family.method(settings, protocol, judge or NO_JUDGE, old)
    extra = settings.providers.get(method.judge.provider, ProviderEntry()).extra_body
    return replace(method, extra_body=json.dumps(extra, sort_keys=True)) if extra else method


def _judge(
    family: Family, settings: Settings, stored: dict[str, Method], suites: list[str], as_if_keyed: bool
) -> Model | None:
    old = stored.get(family.name)
    spec, effort = getattr(settings, family.judge_option), getattr(settings, family.effort_option)
    earlier = old.judge if old else None if spec else _reused_judge(settings, family)
    if earlier and (spec is None or str(parse_model(spec, None, family.size, settings)) == str(earlier)):
        return parse_model(str(earlier), effort or earlier.effort, family.size, settings)
    own = family.own_judge(suites)
    if spec:
        if own and origin(parse_model(spec, None, family.size, settings)) == str(own):
            effort = effort or own.effort
        return parse_model(spec, effort, family.size, settings)
    if family.borrows:
        lender = partial(_judge, FAMILIES[family.borrows], settings, stored, suites)
        usable = own and (provider_of(own, settings).key() or (as_if_keyed and not lender(False)))
        judge = own if usable else lender(as_if_keyed)
        return judge and parse_model(str(judge), effort or judge.effort, family.size, settings)
    # Someone who names one judge expects the others to come from the same service.
    others = (getattr(settings, other.judge_option) for other in FAMILIES.values())
    named = [parse_model(other, None, family.size, settings) for other in others if other]
    like = next((model for model in named if model != LOCAL), None)
    return default_model(family.size, effort, settings, like=like, as_if_keyed=as_if_keyed and not named)


def _reused_judge(settings: Settings, family: Family) -> Model | None:
    """Someone who tries another judge for one metric does not expect to buy the other metric again."""
    if settings.reuse:
        with file.reading(settings.reuse) as other, suppress(UsageError):  # its key may not be set
            if (method := _remembered(other, family.name)) and not method.imported and method.judge != LOCAL:
                provider_of(method.judge, settings).require_key()
                return method.judge
    return None


def _default_metrics(
    kept: notes.Notes, settings: Settings, chosen: dict[str, Method]
) -> tuple[dict[str, Metric], list[str], list[str]]:
    """Those that the judges can do, of any that an earlier command named; notices; and those left out."""
    wanted = [m for name, m in BUILT_IN.items() if name in kept.metrics or not kept.metrics_chosen]
    notices = [
        f"{settings.out} holds your metric {name}. Only a command that names it in --metrics runs it."
        for name in kept.metrics
        if name not in BUILT_IN
    ]
    if not wanted:
        raise UsageError("\n".join(notices))
    left_out = [metric.name for metric in wanted if chosen[metric.family.name].judge == NO_JUDGE]
    able = [metric for metric in wanted if not metric.obstacle(chosen[metric.family.name])]
    # With none, the one that asks least of a judge says why.
    able = able or [min(wanted, key=lambda metric: metric.family.size != "small")]
    return {metric.name: metric for metric in able}, notices, left_out


def _difference(settings: Settings, family: Family, old: Method, new: Method) -> str:
    held = f"{settings.out} holds {family.holds} by"
    if replace(old, version=new.version) == new:
        return (
            f"{held} an older method: the prompts, or the code that reads reports and replies, have changed."
        )
    return f"{held} {describe(old)},\nand this command asks for {describe(new)}."
