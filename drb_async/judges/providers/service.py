"""Where a provider is, and what it offers."""

from urllib.parse import urlsplit

from msgspec import Struct

from drb_async import keys
from drb_async.errors import UsageError
from drb_async.records.calls import Tier
from drb_async.records.identity import digest
from drb_async.records.scores import Family


class Service(Struct, frozen=True, kw_only=True):
    title: str
    key_variable: str
    url_variable: str
    default_url: str | None  # None: the user's own server, which may need no key
    tiers: tuple[Tier, ...]
    price_list: str | None  # its id in genai-prices
    judges: dict[Family, str]  # the models used when its key is the first one set
    account_variables: tuple[str, ...] = ()  # those that choose among the accounts of one key

    def key(self) -> str | None:
        return keys.key(self.key_variable)

    def account(self, salt: str) -> str:
        """Differs whenever the account may, and does not reveal the key."""
        return digest(salt, self.url(), self.key(), *map(keys.variable, self.account_variables))

    def url(self) -> str:
        url = keys.variable(self.url_variable) or self.default_url
        if url is None or not _is_address(url):
            cause = "is not an http or https address" if url else "is not set"
            example = self.default_url or "http://localhost:8080/v1"
            raise UsageError(
                f"{self.url_variable} {cause}.\nSet it to the address of {self.title}, such as {example}."
            )
        return url


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        whole = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return whole and url.isprintable() and " " not in url


# In the order in which their keys choose the default judges.
SERVICES = {
    "openai": Service(
        title="OpenAI",
        key_variable="OPENAI_API_KEY",
        url_variable="OPENAI_BASE_URL",
        default_url="https://api.openai.com/v1",
        tiers=("standard", "flex", "batch"),
        price_list="openai",
        judges={"citations": "gpt-5.4-mini", "race": "gpt-5.5"},
        account_variables=("OPENAI_ORG_ID", "OPENAI_PROJECT_ID"),
    ),
    "gemini": Service(
        title="Gemini",
        key_variable="GEMINI_API_KEY",
        url_variable="GOOGLE_GEMINI_BASE_URL",
        default_url="https://generativelanguage.googleapis.com/",
        tiers=("standard", "flex", "batch"),
        price_list="google",
        judges={"citations": "gemini-3.5-flash-lite", "race": "gemini-3.1-pro-preview"},
    ),
    "openrouter": Service(
        title="OpenRouter",
        key_variable="OPENROUTER_API_KEY",
        url_variable="OPENROUTER_BASE_URL",
        default_url="https://openrouter.ai/api/v1",
        tiers=("standard", "flex"),
        price_list="openrouter",
        judges={"citations": "openai/gpt-5.4-mini", "race": "openai/gpt-5.5"},
    ),
    "compatible": Service(
        title="your server",
        key_variable="OPENAI_API_KEY",
        url_variable="OPENAI_BASE_URL",
        default_url=None,
        tiers=("standard",),
        price_list=None,
        judges={},
    ),
}
