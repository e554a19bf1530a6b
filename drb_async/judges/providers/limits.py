"""Rate limits, as replies state them."""

import math
import re
from collections.abc import Mapping

from drb_async.hub.pace import retry_after
from drb_async.records.calls import RateLimits

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_PART = re.compile(r"(\d{1,9}(?:\.\d+)?)(ms|s|m|h)")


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
