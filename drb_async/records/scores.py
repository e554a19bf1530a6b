"""What judges decide, and the method by which they decide it."""

import re
from typing import Literal

from msgspec import Struct

from drb_async.errors import Cause
from drb_async.records.pages import Link

ProtocolName = Literal["fast", "official"]
Evidence = Literal["passages", "whole", "first-5000"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
# Official and imported verdicts are `supported`, `unsupported` or `unknown`. Only the local judge says
# `beyond_local`: the pair is beyond it.
Label = Literal[
    "supported", "partial", "contradicted", "absent", "no_claim", "beyond_local", "unsupported", "unknown"
]

# After a colon, these choose a route. Anything else there, such as a size, makes another model.
_ROUTE = re.compile(r":(latest|nitro|floor|free|online|exacto|thinking|extended|batch)$")
_SNAPSHOT = re.compile(r"[-@](20\d\d-?\d\d-?\d\d|\d\d-\d\d|\d\d-20\d\d|\d{4}|\d{6}|00\d)$")


class Model(Struct, frozen=True):
    provider: str  # a hosted one's name, or "local"; "unknown" in an import
    name: str = ""
    effort: Effort | None = None  # None sends no effort

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}" if self.name else self.provider

    def goes_by(self, answered: str) -> bool:
        """A service may add or drop a date or the maker's name. Two different dates are two models."""
        ours, theirs = (_ROUTE.sub("", name.lower().rpartition("/")[2]) for name in (self.name, answered))
        return ours in (theirs, _SNAPSHOT.sub("", theirs)) or theirs == _SNAPSHOT.sub("", ours)


LOCAL, NO_JUDGE = Model("local"), Model("none")


class Method(Struct, frozen=True, omit_defaults=True):
    """The settings that change one family's results. An --out remembers them and never mixes two."""

    protocol: ProtocolName
    judge: Model
    evidence: Evidence | None = None  # citations
    cleaner: Model | None = None  # official RACE
    skip_cleaning: bool = False  # RACE
    prompts: str = ""  # official: the hash of the harness's prompts
    imported: bool = False
    version: str = ""  # a hash of our prompts' text and our parsers' versions
    extra_body: str = ""  # JSON: what drb.toml adds to the judge's requests


class Verdict(Struct, frozen=True):
    label: Label
    relevant: bool | None = None  # None under the official protocol
    reason: str = ""
    evidence: str = ""  # the passages that the judge pointed at, as the page has them


class Checked(Struct, frozen=True):
    """What became of one claim. A readable link has a verdict; unfinished work has only a cause."""

    number: int  # the claim's index in its report's extraction
    link: Link | None
    verdict: Verdict | None = None
    unfinished: Cause | None = None


class JudgedCriterion(Struct, frozen=True, kw_only=True):
    """A criterion has either a verdict or a score."""

    group: str
    criterion: str
    weight: float
    verdict: str | None = None
    score: float | None = None
    reference_score: float | None = None
    reason: str
    passages: tuple[int, ...] = ()
    evidence: str = ""  # those passages, as the report has them
