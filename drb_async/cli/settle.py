"""`settle`."""

from typing import Any

from drb_async.cli.screen import show
from drb_async.config import dollar_amount, load_settings
from drb_async.errors import UsageError
from drb_async.records.calls import MICRO
from drb_async.store import file, ledger

_CENT = MICRO // 100  # bills are rounded to it


def settle(options: dict[str, Any]) -> int:
    billed = round(dollar_amount(options.pop("billed"), "The bill") * MICRO)
    out = load_settings(options).out
    with file.reading(out):
        pass  # refuses a folder that holds no run
    with file.changing(out) as db:
        ledger.recover(db)
        before = ledger.spending(db)
        if not before.unknown:
            show(f"{before}. No call's outcome is unknown, so there is nothing to release.")
            return 0
        least, most = before.settled, before.settled + before.unknown
        if not least - _CENT <= billed <= most + _CENT:
            raise UsageError(
                f"{out} has {before}, so its bill is ${least / MICRO:,.2f} to ${most / MICRO:,.2f}.\n"
                "Give the whole bill for this folder alone. A provider may take hours to show all of it."
            )
        ledger.settle_unknown(db, min(1, max(0, billed - least) / before.unknown))
        after = ledger.spending(db)
    show(f"Released ${(before.total - after.total) / MICRO:,.2f}. The budget now counts {after}.")
    if (out / "summary.json").exists():
        from drb_async.results.outputs import write_outputs

        write_outputs(out)
    return 0
