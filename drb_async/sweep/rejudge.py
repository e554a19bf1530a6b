"""Stored results by another method stay, until --rejudge pays to replace them."""

from sqlite3 import Connection

from msgspec.structs import replace

from drb_async.benchmarks import OnDownload
from drb_async.errors import UsageError
from drb_async.settings import Settings
from drb_async.store import file
from drb_async.sweep.agenda import agenda
from drb_async.sweep.intake import ReportSource
from drb_async.sweep.methods import Methods, as_stored
from drb_async.sweep.plan import QUICK_PLAN_REPORTS, make_plan
from drb_async.sweep.prepare import Prepared, pages_to_refetch, prepare


def prepare_or_refuse(
    db: Connection, settings: Settings, methods: Methods, source: ReportSource, on_download: OnDownload | None
) -> Prepared:
    """Replacing results takes --rejudge. To price that it is done, and the refusal undoes the transaction."""
    if not settings.rejudge and (kept := _with_nothing_left(db, settings, methods, source, on_download)):
        return kept
    prepared = prepare(db, settings, methods, source, on_download)
    if settings.rejudge or not methods.replaces:
        return prepared
    plan = make_plan(db, settings, prepared.scope, agenda(db, prepared.scope), QUICK_PLAN_REPORTS)
    dollars = f"about ${plan.dollars.low:,.2f} to ${plan.dollars.high:,.2f}"
    cost = f"{dollars}, or less where a stored reply still fits" if plan.dollars.high else "only time"
    raise UsageError(
        "\n".join(methods.replaces) + "\nThey stay as they are, and `report` shows them. "
        f"Add --rejudge to replace them, which keeps the pages and the ledger.\nThat would cost {cost}.\n"
        f"To keep both, pass another --out with --reuse {settings.out}."
    )


def _with_nothing_left(
    db: Connection, settings: Settings, methods: Methods, source: ReportSource, on_download: OnDownload | None
) -> Prepared | None:
    """An older method's results stay without a refusal while no new one would have to join them."""
    if not methods.replaces or settings.force or not (older := as_stored(db, methods)):
        return None
    undo = file.savepoint(db)
    prepared = prepare(db, settings, older, source, on_download)
    if agenda(db, prepared.scope, pages_to_refetch(db, settings, prepared.scope)):
        undo()
        return None
    stay = "Nothing is left to do, so they stay, and are labelled. --rejudge would pay to replace them."
    return replace(prepared, notices=["\n".join([*methods.replaces, stay]), *prepared.notices])
