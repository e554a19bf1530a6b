"""OpenAI, and the chat completions that other services copy from it."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar
from urllib.parse import quote

from msgspec.structs import replace

from drb_async.judges.prompts import with_bounds_in_words
from drb_async.judges.providers.provider import ErrorKind, Provider, Size
from drb_async.judges.rates import Terms
from drb_async.judges.wire import Batches, Client, Failure, Reply, Request
from drb_async.records.calls import Tier
from drb_async.records.identity import digest
from drb_async.records.scores import Model
from drb_async.settings import ProviderEntry, Settings

_EXPLICIT = {"mode": "explicit"}


class ChatProvider(Provider):
    """Any service that speaks chat completions."""

    limit_field = "max_tokens"  # Ollama and many others know the output limit only by its old name
    check_path = "/models"  # free, and refuses a wrong key
    states_cost = False

    def __init__(self, model: Model, settings: Settings) -> None:
        super().__init__(model, settings)
        self.entry = settings.providers.get(model.provider, ProviderEntry())
        self.key_variable = self.entry.key_env or self.key_variable
        if self.entry.base_url:
            self.url_variable = f"base_url of [providers.{model.provider}]"

    def given_url(self) -> str | None:
        return self.entry.base_url or super().given_url()

    def endpoint(self) -> object:
        extra = json.dumps(self.entry.extra_body, sort_keys=True)
        return (super().endpoint(), extra) if self.entry.extra_body else super().endpoint()

    def given_prices(self) -> Sequence[str]:
        own = self.entry.price
        by_model = own if isinstance(own, dict) else {self.model.name: own} if own else {}
        return [*(f"{name}={price}" for name, price in by_model.items()), *super().given_prices()]

    def body(self, request: Request, tier: Tier) -> dict[str, Any]:
        """Leaves out whatever is unused, since newer models reject even a null."""
        system = [{"role": "system", "content": request.system}] if request.system else []
        turn = {"role": "user", "content": request.shared + request.prompt}
        body: dict[str, Any] = {"model": self.model.name, "messages": [*system, turn]}
        body[self.limit_field] = request.max_output
        if self.model.effort:
            body["reasoning_effort"] = self.model.effort
        if request.schema:
            is_claude = "claude" in self.model.name.lower()
            schema = with_bounds_in_words(request.schema) if is_claude else request.schema
            form = {"name": "reply", "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": form}
        elif request.json_mode:
            body["response_format"] = {"type": "json_object"}
        if tier == "flex":
            body["service_tier"] = "flex"
        return self.entry.extra_body | body

    def adapts(self, body: dict[str, Any], message: str) -> bool:
        """True if the service has refused this body for a field that later ones will spell its way."""
        # Azure's reasoning models know the output limit only by its new name.
        if wanted := OpenAI.limit_field in message and OpenAI.limit_field not in body:
            self.limit_field = OpenAI.limit_field
        return wanted

    def vetted(self, request: Request, reply: Reply, raw: bytes) -> Reply | Failure:
        """A last look at a reply, for a service that may answer what it was not asked."""
        return reply

    def client(self) -> Client:
        from drb_async.judges.providers.openai.chat import Chat

        return Chat(self)


class GptProvider(ChatProvider):
    """A service that sells OpenAI's models, with their effort and their cache."""

    def reasons(self) -> bool | None:
        name = self.model.name.lower().rpartition("/")[2]
        if (gpt := self.generation("gpt")) > (0, 0):
            return gpt >= (5, 0) and "-chat" not in name
        return True if re.match(r"o\d|gpt-oss", name) else None

    def terms(self) -> Terms:
        return replace(super().terms(), charges_for_cache_writes=self.generation("gpt") >= (5, 6))

    def body(self, request: Request, tier: Tier) -> dict[str, Any]:
        body = super().body(request, tier)
        if request.shared:
            body["prompt_cache_key"] = digest(request.system, request.shared)
        if self.terms().charges_for_cache_writes:
            body["prompt_cache_options"] = _EXPLICIT  # with no breakpoint, nothing is written
            if request.shared:
                prefix = {"type": "text", "text": request.shared, "prompt_cache_breakpoint": _EXPLICIT}
                body["messages"][-1]["content"] = [prefix, {"type": "text", "text": request.prompt}]
        return body


class OpenAI(GptProvider):
    title = "OpenAI"
    key_variable = "OPENAI_API_KEY"
    url_variable = "OPENAI_BASE_URL"
    default_url = "https://api.openai.com/v1"
    account_variables = ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID")
    tiers: tuple[Tier, ...] = ("standard", "flex", "batch")
    price_list = maker = "openai"
    default_models: ClassVar[Mapping[Size, str]] = {"small": "gpt-5.4-mini", "large": "gpt-5.5"}
    why_no_search = ""
    limit_field = "max_completion_tokens"
    wording: ClassVar[Mapping[ErrorKind, str]] = {
        "cut_off": r"could not finish the message|output limit was reached",
        "bad_format": r"response_format|schema|json.{0,3}(mode|object)",
        "daily_quota": r"per day \([rt]pd\)",
        "no_credit": r"insufficient_quota|credit_balance_exhausted|billing_\w+"
        r"|\w+_(spend|usage)_limit_exceeded",
        "bad_key": r"invalid_api_key",
        "too_long": r"context_length_exceeded|string_above_max_length|^request too large|too many enum",
        "refused": r"content_filter|content_policy_violation|invalid_prompt|was flagged|(cyber|bio)_policy",
        "bad_model": r"model_not_found|invalid model",
        "bad_setting": r"unsupported_(parameter|value)|unknown_parameter|unrecognized request argument|schema"
        r"|response_format|reasoning[_. ]effort|service_?tier|prompt_cache"
        r"|max_?(completion_|output_?)?tokens",
    }

    def __init__(self, model: Model, settings: Settings) -> None:
        super().__init__(model, settings)
        self.check_path = f"/models/{quote(model.name, safe=':', errors='replace')}"
        if self.generation("gpt") >= (6, 2):
            self.tiers = ("standard", "batch")

    def body(self, request: Request, tier: Tier) -> dict[str, Any]:
        # Left out, these two follow the project's settings, and its tier may cost double.
        by_name = {"service_tier": "default"} if tier == "standard" else {}
        return super().body(request, tier) | {"store": False, **by_name}

    def batches(self) -> Batches:
        from drb_async.judges.providers.openai.batches import OpenAIBatches

        return OpenAIBatches(self)

    def searching_client(self) -> Client:
        from drb_async.judges.providers.openai.responses import Responses

        return Responses(self)


PROVIDER = OpenAI
