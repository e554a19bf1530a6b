"""Models by name: which one a user means, who made it, and what it takes."""

import re
from collections.abc import Sequence

from drb_async.errors import UsageError
from drb_async.judges.providers.service import SERVICES
from drb_async.records.scores import Effort, Family, Method, Model

_DEFAULT_EFFORT: dict[Family, Effort] = {"citations": "low", "race": "medium"}
_MAKERS = {
    "openai": r"gpt|chatgpt|o\d",
    "google": r"gemini|gemma",
    "anthropic": r"claude",
    "meta-llama": r"(meta-)?llama",
    "qwen": r"qwen|qwq",
    "deepseek": r"deepseek",
    "mistralai": r"m[ia]\w*stral|mixtral",
    "x-ai": r"grok",
    "moonshotai": r"kimi",
    "z-ai": r"glm",
    "perplexity": r"sonar",
}


def parse_model(spec: str, effort: Effort | None, family: Family) -> Model:
    provider, colon, name = (part.strip() for part in spec.partition(":"))
    provider = provider.lower()
    if provider == "local" and not colon:
        return Model("local")
    if provider not in SERVICES or not name:
        raise UsageError(_why_no_model(spec.strip(), provider, name))
    if provider == "gemini":
        name = name.removeprefix("models/")
    if not re.fullmatch(r"[^\x00-\x1f]+" if provider == "compatible" else r"[\w.:/@~+-]+", name, re.ASCII):
        raise UsageError(f"{spec!r} has a character that no model's name has.\nCheck its spelling.")
    if provider == "openrouter" and "/" not in name:
        raise UsageError(
            f"{spec}: OpenRouter's names start with the maker.\n"
            f"Write it as openrouter:{maker(name) or 'MAKER'}/{name}."
        )
    return Model(provider, name, _effort(Model(provider, name), effort, family))


def default_model(family: Family, effort: Effort | None) -> Model | None:
    for provider, service in SERVICES.items():
        if family in service.judges and service.key():
            return parse_model(f"{provider}:{service.judges[family]}", effort, family)
    return None


def maker(model_spec: str) -> str:
    """Who made a model, as OpenRouter spells it, whoever serves it. Empty when the name does not say."""
    provider, _, name = model_spec.lower().partition(":")
    if provider not in SERVICES:
        provider, name = "", model_spec.lower()
    vendor, _, name = name.rpartition("/")
    known = (maker for maker, pattern in _MAKERS.items() if re.match(pattern, name))
    return next(known, {"openai": "openai", "gemini": "google", "openrouter": vendor}.get(provider, ""))


def substitutes(method: Method, answered: Sequence[str]) -> list[str]:
    """The models that answered though the method does not ask for them."""
    asked = [model for model in (method.judge, method.cleaner) if model and model.name]
    return [name for name in answered if asked and not any(model.goes_by(name) for model in asked)]


def credited(method: Method, answered: Sequence[str]) -> str:
    """The judge, as every output names it."""
    if not substitutes(method, answered):
        return str(method.judge)
    return f"{' and '.join(answered)} (asked for {method.judge})"


def generation(model: Model, line: str) -> tuple[int, int]:
    """(5, 6) for gpt-5.6-luna in the line "gpt"; (0, 0) for a model of another line."""
    found = re.match(rf"(?:ft:|[\w-]+/)?{line}-(\d+)(?:\.(\d+))?", model.name.lower())
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)


def charges_for_cache_writes(model: Model) -> bool:
    """Such a model writes every prompt to its cache, at a surcharge, unless it is told where to stop."""
    return model.provider != "compatible" and generation(model, "gpt") >= (5, 6)


def _reasons(model: Model) -> bool | None:
    """None when the name does not say."""
    name = model.name.lower().rpartition("/")[2]
    if model.provider == "compatible":
        return None
    if (gpt := generation(model, "gpt")) > (0, 0):
        return gpt >= (5, 0) and "-chat" not in name
    if (gemini := generation(model, "gemini")) > (0, 0):
        return gemini >= (2, 5)
    return True if re.match(r"o\d|gpt-oss|gemini-[a-z-]+-latest", name) else None


def _effort(model: Model, asked: Effort | None, family: Family) -> Effort | None:
    reasons = _reasons(model)
    if asked is None:
        return _DEFAULT_EFFORT[family] if reasons else None
    option = "--race-effort" if family == "race" else "--effort"
    if reasons is False:
        if asked == "none":
            return None
        raise UsageError(f"{option} {asked}: {model} does not reason, so it takes no effort.\nLeave it out.")
    if model.provider == "gemini":
        lacks = ("xhigh", "max") if generation(model, "gemini") == (2, 5) else ("none", "max")
        if asked in lacks:
            raise UsageError(f"{option} {asked}: {model} has no such level.\nUse low, medium or high.")
    return asked


def _why_no_model(spec: str, provider: str, name: str) -> str:
    forms = f"{', '.join(f'{known}:MODEL' for known in SERVICES)} or local"
    if provider in SERVICES:
        example = SERVICES[provider].judges.get("citations", "MODEL")
        return f"{spec!r} names no model.\nAdd one, as in {provider}:{example}."
    if provider == "local":
        return f"{spec!r}: the local judge takes no name.\nFor a server of your own, use compatible:{name}."
    direct = {"openai": "openai", "google": "gemini"}.get(maker(name or spec))
    guess = "openrouter" if "/" in (name or spec) else direct
    hint = f"Did you mean {guess}:{name or spec}? " if guess else ""
    cause = f"{provider!r} is not a provider" if name else "the provider is missing"
    return f"{spec!r}: {cause}.\n{hint}A judge is {forms}."
