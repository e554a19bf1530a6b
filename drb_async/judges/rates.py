"""Price lists: what genai-prices or the user says a token costs, in whole numbers."""

import math
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any

from msgspec import Struct, structs

from drb_async.errors import UsageError
from drb_async.records.calls import MICRO, Tier
from drb_async.records.scores import Model

_SEARCH = Decimal(35)  # dollars a thousand where the list gives none: the highest that we know
_CONTEXTS: dict[Tier, dict[str, str]] = {
    "standard": {},
    "flex": {"service_tier": "flex"},
    "batch": {"processing": "batch"},
}
_SNAPSHOT = re.compile(r"(-preview)?(-latest|-\d{3,4}|-\d{8}|-\d{4}-\d\d-\d\d|-\d\d-\d\d|-\d\d-\d{4})?$")
_NUMBER = r"\s*\$?(\d{1,6}(?:\.\d*)?|\.\d+)\s*"


class Rates(Struct, frozen=True):
    """Millionths of a micro-dollar for one token, one search or one call."""

    above: int  # a longer prompt than this pays these rates on all its tokens
    input: int
    cached: int
    cache_write: int
    output: int
    search: int
    call: int = 0


class Terms(Struct, frozen=True):
    """How one provider sells one model."""

    price_list: str | None  # its id in genai-prices
    discounts: bool  # flex and batch cost half
    charges_for_cache_writes: bool = False
    headroom: int = 1  # how many times the listed price a call may cost


Card = dict[Tier, list[Rates]]  # longest prompts first


def given_card(model: Model, terms: Terms, given: Sequence[str]) -> Card | None:
    """The last --price for this model. Every entry is checked, so that a mistyped one is never ignored."""
    card = None
    for entry in given:
        found = re.fullmatch(rf"(.+)={_NUMBER}/{_NUMBER}(?:/{_NUMBER})?", entry, re.ASCII)
        if not found:
            raise UsageError(
                f"--price {entry}: this is not MODEL=INPUT/OUTPUT or MODEL=INPUT/OUTPUT/CACHED.\n"
                "Give dollars per million tokens, as in --price gpt-5.5=5/30/0.5."
            )
        if found[1].strip().lower() in (model.name.lower(), str(model).lower()):
            fresh, output, cached = (_whole(Decimal(n or found[2])) for n in found.groups()[1:])
            write = math.ceil(fresh * 1.25) if terms.charges_for_cache_writes else fresh
            standard = [Rates(-1, fresh, cached, write, output, _whole(_SEARCH * 1000))]
            card = _with_discounts(terms, {"standard": standard})
    return card


def listed_card(name: str, terms: Terms, when: datetime) -> Card | None:
    from genai_prices.data_snapshot import get_snapshot

    if not terms.price_list:
        return None
    name = name.lower()
    try:
        _, info = get_snapshot().find_provider_model(name, None, terms.price_list, None)
    except LookupError:
        return None
    # The list matches some names by prefix, which would price a new, more expensive model as its forerunner.
    if not {name, _SNAPSHOT.sub("", name, count=1)} & {info.id, *_names(info.match)}:
        return None
    standard = info.get_prices(when)
    if not (standard.input_mtok and standard.output_mtok):
        return None
    prices = {tier: info.get_prices(when, context) for tier, context in _CONTEXTS.items()}
    # For a tier that it does not know, the list answers with the standard price.
    known = {tier: _steps(price) for tier, price in prices.items() if tier == "standard" or price != standard}
    return _with_discounts(terms, known)


def _with_discounts(terms: Terms, card: Card) -> Card:
    standard = card["standard"]
    if not terms.discounts:
        return {"batch": standard, "flex": standard, **card}
    # Input and output always halve. Cached input does on some models only, so it is left as it is.
    halved = [
        structs.replace(
            r, input=-(-r.input // 2), output=-(-r.output // 2), cache_write=-(-r.cache_write // 2)
        )
        for r in standard
    ]
    batch = card.get("batch", halved)
    return {"batch": batch, "flex": batch, **card}


def _names(clause: Any) -> Iterator[str]:
    for part in getattr(clause, "or_", None) or getattr(clause, "and_", ()):
        yield from _names(part)
    yield from (getattr(clause, field) for field in ("equals", "starts_with") if hasattr(clause, field))


def _steps(price: Any) -> list[Rates]:
    fresh = price.input_mtok
    columns = (
        fresh,
        fresh if price.cache_read_mtok is None else price.cache_read_mtok,
        price.cache_write_mtok or fresh,
        price.output_mtok,
    )
    fees = [_whole(1000 * fee) for fee in (price.web_searches_kcount or _SEARCH, price.requests_kcount or 0)]
    starts = {-1, *(step.start for column in columns for step in getattr(column, "tiers", ()))}
    return [Rates(s, *(_at(column, s) for column in columns), *fees) for s in sorted(starts, reverse=True)]


def _at(column: Any, start: int) -> int:
    reached = [step.price for step in getattr(column, "tiers", ()) if step.start <= start]
    return _whole(reached[-1] if reached else getattr(column, "base", column))


def _whole(dollars_a_million: Decimal | int) -> int:
    return math.ceil(dollars_a_million * MICRO)
