"""Google's Gemini API."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar

from drb_async.judges.prompts import Schema, rewritten
from drb_async.judges.providers.provider import ErrorKind, Provider, Size
from drb_async.judges.wire import Batches, Client, Request
from drb_async.records.scores import Effort

_BUDGETS = {"none": 0, "minimal": 512, "low": 1024, "medium": 8192, "high": 24_576}


class Gemini(Provider):
    title = "Gemini"
    key_variable = "GEMINI_API_KEY"
    url_variable = "GOOGLE_GEMINI_BASE_URL"
    default_url = "https://generativelanguage.googleapis.com/"
    tiers = ("standard", "flex", "batch")
    price_list = maker = "google"
    default_models: ClassVar[Mapping[Size, str]] = {
        "small": "gemini-3.5-flash-lite",
        "large": "gemini-3.1-pro-preview",
    }
    unknown_model_label = "not_found"
    why_no_search = "Gemini's search takes no limit on its calls, so neither --depth nor --budget could hold"
    wording: ClassVar[Mapping[ErrorKind, str]] = {
        # The first is all that it may say of a schema that is too complex.
        "bad_format": r"^request contains an invalid argument\.?$|too many states",
        "daily_quota": r"^\w*perday[\w-]*=",
        "no_credit": r"^[\w-]+=0$|credits are depleted|(monthly|project) spend(ing)? cap",
        "bad_key": r"api_key_invalid|api key (not valid|expired)",
        # Our schemas grow with the item, so a smaller one may have few enough states.
        "too_long": r"input token count.{0,40}exceeds|payload size exceeds|too many states",
        "bad_model": r"unexpected model name",
        "bad_setting": r"failed_precondition|thinking[_ ]?(level|budget|config)|json mode|unknown name"
        r"|developer instruction",
    }

    def spelled(self) -> str:
        return super().spelled().removeprefix("models/")

    def reasons(self) -> bool | None:
        if (generation := self.generation("gemini")) > (0, 0):
            return generation >= (2, 5)
        return True if re.match(r"(.*/)?gemini-[a-z-]+-latest", self.model.name.lower()) else None

    def efforts_lacking(self) -> tuple[Effort, ...]:
        return ("xhigh", "max") if self.generation("gemini") == (2, 5) else ("none", "max")

    def body(self, request: Request) -> dict[str, Any]:
        config: dict[str, Any] = {"maxOutputTokens": request.max_output}
        if request.schema or request.json_mode:
            config["responseMimeType"] = "application/json"
        if request.schema:
            config["responseJsonSchema"] = rewritten(request.schema, _plain)
        if (effort := self.model.effort) and self.generation("gemini") == (2, 5):
            # Thoughts count toward the output limit, so they must leave enough for the answer.
            most = max(request.max_output // 2, _BUDGETS["minimal"])
            config["thinkingConfig"] = {"thinkingBudget": min(_BUDGETS[effort], most)}
        elif effort:
            config["thinkingConfig"] = {"thinkingLevel": effort.upper()}
        turn = {"role": "user", "parts": [{"text": request.shared + request.prompt}]}
        system = {"systemInstruction": {"parts": [{"text": request.system}]}} if request.system else {}
        return {"contents": [turn], "generationConfig": config, **system}

    def client(self) -> Client:
        from drb_async.judges.providers.gemini.client import GeminiClient

        return GeminiClient(self)

    def batches(self) -> Batches:
        from drb_async.judges.providers.gemini.batches import GeminiBatches

        return GeminiBatches(self)


def _plain(node: Schema) -> Schema:
    """Gemini refuses a `$ref` with ordinary keys beside it, and takes no bound on a string's length."""
    return {k: v for k, v in node.items() if k != "maxLength" and ("$ref" not in node or k.startswith("$"))}


PROVIDER = Gemini
