"""The hard cap."""

import asyncio
from collections.abc import Sequence
from itertools import count

from drb_async.errors import Cause, Unfinished
from drb_async.records.calls import MICRO, Attempt, Batch, Bill, Spending
from drb_async.store import batches, ledger
from drb_async.store.writer import Writer

# Of what is left of the cap, the most that one outsized report may take from the others.
SHARE_OF_ONE = 1 / 2


class Ledger:
    """Money is reserved, at its worst case, before a request is sent, and settled after.

    The totals change at once and their rows are committed in the same order, so the stored total never
    passes the cap either. Nothing may be sent until its reservation's commit has been awaited.
    """

    def __init__(self, writer: Writer, cap: int, spending: Spending, last_id: int) -> None:
        self.cap = cap
        self.spending = spending
        self.has_had_batches = False  # if not, no call need look for its arrival
        self._writer = writer
        self._ids = count(last_id + 1)

    @classmethod
    async def open(cls, writer: Writer, cap: int) -> "Ledger":
        last_id = await writer.run(ledger.recover)
        opened = cls(writer, cap, await writer.run(ledger.spending), last_id)
        opened.has_had_batches = await writer.run(batches.any_arrivals)
        return opened

    @property
    def unspent(self) -> int:
        """What is left of the cap, reservations included."""
        return self.cap - self.spending.settled - self.spending.unknown

    def fits(self, amount: int) -> bool:
        return not amount or self.spending.total + amount <= self.cap

    def reserve(self, attempt: Attempt) -> tuple[int, asyncio.Future[None]]:
        id = self._hold(attempt)
        committed = self._writer.run(ledger.reserve, id, attempt)
        if attempt.worst_case:
            self._writer.make_durable()
        return id, committed

    def reserve_batch(
        self, batch: Batch, attempts: Sequence[Attempt]
    ) -> asyncio.Future[list[tuple[str, str]]]:
        """Resolves to the batch's (key, request) lines."""
        lines = self._writer.run(batches.begin, batch, {self._hold(one): one for one in attempts})
        self._writer.make_durable()
        return lines

    def _hold(self, attempt: Attempt) -> int:
        """Takes the money, and returns the id of the row that the caller must commit."""
        if not self.fits(attempt.worst_case):
            raise ValueError("a reservation past the cap")
        now = self.spending
        self.spending = Spending(now.settled, now.unknown, now.reserved + attempt.worst_case)
        return next(self._ids)

    def settle(self, id: int, reserved: int, bill: Bill, reply: str | None) -> asyncio.Future[None]:
        self._charge(reserved, bill)
        return self._writer.run(ledger.settle, id, bill, reply)

    def settle_lines(self, lines: Sequence[tuple[int, int, Bill, str | None]]) -> asyncio.Future[None]:
        """Batch lines as (id, reserved, bill, what arrived)."""
        self.has_had_batches = True
        for _, reserved, bill, _ in lines:
            self._charge(reserved, bill)
        return self._writer.run(batches.settle_lines, [(id, bill, outcome) for id, _, bill, outcome in lines])

    def _charge(self, reserved: int, bill: Bill) -> None:
        now = self.spending
        # A call whose outcome is unknown may still be billed, so it keeps its reservation.
        settled, unknown = (0, reserved) if bill.cost is None else (bill.cost, 0)
        self.spending = Spending(now.settled + settled, now.unknown + unknown, now.reserved - reserved)


def too_expensive(cost: int, unspent: int) -> Unfinished | None:
    return over_its_share(cost) if cost > SHARE_OF_ONE * max(0, unspent) else None


def over_its_share(cost: int) -> Unfinished:
    share = f"it takes ${cost / SHARE_OF_ONE / MICRO:,.2f} left in the budget"
    return Unfinished(Cause.TOO_EXPENSIVE, f"it may cost ${cost / MICRO:,.2f}, so {share}")
