"""What a provider's folder has to say about its service."""

import re
from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal
from urllib.parse import urlsplit

from drb_async import keys
from drb_async.errors import UsageError
from drb_async.judges.prices import FREE, Price, no_price
from drb_async.judges.rates import Terms, given_card
from drb_async.judges.wire import Batches, Client
from drb_async.records.calls import Tier
from drb_async.records.identity import digest
from drb_async.records.scores import Effort, Model
from drb_async.settings import Settings

Size = Literal["small", "large"]
ErrorKind = Literal[
    "busy",
    "cut_off",
    "bad_format",
    "daily_quota",
    "no_credit",
    "bad_key",
    "too_long",
    "refused",
    "bad_model",
    "bad_setting",
]


class Provider:
    """One model at one service. A subclass states the service's facts, and overrides where it differs."""

    title: str
    key_variable: str
    url_variable: str
    default_url: str | None = None
    account_variables: tuple[str, ...] = ()  # those that choose among the accounts of one key
    tiers: tuple[Tier, ...] = ("standard",)
    price_list: str | None = None  # its id in genai-prices
    default_models: ClassVar[Mapping[Size, str]] = {}
    takes_entry = False  # drb.toml may give it an address, a key, fields and prices
    takes_schemas = True  # or else JSON mode is tried first
    may_ignore_schemas = False
    maker = ""  # of all its models, as `models.maker` spells it
    unknown_model_label = ""  # its word for a model that it lacks, if no gateway says the same of a route
    why_no_search = "it has no web search of its own"
    # Patterns for an error's labels and message, in lower case. Gateways pass errors on as they are, so
    # every provider's wording is tried on every error.
    wording: ClassVar[Mapping[ErrorKind, str]] = {}

    def __init__(self, model: Model, settings: Settings) -> None:
        self.model, self.settings = model, settings

    # The model

    def spelled(self) -> str:
        """The model's name as the service wants it."""
        if not re.fullmatch(r"[\w.:/@~+-]+", self.model.name, re.ASCII):
            raise UsageError(f"{str(self.model)!r} has a character that no name has.\nCheck its spelling.")
        return self.model.name

    @classmethod
    def origin(cls, model: Model) -> str:
        """The same model, as one asks its maker for it."""
        return str(model)

    def generation(self, line: str) -> tuple[int, int]:
        """(5, 6) for gpt-5.6-luna in the line "gpt"; (0, 0) for a model of another line."""
        found = re.match(rf"(?:ft:|[\w-]+/)?{line}-(\d+)(?:\.(\d+))?", self.model.name.lower())
        return (int(found[1]), int(found[2] or 0)) if found else (0, 0)

    def reasons(self) -> bool | None:
        """Whether it takes an effort. None when its name does not say."""
        return None

    def efforts_lacking(self) -> tuple[Effort, ...]:
        return ()

    # The account

    def key(self) -> str | None:
        return keys.key(self.key_variable)

    def given_url(self) -> str | None:
        return keys.variable(self.url_variable)

    def url(self) -> str:
        url = self.given_url() or self.default_url
        if url is None or not _is_address(url):
            cause = "is not an http or https address" if url else "is not set"
            example = self.default_url or "http://localhost:8080/v1"
            raise UsageError(
                f"{self.url_variable} {cause}.\nSet it to the address of {self.title}, such as {example}."
            )
        return url

    def endpoint(self) -> object:
        """What tells two servers of one model's name apart, for the cache."""
        parts = urlsplit(self.url())
        return parts.hostname, parts.port, parts.path.rstrip("/")

    def account(self, salt: str) -> str:
        """Differs whenever the account may, and does not reveal the key."""
        return digest(salt, self.url(), self.key(), *map(keys.variable, self.account_variables))

    def require_key(self) -> None:
        self.url()
        if not self.key():
            raise UsageError(
                f"{self.model} needs a key, and {self.key_variable} is not set.\n"
                f"Set it with: export {self.key_variable}=..."
            )

    def require_tier(self, tier: Tier) -> None:
        if tier not in self.tiers:
            offered = " or ".join(self.tiers)
            raise UsageError(f"--tier {tier}: {self.model} has no such tier here.\nUse --tier {offered}.")

    def require_all(self) -> None:
        """Refuses a model that these settings cannot ask."""
        self.require_tier(self.settings.tier)
        self.price()
        self.require_key()

    # Money

    def terms(self) -> Terms:
        return Terms(self.price_list, discounts="batch" in self.tiers)

    def is_free(self) -> bool:
        return False

    def given_prices(self) -> Sequence[str]:
        return self.settings.price

    def price(self) -> Price:
        if card := given_card(self.model, self.terms(), self.given_prices()):
            return Price(card)
        if self.is_free():
            return Price(FREE)
        if price := Price.listed(self.model.name, self.terms()):
            return price
        raise UsageError(no_price(self.model))

    # Calls

    def client(self) -> Client:
        raise NotImplementedError

    def batches(self) -> Batches:
        """Asked only of a provider with that tier."""
        raise NotImplementedError

    def searching_client(self) -> Client:
        """One that obeys `Request.searches`. Asked only of a provider with no `why_no_search`."""
        raise NotImplementedError

    def advice(self, message: str) -> str | None:
        """The way out of an error that only this service gives, and that every call would get."""
        return None


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        whole = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return whole and url.isprintable() and " " not in url
