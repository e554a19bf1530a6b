"""The services that host judges. An SDK takes half a second to import, so only the one in use is."""

from importlib import import_module

from drb_async import keys
from drb_async.errors import UsageError
from drb_async.judges.providers.compatible import Named
from drb_async.judges.providers.provider import Provider
from drb_async.records.scores import Model
from drb_async.settings import Settings

# Each is a folder here. The first whose key is set gives the default judges.
_NAMES = ("openai", "gemini", "openrouter", "anthropic", "deepseek", "dashscope", "compatible")

PROVIDERS: dict[str, type[Provider]] = {name: import_module(f"{__name__}.{name}").PROVIDER for name in _NAMES}
keys.SECRETS.update(provider.key_variable for provider in PROVIDERS.values())


def provider_of(model: Model, settings: Settings) -> Provider:
    if model.provider == "local":
        return _Local(model, settings)
    has_entry = model.provider in settings.providers
    kind = PROVIDERS.get(model.provider, Named if has_entry else None)
    if kind is None:
        raise UsageError(
            f"{model} cannot be asked.\nAdd [providers.{model.provider}] to drb.toml, or name a judge."
        )
    if has_entry and not kind.takes_entry:
        raise UsageError(
            f"drb.toml, [providers.{model.provider}]: that provider is built in.\n"
            f"Give it another name, or set {kind.url_variable} in its place."
        )
    return kind(model, settings)


class _Local(Provider):
    """It runs here and costs nothing, so it needs no key and goes with any tier."""

    tiers = ("standard", "flex", "batch")

    def require_key(self) -> None:
        pass

    def is_free(self) -> bool:
        return True
