"""API keys: read from the environment, and kept out of everything that is shown or stored."""

import os
import re
from functools import lru_cache
from urllib.parse import quote

from drb_async.errors import UsageError

SECRETS = {"JINA_API_KEY"}  # the variables to blank: each provider's joins them, and any that `key` reads
_QUOTED = 400  # characters of a service's own words
# What a .env file, a Windows line end or a paste from a web page leaves around a value.
_WRAPPING = " \t\r\n\"'`‘’“”\u00a0\u200b\ufeff"
_HALF_HIDDEN = r"\bsk-[\w-]{0,40}\*{3,}[\w-]*"  # how OpenAI echoes a wrong key
_URL_PASSWORD = r"(?<=://)[^/\s:@]{0,200}:[^/\s@]{1,200}(?=@)"


def variable(name: str) -> str | None:
    """An environment variable without stray white space and quotes. An empty one is not set."""
    return os.environ.get(name, "").strip(_WRAPPING) or None


def key(name: str) -> str | None:
    SECRETS.add(name)
    value = variable(name)
    # An HTTP library would refuse such a header with an error that quotes it.
    if value and not re.fullmatch(r"[!-~]+", value):
        raise UsageError(
            f"{name} has a space, a line break or a character that no key has inside it.\n"
            "Copy the key again, and set the variable to the key alone."
        )
    return value


def without_keys(text: str) -> str:
    return _secrets(tuple(map(variable, sorted(SECRETS)))).sub("[key]", text)


def quoted(words: str) -> str:
    """On one line, fit for a terminal. Keys go first, since the cut could leave half of one."""
    start = without_keys(words[: 50 * _QUOTED])[: 5 * _QUOTED]
    line = " ".join("".join(c if c.isprintable() else " " for c in start).split())
    return line if len(line) <= _QUOTED else f"{line[:_QUOTED]}…"


@lru_cache(maxsize=1)
def _secrets(values: tuple[str | None, ...]) -> re.Pattern[str]:
    parts = {part for value in values if value for part in value.split()}
    forms = {form for part in parts for form in (part, quote(part, safe="", errors="replace"))}
    # Local servers take dummy keys such as "x", which must not be blanked inside every word.
    patterns = [
        re.escape(form) if len(form) >= 8 else rf"(?<!\w){re.escape(form)}(?!\w)"
        for form in sorted(forms, key=len, reverse=True)
    ]
    return re.compile("|".join([*patterns, _HALF_HIDDEN, _URL_PASSWORD]))
