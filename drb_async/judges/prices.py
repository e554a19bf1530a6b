"""What a call cost, and the most that it can cost. Money is in micro-dollars, rounded up.

The worst case takes a token for each byte of input, the whole output limit, and the most expensive model that
has answered to the name. The cost goes by the reply's own counts, tier and model.
"""

import time
from datetime import UTC, datetime

from drb_async.judges.makers import is_only_sold
from drb_async.judges.rates import Card, Rates, Terms, listed_card
from drb_async.judges.tokens import most_tokens
from drb_async.judges.wire import Request
from drb_async.records.calls import MICRO, Tier, Usage
from drb_async.records.scores import Model

FREE: Card = {tier: [Rates(-1, 0, 0, 0, 0, 0)] for tier in ("standard", "flex", "batch")}
_HOUR = 3600
# OpenAI's stated limit on the context of a model that searches, whatever the model's own window.
_SEARCH_WINDOW = 128_000


class Price:
    def __init__(self, card: Card, name: str = "", terms: Terms | None = None) -> None:
        """A listed price has the name and terms under which it is looked up again."""
        self._name, self._terms, self._headroom = name, terms, terms.headroom if terms else 1
        self._own = card
        self._answerers: dict[str, Card] = {}
        self._possible = [card]  # grows when another model answers to this name
        self._hour = time.time() // _HOUR

    @classmethod
    def listed(cls, name: str, terms: Terms) -> "Price | None":
        card = listed_card(name, terms, _now())
        return cls(card, name, terms) if card else None

    def cost(self, usage: Usage, tier: Tier, answered_by: str = "") -> int:
        """`tier` is the one that the reply names."""
        rates = _rates(self._card(answered_by), tier, usage.tokens_in)
        cached = min(usage.cached, usage.tokens_in)
        written = min(usage.cache_write, usage.tokens_in - cached)
        fresh = usage.tokens_in - cached - written
        reading = fresh * rates.input + cached * rates.cached + written * rates.cache_write
        return _total(rates, reading, usage.tokens_out, usage.searches)

    def worst_case(self, request: Request, tier: Tier) -> int:
        # After each tool call the model reads its context again, and may be billed for all of it.
        tokens_in = most_tokens(request) + request.searches * _SEARCH_WINDOW
        return self.bound(tokens_in, request.max_output, tier, request.searches)

    def bound(self, tokens_in: int, tokens_out: int, tier: Tier, searches: int = 0) -> int:
        """The most that a call within these counts can cost. Flex may be served at the standard price."""
        self._follow_the_clock()
        most = 0
        for card in self._possible:
            rates = _rates(card, "batch" if tier == "batch" else "standard", tokens_in)
            reading = tokens_in * max(rates.input, rates.cache_write, rates.cached)
            most = max(most, _total(rates, reading, tokens_out, searches))
        return most * self._headroom

    def misses_a_bill(self, answered_by: str) -> bool:
        """The server was taken to be the user's own, and a model that is only sold has answered."""
        return self._own is FREE and is_only_sold(answered_by)

    def ceiling(self) -> tuple[float, float]:
        """Dollars per million input and output tokens, above which `bound` would not hold."""
        rates = self._own["standard"][-1]
        return rates.input * self._headroom / MICRO, rates.output * self._headroom / MICRO

    def _card(self, answered_by: str) -> Card:
        self._follow_the_clock()
        if not (self._terms and answered_by):
            return self._own
        if (card := self._answerers.get(answered_by)) is None:
            card = self._answerers[answered_by] = self._look_up(answered_by)
        return card

    def _look_up(self, name: str) -> Card:
        card = (listed_card(name, self._terms, _now()) if self._terms else None) or self._own
        if card not in self._possible:
            self._possible.append(card)
        return card

    def _follow_the_clock(self) -> None:
        """Listed prices change at midnight UTC, and some by the hour."""
        if self._terms and (hour := time.time() // _HOUR) != self._hour:
            self._hour, self._answerers = hour, {}
            self._own = self._look_up(self._name)


def no_price(model: Model) -> str:
    return (
        f"{model} has no known price, so --budget could not hold.\n"
        f"Check the name, or give dollars per million tokens: --price {model.name}=INPUT/OUTPUT, "
        f"such as --price {model.name}=0.75/4.5, or =0/0 if it is free."
    )


def _now() -> datetime:
    return datetime.fromtimestamp(time.time(), UTC)


def _rates(card: Card, tier: Tier, tokens_in: int) -> Rates:
    for rates in card[tier]:
        if tokens_in > rates.above:
            break
    return rates


def _total(rates: Rates, reading: int, tokens_out: int, searches: int) -> int:
    return -(-(reading + tokens_out * rates.output + searches * rates.search + rates.call) // MICRO)
