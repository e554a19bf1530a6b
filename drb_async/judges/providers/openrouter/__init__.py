"""OpenRouter, which resells many makers' models through many hosts."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

from msgspec.structs import replace

from drb_async.errors import UsageError
from drb_async.judges.makers import maker
from drb_async.judges.providers.gemini import Gemini
from drb_async.judges.providers.openai import GptProvider
from drb_async.judges.providers.provider import ErrorKind, Size
from drb_async.judges.rates import Terms
from drb_async.judges.wire import Request
from drb_async.records.calls import Tier
from drb_async.records.scores import Model


class OpenRouter(GptProvider):
    title = "OpenRouter"
    key_variable = "OPENROUTER_API_KEY"
    url_variable = "OPENROUTER_BASE_URL"
    default_url = "https://openrouter.ai/api/v1"
    tiers = ("standard", "flex")
    price_list = "openrouter"
    default_models: ClassVar[Mapping[Size, str]] = {"small": "openai/gpt-5.4-mini", "large": "openai/gpt-5.5"}
    why_no_search = "we know of no bound on what its searches cost there, so --budget could not hold"
    check_path = "/key"  # it lists its models to anyone
    states_cost = True
    _own_effort_field = False
    wording: ClassVar[Mapping[ErrorKind, str]] = {
        "busy": r"in_flight_budget_exhausted",
        "daily_quota": r"free-models-per-day",
        "no_credit": r"payment_required|key limit exceeded",
        "bad_key": r"^authentication",
        "too_long": r"payload_too_large|string_too_long|(prompt|input) is too long",
        "refused": r"^refusal$|^moderation$|^request blocked",
        "bad_model": r"not a valid model",
    }

    def spelled(self) -> str:
        if "/" not in (name := super().spelled()):
            raise UsageError(
                f"{self.model}: OpenRouter's names start with the maker.\n"
                f"Write it as {self.model.provider}:{maker(name) or 'MAKER'}/{name}."
            )
        return name

    @classmethod
    def origin(cls, model: Model) -> str:
        return model.name.replace("google/", "gemini/", 1).replace("/", ":", 1)

    def reasons(self) -> bool | None:
        as_gpt = super().reasons()
        return Gemini(self.model, self.settings).reasons() if as_gpt is None else as_gpt

    def terms(self) -> Terms:
        # Its hosts of one model charge differently, and the bundled list lags behind them.
        return replace(super().terms(), headroom=2)

    def body(self, request: Request, tier: Tier) -> dict[str, Any]:
        body = super().body(request, tier) | self._routing
        if self.model.effort and (self._own_effort_field or not self.model.name.startswith("openai/")):
            body["reasoning"] = {"effort": body.pop("reasoning_effort")}  # which it translates for each maker
        return body

    def adapts(self, body: dict[str, Any], message: str) -> bool:
        # A host may be listed with only one of the two names for the effort.
        if wanted := "reasoning_effort" in body and self.advice(message) is not None:
            self._own_effort_field = True
        return wanted

    def advice(self, message: str) -> str | None:
        if "no endpoints" not in message.lower():
            return None
        return (
            "No host serves it with a JSON schema and this effort, within the price that the cap reserves. "
            f"Choose another model, or give today's price with --price {self.model.name}=INPUT/OUTPUT."
        )

    @cached_property
    def _routing(self) -> dict[str, object]:
        """Keeps it to hosts that obey the schema within our price, and from shortening a prompt."""
        most = dict(zip(("prompt", "completion"), self.price().ceiling(), strict=True))
        return {
            "provider": {"require_parameters": True, "max_price": most},
            "plugins": [{"id": "context-compression", "enabled": False}],
        }


PROVIDER = OpenRouter
