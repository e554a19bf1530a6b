"""Paid calls, as the hub sees them. Money is in integer micro-dollars."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from drb_async.records.scores import Model

MICRO = 1_000_000
Tier = Literal["standard", "flex", "batch"]


class Job(Struct, frozen=True):
    """The report and purpose that a call or a fetch serves."""

    agent: str
    task: str
    purpose: str  # a `Family`, "criteria", "generate" or "calibrate"
    rank: int = 0  # its task's place in the sweep: lower goes first
    replicate: int = 0
    draw: int = 0  # raised by --force, so that the cache misses
    long: bool = True  # a large model's calls take long and cost much


class Usage(Struct, frozen=True):
    tokens_in: int = 0  # includes cached and cache-write tokens
    tokens_out: int = 0  # includes reasoning
    cached: int = 0
    cache_write: int = 0
    searches: int = 0


class RateLimits(Struct, frozen=True):
    """What a reply said about the account's limits."""

    requests_per_minute: float | None = None
    tokens_per_minute: float | None = None
    retry_after: float | None = None  # seconds


class Attempt(Struct, frozen=True):
    """One sending of a request."""

    key: str
    job: Job
    model: str  # "openai:gpt-5.5", or "jina": each has its own rate limits and outages
    worst_case: int
    tokens: int = 0  # as a limit on tokens a minute counts them
    pool: Literal["judge", "reader"] = "judge"  # whose slots it takes
    long: bool = False  # long calls start early, or they become the run's tail
    number: int = 1  # how many times this command has tried the request
    outsized: bool = False  # so long that its cost says nothing about the other calls
    probe: bool = False  # asks only whether the service is back
    follows: bool = False  # as in `Request`
    max_output: int = 0

    @property
    def lane(self) -> tuple[str, str]:
        """A model may manage one kind of request and not another."""
        return self.model, "probe" if self.probe else self.job.purpose


class Signal(StrEnum):
    """What an attempt says about its service."""

    ANSWERED = "answered"  # even with garbage or a refusal
    THROTTLED = "throttled"
    FAILED = "failed"  # a 5xx, a timeout or a dropped connection
    REJECTED = "rejected"  # it says that the key, the model or a setting is wrong
    UNREACHABLE = "unreachable"  # no connection was made
    ABANDONED = "abandoned"  # we gave it up ourselves, so it says nothing


class Bill(Struct, frozen=True):
    """How an attempt ended."""

    cost: int | None  # None when the outcome is unknown: it stays charged at its reservation
    signal: Signal = Signal.ANSWERED
    usage: Usage = Usage()
    limits: RateLimits = RateLimits()
    answered_by: str = ""
    tier: Tier = "standard"
    problem: str = ""  # why it gave no usable reply, in a word or two; empty if it gave one
    detail: str = ""  # the same, for people
    wasted: bool = False  # counts against the model: a reply that is no use, or a request's last failure


ABOUT_UNKNOWN = (
    "Unknown: lost calls, at their worst case. To release the excess, give `settle` the real bill."
)


class Spending(Struct, frozen=True):
    """All that one --out has been charged."""

    settled: int = 0
    unknown: int = 0  # calls that may have been billed, at their worst case
    reserved: int = 0  # calls in flight and submitted batches, at their worst case

    @classmethod
    def of_dollars(cls, *amounts: float) -> "Spending":
        return cls(*(round(amount * MICRO) for amount in amounts))

    @property
    def total(self) -> int:
        return self.settled + self.unknown + self.reserved

    def __str__(self) -> str:
        bounds = {"unknown": self.unknown, "reserved": self.reserved}
        held = (f"up to ${amount / MICRO:,.2f} {name}" for name, amount in bounds.items() if amount)
        return ", ".join([f"${self.settled / MICRO:,.2f} spent", *held])


class Batch(Struct, frozen=True):
    name: str
    model: Model
    created: float
    remote: str | None = None
    account: str = ""  # a hash of the key that submitted it; empty if that is not known


class Load(Struct, frozen=True):
    """The calls that some work is expected to make to one model: a middle estimate, not a bound."""

    model: Model
    calls: float
    tokens_in: float  # in all, cached ones included
    reply_tokens: float  # in all, without reasoning, which follows from the calls and the effort
    cached: float = 0
    key: str = ""  # the `request_key` of its one call, if that is known beforehand


class LastRun(Struct, frozen=True):
    """The note "last_run"."""

    started: float
    ended: float | None = None  # None while it is live, and after a crash
    exit_status: int | None = None
    message: str = ""
