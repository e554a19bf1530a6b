"""`status` and `settle`: what a run has done and spent."""

import time
from typing import Any

from msgspec.structs import replace

from drb_async.cli.screen import counts, duration, print_json, show
from drb_async.config import dollar_amount, load_settings
from drb_async.errors import UsageError
from drb_async.metrics.registry import title_of
from drb_async.records.calls import ABOUT_UNKNOWN, MICRO, Spending
from drb_async.results.display import Table, table
from drb_async.results.spending import spending_table
from drb_async.store import file, ledger
from drb_async.sweep.status import Status, read_status

_CENT = MICRO // 100  # bills are rounded to it


def status(options: dict[str, Any]) -> int:
    as_json = options.pop("json", False)
    now = read_status(load_settings(options).out)
    if as_json:
        print_json(now)
        return 0
    show(_state(now), _money(now), *[_progress(now)] * bool(now.finished))
    by_metric = {title_of(name): charge for name, charge in now.by_purpose.items()}
    kinds = {"Agent": now.by_agent, "Metric": by_metric, "Model": now.by_model}
    if spending := [spending_table(kind, charges) for kind, charges in kinds.items() if charges]:
        show(*(replace(one, footnotes=()) for one in spending[:-1]), spending[-1])
    tallies = {
        "Pages": now.pages,
        "Failed attempts": now.failed_attempts,
        "Begun but unfinished reports": now.unfinished,
    }
    if lines := [f"{title}: {counts(tally.items())}." for title, tally in tallies.items() if tally]:
        show("", *lines)
    if now.batches_out:
        show(f"Batches at the provider: {now.batches_out}. The same `run` command collects them.")
    return 0


def _state(now: Status) -> str:
    last = now.last_run
    if now.rewards:
        return f"This folder holds the cache and spending of rewards{', and is in use' * now.live}."
    if now.live:
        return (
            f"Running, for {duration(time.time() - last.started)}." if last and not last.ended else "Running."
        )
    if last is None:
        return "Imported results: nothing runs here." if now.imported else "Not running."
    if last.ended is None:
        return "The last run died before it ended. The same `run` command finishes it."
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(last.ended))
    return f"The last run ended at {when}, with exit status {last.exit_status}:\n{last.message}"


def _money(now: Status) -> str:
    spending = Spending.of_dollars(now.settled_usd, now.unknown_usd, now.reserved_usd)
    budget = "" if now.budget_usd is None else f", of a budget of ${now.budget_usd:,.2f}"
    return f"{spending}{budget}." + (f"\n{ABOUT_UNKNOWN}" if spending.unknown else "")


def _progress(now: Status) -> Table:
    rows = [
        (
            agent,
            *(f"{done[agent]:,}/{now.out_of[metric][agent]:,}" for metric, done in now.finished.items()),
            f"{now.left[agent]:,}",
        )
        for agent in now.reports
    ]
    note = "Left: reports that are not finished on every metric."
    return table("Finished reports", ("Agent", *map(title_of, now.finished), "Left"), rows, [note])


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
