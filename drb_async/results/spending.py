"""Where the money went, as tables for the terminal and the viewer."""

from collections.abc import Mapping

from drb_async.results.display import NOTHING, Table, table
from drb_async.store.status import Charge

_LEGEND = (
    "Attempts: calls to a model, with retries. Cached input: the share of input tokens that the provider "
    "had in its cache, which cost less."
)


def spending_table(kind: str, charges: Mapping[str, Charge]) -> Table:
    unsettled = any(charge.unsettled_usd for charge in charges.values())
    columns = (kind, "Attempts", "Spent", *["Unknown or reserved"] * unsettled, "Cached input")
    rows = [
        (
            name or "(all agents)",
            f"{charge.attempts:,}",
            dollars(charge.usd - charge.unsettled_usd),
            *[f"up to {dollars(charge.unsettled_usd)}"] * unsettled,
            NOTHING if charge.cached_share is None else f"{charge.cached_share:.0%}",
        )
        for name, charge in charges.items()
    ]
    return table(f"Spending by {kind.lower()}", columns, rows, [_LEGEND])


def dollars(amount: float) -> str:
    return "<$0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"
