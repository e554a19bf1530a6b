"""One request through its tries: what each reply means, and what the next try changes."""

import logging
from collections.abc import Callable
from typing import Generic, TypeVar

from msgspec.structs import replace

from drb_async.errors import Cause, Unfinished
from drb_async.judges.prompts import plainer
from drb_async.judges.replies import read_reply
from drb_async.judges.tokens import MOST_OUTPUT
from drb_async.judges.wire import Failure, Reply, Request
from drb_async.keys import quoted
from drb_async.records.calls import Job

log = logging.getLogger(__name__)
T = TypeVar("T")

# How often one command tries a request that ends this way. Bad replies cost money; errors cost none.
TRIES = {Cause.PROVIDER: 6, Cause.GARBAGE: 3, Cause.REFUSED: 2}
LOST_ANSWERS = 3  # errors, such as a timeout, that may have been billed


class Question(Generic[T]):
    """A request, and what has come of it so far."""

    text: str
    answer: T

    def __init__(
        self,
        key: str,
        job: Job,
        request: Request,
        parse: Callable[[str], T],
        *,
        probe: bool = False,
        material: str = "",
    ) -> None:
        self._material = (material,) if material else (request.shared, request.prompt)
        self.key, self.job, self.request, self._parse, self.probe = key, job, request, parse, probe
        self.failures: list[Failure] = []
        self.plainness = 0

    def read(self, outcome: Reply | Failure) -> Failure | None:
        """Keeps the answer, or says what is wrong with it."""
        if outcome.about == "output_limit" if isinstance(outcome, Failure) else outcome.ending == "cut":
            detail, can_grow = self._cut_off(), self._raise_output_limit()
            # Searches are too expensive to buy again in the hope of a shorter reply.
            final = not can_grow or bool(self.request.searches)
            return Failure(
                Cause.GARBAGE if can_grow else Cause.CUT_OFF, detail, final=final, about="output_limit"
            )
        if isinstance(outcome, Failure):
            return outcome
        if outcome.ending == "refused":
            return Failure(Cause.REFUSED, f"the model refused, or its reply was filtered: {_shown(outcome)}")
        try:
            self.text, self.answer = read_reply(outcome.text, "".join(self._material), self._parse)
        except (ValueError, RecursionError) as error:
            detail = f"the reply {_shown(outcome)} is not what was asked for ({quoted(str(error))})"
            return Failure(Cause.GARBAGE, detail, about="reply_format")
        except Exception as error:  # the reply is paid for, and its cost must still be settled
            log.exception("Reading a reply failed through a fault in drb_async.")
            return Failure(Cause.INTERNAL, repr(error)[:200], final=True)
        return None

    def start_above(self, times_cut_off: int) -> None:
        """Raises Unfinished if it has been cut off at the highest limit too."""
        for _ in range(times_cut_off):
            if not self._raise_output_limit():
                raise Unfinished(Cause.CUT_OFF, self._cut_off())

    def make_plainer(self, plainness: int) -> bool:
        """False when its request has no form that plain."""
        while self.plainness < plainness and (request := plainer(self.request)):
            self.request, self.plainness = request, self.plainness + 1
        return self.plainness >= plainness

    def _raise_output_limit(self) -> bool:
        """False when it is already the highest."""
        if (limit := self.request.max_output) < MOST_OUTPUT:
            self.request = replace(self.request, max_output=min(2 * limit, MOST_OUTPUT))
        return limit < MOST_OUTPUT

    def is_last_try(self, failure: Failure) -> bool:
        alike = [one for one in (*self.failures, failure) if one.cause is failure.cause]
        lost = sum(one.cost is None for one in alike)
        return failure.final or len(alike) >= TRIES.get(failure.cause, 1) or lost >= LOST_ANSWERS

    def count(self, failure: Failure) -> None:
        """Uses up a try. Raises Unfinished if it was the last."""
        if failure.about == "reply_format":
            return
        if self.is_last_try(failure):
            raise Unfinished(failure.cause, failure.detail)
        self.failures.append(failure)

    def _cut_off(self) -> str:
        return f"the reply was cut off at {self.request.max_output:,} tokens"


def _shown(reply: Reply) -> str:
    return f'"{quoted(reply.text)[:160]}"'
