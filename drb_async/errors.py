"""The ways in which work does not finish."""

from enum import StrEnum


class UsageError(Exception):
    """Bad usage, input or credentials. The message names the place, the cause and the way out."""


class StorageError(UsageError):
    """run.db cannot be read or written, so nothing more may be bought."""


class Cause(StrEnum):
    """Why we left some work unfinished. None of these is the agent's fault, so none becomes a score."""

    # These stop the whole run.
    BUDGET = "budget"
    CREDIT = "credit"
    CREDENTIALS = "credentials"  # a wrong key, an unknown model, a parameter that the model rejects
    UNUSABLE = "unusable"  # a judge that gives no usable reply, or whose price is not known
    DEADLINE = "deadline"
    INTERRUPTED = "interrupted"
    OUTAGE = "outage"
    STORAGE = "storage"
    # These leave one item for the next command.
    PENDING = "pending"  # begun and not finished, or one of its pages has changed
    DEFERRED = "deferred"  # waits in a batch
    OFFLINE = "offline"
    NETWORK = "network"  # our own connection or DNS
    READER = "reader"  # Jina or the browser failed, not the page
    SITE = "site"  # a 429, a 5xx or a stall that has not lasted yet
    PROVIDER = "provider"
    GARBAGE = "garbage"
    REFUSED = "refused"
    TOO_LONG = "too_long"
    CUT_OFF = "cut_off"  # even at the highest output limit, so it is not bought again
    TOO_EXPENSIVE = "too_expensive"  # an outsized report, which would take the budget from the others
    BAD_REPORT = "bad_report"  # a rollout that cannot be read. In a file it would be bad input
    OWN_METRIC = "own_metric"  # the user's function raised an exception
    OWN_AGENT = "own_agent"  # the user's agent gave no report
    INTERNAL = "internal"  # a fault of this program; the log has the traceback


# A page that we could not get, and will try again.
UNCHECKED = frozenset({Cause.OFFLINE, Cause.NETWORK, Cause.READER, Cause.SITE})

CAUSE_WORDS: dict[str, str] = {
    Cause.BUDGET: "Stopped at the budget",
    Cause.CREDIT: "The account ran out of credit",
    Cause.CREDENTIALS: "The key or the model was refused",
    Cause.UNUSABLE: "The judge cannot be used",
    Cause.DEADLINE: "Stopped at the deadline",
    Cause.INTERRUPTED: "Interrupted",
    Cause.OUTAGE: "The service was down",
    Cause.STORAGE: "run.db could not be written",
    Cause.PENDING: "Begun and not finished",
    Cause.DEFERRED: "Waiting in a batch",
    Cause.OFFLINE: "Pages are missing under --offline",
    Cause.NETWORK: "Our connection failed",
    Cause.READER: "The page reader failed",
    Cause.SITE: "A site was busy or down",
    Cause.PROVIDER: "The judge's service failed",
    Cause.GARBAGE: "No usable reply from the judge",
    Cause.REFUSED: "The judge refused",
    Cause.CUT_OFF: "The reply did not fit the highest output limit",
    Cause.TOO_LONG: "Too long for the judge",
    Cause.TOO_EXPENSIVE: "Too long for the budget",
    Cause.OWN_METRIC: "Your metric failed",
    Cause.INTERNAL: "A fault in drb_async",
    "not_begun": "Not begun",
    "prompts_differ": "The agents' prompts differ",
    "no_row": "Not in the imported files",
}


class Unfinished(Exception):
    """A step that failed, was capped or was deferred.

    It is caught at each source and each metric: in a task group it would cancel paid siblings.
    """

    def __init__(self, cause: Cause, detail: str = "") -> None:
        super().__init__(cause, detail)
        self.cause = cause
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.cause}: {self.detail}" if self.detail else self.cause
