"""A service's JSON, and the rate limits that it states, as records."""

import math
import re
from collections.abc import Mapping
from typing import Annotated, TypeVar

import msgspec

from drb_async.hub.pace import retry_after
from drb_async.records.calls import RateLimits

T = TypeVar("T")
# A negative count would pay money back into the ledger, and a huge one would not fit its column.
Count = Annotated[int, msgspec.Meta(ge=0, le=10**10)]
_ESCAPE = re.compile(
    r"\\\\|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|(\\u[dD][89a-fA-F][0-9a-fA-F]{2})"
)

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_PART = re.compile(r"(\d{1,9}(?:\.\d+)?)(ms|s|m|h)")


def decode(body: bytes | str, shape: type[T]) -> T | None:
    """None when the body is not JSON of that shape."""
    text = body if isinstance(body, str) else body.decode(errors="replace")
    try:
        return msgspec.json.decode(mend(text), type=shape, strict=False)
    except (msgspec.DecodeError, RecursionError):
        return None


def mend(json: str) -> str:
    """Replaces escaped halves of an emoji, for which msgspec would refuse a whole paid reply."""
    if "\\ud" not in json and "\\uD" not in json:
        return json
    return _ESCAPE.sub(lambda found: "\\ufffd" if found[1] else found[0], json)


def from_headers(headers: Mapping[str, str]) -> RateLimits:
    stated = {name.lower(): value for name, value in headers.items()}
    tokens = (positive(stated.get(f"x-ratelimit-limit-{kind}")) for kind in ("tokens", "project-tokens"))
    return RateLimits(
        requests_per_minute=positive(stated.get("x-ratelimit-limit-requests")),
        tokens_per_minute=min(filter(None, tokens), default=None),
        retry_after=retry_after(stated),
    )


def duration(text: str) -> float | None:
    """Seconds in the likes of 6m0s, 39s and 120ms."""
    return sum(float(number) * _UNITS[unit] for number, unit in _PART.findall(text)) or None


def positive(value: str | float | None) -> float | None:
    """Gateways send 0 and -1 for "no limit"."""
    try:
        number = float(value or 0)
    except ValueError:
        return None
    return number if 0 < number < math.inf else None
