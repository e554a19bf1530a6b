"""Models by name: which one a user means, and whether it is the one that answered."""

from collections.abc import Sequence

from drb_async.errors import UsageError
from drb_async.judges import makers
from drb_async.judges.providers import PROVIDERS, provider_of
from drb_async.judges.providers.provider import Provider, Size
from drb_async.records.scores import Effort, Method, Model
from drb_async.settings import Settings

_DEFAULT_EFFORT: dict[Size, Effort] = {"small": "low", "large": "medium"}
_WITH_DEFAULTS = {name: provider for name, provider in PROVIDERS.items() if provider.default_models}
*_KEYS, _LAST_KEY = (provider.key_variable for provider in _WITH_DEFAULTS.values())
KEYS_IN_WORDS = f"{', '.join(_KEYS)} or {_LAST_KEY}"
_NAMELESS = {"unknown": "an unknown model", "local": "the local judge", "none": "no judge"}
LOCAL_IS_WEAKER = "The local judge is weaker than a large model."


def parse_model(spec: str, effort: Effort | None, size: Size, settings: Settings) -> Model:
    provider, colon, name = (part.strip() for part in spec.partition(":"))
    provider = provider.lower()
    if provider == "local" and not colon:
        return Model("local")
    known = [*PROVIDERS, *settings.providers]
    if provider not in known or not name:
        raise UsageError(_why_no_model(spec.strip(), provider, name, known))
    model = Model(provider, provider_of(Model(provider, name), settings).spelled())
    return Model(provider, model.name, _effort(provider_of(model, settings), effort, size))


def default_model(
    size: Size,
    effort: Effort | None,
    settings: Settings,
    *,
    like: Model | None = None,
    as_if_keyed: bool = False,
) -> Model | None:
    """From the service of the model `like`, or else from the first whose key is set."""
    if like:
        name = provider_of(like, settings).default_models.get(size, like.name)
        return parse_model(f"{like.provider}:{name}", effort, size, settings)
    every = [Model(name) for name in _WITH_DEFAULTS]
    usable = [model for model in every if provider_of(model, settings).key()] or (
        every if as_if_keyed else []
    )
    return default_model(size, effort, settings, like=usable[0]) if usable else None


def maker(model_spec: str) -> str:
    """Of a model, with or without its provider. Empty when neither says."""
    provider, _, name = model_spec.lower().partition(":")
    return (
        makers.maker(name)
        or makers.maker(model_spec if provider not in PROVIDERS else "")
        or PROVIDERS.get(provider, Provider).maker
    )


def origin(model: Model) -> str:
    """The same for a model whether its maker or a reseller serves it."""
    return PROVIDERS.get(model.provider, Provider).origin(model)


def substitutes(method: Method, answered: Sequence[str]) -> list[str]:
    """The models that answered though the method does not ask for them."""
    asked = [model for model in (method.judge, method.cleaner) if model and model.name]
    return [name for name in answered if asked and not any(model.goes_by(name) for model in asked)]


def credited(method: Method, answered: Sequence[str]) -> str:
    """The judge, as every output names it."""
    if not substitutes(method, answered):
        return str(method.judge)
    return f"{' and '.join(answered)} (asked for {method.judge})"


def describe(method: Method, answered: Sequence[str] = ()) -> str:
    judge = credited(method, answered)
    effort = f" at {method.judge.effort} effort" if method.judge.effort else ""
    extras = (
        "imported from the official harness" if method.imported else f"the {method.protocol} protocol",
        "" if method.evidence in (None, "passages") else f"--evidence {method.evidence}",
        "no cleaning" if method.skip_cleaning else "",
        method.prompts and f"prompts {method.prompts[:8]}",
        method.extra_body and f"extra_body {method.extra_body}",
    )
    return f"{_NAMELESS.get(judge, judge)}{effort} ({', '.join(filter(None, extras))})"


def _effort(provider: Provider, asked: Effort | None, size: Size) -> Effort | None:
    reasons = provider.reasons()
    if asked is None:
        return _DEFAULT_EFFORT[size] if reasons else None
    if reasons is False and asked != "none":
        raise UsageError(
            f"Effort {asked}: {provider.model} does not reason, so it takes none.\nLeave it out."
        )
    if reasons is not False and asked in provider.efforts_lacking():
        raise UsageError(f"Effort {asked}: {provider.model} has no such level.\nUse low, medium or high.")
    return None if reasons is False else asked


def _why_no_model(spec: str, provider: str, name: str, known: Sequence[str]) -> str:
    forms = f"{', '.join(f'{one}:MODEL' for one in dict.fromkeys(known))} or local"
    if provider in known:
        example = PROVIDERS.get(provider, Provider).default_models.get("small", "MODEL")
        return f"{spec!r} names no model.\nAdd one, as in {provider}:{example}."
    if provider == "local":
        return f"{spec!r}: the local judge takes no name.\nFor a server of your own, use compatible:{name}."
    wanted, made_by = name or spec, makers.maker(name or spec)
    # A reseller's names start with the maker, as its default models show.
    guesses = (
        guess
        for guess, one in _WITH_DEFAULTS.items()
        if ("/" in one.default_models["small"] if "/" in wanted else made_by and one.maker == made_by)
    )
    hint = next((f"Did you mean {guess}:{wanted}? " for guess in guesses), "")
    cause = f"{provider!r} is not a provider" if name else "the provider is missing"
    return f"{spec!r}: {cause}.\n{hint}A judge is {forms}. drb.toml can name more providers."
