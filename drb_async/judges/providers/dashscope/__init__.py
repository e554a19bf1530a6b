"""Alibaba's Model Studio, which serves Qwen."""

from collections.abc import Mapping
from typing import ClassVar

from drb_async.judges.providers.openai import ChatProvider
from drb_async.judges.providers.provider import ErrorKind


class DashScope(ChatProvider):
    title = "DashScope"
    key_variable = "DASHSCOPE_API_KEY"
    url_variable = "DASHSCOPE_BASE_URL"
    default_url = "https://dashscope-intl.aliyuncs.com/compatible-mode/v1"
    takes_entry, takes_schemas = True, False
    wording: ClassVar[Mapping[ErrorKind, str]] = {
        # Its limit on tokens a minute has OpenAI's words for an empty account. Only the link differs.
        "busy": r"^(?!free ).*#token-limit",
        "no_credit": r"^arrearage$|freetieronly|free allocated quota",
        "too_long": r"range of input length",
        "refused": r"data_?inspection_?failed",
    }


PROVIDER = DashScope
