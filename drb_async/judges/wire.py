"""What every provider takes and gives, whatever its SDK calls it."""

from collections.abc import AsyncIterator, Sequence
from typing import Any, Literal, Protocol

from msgspec import Struct

from drb_async.errors import Cause
from drb_async.records.calls import RateLimits, Signal, Tier, Usage


class Request(Struct, frozen=True):
    prompt: str
    max_output: int  # tokens, reasoning included
    system: str = ""
    shared: str = ""  # goes before `prompt` in the same turn; other requests start with it too
    schema: dict[str, Any] | None = None  # strict: every property required, no others allowed
    json_mode: bool = False  # with no schema, asks for JSON of any shape
    searches: int = 0  # the most web search tool calls, for a provider that can search
    follows: bool = False  # it has waited for a call that caches `shared`, and none waits for it


class Annotation(Struct, frozen=True):
    start: int  # in code points
    end: int
    url: str


class CitedText(Struct, frozen=True):
    text: str
    annotations: tuple[Annotation, ...] = ()


class Researched(Struct, frozen=True):
    """What a model wrote after searching."""

    parts: tuple[CitedText, ...]
    searches: int  # the tool calls really made
    answered_by: str = ""


class Reply(Struct, frozen=True, tag=True):
    """The provider answered, and will bill for it."""

    text: str
    ending: Literal["complete", "cut", "refused"]  # a filtered reply counts as refused
    usage: Usage | None  # None when the provider did not say
    answered_by: str
    tier: Tier = "standard"  # as served, not as asked
    cost: int | None = None  # micro-dollars, when the provider states the cost itself
    limits: RateLimits = RateLimits()


class Failure(Struct, frozen=True, tag="Trouble"):  # the tag is stored in run.db
    """The provider gave no answer. `cause` says what to do about it.

    PROVIDER: wait and try again, unless `final`. TOO_LONG: shorten. REFUSED: fail this item.
    CREDENTIALS and CREDIT: stop the run.
    """

    cause: Cause
    detail: str  # for people, and free of keys; for CREDENTIALS and CREDIT it gives the way out
    signal: Signal = Signal.ANSWERED
    cost: int | None = 0  # None when the call may have been billed
    final: bool = False  # the same request would fail in the same way
    limits: RateLimits = RateLimits()
    about: Literal["", "output_limit", "reply_format"] = ""  # what to change in the request, if we can


class Client(Protocol):
    """A connection to one model. It sends each request exactly once and never raises for the service."""

    async def send(self, request: Request, tier: Tier) -> Reply | Failure: ...

    async def check(self) -> Failure | None:
        """Asks, at no cost, whether the key and the model are known."""

    async def close(self) -> None: ...


class BatchState(Struct, frozen=True):
    ended: bool
    detail: str = ""  # the provider's own words, for people
    failure: Failure | None = None  # the batch as a whole was rejected; TOO_LONG means the queue is full


class Batches(Protocol):
    """A provider's batch API."""

    max_lines: int
    max_bytes: int  # of prompts and schemas in one batch, leaving enough for the framing

    async def submit(self, name: str, lines: Sequence[tuple[str, Request]]) -> str | Failure:
        """Returns the provider's id. A `Failure` whose cost is None may still have made the batch."""

    async def find(self, name: str, since: float) -> str | Failure | None:
        """The id of the batch submitted under our `name` after that time, or None if there is none."""

    async def state(self, remote: str) -> BatchState | Failure: ...

    def collect(self, remote: str) -> AsyncIterator[tuple[str | None, Reply | Failure]]:
        """An ended batch's lines by their ids. A `Failure` with no id: the rest could not be read."""

    async def close(self) -> None: ...
