"""Anthropic's Claude API."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar

from msgspec.structs import replace

from drb_async.judges.prompts import with_bounds_in_words
from drb_async.judges.providers.provider import ErrorKind, Provider, Size
from drb_async.judges.rates import Terms
from drb_async.judges.wire import Batches, Client, Request
from drb_async.records.scores import Effort


class Anthropic(Provider):
    title = "Anthropic"
    key_variable = "ANTHROPIC_API_KEY"
    url_variable = "ANTHROPIC_BASE_URL"
    default_url = "https://api.anthropic.com"
    tiers = ("standard", "batch")
    price_list = maker = "anthropic"
    default_models: ClassVar[Mapping[Size, str]] = {"small": "claude-haiku-5-5", "large": "claude-opus-5-6"}
    wording: ClassVar[Mapping[ErrorKind, str]] = {
        "bad_format": r"grammar|output_config\.format|output_format",
        "no_credit": r"credit balance is too low|reached your specified (\w+ )?api usage limits",
        "too_long": r"request_too_large|exceed context limit",
        "refused": r"content filtering policy",
        "bad_model": r"^model: ",
        "bad_setting": r"output_config|adaptive thinking|thinking\.type|effort parameter",
    }

    def reasons(self) -> bool | None:
        """Before 4.6, thinking took a budget and no effort."""
        found = re.match(r"claude-(?:[a-z]+-)?(\d+)(?:-(\d\d?)\b)?", self.model.name.lower())
        return (int(found[1]), int(found[2] or 0)) >= (4, 6) if found else None

    def efforts_lacking(self) -> tuple[Effort, ...]:
        return ("minimal",)

    def terms(self) -> Terms:
        return replace(super().terms(), charges_for_cache_writes=True)

    def body(self, request: Request) -> dict[str, Any]:
        # Only the shared part is written to the cache: a write costs more than a plain read.
        shared = [{"type": "text", "text": request.shared, "cache_control": {"type": "ephemeral"}}]
        content = [*(shared if request.shared else ()), {"type": "text", "text": request.prompt}]
        body: dict[str, Any] = {
            "model": self.model.name,
            "max_tokens": request.max_output,
            "messages": [{"role": "user", "content": content}],
        }
        output: dict[str, Any] = {}
        if request.system:
            body["system"] = request.system
        if request.schema:
            output["format"] = {"type": "json_schema", "schema": with_bounds_in_words(request.schema)}
        if self.model.effort == "none":
            body["thinking"] = {"type": "disabled"}
        elif self.model.effort:
            body["thinking"], output["effort"] = {"type": "adaptive"}, self.model.effort
        return body | {"output_config": output} if output else body

    def client(self) -> Client:
        from drb_async.judges.providers.anthropic.messages import Messages

        return Messages(self)

    def batches(self) -> Batches:
        from drb_async.judges.providers.anthropic.batches import MessageBatches

        return MessageBatches(self)


PROVIDER = Anthropic
